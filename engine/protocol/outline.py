"""The keys of a protocol, before they are checked against each other."""

from collections.abc import Iterator
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, Field

from yoked.core.errors import KeyPath, Problem, no_such
from yoked.core.registry import Kind, is_built_in, register
from yoked.core.spec import Byte, ColumnName, Name, OneOrMore, Text, Versioned, find_all
from yoked.engine.context import History
from yoked.engine.protocol.blocks import AnyEntry, Block, walk
from yoked.engine.protocol.built_in import BLOCK_STEPS, ENTRIES, STAIRCASES, STEPS
from yoked.engine.protocol.fields import ParticipantField
from yoked.engine.protocol.ranges import Range
from yoked.engine.protocol.task import Balance, Multiple, Task, staircase_of
from yoked.engine.staircases.base import AnyStaircase
from yoked.engine.steps.base import Tolerance
from yoked.engine.steps.control import Points
from yoked.engine.steps.form import Form
from yoked.engine.steps.trial import Feedback
from yoked.engine.words import complete
from yoked.stimuli.base import Stimulus
from yoked.stimuli.built_in import STIMULI
from yoked.stimuli.kinds.items.pool import ItemPool

MAX_TASKS = 200
Device = Literal["computer", "tablet", "phone"]
T = TypeVar("T")

register(*STIMULI, *STEPS, *BLOCK_STEPS, *STAIRCASES, *ENTRIES)


class Outline(Versioned):
    name: Name
    """Fills the column `protocol`."""
    description: Text = ""
    """A line on what it is for."""
    title: Name | None = None
    """What people online read on the welcome. They are never shown the `name`, which might give the purpose away."""
    minutes: int | None = Field(None, ge=1, le=1000)
    """The length that the welcome states. By default Yoked estimates it."""
    devices: Annotated[tuple[Device, ...], OneOrMore, Field(min_length=1)] = ("computer", "tablet", "phone")
    """On which people online may take part: `computer`, `tablet` or `phone`."""
    history: History = "session"
    """How long a model keeps a trial: for the `session`, the `block` or the `trial`. Instructions always stay."""
    balance: Balance = "session"
    """Over what each task's correct side is balanced: the `session`, each `block`, or `none`. If a task tells its
    outcomes outside practice, the default is `none`, since the sides so far would give away the rest."""
    background: Byte = 0
    """The window's grey level, such as 128 for Gabor patches. A model gets the images alone."""
    size_tolerance: Tolerance | None = None
    """Refuses a display on which an image would miss its `size_deg` by more than this share, which is 0.1 by
    default. Steps may override it."""
    groups: tuple[Name, ...] = Field((), max_length=256)
    """Between-participant groups, assigned in turn by participant number."""
    fields: dict[ColumnName, ParticipantField] = Field(default_factory=dict, max_length=200)
    """Facts about the participant, each logged in a column of its name."""
    cue_colours: dict[Name, tuple[Byte, Byte, Byte]] = Field(default_factory=dict, max_length=100)
    """`{name: [red, green, blue]}`. Each block deals these at random to those of its tasks that have a `cue` step."""
    staircases: dict[Name, AnyStaircase] = Field(default_factory=dict, max_length=100)
    """By name. Tasks that name the same one share its track."""
    tasks: dict[Name, Task] = Field(min_length=1, max_length=MAX_TASKS)
    """By name."""
    timeline: tuple[AnyEntry, ...] = Field(min_length=1)
    """The entries and block steps, in order."""
    words: Annotated[dict[str, Text], AfterValidator(complete)] = Field(default_factory=dict, validate_default=True)
    """Translations of the adapters' own words."""

    def find_all(self, wanted: type[T]) -> Iterator[T]:
        """Every instance of `wanted` in it, also those that only a factor's value brings."""
        return find_all([self, [variant.task for task in self.tasks.values() for variant in task.variants()]], wanted)

    def own_kinds(self) -> list[Kind]:
        """Those of its stimuli, steps and staircases that are not built in."""
        return [kind for kind in self.find_all(Kind) if not is_built_in(type(kind))]

    def item_pools(self) -> list[ItemPool]:
        """Its tables of items and stored sets, each once."""
        return list({id(kind): kind for kind in self.find_all(Kind) if isinstance(kind, ItemPool)}.values())

    def text_columns(self) -> set[str]:
        """Those of its conditions that hold words in some task, and so are logged as text in all."""
        varied = [found for task in self.tasks.values() for found in task.varied_columns()]
        of_tables = {column.name for path, column in varied if path == ("conditions",)}
        return {column.name for _, column in varied if column.type == "text"} & of_tables

    def blocks(self) -> Iterator[tuple[KeyPath, Block]]:
        return ((path, entry) for path, entry in walk(self.timeline) if isinstance(entry, Block))

    def forms(self) -> list[Form]:
        return [entry for _, entry in walk(self.timeline) if isinstance(entry, Form)]

    def told(self, block: Block) -> list[str]:
        """The block's tasks in which a participant learns whether it was right."""
        steps = ((name, step) for name in block.tasks for step in block.steps_of(self.tasks[name]))
        telling = (name for name, step in steps if isinstance(step, Feedback | Points) and step.tells_outcome)
        return list(dict.fromkeys(telling))

    def cued(self, block: Block) -> list[str]:
        """The block's tasks that show a cue."""
        return [name for name in block.tasks if any(step.kind == "cue" for step in self.tasks[name].steps)]

    def limits(self, staircase: str) -> tuple[float, float]:
        """The levels that every stimulus on a staircase, or on its threshold, can draw."""
        limits = [
            variant.task.levels.limits()
            for task in self.tasks.values()
            if any(isinstance(rule, str | Multiple) and staircase_of(rule) == staircase for rule in task.rules())
            for variant in task.variants()
        ] or [(-1e300, 1e300)]
        return max(low for low, _ in limits), min(high for _, high in limits)

    def some_level(self, task: Task) -> float | None:
        """One at which a variant can be drawn."""
        rule = task.rules()[0]
        if isinstance(rule, str | Multiple):
            name = staircase_of(rule)
            return task.levels.nearest(self.staircases[name].track(*self.limits(name)).next())
        return task.levels.nearest(rule.min) if isinstance(rule, Range) else rule

    def example(self, task: str, level: float | None, correct_response: str | None) -> Stimulus:
        """The first stimulus of a task, by seed, that has this correct response."""
        first = self.tasks[task].variants()[0].task
        for seed in range(max(first.stimulus.variants(first.stimulus_level(level)), 64)):
            stimulus = first.render(level, seed)
            if correct_response in (None, stimulus.correct_response):
                return stimulus
        raise Problem(no_such("correct response", correct_response, stimulus.options), "correct_response")
