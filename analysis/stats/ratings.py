"""How a scale is used, whatever the answers were worth."""

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.stats import cases, influence
from yoked.analysis.stats.estimates import Estimate, Floats, empty
from yoked.analysis.stats.regression import residuals

_MOST_POINTS = 11


def ratings_used(unit: Floats, min_trials: int) -> Estimate:
    """The effective number of ratings, exp(entropy) (Hill 1973): k for one who uses k points equally.

    Ratings run from 0 to 1, and are first rounded to tenths, so that a slider counts as 11 points.
    """
    if fault := cases.too_few(len(unit), min_trials):
        return empty(fault, len(unit))
    _, point, counts = np.unique(
        np.floor(unit * (_MOST_POINTS - 1) + 0.5 + 1e-9), return_inverse=True, return_counts=True
    )
    surprise = -np.log(counts / len(unit))[point]
    used = float(np.exp(surprise.mean()))
    return influence.from_influence(used, used * (surprise - surprise.mean()) / len(unit))


def carry_over(rating: Floats, explaining: Floats, follows: NDArray[np.bool_], min_trials: int) -> Estimate:
    """The correlation of each rating with the one before (the confidence leak of Rahnev and others 2015).

    A staircase's level and the outcome carry over by themselves. So the columns of `explaining` are first taken out of
    the ratings by least squares. `follows` marks the ratings that have the one before as their neighbour.
    """
    pairs = int(follows.sum())
    if fault := cases.too_few(pairs, min_trials) or cases.no_spread(rating):
        return empty(fault, pairs)
    left = residuals(rating, [np.ones(len(rating)), explaining])
    now, before = left[follows], np.roll(left, 1)[follows]
    if min(now.std(), before.std()) < 1e-9:
        return empty(cases.no_spread(np.zeros(pairs)), pairs)
    return influence.correlation(now, before)
