"""Running and resuming sessions: the public calls."""

import contextlib
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from yoked.adapters.base import Adapter
from yoked.adapters.cascade import MEMBERS
from yoked.adapters.hosted.adapter import HostedAdapter
from yoked.booking import Booking, Request, book, create
from yoked.checking import PathLike, ProtocolLike
from yoked.cluster import Cluster
from yoked.engine.folder import INFO, JOURNAL, Info, find_sessions, read_info, write_info
from yoked.engine.journal import read_journal
from yoked.engine.screens import Usage
from yoked.engine.writer import locked
from yoked.ledger import Halted, Ledger, Standing, showing_progress
from yoked.loops import Failures, drive, drive_all
from yoked.protocols.loader import Overrides
from yoked.quality import money
from yoked.seating import adjusted, log, make_adapter
from yoked.session import Interrupted, Session, Unfinished, command
from yoked.sitting import reason_of
from yoked.stimuli.errors import InputError, YokedError, quote

CONCURRENCY = 64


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
    if yoke is not None and not (Path(yoke) / INFO).is_file():
        raise InputError(f"yoke: {os.fspath(yoke)} is no session folder. For a folder of sessions, call run_many.")
    request = Request(
        id=id, label=label, seed=seed, yoke=yoke, continue_from=continue_from, set=set, options=options or {},
        base_url=base_url, group=group, number=number, pilot=pilot, fields=fields or {}, out=out,
    )  # fmt: skip
    return start(protocol, [participant], request, max_cost, CONCURRENCY, None, progress)[0]


def run_many(
    protocol: ProtocolLike,
    participants: str | Sequence[str],
    *,
    sessions: int = 1,
    max_cost: float | None = None,
    concurrency: int = CONCURRENCY,
    cluster: str | None = None,
    progress: bool = True,
    **as_for_run: Any,
) -> list[Session]:
    """Run `sessions` sessions of each participant, for each source if `yoke` is a folder of sessions.

    Further arguments are those of `run`. An option's key may start with a participant and a colon.
    """
    names = [participants] if isinstance(participants, str) else list(participants)
    return start(protocol, names, request_of(sessions, as_for_run), max_cost, concurrency, cluster, progress)


def request_of(sessions: int, arguments: Mapping[str, Any]) -> Request:
    return Request(sessions=sessions, **{key: value for key, value in arguments.items() if value is not None})


def checked_adapters(bookings: Iterable[Booking], notify: Callable[[str], None]) -> list[tuple[Booking, Adapter]]:
    """One adapter for each booking, each having checked that it can take the protocol."""
    adapters, checked = [], set()
    for booking in bookings:
        info = booking.info
        adapter = make_adapter(info, booking.protocol.words, notify)
        if (shape := (info.participant.adapter, info.design.group, info.totals.planned_trials)) not in checked:
            adapter.check_protocol(booking.rehearsal)
            checked.add(shape)
        adapters.append((booking, adapter))
    return adapters


def start(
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
    with _checked([booking.info for booking in bookings], out, max_cost, concurrency, cluster) as remote:
        (first, adapter), *_ = checked_adapters(bookings, notes.append)
        ledger = Ledger(max_cost)
        if adapter.kind == "human":
            _check_writable(out)
            try:
                adapter.open(first.rehearsal, 0)  # a display that is refused leaves no folder behind
                folder = create(first, out, {})
                return _see_through([folder], folder, ledger, lambda: _alone(folder, ledger, adapter, notes))
            finally:
                adapter.close(complete=False)
        copies: dict[str, Path] = {}
        folders = [create(booking, out, copies) for booking in bookings]
        infos = {folder: booking.info for folder, booking in zip(folders, bookings, strict=True)}
        for folder, info in infos.items():
            ledger.report(str(folder), Standing(0, info.totals.planned_trials))
        return _work(folders, infos, folders[0] if len(folders) == 1 else out, ledger, concurrency, remote, progress)


def resume(
    path: PathLike,
    *,
    options: Mapping[str, object] | None = None,
    base_url: str | None = None,
    max_cost: float | None = None,
    concurrency: int = CONCURRENCY,
    cluster: str | None = None,
    progress: bool = True,
) -> list[Session]:
    """Finish the session at `path`, or every unfinished one under it but people's.

    `options` and `base_url` may change how a participant is reached, but not what it is asked.
    `max_cost` counts what the sessions there have spent already. For a session that is complete,
    this writes its tables and images again from its journal.
    """
    path = Path(path)
    folders = list(find_sessions(path))
    if not folders:
        raise InputError(f"{path}: there is no session here")
    alone, ledger = folders == [path], Ledger(max_cost)
    infos: dict[Path, Info] = {}
    damaged: Failures = {}
    for folder in list(folders):
        try:
            session = Session(folder)
            info, totals = session.info, session.info.totals
            if session.state == "complete" and totals.cost_usd is not None:
                ledger.report(str(folder), Standing(totals.trials, totals.trials, totals.cost_usd))
            else:
                journal = read_journal(folder / JOURNAL)
                ledger.report(
                    str(folder), Standing(len(journal.rows("trials")), totals.planned_trials, journal.cost_usd)
                )
        except YokedError as error:
            if alone:
                raise
            damaged[folder] = error
            continue
        if alone or (session.state != "complete" and info.participant.kind != "human"):
            infos[folder] = info
        elif session.state != "complete":
            log.warning("A person's session resumes only by its own name: %s", command("yoked", "resume", folder))
            folders.remove(folder)
    changed = {folder: adjusted(info, options or {}, base_url) for folder, info in infos.items() if options or base_url}
    infos |= changed
    asking = [info for folder, info in infos.items() if Session(folder).state != "complete"]
    with _checked(asking, path, max_cost, concurrency, cluster) as remote:
        for folder in changed:
            with locked(folder):
                write_info(folder, adjusted(read_info(folder), options or {}, base_url))
        progress = progress and all(info.participant.kind != "human" for info in infos.values())
        return _work(folders, infos, path, ledger, concurrency, remote, progress, damaged)


@contextlib.contextmanager
def _checked(
    infos: Sequence[Info], folder: Path, max_cost: float | None, concurrency: int, address: str | None
) -> Iterator[Cluster | None]:
    """Check keys, libraries and prices where the sessions will run, before any folder is made."""
    if max_cost is not None and not (math.isfinite(max_cost) and max_cost > 0):
        raise InputError(f"--max-cost: found {quote(max_cost)}; allowed is an amount of US dollars above 0")
    if not 1 <= concurrency <= 1000:
        raise InputError(f"--concurrency: found {quote(concurrency)}; allowed is 1 to 1,000")
    distinct = list({repr((info.participant.adapter, info.participant.options)): info for info in infos}.values())
    for info in distinct:
        adapter = make_adapter(info, {}, log.warning)
        if address is None:
            adapter.check_machine()
        elif adapter.kind == "human":
            raise InputError("--cluster is for models and simulated observers; a person sits at this machine")
        for role, member in zip(MEMBERS, adapter.members, strict=False):
            if not isinstance(member, HostedAdapter) or member.cost(Usage()) is not None:
                continue
            advice, flag = (
                f"{member.seat.adapter} has no known price",
                "--option " + f"{role}." * (member is not adapter),
            )
            how = f"Give one, in US dollars a million tokens, with {flag}input_price=… {flag}output_price=…"
            if max_cost is not None:
                raise InputError(f"{advice}, so --max-cost cannot be kept. {how}")
            log.warning("%s, so its cost is logged as unknown. %s", advice, how)
    if address is None:
        yield None
        return
    with contextlib.closing(Cluster(address)) as cluster:
        cluster.check(folder, distinct)
        yield cluster


def _check_writable(out: Path) -> None:
    nearest = next(path for path in (out.absolute(), *out.absolute().parents) if os.path.exists(path))  # noqa: PTH110
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"--out {out}: {nearest} is no folder that can be written to")


def _alone(folder: Path, ledger: Ledger, adapter: Adapter, notes: list[str]) -> Failures:
    try:
        drive(folder, ledger, adapter=adapter, notes=notes)
    except Exception as error:
        return {folder: error}
    return {}


def _work(
    folders: Sequence[Path],
    infos: Mapping[Path, Info],
    root: Path,
    ledger: Ledger,
    concurrency: int,
    cluster: Cluster | None,
    progress: bool,
    damaged: Failures | None = None,
) -> list[Session]:
    def work() -> Failures:
        sessions = {folder: info.participant for folder, info in infos.items()}
        with showing_progress(ledger) if progress else contextlib.nullcontext():
            return {**(damaged or {}), **(cluster.drive_all if cluster else drive_all)(sessions, ledger, concurrency)}

    return _see_through(folders, root, ledger, work)


def _see_through(folders: Sequence[Path], root: Path, ledger: Ledger, work: Callable[[], Failures]) -> list[Session]:
    """Do the work. If any of it is left, raise with the reasons and the command that resumes it."""
    others = []
    for folder in set(find_sessions(root)) - set(folders):
        with contextlib.suppress(YokedError):
            others.append(read_info(folder))
    # Resuming `root` counts what earlier runs there have spent too.
    earlier = sum(info.totals.cost_usd or 0 for info in others)
    budget = () if ledger.max_cost is None else ("--max-cost", f"{ledger.max_cost + earlier:g}")
    waiting = sum(info.state != "complete" and info.participant.kind != "human" for info in others)
    also = f" (also with {waiting} unfinished session(s) of other runs there)" * bool(waiting)
    saved = f"Every finished trial is saved. To go on{also}: "

    def opened() -> list[Session]:
        found = []
        for folder in folders:
            with contextlib.suppress(YokedError):
                found.append(Session(folder))
        return found

    try:
        failures = work()
    except KeyboardInterrupt:
        raise Interrupted(f"Stopped. {saved}{command('yoked', 'resume', root, *budget)}", opened()) from None
    if not failures:
        return opened()
    cause = next(iter(failures.values()))
    if len(folders) == 1 and isinstance(cause, InputError):
        raise cause
    reasons: dict[str, list[Path]] = {}
    for folder, error in failures.items():
        reasons.setdefault(reason_of(error), []).append(folder)
    lines = [f"{len(failures)} of {len(folders)} sessions did not finish."] if len(folders) > 1 else []
    for reason, affected in list(reasons.items())[:10]:
        where = affected[0] if len(affected) == 1 else f"{len(affected)} sessions"
        lines.append(reason if str(affected[0]) in reason else f"{where}: {reason}")
    if any(isinstance(error, Halted) for error in failures.values()):
        lines.append(f"Spent so far by the sessions there: {money(ledger.spent + earlier)}.")
        budget = ("--max-cost", "HIGHER_TOTAL")
    lines.append(saved + command("yoked", "resume", root, *budget))
    raise Unfinished("\n".join(lines), opened()) from cause
