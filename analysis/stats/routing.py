"""Routing by confidence: what it gains and costs to hand the trials below a threshold to a stronger participant."""

import math
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Decimal
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.stats.cases import MIN_TRIALS, Values, complete, numbers, outcomes, too_few
from yoked.analysis.stats.estimates import Estimate, Floats, as_columns, at_least, clipped, empty, ratio, share
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.stats.sample import Sample
from yoked.core.errors import InputError, quote
from yoked.engine.steps.base import Row

GAIN = 0.8
_MOST_POINTS = 51
ANY_COST = (0.0, math.inf)
_SHARE = (0.0, 1.0)
_CURVE = ("coverage", "risk", "accuracy", "cost")
_NONE = Estimate()


@dataclass(frozen=True, eq=False)
class Routing:
    """A threshold, and what it does on trials that had no part in choosing it. Costs are for one trial.

    Attributes
    ----------
    threshold
        Accept at this confidence or above. NaN if none will do, and `note` says why.
    accuracy
        With the trials below the threshold escalated.
    cost
        The mean, with both answers for an escalated trial.
    escalated
        The share of trials below the threshold.
    over_random
        Accuracy, less that of escalating the same share at random.
    new_accuracy
        `accuracy` with a 95% prediction interval, for one new run of `n` trials.
    new_cost
        `cost` with such an interval.
    new_escalated
        `escalated` with such an interval.
    curve
        From all trials, one row a threshold: coverage, risk, accuracy and cost, each with `_low` and `_high`.
    note
        Why there is no threshold, if there is none.
    """

    threshold: float = math.nan
    accuracy: Estimate = _NONE
    cost: Estimate = _NONE
    escalated: Estimate = _NONE
    over_random: Estimate = _NONE
    new_accuracy: Estimate = _NONE
    new_cost: Estimate = _NONE
    new_escalated: Estimate = _NONE
    curve: pd.DataFrame | None = None
    note: str = ""


@dataclass(frozen=True, eq=False)
class Paired:
    """Two participants' outcomes and costs on the same trials, split at random by stimulus into two halves."""

    cheap: Floats
    strong: Floats
    cheap_cost: Floats
    strong_cost: Floats
    stimuli: NDArray[Any]
    held_out: NDArray[np.bool_]
    everything: Sample
    scoring: Sample
    """Of the held-out half."""

    @classmethod
    def of(
        cls,
        outcomes: tuple[Floats, Floats],
        costs: tuple[Floats, Floats],
        units: Any,
        stimuli: Any,
        seed: int,
    ) -> "Paired":
        codes, distinct = pd.factorize(stimuli, sort=True)
        held_out = (np.random.default_rng(seed).permutation(len(distinct)) % 2 == 1)[codes]
        samples = Sample(units, codes), Sample(units[held_out], codes[held_out])
        return cls(*outcomes, *costs, codes, held_out, *samples)

    def outcome(self, escalated: Any, asking_cost: Any = 0.0) -> tuple[Floats, Floats]:
        """Each trial's accuracy and cost. `escalated` may be a probability."""
        accuracy = self.cheap + escalated * (self.strong - self.cheap)
        return accuracy, self.cheap_cost + asking_cost + escalated * self.strong_cost

    def cost_limits(self, asking_cost: Any = 0.0) -> tuple[float, float]:
        """No mean lies under the cheapest accepted trial, or over the dearest escalated one."""
        return float(self.outcome(0, asking_cost)[1].min()), float(self.outcome(1, asking_cost)[1].max())

    def scored(self, values: Floats, limits: tuple[float, float] = _SHARE) -> Estimate:
        return _mean(self.scoring, values[self.held_out], self.stimuli[self.held_out], limits)

    def predicted(self, values: Floats, new_trials: int, limits: tuple[float, float] = _SHARE) -> Estimate:
        """The held-out mean, whose error adds in squares to the spread of a new run's own mean."""
        known, whole = self.scored(values, limits), _mean(self.everything, values, self.stimuli, limits)
        spread = (whole.high - whole.low) / 2 * math.sqrt((self.stimuli.max() + 1) / new_trials)
        down, up = math.hypot(known.value - known.low, spread), math.hypot(known.high - known.value, spread)
        return clipped(replace(known, low=known.value - down, high=known.value + up, n=new_trials), limits)


def _mean(sample: Sample, values: Floats, stimuli: NDArray[Any], limits: tuple[float, float]) -> Estimate:
    """A share's interval is never narrower than Wilson's, since a jackknife of few errors is too sure."""
    found = replace(sample.estimate(sample.mean(values), limits), n=len(values))
    if limits != _SHARE:
        return found
    count = len(np.unique(stimuli))
    return at_least(found, share(min(max(found.value, 0), 1) * count, count))


def routing(
    confidence: Values,
    cheap_correct: Values,
    strong_correct: Values,
    *,
    cheap_cost: float | Values = 0.0,
    strong_cost: float | Values = 1.0,
    session: Values | None = None,
    stimulus: Values | None = None,
    gain: float = GAIN,
    new_trials: int | None = None,
    min_trials: int = MIN_TRIALS,
    seed: int = 0,
) -> Routing:
    """Choose a threshold of the cheap participant's confidence on half of the stimuli, and score it on the rest.

    A trial below the threshold, or with no confidence, is escalated: it gets the strong one's outcome and costs
    `cheap_cost + strong_cost`. By default cost is thus the share escalated. The threshold is the lowest at which
    accuracy reaches cheap + `gain` × (strong − cheap). Coverage is the share accepted, and risk its share of errors.

    Parameters
    ----------
    confidence
        The cheap participant's, on each trial.
    cheap_correct
        1 or 0 for each trial of the cheap participant.
    strong_correct
        The same for the strong one, on the same trials.
    cheap_cost
        What a cheap answer costs: one number, or one for each trial.
    strong_cost
        The same for a strong answer.
    session
        The session of each trial. Intervals are taken over these, if there are three or more.
    stimulus
        The stimulus of each trial. By default each trial has another.
    gain
        The share of the strong one's advantage in accuracy that the threshold must win.
    new_trials
        The length of the run that is predicted. By default as many stimuli as here.
    min_trials
        Each half needs so many stimuli.
    seed
        Of the split into halves.

    Returns
    -------
    Routing
        The threshold, and what it does on the held-out half.
    """
    if not (isinstance(gain, int | float) and 0 < gain <= 1):
        raise InputError(f"gain: found {quote(gain)}; allowed is a share above 0, up to 1")
    if new_trials is not None and not (isinstance(new_trials, int) and new_trials > 0):
        raise InputError(f"new_trials: found {quote(new_trials)}; allowed is a whole number from 1")
    if not (isinstance(seed, int | np.integer) and seed >= 0):
        raise InputError(f"seed: found {quote(seed)}; allowed is a whole number from 0")
    count, given = len(cheap_correct), np.asarray(confidence, dtype=object)
    costs: dict[str, Any] = {"cheap_cost": cheap_cost, "strong_cost": strong_cost}
    sure, cheap, strong, first, second, sessions, stimuli = complete(
        confidence=np.where(pd.isna(given), -math.inf, given),
        cheap_correct=cheap_correct,
        strong_correct=strong_correct,
        **{name: np.full(count, cost) if np.ndim(cost) == 0 else cost for name, cost in costs.items()},
        session=np.zeros(count) if session is None else session,
        stimulus=np.arange(count) if stimulus is None else stimulus,
    )
    sure = numbers("confidence", sure, (-math.inf, 1e100))
    right = outcomes("cheap_correct", cheap).astype(float), outcomes("strong_correct", strong).astype(float)
    paid = numbers("cheap_cost", first, (0, 1e100)), numbers("strong_cost", second, (0, 1e100))
    if note := too_few(len(set(stimuli)), 2 * max(min_trials, 1)):
        return Routing(accuracy=empty(note), note=str(note))
    return route(Paired.of(right, paid, sessions, stimuli, seed), sure, 0.0, gain, new_trials)


def route(pair: Paired, confidence: Floats, asking_cost: Any, gain: float, new_trials: int | None) -> Routing:
    """`confidence` is −∞ where there is none, and `asking_cost` is what it costs to get it."""
    curve = _curve(pair, confidence, asking_cost)
    threshold, note = _threshold(pair, confidence, gain)
    if note:
        return Routing(accuracy=empty(note), curve=curve, note=str(note))
    escalated = (confidence < threshold).astype(float)
    accuracy, cost = pair.outcome(escalated, asking_cost)
    held, new = pair.held_out, new_trials or int(pair.stimuli.max()) + 1
    over_random = pair.scoring.covariance(escalated[held], (pair.strong - pair.cheap)[held])
    handed, new_handed, price = pair.scored(escalated), pair.predicted(escalated, new), float(pair.strong_cost.mean())
    limits = pair.cost_limits(asking_cost)
    return Routing(
        threshold,
        pair.scored(accuracy),
        clipped(_no_surer(pair.scored(cost, ANY_COST), handed, price), limits),
        handed,
        replace(pair.scoring.estimate(over_random, (-1, 1)), n=int(held.sum())),
        pair.predicted(accuracy, new),
        clipped(_no_surer(pair.predicted(cost, new, ANY_COST), new_handed, price), limits),
        new_handed,
        curve,
    )


def _no_surer(cost: Estimate, escalated: Estimate, price: float) -> Estimate:
    """Cost is as uncertain as the share escalated, also where every held-out trial went the same way."""
    low, high = (cost.value + price * (end - escalated.value) for end in (escalated.low, escalated.high))
    return Estimate(cost.value, float(np.fmin(cost.low, low)), float(np.fmax(cost.high, high)), cost.n)


def _threshold(pair: Paired, confidence: Floats, gain: float) -> tuple[float, Note | None]:
    choosing = ~pair.held_out
    values, rank = np.unique(confidence[choosing], return_inverse=True)
    gains = np.bincount(rank, (pair.strong - pair.cheap)[choosing])
    if gains.sum() <= 0:
        return math.nan, Reason.STRONG_NO_BETTER()
    below = np.cumsum(gains) - gains
    enough = np.flatnonzero(below >= gain * gains.sum() - 1e-9)
    if not len(enough):
        return math.nan, Reason.NO_THRESHOLD(gain)
    exact, before = float(values[enough[0]]), values[enough[0] - 1]
    # As few digits as part the same trials, so that the threshold that is printed is the one that was scored.
    for digits in range(2, 16) if abs(exact) < 1e9 else ():
        if (short := float(Decimal(repr(exact)).quantize(Decimal(10) ** -digits, ROUND_FLOOR))) > before:
            return short, None
    return exact, None


def _curve(pair: Paired, confidence: Floats, asking_cost: Any) -> pd.DataFrame:
    given, sample = confidence[np.isfinite(confidence)], pair.everything
    if len(thresholds := np.unique(given)) > _MOST_POINTS:
        thresholds = np.unique(np.quantile(given, np.linspace(0, 1, _MOST_POINTS), method="lower"))
    limits = [pair.cost_limits(asking_cost) if name == "cost" else _SHARE for name in _CURVE]
    rows, trials = [], sample.total(1)
    for threshold in thresholds:
        accepted = confidence >= threshold
        accuracy, cost = pair.outcome(~accepted, asking_cost)
        kept = sample.total(accepted)
        risk = ratio(sample.total(1 - pair.cheap, accepted), kept)
        draws = (kept / trials, risk, sample.total(accuracy) / trials, sample.total(cost) / trials)
        row: Row = {"threshold": float(threshold)}
        for name, each, within in zip(_CURVE, draws, limits, strict=True):
            row |= as_columns(name, sample.estimate(each, within))
        rows.append(row)
    return pd.DataFrame(rows, columns=["threshold", *(name + end for name in _CURVE for end in ("", "_low", "_high"))])
