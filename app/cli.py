"""The command line. Each command is a thin call into the public API."""

import contextlib
import functools
import io
import json
import logging
import os
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec

import typer

if TYPE_CHECKING:
    from yoked.session import Session

app = typer.Typer(
    help="One psychophysics protocol for people and models: the same pixels, the same log.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they print local variables, which could hold an API key
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_FULL_SUMMARIES = 6
P = ParamSpec("P")


def _flag(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


Source = Annotated[str, typer.Argument(metavar="PROTOCOL", help="A file, a built-in name or a session folder.")]
Sets = Annotated[list[str] | None, _flag("KEY.PATH=VALUE", "Change one key of the file. Repeatable.", "--set")]
Options = Annotated[list[str] | None, _flag("[WHO:]KEY=VALUE", "An adapter's own option. Repeatable.", "--option")]
BaseUrl = Annotated[str | None, _flag("URL", "Point the SDK at another server.")]
MaxCost = Annotated[float | None, _flag("USD", "Stop, resumably, when the sessions together have spent this.")]
Concurrency = Annotated[int, _flag("N", "The most sessions of one hosted model at once. Default: 64.")]
ClusterAddress = Annotated[str | None, _flag("ADDRESS", "Run on this Dask scheduler's workers.")]


def _exit_codes(command: Callable[P, None]) -> Callable[P, None]:
    """Turn errors into a message and an exit code: 1 failed, 2 bad input, 130 interrupted."""

    @functools.wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> None:
        from yoked.stimuli.errors import InputError, YokedError

        try:
            command(*args, **kwargs)
        except BrokenPipeError:
            raise
        except (YokedError, OSError, EOFError, KeyboardInterrupt) as error:
            with contextlib.suppress(YokedError, OSError):
                _report(getattr(error, "sessions", ()))
            print(str(error) or "Stopped.", file=sys.stderr)
            stopped = isinstance(error, KeyboardInterrupt | EOFError)
            raise typer.Exit(130 if stopped else 2 if isinstance(error, InputError) else 1) from None

    return guarded


def _pairs(flag: str, texts: Sequence[str] | None) -> dict[str, str]:
    from yoked.stimuli.errors import InputError

    if not all("=" in text for text in texts or ()):
        raise InputError(f"{flag}: expected KEY=VALUE")
    return {key.strip(): value for key, _, value in (text.partition("=") for text in texts or ())}


def _report(sessions: Sequence["Session"]) -> None:
    from yoked.quality import money

    for session in sessions:
        if len(sessions) <= _FULL_SUMMARIES:
            print(f"{session.summary()}\n{session.path}")
        else:
            flags = session.summary().count("\n  check: ")
            print(
                f"{session.path}: {session.state}, {session.info.totals.trials} trials"
                + f", {flags} warning(s) on data quality" * bool(flags)
            )
    costs = [session.info.totals.cost_usd for session in sessions if session.info.totals.requests]
    if len(costs) > 1:
        unknown = f", and {costs.count(None)} session(s) at an unknown price" * (None in costs)
        print(f"Total cost: {money(sum(cost or 0 for cost in costs) if set(costs) != {None} else None)}{unknown}")


@app.command()
@_exit_codes
def demo(out: Annotated[Path, _flag("DIR", "Default: yoked-demo.")] = Path("yoked-demo")) -> None:
    """Run simulated observers, yoke others to them, and write a report."""
    import yoked.demonstration as demonstration

    result = demonstration.demo(out)
    print(result)
    raise typer.Exit(0 if result.verification else 1)


@app.command("list")
@_exit_codes
def list_() -> None:
    """List the built-in protocols and stimulus sets, and the participants."""
    from yoked.adapters import PARTICIPANTS
    from yoked.checking import descriptions

    for title, shelf in (("Protocols", ""), ("Stimulus sets", "sets"), ("Neurofeedback", "neurofeedback")):
        print(f"{title}:", *(f"  {name:<26} {text}" for name, text in descriptions(shelf).items()), sep="\n")
    print("Participants:", "  " + ", ".join(PARTICIPANTS), sep="\n")


@app.command()
@_exit_codes
def check(protocol: Source, sets: Sets = None) -> None:
    """Validate a protocol, and warn of risky designs."""
    import yoked.checking as checking

    print(checking.check(protocol, sets or ()))


@app.command()
@_exit_codes
def schema() -> None:
    """Print the JSON Schema of a protocol, for an editor."""
    import yoked.checking as checking

    print(json.dumps(checking.schema(), indent=1))


@app.command()
@_exit_codes
def preview(
    protocol: Source,
    out: Annotated[Path, _flag("FILE", "Default: preview.png.")] = Path("preview.png"),
    task: Annotated[str | None, _flag("NAME", "Only this task. Default: the first twelve.")] = None,
    seed: Annotated[int, _flag("N", "Default: 0.")] = 0,
    sets: Sets = None,
    options: Options = None,
) -> None:
    """Draw a trial's screens as one picture."""
    import yoked.previewing as previewing

    out = out / "preview.png" if out.is_dir() or not out.suffix else out
    previewing.preview(protocol, task=task, seed=seed, set=sets or (), options=_pairs("--option", options), out=out)
    print(out)


@app.command()
@_exit_codes
def run(
    protocol: Source,
    participant: Annotated[
        list[str],
        _flag(
            "P", "psychopy, openai/MODEL, anthropic/MODEL, google/MODEL, hf/MODEL, sim/pixel or sim/sdt. Repeatable."
        ),
    ],
    id: Annotated[str | None, _flag("NAME", "The participant's name in the log.")] = None,
    label: Annotated[str | None, _flag("CONDITION", "Fills the column `condition`.")] = None,
    seed: Annotated[int | None, _flag("N", "Default: a random one, which is logged.")] = None,
    sessions: Annotated[int, _flag("N", "Sessions of each participant, with seeds that count up.")] = 1,
    yoke: Annotated[
        Path | None, _flag("SESSION", "Show this session's stimuli, or those of each person in a folder.")
    ] = None,
    continue_from: Annotated[
        Path | None, _flag("SESSION", "A later visit: carry on this session's staircases and context.", "--continue")
    ] = None,
    sets: Sets = None,
    options: Options = None,
    base_url: BaseUrl = None,
    group: Annotated[str | None, _flag("NAME", "The group, named outright.")] = None,
    number: Annotated[
        int | None, _flag("N", "The participant number, for group and order. Default: the digits that end --id.")
    ] = None,
    field: Annotated[list[str] | None, _flag("NAME=VALUE", "A participant field. Repeatable.")] = None,
    pilot: Annotated[bool, typer.Option("--pilot", help="A few trials of each block, marked as a pilot.")] = False,
    out: Annotated[Path, _flag("DIR", "Each session gets a new folder here. Default: sessions.")] = Path("sessions"),
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show a model's conversation and estimate its cost.")
    ] = False,
    max_cost: MaxCost = None,
    concurrency: Concurrency = 64,
    cluster: ClusterAddress = None,
) -> None:
    """Run a protocol with a person, models or simulated observers."""
    import yoked.estimating as estimating
    import yoked.running as running

    arguments: dict[str, Any] = {
        "id": id, "label": label, "seed": seed, "sessions": sessions, "yoke": yoke, "continue_from": continue_from,
        "set": sets, "options": _pairs("--option", options), "base_url": base_url, "group": group, "number": number,
        "fields": _pairs("--field", field), "pilot": pilot, "out": out,
    }  # fmt: skip
    if dry_run:
        estimates = estimating.dry_run(protocol, participant, **arguments)
        for estimate in {(one.first_request, one.last_request): one for one in reversed(estimates)}.values():
            print(f"=== The first request to {estimate.participant} ===\n{estimate.first_request}\n")
            print(f"=== The last request, with a stand-in's answers ===\n{estimate.last_request}\n")
        print(*estimates, "Nothing was sent. Hidden thinking and repeated attempts would add to this.", sep="\n")
        return
    ask = (lambda name: input(f"{name}: ")) if sys.stdin and sys.stdin.isatty() else None
    limits: dict[str, Any] = {"max_cost": max_cost, "concurrency": concurrency, "cluster": cluster}
    _report(running.run_many(protocol, participant, ask_field=ask, **limits, **arguments))


@app.command()
@_exit_codes
def resume(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A session, or a folder of them.")],
    options: Options = None,
    base_url: BaseUrl = None,
    max_cost: MaxCost = None,
    concurrency: Concurrency = 64,
    cluster: ClusterAddress = None,
) -> None:
    """Finish sessions, or a neurofeedback run, that were stopped."""
    import yoked.running as running
    from yoked.engine.folder import NEUROFEEDBACK

    if os.path.isfile(path / NEUROFEEDBACK):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        from yoked.introspecting import run_neurofeedback

        print(run_neurofeedback(path, options=_pairs("--option", options), cluster=cluster))
        return
    _report(
        running.resume(
            path,
            options=_pairs("--option", options),
            base_url=base_url,
            max_cost=max_cost,
            concurrency=concurrency,
            cluster=cluster,
        )
    )


@app.command()
@_exit_codes
def verify(
    session: Annotated[Path, typer.Argument(metavar="SESSION")],
    other: Annotated[Path | None, typer.Argument(metavar="[SESSION]")] = None,
) -> None:
    """Check a session's record, or that two sessions match."""
    import yoked.verifying as verifying

    result = verifying.verify(session, other)
    print(result)
    raise typer.Exit(0 if result else 1)


@app.command()
@_exit_codes
def analyze(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Sessions, imported data, or folders of them.")
    ],
    out: Annotated[Path, _flag("DIR", "Default: report. An earlier analysis there is replaced.")] = Path("report"),
    plan: Annotated[
        Path | None, _flag("FILE", "Exclusions, binning and contrasts. The report prints its hash.")
    ] = None,
    sets: Annotated[list[str] | None, _flag("KEY.PATH=VALUE", "Set one key of the plan. Repeatable.", "--set")] = None,
    pool: Annotated[
        list[str] | None, _flag("WHAT", "Pool across protocol, condition, options, version or yoking. Repeatable.")
    ] = None,
) -> None:
    """Write tables, figures and one report on people and models."""
    import yoked.analyzing as analyzing

    pooling = [f"pool={json.dumps(pool)}"] if pool else []
    print(analyzing.analyze(paths, out, plan=plan, set=[*(sets or ()), *pooling]))


@app.command()
@_exit_codes
def power(
    protocol: Source,
    options: Annotated[
        list[str] | None, _flag("KEY=VALUE", "An option of sim/sdt, such as rule=both. Repeatable.", "--option")
    ] = None,
    effect: Annotated[
        str | None, _flag("MEASURE", "What to find. Default: the right verdict on the estimates.")
    ] = None,
    sessions: Annotated[
        list[int] | None, _flag("N", "A size to try. Repeatable. Default: more until it is enough.")
    ] = None,
    studies: Annotated[int, _flag("N", "Studies of each size. Default: 100.")] = 100,
    target: Annotated[float, _flag("POWER", "Default: 0.8.")] = 0.8,
    seed: Annotated[int, _flag("N", "Default: 0.")] = 0,
    sets: Sets = None,
    plan: Annotated[Path | None, _flag("FILE", "Analyse each study by this plan.")] = None,
) -> None:
    """Simulate studies, to see how many sessions an effect needs."""
    import yoked.planning as planning

    print(
        planning.power(
            protocol, options=_pairs("--option", options), effect=effect, sessions=sessions or (), studies=studies,
            target=target, seed=seed, set=sets or (), plan=plan,
        )
    )  # fmt: skip


@app.command()
@_exit_codes
def neurofeedback(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="A file or a built-in name.")],
    model: Annotated[str | None, _flag("M", "A Hugging Face chat model, by name or folder.")] = None,
    out: Annotated[Path | None, _flag("DIR", "A new folder, or one whose run is to resume.")] = None,
    sets: Sets = None,
    options: Annotated[list[str] | None, _flag("KEY=VALUE", "device, dtype or revision.", "--option")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check the spec and count its tokens.")] = False,
    cluster: ClusterAddress = None,
) -> None:
    """Test whether a local model can report and control its own activations."""
    from yoked.introspecting import run_neurofeedback

    chosen = _pairs("--option", options)
    print(run_neurofeedback(spec, model, out, set=sets or (), options=chosen, dry_run=dry_run, cluster=cluster))


@app.command()
@_exit_codes
def stimuli(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help="A file or a built-in name.")],
    out: Annotated[Path, _flag("DIR", "A new or empty folder.")],
    sets: Sets = None,
    cores: Annotated[int | None, _flag("N", "Default: all.")] = None,
    cluster: ClusterAddress = None,
) -> None:
    """Make a stimulus set, with a manifest and an audit of its cues."""
    from yoked.set_making import make_set

    print(make_set(spec, out, set=sets or (), cores=cores, cluster=cluster))


@app.command()
@_exit_codes
def doctor(options: Options = None) -> None:
    """Check the display, keyboard, extras and API keys."""
    import yoked.diagnosis as diagnosis

    findings = diagnosis.doctor(_pairs("--option", options))
    print(*findings, sep="\n")
    raise typer.Exit(1 if any(finding.verdict == "failed" for finding in findings) else 0)


def main() -> None:
    import yoked.cli_exchange  # noqa: F401 (adds its commands to `app`)

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("note: %(message)s"))
    logging.getLogger("yoked").addHandler(handler)
    logging.getLogger("yoked").propagate = False
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as a job scheduler sends before its time limit
    app(prog_name="yoked")
