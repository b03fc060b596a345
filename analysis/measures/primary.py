"""Which claims are primary. That follows from the plan and the design, and never from a result."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from statistics import fmean

from yoked.analysis.data.arms import Arm
from yoked.analysis.measures.catalogue import (
    ACCURACY,
    ERROR_INSIGHT,
    LEVEL,
    MEASURES,
    SIGNALS,
    THRESHOLD,
    TOKEN,
    VERBAL,
)
from yoked.analysis.measures.claims import Claim, Sides
from yoked.analysis.measures.differences import sources
from yoked.analysis.measures.results import Measure, Probe, Results
from yoked.analysis.measures.scores import Cell, Scores
from yoked.analysis.stats.estimates import Estimate

Source = Callable[[Scores, bool], Iterator[Claim]]
"""Makes claims. It may leave out the exploratory ones if its second argument is false, to save time."""
_INFLATED = {m for s in SIGNALS for m in (s.auroc2, s.meta_d, s.m_ratio, s.hierarchical_m_ratio)}


def main_measures(scores: Scores, *cells: Cell) -> list[Measure]:
    """Those of one cell's primary claims, or of a contrast of two."""
    if (named := scores.data.plan.primary) is not None:
        return [measure for measure in MEASURES if measure.name in named]
    signal = VERBAL if all(scores.of(*cell, VERBAL.auroc2) for cell in cells) else TOKEN
    sensitivity = signal.auroc2
    if any(map(scores.levels_vary, cells)) and all(scores.of(*cell, signal.auroc2_within_level) for cell in cells):
        sensitivity = signal.auroc2_within_level
    if not all(scores.of(*cell, signal.auroc2) for cell in cells):
        sensitivity = ERROR_INSIGHT
    own = scores.asked(*cells)
    if len(cells) == 1:
        return [ACCURACY, signal.overconfidence, sensitivity, *own]
    performance = ACCURACY
    if equated(scores, *cells) and scores.of(*cells[0], ACCURACY):
        performance = THRESHOLD if all(scores.mean(*cell, THRESHOLD) for cell in cells) else LEVEL
    return [performance, VERBAL.mean if scores.of(*cells[0], VERBAL.mean) else signal.mean, sensitivity, *own]


def equated(scores: Scores, of: Cell, against: Cell) -> bool:
    """Whether staircases of their own held both sides to one accuracy, so that they can differ only in level."""
    if not (scores.staircased(of) and scores.staircased(against)):
        return False
    if of[0] is against[0]:
        one, two = (set(arm.tasks[task]["staircase"].dropna()) for arm, task in (of, against))
        return bool(one) and not one & two
    return not sources(scores.data, of[0]) & sources(scores.data, against[0])


def level_caveat(scores: Scores, measure: Measure, *cells: Cell) -> str:
    if measure in _INFLATED and any(map(scores.levels_vary, cells)):
        return "The level varied, and confidence that follows only the level raises this measure too."
    return ""


def claim_of(scores: Scores, arm: Arm, case: str, measure: Measure, estimate: Estimate, reference: float) -> Claim:
    """About one arm. It is primary if the plan names its measure or, without such a list, if the protocol asks it."""
    plan = scores.data.plan
    return Claim(
        measure,
        case,
        arm.name,
        "",
        estimate,
        reference,
        primary=measure.asked(case) if plan.primary is None else measure.name in plan.primary,
        subject=subject(scores, arm.name, case),
        bound=plan.equivalence.get(measure.name),
        missing=scores.once(Scores.missing, arm),
        sides=Sides(arm.name, named_case(scores, case)),
        own=measure.asked(case) or measure in scores.once(Scores.asked, (arm, case)),
    )


def contrast_of(
    scores: Scores, of: Arm, against: Arm, case: str, measure: Measure, estimate: Estimate, *, primary: bool
) -> Claim:
    return replace(
        claim_of(scores, of, case, measure, estimate, 0),
        against=against.name,
        primary=primary,
        subject=subject(scores, f"{of.name} against {against.name}", case),
        missing=max(scores.once(Scores.missing, arm) for arm in (of, against)),
        sides=Sides(of.name, named_case(scores, case), second=against.name),
    )


def named_case(scores: Scores, case: str) -> str:
    """Empty where a sentence need not name it."""
    return "" if scores.data.tasks == [case] or case == "all" else case


def subject(scores: Scores, who: str, case: str) -> str:
    return f"{who}, in {case}" if named_case(scores, case) else who


def of_means(scores: Scores, exploratory: bool) -> Iterator[Claim]:
    """Each arm's means, against chance or an ideal observer."""
    for cell in scores.cells:
        main = main_measures(scores, cell)
        for measure in dict.fromkeys([*main, *scores.measures]) if exploratory else main:
            if math.isfinite(reference_of(scores, cell, measure)) and scores.mean(*cell, measure) is not None:
                yield replace(mean_claim(scores, cell, measure), primary=measure in main)


def mean_claim(scores: Scores, cell: Cell, measure: Measure) -> Claim:
    mean = scores.mean(*cell, measure)
    claim = claim_of(scores, *cell, measure, Estimate() if mean is None else mean, reference_of(scores, cell, measure))
    return replace(claim, caveat=level_caveat(scores, measure, cell))


def reference_of(scores: Scores, cell: Cell, measure: Measure) -> float:
    if known := [score.references[measure] for score in scores.cells.get(cell, ()) if measure in score.references]:
        return fmean(known)
    return math.nan if measure.reference is None else measure.reference


def of_results(scores: Scores, results: Results) -> Iterator[Claim]:
    """A claim for each result that has a value of no effect."""
    for (arm, case, measure), estimate in results.found.items():
        if measure.reference is not None:
            yield claim_of(scores, arm, case, measure, estimate, measure.reference)


def of_probe(probe: Probe) -> Source:
    return lambda scores, exploratory: of_results(scores, scores.probed(probe))
