"""Windows refuses a file that another program has open, and a long path. Neither may cost a trial."""

import asyncio
import errno
import os
import sys
import time
from pathlib import Path

import pytest

import yoked
from support import folders, protocol, table, tables
from yoked.core import safe_writes as files

windows_only = pytest.mark.skipif(sys.platform != "win32", reason="only Windows refuses a file that is open")


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(time, "sleep", (waits := []).append)
    return waits


def refuse(monkeypatch, method, name, times=10**6):
    """Make a method of Path fail for a file, as it does on Windows while another program has that open."""
    real, refused = getattr(Path, method), []

    def guarded(path, *args, **kwargs):
        touched = args[0] if method == "replace" else path
        reads = method == "open" and (args[0] if args else kwargs.get("mode", "r")) in ("r", "rb")
        if touched.name == name and touched.exists() and not reads and len(refused) < times:
            refused.append(touched)
            raise PermissionError(errno.EACCES, "Access is denied", str(path))
        return real(path, *args, **kwargs)

    monkeypatch.setattr(Path, method, guarded)
    return refused


@pytest.mark.slow
@pytest.mark.parametrize(
    ("method", "name", "times"),
    [
        ("replace", "session.json", 6),
        ("replace", "trials.csv", 6),
        ("open", "journal.jsonl", 6),
        ("open", "trials.csv", 6),
        ("unlink", ".reserve", 10**6),
    ],
)
def test_a_virus_scanner_does_not_end_a_session(monkeypatch, waits, method, name, times):
    expected = tables(yoked.run(protocol(), "sim/sdt", seed=1))
    refused = refuse(monkeypatch, method, name, times)
    session = yoked.run(protocol(), "sim/sdt", seed=1)
    assert refused
    assert (session.state, tables(session)) == ("complete", expected)


def test_a_reserve_that_cannot_be_deleted_does_not_block_resuming(monkeypatch):
    session = yoked.run(protocol(), "sim/sdt")
    (session.path / ".reserve").touch()
    os.truncate(session.path / "journal.jsonl", 0)
    refuse(monkeypatch, "unlink", ".reserve")
    refuse(monkeypatch, "open", ".reserve")
    assert len(table(*yoked.resume(session))) == 4


def resuming_names_the_open_table(session):
    with pytest.raises(yoked.YokedError, match=r"[/\\]trials\.csv could not be written: .* such as Excel"):
        yoked.resume(session)
    assert not list(session.path.glob("*.new"))
    assert yoked.verify(session)


def test_a_table_that_stays_open_is_named_and_left_whole(monkeypatch, waits):
    session = yoked.run(protocol(), "sim/sdt")
    refuse(monkeypatch, "replace", "trials.csv")
    resuming_names_the_open_table(session)
    assert 2 <= sum(waits) <= 10


@windows_only
def test_a_table_that_is_really_open_is_named_and_left_whole(waits):
    session = yoked.run(protocol(), "sim/sdt")
    with (session.path / "trials.csv").open("rb"):
        resuming_names_the_open_table(session)
    assert yoked.resume(session)


def test_a_table_that_is_taken_during_a_session_cannot_end_it(monkeypatch, waits, server):
    script = server.script
    server.script = lambda request: (refuse(monkeypatch, "open", "trials.csv"), script(request))[1]
    assert len(table(yoked.run(protocol(2), "openai/gpt-4o", base_url=server.url))) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="it uses Linux's limit of 4,095 characters in place of 259")
def test_a_folder_too_deep_for_its_images_is_refused_before_the_first_trial(tmp_path):
    out = tmp_path
    while (left := 4000 - len(str(out))) > 1:
        out /= "d" * min(left - 1, 200)
    with pytest.raises(yoked.YokedError, match=r"too long for this system\. Use a folder with a shorter path"):
        yoked.run(protocol(), "sim/sdt", out=out)
    (folder,) = folders(out)
    assert (folder / "journal.jsonl").read_bytes() == b""


def test_a_long_path_that_the_system_takes_leaves_nothing_behind(tmp_path):
    try:
        (out := tmp_path / ("d" * 130) / ("d" * 130)).mkdir(parents=True)
    except OSError:
        pytest.skip("long paths are turned off")
    session = yoked.run(protocol(), "sim/sdt", out=out)
    assert {path.stem for path in (session.path / "stimuli").iterdir()} == set(session.trials["stimulus_sha256"])


def test_a_missing_folder_is_not_taken_for_a_long_path(tmp_path):
    with pytest.raises(FileNotFoundError):
        files.replace_file(tmp_path / ("d" * 130) / ("d" * 130) / "file", b"")


def test_an_event_loop_that_fails_does_not_pass_for_success(monkeypatch, server):
    def too_many(*args, **kwargs):
        raise ValueError("too many file descriptors in select()")

    monkeypatch.setattr(asyncio, "wait", too_many)
    with pytest.raises(yoked.Unfinished, match="too many file descriptors"):
        yoked.run(protocol(50), "openai/gpt-4o", base_url=server.url)
