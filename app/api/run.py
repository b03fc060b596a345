"""Running one session."""

from collections.abc import Mapping
from pathlib import Path

from yoked.core.arguments import PathLike
from yoked.core.errors import InputError, quote
from yoked.protocols.loader import Overrides
from yoked.runner.duplicates import without_repeats
from yoked.runner.planned_sessions import Request, is_one_session, plan_sessions
from yoked.runner.protocol_input import ProtocolLike
from yoked.runner.session import Session
from yoked.runner.supervisor import RunLimits, run_planned


def run(
    protocol: ProtocolLike,
    participant: str,
    *,
    id: str | None = None,
    label: str | None = None,
    seed: int | None = None,
    yoke: PathLike | None = None,
    continue_from: PathLike | None = None,
    set: Overrides = (),
    options: Mapping[str, object] | None = None,
    base_url: str | None = None,
    group: str | None = None,
    number: int | None = None,
    pilot: bool = False,
    fields: Mapping[str, object] | None = None,
    out: PathLike = "sessions",
    max_cost: float | None = None,
    progress: bool = True,
) -> Session:
    """Run one session, in a new folder under `out`. Each argument is the flag of `yoked run` of that name.

    Bad input raises `InputError` before anything starts. A session that stops early raises
    `Unfinished` or `Interrupted`, and `resume` finishes it.
    """
    if yoke is not None and not is_one_session(yoke):
        raise InputError(f"yoke: found {quote(yoke, 200)}, which is no session's folder. For several, call run_many.")
    request = Request(
        id=id, label=label, seed=seed, yoke=yoke, continue_from=continue_from, set=set, options=options or {},
        base_url=base_url, group=group, number=number, pilot=pilot, fields=fields or {}, out=out,
    )  # fmt: skip
    planned = without_repeats(plan_sessions(protocol, [participant], request), request)
    return run_planned(planned, Path(out), RunLimits(max_cost), progress=progress)[0]
