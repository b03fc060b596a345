"""One session's statistics, each with the influence of every trial on it.

A trial's influence is how far it moved the value: to first order, the value less what it is without that trial
(the infinitesimal jackknife). The squares sum to the variance. Summed by stimulus, influences show how much of their
luck two sessions share. A trial that a statistic does not use has none.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.stats.cases import flagged
from yoked.analysis.stats.estimates import (
    Bootstrap,
    Estimate,
    Floats,
    Integers,
    effective_df,
    empty,
    interval,
    limited,
    noted,
    ratio,
    with_error,
)
from yoked.analysis.stats.reasons import Reason


def from_influence(value: float, influence: Floats) -> Estimate:
    """Student's interval, over the trials that these are the influences of."""
    n = len(influence)
    if not math.isfinite(value):
        return empty(Reason.NO_TRIALS(), n)
    if n < 2:
        return Estimate(value, n=n, _influence=influence)
    if not np.isfinite(influence).all():
        return noted(Estimate(value, n=n), Reason.UNSTABLE())
    error = math.sqrt(influence @ influence * n / (n - 1))
    return replace(flagged(with_error(value, error, effective_df(influence, n), n)), _influence=influence)


def mean(values: Floats) -> Estimate:
    value = float(values.mean()) if len(values) else math.nan
    return from_influence(value, (values - value) / max(len(values), 1))


def correlation(first: Floats, second: Floats) -> Estimate:
    """Pearson's r, of two series that both vary."""
    x, y = ((own - own.mean()) / own.std() for own in (first, second))
    r = float(x @ y) / len(x)
    return from_influence(r, (x * y - r * (x**2 + y**2) / 2) / len(x))


def bootstrapped(
    counts: NDArray[Any], statistic: Callable[[Floats], Floats], resamples: int, seed: int
) -> list[Estimate]:
    """For a caller who asks for `resamples`, in place of the influences. `statistic` may give several values."""
    draws = Bootstrap(resamples, seed).draws(counts, statistic)
    return [flagged(interval(column, int(counts.sum()))) for column in draws.reshape(len(draws), -1).T]


def of_counts(cells: Integers, size: int, statistic: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
    """Statistics of a table of counts, and [trial, statistic] influences from leaving out one trial of each cell.

    `cells` has each trial's cell, under `size`. `statistic` gives a row of values for each row of counts.
    """
    counts = np.bincount(cells, minlength=size).astype(float)
    used, place = np.unique(cells, return_inverse=True)
    values = statistic(np.vstack([counts, counts - (used[:, None] == np.arange(size))]))
    without = values[1:][place]
    return values[0], (without.mean(0) - without) * (len(cells) - 1) / len(cells)


def placements(correct: Floats, confidence: Floats, strata: Integers) -> tuple[Floats, Floats]:
    """Each trial's pairs with the other outcome in its stratum: those that rate the right answer higher, and all.

    A tie counts half. Either total counts each pair twice.
    """
    rank = np.unique(confidence, return_inverse=True)[1]
    size = int(rank.max(initial=0)) + 1
    first = strata.astype(np.int64) * size
    won, pairs = np.zeros(len(rank)), np.zeros(len(rank))
    for outcome in (0, 1):
        own = correct == outcome
        others = np.sort((first + rank)[~own])
        edges = (first[own] + offset for offset in (0, rank[own], rank[own] + 1, size))
        start, below, through, end = (np.searchsorted(others, edge) for edge in edges)
        middle = (below + through) / 2
        won[own] = middle - start if outcome else end - middle
        pairs[own] = end - start
    return won, pairs


def auroc2(correct: Floats, confidence: Floats, strata: Integers) -> Estimate:
    """Over the pairs of a right answer and an error in one stratum. With one stratum its error is DeLong's (1988)."""
    won, pairs = placements(correct, confidence, strata)
    total = pairs.sum() / 2
    value = float(won.sum() / 2 / total)
    influence = np.nan_to_num(value - ratio(value * total - won, total - pairs))
    influence -= influence.mean()
    return limited(from_influence(value, influence), (0, 1))


def auroc2_bounds(value: float, correct: Floats, strata: Integers, rated: NDArray[Any]) -> tuple[float, float]:
    """The least and most that it could be with the trials that are not `rated` (after Manski 1989).

    Each of their pairs might be lost, or won. Where `correct` is NaN, the outcomes are those that make most pairs.
    """

    def count(where: NDArray[Any]) -> Floats:
        return np.bincount(strata, where).astype(float)

    known = count(rated & (correct == 1)) @ count(rated & (correct == 0))
    hits, errors, unknown = count(correct == 1), count(correct == 0), count(np.isnan(correct))
    more_hits = np.clip((errors + unknown - hits) // 2, 0, unknown)
    share = float(known / ((hits + more_hits) @ (errors + unknown - more_hits)))
    return value * share, 1 - (1 - value) * share
