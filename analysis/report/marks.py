"""Draws the data of a panel or a strip into its axes. `scale` is the size of the type, against that of the page."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from yoked.analysis.data.arms import PEOPLE_COLOUR
from yoked.analysis.report.charts import PUBLISHED, Dots, Panel, Strip, ends, is_people
from yoked.analysis.report.ticks import spread
from yoked.analysis.stats.estimates import Floats

# Six of Okabe and Ito's colours, which stay apart under colour blindness. Their black is kept for people.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
PEOPLE, GREY, DARK_GREY, BAND = "#000000", "#777777", "#555555", "#E4E4E4"
_MARKERS = "os^DvP"
_GUIDE: dict[str, Any] = {"color": "#888888", "lw": 0.8, "ls": ":", "zorder": 0}


def look(colour: int, *, alike: bool = False) -> dict[str, Any]:
    """Markers differ too, for print. Arms look `alike` where they are too many for colours, and are named instead."""
    if colour == PUBLISHED:
        return {"color": GREY, "marker": "x"}
    if is_people(colour):
        return {"color": PEOPLE, "marker": _MARKERS[(PEOPLE_COLOUR - colour) % len(_MARKERS)]}
    place = 0 if alike else colour
    return {"color": COLOURS[place % len(COLOURS)], "marker": _MARKERS[(place + 1) % len(_MARKERS)]}


def scattered(count: int) -> Floats:
    """Evenly between 0 and 1, in no visible order, and the same each time."""
    return np.asarray(np.arange(count) * 0.618 % 1)


def series(axes: Axes, panel: Panel, scale: float) -> None:
    names = panel.categories
    marked = max(sum(one.style != "faint" for one in panel.series), 1)
    pale = min(0.7, 1.5 / math.sqrt(len(panel.series)))
    scale *= 0.7 if panel.small else 1
    for index, one in enumerate(panel.series):
        x: Any = np.array(one.x)
        if names:
            shift = (index - (marked - 1) / 2) * min(0.12, 0.6 / marked) * (one.style != "faint")
            x = np.array([names.index(name) for name in x]) + shift
        (y, low, high), own = ends(one.y), look(one.colour, alike=panel.small)
        if one.style == "faint":
            axes.plot(x, y, color=own["color"], lw=0.7 * scale, alpha=pale)
        elif one.style in ("line", "steps"):
            dashes = "-" if one.colour % 2 == 0 or panel.small else (0, (3, 1.5))  # lines may lie on each other
            joints = "steps-post" if one.style == "steps" else "default"
            axes.plot(x, y, color=own["color"], lw=1.8 * scale, ls=dashes, drawstyle=joints)
        elif one.style == "fitted":
            axes.plot(x, y, color=own["color"], lw=1.3 * scale, ls="--" if one.hollow else "-")
        elif one.style == "cloud":
            alpha = min(0.7, max(6 / math.sqrt(len(y) or 1), 0.15))
            axes.plot(x, y, ls="", ms=4 * scale, mew=0, alpha=alpha, **own)
        else:
            joined = ("--" if one.hollow else "-") if one.style == "joined" else ""
            if (known := np.isfinite(low + high)).any():
                axes.vlines(x[known], low[known], high[known], color=own["color"], lw=0.9 * scale)
                if marked > 1 and not names:  # one arm's interval may lie on another's, and only its ends then show
                    caps = np.tile(x[known], 2), np.concatenate([low[known], high[known]])
                    axes.plot(*caps, "_", color=own["color"], ms=5 * scale, mew=0.9 * scale)
            own["mfc"] = "white" if one.hollow else own["color"]
            axes.plot(x, y, ls=joined, ms=4.5 * scale, lw=1.3 * scale, mew=scale, **own)
    if panel.upright is not None:
        axes.axvline(panel.upright, **_GUIDE)
    if not isinstance(panel.reference, str | None):
        axes.axhline(panel.reference, **_GUIDE)
    for name in panel.log:
        axes.set(**{f"{name}scale": "log"})
    axes.set_xlim((-0.5, len(names) - 0.5) if names else spread(*axes.get_xlim()))
    axes.set_ylim(spread(*axes.get_ylim()))


def diagonal(axes: Axes) -> None:
    limits = (min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1]))
    axes.plot(limits, limits, **_GUIDE)
    axes.set(xlim=limits, ylim=limits)


def rows(axes: Axes, strip: Strip, middles: Floats, scale: float) -> None:
    """`middles` are those of the rows, in ems downward."""
    alike = len({row.colour for row in strip.rows if row.colour >= 0}) > len(COLOURS)
    by_look: dict[tuple[str, str, bool], list[tuple[float, Dots]]] = {}
    for middle, row in zip(middles, strip.rows, strict=True):
        own = look(row.colour, alike=alike)
        by_look.setdefault((own["color"], own["marker"], row.hollow), []).append((middle, row))
        if row.bounds:
            axes.plot(row.bounds, [middle] * 2, "|", color=DARK_GREY, ms=9 * scale, mew=0.9 * scale)
    scale *= 0.8 if strip.is_long else 1
    for (colour, marker, hollow), placed in by_look.items():
        _participants(axes, placed, colour, scale)
        y, (value, low, high) = np.array([middle for middle, _ in placed]), ends([row.mean for _, row in placed])
        if (known := np.isfinite(low + high)).any():
            axes.hlines(y[known], low[known], high[known], color=colour, lw=1.3 * scale)
        face = "white" if hollow else colour
        axes.plot(value, y, ls="", color=colour, marker=marker, ms=6 * scale, mfc=face, mew=0.9 * scale)
    for first, last, people in strip.bands:
        span = [middles[first] - 0.7, middles[last] + 0.7]
        axes.fill_betweenx(span, people.low, people.high, color=BAND, lw=0, zorder=-1)
    if strip.reference is not None:
        axes.axvline(strip.reference, **_GUIDE)
        axes.update_datalim([(strip.reference, 0)], updatey=False)
    axes.margins(x=0.07)
    axes.set_xlim(spread(*axes.get_xlim(), percent=strip.percent))
    axes.spines["left"].set_visible(False)


def _participants(axes: Axes, placed: Sequence[tuple[float, Dots]], colour: str, scale: float) -> None:
    if several := [(middle, row.each) for middle, row in placed if len(row.each) > 1]:
        x = np.concatenate([each for _, each in several])
        y = np.concatenate([middle + (scattered(len(each)) - 0.5) * 0.9 for middle, each in several])
        alpha = min(0.35, 2.5 / math.sqrt(len(x) / len(several)))
        axes.plot(x, y, ".", color=colour, ms=5 * scale, mew=0, alpha=alpha)
