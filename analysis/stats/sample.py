"""Statistics over the pooled rows of many people, with intervals that resample the people."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from yoked.analysis.stats.cases import no_contrast
from yoked.analysis.stats.estimates import (
    ANY,
    MIN_UNITS,
    Bootstrap,
    Estimate,
    Floats,
    clipped,
    interval,
    over_participants,
    ratio,
)
from yoked.analysis.stats.reasons import Note
from yoked.analysis.stats.second_order import area

_MOST_RUNS = 1000
_MOST_RANKS = 256


class Sample:
    """Each method gives draws: the statistic of the data, then of each resample.

    All share their resamples, so that a difference or a ratio of draws is a paired one. With under three
    people or sessions the rows themselves are resampled, and an interval is about those people alone.
    """

    def __init__(self, units: ArrayLike, bootstrap: Bootstrap, places: ArrayLike | None = None) -> None:
        """Rows of one unit with the same one of `places` stay together when rows are resampled."""
        codes, names = pd.factorize(np.asarray(units), sort=True)
        self.by_unit = len(names) >= MIN_UNITS
        self.size, self.codes, self._units = len(names), codes, codes
        if not self.by_unit:
            place = np.arange(len(codes)) if places is None else pd.factorize(np.asarray(places))[0]
            distinct, rows = np.unique(codes * len(codes) + place, return_inverse=True)
            self.size = min(len(distinct), _MOST_RUNS)
            self.codes = rows * self.size // max(len(distinct), 1)
        self.weights = bootstrap.draws(np.ones(self.size), lambda weights: weights) if self.size else np.zeros((1, 0))

    def _rows(self, where: ArrayLike | None, *values: Floats) -> NDArray[np.bool_]:
        rows = np.ones(len(self.codes), bool) if where is None else np.asarray(where, dtype=bool)
        return np.asarray(np.logical_and.reduce([rows, *map(np.isfinite, values)]))

    def total(self, values: ArrayLike, where: ArrayLike | None = None) -> Floats:
        numbers = np.broadcast_to(np.asarray(values, dtype=float), self.codes.shape)
        rows = self._rows(where, numbers)
        return np.asarray(self.weights @ np.bincount(self.codes[rows], numbers[rows], self.size))

    def counts(self, cells: NDArray[Any], size: int, where: NDArray[np.intp]) -> Floats:
        """[draw, cell], where `cells` has a number under `size` for each of the rows `where`."""
        own = np.bincount(self.codes[where] * size + cells, minlength=self.size * size)
        return np.asarray(self.weights @ own.reshape(self.size, size))

    def mean(self, values: ArrayLike, where: ArrayLike | None = None) -> Floats:
        numbers = np.asarray(values, dtype=float)
        return ratio(self.total(numbers, where), self.total(np.isfinite(numbers), where))

    def covariance(self, x: ArrayLike, y: ArrayLike, where: ArrayLike | None = None) -> Floats:
        one, two = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        rows = self._rows(where, one, two)
        if rows.any():
            one, two = one - one[rows][0], two - two[rows][0]  # so that a constant has no variance at all
        return self.mean(one * two, rows) - self.mean(one, rows) * self.mean(two, rows)

    def slope(self, x: ArrayLike, y: ArrayLike, where: ArrayLike | None = None) -> Floats:
        """Of y on x, by least squares."""
        rows = self._rows(where, np.asarray(y, dtype=float))
        return ratio(self.covariance(x, y, rows), self.covariance(x, x, rows))

    def correlation(self, x: ArrayLike, y: ArrayLike, where: ArrayLike | None = None) -> Floats:
        rows = self._rows(where, np.asarray(x, dtype=float), np.asarray(y, dtype=float))
        spread = np.maximum(self.covariance(x, x, rows) * self.covariance(y, y, rows), 0)
        return ratio(self.covariance(x, y, rows), np.sqrt(spread))

    def auroc2(self, correct: ArrayLike, confidence: ArrayLike, where: ArrayLike | None = None) -> Floats:
        """From pairs of an error and a right answer of the same person, so that people's biases do not count."""
        right, rating = np.asarray(correct, dtype=float), np.asarray(confidence, dtype=float)
        rows = self._rows(where, right, rating)
        distinct, rank = np.unique(rating[rows], return_inverse=True)
        if no_contrast(right[rows].astype(np.intp), rank):
            return np.full(len(self.weights), np.nan)
        ranks = min(len(distinct), _MOST_RANKS)
        cell = (self.codes[rows] * 2 + right[rows].astype(int)) * ranks + rank * ranks // len(distinct)

        def counted(cells: NDArray[Any]) -> Floats:
            """[what is resampled, error or right, rank]"""
            return np.bincount(cells, minlength=self.size * 2 * ranks).reshape(self.size, 2, ranks).astype(float)

        def won_and_pairs(errors: Floats, hits: Floats) -> Floats:
            pairs = errors.sum(-1) * hits.sum(-1)
            return np.column_stack([np.nan_to_num(area(errors, hits)) * pairs, pairs])

        if self.by_unit:
            counts = counted(cell)
            totals = self.weights @ won_and_pairs(counts[:, 0], counts[:, 1])
        else:
            each = (counted(cell[self._units[rows] == unit]) for unit in np.unique(self._units))
            totals = np.sum([won_and_pairs(self.weights @ own[:, 0], self.weights @ own[:, 1]) for own in each], axis=0)
        return ratio(totals[:, 0], totals[:, 1])

    def estimate(self, draws: NDArray[Any], limits: tuple[float, float] = ANY, note: Note | None = None) -> Estimate:
        """`note` says why, should there be no value."""
        found = clipped(interval(draws, self.size, widen=True, note=note), limits)
        return over_participants(found) if self.by_unit else found
