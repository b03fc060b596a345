"""Response times, and the effects of what varies within a session."""

import runpy
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as formulas
from scipy import stats

import yoked
from support import CHOICE, ROOT, document, figures, studies
from yoked.analysis.sections.assemble import build
from yoked.analysis.topics.effects.topic import Effects

pytestmark = pytest.mark.slow

CUE = {"by": "stim_cue", "where": {"stim_cue": ["valid", "invalid"]}}
CUE_EFFECT = "mean_rt_ms_stim_cue_invalid_vs_valid"
AFTER_ERROR = {"derive": {"last": {"previous": "correct"}}, "effects": [{"by": "last", "name": "slowing"}]}


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def found(*tables, **plan):
    """The primary findings on effects, by name. One on two arms comes last."""
    primary = studies.judged(studies.organised(*tables, **plan)).primary
    return {one.claim.measure.name: one for one in primary if one.claim.measure.name != "accuracy"}


def ends(finding):
    estimate = finding.claim.estimate
    return estimate.value, estimate.low, estimate.high


def by_t_test(values):
    return pytest.approx((np.mean(values), *stats.ttest_1samp(values, 0).confidence_interval()))


def test_a_difference_a_slope_and_their_interactions_are_those_of_each_persons_regression(rng):
    trials = studies.timed(rng, 5, effect=100, rare=0.4)
    trials["stim_half"] = np.where(trials["trial"] % 2, "odd", "even")
    asked = {"cue": CUE, "slope": {"per": "size"}, "slopes": {**CUE, "per": "size"}}
    asked["both"] = {**CUE, "by": ["stim_cue", "stim_half"]}
    results = found(trials, effects=[{**effect, "name": name} for name, effect in asked.items()])
    right = trials[trials["correct"]].assign(invalid=lambda own: (own["stim_cue"] == "invalid").astype(int))
    models = {"cue": "invalid", "slope": "size", "slopes": "invalid * size", "both": "invalid * stim_half"}
    for name, terms in models.items():
        fits = [formulas.ols(f"rt_ms ~ {terms}", own).fit().params for _, own in right.groupby("session")]
        each = [
            next(value for term, value in reversed(list(fit.items())) if ":" in term or "*" not in terms)
            for fit in fits
        ]
        assert ends(results[name]) == by_t_test(each), name
    assert [name for name, finding in results.items() if finding.sign] == ["cue"]


def test_an_effect_is_the_contrast_of_the_parts_that_a_split_makes(rng):
    trials = studies.timed(rng, 4, effect=150)
    effect, split = found(trials, effects=[CUE])[CUE_EFFECT], found(trials, split="stim_cue")["mean_rt_ms"]
    assert sorted(ends(effect)) == pytest.approx(sorted(-end for end in ends(split)))
    assert (effect.sign, split.sign) == (1, -1)


def test_one_persons_effect_has_welchs_interval_or_a_slightly_wider_one(rng):
    trials = studies.timed(rng, 1, effect=100, rare=0.5)
    invalid, valid = (own["rt_ms"] for _, own in trials[trials["correct"]].groupby("stim_cue"))
    welch = stats.ttest_ind(invalid, valid, equal_var=False).confidence_interval()
    finding = found(trials, effects=[CUE])[CUE_EFFECT]
    value, low, high = ends(finding)
    assert value == pytest.approx(invalid.mean() - valid.mean())
    assert 1 <= (high - low) / (welch.high - welch.low) < 1.05
    assert finding.sign == 1


def test_two_groups_are_compared_in_their_effects(rng):
    groups = studies.timed(rng, 4, effect=0), studies.timed(rng, 4, effect=150, name="b")
    effects = []
    for trials in groups:
        means = trials[trials["correct"]].pivot_table("rt_ms", "session", "stim_cue")
        effects.append(means["invalid"] - means["valid"])
    finding = found(*groups, effects=[CUE])[CUE_EFFECT]
    welch = stats.ttest_ind(effects[1], effects[0], equal_var=False).confidence_interval()
    assert ends(finding) == pytest.approx((effects[1].mean() - effects[0].mean(), *welch))
    assert finding.sign == 1


def test_any_measure_of_a_session_can_be_asked_about(rng):
    trials = studies.timed(rng, 5, rare=0.5)
    each = [
        np.diff(
            [
                yoked.stats.detection(part["correct_response"], part["response"]).d_prime.value
                for _, part in own.groupby("stim_cue")
            ]
        )
        for _, own in trials.groupby("session")
    ]
    (finding,) = found(trials, effects=[{"of": "d_prime", "by": "stim_cue"}]).values()
    assert ends(finding) == by_t_test(np.ravel(each))


def test_a_derived_column_stops_at_a_block_a_gap_and_a_pause_and_comes_before_exclusions():
    trials = pd.DataFrame({
        "trial": [1, 2, 3, 4, 5, 7, 8, 9, 1], "block": [1, 1, 1, 2, 2, 2, 2, 2, 2], "session": [*"aaaaaaaab"],
        "task": [*"xxyyxxxyy"], "correct": [False, True, True, False, True, True, False, True, True],
        "repeated": np.arange(9) == 6, "rt_ms": [50, *[500] * 8], "response": "a", "correct_response": "a",
    })  # fmt: skip
    derive = {"last": {"previous": "correct"}, "shift": {"changed": "task"}, "two": {"previous": "task", "back": 2}}
    data = studies.organised(
        trials.sample(frac=1, random_state=1), derive=derive, exclude={"trials": {"rt_below_ms": 99}}
    )
    kept = data.arms[0].trials.sort_values(["session", "trial"])[list(derive)].astype(object).fillna("")
    assert kept["last"].tolist() == [False, True, "", False, "", False, ""]
    assert kept["shift"].tolist() == ["repeat", "switch", "", "switch", "", "switch", ""]
    assert kept["two"].tolist() == ["", "x", "", "", "x", "", ""]


def test_slowing_after_errors_is_found_unless_a_drift_explains_it(rng):
    real = found(studies.timed(rng, 6, after_error=80), **AFTER_ERROR)["slowing"]
    assert real.sign == -1
    assert real.claim.estimate.low < -80 < real.claim.estimate.high
    drifting = studies.timed(rng, 8, drift=400)
    for false in (
        found(drifting, **AFTER_ERROR)["slowing"],
        found(drifting, derive=AFTER_ERROR["derive"], split="last")["mean_rt_ms"],
    ):
        assert false.p_adjusted < 0.01
        assert not false.sign
        assert "when they came" in false.text


def test_the_bias_of_a_median_of_few_trials_is_no_finding(rng):
    trials = studies.timed(rng, 30, trials=24).assign(correct=True)
    trials["stim_cue"] = np.where(trials["trial"] % 12, "valid", "invalid")
    trials["rt_ms"] = rng.normal(400, 10, len(trials)) + 800 * (rng.random(len(trials)) < 0.3)
    median = found(trials, effects=[{**CUE, "of": "median_rt_ms", "name": "median"}])["median"]
    assert median.p_adjusted < 0.05
    assert "unequal numbers" in median.text
    assert not median.sign


def test_that_right_answers_seem_to_follow_errors_in_short_sessions_is_no_finding(rng):
    trials = studies.timed(rng, 40, trials=6)
    orders = [order for order in product([True, False], repeat=6) if sum(order) == 3]
    trials["correct"] = np.ravel(orders * 2)
    plan = {"derive": AFTER_ERROR["derive"], "effects": [{"by": "last", "of": "accuracy", "name": "streak"}]}
    false = found(trials, **plan)["streak"]
    assert false.claim.estimate.value == pytest.approx(-1 / 5)
    assert false.p_adjusted < 0.05
    assert "cannot follow itself" in false.text
    trials = trials[:36].assign(correct=trials["trial"] % 2 == 0)
    trials.loc[::11, "correct"] = True
    assert found(trials, **plan)["streak"].sign == -1


def from_table(rows, sessions, order="shuffled", block=None, **options):
    steps = [{"choice": {"question": "", "text": "{word}", "options": ["a", "b"], "target": "answer"}}]
    task = {"conditions": {"rows": rows, "order": order}, "steps": steps}
    study = {"name": "table", "tasks": {"t": task}, "timeline": [{"block": {"tasks": "t", **(block or {})}}]}
    return studies.simulated(yoked.load(study), sessions, **options)


def effect_in(data, name):
    return next(one for one in studies.judged(data).primary if one.claim.measure.name == name)


def test_the_errors_that_end_a_block_are_no_effect_of_what_came_last():
    rows = [{"word": f"w{n}", "answer": "ab"[n % 2], "length": 3 + n // 2} for n in range(14)]
    data = from_table(rows, 24, "as-written", {"until": {"errors": 2, "last": 2}}, d_prime=0.8)
    finding = effect_in(data, "accuracy_per_length")
    assert finding.claim.estimate.high < 0
    assert "ends by its answers" in finding.text


def words_by(soas, count=24):
    cells = product(range(count), soas)
    return [{"word": f"w{n}", "answer": "a", "kind": "xy"[n % 2], "rare": n // 2 % 2, "soa": soa} for n, soa in cells]


def with_times(data, rng, **ms):
    """Each session's trials differ only by chance, and by so many ms for each step of these columns."""
    trials = data.arms[0].trials
    steps = sum(size * pd.factorize(trials[name], sort=True)[0] for name, size in ms.items())
    trials = trials.assign(stimulus_sha256=trials["word"] + trials["soa"].astype(str), correct=True)
    trials = trials.assign(rt_ms=rng.normal(500, 20, len(trials)) + steps)
    return replace(data, arms=[replace(data.arms[0], trials=trials)])


@pytest.mark.parametrize(("column", "name"), [("soa", "soa_600_vs_200"), ("rare", "rare_1_vs_0")])
def test_a_large_effect_of_one_column_is_no_noise_in_that_of_another(column, name, rng):
    data = with_times(from_table(words_by([200, 600]), 6), rng, kind=200, **{column: 20})
    means = data.arms[0].trials.pivot_table("rt_ms", "session", column)
    paired = stats.ttest_rel(means.iloc[:, 1], means.iloc[:, 0]).confidence_interval()
    finding = effect_in(data, f"mean_rt_ms_{name}")
    _, low, high = ends(finding)
    assert high - low < 1.5 * (paired.high - paired.low)
    assert finding.sign == 1


def test_a_word_that_comes_at_several_times_is_one_stimulus(rng):
    data = with_times(from_table(words_by([1, 2, 3, 4], 12), 4), rng, word=30)
    words = data.arms[0].trials.groupby(["rare", "word"])["rt_ms"].mean()
    by_items = stats.ttest_ind(words[1], words[0]).confidence_interval()
    _, low, high = ends(effect_in(data, "mean_rt_ms_rare_1_vs_0"))
    assert high - low == pytest.approx(by_items.high - by_items.low, rel=0.2)


def test_trimming_by_the_mad_is_counted_and_said(rng):
    trials = studies.timed(rng, 2)
    data = studies.organised(trials, exclude={"trials": {"rt_mad_above": 2.5}})
    far = [
        (np.abs(own - own.median()) > 2.5 * stats.median_abs_deviation(own, scale="normal")).sum()
        for _, own in trials.groupby("session")["rt_ms"]
    ]
    assert data.sifted.counts["trials"].tolist() == far
    assert set(data.sifted.counts["rule"]) == {"RT over 2.5 MAD from the median of the session's task"}


def test_a_models_latency_is_no_response_time(rng):
    trials = studies.timed(rng, 3, effect=200).assign(participant_kind="model")
    assert list(found(trials, effects=[{**CUE, "of": ["mean_rt_ms", "accuracy"]}])) == [
        "accuracy_stim_cue_invalid_vs_valid"
    ]


@pytest.mark.parametrize(
    ("plan", "fault"),
    [
        ({"effects": [{"by": "stim_cu"}]}, r'effects.*by: there is no column "stim_cu". Did you mean "stim_cue"'),
        ({"effects": [{"by": "rt_ms"}]}, r"takes 40 values; the limit is 12. For a slope on a number, use `per`"),
        ({"effects": [{"per": "stim_cue"}]}, "holds words"),
        ({"effects": [{"by": "size", "of": "mean_rt"}]}, 'Did you mean "mean_rt_ms"'),
        ({"effects": [{"by": "size", "name": "x"}]}, "several effects"),
        ({"effects": [{**CUE, "name": "accuracy"}]}, "is taken"),
        ({"effects": [{"by": "size", "where": {"stim_cue": "vaild"}}]}, 'Did you mean "valid"'),
        ({"effects": [{"by": "size", "response": "second"}]}, "no response with a name"),
        ({"derive": {"correct": {"previous": "task"}}}, "already"),
        ({"derive": {"last": {}}}, "either `previous` or `changed`"),
    ],
)
def test_a_plans_faults_are_named(plan, fault, rng):
    with pytest.raises(yoked.InputError, match=fault):
        found(studies.timed(rng, 1, trials=40), **plan)


def test_by_default_a_factor_is_asked_about_unless_it_acts_after_the_response():
    factors = {
        "wait": {"set": "steps.fixation.ms", "values": {"short": 100, "long": 300}},
        "told_ms": {"set": "steps.feedback.ms", "values": [200, 400]},
        "jitter": {"set": "steps.choice.outline_ms", "range": {"min": 0, "max": 99}},
    }
    study = yoked.Protocol.model_validate(document(96, ["fixation", CHOICE, "feedback"], 40, task={"factors": factors}))
    primary = studies.judged(studies.simulated(study, rt_ms=500, when={"long": {"rt_ms": 600}})).primary
    signs = {finding.claim.measure.name: finding.sign for finding in primary}
    assert signs == {"accuracy": 1, "mean_rt_ms_wait_long_vs_short": 1, "accuracy_wait_long_vs_short": 0}


@pytest.mark.parametrize(
    ("name", "sessions", "options", "measure", "truth"),
    [
        ("stroop", 1, {"when": {"incongruent": {"rt_ms": 600}}}, "mean_rt_ms_congruency_incongruent_vs_congruent", 100),
        ("posner", 1, {"when": {"invalid": {"rt_ms": 570}}}, "mean_rt_ms_validity_invalid_vs_valid", 70),
        ("sternberg", 1, {"rt_per": {"set_size": 38}}, "mean_rt_ms_per_set_size", 38),
        ("n-back", 3, {"rt_per": {"load": 200}, "rt_scatter": 0.05}, "mean_rt_ms", 200),
        (
            "attentional-blink",
            1,
            {"d_prime": 6, "when": {"lag=2": {"d_prime": 0}, "first": {"d_prime": 4}}},
            "accuracy_lag_2_vs_8_at_first_correct_true",
            1 / 8 - 1,
        ),
    ],
)
def test_a_built_ins_default_report_finds_the_effect_that_was_given(name, sessions, options, measure, truth):
    timed = {} if measure.startswith("accuracy") else {"rt_ms": 500}
    data = studies.simulated(yoked.load(name), sessions, **{"d_prime": 3.5, **timed, **options})
    page = build(data)
    effects = page.tables["findings"].query("clear == 1 and reference == 0")
    assert set(effects["measure"]) == {measure}
    first = effects.iloc[0]
    assert first["value"] == pytest.approx(truth, abs=0.75 * (first["ci_high"] - first["ci_low"]))  # three errors
    assert first["summary"] == page.summary.findings[0]
    assert [section.title for section in page.sections if section.question and section.parts] == [
        "Effects of the conditions"
    ]
    assert "conditions" in page.charts
    assert figures.faults_of(page, names=["conditions", *(chart.name for chart in page.for_paper)]) == {}


def test_one_persons_blocks_in_one_order_do_not_pass_practice_off_as_load():
    data = studies.simulated(yoked.load("n-back"), d_prime=3.5, rt_ms=900, rt_scatter=0.1, rt_per={"trial": -2})
    times = [finding for finding in studies.judged(data).primary if finding.claim.measure.name == "mean_rt_ms"]
    assert [finding.outcome.name for finding in times] == ["WITHHELD"] * 3


def test_the_benchmark_finds_one_persons_effect_of_100_ms_under_drift(rng):
    benchmark = runpy.run_path(str(ROOT / "benchmarks/effects.py"))
    case = next(case for _, *case in benchmark["CASES"] if case[-1] == 100)
    assert benchmark["study"](rng, 1, *case) == (True, True, True)


@pytest.mark.parametrize("people", [1, 3])
def test_the_section_speaks_of_participants_only_where_there_are_several(rng, people):
    results = studies.results(studies.organised(studies.timed(rng, people, trials=60, rare=0.5), effects=[CUE]))
    (topic,) = (topic for topic in results.observed.topics if isinstance(topic, Effects))
    conditions, *_, method = topic.section(results).parts
    assert ["participants" in text for text in (conditions.caption, method.text)] == [people > 1] * 2
