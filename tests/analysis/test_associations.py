"""Individual differences: a plan's covariates and controls, and an import's table of people."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import yoked
from support import ROOT, saved, shared

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_journal_figures")]

MAP = "participant: who\ncorrect: right\nconfidence: {column: sure, scale: {min: 1, max: 6}}\n"


def test_one_plan_gives_the_eight_slopes_of_rouault_2018(tmp_path):
    columns = (ROOT / "docs/examples/rouault2018-map.yaml").read_text("utf-8")
    people = "participants: {file: rouault2018_exp2_scores.csv, participant: subject}\n"
    trials = shared("data/human/rouault2018_exp2_trials.csv")
    yoked.import_data("csv", trials, "data", map=saved(tmp_path, columns + people, "map.yaml"))
    plan = {"covariates": ["anxiety", "depression", "apathy", "ocd"], "controls": ["age", "iq", "gender"]}
    tables = yoked.analyze("data", plan=plan).tables
    found = tables["associations"].set_index(["measure", "covariate"])
    reference = json.loads(shared("data/human/reference_values.json").read_text("utf-8"))["rouault2018_exp2_scores"]
    slopes = {(measure, name): one for measure, own in reference["values"].items() for name, one in own.items()}
    assert len(slopes) == 8
    for key, expected in slopes.items():
        row = found.loc[key]
        assert (row["beta"], row["n"]) == (pytest.approx(expected["beta"], abs=2e-4), 497)
        assert 0.998 < (row["ci_high"] - row["ci_low"]) / 2 / 1.965 / expected["se"] < 1.15
    claims = tables["findings"].query("role == 'primary'")
    assert (claims["measure"].str.contains("_on_").sum(), len(claims)) == (12, 14)


def imported(tmp_path, people, more=""):
    """Twelve people, whose confidence rises with their number."""
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(12), 30)
    trials = pd.DataFrame(
        {"who": who, "right": rng.integers(2, size=360), "sure": 1 + (who + rng.integers(6, size=360)) // 3}
    )
    Path("source").mkdir()
    trials.to_csv("source/trials.csv", index=False)
    people.to_csv("source/people.csv", index=False, sep=";")
    columns = saved(tmp_path, f"{MAP}participants: {{file: people.csv, participant: ID{more}}}\n", "map.yaml")
    return yoked.import_data("csv", "source", "data", map=columns)


def test_texts_gaps_and_strangers_in_the_table_of_people(tmp_path):
    people = pd.DataFrame({"ID": [*range(1, 12), 99], "Worry": [*range(11, 0, -1), 5], "site": list("abc") * 4})
    notes = " ".join(imported(tmp_path, people.assign(sex=["f"] * 6 + ["m"] * 6)).notes)
    assert ('no row for 1 participant: "0"' in notes, 'no trials: "99"' in notes) == (True, True)
    analysis = yoked.analyze("data", plan={"covariates": ["worry", "sex"], "controls": "site"}, out="report")
    found = analysis.tables["associations"].query("measure == 'mean_confidence_unit'").set_index("covariate")
    assert (found["n"].tolist(), found.loc["worry", "clear"], found.loc["worry", "beta"] < -0.9) == ([11, 11], 1, True)
    assert any("Mean confidence (rescaled to 0–1) was lower with higher worry" in text for text in analysis.summary)
    assert analysis.tables["participants"]["worry"].count() == 11
    assert any("left out of those slopes: 1 of 12 in" in text for text in analysis.findings)
    for plan, message in (
        ({"covariates": "wory"}, 'Did you mean "worry"'),
        ({"covariates": "people.csv"}, "is a file. Name a participant field"),
        ({"covariates": "site"}, "at most 2 categories"),
        ({"covariates": "correct"}, "changes within a session"),
        ({"controls": "worry"}, "no `covariates`"),
    ):
        with pytest.raises(yoked.InputError, match=message):
            yoked.analyze("data", plan=plan)


@pytest.mark.parametrize("gap", [-999, "refused"])
def test_a_code_for_no_answer_is_refused_until_it_is_declared(tmp_path, gap):
    people = pd.DataFrame({"ID": range(12), "age": [*range(20, 31), gap], "sex": ["f", "F", "m", "M"] * 3})
    imported(tmp_path, people)
    plan = {"covariates": ["age", "sex"]}
    with pytest.raises(yoked.InputError, match=rf'"age" holds .?{gap}.*keep: \[{{column: age, missing: '):
        yoked.analyze("data", plan=plan)
    for folder in ("source", "data"):
        shutil.rmtree(folder)
    imported(tmp_path, people, f", keep: [{{column: age, missing: {gap}}}, sex]")
    found = yoked.analyze("data", plan=plan).tables["associations"].query("measure == 'mean_confidence_unit'")
    assert found["n"].tolist() == [11, 12]


@pytest.mark.parametrize(("ids", "message"), [([1, 1], "is also in"), (["P1", "P2"], "no row of this file fits")])
def test_a_table_of_people_that_cannot_be_joined_is_refused(tmp_path, ids, message):
    with pytest.raises(yoked.InputError, match=message):
        imported(tmp_path, pd.DataFrame({"ID": ids, "worry": [1, 2]}))


def test_each_sessions_estimate_and_bias_are_in_the_table_of_participants():
    sessions = yoked.run_many("local-global", "sim/sdt", seed=1, sessions=2, options={"estimate_bias_sd": 0.1})
    found = yoked.analyze("sessions").tables["participants"].set_index("session")
    for session in sessions:
        estimate, accuracy = session.blocks["estimate"].mean() / 100, session.trials["correct"].mean()
        own = found.loc[session.id, ["mean_estimate", "global_overconfidence"]].tolist()
        assert own == pytest.approx([estimate, estimate - accuracy])
