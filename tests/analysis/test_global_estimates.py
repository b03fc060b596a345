"""What block estimates follow, on observers that break the analysis' own models."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as formulas

import yoked
from support import CHOICE, ESTIMATE, document, estimators, figures, protocol, saved, studies
from support.estimators import REAL_NOISE, SELECTIVE, Design, Observer, by_accuracy, by_both, by_confidence, learner
from yoked.analysis.inference.claims import Outcome
from yoked.analysis.inference.headlines import headlines
from yoked.analysis.sections.assemble import build
from yoked.analysis.stats.global_estimates import global_slopes
from yoked.analysis.stats.rivals import simple_rules
from yoked.analysis.topics.local_global import learning, slopes
from yoked.analysis.topics.local_global.estimates import Estimates

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_journal_figures")]

LONG = Design(30, 10, (estimators.SILENT,) * 40)
PERCENT = {"confidence": {"question": "How sure?", "min": 50, "max": 100, "probability": [0.5, 1]}}


def data_of(design, *observers, seed=0, **plan):
    rng = np.random.default_rng(seed)
    parts = (estimators.study(rng, design, one, name) for name, one in zip("ab", observers, strict=False))
    return estimators.organised(*parts, **plan)


def judged(data):
    findings = studies.judged(data, [Estimates(), learning.Learning()])
    by_name = {one.claim.measure.name: one for one in findings.primary}
    return by_name, slopes.verdict(findings, data.arms[0]), " ".join(one.text for one in headlines(findings))


def noisy(estimate, **more):
    return Observer(estimate, rating_noise=REAL_NOISE, **more)


def own_drift(block):
    return 0.012 * (1 + block.style) * block.number


@pytest.mark.parametrize(
    "observer",
    [
        Observer(lambda block: 0.7 + own_drift(block), own_drift),
        Observer(estimators.by_previous, lambda block: block.previous - 0.72),
    ],
    ids=["drift", "ratings follow the previous estimate"],
)
def test_time_and_earlier_estimates_are_no_effect_of_confidence(observer):
    data = data_of(Design(100, feedback=(estimators.SILENT,) * 10), observer)
    table = learning.blocks_of(data.arms[0])
    terms = {name: table[name] for name in ("confidence", "accuracy")}
    careless = yoked.stats.global_slopes(table["estimate"], terms, table["session"], in_order=False)
    assert careless.terms["confidence"].slope.sign == 1
    assert not judged(data)[0]["confidence_beta"].sign


def test_noisy_ratings_neither_hide_confidence_nor_pass_for_accuracy():
    found, verdict, said = judged(data_of(LONG, noisy(by_both)))
    assert (verdict, found["confidence_minus_accuracy"].sign, "not confidence" in said) == ("both", 0, False)

    data = data_of(replace(LONG, people=60), noisy(by_confidence))
    found, verdict, said = judged(data)
    assert (found["accuracy_beta"].claim.estimate.sign, found["accuracy_beta"].outcome) == (1, Outcome.WITHHELD)
    assert (verdict, "confidence more than accuracy" in said, "not accuracy" in said) == ("confidence", True, False)
    fit = slopes.fit(data.arms[0], "confidence")
    assert fit.terms["confidence"].slope.high < 1 < fit.terms["confidence"].if_noisy.high < 1.4


def test_noise_in_one_arms_ratings_is_no_difference_in_slopes_but_a_real_one_is_found():
    found = judged(data_of(LONG, noisy(by_confidence), Observer(by_confidence)))[0]["confidence_slope"]
    assert (found.claim.estimate.sign, found.outcome, "how noisy" in found.text) == (1, Outcome.WITHHELD, True)
    halved = noisy(lambda block: 0.36 + by_confidence(block) / 2)
    assert judged(data_of(LONG, halved, Observer(by_confidence)))[0]["confidence_slope"].sign == 1


def test_the_limit_on_noise_holds_in_short_sessions():
    """The true reliability is about 0.6. Earlier blocks explain even pure noise in so short a series."""
    found = slopes.fit(data_of(Design(300), noisy(by_confidence)).arms[0], "confidence")
    assert 0.45 < found.reliability < 0.7


def test_the_ratings_of_a_few_trials_are_a_noisy_measure_of_their_block():
    found, told, _ = judged(data_of(replace(LONG, trials=12, rated=3), Observer(by_confidence)))
    assert found["accuracy_beta"].claim.estimate.sign == 1
    assert not found["accuracy_beta"].sign
    assert told != "both"


def test_tasks_with_different_rules_get_no_pooled_verdict_and_each_its_own_when_split():
    def alternating(block):
        return (by_accuracy if block.number % 2 else by_confidence)(block)

    tables = estimators.study(np.random.default_rng(0), LONG, Observer(alternating))
    tables = [table.assign(task=np.where(table["block"] % 2, "dots", "faces")) for table in tables]
    _, told, screen = judged(estimators.organised(tables))
    assert told == "the tasks differ"
    assert "split=task" in screen
    table = build(estimators.organised(tables, split="task")).tables["global"]
    assert dict(zip(table["task"], table["verdict"], strict=True)) == {"dots": "confidence", "faces": "accuracy"}


def test_a_fair_learner_that_starts_each_block_afresh_has_no_asymmetry():
    found, _, _ = judged(data_of(replace(SELECTIVE, people=64), Observer(learner(forgets=True), noise=0.02)))
    assert not found["delta_confidence"].sign
    assert not found["delta_feedback"].sign


def test_power_refuses_a_condition_that_no_trial_has():
    with pytest.raises(yoked.InputError, match=r'when.*"prase".*Did you mean "praise"'):
        yoked.power("framing", options={"when": {"prase": {"rating_bias": 0.1}}}, sessions=4)


def test_without_a_verdict_the_first_screen_says_what_is_known():
    _, verdict, said = judged(data_of(Design(12), Observer(by_accuracy, noise=0.06)))
    assert (verdict, "Estimates of a block rose with accuracy" in said) == ("too little data to tell", True)


def test_a_plan_adds_the_feedback_as_a_term_and_a_bad_one_is_refused():
    design = Design(30, 20, (estimators.PRAISING, estimators.BLAMING) * 3)
    data = data_of(design, Observer(estimators.by_feedback, noise=0.02), global_terms="feedback")
    slope = slopes.fit(data.arms[0], "confidence").terms["feedback"].slope
    assert (slope.low < 0.2 < slope.high, judged(data)[0]["feedback_beta"].sign) == (True, 1)
    for term, message in (("rt", "no column"), ("response", "holds text"), ("accuracy", "already")):
        with pytest.raises(yoked.InputError, match=message):
            judged(data_of(Design(4), Observer(by_accuracy), global_terms=term))


def test_an_asymmetry_is_claimed_only_if_its_model_beats_the_rivals():
    design, plan = replace(SELECTIVE, people=64), {"learning.covariate": "symptom"}
    found = judged(data_of(design, Observer(by_confidence, bias_by_symptom=-0.05), **plan))[0]
    assert not any(one.sign for name, one in found.items() if name.startswith("delta"))
    assert judged(data_of(design, noisy(learner(by_symptom=-0.6)), **plan))[0]["delta_confidence_slope"].sign == -1


def test_the_report_compares_the_rivals_and_marks_a_parameter_that_lost():
    page = build(data_of(SELECTIVE, Observer(by_accuracy)))
    models = page.tables["global_models"].set_index("model")
    assert (list(models.index[models["best"]]), len(models), "global-models" in page.charts) == (["accuracy"], 13, True)
    assert "no finding" in page.tables["learning"].set_index("measure").loc["delta_confidence", "note"]
    assert figures.faults_of(page) == {}


def test_a_rivals_bic_is_that_of_statsmodels_mixed_model():
    table = learning.blocks_of(data_of(Design(), Observer(by_accuracy)).arms[0])
    theirs = formulas.mixedlm("estimate ~ accuracy", table, groups="participant").fit(reml=False)
    assert simple_rules(table)["accuracy"] + len(table) * np.log(2 * np.pi) == pytest.approx(theirs.bic, abs=0.2)


@pytest.mark.parametrize(("keep", "is_warned"), [("text", True), ("all", False)])
def test_the_report_says_when_a_model_could_not_know_its_accuracy(keep, is_warned):
    choice = {"choice": {**CHOICE["choice"], "keep": keep}}
    study = protocol(3, [choice, PERCENT], level=10, block={"repeats": 2, "after": [ESTIMATE]})
    yoked.run(study, lambda messages: "left" if "left" in str(messages[-1].parts) else "70", seed=1)
    assert any("almost no way to know one" in text for text in yoked.analyze("sessions").findings) == is_warned


def test_the_power_of_a_study_is_that_of_a_t_test(tmp_path, monkeypatch):
    from statsmodels.stats.power import TTestPower

    saved(tmp_path, document(4, [CHOICE, PERCENT], level=10, block={"after": [ESTIMATE]}), "protocol.yaml")
    study = {"name": "s", "protocol": "protocol.yaml", "yoke": "nobody-yet", "models": {"m": "openai/any"}}
    study |= {"cross": {"mood": {"calm": {}, "proud": {"options": {"system": "Be proud."}}}}}
    study["plan"] = {"primary": "mean_estimate"}
    options = {"rule": "neither", "estimate_noise": 0.04, "when": {"proud": {"estimate_bias": 0.03}}}
    found = yoked.power(saved(tmp_path, study), options=options, sessions=[10, 40], studies=30, progress=False)
    expected = [TTestPower().power(0.03 / 0.04 / 2**0.5, n, 0.05) for n in (10, 40)]
    assert found.table["power"].tolist() == pytest.approx(expected, abs=0.2)
    assert (found.effect, found.claims["is_real"].all()) == ("mean_estimate of m, mood proud against calm", True)
    monkeypatch.setattr("yoked.api.power._LEAST_POOL", 100)
    with pytest.raises(yoked.InputError, match="no clear difference"):
        yoked.power(saved(tmp_path, study), options={"rule": "neither"}, sessions=10, studies=10, progress=False)


def test_simulated_people_differ_within_one_arm_and_their_covariate_has_its_power():
    options = {"covariate": "anxiety", "covariate_estimate_bias": -0.04, "estimate_bias_sd": 0.06, "rule": "neither"}
    options |= {"sensitivity_sd": 0.3, "estimate_noise": 0}
    short = protocol(4, [CHOICE, PERCENT], level=10, block={"after": [ESTIMATE]})
    plan = {"covariates": "anxiety", "primary": "mean_estimate"}
    found = yoked.power(
        short, options=options, effect="mean_estimate_on_anxiety", plan=plan, sessions=[12, 40], studies=30
    )
    # A correlation of −0.55, by Fisher's z.
    assert found.table["power"].tolist() == pytest.approx([0.47, 0.97], abs=0.2)
    assert "below 0" in found.effect


def test_no_slope_depends_on_which_task_comes_first():
    rng = np.random.default_rng(0)
    blocks = pd.DataFrame(rng.normal(size=(24 * 12, 4)), columns=["estimate", "confidence", "accuracy", "level"])
    blocks["session"] = blocks.index // 12
    blocks["task"] = np.where((blocks.index + blocks["session"]) % 2, "memory", "perception")

    def ends(own):
        terms = {name: own[name] for name in ("confidence", "accuracy")}
        found = global_slopes(own["estimate"], terms, own["session"], level=own["level"], task=own["task"])
        return np.array([(one.slope.low, one.slope.high) for _, one in sorted(found.terms.items())])

    forwards, backwards = ends(blocks), ends(blocks.sort_values("session", ascending=False, kind="stable"))
    assert forwards.shape == (4, 2)
    assert backwards == pytest.approx(forwards, abs=1e-9)
