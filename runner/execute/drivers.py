"""The two loops that drive the engine: one that blocks, and one in which hosted and async models wait together."""

import asyncio
import contextlib
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from yoked.adapters.hosted.rate_limiter import RateLimiter
from yoked.adapters.waiting import WaitingAdapter
from yoked.core.errors import YokedError
from yoked.core.locks import Busy, is_locked
from yoked.runner.execute.budget import BUDGET, budgets_over
from yoked.runner.execute.meter import SessionMeter
from yoked.runner.participants import is_waiting, members
from yoked.runner.progress import Progress
from yoked.runner.session.opening import OpenSession, answer, delegate, open_session
from yoked.runner.session.reading import Session, progress_of
from yoked.storage.folder import Participant, read_info

Failures = dict[Path, BaseException]
_OPEN_FILES = 10_240
_LOOK_AGAIN_S = 0.5
_WRITING_THREADS = 8
_NETWORK_STEPS = 8
"""About how often the event loop must go round to send a request, or to read a response."""


class Unpriced(YokedError):
    """A reply has an unknown cost, under a budget."""


def drive(session: OpenSession, progress: Progress) -> None:
    while (ask := session.pending()) is not None:
        progress.check()
        session.accept(answer(*delegate(session.adapter, ask)))


class _SharedLoop:
    """Keeps the sessions' own work from delaying each other's requests, which would be logged as latency."""

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self.line_for_budget = asyncio.Lock()
        self.threads = ThreadPoolExecutor(_WRITING_THREADS)

    async def give_way(self) -> None:
        """Return to one session at a time, and only after the requests in flight have been served."""
        async with self._queue:
            for _ in range(_NETWORK_STEPS):
                await asyncio.sleep(0)

    async def write(self, writing: Callable[[], None]) -> None:
        """Wait for the disk while other sessions go on. Even a cancelled session waits for its write to end."""
        written = asyncio.wrap_future(self.threads.submit(writing))
        try:
            await asyncio.shield(written)
        except asyncio.CancelledError:
            await asyncio.wait([written])
            raise


async def _drive_hosted(
    folder: Path, session: OpenSession, progress: Progress, limiters: Sequence[RateLimiter], loop: _SharedLoop
) -> None:
    """There is a limiter for each member. Only a cascade has members that block."""
    limiter_of = dict(zip(session.adapter.members, limiters, strict=True))
    meter = SessionMeter(folder, session, progress, loop.line_for_budget)
    ask = session.pending()
    while ask is not None:
        progress.check()
        member, asked = delegate(session.adapter, ask)
        if isinstance(member, WaitingAdapter):
            reply = await member.respond(asked.turn, limiter_of[member], meter)
        else:
            reply = answer(member, asked)
        session.accept(reply)
        if meter.budgets and reply.call and reply.call.cost_usd is None:
            fault = "used a service tier with no known price" if reply.call.usage else "reported no usage"
            files = " and ".join(str(budget.folder / BUDGET) for budget in meter.budgets)
            raise Unpriced(f"the server {fault}, so the budget cannot be kept. To resume without one, delete {files}.")
        await loop.give_way()
        ask = session.advance()
        await loop.write(session.sync)


def _key(who: Participant) -> str:
    return repr((who.adapter, who.options))


async def _drive_all_hosted(
    sessions: Mapping[Path, Participant],
    progress: Progress,
    concurrency: int,
    wait_s: float,
    share: bool,
    failures: Failures,
) -> None:
    queues: dict[str, list[Path]] = defaultdict(list)
    for folder, who in sessions.items():
        # A local model would hold up the loop while others' requests time out, so such cascades go last, one by one.
        local = any(member.kind == "model" and not is_waiting(member) for member in members(who))
        servers = [(member.adapter, member.options.get("base_url")) for member in members(who)]
        queues["" if local else repr(servers)].append(folder)
    last = queues.pop("", [])
    has_budget = any(map(budgets_over, {folder.parent for folder in sessions}))
    limiters: dict[str, RateLimiter] = defaultdict(lambda: RateLimiter(concurrency, first_alone=has_budget))
    loop = _SharedLoop()

    async def work(queue: list[Path]) -> None:
        while queue:
            folder = queue.pop(0)
            own = [limiters[_key(member)] for member in members(sessions[folder])]
            try:
                for limiter in own:
                    limiter.check()
                if not (share and _finished_elsewhere(folder, progress)):
                    await loop.give_way()
                    with open_session(folder, progress, who=sessions[folder], wait_s=wait_s) as session:
                        await _drive_hosted(folder, session, progress, own, loop)
            except Exception as error:  # one session's fault stops no other
                failures[folder] = error

    async def work_all() -> None:
        together = [work(queue) for queue in queues.values() for _ in range(min(concurrency, len(queue)))]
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
        loop.threads.shutdown()
        for limiter in limiters.values():
            await limiter.close()


def _allow_open_files() -> None:
    """A running session holds five, and macOS allows a process only 256 until it asks for more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < _OPEN_FILES:
            with contextlib.suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (_OPEN_FILES if hard < 0 else min(hard, _OPEN_FILES), hard))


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
    while share and (busy := [folder for folder, error in failures.items() if isinstance(error, Busy)]):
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
        _allow_open_files()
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
