"""Faults that span several parts of a protocol."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from yoked.core.columns import number_text
from yoked.core.errors import KeyPath, Problem, no_repeats, no_such, printable, quote
from yoked.core.spec import find_all
from yoked.engine.protocol.blocks import MAX_TRIALS, Block, ByGroup, Entry, Ordered, walk
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.log_columns import table_columns
from yoked.engine.protocol.task import LevelRule, Multiple, Task, as_number
from yoked.engine.steps.base import BaseStep, BlockStep
from yoked.engine.steps.block import Estimate, Say, TaskChoice
from yoked.engine.steps.trial import Feedback
from yoked.engine.words import names_in
from yoked.stimuli.base import StimulusKind


@contextmanager
def _at(*path: str | int) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise problem.under(*path) from None
    except ValueError as error:  # from a user's kind
        raise Problem(str(error), *path) from error


def check(protocol: Protocol) -> None:
    """Raise `Problem` for the first fault."""
    no_repeats(protocol.groups, "groups")
    for name in protocol.staircases:
        if as_number(name) is not None:
            raise Problem("a staircase's name cannot be a number, as `level` would read it as one", "staircases", name)
    for name, task in protocol.tasks.items():
        _check_task(protocol, name, task)
    twins: dict[str, object] = {}
    for path, entry in walk(protocol.timeline):
        with _at(*path):
            _check_entry(protocol, entry)
            if isinstance(entry, Block) and entry.same_stimuli:
                _check_twin(protocol, entry, twins.setdefault(entry.same_stimuli, _draws(protocol, entry)))
    for group in protocol.groups or [None]:
        most = _most_trials(protocol.timeline, group)
        if not 1 <= most <= MAX_TRIALS:
            whose = f"group {quote(group)}" if group else "the session"
            raise Problem(f"{whose} has {most:,} trials; allowed are 1 to {MAX_TRIALS:,}", "timeline")
    labels = {step.label for _, step in all_steps(protocol)}
    for path, step in all_steps(protocol):
        for name in step.hide:
            if name not in labels:
                raise Problem(no_such("step", name, sorted(labels)), *path, "hide")
        for name in placeholders_in(step):
            if name.startswith("accuracy.") and (task_name := name.partition(".")[2]) not in protocol.tasks:
                raise Problem(f"in {{{printable(name)}}}: {no_such('task', task_name, protocol.tasks)}", *path)
        for index, page in enumerate(step.pages if isinstance(step, Say) else ()):
            if example := page.example:
                with _at(*path, "pages", index, "example"):
                    if example.task not in protocol.tasks:
                        raise Problem(no_such("task", example.task, protocol.tasks), "task")
                    with _at("level"):
                        protocol.tasks[example.task].variants()[0].task.stimulus.check_level(example.level)
                    protocol.example(example.task, example.level, example.correct_response)
    table_columns(protocol)


def all_steps(protocol: Protocol) -> Iterator[tuple[KeyPath, BaseStep]]:
    for name, task in protocol.tasks.items():
        yield from ((("tasks", name, "steps", index, step.kind), step) for index, step in enumerate(task.steps))
    for path, entry in walk(protocol.timeline):
        if isinstance(entry, BlockStep):
            yield path, entry
        elif isinstance(entry, Block):
            for key, steps in (("before", entry.before), ("after", entry.after)):
                yield from (((*path, key, index, step.kind), step) for index, step in enumerate(steps))


def _check_task(protocol: Protocol, name: str, task: Task) -> None:
    for variant in task.variants():
        kind = variant.task.stimulus
        levels = [_check_rule(protocol, name, kind, rule) for rule in task.rules()]
        with _at("tasks", name, "stimulus"):
            examples = kind.examples(levels[0])
        for stimulus in examples:
            if strays := stimulus.properties.keys() - {column.name for column in kind.columns()}:
                message = f"{kind.kind} measures {quote(min(strays))}, but its `columns` does not declare it"
                raise Problem(message, "tasks", name, "stimulus")
            for index, step in enumerate(variant.task.steps):
                with _at("tasks", name, "steps", index, step.kind):
                    step.check(stimulus)
            for part in stimulus.studied:
                if not any(part in step.shown_parts() for step in variant.task.steps):
                    add = f"`- show: {{parts: [{part}], ms: 2000}}`"
                    raise Problem(
                        f"no step shows the part {quote(part)}. Add {add} before the choice.", "tasks", name, "steps"
                    )


def _check_rule(protocol: Protocol, task: str, kind: StimulusKind, rule: LevelRule) -> float | None:
    """Check that every level of a rule can be drawn, and return one of them."""
    with _at("tasks", task, "level"):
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
                f"its {kind.kind} allows {number_text(low)} to {number_text(high)}",
                "staircases",
                name,
                key,
            )
    with _at("staircases", name):
        kind.check_range(*protocol.staircases[name].reach(low, high))
    return kind.nearest(landmarks[0][1] if landmarks else protocol.staircases[name].track(low, high).next())


def _check_entry(protocol: Protocol, entry: Entry | BlockStep) -> None:
    if isinstance(entry, BlockStep) and entry.columns():
        raise Problem(f"{entry.kind} is about a block, so put it under that block's `before` or `after`")
    if isinstance(entry, ByGroup):
        for group in entry.of:
            if group not in protocol.groups:
                raise Problem(no_such("group", group, protocol.groups), "of", group)
    if isinstance(entry, Block):
        _check_block(protocol, entry)


def _check_block(protocol: Protocol, block: Block) -> None:
    for index, name in enumerate(block.tasks):
        if name not in protocol.tasks:
            raise Problem(no_such("task", name, protocol.tasks), "tasks", index)
        for variant in protocol.tasks[name].variants():
            if block.catch:
                with _at("catch", "level"):
                    variant.task.stimulus.check_level(block.catch.level)
            if block.level is not None:
                with _at("level"):
                    variant.task.stimulus.check_level(block.level)
    labels = {step.label for name in block.tasks for step in protocol.tasks[name].steps} - {"choice"}
    for name in block.skip:
        if name not in labels:
            raise Problem(no_such("step that can be skipped", name, sorted(labels)), "skip")
    cued = protocol.cued(block)
    if cued and len(cued) < len(block.tasks):
        raise Problem(f"{quote(cued[0])} has a `cue` step, so every task of this block needs one", "tasks")
    if len(cued) > len(protocol.cue_colours):
        raise Problem(
            f"its tasks show cues, so `cue_colours` needs {len(cued)} colour(s) or more at the top level", "tasks"
        )
    steps_told = (isinstance(step, Feedback) for name in block.tasks for step in protocol.tasks[name].steps)
    if block.feedback and not any(steps_told):
        raise Problem("none of this block's tasks has a `feedback` step", "feedback")
    for key, steps in (("before", block.before), ("after", block.after)):
        for index, step in enumerate(steps):
            if isinstance(step, Estimate) and step.task not in (None, *block.tasks):
                raise Problem(no_such("task in this block", step.task, block.tasks), key, index, step.kind, "task")
            if isinstance(step, Estimate) and "{cue}" in step.question and not (cued and (step.task or step.each_task)):
                raise Problem("{cue} needs tasks with a `cue` step, and `task` or `each_task`", key, index, step.kind)
            if isinstance(step, TaskChoice) and not 2 <= len(block.tasks) <= 9:
                raise Problem("this needs a block of 2 to 9 tasks", key, index, step.kind)
            if isinstance(step, Estimate) and (step.kind == "prediction") != (key == "before"):
                raise Problem(
                    "a `prediction` goes under `before`, and an `estimate` under `after`", key, index, step.kind
                )


def _check_twin(protocol: Protocol, block: Block, first_draws: object) -> None:
    tasks = [protocol.tasks[name] for name in block.tasks]
    if any(step.kind == "difficulty" and step.label not in block.skip for task in tasks for step in task.steps):
        raise Problem("choosing a difficulty would change the stimuli, so skip that step", "same_stimuli")
    if _draws(protocol, block) != first_draws:
        raise Problem("blocks that share this name need the same stimuli, levels and numbers of trials", "same_stimuli")
    if block.level is None and any(isinstance(rule, str | Multiple) for task in tasks for rule in task.rules()):
        raise Problem("a staircase would change the stimuli, so give fixed levels", "same_stimuli")


def _draws(protocol: Protocol, block: Block) -> object:
    tasks = (protocol.tasks[name] for name in block.tasks)
    drawn = [([each.task.stimulus.model_dump() for each in task.variants()], task.rules()) for task in tasks]
    return drawn, block.trials_per_task, block.level, block.catch


def placeholders_in(step: BaseStep) -> Iterator[str]:
    return (name for text in find_all(step, str) for name in names_in(text))


def _most_trials(entries: Sequence[Entry | BlockStep], group: str | None) -> int:
    total = 0
    for entry in entries:
        if isinstance(entry, Block):
            total += entry.size * entry.runs
        elif isinstance(entry, Ordered):
            total += sum(_most_trials(branch, group) for branch in entry.of)
        elif isinstance(entry, ByGroup):
            total += _most_trials(entry.of.get(group or "", ()), group)
    return total
