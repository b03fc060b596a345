"""Puts the sections of a report together."""

from collections.abc import Callable

from yoked.analysis.data.arms import Data
from yoked.analysis.measures import differences
from yoked.analysis.measures.catalogue import ACCURACY, D_PRIME, VERBAL
from yoked.analysis.measures.claims import Findings
from yoked.analysis.measures.results import cell
from yoked.analysis.measures.scores import Scores
from yoked.analysis.report.parts import AnalysisRecord, Page, Section, Text
from yoked.analysis.sections import (
    acting,
    cascade,
    composition,
    confidence,
    contrasts,
    disagreements,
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
    summary,
    task_choice,
)
from yoked.analysis.wording import listed


def _questions(scores: Scores, judged: Findings) -> list[Section]:
    """The questions that a design may ask. Each section is empty unless the data allow it."""
    return [
        effects.section(scores, judged),
        *paradigms.sections(scores),
        task_choice.section(scores),
        intervention.section(scores),
        estimates.section(scores, judged),
        learning.section(scores),
        same_stimuli.framing(scores),
        same_stimuli.context(scores),
        shift.section(scores),
        second_thoughts.change_of_mind(scores),
        second_thoughts.stepwise(scores),
        scaffold.section(scores),
        acting.section(scores),
        composition.section(scores),
        cascade.section(scores.data),
        routing.section(scores),
    ]


def build(data: Data, tick: Callable[[int, int], None]) -> Page:
    list(differences.pairs(data))  # a plan's faults come before the long work
    learning.check(data)
    scores = Scores.of_sessions(data, tick)
    claims = findings.claims(scores)
    findings.check_names(data, claims)
    judged = Findings(claims)

    checks, questions = quality.section(scores), _questions(scores, judged)
    details = [each.section(scores) for each in (performance, confidence, contrasts, pairs, reliability)]
    described = methods.section(scores, judged, questions)
    sections = [
        checks,
        findings.section(judged, [*questions, *details], data.plan.primary or ()),
        *questions,
        main_measures.section(scores, judged),
        disagreements.section(scores),
        *details,
        findings.exploratory_section(judged),
        _participants(scores),
        described,
    ]
    for section in sections:
        section.tables.update({name: effects.with_factors(data, table) for name, table in section.tables.items()})

    record = AnalysisRecord(
        plan=data.plan.model_dump(mode="json"),
        plan_sha256=data.planned.sha256,
        arms={arm.name: list(arm.unit) for arm in data.arms},
    )
    protocols = listed(dict.fromkeys(arm.traits["protocol"] or "unnamed data" for arm in data.arms), 3)
    text = [part for part in described.parts if isinstance(part, Text) and part.style != "note"]
    return Page(
        title=f"Yoked report: {data.dataset.study.name if data.dataset.study else protocols}",
        summary=summary.summary(scores, judged, sections),
        sections=sections,
        record=record,
        mark=_mark(data),
        methods=text,
    )


def _mark(data: Data) -> str:
    simulated = [arm.simulated for arm in data.arms]
    if all(simulated):
        return "simulated"
    return "includes simulated arms" if any(simulated) else ""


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
