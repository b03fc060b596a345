"""Noticing that the output folder already holds a session that is asked for again."""

import contextlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from yoked.adapters import adapter_class
from yoked.engine.folder import Info, find_sessions
from yoked.messages import command, log
from yoked.session import Session, has_trials
from yoked.stimuli.errors import InputError, YokedError, quote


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


def _request(info: Info) -> tuple[object, ...]:
    """All that a yoked model is asked, whichever way it is reached."""
    assert info.yoke
    reaching = adapter_class(info.participant.adapter).adjustable
    options = {key: value for key, value in info.participant.options.items() if key not in reaching}
    return *_seat(info), len(info.yoke.script.stimuli), hash(json.dumps([options, info.protocol], sort_keys=True))


def still_missing(wanted: Sequence[Info], out: Path) -> list[bool]:
    """Which of these yoked sessions `out` lacks, so that a run after each new person pays only for that person."""
    seats = {_seat(info) for info in wanted if info.participant.kind == "model"}
    there = [other for other in _neighbours(out) if _seat(other.info) in seats] if seats else []
    held = Counter(_request(other.info) for other in there)
    missing = []
    for info in wanted:
        key = _request(info) if _seat(info) in seats and held else ()
        held[key] -= 1
        missing.append(held[key] < 0)
    if all(missing):
        return missing
    unfinished = any(other.state != "complete" for other in there)
    how = f" To finish those that stopped: {command('yoked', 'resume', out)}" if unfinished else ""
    if not any(missing):
        raise InputError(
            f"{out} already holds all of these sessions. To run them anew, give a --seed or another --out.{how}"
        )
    log.warning("Left out %d session(s) that %s already holds.%s", missing.count(False), out, how)
    return missing
