"""A trial can draw further stimuli: more evidence for its choice, or another decision."""

import json
from pathlib import Path

import pytest

import yoked
from support import CHOICE, CONFIDENCE, SMALL_DOTS, document, protocol, tables
from support.playing import play, rightly
from yoked.engine.play.reach import items_in_reach
from yoked.engine.play.schedule import Design
from yoked.engine.screens import Show

SHOW = {"show": {"parts": ["image"], "ms": 100}}
SECOND = {"choice": {"name": "second", "question": "And now?"}}
SURER = {"surer": {"question": "Which is surer?"}}
LATER = [CHOICE, {"sample": {"level": 25}}, SHOW, CONFIDENCE]
PAIR = [CHOICE, {"sample": {"answer": "new", "times": 2}}, SECOND, SURER]
ITEMS = [{"text": f"Item {n}?", "options": ["yes", "no"], "correct_response": "yes"} for n in range(12)]


def test_later_evidence_is_a_fresh_image_with_the_same_answer_that_its_columns_draw_again():
    study = protocol(12, LATER, 10)
    rows, screens = play(study)
    shown = [screen.parts[0].sha256 for screen in screens if isinstance(screen, Show) and screen.ms == 100]
    assert shown == [row["sample_sha256"] for row in rows["trials"]]
    assert len({*shown, *(row["stimulus_sha256"] for row in rows["trials"])}) == 24
    for row in rows["trials"]:
        again = study.tasks["dots"].render(25, row["sample_seed"])
        more = row["sample_stim_n_left"] - row["sample_stim_n_right"]
        assert (again.sha256, more) == (row["sample_sha256"], 25 if row["correct_response"] == "left" else -25)


def test_each_of_two_decisions_is_scored_on_its_own_stimulus_and_points_go_by_the_surer():
    def first_rightly(question, truth):
        if truth.role == "surer":
            return question.options[truth.row["trial"] % 2]
        return question.example_answer(truth.correct_response, rightly=not truth.samples)

    rows = play(protocol(24, [*PAIR, "points"], 10), first_rightly)[0]["trials"]
    assert {(row["correct"], row["second_correct"], row["sample_level"]) for row in rows} == {(True, False, 20)}
    assert all(row["second_response"] != row["sample_correct_response"] for row in rows)
    assert len({(row["correct_response"], row["sample_correct_response"]) for row in rows}) == 4
    picks = {(row["surer"], row["surer_correct"], row["points"]) for row in rows}
    assert picks == {("first", True, 1), ("second", False, 0)}


@pytest.mark.parametrize("missed", [0, 1])
def test_a_missed_decision_leaves_the_other_in_the_log_and_no_pick_is_asked(missed):
    def answer(question, truth):
        return None if len(truth.samples) == missed else rightly(question, truth)

    (row,) = play(protocol(1, PAIR, 10), answer)[0]["trials"]
    assert [row["status"], row["second_status"]] == ["timeout", "ok"][:: 1 - 2 * missed]
    assert "surer_status" not in row


def test_two_items_of_a_trial_come_from_one_deck_and_a_large_bank_keeps_both():
    steps = [CHOICE, {"sample": {"answer": "new"}}, SECOND, SURER]
    rows = play(protocol(6, steps, None, task={"stimulus": {"kind": "items", "items": ITEMS}}))[0]["trials"]
    assert len({row[name] for row in rows for name in ("stimulus_sha256", "sample_sha256")}) == 12
    large = [{**ITEMS[0], "text": f"{n} " + "long " * 500} for n in range(100)]
    Path("bank.jsonl").write_text("\n".join(map(json.dumps, large)), encoding="utf-8")
    study = protocol(3, steps, None, task={"stimulus": {"kind": "items", "file": "bank.jsonl"}})
    (reach,) = items_in_reach(study, Design(seed=1), None).values()
    assert {row["sample_seed"] % 100 for row in play(study)[0]["trials"]} <= reach


@pytest.mark.parametrize("steps", [LATER, PAIR])
def test_a_session_under_a_staircase_is_yoked_verified_and_resumed_within_a_trial(steps):
    source = yoked.run(protocol(4, steps), "sim/sdt", seed=1)
    other = yoked.run(source, "sim/sdt", id="other", yoke=source, options={"d_prime": 0})
    assert (bool(yoked.verify(source, other)), source.trials["sample_sha256"].nunique()) == (True, 4)
    whole, journal = tables(source), source.path / "journal.jsonl"
    lines = journal.read_bytes().splitlines(keepends=True)
    for end in (len(lines) - 4, len(lines) - 3):
        journal.write_bytes(b"".join(lines[:end]))
        yoked.resume(source)
        assert tables(source) == whole


def test_a_session_whose_samples_differ_is_not_yoked_and_does_not_verify_as_equal():
    source = yoked.run(protocol(2, LATER, 10), "sim/sdt", seed=1)
    weaker = protocol(2, [CHOICE, {"sample": {"level": 5}}, SHOW, CONFIDENCE], 10)
    with pytest.raises(yoked.InputError, match="trial 1 would show another sample"):
        yoked.run(weaker, "sim/sdt", id="other", yoke=source)
    assert "trial 1: sample_sha256" in str(yoked.verify(source, yoked.run(weaker, "sim/sdt", seed=1)))


@pytest.mark.parametrize(
    ("steps", "stimulus", "message"),
    [
        ([CHOICE, "sample", CONFIDENCE], SMALL_DOTS, 'no later step shows its part "image"'),
        ([SECOND, "sample", CHOICE], SMALL_DOTS, "after the response that has no name"),
        ([CHOICE, {"sample": {"level": 999}}, SHOW], SMALL_DOTS, "cannot draw level 999"),
        ([CHOICE, "sample", SECOND, SURER], SMALL_DOTS, "this needs two decisions"),
        ([*PAIR[:3], CONFIDENCE], SMALL_DOTS, "give this step a `name`"),
        ([CHOICE, "sample", SECOND], {"kind": "items", "items": ITEMS}, "For another decision, give `answer: new`"),
        (PAIR, {"kind": "items", "items": ITEMS}, "this needs a task with a `level`"),
    ],
)
def test_a_sample_that_could_not_mean_what_it_says_is_refused(steps, stimulus, message):
    with pytest.raises(yoked.InputError, match=message):
        yoked.load(document(2, steps, 10 if stimulus is SMALL_DOTS else None, task={"stimulus": stimulus}))
