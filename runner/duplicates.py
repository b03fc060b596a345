"""Noticing that the output folder already holds a session that is asked for again."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from yoked.engine.folder import Info, find_sessions
from yoked.engine.stored import stored_protocol
from yoked.messages import command, log
from yoked.seating import deciding_options
from yoked.session import Session, has_trials
from yoked.stimuli.errors import InputError, YokedError, dotted, printable, quote
from yoked.yoking import differences

_MOST_NOTES = 10


def _neighbours(out: Path) -> Iterator[Session]:
    for folder in find_sessions(out):
        with contextlib.suppress(YokedError):  # a damaged one must not keep a participant waiting
            yield Session(folder)


def _seat(info: Info) -> tuple[object, ...]:
    who = info.participant
    same = (info.protocol.get("name"), info.condition, info.visit, info.yoke and info.yoke.source)
    return who.id.strip().casefold(), who.adapter, info.design.pilot, *same


def catch_repeated_id(info: Info, out: Path) -> None:
    """Refuse a person's second session under one id, and warn of another participant's."""
    for other in () if info.design.pilot else _neighbours(out):
        try:
            if _seat(other.info) != _seat(info) or not has_trials(other):
                continue
        except YokedError:
            continue
        message = f"{quote(info.participant.id)} already has a session of this protocol, in {other.path}."
        if info.participant.kind != "human":
            log.warning(message)
            return
        if other.state == "complete":
            way = f"For a later visit, add {command('--continue', other.path)}"
        else:
            way = f"To finish it: {command('yoked', 'resume', other.path)}"
        raise InputError(f"--id: {message}\n{way}\nOtherwise give another --id or --label.")


def _script(info: Info) -> tuple[int, int, bool] | None:
    return (len(script.stimuli), script.blocks, script.whole) if (script := info.script) else None


def _difference(wanted: Info, other: Session, protocols: dict[int, Any]) -> str | None:
    """Why `other`, which has the same participant and source, is not the session that is wanted."""
    if _script(other.info) != _script(wanted):
        return "it was yoked before its source had finished, so move it away before you analyse"
    try:
        if (key := hash(json.dumps(other.info.protocol))) not in protocols:  # loading adds the keys of later releases
            protocols[key] = stored_protocol(other.path, other.info).model_dump(mode="json")
        theirs = {"option": deciding_options(other.info.participant), **protocols[key], "description": ""}
    except YokedError:
        return "its protocol cannot be read"
    ours = {"option": deciding_options(wanted.participant), **wanted.protocol, "description": ""}
    return next((printable(f"{dotted(path)} was {old}") for path, old, _ in differences(theirs, ours)), None)


def still_missing(wanted: Sequence[Info], out: Path, *, by_seed: bool) -> list[bool]:
    """Which of these yoked sessions `out` lacks, so that a run after each new person pays only for that person."""
    there: dict[tuple[object, ...], list[Session]] = {_seat(info): [] for info in wanted}
    for other in _neighbours(out):
        there.get(_seat(other.info), []).append(other)
    protocols: dict[int, Any] = {}
    held: dict[Path, Session] = {}
    unlike: dict[Path, str] = {}
    missing = []
    for info in wanted:
        free = (
            one for one in there[_seat(info)] if one.path not in held and not (by_seed and one.info.seed != info.seed)
        )
        reasons, before = {}, len(held)
        for other in free:
            if (reason := _difference(info, other, protocols)) is None:
                held[other.path] = other
                break
            reasons[other.path] = reason
        else:
            unlike |= reasons
        missing.append(len(held) == before)
    for path, reason in islice(unlike.items(), _MOST_NOTES):
        log.warning("A new session is run beside %s: %s.", path, reason)
    unfinished = any(other.state != "complete" for other in held.values())
    how = f" To finish those that stopped: {command('yoked', 'resume', out)}" if unfinished else ""
    if not any(missing):
        raise InputError(
            f"{out} already holds all of these sessions. For more, give a new --seed or another --out.{how}"
        )
    if held:
        log.warning("Left out %d session(s) that %s already holds.%s", len(held), out, how)
    return missing
