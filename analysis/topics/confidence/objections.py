"""Differences in AUROC2 that a difference in accuracy would give by itself."""

from yoked.analysis.inference.contrast import Weights, contrast
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.observations import Observations
from yoked.analysis.stats.estimates import Estimate
from yoked.analysis.stats.significance import ALPHA, p_value
from yoked.analysis.topics.confidence.signals import SIGNALS, Signal
from yoked.analysis.topics.performance import ACCURACY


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
