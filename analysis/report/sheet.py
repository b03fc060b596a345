"""A figure that is filled from the top downward, in ems of its type. It ends up as high as what it holds."""

import math
from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from yoked.analysis.report import lettering
from yoked.analysis.report.lettering import LINE, SMALL
from yoked.analysis.report.marks import DARK_GREY

EDGE = 0.3
"""Left free on every side."""
_HANDLE, _BETWEEN_COLUMNS, _BETWEEN_ENTRIES = 2.0, 1.5, 0.3


class Sheet:
    def __init__(self, width: float, font_pt: float, scale: float) -> None:
        self.figure = Figure()
        self.width, self.font_pt, self.scale = width, font_pt, scale
        self.bottom = EDGE
        """How far down it is filled."""
        self._places: list[tuple[Axes, float, float, float, float]] = []

    def axes(self) -> Axes:
        return self.figure.add_axes((0, 0, 1, 1))

    def place(self, axes: Axes, left: float, width: float, height: float) -> None:
        """With its top where the sheet is filled to."""
        self._places.append((axes, left, self.bottom, width, height))

    def finished(self, legend: Mapping[str, dict[str, Any]], mark: str) -> Figure:
        """With a legend of these names and looks, and `mark` in the corner below it."""
        labels, columns = self._legend_labels(list(legend))
        legend_top = self.bottom + 0.3
        if labels:
            tallest = sorted(map(lettering.height, labels))[-math.ceil(len(labels) / columns) :]
            self.bottom = legend_top + sum(lines + _BETWEEN_ENTRIES for lines in tallest)
        height = self.bottom + LINE * bool(mark) + EDGE
        self.figure.set_size_inches(self.width * self.font_pt / 72, height * self.font_pt / 72)
        for axes, left, top, wide, high in self._places:
            axes.set_position((left / self.width, 1 - (top + high) / height, wide / self.width, high / height))
        if labels:
            handles = [Line2D([], [], **look) for look in legend.values()]
            made = self.figure.legend(
                handles, ["name"] * len(labels), ncols=columns, loc="upper center",
                bbox_to_anchor=(0.5, 1 - legend_top / height), borderpad=0, borderaxespad=0, handlelength=_HANDLE - 0.5,
                handletextpad=0.5, columnspacing=_BETWEEN_COLUMNS, labelspacing=_BETWEEN_ENTRIES,
            )  # fmt: skip
            for text, label in zip(made.get_texts(), labels, strict=True):
                text.set_text(label)  # the legend itself would drop a name that starts with _
        if mark:
            corner = 1 - EDGE / self.width, EDGE / height
            self.figure.text(*corner, mark, ha="right", va="bottom", fontsize=SMALL * self.font_pt, color=DARK_GREY)
        return self.figure

    def _legend_labels(self, names: list[str]) -> tuple[list[str], int]:
        room = self.width - 2 * EDGE
        labels = lettering.fitted(names, room - _HANDLE, 2)
        each = max(map(lettering.width, labels), default=0) + _HANDLE + _BETWEEN_COLUMNS
        return labels, max(min(int((room + _BETWEEN_COLUMNS) / each), len(labels)), 1)
