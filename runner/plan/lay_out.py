"""Bringing a folder up to a list of planned sessions: new folders for the missing, and more trials for the outgrown."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from yoked.core.locks import FOREVER, Busy, locked
from yoked.runner.messages import log, no_folder
from yoked.runner.plan.inventory import Inventory
from yoked.runner.plan.pending import create_all
from yoked.runner.plan.sessions import PlannedSession
from yoked.runner.plan.yoke import extend
from yoked.storage.folder import Participant

_LOCK = ".planning"
"""Not the folder's usual lock, which a server holds for as long as it runs."""
_QUIET_WAIT_S = 5


@dataclass(frozen=True)
class Job:
    """A session's folder, and how its participant is reached now."""

    folder: Path
    who: Participant
    cell: str | None = None
    round: int = 0
    """In a study: its cell's name, and its place among that cell's sessions."""


@contextlib.contextmanager
def one_at_a_time(folder: Path) -> Iterator[None]:
    """Keeps two commands from both finding a session missing, and both making it."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(locked(folder, _QUIET_WAIT_S, _LOCK))
        except Busy:
            log.warning("Waiting for another command that works in %s.", folder)
            stack.enter_context(locked(folder, FOREVER, _LOCK))
        except OSError as error:
            raise no_folder(folder, error) from error
        yield


def lay_out(planned: Sequence[PlannedSession], found: Inventory, out: Path) -> list[Job]:
    """A job for each planned session, in their order."""
    for one, session in found.outgrown:
        assert one.info.yoke
        extend(session.path, one.info.yoke)
    folders = {id(one): session.path for one, session in (*found.held, *found.outgrown)}
    folders |= zip(map(id, found.missing), create_all(found.missing, out), strict=True)
    return [Job(folders[id(one)], one.info.participant) for one in planned]
