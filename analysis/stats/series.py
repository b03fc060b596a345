"""Takes each series' own mean and trend out of many short series, and gives the values that came before."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.polynomial import legendre

from yoked.analysis.stats.estimates import Floats, Integers

_VALUES_FOR_A_BEND, _HIGHEST_DEGREE = 12, 3
_FEWEST_SERIES_FOR_STEPS, _VALUES_FOR_CURVES = 6, 30
_MEMORY = 0.65
"""In a running mean, each step back multiplies the weight by this."""


def earlier(values: Floats, series: Integers) -> tuple[Floats, Floats]:
    """The previous value, and a running mean of those so far. The first row of each series has NaN."""
    previous = pd.Series(values).groupby(series).shift()
    running = previous.groupby(series).ewm(alpha=1 - _MEMORY, adjust=False).mean().droplevel(0).sort_index()
    return np.asarray(previous, float), np.asarray(running, float)


class Series:
    """Rows in their order within each series."""

    def __init__(self, series: Integers, *, trends: bool) -> None:
        members = list(pd.Series(series).groupby(series).indices.values())
        self._places = pd.Series(series).groupby(series).cumcount().to_numpy()
        self._count = len(members)
        self._by_length = []
        for length in sorted(set(map(len, members))):
            rows = np.array([own for own in members if len(own) == length])
            self._by_length.append((rows, _trend(length, trends)))
        self.free = sum(len(rows) * (len(trend) - trend.shape[1]) for rows, trend in self._by_length)
        """The degrees of freedom that are left."""

    def within(self, values: Floats) -> Floats:
        """Less each series' own mean and trend."""
        left = np.zeros(len(values))
        for rows, trend in self._by_length:
            left[rows] = values[rows] - values[rows] @ trend @ trend.T
        return left

    def shared_course(self) -> Iterator[Floats]:
        """Terms for what all series do alike over time: a cubic and, if they are many, a step for each place."""
        if self._count >= _FEWEST_SERIES_FOR_STEPS:
            places, counts = np.unique(self._places, return_counts=True)
            yield from ((self._places == place).astype(float) for place in places[counts >= _FEWEST_SERIES_FOR_STEPS])
        for power in (2, 3) if self.free >= _VALUES_FOR_CURVES else ():
            yield (self._places / self._places.max()) ** power


def _trend(length: int, trends: bool) -> Floats:
    """An orthonormal basis: the mean and a line, with bends where there are many values."""
    degree = min(1 + length // _VALUES_FOR_A_BEND, _HIGHEST_DEGREE) if trends else 0
    return np.asarray(np.linalg.qr(legendre.legvander(np.linspace(-1, 1, length), degree))[0])
