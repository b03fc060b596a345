"""Making no response can be an answer, and a failure to answer is never taken for it."""

import pytest

import yoked
from support import document, protocol, table
from support.playing import play
from yoked.adapters.browser.incoming import Answer, Shown, Sizes, reply_to
from yoked.adapters.browser.outgoing import turn_json
from yoked.analysis.data import quality_flags
from yoked.engine.screens import Choose
from yoked.engine.turn import RejectedReply, Turn
from yoked.engine.words import default_words

WITHHOLD = {"question": "Press if the right box is fuller.", "no_response": "left", "deadline_ms": 800}


def test_a_perfect_participant_is_right_for_feedback_points_a_staircase_and_a_criterion():
    steps = [{"choice": WITHHOLD}, "feedback", "points"]
    rows, screens = play(protocol(8, steps, block={"until": {"accuracy": 1}}))
    trials = rows["trials"]
    assert {(row["response"], row["status"], row["feedback"]) for row in trials} == {
        ("left", "ok", "correct"),
        ("right", "ok", "correct"),
    }
    assert (trials[-1]["points_total"], trials[-1]["level"] < 20, rows["blocks"][0]["passed"]) == (8, True, True)
    assert {screen.keys for screen in screens if isinstance(screen, Choose)} == {("space",)}


def test_a_model_withholds_by_name_with_no_rt_and_is_never_asked_to_restate():
    replies, asked = iter(["left", "right", "I cannot see it.", "NO ANSWER", "", "Hm.", "left"]), []

    def model(messages):
        asked.append(messages[-1].parts[-1])
        return next(replies)

    session = yoked.run(protocol(4, [{"choice": WITHHOLD}], 10), model)
    found = [(row["response"], row["status"], bool(row["rt_ms"])) for row in table(session.path)]
    assert found == [("left", "ok", False), ("right", "ok", True), ("", "invalid", True), ("left", "ok", False)]
    assert all("To make no response, reply “left”." in text and "Say only which" not in text for text in asked)
    assert yoked.verify(session)


def test_the_page_gets_only_the_options_with_a_key_and_its_silence_is_the_other():
    turn = Turn("trial 1/0", (Choose("?", ("a", "b", "c"), no_response="a", deadline_ms=500),))
    (screen,) = turn_json(turn, default_words(), Sizes())["screens"]
    assert (screen["options"], screen["keys"]) == (("b", "c"), ("f", "j"))

    def reply(**given):
        return reply_to(turn, Answer(place=turn.place, timings=(Shown(onset_ms=0, duration_ms=1),), **given))

    assert (reply().value, reply().status, reply(value=0, rt_ms=300).value) == ("a", "ok", "b")
    with pytest.raises(RejectedReply):
        reply(value=2, rt_ms=300)


def test_a_simulated_observer_that_is_too_slow_has_withheld():
    session = yoked.run(protocol(6, [{"choice": WITHHOLD}], 10), "sim/sdt", options={"rt_ms": 9000, "d_prime": 9})
    assert {(row["response"], row["status"], row["rt_ms"]) for row in table(session.path)} == {("left", "ok", "")}


@pytest.mark.parametrize(("commissions", "is_flagged"), [(10, True), (5, False)])
def test_pressing_on_nearly_every_trial_is_flagged_though_most_are_go_trials(commissions, is_flagged):
    pairs = [("go", "go")] * 30 + [("nogo", "go")] * commissions + [("nogo", "nogo")] * (10 - commissions)
    blank = dict.fromkeys(quality_flags.COLUMNS)
    rows = [blank | {"correct_response": right, "response": said, "correct": right == said} for right, said in pairs]
    assert ("side bias" in dict(quality_flags.flags(rows, [], None))) == is_flagged


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"deadline_ms": None}, "needs a `deadline_ms`"),
        ({"no_response": "lefft"}, 'there is no option "lefft"'),
        ({"keys": {"left": "f", "right": "j"}}, '"left" is given by no response, so it has no key'),
        ({"keys": ["f", "j"]}, "found 2 keys for 1 option"),
    ],
)
def test_what_cannot_be_withheld_is_refused(keys, message):
    with pytest.raises(yoked.InputError, match=message):
        yoked.load(document(2, [{"choice": WITHHOLD | keys}]))
