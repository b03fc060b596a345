"""Markers: the codes that tell a recording when a screen appeared or an answer was given.

A code may stand for the right answer. So it is no part of a screen, and only the turns of a person hold any.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import WrapValidator

from yoked.core.errors import Problem, at_key, quote

OUTCOMES = ("correct", "incorrect", "missed")
_LONGEST_TEXT = 200


def _code(value: Any) -> int | str:
    is_scalar = isinstance(value, str | int | float) and not isinstance(value, bool)
    text = str(value).strip().removesuffix(".0") if is_scalar else ""
    if text.isdecimal() and len(text) < 9 and 1 <= int(text) <= 255:
        return int(text)
    if any(map(str.isalpha, text)) and isinstance(value, str) and text.isprintable() and len(text) <= _LONGEST_TEXT:
        return value
    raise Problem(f"found {quote(value)}; a marker is a whole number from 1 to 255 or, for LSL, a short text")


def _marker(value: Any, _: Any) -> Any:
    if not isinstance(value, dict):
        return None if value in (None, "") else _code(value)
    if len(value) == 1 and None in value.values():
        raise Problem(f'to name a column, put quotes around it: "{{{next(iter(value))}}}"')
    codes = {}
    for case, code in value.items():
        with at_key(str(case)):
            codes[str(case)] = _code(code)
    return codes or None


Code = Annotated[int | str, WrapValidator(lambda value, _: _code(value))]
Marker = Annotated[int | str | dict[str, int | str] | None, WrapValidator(_marker)]
"""One code, or a code for each case."""


def codes_of(marker: Marker) -> list[int | str]:
    if isinstance(marker, dict):
        return list(marker.values())
    return [marker] if marker else []


def code_for(marker: Marker, *cases: str | None) -> int | str | None:
    """That of the first case that has one."""
    if isinstance(marker, dict):
        return next((marker[case] for case in cases if case in marker), None)
    return marker


@dataclass(frozen=True)
class Marks:
    """The codes of one screen."""

    onset: int | str | None = None
    response: int | str | None = None
    """For any answer."""
    by_answer: Mapping[str | float, int | str | None] = field(default_factory=dict)

    def of_answer(self, answer: str | float) -> int | str | None:
        return self.by_answer.get(answer, self.response)
