"""One arm against another, and one task against another within an arm."""

import pandas as pd

from yoked.analysis.inference.results import Contrast, Results
from yoked.analysis.inference.tables import cell
from yoked.analysis.report.parts import Section
from yoked.analysis.sections import cautions
from yoked.analysis.wording import counted
from yoked.engine.steps.base import Row


def section(results: Results) -> Section:
    out = Section("Contrasts")
    between = [one for one in results.contrasts if one.comparison.is_of_two_arms]
    shown = (_cells(one, f"{one.claim.of} − {one.claim.against}", one.claim.task) for one in between)
    out.show("Between arms, with 95% intervals", ["contrast", "task", "measure", "difference", "paired"], shown)
    if between:
        out.tables["contrasts"] = pd.DataFrame(_row(one, _arms(one)) for one in between)

    within = [one for one in results.contrasts if one.comparison.tasks]
    shown = (_cells(one, f"{one.claim.sides.first} − {one.claim.sides.second}", one.claim.of) for one in within)
    header = ["contrast", "arm", "measure", "difference", "paired"]
    out.show("Within arms, with 95% intervals", header, shown, fold_over=12)
    if within:
        out.tables["task_contrasts"] = pd.DataFrame(_row(one, _tasks(one)) for one in within)

    for text in cautions.of_few_participants(results):
        out.warn(text)
        out.caution(text)
    if out.tables:
        out.method(
            "A contrast is paired by participant if three or more are on both sides, or were yoked. With fewer, it is "
            "paired by trial or block where both saw the same stimuli. A paired contrast uses the pairs alone, on the "
            "trials that both took. Regressions are not paired. Where under three participants on a side have a value, "
            "the interval rests on trials, and says nothing of other participants. "
            "These intervals are not corrected for their number. The verdicts are."
        )
    return out


def _arms(contrast: Contrast) -> Row:
    return {"of": contrast.claim.of, "against": contrast.claim.against, "task": contrast.claim.task or None}


def _tasks(contrast: Contrast) -> Row:
    arm, sides = contrast.comparison.sides[0], contrast.claim.sides
    return {**arm.head(), "arm": arm.name, "of": sides.first, "against": sides.second}


def _row(contrast: Contrast, names: Row) -> Row:
    return {**names, "measure": contrast.claim.measure.name, **contrast.difference.row()}


def _cells(contrast: Contrast, name: str, case: str) -> list[str]:
    claim, difference = contrast.claim, contrast.difference
    pairing = "no" if claim.estimate else ""
    if difference.paired:
        pairing = "by trial or block" if difference.alone else counted(claim.estimate.n, "pair")
    return [name, case, claim.measure.label, cell(claim.estimate, claim.spec), pairing]
