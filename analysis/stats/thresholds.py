"""A threshold from a staircase's trials, which lie too near one level to fix a slope as well."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from yoked.analysis.stats.cases import flagged, too_few
from yoked.analysis.stats.estimates import Estimate, Floats, empty, rescaled
from yoked.analysis.stats.reasons import Reason

LAPSE = 0.002
"""Assumed, so that one slip on an easy trial does not decide the fit."""
_HALFWAY = float(ndtri(0.75))
_CUT = 2.06
"""Of the root of the likelihood ratio. At 72 trials of a staircase, the usual 1.96 covers only 93 to 94%."""
_GRID = np.linspace(-4, 4, 401)
"""Logs of the threshold, over the median level."""


@dataclass(frozen=True)
class Proportional:
    """P = guess + (1 − guess − lapse) × (2 Φ(0.674 × level / threshold) − 1). With two options, d′ = k × level."""

    threshold: Estimate
    guess: float = 0.5
    lapse: float = LAPSE

    @property
    def width(self) -> float:
        """From 5% to 95% of the rise."""
        return self.threshold.value * float(ndtri(0.975) - ndtri(0.525)) / _HALFWAY

    def __call__(self, level: ArrayLike) -> Floats:
        return _chance(np.asarray(level, dtype=float) / self.threshold.value, self.guess)


def _chance(strength: Floats, guess: float) -> Floats:
    return np.asarray(guess + (1 - guess - LAPSE) * (2 * ndtr(_HALFWAY * strength) - 1))


def proportional(level: Floats, correct: Floats, guess: float, min_trials: int, *, adaptive: bool) -> Proportional:
    """From levels above 0, with a likelihood-ratio interval.

    A staircase that is `adaptive` to these same answers leaves the best fit about 5% too low at 72 trials. The value
    is then the mean of the likelihood, taken as log-normal, which in simulations has no such bias.
    """
    n = len(level)
    if fault := too_few(n, min_trials):
        return Proportional(empty(fault, n))
    if correct.all():
        return Proportional(empty(Reason.NO_ERRORS(), n))
    middle = float(np.median(level))
    distinct, place = np.unique(np.log(level / middle).round(3), return_inverse=True)
    p = _chance(np.exp(distinct - _GRID[:, None]), guess)
    likelihood = np.log(p) @ np.bincount(place, correct) + np.log1p(-p) @ np.bincount(place, 1 - correct)
    peak = int(likelihood.argmax())
    distance = np.sqrt(2 * (likelihood[peak] - likelihood))
    if min(distance[0], distance[-1]) < _CUT:
        return Proportional(empty(Reason.THRESHOLD_OUTSIDE(), n))
    low = np.interp(_CUT, distance[peak::-1], _GRID[peak::-1])
    high = np.interp(_CUT, distance[peak:], _GRID[peak:])
    best = float(summit(_GRID, likelihood))
    variance = min(((high - low) / 2 / _CUT) ** 2, 0.25)
    value = best + variance / 2 * adaptive
    found = rescaled(Estimate(value, float(low), float(high), n), lambda log: middle * math.exp(log))
    return Proportional(flagged(found), guess)


def summit(grid: Floats, heights: Floats) -> Floats:
    """Where a parabola through the highest point of an even grid and its neighbours peaks, along the first axis."""
    best = np.clip(heights.argmax(0), 1, len(grid) - 2)
    before, at, after = (np.take_along_axis(heights, (best + step)[None], 0)[0] for step in (-1, 0, 1))
    shift = (before - after) / np.minimum(2 * (before - 2 * at + after), -1e-300)
    return np.asarray(grid[best] + np.clip(shift, -1, 1) * (grid[1] - grid[0]))


def threshold_influence(curve: Proportional, level: Floats, correct: Floats) -> Floats:
    """Each trial's score, over the information of all."""
    p = curve(level)
    slope = (curve(level / 1.0001) - p) / (0.0001 * curve.threshold.value)
    scores = (correct - p) * slope / (p * (1 - p))
    return np.asarray((scores - scores.mean()) / (slope**2 / (p * (1 - p))).sum())
