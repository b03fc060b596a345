"""Faults of one task: its levels, and its steps against what its stimulus really has."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from yoked.core.columns import number_text
from yoked.core.errors import Problem, at_key, no_such, quote
from yoked.engine.protocol.draws import draw_all, in_turn, logged_draws
from yoked.engine.protocol.marking import check_markers
from yoked.engine.protocol.outline import Outline
from yoked.engine.protocol.ranges import Range
from yoked.engine.protocol.task import LevelRule, Multiple, Task, Variant, staircase_of
from yoked.engine.staircases.base import Following
from yoked.engine.steps.base import Row
from yoked.engine.steps.control import offers_difficulty
from yoked.engine.steps.response import Choice, Response
from yoked.engine.steps.sample import check_samples
from yoked.engine.steps.trial import Fixation, Present, ShowCue
from yoked.stimuli.base import Stimulus
from yoked.stimuli.picture import Picture

_FARTHEST = 1e9
_Shown = dict[tuple[str, float | None], Sequence[Stimulus]]


def check_task(protocol: Outline, name: str, task: Task) -> None:
    shown: _Shown = {}
    for variant in task.variants():
        try:
            _check_variant(protocol, name, variant, shown)
        except Problem as problem:
            raise Problem(f"{variant.place}: {problem}" if variant.place else str(problem), *problem.path) from None


def _check_variant(protocol: Outline, name: str, variant: Variant, shown: _Shown) -> None:
    task = protocol.tasks[name]
    levels = [_check_rule(protocol, name, variant.task, rule) for rule in variant.task.rules()]
    with at_key("tasks", name):
        for case, level, drawn in _cases(protocol, name, variant, levels[0]):
            is_shared = case.stimulus is task.stimulus
            key = ("" if is_shared else case.stimulus.model_dump_json(), case.stimulus_level(level))
            if key not in shown:
                with at_key("stimulus"):
                    shown[key] = [_outline(one) for one in case.stimulus.examples(case.stimulus_level(level))]
            measured = {column.name for column in case.stimulus.columns()}
            known = {"level": level, **variant.factors, **drawn, **dict.fromkeys(f"stim_{name}" for name in measured)}
            for stimulus in shown[key]:
                if strays := stimulus.properties.keys() - measured:
                    fault = f"measures {quote(min(strays))}, but its `columns` does not declare it"
                    raise Problem(f"{case.stimulus.kind} {fault}", "stimulus")
                _check_steps(case, stimulus, known)
    _check_followed(protocol, variant, shown[key])


def _outline(stimulus: Stimulus) -> Stimulus:
    """Without its pictures, of which a long table would keep thousands."""
    parts = {name: "" if isinstance(part, Picture) else part for name, part in stimulus.parts.items()}
    return replace(stimulus, parts=parts)


def _cases(
    protocol: Outline, name: str, variant: Variant, level: float | None
) -> Iterator[tuple[Task, float | None, Row]]:
    """The task at one level, at the ends and the middle of each number that changes, and with each entry of a draw."""
    whole, task = protocol.tasks[name], variant.task

    def case_at(level: float | None, ranges: Mapping[str, float], turn: int = 0) -> tuple[Task, float | None, Row]:
        drawn = draw_all(whole.draws, {**variant.factors, **ranges, "level": level}, None, in_turn(turn))
        return task.with_values(level, {**ranges, **drawn}), level, logged_draws(drawn)

    if task.quotes("level") and offers_difficulty(task.steps):
        raise Problem("`difficulty` changes the level within a trial, so it cannot go with {level}", "steps")
    if sets := task.level_sets:
        with at_key("level_sets"):
            with at_key("set"):
                if not (sets.set or task.quotes("level")):
                    raise Problem("name the keys that get the level here, or write {level} in them")
                for path in sets.set:
                    task.check_path(path)
            cases = [case_at(sample, {}) for sample in sets.samples()]
            with at_key("stimulus_level"):
                for case, _, _ in cases:
                    case.stimulus.check_level(sets.stimulus_level)
        yield from cases
    else:
        for one in _levels_shown(protocol, name, task) if task.quotes("level") else [level]:
            try:
                yield case_at(one, {})
            except Problem as problem:
                mend = ". Give its staircase a `min` and a `max`." if abs(one or 0) == _FARTHEST else ""
                raise Problem(f"{problem}{mend}", *problem.path) from None
    for factor_name, factor in whole.factors.items():
        for sample in factor.range.samples() if factor.range else ():
            with at_key("factors", factor_name, "range"):
                found = case_at(level, {factor_name: sample})
                found[0].stimulus.check_level(found[0].stimulus_level(level))
            yield found
    if variant is whole.variants()[0]:
        for turn in range(1, max((len(draw.pool) for draw in whole.draws.values()), default=0)):
            yield case_at(level, {}, turn)


def _levels_shown(protocol: Outline, name: str, task: Task) -> Iterator[float]:
    """Each fixed one, and the ends of any that moves."""
    for rule in task.rules():
        if isinstance(rule, str | Multiple):
            ends = protocol.staircases[staircase_of(rule)].reach(*task.levels.limits())
            yield from (task.levels.nearest(min(max(end, -_FARTHEST), _FARTHEST)) for end in ends)
        elif rule is not None:
            yield from rule.samples() if isinstance(rule, Range) else [rule]
    for _, block in protocol.blocks():
        own = [block.level, block.catch.level if block.catch else None] if name in block.tasks else []
        yield from (level for level in own if level is not None)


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
    check_samples(task.steps, task.stimulus, stimulus, has_own_level=task.level is not None and not task.level_sets)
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
        name = staircase_of(rule)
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
