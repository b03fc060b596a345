"""The effects of a study's factors, and those factors as columns of every table."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.measures.catalogue import ACCURACY, D_PRIME, TOKEN, VERBAL
from yoked.analysis.measures.claims import Claim, Findings
from yoked.analysis.measures.differences import compare, model_pairs
from yoked.analysis.measures.effects import Effect, arms_of, effects_of, estimate
from yoked.analysis.measures.primary import contrast_of, main_measures, subject
from yoked.analysis.measures.results import cell
from yoked.analysis.measures.scores import Scores
from yoked.analysis.report.parts import Section
from yoked.analysis.sections.contrasts import AREA_CAVEAT, AREAS
from yoked.analysis.stats.estimates import as_row
from yoked.analysis.wording import listed
from yoked.storage.study_record import BASELINE, HUMAN, MODEL

_ALSO = (ACCURACY, D_PRIME, VERBAL.mean, VERBAL.overconfidence, VERBAL.auroc2, VERBAL.m_ratio, TOKEN.mean, TOKEN.auroc2)
_COLUMNS = (
    "factor", "level", "against", "model", "term", "task", "measure", "value", "ci_low", "ci_high", "n", "note",
    "role", "p", "p_adjusted", "clear",
)  # fmt: skip


def _of_factors(scores: Scores, exploratory: bool) -> list[tuple[Effect, Claim]]:
    found = []
    for effect in effects_of(scores.data):
        of, against = effect.sides
        for task in of.tasks:
            main = main_measures(scores, (of, task), (against, task)) if task in against.tasks else []
            for measure in dict.fromkeys([*main, *(_ALSO if exploratory else ())]):
                if (value := estimate(scores, effect, task, measure)) is not None:
                    claim = contrast_of(
                        scores, of, against, task, measure, value, primary=effect.primary and measure in main
                    )
                    found.append((effect, _worded(scores, effect, claim)))
    return found


def _worded(scores: Scores, effect: Effect, claim: Claim) -> Claim:
    change = f"{effect.factor} {effect.level} against {effect.against}"
    if effect.against_model:
        of, against = (f"{model}, {change}" for model in (effect.model, effect.against_model))
        who = f"{effect.model} against {effect.against_model}, as the effect of {change}"
        sides = replace(claim.sides, second=effect.against_model, change=f"{effect.factor} “{effect.level}”")
    else:
        of, against = (f"{effect.model}, {effect.factor} {level}" for level in (effect.level, effect.against))
        who = f"{effect.model}, {change}"
        sides = replace(claim.sides, first=f"{effect.factor} “{effect.level}”", second=f"“{effect.against}”")
    return replace(
        claim,
        of=of,
        against=against,
        subject=subject(scores, who, claim.task),
        sides=replace(sides, who=effect.model, varied=True),
        missing=sum(abs(weight) * scores.once(Scores.missing, arm) for arm, weight in effect.weights.items()) / 2,
        caveat=AREA_CAVEAT if claim.measure in AREAS else "",
    )


def claims(scores: Scores, exploratory: bool) -> Iterator[Claim]:
    return (claim for _, claim in scores.once(_of_factors, exploratory))


def is_side_cell(arm: Arm) -> bool:
    """A study asks how such a cell differs from its baseline, so what holds of it alone is exploratory."""
    return bool(arm.traits.get(MODEL)) and arm.traits["condition"] != BASELINE


def _of_models(scores: Scores) -> Iterator[tuple[Effect, Claim]]:
    """Their claims are those of the contrasts between arms."""
    for of, against in model_pairs(scores.data):
        model, other = of.traits[MODEL], against.traits.get(MODEL, HUMAN)
        for task in (task for task in of.tasks if task in against.tasks):
            cells = (of, task), (against, task)
            for measure in main_measures(scores, *cells):
                if found := compare(scores, *cells, measure):
                    claim = contrast_of(scores, of, against, task, measure, found.estimate, primary=True)
                    yield Effect(MODEL, model, other, model, "", {of: 1, against: -1}, True), claim


def section(scores: Scores, judged: Findings) -> Section:
    out, study = Section.asking("Effects of the study's factors"), scores.data.dataset.study
    if study is None:
        return out
    if study.factors:
        out.question = f"What is the effect of {listed(study.factors)} on each model?"
    rows, shown = [], []
    for effect, claim in (*scores.once(_of_factors, True), *_of_models(scores)):
        finding = judged.get(claim.measure, claim.task, claim.of, claim.against)
        model = f"{effect.model} − {effect.against_model}" if effect.against_model else effect.model
        row = {"factor": effect.factor, "level": effect.level, "against": effect.against, "model": model}
        row |= {"term": "interaction" if effect.against_model else "effect", "task": claim.task}
        row |= {"measure": claim.measure.name, "role": "primary" if claim.primary else "exploratory"}
        tested = {"p": finding.p, "p_adjusted": finding.p_adjusted} if finding else {}
        rows.append({**row, **as_row(claim.estimate), **tested, "clear": abs(finding.sign) if finding else 0})
        if claim.primary:
            change = f"{effect.factor}: {effect.level} − {effect.against}"
            verdict = finding.outcome.name.lower() if finding else ""
            shown.append([change, model, claim.task, claim.measure.label, cell(claim.estimate, claim.spec), verdict])
    out.tables["effects"] = pd.DataFrame(rows, columns=list(_COLUMNS))
    out.show(
        "Primary effects, with 95% intervals",
        ["change", "model", "task", "measure", "difference", "verdict"],
        shown,
        fold_over=12,
    )
    if parted := [f"{one.model} ({one.label})" for one in study.cells if len(arms_of(scores.data, one)) != 1]:
        out.caution(
            f"No effect is given that needs {listed(parted, 4)}. Such a cell was not picked, has no trial yet, or is "
            "parted by the plan or by a change of the model's version. The plan's `pool: version` joins versions."
        )
    out.method(
        "An effect is a level minus its baseline within one model, as the mean over the levels of the factors that it "
        "is crossed with. It is paired by person or seed, over those that all its cells have. An interaction is a "
        "model's effect minus the first model's. Models are compared at the baseline of every factor."
    )
    return out


def with_factors(data: Data, table: pd.DataFrame) -> pd.DataFrame:
    """A table whose rows are about arms gains a column for the model and for each factor."""
    if (study := data.dataset.study) is None or "arm" not in table:
        return table
    cells = {arm.name: study.cell_of(arm.traits.get(MODEL), arm.traits["condition"]) for arm in data.arms}
    columns = {MODEL: {name: one.model if one else HUMAN for name, one in cells.items()}}
    for factor in study.factors:
        columns[factor] = {name: one.levels[factor] for name, one in cells.items() if one}
    added = {f"factor_{name}" if name in table else name: table["arm"].map(values) for name, values in columns.items()}
    return table.assign(**added)
