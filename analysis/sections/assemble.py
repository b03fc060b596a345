"""Puts the sections of a report together."""

from collections.abc import Callable

from yoked.analysis.data.arms import Data
from yoked.analysis.inference.judging import Judge
from yoked.analysis.report.parts import AnalysisRecord, Page, Place, Text
from yoked.analysis.sections import (
    contrasts,
    disagreements,
    effects,
    finding_charts,
    findings,
    main_measures,
    methods,
    participants,
    quality,
    reliability,
    summary,
)
from yoked.analysis.topics import topics
from yoked.analysis.wording import listed


def build(data: Data, tick: Callable[[int], None] = lambda _: None) -> Page:
    """`tick` is told of each number of trials that has been scored."""
    judge = Judge(data, topics(), tick)
    results = judge.results()
    of_topics = [topic.section(results) for topic in judge.topics]
    questions = [effects.section(results), *(one for one in of_topics if one.place is not Place.FOLDED)]
    details = [one for one in of_topics if one.place is Place.FOLDED]
    details += [contrasts.section(results), reliability.section(results)]
    described = methods.section(results, judge.topics, questions)
    first_chart, more_charts = finding_charts.charts(results, of_topics)
    sections = [
        quality.section(results),
        findings.section(results.findings, [*questions, *details], more_charts, data.plan.primary or ()),
        *questions,
        main_measures.section(results),
        disagreements.section(results),
        *details,
        findings.exploratory_section(results.findings),
        participants.section(results),
        described,
    ]
    for section in sections:
        for name, table in section.tables.items():
            section.tables[name] = effects.with_factors(data, participants.in_order(data, table))

    record = AnalysisRecord(
        plan=data.plan.model_dump(mode="json"),
        plan_sha256=data.planned.sha256,
        arms={arm.name: sorted(arm.unit, key=data.listed_as) for arm in data.arms},
    )
    protocols = listed(dict.fromkeys(arm.traits["protocol"] or "unnamed data" for arm in data.arms), 3)
    text = [part for part in described.parts if isinstance(part, Text) and part.style != "note"]
    return Page(
        title=f"Yoked report: {data.dataset.study.name if data.dataset.study else protocols}",
        summary=summary.summary(results, sections, first_chart),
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
