"""The entries of a timeline: blocks, and the ways to order them."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, ValidationError, model_validator

from yoked.core.errors import KeyPath, Problem, no_repeats, quote
from yoked.core.registry import Kind, Spelled
from yoked.core.spec import Name, OneOrMore, Spec, Text, first_problem, unset
from yoked.engine.context import History
from yoked.engine.protocol.clock import Clock
from yoked.engine.protocol.task import Balance, Task
from yoked.engine.steps.base import AnyBlockStep, BlockStep, Rates

MAX_TRIALS = 100_000


class Entry(Kind):
    family = "timeline entry"


AnyEntry = Annotated[Entry | BlockStep, Spelled(Entry.family, BlockStep.family, keyed=True)]
Entries = Annotated[tuple[AnyEntry, ...], OneOrMore()]


class Catch(Spec):
    """Easy trials that check attention. They move no staircase, and stay out of the block's accuracy."""

    trials: int = Field(ge=1, le=MAX_TRIALS)
    """How many are added for each task."""
    level: float
    """Their level."""


class Until(Spec):
    """Repeats a block until enough of its trials are right. A trial with no response is not right."""

    accuracy: float = Field(gt=0, le=1)
    """The share that must be right, from 0 to 1."""
    max_repeats: int = Field(5, ge=1, le=100)
    """The most times that the block runs."""
    say: Text = ""
    """Shown before another try."""
    otherwise: Literal["continue", "stop"] = "continue"
    """What follows if the last try fails too."""


class TestBlock(Spec):
    """A further block, named `test`, of the task that the block's `task_choice` picked."""

    trials: int = Field(ge=1, le=MAX_TRIALS)
    """How many."""
    say: Text = ""
    """Shown first, with `{cue}` for the task. A yoked participant gets its source's task, so do not call it theirs."""


class Block(Entry):
    """Trials of one or more tasks, interleaved at random."""

    kind = "block"

    name: Name | None = None
    """By default its tasks' names."""
    tasks: Annotated[tuple[Name, ...], OneOrMore()] = Field(min_length=1)
    """One task, or a list."""
    trials_per_task: int | None = Field(default=None, ge=1, le=MAX_TRIALS)
    """Catch trials come on top. Tasks with `conditions` need no such number."""
    rounds: int | None = Field(default=None, ge=1, le=MAX_TRIALS, exclude_if=unset)
    """In place of that: how often each task goes through its conditions, factors and levels. By default once."""
    repeats: int = Field(default=1, ge=1, le=MAX_TRIALS)
    """How often it runs. Each run is a block of its own in the log."""
    practice: bool = False
    """Fills the column `practice`."""
    before: tuple[AnyBlockStep, ...] = ()
    """Block steps before each run."""
    after: tuple[AnyBlockStep, ...] = ()
    """Block steps after each run."""
    level: float | None = None
    """One level for all its trials, in place of its tasks' own."""
    feedback: Rates | None = None
    """`{after_correct: …, after_incorrect: …}`, in place of the rates of its tasks' feedback steps."""
    skip: Annotated[tuple[Name, ...], OneOrMore()] = ()
    """Steps of its tasks to leave out, by name or else by kind."""
    same_stimuli: Name | None = None
    """Blocks that give the same name here show the same stimuli, each in an order of its own."""
    test: TestBlock | None = None
    """Adds a block of the chosen task after each run."""
    catch: Catch | None = None
    """Adds catch trials."""
    max_run: dict[Name, PositiveInt] = Field(default_factory=dict, max_length=20, exclude_if=unset)
    """`{column: n}`: the most trials in a row with one value of `correct_response`, `task`, `level`, `catch`, a factor
    or a column of the conditions."""
    until: Until | None = None
    """Repeats the block to a criterion."""
    balance: Balance | None = None
    """Overrides the task's and the protocol's."""
    history: History | None = None
    """How long a model keeps this block's trials. Overrides the protocol's."""
    clock: Clock | None = Field(default=None, exclude_if=lambda clock: clock is None)
    """Starts its trials at set times."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        no_repeats(self.tasks, "tasks")
        if self.trials_per_task and self.rounds:
            raise Problem("give either `trials_per_task` or `rounds`", "rounds")
        if self.until and self.repeats > 1:
            raise Problem("`until` decides how often the block runs; set until.max_repeats instead", "repeats")
        if self.test and (self.until or not any(step.kind == "task_choice" and not step.name for step in self.after)):
            raise Problem("a test block needs a `task_choice` with no name under `after`, and no `until`", "test")
        return self

    @property
    def label(self) -> str:
        return self.name or "+".join(self.tasks)

    @property
    def runs(self) -> int:
        """The most times that the block runs."""
        return self.until.max_repeats if self.until else self.repeats

    def trials_of(self, task: Task) -> int:
        """In one run, catch trials aside."""
        return self.trials_per_task or (self.rounds or 1) * len(task.cells(one_level=self.level is not None))

    def size(self, tasks: Mapping[str, Task]) -> int:
        """The trials of one run, with its test block."""
        own = sum(self.trials_of(tasks[name]) + (self.catch.trials if self.catch else 0) for name in self.tasks)
        return own + (self.test.trials if self.test else 0)


class Ordered(Entry):
    short_form: ClassVar[dict[str, Any]] = {"type": "array"}

    of: tuple[Entries, ...] = Field(min_length=2, max_length=1000)
    """Entries, or lists of entries that stay together."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        return {"of": data} if isinstance(data, list | tuple) else data


class Shuffle(Ordered):
    """Runs its entries in an order drawn from the seed.

    `{block: {…}, vary: {key: [values]}}` stands for that block under each combination of the values.
    """

    kind = "shuffle"
    short_form: ClassVar[dict[str, Any]] = {"type": ["array", "object"]}

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        if not (isinstance(data, dict) and data.keys() & {"block", "vary"}):
            return super().expand(data, folder)
        block, vary = data.get("block"), data.get("vary")
        if data.keys() != {"block", "vary"} or not (isinstance(block, dict) and isinstance(vary, dict) and vary):
            raise Problem("expected just `block: {…}` and `vary: {key: [values]}`")
        for key, values in vary.items():
            if not isinstance(values, list | tuple) or not values:
                raise Problem(f"found {quote(values or None)}; expected a list of values", "vary", key)
        if (count := math.prod(map(len, vary.values()))) not in range(2, 1001):
            raise Problem(f"these make {count:,} block(s); allowed are 2 to 1,000", "vary")
        blocks = []
        for values in itertools.product(*vary.values()):
            try:
                blocks.append(Block.model_validate({**block, **dict(zip(vary, values, strict=True))}, context=folder))
            except ValidationError as error:
                problem = first_problem(error)
                raise problem.under("vary" if problem.path and problem.path[0] in vary else "block") from None
        return {"of": blocks}


class Counterbalance(Ordered):
    """Runs its entries in an order from a balanced Latin square (Williams 1949), by participant number."""

    kind = "counterbalance"

    def order(self, row: int) -> list[int]:
        count = len(self.of)
        first = [(place + 1) // 2 if place % 2 else -place // 2 % count for place in range(count)]
        order = [(entry + row) % count for entry in first]
        # An odd number of entries needs each order reversed too, to balance what follows what.
        return order[::-1] if count % 2 and row // count % 2 else order


class ByGroup(Entry):
    """Runs the entries of the participant's group. A group that is not listed skips it."""

    kind = "by_group"
    short_form: ClassVar[dict[str, Any]] = {"type": "object"}

    of: dict[str, Entries] = Field(min_length=1)
    """`{group: entries}`, which may also stand directly under `by_group`."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        return {"of": data} if isinstance(data, dict) and set(data) != {"of"} else data


def walk(
    entries: Sequence[Entry | BlockStep], path: KeyPath = ("timeline",)
) -> Iterator[tuple[KeyPath, Entry | BlockStep]]:
    """Every entry, of every group, in the order written."""
    for index, entry in enumerate(entries):
        here = (*path, index, entry.kind)
        yield here, entry
        if isinstance(entry, Ordered | ByGroup):
            for key, branch in entry.of.items() if isinstance(entry.of, dict) else enumerate(entry.of):
                yield from walk(branch, (*here, "of", key))
