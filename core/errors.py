"""The errors that Yoked shows without a traceback, and the wording that they share."""

import difflib
import importlib.util
import re
import shlex
import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager

KeyPath = tuple[str | int, ...]
EXTRAS = {
    "lab": ("psychopy",),
    "lsl": ("pylsl",),
    "local": ("torch", "transformers"),
    "cluster": ("distributed",),
    "web": ("starlette", "uvicorn"),
}
"""The modules by which each is known to be installed."""

_PADDING = re.compile(r"(?<!\d)0+(?=\d)")
_OTHER_WORDS = {
    "human": "psychopy",
    "person": "psychopy",
    "break": "rest",
    "instructions": "say",
    "rating": "confidence",
    "nreps": "rounds",
}


class YokedError(Exception):
    """Work failed, for the reason that the message gives. The command line exits with 1."""


class InputError(YokedError):
    """A file, flag or argument is wrong, and nothing was started. The command line exits with 2."""


class Problem(ValueError):
    """A wrong value inside a parameter model, at `path` below that model."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path: KeyPath = path

    def under(self, *path: str | int) -> "Problem":
        return Problem(str(self), *path, *self.path)

    def at(self, place: object) -> str:
        """`place: key.path: message`, where the place is a file, a row or a flag."""
        return ": ".join(filter(None, [str(place), dotted(self.path), str(self)]))


@contextmanager
def at_key(*path: str | int) -> Iterator[None]:
    """Place any fault that is raised within under this path."""
    try:
        yield
    except Problem as problem:
        raise problem.under(*path) from None
    except ValueError as error:  # from a user's kind
        raise Problem(str(error), *path) from error


def dotted(path: KeyPath) -> str:
    return printable(".".join(str(part)[:60] for part in path))


def quote(value: object, limit: int = 60) -> str:
    """Show a user's value on one short line, with nothing that a terminal would act on."""
    if isinstance(value, dict | list | tuple):
        return "a mapping" if isinstance(value, dict) else "a list"
    if value is None:
        return "nothing"
    text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
    return f'"{printable(text[:limit])}{"…" if len(text) > limit else ""}"'


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def nearest(found: object, allowed: Iterable[str]) -> str | None:
    """The name that was probably meant."""
    names = {name.casefold(): name for name in allowed}
    typed = str(found)[:100].casefold()
    if alike := [name for name in names if _PADDING.sub("", name) == _PADDING.sub("", typed)]:
        return names[alike[0]]  # P3 is P03, though P23 looks as near
    close = difflib.get_close_matches(
        _OTHER_WORDS[typed] if _OTHER_WORDS.get(typed) in names else typed, names, 1, 0.65
    )
    return names[close[0]] if close else None


def no_such(what: str, found: object, allowed: Iterable[str]) -> str:
    """Say that a name is unknown, and give the nearest one or else all that are allowed."""
    names = {name.casefold(): name for name in allowed}
    opening = f"there is no {what} {quote(found)}."
    if meant := nearest(found, names.values()):
        return f"{opening} Did you mean {quote(meant)}?"
    if not names:
        return f"{opening} None is defined."
    shown = [printable(name) for name in list(names.values())[:30]]
    return f"{opening} Allowed: {', '.join(shown)}{', …' if len(names) > 30 else ''}."


def no_repeats(values: Iterable[Hashable], *path: str | int) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise Problem(f"{quote(value)} is listed twice", *path)


def shell_line(words: Iterable[str]) -> str:
    """A command as it must be typed in this system's shell."""
    return " ".join(map(_for_windows if sys.platform == "win32" else shlex.quote, words))


def _for_windows(word: str) -> str:
    """cmd.exe knows only double quotes, and it or PowerShell would act on a bare &, bracket, comma or apostrophe."""
    if re.fullmatch(r"[\w.:\\/=+-]+", word):
        return word
    return '"' + re.sub(r'(\\*)("|\Z)', lambda found: 2 * found[1] + '\\"' * len(found[2]), word) + '"'


def require_extra(extra: str, *further: str) -> None:
    """Refuse with the command that installs `extra` unless its modules, and any `further` ones of it, are there."""
    for module in (*EXTRAS[extra], *further):
        if importlib.util.find_spec(module) is None:
            install = f'pip install ".[{extra}]"'
            if extra == "lab" and sys.platform == "win32":  # pip would try to compile pyWinhook
                install = f"pip install uv, and then: uv {install}"
            if extra == "lab" and sys.version_info[:2] > (3, 12):
                raise InputError(
                    "PsychoPy needs Python 3.11 or 3.12, and this is {}.{}. ".format(*sys.version_info)
                    + f"In an environment with one of those, and in the Yoked folder, run: {install}"
                )
            raise InputError(f"{module} is not installed. In the Yoked folder, run: {install}")
