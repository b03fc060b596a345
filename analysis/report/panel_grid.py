"""Lays out panels and strips in a grid, with room for all their text. Lengths are in ems.

Each text is measured and wrapped first, and the axes get what is left. So nothing is cut or collides at any width, and
the figure is drawn only once. There are as many columns as leave each panel the width that it needs.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from yoked.analysis.report import lettering, marks, ticks
from yoked.analysis.report.charts import PUBLISHED, Panel, Strip
from yoked.analysis.report.lettering import LINE, SMALL, fitted
from yoked.analysis.report.sheet import EDGE, Sheet
from yoked.analysis.stats.estimates import Floats

_SIDE = ticks.OVERHANG + 0.2
"""Left free at each side of the axes, for numbers and titles that reach past them."""
_PAD, _TICK, _BETWEEN_LINES = 0.35, 0.35, 1.0
_Y_AXIS = 4.0
"""About what a y axis takes, before its numbers are known."""
_WIDEST_AXES, _MOST_ACROSS, _MOST_LINES = 32, 4, 3


@dataclass
class _Cell:
    panel: Panel | Strip
    axes: Axes
    has_y_axis: bool
    """If not, the one at its left serves for it."""
    has_x_axis: bool
    left: float = _SIDE
    """What its y axis takes."""
    height: float = 0


def fill(sheet: Sheet, panels: Sequence[Panel | Strip], *, whole_width: bool) -> None:
    panels = _told_apart(panels)
    names = _row_names(panels, sheet.width)
    across = _columns(panels, names, sheet.width)
    lines = (panels[first : first + across] for first in range(0, len(panels), across))
    panels = [panel for line in lines for panel in _without_idle_rows(line)]
    cells = []
    for index, panel in enumerate(panels):
        has_x_axis = not _is_small(panel) or index >= len(panels) - across
        cells.append(_Cell(panel, sheet.axes(), _has_y_axis(panels, index, across), has_x_axis))
    _draw_panels(sheet, cells, sheet.width / across)
    _draw_strips(sheet, cells, names)

    lefts = [max(cell.left for cell in cells[column::across]) for column in range(across)]
    width = _axes_width(lefts, sheet.width)
    if not whole_width and width > _WIDEST_AXES:
        sheet.width -= across * (width - _WIDEST_AXES)
        width = _WIDEST_AXES
    starts = EDGE + np.cumsum(lefts) + np.arange(across) * (width + _SIDE)
    for first in range(0, len(cells), across):
        line = cells[first : first + across]
        sheet.bottom += _BETWEEN_LINES * bool(first)
        titles = [panel.title for panel in panels]
        sheet.bottom += max(_head(sheet, cell, titles, left, width) for cell, left in zip(line, lefts, strict=False))
        for cell, start in zip(line, starts, strict=False):
            sheet.place(cell.axes, start, width, cell.height)
        sheet.bottom += max(cell.height + _x_axis(sheet, cell, width) for cell in line)


def _told_apart(panels: Sequence[Panel | Strip]) -> list[Panel | Strip]:
    """Panels of one title are named by their axes too."""
    told = list(panels)
    for axis in ("y_label", "x_label"):
        uses = Counter(panel.title for panel in told)
        for index, panel in enumerate(told):
            labels = {getattr(other, axis, "") for other in panels if other.title == panels[index].title}
            if isinstance(panel, Panel) and uses[panel.title] > 1 and len(labels) > 1:
                told[index] = replace(panel, title=": ".join(filter(None, [panel.title, getattr(panel, axis)])))
    return told


def _without_idle_rows(line: Sequence[Panel | Strip]) -> list[Panel | Strip]:
    """A blank row stays only where a strip of the same line has a value in it."""
    used = {row.label for strip in line if isinstance(strip, Strip) for row in strip.rows if not row.blank}
    return [
        replace(panel, rows=[row for row in panel.rows if row.label in used]) if isinstance(panel, Strip) else panel
        for panel in line
    ]


def _is_small(panel: Panel | Strip) -> bool:
    return isinstance(panel, Panel) and panel.small


def _has_y_axis(panels: Sequence[Panel | Strip], index: int, across: int) -> bool:
    panel, before = panels[index], panels[index - 1]
    if index % across == 0:
        return True
    if isinstance(panel, Strip):
        return not isinstance(before, Strip) or before.labels != panel.labels
    return not panel.small


def _type(strip: Strip) -> float:
    return SMALL if strip.is_long else 1


def _row_names(panels: Sequence[Panel | Strip], sheet_width: float) -> dict[str, str]:
    """Each row's name as it is printed, which is the same in all strips."""
    strips = [panel for panel in panels if isinstance(panel, Strip)]
    labels = [label for strip in strips for label in strip.labels]
    room = min(0.42 * sheet_width, 24) / max(map(_type, strips), default=1)
    return dict(zip(labels, fitted(labels, room, _MOST_LINES), strict=True))


def _names_width(strip: Strip, names: dict[str, str]) -> float:
    return _type(strip) * max(lettering.width(names[label]) for label in strip.labels) + _SIDE


def _axes_width(lefts: Sequence[float], sheet_width: float) -> float:
    return (sheet_width - 2 * EDGE - sum(lefts)) / len(lefts) - _SIDE


def _columns(panels: Sequence[Panel | Strip], names: dict[str, str], sheet_width: float) -> int:
    def left(index: int, across: int) -> float:
        if not _has_y_axis(panels, index, across):
            return _SIDE
        panel = panels[index]
        return _names_width(panel, names) if isinstance(panel, Strip) else _Y_AXIS

    needed = max(_least_width(panel, len(panels)) for panel in panels)
    for most in range(min(len(panels), 8 if _is_small(panels[0]) else _MOST_ACROSS), 1, -1):
        across = math.ceil(len(panels) / math.ceil(len(panels) / most))  # so that the last line is about as full
        lefts = [max(left(index, across) for index in range(column, len(panels), across)) for column in range(across)]
        if _axes_width(lefts, sheet_width) >= needed:
            return across
    return 1


def _least_width(panel: Panel | Strip, count: int) -> float:
    """Of its axes. Its title should keep its words whole, and take few lines."""
    title = max(lettering.narrowest(panel.title, bold=True), lettering.width(panel.title, bold=True) / 2.6)
    if isinstance(panel, Strip):
        return max(8, min(max(title, SMALL * lettering.width(panel.subtitle) / 2.6), 14))
    if panel.small:
        return 8
    categories = len(panel.categories) * (max(map(lettering.narrowest, panel.categories), default=0) * SMALL + 0.6)
    return max(12 if count > 2 else 16, min(title, 20), categories)


def _draw_panels(sheet: Sheet, cells: Sequence[_Cell], cell_width: float) -> None:
    plots = [(cell, cell.panel) for cell in cells if isinstance(cell.panel, Panel)]
    for cell, panel in plots:
        marks.series(cell.axes, panel, sheet.scale)
    if small := [cell.axes for cell, panel in plots if panel.small]:
        limits = np.array([[axes.get_xlim(), axes.get_ylim()] for axes in small])
        (x_low, y_low), (x_high, y_high) = limits.min((0, 2)), limits.max((0, 2))
        for axes in small:
            axes.set(xlim=(x_low, x_high), ylim=(y_low, y_high))
    for cell, panel in plots:
        if panel.reference == "diagonal":
            marks.diagonal(cell.axes)
        cell.height = 7.5 if panel.small else float(np.clip(0.75 * (cell_width - _Y_AXIS), 11, 16))
        if not cell.has_y_axis:
            cell.axes.set_yticks([])
            continue
        numbers = ticks.put(cell.axes.yaxis, cell.height, percent=panel.percent)
        taken = _TICK + 2 * _PAD + max(map(lettering.width, numbers), default=0)
        cell.left = taken + _label(cell.axes.yaxis, panel.y_label, cell.height + 1)


def _draw_strips(sheet: Sheet, cells: Sequence[_Cell], names: dict[str, str]) -> None:
    strips = [(cell, cell.panel) for cell in cells if isinstance(cell.panel, Strip)]
    noted = {row.label for _, strip in strips for row in strip.rows if row.note and not strip.is_long}
    for cell, strip in strips:
        axes, texts = cell.axes, [names[label] for label in strip.labels]
        between = 0.25 if strip.is_long else 0.7
        heights = np.array([_type(strip) * lettering.height(text) + between for text in texts])
        above = np.array([LINE * SMALL * (label in noted) for label in strip.labels])
        middles = np.cumsum(heights + above) - heights / 2
        cell.height = float((heights + above).sum())
        marks.rows(axes, strip, middles, sheet.scale)
        axes.set_ylim(cell.height, 0)
        axes.tick_params(axis="y", length=0, pad=0.6 * sheet.font_pt, labelsize=_type(strip) * sheet.font_pt)
        if cell.has_y_axis:
            axes.set_yticks(middles, texts, va="center")
            cell.left = _names_width(strip, names)
        else:
            axes.set_yticks([])
        _notes(sheet, axes, strip, middles)
    for scale in {strip.scale for _, strip in strips if strip.scale}:
        alike = [cell.axes for cell, strip in strips if strip.scale == scale]
        limits = np.array([axes.get_xlim() for axes in alike])
        for axes in alike:
            axes.set_xlim(limits.min(), limits.max())


def _notes(sheet: Sheet, axes: Axes, strip: Strip, middles: Floats) -> None:
    write = partial(
        axes.text, va="center", size=SMALL * sheet.font_pt, color=marks.DARK_GREY, transform=axes.get_yaxis_transform()
    )
    for row, middle in zip(strip.rows, middles, strict=True):
        if not row.mean and row.colour != PUBLISHED and not row.blank:
            write(0.5, middle, "no value", ha="center")
        elif row.note and not strip.is_long:
            is_right = row.mean.value > np.mean(axes.get_xlim())
            write(int(is_right), middle - 1.15, row.note, ha="right" if is_right else "left")


def _label(axis: Axis, text: str, room: float) -> float:
    """Returns the height of its lines."""
    (label,) = fitted([text], room, _MOST_LINES)
    axis.set_label_text(label)
    return lettering.height(label)


def _head(sheet: Sheet, cell: _Cell, titles: Sequence[str], left: float, width: float) -> float:
    """Writes the title over the axes or, if it is wider, over the y axis too. Returns its height."""
    panel, is_bold = cell.panel, not _is_small(cell.panel)
    size, room = 1 if is_bold else SMALL, left + width - 0.4
    if not is_bold:
        room = width + 0.5
    title = fitted(titles, room / size, _MOST_LINES + 1, bold=is_bold)[titles.index(panel.title)]
    subtitle = fitted([panel.subtitle], room / SMALL, 2 * _MOST_LINES)[0] if isinstance(panel, Strip) else ""
    widest = max(size * lettering.width(title, bold=is_bold), SMALL * lettering.width(subtitle))
    middle = min(0.5, (width + 0.3 - widest / 2) / width)
    pad = _PAD if isinstance(panel, Strip) else 0.7  # clear of the highest number
    if subtitle:
        cell.axes.annotate(
            subtitle, (middle, 1), (0, pad * sheet.font_pt), "axes fraction", "offset points",
            ha="center", va="bottom", fontsize=SMALL * sheet.font_pt,
        )  # fmt: skip
    pad += SMALL * lettering.height(subtitle)
    weight = "bold" if is_bold else "normal"
    cell.axes.set_title(title, x=middle, pad=pad * sheet.font_pt, va="bottom", size=size * sheet.font_pt, weight=weight)
    return pad + size * lettering.height(title)


def _x_axis(sheet: Sheet, cell: _Cell, width: float) -> float:
    """Returns its height."""
    panel, axis = cell.panel, cell.axes.xaxis
    if not cell.has_x_axis:
        axis.set_ticks([])
        return 0
    taken = _TICK + _PAD + LINE
    if isinstance(panel, Strip):
        axis.set_tick_params(labelsize=SMALL * sheet.font_pt)
        ticks.put(axis, width / SMALL, percent=panel.percent)
        return taken
    if panel.categories:
        taken = _TICK + _PAD + _categories(sheet, axis, panel.categories, width)
    else:
        ticks.put(axis, width, whole=all(float(x).is_integer() for series in panel.series for x in series.x))
    return taken + _PAD + _label(axis, panel.x_label, width + _SIDE)


def _categories(sheet: Sheet, axis: Axis, names: Sequence[str], width: float) -> float:
    """Upright if their words do not fit side by side, and not all if even so they do not. Returns their height."""
    each = width / len(names) / SMALL
    is_upright = max(map(lettering.narrowest, names)) > each - 0.5
    labels = fitted(names, 12 if is_upright else each - 0.5, _MOST_LINES)
    step = math.ceil(max(map(lettering.height, labels)) / each) if is_upright else 1
    places = range(0, len(names), step)
    axis.set_ticks(places, labels[::step], rotation=90 * is_upright, fontsize=SMALL * sheet.font_pt)
    return SMALL * max(map(lettering.width if is_upright else lettering.height, labels))
