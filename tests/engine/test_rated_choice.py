"""One key gives both a choice and its confidence."""

import pytest

import yoked
from support import CHOICE, CONFIDENCE, document, protocol
from support.built_ins import on_loopback
from support.playing import play
from support.server import Say
from support.simulation import covers, simulated_data
from yoked.adapters.token_confidence import from_masses
from yoked.analysis.data.stored_protocol import confidence_scale
from yoked.analysis.inference.observations import Observations
from yoked.analysis.topics.confidence.topic import Confidence
from yoked.engine.screens import Choose, decision

SCALE = {"min": 1, "max": 3, "labels": {1: "guess", 2: "fairly sure", 3: "sure"}, "probability": [0.5, 1]}
RATED = {**CHOICE["choice"], "confidence": SCALE}


def test_six_keys_run_from_sure_left_to_sure_right_and_fill_the_usual_columns():
    keys = iter(["s", "f", "k", None])

    def press(question, truth):
        return dict(zip(question.keys, question.pressed.options, strict=True)).get(next(keys))

    rows, screens = play(protocol(4, [{"choice": RATED}, "feedback"], 10), press)
    names = ("response", "confidence", "confidence_p", "confidence_status")
    assert [tuple(map(row.get, names)) for row in rows["trials"]] == [
        ("left", 3, 1, "ok"), ("left", 1, 0.5, "ok"), ("right", 2, 0.75, "ok"), (None, None, None, None),
    ]  # fmt: skip
    assert all(row["correct"] == (row["response"] == row["correct_response"]) for row in rows["trials"][:3])
    assert screens[1].pressed.shown[::5] == ("left, sure", "right, sure")


def test_token_confidence_is_of_the_option_whatever_confidence_follows_it(server):
    tokens = [("left", 0.6, {"right": 0.2, "The": 0.2}), (",", 1, {}), (" sure", 0.5, {" guess": 0.5})]
    server.script = lambda request: Say("left, sure", tokens=tokens)
    session = on_loopback(server, protocol(2, [{"choice": RATED}], 10))
    (found,) = session.trials[["response", "confidence", "token_response", "token_confidence"]].drop_duplicates().values
    assert (found.tolist(), bool(yoked.verify(session))) == (["left", 3, "left", pytest.approx(0.75)], True)


def test_a_local_models_probabilities_are_summed_by_option():
    question = Choose("?", ("a", "b"), confidence=yoked.Scale(min=1, max=2))
    options = {written: decision(question, value) for written, value in question.answers().items()}
    found = from_masses({"a, 2": 0.3, "a, 1": 0.3, "b, 1": 0.35, "b, 2": 0.05}, "b, 1", options)
    assert (found.share, found.top, found.top_share) == (pytest.approx(0.4), "a", pytest.approx(0.6))


def test_an_analysis_knows_the_scale_and_finds_the_sensitivity_of_an_ideal_observer():
    data = simulated_data(protocol(500, [{"choice": RATED}], 30), 1, d_prime=1.5)
    observed, (arm,) = Observations(data, [Confidence()]), data.arms
    means = {measure.name: observed.mean(arm, "dots", measure) for measure in Confidence.measures}
    assert (covers(means["m_ratio"], 1), means["auroc2"].low > 0.6, bool(means["brier"])) == (True, True, True)
    assert confidence_scale(arm.protocol, "dots") == yoked.Scale(**SCALE)


@pytest.mark.parametrize(
    ("keys", "after", "message"),
    [
        ({"keys": ["f", "j"]}, [], "found 2, but 2 options with 3 points each need 6 keys"),
        ({"keys": {"left": "f", "right": "j"}}, [], "give a list"),
        ({"confidence": {"min": 0, "max": 100}}, [], "the limit is 26"),
        ({"confidence": {"min": 1, "max": 3, "labels": {1: "guess"}}}, [], "label every point or none"),
        ({"no_response": "left", "deadline_ms": 500}, [], "cannot give a confidence"),
        ({}, [CONFIDENCE], 'already fills "confidence"'),
    ],
)
def test_what_one_key_cannot_give_is_refused(keys, after, message):
    with pytest.raises(yoked.InputError, match=message):
        yoked.load(document(2, [{"choice": RATED | keys}, *after]))
