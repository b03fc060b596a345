"""How a person enters an answer: what counts as a number, which keys pick a point, and what shares a grid.

The window uses these rules, and the page is sent them as data, so that the two cannot differ.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, Self

from yoked.core.columns import number_text
from yoked.core.errors import Problem
from yoked.engine.keys import digit_keys
from yoked.engine.protocol.fields import ParticipantField
from yoked.engine.scales import Scale
from yoked.engine.screens import Answer, Choose, Dial, Enter, PageItem, Rate, Write, point_keys
from yoked.engine.words import fill
from yoked.tables.values import read_number

MOST_CHARACTERS = 40
"""Of a number that is being typed. No number is so long, so one that was cut here is refused."""
DOUBLE_CLICK_MS, DOUBLE_CLICK_PX = 500, 12
"""A click so soon after another, and so near it, answers nothing that appeared in between."""
UNSEEN_MS = 400
"""A form's page on which nothing was entered is not turned sooner, since the key was meant for the page before."""
RATING_OUTLINE_MS = 150
_MOST_TICKS = 13
_MOST_COLUMNS = 11
_LONGEST_HEAD = 40
_DIAL_STRIDE = 10


def _pattern(*, has_thousandths: bool) -> str:
    """25,000 is 25 to some and 25000 to others. So is 25.000, unless the answers have three decimals."""
    sign, separator = r"[+\-−]?", "," if has_thousandths else "[.,]"
    thousands = rf"{sign}[1-9][0-9]{{0,2}}{separator}[0-9]{{3}}$"
    return rf"^(?!{thousands}){sign}([0-9]{{1,15}}([.,][0-9]{{0,12}})?|[.,][0-9]{{1,12}})$"


@dataclass(frozen=True)
class NumberRules:
    """A number is read from the characters that were typed, and is never made of a part of them."""

    min: float
    max: float
    step: float
    pattern: str
    """Matches a number, in Python and in JavaScript."""
    allowed: str
    """The sentence that says what is."""
    signs: str
    """For a keypad."""
    start: float | None
    """Where the first arrow key leads. None if arrows do nothing."""
    stride: int
    """The steps that the up and down arrows take."""

    @classmethod
    def of(cls, question: Rate | Enter, words: Mapping[str, str]) -> Self:
        low, high = question.bounds
        step = question.scale.spacing if isinstance(question, Rate) else question.step
        is_whole = float(low).is_integer() and float(step).is_integer()
        pattern = _pattern(has_thousandths=any(round(number, 2) != number for number in (low, step)))
        limits = {"min": number_text(low), "max": number_text(high), "step": number_text(step)}
        allowed = fill(words["entry_allowed" if is_whole and step == 1 else "entry_allowed_in_steps"], **limits)
        signs = "1234567890" + "." * (not is_whole) + "-" * (low < 0)
        start, stride = None, 1
        if isinstance(question, Rate):
            start, stride = question.scale.at(0.5), max((len(question.scale.points) - 1) // 10, 1)
        elif isinstance(question, Dial):
            start, stride = question.nearest(question.start % high) % high, _DIAL_STRIDE
        return cls(low, high, step, pattern, allowed, signs, start, stride)

    def number(self, text: str) -> float | None:
        """Whether or not it is allowed."""
        return read_number(text.strip()) if re.match(self.pattern, text.strip()) else None

    def complaint(self, text: str, words: Mapping[str, str]) -> str:
        """What is wrong with an entry that is no answer, and what is allowed."""
        fault = "entry_unreadable" if self.number(text) is None else "entry_outside"
        return f"{fill(words[fault if text.strip() else 'entry_empty'], entry=text.strip())} {self.allowed}"


def text_complaint(question: Write, text: str, words: Mapping[str, str]) -> str:
    """Of a text that is no answer."""
    return fill(words["entry_too_long" if text.strip() else "entry_empty"], max_length=question.max_length)


def field_complaint(field: ParticipantField, text: str, words: Mapping[str, str]) -> str:
    """What is wrong with a value for one of the protocol's `fields`. Empty if nothing is."""
    if not text:
        return words["form_missing"] if field.required else ""
    if field.type != "text" and not re.match(_pattern(has_thousandths=field.type == "float"), text):
        return fill(words["entry_unreadable"], entry=text)
    try:
        field.read(text)
    except Problem:
        if field.type == "text":
            return words["web_field_wrong"]
        limits = [
            words["web_field_whole"] if field.type == "int" else "",
            "" if field.min is None else fill(words["web_field_min"], min=number_text(field.min)),
            "" if field.max is None else fill(words["web_field_max"], max=number_text(field.max)),
        ]
        return " ".join(filter(None, [fill(words["entry_outside"], entry=text), *limits]))
    return ""


def ticks(scale: Scale) -> tuple[float, ...]:
    """The points that are marked on a bar: all of a few, or else up to eleven at even distances."""
    gaps = len(scale.points) - 1
    if gaps < _MOST_TICKS:
        return scale.points
    every = next(count for count in range(math.ceil(gaps / 10), gaps + 1) if gaps % count == 0)
    return scale.points[::every]


@dataclass(frozen=True)
class Option:
    value: Answer
    text: str
    label: str = ""
    """The words for a point of a scale."""
    key: str = ""
    is_exclusive: bool = False
    """No other tick goes with it."""


@dataclass(frozen=True)
class Group:
    """Items of a form's page that are laid out together. Only a grid has more than one."""

    look: Literal["grid", "list", "slider", "number", "text"]
    items: tuple[PageItem, ...]
    options: tuple[Option, ...] = ()


def groups_of(items: Sequence[PageItem]) -> Iterator[Group]:
    for (options, several), run in groupby(items, lambda item: (_options(item), item.several)):
        same = tuple(run)
        fits = 0 < len(options) <= _MOST_COLUMNS and all(len(option.text) <= _LONGEST_HEAD for option in options)
        if fits and not several and (len(same) > 1 or isinstance(same[0].asks, Rate)):
            yield Group("grid", same, options)
            continue
        for item in same:
            if options:
                yield Group("list", (item,), options)
            elif isinstance(item.asks, Write):
                yield Group("text", (item,))
            else:
                yield Group("slider" if isinstance(item.asks, Rate) else "number", (item,))


def form_hint(items: Sequence[PageItem], words: Mapping[str, str]) -> str:
    """It names the number keys only if they work on every item that has options."""
    keyed = [any(option.key for option in options) for item in items if (options := _options(item))]
    return f"{words['form_keys']} {words['form_digits']}" if keyed and all(keyed) else words["form_keys"]


def _options(item: PageItem) -> tuple[Option, ...]:
    asks = item.asks
    if isinstance(asks, Choose):
        keys = digit_keys(asks.options) or [""] * len(asks.options)
        pairs = zip(asks.options, keys, strict=True)
        return tuple(Option(option, option, key=key, is_exclusive=option in item.exclusive) for option, key in pairs)
    if not isinstance(asks, Rate) or len(asks.scale.points) > _MOST_COLUMNS:
        return ()
    points, labels = asks.scale.points, asks.scale.labels
    keys = point_keys(asks.scale) or [""] * len(points)
    return tuple(Option(p, number_text(p), labels.get(p, ""), key) for p, key in zip(points, keys, strict=True))
