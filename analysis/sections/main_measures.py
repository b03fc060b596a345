"""The main measures in one table, with a row for each arm and task."""

from dataclasses import replace
from statistics import fmean

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.strips import strips, strips_caption
from yoked.analysis.inference.tables import partial
from yoked.analysis.report.parts import Place, Section
from yoked.analysis.stats.estimates import Estimate, shown
from yoked.analysis.topics.confidence.signals import ERROR_INSIGHT, RATING, TOKEN, VERBAL
from yoked.analysis.topics.local_global.bias import BIAS, ESTIMATE, biases
from yoked.analysis.topics.performance import ACCURACY, D_PRIME, LEVEL, RT, THRESHOLD
from yoked.analysis.topics.routing import cascade

_MARKS = {1: " ▲", 0: "", -1: " ▼"}
_FOOTNOTES = {"*": "* Some sessions have no value of their own.", "–": "– could not be estimated."}


def section(results: Results) -> Section:
    data, out = results.data, Section("Main measures", place=Place.OPEN)
    found, findings = {**results.means.found, **results.probed(biases).found}, results.findings
    cells = sorted(results.observed.cells, key=lambda cell: (data.tasks.index(cell[1]), cell[0].number))
    scale = data.shared_scale(arm.trials for arm in data.arms)
    grouped = all(
        found.get((*cell, VERBAL.hierarchical_m_ratio)) for cell in cells if found.get((*cell, VERBAL.m_ratio))
    )
    grouped = grouped and any(found.get((*cell, VERBAL.hierarchical_m_ratio)) for cell in cells)
    contrasts = [one for one in results.contrasts if one.comparison.is_of_two_arms]
    on_level = [m for m in (THRESHOLD, LEVEL) if any(one.claim.primary and one.claim.measure == m for one in contrasts)]
    area = VERBAL.auroc2
    if all((*cell, VERBAL.auroc2_within_level) in found for cell in cells if (*cell, area) in found):
        area = VERBAL.auroc2_within_level
    ratio = VERBAL.hierarchical_m_ratio if grouped else VERBAL.m_ratio
    speed = [RT] * any(RT.name in (one.claim.measure.name, one.claim.measure.about) for one in findings.primary)
    wanted = (
        ACCURACY, D_PRIME, *speed, *on_level, *results.asked(*cells), RATING if scale else VERBAL.mean, area,
        ERROR_INSIGHT, ratio, TOKEN.auroc2,
        BIAS if any(key[2] == BIAS for key in found) else ESTIMATE,
    )  # fmt: skip
    measures = [measure for measure in dict.fromkeys(wanted) if any((*cell, measure) in found for cell in cells)]
    cells = [cell for cell in cells if any((*cell, measure) in found for measure in measures)]
    labels = {RATING: f"confidence ({scale.min:g} to {scale.max:g})"} if scale else {}
    labels |= {BIAS: "block estimate − accuracy", ESTIMATE: "block estimate (rescaled)"}
    first = {(one.comparison.sides[0], one.claim.task): one.comparison.sides[1] for one in reversed(contrasts)}
    costs = {arm: cost for arm in data.arms if (cost := _cost(data, arm))}
    bases = {other.name for other in first.values()}
    rows = []
    for arm, task in cells:
        other = first.get((arm, task))
        judged = {m: findings.get(m, task, arm.name, other.name) for m in (*measures, VERBAL.mean)} if other else {}
        signs = {m: finding.sign for m, finding in judged.items() if finding}
        signs.setdefault(RATING, signs.get(VERBAL.mean, 0))
        name = f"{arm.name}\nagainst {other.name}" if other and len(bases) > 1 else arm.name
        row = [name, task] if len(data.tasks) > 1 else [name]
        row += (_cell(found.get((arm, task, m)), m, signs.get(m, 0)) for m in measures)
        rows.append([*row, costs.get(arm, "")] if costs else row)
    header = ["arm", "task"] if len(data.tasks) > 1 else ["arm"]
    header += (labels.get(m, m.label) for m in measures)
    marks = {mark for row in rows for text in row[-len(measures) - bool(costs) :] for mark in "*–▲▼" if mark in text}
    notes = [text for mark, text in _FOOTNOTES.items() if mark in marks]
    if marks & {"▲", "▼"}:
        base = next(iter(bases)) if len(bases) == 1 else "the arm named at the left"
        notes.insert(0, f"▲ and ▼ mark the primary claims that are clearly above and below {base}.")
    drawn = [m for m in (ACCURACY, *speed, RATING if scale else VERBAL.mean, area, ratio) if results.means.only([m])]
    titled = zip(drawn, strips(results, drawn), strict=True)
    panels = (replace(strip, title=labels.get(measure, strip.title)) for measure, strip in titled)
    out.chart("main-measures", strips_caption(results), panels)
    out.show("Means with 95% intervals", [*header, "US$ a session"] if costs else header, rows, notes=" ".join(notes))
    return out


def _cell(estimate: Estimate | None, measure: Measure, sign: int) -> str:
    if not estimate:
        return "" if estimate is None else "–"
    value, _, interval = shown(estimate, measure.spec, measure.reference or 0).partition(" ")
    return f"{value}{'*' if partial(estimate) else ''}{_MARKS[sign]}\n{interval}"


def _cost(data: Data, arm: Arm) -> str:
    """Of whole sessions, with their practice and every question."""
    infos = [data.dataset.sessions.get(id) for id in arm.unit]
    costs = [info.totals.cost_usd for info in infos if info and info.totals.cost_usd is not None]
    return cascade.amount(Estimate(fmean(costs)), 1) if len(costs) == len(infos) and any(costs) else ""
