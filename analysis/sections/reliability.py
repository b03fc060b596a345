"""Split-half reliability: how much of a measure's spread between participants is more than the luck of their trials."""

import math

from yoked.analysis.measures.catalogue import RATING, SIGNALS
from yoked.analysis.measures.primary import subject
from yoked.analysis.measures.results import Measure, Results
from yoked.analysis.measures.scores import Scores, by_unit
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.means import MIN_FOR_RELIABILITY, split_half

_LOW = 0.7


def section(scores: Scores) -> Section:
    out, results = Section("Reliability"), Results()
    ratios = [signal.m_ratio for signal in SIGNALS]
    for arm, task in scores.cells:
        for measure in scores.measures:
            halved = {id: one for id, one in scores.of(arm, task, measure).items() if math.isfinite(one.half)}
            units = list(by_unit(halved, arm.unit).values())
            if len(units) < MIN_FOR_RELIABILITY or measure == RATING:
                continue
            found = results.add(arm, task, Measure(measure.name, measure.label), split_half(units))
            if measure in ratios and found.value < _LOW:
                out.findings.append(
                    f"{subject(scores, arm.name, task)}: the {measure.label} has a split-half reliability of {found}, "
                    "so one participant's value is largely noise."
                )
    if results:
        results.report(out, "Split-half reliability, with 95% intervals", "reliability", fold_over=4)
        out.method(
            "This sets odd trials against even ones, and is for the whole length. It limits a measure's correlation "
            "with anything else, but not a comparison of means. Participants who do not differ, such as the sessions "
            "of one model, have a reliability near 0, as accuracy has under a staircase."
        )
    elif any(scores.of(*cell, ratio) for cell in scores.cells for ratio in ratios):
        out.method(
            f"Split-half reliability takes {MIN_FOR_RELIABILITY} participants with a value. With under a few hundred "
            "trials, expect one participant's M-ratio to be largely noise."
        )
    return out
