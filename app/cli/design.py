"""The commands for before a study: protocols, stimulus sets, power and the machine."""

import json
from pathlib import Path
from typing import Annotated

import typer

import yoked
from yoked.cli.flags import ClusterAddress, NewFolder, Options, ProtocolName, Sets, SpecName, arguments, flag


def list_() -> None:
    """List the built-ins and the participants."""
    from yoked.api.list_protocols import catalogue

    print(catalogue())


def init(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The folder for the two files, and their name.")],
    like: Annotated[str | None, flag("BUILT-IN", "Copy this protocol. Default: a short dot task.")] = None,
) -> None:
    """Write a commented protocol and study to start from."""
    from yoked.api.init import next_steps

    print(next_steps(yoked.init(name, like=like)))


def check(protocol: ProtocolName, set: Sets = None) -> None:
    """Validate a protocol, and warn of risky designs."""
    print(yoked.check(**arguments(locals())))


def schema() -> None:
    """Print the JSON Schema of a protocol, for an editor."""
    print(json.dumps(yoked.schema(), indent=1))


def preview(
    protocol: ProtocolName,
    out: Annotated[Path, flag("FILE", "Default: preview.png.")] = Path("preview.png"),
    task: Annotated[str | None, flag("NAME", "Only this task. Default: the first twelve.")] = None,
    seed: Annotated[int, flag("N", "Default: 0.")] = 0,
    set: Sets = None,
    options: Options = None,
) -> None:
    """Draw a trial's screens as one picture."""
    out = out / "preview.png" if out.is_dir() or not out.suffix else out
    yoked.preview(**arguments(locals()))
    print(out)


def stimuli(
    spec: SpecName,
    out: NewFolder,
    set: Sets = None,
    cores: Annotated[int | None, flag("N", "Default: all.")] = None,
    cluster: ClusterAddress = None,
) -> None:
    """Make a stimulus set, and audit its cues."""
    print(yoked.make_set(**arguments(locals())))


def power(
    protocol: Annotated[str, typer.Argument(metavar="PROTOCOL", help="A file, a built-in name, or a study's file.")],
    options: Annotated[
        list[str] | None, flag("KEY=VALUE", "An option of sim/sdt, such as rule=both. Repeatable.", "--option")
    ] = None,
    effect: Annotated[str | None, flag("MEASURE", "What to find. Default: the verdict, or a study's effects.")] = None,
    sessions: Annotated[
        list[int] | None, flag("N", "A size to try. Repeatable. Default: more until it is enough.")
    ] = None,
    studies: Annotated[int, flag("N", "Studies of each size. Default: 100.")] = 100,
    target: Annotated[float, flag("POWER", "Default: 0.8.")] = 0.8,
    seed: Annotated[int, flag("N", "Default: 0.")] = 0,
    set: Sets = None,
    plan: Annotated[Path | None, flag("FILE", "Analyse each study by this plan.")] = None,
) -> None:
    """Simulate studies, to see how many sessions are needed."""
    print(yoked.power(**arguments(locals())))


def doctor(options: Options = None) -> None:
    """Check the display, keyboard, extras and API keys."""
    findings = yoked.doctor(**arguments(locals()))
    print(*findings, sep="\n")
    raise typer.Exit(1 if any(finding.verdict == "failed" for finding in findings) else 0)
