"""What format 1 stored must always open, also after a spreadsheet has saved it. A newer format is refused by name."""

import json
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import yoked
from support import ROOT, table
from yoked.analysis.data.dataset import read_dataset
from yoked.neurofeedback.spec import Experiment
from yoked.protocols import loader

FIXTURES = ROOT / "tests/fixtures/format-1/analysis"
QUICK = {"resamples": 100}


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FIXTURES, tmp_path / "stored")


def values(analysis, name):
    return analysis.tables[name].set_index("measure")["value"]


def resave(path, change):
    change(pd.read_csv(path, dtype=str)).to_csv(path, index=False)


def test_an_imported_folder_opens_and_its_map_still_makes_it():
    found = yoked.analyze(FIXTURES / "imported", set=QUICK).tables["participants"]
    assert found[["participant", "accuracy", "median_rt_ms"]].to_numpy().tolist() == [
        ["007", 0.8, 555],
        ["P2", 0.5, 520],
    ]
    made = yoked.import_data("csv", FIXTURES / "source.csv", "again", map=FIXTURES / "map.yaml")
    for name in ("trials", "blocks"):  # a later release may add columns
        for old, new in zip(table(FIXTURES / "imported", name), table(made.path, name), strict=True):
            assert old.items() <= new.items()


def test_a_plan_with_every_key_is_followed():
    found = yoked.analyze(FIXTURES / "imported", plan=FIXTURES / "plan.yaml").tables["participants"]
    assert found[["participant", "trials", "accuracy"]].to_numpy().tolist() == [["007", 5, 0.75]]


def test_a_neurofeedback_spec_with_every_key_opens():
    spec = loader.validate(Experiment, *loader.read(FIXTURES / "neurofeedback.yaml", "neurofeedback"))
    assert (spec.control.layers, spec.control.explicit_examples, spec.cut) == (("0+100%",), (4,), "zero")


@pytest.mark.slow
def test_the_record_of_an_analysis_says_which_files_to_replace(stored):
    (stored / "pairs.csv").write_bytes(b"old")
    yoked.analyze(stored / "imported", out=stored, set=QUICK)
    assert ((stored / "pairs.csv").exists(), (stored / "source.csv").exists()) == (False, True)
    assert json.loads((stored / "analysis.json").read_bytes())["format"] == 1


OPENERS = {
    "imported/dataset.json": lambda folder: yoked.analyze(folder / "imported"),
    "analysis.json": lambda folder: yoked.analyze(folder / "imported", out=folder),
    "neurofeedback.json": yoked.run_neurofeedback,
    "plan.yaml": lambda folder: yoked.analyze(folder / "imported", plan=folder / "plan.yaml"),
    "map.yaml": lambda folder: yoked.import_data("csv", folder / "source.csv", "out", map=folder / "map.yaml"),
    "neurofeedback.yaml": lambda folder: yoked.run_neurofeedback(folder / "neurofeedback.yaml", model="m", out="out"),
}


@pytest.mark.parametrize("name", OPENERS)
def test_a_newer_format_is_refused_before_its_unknown_keys(stored, name):
    (stored / name).write_bytes(b'{"novelty": true, "format": 2}')
    with pytest.raises(yoked.InputError, match=re.escape(Path(name).name) + r".*\b2\b.*Upgrade") as caught:
        OPENERS[name](stored)
    assert "novelty" not in str(caught.value)


def test_a_timeout_counts_against_the_estimate_of_its_block():
    """007 was right on 2 of 4 and said 50%, then on 2 of 2 and said 80%. P2 was right on 1 of 2 and said 40%."""
    bias = values(yoked.analyze(FIXTURES / "imported", set=QUICK), "global_bias")
    assert bias["global_overconfidence"] == pytest.approx((0 - 0.2 - 0.1) / 3)


def test_sorting_the_rows_in_a_spreadsheet_changes_nothing(stored):
    resave(stored / "imported/trials.csv", lambda rows: rows.sort_values("correct"))
    found = yoked.analyze(stored / "imported", set={**QUICK, "exclude.trials.first": 1}).tables["participants"]
    assert dict(zip(found["participant"], found["accuracy"], strict=True)) == {"007": 0.75, "P2": 0}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: pd.concat([rows, rows[:1]]), 'row 10: trial 1 of "tiny-007" comes twice'),
        (lambda rows: rows.assign(confidence_p=rows["confidence"]), "confidence_p: found .*expected a share from 0"),
        (lambda rows: rows.assign(confidence_unit="-1"), 'row 2: confidence_unit: found "-1"'),
        (lambda rows: rows.assign(block="1E+30"), "block: found .* expected a whole number"),
    ],
)
def test_an_edit_that_would_give_a_wrong_number_is_refused(stored, change, message):
    resave(stored / "imported/trials.csv", change)
    with pytest.raises(yoked.InputError, match=f"trials.csv, .*{message}"):
        yoked.analyze(stored / "imported")


def test_the_na_that_r_writes_into_empty_cells_is_no_source_and_no_feedback(stored):
    resave(stored / "imported/trials.csv", lambda rows: rows.assign(participant="NA").fillna("NA"))
    trials = read_dataset(stored / "imported").trials
    assert trials[["yoked_to", "feedback", "response", "participant"]].count().tolist() == [0, 0, 7, 8]


def test_blocks_that_are_lost_or_fit_no_trial_are_named(stored):
    resave(stored / "imported/blocks.csv", lambda rows: rows.assign(task="Dots"))
    assert "differ in which blocks they hold" in yoked.analyze(stored / "imported", set=QUICK).findings[0]
    (stored / "imported/blocks.csv").unlink()
    assert any("lost its blocks.csv" in note for note in yoked.export_data("bids", stored / "imported", "b").notes)


def test_a_declared_option_is_a_response_even_if_it_reads_like_none():
    Path("data.csv").write_bytes(b"who,visit,truth,said\n1,0,none,none\n1,0,some,none\n1,1,some,some\n1,1,none,\n")
    keys = "participant: who\nvisit: visit\ncorrect_response: truth\nresponse: said\noptions: [some, none]\n"
    Path("map.yaml").write_bytes(keys.encode())
    made = yoked.import_data("csv", "data.csv", "out", map="map.yaml")
    assert [row["correct"] for row in table(made.path)] == ["1", "0", "1", ""]
    subject = yoked.export_data("bids", made, "bids").path / "sub-1"
    assert sorted(path.name for path in subject.iterdir()) == ["ses-0", "ses-1"]
