"""How the app speaks to the experimenter: notes, amounts, commands to paste, and why something stopped."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from yoked.adapters.base import Stopped
from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError, printable, quote, shell_line

log = logging.getLogger("yoked")


class Printed:
    """A result that a notebook shows as the command line prints it."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:,.2f}" if usd >= 1 or usd == 0 else f"${usd:.4f}"


def total_cost(costs: Sequence[float | None], of: str) -> list[str]:
    """A line with the sum, if there is more than one cost."""
    if len(costs) < 2:
        return []
    known = [cost for cost in costs if cost is not None]
    unknown = f", and {len(costs) - len(known)} {of} at an unknown price" if None in costs else ""
    return [f"Total cost: {money(sum(known) if known else None)}{unknown}"]


def command(*words: object) -> str:
    """A command line that can be pasted into this system's shell."""
    texts = [
        f".{os.sep}{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word) for word in words
    ]
    return shell_line(texts)


def not_allowed(name: str, found: object, allowed: str) -> InputError:
    """For the value of an argument. A web address is quoted whole."""
    return InputError(f"{argument(name)}: found {quote(found, 200)}; allowed is {allowed}")


def no_folder(out: Path, error: OSError) -> InputError:
    return InputError(f"{argument('out', out)}: no folder can be made here: {error.strerror}")


def reason_of(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt) or not isinstance(error, Exception):
        return "stopped from the window" if isinstance(error, Stopped) else "interrupted"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'the session'} could not be written: {error.strerror}"
    return str(error) if isinstance(error, YokedError) else printable(f"{type(error).__name__}: {error}"[:500])
