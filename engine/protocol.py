"""The protocol: everything that a session does, as data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from yoked.engine import block_steps, control_steps, quest_plus  # noqa: F401 (they register their kinds)
from yoked.engine.blocks import AnyEntry, Block, walk
from yoked.engine.context import History
from yoked.engine.fields import ParticipantField
from yoked.engine.staircases import AnyStaircase
from yoked.engine.task import Balance, Multiple, Task
from yoked.engine.words import complete
from yoked.stimuli.base import Stimulus
from yoked.stimuli.errors import KeyPath, Problem, no_such
from yoked.stimuli.kinds import Kind, is_built_in
from yoked.stimuli.spec import Byte, ColumnName, Name, Text, Versioned, find_all


class Protocol(Versioned):
    """An experiment. Build one in Python, or read one with `yoked.load`."""

    name: Name
    """Fills the column `protocol`."""
    description: Text = ""
    """A line on what it is for."""
    history: History = "session"
    """How long a model keeps a trial: for the `session`, the `block` or the `trial`. Instructions always stay."""
    balance: Balance = "session"
    """Over what each task's correct side is balanced: the `session`, each `block`, or `none`."""
    background: Byte = 0
    """The window's grey level, such as 128 for Gabor patches. A model gets the images alone."""
    groups: tuple[Name, ...] = Field((), max_length=256)
    """Between-participant groups, assigned in turn by participant number."""
    fields: dict[ColumnName, ParticipantField] = Field(default_factory=dict, max_length=200)
    """Facts about the participant, each logged in a column of its name."""
    cue_colours: dict[Name, tuple[Byte, Byte, Byte]] = Field(default_factory=dict, max_length=100)
    """`{name: [red, green, blue]}`. Each block deals these at random to those of its tasks that have a `cue` step."""
    staircases: dict[Name, AnyStaircase] = Field(default_factory=dict, max_length=100)
    """By name. Tasks that name the same one share its track."""
    tasks: dict[Name, Task] = Field(min_length=1, max_length=200)
    """By name."""
    timeline: tuple[AnyEntry, ...] = Field(min_length=1)
    """The entries and block steps, in order."""
    words: Annotated[dict[str, Text], AfterValidator(complete)] = Field(default_factory=dict, validate_default=True)
    """Translations of the adapters' own words."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        tasks = data.get("tasks") if isinstance(super().expand(data, folder), dict) else None
        if not isinstance(tasks, dict) or len(tasks) > 200:
            return data
        return {**data, "tasks": {name: _inherit(tasks, (name,)) for name in tasks}}

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        from yoked.engine.checks import check  # it needs this class

        check(self)
        return self

    def __repr__(self) -> str:
        return f"<Protocol {self.name}: tasks {', '.join(self.tasks)}>"

    def own_kinds(self) -> list[Kind]:
        """Those of its stimuli, steps and staircases that are not built in."""
        tasks = [variant.task for task in self.tasks.values() for variant in task.variants()]
        return [kind for kind in find_all([self, tasks], Kind) if not is_built_in(type(kind))]

    def blocks(self) -> Iterator[tuple[KeyPath, Block]]:
        return ((path, entry) for path, entry in walk(self.timeline) if isinstance(entry, Block))

    def cued(self, block: Block) -> list[str]:
        """The block's tasks that show a cue."""
        return [name for name in block.tasks if any(step.kind == "cue" for step in self.tasks[name].steps)]

    def limits(self, staircase: str) -> tuple[float, float]:
        """The levels that every stimulus on a staircase, or on its threshold, can draw."""
        limits = [
            variant.task.stimulus.limits()
            for task in self.tasks.values()
            if any(staircase == (rule.staircase if isinstance(rule, Multiple) else rule) for rule in task.rules())
            for variant in task.variants()
        ] or [(-1e300, 1e300)]
        return max(low for low, _ in limits), min(high for _, high in limits)

    def example(self, task: str, level: float | None, correct_response: str | None) -> Stimulus:
        """The first stimulus of a task, by seed, that has this correct response."""
        kind = self.tasks[task].variants()[0].task.stimulus
        for seed in range(max(kind.variants(level), 64)):
            stimulus = kind.render(level, seed)
            if correct_response in (None, stimulus.correct_response):
                return stimulus
        raise Problem(no_such("correct response", correct_response, stimulus.options), "correct_response")


def _inherit(tasks: dict[str, Any], chain: tuple[str, ...]) -> Any:
    """Resolve `like` for the last task of `chain`."""
    task = tasks[chain[-1]]
    if not isinstance(task, dict) or not isinstance(like := task.get("like"), str):
        return task
    if like not in tasks:
        raise Problem(no_such("task", like, tasks), "tasks", chain[-1], "like")
    if like in chain:
        cycle = " → ".join((*chain[chain.index(like) :], like))
        raise Problem(f"these tasks start from each other in a cycle: {cycle}", "tasks", chain[-1], "like")
    parent = _inherit(tasks, (*chain, like))
    if not isinstance(parent, dict | Task):
        return parent
    merged = {**dict(parent), **task}
    own, inherited = task.get("stimulus"), dict(parent).get("stimulus")
    if isinstance(own, dict) and "kind" not in own and isinstance(inherited, dict):
        merged["stimulus"] = {**inherited, **own}
    return merged
