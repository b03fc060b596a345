"""Differences in confidence and AUROC2 that unequal accuracy or unlike scales would give by themselves."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Data
from yoked.analysis.data.frames import floats, has
from yoked.analysis.inference.contrast import Weights, contrast
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.observations import Cell, Observations
from yoked.analysis.stats.estimates import Estimate
from yoked.analysis.stats.significance import ALPHA, p_value
from yoked.analysis.topics.confidence.signals import SIGNALS, VERBAL, Signal
from yoked.analysis.topics.performance import ACCURACY

UNLIKE_SCALES = "the ratings were given on unlike scales, on which equal confidence need not give equal values"


def scales_are_alike(data: Data, sides: Iterable[pd.DataFrame]) -> bool:
    """Whether a rescaled rating means the same in each: they span the same probabilities, or have the same points."""
    sides = list(sides)
    if len({has(trials, "confidence_p") for trials in sides}) > 1:
        return False
    scales = filter(None, map(data.scale, sides))
    meanings: set[Hashable] = {frozenset(one.probability) if one.probability else one.points for one in scales}
    return len(meanings) < 2


def of_scales(observed: Observations, weights: Weights, measure: Measure) -> str:
    sides = [arm.tasks[task] for arm, task in weights if task in arm.tasks]
    if measure == VERBAL.mean and not scales_are_alike(observed.data, sides):
        return UNLIKE_SCALES
    if measure not in (VERBAL.auroc2, VERBAL.auroc2_within_level):
        return ""
    lengths = {len(scale.points) for scale in map(observed.data.scale, sides) if scale}
    if len(lengths) < 2 or not (found := contrast(observed, weights, measure)):
        return ""
    expected = -sum(weight * _lost_to_ties(observed, cell, measure) for cell, weight in weights.items())
    is_beyond = abs(found.estimate.value) > abs(expected) and p_value(found.estimate, expected) < ALPHA
    if is_beyond or found.estimate.value * expected <= 0:
        return ""
    return "one scale had fewer points, and fewer points lower AUROC2 by about as much in any observer"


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
