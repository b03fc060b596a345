"""The commands that serve a study and watch it."""

from pathlib import Path
from typing import Annotated

import typer

import yoked
from yoked.cli.flags import Label, Pilot, ProtocolName, Sets, arguments, flag


def serve(
    protocol: ProtocolName,
    out: Annotated[Path, flag("DIR", "The study's folder. Serving it again goes on where it stopped.")],
    host: Annotated[str, flag("H", "Default: 127.0.0.1, which only this machine can reach.")] = "127.0.0.1",
    port: Annotated[int, flag("N", "Default: 8000.")] = 8000,
    seed: Annotated[int | None, flag("N", "The first arrival's, counting up. Default: random ones.")] = None,
    yoke: Annotated[Path | None, flag("PATH", "Show this session's stimuli, or those of a folder's in turn.")] = None,
    set: Sets = None,
    options: Annotated[list[str] | None, flag("KEY=VALUE", "An option of the browser. Repeatable.", "--option")] = None,
    label: Label = None,
    id_param: Annotated[str, flag("NAME", "The link's parameter for the id, such as PROLIFIC_PID.")] = "id",
    return_url: Annotated[str | None, flag("URL", "Where those who finish are sent. {id} is their id.")] = None,
    completion_code: Annotated[str | None, flag("CODE", "Shown to those who finish.")] = None,
    endings: Annotated[
        list[str] | None,
        flag("NAME=CODE_OR_URL", "For those who are screened-out, declined or unsuitable. Repeatable.", "--ending"),
    ] = None,
    max_sessions: Annotated[int | None, flag("N", "The usable people that the study needs.")] = None,
    gone_after: Annotated[float, flag("MINUTES", "Refill a place after so long with no answer. Default: 30.")] = 30,
    pilot: Pilot = False,
) -> None:
    """Let people take a protocol in their browsers."""
    with yoked.serve(**arguments(locals())) as server:
        print(f"{server}\nCtrl-C stops. The same command goes on where it stopped.", flush=True)
        server.wait()


def status(
    path: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of sessions, of people or of models.")],
    bonus: Annotated[float | None, flag("AMOUNT", "The money for each point.")] = None,
    prolific: Annotated[
        bool, typer.Option("--prolific", help="Print only the list for Prolific: bonuses, or else ids to approve.")
    ] = False,
    wave: Annotated[int | None, flag("N", "Print an earlier list of bonuses again.")] = None,
    new_link: Annotated[str | None, flag("ID", "Let this person go on in another browser.")] = None,
) -> None:
    """Show who is in progress, done or gone."""
    found = yoked.status(path, bonus=bonus)
    if new_link is not None:
        print(f"Add this to the study's address, and send it to that person alone:\n{found.new_link(new_link)}")
    else:
        print(found.prolific(wave) if prolific or wave is not None else found)
