"""Choices between two magnitudes: the Weber fraction, DeWind's weights, and the point of subjective equality."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_ndtr, ndtr, ndtri, xlogy

from yoked.analysis.stats.cases import (
    MIN_CASES,
    MIN_TRIALS,
    Values,
    cases_of,
    complete,
    flagged,
    from_middle,
    is_log_spaced,
    numbers,
    outcomes,
    too_few,
)
from yoked.analysis.stats.estimates import Estimate, Floats, Z, empty, rescaled, with_error
from yoked.analysis.stats.likelihood import Fit
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.stats.regression import residuals
from yoked.core.errors import InputError, quote

LAPSE = 0.01
"""Assumed for a point of subjective equality, so that one slip at an extreme level does not decide the slope."""
MIN_CUE_SD = 0.1
"""A cue varies if the log₂ of its ratio has this SD apart from the other two. Less is the jitter of a matched cue."""
_QUARTILE = float(ndtri(0.75))
_POSITIVE = (1e-100, 1e100)
_MOST_CASES = 400


@dataclass(frozen=True)
class CueWeights:
    """The weights of DeWind's model, each for log₂ of a ratio.

    Attributes
    ----------
    number
        Acuity for number, with Size and Spacing held.
    size
        Above 0, larger dots seem more.
    spacing
        Above 0, dots that lie further apart seem more.
    side
        Above 0, the array in the ratios' numerator is favoured.
    """

    number: Estimate
    size: Estimate
    spacing: Estimate
    side: Estimate


@dataclass(frozen=True)
class Equality:
    """P(response) = lapse / 2 + (1 − lapse) × Φ(±0.674 × (level − pse) / jnd). Call it for P at any level.

    Attributes
    ----------
    pse
        The point of subjective equality: the level at which both responses are as likely.
    jnd
        The just noticeable difference: half the distance from the curve's 25% point to its 75% point.
    slope
        In probits for a unit of level. It is negative where the response becomes rarer as the level rises.
    lapse
        The share of trials that was taken to be answered at random.
    log
        Whether the curve is of the level's natural logarithm. `slope` is then for a unit of that.
    """

    pse: Estimate
    jnd: Estimate
    slope: float = math.nan
    lapse: float = LAPSE
    log: bool = False

    def __call__(self, level: ArrayLike) -> Floats:
        rise = ndtr(self.slope * from_middle(level, self.pse.value, self.log))
        return np.asarray(self.lapse / 2 + (1 - self.lapse) * rise)


def _coarse(values: Floats) -> Floats:
    """Very many distinct values are put into narrow bins, which keeps the time of a fit from growing with them."""
    distinct, place = np.unique(values, return_inverse=True)
    if len(distinct) <= _MOST_CASES:
        return values
    bins = place * _MOST_CASES // len(distinct)
    return np.asarray((np.bincount(bins, values) / np.bincount(bins))[bins])


def weber(n_one: Values, n_other: Values, correct: Values, *, min_trials: int = MIN_TRIALS) -> Estimate:
    """The Weber fraction w, where P(correct) = Φ(|n₁ − n₂| / (w √(n₁² + n₂²))), by maximum likelihood.

    The model is that of Halberda, Mazzocco and Feigenson (2008). It has no lapses, so errors on easy pairs raise w.

    Parameters
    ----------
    n_one, n_other
        The two counts of each trial, in either order. Trials with equal counts are left out.
    correct
        1 or 0 for each trial. Trials without a value are left out.
    min_trials
        With fewer trials, the result is empty.

    Returns
    -------
    Estimate
        With a likelihood-ratio interval. Empty with no error, or if accuracy is not clearly above chance.

    Examples
    --------
    >>> from yoked import stats
    >>> round(stats.weber([12] * 100, [16] * 100, [1] * 84 + [0] * 16).value, 2)
    0.2
    """
    given = complete(n_one=n_one, n_other=n_other, correct=correct)
    one, other = numbers("n_one", given[0], (0, 1e100)), numbers("n_other", given[1], (0, 1e100))
    differ = one != other
    right, n = outcomes("correct", given[2])[differ], int(differ.sum())
    if fault := too_few(n, min_trials) or (Reason.NO_ERRORS() if right.all() else None):
        return empty(fault, n)
    distance = np.abs(one - other)[differ] / np.hypot(one, other)[differ]
    (signed,), cases = cases_of(_coarse(distance) * (2 * right - 1))
    middle = math.log(np.median(distance))
    fit = Fit(lambda log_w: log_ndtr(signed * np.exp(-log_w)), [middle + np.linspace(-8, 8, 65)], cases)
    if 2 * (fit.height - n * math.log(0.5)) < Z**2:
        return empty(Reason.NOT_ABOVE_CHANCE(), n)
    return flagged(fit.converted(0, math.exp, math.exp(fit.peak[0])))


def subjective_equality(
    level: Values, response: Values, *, lapse: float = LAPSE, log: bool | None = None, min_trials: int = MIN_TRIALS
) -> Equality:
    """The PSE and the JND of a cumulative normal, by maximum likelihood, with profile-likelihood intervals.

    The best-fitting JND is too small on average, by 5% after a staircase of 120 trials. So its log is raised by the
    square of its standard error, which is about what integrating over the PSE does.

    Parameters
    ----------
    level
        The level of each trial.
    response
        1 for one of the two responses, such as "longer", and 0 for the other. Trials without a value are left out.
    lapse
        The share of trials that is taken to be answered at random. With 0 this is a probit regression.
    log
        Whether to fit on the logarithm of the level. By default if the levels are all above 0, and spaced that way.
    min_trials
        With fewer trials, the result is empty.

    Returns
    -------
    Equality
        Empty if the response does not clearly change with level, or if the PSE lies outside the levels shown.
        Responses that switch in one step have a PSE, in the middle of that step, and no JND.

    Examples
    --------
    >>> from yoked import stats
    >>> said = [1] * 10 + [0] * 30 + [1, 0] * 20 + [1] * 30 + [0] * 10
    >>> found = stats.subjective_equality([190] * 40 + [200] * 40 + [210] * 40, said, lapse=0)
    >>> round(found.pse.value), round(found.jnd.value)
    (200, 11)
    """
    if not 0 <= lapse <= 0.5:
        raise InputError(f"lapse: found {quote(lapse)}; allowed is 0 to 0.5")
    given = complete(level=level, response=response)
    levels, said = numbers("level", given[0]), outcomes("response", given[1])
    if (is_log_spaced(levels) and levels.min() > 0) if log is None else log:
        logs = np.log(numbers("level", levels, _POSITIVE))
        return _from_logs(subjective_equality(logs, said, lapse=lapse, log=False, min_trials=min_trials))
    n, distinct = len(said), np.unique(levels)

    def unfitted(why: Note) -> Equality:
        return Equality(empty(why, n), empty(why, n), lapse=lapse)

    if fault := too_few(n, min_trials):
        return unfitted(fault)
    if len(distinct) < 2 or said.min() == said.max():
        return unfitted(Reason.ONE_LEVEL() if len(distinct) < 2 else Reason.ONE_RESPONSE())
    start, span = float(distinct[0]), float(np.ptp(distinct))
    direction = 1 if np.cov(levels, said)[0, 1] >= 0 else -1
    (x, side), cases = cases_of(_coarse((levels - start) / span), direction * (2.0 * said - 1))
    steepest = math.log(np.diff(np.unique(x)).min() / 200)

    def of_cases(pse: Floats, log_sd: Floats) -> Floats:
        agrees = ndtr(side * (x - pse) * np.exp(-log_sd))
        return np.asarray(np.log(max(lapse / 2, 1e-300) + (1 - lapse) * agrees))

    shown = np.unique(np.quantile((levels - start) / span, np.linspace(0, 1, 25), method="nearest"))
    places = np.array([-2, -1, -0.5, *shown, *(shown[1:] + shown[:-1]) / 2, *np.linspace(0, 1, 9), 1.5, 2, 3])
    fit = Fit(of_cases, [np.unique(places.round(12)), np.linspace(max(steepest, -12), 3, 25)], cases)
    counts = np.bincount(said)
    if 2 * (fit.height - xlogy(counts, counts / n).sum()) < Z**2:
        return unfitted(Reason.FLAT_RESPONSES())
    if not 0 <= fit.peak[0] <= 1:
        return unfitted(Reason.PSE_OUTSIDE())
    sd = span * math.exp(fit.peak[1])
    pse = fit.converted(0, lambda place: start + span * place, span)
    jnd = fit.converted(1, lambda log_sd: _QUARTILE * span * math.exp(log_sd), _QUARTILE * sd)
    error = min(math.log(jnd.high / jnd.value) / Z, 1)
    jnd = replace(jnd, value=min(jnd.value * math.exp(error**2), jnd.high))
    # A slope rests on levels with both responses between them, which a step fits less well than the curve.
    cuts = np.append(np.unique(x), fit.peak[0])[:, None]
    step = of_cases(cuts + np.linspace(-3, 3, 25)[:, None, None] * 1e-9, np.log(1e-9)) @ np.bincount(cases)
    if fit.height - step.max() < 0.05:
        jnd = empty(Reason.STEP(), n)
    return Equality(flagged(pse), flagged(jnd), direction / sd, lapse)


def _from_logs(fit: Equality) -> Equality:
    """With the PSE and the JND in the level's own units."""
    middle = math.exp(fit.pse.value)

    def converted(estimate: Estimate, rising: Callable[[float], float]) -> Estimate:
        moved = None if estimate._influence is None else estimate._influence * middle
        return replace(rescaled(estimate, rising), _influence=moved)

    jnd = converted(fit.jnd, lambda distance: middle * np.sinh(min(distance, 50)))
    return replace(fit, pse=converted(fit.pse, math.exp), jnd=jnd, log=True)


def dewind(
    number_ratio: Values, size_ratio: Values, spacing_ratio: Values, response: Values, *, min_trials: int = MIN_TRIALS
) -> CueWeights:
    """P(response) = Φ(side + number × log₂ r_number + size × log₂ r_Size + spacing × log₂ r_Spacing).

    The model is that of DeWind, Adams, Platt and Brannon (2015), without its rate of guesses. Size is total area ×
    the area of a dot, and Spacing is hull² / n. The probit regression has its bias reduced (Kosmidis and Firth 2009).

    Parameters
    ----------
    number_ratio, size_ratio, spacing_ratio
        For each trial, one array's value over the other's, such as right over left.
    response
        1 if the array in the numerator was chosen, and else 0. Trials without a value are left out.
    min_trials
        With under twice as many trials, the result is empty.

    Returns
    -------
    CueWeights
        With Wald intervals. A weight is empty if its ratio does not vary apart from the other two.
    """
    names = ("number_ratio", "size_ratio", "spacing_ratio")
    given = complete(number_ratio=number_ratio, size_ratio=size_ratio, spacing_ratio=spacing_ratio, response=response)
    ratios = [np.log2(numbers(name, values, _POSITIVE)) for name, values in zip(names, given, strict=False)]
    said, n = outcomes("response", given[3]), len(given[3])
    fault = too_few(n, 2 * min_trials)
    if fault or np.bincount(said, minlength=2).min() < MIN_CASES:
        return CueWeights(*[empty(fault or Reason.ALMOST_ONE_RESPONSE(), n)] * 4)
    kept, faults = _terms(ratios)
    design = np.column_stack([*(ratios[index] for index in kept), np.ones(n)])
    if (found := _probit(design, said.astype(float))) is None:
        return CueWeights(*[empty(Reason.SEPARATION(), n)] * 4)
    weights = dict(zip([*kept, 3], found, strict=True))
    return CueWeights(*(empty(faults[index], n) if index in faults else weights[index] for index in range(4)))


def varying_cues(number_ratio: Floats, size_ratio: Floats, spacing_ratio: Floats) -> bool:
    """Whether Size or Spacing varies enough, apart from the rest, to get a weight."""
    ratios = [np.log2(ratio) for ratio in (number_ratio, size_ratio, spacing_ratio)]
    return len(number_ratio) >= MIN_TRIALS and not {1, 2} <= _terms(ratios)[1].keys()


def _terms(ratios: list[Floats]) -> tuple[list[int], dict[int, Note]]:
    """The ratios to fit, and why any has no weight. One that stands in for another is fitted, and has none."""

    def varies_apart(index: int, others: list[int]) -> bool:
        left = residuals(ratios[index], [np.ones(len(ratios[0])), *(ratios[other] for other in others)])
        return bool(left.std() > max(0.2 * ratios[index].std(), MIN_CUE_SD if index else 1e-9))

    least = max(min(MIN_CUE_SD, ratios[0].std() / 2), 1e-9)
    varying = [index for index, ratio in enumerate(ratios) if ratio.std() > least]
    faults = {index: Reason.NO_VARIATION() for index in range(3) if index not in varying}
    kept: list[int] = []
    for index in varying:
        if varies_apart(index, kept):
            kept.append(index)
        if not varies_apart(index, [other for other in varying if other != index]):
            faults[index] = Reason.COLLINEAR()
    return kept, faults


def _probit(design: Floats, said: Floats) -> list[Estimate] | None:
    """Fisher scoring, with −h η / 2 added to each trial's score for its leverage h. None if the fit is no guide."""
    slopes, sign = np.zeros(design.shape[1]), 2 * said - 1
    for _ in range(200):
        eta = design @ slopes
        log_density = -(eta**2) / 2 - math.log(2 * math.pi) / 2
        weights = np.exp(2 * log_density - log_ndtr(eta) - log_ndtr(-eta))
        covariance = np.linalg.pinv(design.T * weights @ design)
        leverage = weights * (design @ covariance * design).sum(1)
        scores = sign * np.exp(log_density - log_ndtr(sign * eta)) - leverage * eta / 2
        moved = (design * scores[:, None]) @ covariance
        slopes = slopes + 0.8 * (step := moved.sum(0))  # whole steps can swing for ever around an outlying trial
        if np.abs(step).max() < 1e-7:
            break
    if np.abs(step).max() > 1e-4 or (sign * eta < 0).sum() < MIN_CASES:
        return None
    n, errors = len(said), np.sqrt(np.diag(covariance))
    return [
        flagged(replace(with_error(slope, error, n - len(slopes), n), _influence=own))
        for slope, error, own in zip(slopes, errors, moved.T, strict=True)
    ]
