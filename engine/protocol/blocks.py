"""The entries of a timeline: blocks, and the ways to order them."""

import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PositiveInt, ValidationError, model_validator

from yoked.core.errors import KeyPath, Problem, no_repeats, quote
from yoked.core.registry import Kind, Spelled
from yoked.core.spec import Name, OneOrMore, Spec, Text, first_problem, unset
from yoked.engine.context import History
from yoked.engine.protocol.clock import Clock
from yoked.engine.protocol.task import Balance, Task
from yoked.engine.steps.base import AnyBlockStep, BlockStep, Rates, Row, Step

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
    """Ends a block early at a count, or repeats it to a criterion. A trial with no response is not right."""

    accuracy: float | None = Field(None, gt=0, le=1)
    """A criterion: the share of the block's trials that must be right, from 0 to 1."""
    correct: PositiveInt | None = Field(None, exclude_if=unset)
    """A criterion that ends the block as soon as so many of its trials are right."""
    errors: PositiveInt | None = Field(None, exclude_if=unset)
    """Ends the block as soon as so many are not."""
    last: PositiveInt | None = Field(None, exclude_if=unset)
    """Counts those two among only so many of the latest trials. `{correct: 8, last: 8}` is eight in a row."""
    reversals: PositiveInt | None = Field(None, exclude_if=unset)
    """Ends the block as soon as each of its staircases has reversed so often in it."""
    max_repeats: int = Field(5, ge=1, le=100)
    """The most times that the block runs to meet a criterion. Without `accuracy` the default is 1."""
    say: Text = ""
    """Shown before another try."""
    otherwise: Literal["continue", "stop"] = "continue"
    """What follows if the last try fails too."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not (self.accuracy or self.ends_early):
            raise Problem("give `accuracy`, `correct`, `errors` or `reversals`")
        if self.last and not 1 <= max(self.correct or 0, self.errors or 0) <= self.last:
            raise Problem("this needs `correct` or `errors`, and must be at least as large", "last")
        if not self.accuracy and "max_repeats" not in self.model_fields_set:
            self.__dict__["max_repeats"] = 1
        if not self.is_criterion and (self.max_repeats > 1 or self.say or self.otherwise == "stop"):
            raise Problem("`max_repeats`, `say` and `otherwise` need a criterion: `accuracy` or `correct`")
        return self

    @property
    def is_criterion(self) -> bool:
        return bool(self.accuracy or self.correct)

    @property
    def ends_early(self) -> bool:
        return bool(self.correct or self.errors or self.reversals)

    def _count(self, trials: Sequence[Row], *, right: bool) -> int:
        return _scored(trials)[-(self.last or 0) :].count(right)

    def has_ended(self, trials: Sequence[Row], staircases: Collection[str]) -> bool:
        """After these trials of a block that has those staircases."""
        if self.correct and self._count(trials, right=True) >= self.correct:
            return True
        if self.errors and self._count(trials, right=False) >= self.errors:
            return True
        if not (self.reversals and staircases):
            return False
        reversals = Counter(row["staircase"] for row in trials if row.get("reversal"))
        return all(reversals[name] >= self.reversals for name in staircases)

    def is_met(self, trials: Sequence[Row]) -> bool:
        """By a block that has ended with these trials."""
        scored = _scored(trials)
        is_accurate = sum(scored) / max(len(scored), 1) >= (self.accuracy or 0) - 1e-9
        return is_accurate and self._count(trials, right=True) >= (self.correct or 0)


def _scored(trials: Sequence[Row]) -> list[bool]:
    return [row.get("correct") is True for row in trials if not row["catch"]]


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
    """Ends the block early, or repeats it to a criterion."""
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
        if self.criterion and self.repeats > 1:
            raise Problem("`until` decides how often the block runs; set until.max_repeats instead", "repeats")
        if self.test and (self.until or not any(step.kind == "task_choice" and not step.name for step in self.after)):
            raise Problem("a test block needs a `task_choice` with no name under `after`, and no `until`", "test")
        return self

    @property
    def label(self) -> str:
        return self.name or "+".join(self.tasks)

    @property
    def criterion(self) -> Until | None:
        return self.until if self.until and self.until.is_criterion else None

    @property
    def ends_early(self) -> bool:
        return self.until is not None and self.until.ends_early

    @property
    def runs(self) -> int:
        """The most times that the block runs."""
        return self.criterion.max_repeats if self.criterion else self.repeats

    def steps_of(self, task: Task) -> list[Step]:
        """Those that a trial of this block plays."""
        return [step for step in task.steps if step.label not in self.skip]

    def steps_around(self) -> Iterator[tuple[KeyPath, BlockStep]]:
        """Those before and after its trials, each with its place, such as `("after", 0)`."""
        for key, steps in (("before", self.before), ("after", self.after)):
            for index, step in enumerate(steps):
                yield (key, index), step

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
