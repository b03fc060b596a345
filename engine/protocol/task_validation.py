"""Faults of one task: its levels, and its steps against what its stimulus really has."""

from collections.abc import Iterator, Sequence

from yoked.core.columns import number_text
from yoked.core.errors import Problem, at_key, no_such, quote
from yoked.engine.protocol.marking import check_markers
from yoked.engine.protocol.outline import Outline
from yoked.engine.protocol.ranges import Range
from yoked.engine.protocol.task import LevelRule, Multiple, Task, Variant
from yoked.engine.staircases.base import Following
from yoked.engine.steps.base import Row
from yoked.engine.steps.response import Choice, Response
from yoked.engine.steps.trial import Fixation, Present, ShowCue
from yoked.stimuli.base import Stimulus


def check_task(protocol: Outline, name: str, task: Task) -> None:
    for variant in task.variants():
        levels = [_check_rule(protocol, name, variant.task, rule) for rule in task.rules()]
        with at_key("tasks", name):
            for case, level in _cases(task, variant.task, levels[0]):
                with at_key("stimulus"):
                    examples = case.stimulus.examples(case.stimulus_level(level))
                measured = {column.name for column in case.stimulus.columns()}
                known = {"level": level, **variant.factors, **dict.fromkeys(f"stim_{name}" for name in measured)}
                for stimulus in examples:
                    if strays := stimulus.properties.keys() - measured:
                        fault = f"measures {quote(min(strays))}, but its `columns` does not declare it"
                        raise Problem(f"{case.stimulus.kind} {fault}", "stimulus")
                    _check_steps(case, stimulus, known)
        _check_followed(protocol, variant, examples)


def _cases(whole: Task, task: Task, level: float | None) -> Iterator[tuple[Task, float | None]]:
    """The task at one level, and at the ends and the middle of each number that changes."""
    if sets := task.level_sets:
        with at_key("level_sets"):
            with at_key("set"):
                for path in sets.set:
                    task.check_path(path)
            cases = [(task.with_values(sample, {}), sample) for sample in sets.samples()]
            with at_key("stimulus_level"):
                for case, _ in cases:
                    case.stimulus.check_level(sets.stimulus_level)
        yield from cases
    else:
        yield task, level
    for name, factor in whole.factors.items():
        for sample in factor.range.samples() if factor.range else ():
            with at_key("factors", name, "range"):
                case = task.with_values(level, dict.fromkeys(factor.set, sample))
                case.stimulus.check_level(case.stimulus_level(level))
            yield case, level


def _check_steps(task: Task, stimulus: Stimulus, known: Row) -> None:
    for index, step in enumerate(task.steps):
        with at_key("steps", index, step.kind):
            step.check(stimulus)
            check_markers(step, task, stimulus)
            if isinstance(step, Response) and step.target:
                if step.target not in (*known, "correct_response"):
                    raise Problem(no_such("column", step.target, [*known, "correct_response"]), "target")
                step.right_answer(
                    known | {f"stim_{key}": value for key, value in stimulus.properties.items()}, stimulus
                )
            if isinstance(step, Present) and step.opens_response:
                _check_open_response(task, index, stimulus)
    for part in (*stimulus.studied, *stimulus.in_turn):
        if not any(part in step.shown_parts() for step in task.steps):
            add = f"`- show: {{parts: [{part}], ms: 2000}}`"
            raise Problem(f"no step shows the part {quote(part)}. Add {add} before the choice.", "steps")


def _check_open_response(task: Task, start: int, stimulus: Stimulus) -> None:
    for step in task.steps[start:]:
        if isinstance(step, Response):
            return
        timed = (
            step.is_timed(stimulus) if isinstance(step, Present) else isinstance(step, Fixation | ShowCue) and step.ms
        )
        if not timed and not isinstance(step, Fixation):
            break
    raise Problem("a response must follow, with only timed screens up to it", "opens_response")


def _check_followed(protocol: Outline, variant: Variant, examples: Sequence[Stimulus]) -> None:
    response = variant.task.response
    for name in (rule for rule in variant.task.rules() if isinstance(rule, str)):
        staircase = protocol.staircases[name]
        if isinstance(staircase, Following) and staircase.follows is not None:
            options = (response.options or examples[0].options) if isinstance(response, Choice) else ()
            if staircase.follows not in options:
                raise Problem(no_such("option", staircase.follows, options), "staircases", name, "follows")


def _check_rule(protocol: Outline, task: str, variant: Task, rule: LevelRule) -> float | None:
    """Check that every level of a rule can be drawn, and return one of them."""
    kind = variant.levels
    with at_key("tasks", task, "level"):
        if isinstance(rule, Range):
            low, high = kind.limits()
            if not low <= rule.min < rule.max <= high:
                raise Problem(f"this range goes beyond the levels allowed, {number_text(low)} to {number_text(high)}")
            kind.check_range(rule.min, rule.max)
            return kind.nearest(rule.min)
        if not isinstance(rule, str | Multiple):
            kind.check_level(rule)
            return rule
        name = rule if isinstance(rule, str) else rule.staircase
        if name not in protocol.staircases:
            raise Problem(no_such("staircase", name, protocol.staircases))
        if not any(name in other.rules() for other in protocol.tasks.values()):
            raise Problem(f"no task has the staircase {quote(name)} as its level, so it has no threshold")
        low, high = kind.limits()
    landmarks = protocol.staircases[name].landmarks()
    for key, level in landmarks:
        if not low <= level <= high:
            raise Problem(
                f"the task {quote(task)} cannot draw level {number_text(level)}; "
                f"its {'level_sets' if variant.level_sets else variant.stimulus.kind} "
                f"allows {number_text(low)} to {number_text(high)}",
                "staircases",
                name,
                key,
            )
    with at_key("staircases", name):
        kind.check_range(*protocol.staircases[name].reach(low, high))
    return kind.nearest(landmarks[0][1] if landmarks else protocol.staircases[name].track(low, high).next())
