"""Split-half reliability: how much of a measure's spread between participants is more than the luck of their trials."""

import math

from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.observations import by_unit
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.tables import MeasureTable
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.means import MIN_FOR_RELIABILITY, split_half
from yoked.analysis.topics.confidence.signals import RATING, SIGNALS

_LOW = 0.7


def section(results: Results) -> Section:
    out, found = Section("Reliability"), {}
    ratios = [signal.m_ratio for signal in SIGNALS]
    for entry in (entry for entry in results.entries if not entry.is_pooled and entry.measure != RATING):
        arm, measure = entry.arm, entry.measure
        if len(arm.unit) < MIN_FOR_RELIABILITY:
            continue
        sessions = results.observed.of(arm, entry.case, measure)
        halved = {id: one for id, one in sessions.items() if math.isfinite(one.half) and one.weight == 1}
        if len(units := list(by_unit(halved, arm.unit).values())) < MIN_FOR_RELIABILITY:
            continue
        found[arm, entry.case, Measure(measure.name, measure.label)] = reliability = split_half(units)
        if measure in ratios and reliability.value < _LOW:
            out.findings.append(
                f"{results.subject(arm.name, entry.case)}: the {measure.label} has a split-half reliability of "
                f"{reliability}, so it is a poor guide to how its participants differ."
            )
    if found:
        MeasureTable("task", found).report(
            out, "Split-half reliability, with 95% intervals", "reliability", fold_over=4
        )
        out.method(
            "This sets odd trials against even ones, and is for the whole length. It limits a measure's correlation "
            "with anything else, but not a comparison of means. Participants who do not differ, such as the sessions "
            "of one model, have a reliability near 0, as accuracy has under a staircase."
        )
    elif results.means.only(ratios):
        out.method(
            f"Split-half reliability takes {MIN_FOR_RELIABILITY} participants with a value. With under a few hundred "
            "trials, expect one participant's M-ratio to be largely noise."
        )
    return out
