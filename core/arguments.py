"""The arguments of public functions, named in a message as the caller wrote them: in Python, or as a flag."""

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral

from yoked.core.errors import InputError, printable, quote

PathLike = str | os.PathLike[str]
Spelling = Callable[[str, object], str]
_MAPPINGS = ("options", "set", "fields", "yoke_as")


def _in_python(name: str, value: object) -> str:
    if value is None:
        return name
    if name not in _MAPPINGS:
        return f"{name}={_literal(value)}"
    key, equals, entry = str(value).partition("=")
    return f"{name}={{{_literal(key)}: {_literal(entry)}}}" if equals else f"{name}[{_literal(key)}]"


def _literal(value: object) -> str:
    if isinstance(value, int | float) or value in ("N", "…"):
        return str(value)
    return json.dumps(str(value), ensure_ascii=False)


_spellings: list[Spelling] = [_in_python]


def argument(name: str, value: object = None) -> str:
    """An argument, with a value if one is given. For a mapping such as `options`, that is `KEY` or `KEY=VALUE`."""
    return printable(_spellings[-1](name, value))


def current_spelling() -> Spelling:
    return _spellings[-1]


@contextlib.contextmanager
def spelled(spelling: Spelling) -> Iterator[None]:
    """Name arguments another way, in every thread. The command line does so while a command runs."""
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()


def check_count(name: str, value: object, low: int, high: int) -> None:
    """Refuse an argument unless it is left out, or is a whole number in the range."""
    if value is not None and not (isinstance(value, Integral) and low <= int(value) <= high):
        allowed = f"a whole number from {low:,} to {high:,}"
        raise InputError(f"{argument(name)}: found {quote(value)}; allowed is {allowed}")


def several(given: str | Iterable[str]) -> tuple[str, ...]:
    """An argument that takes one text or a list of them."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return (str(given),)
