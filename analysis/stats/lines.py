"""Straight lines through trials: the slope of search, and the power law of estimates."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.stats.cases import MIN_TRIALS, Values, complete, flagged, numbers, too_few
from yoked.analysis.stats.estimates import Estimate, Floats, effective_df, empty, noted, rescaled, unvaried, with_error
from yoked.analysis.stats.reasons import Note, Reason


@dataclass(frozen=True)
class Line:
    """y = intercept + slope × x.

    Attributes
    ----------
    slope
        For a search, the cost of each further item.
    intercept
        The value at 0.
    """

    slope: Estimate
    intercept: Estimate


@dataclass(frozen=True)
class PowerLaw:
    """ln estimate = ln gain + exponent × ln target + scatter × z, for a standard normal z.

    Attributes
    ----------
    exponent
        Under 1, estimates are compressed: they grow more slowly than the target.
    gain
        The median estimate of a target of 1.
    scatter
        The SD of the natural log of estimates of one target. While small, it is their coefficient of variation.
    """

    exponent: Estimate
    gain: Estimate
    scatter: Estimate


def _estimate(value: float, moved: Floats, most_df: int) -> Estimate:
    df = min(effective_df(moved, len(moved)), most_df)
    return flagged(replace(with_error(value, math.sqrt(moved @ moved), df, len(moved)), _influence=moved))


def _line(x: Floats, y: Floats, min_trials: int) -> Line:
    """Least squares. A trial's influence is what leaving it out changes, so the errors are HC3."""
    n, counts = len(x), np.unique(x, return_counts=True)[1]
    fault = too_few(n, max(min_trials, 4))
    if fault or n - counts.max() < 2:
        return Line(*[empty(fault or Reason.ONE_LEVEL(), n)] * 2)
    centred = x - x.mean()
    to_slope = centred / (centred @ centred)
    to_intercept = 1 / n - x.mean() * to_slope
    slope, intercept = float(to_slope @ y), float(to_intercept @ y)
    left_out = (y - intercept - slope * x) / (1 - 1 / n - to_slope * centred)
    return Line(_estimate(slope, to_slope * left_out, n - 2), _estimate(intercept, to_intercept * left_out, n - 2))


def search_slope(set_size: Values, rt_ms: Values, *, min_trials: int = MIN_TRIALS) -> Line:
    """The least-squares line of response time on set size.

    Pass the right answers alone, and those with a target apart from those without.

    Parameters
    ----------
    set_size
        The items on each trial.
    rt_ms
        The response time of each trial. Trials without a value are left out.
    min_trials
        With fewer trials, the result is empty.

    Returns
    -------
    Line
        The slope is in ms an item. The intervals (HC3) allow for times that spread more as they grow.

    Examples
    --------
    >>> from yoked import stats
    >>> round(stats.search_slope([4, 4, 8, 8] * 5, [590, 610, 680, 720] * 5).slope.value)
    25
    """
    given = complete(set_size=set_size, rt_ms=rt_ms)
    return _line(numbers("set_size", given[0]), numbers("rt_ms", given[1]), min_trials)


def power_law(target: Values, estimate: Values, *, min_trials: int = MIN_TRIALS) -> PowerLaw:
    """Stevens's law, estimate = gain × target ^ exponent, by least squares on the logs of both.

    Parameters
    ----------
    target
        The right answer on each trial.
    estimate
        The number that was given. Trials without a value, or with either number not above 0, are left out.
    min_trials
        With fewer trials, the result is empty.

    Returns
    -------
    PowerLaw
        With a single target there is only the scatter.

    Examples
    --------
    >>> from yoked import stats
    >>> round(stats.power_law([16, 16, 64, 64] * 5, [15, 17, 30, 34] * 5).exponent.value, 2)
    0.5
    """
    given = complete(target=target, estimate=estimate)
    targets, said = numbers("target", given[0]), numbers("estimate", given[1])
    kept = (targets > 0) & (said > 0)
    x, y, n = np.log(targets[kept]), np.log(said[kept]), int(kept.sum())
    note = None if kept.all() else Reason.NOT_POSITIVE(len(kept) - n)
    if fault := too_few(n, max(min_trials, 4)):
        return PowerLaw(*[noted(empty(fault, n), note)] * 3)
    line = _line(x, y, min_trials)
    # With no line to fit, each estimate is set against its own target.
    left = y - line.intercept.value - line.slope.value * x if line.slope else y - x - (y - x).mean()
    gain = rescaled(line.intercept, lambda log: math.exp(min(log, 700)))
    found = (line.slope, replace(gain, _influence=None), _spread(left, n - 1 - bool(line.slope)))
    return PowerLaw(*(_over_all(each, kept, note) for each in found))


def _spread(left: Floats, df: int) -> Estimate:
    """The SD of residuals. Its interval is made for its log, and from their own tails, which need not be normal."""
    squares, n = left**2, len(left)
    if (sd := math.sqrt(squares.sum() / df)) < 1e-9:
        return unvaried(0, n, n)
    moved = (squares - squares.mean()) / (2 * squares.sum())
    error = max(math.sqrt(moved @ moved * n / df), math.sqrt(0.5 / df))
    found = rescaled(with_error(math.log(sd), error, effective_df(moved, n), n), math.exp)
    return flagged(replace(found, _influence=sd * moved))


def _over_all(estimate: Estimate, kept: NDArray[np.bool_], note: Note | None) -> Estimate:
    """A trial that was left out has no influence."""
    if estimate._influence is None:
        return noted(estimate, note)
    moved = np.zeros(len(kept))
    moved[kept] = estimate._influence
    return noted(replace(estimate, _influence=moved), note)
