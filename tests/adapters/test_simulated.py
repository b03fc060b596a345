import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import yoked
from support import CHOICE, ESTIMATE, document, protocol

pytestmark = pytest.mark.slow

PROBABILITY = {"confidence": {"question": "?", "min": 0, "max": 100, "probability": [0, 1]}}


def observe(participant="sim/sdt", trials=1500, **options):
    study = protocol(trials // 5, [CHOICE, PROBABILITY], 10, block={"repeats": 5, "after": [ESTIMATE]})
    return yoked.run(study, participant, seed=1, options=options)


def test_sensitivity_and_criterion_are_recovered():
    trials = observe(trials=3000, sensitivity=0.15, criterion=0.4).trials
    rates = (trials["response"] == "right").groupby(trials["correct_response"]).mean()
    hit, false_alarm = norm.ppf(rates["right"]), norm.ppf(rates["left"])
    assert hit - false_alarm == pytest.approx(1.5, abs=0.156)  # three standard errors
    assert -(hit + false_alarm) / 2 == pytest.approx(0.4, abs=0.078)


def test_confidence_is_calibrated_until_noise_or_bias_is_added():
    plain = observe(d_prime=1.2, estimate_noise=0)
    trials = plain.trials
    for _, rows in trials.groupby(trials["confidence_p"] > 0.75):
        assert rows["confidence_p"].mean() == pytest.approx(rows["correct"].mean(), abs=0.03)
    assert plain.blocks["estimate"].tolist() == pytest.approx(
        trials.groupby("block")["confidence"].mean().tolist(), abs=0.6
    )
    biased, noisy = (observe(d_prime=1.2, **options).trials for options in ({"confidence_bias": 1}, {"meta_noise": 2}))
    assert biased["response"].equals(trials["response"])
    odds = trials["confidence_p"] / (1 - trials["confidence_p"] + 1e-12) * np.e
    assert biased["confidence_p"].tolist() == pytest.approx((odds / (1 + odds)).tolist(), abs=0.012)
    insight = [np.corrcoef(each["confidence"], each["correct"].astype(float))[0, 1] for each in (trials, noisy)]
    assert insight[1] < insight[0] - 0.1


def test_the_pixel_observer_counts_exactly_without_noise_and_as_its_noise_predicts_with_it():
    exact = yoked.run("first", "sim/pixel", options={"noise": 0}, set={"tasks.dots.level": 1})
    assert exact.trials["correct"].all()
    accuracy = observe("sim/pixel", 1500, noise=0.5).trials["correct"].mean()
    assert accuracy == pytest.approx(norm.cdf(np.log(30.5 / 20.5) / 0.5), abs=0.03)


def test_the_pixel_observer_refuses_another_kind_of_task_before_it_starts(tmp_path):
    words = {"kind": "items", "items": [{"text": "West?", "options": ["left", "right"], "correct_response": "left"}]}
    with pytest.raises(yoked.InputError, match="sim/sdt takes any protocol"):
        yoked.run(protocol(level=None, task={"stimulus": words}), "sim/pixel")
    assert list(tmp_path.iterdir()) == []


def answering(step, trials=600, level=None, participant="sim/sdt", task=(), **options):
    study = protocol(trials, [step, PROBABILITY], level or [5, 10, 20, 40], task=dict(task))
    return yoked.run(study, participant, seed=1, options=options).trials


NUMBER = {"number": {"question": "How many more?", "max": 1000, "step": 0.1, "target": "level"}}
ANGLE = {"angle": {"question": "Which way?", "period": 180, "target": "level"}}
TEXT = {"text": {"question": "Which side?", "target": "correct_response"}}
OPINION = {"choice": {"question": "Is it many?", "options": ["few", "many"]}}


def test_estimates_are_a_noisy_power_of_the_number():
    trials = answering(NUMBER, exponent=0.8, gain=2, scatter=0.2)
    x, y = np.log(trials["level"].to_numpy(float)), np.log(trials["response"].to_numpy(float))
    slope, intercept = np.polyfit(x, y, 1)
    assert (slope, np.exp(intercept)) == pytest.approx((0.8, 2), rel=0.08)
    misses = np.abs(y - slope * x - intercept)
    assert np.sqrt(np.mean(misses**2)) == pytest.approx(0.2, abs=0.02)
    assert np.corrcoef(misses, trials["confidence"].to_numpy(float))[0, 1] < -0.8


def test_angles_have_the_circular_sd_and_the_guess_rate_given():
    def length(**options):
        errors = answering(ANGLE, angle_sd=20, **options)["signed_error"].to_numpy(float)
        return np.exp(2j * np.radians(errors)).mean()

    assert np.degrees(np.sqrt(-2 * np.log(abs(length())))) / 2 == pytest.approx(20, abs=2)
    assert abs(length(lapse=0.5)) == pytest.approx(abs(length()) / 2, abs=0.07)
    assert np.degrees(np.angle(length(angle_bias=-30))) / 2 == pytest.approx(-30, abs=2.5)


def test_a_text_is_right_as_often_as_a_choice_would_be():
    assert answering(TEXT, d_prime=1)["correct"].mean() == pytest.approx(norm.cdf(0.5), abs=0.055)


def test_with_no_right_answer_it_guesses_unless_it_has_a_point_of_subjective_equality():
    def shares(**options):
        trials = answering(OPINION, 900, [10, 14, 18], **options)
        return (trials["response"] == "many").groupby(trials["level"]).mean().tolist()

    assert shares() == pytest.approx([0.5] * 3, abs=0.085)
    assert shares(pse=14, jnd=4) == pytest.approx([0.25, 0.5, 0.75], abs=0.085)


def test_a_weber_fraction_sets_the_accuracy_of_a_comparison():
    accuracy = answering(CHOICE, 1500, 5, weber=0.2)["correct"].mean()
    assert accuracy == pytest.approx(norm.cdf(5 / (0.2 * np.hypot(20, 25))), abs=0.032)


def test_response_times_come_only_when_asked_for_and_change_no_answer():
    plain, timed = answering(CHOICE), answering(CHOICE, rt_ms=800)
    assert plain["rt_ms"].isna().all()
    assert timed["response"].equals(plain["response"])
    assert timed["rt_ms"].mean() == pytest.approx(800, abs=20)
    hurried = answering({"choice": {**CHOICE["choice"], "deadline_ms": 800}}, rt_ms=800)
    assert (hurried["status"] == "timeout").tolist() == (timed["rt_ms"] > 800).tolist()


def with_a_wait(steps, **options):
    study = document(200, steps, 10, block={"repeats": 2})
    study["tasks"]["dots"]["factors"] = {"wait": {"set": "steps.fixation.ms", "values": [100, 300]}}
    return yoked.run(yoked.Protocol.model_validate(study), "sim/sdt", seed=1, options=options).trials


def test_response_times_follow_a_number_and_an_error_in_the_same_block():
    when = "{after_error: {rt_ms: 460}, wait=300 and previous_wait=100: {rt_per: {wait: 1}}}"
    trials = with_a_wait(["fixation", CHOICE], d_prime=1, rt_ms=400, rt_scatter=0, rt_per="{wait: 0.5}", when=when)
    before = trials.groupby("block")[["correct", "wait"]].shift()
    slope = np.where((trials["wait"] == 300) & (before["wait"] == 100).fillna(False), 1, 0.5)
    expected = 400 + 60 * (before["correct"] == 0).fillna(False) + slope * trials["wait"]
    assert trials["rt_ms"].tolist() == expected.tolist()
    with pytest.raises(yoked.InputError, match=r'rt_per.*no column of numbers "wiat".*"wait"'):
        with_a_wait(["fixation", CHOICE], rt_per={"wiat": 1})


def test_a_response_with_another_target_is_a_new_question_with_its_own_accuracy():
    second = {"choice": {"name": "second", "question": "How long?", "options": ["100", "300"], "target": "wait"}}
    when = {"second and wait=100": {"d_prime": 0}}
    trials = with_a_wait(["fixation", CHOICE, second], d_prime=8, when=when)
    assert trials["correct"].all()
    assert trials.groupby("wait")["second_correct"].mean().tolist() == pytest.approx([0.5, 1], abs=0.1)


FORM = {
    "form": {
        "options": ["never", "sometimes", "often", "always"],
        "items": [
            {"name": "agrees", "type": "consent", "question": "Go on?", "options": ["yes", "no"]},
            {"name": "age", "type": "number", "question": "Age?", "min": 18, "max": 90},
            {"name": "job", "type": "text", "question": "Job?"},
            {"name": "check", "question": "Pick often.", "expect": "often"},
            *({"name": f"q{i}", "question": f"Item {i}", "scale": "worry", "reverse": i % 2 == 0} for i in range(8)),
        ],
    }
}


def with_form():
    plain = document(1)
    return yoked.Protocol.model_validate({**plain, "timeline": [FORM, *plain["timeline"]]})


def test_a_form_gets_consent_attention_and_scores_that_follow_a_trait():
    def filled(seed, **options):
        session = yoked.run(with_form(), "sim/sdt", seed=seed, options=options)
        rows = pd.read_csv(session.path / "forms.csv").set_index("item")
        return rows.loc["worry", "score"], bool(rows.loc["check", "passed"])

    totals, passed = zip(*map(filled, range(12)), strict=True)
    assert all(passed)
    assert np.std(totals) > 4  # answers at random would give 3.2, and ignoring `reverse` less
    assert filled(1, trait=-4, inattention=1) == (8, False)
    assert filled(1, trait=4) == (32, True)


def test_a_task_with_no_response_is_sat_through():
    trials = answering({"show": {"ms": 100}}, 4)
    assert trials["response"].isna().all()
    assert trials["confidence"].notna().all()


@pytest.mark.parametrize("step", [NUMBER, ANGLE, TEXT, OPINION, {"show": {"ms": 100}}])
def test_the_pixel_observer_refuses_what_counting_cannot_answer(step):
    with pytest.raises(yoked.InputError, match="sim/sdt takes any protocol"):
        answering(step, 4, participant="sim/pixel")


def test_the_pixel_observer_refuses_a_form():
    with pytest.raises(yoked.InputError, match='cannot answer "Go on'):
        yoked.run(with_form(), "sim/pixel")
