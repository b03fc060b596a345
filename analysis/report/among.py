"""Draws arms among people. All rows share one pair of axes, in ems downward, and each has its own numbers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.markers import CARETLEFT, CARETRIGHT

from yoked.analysis.report import lettering, marks, ticks
from yoked.analysis.report.charts import Among
from yoked.analysis.report.lettering import LINE, SMALL
from yoked.analysis.report.sheet import EDGE, Sheet

_HEADER = "percentile"
_PAST = 0.04
"""The share of its length by which an axis reaches past the values, at each end."""
_NUMBERS, _GAP = 1.9, 0.8


def fill(sheet: Sheet, rows: Sequence[Among]) -> None:
    titles = lettering.fitted([row.title for row in rows], min(0.3 * sheet.width, 14), 4)
    notes = [_HEADER, *(arm.note for row in rows for arm in row.arms)]
    left = EDGE + max(map(lettering.width, titles)) + _GAP
    width = sheet.width - left - _GAP - SMALL * max(lettering.width(note, bold=True) for note in notes) - EDGE
    length = width / (1 + 2 * _PAST)
    beside, lane = _PAST + _GAP / length, 1.5 if len(rows) <= 8 else 1.1

    axes, top = sheet.axes(), LINE + 0.2
    axes.text(1 + beside, 0, _HEADER, va="top", fontsize=SMALL * sheet.font_pt, color=marks.DARK_GREY)
    for row, title in zip(rows, titles, strict=True):
        lanes = lane * len(row.arms)
        spare = max(lettering.height(title) + 0.4 - lanes - _NUMBERS, 0)
        middle = top + max(lanes, lettering.height(title)) / 2
        axes.text(-beside, middle, title, ha="right", va="center")
        _row(sheet, axes, row, top + spare / 2, lane, length)
        top += lanes + _NUMBERS + spare
    axes.set(xlim=(-_PAST, 1 + _PAST), ylim=(top, 0))
    axes.axis("off")
    sheet.place(axes, left, width, top)
    sheet.bottom += top


def _row(sheet: Sheet, axes: Axes, row: Among, top: float, lane: float, length: float) -> None:
    people, scale, small = np.array(row.people), sheet.scale, SMALL * sheet.font_pt
    shown = [*people, *(arm.value.value for arm in row.arms if arm.value)]
    room = 0.2 * np.ptp(shown)  # for the intervals, of which a very wide one is cut
    reached = [end for arm in row.arms for end in (arm.value.low, arm.value.high) if math.isfinite(end)]
    shown += np.clip(reached, min(shown) - room, max(shown) + room).tolist()
    start, end = ticks.spread(min(shown), max(shown))
    bottom = top + lane * len(row.arms)

    def at(values: Any) -> Any:
        return np.clip((np.asarray(values) - start) / (end - start), -_PAST, 1 + _PAST)

    heights = top + (0.12 + 0.76 * marks.scattered(len(people))) * (bottom - top)
    axes.plot(at(people), heights, ".", color=marks.DARK_GREY, ms=4.5 * scale, mew=0, alpha=0.55)
    percent, past = row.spec.endswith("%"), 0.75 * _PAST * (end - start)
    values = ticks.chosen(start - past, end + past, length / SMALL, percent=percent)
    axes.plot([-_PAST, 1 + _PAST], [bottom, bottom], color="#999999", lw=0.6 * scale)
    axes.vlines(at(values), bottom, bottom + 0.2, color="#999999", lw=0.6 * scale)
    for value, text in zip(values, ticks.labels(values, percent=percent), strict=True):
        axes.text(at(value), bottom + 0.3, text, ha="center", va="top", fontsize=small, color=marks.DARK_GREY)
    for place, arm in enumerate(row.arms):
        y, look = top + lane * (place + 0.5), marks.look(arm.colour)
        axes.fill_between(at(arm.usual), y - lane / 2, y + lane / 2, color=marks.BAND, lw=0, zorder=-1)
        if arm.value:
            reach = at([arm.value.low, arm.value.high])
            axes.plot(reach, [y, y], color=look["color"], lw=1.6 * scale, solid_capstyle="butt")
            for x, arrow in zip(reach, (CARETLEFT, CARETRIGHT), strict=True):
                if x <= -_PAST or x >= 1 + _PAST:  # the interval goes on past the axis
                    axes.plot(x, y, marker=arrow, color=look["color"], ms=6 * scale, mew=0, clip_on=False)
            axes.plot(at(arm.value.value), y, ms=7 * scale, mec="white", mew=0.6 * scale, **look)
        weight = "bold" if arm.is_outside else "normal"
        axes.text(1 + _PAST + _GAP / length, y, arm.note, va="center", color=look["color"], weight=weight, size=small)
