"""Kinds that a user defines in a script or a notebook, with the slips that come with that."""

import numpy as np
import pytest
from PIL import Image

import yoked
from support import CHOICE, column, folders, protocol

SIDES = ("left", "right")


def dim():
    class Patch(yoked.StimulusKind):
        kind = "patch"

        def render(self, level, seed):
            return yoked.Stimulus({"image": yoked.Picture(Image.new("L", (90, 60), 77))}, SIDES, SIDES[seed % 2])

    return Patch()


def bright():
    class Patch(yoked.StimulusKind):
        kind = "patch"

        def render(self, level, seed):
            return yoked.Stimulus({"image": yoked.Picture(Image.new("L", (90, 60), 201))}, SIDES, SIDES[seed % 2])

    return Patch()


def study(stimulus):
    return protocol(3, [CHOICE], 1, task={"stimulus": stimulus})


def test_after_a_kind_is_defined_again_the_preview_and_the_session_both_show_the_new_one():
    built_before = study(dim())
    bright()
    session = yoked.run(built_before, "sim/sdt")
    shown = Image.open(*(session.path / "stimuli").iterdir())
    assert shown.getpixel((0, 0)) == 201
    assert (np.asarray(yoked.preview(built_before).convert("L")) == 201).sum() >= 90 * 60
    assert yoked.verify(session, yoked.run(built_before, "sim/sdt", yoke=session))


def test_a_mismatch_names_the_kind_whose_code_changed_and_does_not_advise_resuming():
    session = yoked.run(study(dim()), "sim/sdt")
    edited = study(bright())
    changed = "The code of the kind patch has changed"
    assert changed in str(yoked.verify(session))
    with pytest.raises(yoked.InputError, match=changed):
        yoked.run(edited, "sim/sdt", yoke=session)
    with pytest.raises(yoked.Unfinished, match=changed) as stopped:
        yoked.resume(session)
    assert "To go on" not in str(stopped.value)


def test_a_stopped_run_names_the_python_call_since_the_command_line_lacks_the_kind(server):
    with pytest.raises(yoked.Unfinished, match=r"yoked\.resume\('sessions.*max_cost=HIGHER_TOTAL\)"):
        yoked.run(study(dim()), "openai/gpt-4o", base_url=server.url, max_cost=1e-9)


def test_numpy_values_and_nan_are_logged_as_numbers_and_as_empty():
    class Counted(yoked.StimulusKind):
        kind = "counted"

        def columns(self):
            return [yoked.Column("n", "int"), yoked.Column("even", "bool"), yoked.Column("mean", "float")]

        def render(self, level, seed):
            measured = {"n": np.int64(7), "even": np.False_, "mean": np.float32("nan")}
            return yoked.Stimulus({"text": "Seven?"}, ["yes", "no"], "yes", measured)

    session = yoked.run(study(Counted()), "sim/sdt")
    assert [column(session, f"stim_{name}")[0] for name in ("n", "even", "mean")] == ["7", "0", ""]
    assert yoked.verify(session)


@pytest.mark.parametrize(
    ("parts", "properties", "message"),
    [
        ({"image": Image.new("L", (9, 9))}, {}, "a part is a text or a yoked.Picture"),
        ({"text": "?"}, {"n": 1}, 'measures "n", but its `columns` does not declare it'),
    ],
)
def test_a_slip_in_render_is_named_before_any_folder_is_made(parts, properties, message):
    class Slip(yoked.StimulusKind):
        kind = "slip"

        def render(self, level, seed):
            return yoked.Stimulus(parts, SIDES, "left", properties)

    with pytest.raises(yoked.InputError, match=message):
        yoked.run(
            {**study(dim()).model_dump(), "tasks": {"dots": {"stimulus": Slip(), "level": 1, "steps": [CHOICE]}}},
            "sim/sdt",
        )
    assert folders("sessions") == []


def test_a_staircase_needs_only_its_track_and_is_kept_within_what_can_be_drawn():
    class Countdown(yoked.Track):
        level = 5

        def next(self):
            return self.level

        def update(self, level, correct):
            self.level -= 3

        def estimate(self):
            return yoked.Threshold(level=self.level, method="counted down", trials=3)

    class Falling(yoked.Staircase):
        kind = "falling"

        def track(self, low, high):
            return Countdown()

    session = yoked.run(protocol(3, staircases={"main": {"kind": "falling"}}), "sim/sdt")
    assert column(session, "level") == ["5", "2", "1"]
    assert session.info.thresholds["main"].level == -4


@pytest.mark.filterwarnings("ignore:Field name")
@pytest.mark.parametrize(("base", "name"), [("Step", "label"), ("BlockStep", "instruction"), ("StimulusKind", "sides")])
def test_a_field_that_would_hide_a_member_of_the_engine_is_refused(base, name):
    with pytest.raises(yoked.InputError, match=f'uses the name "{name}" itself'):
        type("Mine", (getattr(yoked, base),), {"__annotations__": {name: str}, "__module__": __name__})


def test_one_text_alone_is_one_part():
    assert yoked.Show("Hello").parts == yoked.Choose("?", SIDES, parts=["Hello"]).parts == ("Hello",)
