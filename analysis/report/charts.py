"""Figures as plain data. The sections describe them, and `drawing` draws them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from yoked.analysis.data.arms import PEOPLE_COLOUR
from yoked.analysis.stats.estimates import Estimate

PUBLISHED = -1
"""In place of an arm's colour, for figures from a paper."""
MOST_OVERLAID = 6
"""More arms than this are not drawn over each other."""


@dataclass(frozen=True)
class Series:
    label: str
    colour: int
    """That of its arm, which also tells the arms apart."""
    x: Sequence[float] | Sequence[str]
    """Numbers, or the names of categories."""
    y: Sequence[float] | Sequence[Estimate]
    style: Literal["joined", "points", "line", "fitted", "steps", "faint", "cloud"] = "joined"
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
    small: bool = False
    """Whether it is one of many on the same axes, each for one arm."""
    percent: bool = False
    """Whether y is a share, to be shown in percent."""

    def __bool__(self) -> bool:
        return any(np.isfinite(ends(series.y)[0]).any() for series in self.series)

    @property
    def crowded(self) -> bool:
        return len({series.colour for series in self.series}) > MOST_OVERLAID

    @property
    def categories(self) -> list[str]:
        return list(dict.fromkeys(x for series in self.series for x in series.x if isinstance(x, str)))


@dataclass(frozen=True)
class Dots:
    label: str
    colour: int
    mean: Estimate
    each: Sequence[float] = ()
    note: str = ""
    group: str = ""
    """The people's interval is a band behind the rows of their group, such as a task."""
    hollow: bool = False
    bounds: tuple[float, float] | None = None
    """Those of a test of equivalence."""
    blank: bool = False
    """Whether it only keeps the other rows beside those of the next strip."""


@dataclass(frozen=True)
class Strip:
    """One measure: a row for each arm, with its mean, its interval and a dot for each participant."""

    title: str
    rows: Sequence[Dots]
    reference: float | None = None
    percent: bool = False
    subtitle: str = ""
    """Such as what a difference is between."""
    scale: str = ""
    """Strips that name the same one have the same limits."""

    def __bool__(self) -> bool:
        return any(row.mean for row in self.rows)

    @property
    def is_long(self) -> bool:
        """Its rows are then lower, and have no notes."""
        return len(self.rows) > 8

    @property
    def labels(self) -> list[str]:
        return [row.label for row in self.rows]

    @property
    def bands(self) -> list[tuple[int, int, Estimate]]:
        """The first and last row of each group that has one arm of people among others, and their mean."""
        bands = []
        for group in dict.fromkeys(row.group for row in self.rows):
            places = [n for n, row in enumerate(self.rows) if row.group == group and row.colour != PUBLISHED]
            people = [self.rows[place].mean for place in places if is_people(self.rows[place].colour)]
            is_one_run = places and all(row.group == group or row.blank for row in self.rows[places[0] : places[-1]])
            if len(people) == 1 and len(places) > 1 and people[0].bounded and is_one_run:
                bands.append((places[0], places[-1], people[0]))
        return bands


@dataclass(frozen=True)
class Placed:
    """One arm in a row of people."""

    label: str
    colour: int
    value: Estimate
    usual: tuple[float, float]
    """The range of people, for as many trials and sessions as it had."""
    note: str
    is_outside: bool


@dataclass(frozen=True)
class Among:
    """One measure, on an axis of its own: a dot for each percentile of the people, and the arms among them."""

    title: str
    people: Sequence[float]
    arms: Sequence[Placed]
    spec: str


def ends(values: Sequence[float] | Sequence[Estimate]) -> Any:
    """The values, and the low and high ends of their intervals."""
    rows = [(y.value, y.low, y.high) if isinstance(y, Estimate) else (y, np.nan, np.nan) for y in values]
    return np.array(rows, dtype=float).reshape(-1, 3).T


def is_people(colour: int) -> bool:
    return colour <= PEOPLE_COLOUR


def as_rows(panel: Panel) -> Iterator[Strip]:
    """A panel over categories as a strip for each, with a row for each series."""
    reference = None if isinstance(panel.reference, str) else panel.reference
    for category in panel.categories:
        rows = []
        for series in panel.series:
            by_category: dict[object, Estimate | float] = dict(zip(series.x, series.y, strict=True))
            found = by_category.get(category, Estimate())
            rows.append(Dots(series.label, series.colour, found if isinstance(found, Estimate) else Estimate(found)))
        yield Strip(f"{panel.title}: {category}", rows, reference, panel.percent)


def as_small_panels(panel: Panel) -> Iterator[Panel]:
    """One for each arm. If one arm is of people, each of the others has their means beside its own."""
    colours = list(dict.fromkeys(series.colour for series in panel.series))
    people = [colour for colour in colours if is_people(colour)]
    beside = [s for s in panel.series if [s.colour] == people and s.style not in ("faint", "cloud")]
    for colour in colours:
        own = [series for series in panel.series if series.colour == colour]
        title = max((series.label for series in own), key=len)
        yield replace(panel, title=title, series=own if [colour] == people else [*beside, *own], small=True)
