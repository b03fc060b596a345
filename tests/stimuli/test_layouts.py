"""Patches and dots in turn, alone or absent; exact pairs; word lists; and the pixels of all of them."""

import hashlib
import io
from collections import Counter

import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from scipy import ndimage

import yoked
from support import CHOICE, protocol
from support.cues import both_sides, cues_of
from yoked.core.errors import Problem
from yoked.engine.play.rehearsal import Rehearsal, stand_in
from yoked.engine.play.schedule import Design
from yoked.engine.play.timeline import Finished
from yoked.stimuli.base import AnyStimulus
from yoked.stimuli.kinds.cloud.kind import DotCloud
from yoked.stimuli.kinds.composite import Composite
from yoked.stimuli.kinds.gabor import Gabor
from yoked.stimuli.kinds.word_lists import WordLists

PAIRS = [[8, 10], [15, 12], [6, 12]]
FORMS = ["line", "bar", "square", "disc", "ring", "arrow"]
ANY = {"shape": FORMS, "colour": ["red", "cyan"], "angle_deg": {"min": 0, "max": 360}}
LETTERS = [
    {
        "shape": "letter",
        "text": " ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-"[start : start + 13],
        "size_px": 24,
        "y_px": 3 * start,
    }
    for start in (0, 13, 26)
]
# These are a promise to users: a stored seed gives the same pixels in every release.
PINNED = [
    ({"kind": "shapes", "shapes": LETTERS, "mask": {}}, None, "4ea11f5fc9cebe31"),
    ({"kind": "shapes", "array": {"of": ANY, "set_size": 12, "jitter_px": 9}, "target": ANY}, None, "c07603105853e30f"),
    (
        {"kind": "shapes", "array": {"of": ANY, "set_size": 5, "layout": "ring"}, "change": "shape"},
        None,
        "bdbe4d0d2c8a2176",
    ),
    (
        {"kind": "shapes", "array": {"of": ANY, "set_size": 4, "layout": "row"}, "change": "colour"},
        None,
        "d43772cf56ec1524",
    ),
    ({"kind": "shapes", "array": {"of": ANY, "set_size": 3}, "report": "angle_deg"}, None, "8bb5497d651377e7"),
    ({"kind": "moving-dots", "frames": 4}, 0.3, "5b0e7cc18cf67643"),
    ({"kind": "moving-dots", "frames": 4, "noise": "direction", "directions": None}, 0.3, "57d65ac3de1d7203"),
    ({"kind": "gabor", "judge": "presence", "tilt_deg": 0}, 0.1, "6e2e6767cf5a6f3a"),
    ({"kind": "gabor", "judge": "interval"}, 0.1, "b48007adea1057c8"),
    ({"kind": "dot-cloud", "layout": "single", "clutter": 5}, 30, "a72fe5db10a1c4b8"),
    ({"kind": "dot-cloud", "layout": "sequential", "pairs": PAIRS, "cues": {"area": 1}}, None, "858ceb52ea27ef81"),
]


def drawn(stimulus, level):
    kind = TypeAdapter(AnyStimulus).validate_python(stimulus)
    return hashlib.sha256("".join(kind.render(level, seed).sha256 for seed in (4, 9)).encode()).hexdigest()[:16]


@pytest.mark.parametrize(("stimulus", "level", "expected"), PINNED)
def test_a_seed_gives_the_pinned_pixels(stimulus, level, expected):
    assert drawn(stimulus, level) == expected


def rows_of(loaded):
    events = stand_in(Rehearsal(loaded, Design(seed=1)).timeline())
    return [event.rows[0] for event in events if isinstance(event, Finished) and event.table == "trials"]


def amplitude(picture):
    """The Michelson contrast of a patch that has no noise."""
    return abs(picture.pixels - 128.0).max() / 127


def test_an_absent_patch_leaves_only_the_noise():
    absent, present = (Gabor(judge="presence", noise=0).render(0.5, seed) for seed in (0, 1))
    assert (absent.correct_response, absent.properties["present"], amplitude(absent.parts["image"])) == ("absent", 0, 0)
    assert (present.correct_response, present.properties["present"]) == ("present", True)
    assert amplitude(present.parts["image"]) == pytest.approx(0.5, abs=0.03)
    assert Gabor(judge="presence").render(0.5, 0).parts["image"].pixels.std() == pytest.approx(12.8, rel=0.02)


@pytest.mark.parametrize("seed", [0, 1])
def test_the_correct_interval_has_the_added_contrast(seed):
    stimulus = Gabor(judge="interval", noise=0).render(0.3, seed)
    found = {name: amplitude(part) for name, part in stimulus.parts.items()}
    assert (found.pop(stimulus.correct_response), *found.values()) == pytest.approx((0.5, 0.2), abs=0.03)
    assert stimulus.in_turn == stimulus.options == ("first", "second")


def test_a_tilt_of_0_is_vertical_and_has_no_right_answer():
    kind = Gabor(judge="tilt", noise=0)
    kind.check_level(0)
    stimulus = kind.render(0, 1)
    image = stimulus.parts["image"].pixels.astype(int)
    assert (stimulus.correct_response, abs(image - image[::-1]).max(), np.ptp(image) > 40) == (None, 1, True)


@pytest.mark.parametrize(
    ("level", "expected"), [(None, {(8, 10): 4, (12, 15): 4, (6, 12): 4}), (1.25, {(8, 10): 6, (12, 15): 6})]
)
def test_a_live_task_shows_each_pair_equally_often_on_each_side(level, expected):
    stimulus = {"kind": "dot-cloud", "pairs": PAIRS, "level_is": "ratio", "size_px": [300, 150]}
    rows = rows_of(protocol(2 * sum(expected.values()), [CHOICE], level, task={"stimulus": stimulus}))
    shown = Counter((row["stim_n_left"], row["stim_n_right"]) for row in rows)
    assert shown == expected | {pair[::-1]: count for pair, count in expected.items()}


def test_a_staircase_moves_among_the_pairs_and_other_levels_are_refused():
    kind = DotCloud(pairs=[*PAIRS, [9, 9]])
    assert (kind.limits(), kind.nearest(4.4), kind.nearest(5)) == ((2, 6), 3, 6)
    assert kind.render(0, 1).correct_response is None
    with pytest.raises(Problem, match="no pair has the difference 4; the pairs have 0, 2, 3, 6"):
        kind.check_level(4)


def test_sequential_arrays_meet_their_cues_in_two_images():
    for seed in range(4):
        stimulus = DotCloud(layout="sequential", cues={"area": 1, "hull": 1}).render(5, seed)
        found = {name: cues_of(part.pixels > 0) for name, part in stimulus.parts.items()}
        for name, cues in found.items():
            assert {cue: stimulus.properties[f"{cue}_{name}"] for cue in cues} == pytest.approx(cues, rel=1e-5)
        more, fewer = found.pop(stimulus.correct_response), *found.values()
        assert (more["n"], fewer["n"], more["area"]) == (25, 20, fewer["area"])


def test_a_single_array_has_the_levels_count_and_a_dot_size_that_does_not_follow_it():
    kind, sizes = DotCloud(layout="single", jitter=0), []
    for count in (1, 7, 100):
        kind.check_level(count)
        stimulus = kind.render(count, count)
        found = cues_of(stimulus.parts["image"].pixels > 0)
        assert (found["n"], stimulus.properties["n"], stimulus.options) == (count, count, ())
        sizes.append(found["dot_size"])
    assert len(set(sizes)) == 1
    with pytest.raises(Problem, match="cannot draw 400 dots: 400 dots, with their gaps"):
        kind.check_level(400)
    with pytest.raises(ValidationError, match="compares two arrays"):
        DotCloud(layout="single", cues={"area": 1})


@pytest.mark.parametrize(
    ("area", "hull", "name"),
    [(1.3, 1, "congruent"), (0.8, 0.8, "incongruent"), (1.3, 0.8, "mixed"), (1, 1, "matched")],
)
def test_the_congruency_names_how_area_and_hull_go_with_number(area, hull, name):
    kind = DotCloud(cues={"area": area, "hull": hull})
    assert {kind.render(6, seed).properties["congruency"] for seed in range(4)} == {name}
    assert kind.render(0, 0).properties["congruency"] is None


def test_logged_coordinates_are_those_of_the_dots_in_the_image():
    stimulus = DotCloud(coordinates=True).render(6, 3)
    assert stimulus.sha256 == DotCloud().render(6, 3).sha256
    labels, count = ndimage.label(stimulus.parts["image"].pixels, np.ones((3, 3)))
    dots = {side: stimulus.properties[f"dots_{side}"].split("|") for side in ("left", "right")}
    assert list(map(len, dots.values())) == [side["n"] for side in both_sides(io.BytesIO(stimulus.parts["image"].png))]
    assert count == 46
    for x, y, area in (map(int, dot.split()) for side in dots.values() for dot in side):
        rows, columns = np.nonzero(labels == labels[y, x])
        assert (columns.mean() + 0.5, rows.mean() + 0.5, len(rows)) == pytest.approx((x, y, area), abs=0.4)


def test_a_composite_keeps_intervals_apart_and_needs_options():
    interval = {"stimulus": {"kind": "gabor", "judge": "interval", "size_px": 32}, "level": 0.1}
    logic = {"stimulus": {"kind": "logic"}, "level": 8}
    assert Composite(of=[logic, interval]).render(None, 0).in_turn == ("second_first", "second_second")
    with pytest.raises(ValidationError, match="has no options"):
        Composite(of=[logic, {"stimulus": {"kind": "dot-cloud", "layout": "single"}, "level": 8}])


def test_each_studied_word_is_tested_once_as_old_among_as_many_new_ones():
    rows = rows_of(yoked.load("old-new"))
    studied = [row["stim_word"] for row in rows if row["task"] == "study"]
    tested = {row["stim_word"]: (row["correct_response"], row["stim_present"]) for row in rows if row["task"] == "test"}
    assert (len(set(studied)), len(tested), len(rows)) == (48, 96, 144)
    assert tested == {word: ("old", True) if word in studied else ("new", False) for word in tested}


def test_a_word_in_two_lists_is_refused():
    with pytest.raises(ValidationError, match='"cat" 2 times'):
        WordLists(lists={"new": ["Cat"], "old": ["cat"]})


@pytest.mark.slow
def test_a_set_of_masked_shapes_needs_no_level_and_keeps_its_parts_apart_in_a_protocol():
    stimulus = {"kind": "shapes", "size_px": [64, 64], "target": {"shape": "disc"}, "mask": {"count": 5}}
    made = yoked.make_set({"name": "discs", "stimulus": stimulus, "repeats": 4}, "set", progress=False)
    assert sorted(made.manifest["stim_present"]) == [False, False, True, True]
    steps = [{"show": {"parts": ["image"], "ms": 50}}, {"show": {"name": "mask", "parts": ["mask"], "ms": 50}}, CHOICE]
    loaded = protocol(4, steps, None, task={"stimulus": {"kind": "stimulus-set", "folder": "set"}})
    assert all(row["stim_present"] is (row["correct_response"] == "present") for row in rows_of(loaded))
    assert loaded.tasks["dots"].stimulus.render(None, 0).in_turn == ("image", "mask")


@pytest.mark.slow
def test_single_arrays_make_a_set_but_no_choice_in_a_protocol():
    stimulus = {"kind": "dot-cloud", "layout": "single", "size_px": [200, 200]}
    made = yoked.make_set({"name": "few", "stimulus": stimulus, "levels": [3, 9], "repeats": 2}, "set", progress=False)
    assert list(made.manifest["stim_n"]) == [3, 3, 9, 9]
    with pytest.raises(ValidationError, match="have no options"):
        protocol(4, [CHOICE], None, task={"stimulus": {"kind": "stimulus-set", "folder": "set"}})
