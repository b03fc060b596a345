"""Statistics over the pooled rows of many people, with intervals from a jackknife over people and stimuli."""

import math
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from yoked.analysis.stats.cases import no_contrast
from yoked.analysis.stats.estimates import (
    ANY,
    MIN_UNITS,
    Estimate,
    Floats,
    effective_df,
    empty,
    limited,
    noted,
    over_participants,
    ratio,
    with_error,
    with_variances,
)
from yoked.analysis.stats.influence import placements
from yoked.analysis.stats.means import Measured
from yoked.analysis.stats.reasons import Note, Reason


class Sample:
    """Each method gives draws: the statistic of the data, then without each person, and without each stimulus.

    All leave out the same rows, so that a difference or a ratio of draws is a paired one. With under three
    people or sessions only stimuli are left out, and an interval is about those people alone.
    """

    def __init__(self, units: ArrayLike, stimuli: ArrayLike | None = None) -> None:
        """By default each row has a stimulus of its own."""
        self._units, names = pd.factorize(np.asarray(units))
        places, self._stimuli = pd.factorize(np.arange(len(self._units)) if stimuli is None else np.asarray(stimuli))
        self._names = names
        self.by_unit = len(names) >= MIN_UNITS
        self._clusters = [self._units if self.by_unit else places]
        if self.by_unit:
            cells = pd.factorize(places * len(names) + self._units)[0]
            if cells.max() > places.max():  # some stimulus recurs between people
                self._clusters += [places, cells]
        self._sizes = [int(codes.max(initial=-1)) + 1 for codes in self._clusters]
        self.size = self._sizes[0]
        ends = list(accumulate(self._sizes, initial=1))
        self._parts = [slice(start, end) for start, end in pairwise(ends)]
        """Where the draws of each way of leaving out stand."""
        self._draws = np.array([codes + start for codes, start in zip(self._clusters, ends, strict=False)])
        """For each way, the draw that leaves each row out."""

    def _rows(self, where: ArrayLike | None, *values: Floats) -> NDArray[np.bool_]:
        rows = np.ones(len(self._units), bool) if where is None else np.array(where, dtype=bool)
        for each in values:
            rows &= np.isfinite(each)
        return rows

    def _sums(self, values: Floats, rows: NDArray[np.bool_]) -> Floats:
        """What each draw leaves out."""
        draws = self._draws.compress(rows, axis=1).ravel()
        return np.bincount(draws, np.concatenate([values] * len(self._parts)), self._parts[-1].stop).astype(float)

    def total(self, values: ArrayLike, where: ArrayLike | None = None) -> Floats:
        numbers = np.full(len(self._units), np.asarray(values, dtype=float))
        rows = self._rows(where, numbers)
        kept = numbers[rows]
        return np.asarray(kept.sum() - self._sums(kept, rows))

    def mean(self, values: ArrayLike, where: ArrayLike | None = None) -> Floats:
        numbers = np.asarray(values, dtype=float)
        return ratio(self.total(numbers, where), self.total(np.isfinite(numbers), where))

    def covariance(self, x: ArrayLike, y: ArrayLike, where: ArrayLike | None = None) -> Floats:
        one, two = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        rows = self._rows(where, one, two)
        if rows.any():
            one, two = one - one[rows][0], two - two[rows][0]  # so that a constant has no variance at all
        return self.mean(one * two, rows) - self.mean(one, rows) * self.mean(two, rows)

    def correlation(self, x: ArrayLike, y: ArrayLike, where: ArrayLike | None = None) -> Floats:
        rows = self._rows(where, np.asarray(x, dtype=float), np.asarray(y, dtype=float))
        spread = np.maximum(self.covariance(x, x, rows) * self.covariance(y, y, rows), 0)
        return ratio(self.covariance(x, y, rows), np.sqrt(spread))

    def auroc2(self, correct: ArrayLike, confidence: ArrayLike, where: ArrayLike | None = None) -> Floats:
        """From pairs of an error and a right answer of the same person, so that people's biases do not count."""
        right, rating = np.asarray(correct, dtype=float), np.asarray(confidence, dtype=float)
        rows = self._rows(where, right, rating)
        if no_contrast(right[rows].astype(np.intp), rating[rows]):
            return np.full(1 + sum(self._sizes), np.nan)
        totals = []
        for counts in placements(right[rows], rating[rows], self._units[rows]):
            lost = self._sums(counts, rows)
            if self.by_unit:
                lost[1 : 1 + self.size] /= 2  # both trials of a pair go with their person
            totals.append(counts.sum() / 2 - lost)
        return ratio(totals[0], totals[1])

    def _deviations(self, draws: NDArray[Any]) -> list[Floats]:
        """For each way of leaving out, numbers whose squares sum to the jackknife's variance."""
        parts = (draws[part] for part in self._parts)
        return [(part - part.sum() / len(part)) * math.sqrt(1 - 1 / len(part)) for part in parts]

    def shared_variance(self, draws: NDArray[Any]) -> float:
        """What recurring stimuli add to the variance between people."""
        return self._shared_variance(self._deviations(draws))

    def _shared_variance(self, deviations: list[Floats]) -> float:
        if len(deviations) == 1:
            return 0.0
        _, stimuli, cells = deviations
        return max(float(stimuli @ stimuli - cells @ cells), 0) * self.size / (self.size - 1)

    def estimate(self, draws: NDArray[Any], limits: tuple[float, float] = ANY, note: Note | None = None) -> Estimate:
        """`note` says why, should there be no value."""
        value, n = float(draws[0]), self.size
        if not math.isfinite(value):
            return empty(note or Reason.TOO_FEW_TRIALS(), n)
        if n < 2 or not np.isfinite(draws).all():
            return noted(Estimate(value, n=n), Reason.UNSTABLE())
        deviations = self._deviations(draws)
        own = deviations[0]
        if self.by_unit:
            parts = [(float(own @ own), n - 1), (self._shared_variance(deviations), self._sizes[-2:][0] - 1)]
            found = over_participants(with_variances(value, parts, n))
        else:
            found = with_error(value, math.sqrt(own @ own), effective_df(own, n), n)
        found = limited(found, limits)
        return replace(found, _parts=partial(self._counting_as, draws, found))

    def _counting_as(self, draws: NDArray[Any], whole: Estimate) -> dict[Any, Measured]:
        """By participant: Tukey's pseudo-value, so that their mean is the statistic and their spread gives its error.

        Too few participants for that count as one, with the influence of each stimulus.
        """
        own, *others = (draws[part].mean() - draws[part] for part in self._parts)
        if not self.by_unit:
            return {self._names[0]: Measured(whole, self._stimuli, own)}
        found = {}
        if others:
            _, first_rows = np.unique(self._clusters[2], return_index=True)
            cells = pd.Series(first_rows).groupby(self._units[first_rows]).indices
        for number, name in enumerate(self._names):
            stimuli: NDArray[Any] = np.zeros(1, np.uint64)
            influence = np.zeros(1)
            if others:
                stimuli = self._stimuli[self._clusters[1][first_rows[cells[number]]]]
                influence = self.size * others[1][cells[number]]
            found[name] = Measured(Estimate(whole.value + (self.size - 1) * own[number]), stimuli, influence)
        return found
