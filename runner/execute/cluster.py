"""Running sessions on a Dask cluster whose workers share the sessions' folder."""

import contextlib
import logging
import secrets
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from yoked.adapters.function import FUNCTIONS, Function
from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError, require_extra
from yoked.core.registry import Kind, own_kinds, register
from yoked.core.version import __version__
from yoked.runner.execute.drivers import Failures, drive_all, portable
from yoked.runner.messages import log, reason_of
from yoked.runner.participants import make_adapter, members
from yoked.runner.progress import Progress, SessionProgress
from yoked.storage.folder import Info, Participant

A = TypeVar("A")
B = TypeVar("B")
_LOCK_WAIT_S = 60  # a network file system takes a while to free a dead worker's lock
_EXCHANGE_EVERY_S = 0.3


class _WorkerProgress(Progress):
    """A session's progress on a worker, which reaches the command through the scheduler, as a stop comes from it."""

    def __init__(self, run: str) -> None:
        import distributed

        super().__init__(is_remote=True)
        self._client, self._run = distributed.get_client(), run
        self._exchanged = 0.0

    def check(self) -> None:
        if time.monotonic() > self._exchanged + _EXCHANGE_EVERY_S:
            self.exchange()
        super().check()

    def exchange(self) -> None:
        for session, progress in list(self.sessions.items()):
            self._client.set_metadata([self._run, "sessions", session], astuple(progress))
        self.stopping = self._client.get_metadata([self._run, "stop"], True)
        self._exchanged = time.monotonic()


def _finish(
    folder: Path,
    who: Participant,
    run: str,
    concurrency: int,
    kinds: Sequence[type[Kind]],
    functions: Mapping[str, Function],
) -> tuple[YokedError | None, list[str]]:
    """On a worker: why the session did not finish, and its notices."""
    register(*kinds)
    FUNCTIONS.update(functions)
    progress = _WorkerProgress(run)
    error = drive_all({folder: who}, progress, concurrency, _LOCK_WAIT_S, share=True).get(folder)
    progress.exchange()
    return portable(error) if error else None, progress.notes


def _functions_of(participants: Iterable[Participant]) -> dict[str, Function]:
    """Those of the user's that the workers must be sent."""
    names = {member.adapter for who in participants for member in members(who)}
    return {name: function for name, function in FUNCTIONS.items() if f"python/{name}" in names}


def _inspect(probe: Path, version: str, infos: Sequence[Info], functions: Mapping[str, Function]) -> str | None:
    """On a worker: what would keep it from running the sessions."""
    if __version__ != version:
        return f"it has Yoked {__version__}, and this machine {version}"
    try:
        with contextlib.suppress(OSError):
            list(probe.parent.iterdir())  # makes a network file system look again
        with probe.open("r+b") as file:
            file.write(b"seen")
    except OSError as error:
        return (
            f"it cannot write to {probe.parent} ({error.strerror}). {argument('out')} must be a folder that "
            "all workers share, at the same path"
        )
    FUNCTIONS.update(functions)
    try:
        for info in infos:
            make_adapter(info, {}, log.warning).check_machine()
    except YokedError as error:
        return str(error)
    return None


class Cluster:
    def __init__(self, address: str) -> None:
        require_extra("cluster")
        import distributed

        logging.getLogger("distributed").setLevel(logging.ERROR)
        self._address = address
        try:
            self._client: Any = distributed.Client(address, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{argument('cluster', address)}: no Dask scheduler answers there ({error})") from None

    def close(self) -> None:
        self._client.close()

    def check(self, folder: Path, infos: Sequence[Info]) -> None:
        """Make sure that each worker shares `folder`, and has the keys and libraries. No key is sent."""
        if not self._client.nthreads():
            log.warning("Waiting for the first worker of %s.", self._address)
            self._client.wait_for_workers(1)
        functions = _functions_of(info.participant for info in infos)
        made = [path for path in (folder, *folder.parents) if not path.exists()]
        probe = folder.resolve() / f".shared-{secrets.token_hex(8)}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            probe.touch()
            faults = self._client.run(_inspect, probe, __version__, infos, functions, on_error="return")
        except OSError as error:
            raise InputError(f"{argument('cluster', self._address)}: {folder} could not be checked: {error}") from None
        finally:
            with contextlib.suppress(OSError):
                probe.unlink()
                for path in made:
                    path.rmdir()
        for worker, fault in faults.items():
            if fault:
                raise InputError(f"{argument('cluster')}: the worker {worker} cannot run this: {fault}")

    def map(self, function: Callable[[A], B], jobs: Iterable[A]) -> Generator[B, None, None]:
        """Results in order, with only a few jobs for each worker under way."""
        running: deque[Any] = deque()
        ahead = 4 * sum(self._client.nthreads().values())
        try:
            for job in jobs:
                running.append(self._client.submit(partial(function, job), pure=False))
                if len(running) > ahead:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        except (YokedError, OSError):
            raise
        except Exception as error:  # Dask has no common class for a lost worker or scheduler
            raise YokedError(f"the cluster could not finish the work: {reason_of(error)}") from error

    def drive_all(self, sessions: Mapping[Path, Participant], progress: Progress, concurrency: int) -> Failures:
        client, run = self._client, f"yoked-{secrets.token_hex(8)}"
        names = {str(Path(name).resolve()): name for name in progress.sessions}
        client.set_metadata([run], {"stop": False, "sessions": {}})
        kinds, functions = own_kinds(), _functions_of(sessions.values())
        waiting: dict[str, deque[Path]] = defaultdict(deque)
        for folder, who in sessions.items():
            waiting[who.adapter].append(folder)
        shares = {adapter: max(concurrency // len(queue), 1) for adapter, queue in waiting.items()}
        running: dict[Path, Any] = {}
        failures: Failures = {}
        try:
            while running or any(waiting.values()):
                busy = Counter(sessions[folder].adapter for folder in running)
                for adapter, queue in waiting.items():
                    for _ in range(min(concurrency - busy[adapter], len(queue))):
                        folder = queue.popleft()
                        job = (folder.resolve(), sessions[folder], run, shares[adapter], kinds, functions)
                        running[folder] = client.submit(_finish, *job, pure=False)
                time.sleep(0.1)
                for folder in [folder for folder, future in running.items() if future.done()]:
                    try:
                        failure, notes = running.pop(folder).result()
                    except Exception as error:  # its workers kept dying, or the scheduler is gone
                        failure, notes = YokedError(f"the cluster lost the session: {reason_of(error)}"), []
                    for note in notes:
                        progress.notify(note)
                    if failure:
                        failures[folder] = failure
                for absolute, values in client.get_metadata([run, "sessions"]).items():
                    progress.report(names[absolute], SessionProgress(*values))
        except KeyboardInterrupt:
            client.set_metadata([run, "stop"], True)
            patience = time.monotonic() + 30
            while time.monotonic() < patience and not all(future.done() for future in running.values()):
                time.sleep(0.1)
            raise
        except Exception as error:  # Dask has no common class for a lost scheduler
            lost = YokedError(f"the cluster was lost: {reason_of(error)}")
            failures |= dict.fromkeys(chain(running, *waiting.values()), lost)
        return failures


@contextlib.contextmanager
def connected(address: str | None, folder: Path, infos: Sequence[Info] = ()) -> Iterator[Cluster | None]:
    """The cluster at `address`, checked for work in `folder`. Without an address the work stays on this machine."""
    if address is None:
        yield None
        return
    with contextlib.closing(Cluster(address)) as cluster:
        cluster.check(folder, infos)
        yield cluster
