"""All that the topics report of one session's task."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.data.frames import Mask
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import Curve, Fact, Measure, Observation, Reported
from yoked.analysis.stats import influence
from yoked.analysis.stats.cases import flagged
from yoked.analysis.stats.estimates import (
    MIN_UNITS,
    Estimate,
    Floats,
    at_least,
    empty,
    limited,
    standard_error,
    widened,
    with_error,
)
from yoked.analysis.stats.means import Measured
from yoked.analysis.stats.reasons import Reason
from yoked.engine.steps.base import Row

_STRETCHES, _MOST_PARTS = 10, 30


class Scored:
    def __init__(self, design: Design, session: str, trials: pd.DataFrame, stimuli: NDArray[Any]) -> None:
        self.design, self.session = design, session
        self.observations: dict[Measure, Observation] = {}
        """A measure that does not apply is absent."""
        self.measured: dict[Measure, Measured] = {}
        """What each counts as in a mean."""
        self.facts: Row = {"trials": len(trials)}
        self.curve: Curve | None = None
        self.missed = design.missed(trials)
        self._stimuli, self._stimulus = np.unique(stimuli, return_inverse=True)

    def estimate(self, measure: Measure) -> Estimate | None:
        """The session's own value, which is empty where it has only something to count as."""
        if (observation := self.observations.get(measure)) is None:
            return None
        estimate = self.measured[measure].estimate
        why = observation.too_thin or observation.stands_in
        return empty(why, estimate.n) if why else estimate

    def take(self, reported: Reported) -> None:
        if isinstance(reported, Fact):
            self.facts[reported.name] = reported.value
        elif isinstance(reported, Curve):
            self.curve = reported
        else:
            self.observations[reported.measure] = reported
            self.measured[reported.measure] = self._measured(reported)

    def _measured(self, observation: Observation) -> Measured:
        """With the influences of its trials, an interval allows for stimuli that recur, and there is a reliability."""
        limits, moved = observation.measure.limits, observation.estimate._influence
        estimate = limited(replace(observation.estimate, _influence=None), limits)
        by_stimulus: NDArray[Any] | None = None
        half = math.nan
        if estimate and moved is not None and np.isfinite(moved).all():
            half = float(moved[::2].sum() - moved[1::2].sum())
            stimulus = self._stimulus if observation.rows is None else self._stimulus[observation.rows]
            if len(stimulus) == len(moved):
                by_stimulus = np.bincount(stimulus, moved, len(self._stimuli))
                if (alone := moved @ moved) > 0 and (excess := by_stimulus @ by_stimulus / alone - 1) > 1e-9:
                    estimate = limited(widened(estimate, standard_error(estimate) * math.sqrt(excess)), limits)
        if (bounds := observation.bounds) is not None:
            slack = max(estimate.value - min(bounds), 0), max(max(bounds) - estimate.value, 0)
            estimate = replace(estimate, _slack=slack if np.isfinite(bounds).all() else None)
        elif not self.missed.any():
            estimate = replace(estimate, _slack=(0.0, 0.0))
        return Measured(estimate, self._stimuli, by_stimulus, half)


def mean_over_trials(
    measure: Measure, values: Floats, missed: Mask | None = None, ends: tuple[float, float] = (-math.inf, math.inf)
) -> Observation:
    """Of those `values` that are not NaN. Each of the `missed` trials might have had any within `ends`."""
    rows, bounds = np.isfinite(values), None
    estimate = influence.mean(values[rows])
    if estimate and missed is not None:
        lost = int((missed & ~rows).sum())
        bounds = [(values[rows].sum() + lost * end) / (estimate.n + lost) for end in ends]
    return Observation(measure, estimate, rows=rows, bounds=bounds)


def with_intervals(
    compute: Callable[[pd.DataFrame], Iterable[Reported]], trials: pd.DataFrame, units: NDArray[Any] | None = None
) -> Iterator[Reported]:
    """What `compute` reports, with a jackknife's interval where it has none, or one that knows nothing of the `units`.

    Of one participant, whole stretches are left out and not scattered trials, since a measure may relate a trial to
    the one before.
    """
    people = pd.factorize(units)[0] if units is not None else np.zeros(1, np.intp)
    is_pooled = people.max() + 1 >= MIN_UNITS
    parts = people % _MOST_PARTS if is_pooled else np.arange(len(trials)) * _STRETCHES // len(trials)
    draws: list[dict[Measure, float]] = []
    for reported in compute(trials):
        if not isinstance(reported, Observation) or (isinstance(reported.value, Estimate) and not is_pooled):
            yield reported
            continue
        for part in np.unique(parts) if not draws and len(trials) > 1 else ():
            rest = compute(trials[parts != part])
            draws.append({one.measure: one.estimate.value for one in rest if isinstance(one, Observation)})
        without = np.array([draw.get(reported.measure, math.nan) for draw in draws])
        found = _jackknifed(reported.estimate.value, without, int(people.max()) + 1 if is_pooled else len(trials))
        if is_pooled and found.bounded:
            found = at_least(found, reported.estimate)
        yield replace(reported, value=found)


def _jackknifed(value: float, without: Floats, n: int) -> Estimate:
    if not math.isfinite(value):
        return empty(Reason.NO_VALUE(), n)
    # A value that no part moves, such as a median of ratings, is not therefore certain.
    if not len(without) or not np.isfinite(without).all() or np.ptp(without) <= 1e-10 * max(abs(value), 1):
        return Estimate(value, n=n, _notes=(Reason.NO_JACKKNIFE(),))
    count = len(without)
    moved = (without.mean() - without) * (count - 1) / count
    error = math.sqrt(moved @ moved * count / (count - 1))
    return replace(flagged(with_error(value, error, count - 1, n)), _influence=moved)
