"""Whether two participants, or two kinds of confidence, agree trial by trial."""

from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.stats import cases, influence
from yoked.analysis.stats.cases import MIN_CASES, MIN_TRIALS, Values, complete, numbers, outcomes, too_few
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, Floats, empty, limited, ratio, with_variances
from yoked.analysis.stats.reasons import Reason

_GROUPS = 20


def kappa(
    first: Values,
    second: Values,
    *,
    strata: Values | None = None,
    min_trials: int = MIN_TRIALS,
    resamples: int | None = None,
    seed: int = 0,
) -> Estimate:
    """Cohen's (1960) κ = (observed − expected) / (1 − expected) of two series of right (1) and wrong (0).

    Expected agreement is a₁a₂ + (1 − a₁)(1 − a₂) for the two accuracies (error consistency; Geirhos and
    others 2020). With `strata`, such as levels, it is taken within each, so that shared difficulty is not counted.

    Parameters
    ----------
    first
        1 or 0 for each trial of one participant.
    second
        The same for the other, on the same trials.
    strata
        A label for each trial, such as its level.
    min_trials
        With fewer trials, the result is empty.
    resamples
        Asks for a percentile bootstrap of so many resamples, in place of the report's interval. With 0 there is none.
    seed
        Of the bootstrap.

    Returns
    -------
    Estimate
        0 is the agreement that the two accuracies alone would give. Empty if either has under 5 errors or right
        answers.

    Examples
    --------
    >>> from yoked import stats
    >>> stats.kappa([1, 1, 0, 0] * 10, [1, 1, 1, 0] * 10).value
    0.5
    """
    given = complete(first=first, second=second, strata=np.zeros(len(first)) if strata is None else strata)
    one, two, stratum = outcomes("first", given[0]), outcomes("second", given[1]), pd.factorize(given[2], sort=True)[0]
    n = len(one)
    if fault := too_few(n, min_trials):
        return empty(fault, n)
    if min(np.bincount(side, minlength=2).min() for side in (one, two)) < MIN_CASES:
        return empty(Reason.FEW_OUTCOMES_IN_PAIR(), n)

    def statistic(weights: Floats) -> Floats:
        table, total = weights.reshape(len(weights), -1, 2, 2), weights.sum(1)
        expected = ((table.sum(2) * table.sum(3)).sum(-1) / np.maximum(table.sum((2, 3)), 1)).sum(-1)
        return ratio(np.trace(table, axis1=2, axis2=3).sum(-1) - expected, total - expected)

    cells, size = stratum * 4 + one * 2 + two, 4 * (stratum.max() + 1)
    if resamples is not None:
        return influence.bootstrapped(np.bincount(cells, minlength=size), statistic, resamples, seed)[0]
    value, moved = influence.of_counts(cells, size, statistic)
    return limited(influence.from_influence(float(value), moved), (-1, 1))


def _weighted_r(weights: Floats, x: Floats, y: Floats) -> Floats:
    """Pearson's r under each row of weights."""
    x, y = x - x.mean(), y - y.mean()
    mx, my, xx, yy, xy = ratio((weights @ np.column_stack([x, y, x * x, y * y, x * y])).T, weights.sum(1))
    spread = (xx - mx**2) * (yy - my**2)
    return ratio(xy - mx * my, np.sqrt(np.where(spread > 1e-12 * xx * yy, spread, 0)))


def ranks(values: Floats) -> Floats:
    """From 1, with ties at their mean rank."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[place])


def rank_correlation(
    first: Values, second: Values, *, min_trials: int = MIN_TRIALS, resamples: int | None = None, seed: int = 0
) -> Estimate:
    """Spearman's (1904) ρ: Pearson's r of the ranks, with ties at their mean rank.

    Parameters
    ----------
    first
        A number for each trial.
    second
        Another number for each of the same trials.
    min_trials
        With fewer trials, the result is empty.
    resamples
        Asks for a percentile bootstrap of so many resamples, in place of the report's interval. With 0 there is none.
    seed
        Of the bootstrap.

    Returns
    -------
    Estimate
        From −1 to 1. Empty if either series is nearly constant.
    """
    given = complete(first=first, second=second)
    one, two = numbers("first", given[0]), numbers("second", given[1])
    if fault := too_few(len(one), min_trials) or cases.no_spread(one) or cases.no_spread(two):
        return empty(fault, len(one))
    if resamples is None:
        return limited(influence.correlation(ranks(one), ranks(two)), (-1, 1))
    (x, y), case = cases.cases_of(ranks(one), ranks(two))
    return influence.bootstrapped(np.bincount(case), lambda weights: _weighted_r(weights, x, y), resamples, seed)[0]


class Agreement:
    """Of some participants with each person, and of the people with each other, on the same stimuli.

    Both tables are [participant, stimulus], with NaN for what was not seen. The `kind` is `kappa` of right and wrong,
    Pearson's `r`, or r `with_the_rest`: with the mean of all people but one, who for a person is that person.
    """

    def __init__(
        self, own: Floats, people: Floats, min_trials: int, kind: Literal["kappa", "r", "with_the_rest"]
    ) -> None:
        everyone, self._count, self._kind = np.vstack([own, people]), len(people), kind
        self._seen, self._values = np.isfinite(everyone).astype(float), np.nan_to_num(everyone)
        self._partners, self._partner_saw = self._values[-len(people) :], self._seen[-len(people) :]
        among_people = ~np.eye(len(people), dtype=bool)
        if kind == "with_the_rest":
            rest = ratio(self._partners.sum(0) - self._partners, self._partner_saw.sum(0) - self._partner_saw)
            self._partners, self._partner_saw = np.nan_to_num(rest), np.isfinite(rest).astype(float)
            among_people = ~among_people
        self._pairs = self._seen @ self._partner_saw.T >= min_trials
        self._pairs[-len(people) :] &= among_people

    def _matrix(self, kept: NDArray[np.bool_] | slice = slice(None)) -> Floats:
        """[participant, person]"""
        x, there = self._values[:, kept], self._seen[:, kept]
        y, too = self._partners[:, kept].T, self._partner_saw[:, kept].T
        products = (x @ too, there @ y, x**2 @ too, there @ y**2, x @ y)
        mx, my, xx, yy, xy = ratio(np.array(products), there @ too)
        spread = (mx + my) / 2 - mx * my
        if self._kind != "kappa":
            spread = np.sqrt(np.maximum((xx - mx**2) * (yy - my**2), 0))
        return np.where(self._pairs & (spread > 1e-9), ratio(xy - mx * my, spread), np.nan)

    def _means(self, table: Floats) -> Floats:
        """[statistic, draw], of all people and then without each."""
        found = []
        in_pairs = 1 if self._kind == "with_the_rest" else 2  # a person has a row and a column
        for part, times in ((table[: -self._count], 1), (table[-self._count :], in_pairs)):
            sums = [np.nan_to_num(part), np.isfinite(part).astype(float)]
            found.append(ratio(*(np.append(s.sum(), s.sum() - times * s.sum(0)) for s in sums)))
        return np.array([*found, found[0] - found[1]])

    def of_each_person(self) -> Floats:
        """Their mean agreement with the others."""
        table = self._matrix()[-self._count :]
        return ratio(np.nan_to_num(table).sum(1), np.isfinite(table).sum(1).astype(float))

    def estimates(self) -> list[Estimate]:
        """The participants' mean agreement with people, the people's own, and the first less the second.

        The jackknife's variances over people and over groups of stimuli are added, which errs wide.
        """
        group, count = np.arange(self._values.shape[1]) % _GROUPS, self._count
        by_person = self._means(self._matrix())
        by_stimuli = np.transpose([self._means(self._matrix(group != left_out))[:, 0] for left_out in np.unique(group)])
        found = []
        for (value, *persons), stimuli in zip(by_person, by_stimuli, strict=True):
            draws = [np.array(persons)] * (count >= MIN_UNITS) + [stimuli]
            parts = [(float(each.var() * (len(each) - 1)), len(each) - 1) for each in draws]
            known = np.isfinite(value) and np.isfinite(parts).all()
            found.append(with_variances(value, parts, count) if known else Estimate(float(value), n=count))
        return found
