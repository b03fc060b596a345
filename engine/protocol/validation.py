"""Faults that span several parts of a protocol."""

from collections.abc import Iterator, Sequence
from typing import Any

from yoked.core.errors import KeyPath, Problem, at_key, no_repeats, no_such, printable, quote
from yoked.core.registry import is_built_in, is_recorded
from yoked.core.spec import find_all
from yoked.engine.protocol.blocks import MAX_TRIALS, Block, ByGroup, Entry, Ordered, walk
from yoked.engine.protocol.factors import as_number
from yoked.engine.protocol.log_columns import layouts
from yoked.engine.protocol.marking import check_markers
from yoked.engine.protocol.outline import Outline
from yoked.engine.protocol.ranges import Range
from yoked.engine.protocol.task import Multiple, Task
from yoked.engine.protocol.task_validation import check_task
from yoked.engine.protocol.templates import quoted_in, unknown_name
from yoked.engine.staircases.quest_plus import QuestPlus
from yoked.engine.steps.base import BaseStep, BlockStep
from yoked.engine.steps.block import Estimate, Example, Say, TaskChoice
from yoked.engine.steps.control import offers_difficulty
from yoked.engine.steps.form import FAILED_CHECKS, Form
from yoked.engine.steps.response import Response
from yoked.engine.steps.tally import OF_A_TRIAL, PLACEHOLDERS
from yoked.engine.steps.trial import Feedback
from yoked.engine.words import names_in
from yoked.stimuli.kinds.nothing import Nothing


def check(protocol: Outline) -> None:
    """Raise `Problem` for the first fault."""
    no_repeats(protocol.groups, "groups")
    for name in protocol.staircases:
        if as_number(name) is not None:
            raise Problem("a staircase's name cannot be a number, as `level` would read it as one", "staircases", name)
    for name, task in protocol.tasks.items():
        check_task(protocol, name, task)
    twins: dict[str, object] = {}
    for path, entry in walk(protocol.timeline):
        with at_key(*path):
            _check_entry(protocol, entry)
            if isinstance(entry, Block) and entry.same_stimuli:
                _check_twin(protocol, entry, twins.setdefault(entry.same_stimuli, _draws(protocol, entry)))
    for group in protocol.groups or [None]:
        most = _most_trials(protocol, protocol.timeline, group)
        if not 1 <= most <= MAX_TRIALS:
            whose = f"group {quote(group)}" if group else "the session"
            raise Problem(f"{whose} has {most:,} trials; allowed are 1 to {MAX_TRIALS:,}", "timeline")
    labels = {step.label for _, step in all_steps(protocol)}
    for path, step in all_steps(protocol):
        if isinstance(step, BlockStep):
            with at_key(*path):
                check_markers(step)
        for name in step.hide:
            if name not in labels:
                raise Problem(no_such("step", name, sorted(labels)), *path, "hide")
        for name in (name for text in find_all(step, str) for name in names_in(text)):
            if name.startswith("accuracy.") and (task_name := name.partition(".")[2]) not in protocol.tasks:
                raise Problem(f"in {{{printable(name)}}}: {no_such('task', task_name, protocol.tasks)}", *path)
        for index, page in enumerate(step.pages if isinstance(step, Say) else ()):
            if example := page.example:
                with at_key(*path, "pages", index, "example"):
                    _check_example(protocol, example)
    _check_consent(protocol)
    if not is_recorded():  # a stored session may use a name that Yoked has taken since
        check_names(protocol)
        _check_placeholders(protocol)


def _check_example(protocol: Outline, example: Example) -> None:
    if not (task := protocol.tasks.get(example.task)):
        raise Problem(no_such("task", example.task, protocol.tasks), "task")
    if isinstance(task.stimulus, Nothing):
        raise Problem("this task has no `stimulus` to show. Give the page an `image`.", "task")
    with at_key("level"):
        task.variants()[0].task.levels.check_level(example.level)
    protocol.example(example.task, example.level, example.correct_response)


def _check_placeholders(protocol: Outline) -> None:
    """Of the texts outside trials. A task has checked its own, and a form may come from someone else's file."""
    texts: list[tuple[KeyPath, Any, Sequence[str]]] = []
    for path, step in all_steps(protocol):
        if isinstance(step, BlockStep) and is_built_in(type(step)) and not isinstance(step, Form):
            own = step.model_dump(include={"text": True, "question": True, "pages": {"__all__": {"text"}}})
            texts.append((path, own, step.placeholders))
    for path, block in protocol.blocks():
        texts.append((path, block.model_dump(include={"until": {"say"}, "test": {"say"}}), ()))
    for path, keys, more in texts:
        allowed = [name for name in (*PLACEHOLDERS, *more) if name not in OF_A_TRIAL]
        for below, name in quoted_in(keys):
            if name and name not in allowed:
                raise Problem(unknown_name(name, allowed, "placeholder outside a trial"), *path, *below)


def check_names(protocol: Outline) -> None:
    """Refuse two columns of one name. A form's answers join the trials in an analysis, so they count too."""
    tables = layouts(protocol)
    for layout in tables.values():
        for clash in layout.clashes.values():
            raise clash
    taken = {column.name for column in tables["trials"].columns}
    forms = [(path, entry) for path, entry in walk(protocol.timeline) if isinstance(entry, Form)]
    for path, form in forms:
        for name in form.names():
            if name in taken:
                raise Problem(f"the name {quote(name)} is already used for something else. Choose another.", *path)
            taken.add(name)
    for path, form in forms:
        if FAILED_CHECKS in taken and any(item.expect is not None for item in form.items):
            fault = f"its attention checks are counted in the column {quote(FAILED_CHECKS)}. Give yours another name."
            raise Problem(fault, *path)


def _check_consent(protocol: Outline) -> None:
    has_asked = False
    for path, entry in walk(protocol.timeline):
        if isinstance(entry, Form):
            if entry.asks_consent and (has_asked or len(path) > 3):
                raise Problem("consent must come before any block or other form, and for every group alike", *path)
            asking = [item.type == "consent" for item in entry.items if item.type != "info"]
            if asking != sorted(asking, reverse=True):
                raise Problem("consent must come before the form's other questions", *path, "items")
        has_asked |= isinstance(entry, Block | Form)


def all_steps(protocol: Outline) -> Iterator[tuple[KeyPath, BaseStep]]:
    for name, task in protocol.tasks.items():
        yield from ((("tasks", name, "steps", index, step.kind), step) for index, step in enumerate(task.steps))
    for path, entry in walk(protocol.timeline):
        if isinstance(entry, BlockStep):
            yield path, entry
        elif isinstance(entry, Block):
            yield from (((*path, *place, step.kind), step) for place, step in entry.steps_around())


def _check_entry(protocol: Outline, entry: Entry | BlockStep) -> None:
    if isinstance(entry, BlockStep) and entry.columns():
        raise Problem(f"{entry.kind} is about a block, so put it under that block's `before` or `after`")
    if isinstance(entry, ByGroup):
        for group in entry.of:
            if group not in protocol.groups:
                raise Problem(no_such("group", group, protocol.groups), "of", group)
    if isinstance(entry, Block):
        _check_block(protocol, entry)


def _check_block(protocol: Outline, block: Block) -> None:
    for index, name in enumerate(block.tasks):
        if name not in protocol.tasks:
            raise Problem(no_such("task", name, protocol.tasks), "tasks", index)
        if not (block.trials_per_task or block.rounds or protocol.tasks[name].conditions):
            raise Problem("this key is required, unless each task has `conditions`", "trials_per_task")
        for variant in protocol.tasks[name].variants():
            if block.catch:
                with at_key("catch", "level"):
                    variant.task.levels.check_level(block.catch.level)
            if block.level is not None:
                with at_key("level"):
                    variant.task.levels.check_level(block.level)
    labels = {step.label for name in block.tasks for step in protocol.tasks[name].steps if not _is_main(step)}
    for name in block.skip:
        if name not in labels:
            raise Problem(no_such("step that can be skipped", name, sorted(labels)), "skip")
    if block.clock and isinstance(block.clock.onsets_s, tuple):
        with at_key("clock"):
            trials = block.size(protocol.tasks) - (block.test.trials if block.test else 0)
            block.clock.listed_ms(block.clock.onsets_s, trials)
    if block.until and block.until.reversals:
        rules = [rule for name in block.tasks for rule in protocol.tasks[name].rules() if block.level is None]
        staircases = [protocol.staircases[rule] for rule in rules if isinstance(rule, str)]
        if not staircases or any(isinstance(staircase, QuestPlus) for staircase in staircases):
            raise Problem("this needs a block whose staircases can reverse, as `up-down` does", "until", "reversals")
    with at_key("max_run"):
        _check_runs([protocol.tasks[name] for name in block.tasks], block)
    if block.clock and block.clock.column:
        with at_key("clock", "onsets_s"):
            _check_onsets(protocol.tasks[block.tasks[0]], block, block.clock.column)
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
    for place, step in block.steps_around():
        if isinstance(step, Form):
            raise Problem("a form is about the participant, so put it in the timeline itself", *place)
        if isinstance(step, TaskChoice) and not 2 <= len(block.tasks) <= 9:
            raise Problem("this needs a block of 2 to 9 tasks", *place, step.kind)
        if isinstance(step, Estimate):
            with at_key(*place, step.kind):
                _check_estimate(step, block, has_cues=bool(cued), is_before=place[0] == "before")


def _check_estimate(step: Estimate, block: Block, *, has_cues: bool, is_before: bool) -> None:
    if step.task not in (None, *block.tasks):
        raise Problem(no_such("task in this block", step.task, block.tasks), "task")
    if "{cue}" in step.question and not (has_cues and (step.task or step.each_task)):
        raise Problem("{cue} needs tasks with a `cue` step, and `task` or `each_task`")
    if (step.kind == "prediction") != is_before:
        raise Problem("a `prediction` goes under `before`, and an `estimate` under `after`")


def _check_onsets(task: Task, block: Block, column: str) -> None:
    if not task.conditions or column not in task.conditions.columns:
        raise Problem(no_such("column of conditions", column, task.conditions.columns if task.conditions else ()))
    if task.conditions.order == "shuffled" or len(block.tasks) > 1 or block.catch:
        raise Problem("onsets in a column need one task, conditions with `order: as-written`, and no catch trials")
    if (trials := block.trials_of(task)) > (rows := len(task.conditions.round)):
        raise Problem(f"found {rows:,} onsets for {trials:,} trials. For several runs, give the block `repeats`.")


def _check_runs(tasks: Sequence[Task], block: Block) -> None:
    """The order is settled before the block begins, so only what is known by then can be limited."""
    planned = {name: None for task in tasks for name in task.planned_columns()}
    for name in block.max_run:
        if name not in ("task", "catch", "level", "correct_response", *planned):
            raise Problem(no_such("column that is planned ahead", name, ["correct_response", "task", *planned]), name)
        for task in tasks:
            if task.conditions and task.conditions.order != "shuffled":
                raise Problem(f"this would change the order of conditions that are {task.conditions.order}")
            target = task.response and task.response.target
            is_planned = target in (None, "correct_response", *planned) and not task.stimulus.without_replacement
            if name == "correct_response" and not (is_planned or target in planned):
                raise Problem("the right answer is only drawn in the trial, so its runs cannot be planned", name)
            is_fixed = block.level is not None or not any(isinstance(rule, Range) for rule in task.rules())
            if name == "level" and not is_fixed:
                raise Problem("the level is only drawn in the trial, so its runs cannot be planned", name)


def _is_main(step: BaseStep) -> bool:
    return isinstance(step, Response) and step.name is None


def _check_twin(protocol: Outline, block: Block, first_draws: object) -> None:
    tasks = [protocol.tasks[name] for name in block.tasks]
    if any(offers_difficulty(block.steps_of(task)) for task in tasks):
        raise Problem("choosing a difficulty would change the stimuli, so skip that step", "same_stimuli")
    if _draws(protocol, block) != first_draws:
        raise Problem("blocks that share this name need the same stimuli, levels and numbers of trials", "same_stimuli")
    if block.level is None and any(isinstance(rule, str | Multiple) for task in tasks for rule in task.rules()):
        raise Problem("a staircase would change the stimuli, so give fixed levels", "same_stimuli")


def _draws(protocol: Outline, block: Block) -> object:
    tasks = [protocol.tasks[name] for name in block.tasks]
    drawn = [([each.task.stimulus.model_dump() for each in task.variants()], task.rules()) for task in tasks]
    tables = [task.model_dump(include={"conditions": {"rows", "weight", "order"}, "draws": True}) for task in tasks]
    return drawn, tables, list(map(block.trials_of, tasks)), block.level, block.catch


def _most_trials(protocol: Outline, entries: Sequence[Entry | BlockStep], group: str | None) -> int:
    total = 0
    for entry in entries:
        if isinstance(entry, Block):
            total += entry.size(protocol.tasks) * entry.runs
        elif isinstance(entry, Ordered):
            total += sum(_most_trials(protocol, branch, group) for branch in entry.of)
        elif isinstance(entry, ByGroup):
            total += _most_trials(protocol, entry.of.get(group or "", ()), group)
    return total
