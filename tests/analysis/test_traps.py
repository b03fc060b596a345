"""Designs and observers on which an analysis can find what is not there, or miss what the design asks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import yoked
from support import CHOICE, CONFIDENCE, document, protocol, saved, studies, traps
from yoked import stats
from yoked.analysis.topics.local_global.slopes import verdict
from yoked.analysis.topics.performance import Performance

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_journal_figures")]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def as_folder(*tables):
    Path("data").mkdir(exist_ok=True)
    pd.concat(tables).astype({"correct": "Int64"}).to_csv("data/trials.csv", index=False)
    return "data"


def analyze(*tables, **plan):
    return yoked.analyze(as_folder(*tables), plan=plan, progress=False)


def row(analysis, table, measure, where="value.notna()"):
    (found,) = analysis.tables[table].query(f"measure == @measure and {where}").itertuples()
    return found


def run_study(folder, name, models, sessions=6, **keys):
    study = {"name": "s", "protocol": name, "sessions": sessions, "seed": 1, "models": models, **keys}
    return yoked.study(saved(folder, study), "out", progress=False).analysis


def observer(**options):
    return {"participant": "sim/sdt", "options": options}


def test_a_pair_is_compared_on_the_trials_that_both_took(rng):
    people, model = traps.stopping_early(rng)
    found = row(analyze(people, model), "findings", "accuracy", "against.notna()")
    early = people[people["trial"] <= 24]
    assert found.value == pytest.approx(model["correct"].mean() - early["correct"].mean())
    assert (found.clear, model["correct"].mean() - people["correct"].mean() > 0.05) == (0, True)


def test_what_was_yoked_to_an_excluded_session_goes_with_it_and_the_first_screen_names_both(rng):
    people = studies.staircased(rng, "people", 4)
    model = studies.yoked_to(rng, people, "model")
    short = [table[(table["trial"] == 1) | ~table["session"].str.endswith("-3")] for table in (people, model)]
    analysis = yoked.analyze(as_folder(*short), set={"exclude.sessions.ids": "people-3"}, out="report")
    kept = model[model["session"] != "model-3"]
    assert row(analysis, "arms", "accuracy", "condition == 'model'").value == pytest.approx(kept["correct"].mean())
    first_screen = analysis.report.read_text("utf-8").partition("Main measures")[0]
    assert all(words in first_screen for words in ("Left out:", "people-3", "model-3"))


def test_a_scrap_of_a_session_counts_by_its_trials(rng):
    _, table = traps.with_scraps(rng, 4)
    assert row(analyze(table), "arms", "accuracy").value == pytest.approx(table["correct"].mean())


def test_chance_is_that_of_the_options_whatever_the_right_answers_were(rng):
    (table,) = traps.guessing(rng)
    for plan in ({}, {"split": "correct_response"}):
        claims = analyze(table, **plan).tables["findings"].query("measure == 'accuracy' and against.isna()")
        assert (set(claims["reference"]), claims["clear"].any()) == ({0.5}, False)


def test_a_habit_of_giving_the_usual_answer_is_no_accuracy_above_chance(rng):
    side = (rng.random((8, 100)) < 0.8).astype(int)
    for d_prime, outcome in ((0, "withheld"), (2, "clear")):
        evidence = (side - 0.5) * d_prime + rng.normal(1, 1, side.shape)
        found = row(analyze(studies.table("a", side, evidence, side * 0 + 0.7)), "findings", "accuracy")
        assert (found.outcome, "lopsided" in found.text) == (outcome, not d_prime)


def test_a_contrast_that_names_a_measure_which_its_arms_lack_is_refused(rng):
    with pytest.raises(yoked.InputError, match='do not both have "kappa"'):
        analyze(*traps.sharing_a_side_bias(rng, 3), contrasts=[{"of": "b", "against": "a", "measures": "kappa"}])


def test_an_item_tables_own_level_is_held_equal_though_the_task_names_none(tmp_path, rng):
    rows = [f"Is item {number} of level {number % 3 + 1} good?,yes|no,yes,{number % 3 + 1}" for number in range(300)]
    (tmp_path / "items.csv").write_text("\n".join(["text,options,correct_response,level", *rows]), "utf-8")
    task = {"stimulus": {"kind": "items", "file": "items.csv"}, "steps": [CHOICE, CONFIDENCE]}
    study = {
        "name": "items",
        "tasks": {"items": task},
        "timeline": [{"block": {"tasks": "items", "trials_per_task": 300}}],
    }

    def rates_by_level(messages):
        texts = " ".join(part for message in messages for part in message.parts if isinstance(part, str))
        level = int(texts.rpartition("of level ")[2][0])
        if "How sure?" in str(messages[-1].parts):
            return str(2 * level)
        return "yes" if rng.random() < (0.5, 0.75, 0.95)[level - 1] else "no"

    yoked.run(saved(tmp_path, study | {"history": "trial"}), rates_by_level, seed=1)
    tables = yoked.analyze("sessions").tables
    assert tables["participants"]["auroc2"].item() > 0.65
    assert not tables["findings"].query("measure.str.contains('auroc2')")["clear"].any()


@pytest.mark.parametrize("trap", [traps.rating_by_level, traps.rating_by_congruency, traps.rating_by_side])
def test_ratings_that_follow_a_cue_are_no_insight(rng, trap):
    data = studies.organised(*trap(rng, 30))
    means = {key[2].name: mean for key, mean in studies.results(data).means.found.items()}
    assert (means["auroc2"].low > 0.5, means["auroc2_within_level"].low < 0.5) == (True, True)
    assert [one.claim.measure.name for one in studies.judged(data).primary if "auroc2" in one.claim.measure.name] == [
        "auroc2_within_level"
    ]


def test_a_shared_side_bias_is_no_agreement_within_levels(rng):
    analysis = analyze(*traps.sharing_a_side_bias(rng, 20))
    plain, within = (row(analysis, "agreement", name) for name in ("kappa", "kappa_within_level"))
    assert (plain.ci_low > 0.15, within.ci_low < 0 < within.ci_high) == (True, True)


def test_groups_with_opposite_slopes_get_no_pooled_verdict(rng):
    trials, blocks = traps.opposite_groups(rng, 200)
    data = studies.organised(trials, blocks=blocks)
    findings = studies.judged(data)
    assert verdict(findings, data.arms[0]) == "the groups differ"
    (text,) = (one.text for one in findings.primary if one.claim.measure.name == "confidence_beta")
    assert ("in rising" in text, "in falling" in text, "neither" in text) == (True, True, False)


def test_log_spaced_levels_are_fitted_on_their_own_axis(rng):
    found = row(analyze(*traps.on_log_levels(rng, 30)), "arms", "psychometric_threshold")
    assert found.ci_low < 6 < found.ci_high < 7


def test_one_name_is_one_number_in_every_table_and_in_yoked_stats():
    yoked.run_many("framing", "sim/sdt", seed=1, sessions=3, options={"rating_noise": 0.05}, out="framing")
    tables = yoked.analyze("framing").tables
    values = pd.concat(table for table in tables.values() if {"arm", "task", "measure", "value"} <= set(table.columns))
    values = values.query("measure == 'auroc2'").dropna(subset="value")
    assert values.groupby(["arm", "task"])["value"].agg(["size", "nunique"]).max().tolist() == [2, 1]

    session = yoked.run(protocol(150, level=6), "sim/sdt", seed=3, options={"d_prime": 1.3}, out="one")
    trials, (own,) = session.trials, yoked.analyze(session.path).tables["participants"].to_dict("records")
    answers = trials["correct_response"], trials["response"]
    direct = {
        "m_ratio": stats.meta_d(*answers, trials["confidence"], points=range(1, 7)).m_ratio,
        "auroc2": stats.auroc2(trials["correct"], trials["confidence"]),
        "d_prime": stats.detection(*answers).d_prime,
        "accuracy": stats.accuracy(trials["correct"]),
    }
    for name, found in direct.items():
        reported = [own[name + ending] for ending in ("", "_low", "_high")]
        assert reported == pytest.approx([found.value, found.low, found.high])


def test_a_contrast_can_name_a_measure_of_blocks():
    for label, bias in (("modest", -0.1), ("proud", 0.1)):
        yoked.run_many("local-global", "sim/sdt", seed=1, sessions=4, label=label, options={"estimate_bias": bias})
    plan = {"contrasts": [{"of": "proud", "against": "modest", "measures": "global_overconfidence"}]}
    found = row(yoked.analyze("sessions", plan=plan), "findings", "global_overconfidence", "against.notna()")
    assert (found.role, found.clear, found.value) == ("primary", 1, pytest.approx(0.2, abs=0.04))


def test_a_study_tests_the_slope_on_an_edit_that_is_its_factor_and_a_model_by_factor_on_a_slope(tmp_path):
    edit = {"none": {}, "edited": {"set": {"tasks.dots.steps.confidence.edit": [-10, 10]}}}
    rule = {"own": {}, "accuracy": {"options": {"rule": "accuracy"}}}
    models = {"reader": observer(rule="ratings", estimate_noise=0.02), "counter": observer(rule="accuracy")}
    analysis = run_study(tmp_path, "local-global", models, 8, one_at_a_time={"edit": edit, "rule": rule})
    slopes = analysis.tables["findings"].query("measure == 'edit_slope' and role == 'primary'")
    assert dict(zip(slopes["of"].str.partition(" ")[0], slopes["clear"], strict=True)) == {"reader": 1, "counter": 0}
    found = row(analysis, "effects", "accuracy_slope", "factor == 'rule' and term == 'interaction'")
    assert (found.role, found.clear, found.value) == ("primary", 1, pytest.approx(-1, abs=0.3))


def test_a_range_that_keeps_its_sign_is_not_said_to_reverse(rng):
    one, two = studies.people(rng, "a", 20, 100, spread=0), studies.people(rng, "b", 20, 100, d_prime=1.7, spread=0)
    lost = two["trial"] <= 5
    two = two.astype({"response": "Int64", "correct": "boolean"}).assign(status=np.where(lost, "invalid", "ok"))
    two.loc[lost, ["response", "correct", "confidence", "confidence_unit", "confidence_p"]] = None
    found = row(analyze(one, two), "findings", "accuracy", "against.notna()")
    assert (found.outcome, found.least > 0) == ("withheld", True)
    assert ("reverse" in found.text, "the test would fail" in found.text) == (False, True)


def test_a_study_asks_about_its_factors_and_the_reference_is_the_first_model_named(tmp_path):
    saved(tmp_path, document(24, [CHOICE, CONFIDENCE], level=6), "protocol.yaml")
    models = {name: observer(d_prime=1 + number / 10) for number, name in enumerate(["zeta", "alpha", "mu"])}
    persona = {"none": {}, "bold": {"options": {"confidence_bias": 1}}}
    claims = run_study(tmp_path, "protocol.yaml", models, 4, cross={"persona": persona}).tables["findings"]
    primary = claims[claims["role"] == "primary"]
    assert (len(primary), primary["of"].str.contains("persona bold").all()) == (3 * (3 + 2), True)
    assert set(claims["against"].dropna().str.extract(r"^(\w+) \(")[0].dropna()) == {"zeta"}

    for label in ("zeta", "alpha"):
        yoked.run_many(protocol(24, level=6), "sim/sdt", seed=1, sessions=2, label=label, out=label)
    for paths in (["zeta", "alpha"], ["alpha", "zeta"]):
        assert set(yoked.analyze(paths).tables["contrasts"]["against"]) == {f"sim/sdt ({paths[0]})"}


def test_a_topic_that_nobody_asked_for_writes_nothing():
    source = yoked.run("first", "sim/sdt", seed=1, options={"sensitivity": 0.01})
    yoked.run("first", "sim/sdt", yoke=source, options={"sensitivity": 0.1})
    analysis = yoked.analyze("sessions", out="report")
    assert not list(Path("report").glob("routing*"))
    assert not any("weber" in table.to_csv() for table in analysis.tables.values())


def test_each_arm_is_worked_out_once_however_many_there_are(rng, monkeypatch):
    scored, compute = [], Performance.compute
    monkeypatch.setattr(Performance, "compute", lambda *arguments: scored.append(1) or compute(*arguments))
    analyze(*(studies.people(rng, f"c{number}", 1, 24) for number in range(40)))
    assert len(scored) == 40
