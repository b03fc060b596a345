"""Yoked's own Parquet and BIDS exports are analysed as the sessions were."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import yoked
from support import CHOICE, CONFIDENCE, ESTIMATE, document, protocol, saved
from yoked.analysis.data.dataset import read_dataset

pytestmark = pytest.mark.slow
FORMATS = ["bids", "parquet"]
QUICK = {"resamples": 100}
TEXTS = ['one\ttwo\nthree "3" \\t', "n/a", "=1+1", "a, b", "NA"]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Two arms that differ only in an option, a later visit, a yoked session, items and an import."""
    home = tmp_path_factory.mktemp("study")
    out = home / "all"
    dots = protocol(30, [CHOICE, CONFIDENCE], block={"after": [ESTIMATE]})
    for seed, sensitivity in enumerate([0.05, 0.02, 0.02]):
        last = yoked.run(dots, "sim/sdt", seed=seed, out=out, options={"sensitivity": sensitivity})
    yoked.run(dots, "sim/sdt", seed=5, out=out, options={"sensitivity": 0.02}, continue_from=last.path)
    yoked.run(dots, "sim/sdt", out=out, yoke=last.path, options={"sensitivity": 0.05})
    rows = [{"text": f"Secret {n}?", "options": "a|b", "answer": "a", "note": text} for n, text in enumerate(TEXTS)]
    saved(home, json.dumps(rows), "bank.json")
    quiz = document(5, level=None, task={"stimulus": {"kind": "items", "file": "bank.json"}}, name="quiz")
    yoked.run(saved(home, quiz), "sim/sdt", seed=1, out=out)
    lines = [f"{who},{n % 2},{n % 3 % 2},{1 + n % 4},{n}" for who in ("Max", "Ute") for n in range(24)]
    source = saved(home, "\n".join(["Subj_idx,Stimulus,Response,Confidence,Duration", *lines]), "data_old.csv")
    yoked.import_data("confidence-database", source, out / "old")
    return out, yoked.analyze(out, out=home / "report", set=QUICK)


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_gives_the_same_tables_and_results(study, format):
    sessions, expected = study
    export = yoked.export_data(format, sessions, "export")
    before, after = read_dataset(sessions), read_dataset(export)
    pd.testing.assert_frame_equal(after.trials, before.trials, check_exact=True)
    pd.testing.assert_frame_equal(after.blocks, before.blocks, check_exact=True)
    found = yoked.analyze(export, out="report", set=QUICK)
    assert found.tables.keys() == expected.tables.keys()
    for name, table in expected.tables.items():
        pd.testing.assert_frame_equal(found.tables[name], table, check_exact=True, obj=name)
    assert not any(b"Secret" in path.read_bytes() for path in Path("export").rglob("*.json"))


def test_an_anonymous_export_gives_each_session_the_same_measures(study):
    def values(analysis):
        table = analysis.tables["participants"]
        return sorted(table.select_dtypes("number").round(9).astype(str).fillna("").agg(" ".join, axis=1))

    sessions, expected = study
    found = yoked.analyze(yoked.export_data("parquet", sessions, "export", anonymise=True), out="report", set=QUICK)
    assert values(found) == values(expected)
    described = Path("export/yoked-export.json").read_text(encoding="utf-8")
    assert not [trace for trace in ("Ute", "bank.json", "data_old", "Pick the fuller box.") if trace in described]


def test_an_export_beside_its_sessions_does_not_count_them_twice(study):
    shutil.copytree(study[0], "lab/sessions")
    yoked.export_data("parquet", "lab/sessions", "lab/shared", anonymise=True)
    assert len(read_dataset("lab").trials) == len(read_dataset(study[0]).trials)


@pytest.mark.parametrize("format", FORMATS)
def test_an_export_without_its_description_is_read_with_a_warning(study, format):
    yoked.export_data(format, study[0], "export")
    next(Path("export").rglob("yoked-export.json")).unlink()
    found = read_dataset("export")
    assert found.trials["correct"].tolist() == read_dataset(study[0]).trials["correct"].tolist()
    assert "model versions are unknown" in found.faults[0]


@pytest.mark.parametrize(
    ("format", "name", "content", "message"),
    [
        ("parquet", "trials.parquet", b"PAR1", "trials.parquet: this is not a readable Parquet file"),
        ("bids", "*_beh.tsv", b"session\ttask\ttrial\na\tb\tx\n", 'row 2: trial: found "x"; expected a whole'),
        ("bids", "*_beh.tsv", b"session\ttask\na\n", "its rows do not all have the header's cells"),
        ("bids", "sessions.tsv", b"filename\n../other.tsv\n", "row 2: filename: found"),
    ],
)
def test_a_damaged_export_is_refused(study, format, name, content, message):
    yoked.export_data(format, study[0], "export")
    next(Path("export").rglob(name)).write_bytes(content)
    with pytest.raises(yoked.InputError, match=message):
        read_dataset("export")
