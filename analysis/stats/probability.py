"""Measures for confidence that means a probability: bias, calibration and the Brier score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaln, xlogy

from yoked.analysis.stats import influence
from yoked.analysis.stats.cases import MIN_TRIALS, Values, cases_of, complete, numbers, outcomes, too_few
from yoked.analysis.stats.estimates import Estimate, Floats, Integers, empty, limited, share
from yoked.analysis.stats.second_order import MAX_RATINGS


@dataclass(frozen=True)
class Calibration:
    """brier = reliability − resolution + uncertainty + within_bins.

    Attributes
    ----------
    overconfidence
        Mean probability minus accuracy.
    brier
        The mean of (probability − outcome)².
    curve
        A row a bin: probability, accuracy, ci_low, ci_high, trials.
    reliability
        The mean squared gap between a bin's probability and its accuracy. Lower is better.
    resolution
        The variance of the bins' accuracies. Higher is better.
    uncertainty
        Accuracy × (1 − accuracy).
    within_bins
        What binning leaves over: 0 when each value has a bin of its own.
    ece
        The expected calibration error: the mean distance between a bin's probability and its accuracy.
    ece_if_calibrated
        What chance alone would make of that, on average, if each bin's probability were true.
    """

    overconfidence: Estimate
    brier: Estimate
    curve: pd.DataFrame
    reliability: float = np.nan
    resolution: float = np.nan
    uncertainty: float = np.nan
    within_bins: float = np.nan
    ece: float = np.nan
    ece_if_calibrated: float = np.nan


def probability_bins(probability: Floats) -> Integers:
    """A bin for each value if there are up to 11, and otherwise tenths."""
    distinct, rank = np.unique(probability, return_inverse=True)
    return rank if len(distinct) <= MAX_RATINGS else np.minimum(probability * 10 + 1e-9, 9).astype(np.intp)


def calibration(
    correct: Values, probability: Values, *, min_trials: int = MIN_TRIALS, resamples: int | None = None, seed: int = 0
) -> Calibration:
    """The Brier (1950) score with Murphy's (1973) parts, over bins of n trials, probability p and accuracy a.

    reliability = Σ n (p − a)² / N, resolution = Σ n (a − ā)² / N and uncertainty = ā (1 − ā). The expected
    calibration error is Σ n |p − a| / N (Naeini, Cooper and Hauskrecht 2015).

    Parameters
    ----------
    correct
        1 or 0 for each trial. Trials without a value are left out.
    probability
        The stated probability of being right on each trial, from 0 to 1.
    min_trials
        With fewer trials, the result is empty.
    resamples
        Asks for a percentile bootstrap of so many resamples, in place of the report's interval. With 0 there is none.
    seed
        Of the bootstrap.

    Returns
    -------
    Calibration
        The bias, the score, its parts and the calibration curve.

    Examples
    --------
    >>> from yoked import stats
    >>> round(stats.calibration([1, 1, 1, 0] * 10, [0.9] * 40).overconfidence.value, 2)
    0.15
    """
    given = complete(correct=correct, probability=probability)
    right, p = outcomes("correct", given[0]), numbers("probability", given[1], (0, 1))
    n, bins = len(right), probability_bins(p)
    trials, total, hits = (np.bincount(bins, weights)[np.unique(bins)] for weights in (None, p, right))
    shares = [share(k, size) for k, size in zip(hits, trials, strict=True)]
    stated, real = total / trials, hits / trials
    ends = {"ci_low": [s.low for s in shares], "ci_high": [s.high for s in shares]}
    curve = pd.DataFrame({"probability": stated, "accuracy": real, **ends, "trials": trials})
    if fault := too_few(n, min_trials):
        return Calibration(empty(fault, n), empty(fault, n), curve)
    gaps = p - right
    if resamples is None:
        overconfidence, brier = limited(influence.mean(gaps), (-1, 1)), limited(influence.mean(gaps**2), (0, 1))
    else:
        (gap,), case = cases_of(gaps)
        counts, both = np.bincount(case), np.column_stack([gap, gap**2]) / n
        overconfidence, brier = influence.bootstrapped(counts, lambda weights: weights @ both, resamples, seed)
    reliability = float(trials @ (stated - real) ** 2 / n)
    resolution, uncertainty = float(trials @ (real - right.mean()) ** 2 / n), float(right.var())
    within = round(brier.value - reliability + resolution - uncertainty, 12)
    ece = float(trials @ np.abs(stated - real) / n)
    by_chance = float(_binomial_deviation(trials, stated).sum() / n)
    return Calibration(overconfidence, brier, curve, reliability, resolution, uncertainty, within, ece, by_chance)


def _binomial_deviation(n: NDArray[Any], p: Floats) -> Floats:
    """The mean of |X − np| for X ~ Binomial(n, p), by de Moivre's formula."""
    k = np.minimum(np.floor(n * p) + 1, n)
    log_choose = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return np.asarray(2 * k * np.exp(log_choose + xlogy(k, p) + xlogy(n - k + 1, np.maximum(1 - p, 0))))
