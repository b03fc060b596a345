"""Which planned sessions an output folder already holds."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError, dotted, printable, quote
from yoked.runner.messages import command, log
from yoked.runner.planned_sessions import PlannedSession, Request, is_one_session
from yoked.runner.session import Session, has_trials
from yoked.runner.session_key import Identity, SessionKey, defining, definition_of, identity_of, session_key
from yoked.runner.yoke import differences, is_extension
from yoked.storage.folder import Info, find_sessions
from yoked.storage.restore import stored_protocol

_MOST_NOTES = 10


@dataclass
class Inventory:
    """A folder, held against a list of planned sessions."""

    missing: list[PlannedSession] = field(default_factory=list)
    held: list[tuple[PlannedSession, Session]] = field(default_factory=list)
    """Each with the session there that has its key, finished or not."""
    outgrown: list[tuple[PlannedSession, Session]] = field(default_factory=list)
    """Each with a session that was yoked to the same source when that had fewer trials."""
    others: list[Session] = field(default_factory=list)
    unlike: dict[Path, str] = field(default_factory=dict)
    """Those others that go by the name of a missing session, with how they differ from it."""


def inventory(planned: Sequence[PlannedSession], out: Path, *, any_server: bool = False) -> Inventory:
    """Each stored session counts for at most one planned session."""
    there: dict[Identity, list[Session]] = defaultdict(list)
    for other in _neighbours(out):
        there[identity_of(other.info)].append(other)
    found, protocols = Inventory(), _Protocols()
    for session in planned:
        wanted, namesakes = session.key, there[session.key.identity]
        candidates = [other for other in namesakes if wanted.seed in (None, other.info.seed)]
        for other in sorted(candidates, key=lambda other: other.info.script != session.info.script):
            key = protocols.key_of(other)
            if key and key.definition == wanted.definition and (any_server or key.servers == wanted.servers):
                is_same = key.source_extent == wanted.source_extent
                if is_same or is_extension(session.info.script, other.info.script):
                    (found.held if is_same else found.outgrown).append((session, other))
                    namesakes.remove(other)
                    break
        else:
            found.missing.append(session)
            found.unlike |= {other.path: protocols.difference(session, other) for other in candidates}
    found.others = [other for namesakes in there.values() for other in namesakes]
    return found


class _Protocols:
    """Those of stored sessions, each loaded once. Loading adds the keys of later releases."""

    def __init__(self) -> None:
        self._loaded: dict[int, dict[str, Any] | None] = {}

    def of(self, session: Session) -> dict[str, Any] | None:
        if (text := hash(json.dumps(session.info.protocol))) not in self._loaded:
            self._loaded[text] = None
            with contextlib.suppress(YokedError):
                self._loaded[text] = stored_protocol(session.path, session.info).model_dump(mode="json")
        return self._loaded[text]

    def key_of(self, session: Session) -> SessionKey | None:
        with contextlib.suppress(YokedError):
            if protocol := self.of(session):
                return session_key(session.info, definition_of(session.info.participant, protocol))
        return None

    def difference(self, wanted: PlannedSession, other: Session) -> str:
        """Why `other`, which has the same identity, is not the session that is wanted."""
        if self.key_of(other) is None:
            return "its protocol cannot be read"
        theirs = defining(other.info.participant, self.of(other) or {})
        changes = differences(theirs, defining(wanted.info.participant, wanted.info.protocol))
        reasons = [printable(f"{dotted(path)} was {old}") for path, old, _ in changes]
        return min(reasons, key=lambda reason: "base_url" in reason, default="its source had other trials then")


def _neighbours(out: Path) -> Iterator[Session]:
    for folder in find_sessions(out):
        with contextlib.suppress(YokedError):  # a damaged one must not keep a participant waiting
            yield Session(folder)


def without_repeats(planned: Sequence[PlannedSession], request: Request) -> Sequence[PlannedSession]:
    """Leave out yoked sessions that are there, so that a run after each new person pays only for that person."""
    out, first = Path(request.out), planned[0].info
    one_source, later_visit = is_one_session(request.yoke), request.continue_from is not None
    if first.yoke and not (one_source or later_visit or first.participant.kind == "human"):
        planned = _only_missing(inventory(planned, out), out)
    if request.id or later_visit or (one_source and first.participant.kind == "model"):
        _catch_repeated_id(planned[0].info, out)
    return planned


def _only_missing(found: Inventory, out: Path) -> list[PlannedSession]:
    held = [other for _, other in found.held]
    short = "it was yoked before its source had finished, so move it away before you analyse"
    unlike = found.unlike | {other.path: short for _, other in found.outgrown}
    missing = found.missing + [planned for planned, _ in found.outgrown]
    for path, reason in list(unlike.items())[:_MOST_NOTES]:
        log.warning("A new session is run beside %s: %s.", path, reason)
    unfinished = any(other.state != "complete" for other in held)
    how = f" To finish those that stopped: {command('yoked', 'resume', out)}" if unfinished else ""
    if not missing:
        more = f"For more, give a new {argument('seed')} or another {argument('out')}."
        raise InputError(f"{out} already holds all of these sessions. {more}{how}")
    if held:
        log.warning("Left out %d session(s) that %s already holds.%s", len(held), out, how)
    return missing


def _catch_repeated_id(info: Info, out: Path) -> None:
    """Refuse a person's second session under one id, and warn of another participant's."""
    for other in () if info.design.pilot else _neighbours(out):
        try:
            if identity_of(other.info) != identity_of(info) or not has_trials(other):
                continue
        except YokedError:
            continue
        message = f"{quote(info.participant.id)} already has a session of this protocol, in {other.path}."
        if info.participant.kind != "human":
            log.warning(message)
            return
        if other.state == "complete":
            way = f"For a later visit, add {argument('continue_from', other.path)}"
        else:
            way = f"To finish it: {command('yoked', 'resume', other.path)}"
        raise InputError(
            f"{argument('id')}: {message}\n{way}\nOtherwise give another {argument('id')} or {argument('label')}."
        )
