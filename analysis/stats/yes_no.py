"""Yes/no tasks: hits and false alarms, and the capacity that they imply in change detection."""

import math
from dataclasses import dataclass, replace

import numpy as np

from yoked.analysis.stats.cases import MIN_TRIALS, Values, complete, flagged, numbers, outcomes, too_few
from yoked.analysis.stats.estimates import Estimate, Floats, Z, empty, share
from yoked.analysis.stats.reasons import Reason


@dataclass(frozen=True)
class YesRates:
    """How often the answer was yes. `detection` gives d′ and the criterion.

    Attributes
    ----------
    hits
        On trials with a signal.
    false_alarms
        On trials without.
    """

    hits: Estimate
    false_alarms: Estimate


def _rate(yes: Floats, rows: Floats) -> Estimate:
    n = int(rows.sum())
    found = share(float(yes @ rows), n)
    return replace(flagged(found), _influence=rows * (yes - found.value) / n) if n else found


def yes_rates(present: Values, said_yes: Values) -> YesRates:
    """The rates of hits and of false alarms, uncorrected, with Wilson's (1927) intervals.

    Parameters
    ----------
    present
        1 or 0 for each trial: whether it had the signal, the change or an old item.
    said_yes
        1 or 0 for each trial. Trials without a value are left out.

    Returns
    -------
    YesRates
        A rate is empty if there was no trial of its kind.

    Examples
    --------
    >>> from yoked import stats
    >>> found = stats.yes_rates([1, 1, 0, 0], [1, 1, 1, 0])
    >>> found.hits.value, found.false_alarms.value
    (1.0, 0.5)
    """
    given = complete(present=present, said_yes=said_yes)
    signal, yes = outcomes("present", given[0]).astype(float), outcomes("said_yes", given[1]).astype(float)
    return YesRates(_rate(yes, signal), _rate(yes, 1 - signal))


def capacity(
    set_size: Values, changed: Values, said_changed: Values, *, whole: bool = False, min_trials: int = MIN_TRIALS
) -> Estimate:
    """K, the number of items held in memory: its mean over the set sizes given (Rouder and others 2011).

    With one item tested, K = N (H − F), after Cowan. With the whole display, K = N (H − F) / (1 − F), after Pashler.
    K cannot exceed the set size N, so leave out set sizes below the capacity that you expect.

    Parameters
    ----------
    set_size
        The items on each trial.
    changed
        1 or 0 for each trial.
    said_changed
        1 or 0 for each trial. Trials without a value are left out.
    whole
        Whether the test showed the whole display, and not one item.
    min_trials
        With fewer trials, the result is empty.

    Returns
    -------
    Estimate
        Its interval adds one trial of each response to each rate (Agresti and Caffo 2000).

    Examples
    --------
    >>> from yoked import stats
    >>> round(stats.capacity([6] * 40, [1] * 20 + [0] * 20, [1] * 14 + [0] * 22 + [1] * 4).value, 1)
    3.0
    """
    given = complete(set_size=set_size, changed=changed, said_changed=said_changed)
    sizes = numbers("set_size", given[0], (1, 1e6))
    signal, yes = outcomes("changed", given[1]).astype(float), outcomes("said_changed", given[2]).astype(float)
    n, distinct = len(sizes), np.unique(sizes)
    if fault := too_few(n, min_trials):
        return empty(fault, n)
    value, padded, variance, moved = 0.0, 0.0, 0.0, np.zeros(n)
    for size in distinct:
        rows = [(sizes == size) * signal, (sizes == size) * (1 - signal)]
        trials, said = np.sum(rows, axis=1), np.array(rows) @ yes
        if trials.min() == 0:
            return empty(Reason.ONE_STIMULUS_AT_SIZE(), n)
        if whole and said[1] == trials[1]:
            return empty(Reason.ALL_FALSE_ALARMS(), n)
        weight, rates, smoothed = size / len(distinct), said / trials, (said + 1) / (trials + 2)
        value += weight * _held(rates, whole)[0]
        moved += weight * (_held(rates, whole)[1] / trials) @ (rows * (yes - rates[:, None]))
        held, slopes = _held(smoothed, whole)
        padded += weight * held
        variance += weight**2 * (slopes**2 @ (smoothed * (1 - smoothed) / (trials + 2)))
    half = Z * math.sqrt(variance)
    centre = padded if len(distinct) == 1 else value  # over several set sizes, the padding's pull would add up
    low, high = min(centre - half, value), max(min(centre + half, float(distinct.mean())), value)
    return flagged(Estimate(float(value), float(low), float(high), n, _influence=moved))


def _held(rates: Floats, whole: bool) -> tuple[float, Floats]:
    """The share of the items that is held, and its slopes on the two rates."""
    hits, false_alarms = rates
    if not whole:
        return hits - false_alarms, np.array([1.0, -1.0])
    rejections = 1 - false_alarms
    return (hits - false_alarms) / rejections, np.array([1 / rejections, (hits - 1) / rejections**2])
