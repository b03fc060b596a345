"""The checks before a run of sessions, and seeing it through to finished folders."""

import contextlib
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from yoked.adapters.base import Adapter
from yoked.adapters.cascade import MEMBERS
from yoked.adapters.chat import ChatAdapter
from yoked.adapters.errors import NeedsOtherOptions
from yoked.adapters.hosted.adapter import HostedAdapter
from yoked.core.arguments import argument, check_count
from yoked.core.errors import InputError, YokedError, quote
from yoked.core.progress import showing
from yoked.engine.replies import Usage
from yoked.runner.budget import Budget, Halted, SessionProgress
from yoked.runner.cluster import Cluster, connected
from yoked.runner.drivers import Failures, drive, drive_all
from yoked.runner.messages import command, log, money, reason_of
from yoked.runner.new_folder import create
from yoked.runner.participants import make_adapter, members
from yoked.runner.pending import create_all
from yoked.runner.planned_sessions import PlannedSession
from yoked.runner.session import Interrupted, Session, Unfinished
from yoked.storage.folder import Info, find_sessions, read_info
from yoked.storage.replay import Mismatch

CONCURRENCY = 64


@dataclass(frozen=True)
class RunLimits:
    """How much a run may spend, how many of its sessions go at once, and where."""

    max_cost: float | None = None
    concurrency: int = CONCURRENCY
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.max_cost is not None and not (math.isfinite(self.max_cost) and self.max_cost > 0):
            raise InputError(
                f"{argument('max_cost')}: found {quote(self.max_cost)}; allowed is an amount of US dollars above 0"
            )
        check_count("concurrency", self.concurrency, 1, 1000)


def run_planned(planned: Sequence[PlannedSession], out: Path, limits: RunLimits, *, progress: bool) -> list[Session]:
    """Check the sessions, give each a new folder under `out`, and finish them."""
    notes: list[str] = []
    budget = Budget(limits.max_cost)

    def notify(text: str) -> None:
        """Only a person's adapter goes on into the session. The others are made again there, and speak then."""
        if planned[0].info.participant.kind == "human" and text not in notes:
            notes.append(text)
            budget.notify(text)

    with checked([session.info for session in planned], out, limits) as cluster:
        (first, adapter), *_ = checked_adapters(planned, notify)
        if adapter.kind == "human":
            check_writable(out)
            try:
                adapter.open(first.rehearsal, 0)  # a display that is refused leaves no folder behind
                folder = create(first, out, {})
                return see_through([folder], folder, budget, lambda: _alone(folder, budget, adapter, notes))
            finally:
                adapter.close(complete=False)
        infos = dict(zip(create_all(planned, out), (session.info for session in planned), strict=True))
        for folder, info in infos.items():
            budget.report(str(folder), SessionProgress(0, info.totals.planned_trials))
        root = out if len(infos) > 1 else folder
        return finish(list(infos), infos, root, budget, limits.concurrency, cluster, progress)


def checked_adapters(
    planned: Iterable[PlannedSession], notify: Callable[[str], None]
) -> list[tuple[PlannedSession, Adapter]]:
    """One adapter for each session, each having checked that it can take the protocol."""
    adapters, seen = [], set()
    for session in planned:
        info = session.info
        adapter = make_adapter(info, session.protocol.words, notify)
        shape = (session.key.definition, info.design.group, info.totals.planned_trials)
        if shape not in seen:
            adapter.check_protocol(session.rehearsal)
            seen.add(shape)
        adapters.append((session, adapter))
    return adapters


def check_writable(out: Path) -> None:
    places = (out.absolute(), *out.absolute().parents)
    nearest = next(filter(os.path.exists, places), places[-1])  # on Windows, even the drive can be missing
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{argument('out', out)}: {nearest} is no folder that can be written to")


def _alone(folder: Path, budget: Budget, adapter: Adapter, notes: list[str]) -> Failures:
    try:
        drive(folder, budget, adapter=adapter, notes=notes)
    except Exception as error:
        return {folder: error}
    return {}


@contextlib.contextmanager
def checked(infos: Sequence[Info], folder: Path, limits: RunLimits) -> Iterator[Cluster | None]:
    """Check keys, libraries and prices where the sessions will run, before any folder is made."""
    if faults := machine_faults(infos, limits):
        raise InputError("\n".join(faults))
    with connected(limits.cluster, folder, _distinct(infos)) as cluster:
        yield cluster


def _distinct(infos: Sequence[Info]) -> list[Info]:
    return list({repr((info.participant.adapter, info.participant.options)): info for info in infos}.values())


def machine_faults(infos: Sequence[Info], limits: RunLimits) -> list[str]:
    """Each missing key, library or price, once."""
    faults = []
    warned: set[str] = set()
    for info in _distinct(infos):
        adapter = make_adapter(info, {}, log.warning)
        try:
            if limits.cluster is None:
                adapter.check_machine()
            elif adapter.kind == "human":
                raise InputError(
                    f"{argument('cluster')} is for models and simulated observers; a person sits at this machine"
                )
            _check_prices(adapter, limits.max_cost, warned)
        except InputError as error:
            faults.append(str(error))
    return list(dict.fromkeys(faults))


def _check_prices(adapter: Adapter, max_cost: float | None, warned: set[str]) -> None:
    for role, member in zip(MEMBERS, adapter.members, strict=False):
        if isinstance(member, ChatAdapter) and member.cost(Usage()) is None:
            fault = f"{member.setup.adapter} has no known price"
            if not isinstance(member, HostedAdapter):
                if max_cost is not None:
                    raise InputError(f"{fault}, so {argument('max_cost')} cannot be kept.")
                continue
            prefix = "" if member is adapter else f"{role}."
            prices = " ".join(argument("options", f"{prefix}{side}_price=…") for side in ("input", "output"))
            how = f"Give one, in US dollars a million tokens, with {prices}"
            if max_cost is not None:
                raise InputError(f"{fault}, so {argument('max_cost')} cannot be kept. {how}")
            if fault not in warned:
                warned.add(fault)
                log.warning("%s, so its cost is logged as unknown. %s", fault, how)


def finish(
    folders: Sequence[Path],
    infos: Mapping[Path, Info],
    root: Path,
    budget: Budget,
    concurrency: int,
    cluster: Cluster | None,
    progress: bool,
    damaged: Failures | None = None,
) -> list[Session]:
    def work() -> Failures:
        sessions = {folder: info.participant for folder, info in infos.items()}
        with showing(budget.progress, "trials", shown=progress):
            drive = cluster.drive_all if cluster else partial(drive_all, share=list(folders) != [root])
            return {**(damaged or {}), **drive(sessions, budget, concurrency)}

    return see_through(folders, root, budget, work)


def see_through(folders: Sequence[Path], root: Path, budget: Budget, work: Callable[[], Failures]) -> list[Session]:
    """Do the work. If any of it is left, raise with the reasons and the command that resumes it."""
    others = []
    for folder in set(find_sessions(root)) - set(folders):
        with contextlib.suppress(YokedError):
            others.append(read_info(folder))
    # Resuming `root` counts what earlier runs there have spent too.
    earlier = sum(info.totals.cost_usd or 0 for info in others)
    limit = None if budget.max_cost is None else f"{budget.max_cost + earlier:g}"
    waiting = sum(info.state != "complete" and info.participant.kind != "human" for info in others)
    also = f" (also with {waiting} unfinished session(s) of other runs there)" if waiting else ""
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
        sessions = opened()
        raise Interrupted(f"Stopped. {saved}{_way_on(root, limit, sessions)}", sessions) from None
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
        lines.append(f"Spent so far by the sessions there: {money(budget.spent + earlier)}.")
        limit = "HIGHER_TOTAL"
    sessions = opened()
    would_recur = (Mismatch, InputError, NeedsOtherOptions)
    if not all(isinstance(error, would_recur) for error in failures.values()):
        lines.append(saved + _way_on(root, limit, sessions))
    raise Unfinished("\n".join(lines), sessions) from cause


def _way_on(root: Path, limit: str | None, sessions: Sequence[Session]) -> str:
    """The command line knows no function of a user's, and their kinds only if installed. They get the Python call."""
    asked = (member for session in sessions for member in members(session.info.participant))
    functions = list(dict.fromkeys(member.model for member in asked if member.adapter.startswith("python/")))
    has_kinds = any(session.info.own_kinds for session in sessions)
    if functions or has_kinds:
        arguments = [repr(str(root))]
        if functions:
            named = ", ".join(name if name != "lambda" else "YOUR_FUNCTION" for name in functions)
            arguments.append(f"participant=[{named}]" if len(functions) > 1 else f"participant={named}")
        if limit:
            arguments.append(f"max_cost={limit}")
        return f"{'define your kinds, and ' * has_kinds}call yoked.resume({', '.join(arguments)})"
    return command("yoked", "resume", root, *(("--max-cost", limit) if limit else ()))
