"""One arm against another, and one task against another within an arm."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.measures.differences import Difference, compare, compare_blocks, pairs
from yoked.analysis.measures.results import Measure, cell, stated
from yoked.analysis.measures.scores import ACCURACY, D_PRIME, RT, TOKEN, VERBAL, Scores
from yoked.analysis.report.parts import Section
from yoked.analysis.sections.estimates import BIAS, ESTIMATE, gaps
from yoked.analysis.stats.estimates import constant
from yoked.analysis.wording import counted, listed
from yoked.engine.steps.base import Row

_BETWEEN_ARMS = (
    ACCURACY, D_PRIME, VERBAL.mean, VERBAL.auroc2, VERBAL.m_ratio, VERBAL.hierarchical_m_ratio, VERBAL.overconfidence,
    VERBAL.brier, TOKEN.auroc2,
)  # fmt: skip
_BETWEEN_TASKS = (ACCURACY, D_PRIME, RT, VERBAL.mean, VERBAL.auroc2, VERBAL.m_ratio, VERBAL.overconfidence)
_MOST_IN_ALL_PAIRS = 4
"""Of more tasks, each is compared with the first alone."""
ALONE = (
    "With under three participants on a side, a difference speaks of those participants on more such trials, "
    "and not of people or models in general."
)


@dataclass(frozen=True)
class Contrast:
    of: Arm
    against: Arm
    task: str
    measures: Mapping[Measure, Difference]


def between_arms(scores: Scores) -> list[Contrast]:
    found = []
    for of, against, named in pairs(scores.data):
        blocks = gaps(of), gaps(against)
        for task in dict.fromkeys([*of.tasks, *blocks[0]]):
            measures = _compared(scores, (of, task), (against, task), named or _BETWEEN_ARMS)
            one, two = (own.get(task, {}) for own in blocks)
            measure = BIAS if BIAS in one or BIAS in two else ESTIMATE
            if not named and measure in one and measure in two:
                measures[measure] = compare_blocks(scores.data, {of: one[measure], against: two[measure]})
            if measures:
                found.append(Contrast(of, against, task, measures))
    return found


def _compared(
    scores: Scores, of: tuple[Arm, str], against: tuple[Arm, str], measures: Sequence[Measure]
) -> dict[Measure, Difference]:
    shared = (m for m in measures if all((*cell, m) in scores.means.found for cell in (of, against)))
    return {measure: compare(scores, of, against, measure) for measure in shared}


def _task_pairs(arm: Arm) -> Iterator[tuple[str, str]]:
    """The parts of each task that the plan splits or, if it splits none, the tasks. The later one comes first."""
    groups: dict[str, list[str]] = {}
    for name, trials in arm.tasks.items():
        groups.setdefault(trials["task"].iloc[0], []).append(name)
    for names in [own for own in groups.values() if len(own) > 1] or [list(arm.tasks)]:
        for first, second in combinations(names, 2):
            if len(names) <= _MOST_IN_ALL_PAIRS or first == names[0]:
                yield second, first


def section(scores: Scores, contrasts: Sequence[Contrast]) -> Section:
    data, out = scores.data, Section("Contrasts")
    table, shown, told = list[Row](), list[list[str]](), list[Difference]()
    for each in contrasts:
        names = {"of": each.of.name, "against": each.against.name, "task": each.task}
        table += [{**names, "measure": measure.name, **found.row()} for measure, found in each.measures.items()]
        shown += _rows(f"{each.of.name} − {each.against.name}", each.task, each.measures)
        where = f" in {each.task}" if len(data.tasks) > 1 else ""
        out.findings += _finding(f"{each.of.name} against {each.against.name}{where}", each.measures)
        told += each.measures.values()
    out.show("Between arms, with 95% intervals", ["contrast", "task", "measure", "difference", "paired"], shown)
    if table:
        out.tables["contrasts"] = pd.DataFrame(table)

    table, shown = [], []
    for arm in data.arms:
        unclear = []
        for of, against in _task_pairs(arm):
            alike = data.shared_scale([arm.tasks[of], arm.tasks[against]])
            measures = _compared(
                scores, (arm, of), (arm, against), [m for m in _BETWEEN_TASKS if alike or m != VERBAL.mean]
            )
            head = {**arm.head(), "arm": arm.name, "of": of, "against": against}
            table += [{**head, "measure": measure.name, **found.row()} for measure, found in measures.items()]
            shown += _rows(f"{of} − {against}", arm.name, measures)
            if arm.factors:  # the plan asked for these
                told += measures.values()
                if any(found.estimate.sign for found in measures.values()):
                    out.findings += _finding(f"For {arm.name}, {of} against {against}", measures)
                elif any(found.estimate.bounded for found in measures.values()):
                    unclear.append(of)
        if unclear:
            compared = f"{counted(len(unclear), 'comparison')} by {listed(arm.factors)}"
            out.findings.append(f"For {arm.name}, no measure differs clearly in {compared}.")
    header = ["contrast", "arm", "measure", "difference", "paired"]
    out.show("Within arms, with 95% intervals", header, shown, fold_over=12)
    if table:
        out.tables["task_contrasts"] = pd.DataFrame(table)

    if out.findings and any(found.alone for found in told):
        out.findings.insert(0, ALONE)
    if out.tables:
        out.method(
            "A contrast is paired by participant if three or more are on both sides, or were yoked. With fewer, yoked "
            f"sessions are paired by trial or block. A paired contrast uses the pairs alone. {ALONE} Intervals are not "
            "corrected for the number of contrasts, so take those that no plan named as exploratory."
        )
    return out


def _spec(measure: Measure) -> str:
    return "+" + measure.spec.lstrip("+")


def _rows(name: str, case: str, measures: Mapping[Measure, Difference]) -> Iterator[list[str]]:
    for measure, found in measures.items():
        pairing = "no" if found.estimate else ""
        if found.paired:
            by = "by block" if measure in (BIAS, ESTIMATE) else "by trial"
            pairing = by if found.alone else counted(found.estimate.n, "pair")
        yield [name, case, measure.label, cell(found.estimate, _spec(measure)), pairing]


def _finding(who: str, measures: Mapping[Measure, Difference]) -> Iterator[str]:
    tested = {m: found.estimate for m, found in measures.items() if found.estimate.bounded or constant(found.estimate)}
    clear = [f"{m.label} of {stated(estimate, _spec(m))}" for m, estimate in tested.items() if estimate.sign]
    unclear = [m.label for m, estimate in tested.items() if not estimate.sign]
    if clear:
        rest = f"; no clear one in {listed(unclear, 12)}" if unclear else ""
        yield f"{who}: a clear difference in {listed(clear, 12)}{rest}."
    elif unclear:
        yield f"{who}: no clear difference in {listed(unclear, 12)}."
