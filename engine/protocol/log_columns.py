"""The columns of the tables. They depend on the protocol alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from yoked.core.columns import Column
from yoked.core.errors import KeyPath, Problem, quote
from yoked.engine.protocol.clock import CLOCK_COLUMNS
from yoked.engine.protocol.outline import Outline
from yoked.engine.protocol.task import Task
from yoked.engine.steps.base import BaseStep
from yoked.engine.steps.block import ESTIMATE_COLUMNS
from yoked.engine.steps.form import FORM_COLUMNS
from yoked.engine.steps.rating import CONFIDENCE_COLUMNS
from yoked.engine.steps.response import RESPONSE_COLUMNS
from yoked.engine.steps.sample import Sample
from yoked.engine.steps.trial import CUE_COLUMN, FEEDBACK_COLUMN

Table = Literal["trials", "blocks", "forms"]
IDENTITY = (
    Column("session", "text", "The session's id, which was the name of its folder."),
    Column("protocol", "text", "The protocol's name."),
    Column("participant", "text", "--id, by default the --participant value."),
    Column("visit", "int", "1, counting up with --continue."),
    Column("participant_kind", "text", "human, model or simulated."),
    Column("adapter", "text", "The --participant value."),
    Column("condition", "text", "--label."),
    Column("yoked_to", "text", "The session whose stimuli were shown."),
)
_BLOCK = (
    Column("block", "int", "Counts from 1 through the session."),
    Column("block_name", "text", "The block's name."),
)
_TASK = (Column("task", "text", "The task's name."), Column("practice", "bool", "Whether the block is practice."))
_DESIGN = (
    Column("group", "text", "The between-participant group."),
    Column("pilot", "bool", "Whether the session was a pilot."),
)
_OF_STEPS = {column.name: column for column in (*RESPONSE_COLUMNS, *CONFIDENCE_COLUMNS, FEEDBACK_COLUMN)}


def _of_steps(names: str) -> list[Column]:
    return [_OF_STEPS[name] for name in names.split()]


_TRIAL_CORE = (
    *IDENTITY,
    *_BLOCK,
    Column("trial", "int", "Counts from 1 through the session."),
    *_TASK,
    Column("level", "float", "The level that was shown."),
    Column("stimulus_seed", "int", "With the stimulus's parameters and the level, this fixes the stimulus."),
    Column("stimulus_sha256", "text", "The hash of what was shown."),
    Column("correct_response", "text", "The right option, number or text."),
    *_of_steps("response correct status rt_ms attempts"),
    Column(
        "repeated", "bool", "Whether a pause or a resume made a person see part of the trial twice, or finish it later."
    ),
    *_of_steps("answered_by confidence confidence_unit confidence_p confidence_status confidence_rt_ms"),
    *_of_steps("token_confidence token_response option_mass feedback"),
)
_TRIAL_END = (
    Column("context_words", "int", "The words of earlier screens and replies that a model would still have."),
    Column("n_options", "int", "How many options the stimulus had."),
    *_of_steps("token_top_confidence token_entropy token_after_reasoning confidence_mass"),
    *_of_steps("route route_confidence cost_usd confidence_cost_usd"),
    Column("onset_ms", "float", "When the stimulus appeared to a person, from the session's start."),
    Column("duration_ms", "float", "How long it really stayed. If the next trial replaced it, only the events say."),
    Column("dropped_frames", "int", "Refreshes missed on the trial's timed screens. Empty without vsync."),
    Column("size_deg", "float", "The image's width in degrees, if the monitor's width and distance are known."),
    Column("staircase", "text", "The staircase that set the level, or whose threshold did."),
    Column("reversal", "bool", "Whether this answer reversed an up-down staircase."),
    Column("staircase_threshold", "float", "The threshold of which the level is a multiple."),
    Column("threshold_times", "float", "That multiple, as asked for."),
    Column("catch", "bool", "Whether this is a catch trial."),
    *_DESIGN,
    *_of_steps("read_as confidence_read_as"),
    Column("other_cost_usd", "float", "What the trial's other questions cost."),
    Column("focus_losses", "int", "In a browser: how often the page lost the focus or was hidden during the trial."),
    Column("fullscreen_exits", "int", "In a browser: how often the full screen was left."),
    Column("resizes", "int", "In a browser: how often the window's size or zoom changed."),
    *_of_steps("thinking_tokens model_thought confidence_thinking_tokens confidence_model_thought"),
    Column("yoke_match", "text", "When yoked, what is as the source had it: pixels, item, or level (and side)."),
    Column("imported_trial", "int", "When yoked to an import, the number of the trial there."),
    Column(
        "overrun_ms",
        "float",
        "The most by which a timed screen or frame stayed too long, or the window stalled as an answer or a deadline "
        "came. 0 if within a refresh.",
    ),
    Column("late_ms", "float", "How long after its set time, or the trial before, it began. 0 if within a refresh."),
)
_BLOCK_CORE = (
    *IDENTITY,
    *_BLOCK,
    *_TASK,
    Column("trials", "int", "Trials of the task in the block, catch trials aside."),
    Column("trials_ok", "int", "Those with a valid response."),
    Column("accuracy", "float", "The share of those that was right."),
    Column("mean_level", "float", "The mean level of the trials."),
    Column("mean_confidence_unit", "float", "The mean of confidence_unit."),
    *ESTIMATE_COLUMNS,
)
_BLOCK_END = (
    Column("catch_accuracy", "float", "The share of the catch trials that was right."),
    Column("passed", "bool", "Whether this participant met the block's `until` criterion."),
    Column("passed_followed", "bool", "The outcome that the session followed: the source's, when yoked."),
    *_DESIGN,
    Column("other_cost_usd", "float", "What the questions around the block cost, in the row of its first task."),
)
_POINTS = (
    Column("points", "float", "What all the trial's steps won or lost."),
    Column("points_total", "float", "The session's points so far, practice aside."),
)
_FOLLOWED = Column("chosen_followed", "bool", "Whether the test block had this task: the source's choice, when yoked.")
_ENDED = Column("ended_block", "bool", "Whether `until` ended the block at this trial: the source's, when yoked.")
SOMETIMES = (_ENDED, *_POINTS, CUE_COLUMN, _FOLLOWED, *CLOCK_COLUMNS)
"""The columns that come with a step that pays, with cues, with a test block, and with a clock."""
CORE = {"trials": (*_TRIAL_CORE, *_TRIAL_END), "blocks": (*_BLOCK_CORE, *_BLOCK_END)}
"""The columns that every protocol has."""


class TableLayout(NamedTuple):
    """One table of a protocol."""

    columns: tuple[Column, ...]
    clashes: Mapping[str, Problem]
    """The names that two different columns have. A stored session may have such, and no new one."""


class _Table:
    def __init__(self, core: Sequence[Column], end: Sequence[Column], open_to_steps: Iterable[Column]) -> None:
        self._columns = {column.name: column for column in core}
        self._end = {column.name: column for column in end}
        self._owners = dict.fromkeys([*self._columns, *self._end], "Yoked")
        self._owners.update({column.name: "step" for column in open_to_steps})
        self._clashes: dict[str, Problem] = {}

    def add(self, column: Column, owner: str, path: KeyPath) -> None:
        """Several tasks may share a column, if it means the same in each."""
        known = self._end.get(column.name) or self._columns.setdefault(column.name, column)
        if self._owners.setdefault(column.name, owner) != owner or known.type != column.type:
            mend = "Choose another name."
            if path[2:] == ("conditions",):
                mend = f"Give it another name here, with `rename: {{{column.name}: my_{column.name}}}`."
            fault = f"the column {quote(column.name)} is already used for something else. {mend}"
            self._clashes.setdefault(column.name, Problem(fault, *path))

    def add_steps(self, steps: Iterable[tuple[KeyPath, BaseStep, Sequence[str]]]) -> None:
        """Add steps that fill the same rows, each with the tasks whose rows it fills."""
        filled: set[tuple[str, str]] = set()
        for path, step, tasks in steps:
            for column in _prefixed(step.columns(), step.column("")):
                if any((task, column.name) in filled for task in tasks):
                    fault = f"an earlier step already fills {quote(column.name)}. Give this one its own `name`."
                    self._clashes.setdefault(column.name, Problem(fault, *path))
                filled.update((task, column.name) for task in tasks)
                self.add(column, "step", path)

    def finish(self, protocol: Outline) -> TableLayout:
        for name, field in protocol.fields.items():
            self.add(field.column(name), "field", ("fields", name))
        fields = [self._columns.pop(name) for name in protocol.fields if name not in self._clashes]
        return TableLayout((*self._columns.values(), *self._end.values(), *fields), self._clashes)


def _prefixed(columns: Iterable[Column], prefix: str) -> list[Column]:
    return [replace(column, name=prefix + column.name) for column in columns]


def _own_columns(task: Task) -> tuple[object, ...]:
    """The same for variants that need the same columns, as nearly all rows of a long table do."""
    return tuple(task.stimulus.columns()), *((step.name, step.column_names) for step in task.steps)


def _trial_layout(protocol: Outline) -> TableLayout:
    every = ((name, variant.task) for name, task in protocol.tasks.items() for variant in task.variants())
    variants = list({(name, *_own_columns(task)): (name, task) for name, task in every}.values())
    table = _Table(_TRIAL_CORE, _TRIAL_END, _OF_STEPS.values())
    for name, task in variants:
        for column in _prefixed(task.stimulus.columns(), "stim_"):
            table.add(column, "stimulus", ("tasks", name, "stimulus"))
    for name, task in variants:
        table.add_steps((("tasks", name, "steps", index), step, [name]) for index, step in enumerate(task.steps))
        for step in (step for step in task.steps if isinstance(step, Sample)):
            for column in _prefixed(task.stimulus.columns(), step.column("sample_stim_")):
                table.add(column, "stimulus", ("tasks", name, "stimulus"))
    for name in (name for name, task in variants if any(step.pays for step in task.steps)):
        for column in _POINTS:
            table.add(column, "Yoked", ("tasks", name, "steps"))
    texts = protocol.text_columns()
    for name, task in protocol.tasks.items():
        for path, column in task.varied_columns():
            table.add(
                replace(column, type="text") if column.name in texts else column, "factor", ("tasks", name, *path)
            )
    for path, block in protocol.blocks():
        for column in CLOCK_COLUMNS if block.clock else ():
            table.add(column, "Yoked", (*path, "clock"))
        if block.ends_early:
            table.add(_ENDED, "Yoked", (*path, "until"))
    return table.finish(protocol)


def _block_layout(protocol: Outline) -> TableLayout:
    table = _Table(_BLOCK_CORE, _BLOCK_END, ESTIMATE_COLUMNS)
    for path, block in protocol.blocks():
        table.add_steps(
            ((*path, *place), step, [task] if (task := getattr(step, "task", None)) else block.tasks)
            for place, step in block.steps_around()
        )
        if protocol.cued(block):
            table.add(CUE_COLUMN, "Yoked", path)
        if block.test:
            table.add(_FOLLOWED, "Yoked", path)
    return table.finish(protocol)


def layouts(protocol: Outline) -> dict[Table, TableLayout]:
    """Of every table that a session writes. Only a protocol with forms has a third."""
    tables: dict[Table, TableLayout] = {"trials": _trial_layout(protocol), "blocks": _block_layout(protocol)}
    if any(item.name for form in protocol.forms() for item in form.items):
        tables["forms"] = TableLayout((*IDENTITY, *_DESIGN, *FORM_COLUMNS), {})
    return tables


def table_columns(protocol: Outline) -> dict[Table, tuple[Column, ...]]:
    return {table: layout.columns for table, layout in layouts(protocol).items()}
