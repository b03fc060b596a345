"""What is checked, and what the user is told, before any folder is made or any request sent."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from yoked.adapters.base import Adapter
from yoked.adapters.cascade import MEMBERS
from yoked.adapters.chat import ChatAdapter
from yoked.adapters.hosted.adapter import HostedAdapter
from yoked.core.arguments import argument
from yoked.core.errors import InputError, printable
from yoked.engine.replies import Usage
from yoked.runner.execute.budget import BUDGET, budgets_over
from yoked.runner.execute.work import RunLimits
from yoked.runner.messages import log
from yoked.runner.participants import make_adapter
from yoked.storage.folder import Info


def check_writable(out: Path) -> None:
    places = (out.absolute(), *out.absolute().parents)
    nearest = next(filter(os.path.exists, places), places[-1])  # on Windows, even the drive can be missing
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"{argument('out', out)}: {nearest} is no folder that can be written to")


def distinct(infos: Iterable[Info]) -> list[Info]:
    """One for each way of reaching a participant."""
    return list({repr((info.participant.adapter, info.participant.options)): info for info in infos}.values())


def name_servers(infos: Iterable[Info]) -> None:
    """Say where requests will go, and which variables of the environment go with them."""
    models: dict[str, dict[str, None]] = defaultdict(dict)
    for info in distinct(infos):
        for member in make_adapter(info, {}, log.warning).members:
            if isinstance(member, HostedAdapter):
                models[member.access.described()][member.setup.adapter] = None
    for server, names in models.items():
        log.warning("%s", printable(f"Requests for {', '.join(names)} go to {server}."))


def machine_faults(asking: Sequence[tuple[Path, Info]], limits: RunLimits) -> list[str]:
    """Each missing key, library or price, once."""
    by_folder: dict[Path, list[Info]] = defaultdict(list)
    for folder, info in asking:
        by_folder[folder].append(info)
    by_budget: dict[str | None, list[Info]] = defaultdict(list)
    for folder, infos in by_folder.items():
        by_budget[_budget_in_words(folder, limits)] += infos
    faults = []
    warned: set[str] = set()
    for budget, infos in by_budget.items():
        for info in distinct(infos):
            adapter = make_adapter(info, {}, log.warning)
            try:
                _check_machine(adapter, limits)
                _check_prices(adapter, budget, warned)
            except InputError as error:
                faults.append(str(error))
    return list(dict.fromkeys(faults))


def _budget_in_words(folder: Path, limits: RunLimits) -> str | None:
    if limits.max_cost is not None:
        return argument("max_cost")
    return next((f"the budget in {budget.folder / BUDGET}" for budget in budgets_over(folder)), None)


def _check_machine(adapter: Adapter, limits: RunLimits) -> None:
    if limits.cluster is None:
        adapter.check_machine()
    elif adapter.kind == "human":
        raise InputError(f"{argument('cluster')} is for models and simulated observers; a person sits at this machine")


def _check_prices(adapter: Adapter, budget: str | None, warned: set[str]) -> None:
    for role, member in zip(MEMBERS, adapter.members, strict=False):
        if not isinstance(member, ChatAdapter) or member.cost(Usage()) is not None:
            continue
        fault = f"{member.setup.adapter} has no known price"
        if not isinstance(member, HostedAdapter):
            if budget:
                raise InputError(f"{fault}, so {budget} cannot be kept. Run it in a folder with no budget.")
            continue
        prefix = "" if member is adapter else f"{role}."
        prices = " ".join(argument("options", f"{prefix}{side}_price=…") for side in ("input", "output"))
        how = f"Give one, in US dollars a million tokens, with {prices}"
        if budget:
            raise InputError(f"{fault}, so {budget} cannot be kept. {how}")
        if fault not in warned:
            warned.add(fault)
            log.warning("%s, so its cost is logged as unknown. %s", fault, how)
