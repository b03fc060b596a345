"""The table of claims, and the observers that once drew a false conclusion from a report."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy
from sklearn import metrics
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.weightstats import ttost_ind

import yoked
from support import studies
from support.simulation import covers, simulated
from yoked import stats
from yoked.analysis.inference import headlines
from yoked.analysis.stats.estimates import share, shown
from yoked.analysis.stats.sample import Sample
from yoked.analysis.stats.significance import p_value
from yoked.analysis.topics.confidence.signals import VERBAL
from yoked.analysis.topics.local_global import learning
from yoked.analysis.topics.performance import ACCURACY, D_PRIME, THRESHOLD

pytestmark = pytest.mark.slow


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def analyze(*tables, **plan):
    Path("data").mkdir(exist_ok=True)
    pd.concat(tables).astype({"correct": "Int64"}).to_csv("data/trials.csv", index=False)
    return yoked.analyze("data", set=plan, progress=False)


def contrast(analysis, measure):
    (row,) = analysis.tables["findings"].query("measure == @measure and against.notna()").itertuples()
    return row


def each(table, column="correct"):
    return table.groupby("session")[column].mean()


def mean(table, measure):
    found = studies.scored(table)
    return found.mean(*next(iter(found.cells)), measure)


def test_primary_claims_get_welchs_p_and_holms_correction_and_the_rest_no_verdict(rng):
    one, two = studies.people(rng, "a", 10), studies.people(rng, "b", 12, d_prime=2, bias=1)
    analysis = analyze(one, two)
    table = analysis.tables["findings"]
    assert " ".join(table.columns[:12]) == "role measure task of against value ci_low ci_high p p_adjusted clear text"
    main, rest = table[table["role"] == "primary"], table[table["role"] == "exploratory"]
    usual = {"accuracy", "overconfidence", "mean_confidence_unit", "auroc2_within_level", "auroc2_vs_ideal"}
    assert set(main["measure"]) == usual
    expected = scipy.ttest_ind(each(two), each(one), equal_var=False).pvalue
    assert contrast(analysis, "accuracy").p == pytest.approx(expected)
    assert main["p_adjusted"].tolist() == pytest.approx(multipletests(main["p"], method="holm")[1], rel=1e-6, abs=0)
    assert main["clear"].tolist() == (main["p_adjusted"] < 0.05).tolist()
    assert 0 < main["p"].min() < 1e-6  # no floor from resamples
    assert (rest["p"].min() < 1e-6, rest["clear"].any(), rest["text"].str.contains("clear").any()) == (
        True,
        False,
        False,
    )
    assert {text for text in analysis.findings if "clear" in text} == set(main.query("clear == 1")["text"])


def test_no_clear_finding_is_dropped_and_none_turns_on_the_seed_or_on_names(rng):
    arms = [studies.people(rng, f"c{n}", 6, 30, 1.5, 0.05, bias=4 * bool(n)) for n in range(6)]
    analysis = analyze(*arms)
    clear = analysis.tables["findings"].query("clear == 1")["text"]
    assert len(clear) > 12
    assert all(text in str(analysis) for text in clear)
    renamed = pd.concat(arms)
    names = renamed["session"].map({id: f"s{rng.integers(10**9)}" for id in renamed["session"].unique()})
    other = analyze(renamed.assign(session=names, participant=names).sort_values(["session", "trial"]), seed=5)
    pd.testing.assert_frame_equal(analysis.tables["findings"], other.tables["findings"], rtol=1e-6)


def test_a_plan_chooses_the_primary_claims_and_a_misspelt_one_is_refused(rng):
    arms = [studies.people(rng, name, 3, 40) for name in "abc"]
    table = analyze(*arms, primary="d_prime", contrasts=[{"of": "c", "against": "b", "measures": "brier"}]).tables
    main = table["findings"].query("role == 'primary'")
    assert sorted(main["measure"]) == ["brier", "d_prime", "d_prime", "d_prime"]
    for plan in ({"primary": "dprime"}, {"equivalence": {"dprime": 1}}):
        with pytest.raises(yoked.InputError, match='Did you mean "d_prime"'):
            analyze(arms[0], **plan)


def test_what_is_undecided_is_counted_where_naming_it_would_fill_the_screen():
    def said(length):
        arms = (studies.people(np.random.default_rng(0), letter * length, 3, 40) for letter in "abc")
        return headlines.undecided(studies.judged(studies.organised(*arms, primary="accuracy"))).text

    assert "the data cannot tell whether there is a difference in accuracy" in said(1)
    assert re.fullmatch(r"The data cannot decide \w+ of the 5 primary claims\.", said(90))


def test_no_difference_takes_a_test_of_equivalence(rng):
    one, two = (studies.people(rng, name, 8, spread=0) for name in "ab")

    def finding(**plan):
        return next(f for f in studies.judged(studies.organised(one, two, **plan)).primary if f.claim.against)

    assert "the data cannot tell" in finding().text
    assert "no difference" not in finding(equivalence={"accuracy": 0.01}).text
    found = finding(equivalence={"accuracy": 0.1})
    assert "no difference as large as 10.0%" in found.text
    assert found.p_equivalence == pytest.approx(ttost_ind(each(two), each(one), -0.1, 0.1, usevar="unequal")[0])


def test_rounding_never_puts_an_end_on_zero_or_on_the_other_end():
    assert str(stats.Estimate(0.1, 0.0004, 0.2)) == "0.1000 [0.0004, 0.2000]"
    assert f"{stats.Estimate(-0.1, -0.2, -0.0003):.0%}" == "−10.00% [−20.00%, −0.03%]"
    assert shown(stats.Estimate(0.6, 0.502, 0.7), ".2f", 0.5) == "0.600 [0.502, 0.700]"
    assert str(stats.Estimate(0.301, 0.299, 0.303)) == "0.301 [0.299, 0.303]"


@pytest.mark.parametrize("name", ["local-global", "katyal-2025"])
def test_an_observer_whose_estimate_is_its_mean_rating_has_no_asymmetry(name):
    arm = simulated(name, 16, plan={"fit_learning": True}, estimate_bias=-0.08)[0]
    found = learning.fit(arm, compare=False).parameters
    assert (covers(found["delta_confidence"], 0), covers(found["offset"], -0.08)) == (True, True)
    assert not found.get("delta_feedback", stats.Estimate()).sign
    unasked = learning.fit(replace(arm, plan=type(arm.plan)()), compare=False).parameters["delta_confidence"]
    assert (stats.Reason.NOT_IDENTIFIED in unasked.reasons) == (name == "local-global")


@pytest.mark.parametrize("kind", ["model", "human"])
def test_the_same_answers_to_the_same_items_are_no_new_evidence(rng, kind):
    table = studies.on_a_bank(rng, "a", 6, rng.normal(size=60), kind=kind)
    wilson = scipy.binomtest(round(table["correct"].mean() * 60), 60).proportion_ci(method="wilson")
    for sessions in (1, 2, 6):
        found = mean(table.head(60 * sessions), ACCURACY)
        assert (found.low, found.high) == pytest.approx(wilson, abs=0.006)
    twice = table.head(120).assign(session="a", participant="a", trial=range(120))
    assert mean(twice, ACCURACY).high - mean(twice, ACCURACY).low == pytest.approx(wilson.high - wilson.low, abs=0.006)


def test_errors_over_people_and_items_are_those_of_the_crossed_analysis_of_variance(rng):
    values = rng.normal(size=(15, 1)) + rng.normal(size=40) + rng.normal(size=(15, 40))
    rest = values - values.mean(0) - values.mean(1, keepdims=True) + values.mean()
    variance = values.mean(1).var(ddof=1) / 15 + values.mean(0).var(ddof=1) / 40 - (rest**2).sum() / (14 * 39) / 600
    sample = Sample(*np.indices(values.shape).reshape(2, -1))
    assert sample.estimate(sample.mean(values.ravel()))._error ** 2 == pytest.approx(variance, rel=0.05)
    side, rating = np.tile(np.arange(40) % 2, (15, 1)), 0.75 + values / 50
    table = studies.table("a", side, side - 0.5, rating, stimulus_sha256=np.arange(40).astype(str))
    assert (mean(table, VERBAL.mean)._error * 25) ** 2 == pytest.approx(variance, rel=0.05)


def test_staircased_arms_are_compared_on_a_threshold_that_every_session_has(rng):
    keen, dull = (
        studies.staircased(rng, name, 15, sensitivity=1.349 / at, spread=0) for name, at in (("a", 50), ("b", 117))
    )
    analysis = analyze(keen, dull)
    found, sessions = contrast(analysis, THRESHOLD.name), analysis.tables["participants"]
    assert (found.clear, found.ci_low < 67 < found.ci_high, contrast(analysis, "accuracy").role) == (
        1,
        True,
        "exploratory",
    )
    truth = sessions["condition"].map({"a": 50, "b": 117})
    assert truth.between(sessions[f"{THRESHOLD.name}_low"], sessions[f"{THRESHOLD.name}_high"]).sum() >= 26


def test_confidence_that_follows_only_the_level_has_no_sensitivity_within_levels(rng):
    side, level = rng.integers(2, size=(6, 200)), rng.choice([10, 30, 60, 100], (6, 200))
    table = studies.table(
        "a", side, (side - 0.5) * level / 40 + rng.normal(size=side.shape), 0.5 + level / 250, level=level
    )
    assert (mean(table, VERBAL.auroc2).low > 0.6, mean(table, VERBAL.auroc2_within_level).value) == (True, 0.5)
    found = {f.claim.measure.name: f.sign for f in studies.judged(studies.organised(table)).primary}
    assert (found["auroc2_within_level"], "auroc2" in found) == (0, False)


def test_auroc2_within_levels_weighs_that_of_each_level_and_side_by_its_pairs(rng):
    table = studies.people(rng, "a", 1, 300, level=rng.integers(1, 4, 300))
    parts = [own for _, own in table.groupby(["level", "response"])]
    areas = [metrics.roc_auc_score(own["correct"], own["confidence"]) for own in parts]
    pairs = [own["correct"].sum() * (~own["correct"]).sum() for own in parts]
    assert mean(table, VERBAL.auroc2_within_level).value == pytest.approx(np.average(areas, weights=pairs))


def without(table, lost):
    answers = ["response", "correct", "confidence", "confidence_unit", "confidence_p"]
    kept = table[answers].astype({"response": "Int64", "correct": "boolean"}).mask(lost)
    return table.assign(**kept, status=np.where(lost, "invalid", "ok"))


def test_failing_on_doubtful_trials_earns_no_verdict_but_a_few_timeouts_cost_none(rng):
    one, two = (studies.people(rng, name, 10, spread=0) for name in "ab")
    found = contrast(analyze(one, without(two, two["confidence"] < 70)), "accuracy")
    assert (found.p_adjusted < 0.05, found.clear, found.outcome, "withheld" in found.text) == (
        True,
        0,
        "withheld",
        True,
    )
    whole = two["correct"].mean() - one["correct"].mean()
    assert found.least < whole < found.value < found.most
    better = studies.people(rng, "b", 10, d_prime=2.5)
    assert contrast(analyze(one, without(better, better["trial"] == 3)), "accuracy").clear == 1


def test_bounds_hold_whatever_the_missing_trials_were(rng):
    table = studies.staircased(rng, "a", 1, 100)
    lost = table["confidence"] < 58
    for measure in (ACCURACY, D_PRIME, THRESHOLD, VERBAL.auroc2, VERBAL.auroc2_within_level, VERBAL.brier):
        part, whole = mean(without(table, lost), measure), mean(table, measure)
        assert part.value - part._slack[0] <= whole.value <= part.value + part._slack[1], measure.name


def test_a_weaker_ideal_observer_is_not_said_to_have_worse_metacognition(rng):
    strong, weak = (studies.people(rng, name, 8, 200, d, spread=0) for name, d in (("a", 2.2), ("b", 0.7)))
    relative = studies.judged(studies.organised(strong, weak)).get(
        VERBAL.auroc2_vs_ideal, "dots", "people (b)", "people (a)"
    )
    assert (relative.sign, relative.claim.estimate.value) == (0, pytest.approx(0, abs=0.05))
    findings = studies.judged(studies.organised(strong, weak, primary=["auroc2_within_level"]))
    found = findings.get(VERBAL.auroc2_within_level, "dots", "people (b)", "people (a)")
    assert (found.sign, "falls with accuracy even in an ideal observer" in found.text) == (-1, True)
    assert not re.search("worse|poorer|less insight", found.text)


def test_two_values_of_a_long_scale_get_no_m_ratio_and_of_an_unknown_one_a_flag(rng):
    table = studies.people(rng, "a", 4, 150)
    two = np.where(table["confidence"] > 70, 100, 90)
    table = table.assign(confidence=two, confidence_unit=two / 100, confidence_p=two / 100)
    assert stats.Reason.TWO_RATINGS in mean(table, VERBAL.m_ratio).reasons
    table.astype({"correct": int}).to_csv("source.csv", index=False)
    columns = "participant: participant\ntask: task\ncorrect_response: correct_response\nresponse: response\n"
    scale = "confidence: {column: confidence, scale: {min: 0, max: 100}}"
    Path("map.yaml").write_text(f"format: 1\n{columns}{scale}\n", "utf-8")
    yoked.import_data("csv", "source.csv", "imported", map="map.yaml")
    arms = (
        yoked.analyze("imported").tables["arms"].set_index("measure").loc[["meta_d", "m_ratio", "hierarchical_m_ratio"]]
    )
    assert (arms["value"].isna().all(), arms["note"].str.contains("only two values").all()) == (True, True)


def test_an_arm_with_no_meta_d_has_no_m_ratio(rng):
    table = pd.concat([studies.people(rng, "a", 4), studies.people(rng, "b", 2, d_prime=0).assign(condition="a")])
    assert (bool(mean(table, VERBAL.meta_d)), bool(mean(table, VERBAL.m_ratio))) == (False, False)


def test_a_hierarchical_m_ratio_without_a_meta_d_says_why_in_each_sentence_and_row(rng):
    weak = studies.people(rng, "b", 2, d_prime=0).assign(condition="a")
    analysis = analyze(studies.people(rng, "a", 6), weak, studies.people(rng, "c", 4, 150))
    why, arms = stats.Reason.FROM_ALL_TRIALS.value, analysis.tables["arms"].query("condition == 'a'")
    assert np.isnan(arms.set_index("measure").loc["meta_d", "value"])
    for name in ("arms", "contrasts", "findings"):
        own = arms if name == "arms" else analysis.tables[name].query("of == 'people (a)' or against == 'people (a)'")
        said = own.query("measure == 'hierarchical_m_ratio'")["text" if name == "findings" else "note"]
        assert said.str.contains(why).tolist() == [True] * (1 + (name == "findings"))
    sentences = [text for text in analysis.findings if re.match(r"people \(a\).*hierarchical M-ratio was", text)]
    assert {why in text for text in sentences} == {True}


def test_reliability_is_that_of_real_halves_and_a_noisy_m_ratio_is_named(rng):
    table = studies.people(rng, "a", 40, spread=0.35)
    analysis = analyze(table)
    found = analysis.tables["reliability"].set_index("measure")["value"]
    for measure, within, score in (
        ("accuracy", 1e-9, lambda own: own["correct"].mean()),
        ("auroc2", 0.2, lambda own: metrics.roc_auc_score(own["correct"], own["confidence"])),
    ):
        odd, even = np.transpose([[score(own[start::2]) for start in (0, 1)] for _, own in table.groupby("session")])
        assert found[measure] == pytest.approx(max(1 - np.var(odd - even) / np.var(odd + even), 0), abs=within)
    assert any("M-ratio has a split-half reliability of" in text for text in analysis.findings)


def test_the_expected_calibration_error_by_hand_and_by_chance():
    found = stats.calibration([1] * 10 + [0] * 10 + [1] * 16 + [0] * 4, [0.6] * 20 + [1.0] * 20)
    by_chance = scipy.binom(20, 0.6).expect(lambda k: abs(k - 12)) / 40
    assert (found.ece, found.ece_if_calibrated) == pytest.approx((0.15, by_chance))


def test_the_ceiling_is_the_mean_kappa_between_people(rng):
    common = rng.normal(size=80)
    people, model = studies.on_a_bank(rng, "p", 4, common, 0.1, kind="human"), studies.on_a_bank(rng, "m", 1, common)
    found = analyze(people, model).tables["ceiling"].set_index("measure")
    answers = pd.concat([people, model]).pivot(index="stimulus_sha256", columns="session", values="correct")
    kappas = answers.astype(int).corr(metrics.cohen_kappa_score).to_numpy()  # the model sorts first
    expected = kappas[0, 1:].mean(), kappas[1:, 1:][np.triu_indices(4, 1)].mean()
    assert found.loc[["kappa_with_people", "kappa_ceiling"], "value"].tolist() == pytest.approx(expected)
    assert (found["ci_low"] < found["value"]).all()


@pytest.mark.parametrize(("pairs", "shift", "p"), [(6, 5, 2 / 2**6), (6, 0, 1), (1, 5, 2 / 2**40)])
def test_equal_differences_stay_paired_and_get_an_exact_test(rng, pairs, shift, p):
    side = rng.integers(2, size=(pairs, 40))
    evidence, sure = side - 0.5 + rng.normal(size=side.shape), rng.integers(55, 90, side.shape) / 100
    source = studies.table("a", side, evidence, sure)
    copy = studies.table("b", side, evidence, sure + shift / 100, "model").assign(yoked_to=source["session"])
    analysis = analyze(source, copy)
    found = contrast(analysis, "mean_confidence_unit")
    assert (found.value, found.p) == pytest.approx((shift / 50, p), rel=1e-9, abs=1e-15)
    assert (np.isnan(found.ci_low), "exact sign test" in found.text) == (True, True)
    assert analysis.tables["contrasts"].query("measure in ['accuracy', 'mean_confidence_unit']")["paired"].all()


def test_a_few_right_answers_get_the_exact_binomial_test():
    def p(hits, n):
        return p_value(share(hits, n), 0.5)

    assert [p(4, 4), p(0, 4), p(7, 8)] == pytest.approx([2 / 16, 2 / 16, 2 * 9 / 256])
