"""What running and resuming share: the checks before a batch of sessions, and seeing it through."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from yoked.adapters.base import Adapter
from yoked.adapters.cascade import MEMBERS
from yoked.adapters.hosted.adapter import HostedAdapter
from yoked.cluster import Cluster, connected
from yoked.engine.folder import OWN_KIND, Info, find_sessions, read_info
from yoked.engine.player import Mismatch
from yoked.engine.screens import Usage
from yoked.ledger import Halted, Ledger
from yoked.loops import Failures, drive_all
from yoked.messages import command, log, money, reason_of
from yoked.progress import showing
from yoked.seating import make_adapter
from yoked.session import Interrupted, Session, Unfinished
from yoked.stimuli.errors import InputError, YokedError, check_count, quote

CONCURRENCY = 64


@contextlib.contextmanager
def checked(
    infos: Sequence[Info], folder: Path, max_cost: float | None, concurrency: int, address: str | None
) -> Iterator[Cluster | None]:
    """Check keys, libraries and prices where the sessions will run, before any folder is made."""
    if max_cost is not None and not (math.isfinite(max_cost) and max_cost > 0):
        raise InputError(f"--max-cost: found {quote(max_cost)}; allowed is an amount of US dollars above 0")
    check_count("--concurrency", concurrency, 1, 1000)
    distinct = list({repr((info.participant.adapter, info.participant.options)): info for info in infos}.values())
    for info in distinct:
        adapter = make_adapter(info, {}, log.warning)
        if address is None:
            adapter.check_machine()
        elif adapter.kind == "human":
            raise InputError("--cluster is for models and simulated observers; a person sits at this machine")
        _check_prices(adapter, max_cost)
    with connected(address, folder, distinct) as cluster:
        yield cluster


def _check_prices(adapter: Adapter, max_cost: float | None) -> None:
    for role, member in zip(MEMBERS, adapter.members, strict=False):
        if isinstance(member, HostedAdapter) and member.cost(Usage()) is None:
            fault = f"{member.seat.adapter} has no known price"
            flag = "--option " if member is adapter else f"--option {role}."
            how = f"Give one, in US dollars a million tokens, with {flag}input_price=… {flag}output_price=…"
            if max_cost is not None:
                raise InputError(f"{fault}, so --max-cost cannot be kept. {how}")
            log.warning("%s, so its cost is logged as unknown. %s", fault, how)


def finish(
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
        with showing(ledger.progress, "trials", shown=progress):
            return {**(damaged or {}), **(cluster.drive_all if cluster else drive_all)(sessions, ledger, concurrency)}

    return see_through(folders, root, ledger, work)


def see_through(folders: Sequence[Path], root: Path, ledger: Ledger, work: Callable[[], Failures]) -> list[Session]:
    """Do the work. If any of it is left, raise with the reasons and the command that resumes it."""
    others = []
    for folder in set(find_sessions(root)) - set(folders):
        with contextlib.suppress(YokedError):
            others.append(read_info(folder))
    # Resuming `root` counts what earlier runs there have spent too.
    earlier = sum(info.totals.cost_usd or 0 for info in others)
    budget = None if ledger.max_cost is None else f"{ledger.max_cost + earlier:g}"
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
        raise Interrupted(f"Stopped. {saved}{_way_on(root, budget, sessions)}", sessions) from None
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
        budget = "HIGHER_TOTAL"
    sessions = opened()
    if not all(isinstance(error, Mismatch | InputError) for error in failures.values()):  # those would only recur
        lines.append(saved + _way_on(root, budget, sessions))
    raise Unfinished("\n".join(lines), sessions) from cause


def _way_on(root: Path, budget: str | None, sessions: Sequence[Session]) -> str:
    """The command line knows a user's kinds only if they are installed, so they get the Python call."""
    if any(name.startswith(OWN_KIND) for session in sessions for name in session.info.versions):
        limit = f", max_cost={budget}" if budget else ""
        return f"define your kinds, and call yoked.resume({str(root)!r}{limit})"
    return command("yoked", "resume", root, *(("--max-cost", budget) if budget else ()))
