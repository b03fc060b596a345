"""Warnings about protocols that are valid, but may not measure what their author means.

One that is a `Fault` could only give a wrong result. No new session starts with it, though stored ones still open.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from yoked.core.arguments import argument
from yoked.core.errors import KeyPath, quote
from yoked.core.registry import is_built_in, written_keys
from yoked.engine.protocol.blocks import Block
from yoked.engine.protocol.clock import Clock
from yoked.engine.protocol.conditions import Conditions
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.ranges import Range
from yoked.engine.protocol.task import LevelRule, Multiple, Task
from yoked.engine.protocol.validation import all_steps
from yoked.engine.staircases.base import Following
from yoked.engine.staircases.quest_plus import QuestPlus
from yoked.engine.staircases.up_down import UpDown
from yoked.engine.steps.base import BaseStep
from yoked.engine.steps.block import Estimate, Say
from yoked.engine.steps.response import Choice, Response
from yoked.engine.steps.sample import Sample
from yoked.engine.steps.showing import Showing
from yoked.engine.steps.trial import usual_parts
from yoked.stimuli.base import Stimulus
from yoked.stimuli.kinds.nothing import Nothing
from yoked.stimuli.kinds.word_lists import WordLists

_COUNTABLE_TRIALS = 40
_SUSPECT_MS = 5
_SUSPECT_GAP_MS = 300_000
_RIGHT_ANSWERS = re.compile(r"answer|corr(ect)?_?(ans|resp|key)\w*", re.IGNORECASE)
_SPREADSHEET_ERRORS = ("#NAME?", "#REF!", "#VALUE!", "#DIV/0!", "#NUM!")
_SIGNALS = ("old", "yes", "present", "target", "signal", "seen", "studied")


class Fault(str):
    __slots__ = ()


Warnings = Iterator[tuple[KeyPath, str]]


def warnings(protocol: Protocol) -> Warnings:
    trials: Counter[str] = Counter()
    for _, block in protocol.blocks():
        trials.update({name: block.trials_of(protocol.tasks[name]) * block.repeats for name in block.tasks})
    yield from _of_blocks(protocol, trials)
    yield from _of_steps(protocol)
    yield from _of_tasks(protocol, trials)
    for name in trials:
        task = protocol.tasks[name].variants()[0].task
        stimulus = task.sample(protocol.some_level(task))
        yield from _of_staircases(protocol, name, task, stimulus)
        yield from _of_unseen_images(name, task, stimulus)
        yield from _of_sizes(name, protocol.tasks[name], stimulus)
        yield from _of_colours(protocol, name)
    if "background" not in protocol.model_fields_set and all(
        t.stimulus.kind == "gabor" for t in protocol.tasks.values()
    ):
        yield ("tasks",), "Gabor patches are mid grey, and the window is black. Consider `background: 128`."


def _of_blocks(protocol: Protocol, trials: Counter[str]) -> Warnings:
    measured: set[LevelRule] = set()
    for path, block in protocol.blocks():
        for name in block.tasks:
            task = protocol.tasks[name]
            balance = block.balance or task.balance or protocol.balance
            span = trials[name] if balance == "session" else block.trials_of(task)
            countable = (
                isinstance(task.response, Choice)
                and balance != "none"
                and span <= _COUNTABLE_TRIALS
                and not task.stimulus.without_replacement
                and not isinstance(task.stimulus, Nothing)
            )
            if name in protocol.told(block) and countable and not (block.practice and balance == "session"):
                text = (
                    f"{quote(name)} gives feedback, and its sides are balanced within {span} trials. A model can "
                    "beat chance by counting the answers so far, unless `balance` is `none`."
                )
                yield path, text
            cells, count = len(task.cells()), block.trials_of(task) * block.repeats
            if count % cells and not block.practice and block.level is None:
                text = (
                    f"{count} trials do not divide evenly among the {cells} combinations of {quote(name)}, "
                    "so they are balanced only across blocks."
                )
                if trials[name] < cells:
                    text = f"{quote(name)} has {cells:,} combinations, and a session shows only {trials[name]:,}."
                yield (*path, "trials_per_task"), text
            rule = task.rules()[0]
            if isinstance(rule, Multiple) and rule.staircase not in measured:
                text = (
                    f"{quote(name)} needs the threshold of {quote(rule.staircase)}, which no earlier block "
                    f"measures. That works only with {argument('continue_from')} or {argument('yoke')}."
                )
                yield path, text
        measured.update(rule for name in block.tasks for rule in protocol.tasks[name].rules())
        if (block.history or protocol.history) == "trial" and any(isinstance(s, Estimate) for s in block.after):
            yield path, "with `history: trial`, a model has none of the block's trials when it gives its estimate."
        if block.clock:
            yield from (((*path, "clock"), text) for text in _of_clock(protocol, block, block.clock))


def _of_clock(protocol: Protocol, block: Block, clock: Clock) -> Iterator[str]:
    variants = [variant for name in block.tasks for variant in protocol.tasks[name].variants()]
    if isinstance(clock.every_ms, Range):
        gaps = [clock.every_ms.min]
    elif isinstance(clock.every_ms, tuple):
        gaps = list(clock.every_ms)
    else:
        given = [variant.factors.get(clock.column) for variant in variants] if clock.column else clock.onsets_s or ()
        onsets = [onset for onset in given if isinstance(onset, int | float)]
        gaps = [round(1000 * (later - earlier), 3) for earlier, later in pairwise(onsets) if later > earlier]
    if not gaps:
        return
    gap, needed = min(gaps), min(_time_needed(variant.task, block) for variant in variants)
    if gap < needed:
        yield f"a trial can take {needed:g} ms or more, but the next is due after {gap:g} ms, so it may start late."
    elif clock.onsets_s and gap >= _SUSPECT_GAP_MS:
        yield f"these trials are {gap / 60_000:.0f} minutes or more apart. Onsets are in seconds."


def _time_needed(task: Task, block: Block) -> float:
    """No more than a trial takes if no answer comes. A deadline may run while other screens are up."""
    steps = [step for step in block.steps_of(task) if step.kind != "feedback"]
    shown = sum(getattr(step, "ms", None) or 0 for step in steps)
    return max([shown, *(getattr(step, "deadline_ms", None) or 0 for step in steps)])


def _of_steps(protocol: Protocol) -> Warnings:
    for path, step in all_steps(protocol):
        if isinstance(step, Estimate) and step.scale.probability is None and not step.ordinal:
            yield path, "this scale is no plain share, so it counts as ordinal. Set `probability` or `ordinal: true`."
        for key in ("ms", "deadline_ms"):
            if 0 < (ms := _shortest(protocol, path, step, key)) <= _SUSPECT_MS:
                text = f"{ms:g} ms is less than a frame of most displays. Times are in milliseconds."
                yield (*path, key), Fault(text) if key == "deadline_ms" or ms < 1 else text
        if isinstance(step, Say) and step.keep != "all":
            lost = "text and images" if step.keep == "none" else "images"
            text = f"a model is sent instructions with its next question, so it never gets these {lost}."
            yield (*path, "keep"), text


def _shortest(protocol: Protocol, path: KeyPath, step: BaseStep, key: str) -> float:
    """Of the times above 0 that a key has, in any row of its task's conditions."""
    steps = [step]
    if path[0] == "tasks" and key in written_keys(step):
        steps = [variant.task.steps[int(path[3])] for variant in protocol.tasks[str(path[1])].variants()]
    return min(filter(None, (getattr(one, key, None) for one in steps)), default=0)


def _of_conditions(task: Task, table: Conditions) -> Iterator[str]:
    """An empty cell can be meant, or be what is left of a row of totals."""
    yield from table.read_notes
    for step in task.steps:
        needed = {str(getattr(step, "target", None)): "no right answer"}
        needed[str(written_keys(step).get("ms")).strip("{}")] = f"the default `ms` for its {step.label}"
        for key in ("text", "image") if isinstance(step, Response) else ():
            needed[str(written_keys(step).get(key)).strip("{}")] = f"no {key} in its {step.label}"
        if (text := getattr(step, "text", "")) in table.columns and "text" not in written_keys(step):
            yield f'every trial shows the word {quote(text)}. To show that column, write "{{{text}}}".'
        for column in sorted(needed.keys() & table.columns):
            if empty := [index for index, row in enumerate(table.rows) if not row[column]]:
                more = f", and in {len(empty) - 1:,} more" if len(empty) > 1 else ""
                yield f"{quote(column)} is empty in {table.place(empty[0])}{more}. Such a trial has {needed[column]}."
    targets = {step.target for step in task.steps if isinstance(step, Response)}
    if targets == {None} and isinstance(task.stimulus, Nothing):
        for column in (column for column in table.columns if _RIGHT_ANSWERS.fullmatch(column)):
            yield f"no response is scored. If {quote(column)} holds the right answer, give it `target: {column}`."
    yield from _of_cells(task, table)


def _of_cells(task: Task, table: Conditions) -> Iterator[str]:
    """What a spreadsheet or a slip of the hand leaves in a table."""
    for column in table.columns:
        spellings: dict[str, str] = {}
        for index, cell in enumerate(row[column] for row in table.rows):
            first = spellings.setdefault(cell.casefold(), cell)
            if cell in _SPREADSHEET_ERRORS and task.variants()[0].task.quotes(column):
                yield Fault(f"{quote(column)} holds a spreadsheet's error, {quote(cell)}, in {table.place(index)}.")
                break
            if cell != first and column in (table.factors or ()):
                both = f"{quote(first)} and, in {table.place(index)}, {quote(cell)}"
                yield f"{quote(column)} has {both}. They count as two conditions."
                break


def _of_colours(protocol: Protocol, name: str) -> Warnings:
    variants = protocol.tasks[name].variants()
    for index, step in enumerate(protocol.tasks[name].steps):
        own = (variant.task.steps[index] for variant in variants)
        alone = (one for one in own if isinstance(one, Showing) and not (one.shapes or one.image))
        for colour in dict.fromkeys(colour for one in alone for colour in one.colour):
            if all(abs(channel - protocol.background) <= 1 for channel in colour):
                text = f"{list(colour)} cannot be seen on the `background`. Colours go from 0 to 255."
                yield ("tasks", name, "steps", index, step.kind, "colour"), Fault(text) if max(colour) == 1 else text


def _of_tasks(protocol: Protocol, trials: Counter[str]) -> Warnings:
    decks = {name: hash(task.stimulus.model_dump_json()) for name, task in protocol.tasks.items()}
    each = {name: 1 + sum(isinstance(step, Sample) for step in task.steps) for name, task in protocol.tasks.items()}
    parents = {task.like for task in protocol.tasks.values()}
    for name, task in protocol.tasks.items():
        notes = _of_conditions(task, task.conditions) if task.conditions else ()
        yield from ((("tasks", name, "conditions"), note) for note in notes)
        if name in trials:
            # Tasks with equal stimuli draw on the same items.
            drawn = sum(count * each[other] for other, count in trials.items() if decks[other] == decks[name])
            yield from ((("tasks", name, "stimulus"), text) for text in task.stimulus.warnings(drawn))
            lists = list(task.stimulus.lists) if isinstance(task.stimulus, WordLists) and not task.stimulus.only else []
            if len(lists) == 2 and lists[0].casefold() in _SIGNALS:
                text = f"the second list counts as the signal, so write {quote(lists[1])} before {quote(lists[0])}."
                yield ("tasks", name, "stimulus", "lists"), Fault(text)
        elif name not in parents:
            yield ("tasks", name), "no block uses this task."


def _of_staircases(protocol: Protocol, name: str, task: Task, stimulus: Stimulus) -> Warnings:
    response = task.response
    options = (response.options or stimulus.options) if isinstance(response, Choice) else ()
    for rule in dict.fromkeys(rule for rule in task.rules() if isinstance(rule, str)):
        staircase = protocol.staircases[rule]
        if isinstance(staircase, Following) and staircase.follows is not None:
            continue
        if response is None or not response.is_scored(stimulus):
            text = (
                f"no answer is right or wrong here, so the staircase {quote(rule)} will never move. Give the "
                "response a `target`, or the staircase `follows: OPTION` to find a point of subjective equality."
            )
            yield ("tasks", name, "level"), Fault(text)
        elif isinstance(staircase, QuestPlus) and options and abs(staircase.guess - 1 / len(options)) > 0.01:
            text = (
                f"this is {staircase.guess:g}, but {quote(name)} has {len(options)} options, so a guess is right "
                f"with probability {1 / len(options):.3g}. The threshold will be biased."
            )
            is_meant = "guess" in staircase.model_fields_set
            yield ("staircases", rule, "guess"), text if is_meant else Fault(f"{text} Give `guess`.")
        elif isinstance(staircase, UpDown) and "easier" not in staircase.model_fields_set and _grows_harder(task):
            text = "a larger set is harder, so this staircase would run the wrong way. Give it `easier: lower`."
            yield ("staircases", rule), Fault(text)


def _grows_harder(task: Task) -> bool:
    return task.level_sets is not None and all(path.endswith(".set_size") for path in task.level_sets.set)


def _of_sizes(name: str, task: Task, stimulus: Stimulus) -> Warnings:
    if not all(isinstance(part, str) for part in stimulus.parts.values()):
        return
    for index, step in enumerate(task.steps):
        filled = (variant.task.steps[index] for variant in task.variants())
        if all(isinstance(one, Showing) and one.size_deg and one.has_only_plain_text for one in filled):
            text = "this does nothing to a plain text. Give `size_px` and `canvas_px`, to have it drawn as a picture."
            yield ("tasks", name, "steps", index, step.kind, "size_deg"), text


def _of_unseen_images(name: str, task: Task, stimulus: Stimulus) -> Warnings:
    images = {part for part, content in stimulus.parts.items() if not isinstance(content, str)}
    if not images or (response := task.response) is None:
        return
    usual = usual_parts(stimulus)
    sent = set(usual if response.parts is None else response.parts)
    for step in task.steps[: task.steps.index(response)]:
        if step.label not in response.hide:
            leaves = stimulus.studied if step.kind == "show" and step.keep != "all" else ()
            sent.update(part for part in step.shown_parts() if part not in leaves)
            shows_usual = step.kind in ("opt_out", "delegate", "prediction") and getattr(step, "parts", None) is None
            sent.update(usual if shows_usual or not is_built_in(type(step)) else ())
    if not images & sent:
        text = (
            "a model has no image of the stimulus when it answers, so it can only guess. Name the image in this "
            "step's `parts`, or show it in an earlier step that is not hidden, with `keep: all` if it is for study."
        )
        yield ("tasks", name, "steps", task.steps.index(response), response.kind), text


def model_caveats(protocol: Protocol) -> Iterator[str]:
    """What a test of memory measures in a model, which has no memory but its context."""
    for name, task in protocol.tasks.items():
        if any(draw.back != "0" for draw in task.draws.values()):
            yield f"In {name}, a model can look back at the earlier trials that its `history` keeps. That is no memory."
        if any(getattr(step, "each", None) is not None for step in task.steps):
            yield f"In {name}, a model still has every item of a list when it answers. That tests reading, not memory."
        showing = [step for step in task.steps if step.shown_parts()]
        if not showing:
            continue
        first = task.variants()[0].task
        studied = set(first.sample(protocol.some_level(first)).studied)
        for step in (step for step in showing if studied.intersection(step.shown_parts())):
            if step.keep == "all" or step.kind != "show":
                yield (
                    f"In {name}, a model still has what was studied when it answers. That tests comparison, not memory."
                )
            else:
                yield (
                    f"In {name}, what was studied has left a model's context when it answers, so it can only "
                    "guess. That tests whether its confidence shows this."
                )
