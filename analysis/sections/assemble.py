"""Puts the sections of a report together."""

from collections.abc import Callable, Sequence

from yoked.analysis.data.arms import Data
from yoked.analysis.data.frames import equals
from yoked.analysis.measures import differences
from yoked.analysis.measures.results import Probe, cell
from yoked.analysis.measures.scores import ACCURACY, D_PRIME, VERBAL, Scores
from yoked.analysis.report.page import AnalysisRecord, Page
from yoked.analysis.report.parts import Section
from yoked.analysis.sections import (
    acting,
    cascade,
    composition,
    confidence,
    contrasts,
    estimates,
    intervention,
    learning,
    main_measures,
    methods,
    pairs,
    performance,
    quality,
    routing,
    same_stimuli,
    scaffold,
    second_thoughts,
    shift,
    task_choice,
)
from yoked.analysis.wording import counted, listed

# These follow the contrasts. Each returns an empty section unless the data allow it.
_SECTIONS: tuple[Callable[[Scores], Section], ...] = (
    pairs.section,
    lambda scores: routing.section(scores.data),
    lambda scores: cascade.section(scores.data),
    estimates.section,
    task_choice.section,
    learning.section,
    intervention.section,
    same_stimuli.framing,
    same_stimuli.context,
    shift.section,
    second_thoughts.change_of_mind,
    second_thoughts.stepwise,
    acting.section,
    composition.section,
    scaffold.section,
)
PROBES: tuple[Probe, ...] = (
    confidence.pooled,
    estimates.biases,
    estimates.slopes,
    estimates.weights,
    task_choice.preferences,
    learning.parameters,
    intervention.effects,
    same_stimuli.framings,
    same_stimuli.contexts,
    shift.shifts,
    second_thoughts.changes,
    second_thoughts.rounds,
    acting.channels,
    acting.domains,
    composition.errors,
    scaffold.failures,
)
"""What `yoked power` can look for."""
_MOST_FINDINGS = 12
"""From one section."""
_MOST_ROUTINE = 4


def build(data: Data, tick: Callable[[int, int], None]) -> Page:
    list(differences.pairs(data))  # a plan's faults come before the long work
    learning.check(data)
    scores = Scores(data, tick)
    sections = [performance.section(scores), confidence.section(scores)]
    compared = contrasts.between_arms(scores)  # after the section on confidence, whose fits it uses
    sections += [contrasts.section(scores, compared), *(section(scores) for section in _SECTIONS)]
    opening = [quality.section(scores), main_measures.section(scores, compared), _findings(sections)]
    ordered = [*opening, *sections, _participants(scores), methods.section(scores)]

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


def _findings(sections: Sequence[Section]) -> Section:
    out = Section("Findings")
    out.method(
        "Square brackets hold 95% intervals. “Clearly” means that the interval leaves out the value of no effect. "
        "No clear difference is not the same as no difference."
    )
    routine = [text for section in sections for text in section.routine]
    folded = len(routine) > _MOST_ROUTINE
    for section in sections:
        for text in (*(() if folded else section.routine), *section.findings[:_MOST_FINDINGS]):
            out.say(text)
        if (more := len(section.findings) - _MOST_FINDINGS) > 0:
            out.say(f"The section “{section.title}” has {counted(more, 'more such result')}.")
    if folded:
        out.show("Each arm in words", ["finding"], ([text] for text in routine), fold_over=0)
    return out


def _participants(scores: Scores) -> Section:
    out, measures = Section("Participants"), (ACCURACY, D_PRIME, VERBAL.mean, VERBAL.auroc2, VERBAL.m_ratio)
    rows = []
    for (arm, task), found in scores.cells.items():
        for score in found:
            who = scores.data.identity[score.session]
            name = str(who["participant"] or score.session)
            if who["visit"] not in (1, None):
                name += f", visit {who['visit']}"
            under = score.session if who["participant"] == who["adapter"] else arm.name
            values = (cell(score.estimates.get(measure), measure.spec) for measure in measures)
            rows.append([f"{name}\n{under}", task, score.facts["trials"], *values])
    out.show(
        "Each session and task", ["participant", "task", "trials", *(m.label for m in measures)], rows, fold_over=6
    )
    out.tables.update(participants=scores.table(), arms=scores.means.frame())
    return out
