"""Any number of a task can be drawn from a range or be driven by a staircase."""

import collections
import random
import statistics

import pytest

import yoked
from support import CHOICE, column, document, protocol
from support.playing import play

FIXATION = {"fixation": {"ms": 500}}
GAP = {"show": {"name": "gap", "ms": 50}}
BY_GAP = {"level_sets": {"set": "steps.gap.ms", "min": 0, "max": 200, "step": 10, "stimulus_level": 30}}
SOA = {"kind": "up-down", "start": 30, "step_sizes": 10, "down": 1}


def test_a_range_is_drawn_evenly_and_what_is_logged_is_what_was_shown():
    factors = {"wait": {"set": "steps.fixation.ms", "range": {"min": 100, "max": 400, "step": 100}}}
    rows, screens = play(protocol(400, [FIXATION, CHOICE], 30, task={"factors": factors}))
    logged = [row["wait"] for row in rows["trials"]]
    assert logged == [screen.ms for screen in screens if getattr(screen, "style", "") == "fixation"]
    counts = collections.Counter(logged)
    assert (sorted(counts), min(counts.values()) > 75) == ([100, 200, 300, 400], True)


def test_a_level_can_be_a_range_on_a_log_scale():
    levels = [row["level"] for row in play(protocol(300, [CHOICE], {"min": 1, "max": 36, "scale": "log"}))[0]["trials"]]
    assert (min(levels), max(levels) <= 36, statistics.median(levels)) == (1, True, pytest.approx(6, abs=1))
    assert all(level.is_integer() for level in levels)


def test_a_staircase_drives_a_duration_down_to_0_and_leaves_the_stimulus_alone():
    rows, screens = play(protocol(5, [GAP, CHOICE], task=BY_GAP, staircases={"main": SOA}))
    assert [row["level"] for row in rows["trials"]] == [30, 20, 10, 0, 0]
    assert [screen.ms for screen in screens if getattr(screen, "ms", None)] == [30, 20, 10]
    assert {abs(row["stim_n_left"] - row["stim_n_right"]) for row in rows["trials"]} == {30}


def test_a_staircase_can_run_the_other_way():
    rows, _ = play(protocol(3, [GAP, CHOICE], task=BY_GAP, staircases={"main": {**SOA, "easier": "lower"}}))
    assert [row["level"] for row in rows["trials"]] == [30, 40, 50]


def test_a_yoked_session_gets_the_same_draws_and_durations():
    factors = {"base": {"set": "stimulus.base", "range": {"min": 5, "max": 25, "step": 1}}}
    study = protocol(12, [GAP, CHOICE], task={**BY_GAP, "factors": factors}, staircases={"main": SOA})
    source = yoked.run(study, "sim/sdt", seed=1)
    yoke = yoked.run(study, "sim/sdt", yoke=source, id="other", options={"d_prime": 0})
    assert yoked.verify(source, yoke)
    assert column(source, "base") == column(yoke, "base")
    assert (source.trials[["stim_n_left", "stim_n_right"]].min(axis=1) == source.trials["base"]).all()


@pytest.mark.parametrize(
    "staircase",
    [
        {"kind": "up-down", "start": 60, "step_sizes": 4, "down": 1, "average_reversals": 60},
        {
            "kind": "quest-plus",
            "levels": {"min": 60, "max": 180, "count": 25},
            "thresholds": {"min": 60, "max": 180, "count": 61},
            "guess": 0,
            "slopes": 16,
        },
    ],
)
def test_a_staircase_that_follows_the_response_finds_the_point_of_subjective_equality(staircase):
    noise = random.Random(1)
    task = {"level_sets": {**BY_GAP["level_sets"], "step": 1}}
    step = {"choice": {"question": "?", "options": ["shorter", "longer"]}}
    study = protocol(150, [GAP, step], task=task, staircases={"main": {**staircase, "follows": "longer"}})
    rows, _ = play(study, lambda question, truth: "longer" if truth.level + noise.gauss(0, 8) > 120 else "shorter")
    assert statistics.fmean(row["level"] for row in rows["trials"][50:]) == pytest.approx(120, abs=5)
    assert yoked.check(study).warnings == ()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"steps": [{"choice": {"question": "?", "options": ["a", "b"]}}]}, "will never move"),
        ({"steps": [{"choice": {"question": "?", "parts": []}}]}, "a model has no image"),
        (
            {
                "steps": [
                    {"show": {"parts": ["image"], "ms": 99}},
                    {"choice": {"question": "?", "parts": [], "hide": ["show"]}},
                ]
            },
            "a model has no image",
        ),
        (
            {"staircases": {"main": {"kind": "quest-plus", "levels": [5, 9], "thresholds": [5, 9], "guess": 0.25}}},
            "with probability 0.5",
        ),
    ],
)
def test_check_warns_of_a_design_that_cannot_work(keys, message):
    (warning,) = yoked.check(document(**keys)).warnings
    assert message in warning


def test_an_estimate_on_the_edge_of_its_grid_is_no_threshold():
    def session(d_prime):
        grid = {"min": 2, "max": 40, "count": 20}
        study = protocol(60, [CHOICE], staircases={"main": {"kind": "quest-plus", "levels": grid, "thresholds": grid}})
        return yoked.run(study, "sim/sdt", seed=1, options={"sensitivity": d_prime}).info

    beyond, within = session(5), session(0.1)
    assert (beyond.thresholds["main"].level, "edge of its `thresholds`" in " ".join(beyond.caveats)) == (None, True)
    assert 2 < within.thresholds["main"].level < 40


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"factors": {"x": {"set": "stimulus.base", "range": {"min": 5, "max": 9}}}}, "expected a whole number"),
        (
            {"factors": {"x": {"set": "stimulus.base", "range": {"min": 5, "max": 999, "step": 1}}}},
            "with stimulus.base = 999",
        ),
        ({"factors": {"x": {"set": "stimulus.base"}}}, "either `values` or a `range`"),
        ({"level": {"min": 1, "max": 999}}, "goes beyond the levels allowed"),
        ({"level_sets": {"set": "steps.gab.ms", "min": 0, "max": 50}}, 'Did you mean "gap"?'),
        ({"level_sets": {"set": "steps.gap.ms", "min": 0, "max": 50}}, "stimulus_level: dot-grid needs a level"),
        (
            {"level_sets": {"set": "steps.gap.ms", "min": 0, "max": 9, "stimulus_level": 3}},
            "its level_sets allows 0 to 9",
        ),
    ],
)
def test_a_range_that_cannot_be_used_is_refused_before_any_trial(task, message):
    with pytest.raises(yoked.InputError) as raised:
        yoked.load(document(2, [GAP, CHOICE], task=task))
    assert message in str(raised.value)
