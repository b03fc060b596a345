"""Ticks whose numbers are plain, and stand clear of each other."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, Formatter, LogLocator, MaxNLocator, NullLocator

from yoked.analysis.report.lettering import LINE, width
from yoked.analysis.stats.estimates import number

OVERHANG = 0.8
"""How far a number may reach past the end of its axis, in ems."""
_GAP = 0.7
_MOST_STEPS = 6


def labels(values: Sequence[float], *, percent: bool = False, log: bool = False) -> list[str]:
    """With the fewest decimals that are exact. There is no offset, no power of ten, and no sign before a zero."""
    if log:
        return [labels([value])[0] for value in values]
    shown = np.array(values, float) * (100 if percent else 1)
    slack = 1e-12 * np.abs(shown).max(initial=0)
    decimals = next((count for count in range(12) if (np.abs(shown.round(count) - shown) <= slack).all()), 12)
    return [number(value, f".{decimals}f" if abs(value) < 1e9 else ".3g") + "%" * percent for value in shown]


class _Plain(Formatter):
    def __init__(self, **how: bool) -> None:
        self.how = how

    def __call__(self, x: float, pos: int | None = None) -> str:
        return labels([x], **self.how)[0]

    def format_ticks(self, values: Any) -> list[str]:
        return labels(values, **self.how)


def spread(low: float, high: float, *, percent: bool = False) -> tuple[float, float]:
    """The limits of an axis. Values that differ by rounding errors alone are the same value."""
    middle = (low + high) / 2
    if high - low > (1e-4 if percent else 1e-7 * max(abs(middle), 1)):
        return low, high
    half = max(0.05 * abs(middle), 0.07)
    return middle - half, middle + half


def chosen(
    low: float, high: float, length: float, *, upright: bool = False, whole: bool = False, **how: bool
) -> list[float]:
    """The most round values whose numbers fit along an axis of `length` ems. `how` is as for `labels`."""
    scaled = math.log if how.get("log") else float
    lone: list[float] = []
    for values in _candidates(low, high, whole=whole, log=how.get("log", False)):
        inside = [value for value in values if low <= value <= high]
        spans = {}
        for value, text in zip(inside, labels(inside, **how), strict=True):
            at = length * (scaled(value) - scaled(low)) / (scaled(high) - scaled(low))
            half = (LINE if upright else width(text)) / 2
            if at - half >= -OVERHANG and at + half <= length + OVERHANG:
                spans[value] = at - half, at + half
        is_clear = all(after[0] - before[1] >= _GAP for before, after in pairwise(spans.values()))
        if is_clear and len(spans) > 1:
            return list(spans)
        lone = lone or list(spans)[len(spans) // 2 :][:1]
    return lone


def _candidates(low: float, high: float, *, whole: bool, log: bool) -> Iterator[list[float]]:
    """From many to few, and then the same for less round values."""
    if log and high / low > 5:
        for subs in ((1, 2, 5), (1, 3), (1,)):
            yield list(LogLocator(subs=subs, numticks=99).tick_values(low, high))
        yield list(LogLocator(numticks=3).tick_values(low, high))
    for multiples in ([1, 2, 5, 10], [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10]):
        for steps in range(_MOST_STEPS, 1, -1):
            locator = MaxNLocator(steps, steps=multiples, integer=whole)
            yield [round(float(value), 12) for value in locator.tick_values(low, high)]


def put(axis: Axis, length: float, *, percent: bool = False, whole: bool = False) -> list[str]:
    """Gives an axis of `length` ems its ticks, and returns their numbers."""
    how = {"percent": percent, "log": axis.get_scale() == "log"}
    low, high = axis.get_view_interval()
    values = chosen(low, high, length, upright=axis is axis.axes.yaxis, whole=whole, **how)
    axis.set_major_locator(FixedLocator(values))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(_Plain(**how))
    return labels(values, **how)
