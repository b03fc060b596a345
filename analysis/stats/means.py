"""Means of sessions and their differences, with errors over participants and over the stimuli that they share.

The variance of a mean is that between its n participants, over n, plus the covariance of two participants' errors,
which comes from the influence of the stimuli that both saw. That is the jackknife over both (two-way clustering;
Cameron, Gelbach and Miller 2011). With under three participants, the stimuli alone are left.

A session that stopped early counts by its weight, and n is then the effective number of participants (Kish 1965).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.stats.estimates import (
    MIN_UNITS,
    Estimate,
    Floats,
    constant,
    difference,
    empty,
    noted,
    over_participants,
    reach,
    rescaled,
    standard_error,
    unvaried,
    with_error,
    with_variances,
)
from yoked.analysis.stats.reasons import Reason

MIN_FOR_RELIABILITY = 8
_TINY = 1e-20


@dataclass(frozen=True, eq=False)
class Measured:
    """One session's value of a measure."""

    estimate: Estimate
    stimuli: NDArray[Any]
    """A key for each different stimulus that it saw."""
    influence: Floats | None = None
    """Of each of those. Without it, sessions are taken to share all of their error on the stimuli that they share."""
    half: float = math.nan
    """The value in its odd trials, less that in all."""
    weight: float = 1
    """1 for a whole session, and less for a part of one."""

    @cached_property
    def direction(self) -> Floats:
        """The influences, scaled to a length of 1."""
        if self.influence is None or (size := self.influence @ self.influence) < _TINY:
            return np.full(len(self.stimuli), len(self.stimuli) ** -0.5)
        return np.asarray(self.influence / math.sqrt(size))

    @cached_property
    def moved(self) -> Floats:
        if self.influence is None:
            return np.asarray(np.nan_to_num(standard_error(self.estimate)) * self.direction)
        return self.influence


Unit = Sequence[Measured]
"""The sessions of one participant, which count as their mean."""
Terms = Sequence[tuple[float, Sequence[Unit]]]
"""Each condition's weight, with its participants. These come in the same order in every condition."""


class _Sum:
    """The mean over participants of a weighted sum of their conditions."""

    def __init__(self, terms: Terms) -> None:
        conditions = [[_shared_out(unit, weight) for unit in units] for weight, units in terms]
        units = [[term for unit in own for term in unit] for own in zip(*conditions, strict=True)]
        # A participant counts as much as the shortest of their conditions.
        sizes = np.min([[max(one.weight for one in unit) for unit in own] for _, own in terms], axis=0)
        shares = sizes / sizes.sum()
        self.n = n = len(units)
        self.effective_n = float(round(1 / (shares @ shares), 9))
        self.terms = [
            (weight * share, one) for share, unit in zip(shares.tolist(), units, strict=True) for weight, one in unit
        ]
        values = np.array([sum(weight * one.estimate.value for weight, one in unit) for unit in units])
        self.value = math.fsum(shares * values)
        squares = math.fsum((shares * (values - self.value)) ** 2)
        self.between = squares * self.effective_n / (self.effective_n - 1) if self.effective_n > 1 else 0.0
        self.traced = all(one.influence is not None for _, one in self.terms)
        # Errors whose source is unknown must not cancel in a difference, so one side's get other keys.
        keys = [~one.stimuli if weight < 0 and one.influence is None else one.stimuli for weight, one in self.terms]
        self.stimuli, self._place = np.unique(np.concatenate(keys), return_inverse=True)
        moved = np.concatenate([weight * one.moved for weight, one in self.terms])
        self.moved = np.bincount(self._place, moved)
        self.shared, self.recurring = 0.0, 0
        if n > 1 and len(self.stimuli) < len(moved):
            owner = np.repeat(np.arange(n), [sum(len(one.stimuli) for _, one in unit) for unit in units])
            cells, cell = np.unique(self._place * n + owner, return_inverse=True)
            self.recurring = int((np.bincount(cells // n) > 1).sum())
            own, count = np.bincount(cell, moved), len(self.stimuli)
            if self.recurring:
                self.shared = float(self.moved @ self.moved - own @ own) * n / (n - 1) * count / max(count - 1, 1)

    @property
    def over_participants(self) -> bool:
        """Participants who happen to agree are as uncertain as their trials."""
        return round(self.effective_n) >= MIN_UNITS and self.between + max(self.shared, 0) > _TINY * max(
            self.value**2, 1
        )

    @property
    def slack(self) -> tuple[float, float] | None:
        down = up = 0.0
        for weight, one in self.terms:
            if (own := one.estimate._slack) is None:
                return None
            lower, higher = own if weight > 0 else own[::-1]
            down, up = down + abs(weight) * lower, up + abs(weight) * higher
        return down, up

    def student(self) -> Estimate:
        parts = [(self.between, self.effective_n - 1), (self.shared, self.recurring - 1)]
        return replace(with_variances(self.value, parts, self.n), _slack=self.slack)

    def estimate(self) -> Estimate:
        if self.over_participants:
            return self.student()
        estimates = [one.estimate for _, one in self.terms]
        if all(map(constant, estimates)) and self.between < _TINY:
            found = unvaried(self.value, self.n, len(self.stimuli))
        elif self.n >= MIN_UNITS and not all(each.bounded or constant(each) for each in estimates):
            found = over_participants(unvaried(self.value, self.n, self.n))
        else:
            found = self._from_trials()
        return replace(found, _slack=self.slack)

    def _from_trials(self) -> Estimate:
        """The sessions' distances to each end add in squares (MOVER), or in line as far as they share their luck."""
        ends = []
        for end in (0, 1):
            parts = [weight * reach(one.estimate)[end] * one.direction for weight, one in self.terms]
            ends.append(float(np.linalg.norm(np.bincount(self._place, np.concatenate(parts)))))
        if not max(ends) > 0:
            return Estimate(self.value, n=self.n)
        df = min(one.estimate._df for _, one in self.terms)
        found = Estimate(self.value, self.value - ends[0], self.value + ends[1], self.n, _df=df)
        rough = any(Reason.ROUGH in one.estimate.reasons for _, one in self.terms)
        return noted(found, Reason.ROUGH() if rough else None)


def _shared_out(unit: Unit, weight: float) -> list[tuple[float, Measured]]:
    total = sum(one.weight for one in unit)
    return [(weight * one.weight / total, one) for one in unit]


def mean_of(units: Sequence[Unit]) -> Estimate:
    return _Sum([(1, units)]).estimate()


def shared_error(units: Sequence[Unit]) -> float:
    """The part of that mean's standard error which more participants on the same stimuli would not lower."""
    return math.sqrt(max(_Sum([(1, units)]).shared, 0)) if units else 0.0


def paired_sum(terms: Terms) -> Estimate:
    """Within three or more participants, such as a difference of differences. Equal values get no interval."""
    return over_participants(_Sum(terms).student())


def group_difference(first: Terms, second: Terms, *, shares: bool = False) -> Estimate:
    """Between other participants, or too few to pair. Stimuli that both sides saw are still paired.

    `shares` are of trials that are 0 or 1, whose correlation gets Newcombe's (1998) correction for continuity.
    """
    one, two = _Sum(first), _Sum(second)
    common, here, there = np.intersect1d(one.stimuli, two.stimuli, assume_unique=True, return_indices=True)
    covariance = float(one.moved[here] @ two.moved[there]) if one.traced and two.traced else 0.0
    value, n, means = one.value - two.value, one.n + two.n, (one.estimate(), two.estimate())
    found = difference(*means)
    if one.over_participants and two.over_participants:
        shared = one.shared + two.shared - 2 * covariance
        recurring = max(one.recurring, two.recurring, len(common))
        parts = [(one.between, one.effective_n - 1), (two.between, two.effective_n - 1), (shared, recurring - 1)]
        return replace(with_variances(value, parts, n), _slack=found._slack)
    if not covariance:
        return found
    variances = [max(float(side.moved @ side.moved), side.between + side.shared) for side in (one, two)]
    if sum(variances) - 2 * covariance < 1e-10 * sum(variances):
        return replace(unvaried(value, n, len(common)), _slack=found._slack)
    if shares and covariance > 0:
        covariance = max(covariance - 0.5 / len(common) ** 2, 0)
    return difference(*means, covariance / math.sqrt(variances[0] * variances[1]))


def split_half(units: Sequence[Unit]) -> Estimate:
    """Rulon's (1939) reliability of the whole length, 1 − var(odd − even) / var(odd + even), over participants."""
    pairs = np.array([np.mean([(one.half, one.estimate.value) for one in unit], axis=0) for unit in units])
    if (n := len(pairs)) < MIN_FOR_RELIABILITY:
        return empty(Reason.TOO_FEW_PARTICIPANTS(), n)
    squares = (pairs - pairs.mean(0)) ** 2
    without = squares.sum(0) - squares * n / (n - 1)
    if without.min() < _TINY:
        return empty(Reason.HARDLY_VARIES(), n)
    logs = np.log(without[:, 1] / without[:, 0])  # the jackknife does best on the log of a ratio of variances
    value = math.log(squares[:, 1].sum() / squares[:, 0].sum())
    found = with_error(value, math.sqrt((n - 1) * logs.var()), n - 1, n)
    found = rescaled(found, lambda log: max(1 - math.exp(-log), 0))
    if found.value > 0:
        return found
    return noted(found if found.high > 0 else Estimate(0.0, n=n), Reason.HALVES_DISAGREE())
