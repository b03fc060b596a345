"""Nothing that was recorded is lost, and nothing is recorded that did not happen."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import yoked
from support import ROOT, cli_here, column, everything_under, protocol, saved, table
from support.server import fuller_side

FAULTS = ROOT / "tests/fixtures/0.2.0-faults"


def test_a_table_with_rows_that_a_cut_journal_lacks_is_kept(server, caplog):
    folder = yoked.run(protocol(4), "openai/gpt-4o", base_url=server.url).path
    whole, journal = (folder / "trials.csv").read_bytes(), folder / "journal.jsonl"
    os.truncate(journal, journal.stat().st_size // 2)
    verified = cli_here("verify", folder).stdout
    assert ("copy the session again" in verified, "resume" in verified) == (True, False)
    cli_here("resume", folder)
    assert (folder / "trials.kept-1.csv").read_bytes() == whole
    assert "trials.kept-1.csv" in caplog.text


def test_each_edit_of_a_table_is_kept_and_a_table_that_is_only_short_is_not():
    folder = yoked.run(protocol(4), "sim/sdt").path
    path, whole = folder / "trials.csv", (folder / "trials.csv").read_bytes()
    edits = [whole.replace(b",ok,", b",sneezed,", 1), whole + b"A note.\n"]
    for content in (*edits, whole[:-30]):
        path.write_bytes(content)
        assert cli_here("resume", folder).returncode == 0
        assert path.read_bytes() == whole
    assert [kept.read_bytes() for kept in sorted(folder.glob("*.kept-*"))] == edits


def truthful(messages):
    """Picks the fuller box, explains itself, and leaves the attention check unanswered."""
    *images, question = messages[-1].parts
    if "left, right" in question:
        return fuller_side(next(part for part in images if not isinstance(part, str)))
    return "By eye." if "Why?" in str(messages[-1].parts) else "???"


def test_a_text_after_the_choice_leaves_the_points_and_the_feedback():
    session = yoked.run(FAULTS / "aside.yaml", truthful)
    assert column(session, "why_response") == ["By eye."] * 3
    assert (column(session, "feedback"), column(session, "points_total")) == (["correct"] * 3, ["1", "2", "3"])


def test_an_unanswered_attention_check_fails_though_it_expects_none():
    (row,) = table(yoked.run(FAULTS / "aside.yaml", truthful), "forms")
    assert (row["response"], row["passed"]) == ("", "0")


KILLED = """
import os, sys
import yoked.exchange.folders as folders
from yoked.cli import main

name, calls = sys.argv.pop(1), []
real = getattr(folders, name)
def dying(*arguments, **more):
    real(*arguments, **more)
    calls.append(1)
    if len(calls) == 2:
        os._exit(9)
setattr(folders, name, dying)
main()
"""


@pytest.mark.slow
@pytest.mark.parametrize("killed_in", ["replace_file", "rename"])
@pytest.mark.parametrize("command", ["export bids sessions", "import confidence-database data_x.csv"])
def test_a_command_that_was_killed_runs_again_over_its_leftovers(tmp_path, command, killed_in):
    yoked.run(protocol(2), "sim/sdt")
    rows = [f"1,{1 + n % 2},{1 + n % 2},{1 + n % 4}" for n in range(8)]
    saved(tmp_path, "\n".join(["Subj_idx,Stimulus,Response,Confidence", *rows]), "data_x.csv")
    assert subprocess.run([sys.executable, "-c", KILLED, killed_in, *command.split(), "--out", "out"]).returncode == 9
    assert everything_under("out")
    for out in ("out", "clean"):
        assert cli_here(*command.split(), "--out", out).returncode == 0
    names = [{path.relative_to(out) for path in Path(out).rglob("*")} for out in ("out", "clean")]
    assert names[0] == names[1]
    assert cli_here(*command.split(), "--out", "out").returncode == 2


def test_a_full_disk_under_a_set_is_told_in_words(tmp_path, monkeypatch):
    def full(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    shutil.copy(ROOT / "tests/fixtures/format-1/set.yaml", tmp_path)
    result = cli_here("stimuli", "set.yaml", "--out", "new", "--cores", 1)
    assert (result.returncode, "Errno" in result.stderr) == (1, False)
    assert "new: cannot be written: No space left on device" in result.stderr
    assert "The same command makes it anew" in result.stderr
