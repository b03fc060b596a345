"""The effects of a study's factors, and those factors as columns of every table."""

import pandas as pd

from yoked.analysis.data.arms import Data
from yoked.analysis.inference.comparisons import arms_of
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.tables import cell
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import as_row
from yoked.analysis.wording import listed
from yoked.engine.steps.base import Row
from yoked.storage.study_record import HUMAN, MODEL

_COLUMNS = (
    "factor", "level", "against", "model", "term", "task", "measure", "value", "ci_low", "ci_high", "n", "note",
    "role", "p", "p_adjusted", "clear",
)  # fmt: skip


def section(results: Results) -> Section:
    out, study = Section.asking("Effects of the study's factors"), results.data.dataset.study
    if study is None:
        return out
    rows, shown = [], []
    for contrast in results.contrasts:
        if (effect := contrast.comparison.effect) is None:
            continue
        claim = contrast.claim
        finding = results.findings.get(claim.measure, claim.task, claim.of, claim.against)
        model = f"{effect.model} − {effect.against_model}" if effect.against_model else effect.model
        row: Row = {"factor": effect.factor, "level": effect.level, "against": effect.against, "model": model}
        row |= {"term": "interaction" if effect.against_model else "effect", "task": claim.task or None}
        row |= {"measure": claim.measure.name, "role": "primary" if claim.primary else "exploratory"}
        tested = {"p": finding.p, "p_adjusted": finding.p_adjusted} if finding else {}
        rows.append({**row, **as_row(claim.estimate), **tested, "clear": abs(finding.sign) if finding else 0})
        if claim.primary:
            change = f"{effect.factor}: {effect.level} − {effect.against}"
            verdict = finding.outcome.name.lower() if finding else "not tested"
            shown.append([change, model, claim.task, claim.measure.label, cell(claim.estimate, claim.spec), verdict])
    tested_factors = {row["factor"] for row in rows if row["role"] == "primary"}
    if asked := [factor for factor in study.factors if factor in tested_factors or not tested_factors]:
        out.question = f"What is the effect of {listed(asked)} on each model?"
    out.tables["effects"] = pd.DataFrame(rows, columns=list(_COLUMNS))
    out.show(
        "Primary effects, with 95% intervals",
        ["change", "model", "task", "measure", "difference", "verdict"],
        shown,
        fold_over=12,
    )
    sizes = {f"{one.model} ({one.label})": len(arms_of(results.data, one)) for one in study.cells}
    if empty := [cell for cell, arms in sizes.items() if not arms]:
        out.caution(f"No trial of {listed(empty, 6)} is analysed, so no effect is given that needs {_them(empty)}.")
    if study.factors and (parted := [cell for cell, arms in sizes.items() if arms > 1]):
        out.caution(
            f"The plan or a change of the model's version parts {listed(parted, 6)} into several arms, so no effect "
            f"is given that needs {_them(parted)}. The plan's `pool: version` joins versions."
        )
    out.method(
        "An effect is a level minus its baseline within one model, as the mean over the levels of the factors that it "
        "is crossed with. It is paired by person or seed, over those that all its cells have. An interaction is a "
        "model's effect minus the first model's. Models are compared at the baseline of every factor."
    )
    return out


def _them(cells: list[str]) -> str:
    return "it" if len(cells) == 1 else "one of them"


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
