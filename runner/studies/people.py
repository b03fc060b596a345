"""The sample of people that a study is yoked to, and the study's own copy of them."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from yoked.core.errors import InputError, quote
from yoked.core.safe_writes import replace_file
from yoked.core.streams import Stream
from yoked.engine.protocol.definition import Protocol
from yoked.runner.messages import log
from yoked.runner.plan.yoke import sources
from yoked.runner.session.reading import Session, neighbours
from yoked.storage.folder import INFO, JOURNAL, find_sessions


def draw_sample(
    origin: Path, copies: Path, protocol: Protocol, earlier: Sequence[str], size: int | None, seed: int
) -> list[Session]:
    """Those of an earlier sample, each where its journal is longest, and then as many new ones as are needed.

    People who have finished are drawn before those who have not.
    """
    kept = {session.id: session for session in map(Session, find_sessions(copies))}
    gone = bool(earlier) and not any(find_sessions(origin))
    available = {} if gone else {session.id: session for session in sources(origin, protocol)}
    sample = []
    for id in earlier:
        versions = [session for session in (kept.get(id), available.pop(id, None)) if session]
        if not versions:
            raise InputError(f"{copies}: the session {quote(id)} of the sample is gone. Restore it from a copy.")
        sample.append(max(versions, key=_extent))
    new = sorted(available.values(), key=lambda one: (one.state != "complete", _lot(one, seed), one.id))
    if size is None:
        return sample + new
    sample += new[: max(size - len(sample), 0)]
    if len(sample) < size:
        log.warning(
            "%s holds only %d of the %d people. Run the study again when more arrive.", origin, len(sample), size
        )
    return sample


def further_along(origin: Path, copies: Path) -> list[Session]:
    """The sessions in `origin` that have gone on since they were copied."""
    kept = {session.id: _extent(session) for session in neighbours(copies)}
    return [session for session in neighbours(origin) if session.id in kept and _extent(session) > kept[session.id]]


def _lot(session: Session, seed: int) -> float:
    return Stream(seed, "sample", session.info.participant.id, session.info.seed).uniform()


def _extent(session: Session) -> tuple[int, bool]:
    return (session.path / JOURNAL).stat().st_size, session.state == "complete"


def keep_copy(session: Session, copies: Path) -> None:
    """Copy a session, or what is new in it. session.json goes last, since it is what makes a folder a session."""
    target = copies / session.path.name
    if target.resolve() == session.path.resolve():
        return
    info = (session.path / INFO).read_bytes()  # first, so that it never tells of more than the copy holds
    shutil.copytree(session.path, target, ignore=shutil.ignore_patterns(".*", INFO, JOURNAL), dirs_exist_ok=True)
    replace_file(target / JOURNAL, (session.path / JOURNAL).read_bytes())
    replace_file(target / INFO, info)
