"""The commands that run, resume and verify."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import yoked
from yoked.cli.flags import (
    BaseUrl,
    ClusterAddress,
    Concurrency,
    Label,
    MaxCost,
    Options,
    Pilot,
    ProtocolName,
    Sets,
    SpecName,
    arguments,
    flag,
)


def report(sessions: Sequence["yoked.Session"]) -> None:
    from yoked.api.run_many import summaries

    for line in summaries(sessions):
        print(line)


def demo(out: Annotated[Path, flag("DIR", "Default: yoked-demo.")] = Path("yoked-demo")) -> None:
    """Place simulated observers among real people, and yoke others."""
    result = yoked.demo(out)
    print(result)
    raise typer.Exit(0 if result.verification else 1)


def run(
    protocol: ProtocolName,
    participants: Annotated[
        list[str],
        flag(
            "P",
            "psychopy, openai/MODEL, anthropic/MODEL, google/MODEL, hf/MODEL, "
            "sim/pixel, sim/sdt, cascade, or a model on azure/, bedrock/ or vertex/. Repeatable.",
            "--participant",
        ),
    ],
    id: Annotated[str | None, flag("NAME", "The participant's name in the log.")] = None,
    label: Label = None,
    seed: Annotated[int | None, flag("N", "Default: a random one, which is logged.")] = None,
    sessions: Annotated[int, flag("N", "Sessions of each participant, with seeds that count up.")] = 1,
    yoke: Annotated[
        Path | None, flag("SESSION", "Show this session's stimuli, or those of each person in a folder or an import.")
    ] = None,
    sample: Annotated[int | None, flag("N", "Yoke to only so many of those people, drawn by the seed.")] = None,
    yoke_as: Annotated[
        list[str] | None, flag("THEIRS=OURS", "The protocol's word for an import's task or option. Repeatable.")
    ] = None,
    continue_from: Annotated[
        Path | None, flag("SESSION", "A later visit: carry on this session's staircases and context.", "--continue")
    ] = None,
    set: Sets = None,
    options: Options = None,
    base_url: BaseUrl = None,
    group: Annotated[str | None, flag("NAME", "The group, named outright.")] = None,
    number: Annotated[
        int | None, flag("N", "The participant number, for group and order. Default: the digits that end --id.")
    ] = None,
    fields: Annotated[list[str] | None, flag("NAME=VALUE", "A participant field. Repeatable.", "--field")] = None,
    pilot: Pilot = False,
    out: Annotated[Path, flag("DIR", "Each session gets a new folder here. Default: sessions.")] = Path("sessions"),
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show a model's conversation and estimate its cost.")
    ] = False,
    max_cost: MaxCost = None,
    concurrency: Concurrency = 64,
    cluster: ClusterAddress = None,
) -> None:
    """Run a person, models or simulated observers."""
    given = arguments(locals())
    limits = {name: given.pop(name, None) for name in ("max_cost", "concurrency", "cluster")}
    if given.pop("dry_run"):
        from yoked.api.dry_run import described

        print(*described(yoked.dry_run(**given)), sep="\n")
    else:
        report(yoked.run_many(**given, **limits))


def titrate(
    protocol: ProtocolName,
    participants: Annotated[
        list[str], flag("P", "A model or a simulated observer, as for `run`. Repeatable.", "--participant")
    ],
    task: Annotated[str | None, flag("NAME", "Only this task. Default: one for each stimulus.")] = None,
    seed: Annotated[int, flag("N", "Another gives a new titration. Default: 0.")] = 0,
    set: Sets = None,
    options: Options = None,
    base_url: BaseUrl = None,
    out: Annotated[Path, flag("DIR", "For its sessions, table and figure. Default: titration.")] = Path("titration"),
    max_cost: MaxCost = None,
    concurrency: Concurrency = 64,
) -> None:
    """Find whether a model can see the stimuli, and at which levels."""
    print(yoked.titrate(**arguments(locals())))


def study(
    spec: Annotated[Path, typer.Argument(metavar="FILE", help="The study's YAML file.")],
    out: Annotated[Path, flag("DIR", "A new folder, or the one of an earlier run of this study.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check every cell, and estimate its cost.")] = False,
    max_cost: Annotated[float | None, flag("USD", "For the whole study, spent evenly over its cells.")] = None,
    pilot: Annotated[bool, typer.Option("--pilot", help="One short session of each cell, kept apart.")] = False,
    concurrency: Concurrency = 64,
    cluster: ClusterAddress = None,
) -> None:
    """Run models under several conditions, and report on them."""
    try:
        print(yoked.study(**arguments(locals())))
    except (yoked.Unfinished, yoked.Interrupted) as stop:
        stop.sessions = []  # its message has the table
        raise


def resume(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A session, or a folder of them.")],
    options: Options = None,
    base_url: BaseUrl = None,
    max_cost: MaxCost = None,
    concurrency: Concurrency = 64,
    cluster: ClusterAddress = None,
) -> None:
    """Finish sessions, or a neurofeedback run, that were stopped."""
    given = arguments(locals())
    from yoked.api.resume import holds_neurofeedback

    if holds_neurofeedback(path):
        print(yoked.run_neurofeedback(path, options=given.get("options"), cluster=cluster))
    else:
        report(yoked.resume(**given))


def show(
    session: Annotated[Path, typer.Argument(metavar="SESSION", help="A model's session.")],
    status: Annotated[
        str | None, flag("S", "Only questions with a reply that was ok, invalid, truncated, refused or restated.")
    ] = None,
    trial: Annotated[int | None, flag("N", "Only this trial.")] = None,
    out: Annotated[Path | None, flag("FILE.html", "Write a page, with the images.")] = None,
) -> None:
    """Show what a model was sent, what it replied, and what was read."""
    transcript = yoked.show(**arguments(locals()))
    print(transcript.path or transcript)


def verify(
    session: Annotated[Path, typer.Argument(metavar="SESSION", help="A session, or a folder of them.")],
    other: Annotated[
        Path | None, typer.Argument(metavar="OTHER", help="A session or an import to compare with.")
    ] = None,
) -> None:
    """Check a session's record, or that two sessions match."""
    result = yoked.verify(session, other)
    print(result)
    raise typer.Exit(0 if result else 1)


def neurofeedback(
    spec: SpecName,
    model: Annotated[str | None, flag("M", "A Hugging Face chat model, by name or folder.")] = None,
    out: Annotated[Path | None, flag("DIR", "A new folder, or one whose run is to resume.")] = None,
    set: Sets = None,
    options: Annotated[list[str] | None, flag("KEY=VALUE", "device, dtype or revision.", "--option")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the spec and count its tokens.")] = False,
    cluster: ClusterAddress = None,
) -> None:
    """Test a local model's access to its own activations."""
    print(yoked.run_neurofeedback(**arguments(locals())))
