"""A bundle, and any export with a plan, gives the sessions' results, and tells nothing of who took part."""

import json
import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import yoked
from support import CHOICE, CONFIDENCE, ESTIMATE, ROOT, cli_here, document, everything_under, saved, table
from support.recasting import recast
from yoked.adapters.simulated.forms import Respondent
from yoked.analysis.data.dataset import read_dataset
from yoked.analysis.report import drawing
from yoked.core.errors import no_such
from yoked.exchange import anonymity

pytestmark = pytest.mark.slow
RECRUITED = "5f1e2d3c4b5a69788796a5b4"
PEOPLE = ["P01", "P02", "p003", "P04", "P05", RECRUITED, "P07", "Wilma"]
ITEMS = [
    {"name": "agrees", "type": "consent", "question": "Go on? Ask lab@example.org.", "options": ["yes", "no"]},
    {"name": "check", "question": "Pick often.", "expect": "often"},
    *({"name": f"q{number}", "question": f"Item {number}", "scale": "worry"} for number in (1, 2, 3)),
]
FIELDS = {name: {"type": kind, "required": False} for name, kind in [("age", "int"), ("shoe", "int"), ("town", "text")]}
PLAN = """
description: P02 told us of a migraine.
exclude:
  sessions: {ids: [P02], withdrew: [Wilma]}  # Wilma moved to Ulm
  trials: {first: 1, where: {participant: [Ute, Nemo], town: Ulm-7, remark: I cheated}}
names: {hf//home/hedwig/net: Local}
contrasts:
  - {of: Local, against: [human, small]}
  - {of: [sim/sdt, P01 replayed], against: [human, small], measures: accuracy}
covariates: [worry]
controls: [age]
"""
TRACES = [
    *PEOPLE, "Declan", "Ute", "Nemo", "Ulm", "migraine", "cheated", "tired", "example.org", "hedwig", "90817",
    "old.csv",
]  # fmt: skip


@pytest.fixture(scope="module")
def undrawn():
    """Figures take most of a report's time, and none is looked at here."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drawing, "files", lambda panels, size, mark, *formats: [b""] * len(formats))
        yield


@pytest.fixture(scope="module")
def lab(tmp_path_factory, undrawn):
    """People with fields and forms, two arms yoked to them, an import, and those who may not count."""
    home = tmp_path_factory.mktemp("lab")
    content = document(24, [CHOICE, CONFIDENCE], block={"after": [ESTIMATE]}, fields=FIELDS)
    content["timeline"].insert(0, {"form": {"options": ["never", "sometimes", "often"], "items": ITEMS}})
    file = saved(home, content)

    def run(out, **more):
        return yoked.run(file, "sim/sdt", out=home / out, options={"sensitivity": 0.08}, progress=False, **more)

    for number, id in enumerate(PEOPLE, 1):
        fields = {"age": 20 + number**2 % 11, "shoe": 90817, "town": f"Ulm-{number}"}
        person = run("people", id=id, seed=number, fields=fields)
        if number in (1, 2, 3, 4, 8):
            run("replays", yoke=person.path, seed=20 + number, label="P01 replayed")
            recast(run("models", yoke=person.path, seed=40 + number), "model", "hf//home/hedwig/net")
        recast(person, "human", "psychopy")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Respondent, "answer", lambda *given: "no")
        recast(run("people", id="Declan", seed=9), "human", "psychopy")
    rows = [
        f"{who},{n % 2},{n // step % 2},{1 + n % 4},{'I cheated' if n == 5 else 'tired'}"
        for step, who in enumerate(["Max", "Ute", "Jon", "Eva"], 1)
        for n in range(step, 30)
    ]
    source = saved(home, "\n".join(["Subj_idx,Stimulus,Response,Confidence,Remark", *rows]), "data_old.csv")
    yoked.import_data("confidence-database", source, home / "imported")
    paths, plan = [home / name for name in ("replays", "people", "models", "imported")], saved(home, PLAN, "plan.yaml")
    return paths, plan, yoked.analyze(paths, plan=plan, out=home / "report")


@pytest.fixture(scope="module")
def bundle(lab):
    paths, plan, _ = lab
    result = cli_here("export", "bundle", *paths, "--plan", plan, "--out", plan.parent / "bundle")
    assert "gives the same numbers as the sessions do" in result.stdout, result.stderr
    return plan.parent / "bundle"


def in_new_labels(text):
    return text.replace("P01 replayed", "condition-001").replace("hf//home/hedwig/net", "hf/local-001")


def test_the_readmes_command_gives_the_findings_and_the_papers_tables(lab, bundle, monkeypatch):
    for path, content in everything_under(bundle).items():
        (copy := Path("copy", path.relative_to(bundle))).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    monkeypatch.chdir("copy")
    (command,) = re.findall(r"(?m)^    yoked (.*)", Path("README.md").read_text(encoding="utf-8"))
    assert cli_here(*shlex.split(command)).returncode == 0
    theirs = lab[2].report.parent
    papers = [path.relative_to(theirs) for path in theirs.glob("paper/*.tex")]
    assert len(papers) > 3
    for name in ("findings.csv", "arms.csv", "contrasts.csv", "associations.csv", *papers):
        expected = in_new_labels((theirs / name).read_text(encoding="utf-8"))
        assert Path("report", name).read_text(encoding="utf-8") == expected, name
    assert table("report/pooled") == table(".", without=["remark"])
    assert len(read_dataset(".").trials) == len(table("."))  # the report inside it is not read again


def test_a_bundle_tells_of_nobody_and_lacks_those_who_declined_or_withdrew(lab, bundle):
    files = everything_under(bundle)
    text = " ".join(f"{path.relative_to(bundle)} {content.decode()}" for path, content in files.items())
    traces = [*TRACES, str(bundle.parent), *read_dataset(lab[0]).sessions]
    assert [trace for trace in traces if re.search(rf"(?i)(?<![\w.]){re.escape(trace)}(?![a-z])", text)] == []
    people = pd.read_csv(bundle / "participants.csv")
    assert people["participant_kind"].value_counts().to_dict() == {"human": 7 + 4, "model": 4, "simulated": 4}
    assert people["excluded_as"].value_counts().to_dict() == {"named in the plan": 1, "yoked to an excluded session": 2}
    assert sorted(people["age"].dropna()) == sorted(20 + number**2 % 11 for number in range(1, 8))
    assert "shoe" not in people
    dictionary = {(row["file"], row["column"]) for row in table(bundle, "dictionary") if row["meaning"]}
    names = ("trials", "blocks", "participants")
    assert dictionary == {(f"{name}.csv", column) for name in names for column in table(bundle, name)[0]}


def test_a_bundles_protocol_keeps_its_words_and_runs(bundle):
    assert "Go on? Ask (withheld)" in (bundle / "protocols/small.yaml").read_text(encoding="utf-8")
    assert len(yoked.run(bundle / "protocols/small.yaml", "sim/sdt", out="again").trials) == 24


def test_a_report_has_the_pooled_tables_with_the_rows_that_it_analysed(lab):
    folder, scored = lab[2].report.parent / "pooled", lab[2].tables["participants"]
    trials = pd.read_csv(folder / "trials.csv").query("analysed == 1")
    found = trials.groupby(["arm", "session"])["correct"].agg(["size", "mean"])
    expected = scored.set_index(["arm", "session"]).sort_index()
    assert found["size"].to_dict() == expected["trials"].to_dict()
    assert found["mean"].to_dict() == pytest.approx(expected["accuracy"].dropna().to_dict(), abs=1e-9)
    text = b" ".join(everything_under(folder).values()).decode()
    assert [trace for trace in (RECRUITED, "Wilma", "Ulm", "tired", "cheated") if trace in text] == []


@pytest.mark.parametrize(("format", "anonymise"), [("bids", True), ("parquet", False)])
def test_another_export_brings_its_plan_too(lab, format, anonymise):
    paths, plan, expected = lab
    export = yoked.export_data(format, paths, "export", plan=plan, anonymise=anonymise)
    rename = in_new_labels if anonymise else str
    assert list(yoked.analyze(export).tables["findings"]["text"]) == list(
        map(rename, expected.tables["findings"]["text"])
    )
    assert not any(b"Wilma" in content for content in everything_under("export").values())


@pytest.mark.parametrize("rules", [{"sessions": {"ids": "p003"}}, {"trials": {"where": {"participant": "P02"}}}])
def test_a_plan_in_the_old_names_is_refused_and_excludes_no_stranger(bundle, rules):
    with pytest.raises(yoked.InputError, match=r'"(p003|P02)" is not in this export, which was anonymised. Export'):
        yoked.analyze(bundle, plan={"exclude": rules})


@pytest.mark.parametrize("id", ["Wilma", "Declan"])
def test_no_label_names_a_person_who_withdrew_or_declined(lab, undrawn, id):
    plan = {"exclude": {"sessions": {"withdrew": "Wilma"}}, "names": {"hf//home/hedwig/net": f"Without {id}"}}
    yoked.export_data("parquet", lab[0], "out", plan=plan, anonymise=True)
    assert [path for path, content in everything_under(Path("out")).items() if id.encode() in content] == []


def test_a_kept_column_does_not_name_a_person_who_withdrew():
    pairs = [("ZQ7a", "ZQ7b"), ("ZQ7b", "ZQ7a")]
    rows = [f"{who},{n % 2},{n // 3 % 2},{1 + n % 4},with {other}" for who, other in pairs for n in range(30)]
    source = saved(Path(), "\n".join(["Subj_idx,Stimulus,Response,Confidence,Partner", *rows]), "data_pairs.csv")
    yoked.import_data("confidence-database", source, "data")
    plan = {"exclude": {"sessions": {"withdrew": "ZQ7b"}}}
    yoked.export_data("parquet", "data", "out", plan=plan, anonymise=True, keep="partner")
    assert set(pd.read_parquet("out/trials.parquet")["partner"]) == {"withheld-partner-001"}


def test_a_withdrawal_of_nobody_is_refused(lab):
    with pytest.raises(yoked.InputError, match=r'withdrew: .* "Wilmer". Did you mean "Wilma"'):
        yoked.export_data("bundle", lab[0], "out", plan={"exclude": {"sessions": {"withdrew": "Wilmer"}}})
    assert not Path("out").exists()


def test_an_id_without_its_zeros_suggests_that_person():
    assert no_such("participant", "P3", ["P03", "P13", "P23"]).endswith('Did you mean "P03"?')


def test_an_arm_that_is_named_after_a_person_is_renamed_with_a_note(lab):
    people = lab[0][1]
    arm = yoked.analyze(people).tables["arms"]["arm"][0]
    notes = yoked.export_data("bundle", people, "out", plan={"names": {arm: "All but P01"}}).notes
    assert 'The arm "All but P01" could identify someone, and has a new name.' in notes
    assert "P01" not in Path("out/plan.yaml").read_text(encoding="utf-8")


def test_a_study_keeps_its_factors_and_its_plan():
    study = ROOT / "tests/fixtures/0.2.0/study"
    expected, found = yoked.analyze(study), yoked.analyze(yoked.export_data("parquet", study, "out", anonymise=True))
    for name in ("findings", "effects"):
        pd.testing.assert_frame_equal(found.tables[name], expected.tables[name], check_exact=True)
    assert json.loads(Path("out/yoked-export.json").read_bytes())["study"]["file"] is None


def test_a_bundle_that_gave_other_numbers_would_be_reported(lab, monkeypatch):
    monkeypatch.setattr(anonymity, "in_new_names", lambda plan, *more: type(plan).model_validate({}))
    with pytest.raises(yoked.YokedError, match=r"does not give the sessions' numbers in .*arms\.csv"):
        yoked.export_data("bundle", lab[0][3], "out", plan={"exclude": {"sessions": {"ids": "Ute"}}})


def test_a_bundle_carries_conditions_derived_columns_and_effects(tmp_path):
    rows = saved(
        tmp_path, "word,answer,kind\ncat,yes,short\nxq,no,short\ngiraffe,yes,long\nxqzzvw,no,long\n", "rows.csv"
    )
    step = {"choice": {"question": "Is {word} a word?", "options": ["yes", "no"], "target": "answer"}}
    content = {"name": "words", "tasks": {"words": {"conditions": str(rows), "steps": [step]}}}
    content["timeline"] = [{"block": {"tasks": ["words"], "trials_per_task": 48}}]
    session = yoked.run(saved(tmp_path, content), "sim/sdt", seed=1, out="sessions")
    plan = {"derive": {"after": {"changed": "kind"}}, "effects": [{"of": "accuracy", "by": ["kind", "after"]}]}
    yoked.export_data("bundle", session, "out", plan=plan)
    assert "after" in " ".join(yoked.analyze("out").tables["findings"]["text"])
    assert not any(b"rows.csv" in content for content in everything_under("out").values())
    again = yoked.run("out/protocols/words.yaml", "sim/sdt", seed=1, out="again")
    assert again.trials["word"].tolist() == session.trials["word"].tolist()
