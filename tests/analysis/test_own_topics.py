"""A user's own measures, as docs/extending.md adds them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats as scipy

import yoked
from support import CHOICE, CONFIDENCE, ROOT, document, saved, studies

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("own_topics", "no_journal_figures")]


def documented():
    """Runs the cell that defines the measure, and gives its lines."""
    page = (ROOT / "docs/extending.md").read_text("utf-8")
    (cell,) = (cell for cell in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "yoked.Topic" in cell)
    exec(cell, {"yoked": yoked, "__name__": "notebook"})
    return cell.splitlines()


def analyze(*tables, **plan):
    Path("data").mkdir(exist_ok=True)
    pd.concat(tables).astype({"correct": "Int64"}).to_csv("data/trials.csv", index=False)
    return yoked.analyze("data", plan=plan, progress=False)


def by_hand(trials):
    errors = trials[trials["correct"] == 0]
    return (errors["confidence_unit"] > 0.5).groupby(errors["session"]).mean()


def test_the_documented_measure_is_in_a_studys_effects_tables_and_report(tmp_path):
    assert len(documented()) < 30
    saved(tmp_path, document(60, [CHOICE, CONFIDENCE], level=6), "protocol.yaml")
    models = {"one": {"participant": "sim/sdt", "options": {"d_prime": 1}}}
    models["two"] = {"participant": "sim/sdt", "options": {"d_prime": 1.2}}
    persona = {"none": {}, "bold": {"options": {"confidence_bias": 2}}}
    study = {"name": "s", "protocol": "protocol.yaml", "sessions": 8, "seed": 1, "models": models}
    done = yoked.study(saved(tmp_path, study | {"cross": {"persona": persona}}), "out", progress=False)

    trials, tables = pd.concat(session.trials for session in done.sessions), done.analysis.tables
    own = by_hand(trials)
    each = tables["participants"].set_index("session")
    assert each["sure_errors"].to_dict() == pytest.approx(own.to_dict())
    assert each[["sure_errors_low", "sure_errors_high"]].notna().any(axis=None)

    means = each.groupby(["model", "persona"])["sure_errors"].mean().unstack()
    shifts = means["bold"] - means["none"]
    effects = tables["effects"].query("measure == 'sure_errors' and factor == 'persona'").set_index("model")
    expected = {"one": shifts["one"], "two": shifts["two"], "two − one": shifts["two"] - shifts["one"]}
    assert effects["value"].to_dict() == pytest.approx(expected)
    assert (set(effects["role"]), effects["clear"].tolist()) == ({"primary"}, [1, 1, 0])
    assert set(tables["effects"].query("measure == 'mean_confidence_unit' and factor == 'persona'")["role"]) == {
        "primary"
    }
    assert "sure_errors" in set(tables["contrasts"]["measure"]) & set(tables["reliability"]["measure"])

    page = Path("out/report/report.html").read_text("utf-8")
    assert "errors made with confidence was higher with persona “bold”" in page
    assert Path("out/report/figures/sure-errors.svg").exists()
    assert "rated in the upper half of the scale" in Path("out/report/paper/methods.txt").read_text("utf-8")


def test_its_contrast_is_welchs_and_a_task_without_ratings_has_nothing_of_it():
    documented()
    rng = np.random.default_rng(0)
    one, two = studies.people(rng, "a", 9), studies.people(rng, "b", 12, bias=1)
    (found,) = analyze(one, two).tables["findings"].query("measure == 'sure_errors'").itertuples()
    assert found.p == pytest.approx(scipy.ttest_ind(by_hand(two), by_hand(one), equal_var=False).pvalue)
    tables = analyze(one.drop(columns=["confidence", "confidence_unit", "confidence_p"])).tables
    assert not any("sure_errors" in table.to_csv() for table in tables.values())


def test_a_bare_numbers_interval_covers_the_truth_also_where_there_is_no_right_answer():
    bias = yoked.Measure("signed_error", "signed error", reference=0, primary=True)

    class Bias(yoked.Topic):
        measures = (bias,)

        def compute(self, trials, design):
            yield yoked.Observation(bias, trials["response"].astype(float).mean())

    rng = np.random.default_rng(0)
    errors = rng.normal(1, 2, (200, 30))
    table = studies.people(rng, "a", 200, 30).assign(response=errors.ravel(), correct=pd.NA, correct_response=None)
    tables = analyze(table).tables
    each = tables["participants"]
    assert 0.91 < ((each["signed_error_low"] < 1) & (each["signed_error_high"] > 1)).mean() < 0.99
    (found,) = tables["findings"].query("role == 'primary'").itertuples()
    assert (found.ci_low, found.ci_high) == pytest.approx(scipy.ttest_1samp(errors.mean(1), 0).confidence_interval())


def test_a_model_of_each_participant_gets_all_their_visits_at_once():
    count = yoked.Measure("trials_seen", "trials seen")

    class Seen(yoked.Topic):
        measures, unit = (count,), "participant"

        def compute(self, trials, design):
            yield yoked.Observation(count, yoked.stats.Estimate(len(trials)))

    table = studies.people(np.random.default_rng(0), "a", 6, 30)
    tables = analyze(table.assign(participant=np.repeat(["ann", "bo", "cy"], 60))).tables
    assert set(tables["participants"]["trials_seen"]) == {60}
    assert tables["arms"].set_index("measure").loc["trials_seen", "n"] == 3


@pytest.mark.parametrize(
    ("name", "yielded", "message"),
    [
        ("accuracy", lambda measure: yoked.Observation(measure, 1), 'the name "accuracy" is taken'),
        ("trials", lambda measure: yoked.Observation(measure, 1), 'the name "trials" is taken'),
        ("accuracy_low", lambda measure: yoked.Observation(measure, 1), "is taken"),
        ("mine", lambda measure: yoked.Observation(measure, 71), "its `limits` are 0 to 1"),
        ("mine", lambda measure: 0.5, "Mine.compute: found .*; expected a yoked.Observation"),
        ("mine", lambda measure: yoked.Observation(yoked.Measure("other", ""), 1), "not in its `measures`"),
        ("mine", lambda measure: yoked.Observation(measure, "high"), "Mine.compute: .*expected a number"),
    ],
)
def test_a_mistake_in_a_topic_is_named(name, yielded, message):
    measure = yoked.Measure(name, name, limits=(0, 1))

    class Mine(yoked.Topic):
        measures = (measure,)

        def compute(self, trials, design):
            yield yielded(measure)

    with pytest.raises(yoked.InputError, match=message):
        analyze(studies.people(np.random.default_rng(0), "a", 2, 30))


def test_a_median_that_never_moves_and_a_pooled_share_get_errors_over_people():
    median = yoked.Measure("median_rating", "median rating", reference=74, primary=True)
    rightward = yoked.Measure("rightward", "share of right", reference=0.5, primary=True)

    class Median(yoked.Topic):
        measures = (median,)

        def compute(self, trials, design):
            return yoked.Observation(median, 75)

    class Pooled(yoked.Topic):
        measures, unit = (rightward,), "arm"

        def compute(self, trials, design):
            yield yoked.Observation(rightward, yoked.stats.accuracy(trials["response"] == "1"))

    rng = np.random.default_rng(0)
    side = rng.integers(2, size=(4, 300))
    table = studies.table("a", side, side - 0.5 + rng.normal([[2], [1], [0], [-0.5]], 1, side.shape), side * 0 + 0.75)
    claims = analyze(table).tables["findings"].set_index("measure")
    assert claims.loc["median_rating", "p"] == pytest.approx(2 / 2**4)
    expected = scipy.ttest_1samp(table.groupby("session")["response"].mean(), 0.5).pvalue
    assert claims.loc["rightward", "p"] == pytest.approx(expected)
