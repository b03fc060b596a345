"""Files of the Confidence Database, as published and as a spreadsheet saves them again."""

import csv
import hashlib
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import yoked
from support import cli_here, column, saved, shared, table
from yoked.analysis.data.dataset import read_dataset
from yoked.engine.protocol.log_columns import CORE
from yoked.exchange import folders, importing
from yoked.storage.tables import Format, header, read_rows

HEAD = "Subj_idx,Stimulus,Response,Confidence"
PUBLISHED = ("Double_2017", "Mazancieux_2018", "Rouault_2018_Expt2", "Rouault_2019")


def published(name):
    return shared(f"data/human/confidence_database/data_{name}.csv")


def bring(text, **flags):
    return yoked.import_data("confidence-database", saved(Path(), text, "data_x.csv"), "out", **flags)


def said(result):
    return "\n".join(result.notes)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "times", "ends", "kept"),
    [
        ("Double_2017", {"RT_dec": 1000, "RT_conf": 1000}, (0, 100, 20), {"stimulus": "Stimulus"}),
        ("Mazancieux_2018", {"RT_decision": 1000, "RT_confidence": 1000}, (0, 10, 1), {"task": "Task"}),
        ("Rouault_2018_Expt2", {"RT_dec": 1000}, (1, 6, 1), {"dotdiff": "DotDiff"}),
        ("Rouault_2019", {"RT_dec": 1000, "RT_conf": 1}, (0.5, 1, 0.01), {"dotdiff": "DotDiff"}),
    ],
)
def test_a_published_file_arrives_row_for_row_with_its_inferences_reported(name, times, ends, kept):
    result = yoked.import_data("confidence-database", published(name), "out")
    source, trials = pd.read_csv(published(name)), pd.read_csv("out/trials.csv", low_memory=False)
    about = json.loads(Path("out/dataset.json").read_text(encoding="utf-8"))

    def same(ours, theirs):
        pd.testing.assert_series_equal(trials[ours], theirs, check_names=False, check_dtype=False, rtol=1e-9)

    same("session", name + "-" + source["Subj_idx"].astype(str))
    same("correct", source["Accuracy"] if "Accuracy" in source else (source["Stimulus"] == source["Response"]) * 1)
    same("response", source["Response"])
    same("confidence", source["Confidence"])
    same("confidence_unit", (source["Confidence"] - ends[0]) / (ends[1] - ends[0]))
    for ours, (theirs, factor) in zip(("rt_ms", "confidence_rt_ms"), times.items(), strict=False):
        same(ours, source[theirs] * factor)
        unit = "seconds" if factor == 1000 else "milliseconds"
        middle = source[theirs][source[theirs] > 0].median()
        assert f'"{theirs.lower()}" has a median of {middle:g}, so it was read as {unit}' in said(result)
    for ours, theirs in kept.items():
        same(ours, source[theirs])
    if name == "Double_2017":
        assert (trials["correct_response"].count(), "not coded alike" in said(result)) == (0, True)
    else:
        same("correct_response", source["Stimulus"])
    assert trials[["level", "confidence_p"]].count().sum() == 0
    assert {(scale["min"], scale["max"], scale["step"]) for scale in about["scales"].values()} == {ends}
    assert f"from {ends[0]} to {ends[1]}" in said(result)
    assert about["notes"] == list(result.notes)
    assert about["sources"] == {f"data_{name}.csv": hashlib.sha256(published(name).read_bytes()).hexdigest()}


def write_rows(path, rows, encoding="utf-8", **dialect):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return path


def as_number(cell):
    try:
        return None if cell == "NaN" else float(cell)
    except ValueError:
        return cell


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLISHED)
def test_a_file_that_a_spreadsheet_saved_again_gives_the_same_tables(tmp_path, name):
    head, *rows = csv.reader(published(name).read_text(encoding="utf-8-sig").splitlines()[:301])
    book = openpyxl.Workbook()
    for row in [["Pilot data"], [], head, *([as_number(cell) for cell in row] for row in rows)]:
        book.active.append(row)
    book.save(tmp_path / "book.xlsx")
    commas = [[cell if "gif" in cell else cell.replace(".", ",") for cell in row] for row in rows]
    words = {"0": "FALSE", "1": "TRUE"}
    truths = [
        [words.get(c, c) if h in ("Accuracy", "Response") else c for h, c in zip(head, r, strict=True)] for r in rows
    ]
    files = [
        write_rows(tmp_path / "plain.csv", [head, *rows]),
        write_rows(tmp_path / "german.csv", [head, *commas], "cp1252", delimiter=";"),
        write_rows(tmp_path / "unicode.txt", [head, *rows], "utf-16", delimiter="\t"),
        write_rows(tmp_path / "truths.csv", [head, *truths], quoting=csv.QUOTE_ALL),
        write_rows(tmp_path / "titled.csv", [["Dataset 1"], [], head, *rows[:9], [""] * 7, *rows[9:], []], "utf-8-sig"),
        tmp_path / "book.xlsx",
    ]
    outs = [yoked.import_data("confidence-database", file, file.stem, name="x").path for file in files]
    assert len(table(outs[0])) == 300
    for out in outs[1:]:
        assert (table(out), table(out, "blocks")) == (table(outs[0]), table(outs[0], "blocks")), out


@pytest.mark.slow
def test_the_command_takes_flags_and_writes_tables_as_the_engine_does(tmp_path):
    text = f"{HEAD},RT_dec,RT_conf,LogDiff,Note\n007,1,1,-20,100,150,2,=1+1\n"
    text += '007,2,1,50,120,NaN,1,"a,b"\n007,2,NaN,NaN,NaN,NaN,0,\n'
    flags = "--rt-unit ms --rt-unit RT_dec=s --scale -100:100 --probability 0:1 --level LogDiff --level-log 10"
    result = cli_here(
        "import",
        "confidence-database",
        saved(tmp_path, text, "data_x.csv"),
        "--out",
        "out",
        *flags.split(),
        "--correct",
        "stimulus",
    )
    assert result.returncode == 0, result.stderr
    assert "1 trial had no response" in result.stdout
    names = ("session", "level", "correct", "status", "rt_ms", "confidence_rt_ms", "confidence_p", "note")
    assert [[row[name] for name in names] for row in table("out")] == [
        ["x-007", "100", "1", "ok", "100000", "150", "0.4", "'=1+1"],
        ["x-007", "10", "0", "ok", "120000", "", "0.75", "a,b"],
        ["x-007", "1", "", "invalid", "", "", "", ""],
    ]
    (block,) = table("out", "blocks")
    summary = [block[name] for name in ("trials", "trials_ok", "accuracy", "mean_level", "mean_confidence_unit")]
    assert summary == ["3", "2", "0.5", "37", "0.575"]
    for name, columns in read_dataset(["out"]).imports["x-007"].columns.items():
        path, form = tmp_path / "out" / f"{name}.csv", Format(columns, {})
        assert columns[: len(CORE[name])] == CORE[name]
        assert path.read_bytes() == header(columns) + b"".join(map(form.line, read_rows(path, columns)))


CLASH = f"{HEAD},Accuracy\n1,1,1,1,1\n1,2,2,2,0\n1,1,2,3,0\n"
UNLIKE = f"{HEAD}\n1,0,1,1\n1,1,2,2\n1,1,1,3\n"


@pytest.mark.parametrize(
    ("text", "asks", "flags", "name", "values"),
    [
        (CLASH, "row 3: Accuracy disagrees.* 1 of 3 rows", {"correct": "accuracy"}, "correct", ["1", "0", "0"]),
        (CLASH, 'correct="stimulus"', {"correct": "stimulus"}, "correct", ["1", "1", "0"]),
        (UNLIKE, 'stimulus="CODE=RESPONSE"', {"stimulus": ["0=1", "1=2"]}, "correct", ["1", "1", "0"]),
        (
            f"{HEAD}\n1,1,1,1\n1,2,2,2\n1,2,0,3\n",
            'missing="Response=',
            {"missing": "Response=0"},
            "correct",
            ["1", "1", ""],
        ),
        (f"{HEAD},RT_dec\n1,1,1,1,90\n1,2,2,2,110\n", "seconds or milli", {"rt_unit": "ms"}, "rt_ms", ["90", "110"]),
        (f"{HEAD}\n1,1,1,3\n1,2,2,3\n", 'scale="MIN:MAX"', {"scale": "1:5"}, "confidence_unit", ["0.5", "0.5"]),
        (
            f"{HEAD}\n1,1,1,1\n1,2,2,2\n1,2,2,-99\n",
            '"-99"',
            {"missing": "Confidence=-99"},
            "confidence",
            ["1", "2", ""],
        ),
    ],
)
def test_what_could_well_be_wrong_is_asked_for(text, asks, flags, name, values):
    with pytest.raises(yoked.InputError, match=asks):
        bring(text)
    assert not Path("out").exists()
    assert column(bring(text, **flags), name) == values


def test_a_condition_within_a_session_is_a_task_and_one_between_sessions_a_condition(tmp_path):
    within = bring(f"{HEAD},Condition,Training\n1,1,1,1,a,1\n1,2,2,2,a,0\n1,2,2,9,b,0\n", scale=["1:4", "b=0:10"])
    names = ("task", "condition", "practice", "block", "confidence_unit")
    assert [[row[name] for name in names] for row in table(within)] == [
        ["a", "", "1", "1", "0"], ["a", "", "0", "2", "0.333333333333"], ["b", "", "0", "2", "0.9"],
    ]  # fmt: skip
    between = saved(tmp_path, f"{HEAD},Condition\n1,1,1,1,a\n2,2,2,2,b\n", "y.csv")
    assert column(yoked.import_data("confidence-database", between, "y"), "condition") == ["a", "b"]


def test_continuous_ratings_stay_as_given():
    result = bring(f"{HEAD}\n1,1,1,0\n1,2,2,0.3141592\n1,1,2,0.7071\n1,1,2,1\n")
    assert column(result, "confidence_unit") == ["0", "0.3141592", "0.7071", "1"]


def test_swapped_codes_and_one_participants_other_unit_are_reported_and_a_row_of_totals_is_refused():
    rows = [
        f"{who},{1 + n % 2},{2 - n % 2},{1 + n % 4},{600 if who == 3 else 0.6}" for who in (1, 2, 3) for n in range(20)
    ]
    with pytest.raises(yoked.InputError, match='row 62: "Total" starts what seems a row of totals'):
        bring("\n".join([f"{HEAD},RT_dec", *rows, "Total,1,1,2,0.6"]))
    notes = said(bring("\n".join([f"{HEAD},RT_dec", *rows])))
    assert "Only 0% of the responses are right" in notes
    assert 'over 2 minutes for participant "3"' in notes


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("a,b\n1,2\n", {}, "It needs the columns Subj_idx"),
        (f"{HEAD}\n", {}, "there is no trial"),
        (f"{HEAD}\n1,1,1,1\n1,2,2,2\nEnd of data\n", {}, 'row 4: "End of data" stands alone'),
        (f"{HEAD}\n1,1,1,1\n,2,2,2\n", {}, "row 3: subj_idx: the cell is empty"),
        (f"{HEAD}\n1,1,1,1\n1,2,2,high\n", {}, 'row 3: confidence: found "high"; expected a number'),
        (f"{HEAD},RT_dec\n1,1,1,1,850\n1,2,2,2,1.250\n", {}, 'row 3: rt_dec: found "1.250", in which the mark'),
        (f"{HEAD}\n1,1,1,1\n1,2,2,7\n", {"scale": "1:6"}, 'row 3: confidence: found "7"; the scale runs from 1 to 6'),
        (CLASH, {"correct": "accuracy", "scale": "6:1"}, "it must be above min"),
        (CLASH, {"correct": "accuracy", "scale": "six"}, "expected .TASK=.MIN:MAX"),
        (CLASH, {"correct": "accuracy", "level": "Acuracy"}, 'Did you mean "accuracy"'),
        (UNLIKE, {"stimulus": "0=1"}, 'no response is given for the stimulus "1"'),
        (UNLIKE, {"level_log": "e"}, "needs level="),
        (UNLIKE, {"map": "map.yaml"}, "^map is for csv"),
    ],
)  # fmt: skip
def test_bad_input_is_named_and_nothing_is_written(text, flags, message):
    with pytest.raises(yoked.InputError, match=message):
        bring(text, **flags)
    assert not Path("out").exists()


def test_a_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(importing, "_LIMITS", (10**6, 2))
    with pytest.raises(yoked.InputError, match="more than the limit of 2 rows"):
        bring(CLASH)


def test_nothing_is_overwritten():
    before = table(bring(CLASH, correct="accuracy"))
    with pytest.raises(yoked.InputError, match="nothing is overwritten"):
        bring(CLASH, correct="stimulus")
    assert table("out") == before


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_write_that_fails_leaves_no_folder(monkeypatch, fault):
    def write(path, data, sync):
        if path.name == "trials.csv":
            raise fault
        path.write_bytes(data)

    monkeypatch.setattr(folders, "replace_file", write)
    with pytest.raises((yoked.YokedError, KeyboardInterrupt)):
        bring(CLASH, correct="accuracy")
    assert not Path("out").exists()
