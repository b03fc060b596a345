"""Effects within a session: a weighted sum of any measure over parts of its trials.

A difference weighs two parts by 1 and −1, an interaction multiplies such weights, and a slope has those of least
squares. The sum is a measure of the session like any other. So its mean over participants is the paired contrast of the
parts, and `contrast` compares it between arms.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import Mask, as_response, equals, floats
from yoked.analysis.data.stored_protocol import own_columns_of
from yoked.analysis.inference.design import Design, joint
from yoked.analysis.inference.measure import Measure, Observation
from yoked.analysis.inference.observations import Measuring
from yoked.analysis.inference.scored import with_intervals
from yoked.analysis.stats.cases import flagged
from yoked.analysis.stats.estimates import Estimate, Floats, Integers, empty, independent_sum, notes_of, with_variances
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.wording import as_typed
from yoked.core.columns import Value

_CROSSED = 0.8
"""The share of trials whose value of a column must come in every part. Exclusions take some."""
_MOST_CROSSED_VALUES, _MOST_FITTED = 250, 2 / 3


class Level(NamedTuple):
    """A value of a column or, with `up_to`, the numbers from that value to this one."""

    column: str
    value: Value
    up_to: float | None = None

    def __str__(self) -> str:
        return as_typed(self.value) if self.up_to is None else f"{self.value:.4g} to {self.up_to:.4g}"

    def holds(self, trials: pd.DataFrame) -> Mask:
        if self.up_to is None:
            return equals(trials[self.column], self.value)
        return equals(trials[self.column] >= self.value, True) & equals(trials[self.column] <= self.up_to, True)


@dataclass(frozen=True)
class Effect:
    measure: Measure
    """What it is reported as."""
    of: Measure
    differences: tuple[tuple[Level, Level], ...] = ()
    """Each is the first level minus the second."""
    slope: tuple[Level, ...] = ()
    where: tuple[tuple[Level, ...], ...] = ()
    """A trial counts if it holds a level of each of these."""
    response: str = ""
    """The name of the step whose columns stand in for those of the task's own response."""

    @property
    def columns(self) -> list[str]:
        """Those that it varies."""
        return [levels[0].column for levels in (self.slope, *self.differences) if levels]


class Part(NamedTuple):
    weight: float
    rows: Integers
    """Of the session's trials."""
    observation: Observation

    @property
    def used(self) -> Integers:
        """The rows that have a part in its value."""
        return self.rows if self.observation.rows is None else self.rows[self.observation.rows]

    @property
    def influence(self) -> Floats | None:
        """Of each of those, if that is known."""
        moved = self.observation.estimate._influence
        return moved if moved is not None and len(moved) == len(self.used) else None


class Session:
    """One session's trials of a task, of which any part can be measured."""

    def __init__(self, trials: pd.DataFrame, design: Design, topics: Sequence[Measuring]) -> None:
        self.trials, self.design = trials, design
        self._topics = {measure: topic for topic in topics for measure in topic.measures}
        self._measured: dict[tuple[Measure, str, bytes], Observation | None] = {}

    @cached_property
    def stimuli(self) -> Integers:
        return pd.factorize(self.design.arm.stimuli(self.trials))[0]

    def measured(self, effect: Effect, rows: Integers) -> Observation | None:
        if (key := (effect.of, effect.response, rows.tobytes())) not in self._measured:
            topic, design = self._topics[effect.of], self.design._of_response(effect.response)
            trials = as_response(self.trials.take(rows), effect.response)
            found = with_intervals(lambda some: topic.compute(some, design), trials)
            own = (one for one in found if isinstance(one, Observation) and one.measure == effect.of)
            self._measured[key] = next(own, None) if len(rows) and topic.applies(design) else None
        return self._measured[key]

    def parts(self, effect: Effect, among: Mask | None = None) -> Iterator[Part]:
        """A part that the session lacks has an empty value."""
        counts = np.ones(len(self.trials), bool) if among is None else among.copy()
        for levels in effect.where:
            counts &= np.any([level.holds(self.trials) for level in levels], axis=0)
        for sides in product(*(zip((1, -1), pair, strict=True) for pair in effect.differences)):
            sign = math.prod(sign for sign, _ in sides)
            inside = np.all([counts, *(level.holds(self.trials) for _, level in sides)], axis=0)
            if effect.slope:
                yield from self._along(effect, sign, inside)
            else:
                yield self._part(effect, sign, inside)

    def _part(self, effect: Effect, weight: float, inside: Mask) -> Part:
        rows = np.flatnonzero(inside)
        return Part(weight, rows, self.measured(effect, rows) or Observation(effect.of, empty(Reason.NO_SUCH_TRIAL())))

    def _along(self, effect: Effect, sign: float, inside: Mask) -> list[Part]:
        """Each level counts by its trials. So the slope of a mean is that of the least-squares line through them."""
        every = [self._part(effect, sign, inside & level.holds(self.trials)) for level in effect.slope]
        parts = [part for part in every if part.observation.estimate]
        if len(parts) < 2:
            return every
        numbers = floats(self.trials[effect.slope[0].column])
        x, n = np.array([(numbers[part.used].mean(), len(part.used)) for part in parts]).T
        x -= n @ x / n.sum()
        return [part._replace(weight=sign * weight) for part, weight in zip(parts, n * x / (n @ x**2), strict=True)]

    def observed(self, effect: Effect, summed: "Summing | None" = None) -> Observation | None:
        """None if the session does not have the measure at all, as a model has no RT."""
        parts = list(self.parts(effect))
        if not any(self.measured(effect, part.rows) for part in parts):
            return None
        own = [part.observation for part in parts]
        if lacking := [one.estimate for one in own if not one.estimate]:
            return Observation(effect.measure, empty(next(iter(notes_of(lacking[0])), None)))
        bounds = None
        if all(one.bounds is not None for one in own):
            ends = [sorted(part.weight * end for end in part.observation.bounds or ()) for part in parts]
            bounds = [sum(each[end] for each in ends) for end in (0, -1)]
        return Observation(
            effect.measure,
            (summed or weighted_sum)(self, effect, parts),
            bounds=bounds,
            too_thin=next((one.too_thin for one in own if one.too_thin), None),
            stands_in=next((one.stands_in for one in own if one.stands_in), None),
            scale=frozenset().union(*(one.scale for one in own)),
        )


Summing = Callable[[Session, Effect, Sequence[Part]], Estimate]


def weighted_sum(session: Session, effect: Effect, parts: Sequence[Part]) -> Estimate:
    """The parts share no trial. Errors of Student's kind add as in Welch's test, and any others by MOVER."""
    terms = [(part.weight, part.observation.estimate) for part in parts]
    found = independent_sum(terms)
    n = sum(one.n for _, one in terms)
    if all(one._error > 0 for _, one in terms):
        found = with_variances(found.value, [((weight * one._error) ** 2, one._df) for weight, one in terms], n)
    moved = np.zeros(len(session.trials))
    for part in parts:
        moved[part.used] = math.nan if part.influence is None else part.weight * part.influence
    if np.isfinite(moved).all():
        moved -= _cancelling(session, effect, parts)
    return flagged(replace(found, _influence=moved))


def _cancelling(session: Session, effect: Effect, parts: Sequence[Part]) -> Floats:
    """What each trial's influence owes to a column that is crossed with the parts, and so cancels between them.

    That nonwords are slow, or one target word, is no chance difference between the stimuli of two parts that both
    hold them. Such columns are fitted to each stimulus's mean in each part, and the rest is scaled for the fit.
    """
    trials, design, found = session.trials, session.design, np.zeros(len(session.trials))
    names = [name for name in own_columns_of(design.protocol, design.task) if name in trials]
    if len(parts) < 2 or not names:
        return found
    used, sizes = np.concatenate([part.used for part in parts]), [len(part.used) for part in parts]
    part_of, size = np.repeat(np.arange(len(parts)), sizes), np.repeat(sizes, sizes)
    cell = joint(part_of, session.stimuli[used])
    first = np.unique(cell, return_index=True)[1]
    terms = np.eye(len(parts))[part_of[first]]
    for name in sorted(set(names) - set(effect.columns), key=lambda name: (trials[name].nunique(), name)):
        codes = pd.factorize(trials[name], use_na_sentinel=False)[0]
        everywhere = np.all([np.isin(codes[used], codes[part.rows]) for part in parts], axis=0)
        if everywhere.mean() >= _CROSSED and codes.max() < _MOST_CROSSED_VALUES:
            wider = np.column_stack([terms, np.eye(codes.max() + 1)[codes[used][first]]])
            if np.linalg.matrix_rank(wider) <= _MOST_FITTED * len(first):
                terms = wider
    if terms.shape[1] == len(parts):
        return found
    influences = np.concatenate([part.influence for part in parts if part.influence is not None])
    means = np.bincount(cell, influences * size) / np.bincount(cell)
    slopes, _, rank, _ = np.linalg.lstsq(terms, means)
    rest = (means - terms @ slopes) * math.sqrt((len(first) - len(parts)) / (len(first) - rank))
    found[used] = (means - rest)[cell] / size * np.repeat([part.weight for part in parts], sizes)
    return found
