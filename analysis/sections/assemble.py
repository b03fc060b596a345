"""Puts the sections of a report together."""

from collections.abc import Callable

from yoked.analysis.data.arms import Data
from yoked.analysis.data.frames import equals
from yoked.analysis.measures import differences
from yoked.analysis.measures.catalogue import ACCURACY, D_PRIME, VERBAL
from yoked.analysis.measures.claims import Findings
from yoked.analysis.measures.results import cell
from yoked.analysis.measures.scores import Scores
from yoked.analysis.report.page import AnalysisRecord, Page
from yoked.analysis.report.parts import Section
from yoked.analysis.sections import (
    acting,
    cascade,
    composition,
    confidence,
    contrasts,
    effects,
    estimates,
    findings,
    intervention,
    learning,
    main_measures,
    methods,
    pairs,
    paradigms,
    performance,
    quality,
    reliability,
    routing,
    same_stimuli,
    scaffold,
    second_thoughts,
    shift,
    task_choice,
)
from yoked.analysis.wording import counted, listed


def _sections(scores: Scores, judged: Findings) -> list[Section]:
    """Each is empty unless the data allow it."""
    return [
        *paradigms.sections(scores),
        effects.section(scores, judged),
        performance.section(scores),
        confidence.section(scores),
        reliability.section(scores),
        contrasts.section(scores),
        pairs.section(scores),
        routing.section(scores),
        cascade.section(scores.data),
        estimates.section(scores, judged),
        task_choice.section(scores),
        learning.section(scores),
        intervention.section(scores),
        same_stimuli.framing(scores),
        same_stimuli.context(scores),
        shift.section(scores),
        second_thoughts.change_of_mind(scores),
        second_thoughts.stepwise(scores),
        acting.section(scores),
        composition.section(scores),
        scaffold.section(scores),
    ]


def build(data: Data, tick: Callable[[int, int], None]) -> Page:
    list(differences.pairs(data))  # a plan's faults come before the long work
    learning.check(data)
    scores = Scores.of_sessions(data, tick)
    claims = findings.claims(scores)
    findings.check_names(data, claims)
    judged = Findings(claims)
    sections = _sections(scores, judged)
    summary = findings.section(judged, sections, data.plan.primary or ())
    opening = [quality.section(scores), main_measures.section(scores, judged), summary]
    ordered = [*opening, *sections, _participants(scores), methods.section(scores)]
    for section in ordered:
        section.tables.update({name: effects.with_factors(data, table) for name, table in section.tables.items()})

    simulated, banners, mark = [arm.name for arm in data.arms if arm.traits["kind"] == "simulated"], [], ""
    if simulated:
        banners.append(f"Simulated, not measured: {listed(simulated)}.")
        mark = "simulated" if len(simulated) == len(data.arms) else "sim/ arms are simulated"
    if any(equals(arm.trials["pilot"], True).any() for arm in data.arms):
        banners.append("This includes pilot sessions.")
    sessions = counted(sum(len(arm.unit) for arm in data.arms), "session")
    trials = counted(sum(len(arm.trials) for arm in data.arms), "trial")
    lead = f"{sessions} and {trials}, from {listed(arm.name for arm in data.arms)}."
    if data.planned.sha256:
        changes = ", with changes" if data.planned.changed else ""
        lead += f" Plan: {data.planned.file}, SHA-256 {data.planned.sha256}{changes}."
    title = "Yoked report: " + listed(dict.fromkeys(arm.traits["protocol"] or "unnamed data" for arm in data.arms), 3)
    record = AnalysisRecord(
        plan=data.plan.model_dump(mode="json"),
        plan_sha256=data.planned.sha256,
        arms={arm.name: list(arm.unit) for arm in data.arms},
    )
    sections = [section for section in ordered if section.parts or section.findings or section.routine]
    return Page(title, lead, sections, record, banners, mark)


def _participants(scores: Scores) -> Section:
    out, usual = Section("Participants"), (ACCURACY, D_PRIME, VERBAL.mean, VERBAL.auroc2, VERBAL.m_ratio)
    measures = [m for m in dict.fromkeys([*scores.asked(*scores.cells), *usual]) if scores.means.only([m])]
    rows = []
    for (arm, task), found in scores.cells.items():
        for score in found:
            who = scores.data.identity[score.session]
            name = str(who["participant"] or score.session)
            if who["visit"] not in (1, None):
                name += f", visit {who['visit']}"
            under = score.session if who["participant"] == who["adapter"] else arm.name
            values = (cell(score.estimates.get(measure), measure.spec, measure.reference) for measure in measures)
            rows.append([f"{name}\n{under}", task, score.facts["trials"], *values])
    out.show(
        "Each session and task", ["participant", "task", "trials", *(m.label for m in measures)], rows, fold_over=6
    )
    out.tables.update(participants=scores.table(), arms=scores.means.frame())
    return out
