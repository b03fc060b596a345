"""Exports of people, models, simulated observers and imported data together."""

import csv
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import yoked
from support import CHOICE, CONFIDENCE, ESTIMATE, ROOT, cli_here, missing, protocol, saved, table
from support.lab import Lab
from support.recasting import recast
from yoked.analysis.data.dataset import read_dataset

FORMATS = ("bids", "confidence-database", "parquet")
NOTE = 'one\ttwo\nthree "3" \\t'
SOURCE = [
    ["Subj_idx", "Stimulus", "Response", "Confidence", "RT_dec", "Email", "Born", "Response_time", "Note"],
    ["Quirin", 1, 1, 1, 0.5, "quirin@example.org", 19870412, "slow", NOTE],
    ["Quirin", 2, 1, 4, 0.7, "quirin@example.org", 19870412, "slow", "n/a"],
    ["Quirin", 2, 2, 3, 0.6, "quirin@example.org", 19870412, "slow", "=1+1"],
]
TRACES = ("Zoë", "Zoe", "Quirin", "example.org", "19870412", "Ulmenweg", "postcode", "90817263", "2024-05-01", "hedwig")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Nine sessions of 8 trials, and an imported one of 3."""
    home = tmp_path_factory.mktemp("study")
    out = home / "all"
    fields = {"street": {"required": False}, "postcode": {"type": "int", "required": False}}
    steps = [CHOICE, CONFIDENCE, {"feedback": {}}]
    plan = protocol(8, steps, block={"after": [ESTIMATE]}, fields=fields, name="small study")

    def run(seed, **more):
        return yoked.run(plan, "sim/sdt", seed=seed, out=out, options={"sensitivity": 0.05}, **more)

    first = run(1, id="Zoë K.", fields={"street": "Ulmenweg", "postcode": "90817263"})
    people = [first, run(2, continue_from=first.path), run(3, id="zoe-k"), run(4, id="zoe-k", label="Zoe K again")]
    people += [run(5), run(6)]
    model = yoked.run(plan, "sim/sdt", yoke=first.path, out=out)
    local = run(7)
    run(8, id="=观察者")
    for person in people:
        recast(person, "human", "psychopy")
    recast(model, "model", "openai/gpt-4o")
    recast(local, "model", "hf//home/hedwig/net")
    with (home / "Quirin_2024-05-01.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(SOURCE)
    yoked.import_data("confidence-database", home / "Quirin_2024-05-01.csv", out / "imported")
    return out


def tsv(path):
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def validate(folder):
    program = shutil.which("bids-validator-deno", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if not program:
        missing("bids-validator-deno is not installed")
    command = [program, folder, "--format", "json", "--max-rows", "-1"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=200)
    issues = json.loads(result.stdout)["issues"]["issues"]
    return result.returncode, {issue["code"] for issue in issues if issue["severity"] == "error"}, issues


@pytest.mark.slow
@pytest.mark.parametrize("anonymise", [False, True])
def test_the_bids_export_passes_the_validator(study, anonymise):
    out = yoked.export_data("bids", study, "out", anonymise=anonymise).path
    code, errors, issues = validate(out)
    assert (code, errors) == (0, set())
    # What only the researcher can add: authors, a licence, the institution.
    assert {issue["code"] for issue in issues} <= {
        "NO_AUTHORS",
        "TOO_FEW_AUTHORS",
        "JSON_KEY_RECOMMENDED",
        "SIDECAR_KEY_RECOMMENDED",
    }
    if not anonymise:  # the validator does read these files
        with next(out.glob("sub-*/*/beh/*.tsv")).open("a", encoding="utf-8") as file:
            file.write("too\tfew\n")
        assert validate(out)[1] == {"TSV_EQUAL_ROWS"}


@pytest.mark.slow
def test_the_validator_accepts_the_events_of_new_sessions_and_of_a_stored_one(monkeypatch):
    steps = [{"fixation": {"ms": 100}}, CHOICE, CONFIDENCE]
    lab = Lab(monkeypatch, person=lambda turn: [(0.4, "f"), (0.41, "3")])
    lab.run(protocol(2, steps, block={"clock": {"every_ms": 2000}, "repeats": 2}))
    lab.run(protocol(2, steps, name="unclocked"))
    stored = ROOT / "tests/fixtures/0.2.0/online"
    out = yoked.export_data("bids", ["sessions", stored], "out", anonymise=True).path
    files = sorted(out.glob("sub-*/*/beh/*_events.tsv"), key=lambda path: path.name.partition("task-")[2])
    endings = [path.name.partition("task-")[2].removesuffix("_events.tsv") for path in files]
    assert list(dict.fromkeys(endings)) == ["small_acq-noclock", "small_run-1", "small_run-2", "storedtoo", "unclocked"]
    assert {"choose", "choose_response"} <= set(tsv(files[3])["trial_type"])
    code, errors, issues = validate(out)
    assert (code, errors) == (0, set())
    assert {issue["code"] for issue in issues if "events" in issue.get("location", "")} <= {"SIDECAR_KEY_RECOMMENDED"}
    files[1].write_text(files[1].read_text("utf-8").replace("\n0\t", "\nsoon\t"), "utf-8")
    assert validate(out)[1] == {"TSV_VALUE_INCORRECT_TYPE"}


def test_bids_keeps_every_trial_under_its_own_participant_and_visit(study):
    out = yoked.export_data("bids", study, "out").path
    people = tsv(out / "participants.tsv").set_index("participant_id")
    assert sorted(zip(people["participant"], people["participant_kind"], people["species"], strict=True)) == [
        ("'=观察者", "simulated", "n/a"),
        ("Quirin", "human", "homo sapiens"),
        ("Zoë K.", "human", "homo sapiens"),
        ("hf//home/hedwig/net", "model", "n/a"),
        ("openai/gpt-4o", "model", "n/a"),
        ("psychopy", "human", "homo sapiens"),
        ("psychopy", "human", "homo sapiens"),
        ("zoe-k", "human", "homo sapiens"),
    ]
    assert people.index.str.lower().is_unique
    files = {path: tsv(path) for path in out.glob("sub-*/*/beh/*.tsv")}
    sources = {rows[0]["session"]: rows for rows in map(table, study.glob("[!.]*"))}
    assert sorted(rows["session"][0] for rows in files.values()) == sorted(sources)
    for path, rows in files.items():
        theirs = sources[rows["session"][0]]
        assert rows["response"].tolist() == [row["response"] for row in theirs]
        assert people["participant"][path.parts[-4]] == theirs[0]["participant"]
        assert path.parts[-3] == f"ses-{theirs[0]['visit']}"
        sidecar = json.loads((out / f"{re.search('task-[^_]+', path.name)[0]}_beh.json").read_text(encoding="utf-8"))
        assert all(sidecar[name]["Description"] for name in rows)
        if theirs[0]["participant_kind"] == "model":
            assert set(rows["response_time"]) == {"n/a"}
    (imported,) = (rows for rows in files.values() if "note" in rows)
    assert imported["note"].tolist() == ['one\\ttwo\\nthree "3" \\\\t', "n\\/a", "'=1+1"]
    assert imported[["response_time", "yoked_response_time"]].iloc[0].tolist() == ["0.5", "slow"]
    assert (tsv(out / "derivatives/yoked/blocks.tsv")["estimate"] != "n/a").sum() == 9


def everything(folder):
    """Each file's name and bytes. Parquet is compressed, so its cells and its header are read as well."""
    for path in folder.rglob("*"):
        yield str(path.relative_to(folder))
        if path.is_file():
            yield path.read_bytes().decode("utf-8", "replace")
        if path.suffix == ".parquet":
            yield f"{pq.read_table(path).to_pylist()} {pq.read_schema(path).metadata}"


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_an_anonymous_export_holds_no_name_date_or_field(study, format):
    infos = [json.loads(path.read_text(encoding="utf-8")) for path in study.glob("*/session.json")]
    ids = [info["session"] for info in infos]
    traces = [*TRACES, "观察者", *ids, *(id[:8] for id in ids)]
    plain = "\n".join(everything(yoked.export_data(format, study, "plain").path)).casefold()
    assert [trace for trace in traces if trace.casefold() not in plain] == []
    result = yoked.export_data(format, study, "out", anonymise=True)
    text = "\n".join(everything(result.path)).casefold()
    traces += [*(info["created"][:10] for info in infos), str(study.parent)]
    assert [trace for trace in traces if trace.casefold() in text] == []
    assert (result.trials, "simulated" in text) == (75, True)


@pytest.mark.slow
def test_yoked_pairs_and_visits_still_join_without_names(study):
    result = cli_here("export", "parquet", study, "--out", "out", "--anonymise", "--keep", "note")
    assert '"born", "email", "postcode", "response_time", "street"' in result.stdout, result.stderr
    trials, blocks = pd.read_parquet("out/trials.parquet"), pd.read_parquet("out/blocks.parquet")
    model = trials[trials["adapter"] == "openai/gpt-4o"]
    source = trials[trials["session"] == model["yoked_to"].iloc[0]]
    assert source["stimulus_sha256"].tolist() == model["stimulus_sha256"].tolist()
    assert trials[trials["participant"] == source["participant"].iloc[0]]["visit"].value_counts().to_dict() == {
        1: 8,
        2: 8,
    }
    assert (trials["session"].nunique(), trials["participant"].nunique(), trials["note"].count()) == (10, 8, 3)
    assert blocks.set_index("session")["accuracy"].to_dict() == pytest.approx(
        trials.groupby("session")["correct"].mean().to_dict()
    )


def test_parquet_keeps_the_declared_types_and_explains_each_column(study):
    out = yoked.export_data("parquet", [study], "out").path
    schema, read = pq.read_schema(out / "trials.parquet"), read_dataset([study])
    types = {
        name: str(schema.field(name).type) for name in ("participant", "postcode", "correct", "level", "staircase")
    }
    assert list(types.values()) == ["string", "int64", "bool", "double", "string"]
    for name in ("trials", "blocks"):
        pd.testing.assert_frame_equal(pd.read_parquet(out / f"{name}.parquet"), getattr(read, name))
    explained = {(row["file"], row["column"]) for row in table(out, "dictionary") if row["meaning"]}
    assert explained == {(path.name, name) for path in out.glob("*.parquet") for name in pq.read_schema(path).names}
    assert NOTE in pd.read_parquet(out / "trials.parquet")["note"].dropna().tolist()


def test_the_database_export_has_its_columns_and_a_file_for_each_kind_of_participant(study):
    out = yoked.export_data("confidence-database", study, "out").path
    assert sorted(path.stem for path in out.glob("data_*")) == [
        "data_Quirin_2024-05-01",
        "data_small-study",
        "data_small-study_model_hf-home-hedwig-net",
        "data_small-study_model_openai-gpt-4o",
        "data_small-study_simulated_sim-sdt",
    ]
    people = pd.read_csv(out / "data_small-study.csv")
    assert list(people)[:7] == ["Subj_idx", "Stimulus", "Response", "Confidence", "RT_dec", "RT_conf", "Accuracy"]
    assert (set(people["Subj_idx"]), set(people["Stimulus"]), people["RT_dec"][0]) == ({1, 2, 3, 4}, {1, 2}, 0.4005)
    readme = (out / "readme_small-study.txt").read_text(encoding="utf-8")
    assert all(f"\n{name}: " in readme for name in people)
    assert "task dots: 1 = left, 2 = right." in readme
    assert "1 to 6 in steps of 1; ordinal" in readme


def test_the_database_export_comes_back_by_the_command_in_its_readme(study, monkeypatch):
    from typer.testing import CliRunner

    from yoked.cli import app

    monkeypatch.chdir(yoked.export_data("confidence-database", study, "out").path)
    for readme in Path().glob("readme_*"):
        result = CliRunner().invoke(app, shlex.split(readme.read_text(encoding="utf-8").splitlines()[-1])[1:])
        assert result.exit_code == 0, result.output
    before, after = read_dataset([study]).trials, read_dataset(["."]).trials
    assert after["session"].nunique() == 10
    before = before.sort_values(["session", "trial"], ignore_index=True)
    after = after.sort_values(["source_session", "trial"], ignore_index=True)
    same = [
        "participant_kind",
        "condition",
        "block",
        "trial",
        "task",
        "practice",
        "level",
        "correct",
        "status",
        "rt_ms",
    ]
    same += ["confidence", "confidence_unit", "confidence_p", "feedback"]
    pd.testing.assert_frame_equal(after[same], before[same])
    for name in ("response", "correct_response"):
        assert after[name].tolist() == before[name].replace({"left": "1", "right": "2"}).tolist()


def test_missed_trials_practice_and_a_probability_scale_survive_the_database_form(tmp_path):
    data = saved(tmp_path, "who,ok,sure,warm,why\nA,1,60,1,\nA,,,0,refused\nA,0,75,0,\n", "d.csv")
    keys = "participant: who\ncorrect: ok\npractice: warm\nno_response: why\n"
    keys += "confidence: {column: sure, scale: {min: 50, max: 100, probability: [0.5, 1]}}"
    out = yoked.export_data(
        "confidence-database", yoked.import_data("csv", data, "in", map=saved(tmp_path, keys)), "out"
    )
    readme = (out.path / "readme_d.txt").read_text(encoding="utf-8")
    assert "--scale=d=50:100:1 --probability=d=0.5:1" in readme
    back = yoked.import_data(
        "confidence-database", out.path / "data_d.csv", "back", scale="d=50:100:1", probability="d=0.5:1"
    )
    assert [[row[name] for name in ("practice", "status", "correct", "confidence_p")] for row in table(back)] == [
        ["1", "ok", "1", "0.6"], ["0", "refused", "", ""], ["0", "ok", "0", "0.75"],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("format", "more", "message"),
    [
        ("bdis", {}, 'Did you mean "bids"'),
        ("bids", {"keep": "note"}, "keep is for anonymise"),
        ("bids", {"anonymise": True, "keep": "participant"}, 'no stripped column "participant"'),
    ],
)
def test_a_bad_export_is_refused_and_writes_nothing(study, format, more, message):
    with pytest.raises(yoked.InputError, match=message):
        yoked.export_data(format, study, "out", **more)
    assert not Path("out").exists()


@pytest.mark.slow
def test_the_databases_response_is_the_one_that_was_rated():
    second = {"choice": {"question": "Again?", "name": "second"}}
    options = {"d_prime": 0.5, "new_look": 1}
    session = yoked.run(protocol(30, [CHOICE, second, CONFIDENCE], 10), "sim/sdt", seed=1, options=options)
    yoked.export_data("confidence-database", session, "out")
    found, trials = pd.read_csv(next(Path("out").glob("data_*.csv"))), session.trials
    assert (trials["response"] != trials["second_response"]).any()
    assert found["Response"].tolist() == trials["second_response"].map({"left": 1, "right": 2}).tolist()
    assert found["Accuracy"].tolist() == trials["second_correct"].tolist()
    assert found["Unrated_response"].tolist() == trials["response"].tolist()
