"""A session survives whatever stops it."""

import contextlib
import csv
import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import yoked
from support import (
    CHOICE,
    CONFIDENCE,
    ESTIMATE,
    YOKED,
    cli,
    document,
    folders,
    lines_in,
    protocol,
    saved,
    table,
    tables,
    wait_until,
)
from yoked.core.columns import Column
from yoked.core.safe_writes import Appender
from yoked.engine.replies import Call, Reply, Token
from yoked.engine.screens import Choose
from yoked.engine.turn import Turn
from yoked.storage import tables as csv_tables
from yoked.storage.journal import line, read_journal, turn_line

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals and limits")
LONG = document(250, [CHOICE, CONFIDENCE, "feedback"], block={"repeats": 6, "after": [ESTIMATE]})


def long_run(tmp_path, **more):
    command = [*YOKED, "run", saved(tmp_path, LONG), "--participant", "sim/sdt", "--seed", "5", "--out", "my runs"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", **more)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return tables(yoked.run(yoked.Protocol(**LONG), "sim/sdt", seed=5, out=tmp_path_factory.mktemp("unbroken")))


def test_a_journal_cut_at_any_byte_reads_as_its_whole_lines(tmp_path):
    whole = (yoked.run(protocol(2, block={"after": [ESTIMATE]}), "sim/sdt").path / "journal.jsonl").read_bytes()
    cut = tmp_path / "cut.jsonl"
    cut.write_bytes(whole)
    for size in reversed(range(len(whole) + 1)):
        os.truncate(cut, size)
        found = read_journal(cut)
        assert (len(found.entries), found.size) == (whole[:size].count(b"\n"), whole[:size].rfind(b"\n") + 1)


@pytest.mark.slow
@pytest.mark.parametrize("participant", ["sim/sdt", "sim/pixel", "openai/gpt-4o"])
def test_a_cut_journal_resumes_to_the_tables_of_an_unbroken_run(tmp_path, server, participant):
    study = protocol(2, [CHOICE, CONFIDENCE, "feedback"], block={"repeats": 2, "after": [ESTIMATE]})
    source = yoked.run(study, participant, seed=1, base_url=server.url if "openai" in participant else None)
    whole = (source.path / "journal.jsonl").read_bytes()
    ends = [index + 1 for index, byte in enumerate(whole) if byte == 10]
    for size in [0, 1, *ends, *(end - 1 for end in ends), *(end - 30 for end in ends[::3])]:
        copy = shutil.copytree(source.path, tmp_path / f"cut-{size}")
        os.truncate(copy / "journal.jsonl", size)
        server.requests.clear()
        yoked.resume(copy)
        assert tables(copy) == tables(source), size
        assert all(json.loads(line) for line in (copy / "journal.jsonl").read_bytes().splitlines())
        assert len(server.requests) == whole[whole[:size].rfind(b"\n") + 1 :].count(b'"call"')
        assert yoked.verify(copy)


@pytest.mark.slow
@posix_only
def test_a_session_killed_twice_resumes_to_the_tables_of_an_unbroken_run(tmp_path, unbroken):
    process = long_run(tmp_path)
    for lines in (300, 2000):
        wait_until(lambda lines=lines: lines_in("my runs") > lines, "some trials")
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        process = subprocess.Popen([*YOKED, "resume", "my runs"], stdout=subprocess.DEVNULL)
    assert process.wait() == 0
    assert tables(*folders("my runs")) == unbroken
    assert yoked.verify(*folders("my runs"))


def finished_trials_are_readable_and_resume(message, unbroken):
    (folder,) = folders("my runs")
    assert "Traceback" not in message
    assert f"yoked resume '{folder}'" in message
    kept = tables(folder)[0]
    assert 0 < len(kept) == len(yoked.Session(folder).trials) < 1500
    assert kept == unbroken[0][: len(kept)]
    assert yoked.verify(folder).differences == ()
    yoked.resume(folder)
    assert tables(folder) == unbroken


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("sign", ["SIGINT", "SIGTERM"])
def test_an_interruption_keeps_every_finished_trial_and_says_how_to_resume(tmp_path, unbroken, sign):
    process = long_run(tmp_path, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: lines_in("my runs") > 300, "some trials")
    process.send_signal(getattr(signal, sign))
    message = process.communicate()[1]
    assert process.returncode == 130
    finished_trials_are_readable_and_resume(message, unbroken)


@pytest.mark.slow
@posix_only
def test_a_write_that_the_system_refuses_keeps_every_finished_trial(tmp_path, unbroken):
    import resource

    process = long_run(tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000)))
    message = process.communicate()[1]
    assert process.returncode == 1
    assert "could not be written: File too large" in message
    finished_trials_are_readable_and_resume(message, unbroken)


def test_on_a_full_disk_the_reserve_takes_the_last_answers(tmp_path, monkeypatch):
    flush = Appender.flush

    def full_after_two_trials(self):
        if (
            self.path.name == "journal.jsonl"
            and (self.path.parent / ".reserve").exists()
            and len(table(self.path.parent)) == 2
        ):
            raise OSError(errno.ENOSPC, "No space left on device", str(self.path))
        flush(self)

    monkeypatch.setattr(Appender, "flush", full_after_two_trials)
    with pytest.raises(yoked.Unfinished, match="No space left on device") as caught:
        yoked.run(protocol(9), "sim/sdt")
    assert len(table(caught.value.sessions[0])) == 3


@pytest.mark.slow
@posix_only
def test_two_processes_cannot_write_one_session(tmp_path, unbroken):
    process = long_run(tmp_path)
    wait_until(lambda: lines_in("my runs") > 50, "some trials")
    process.send_signal(signal.SIGSTOP)
    try:
        second = cli("resume", *folders("my runs"))
    finally:
        process.send_signal(signal.SIGCONT)
    process.communicate()
    assert (second.returncode, process.returncode) == (1, 0)
    assert "another process is writing here" in second.stderr
    assert tables(*folders("my runs")) == unbroken


def test_a_models_reply_is_synced_before_the_next_request(server, monkeypatch):
    synced, seen, fsync, script = [0], [], os.fsync, server.script

    def counting(handle):
        fsync(handle)
        for folder in folders("sessions"):
            if os.path.samestat(os.fstat(handle), (folder / "journal.jsonl").stat()):
                synced[0] = (folder / "journal.jsonl").read_bytes().count(b'"call"')

    monkeypatch.setattr(os, "fsync", counting)
    server.script = lambda request: (seen.append(synced[0]), script(request))[1]
    yoked.run(protocol(3), "openai/gpt-4o", base_url=server.url)
    assert seen == [0, 1, 2, 3, 4, 5]


@pytest.mark.slow
def test_zeros_from_a_power_cut_are_a_torn_tail_but_damage_within_is_refused(tmp_path):
    session = yoked.run(protocol(), "sim/sdt")
    path, before = session.path / "journal.jsonl", tables(session)
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:5]) + bytes(700))
    yoked.resume(session)
    assert tables(session) == before
    path.write_bytes(damaged := b"".join([*lines[:3], b"\0\0" + lines[3], *lines[4:]]))
    with pytest.raises(yoked.YokedError, match=r"journal.jsonl:4: this line is damaged"):
        yoked.resume(session)
    assert path.read_bytes() == damaged


@pytest.fixture(scope="module")
def small_session(tmp_path_factory):
    return yoked.run(protocol(2), "sim/sdt", seed=1, out=tmp_path_factory.mktemp("small")).path


@pytest.mark.slow
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_no_damage_to_a_journal_gives_a_traceback(tmp_path, small_session, data):
    copy = shutil.copytree(small_session, tmp_path / "copy", dirs_exist_ok=True)
    whole = (copy / "journal.jsonl").read_bytes()
    at = data.draw(st.integers(0, len(whole)))
    patch = data.draw(st.binary(max_size=3) | st.sampled_from([b"null", b"[", b"1e999", b"\n", b'"', b"-1"]))
    (copy / "journal.jsonl").write_bytes(whole[:at] + patch + whole[at + data.draw(st.integers(0, 5)) :])
    with contextlib.suppress(yoked.YokedError):
        if yoked.verify(copy):  # then nothing that the tables hold has changed
            assert len(read_journal(copy / "journal.jsonl").rows("trials")) == 2


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_damage_is_named_by_its_line_or_costs_no_other_entry(tmp_path, small_session, data):
    lines = (small_session / "journal.jsonl").read_bytes().splitlines(keepends=True)
    before = [entry for _, entry in read_journal(small_session / "journal.jsonl").entries]
    hit = data.draw(st.integers(0, len(lines) - 1))
    at = data.draw(st.integers(0, len(lines[hit]) - 2))
    patch = data.draw(st.binary(max_size=3).filter(lambda patch: b"\n" not in patch) | st.sampled_from([b"\0", b"1"]))
    lines[hit] = lines[hit][:at] + patch + lines[hit][at + 1 :]
    (path := tmp_path / "journal.jsonl").write_bytes(b"".join(lines))
    try:
        found = read_journal(path)
    except yoked.YokedError as error:
        assert str(error).startswith(f"{path}:{hit + 1}: ")
        return
    after = [entry for _, entry in found.entries]
    assert after[:hit] + after[hit + 1 :] == before[:hit] + before[hit + 1 :]
    assert len(after) == len(before) or (hit == len(lines) - 1 and found.torn == len(lines[hit]))


NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
TOKENS = st.builds(Token, text=st.text(), logprob=NUMBERS, alternatives=st.tuples(st.tuples(st.text(), NUMBERS)))
REPLIES = st.builds(
    Reply,
    value=st.none() | st.text() | st.sampled_from(["007", "1.0"]) | NUMBERS,
    rt_ms=st.none() | NUMBERS,
    call=st.none() | st.builds(Call, text=st.text() | st.just("}\r{\0\n"), tokens=st.tuples(TOKENS)),
)
ROWS = st.dictionaries(st.text(max_size=3), st.none() | st.booleans() | st.integers() | NUMBERS | st.text(), max_size=4)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(REPLIES, ROWS, st.binary(max_size=1), st.integers(0, 40))
def test_any_reply_and_row_read_back_as_written_whatever_a_crash_left_after_them(tmp_path, reply, row, junk, torn):
    turn = turn_line(Turn("trial 1", (Choose("?", ("a", "b"), keys=()),)), reply)
    whole = turn + line({"type": "trials", "rows": [row]})
    (path := tmp_path / "journal.jsonl").write_bytes(whole + turn[:torn] + junk.strip() * 9)
    found = read_journal(path)
    assert (found.replies(), repr(found.rows("trials")), found.size) == ([reply], repr([row]), len(whole))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("encoding", "end", "refusal"),
    [
        ("utf-8", "\r\n", None),
        ("utf-8-sig", "\n", None),
        ("utf-8", "\r\r\n\n", None),
        ("utf-8", "\r", "its lines end in CR alone"),
        ("utf-16", "\r\n", "this was saved as UTF-16"),
        ("utf-16-le", "\r", "this was saved as UTF-16"),
    ],
)
def test_a_journal_that_another_program_saved_resumes_or_is_left_as_it_is(small_session, encoding, end, refusal):
    copy = shutil.copytree(small_session, Path("copy"))
    lines = (copy / "journal.jsonl").read_text("ascii").splitlines()[:-2]
    (copy / "journal.jsonl").write_bytes(kept := "".join(text + end for text in lines).encode(encoding))
    with pytest.raises(yoked.YokedError, match=f"jsonl:1: {refusal}") if refusal else contextlib.nullcontext():
        yoked.resume(copy)
    assert (copy / "journal.jsonl").read_bytes().startswith(kept.rstrip())
    assert tables(copy) == tables(small_session)
    assert refusal or yoked.verify(copy)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.text(min_size=1) | st.sampled_from(["007", "None", "NA", "=1+1", "'=x", "-5", "-5+1", "@a", "'", "\r", "1e5"])
)
def test_any_text_reads_back_and_none_is_a_formula(tmp_path, text):
    columns = [Column("id", "text"), Column("n", "int")]
    path = tmp_path / "table.csv"
    path.write_bytes(csv_tables.header(columns) + csv_tables.Format(columns, {}).line({"id": text, "n": 1}))
    assert csv_tables.read_rows(path, columns) == [{"id": text, "n": 1}]
    with path.open(newline="", encoding="utf-8") as file:
        cell = list(csv.reader(file))[1][0]
    assert cell[0] not in "=+-@\t\r" or cell[1:].replace(".", "", 1).isdigit()
