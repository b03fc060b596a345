"""What the words of a form's options say about their scores, where the form gives none."""

import re
from collections.abc import Sequence
from itertools import pairwise

from yoked.core.errors import Problem, quote
from yoked.tables.values import read_number

_DECLINES = re.compile(
    r"(i ?)?((would |['’]d )?(prefer|rather|choose) not\b|decline to\b|do(n['’]t| not) (want|wish) to (say|answer)).*"
    r"|n/?a|no answer|refused?"
)
_HAS_NO_ANSWER = re.compile(r"(i )?(do(n['’]t| not) know|can(['’]t|not) say)|not applicable|does(n['’]t| not) apply")
"""Anywhere but at the end, this may be a point of the scale."""
_NONE = re.compile(r"none( of (these|them|those|the above|the following))?|neither( of these)?|nothing")
_NUMBER = r"(?P<number>[+\-−]?\d+)"
_CODED = (
    re.compile(rf"\(?{_NUMBER}(\) *| *[=:(] *|\. +| +[-–—] +(?=\D))(?P<words>.+)"),
    re.compile(rf"(?P<words>.+?) *\({_NUMBER}\)"),
)
_LEADING_NUMBER = re.compile(r"[+\-−]?\d+(?![.,]?\d)")
_MISSING_CODES = (-99, -9, -8, 7, 8, 9, 77, 88, 97, 98, 99, 999)


def _parts(option: str) -> tuple[float | None, str]:
    """The number and the words of an option such as `0 = never`, `(0) never`, `never (0)` or `0`."""
    if match := next(filter(None, (pattern.fullmatch(option) for pattern in _CODED)), None):
        return read_number(match["number"]), match["words"].casefold().strip(" .()")
    return read_number(option), option.casefold().strip(" .()")


def opting_out(options: Sequence[str]) -> list[str]:
    """The options that give no answer."""
    found, is_at_end = [], True
    for option in reversed(options):
        _, words = _parts(option)
        gives_none = _DECLINES.fullmatch(words) or (is_at_end and _HAS_NO_ANSWER.fullmatch(words))
        found += [option] if gives_none else []
        is_at_end &= bool(gives_none)
    return found[::-1]


def says_none(option: str) -> bool:
    return bool(_NONE.fullmatch(_parts(option)[1]))


def numbers_of(options: Sequence[str], *, is_needed: bool) -> Sequence[float]:
    """Their own numbers if they have them, as `0 = never` has and `18–24` has not, and otherwise their places.

    Where that is in doubt and a total needs it, the author is asked.
    """
    places = range(1, len(options) + 1)
    own = {option: number for option in options if (number := _parts(option)[0]) is not None}
    leading = [read_number(match[0]) or 0 for option in options if (match := _LEADING_NUMBER.match(option))]
    if len(own) < len(options) == len(leading) and _gaps(leading) in ({1}, {-1}):
        return leading
    if len(own) < 2:
        return places
    doubtful = [option for option in options if option not in own]
    if not doubtful and own[options[-1]] in _MISSING_CODES and len(_gaps(list(own.values()))) > 1:
        doubtful = [options[-1]]
    if doubtful and is_needed:
        raise Problem(
            f"it is not clear what {quote(doubtful[0])} scores beside the numbered options. "
            "Give `scores`, with `null` for an option that counts for nothing.",
            "options",
        )
    return places if doubtful else [own[option] for option in options]


def _gaps(numbers: Sequence[float]) -> set[float]:
    return {later - earlier for earlier, later in pairwise(numbers)}
