"""Running new sessions: the public calls."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Unpack

from yoked.adapters.base import Adapter
from yoked.batch import CONCURRENCY, checked, finish, see_through
from yoked.booking import Booking, Request, RunArguments, book, is_one_session, request_of
from yoked.checking import PathLike, ProtocolLike
from yoked.creating import create
from yoked.ledger import Ledger, Standing
from yoked.loops import Failures, drive
from yoked.protocols.loader import Overrides
from yoked.seating import make_adapter
from yoked.session import Session
from yoked.stimuli.errors import InputError, quote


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
    return _start(protocol, [participant], request, max_cost, CONCURRENCY, None, progress)[0]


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
    names = [participants] if isinstance(participants, str) else list(participants)
    return _start(protocol, names, request_of(sessions, as_for_run), max_cost, concurrency, cluster, progress)


def checked_adapters(bookings: Iterable[Booking], notify: Callable[[str], None]) -> list[tuple[Booking, Adapter]]:
    """One adapter for each booking, each having checked that it can take the protocol."""
    adapters, seen = [], set()
    for booking in bookings:
        info = booking.info
        adapter = make_adapter(info, booking.protocol.words, notify)
        if (shape := (info.participant.adapter, info.design.group, info.totals.planned_trials)) not in seen:
            adapter.check_protocol(booking.rehearsal)
            seen.add(shape)
        adapters.append((booking, adapter))
    return adapters


def _start(
    protocol: ProtocolLike,
    names: Sequence[str],
    request: Request,
    max_cost: float | None,
    concurrency: int,
    cluster: str | None,
    progress: bool,
) -> list[Session]:
    bookings, out = book(protocol, names, request), Path(request.out)
    notes: list[str] = []
    with checked([booking.info for booking in bookings], out, max_cost, concurrency, cluster) as remote:
        (first, adapter), *_ = checked_adapters(bookings, notes.append)
        ledger = Ledger(max_cost)
        if adapter.kind == "human":
            _check_writable(out)
            try:
                adapter.open(first.rehearsal, 0)  # a display that is refused leaves no folder behind
                folder = create(first, out, {})
                return see_through([folder], folder, ledger, lambda: _alone(folder, ledger, adapter, notes))
            finally:
                adapter.close(complete=False)
        copies: dict[str, Path] = {}
        folders = [create(booking, out, copies) for booking in bookings]
        infos = {folder: booking.info for folder, booking in zip(folders, bookings, strict=True)}
        for folder, info in infos.items():
            ledger.report(str(folder), Standing(0, info.totals.planned_trials))
        return finish(folders, infos, folders[0] if len(folders) == 1 else out, ledger, concurrency, remote, progress)


def _check_writable(out: Path) -> None:
    places = (out.absolute(), *out.absolute().parents)
    nearest = next(filter(os.path.exists, places), places[-1])  # on Windows, even the drive can be missing
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"--out {out}: {nearest} is no folder that can be written to")


def _alone(folder: Path, ledger: Ledger, adapter: Adapter, notes: list[str]) -> Failures:
    try:
        drive(folder, ledger, adapter=adapter, notes=notes)
    except Exception as error:
        return {folder: error}
    return {}
