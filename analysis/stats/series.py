"""Takes time, and earlier values, out of many short series.

Taking out a series' mean and trend mixes each error into its neighbours. A regression on earlier values is then
biased (Nickell 1981): with 6 values and a trend, no carry-over at all reads as about −0.5. A term with no effect still
gets the slope 0, so tests hold. But a real slope shrinks, by a factor that is the same for all terms and is often near
0.7. That factor follows from the carry-over, which is found as in Breitung, Kripfganz and Hayakawa (2022).
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.polynomial import legendre, polynomial

from yoked.analysis.stats.estimates import Floats, Integers

_VALUES_FOR_A_BEND, _HIGHEST_DEGREE = 12, 3
_FEWEST_SERIES_FOR_STEPS, _VALUES_FOR_CURVES = 6, 30
_MEMORIES = (0, 0.65)
"""Earlier values enter as running means, in which each step back multiplies the weight by one of these."""
_CARRY_OVERS = np.linspace(-0.9, 0.9, 361)
_LEAST_KEPT, _FURTHEST_BACK = 0.3, 60


def earlier(values: Floats, series: Integers) -> list[Floats]:
    """The previous value, and a running mean of those so far. The first row of each series has NaN."""
    before = pd.Series(values).groupby(series).shift().groupby(series)
    means = (before.ewm(alpha=1 - memory, adjust=False).mean().droplevel(0).sort_index() for memory in _MEMORIES)
    return [np.asarray(mean, float) for mean in means]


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

    def shrinkage(self, products: Floats, explained: Floats) -> Floats:
        """The factor in each sample, from [sample, row, column] products of the `earlier` values and the value itself.

        `explained` is the sum of squares that the terms take up, besides those values.
        """
        mixing = self._mixing()
        size, product, own = products[:, :1, 0], products[:, :1, -1], products[:, -1:, -1]
        squares = own - 2 * _CARRY_OVERS * product + _CARRY_OVERS**2 * size
        gaps = product - _CARRY_OVERS * size - mixing[0] * squares
        # The first root. Short series may leave none, and then the nearest miss.
        best = np.where(gaps.min(1) <= 0, np.argmax(gaps <= 0, axis=1), gaps.argmin(1))
        mixed, inverse = mixing.T[best], np.linalg.pinv(products[:, :-1, :-1], 1e-9, hermitian=True)
        overlap = np.einsum("si,sij,sj->s", mixed, inverse, mixed)
        # Of all that is new in a value, this share is not taken up by the earlier ones.
        kept = np.maximum(1 - overlap * squares[np.arange(len(best)), best], _LEAST_KEPT)
        return np.asarray(np.minimum(kept + overlap * explained / kept, 1))

    def _mixing(self) -> Floats:
        """[earlier value, carry-over]: its expected product with the errors, over their sum of squares."""
        back = np.arange(_FURTHEST_BACK)
        shares = -np.sum([len(rows) * _diagonals(trend, back + 1) for rows, trend in self._by_length], 0) / self.free
        # Through a running mean, an error also reaches each later row.
        spread = (np.correlate(shares, (1 - memory) * memory**back, "full")[len(back) - 1 :] for memory in _MEMORIES)
        return np.array([polynomial.polyval(_CARRY_OVERS, own) for own in spread])


def _diagonals(trend: Floats, offsets: Integers) -> Floats:
    return np.array([np.sum(trend[offset:] * trend[:-offset]) for offset in offsets])


def _trend(length: int, trends: bool) -> Floats:
    """An orthonormal basis: the mean and a line, with bends where there are many values."""
    degree = min(1 + length // _VALUES_FOR_A_BEND, _HIGHEST_DEGREE) if trends else 0
    return np.asarray(np.linalg.qr(legendre.legvander(np.linspace(-1, 1, length), degree))[0])
