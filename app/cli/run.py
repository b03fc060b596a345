"""The commands that run, resume and verify."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from yoked.cli.flags import (
    BaseUrl,
    ClusterAddress,
    Concurrency,
    MaxCost,
    Options,
    ProtocolName,
    Sets,
    SpecName,
    flag,
    pairs,
)

if TYPE_CHECKING:
    from yoked.session import Session

_FULL_SUMMARIES = 6


def report(sessions: Sequence["Session"]) -> None:
    for session in sessions:
        if len(sessions) <= _FULL_SUMMARIES:
            print(f"{session.summary()}\n{session.path}")
        else:
            flags = session.summary().count("\n  warning: ")
            warned = f", {flags} warning(s) on data quality" if flags else ""
            print(f"{session.path}: {session.state}, {session.info.totals.trials} trials{warned}")
    costs = [session.info.totals.cost_usd for session in sessions if session.info.totals.requests]
    if len(costs) > 1:
        print(_total_cost(costs, "session(s)"))


def _total_cost(costs: Sequence[float | None], of: str) -> str:
    from yoked.messages import money

    known = [cost for cost in costs if cost is not None]
    unknown = f", and {len(costs) - len(known)} {of} at an unknown price" if None in costs else ""
    return f"Total cost: {money(sum(known) if known else None)}{unknown}"


def demo(out: Annotated[Path, flag("DIR", "Default: yoked-demo.")] = Path("yoked-demo")) -> None:
    """Run and yoke simulated observers, and write a report."""
    import yoked.demonstration as demonstration

    result = demonstration.demo(out)
    print(result)
    raise typer.Exit(0 if result.verification else 1)


def run(
    protocol: ProtocolName,
    participant: Annotated[
        list[str],
        flag(
            "P",
            "psychopy, openai/MODEL, anthropic/MODEL, google/MODEL, hf/MODEL, "
            "sim/pixel, sim/sdt or cascade. Repeatable.",
        ),
    ],
    id: Annotated[str | None, flag("NAME", "The participant's name in the log.")] = None,
    label: Annotated[str | None, flag("CONDITION", "Fills the column `condition`.")] = None,
    seed: Annotated[int | None, flag("N", "Default: a random one, which is logged.")] = None,
    sessions: Annotated[int, flag("N", "Sessions of each participant, with seeds that count up.")] = 1,
    yoke: Annotated[
        Path | None, flag("SESSION", "Show this session's stimuli, or those of each person in a folder.")
    ] = None,
    continue_from: Annotated[
        Path | None, flag("SESSION", "A later visit: carry on this session's staircases and context.", "--continue")
    ] = None,
    sets: Sets = None,
    options: Options = None,
    base_url: BaseUrl = None,
    group: Annotated[str | None, flag("NAME", "The group, named outright.")] = None,
    number: Annotated[
        int | None, flag("N", "The participant number, for group and order. Default: the digits that end --id.")
    ] = None,
    field: Annotated[list[str] | None, flag("NAME=VALUE", "A participant field. Repeatable.")] = None,
    pilot: Annotated[bool, typer.Option("--pilot", help="A few trials of each block, marked as a pilot.")] = False,
    out: Annotated[Path, flag("DIR", "Each session gets a new folder here. Default: sessions.")] = Path("sessions"),
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show a model's conversation and estimate its cost.")
    ] = False,
    max_cost: MaxCost = None,
    concurrency: Concurrency = 64,
    cluster: ClusterAddress = None,
) -> None:
    """Run a person, models or simulated observers."""
    import yoked.dry_running as dry_running
    import yoked.running as running

    arguments: dict[str, Any] = {
        "id": id, "label": label, "seed": seed, "sessions": sessions, "yoke": yoke, "continue_from": continue_from,
        "set": sets, "options": pairs("--option", options), "base_url": base_url, "group": group, "number": number,
        "fields": pairs("--field", field), "pilot": pilot, "out": out,
    }  # fmt: skip
    if dry_run:
        estimates = dry_running.dry_run(protocol, participant, **arguments)
        for estimate in {(one.first_request, one.last_request): one for one in reversed(estimates)}.values():
            print(f"=== The first request to {estimate.participant} ===\n{estimate.first_request}\n")
            print(f"=== The last request, with a stand-in's answers ===\n{estimate.last_request}\n")
        costs = [estimate.cost_usd for estimate in estimates]
        print(*estimates, *([_total_cost(costs, "participant(s)")] if len(costs) > 1 else []), sep="\n")
        print("Nothing was sent. Hidden thinking and repeated attempts would add to this.")
        return
    limits: dict[str, Any] = {"max_cost": max_cost, "concurrency": concurrency, "cluster": cluster}
    report(running.run_many(protocol, participant, **limits, **arguments))


def resume(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A session, or a folder of them.")],
    options: Options = None,
    base_url: BaseUrl = None,
    max_cost: MaxCost = None,
    concurrency: Concurrency = 64,
    cluster: ClusterAddress = None,
) -> None:
    """Finish sessions, or a neurofeedback run, that were stopped."""
    import yoked.resuming as resuming
    from yoked.engine.folder import is_neurofeedback

    if is_neurofeedback(path):
        from yoked.introspecting import run_neurofeedback

        print(run_neurofeedback(path, options=pairs("--option", options), cluster=cluster))
        return
    report(
        resuming.resume(
            path,
            options=pairs("--option", options),
            base_url=base_url,
            max_cost=max_cost,
            concurrency=concurrency,
            cluster=cluster,
        )
    )


def verify(
    session: Annotated[Path, typer.Argument(metavar="SESSION", help="A session, or a folder of them.")],
    other: Annotated[Path | None, typer.Argument(metavar="OTHER", help="A second session, to compare it with.")] = None,
) -> None:
    """Check a session's record, or that two sessions match."""
    import yoked.verifying as verifying

    result = verifying.verify(session, other)
    print(result)
    raise typer.Exit(0 if result else 1)


def neurofeedback(
    spec: SpecName,
    model: Annotated[str | None, flag("M", "A Hugging Face chat model, by name or folder.")] = None,
    out: Annotated[Path | None, flag("DIR", "A new folder, or one whose run is to resume.")] = None,
    sets: Sets = None,
    options: Annotated[list[str] | None, flag("KEY=VALUE", "device, dtype or revision.", "--option")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the spec and count its tokens.")] = False,
    cluster: ClusterAddress = None,
) -> None:
    """Test a local model's access to its own activations."""
    from yoked.introspecting import run_neurofeedback

    chosen = pairs("--option", options)
    print(
        run_neurofeedback(spec, model=model, out=out, set=sets or (), options=chosen, dry_run=dry_run, cluster=cluster)
    )
