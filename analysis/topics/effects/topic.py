"""The effects of a task's conditions, as measures of each session."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Self

import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import as_response
from yoked.analysis.inference import rivals
from yoked.analysis.inference.comparisons import factors_between
from yoked.analysis.inference.contrast import Weights, value_of
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import Measure, Observation
from yoked.analysis.inference.observations import Measuring, Observations
from yoked.analysis.inference.results import Results, named_case
from yoked.analysis.inference.strips import strips, strips_caption
from yoked.analysis.inference.topic import Topic
from yoked.analysis.inference.within import Effect, Session
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import MIN_UNITS
from yoked.analysis.topics.confidence import objections
from yoked.analysis.topics.effects.asking import Question, questions
from yoked.analysis.topics.effects.naming import about
from yoked.analysis.wording import listed, qualified
from yoked.core.errors import quote

_MOST_DRAWN = 6


@dataclass(frozen=True)
class Effects(Topic):
    """Two that are equal give the same values, so the studies that are drawn from one pool share their scores."""

    title = "Effects of the conditions"
    measures: tuple[Measure, ...] = ()
    topics: tuple[Measuring, ...] = field(default=(), compare=False)
    """Those whose measures it can take."""

    def _for(self, data: Data, topics: Sequence[Measuring]) -> Self:
        others = tuple(topic for topic in topics if topic.unit != "arm" and not isinstance(topic, Effects))
        asked = [one for arm in data.arms for own in _questions(data, arm.whole, others).values() for one in own]
        effects = [effect for question in asked for effect in question.effects]
        effects += (cell for question in asked for cell in question.cells.values())
        measures = tuple(dict.fromkeys(effect.measure for effect in effects))
        if (measures, others) == (self.measures, self.topics):
            return self
        return replace(self, measures=measures, topics=others)

    def asked(self, design: Design) -> list[Question]:
        return _questions(design.data, design.arm.whole, self.topics)[design.task]

    def check(self, data: Data) -> None:
        taken = {measure for topic in self.topics for measure in topic.measures}
        names = [effect.name for effect in data.plan.effects or ()]
        for index, name in enumerate(names):
            if name and (Measure(name, "") in taken or name in data.dataset.trials or name in names[:index]):
                raise data.planned.refusal(
                    f"the name {quote(name)} is taken. Choose another.", "effects", index, "name"
                )

    def applies(self, design: Design) -> bool:
        return bool(self.measures and self.asked(design))

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Observation]:
        session = Session(trials, design, self.topics)
        for effect in self._effects(design).values():
            if found := session.observed(effect):
                yield found

    def _effects(self, design: Design) -> dict[Measure, Effect]:
        return {one.measure: one for each in self.asked(design) for one in (*each.cells.values(), *each.effects)}

    def objection(self, observed: Observations, weights: Weights, measure: Measure) -> str:
        designs = filter(None, map(observed.design, weights))
        effects = [self._effects(design)[measure] for design in designs]
        if not effects[0].columns:
            return ""
        for (arm, task), effect in zip(weights, effects, strict=True):
            trials = as_response(arm.tasks[task], effect.response)
            for levels in (effect.slope, *effect.differences):
                sides = (trials[level.holds(trials)] for level in levels)
                if unlike := objections.of_conditions(observed.data, sides, effect.of):
                    return unlike
        return rivals.objection(observed, weights, effects, value_of(observed, weights, measure).sign)

    def _shown(self, results: Results) -> Iterator[tuple[Arm, str, Question]]:
        for (arm, task), sessions in results.observed.cells.items():
            for question in self.asked(sessions[0].design) if self.measures else ():
                if results.observed.entry(arm, task, question.effects[0].measure):
                    yield arm, task, question

    def section(self, results: Results) -> Section:
        out, shown = super().section(results), [question for _, _, question in self._shown(results)]
        between = (name for arm in results.data.arms for name in factors_between(arm, *arm.tasks))
        within = (name for question in shown for name in question.effects[0].columns)
        if columns := dict.fromkeys([*between, *within]):
            out.question = f"What is the effect of {listed(columns)}?"
        made = {(one.of.name, one.response, *one.columns) for question in shown for one in question.effects}
        for asked in results.data.plan.effects or ():
            columns_asked = [*filter(None, [asked.per]), *asked.by]
            for name in (name for name in asked.of if (name, asked.response or "", *columns_asked) not in made):
                out.caution(
                    f"The plan asks for {name} by {listed(columns_asked) or 'its trials'}, but no task has that "
                    "measure where those columns vary."
                )
        return out

    def describe(self, out: Section, results: Results) -> None:
        shown = list(self._shown(results))
        panels: dict[tuple[str, str, str, bool], list[Series]] = {}
        for arm, task, question in (each for each in shown if each[2].columns):
            effect = question.effects[0]
            axes = effect.columns[0], about(effect, effect.of.label), effect.of.percent
            for title, series in _series(results, arm, task, question):
                panels.setdefault((title, *axes), []).append(series)
        most_participants = max((len(set(arm.unit.values())) for arm, _, _ in shown), default=0)
        caption = "The mean in each condition, with its 95% interval."
        if most_participants >= MIN_UNITS:  # for fewer, an interval comes from their trials
            caption += " These intervals include the differences between participants, which an effect does not."
        drawn = (
            Panel(qualified(f"{y} by {x}", [title]), x, y, series, percent=percent)
            for (title, x, y, percent), series in panels.items()
        )
        out.chart("conditions", caption, drawn)
        effects = list(dict.fromkeys(one.measure for _, _, question in shown for one in question.effects))
        out.chart("condition-effects", strips_caption(results), strips(results, effects[:_MOST_DRAWN]))
        results.means.only(effects).report(out, "Effects, with 95% intervals")
        cells = [measure for measure in self.measures if measure not in effects]
        results.means.only(cells).report(out, "Each condition, with 95% intervals", fold_over=12)
        out.method(_method([one for _, _, question in shown for one in question.effects], most_participants))
        for name, derived in results.data.plan.derive.items():
            what = f"the value of {derived.previous}" if derived.previous else f"whether {derived.changed} differed"
            when = "on the trial before" if derived.back == 1 else f"{derived.back} trials before"
            out.method(f"The column {name} holds {what} {when}, in the same block and before any exclusion.")


def _questions(data: Data, arm: Arm, topics: Sequence[Measuring]) -> dict[str, list[Question]]:
    """By task. They are kept on the arm, and are the same in each part that the plan splits off."""
    if (key := (Question, tuple(topics))) not in arm.derived:
        measures = {measure.name: measure for topic in topics for measure in topic.measures}
        designs = {design.task: design for design in (Design(data, arm, trials) for trials in arm.tasks.values())}
        arm.derived[key] = {task: questions(design, measures) for task, design in designs.items()}
    found: dict[str, list[Question]] = arm.derived[key]
    return found


def _series(results: Results, arm: Arm, task: str, question: Question) -> Iterator[tuple[str, Series]]:
    """Along the first column, with a panel's title for each combination of the others."""
    levels, *others = question.columns
    trials = arm.tasks[task]
    x: list[str] | list[float] = [str(level) for level in levels]
    if len(levels) > 2 and not isinstance(levels[0].value, str):
        x = [float(trials[level.column][level.holds(trials)].astype(float).mean()) for level in levels]
    for rest in product(*others):
        y = [results.means.get(arm, task, question.cells[level, *rest].measure) for level in levels]
        title = ", ".join(filter(None, [named_case(results.data, task), *(f"{one.column} = {one}" for one in rest)]))
        yield title, Series(arm.name, arm.colour, x, y)


def _method(effects: Sequence[Effect], most_participants: int) -> str:
    text = "Each effect was worked out within each session"
    text += ", and then averaged over participants." if most_participants > 1 else "."
    if any(len(effect.columns) > 1 for effect in effects):
        text += " An interaction is a difference of differences, or of slopes."
    if slopes := [effect.slope for effect in effects if effect.slope]:
        text += " A slope is the least-squares line through the values of its column, each weighted by its trials."
        if any(levels[0].up_to is not None for levels in slopes):
            text += " A column with many values was first cut into bands of equally many trials."
    return (
        f"{text} An effect counted as found only if it also held in a regression that held equal the time in the "
        "session, the level and the other conditions, unless its conditions had blocks of their own in a balanced "
        "order. One on any measure but a mean or a share also had to hold with equal numbers of trials."
    )
