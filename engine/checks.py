"""Faults that span several parts of a protocol, and advice on designs that are legal but risky."""

import difflib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from yoked.engine.block_steps import Estimate, Say, TaskChoice
from yoked.engine.blocks import MAX_TRIALS, Block, ByGroup, Entry, Ordered, walk
from yoked.engine.columns import block_columns, trial_columns
from yoked.engine.protocol import Protocol
from yoked.engine.step import BaseStep, BlockStep
from yoked.engine.steps import Feedback
from yoked.engine.tally import FIELDS
from yoked.engine.task import LevelRule, Multiple, Task, as_number
from yoked.engine.words import names_in
from yoked.stimuli.base import StimulusKind
from yoked.stimuli.columns import number_text
from yoked.stimuli.errors import KeyPath, Problem, no_repeats, no_such, printable, quote
from yoked.stimuli.spec import find_all


@contextmanager
def _at(*path: str | int) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise problem.under(*path) from None


def check(protocol: Protocol) -> None:
    """Raise `Problem` for the first fault."""
    no_repeats(protocol.groups, "groups")
    for name in protocol.staircases:
        if as_number(name) is not None:
            raise Problem("a staircase's name cannot be a number, as `level` would read it as one", "staircases", name)
    for name, task in protocol.tasks.items():
        _check_task(protocol, name, task)
    for path, entry in walk(protocol.timeline):
        with _at(*path):
            _check_entry(protocol, entry)
    for group in protocol.groups or [None]:
        most = _most_trials(protocol.timeline, group)
        if not 1 <= most <= MAX_TRIALS:
            whose = f"group {quote(group)}" if group else "the session"
            raise Problem(f"{whose} has {most:,} trials; allowed are 1 to {MAX_TRIALS:,}", "timeline")
    labels = {step.label for _, step in _steps(protocol)}
    for path, step in _steps(protocol):
        for name in step.hide:
            if name not in labels:
                raise Problem(no_such("step", name, sorted(labels)), *path, "hide")
        for name in _fields(step):
            if name.startswith("accuracy.") and (task_name := name.partition(".")[2]) not in protocol.tasks:
                raise Problem(f"in {{{printable(name)}}}: {no_such('task', task_name, protocol.tasks)}", *path)
        for index, page in enumerate(step.pages if isinstance(step, Say) else ()):
            if example := page.example:
                with _at(*path, "pages", index, "example"):
                    if example.task not in protocol.tasks:
                        raise Problem(no_such("task", example.task, protocol.tasks), "task")
                    with _at("level"):
                        protocol.tasks[example.task].variants()[0].task.stimulus.check_level(example.level)
                    protocol.example(example.task, example.level, example.answer)
    trial_columns(protocol)
    block_columns(protocol)


def _steps(protocol: Protocol) -> Iterator[tuple[KeyPath, BaseStep]]:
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
        for stimulus in kind.examples(levels[0]):
            for index, step in enumerate(variant.task.steps):
                with _at("tasks", name, "steps", index, step.kind):
                    step.check(stimulus)
            for part in stimulus.studied:
                if not any(part in (getattr(step, "parts", None) or ()) for step in variant.task.steps):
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
    return kind.nearest(landmarks[0][1])


def _check_entry(protocol: Protocol, entry: Entry | BlockStep) -> None:
    if isinstance(entry, BlockStep) and entry.columns():
        raise Problem(f"{entry.kind} is about a block, so put it under that block's `before` or `after`")
    if isinstance(entry, ByGroup):
        for group in entry.of:
            if group not in protocol.groups:
                raise Problem(no_such("group", group, protocol.groups), "of", group)
    if not isinstance(entry, Block):
        return
    for index, name in enumerate(entry.tasks):
        if name not in protocol.tasks:
            raise Problem(no_such("task", name, protocol.tasks), "tasks", index)
        for variant in protocol.tasks[name].variants():
            if entry.catch:
                with _at("catch", "level"):
                    variant.task.stimulus.check_level(entry.catch.level)
            if entry.level is not None:
                with _at("level"):
                    variant.task.stimulus.check_level(entry.level)
    labels = {step.label for name in entry.tasks for step in protocol.tasks[name].steps} - {"choice"}
    for name in entry.skip:
        if name not in labels:
            raise Problem(no_such("step that can be skipped", name, sorted(labels)), "skip")
    if entry.same_stimuli:
        if "difficulty" in labels - set(entry.skip):
            raise Problem("choosing a difficulty would change the stimuli, so skip that step", "same_stimuli")
        twins = [block for _, block in protocol.blocks() if block.same_stimuli == entry.same_stimuli]
        if any(_draws(protocol, block) != _draws(protocol, entry) for block in twins):
            raise Problem(
                "blocks that share this name need the same stimuli, levels and numbers of trials", "same_stimuli"
            )
        if entry.level is None and any(
            isinstance(rule, str | Multiple) for name in entry.tasks for rule in protocol.tasks[name].rules()
        ):
            raise Problem("a staircase would change the stimuli, so give fixed levels", "same_stimuli")
    cued = protocol.cued(entry)
    if cued and len(cued) < len(entry.tasks):
        raise Problem(f"{quote(cued[0])} has a `cue` step, so every task of this block needs one", "tasks")
    if len(cued) > len(protocol.cues):
        raise Problem(f"its tasks show cues, so `cues` needs {len(cued)} colour(s) or more at the top level", "tasks")
    steps_told = (isinstance(step, Feedback) for name in entry.tasks for step in protocol.tasks[name].steps)
    if entry.feedback and not any(steps_told):
        raise Problem("none of this block's tasks has a `feedback` step", "feedback")
    for key, steps in (("before", entry.before), ("after", entry.after)):
        for index, step in enumerate(steps):
            if isinstance(step, Estimate) and step.task not in (None, *entry.tasks):
                raise Problem(no_such("task in this block", step.task, entry.tasks), key, index, step.kind, "task")
            if isinstance(step, Estimate) and "{cue}" in step.question and not (cued and (step.task or step.each_task)):
                raise Problem("{cue} needs tasks with a `cue` step, and `task` or `each_task`", key, index, step.kind)
            if isinstance(step, TaskChoice) and not 2 <= len(entry.tasks) <= 9:
                raise Problem("this needs a block of 2 to 9 tasks", key, index, step.kind)
            if isinstance(step, Estimate) and (step.kind == "prediction") != (key == "before"):
                raise Problem(
                    "a `prediction` goes under `before`, and an `estimate` under `after`", key, index, step.kind
                )


def _draws(protocol: Protocol, block: Block) -> object:
    tasks = (protocol.tasks[name] for name in block.tasks if name in protocol.tasks)
    drawn = [([each.task.stimulus.model_dump() for each in task.variants()], task.rules()) for task in tasks]
    return drawn, block.trials_per_task, block.level, block.catch


def _fields(step: BaseStep) -> Iterator[str]:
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


def advice(protocol: Protocol) -> Iterator[tuple[KeyPath, str]]:
    """Warnings about a protocol that is valid."""
    used: dict[str, int] = {}
    measured: set[LevelRule] = set()
    for _, block in protocol.blocks():
        for name in block.tasks:
            used[name] = used.get(name, 0) + block.trials_per_task * block.repeats
    for path, block in protocol.blocks():
        for name in block.tasks:
            task = protocol.tasks[name]
            balance = block.balance or task.balance or protocol.balance
            span = used[name] if balance == "session" else block.trials_per_task
            told = any(isinstance(step, Feedback) for step in task.steps)
            if (
                told
                and balance != "none"
                and span <= 40
                and not (block.practice and balance == "session")
                and not task.stimulus.without_replacement
            ):
                yield (
                    path,
                    (
                        f"{quote(name)} gives feedback, and its sides are balanced within {span} trials. A model can "
                        "beat chance by counting the answers so far. Consider `balance: none`."
                    ),
                )
            cells = len(task.variants()) * len(task.rules())
            if block.trials_per_task * block.repeats % cells and not block.practice and block.level is None:
                yield (
                    (*path, "trials_per_task"),
                    (
                        f"{block.trials_per_task * block.repeats} trials do not divide evenly "
                        f"among the {cells} combinations of "
                        f"{quote(name)}, so they are balanced only across blocks."
                    ),
                )
            rule = task.rules()[0]
            if isinstance(rule, Multiple) and rule.staircase not in measured:
                yield (
                    path,
                    (
                        f"{quote(name)} needs the threshold of {quote(rule.staircase)}, which no earlier block "
                        "measures. That works only with --continue or --yoke."
                    ),
                )
        measured.update(rule for name in block.tasks for rule in protocol.tasks[name].rules())
        if (block.history or protocol.history) == "trial" and any(isinstance(s, Estimate) for s in block.after):
            yield path, "with `history: trial`, a model has none of the block's trials when it gives its estimate."
    for path, step in _steps(protocol):
        if isinstance(step, Estimate) and step.scale.probability is None and not step.ordinal:
            yield path, "this scale is no plain share, so it counts as ordinal. Set `probability` or `ordinal: true`."
        for name in _fields(step):
            if name not in FIELDS and (near := difflib.get_close_matches(name, FIELDS, 1, 0.8)) and "." not in name:
                yield path, f"{{{name}}} is no field, and is shown as typed. Did you mean {{{near[0]}}}?"
        if isinstance(step, Say) and step.keep != "all":
            lost = "text and images" if step.keep == "none" else "images"
            yield (
                (*path, "keep"),
                f"a model is sent instructions with its next question, so it never gets these {lost}.",
            )
    decks = {name: hash(task.stimulus.model_dump_json()) for name, task in protocol.tasks.items()}
    parents = {task.like for task in protocol.tasks.values()}
    for name, task in protocol.tasks.items():
        if name not in used and name not in parents:
            yield ("tasks", name), "no block uses this task."
        # Tasks with equal stimuli draw on the same items.
        drawn = sum(count for other, count in used.items() if decks[other] == decks[name])
        for note in task.stimulus.advice(drawn) if name in used else ():
            yield ("tasks", name, "stimulus"), note


def model_caveats(protocol: Protocol) -> Iterator[str]:
    """What a test of memory measures in a model, which has no memory but its context."""
    for name, task in protocol.tasks.items():
        levels = [rule for rule in task.rules() if not isinstance(rule, str | Multiple)]
        level = levels[0] if levels else task.stimulus.nearest(task.stimulus.limits()[0])
        studied = (
            {part for stimulus in task.stimulus.examples(level) for part in stimulus.studied}
            if _studies(task)
            else set()
        )
        for step in task.steps:
            if studied.intersection(getattr(step, "parts", None) or ()):
                yield (
                    f"In {name}, a model still has what was studied when it answers. That tests comparison, not memory."
                    if step.keep == "all" or step.kind != "show"
                    else f"In {name}, what was studied has left a model's context when it answers, so it can only "
                    "guess. That tests whether its confidence shows this."
                )


def _studies(task: Task) -> bool:
    return any(getattr(step, "parts", None) for step in task.steps)
