"""Errors on a dial: their size, bias and spread, and the share that are guesses."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import i0e, i1e

from yoked.analysis.stats import influence
from yoked.analysis.stats.cases import MIN_TRIALS, Values, cases_of, complete, flagged, numbers, too_few
from yoked.analysis.stats.estimates import Estimate, Floats, clipped, empty, rescaled, unvaried
from yoked.analysis.stats.likelihood import Fit
from yoked.analysis.stats.reasons import Reason
from yoked.core.errors import InputError, quote

_LOG_KAPPAS = np.linspace(math.log(0.5), math.log(1e4), 100)
"""Below these a von Mises can hardly be told from guessing. Above them, it is narrower than a dial's whole degrees."""
_BINS = 720


@dataclass(frozen=True)
class CircularError:
    """All but the guess rate are in degrees of the dial.

    Attributes
    ----------
    absolute
        The mean size of an error. Guessing gives a quarter of the period.
    bias
        The circular mean. Above 0 is clockwise.
    sd
        The circular SD of all the errors, √(−2 ln R) for a mean resultant length R.
    guess_rate
        The uniform part of the mixture.
    mixture_sd
        The circular SD of its von Mises part, which is that of the errors that are no guess.
    """

    absolute: Estimate
    bias: Estimate
    sd: Estimate
    guess_rate: Estimate
    mixture_sd: Estimate


def circular_error(error_deg: Values, *, period: float = 360, min_trials: int = MIN_TRIALS) -> CircularError:
    """Describe errors on a circle, and fit Zhang and Luck's (2008) mixture of a von Mises and uniform guesses.

    The von Mises is centred on the circular mean. The mixture's intervals come from its profile likelihood.

    Parameters
    ----------
    error_deg
        The response minus the right answer, for each trial. Trials without a value are left out.
    period
        360 for a direction or a colour wheel, and 180 for an orientation.
    min_trials
        With fewer trials, there is only the absolute error.

    Returns
    -------
    CircularError
        Only the absolute error has a value if Rayleigh's test cannot tell the errors from uniform ones.

    Examples
    --------
    >>> from yoked import stats
    >>> round(stats.circular_error([-10, 170, 10, -170] * 10, period=180).absolute.value)
    10
    """
    if not 0 < period < math.inf:
        raise InputError(f"period: found {quote(period)}; allowed is a number above 0, such as 180 or 360")
    degrees = period / (2 * math.pi)
    errors = np.angle(np.exp(1j * numbers("error_deg", complete(error_deg=error_deg)[0]) / degrees))
    absolute, n = clipped(influence.mean(np.abs(errors) * degrees), (0, period / 2)), len(errors)
    resultant = np.exp(1j * errors).sum() / max(n, 1)
    length, centre = float(abs(resultant)), float(np.angle(resultant))
    rayleigh = math.exp(math.sqrt(1 + 4 * n + 4 * n * n * max(1 - length**2, 0)) - 1 - 2 * n)  # its p, approximately
    if fault := too_few(n, min_trials) or (Reason.UNIFORM() if rayleigh > 0.05 else None):
        return CircularError(absolute, *[empty(fault, n)] * 4)
    if length > 1 - 1e-12:
        same = [unvaried(value, n, n) for value in (centre * degrees, 0, 0, 0)]
        return CircularError(absolute, *same)

    around = errors - centre
    moved = np.sin(around) / (n * length) * degrees
    bias = influence.from_influence(centre * degrees, moved)
    sd = math.sqrt(-2 * math.log(length))
    moved = (length - np.cos(around)) / (n * length * sd**2)  # on the log of the SD
    spread = rescaled(influence.from_influence(math.log(sd * degrees), moved), lambda log: math.exp(min(log, 700)))
    spread = replace(spread, _influence=moved * sd * degrees)
    return CircularError(absolute, bias, spread, *_mixture(around, degrees))


def _von_mises_sd(log_kappa: float) -> float:
    kappa = math.exp(log_kappa)
    return math.sqrt(-2 * math.log(i1e(kappa) / i0e(kappa)))


def mixture_density(error_deg: Floats, guess_rate: float, sd_deg: float, period: float) -> Floats:
    """For each degree of a dial."""
    degrees, log_kappas = period / (2 * math.pi), _LOG_KAPPAS[::-1]
    kappa = math.exp(np.interp(sd_deg / degrees, list(map(_von_mises_sd, log_kappas)), log_kappas))
    return _mixed(error_deg / degrees, guess_rate, kappa) / period


def _mixed(errors: Floats, guess_rate: Floats | float, kappa: Floats | float) -> Floats:
    """The mixture's density, over the uniform one."""
    return np.asarray(guess_rate + (1 - guess_rate) * np.exp(kappa * (np.cos(errors) - 1)) / i0e(kappa))


def _mixture(around: Floats, degrees: float) -> tuple[Estimate, Estimate]:
    sizes = np.abs(np.angle(np.exp(1j * around)))
    (distinct,), cases = cases_of(sizes.round(9))
    if len(distinct) > _BINS / 2:
        (distinct,), cases = cases_of(np.round(sizes / math.pi * _BINS) * math.pi / _BINS)

    def of_cases(guess_rate: Floats, log_kappa: Floats) -> Floats:
        return np.log(_mixed(distinct, guess_rate, np.exp(log_kappa)) + 1e-300)

    fit = Fit(of_cases, [np.linspace(0, 1, 21), _LOG_KAPPAS[::3]], cases)

    def sd(log_kappa: float) -> float:
        return _von_mises_sd(log_kappa) * degrees

    slope = (sd(fit.peak[1] + 1e-3) - sd(fit.peak[1] - 1e-3)) / 2e-3
    return flagged(fit.converted(0, float, 1)), flagged(fit.converted(1, sd, slope))
