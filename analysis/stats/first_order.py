"""Accuracy, sensitivity, bias and response time."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, ndtri

from yoked.analysis.stats.cases import MIN_TRIALS, Values, complete, flagged, numbers, outcomes, too_few, two_options
from yoked.analysis.stats.estimates import RESAMPLES, Bootstrap, Estimate, Floats, Z, interval, ratio, share


@dataclass(frozen=True)
class Detection:
    """Sensitivity and bias in a choice between two options."""

    d_prime: Estimate
    """z(H) − z(F)."""
    criterion: Estimate
    """Above 0, the option that sorts first is favoured."""


def accuracy(correct: Values) -> Estimate:
    """The share of trials that was right, with Wilson's (1927) interval."""
    right = outcomes("correct", *complete(correct=correct))
    return flagged(share(int(right.sum()), len(right)))


def mean(values: Values, *, resamples: int = RESAMPLES, seed: int = 0) -> Estimate:
    """The mean over trials, with a percentile bootstrap interval (Efron and Tibshirani 1993)."""
    distinct, counts = np.unique(numbers("values", complete(values=values)[0]), return_counts=True)
    if not (n := int(counts.sum())):
        return Estimate(note="no trials")
    return flagged(interval(Bootstrap(resamples, seed).draws(counts, lambda weights: weights @ distinct / n), n))


def median(values: Values) -> Estimate:
    """The median, between the k-th lowest and highest value, where P(Binomial(n, ½) < k) is at most 2.5%."""
    ordered = np.sort(numbers("values", complete(values=values)[0]))
    if not (n := len(ordered)):
        return Estimate(note="no trials")
    if (rank := int(np.searchsorted(bdtr(np.arange(n), n, 0.5), 0.025))) < 1:
        return Estimate(float(np.median(ordered)), n=n)
    return flagged(Estimate(float(np.median(ordered)), float(ordered[rank - 1]), float(ordered[n - rank]), n))


def sensitivity(table: Floats) -> tuple[Floats, Floats, Floats]:
    """d′, c and the variance of d′ (Gourevitch and Galanter 1967), from counts[…, stimulus, response]."""
    trials = table.sum(-1)
    rate = ratio(table[..., 1], trials)
    z = ndtri(rate)
    with np.errstate(all="ignore"):
        variance = (rate * (1 - rate) * 2 * np.pi * np.exp(z**2) / trials).sum(-1)
        return z[..., 1] - z[..., 0], -z.sum(-1) / 2, variance


def detection(
    correct_response: Values,
    response: Values,
    *,
    min_trials: int = MIN_TRIALS,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Detection:
    """d′ = z(H) − z(F) and c = −(z(H) + z(F)) / 2, with 0.5 added to each of the four counts (Hautus 1995).

    d′ is not divided by √2, as is usual beside meta-d′.
    """
    shown, said, fault = two_options(*complete(correct_response=correct_response, response=response))
    n = len(shown)
    one_outcome = {n: "no errors", 0: "no right answers"}.get(int((shown == said).sum()), "")
    if fault := too_few(n, min_trials) or fault or one_outcome:
        return Detection(Estimate(n=n, note=fault), Estimate(n=n, note=fault))

    def statistic(weights: Floats) -> Floats:
        return np.column_stack(sensitivity(weights.reshape(-1, 2, 2) + 0.5)[:2])

    draws = Bootstrap(resamples, seed).draws(np.bincount(shown * 2 + said, minlength=4), statistic)
    return Detection(flagged(interval(draws[:, 0], n)), flagged(interval(draws[:, 1], n)))


def detection_at_limit(correct_response: Values, response: Values, *, min_trials: int = MIN_TRIALS) -> Detection | None:
    """What the added 0.5 makes of a session with no errors or one response, on which `detection` refuses.

    Resampling cannot bring in the missing counts, so the intervals come from the variance of d′, and a quarter of it.
    """
    shown, said, _ = two_options(*complete(correct_response=correct_response, response=response))
    if too_few(n := len(shown), min_trials) or set(shown) != {0, 1} or said.max() > 1:
        return None
    table = np.bincount(shown * 2 + said, minlength=4).reshape(2, 2).astype(float)
    d_prime, criterion, variance = map(float, sensitivity(table + 0.5))
    half = Z * variance**0.5
    return Detection(
        Estimate(d_prime, d_prime - half, d_prime + half, n),
        Estimate(criterion, criterion - half / 2, criterion + half / 2, n),
    )
