"""The arguments and flags that several commands share."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import yoked
from yoked.api import shell_line

_OTHER_NAMES = {
    "participants": "participant",
    "options": "option",
    "fields": "field",
    "endings": "ending",
    "continue_from": "continue",
}
_MAPPINGS = ("options", "fields", "endings", "yoke_as")
"""Their flags are repeated, each time with `KEY=VALUE`."""


def as_flag(name: str, value: object) -> str:
    """An argument of the public API, as it is typed on the command line."""
    written = "--" + _OTHER_NAMES.get(name, name).replace("_", "-")
    if value is None or value is True:
        return written
    return f"{written} {shell_line([str(value)]) if isinstance(value, Path) else value}"


def arguments(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments for a public function, from the `locals()` of its command, before that has any of its own.

    A command's parameters have the names of the function's. One that is None is left to the function's default.
    """
    given = {name: value for name, value in flags.items() if value is not None}
    return given | {name: _pairs(name, given[name]) for name in _MAPPINGS if name in given}


def _pairs(name: str, texts: Sequence[str]) -> dict[str, str]:
    if not all("=" in text for text in texts):
        raise yoked.InputError(f"{as_flag(name, None)}: expected KEY=VALUE")
    return {key.strip(): value for key, _, value in (text.partition("=") for text in texts)}


def flag(metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


ProtocolName = Annotated[str, typer.Argument(metavar="PROTOCOL", help="A file, a built-in name or a session folder.")]
Sets = Annotated[list[str] | None, flag("KEY.PATH=VALUE", "Change one key of the file. Repeatable.", "--set")]
Options = Annotated[list[str] | None, flag("[WHO:]KEY=VALUE", "An adapter's own option. Repeatable.", "--option")]
BaseUrl = Annotated[str | None, flag("URL", "Point the SDK at another server.")]
MaxCost = Annotated[float | None, flag("USD", "The folder's budget, which holds until it is given again.")]
Concurrency = Annotated[int, flag("N", "The most requests to one hosted model at once. Default: 64.")]
ClusterAddress = Annotated[str | None, flag("ADDRESS", "Run on this Dask scheduler's workers.")]
NewFolder = Annotated[Path, flag("DIR", "A new or empty folder.")]
SpecName = Annotated[str, typer.Argument(metavar="SPEC", help="A file or a built-in name.")]
Label = Annotated[str | None, flag("CONDITION", "Fills the column `condition`.")]
Pilot = Annotated[bool, typer.Option("--pilot", help="A few trials of each block, marked as a pilot.")]
