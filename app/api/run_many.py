"""Running many sessions."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from yoked.core.arguments import several
from yoked.runner.duplicates import without_repeats
from yoked.runner.messages import total_cost
from yoked.runner.planned_sessions import RunArguments, plan_sessions, request_of
from yoked.runner.protocol_input import ProtocolLike
from yoked.runner.session import Session
from yoked.runner.supervisor import CONCURRENCY, RunLimits, run_planned

_FULL_SUMMARIES = 6


def run_many(
    protocol: ProtocolLike,
    participants: str | Sequence[str],
    *,
    sessions: int = 1,
    max_cost: float | None = None,
    concurrency: int = CONCURRENCY,
    cluster: str | None = None,
    progress: bool = True,
    **as_for_run: Unpack[RunArguments],
) -> list[Session]:
    """Run `sessions` sessions of each participant, for each source if `yoke` is a folder of sessions.

    Further arguments are those of `run`. An option's key may start with a participant and a colon.
    """
    request = request_of(sessions, as_for_run)
    planned = without_repeats(plan_sessions(protocol, several(participants), request), request)
    return run_planned(planned, Path(request.out), RunLimits(max_cost, concurrency, cluster), progress=progress)


def summaries(sessions: Sequence[Session]) -> list[str]:
    """What the command line prints after a run: each session in full or, of many, in a line."""
    lines = []
    for session in sessions:
        if len(sessions) <= _FULL_SUMMARIES:
            lines += [session.summary(), str(session.path)]
            continue
        flags = session.summary().count("\n  warning: ")
        warned = f", {flags} warning(s) on data quality" if flags else ""
        lines.append(f"{session.path}: {session.state}, {session.info.totals.trials} trials{warned}")
    costs = [session.info.totals.cost_usd for session in sessions if session.info.totals.requests]
    return lines + total_cost(costs, "session(s)")
