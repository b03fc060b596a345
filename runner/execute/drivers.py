"""The two loops that drive the engine: one that blocks, and one in which hosted and async models wait together."""

import asyncio
import contextlib
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from yoked.adapters.errors import NeedsOtherOptions
from yoked.core.errors import InputError, YokedError
from yoked.core.locks import Busy, is_locked
from yoked.runner.execute.budget import budgets_over
from yoked.runner.execute.lanes import Lanes, Walks
from yoked.runner.execute.meter import SessionMeter, Unpriced
from yoked.runner.execute.shared_loop import Asker, SharedLoop, model_of
from yoked.runner.messages import reason_of
from yoked.runner.participants import is_waiting, members
from yoked.runner.progress import Halted, Progress
from yoked.runner.session.opening import OpenSession, answer, delegate, open_session
from yoked.runner.session.reading import Session, progress_of
from yoked.storage.folder import Participant, read_info
from yoked.storage.replay import Mismatch

Failures = dict[Path, BaseException]
WOULD_RECUR = (Mismatch, InputError, NeedsOtherOptions, Unpriced)
"""The faults that resuming does not mend."""
_OPEN_FILES = 10_240
"""A running session holds five."""
_LOOK_AGAIN_S = 0.5


def portable(error: BaseException) -> YokedError:
    """For another process: the reason, and as much of its kind as decides what the user is advised."""
    kinds = (Halted, *WOULD_RECUR)
    return next((kind for kind in kinds if isinstance(error, kind)), YokedError)(reason_of(error))


def drive(session: OpenSession, progress: Progress) -> None:
    while (ask := session.pending()) is not None:
        progress.check()
        session.accept(answer(*delegate(session.adapter, ask)))


class _Queue:
    """The sessions of one model."""

    def __init__(self, concurrency: int) -> None:
        self.waiting: list[Path] = []
        self.running = 0
        self._concurrency = concurrency
        self.room_for_lanes = asyncio.Semaphore(concurrency)

    @property
    def has_room(self) -> bool:
        """Whether its sessions alone are too few to keep the model busy."""
        return self.running + len(self.waiting) < self._concurrency


async def _drive_hosted(
    folder: Path, who: Participant, progress: Progress, wait_s: float, queue: _Queue, loop: SharedLoop
) -> None:
    walks = Walks()
    before_trials = walks.begin if all(map(is_waiting, members(who))) else None
    with open_session(folder, progress, who=who, wait_s=wait_s, before_trials=before_trials) as session:
        meter = SessionMeter(folder, session, progress, loop.line_for_budget)
        asker = Asker(session.adapter, loop.limiters(who), meter)
        lanes = Lanes(session, asker, loop, queue.room_for_lanes)
        try:
            is_unsaved = False
            while (ask := session.advance()) is not None:
                if is_unsaved and ask.turn.question is not None:
                    await loop.write(session.sync)
                    is_unsaved = False
                progress.check()
                if queue.has_room and session.is_past_first_questions:
                    lanes.start(walks)
                if (reply := await lanes.reply_to(ask)) is None:
                    reply = await asker.reply_to(ask)
                    is_unsaved |= ask.turn.question is not None
                session.accept(reply)
                meter.check_price(reply)
                await loop.give_way()
            await loop.write(session.sync)
        finally:
            await lanes.stop(at_once=progress.stopping)


async def _drive_all_hosted(
    sessions: Mapping[Path, Participant],
    progress: Progress,
    concurrency: int,
    wait_s: float,
    share: bool,
    failures: Failures,
) -> None:
    queues: dict[str, _Queue] = defaultdict(lambda: _Queue(concurrency))
    last = _Queue(concurrency)
    for folder, who in sessions.items():
        # A local model would hold up the loop while others' requests time out, so such cascades go last, one by one.
        is_local = any(member.kind == "model" and not is_waiting(member) for member in members(who))
        (last if is_local else queues[model_of(who)]).waiting.append(folder)
    loop = SharedLoop(concurrency, has_budget=any(map(budgets_over, {folder.parent for folder in sessions})))

    async def work(queue: _Queue) -> None:
        while queue.waiting:
            folder = queue.waiting.pop(0)
            queue.running += 1
            try:
                for limiter in loop.limiters(sessions[folder]):
                    limiter.check()
                if not (share and _finished_elsewhere(folder, progress)):
                    await loop.give_way()
                    await _drive_hosted(folder, sessions[folder], progress, wait_s, queue, loop)
            except Exception as error:  # one session's fault stops no other
                failures[folder] = error
            queue.running -= 1

    async def work_all() -> None:
        together = [work(queue) for queue in queues.values() for _ in queue.waiting[:concurrency]]
        await asyncio.gather(*together, return_exceptions=True)  # so that a cancellation waits for each to save
        await work(last)

    workers = asyncio.create_task(work_all())
    try:
        while not workers.done():
            await asyncio.wait([workers], timeout=0.1)
            if progress.stopping and not workers.done():
                workers.cancel()
                await asyncio.gather(workers, return_exceptions=True)
    finally:
        await loop.close()


def allow_open_files(wanted: int) -> int:
    """How many of those the system allows. On macOS a process has only 256 until it asks for more."""
    if sys.platform == "win32":
        return wanted
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if not 0 <= soft < wanted:  # a negative limit is none
        return wanted
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(hard, wanted), hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def _event_loop() -> asyncio.AbstractEventLoop:
    """On Windows, Jupyter and Dask make the default a loop that fails beyond 512 sockets."""
    if sys.platform == "win32":
        return asyncio.ProactorEventLoop()
    return asyncio.new_event_loop()


def _is_complete(folder: Path) -> bool:
    try:
        return read_info(folder).state == "complete"
    except YokedError:
        return False


def _finished_elsewhere(folder: Path, progress: Progress) -> bool:
    if (session := Session(folder)).state == "complete":
        progress.report(str(folder), progress_of(session))
    return session.state == "complete"


def drive_all(
    sessions: Mapping[Path, Participant],
    progress: Progress,
    concurrency: int,
    wait_s: float = 0,
    *,
    share: bool = False,
) -> Failures:
    """Finish sessions on this machine, and return the errors of those that did not finish.

    With `share`, a session that another process holds is left to it, and is taken over if that process stops.
    """
    failures = _drive_once(sessions, progress, concurrency, wait_s, share)
    while (
        share
        and not progress.stopping
        and (busy := [folder for folder, error in failures.items() if isinstance(error, Busy)])
    ):
        time.sleep(_LOOK_AGAIN_S)
        free = {folder: sessions[folder] for folder in busy if not is_locked(folder)}
        failures = {folder: error for folder, error in failures.items() if folder not in free}
        failures |= _drive_once(free, progress, concurrency, wait_s, share)
    return failures


def _drive_once(
    sessions: Mapping[Path, Participant], progress: Progress, concurrency: int, wait_s: float, share: bool
) -> Failures:
    """Hosted models get an event loop in a thread of their own.

    That leaves Ctrl-C to this thread, and works where a loop already runs, as in Jupyter.
    """
    failures: Failures = {}
    hosted = {folder: who for folder, who in sessions.items() if any(map(is_waiting, members(who)))}
    ended = threading.Event()

    def wait_together() -> None:
        try:
            with asyncio.Runner(loop_factory=_event_loop) as runner:
                runner.run(_drive_all_hosted(hosted, progress, concurrency, wait_s, share, failures))
        except BaseException as error:  # the loop itself failed or a function left it, which must not pass for success
            failures.update({folder: error for folder in hosted if not _is_complete(folder)})
        finally:
            ended.set()

    def wait() -> None:
        while hosted and not ended.wait(0.2):  # in steps, since on Windows Ctrl-C does not end a wait
            pass

    if hosted:
        allow_open_files(_OPEN_FILES)
        threading.Thread(target=wait_together, daemon=True).start()
    try:
        for folder in sorted(sessions.keys() - hosted.keys(), key=lambda folder: (sessions[folder].adapter, folder)):
            try:
                if not (share and _finished_elsewhere(folder, progress)):
                    with open_session(folder, progress, who=sessions[folder], wait_s=wait_s) as session:
                        drive(session, progress)
            except Exception as error:
                failures[folder] = error
        wait()
    except KeyboardInterrupt:
        progress.stopping = True
        wait()
        raise
    return failures
