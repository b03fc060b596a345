"""What release 0.2.0 added to stored work opens whole. The fixtures are never made anew."""

import json
import shutil
from pathlib import Path

import pytest

import yoked
from support import ROOT, column, folders, need_modules, table
from support.online import Client

FIXTURES = ROOT / "tests/fixtures/0.2.0"


@pytest.fixture(autouse=True)
def _copy():
    shutil.copytree(FIXTURES, ".", dirs_exist_ok=True)


def online(id):
    (found,) = (one for one in map(yoked.Session, folders("online")) if one.info.participant.id == id)
    return found


def test_a_model_and_the_person_to_whom_it_was_yoked_saw_the_same():
    assert yoked.verify(online("scripted"), *folders("models")).differences == ()


def test_the_transcript_keeps_its_thinking_and_how_each_reply_was_read():
    replies = yoked.Session(*folders("models")).replies
    assert replies["thinking"].dropna().tolist() == ["Maybe left, maybe right."]
    assert (replies["read_as"] == "restated").sum() == 1


def test_a_new_server_lets_the_person_who_stopped_go_on_in_the_same_browser():
    need_modules("starlette", "uvicorn")
    before = column(online("halfway"), "stimulus_sha256")
    with yoked.serve("protocol.yaml", "online", port=0, seed=1, options={"key_check": False}) as server:
        Client(server.url, "halfway", token="a" * 32).play()
    after = column(online("halfway"), "stimulus_sha256")
    assert (len(before), len(after), after[:1]) == (1, 6, before)
    assert sorted(yoked.status("online").table["state"]) == ["declined", "done", "done"]


@pytest.mark.slow
def test_a_study_is_not_run_again_and_its_analysis_has_every_table_and_column():
    journals = {path: path.read_bytes() for path in Path("study").rglob("journal.jsonl")}
    tables = yoked.study("study.yaml", "study").analysis.tables
    assert {path: path.read_bytes() for path in Path("study").rglob("journal.jsonl")} == journals
    promised = json.loads(Path("tables.json").read_bytes())
    # The changelog's upgrade step: a rated task has its Weber fraction on request.
    asked = yoked.analyze("study", plan={"primary": "weber"}).tables["participants"]
    tables = {**tables, "participants": tables["participants"].join(asked.filter(like="weber"))}
    assert {name: [one for one in columns if one in tables[name]] for name, columns in promised.items()} == promised
    assert "Sources" in set(tables["arms"]["arm"])


def test_a_run_that_had_made_no_folder_is_resumed_whole():
    assert sorted((one.info.seed, len(one.trials)) for one in yoked.resume("planned")) == [(1, 2), (2, 2)]


def test_an_import_opens_and_its_map_still_makes_it():
    found = yoked.analyze("imported").tables["participants"]
    assert found[["participant", "trials", "accuracy"]].to_numpy().tolist() == [["Łucja", 3, 0.5]]
    made = yoked.import_data("csv", "source.csv", "again", map="map.yaml")
    assert all(old.items() <= new.items() for old, new in zip(table("imported"), table(made.path), strict=True))
