"""The models of confidence, against their authors' fits, known parameters and observers that fit none of them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy
from scipy.special import ndtr
from sklearn.metrics import mutual_info_score

import yoked
from support import CHOICE, protocol, shared, studies
from support.confidence_oracles import THEIR_NAMES, adler, hellmann
from support.observers import rated_trials
from support.raters import RANGES, columns, raters
from support.simulation import simulated_data
from yoked import stats
from yoked.analysis.inference.claims import Outcome
from yoked.analysis.inference.judging import Judge
from yoked.analysis.stats.confidence import model as register
from yoked.analysis.stats.confidence.likelihood import Layout, Rows
from yoked.analysis.stats.confidence.models import known_models
from yoked.analysis.stats.confidence.table import tabulate
from yoked.analysis.topics.confidence_models.best_model import BestModel
from yoked.analysis.topics.confidence_models.topic import ConfidenceModels
from yoked.analysis.topics.performance import Performance


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def oracles():
    return shared("data/oracles/confidence_models/hellmann2023_trials.csv").parent


def test_every_likelihood_is_within_a_half_of_statconfrs_or_better(oracles):
    for trials, theirs in hellmann(oracles):
        for model in THEIR_NAMES:
            fit, other = stats.confidence_model(model, *trials, padding=0.1), theirs[model]
            assert -0.5 < fit.log_likelihood + other["negLogLik"] < 3.5, model  # far better would be another model
            assert fit.bic + 2 * fit.log_likelihood == pytest.approx(other["BIC"] - 2 * other["negLogLik"])


def test_casandre_is_within_a_half_of_its_authors_or_better(oracles):
    alike = 0
    for trials, contrast, theirs, uncertainty in adler(oracles):
        fit = stats.confidence_model("casandre", *trials, condition=contrast)
        assert fit.log_likelihood > theirs - 0.5
        if fit.log_likelihood < theirs + 2:  # the other fits of theirs are held by narrower bounds
            alike += 1
            assert fit.parameters["meta_uncertainty"] == pytest.approx(uncertainty, abs=0.02)
    assert alike == 5


@pytest.mark.parametrize("design", [5, "staircase"])
@pytest.mark.parametrize("model", known_models())
def test_the_gradient_is_exact_and_the_cells_sum_to_1(rng, model, design):
    trials = map(np.asarray, columns(raters(rng, "sdt", 1, 150, design)[0]))
    table = tabulate(*trials, rng.integers(2, size=150))
    layout, rows = Layout(known_models()[model], table.shape, lapses=True), Rows.of([table])
    point = layout.start(rows, np.array([[one.usual for one in layout.model.parameters.values()]])) + 0.03
    moves, each = 1e-6 * np.eye(layout.size), rows.take(np.zeros(layout.size, int))
    ahead, behind = (layout.surface(point + sign * moves, each)[0] for sign in (1, -1))
    assert layout.surface(point, rows)[1][0] == pytest.approx((ahead - behind) / 2e-6, abs=1e-3)
    cells = layout.probabilities(point, Rows.of([table], every=True)).reshape(table.counts.shape)
    assert cells.sum((1, 2)) == pytest.approx(1)


def test_the_bivariate_normal_agrees_with_scipy():
    for h, k, rho in [(0, 0, 0.3), (0, -1, 0.9), (1.5, -0.7, 0.999), (-3, -2, 0.5), (2, 0, 0), (1, 1, -0.6)]:
        theirs = scipy.multivariate_normal.cdf([h, k], cov=[[1, rho], [rho, 1]])
        assert stats.both_below(h, k, rho) == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("model", RANGES)
def test_a_long_session_gives_back_its_parameters_and_its_counts(rng, model):
    table, truth = raters(rng, model, 1, 20_000)
    fit = stats.confidence_model(model, *columns(table))
    assert {name: fit.parameters[name] for name in truth} == pytest.approx(
        {name: values[0] for name, values in truth.items()}, abs=0.12
    )
    cells = fit.predicted.query("expected > 5")
    misfit = ((cells["observed"] - cells["expected"]) ** 2 / cells["expected"]).sum()
    assert (fit.parameters["d_5"], misfit < 1.5 * len(cells)) == (pytest.approx(0.035 * 110, rel=0.05), True)


def test_under_a_staircase_sensitivity_is_a_power_of_the_level(rng):
    table, _ = raters(rng, "weighted-evidence", 1, 4000, "staircase", w=0.5, sigma=0.5)
    found = stats.confidence_model("weighted-evidence", *columns(table)).parameters
    assert [found["exponent"], found["w"], found["sigma"]] == pytest.approx([1, 0.5, 0.5], abs=0.15)


def test_heaped_ratings_get_a_result_or_a_reason_and_no_edge_is_silent(rng):
    shown, said, rating, level = columns(raters(rng, "gaussian-noise", 1, 300)[0])
    heaped = stats.confidence_model("gaussian-noise", shown, said, rating.clip(65, 85).replace({65: 85, 85: 95}), level)
    assert (bool(heaped), heaped.predicted["confidence"].nunique()) == (True, 3)
    constant = stats.confidence_model("gaussian-noise", shown, said, [90] * 298 + [95] * 2, level)
    assert (bool(constant), np.isnan(constant.bic), constant.note) == (False, True, "one rating almost throughout")
    assert constant.predicted.empty
    backward = stats.confidence_model("meta-d", shown, said, -rating, level)
    assert (backward.parameters["m"], "m lies at an edge of its range (0 to 5)" in backward.note) == (0, True)


@pytest.mark.parametrize(
    ("words", "change"),
    [("weighted-evidence", {"model": "weighted_evidence"}), ("padding", {"padding": -1}), ("level", {"level": [1]})],
)
def test_bad_arguments_are_named(rng, words, change):
    given = dict(zip(("correct_response", "response", "confidence"), rated_trials(rng, 60), strict=True))
    with pytest.raises(yoked.InputError, match=words):
        stats.confidence_model(**{"model": "sdt", **given, **change})


def test_a_model_of_ones_own_is_fitted_and_its_faults_are_named(rng, monkeypatch):
    monkeypatch.setattr(register, "_OWN", {})

    class Mine(stats.ConfidenceModel):
        name = "mine"
        parameters = {"slope": stats.Parameter(0, 2, usual=0.5)}  # noqa: RUF012

        def above(self, criterion, x, slope):
            return ndtr(x.mean - x.c) * ndtr(np.sinh(slope) * x.mean - criterion)  # sinh has no rule

    class Broken(stats.ConfidenceModel):
        name = "broken"

        def above(self, criterion, x):
            return scipy.norm.cdf(x.mean - criterion)

    class Forgetful(stats.ConfidenceModel):
        name = "forgetful"

        def above(self, criterion, x):
            return ndtr(0.6 * x.mean - criterion)

    trials = columns(raters(rng, "independent", 1, 500)[0])
    with pytest.raises(yoked.InputError, match="do not add up to 1"):
        stats.confidence_model("forgetful", *trials)
    mine, built_in = (stats.confidence_model(name, *trials) for name in ("mine", "independent"))
    assert np.sinh(mine.parameters["slope"]) == pytest.approx(built_in.parameters["m"], abs=0.01)
    with pytest.raises(yoked.InputError, match=r"Broken\.above failed.*elementwise"):
        stats.confidence_model("broken", *trials)
    with pytest.raises(yoked.InputError, match="expected a new one"):
        type("Twin", (stats.ConfidenceModel,), {"name": "sdt", "__module__": __name__})


def verdict(table, models=True):
    data = studies.organised(table, confidence_models=models)
    (found,) = Judge(data, [BestModel()]).results(exploratory=False).findings.primary
    return found


def test_the_simplest_model_is_named_only_on_trials_that_could_show_its_rival(rng):
    models = ["sdt", "gaussian-noise"]
    short, long = (verdict(raters(rng, "sdt", 8, trials)[0], models) for trials in (100, 4000))
    assert (short.outcome, long.outcome) == (Outcome.WITHHELD, Outcome.CLEAR)
    assert "cannot tell sdt from gaussian-noise. About" in short.conclusion


def test_lapses_are_not_taken_for_noise_in_confidence(rng):
    found = verdict(raters(rng, "lapses", 6, 4000, sensitivity=0.06)[0], ["sdt", "log-normal"])
    assert (found.outcome, found.objection) == (Outcome.WITHHELD, "a few random answers could give it")


def test_the_best_of_wrong_models_is_not_named(rng):
    found = verdict(raters(rng, "posterior", 8, 1000)[0], ["sdt", "weighted-evidence"])
    assert (found.outcome, "clearly misses" in found.objection) == (Outcome.WITHHELD, True)


def test_errors_without_a_rating_name_no_model(rng):
    table = raters(rng, "sdt", 8, 1000)[0]
    is_withheld = (table["correct"] == 0) & (table["confidence"] > table["confidence"].median())
    table.loc[is_withheld, [name for name in table if name in ("confidence", "confidence_unit", "confidence_p")]] = (
        np.nan
    )
    found = verdict(table, ["sdt", "meta-d"])
    assert (found.sign, "lack a rating unequally often" in f"{found.objection} {found.conclusion}") == (0, True)


def test_a_parameter_of_a_wrong_model_gets_no_verdict_where_accuracy_differs(rng):
    arms = (
        raters(rng, "weighted-evidence", 6, 400, name=name, sensitivity=keenness, w=0.7, sigma=0.4)[0]
        for name, keenness in (("a", 0.02), ("b", 0.05))
    )
    plan = {"confidence_models": ["independent", "weighted-evidence"], "primary": ["independent_m"]}
    (found,) = Judge(studies.organised(*arms, **plan), [Performance(), ConfidenceModels()]).results().findings.primary
    assert (found.outcome, "accuracy differed too" in found.objection) == (Outcome.WITHHELD, True)


@pytest.mark.usefixtures("no_journal_figures")
def test_a_report_has_the_table_the_verdict_the_contrasts_and_the_figure(rng):
    one, two = (
        raters(rng, "weighted-evidence", 5, 400, name=n, w=w, sigma=0.3)[0] for n, w in (("a", 0.7), ("b", 0.3))
    )
    two.loc[two["session"] == "b-0", ["confidence", "confidence_unit", "confidence_p"]] = [90, 0.8, 0.9]
    tokens = {
        "token_top_confidence": one["confidence_p"] + rng.normal(0, 0.01, len(one)),
        "token_response": one["response"],
    }
    Path("data").mkdir()
    trials = pd.concat([one.assign(**tokens), two]).astype({"correct": "Int64", "token_response": "Int64"})
    trials.to_csv("data/trials.csv", index=False)
    plan = {"confidence_models": ["sdt", "weighted-evidence"], "confidence_measures": True}
    analysis = yoked.analyze("data", plan=plan, out="report", progress=False)
    table = pd.read_csv("report/confidence_models.csv")
    assert list(table.columns[:5]) == ["session", "task", "model", "log_likelihood", "bic"]
    assert table["signal"].value_counts().to_dict() == {"verbal": 20, "token": 10}
    assert set(table.query("session == 'b-0'")["note"]) == {"one rating throughout"}
    (row,) = table.query("session == 'a-1' and model == 'weighted-evidence' and signal == 'verbal'").itertuples()
    alone = stats.confidence_model("weighted-evidence", *columns(one[one["session"] == "a-1"]))
    assert [row.bic, row.w] == pytest.approx([alone.bic, alone.parameters["w"]], abs=0.01)
    assert "models of the ratings was weighted-evidence" in " ".join(analysis.summary)
    contrasts = analysis.tables["contrasts"].set_index("measure")
    assert contrasts.loc["weighted_evidence_w", "value"] == pytest.approx(-0.4, abs=0.15)
    assert analysis.tables["participants"][["gamma", "m_diff", "meta_uncertainty", "meta_i"]].count().min() == 9
    assert Path("report/figures/confidence-models.svg").exists()


def test_a_plan_with_a_wrong_model_is_refused_and_true_may_be_text(rng):
    table = raters(rng, "sdt", 1, 60)[0]
    for value, words in ((["wev"], "no model of confidence"), (3, "expected true, false or a list")):
        with pytest.raises(yoked.InputError, match=words):
            studies.judged(studies.organised(table, confidence_models=value))
    assert studies.organised(table, confidence_models="true").plan.confidence_models is True


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("gaussian-noise", {"sigma": 1.2}), ("post-decision", {"b": 1.0}), ("independent", {"m": 1.0}),
        ("meta-d", {"m": 0.4}), ("log-normal", {"sigma": 0.8}), ("positive-evidence", {}),
        ("log-weighted-evidence", {"w": 0.6, "sigma": 0.4}),
    ],
)  # fmt: skip
def test_the_simulated_observer_is_the_model_that_it_names(model, options):
    study = protocol(1500, level=[3, 7, 12], steps=(CHOICE, {"confidence": {"question": "Sure?", "min": 1, "max": 6}}))
    data = simulated_data(study, 1, confidence_model=model, sensitivity=0.25, criterion=0.3, **options)
    fit = stats.confidence_model(model, *columns(data.arms[0].trials))
    for name, value in options.items():
        assert fit.estimates[name].low - 0.1 < value < fit.estimates[name].high + 0.1
    cells = fit.predicted.query("expected > 5")
    assert ((cells["observed"] - cells["expected"]) ** 2 / cells["expected"]).sum() < 1.5 * len(cells)


def test_a_parameter_of_no_model_is_refused():
    with pytest.raises(yoked.InputError, match="needs a `confidence_model` that has it"):
        yoked.run("first", "sim/sdt", options={"w": 0.5, "confidence_model": "sdt"})


def test_the_further_measures_agree_with_plain_calculations_and_an_ideal_observer_meets_expectations(rng):
    shown, said, rating = rated_trials(rng, 400, m_ratio=0.6)
    found, right = stats.confidence_measures(shown, said, rating), shown == said
    pairs = np.sign(rating[right][:, None] - rating[~right])
    expected = {
        "gamma": pairs.sum() / np.abs(pairs).sum(),
        "phi": np.corrcoef(right, rating)[0, 1],
        "delta_conf": rating[right].mean() - rating[~right].mean(),
        "meta_i": mutual_info_score(right, rating) / np.log(2),
    }
    assert {name: found[name].value for name in expected} == pytest.approx(expected)
    for name, one in stats.confidence_measures(*rated_trials(rng, 100_000, criterion=0.3)).items():
        if name.endswith(("_ratio", "_diff")):
            assert one.value == pytest.approx(float(name.endswith("_ratio")), abs=0.03), name
