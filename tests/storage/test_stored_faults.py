"""Sessions that a fault of release 0.2.0 has marked still open. tests/safety/test_consent.py has its refusals."""

import json
import os
import shutil

import pandas as pd
import pytest

import yoked
from support import ROOT, cli_here, column, everything_under, folders, table

pytestmark = pytest.mark.usefixtures("no_journal_figures")


@pytest.fixture(autouse=True)
def _copy():
    shutil.copytree(ROOT / "tests/fixtures/0.2.0-faults", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["aside", "clash", "secret"])
def test_it_verifies(name):
    assert yoked.verify(name).differences == ()


@pytest.mark.parametrize("name", ["aside", "clash"])
def test_its_tables_are_written_again_to_the_byte(name):
    (folder,) = folders(name)
    before = {path: path.read_bytes() for path in folder.glob("*.csv")}
    for path in before:
        path.unlink()
    yoked.resume(folder)
    assert {path: path.read_bytes() for path in folder.glob("*.csv")} == before


def test_a_session_with_two_columns_of_one_name_is_yoked_to_once_the_protocol_renames_its_own():
    (folder,) = folders("clash")
    with pytest.raises(yoked.InputError, match='the column "signed_error" is already used'):
        yoked.run(folder, "sim/sdt", yoke=folder)
    factor = {"set": "steps.number.ms", "values": {"short": 100, "long": 200}}
    model = yoked.run(folder, "sim/sdt", yoke=folder, set={"fields": {}, "tasks.dots.factors": {"time": factor}})
    assert column(model, "stimulus_sha256") == column(folder, "stimulus_sha256")
    assert column(model, "time") == column(folder, "signed_error")


def test_a_model_yoked_to_a_session_without_its_points_gets_its_own():
    model = yoked.run("aside.yaml", "sim/sdt", yoke=folders("aside")[0], options={"d_prime": 50})
    assert (column(*folders("aside"), "points_total")[-1], column(model, "points_total")[-1]) == ("0", "3")


def test_a_displaced_column_is_read_under_its_own_name_and_the_users_beside_it():
    stored = table(*folders("clash"))
    yoked.export_data("parquet", "clash", "out")
    exported = pd.read_parquet("out/trials.parquet")
    assert exported["own_read_as"].tolist() == [row["read_as"] for row in stored]
    assert exported["read_as"].fillna("").tolist() == [row["yoked_read_as"] for row in stored]
    assert len(yoked.analyze("clash").tables["participants"]) == 1


@pytest.mark.slow
@pytest.mark.parametrize("command", ["analyze", "export bids", "export parquet"])
def test_a_stored_secret_reaches_no_report_or_export(command):
    assert b"MARKED" in (folders("secret")[0] / "session.json").read_bytes()
    assert cli_here(*command.split(), "secret", "--out", "out").returncode == 0
    assert [path for path, content in everything_under("out").items() if b"MARKED" in content] == []


def test_a_session_with_a_stored_secret_resumes_with_it_and_then_holds_it_no_more(server):
    (folder,) = folders("secret")
    os.truncate(folder / "journal.jsonl", 2000)
    (session,) = yoked.resume(folder, base_url=server.url)
    assert (session.state, "MARKED-header" in server.requests[0].headers.values()) == ("complete", True)
    assert [path for path, content in everything_under("secret").items() if b"MARKED" in content] == []


def test_a_session_that_lost_its_points_is_owed_them_and_is_pooled_with_no_later_one():
    (old,) = folders("aside")
    assert yoked.status("aside").table["points"].tolist() == [column(old, "correct").count("1")] != [0]
    new = yoked.Session(shutil.copytree(old, "new"))
    record = json.loads((new.path / "session.json").read_bytes()) | {"session": "later", "revision": 2}
    (new.path / "session.json").write_text(json.dumps(record), encoding="utf-8")
    analysis = yoked.analyze([old, new], set={"pool": "protocol"})
    assert sum("without its feedback and points" in arm for arm in analysis.tables["participants"]["arm"]) == 1
    assert "took away the feedback and the points" in str(analysis)
