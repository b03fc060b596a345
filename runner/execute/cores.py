"""Sharing hosted sessions among this machine's cores, where so many go at once that they could fill one.

Each further process runs this module. It reads its job from stdin, writes its progress to stdout, and stops as soon as
stdin ends. So it never outlives the command, however that is ended.
"""

import contextlib
import gc
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from yoked.core.arguments import current_spelling, spelled
from yoked.core.registry import own_kinds
from yoked.runner.execute.drivers import Failures, drive_all, portable
from yoked.runner.execute.shared_loop import model_of
from yoked.runner.participants import is_hosted, members
from yoked.runner.progress import Progress
from yoked.storage.folder import Participant

SESSIONS_A_CORE = 100
"""With replies of a second, so many keep about half a core busy."""
_REPORT_EVERY_S = 0.3


@dataclass
class _Share:
    concurrency: int
    sessions: dict[Path, Participant] = field(default_factory=dict)


def drive_on_cores(sessions: Mapping[Path, Participant], progress: Progress, concurrency: int) -> Failures:
    """As `drive_all` with `share`. If a further process fails, this one finishes its sessions."""
    own, *others = _shares(sessions, concurrency)
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(contextlib.closing(_Worker(share, progress))) for share in others]
        failures = drive_all(own.sessions, progress, own.concurrency, share=True)
        for share, worker in zip(others, workers, strict=True):
            if (theirs := worker.failures()) is None:
                theirs = drive_all(share.sessions, progress, share.concurrency, share=True)
            failures |= theirs
    return failures


def _shares(sessions: Mapping[Path, Participant], concurrency: int) -> list[_Share]:
    """This process's comes first. A model stays in one process, and so keeps one pace, unless it is too much for it."""
    by_model: dict[str, list[Path]] = defaultdict(list)
    for folder, who in sessions.items():
        if all(map(is_hosted, members(who))):
            by_model[model_of(who)].append(folder)
    at_once = [min(len(folders), concurrency) for folders in by_model.values()]
    if sum(at_once) <= SESSIONS_A_CORE or own_kinds():  # a user's own code exists only in this process
        return [_Share(concurrency, dict(sessions))]
    from joblib import cpu_count  # it knows of containers' and schedulers' limits

    count = min(math.ceil(sum(at_once) / SESSIONS_A_CORE), cpu_count())
    if max(at_once) > SESSIONS_A_CORE:
        shares = [_Share(len(range(index, concurrency, count))) for index in range(count)]
        pieces = [folders[index::count] for folders in by_model.values() for index in range(count)]
    else:
        shares = [_Share(concurrency) for _ in range(min(count, len(by_model)))]
        pieces = sorted(by_model.values(), key=len, reverse=True)
    for index, folders in enumerate(pieces):
        shares[index % len(shares)].sessions |= {folder: sessions[folder] for folder in folders}
    elsewhere = {folder for share in shares[1:] for folder in share.sessions}
    shares[0].sessions = {folder: who for folder, who in sessions.items() if folder not in elsewhere}
    return shares


class _Worker:
    def __init__(self, share: _Share, progress: Progress) -> None:
        self._failures: Failures | None = None
        self._dismissed, self._ended = threading.Event(), threading.Event()
        threading.Thread(target=self._attend, args=(share, progress), daemon=True).start()

    def _attend(self, share: _Share, progress: Progress) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        try:
            with (
                contextlib.suppress(OSError, EOFError, pickle.UnpicklingError),  # then it has no last report
                subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, env=environment) as process,
            ):
                assert process.stdin
                assert process.stdout
                pickle.dump((share.sessions, share.concurrency, current_spelling()), process.stdin)
                process.stdin.flush()
                while self._failures is None:
                    self._take(process.stdout, progress)
                    if progress.stopping or self._dismissed.is_set():
                        process.stdin.close()
        finally:
            self._ended.set()

    def _take(self, reports: IO[bytes], progress: Progress) -> None:
        """Only the last report has the failures."""
        sessions, notes, self._failures = pickle.load(reports)
        for session, own in sessions.items():
            progress.report(session, own)
        for note in notes:
            progress.notify(note)

    def failures(self) -> Failures | None:
        """Once it has ended. None if it did not get to its end."""
        while not self._ended.wait(0.2):  # in steps, since on Windows Ctrl-C does not end a wait
            pass
        return self._failures

    def close(self) -> None:
        self._dismissed.set()
        self.failures()


def _work() -> None:
    for name in {"SIGINT", "SIGTERM", "SIGBREAK"} & vars(signal).keys():
        signal.signal(getattr(signal, name), signal.SIG_IGN)  # the command gets them too, and says when to stop
    gc.set_threshold(50_000, 20, 20)
    sessions, concurrency, spelling = pickle.load(sys.stdin.buffer)
    reports, sys.stdout = sys.stdout.buffer, sys.stderr
    progress = Progress(is_remote=True)
    ended: queue.Queue[Failures] = queue.Queue()

    def watch_stdin() -> None:
        os.read(sys.stdin.fileno(), 1)
        progress.stopping = True

    def report() -> None:
        failures = None
        while failures is None:
            with contextlib.suppress(queue.Empty):
                failures = ended.get(timeout=_REPORT_EVERY_S)
            with contextlib.suppress(OSError):  # the command has gone
                pickle.dump((dict(progress.sessions), list(progress.notes), failures), reports)
                reports.flush()

    threading.Thread(target=watch_stdin, daemon=True).start()
    (reporter := threading.Thread(target=report, daemon=True)).start()
    with spelled(spelling):
        failures = drive_all(sessions, progress, concurrency, share=True)
        ended.put({folder: portable(error) for folder, error in failures.items()})
    reporter.join()


if __name__ == "__main__":
    _work()
