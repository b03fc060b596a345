"""Slips that leave a protocol valid, and what `check` and `preview` make of them."""

import jsonschema
import pytest
import yaml

import yoked
from support import CHOICE, ROOT, column, document
from yoked.protocols.loader import built_ins
from yoked.runner.plan.sessions import Request, plan_sessions


@pytest.fixture(scope="module")
def validator():
    return jsonschema.Draft202012Validator(yoked.schema())


def test_a_time_in_seconds_is_warned_of():
    (warning,) = yoked.check(document(steps=[{"fixation": {"ms": 0.5}}, CHOICE])).warnings
    assert "fixation.ms: 0.5 ms is less than a frame" in warning


def test_a_start_key_that_also_answers_is_warned_of():
    clashing, free = (document(2, block={"clock": {"every_ms": 5000, "start_key": key}}) for key in "ft")
    (warning,) = yoked.check(clashing).warnings
    assert ('start_key is "f", which is also needed to answer' in warning, yoked.check(free).warnings) == (True, ())


def test_gabors_on_black_are_warned_of_and_a_background_reaches_window_and_preview():
    study = document(level=0.1, task={"stimulus": {"kind": "gabor"}})
    assert "background: 128" in yoked.check(study).warnings[0]
    study["background"] = 128
    assert yoked.check(study).warnings == ()
    assert yoked.preview(study).getpixel((30, 70)) == (128, 128, 128)
    for options, grey in (({}, 128), ({"background": 9}, 9)):
        assert (
            plan_sessions(study, ["psychopy"], Request(options=options))[0].info.participant.options["background"]
            == grey
        )


def test_a_pilot_runs_a_repeated_block_twice_so_that_its_break_shows():
    session = yoked.run(document(9, block={"repeats": 5, "after": ["rest"]}), "sim/sdt", pilot=True)
    assert column(session, "block") == list("111222")
    assert (session.path / "journal.jsonl").read_bytes().count(b'"style":"rest"') == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ({"name": "s", "stimulus": {"kind": "dot-cloud"}}, "`yoked stimuli` draws it"),
        (document(block={"after": ["break"]}), 'Did you mean "rest"'),
        (["first"], "found a list; allowed is a Protocol"),
    ],
)
def test_a_near_miss_is_told_what_it_should_be(source, message):
    with pytest.raises(yoked.InputError, match=message):
        yoked.check(source)


def test_the_schema_takes_a_file_that_starts_from_a_built_in(validator):
    assert validator.is_valid({"like": "first", "name": "mine", "timeline.main.repeats": 9})
    assert not validator.is_valid({"like": "frist", "name": "mine"})
    assert not validator.is_valid({**document(), "timeline.main.repeats": 9})


def test_a_preview_takes_instructions_that_need_a_whole_monitor():
    study = document()
    without = yoked.preview(study, task="dots")
    study["timeline"][0] = {"say": "A line of instructions.\n" * 28}
    assert yoked.preview(study).height > 1.9 * without.height


@pytest.mark.parametrize(
    "path", [*built_ins().values(), ROOT / "tests/fixtures/format-1/protocol.yaml"], ids=lambda p: p.stem
)
def test_the_schema_takes_every_short_form_that_the_loader_does(path, validator):
    assert [error.message[:200] for error in validator.iter_errors(yaml.safe_load(path.read_bytes()))] == []


def test_a_preview_leaves_out_what_the_block_skips():
    steps = [CHOICE, "feedback"]
    whole, skipped = (
        yoked.preview(document(steps=steps, block={"skip": skip}), task="dots") for skip in ([], "feedback")
    )
    assert round(whole.width / skipped.width) == 2
