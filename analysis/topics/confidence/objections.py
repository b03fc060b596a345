"""Differences in confidence and AUROC2 that unequal accuracy or unlike scales would give by themselves."""

import math
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Data
from yoked.analysis.data.frames import floats, has, on_one_scale, sureness
from yoked.analysis.inference.contrast import Weights, contrast
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.observations import Cell, Observations
from yoked.analysis.stats.estimates import Estimate
from yoked.analysis.stats.significance import ALPHA, p_value
from yoked.analysis.topics.confidence.signals import RATING, SIGNALS, STATED, VERBAL, Signal
from yoked.analysis.topics.performance import ACCURACY
from yoked.engine.scales import Scale

UNLIKE_SCALES = "the ratings were given on unlike scales, on which equal confidence need not give equal values"
_RATINGS = (VERBAL.mean, RATING)
_AREAS = (VERBAL.auroc2, VERBAL.auroc2_within_level)


def scales_are_alike(data: Data, sides: Iterable[pd.DataFrame]) -> bool:
    """Whether a rescaled rating means the same in each: they span the same probabilities, or have the same points."""
    sides = [trials for trials in sides if has(trials, "confidence_unit")]
    scales = filter(None, map(data.scale, sides))
    meanings: set[Hashable] = {frozenset(one.probability) if one.probability else one.points for one in scales}
    are_stated = {has(trials, "confidence_p") for trials in sides}
    if len(meanings) > 1 or len(are_stated) > 1:
        return False
    # A factor may have changed the scale that the protocol declares.
    column = "confidence_p" if True in are_stated else "confidence"
    pairs = [(sureness(trials), floats(trials[column])) for trials in sides]
    if not any(on_one_scale(*pair) for pair in pairs):
        return True  # each side has a mix of them
    return on_one_scale(*map(np.concatenate, zip(*pairs, strict=True)))


def of_conditions(data: Data, sides: Iterable[pd.DataFrame], measure: Measure) -> str:
    """To an effect within a session, whose conditions have these trials."""
    return UNLIKE_SCALES if measure in (*_RATINGS, *_AREAS) and not scales_are_alike(data, sides) else ""


def of_scales(observed: Observations, weights: Weights, measure: Measure) -> str:
    if measure not in (*_RATINGS, STATED, *_AREAS):
        return ""
    sides = [arm.tasks[task] for arm, task in weights]
    scales = list(filter(None, map(observed.data.scale, sides)))
    are_alike = scales_are_alike(observed.data, sides)
    have_the_same_numbers = len({(one.min, one.max, one.probability) for one in scales}) < 2
    if (measure in _RATINGS and not are_alike) or (measure == RATING and not have_the_same_numbers):
        return UNLIKE_SCALES
    have_equal_lengths = len({len(one.points) for one in scales}) < 2
    if (are_alike and have_equal_lengths) or not (found := contrast(observed, weights, measure)):
        return ""
    if measure in _AREAS:
        return _of_ties(observed, weights, measure, found.estimate)
    return _of_rounding(scales, measure, found.estimate)


def _of_ties(observed: Observations, weights: Weights, measure: Measure, difference: Estimate) -> str:
    expected = -sum(weight * _lost_to_ties(observed, cell, measure) for cell, weight in weights.items())
    if difference.value * expected > 0 and not _exceeds(difference, expected):
        return "one scale gave more ties, which lower AUROC2 by about as much in any observer"
    return ""


def _of_rounding(scales: Iterable[Scale], measure: Measure, difference: Estimate) -> str:
    steps = {round(_step(scale, measure), 9) for scale in scales}
    if len(steps) > 1 and not _exceeds(difference, math.copysign(max(steps) / 2, difference.value)):
        return "rounding to the points of the coarser scale could give as much"
    return ""


def _exceeds(difference: Estimate, expected: float) -> bool:
    return abs(difference.value) > abs(expected) and p_value(difference, expected) < ALPHA


def _step(scale: Scale, measure: Measure) -> float:
    """The distance between two of its points, in the units of a mean."""
    ends = {RATING: (scale.min, scale.max), STATED: scale.probability}.get(measure) or (0, 1)
    return abs(ends[1] - ends[0]) / (len(scale.points) - 1)


def _lost_to_ties(observed: Observations, cell: Cell, measure: Measure) -> float:
    """Ties take the share Σp³ of the variance of ranks, and about that share of the area above 0.5."""
    arm, task = cell
    shares = arm.tasks[task].groupby("session")["confidence"].value_counts(normalize=True)
    tied = floats((shares**3).groupby("session").sum())
    area, tied = observed.mean(*cell, measure), tied[tied < 1]
    if not (area and len(tied)):
        return 0.0
    share = float(np.mean(tied))
    return (area.value - 0.5) * share / (1 - share)


def accuracy_difference(observed: Observations, weights: Weights) -> Estimate:
    """Between the sides of a claim. Empty if it has one side, or no accuracy."""
    found = contrast(observed, weights, ACCURACY) if len(weights) > 1 else None
    return found.estimate if found else Estimate()


def of_accuracy(observed: Observations, weights: Weights, measure: Measure) -> str:
    plan = observed.data.plan
    named = {*(plan.primary or ()), *(name for one in plan.contrasts or () for name in one.measures)}
    for signal in SIGNALS:
        if measure == signal.auroc2_vs_ideal:
            return _equal_efficiency(observed, weights, signal)
        if measure in (signal.auroc2, signal.auroc2_within_level) and measure.name not in named:
            return _same_way(observed, weights, measure)
    return ""


def _same_way(observed: Observations, weights: Weights, measure: Measure) -> str:
    """Where no ideal observer is defined, as with more than two options, or where staircases failed to equate."""
    accuracy, area = accuracy_difference(observed, weights), contrast(observed, weights, measure)
    if area and accuracy.sign * area.estimate.value > 0:
        return f"accuracy differed the same way, by {accuracy:+.1%}, and AUROC2 follows it in any observer"
    return ""


def _equal_efficiency(observed: Observations, weights: Weights, signal: Signal) -> str:
    """The less accurate of two has less to fall short of, so it lies nearer its ideal at the same efficiency."""
    room, short = {}, 0.0
    for cell in weights:
        area, relative = (observed.mean(*cell, one) for one in (signal.auroc2_within_level, signal.auroc2_vs_ideal))
        if not (area and relative):
            return ""
        room[cell], short = area.value - relative.value - 0.5, short + relative.value
    found = contrast(observed, weights, signal.auroc2_vs_ideal)
    if not found or sum(room.values()) <= 0:
        return ""
    expected = short / sum(room.values()) * sum(weight * room[cell] for cell, weight in weights.items())
    if p_value(found.estimate, expected) < ALPHA:
        return ""
    return "both sides may have the same share of an ideal observer's insight, which is less where accuracy is lower"
