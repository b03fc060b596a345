"""Figures: described as plain data by the sections, and drawn here as SVG."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from yoked.analysis.stats.estimates import Estimate
from yoked.core.errors import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart under colour blindness. Markers differ too, for print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7A5195")
_MARKERS = "os^Dv"
_WIDTH_IN = 9.6
_STYLE: dict[Any, Any] = {
    "font.size": 9.5, "axes.titlesize": 10, "axes.titleweight": "bold", "axes.spines.top": False,
    "axes.spines.right": False, "legend.frameon": False, "svg.fonttype": "none", "svg.hashsalt": "yoked",
    "text.parse_math": False, "text.usetex": False,
}  # fmt: skip
PUBLISHED = -1
"""In place of an arm's number, for figures from a paper."""


@dataclass(frozen=True)
class Series:
    label: str
    arm: int
    x: Sequence[float] | Sequence[str]
    """Numbers, or the names of categories."""
    y: Sequence[float] | Sequence[Estimate]
    style: Literal["joined", "points", "line", "faint", "cloud"] = "joined"
    hollow: bool = False
    """Tells a second series of one arm from its first."""


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    series: Sequence[Series]
    reference: float | Literal["diagonal"] | None = None
    upright: float | None = None
    """A value to mark on the x axis."""
    log: Literal["", "x", "xy"] = ""
    """The axes that are logarithmic."""

    def __bool__(self) -> bool:
        return any(np.isfinite(_ends(series.y)[0]).any() for series in self.series)


@dataclass(frozen=True)
class Dots:
    label: str
    arm: int
    mean: Estimate
    each: Sequence[float] = ()
    note: str = ""


@dataclass(frozen=True)
class Strip:
    """One measure: a row for each arm, with its mean, its interval and a dot for each participant."""

    title: str
    rows: Sequence[Dots]
    reference: float | None = None

    def __bool__(self) -> bool:
        return any(row.mean for row in self.rows)


def _ends(values: Sequence[float] | Sequence[Estimate]) -> Any:
    rows = [(y.value, y.low, y.high) if isinstance(y, Estimate) else (y, np.nan, np.nan) for y in values]
    return np.array(rows, dtype=float).reshape(-1, 3).T


def _short(text: str, width: int, lines: int = 2) -> str:
    return "\n".join(textwrap.wrap(printable(text), width, max_lines=lines, placeholder="…"))


def _look(arm: int) -> dict[str, Any]:
    if arm == PUBLISHED:
        return {"color": "#222222", "marker": "X"}
    return {"color": _COLOURS[arm % len(_COLOURS)], "marker": _MARKERS[arm % len(_MARKERS)]}


def svg(panels: Sequence[Panel | Strip], mark: str = "") -> bytes:
    """`mark` is written on the figure, so that it travels with the file."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.layout_engine import ConstrainedLayoutEngine
    from matplotlib.lines import Line2D

    most = 3 if isinstance(panels[0], Panel) else 4
    lines = math.ceil(len(panels) / most)
    across = math.ceil(len(panels) / lines)
    height = max(2.9 if isinstance(panel, Panel) else 0.9 + 0.42 * len(panel.rows) for panel in panels)
    legend = {s.label: s.arm for panel in panels if isinstance(panel, Panel) for s in panel.series if s.label}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of glyphs that the viewer's own fonts will supply
        size = (_WIDTH_IN if across > 1 else 0.6 * _WIDTH_IN, height * lines + 0.3 * math.ceil(len(legend) / 3) + 0.2)
        figure = Figure(figsize=size, layout=ConstrainedLayoutEngine(wspace=0.07, hspace=0.06))
        for index, panel in enumerate(panels):
            axes = figure.add_subplot(lines, across, index + 1)
            axes.set_title(_short(panel.title, 84 // max(across, 2), 3))
            if isinstance(panel, Panel):
                _panel(axes, panel, across)
            else:
                before = panels[index - 1] if index % across else None
                named = not isinstance(before, Strip) or [r.label for r in before.rows] != [r.label for r in panel.rows]
                _strip(axes, panel, named)
        if legend:
            handles = [Line2D([], [], **_look(arm)) for arm in legend.values()]
            labels = [" " + _short(label, 36) for label in legend]  # a label that starts with _ would be dropped
            figure.legend(handles, labels, loc="outside lower center", ncols=min(len(legend), 3 if across > 1 else 2))
        if mark:
            figure.suptitle(mark, x=0.995, ha="right", fontsize=8.5, color="#666666")
        out = io.BytesIO()
        figure.savefig(out, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    return out.getvalue()


def _bars(value: Any, low: Any, high: Any) -> Any:
    return np.nan_to_num(np.maximum([value - low, high - value], 0))


def _panel(axes: "Axes", panel: Panel, across: int) -> None:
    names = list(dict.fromkeys(x for series in panel.series for x in series.x if isinstance(x, str)))
    marked = max(sum(series.style != "faint" for series in panel.series), 1)
    pale = min(0.7, 1.5 / math.sqrt(len(panel.series)))
    for index, series in enumerate(panel.series):
        x: Any = series.x
        if names:
            shift = (index - (marked - 1) / 2) * min(0.12, 0.6 / marked) * (series.style != "faint")
            x = np.array([names.index(name) for name in x]) + shift
        (y, low, high), look = _ends(series.y), _look(series.arm)
        if series.style in ("line", "faint"):
            faint = series.style == "faint"
            dashes = "-" if faint or series.arm % 2 == 0 else (0, (3, 1.5))  # lines may lie on each other
            axes.plot(x, y, color=look["color"], lw=0.7 if faint else 1.8, alpha=pale if faint else 1, ls=dashes)
        elif series.style == "cloud":
            axes.plot(x, y, ls="", ms=4, mew=0, alpha=min(0.7, max(6 / math.sqrt(len(y) or 1), 0.15)), **look)
        else:
            joined = ("--" if series.hollow else "-") if series.style == "joined" else ""
            look["mfc"] = "white" if series.hollow else look["color"]
            axes.errorbar(x, y, _bars(y, low, high), ls=joined, ms=4.5, lw=1.3, elinewidth=0.9, **look)
    if names:
        width = max(100 // max(across, 2) // len(names), 6)
        turned = max(len(word) for name in names for word in name.replace("-", " ").split() or [""]) > width
        labels = [_short(name, 18 if turned else width, 3) for name in names]
        axes.set_xticks(range(len(names)), labels, rotation=35 * turned, ha="right" if turned else "center")
        axes.set_xlim(-0.5, len(names) - 0.5)
    elif all(float(x).is_integer() for series in panel.series for x in series.x) and not panel.log:
        axes.locator_params(axis="x", integer=True)
    for name in panel.log:
        _logarithmic(axes, name)
    guide: dict[str, Any] = {"color": "#888888", "lw": 0.8, "ls": ":", "zorder": 0}
    if panel.upright is not None:
        axes.axvline(panel.upright, **guide)
    if isinstance(panel.reference, str):
        ends = (min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1]))
        axes.plot(ends, ends, **guide)
        axes.set(xlim=ends, ylim=ends)
    elif panel.reference is not None:
        axes.axhline(panel.reference, **guide)
    axes.set(xlabel=_short(panel.x_label, 40), ylabel=_short(panel.y_label, 32))


def _logarithmic(axes: "Axes", name: str) -> None:
    """With plain numbers, since the figure's text is never read as mathematics."""
    from matplotlib.ticker import LogLocator, NullFormatter

    axes.set(**{f"{name}scale": "log"})
    axis = axes.xaxis if name == "x" else axes.yaxis
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 1000 else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def _strip(axes: "Axes", strip: Strip, named: bool) -> None:
    for place, row in enumerate(strip.rows):
        look = _look(row.arm)
        if len(row.each) > 1:
            scatter = (np.arange(len(row.each)) * 0.618 % 1 - 0.5) * 0.55
            alpha = min(0.5, 3.5 / math.sqrt(len(row.each)))
            axes.plot(row.each, place + scatter, ".", color=look["color"], ms=5, mew=0, alpha=alpha)
        if row.mean:
            value, low, high = _ends([row.mean])
            bars = _bars(value, low, high)
            axes.errorbar(value, place, xerr=bars, ms=6, mec="black", mew=0.7, ecolor="black", lw=1.3, **look)
            if row.note:
                axes.text(value[0], place - 0.2, row.note, ha="center", fontsize=7.5, color="#555555")
        elif row.arm != PUBLISHED:
            axes.text(
                0.5, place, "no value", transform=axes.get_yaxis_transform(), ha="center", va="center", color="#777777"
            )
    if strip.reference is not None:
        axes.axvline(strip.reference, color="#888888", lw=0.8, ls=":", zorder=0)
    axes.set_yticks(
        range(len(strip.rows)),
        [_short(row.label, 26 if len(row.label) < 45 else 38) if named else "" for row in strip.rows],
    )
    axes.set_ylim(len(strip.rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.locator_params(axis="x", nbins=4)
    axes.spines["left"].set_visible(False)
