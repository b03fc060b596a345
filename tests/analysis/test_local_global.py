"""The analyses of global estimates, against real people's data and simulated observers of known rules."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as formulas

import yoked
from support import ROOT, cli_here, protocol, saved, shared
from support.simulation import covers, measured, simulated
from yoked import stats
from yoked.analysis.data.block_table import block_table
from yoked.analysis.data.dataset import read_dataset
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import load_plan
from yoked.analysis.stats import choice_model
from yoked.analysis.topics.local_global import bias, estimates, intervention, learning, slopes, task_choice

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_journal_figures")]

QUICK = {"resamples": 100}


def slopes_of(arm):
    return slopes.fit(arm, "confidence")


def reference(name):
    return json.loads(shared("data/human/reference_values.json").read_text("utf-8"))[name]


def imported(file, columns):
    yoked.import_data("csv", shared(f"data/human/{file}"), "data", map=ROOT / "docs/examples" / columns)
    return "data"


def test_rouault_2019_gives_its_choice_rates_and_regression():
    folder = imported("rouault2019_exp3_trials.csv", "rouault2019-map.yaml")
    tables = yoked.analyze(folder, set={**QUICK, "exclude.trials.where.rt_outlier": 1}).tables
    chosen = tables["task_choice"].query("measure == 'chosen'").set_index("task")["value"]
    # The reference is of 46 people, of whom 45 have trials.
    people = pd.read_csv(shared("data/human/rouault2019_exp3_trials.csv"))["subject"].unique()
    theirs = pd.read_csv(shared("data/human/rouault2019_conditions.csv")).query("experiment == 3")
    same = theirs[theirs["subject"].isin(people)].groupby(["feedback", "dot_diff"])["choice_share"].mean() * 2
    for task, key, rate in (
        ("easy-feedback", (1, 60), 0.783),
        ("hard-feedback", (1, 24), 0.462),
        ("easy", (0, 60), 0.471),
        ("hard", (0, 24), 0.284),
    ):
        assert (chosen[task], chosen[task]) == (pytest.approx(same[key], abs=1e-5), pytest.approx(rate, abs=0.005))
    found, expected = (
        tables["task_choice_effects"].set_index("measure"),
        reference("rouault2019_exp3_choice_regression_from_trials"),
    )
    values = found.loc[["choice_accuracy", "choice_rt", "choice_confidence", "choice_delta_bic"], "value"].tolist()
    betas = [expected["beta"][name] for name in ("acc_diff", "rt_diff_ms", "conf_diff")]
    assert values == pytest.approx([*betas, expected["bic_without_confidence"] - expected["bic_full"]], abs=1e-3)
    assert found.loc["choice_confidence", "n"] == expected["n"]


def test_mcwilliams_2023_gives_its_slopes_between_people():
    (arm,) = organise(
        read_dataset([imported("mcwilliams2023_trials.csv", "mcwilliams2023-map.yaml")]), load_plan(None)
    ).arms
    found = measured(estimates.between, arm)
    for task in ("perception", "memory"):
        expected = reference(f"mcwilliams2023_{task}")
        for ours, theirs in (("confidence", "confidence"), ("accuracy", "correct")):
            slope = found[task, f"between_{ours}"]
            assert slope.value == pytest.approx(expected["beta"][theirs], abs=1e-4)
            assert (slope.high - slope.low) / 2 / 1.968 == pytest.approx(expected["se"][theirs], abs=1e-4)
    assert learning.fit(arm) is None  # its scales are ordinal


def test_slopes_within_sessions_are_statsmodels_and_leave_out_differences_between_people():
    rng = np.random.default_rng(0)
    who, style = np.repeat(np.arange(40), 8), rng.normal(size=40)
    data = pd.DataFrame({"who": who, "c": rng.normal(size=320) + 3 * style[who], "a": rng.normal(size=320)})
    data["y"] = rng.normal(0.5, 0.3, 40)[who] * (data["c"] - 3 * style[who]) - 4 * style[who] + rng.normal(0, 0.5, 320)
    data["place"] = np.tile(np.arange(8), 40)
    for name in "yca":
        data[f"{name}1"] = data.groupby("who")[name].shift()
        data[f"{name}2"] = data.groupby("who")[f"{name}1"].transform(
            lambda own: own.ewm(alpha=0.35, adjust=False).mean()
        )
    earlier = "C(who):place + C(place) + y1 + y2 + c1 + c2 + a1 + a2"
    for in_order, formula, rows in ((True, f" + {earlier}", data.dropna()), (False, "", data)):
        terms = {"confidence": data["c"], "accuracy": data["a"]}
        found = stats.global_slopes(data["y"], terms, data["who"], in_order=in_order)
        theirs = formulas.ols(f"y ~ c + a + C(who){formula}", rows).fit(
            cov_type="cluster", cov_kwds={"groups": rows["who"]}
        )
        slope = found.terms["confidence"].slope
        assert (slope.value, found.difference.value) == pytest.approx(
            (theirs.params["c"], theirs.params["c"] - theirs.params["a"])
        )
        assert (slope.high - slope.value) / 2.023 == pytest.approx(theirs.bse["c"], rel=0.25)
        assert (found.verdict, covers(slope, 0.5), data["y"].corr(data["c"]) < 0) == ("confidence", True, True)


@pytest.mark.parametrize(
    ("name", "rule", "verdict", "weights"),
    [
        ("local-global", "confidence", "confidence", (1, 0)),
        ("local-global", "accuracy", "accuracy", (0, 1)),
        ("local-global", "both", "both", (0.5, 0.5)),
        ("local-global", "neither", "neither", (0, 0)),
        ("local-global-levels", "level", "neither", (0, 0)),
    ],
)
def test_each_rule_gets_its_verdict_at_100_sessions(name, rule, verdict, weights):
    arm = simulated(name, 100, rule=rule)[0]
    found = slopes_of(arm)
    assert (found.verdict, found.blocks) == (verdict, 500)
    assert [found.terms[term].slope.value for term in ("confidence", "accuracy")] == pytest.approx(weights, abs=0.13)
    if rule == "level":  # which only the adjustment sees through
        assert slopes_of(replace(arm, trials=arm.trials.assign(level=1.0))).terms["confidence"].beta.value > 0.7


def test_bias_recency_and_the_edit_of_ratings_come_back_at_their_size():
    plain = simulated("local-global-edited", 40, estimate_bias=-0.1, recency=0.6, estimate_noise=0.02)[0]
    weights, biases = measured(estimates.weights, plain), measured(bias.biases, plain)
    assert (covers(weights["late_minus_early"], 0.6), covers(weights["edit_slope"], 0)) == (True, True)
    assert biases["dots", "estimate_minus_ratings"].value == pytest.approx(-0.1, abs=0.006)
    assert biases["dots", "global_overconfidence"].value == pytest.approx(-0.1, abs=0.025)
    reader = simulated("local-global-edited", 20, rule="ratings", estimate_noise=0.02)[0]
    weights = measured(estimates.weights, reader)
    assert measured(bias.biases, reader)["dots", "distance_from_ratings"].high < 0.025
    assert (covers(weights["edit_slope"], 1), covers(weights["late_minus_early"], 0)) == (True, True)


def test_an_edit_on_a_reversed_scale_counts_as_what_it_means():
    arm = simulated("local-global-edited", 2)[0]
    unit, edit = arm.trials["confidence_unit"], arm.trials["confidence_edit_unit"]
    plain = replace(arm, trials=arm.trials.assign(confidence_p=0.5 + unit / 2))
    turned = replace(arm, trials=plain.trials.assign(confidence_unit=1 - unit, confidence_edit_unit=-edit))
    assert edit.abs().max() > 0
    for one in (plain, turned):
        assert block_table(one).trials["edit"].tolist() == pytest.approx((edit / 2).tolist(), nan_ok=True)


def test_the_report_has_the_verdicts_the_test_of_slopes_and_the_published_figures():
    yoked.run_many(
        "local-global", "sim/sdt", sessions=8, seed=1, options={"rule": "ratings", "estimate_noise": 0}, out="a"
    )
    yoked.run_many("local-global", "sim/sdt", yoke="a", options={"rule": "accuracy"}, label="b", out="b")
    primary = ["confidence_beta", "accuracy_beta", "distance_from_ratings"]
    analysis = yoked.analyze(["a", "b"], out="out", set={**QUICK, "primary": primary})
    table = pd.read_csv("out/global.csv")
    assert list(table)[:8] == ["protocol", "adapter", "condition", "term", "slope", "beta", "ci_low", "ci_high"]
    assert table["term"].tolist() == ["confidence", "accuracy", "level"] * 2
    assert table["slope"][[0, 1, 4]].tolist() == pytest.approx([1, 0, 1], abs=0.15)
    assert analysis.tables["global_contrasts"].set_index("term").loc["accuracy", "ci_low"] > 0.7
    assert sum("were just the mean of the ratings" in text for text in analysis.findings) == 1
    page = analysis.report.read_text("utf-8")
    assert ("McWilliams" in page, "slope, for the noisiest ratings" in page) == (True, True)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"d_prime": 0}, "not clearly above chance"),
        ({"confidence_bias": 50, "rule": "accuracy"}, "one rating"),
        ({"rule": "neither", "estimate_noise": 0}, "one estimate"),
    ],
)
def test_guessing_or_one_answer_throughout_gets_a_reason_and_no_slope(options, reason):
    arm = simulated("local-global", 10, **options)[0]
    for found in (
        slopes_of(arm).terms["confidence"].beta,
        learning.fit(arm).parameters["delta_confidence"],
    ):
        assert (bool(found), reason in found.note) == (False, True)


def test_an_estimate_of_two_tasks_together_counts_once():
    study = protocol(6, level=10).model_dump(mode="json")
    study["tasks"]["more"] = {"like": "dots", "level": 20}
    after = [{"estimate": {"question": "?", "min": 0, "max": 100}}]
    study["timeline"] = [{"block": {"tasks": ["dots", "more"], "trials_per_task": 6, "repeats": 6, "after": after}}]
    found = slopes_of(
        simulated(yoked.Protocol.model_validate(study), 8, sensitivity=0.07, rule="accuracy", estimate_noise=0)[0]
    )
    assert (found.blocks, found.terms["accuracy"].slope.value) == (40, pytest.approx(1, abs=0.02))


def test_rouaults_model_is_near_its_exact_value_and_is_recovered():
    rng = np.random.default_rng(0)
    exact = (rng.beta(6 + 1.2, 3 + 0.8, 10**6) < rng.beta(6 + 2, 3, 10**6)).mean()
    assert choice_model.second_is_better(np.array([1.2, 2]), np.zeros(2), np.array([2, 2])) == pytest.approx(
        exact, abs=0.01
    )
    arm = simulated("rouault-2019-exp2", 40, rule="rouault")[0]
    found, rates = measured(task_choice.learning, arm), measured(task_choice.rates, arm)
    assert covers(found["k_conf_ratio"], 1)
    for task in arm.tasks:  # three standard errors
        assert rates[task, "chosen"].value == pytest.approx(found[task, "chosen_by_model"].value, abs=0.06)
    assert covers(measured(task_choice.preferences, arm)["chose_feedback"], 0.5)
    doubter = simulated("rouault-2019-exp2", 10, rule="rouault", confidence_bias=-1.5)[0]
    assert measured(task_choice.preferences, doubter)["chose_feedback"].low > 0.55


def test_katyals_asymmetries_are_recovered_for_each_person_and_for_the_group():
    arm, traits = simulated(
        "katyal-2025", 64, rule="katyal", delta_confidence=-0.3, delta_confidence_sd=1, delta_feedback=0.8
    )
    truth = pd.Series({str(seed): own["delta_confidence"] for seed, own in enumerate(traits)})
    score = arm.trials["session"].map(np.random.default_rng(0).normal(size=64) - truth).astype(float)
    found = learning.fit(
        replace(arm, trials=arm.trials.assign(score=score), plan=load_plan(None, {"learning.covariate": "score"}).plan)
    )
    assert truth.corr(pd.Series({person: own.value for person, own in found.participants.items()})) >= 0.9
    assert (covers(found.parameters["delta_feedback"], 0.8), found.parameters["delta_feedback"].low > 0) == (True, True)
    assert (
        covers(found.parameters["delta_confidence"], -0.3),
        covers(found.parameters["delta_feedback_slope"], 0),
    ) == (True, True)
    assert found.parameters["delta_confidence_slope"].high < -0.2
    assert min(found.bic, key=found.bic.get).endswith("with the covariate")
    assert found.dispersion == pytest.approx(1, abs=0.2)


def test_selective_feedback_moves_a_learner_and_not_an_observer_that_ignores_it():
    learner = measured(intervention.effects, simulated("katyal-2025", 48, rule="katyal", prior_variance=0.004)[0])
    assert learner[intervention.INTERVENTION, "intervention"].sign == 1
    assert (
        learner[intervention.SAME, "transfer_within"].sign,
        learner[intervention.OTHER, "transfer_across"].sign,
    ) == (1, 0)
    deaf = measured(intervention.effects, simulated("katyal-2025", 24, rule="accuracy")[0])
    assert covers(deaf[intervention.INTERVENTION, "intervention"], 0)


def test_power_agrees_with_a_t_test(tmp_path):
    from statsmodels.stats.power import TTestPower

    options = {"rule": "accuracy", "estimate_bias": 0.02, "estimate_noise": 0, "estimate_bias_sd": 0.04, "d_prime": 0.8}
    changes = {"timeline.main.repeats": 1}
    plan = saved(tmp_path, "primary: global_overconfidence", "plan.yaml")
    found = yoked.power(
        "local-global",
        options=options,
        effect="global_overconfidence",
        sessions=[10, 50],
        studies=60,
        set=changes,
        plan=plan,
    )
    assert found.table["power"].tolist() == pytest.approx(
        [TTestPower().power(0.5, n, 0.05) for n in (10, 50)], abs=0.16
    )
    assert str(found).endswith("50 sessions reach a power of 80%.")


def test_power_names_the_effects_that_a_protocol_has():
    result = cli_here(
        "power", "rouault-2019-exp2", "--effect", "verdict", "--set", "timeline.shuffle.vary.trials_per_task=[2]"
    )
    assert (result.returncode, "no effect in this protocol" in result.stderr) == (2, True), result.stderr


def test_the_easier_task_is_the_higher_level_even_for_a_guesser():
    for seed in range(4):
        arm = simulated("rouault-2019-exp2", 1, first_seed=seed, d_prime=0)[0]
        blocks = arm.blocks.assign(chosen=arm.blocks["mean_level"] == 60)
        assert measured(task_choice.preferences, replace(arm, blocks=blocks))["chose_easier"].value == 1


@pytest.mark.parametrize(
    ("plan", "message"),
    [("split: session", "several arms"), ("exclude: {sessions: {accuracy_below: 0.75}}", "simulated sessions")],
)
def test_power_refuses_a_plan_that_would_shrink_its_studies(tmp_path, monkeypatch, plan, message):
    monkeypatch.setattr("yoked.api.power._LEAST_POOL", 0)
    with pytest.raises(yoked.InputError, match=message):
        yoked.power("local-global", sessions=10, plan=saved(tmp_path, plan, "plan.yaml"))


def test_a_strong_partial_correlation_is_covered_though_its_spreads_are_estimated_too():
    rng, session, covered = np.random.default_rng(0), np.repeat([0, 1], 36), []
    for _ in range(300):
        accuracy, noise = rng.normal(size=(2, 72))
        found = stats.global_slopes(0.8 * accuracy + 0.6 * noise, {"accuracy": accuracy}, session)
        covered.append(covers(found.terms["accuracy"].partial_r, 0.8))
    assert 0.92 < np.mean(covered) < 0.98  # the slope's own interval, rescaled, covers about 76%


def learners(rng, deltas):
    """Six blocks of 40 trials each, with feedback on 10 trials of every other one."""
    rows = []
    for person, delta in enumerate(deltas):
        mean = 0.7
        for told in (0, 10) * 3:
            size, right = mean * (1 - mean) / 0.01 - 1, rng.binomial(told, 0.5)
            felt = (40 - told) * rng.normal(0.72, 0.03)
            a = max(size, 0.1) * mean + (1 + delta / 2) * felt + right
            b = max(size, 0.1) * (1 - mean) + (1 - delta / 2) * (40 - told - felt) + told - right
            mean = a / (a + b)
            rows.append((person, person, "dots", rng.beta(a, b), felt, 40 - told - felt, right, told - right))
    names = "participant session task estimate confidence doubt told_correct told_incorrect"
    return pd.DataFrame(rows, columns=names.split())


def test_the_mean_asymmetry_is_never_surer_than_if_each_persons_were_known():
    rng = np.random.default_rng(0)
    for _ in range(8):
        deltas = rng.normal(size=24).clip(-1.95, 1.95)
        found = stats.asymmetry(learners(rng, deltas), compare=False).parameters["delta_confidence"]
        assert found.high - found.low > 2 * 2.069 * deltas.std(ddof=1) / 24**0.5
