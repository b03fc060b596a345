"""Which planned sessions an output folder already holds."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError, dotted, printable, quote
from yoked.runner.messages import command, log
from yoked.runner.planned_sessions import PlannedSession, Request, is_one_session
from yoked.runner.session import Session, has_trials
from yoked.runner.session_key import Identity, defining, definition_of, identity_of, session_key
from yoked.runner.yoke import differences
from yoked.storage.folder import Info, find_sessions
from yoked.storage.restore import stored_protocol

_MOST_NOTES = 10


@dataclass
class Inventory:
    """A folder, held against a list of planned sessions."""

    missing: list[PlannedSession] = field(default_factory=list)
    held: dict[Path, Session] = field(default_factory=dict)
    """Those there that have a planned session's key, finished or not."""
    unlike: dict[Path, str] = field(default_factory=dict)
    """Those that go by the name of a missing one, with how they differ from it."""


def inventory(planned: Sequence[PlannedSession], out: Path) -> Inventory:
    """Each stored session counts for at most one planned session."""
    there: dict[Identity, list[Session]] = {session.key.identity: [] for session in planned}
    for other in _neighbours(out):
        there.get(identity_of(other.info), []).append(other)
    found = Inventory()
    protocols: dict[int, Any] = {}
    for session in planned:
        reasons = {}
        for other in there[session.key.identity]:
            if other.path in found.held or session.key.seed not in (None, other.info.seed):
                continue
            if (reason := _difference(session, other, protocols)) is None:
                found.held[other.path] = other
                break
            reasons[other.path] = reason
        else:
            found.missing.append(session)
            found.unlike |= reasons
    return found


def _neighbours(out: Path) -> Iterator[Session]:
    for folder in find_sessions(out):
        with contextlib.suppress(YokedError):  # a damaged one must not keep a participant waiting
            yield Session(folder)


def _difference(wanted: PlannedSession, other: Session, protocols: dict[int, Any]) -> str | None:
    """Why `other`, which has the same identity, is not the session that is wanted."""
    who, text = other.info.participant, hash(json.dumps(other.info.protocol))
    try:
        if text not in protocols:  # loading adds the keys of later releases
            protocols[text] = stored_protocol(other.path, other.info).model_dump(mode="json")
        key = session_key(other.info, definition_of(who, protocols[text]))
    except YokedError:
        return "its protocol cannot be read"
    if replace(key, seed=wanted.key.seed) == wanted.key:
        return None
    if key.source_extent != wanted.key.source_extent:
        return "it was yoked before its source had finished, so move it away before you analyse"
    changes = differences(defining(who, protocols[text]), defining(wanted.info.participant, wanted.info.protocol))
    return next((printable(f"{dotted(path)} was {old}") for path, old, _ in changes), None)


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
    for path, reason in list(found.unlike.items())[:_MOST_NOTES]:
        log.warning("A new session is run beside %s: %s.", path, reason)
    unfinished = any(other.state != "complete" for other in found.held.values())
    how = f" To finish those that stopped: {command('yoked', 'resume', out)}" if unfinished else ""
    if not found.missing:
        more = f"For more, give a new {argument('seed')} or another {argument('out')}."
        raise InputError(f"{out} already holds all of these sessions. {more}{how}")
    if found.held:
        log.warning("Left out %d session(s) that %s already holds.%s", len(found.held), out, how)
    return found.missing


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
