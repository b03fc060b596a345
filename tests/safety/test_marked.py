"""A marked key, header, id and typed answer go into a whole study. Each may come out only where it belongs."""

import json
import re
import shutil
import zlib

import pandas as pd
import pytest

import yoked
from support import CHOICE, CONFIDENCE, cli_here, document, everything_under, folders, saved, table
from support.online import Client
from support.server import Say

pytestmark = pytest.mark.slow
KEY, HEADER, BODY = "MARKEDkey", "MARKEDheader", "MARKEDbody"
IDS = ["5f1e2d3c4b5a69788796a5b4", "MARKEDsona77", "A2MARKEDX9Q7ZK"]
TYPED = "MARKEDtyped@example.org"
SECRETS, PERSONAL = [KEY, HEADER, BODY], [*IDS, TYPED]


def study():
    content = document(3, [CHOICE, CONFIDENCE, {"text": {"name": "why", "question": "Why?"}}], fields={"town": {}})
    content["tasks"]["recall"] = {**content["tasks"]["dots"], "level": 9, "steps": [{"text": {"question": "What?"}}]}
    content["timeline"] += [
        {"block": {"name": "last", "tasks": ["recall"], "trials_per_task": 1}},
        {"form": {"items": [{"name": "remark", "type": "text", "question": "Any remark?"}]}},
    ]
    return content


def readable(path, content):
    if path.suffix == ".parquet":
        return pd.read_parquet(path).to_csv().encode() + content
    if path.suffix == ".pdf":
        streams = re.findall(rb"(?s)FlateDecode.*?stream\r?\n(.*?)endstream", content)
        return b"".join(zlib.decompressobj().decompress(stream).replace(b"\0", b"") for stream in streams) + content
    return content


def marks_under(folder):
    files = everything_under(folder)
    assert files
    texts = [f"{path} {readable(path, content).decode('latin-1')}".lower() for path, content in files.items()]
    return {mark for mark in SECRETS + PERSONAL for text in texts if mark.lower() in text}


def succeeds(*arguments):
    result = cli_here(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout + result.stderr


def test_each_mark_stays_where_it_belongs(serve, server, second_server, monkeypatch, tmp_path, caplog):
    file = saved(tmp_path, study())
    url = serve(file, "people").url
    for id in IDS:
        person = Client(url, id, fields={"town": TYPED})
        person.start()
        while person.step["kind"] == "turn":
            person.answer(TYPED if person.step["screens"][-1]["kind"] == "write" else None)

    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    for one in (server, second_server):
        one.script = lambda request: Say("left" if request.is_choice else "3")
    run = ["run", file, "--yoke", "people", "--out", "models", "--participant"]
    options = [
        f"--option=headers={json.dumps({'X-Lab': HEADER})}",
        f"--option=extra_body={json.dumps({'api_key': BODY})}",
    ]
    printed = succeeds(*run, "openai/gpt-4o", *options)
    printed += succeeds(*run, "openai/llava", "--base-url", second_server.url)

    def marks_sent_to(one):
        sent = json.dumps([[request.path, request.headers, request.body] for request in one.requests])
        return {mark for mark in SECRETS + PERSONAL if mark in sent}

    assert (marks_sent_to(server), marks_sent_to(second_server)) == (set(SECRETS), set())
    assert len(second_server.requests) > 20

    plan = saved(tmp_path, {"exclude": {"sessions": {"ids": [IDS[1]]}}, "resamples": 100}, "plan.yaml")
    printed += succeeds("analyze", "people", "models", "--plan", plan, "--out", "report")
    rows = table("report", "participants")
    assert len({row["participant"] for row in rows if row["participant_kind"] == "human"}) == 2
    for format in ("bids", "confidence-database", "parquet"):
        printed += succeeds("export", format, "people", "models", "--anonymise", "--out", f"shared/{format}")
        printed += succeeds("export", format, "people", "models", "--out", f"own/{format}")
    printed += succeeds("export", "bundle", "people", "models", "--plan", plan, "--out", "shared/bundle")

    assert marks_under("people") == set(PERSONAL)
    assert marks_under("own/parquet") == marks_under("own") == set(PERSONAL)
    assert marks_under("models") == marks_under("report") == marks_under("shared") == set()
    assert [mark for mark in SECRETS if mark in printed + caplog.text] == []
    assert len(folders("models")) == 6
    assert yoked.verify("models")


@pytest.mark.usefixtures("no_journal_figures")
def test_a_report_holds_no_text_that_the_plan_names_and_no_id_from_a_bare_table(serve, tmp_path):
    url = serve(study(), "people").url
    for id, typed in zip(IDS, [TYPED, HEADER], strict=False):
        person = Client(url, id, fields={"town": "Ely"})
        person.start()
        while person.step["kind"] == "turn":
            person.answer(typed if person.step["screens"][-1]["kind"] == "write" else None)
    Client(url, IDS[2]).start()
    rules = {"trials": {"where": {"response": TYPED}}, "sessions": {"ids": IDS[2]}}
    succeeds("analyze", "people", "--plan", saved(tmp_path, {"exclude": rules}, "plan.yaml"), "--out", "report")
    succeeds("analyze", "people", f"--set=exclude.trials.where.response={TYPED}", "--out", "by-flag")
    assert [row["trials"] for row in table("report", "exclusions")] == ["1"]
    (tmp_path / "bare").mkdir()
    (folder,) = (one for one in folders("people") if yoked.Session(one).info.participant.id == IDS[1])
    shutil.copy(folder / "trials.csv", "bare")
    succeeds("analyze", "bare", "--out", "of-bare")
    assert marks_under("report") == marks_under("by-flag") == marks_under("of-bare") == set()
