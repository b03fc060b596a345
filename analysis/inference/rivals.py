"""Dull explanations of an effect within sessions. Each is tested by working the effect out again without it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from statistics import fmean

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import equals, floats
from yoked.analysis.data.plan import Plan
from yoked.analysis.data.stored_protocol import blocks_of
from yoked.analysis.inference.contrast import Weights, value_of
from yoked.analysis.inference.design import MOST_LEVELS, Design
from yoked.analysis.inference.measure import Measure, Observation
from yoked.analysis.inference.observations import Measuring, Observations
from yoked.analysis.inference.within import Effect, Level, Part, Session, Summing, weighted_sum
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, Floats, empty, shown
from yoked.analysis.stats.influence import from_influence
from yoked.analysis.stats.reasons import Reason

_TIME = {"trial", "block", "block_name", "onset_ms"}
"""An effect of one of these is one of time."""
_CASE = "task or part"
_MOST_LEAD = 0.15
"""As a share of the trials. It is 0.5 if one of two conditions always comes first."""
_TRIALS_A_KNOT, _MOST_KNOTS = 20, 100
_NEARLY_EQUAL, _MOST_SAMPLES = 1.2, 8
_CONFOUNDED = "the conditions differ in when they came, or in what else they held. With that held equal"
_UNEQUAL = "the conditions have unequal numbers of trials, which biases this measure. With equal numbers"
_STOPPED = "a block ends by its answers, which decides what its last trials hold. Without those"
_LAGGED = "a trial cannot follow itself, which biases an effect of earlier trials in a short session. Without that bias"


@dataclass(frozen=True)
class _Again(Measuring):
    """Works an effect out in another way. Equal ones share their scores, as the studies of a simulation need."""

    effects: tuple[tuple[Arm, str, Effect], ...]
    """That of each arm and task."""
    summed: Summing
    topics: Sequence[Measuring] = field(compare=False)
    measures: tuple[Measure, ...] = ()

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Observation]:
        effect = next((one for arm, task, one in self.effects if (arm, task) == (design.arm, design.task)), None)
        if effect and (found := Session(trials, design, self.topics).observed(effect, self.summed)):
            yield found


def objection(observed: Observations, weights: Weights, effects: Sequence[Effect], side: int) -> str:
    """To a clear claim of this sign on the effects that the cells of `weights` have. Empty if it holds all the same."""
    measure, of = effects[0].measure, effects[0].of
    tasks = (arm.tasks[case]["task"].iloc[0] for arm, case in weights)
    own = tuple(zip((arm.whole for arm, _ in weights), tasks, effects, strict=True))
    ways: dict[Summing, str] = {} if all(_is_counterbalanced(*each) for each in own) else {_held_equal: _CONFOUNDED}
    if not (of.is_mean or of.is_share):
        ways[_equally_many] = _UNEQUAL
    if _lags(observed.data.plan, effects[0]):
        ways[_without_lag_bias] = _LAGGED
    if not of.name.endswith("rt_ms") and any(_deciding_trials(arm, task) for arm, task, _ in own):
        ways[_before_the_end] = _STOPPED
    for summed, how in ways.items():
        again = Observations(observed.data, [_Again(own, summed, observed.topics, (measure,))])
        found = value_of(again, weights, measure)
        if found.bounded and found.sign != side:
            return f"{how}, it is {shown(found, measure.spec)}"
        if not found.bounded and summed is _before_the_end:
            return f"{how}, too few are left"
    return ""


def objection_to_tasks(observed: Observations, weights: Weights, measure: Measure) -> str:
    """The same for a contrast of two tasks of one arm, or of two parts of a task. They are taken as one task."""
    (arm, first), (_, second) = sorted(weights, key=weights.__getitem__, reverse=True)
    if not _TIME.isdisjoint(arm.factors):
        return ""
    both = pd.concat([arm.tasks[case].assign(**{_CASE: case}) for case in (first, second)]).sort_index()
    task = arm.tasks[first]["task"].iloc[0]
    joined = replace(arm, trials=both.assign(task=task), factors=(), parent=None)
    difference = Measure("difference", "difference", "+" + measure.spec)
    effect = Effect(difference, measure, ((Level(_CASE, first), Level(_CASE, second)),))
    return objection(observed, {(joined, task): 1}, [effect], value_of(observed, weights, measure).sign)


def _is_counterbalanced(arm: Arm, task: str, effect: Effect) -> bool:
    """Whether its conditions had blocks of their own, each of which came about equally early over the participants."""
    trials = arm.trials[equals(arm.trials["task"], task)]
    if effect.slope or len(set(arm.unit.values())) < MIN_UNITS or not _is_blocked(trials, effect):
        return False
    time = floats(trials.groupby("session")["trial"].rank(pct=True))
    leads = (
        time[first.holds(trials)].mean() - time[second.holds(trials)].mean() for first, second in effect.differences
    )
    return all(abs(lead) < _MOST_LEAD for lead in leads)


def _is_blocked(trials: pd.DataFrame, effect: Effect) -> bool:
    return bool(trials.groupby(["session", "block"], dropna=False)[effect.columns].nunique().max().max() == 1)


def _held_equal(session: Session, effect: Effect, parts: Sequence[Part]) -> Estimate:
    """By least squares on the parts and on all else that might differ between them.

    A trial counts as its pseudo-value (Tukey 1958), which for a mean is its own value. This removes the slowing after
    errors that a drift gives if errors are made in slow stretches (Dutilh and others 2012).
    """
    influences = [part.influence for part in parts if part.influence is not None]
    if len(influences) < len(parts):
        return weighted_sum(session, effect, parts)
    used, sizes = np.concatenate([part.used for part in parts]), list(map(len, influences))
    values = np.repeat([part.observation.estimate.value for part in parts], sizes)
    values += np.repeat(sizes, sizes) * np.concatenate(influences)
    terms, weights = np.repeat(np.eye(len(parts)), sizes, axis=0), np.array([part.weight for part in parts])
    inverse = np.linalg.pinv(terms)
    for more in _rivals(session.trials.take(used), session.design, effect):
        wider = np.column_stack([terms, more])
        trying, padded = np.linalg.pinv(wider, 1e-9), np.pad(weights, (0, wider.shape[1] - len(weights)))
        if 2 * wider.shape[1] <= len(used) and np.allclose(padded @ trying @ wider, padded):  # else it is the effect
            terms, inverse = wider, trying
    shares, leverage = weights @ inverse[: len(parts)], np.einsum("ij,ji->i", terms, inverse)
    moved = np.zeros(len(session.trials))
    moved[used] = shares * (values - terms @ (inverse @ values)) / np.sqrt(np.maximum(1 - leverage, 1e-9))
    return replace(from_influence(float(shares @ values), moved[used]), _influence=moved)


def _rivals(trials: pd.DataFrame, design: Design, effect: Effect) -> Iterator[Floats]:
    """Time, the level and the other conditions.

    Time is a curve that falls fast at first, and a line. That may bend every so many trials, unless the conditions have
    blocks of their own, where it would take up any effect.
    """
    if _TIME.isdisjoint(effect.columns):
        time = floats(trials["trial"].fillna(pd.Series(trials.index, trials.index)))
        bends = 0 if _is_blocked(trials, effect) else min(len(time) // _TRIALS_A_KNOT, _MOST_KNOTS)
        knots = np.quantile(time, np.linspace(0, 1, bends + 2))
        yield np.column_stack(
            [np.log1p(time - time.min()), *(np.interp(time, knots, one) for one in np.eye(len(knots)))]
        )
    if "level" not in effect.columns and np.ptp(levels := floats(trials["level"])) > 0:
        yield (levels - levels.mean()) / levels.std()
    for name in design.asked_columns:
        if name not in effect.columns and 1 < trials[name].nunique() <= MOST_LEVELS:
            yield pd.get_dummies(trials[name]).to_numpy(float)


def _equally_many(session: Session, effect: Effect, parts: Sequence[Part]) -> Estimate:
    """With each part's value as the mean over samples of the smallest part's size.

    A median of skewed times is too high in a small sample (Miller 1988), and d′ and others have such a bias too.
    """
    found, size, change = weighted_sum(session, effect, parts), min(len(part.used) for part in parts), 0.0
    for part in (part for part in parts if len(part.used) > size * _NEARLY_EQUAL):
        count = len(part.used)
        starts = range(min(math.ceil(count / size), _MOST_SAMPLES))
        samples = (np.sort(part.used[(np.arange(size) * count // size + start) % count]) for start in starts)
        values = [one.estimate.value for used in samples if (one := session.measured(effect, used)) and one.estimate]
        change += part.weight * (fmean(values) - part.observation.estimate.value) if values else 0
    return _shifted(found, change)


def _shifted(found: Estimate, change: float) -> Estimate:
    return replace(found, value=found.value + change, low=found.low + change, high=found.high + change)


def _lags(plan: Plan, effect: Effect) -> set[int]:
    """How far back its columns look."""
    return {one.back for name, one in plan.derive.items() if one.previous and name in effect.columns}


def _without_lag_bias(session: Session, effect: Effect, parts: Sequence[Part]) -> Estimate:
    """In a random order, a trial is followed by any but itself. So right answers seem to follow errors.

    The bias is the same effect on the earlier trials themselves, over 1 − n (Miller and Sanjurjo 2018).
    """
    found, numbers, change = weighted_sum(session, effect, parts), floats(session.trials["trial"]), 0.0
    for back, part in product(_lags(session.design.plan, effect), parts):
        earlier = session.measured(effect, np.flatnonzero(np.isin(numbers, numbers[part.used] - back)))
        if not (earlier and earlier.estimate):  # as errors have no RT
            return found
        change += part.weight * earlier.estimate.value / (len(numbers) - 1)
    return _shifted(found, change)


def _deciding_trials(arm: Arm, task: str) -> int:
    """How many of a block's last trials can end it by being right or wrong."""
    blocks = (block for block in blocks_of(arm.protocol) if task in block["tasks"] and not block.get("practice"))
    rules = (block.get("until") or {} for block in blocks)
    return max((rule.get("last", 1) for rule in rules if rule.get("correct") or rule.get("errors")), default=0)


def _before_the_end(session: Session, effect: Effect, parts: Sequence[Part]) -> Estimate:
    """Whoever is stopped after two errors has erred on their longest lists, even if length does not matter."""
    trials, design = session.trials, session.design
    to_come = trials.groupby("block", dropna=False).cumcount(ascending=False).to_numpy()
    rest = list(session.parts(effect, among=to_come >= _deciding_trials(design.arm, design.task)))
    if not all(part.observation.estimate for part in rest):
        return empty(Reason.NO_SUCH_TRIAL())
    return weighted_sum(session, effect, rest)
