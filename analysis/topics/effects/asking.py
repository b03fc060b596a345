"""Which effects a task is asked for: those of the plan, or else those of its own factors and conditions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import as_response, floats, has, texts
from yoked.analysis.data.plan import PlannedEffect
from yoked.analysis.data.stored_protocol import StoredStep, listed_values, steps_of, tasks_of
from yoked.analysis.inference.design import MOST_LEVELS, Design
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.within import Effect, Level
from yoked.analysis.topics.effects.naming import named
from yoked.analysis.topics.performance import ACCURACY, RT
from yoked.analysis.wording import as_typed
from yoked.core.errors import no_such, quote

_MOST_IN_ALL_PAIRS, _BANDS = 4, 8
Levels = tuple[Level, ...]


@dataclass(frozen=True)
class Question:
    """The effects of some columns on one measure, and that measure in each of their cells."""

    columns: tuple[Levels, ...]
    """The levels of each. That of a slope is the first."""
    effects: Sequence[Effect]
    cells: Mapping[Levels, Effect]


def questions(design: Design, measures: Mapping[str, Measure]) -> list[Question]:
    """`measures` are all that a session can have, by name."""
    if design.plan.effects is None:
        return list(_usual(design))
    planned = enumerate(design.plan.effects)
    return [one for index, effect in planned for one in _planned(design, effect, measures, ("effects", index))]


def _usual(design: Design) -> Iterator[Question]:
    """On the RT and the accuracy of each response, in the trials where any earlier ones were right."""
    steps = steps_of(design.protocol, design.task)
    responses = _scored_responses(steps) or [step for step in steps if step.is_response and not step.prefix]
    for place, step in enumerate(responses):
        given = tuple((Level(f"{earlier.prefix}correct", True),) for earlier in responses[:place])
        for column in design.asked_columns:
            if column in design.arm.factors or _is_searched(design, column) or _acts_later(design, column, step):
                continue
            trials = design.whole_task
            is_slope = pd.api.types.is_numeric_dtype(trials[column]) and trials[column].nunique() > 2
            for measure in (RT, ACCURACY):
                blank = Effect(replace(measure, primary=True), measure, where=given, response=step.prefix[:-1])
                levels = _levels(design, trials, column)
                if measure == RT and not is_slope:  # as on trials where the right answer is to press nothing
                    own = as_response(trials, blank.response)
                    is_timed = np.isfinite(design.times(own)) & (floats(own["correct"]) != 0)
                    levels = _levels(design, own[is_timed], column)
                if len(levels) < 2:
                    continue
                if is_slope and place and levels[0].up_to is None:
                    # What one target does to the next need not be a line, as in the attentional blink.
                    yield _question(blank, [levels], [[(level, levels[-1]) for level in levels[:-1]]])
                else:
                    yield _question(blank, [levels], [] if is_slope else [_pairs(levels)], levels if is_slope else ())


def _scored_responses(steps: Sequence[StoredStep]) -> list[StoredStep]:
    """Without those that answer an earlier question again."""
    found: dict[object, StoredStep] = {}
    for step in (step for step in steps if step.is_response and not step.is_unscored):
        found.setdefault(step.subject, step)
    return list(found.values())


def _is_searched(design: Design, column: str) -> bool:
    """A search has slopes of its own, with a target and without."""
    paradigm, trials = design.paradigm, design.whole_task
    if not paradigm.is_search:
        return False
    return np.array_equal(pd.factorize(trials[column])[0], pd.factorize(trials[paradigm.set_size])[0])


def _acts_later(design: Design, column: str, response: StoredStep) -> bool:
    """Whether it is a factor that changes only steps after this response."""
    steps = steps_of(design.protocol, design.task)
    after = range(steps.index(response) + 1, len(steps))
    later = tuple(
        f"steps.{name}." for index in after for name in (index, steps[index].prefix[:-1] or steps[index].kind)
    )
    task = tasks_of(design.protocol)[design.task]
    if column not in task.get("factors", {}):
        return False
    if paths := task["factors"][column].get("set"):
        return all(path.startswith(later) for path in paths)
    return column not in str([task.get("stimulus"), task.get("draws"), steps[: after.start]])


def _planned(
    design: Design, asked: PlannedEffect, measures: Mapping[str, Measure], path: tuple[str, int]
) -> Iterator[Question]:
    planned, every, trials = design.data.planned, design.data.dataset.trials, design.whole_task
    for name in (name for name in asked.of if name not in measures):
        raise planned.refusal(no_such("measure of a single session", name, list(measures)), *path, "of")
    prefixes = (name.removesuffix("_response") for name in every.columns if name.endswith("_response"))
    steps = [name for name in prefixes if f"{name}_status" in every]
    if asked.response and asked.response not in steps:
        raise planned.refusal(no_such("response with a name", asked.response, steps), *path, "response")
    if asked.per and not pd.api.types.is_numeric_dtype(planned.column(every, asked.per, *path, "per")):
        raise planned.refusal(f"{quote(asked.per)} holds words. To compare them, use `by`.", *path, "per")
    for name in asked.by:
        planned.column(every, name, *path, "by")
    where: dict[str, Levels] = {}
    for name, values in asked.where.items():
        own = [every[planned.holds(every, name, [value], *path, "where", name)][name] for value in values]
        for value in (value for value, found in zip(values, own, strict=True) if found.empty):
            there = list(map(as_typed, texts(every[name].dropna().drop_duplicates()).tolist()))
            raise planned.refusal(no_such(f"value of {name}", value, there), *path, "where", name)
        where[name] = tuple(Level(name, texts(found).tolist()[0]) for found in own)
        trials = trials[planned.holds(trials, name, values)]

    for name in (name for name in asked.by if trials[name].nunique() > MOST_LEVELS):
        fault = f"{quote(name)} takes {trials[name].nunique():,} values; the limit is {MOST_LEVELS}"
        raise planned.refusal(f"{fault}. For a slope on a number, use `per`.", *path, "by")
    slope = _levels(design, trials, asked.per) if asked.per else ()
    compared = [where.pop(name, ()) or _levels(design, trials, name) for name in asked.by]
    columns = [slope, *compared] if asked.per else compared
    if trials.empty or any(len(levels) < 2 or trials[levels[0].column].nunique() < 2 for levels in columns):
        return
    if asked.response and not has(trials, f"{asked.response}_status"):
        return
    for of in (measures[name] for name in asked.of):
        measure = replace(of, primary=True, is_planned=True)
        blank = Effect(measure, of, where=tuple(where.values()), response=asked.response or "")
        question = _question(blank, columns, list(map(_pairs, compared)), slope)
        if asked.name and len(question.effects) * len(asked.of) > 1:
            raise planned.refusal("this asks for several effects, so they cannot share a name", *path, "name")
        if asked.name:
            (effect,) = question.effects
            question = replace(question, effects=[replace(effect, measure=replace(effect.measure, name=asked.name))])
        yield question


def _levels(design: Design, trials: pd.DataFrame, column: str) -> Levels:
    """In the protocol's order, or else sorted. A number with many values is cut into bands of equally many trials."""
    values = sorted(texts(trials[column].dropna().drop_duplicates()).tolist())
    if len(values) > MOST_LEVELS:
        bands = trials[column].groupby(pd.qcut(trials[column], _BANDS, labels=False, duplicates="drop"))
        return tuple(Level(column, float(band.min()), float(band.max())) for _, band in bands)
    order = [value for value in listed_values(design.protocol, design.task, column) if isinstance(value, str)]
    values.sort(key=lambda value: order.index(value) if value in order else len(order))
    return tuple(Level(column, value) for value in values)


def _pairs(levels: Levels) -> list[tuple[Level, Level]]:
    """Later minus earlier. Of many levels, each is compared with the first alone."""
    pairs = combinations(levels, 2)
    return [(later, first) for first, later in pairs if len(levels) <= _MOST_IN_ALL_PAIRS or first == levels[0]]


def _question(
    blank: Effect, columns: Sequence[Levels], pairs: Sequence[Sequence[tuple[Level, Level]]], slope: Levels = ()
) -> Question:
    effects = [named(replace(blank, differences=differences, slope=slope)) for differences in product(*pairs)]
    cells = {
        levels: named(replace(blank, measure=blank.of, where=(*blank.where, *((level,) for level in levels))))
        for levels in (product(*columns) if columns else ())
    }
    return Question(tuple(columns), effects, cells)
