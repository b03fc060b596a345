"""The report on the classic paradigms, and on trials that have no choice or no right answer."""

import runpy
from dataclasses import replace

import pandas as pd
import pytest

import yoked
from support import CHOICE, CONFIDENCE, ROOT, document, figures, protocol, studies
from yoked.analysis.data.paradigms import Answer, paradigm_of
from yoked.analysis.report.parts import Chart
from yoked.analysis.sections.assemble import build

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_journal_figures")]

BENCHMARK = runpy.run_path(str(ROOT / "benchmarks/paradigms.py"))
NUMBER = {"number": {"question": "How many more?", "max": 999, "target": "level"}}
OPINION = {"choice": {"question": "Is it many?", "options": ["few", "many"]}}
WEBER_VALUES = "Weber fraction not tested"
LEVELS = [4, 8, 12, 16]


@pytest.mark.parametrize("case", BENCHMARK["CASES"], ids=lambda case: f"{case.protocol} {next(iter(case.truth))}")
def test_each_built_in_shows_its_figure_and_recovers_what_the_observers_were_given(case):
    sessions = 2
    page = build(BENCHMARK["simulated"](case, sessions))
    parts = [part for section in page.sections for part in section.parts]
    assert case.figure in [part.name for part in parts if isinstance(part, Chart)]
    assert figures.faults_of(page, names=[case.figure]) == {}
    tables = {name: table for section in page.sections for name, table in section.tables.items()}
    assert set(tables["quality"]["check"]) <= {"unused scale"}
    for name, truth in case.truth.items():
        own = tables["participants"].dropna(subset=name)
        assert len(own) == sessions
        error = ((own[f"{name}_high"] - own[f"{name}_low"]) / 3.92).mean() / sessions**0.5
        assert own[name].mean() == pytest.approx(truth, abs=3 * error), name
        assert error < max(abs(truth) / 3, 0.2) or name == "circular_bias_deg", name


def analysed(study, tmp_path, sessions=1, set=(), **options):
    for seed in range(sessions):
        yoked.run(study, "sim/sdt", seed=seed, options=options, out=tmp_path / "data", progress=False)
    return yoked.analyze(tmp_path / "data", out=tmp_path / "report", set=set)


def primary(tmp_path):
    claims = pd.read_csv(tmp_path / "report/findings.csv")
    return claims[claims["role"] == "primary"].set_index("measure")


@pytest.mark.parametrize(
    "steps",
    [
        [NUMBER, CONFIDENCE],
        [{"number": {"question": "How old?", "max": 99}}],
        [{"angle": {"question": "Which way?", "target": "level"}}],
        [{"text": {"question": "What do you see?"}}],
        [OPINION],
        [{"show": {"ms": 100}}],
        [{"show": {"ms": 100}}, CONFIDENCE],
    ],
    ids=lambda steps: " ".join(kind for step in steps for kind in step),
)
def test_trials_that_are_neither_right_nor_wrong_are_not_missing_or_bad(steps, tmp_path):
    found = analysed(protocol(24, steps, LEVELS), tmp_path, pse=10, jnd=3, rating_noise=0.3)
    (row,) = found.tables["participants"].to_dict("records")
    assert (row["trials"], row["trials_ok"], row["trials_missing"]) == (24, 0 if "show" in steps[0] else 24, 0)
    assert pd.isna(row["accuracy"])
    assert pd.read_csv(tmp_path / "report/quality.csv").empty
    page = (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert "no response that can be scored" not in page
    assert "accuracy" not in primary(tmp_path).index
    assert "accuracy" not in str(found)


def test_a_number_with_a_tolerance_has_an_accuracy_but_no_chance_or_d_prime(tmp_path):
    step = {"number": {**NUMBER["number"], "tolerance": 1}}
    found = analysed(protocol(40, [step, CONFIDENCE], [10, 20]), tmp_path, gain=1.3, scatter=0.2)
    (row,) = found.tables["participants"].to_dict("records")
    assert 0 < row["accuracy"] < 0.5
    assert pd.isna(row["d_prime"])
    assert pd.isna(row["meta_d"])
    assert pd.read_csv(tmp_path / "report/quality.csv").empty
    assert "accuracy" not in primary(tmp_path).index


def test_a_plan_states_the_standard_that_a_pse_is_tested_against(tmp_path):
    analysed(protocol(120, [OPINION], LEVELS), tmp_path, set={"standard.dots": 6}, pse=10, jnd=2)
    shift = primary(tmp_path).loc["pse_shift"]
    assert shift["ci_low"] < 4 < shift["ci_high"]
    assert shift["clear"]


def test_there_is_a_weber_fraction_only_where_nothing_else_is_asked_or_the_plan_names_it(tmp_path):
    for name, steps in (("plain", [CHOICE]), ("rated", [CHOICE, CONFIDENCE])):
        for weber in (0.15, 0.6):
            where = tmp_path / name / "data"
            yoked.run(protocol(100, steps, 6), "sim/sdt", seed=1, options={"weber": weber}, out=where, progress=False)
        found = yoked.analyze(where, out=tmp_path / name / "report")
        assert ("weber" in found.tables["participants"], "weber" in primary(tmp_path / name).index) == (
            name == "plain",
        ) * 2
        drawn = [value for title, _, (value, *_), _ in figures.drawn_values(found.figure()) if title == WEBER_VALUES]
        assert drawn == found.tables["arms"].query("measure == 'weber'")["value"].tolist()
        assert yoked.analyze(where, plan={"primary": "weber"}).tables["participants"]["weber"].is_monotonic_increasing


def test_a_factor_with_the_name_of_another_steps_column_is_only_a_factor(tmp_path):
    def factors(*names):
        return {"factors": {name: {"set": "stimulus.margin_px", "values": [5, 6]} for name in names}}

    choices = analysed(protocol(24, [CHOICE], 9, task=factors("signed_error", "period_deg")), tmp_path / "choice")
    assert not {"exponent", "mean_signed_error", "circular_error_deg"} & set(choices.tables["participants"])


def yes_no_trials(**columns):
    trials = {"task": "dots", "correct_response": ["no", "yes"], "response": "yes", "correct": [False, True]}
    return pd.DataFrame({**trials, "stim_present": [False, True], "n_options": 2, **columns})


def test_a_users_column_makes_no_paradigm():
    stored = protocol().model_dump(mode="json")
    assert paradigm_of(yes_no_trials(), stored).options == ("no", "yes")
    assert not paradigm_of(yes_no_trials(), stored, ["dot-grid"]).present
    assert not paradigm_of(yes_no_trials(), {**stored, "fields": {"stim_present": {}}}).present
    assert not paradigm_of(yes_no_trials(stim_present=["0", "1"]), stored).present  # as an item table gives it
    assert paradigm_of(yes_no_trials(stim_n_no=[9, 5], stim_n_yes=[5, 9]), stored).counts
    assert not paradigm_of(yes_no_trials(stim_n_no=[5, 9], stim_n_yes=[9, 5]), stored).counts


def test_a_paradigms_measure_appears_only_where_it_fits():
    def measures(stimulus, steps, plan=None, **task):
        study = yoked.Protocol.model_validate(document(24, steps, None, task={"stimulus": stimulus, **task}))
        return {entry.measure.name for entry in studies.results(studies.simulated(study, plan=plan)).entries}

    def memory(change, ms, plan=None):
        values = {"text": list("1234567"), "colour": ["red", "green", "blue", "white", "cyan"]}[change]
        array = {"of": {"shape": "letter", "text": "1", change: values}, "set_size": 4}
        stimulus = {"kind": "shapes", "array": array, "change": change, "test": "one"}
        return measures(stimulus, [{"show": {"parts": ["study"], "ms": ms}}, CHOICE], plan)

    assert "capacity_k" in memory("colour", 1500) & memory("text", 200) & memory(
        "text", 1500, {"primary": "capacity_k"}
    )
    assert "capacity_k" not in memory("text", 1500)
    words = {"kind": "word-lists", "lists": {"animal": ["cat", "dog"], "tool": ["saw", "axe"]}}
    assert "hit_rate" not in measures(words, [CHOICE])
    for tolerance in (0, 2):
        step = {"number": {**NUMBER["number"], "tolerance": tolerance}}
        assert ("exponent" in measures({"kind": "dot-grid"}, [step], level=LEVELS)) == bool(tolerance)
    imported = yes_no_trials(stim_set_size=4)
    assert not paradigm_of(imported, {}).is_change_detection
    same_or_not = imported.assign(correct_response=["same", "different"], response="same")
    assert paradigm_of(same_or_not, {}).is_change_detection


def test_without_a_protocol_a_signed_error_must_be_one():
    trials = pd.DataFrame({"task": "t", "response": ["12", "350"], "correct_response": "10", "n_options": None})
    assert paradigm_of(trials.assign(signed_error=[2, 340]), {}).answer is Answer.NUMBER
    assert paradigm_of(trials.assign(signed_error=[2, -20], period_deg=360), {}).answer is Answer.ANGLE
    assert paradigm_of(trials.assign(signed_error=[5, 6]), {}).answer is Answer.CHOICE


def test_a_criterion_above_zero_means_no_however_the_options_sort():
    (case,) = (case for case in BENCHMARK["CASES"] if case.protocol == "change-detection")
    case = replace(case, options={"d_prime": 1, "criterion": 0.8})
    page = build(BENCHMARK["simulated"](case, 1))
    (row,) = page.sections[-2].tables["participants"].to_dict("records")
    assert row["first_option"] == "same"
    assert row["criterion_low"] < 0.8 < row["criterion_high"]


def test_ranges_reach_the_methods_and_yoked_estimates_are_compared(tmp_path):
    factor = {"factors": {"margin": {"set": "stimulus.margin_px", "range": {"min": 4, "max": 9, "step": 1}}}}
    study = yoked.Protocol.model_validate(document(30, [NUMBER], {"min": 4, "max": 30, "step": 1}, task=factor))
    source = yoked.run(study, "sim/sdt", seed=1, options={"exponent": 0.5}, out=tmp_path / "data", progress=False)
    yoked.run(study, "sim/sdt", yoke=source.path, options={"exponent": 0.6}, out=tmp_path / "data", progress=False)
    yoked.analyze(tmp_path / "data", out=tmp_path / "report")
    page = (tmp_path / "report/report.html").read_text(encoding="utf-8")
    assert "The level was drawn evenly from 4 to 30 in steps of 1" in page
    assert "The factor margin was drawn evenly from 4 to 9" in page
    (pair,) = pd.read_csv(tmp_path / "report/pairs.csv").to_dict("records")
    assert pair["error_rho"] > 0.8  # both fall further short of larger numbers
    assert "kappa" not in pair
