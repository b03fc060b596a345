"""One participant's trials as the counts that a model is fitted to."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.stats import cases
from yoked.analysis.stats.by_level import difficulty
from yoked.analysis.stats.estimates import Floats, Integers
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.stats.second_order import Binning, bin_ratings, cannot_be_fitted

FEW_LEVELS, FEWEST_AT_A_LEVEL = 10, 8
"""Up to so many levels, with at least so many trials each, get a sensitivity of their own."""
MOST_CONDITIONS = 20


class Shape(NamedTuple):
    """What decides a model's parameters. Tables of one shape are fitted together."""

    ratings: int
    levels: int
    """How many have a sensitivity of their own. With 0 it is a function of the level."""
    conditions: int
    are_amounts: bool
    """Whether no level is under 0."""


@dataclass(frozen=True, eq=False)
class Table:
    """A case is a condition, a level and a stimulus. The first three arrays have an entry for each."""

    condition: Integers
    level: Floats
    shown: Integers
    counts: Floats
    """[case, response, rating], with no padding."""
    has_few_levels: bool
    padding: float
    cell: Integers
    """Each trial's place in the flattened counts."""
    values: Floats
    """The mean confidence in each bin of ratings."""
    options: NDArray[Any]
    conditions: NDArray[Any]

    @property
    def trials(self) -> int:
        return len(self.cell)

    @cached_property
    def levels(self) -> Floats:
        return np.unique(self.level)

    @cached_property
    def shape(self) -> Shape:
        levels = len(self.levels) * self.has_few_levels
        return Shape(len(self.values), levels, len(self.conditions), bool(levels or self.levels[0] >= 0))

    @cached_property
    def middle(self) -> float:
        """The median trial's level or, if that is 0, the next."""
        order = np.argsort(self.level)
        below = np.cumsum(self.counts.sum((1, 2))[order])
        median = self.level[order][np.searchsorted(below, below[-1] / 2)]
        return float(median or self.levels[self.levels > 0].min(initial=np.inf) if self.levels[0] == 0 else median)

    @cached_property
    def place(self) -> Floats:
        """Each case's level as a model uses it: its rank among few, or else how far it is from the middle, in logs."""
        if self.has_few_levels:
            return np.searchsorted(self.levels, self.level).astype(float)
        if self.shape.are_amounts:
            return np.asarray(np.log(np.maximum(self.level / self.middle, 1e-3)))
        return np.asarray((self.level - self.middle) / np.ptp(self.levels))

    @cached_property
    def padded(self) -> Floats:
        """Of many levels only the middle one is padded, since the padding would otherwise outweigh the trials."""
        return np.asarray(self.counts + self.padding * (self.has_few_levels | (self.place == 0))[:, None, None])

    def thinned(self, most: int) -> "Table":
        """The design, with no more than so many cases, which stand for the rest. Its counts mean nothing."""
        if len(self.level) <= most or self.has_few_levels:
            return self
        total = np.cumsum(self.counts.sum((1, 2)))
        kept = np.searchsorted(total, (np.arange(most) + 0.5) / most * total[-1])
        counts = np.full((most, *self.counts.shape[1:]), total[-1] / most / self.counts[0].size)
        thin = replace(self, condition=self.condition[kept], level=self.level[kept], shown=self.shown[kept])
        return thin.with_counts(counts, self.place[kept], self.shape)

    def with_counts(self, counts: Floats, place: Floats | None = None, shape: Shape | None = None) -> "Table":
        """On the same axis of levels, so that the same parameters apply."""
        table = replace(self, counts=counts, padding=0)
        vars(table).update(place=self.place if place is None else place, shape=shape or self.shape)
        return table


def tabulate(
    stimulus: NDArray[Any],
    response: NDArray[Any],
    confidence: Floats,
    level: Floats,
    condition: NDArray[Any] | None = None,
    *,
    bins: int | None = None,
    binning: Binning = "quantile",
    padding: float = 0,
    min_trials: int = cases.MIN_TRIALS,
) -> Table | Note:
    """Or why no model can be fitted. Only the ratings that were given count, so heaps leave no empty bins."""
    shown, said, fault = cases.two_options(stimulus, response)
    if fault := cases.too_few(len(shown), 2 * min_trials) or fault:
        return fault
    rating = np.unique(bin_ratings(confidence, None, bins, binning)[0], return_inverse=True)[1]
    if fault := cannot_be_fitted(shown, said, rating):
        return fault
    codes, conditions = pd.factorize(np.zeros(len(shown)) if condition is None else condition, sort=True)
    if len(conditions) > MOST_CONDITIONS:
        return Reason.MANY_CONDITIONS(len(conditions), MOST_CONDITIONS)

    if (levels := difficulty(level, shown)) is None:
        levels = np.ones(len(shown))
    at_levels = np.unique(levels, return_counts=True)[1]
    has_few = len(at_levels) <= 2 or (len(at_levels) <= FEW_LEVELS and at_levels.min() >= FEWEST_AT_A_LEVEL)
    (case_condition, case_level, case_shown), case = cases.cases_of(codes, levels, shown)
    ratings = rating.max() + 1
    cell = (case * 2 + said) * ratings + rating
    return Table(
        condition=case_condition.astype(np.intp),
        level=case_level,
        shown=case_shown.astype(np.intp),
        counts=np.bincount(cell, minlength=len(case_level) * 2 * ratings).reshape(-1, 2, ratings).astype(float),
        has_few_levels=bool(has_few),
        padding=padding,
        cell=cell,
        values=np.bincount(rating, confidence) / np.bincount(rating),
        options=stimulus[np.unique(shown, return_index=True)[1]],
        conditions=np.asarray(conditions),
    )
