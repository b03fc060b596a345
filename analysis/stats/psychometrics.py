"""The psychometric function with lapses, by maximum likelihood (Wichmann and Hill 2001)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, ndtr, ndtri, xlogy

from yoked.analysis.stats.cases import (
    MIN_TRIALS,
    Values,
    complete,
    flagged,
    from_middle,
    is_log_spaced,
    numbers,
    outcomes,
    too_few,
)
from yoked.analysis.stats.estimates import Estimate, Floats, Z, empty, rescaled
from yoked.analysis.stats.reasons import Reason
from yoked.core.errors import InputError, quote

Sigmoid = Literal["normal", "logistic"]
Guess = float | Literal["free", "equal"]
# Each sigmoid, and the distance from its 5% point to its 95% point.
_SIGMOIDS: dict[str, tuple[Callable[[Floats], Floats], float]] = {
    "normal": (ndtr, 2 * float(ndtri(0.95))),
    "logistic": (expit, 2 * math.log(19)),
}
MAX_LAPSE = 0.1
_MOST_LEVELS = 400


@dataclass(frozen=True)
class Psychometric:
    """P = guess + (1 − guess − lapse) × F(level). Call it for P at any level.

    Attributes
    ----------
    threshold
        Where F is ½, with its profile-likelihood interval. An end that the data leave open is NaN.
    width
        From F = 5% to F = 95%. It is negative where higher levels are harder.
    lapse
        The share of errors at the easiest levels.
    guess
        The share correct at the hardest levels.
    sigmoid
        The shape of F.
    log
        Whether F is of the level's natural logarithm. `width` is then in those units.
    """

    threshold: Estimate
    width: float = math.nan
    lapse: float = math.nan
    guess: float = math.nan
    sigmoid: Sigmoid = "normal"
    log: bool = False

    def __call__(self, level: ArrayLike) -> Floats:
        curve, span = _SIGMOIDS[self.sigmoid]
        rise = curve(from_middle(level, self.threshold.value, self.log) / self.width * span)
        return self.guess + (1 - self.guess - self.lapse) * rise


def psychometric(
    level: Values,
    correct: Values,
    *,
    guess: Guess = 0.5,
    sigmoid: Sigmoid = "normal",
    max_lapse: float = MAX_LAPSE,
    log: bool | None = None,
    min_trials: int = MIN_TRIALS,
) -> Psychometric:
    """P(right) = guess + (1 − guess − lapse) × F(level), by maximum likelihood (Wichmann and Hill 2001).

    Sparse data are fitted best by a step, which the levels cannot resolve. So, as in psignifit (Schütt and
    others 2016), the likelihood is tapered to nothing as the width falls from two gaps between levels to one.

    Parameters
    ----------
    level
        The level of each trial.
    correct
        1 or 0 for each trial. Trials without a value are left out.
    guess
        The lower asymptote: a number, `free`, or `equal` to the lapse rate.
    sigmoid
        The shape of F: `normal` or `logistic`.
    max_lapse
        The highest lapse rate to allow.
    log
        Whether to fit on the logarithm of the level, without any trials at level 0. By default if the levels are spaced
        that way.
    min_trials
        With fewer trials, the result is empty.

    Returns
    -------
    Psychometric
        Call it for P at any level. Its threshold is empty if accuracy does not change with level.
    """
    if sigmoid not in _SIGMOIDS or not (guess in ("free", "equal") if isinstance(guess, str) else 0 <= guess < 1):
        pair = f"{quote(sigmoid)} and {quote(guess)}"
        raise InputError(f"sigmoid, guess: found {pair}; allowed are normal or logistic, and 0 to 1, free or equal")
    if not 0 <= max_lapse <= 0.5:
        raise InputError(f"max_lapse: found {quote(max_lapse)}; allowed is 0 to 0.5")
    given = complete(level=level, correct=correct)
    levels, right = numbers("level", given[0]), outcomes("correct", given[1])
    if is_log_spaced(levels) if log is None else log:
        above = levels > 0
        logs, right = np.log(levels[above]), right[above]
        fit = psychometric(
            logs, right, guess=guess, sigmoid=sigmoid, max_lapse=max_lapse, log=False, min_trials=min_trials
        )
        return replace(fit, threshold=rescaled(fit.threshold, math.exp), log=True)
    n, distinct = len(right), np.unique(levels)
    if fault := too_few(n, min_trials):
        return Psychometric(empty(fault, n))
    if len(distinct) < 3 or right.all():
        return Psychometric(empty(Reason.TOO_FEW_LEVELS() if len(distinct) < 3 else Reason.NO_ERRORS(), n))
    start, span = distinct[0], distinct[-1] - distinct[0]
    x = (levels - start) / span
    group = np.searchsorted(distinct, levels)
    if len(distinct) > _MOST_LEVELS:
        group = group * _MOST_LEVELS // len(distinct)
    trials, hits = np.bincount(group), np.bincount(group, right)
    x, direction = np.bincount(group, x) / trials, 1 if np.cov(group, right)[0, 1] >= 0 else -1
    model = _Model(x, hits, trials, direction, guess, sigmoid, max_lapse)

    # A grid finds the hill, and a climb its peak. Then the same is done with the threshold held at each of many.
    axes = np.meshgrid(*map(np.linspace, *model.bounds, (21, 8, 2, 4 if guess == "free" else 1)), indexing="ij")
    grid = np.stack(axes, axis=-1).reshape(21, -1, 4)
    starts = grid[np.arange(21), model.likelihood(grid).argmax(1)]
    points, heights = model.climb(starts[np.argsort(-model.likelihood(starts))[:3]])
    peak, height = points[heights.argmax()], heights.max()
    threshold, log_width, lapse, _ = peak
    flat = float(xlogy(right.sum(), right.mean()) + xlogy(n - right.sum(), 1 - right.mean()))
    if height - flat < Z**2 / 2:
        return Psychometric(empty(Reason.FLAT_CURVE(), n))
    if not 0 <= threshold <= 1:
        return Psychometric(empty(Reason.THRESHOLD_OUTSIDE(), n))
    found = rescaled(Estimate(threshold, *_profile(model, peak, height, starts), n), lambda place: start + place * span)
    width = direction * math.exp(log_width) * span
    return Psychometric(flagged(found), float(width), float(lapse), float(model.floor(peak)[0]), sigmoid)


@dataclass(frozen=True)
class _Model:
    """The levels run from 0 to 1. A point is (threshold, log width, lapse, guess), along the last axis."""

    x: Floats
    hits: NDArray[Any]
    trials: NDArray[Any]
    direction: int
    guess: Guess
    sigmoid: Sigmoid
    max_lapse: float

    @cached_property
    def gap(self) -> float:
        return float(np.diff(self.x).min())

    @cached_property
    def bounds(self) -> Floats:
        narrowest = math.log(max(self.gap * 1.01, 0.005))
        highest_guess = 0.6 if self.guess == "free" else 0
        return np.array([[-0.5, narrowest, 0, 0], [1.5, math.log(20), self.max_lapse, highest_guess]])

    def floor(self, points: Floats) -> Floats:
        if isinstance(self.guess, str):
            return points[..., 2:3] if self.guess == "equal" else points[..., 3:]
        return np.array([self.guess])

    def _p(self, points: Floats) -> Floats:
        curve, span = _SIGMOIDS[self.sigmoid]
        rise = curve(self.direction * span * (self.x - points[..., :1]) / np.exp(points[..., 1:2]))
        return self.floor(points) * (1 - rise) + (1 - points[..., 2:3]) * rise

    def _taper(self, points: Floats) -> Floats:
        return np.asarray(2 * np.log(np.sin(np.pi / 2 * np.clip(np.exp(points[..., 1]) / self.gap - 1, 1e-3, 1))))

    def likelihood(self, points: Floats) -> Floats:
        p = np.clip(self._p(points), 1e-12, 1 - 1e-12)
        return np.asarray(np.log(p) @ self.hits + np.log1p(-p) @ (self.trials - self.hits) + self._taper(points))

    def climb(self, points: Floats, *, held: bool = False) -> tuple[Floats, Floats]:
        """Damped Fisher scoring from each point at once, within the bounds. `held` keeps the thresholds."""
        heights, damping = self.likelihood(points), np.full(len(points), 1e-3)
        for _ in range(12 if held else 60):
            nudged = points + np.vstack([np.zeros(4), np.eye(4) * 1e-6])[:, None]
            p, taper = self._p(nudged), self._taper(nudged)
            by, at = (p[1:] - p[0]) * 1e6, np.clip(p[0], 1e-12, 1 - 1e-12)
            by_p = self.hits / at - (self.trials - self.hits) / (1 - at)
            slope = (by * by_p).sum(-1) + (taper[1:] - taper[0]) * 1e6
            moves = np.where(slope.T > 0, points < self.bounds[1], points > self.bounds[0])
            moves[:, 0] &= not held
            by = by.transpose(1, 0, 2) * moves[..., None]
            information = by * (self.trials / np.maximum(at * (1 - at), 1e-3))[:, None] @ by.transpose(0, 2, 1)
            information += np.eye(4) * (information + 1) * damping[:, None, None]
            tried = np.clip(points + np.linalg.solve(information, (slope.T * moves)[..., None])[..., 0], *self.bounds)
            gain = self.likelihood(tried) - heights
            points, heights = np.where(gain[:, None] > 0, tried, points), heights + np.maximum(gain, 0)
            damping *= np.where(gain > 0, 0.3, 10)
            if np.abs(gain).max() < (1e-3 if held else 1e-7):
                break
        return points, heights


def _profile(model: _Model, peak: Floats, height: float, starts: Floats) -> tuple[float, float]:
    """The outermost thresholds whose likelihood ratio to the peak passes a χ² test."""
    offsets = np.geomspace(0.001, 1.5, 20)
    thresholds = np.unique(np.clip(peak[0] + np.concatenate([-offsets, [0], offsets]), *model.bounds[:, 0]))
    options = np.stack(np.broadcast_arrays(peak, starts[np.abs(thresholds[:, None] - starts[:, 0]).argmin(1)]))
    options[..., 0] = thresholds
    _, heights = model.climb(options[model.likelihood(options).argmax(0), np.arange(len(thresholds))], held=True)
    distance = np.sqrt(np.maximum(2 * (height - heights), 0))
    inside, ends = np.nonzero(distance <= Z)[0], []
    for pair in ([inside[0], inside[0] - 1], [inside[-1], inside[-1] + 1]):
        ends.append(float(np.interp(Z, distance[pair], thresholds[pair])) if 0 <= pair[1] < len(distance) else math.nan)
    return ends[0], ends[1]
