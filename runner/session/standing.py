"""Where one session stands, read from its folder while it may still be running."""

import contextlib
import time
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from statistics import fmean

from yoked.adapters.browser.adapter import BROWSER
from yoked.analysis.data.consent import refusal_in
from yoked.analysis.data.quality_flags import flags, numbers
from yoked.analysis.data.stakes import lost_its_stakes
from yoked.core.locks import is_locked
from yoked.engine.play.timeline import Ask
from yoked.engine.replies import Reply
from yoked.engine.rules import REVISION
from yoked.engine.steps.base import Row
from yoked.engine.steps.form import is_failed_check
from yoked.runner.session.reading import whole_rows
from yoked.runner.session.tickets import Ticket, read_ticket
from yoked.storage.folder import JOURNAL, TABLES, Info, read_info, session_state
from yoked.storage.journal import Journal, TurnEntry, read_journal
from yoked.storage.restore import rules_of, stored_rehearsal


class Stage(StrEnum):
    IN_PROGRESS = "in progress"
    DONE = "done"
    ENDED_EARLY = "ended early"
    """By a block's criterion."""
    SCREENED_OUT = "screened out"
    """By an answer that is not eligible."""
    GONE = "gone"
    DECLINED = "declined"
    WAITING = "waiting"
    FAILED = "failed"


@dataclass(frozen=True)
class Standing:
    folder: Path
    info: Info
    stage: Stage
    trials: int
    minutes: float
    accuracy: float | None
    """Practice and catch trials aside."""
    points: float | None
    cost_usd: float | None
    flags: tuple[str, ...]


def standing_of(folder: Path) -> Standing:
    info = read_info(folder)
    journal = read_journal(folder / JOURNAL)
    trials, blocks = (whole_rows(info, journal, table) for table in TABLES)
    correct = numbers([row for row in trials if not row["practice"] and not row["catch"]], "correct")
    points = numbers(trials, "points_total")
    if points and lost_its_stakes(info):
        points = _points_earned(folder, info, journal)[: len(points)]
    found = [name for name, _ in flags(trials, blocks, info)]
    if any(map(is_failed_check, journal.rows("forms"))):
        found.append("attention check failed")
    stage = _stage(folder, info, journal)
    if stage is Stage.DONE and info.state != "complete":
        found.append("left after the last trial")
    is_priced = any(reply.call and reply.call.cost_usd is not None for reply in journal.replies())
    return Standing(
        folder=folder,
        info=info,
        stage=stage,
        trials=len(trials),
        minutes=_minutes(info, journal),
        accuracy=fmean(correct) if correct else None,
        points=points[-1] if points else None,
        cost_usd=journal.cost_usd if is_priced else None,
        flags=tuple(dict.fromkeys(found)),
    )


def _points_earned(folder: Path, info: Info, journal: Journal) -> list[float]:
    """The total after each trial, as today's engine scores the same answers."""
    turns = (entry for _, entry in journal.entries if isinstance(entry, TurnEntry))
    answers = (turn.reply for turn in turns if "question" in turn.screens[-1] and not turn.reply.again)
    rehearsal = stored_rehearsal(folder, info)
    events = rehearsal.timeline(rules=replace(rules_of(rehearsal.protocol, info), revision=REVISION)).play()
    rows: list[Row] = []
    reply = None
    with contextlib.suppress(StopIteration):  # of the session, or of its answers
        while True:
            event = events.send(reply)
            if isinstance(event, Ask):
                reply = next(answers) if event.turn.question else Reply()
            elif event.table == "trials":
                rows += event.rows
    return numbers(rows, "points_total")


def has_all_trials(info: Info) -> bool:
    return 0 < info.totals.planned_trials <= info.totals.trials


def failed_screening(info: Info) -> bool:
    """For a session that has ended. A yoked one that only stopped where its source did has not."""
    return info.screened_out or (info.reason is not None and info.yoke is None)


def last_active(info: Info, journal: Journal, ticket: Ticket | None) -> float:
    """When someone online was last heard of. It is read from the record, since a copy has new file dates."""
    last = next((reply for reply in reversed(journal.replies()) if reply.timings), None)
    answered_s = (last.received_s or last.timings[-1].onset_ms / 1000) if last else 0
    active_s = max(answered_s, ticket.opened_s if ticket else 0)
    return min(datetime.fromisoformat(info.created).timestamp() + active_s, journal.path.stat().st_mtime)


def _stage(folder: Path, info: Info, journal: Journal) -> Stage:
    state = session_state(folder, info)
    if refusal_in(folder, info):
        return Stage.DECLINED
    if state == "complete":
        if info.screened_out:
            return Stage.SCREENED_OUT
        return Stage.ENDED_EARLY if info.reason else Stage.DONE
    if state == "failed":
        return Stage.FAILED
    if info.participant.adapter == BROWSER:
        ticket = read_ticket(folder)
        if ticket and time.time() - last_active(info, journal, ticket) < ticket.gone_after_s:
            return Stage.IN_PROGRESS
        return Stage.DONE if has_all_trials(info) else Stage.GONE
    if state == "waiting":
        return Stage.WAITING
    return Stage.IN_PROGRESS if state == "running" and is_locked(folder) else Stage.GONE  # a killed one is not


def _minutes(info: Info, journal: Journal) -> float:
    """From the start to the last reply. A person's is timed in the journal, and so survives a copy of the folder."""
    timings = [timing for reply in journal.replies() for timing in reply.timings]
    if timings:
        return (timings[-1].onset_ms + (timings[-1].duration_ms or 0)) / 60_000
    if not journal.entries:
        return 0
    return max(journal.path.stat().st_mtime - datetime.fromisoformat(info.created).timestamp(), 0) / 60
