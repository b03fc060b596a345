"""Nothing depends on the locale's encoding, on line ends, or on a name that Windows forbids."""

import json
import os
import re
import subprocess
import sys

import pytest

import yoked
from support import CONFIDENCE, YOKED, document, folders, journal, table

NAME, LABEL, QUESTION = "Łucja 山田 1", "Größe ≥ 5", "Où y a-t-il plus de points — 左 ou 右?"
EVERY_JOB = f"""
import sys, warnings
from yoked.cli import main

warnings.filterwarnings("error", category=EncodingWarning, module="yoked")
for words in [
    ["check", "study.yaml"],
    ["preview", "study.yaml"],
    ["run", "study.yaml", "--participant", "sim/pixel", "--id", {NAME!a}, "--label", {LABEL!a}, "--out", "first"],
    ["run", "study.yaml", "--participant", "sim/sdt", "--yoke", "first", "--out", "second"],
    ["resume", "first"],
    ["analyze", "first", "second", "--out", "report"],
    ["export", "bids", "first", "--out", "bids"],
    ["export", "confidence-database", "first", "--out", "database"],
    ["stimuli", "matched-set", "--set", "repeats=2", "--out", "set"],
]:
    sys.argv[1:] = words
    try:
        main()
    except SystemExit as end:
        assert not end.code, words
"""


@pytest.mark.slow
def test_every_job_keeps_its_text_under_a_locale_without_utf_8(tmp_path):
    study = document(6, [{"choice": {"question": "QUESTION"}}, CONFIDENCE])
    text = json.dumps(study, indent=1).replace("QUESTION", QUESTION)
    (tmp_path / "study.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")  # as Notepad did
    narrow = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-X", "warn_default_encoding", "-c", EVERY_JOB]
    result = subprocess.run(command, capture_output=True, env={**os.environ, **narrow})
    assert result.returncode == 0, result.stderr
    (first,), (second,) = folders("first"), folders("second")
    assert {(row["participant"], row["condition"]) for row in table(first)} == {(NAME, LABEL)}
    assert ascii(QUESTION)[1:-1] in ascii(journal(second))
    assert NAME in (tmp_path / "report" / "participants.csv").read_text("utf-8")
    assert LABEL in (tmp_path / "report" / "report.html").read_text("utf-8")
    assert yoked.verify(first, second)
    written = [path for path in tmp_path.glob("*/**/*") if path.suffix in (".csv", ".tsv", ".json", ".jsonl", ".txt")]
    assert len(written) > 20
    assert [path for path in written if b"\r" in path.read_bytes()] == []


@pytest.mark.slow
def test_folders_with_any_letters_work_from_the_command_line(tmp_path):
    out = tmp_path / "Données d'Łucja (山田) & co"
    command = [*YOKED, "run", "first", "--pilot", "--participant", "sim/sdt", "--out", out]
    result = subprocess.run(command, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert result.returncode == 0, result.stderr
    assert yoked.verify(*folders(out))


@pytest.mark.parametrize("name", ["CON", "nul.txt", "a:b", 'a<b>|"?*', "dots. ", "..\\..\\up", "C:\\models\\x", "山田"])
def test_a_participants_name_gives_a_folder_that_windows_allows(tmp_path, name):
    session = yoked.run(yoked.Protocol(**document(1)), "sim/sdt", id=name, out=tmp_path)
    assert session.path.parent == tmp_path
    assert re.fullmatch(r"\d[\w-]{1,99}", session.path.name, re.ASCII)
    assert table(session)[0]["participant"].strip() == name.strip()
