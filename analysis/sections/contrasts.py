"""One arm against another, and one task against another within an arm."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.measures.catalogue import (
    ACCURACY,
    D_PRIME,
    LEVEL,
    OF_PARADIGMS,
    RT,
    SIGNALS,
    THRESHOLD,
    TOKEN,
    VERBAL,
)
from yoked.analysis.measures.claims import Claim, Sides
from yoked.analysis.measures.differences import Difference, compare, compare_blocks, pairs, sources
from yoked.analysis.measures.primary import contrast_of, equated, level_caveat, main_measures
from yoked.analysis.measures.results import Measure, cell
from yoked.analysis.measures.scores import Cell, Scores
from yoked.analysis.report.parts import Section
from yoked.analysis.sections.estimates import BIAS, ESTIMATE, gaps
from yoked.analysis.wording import counted
from yoked.engine.steps.base import Row

_BETWEEN_ARMS = (
    ACCURACY, D_PRIME, LEVEL, THRESHOLD, VERBAL.mean, VERBAL.auroc2, VERBAL.auroc2_within_level, VERBAL.m_ratio,
    VERBAL.hierarchical_m_ratio, VERBAL.overconfidence, VERBAL.brier, TOKEN.auroc2, *OF_PARADIGMS,
)  # fmt: skip
_BETWEEN_TASKS = (ACCURACY, D_PRIME, RT, VERBAL.mean, VERBAL.auroc2, VERBAL.m_ratio, VERBAL.overconfidence)
AREAS = {measure for signal in SIGNALS for measure in (signal.auroc2, signal.auroc2_within_level, signal.meta_d)}
AREA_CAVEAT = (
    "This measure falls with accuracy even in an ideal observer, so by itself it is no verdict on metacognition."
)
_MOST_IN_ALL_PAIRS = 4
"""Of more tasks, each is compared with the first alone."""
ALONE = (
    "A side has under three participants. So a difference is about just those who took part, "
    "and not about people or models in general."
)


@dataclass(frozen=True)
class Contrast:
    of: Cell
    against: Cell
    measures: Mapping[Measure, Difference]
    primary: Sequence[Measure]


def between_arms(scores: Scores, exploratory: bool = True) -> list[Contrast]:
    found, plan = [], scores.data.plan
    for of, against, named in pairs(scores.data):
        of_blocks = [m for m in (BIAS, ESTIMATE) if m.name in (plan.primary or ())]
        blocks = (gaps(of), gaps(against)) if (exploratory or of_blocks) and not named else ({}, {})
        for task in dict.fromkeys([*(task for arm, task in scores.cells if arm is of), *blocks[0]]):
            cells = (of, task), (against, task)
            main = named or [*main_measures(scores, *cells), *of_blocks]
            others = [m for m in _BETWEEN_ARMS if exploratory and not named and m in scores.measures]
            if not any(map(scores.levels_vary, cells)) or sources(scores.data, of) == sources(scores.data, against):
                others = [m for m in others if m != LEVEL]
            measures = _compared(scores, *cells, [*others, *main])
            one, two = (own.get(task, {}) for own in blocks)
            for measure in dict.fromkeys([BIAS if BIAS in one or BIAS in two else ESTIMATE, *of_blocks]):
                if measure in one and measure in two:
                    measures[measure] = compare_blocks(scores.data, {of: one[measure], against: two[measure]})
            if measures:
                found.append(Contrast(*cells, measures, main))
    return found


def within_arms(scores: Scores, exploratory: bool = True) -> list[Contrast]:
    """The parts of a task that the plan splits are primary, since it asked for them."""
    found = []
    for arm in (arm for arm in scores.data.arms if exploratory or arm.factors):
        for of, against, split in _task_pairs(arm):
            cells = (arm, of), (arm, against)
            main = main_measures(scores, *cells) if split else []
            alike = scores.data.shared_scale([arm.tasks[of], arm.tasks[against]])
            wanted = [m for m in (*_BETWEEN_TASKS, *main) if alike or split or m != VERBAL.mean]
            found.append(Contrast(*cells, _compared(scores, *cells, wanted), main))
    return found


def _compared(scores: Scores, of: Cell, against: Cell, measures: Iterable[Measure]) -> dict[Measure, Difference]:
    found = {measure: compare(scores, of, against, measure) for measure in dict.fromkeys(measures)}
    return {measure: each for measure, each in found.items() if each}


def _task_pairs(arm: Arm) -> Iterator[tuple[str, str, bool]]:
    """The parts of each task that the plan splits or, if it splits none, the tasks. The later one comes first."""
    groups: dict[str, list[str]] = {}
    for name, trials in arm.tasks.items():
        groups.setdefault(trials["task"].iloc[0], []).append(name)
    parts = [own for own in groups.values() if len(own) > 1]
    for names in parts or [list(arm.tasks)]:
        for first, second in combinations(names, 2):
            if len(names) <= _MOST_IN_ALL_PAIRS or first == names[0]:
                yield second, first, bool(parts)


def claims(scores: Scores, exploratory: bool) -> Iterator[Claim]:
    for each in (*scores.once(between_arms, exploratory), *scores.once(within_arms, exploratory)):
        (of, task), (against, other) = each.of, each.against
        for measure, found in each.measures.items():
            claim = contrast_of(scores, of, against, task, measure, found.estimate, primary=measure in each.primary)
            if of is against:
                claim = replace(claim, against=f"{of.name}, in {other}", subject=f"{of.name}, {task} against {other}")
                claim = replace(claim, sides=Sides(of.name, first=task, second=other))
            if claim.primary:
                claim = replace(claim, caveat=_caveat(scores, each, measure), aside=_accuracy_apart(each, measure))
            yield claim


def _caveat(scores: Scores, contrast: Contrast, measure: Measure) -> str:
    cells = contrast.of, contrast.against
    if measure in (THRESHOLD, LEVEL) and equated(scores, *cells):
        return "Staircases held both to about the same accuracy, so a lower level is better performance."
    return AREA_CAVEAT if measure in AREAS else level_caveat(scores, measure, *cells)


def _accuracy_apart(contrast: Contrast, measure: Measure) -> str:
    accuracy = contrast.measures.get(ACCURACY)
    if measure in AREAS and accuracy and accuracy.estimate:
        return f"Accuracy differed by {accuracy.estimate:+.1%}. The M-ratio is the measure that allows for that."
    return ""


def section(scores: Scores) -> Section:
    out, between, within = Section("Contrasts"), scores.once(between_arms, True), scores.once(within_arms, True)
    table, shown = list[Row](), list[list[str]]()
    for each in between:
        (of, task), (against, _) = each.of, each.against
        names = {"of": of.name, "against": against.name, "task": task}
        table += [{**names, "measure": measure.name, **found.row()} for measure, found in each.measures.items()]
        shown += _rows(f"{of.name} − {against.name}", task, each.measures)
    out.show("Between arms, with 95% intervals", ["contrast", "task", "measure", "difference", "paired"], shown)
    if table:
        out.tables["contrasts"] = pd.DataFrame(table)

    table, shown = [], []
    for each in within:
        (arm, task), (_, other) = each.of, each.against
        head = {**arm.head(), "arm": arm.name, "of": task, "against": other}
        table += [{**head, "measure": measure.name, **found.row()} for measure, found in each.measures.items()]
        shown += _rows(f"{task} − {other}", arm.name, each.measures)
    header = ["contrast", "arm", "measure", "difference", "paired"]
    out.show("Within arms, with 95% intervals", header, shown, fold_over=12)
    if table:
        out.tables["task_contrasts"] = pd.DataFrame(table)

    tested = (found for each in (*between, *within) for m, found in each.measures.items() if m in each.primary)
    if any(found.alone and found.estimate for found in tested):
        out.caution(ALONE)
    if out.tables:
        out.method(
            "A contrast is paired by participant if three or more are on both sides, or were yoked. With fewer, it is "
            "paired by trial or block where both saw the same stimuli. "
            f"A paired contrast uses the pairs alone. {ALONE} "
            "These intervals are not corrected for their number. The verdicts are."
        )
    return out


def _rows(name: str, case: str, measures: Mapping[Measure, Difference]) -> Iterator[list[str]]:
    for measure, found in measures.items():
        pairing = "no" if found.estimate else ""
        if found.paired:
            by = "by block" if measure in (BIAS, ESTIMATE) else "by trial"
            pairing = by if found.alone else counted(found.estimate.n, "pair")
        yield [name, case, measure.label, cell(found.estimate, "+" + measure.spec.lstrip("+")), pairing]
