import numpy as np
import pytest
from scipy.stats import norm

import yoked
from support import CHOICE, ESTIMATE, protocol

PROBABILITY = {"confidence": {"question": "?", "min": 0, "max": 100, "probability": [0, 1]}}


def observe(participant="sim/sdt", trials=1500, **options):
    study = protocol(trials // 5, [CHOICE, PROBABILITY], 10, block={"repeats": 5, "after": [ESTIMATE]})
    return yoked.run(study, participant, seed=1, options=options)


def test_sensitivity_and_criterion_are_recovered():
    trials = observe(trials=6000, sensitivity=0.15, criterion=0.4).trials
    rates = (trials["response"] == "right").groupby(trials["correct_response"]).mean()
    hit, false_alarm = norm.ppf(rates["right"]), norm.ppf(rates["left"])
    assert hit - false_alarm == pytest.approx(1.5, abs=0.11)  # three standard errors
    assert -(hit + false_alarm) / 2 == pytest.approx(0.4, abs=0.055)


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
