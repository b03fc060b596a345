"""The short protocol that titrates one task.

It has three parts, and each trial stands alone. A few rated trials over the whole range show the use of the scale. Then
the easiest level is shown, and a participant who fails there twice is asked no more. One who passes gets QUEST+.
"""

import math
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import numpy as np
from pydantic import ValidationError

from yoked.core.errors import InputError, Problem, no_such, quote
from yoked.core.key_paths import fields_of
from yoked.core.spec import find_all, first_problem
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.factors import Factor
from yoked.engine.protocol.ranges import Range
from yoked.engine.protocol.task import Multiple, Task
from yoked.engine.steps.base import BlockStep, Step
from yoked.engine.steps.block import Example, Say
from yoked.engine.steps.rating import Confidence
from yoked.engine.steps.response import Choice
from yoked.engine.steps.trial import Present

STAIRCASE = "titration"
RATED_LEVELS, RATED_EACH, EASIEST_TRIALS, ADAPTIVE_TRIALS = 8, 2, 16, 48
PASS = 0.6
"""Of the way from guessing to no errors. With two options that is 13 of 16, which a guesser reaches 1% of the time."""
_LEVELS = 25
_EASIER, _HARDER = (32, 8, 4, 2, 1), 16
"""How many times beyond the protocol's own levels to look. The first of `_EASIER` that can be drawn is taken."""


def tasks_to_titrate(protocol: Protocol, named: str | None) -> dict[str, list[str]]:
    """One task for each stimulus, with all that share it. One that asks for confidence stands for the others."""
    if named is not None and named not in protocol.tasks:
        raise InputError(no_such("task", named, protocol.tasks))
    main = [name for _, block in protocol.blocks() if not block.practice for name in block.tasks]
    alike: dict[str, list[str]] = {}
    for name in dict.fromkeys([*main, *protocol.tasks]):
        stimulus = protocol.tasks[name].model_dump_json(
            include={"stimulus", "level_sets", "factors", "conditions", "draws"}
        )
        alike.setdefault(stimulus, []).append(name)
    if named is not None:
        return {named: next(names for names in alike.values() if named in names)}
    used = (names for names in alike.values() if names[0] in main)
    return {max(names, key=lambda name: bool(_rating(protocol.tasks[name]))): names for names in used}


def own_levels(protocol: Protocol, task: Task) -> Iterator[float]:
    """Those that the protocol names for it."""
    for rule in task.rules():
        if isinstance(rule, str | Multiple):
            staircase = protocol.staircases[rule if isinstance(rule, str) else rule.staircase]
            yield from (level for _, level in staircase.landmarks())
        elif isinstance(rule, Range):
            yield from (rule.min, rule.max)
        elif rule is not None:
            yield rule


def titrating(protocol: Protocol, name: str) -> Protocol:
    faults = []
    for easier in _EASIER:
        try:
            return Protocol.model_validate(_keys(protocol, name, easier))
        except ValidationError as error:
            faults.append(str(first_problem(error)))
        except Problem as problem:
            faults.append(str(problem))
    raise InputError(f"{protocol.name}: the task {quote(name)} cannot be titrated: {faults[-1]}")


def _keys(protocol: Protocol, name: str, easier: float) -> dict[str, Any]:
    task = protocol.tasks[name]
    if any(other.response is None for other in protocol.tasks.values()):
        raise Problem("the protocol has trials that are only studied, and in a titration each trial stands alone")
    levels = _levels(protocol, task, easier)
    easiest = levels[-1] if levels else None
    guess, rating = _guess(task, easiest), _rating(task)
    unrated = {"tasks": [name], "skip": [step.label for step in rating]}
    spread = [levels[round(place)] for place in np.linspace(len(levels) - 1, 0, RATED_LEVELS)] if levels else [None]
    each = RATED_LEVELS * RATED_EACH // len(spread)
    blocks: list[dict[str, Any]] = [
        {"name": "rated", "tasks": [name], "level": level, "trials_per_task": each} for level in spread if rating
    ]
    until = {"accuracy": guess + PASS * (1 - guess), "max_repeats": 2, "otherwise": "stop"}
    blocks.append({"name": "easiest", "level": easiest, "trials_per_task": EASIEST_TRIALS, "until": until, **unrated})
    staircases = {}
    if len(levels) > 1:
        blocks.append({"name": "adaptive", "trials_per_task": ADAPTIVE_TRIALS, **unrated})
        thresholds = {"min": levels[0] / 4, "max": levels[-1] * 4, "count": 60, "scale": "log"}
        grids = {"levels": levels, "thresholds": thresholds, "slopes": [1, 2, 4], "lapses": [0.01, 0.05]}
        staircases[STAIRCASE] = {"kind": "quest-plus", "guess": guess, **grids}
    own = {"like": None, "balance": None, "level": STAIRCASE if staircases else easiest}
    return {
        "format": protocol.format,
        "name": f"{protocol.name}-titration-{name}",
        "description": f"A titration of the task {name} of {protocol.name}.",
        "history": "trial",
        "balance": "session",
        "background": protocol.background,
        "words": protocol.words,
        "staircases": staircases,
        "tasks": {name: {**fields_of(task), **own, "steps": _steps(task), "factors": _factors(task)}},
        "timeline": [*_instructions(protocol, name), *({"block": block} for block in blocks)],
    }


def _levels(protocol: Protocol, task: Task, easier: float) -> list[float]:
    """From hard to easy, in equal ratios as far as they can be drawn. Empty for a task with no level."""
    if not (own := list(own_levels(protocol, task))):
        return []
    if min(own) < 0 or max(own) <= 0:
        raise Problem("its levels are not all above 0, so they are no strengths")
    low, high = task.levels.limits()
    high = min(high, max(own) * easier)
    low = max(low, min(level for level in own if level > 0) / _HARDER)
    wanted = (min(max(float(f"{level:.3g}"), low), high) for level in np.geomspace(low, high, _LEVELS))
    return sorted({level for one in wanted if (level := float(task.levels.nearest(one))) > 0})


def _guess(task: Task, level: float | None) -> float:
    if not isinstance(task.response, Choice) or task.response.options:
        raise Problem("its response is no choice among the options of its stimulus")
    stimuli = [variant.task.render(level, seed) for variant in task.variants() for seed in range(2)]
    if not all(stimulus.correct_response for stimulus in stimuli):
        raise Problem("its choice has no right answer")
    if len({one.correct_response for one in stimuli}) < 2 and not task.stimulus.without_replacement:
        raise Problem("at one level the right answer is always the same")
    return math.fsum(1 / len(stimulus.options) for stimulus in stimuli) / len(stimuli)


def _steps(task: Task) -> list[Step]:
    """Those that show a part of the stimulus, the response and its rating."""
    before = takewhile(lambda step: step is not task.response, task.steps)
    kept = [*(step for step in before if isinstance(step, Present)), *filter(None, [task.response]), *_rating(task)]
    labels = {step.label for step in kept}
    return [step.model_copy(update={"hide": tuple(name for name in step.hide if name in labels)}) for step in kept]


def _factors(task: Task) -> dict[str, Factor]:
    """Without what they set in the steps that are left out. One that set nothing else goes too."""
    gone = {step.label for step in task.steps} - {step.label for step in _steps(task)}
    of_those, factors = tuple(f"steps.{label}." for label in gone), {}
    for name, factor in task.factors.items():
        paths = tuple(path for path in factor.set if not path.startswith(of_those))
        if paths or not factor.set:
            factors[name] = factor.model_copy(update={"set": paths})
    return factors


def _rating(task: Task) -> list[Step]:
    return [step for step in task.steps if isinstance(step, Confidence) and not step.name]


def _instructions(protocol: Protocol, name: str) -> Iterator[Say]:
    """Those before the first block, unless they show another task."""
    for step in takewhile(lambda entry: isinstance(entry, BlockStep), protocol.timeline):
        if isinstance(step, Say) and all(example.task == name for example in find_all(step, Example)):
            yield step
