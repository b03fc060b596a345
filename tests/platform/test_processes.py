"""Killing and locking with no POSIX signal, so that these run on Windows too."""

import subprocess
import threading

import pytest

import yoked
from support import YOKED, document, folders, saved, table, tables


@pytest.fixture
def stalled(tmp_path, server, monkeypatch):
    """A process whose session waits for the seventh reply of twelve, until the event is set."""
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    script, reached, go_on = server.script, threading.Event(), threading.Event()

    def slow(request):
        if len(server.requests) >= 7:
            reached.set()
            go_on.wait(300)
        return script(request)

    server.script = slow
    words = ["run", saved(tmp_path, document(6)), "--participant", "openai/gpt-4o", "--base-url", server.url]
    process = subprocess.Popen([*YOKED, *words, "--seed", "1"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not reached.wait(0.1):
            assert process.poll() is None
        yield process, go_on
    finally:
        go_on.set()
        process.kill()
        process.wait()


@pytest.mark.slow
def test_a_running_session_keeps_others_out_and_a_killed_one_resumes(stalled, server):
    process, go_on = stalled
    (folder,) = folders("sessions")
    with pytest.raises(yoked.YokedError, match="another process is writing here"):
        yoked.resume(folder)
    assert len(table(folder)) == 3
    process.kill()
    process.wait()
    go_on.set()
    yoked.resume(folder)
    assert len(server.requests) == 13  # only the one that was under way is asked again
    assert yoked.verify(folder)
    assert tables(folder) == tables(yoked.run("study.yaml", "openai/gpt-4o", seed=1, base_url=server.url))
