"""What `shapes` draws is measured on its pixels with SciPy."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy import ndimage

from support import protocol
from yoked.stimuli.kinds.shapes.kind import Shapes
from yoked.stimuli.kinds.shapes.shape import Shape

SQUARES = {"shape": "square", "size_px": 20, "colour": ["red", "green", "blue", "yellow", "cyan"]}


def pixels(seed=0, part="image", **keys):
    return Shapes(**keys).render(None, seed).parts[part].pixels


def blobs(image):
    """The colour at the centre of each separate shape, by its place from the middle, with y upwards."""
    ink = image.any(axis=2) if image.ndim == 3 else image > 0
    labels, count = ndimage.label(ink, np.ones((3, 3)))
    centres = ndimage.center_of_mass(ink, labels, range(1, count + 1))
    half_y, half_x = (side / 2 - 0.5 for side in ink.shape)
    return {(round(x - half_x), round(half_y - y)): tuple(np.ravel(image[round(y), round(x)])) for y, x in centres}


@pytest.mark.parametrize(
    ("shape", "area"),
    [
        ({"shape": "line", "size_px": 100.5, "angle_deg": 90}, 201),
        ({"shape": "line", "size_px": 100, "width_px": 0.5, "angle_deg": 20}, 50),
        ({"shape": "bar", "size_px": 80, "angle_deg": 33}, 1600),
        ({"shape": "square", "size_px": 30, "angle_deg": 45}, 900),
        ({"shape": "disc", "size_px": 50}, math.pi * 25**2),
        ({"shape": "ring", "size_px": 50, "width_px": 5}, math.pi * (25**2 - 20**2)),
    ],
)
def test_a_shape_has_its_area_and_its_place(shape, area):
    image = pixels(shapes={**shape, "x_px": 40.25, "y_px": -70}).astype(float)
    assert image.sum() / 255 == pytest.approx(area, rel=0.015)
    assert ndimage.center_of_mass(image) == pytest.approx((199.5 + 70, 199.5 + 40.25), abs=0.1)


def test_the_logged_angle_is_that_of_the_ink_clockwise_from_up():
    kind = Shapes(shapes={"shape": "bar", "size_px": 120, "angle_deg": {"min": 0, "max": 180}}, report="angle_deg")
    for seed in range(12):
        stimulus = kind.render(None, seed)
        image = stimulus.parts["image"].pixels
        rows, columns = np.nonzero(image)
        right, up = np.linalg.eigh(np.cov([columns, -rows], aweights=image[rows, columns]))[1][:, 1]
        error = math.degrees(math.atan2(right, up)) - stimulus.properties["angle_deg"]
        assert abs((error + 90) % 180 - 90) < 0.1


@pytest.mark.parametrize(("angle", "side"), [(0, (0, 1)), (90, (1, 0)), (180, (0, -1)), (270, (-1, 0))])
def test_an_arrows_head_lies_the_way_it_points(angle, side):
    y, x = ndimage.center_of_mass(pixels(shapes={"shape": "arrow", "size_px": 100, "angle_deg": angle}))
    assert (np.sign(round(x - 199.5)), np.sign(round(199.5 - y))) == side


@pytest.mark.parametrize(("fins_deg", "width"), [(40, 202), (140, 202 + 2 * 40 * math.cos(math.radians(40)))])
def test_fins_point_in_or_out_at_both_ends(fins_deg, width):
    line = {"shape": "line", "size_px": 200, "angle_deg": 90, "fins_deg": fins_deg, "fin_px": 40}
    image = pixels(shapes=line)
    assert np.count_nonzero((image > 100).any(axis=0)) == pytest.approx(width, abs=1.5)
    assert abs(image.astype(int) - image[::-1, ::-1]).max() < 8


def test_each_letter_has_the_height_asked_for_and_its_own_look():
    images = {
        letter: pixels(size_px=(64, 64), shapes={"shape": "letter", "text": letter, "size_px": 48})
        for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
    }
    assert len({image.tobytes() for image in images.values()}) == 36
    assert {np.count_nonzero((image > 127).any(axis=1)) for image in images.values()} == {48}


@pytest.mark.parametrize("layout", ["grid", "ring", "row"])
def test_a_search_has_its_set_size_and_a_target_on_odd_seeds_where_it_is_logged(layout):
    array = {"of": {"shape": "disc", "size_px": 20, "colour": ["green", "blue"]}, "set_size": 7, "layout": layout}
    kind = Shapes(
        array={**array, "cell_px": 50, "jitter_px": 12}, target={"shape": "disc", "size_px": 20, "colour": "red"}
    )
    for seed in range(8):
        stimulus = kind.render(None, seed)
        found, logged = blobs(stimulus.parts["image"].pixels), stimulus.properties
        reds = [place for place, colour in found.items() if colour == (255, 0, 0)]
        assert (len(found), logged["set_size"], logged["search"]) == (7, 7, True)
        assert (len(reds), logged["present"]) == (seed % 2, bool(seed % 2))
        assert stimulus.correct_response == ("absent", "present")[seed % 2]
        if reds:
            assert reds[0] == pytest.approx((logged["x_px"], logged["y_px"]), abs=1)


@pytest.mark.slow
@pytest.mark.parametrize("set_size", [4, 9])
def test_one_shape_changes_on_different_trials_and_none_on_the_others(set_size):
    kind = Shapes(array={"of": SQUARES, "set_size": set_size}, change="colour")
    for seed in range(10):
        stimulus = kind.render(None, seed)
        study, test = (blobs(stimulus.parts[part].pixels) for part in ("study", "test"))
        changed = [place for place in study if study[place] != test[place]]
        place = stimulus.properties["x_px"], stimulus.properties["y_px"]
        assert changed == ([place] if stimulus.correct_response == "different" else [])
        assert len(study) == len(test) == set_size
        if set_size == 4:
            assert len(set(study.values())) == len(set(test.values())) == 4
    one = Shapes(array={"of": SQUARES, "set_size": set_size}, change="colour", test="one").render(None, seed)
    assert blobs(one.parts["test"].pixels) == {place: test[place]}


@pytest.mark.slow
def test_repeated_colours_in_the_test_alone_do_not_show_a_change():
    array = {"of": {"shape": "square", "size_px": 4, "colour": ["red", "green", "blue"]}, "set_size": 3, "cell_px": 8}
    kind, colours = Shapes(size_px=(16, 16), array=array, change="colour"), Counter()
    for seed in range(400):
        test = kind.render(None, seed).parts["test"].pixels
        colours[seed % 2] += len(np.unique(test.reshape(-1, 3), axis=0)) - 1
    assert [total / 200 for total in colours.values()] == pytest.approx([3 * (1 - (2 / 3) ** 3)] * 2, abs=0.15)


def test_in_a_row_a_target_is_in_the_middle_and_a_change_anywhere():
    keys = {"size_px": (100, 32), "array": {"of": SQUARES, "set_size": 3, "layout": "row", "cell_px": 30}}
    for asked, places in (({"target": SQUARES}, {0}), ({"change": "colour"}, {-30, 0, 30})):
        assert {Shapes(**keys, **asked).render(None, 2 * seed + 1).properties["x_px"] for seed in range(16)} == places


def test_a_ring_marks_the_shape_whose_size_is_to_be_reported():
    array = {"of": {"shape": "square", "size_px": [10, 20, 30, 40]}, "set_size": 6}
    for seed in range(4):
        stimulus = Shapes(array=array, report="size_px").render(None, seed)
        ((x, y),) = blobs(stimulus.parts["test"].pixels)
        cell = stimulus.parts["study"].pixels[160 - y : 240 - y, 160 + x : 240 + x]
        assert np.count_nonzero(cell) == stimulus.properties["size_px"] ** 2


def test_a_mask_is_the_same_whatever_it_masks():
    first, second = (Shapes(shapes={"shape": form}, mask={}).render(None, 3) for form in ("disc", "bar"))
    assert first.parts["mask"].sha256 == second.parts["mask"].sha256
    assert (first.in_turn, first.parts["mask"].pixels.any()) == (("image", "mask"), True)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    form=st.sampled_from(["line", "bar", "square", "disc", "ring", "arrow", "letter"]),
    size=st.floats(1, 60),
    angle=st.floats(-360, 360) | st.just({"min": 0, "max": 360}),
    width=st.none() | st.floats(0.25, 30),
)
def test_no_ink_lies_beyond_the_reach_that_is_checked(form, size, angle, width):
    shape = Shape(shape=form, size_px=size, angle_deg=angle, width_px=width, text=["WM"] * (form == "letter"))
    rows, columns = np.nonzero(pixels(shapes=shape, size_px=(200, 200)) > 127)
    assert (abs(columns - 99.5) <= shape.reach_px[0] + 0.5).all()
    assert (abs(rows - 99.5) <= shape.reach_px[1] + 0.5).all()


def test_colours_are_read_in_each_spelling_and_again_as_they_are_stored():
    for colour in ("Orange", "#FF8c00", [255, 140, 0], [[255, 140, 0]], ["orange"]):
        kind = Shapes(shapes={"shape": "disc", "colour": colour})
        assert blobs(kind.render(None, 0).parts["image"].pixels) == {(0, 0): (255, 140, 0)}
        assert Shapes.model_validate(kind.model_dump(mode="json")) == kind


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "nothing to draw"),
        ({"shapes": {"shape": "disc", "x_px": {"min": 0, "max": 190}}}, "needs an image of 420 × 40 px"),
        ({"shapes": {"shape": "disc", "colour": "pinky"}}, "or a name, such as"),
        ({"shapes": {"shape": "letter", "text": "ж"}}, "Latin letters"),
        ({"shapes": {"shape": "letter"}}, "go together"),
        ({"shapes": {"shape": "disc", "fins_deg": 30}}, "only a line or an arrow"),
        ({"array": {"of": SQUARES, "set_size": 25}}, "this grid has 24 places"),
        ({"array": {"of": SQUARES, "set_size": 9, "layout": "ring"}}, "this ring has 8 places"),
        ({"array": {"of": SQUARES, "set_size": 2, "jitter_px": 31}}, "needs 82 px"),
        ({"array": {"of": SQUARES, "set_size": 2}, "change": "size_px"}, "two or more values"),
        ({"target": SQUARES, "change": "colour"}, "at most one"),
        ({"target": SQUARES, "mask": {"of": {"shape": "disc", "size_px": 4000}}}, "the limit is"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_the_reason(keys, message):
    with pytest.raises(ValidationError, match=message):
        Shapes(**keys)


def test_a_level_that_would_change_nothing_is_refused():
    with pytest.raises(ValidationError, match="level_sets"):
        protocol(level=3, task={"stimulus": {"kind": "shapes", "target": SQUARES}})
