"""Accuracy, sensitivity, bias and response time."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import bdtr, ndtri

from yoked.analysis.stats import influence
from yoked.analysis.stats.cases import MIN_TRIALS, Values, complete, flagged, numbers, outcomes, too_few, two_options
from yoked.analysis.stats.estimates import Estimate, Floats, Integers, Z, empty, ratio, share
from yoked.analysis.stats.reasons import Reason


@dataclass(frozen=True)
class Detection:
    """Sensitivity and bias in a choice between two options.

    Attributes
    ----------
    d_prime
        z(H) − z(F).
    criterion
        Above 0, the option that sorts first is favoured.
    """

    d_prime: Estimate
    criterion: Estimate


def accuracy(correct: Values) -> Estimate:
    """The share of trials that was right, with Wilson's (1927) interval.

    Parameters
    ----------
    correct
        1 or 0 for each trial. Trials without a value are left out.

    Returns
    -------
    Estimate
        From 0 to 1.

    Examples
    --------
    >>> from yoked import stats
    >>> print(stats.accuracy([1] * 45 + [0] * 15))
    0.75 [0.63, 0.84]
    """
    right = outcomes("correct", *complete(correct=correct))
    return replace(
        flagged(share(int(right.sum()), len(right))), _influence=influence.mean(right.astype(float))._influence
    )


def mean(values: Values, *, resamples: int | None = None, seed: int = 0) -> Estimate:
    """The mean over trials, with Student's interval.

    Parameters
    ----------
    values
        A number for each trial. Missing ones are left out.
    resamples
        Asks for a percentile bootstrap of so many resamples, in place of the report's interval. With 0 there is none.
    seed
        Of the bootstrap.

    Returns
    -------
    Estimate
        It has no interval if all values are the same.

    Examples
    --------
    >>> from yoked import stats
    >>> stats.mean([1, 2, None, 6]).value
    3.0
    """
    given = numbers("values", complete(values=values)[0])
    if resamples is None or not len(given):
        return influence.mean(given)
    distinct, counts = np.unique(given, return_counts=True)
    return influence.bootstrapped(counts, lambda weights: weights @ distinct / len(given), resamples, seed)[0]


def median(values: Values) -> Estimate:
    """The median, between the k-th lowest and highest value, where P(Binomial(n, ½) < k) is at most 2.5%.

    Parameters
    ----------
    values
        A number for each trial. Missing ones are left out.

    Returns
    -------
    Estimate
        It has no interval with under 6 values.

    Examples
    --------
    >>> from yoked import stats
    >>> print(stats.median(range(1, 22)))
    11.00 [6.00, 16.00]
    """
    ordered = np.sort(numbers("values", complete(values=values)[0]))
    if not (n := len(ordered)):
        return empty(Reason.NO_TRIALS())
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
    resamples: int | None = None,
    seed: int = 0,
) -> Detection:
    """d′ = z(H) − z(F) and c = −(z(H) + z(F)) / 2, with 0.5 added to each of the four counts (Hautus 1995).

    d′ is not divided by √2, as is usual beside meta-d′.

    Parameters
    ----------
    correct_response
        The option that was right on each trial, of two.
    response
        The option that was chosen on each trial.
    min_trials
        With fewer trials, the result is empty.
    resamples
        Asks for a percentile bootstrap of so many resamples, in place of the report's interval. With 0 there is none.
    seed
        Of the bootstrap.

    Returns
    -------
    Detection
        Both measures are empty with no error, with one response throughout, or with more than two options.

    Examples
    --------
    >>> from yoked import stats
    >>> shown, said = ["left"] * 20 + ["right"] * 20, ["left"] * 16 + ["right"] * 20 + ["left"] * 4
    >>> round(stats.detection(shown, said).d_prime.value, 2)
    1.58
    """
    shown, said, fault = two_options(*complete(correct_response=correct_response, response=response))
    n = len(shown)
    one_outcome = {n: Reason.NO_ERRORS(), 0: Reason.NO_RIGHT_ANSWERS()}.get(int((shown == said).sum()))
    if fault := too_few(n, min_trials) or fault or one_outcome:
        return Detection(empty(fault, n), empty(fault, n))

    if resamples is None:
        return corrected_detection(shown * 2 + said)
    counts = np.bincount(shown * 2 + said, minlength=4)
    return Detection(*influence.bootstrapped(counts, corrected_sensitivity, resamples, seed)[:2])


def corrected_sensitivity(counts: Floats) -> Floats:
    """`sensitivity` for each row of four counts, with 0.5 added to each."""
    return np.column_stack(sensitivity(counts.reshape(-1, 2, 2) + 0.5))


def corrected_detection(cells: Integers) -> Detection:
    """From each trial's place among the four counts.

    Leaving trials out cannot bring in a count that is missing, so the intervals come from the variance of d′. That of
    the criterion is a quarter of it.
    """
    (d_prime, criterion, variance), influences = influence.of_counts(cells, 4, corrected_sensitivity)

    def estimate(value: float, half: float, moved: Floats) -> Estimate:
        return flagged(Estimate(float(value), float(value - half), float(value + half), len(cells), _influence=moved))

    half = Z * variance**0.5
    return Detection(estimate(d_prime, half, influences[:, 0]), estimate(criterion, half / 2, influences[:, 1]))
