"""Withholding, the surer of two decisions, and evidence after a choice: what was given is found, and nothing else."""

import re

import numpy as np
import pytest
import statsmodels.api as sm

import yoked
from support.simulation import simulated_data
from yoked.analysis.inference.judging import Judge
from yoked.analysis.topics import BUILT_IN
from yoked.analysis.topics.confidence.later_evidence import _slope

pytestmark = pytest.mark.slow
TOPICS = [topic for topic in BUILT_IN if type(topic).__name__ in ("Surer", "LaterEvidence", "ChangesOfMind")]
SHORTER = {"timeline.main.repeats": 2}


def analysed(name, sessions=6, changes=SHORTER, **options):
    """The arm's trials, its means by name, and the sign of each primary finding."""
    data = simulated_data(name, sessions, changes, **options)
    results = Judge(data, TOPICS).results(exploratory=False)
    means = {
        entry.measure.name: results.observed.mean(entry.arm, entry.case, entry.measure) for entry in results.entries
    }
    return data.arms[0].trials, means, {one.claim.measure.name: one.sign for one in results.findings.primary}


def test_the_surer_decision_is_the_better_one_and_both_decisions_count():
    trials, means, signs = analysed("confidence-forced-choice")
    assert signs == {"surer_gain_adjusted": 1}
    assert means["accuracy_chosen"].value == pytest.approx(trials["surer_correct"].mean())
    assert means["accuracy_all"].value == pytest.approx(trials[["correct", "second_correct"]].to_numpy(float).mean())
    assert means["d_prime_chosen"].low > means["d_prime_declined"].high
    assert "changed_mind" not in means


def test_an_observer_that_only_picks_the_easier_stimulus_gains_but_shows_no_insight():
    _, means, signs = analysed("confidence-forced-choice", confidence_model="weighted-evidence", w=1, sigma=0.2)
    assert (means["surer_gain"].low > 0, means["chose_easier"].low > 0.8) == (True, True)
    assert signs == {"surer_gain_adjusted": 0}


@pytest.mark.parametrize(("weight", "signs"), [(1, [1, -1]), (0, [0, 0])])
def test_later_evidence_raises_confidence_after_right_answers_and_lowers_it_after_errors(weight, signs):
    found = analysed("post-decision", later_weight=weight)[2]
    assert found == dict(zip(["later_confidence_correct", "later_confidence_error"], signs, strict=True))


def test_a_second_choice_after_strong_evidence_mends_errors():
    choice = {"question": "Which way?"}
    steps = [{"choice": choice}, "sample", {"choice": {**choice, "name": "again"}}]
    _, means, signs = analysed("post-decision", 4, SHORTER | {"tasks.motion.steps": steps})
    assert (signs["later_kept_error"], means["net_correction"].low > 0) == (-1, True)


def test_the_slope_on_later_evidence_is_that_of_least_squares_with_hc3():
    rng = np.random.default_rng(1)
    x, level = rng.choice([0, 0.3, 1], 400), rng.choice([1, 2], 400)
    y = 0.2 * x + level + rng.normal(0, 0.1 + x)
    fit, found = sm.OLS(y, sm.add_constant(np.column_stack([x, level]))).fit(cov_type="HC3"), _slope(y, x, level)
    assert [found.value, found.low, found.high] == pytest.approx([fit.params[1], *fit.conf_int()[1]], abs=0.005)


def test_missed_second_decisions_are_flagged_and_bound_the_gain():
    changes = SHORTER | {"tasks.tilt.steps.second.deadline_ms": 500}
    slow = {"when": {"second": {"rt_ms": 500}}}
    assert (
        analysed("confidence-forced-choice", 3, changes, d_prime=1.5, **slow)[1]["surer_gain_adjusted"]._slack[0] > 0.3
    )
    session = yoked.run("confidence-forced-choice", "sim/sdt", pilot=True, set=changes, options=slow, seed=1)
    assert re.search(r"\d “second” responses? ran out of time", session.summary())
