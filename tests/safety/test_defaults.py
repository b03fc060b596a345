"""Designs and data for which the default used to be a wrong result, with a warning beside it."""

import pytest

import yoked
from support import CHOICE, CONFIDENCE, cli_here, column, document, folders, protocol, saved

WORDS = {"kind": "word-lists", "lists": {"old": ["a", "b"], "new": ["c", "d"]}}


@pytest.mark.parametrize("telling", ["feedback", "points"])
def test_told_outcomes_do_not_give_away_the_sides_to_come(telling):
    """With balanced sides, the side that has come less often is right on the last trial every time."""
    sessions = yoked.run_many(protocol(4, [CHOICE, telling]), "sim/sdt", sessions=24, seed=1)
    assert {column(session, "correct_response").count("left") for session in sessions} >= {1, 2, 3}
    assert set(column(sessions[0], "feedback")) <= {"correct", "incorrect"}


def test_a_study_that_began_with_balanced_sides_keeps_them():
    source = yoked.run(protocol(4, [CHOICE, "feedback"], balance="session"), "sim/sdt")
    later = yoked.run(document(4, [CHOICE, "feedback"]), "sim/sdt")
    model = yoked.run(document(4, [CHOICE, "feedback"]), "sim/sdt", yoke=source, out="models")
    assert [session.info.protocol["balance"] for session in (later, model)] == ["session"] * 2


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (document(steps=[{"choice": {"question": "?", "deadline_ms": 2}}]), "Times are in milliseconds"),
        (document(steps=[{"choice": {"question": "?", "options": ["a", "b"]}}]), "will never move"),
        (document(level=None, task={"stimulus": WORDS}), "the second list counts as the signal"),
    ],
)
def test_a_design_that_could_only_mislead_starts_no_session(tmp_path, study, message):
    result = cli_here("run", saved(tmp_path, study), "--participant", "sim/sdt")
    assert (result.returncode, folders("sessions")) == (2, [])
    assert message in result.stderr


def test_a_run_gives_the_warnings_of_check(caplog):
    yoked.run(document(1, level=0.1, task={"stimulus": {"kind": "gabor"}}), "sim/sdt")
    assert "background: 128" in caplog.text


def test_a_simulated_observer_yoked_to_its_own_kind_has_its_own_noise():
    source = yoked.run(protocol(40, level=5), "sim/sdt", seed=1)
    assert column(yoked.run(protocol(40, level=5), "sim/sdt", yoke=source), "response") != column(source, "response")


def test_no_list_to_pay_is_given_while_a_session_cannot_be_read():
    first, _ = yoked.run_many(protocol(1), "sim/sdt", sessions=2)
    (first.path / "session.json").write_bytes(b"{")
    result = cli_here("status", "sessions", "--prolific")
    assert (result.returncode, "would miss whoever that is" in result.stderr) == (1, True)


def test_a_cascade_refuses_a_question_before_the_choice():
    study = protocol(2, [{"opt_out": {"question": "Answer?"}}, CHOICE, CONFIDENCE])
    with pytest.raises(yoked.InputError, match="would route that question and not the choice"):
        yoked.run(study, "cascade", options={"cheap": "sim/sdt", "strong": "sim/sdt", "threshold": 0.7})


@pytest.mark.parametrize(
    ("rating", "time", "message"),
    [(9, 0.6, "the scale cannot be told"), (4, 0.0006, "Give the other unit")],
)
def test_an_import_refuses_a_code_among_the_ratings_and_times_in_another_unit(tmp_path, rating, time, message):
    rows = [f"1,{1 + n % 2},{1 + n % 2},{rating if n == 0 else 1 + n % 4},{time}" for n in range(20)]
    file = saved(tmp_path, "\n".join(["Subj_idx,Stimulus,Response,Confidence,RT_dec", *rows]), "data_x.csv")
    with pytest.raises(yoked.InputError, match=message):
        yoked.import_data("confidence-database", file, "out", rt_unit="s")
