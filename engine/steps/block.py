"""The steps that stand before, after and between blocks."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from yoked.core.columns import Column
from yoked.core.errors import Problem
from yoked.core.spec import Name, Spec, Text
from yoked.engine.context import Keep
from yoked.engine.scales import Scale
from yoked.engine.screens import Choose, Rate, Show
from yoked.engine.steps.base import BlockState, BlockStep, Milliseconds, Play
from yoked.engine.steps.rating import Rating, rating_columns
from yoked.engine.steps.trial import asked_columns, asked_values
from yoked.engine.words import names_in
from yoked.stimuli.base import Part
from yoked.stimuli.image_files import ImageFile


class Example(Spec):
    """A stimulus of one task, the same for every participant."""

    task: Name
    """Whose stimulus is drawn."""
    level: float | None = None
    """The level to draw it at."""
    correct_response: Name | None = None
    """The option that is right in it, so that the text can say so."""


class Page(Spec):
    """One screen of instructions: a text, then a picture if there is one."""

    short_form: ClassVar[dict[str, Any]] = {"type": "string"}

    text: Text = ""
    """Shown as typed, with no markup."""
    example: Example | None = None
    """A stimulus of one of the tasks."""
    image: ImageFile | None = None
    """An image file, named from the protocol's folder."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        return {"text": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _shows_something(self) -> Self:
        if not (self.text.strip() or self.example or self.image):
            raise Problem("the page is empty; give it a text, an example or an image")
        return self


class Say(BlockStep):
    """Instructions: a text, a page, or a list of them. Space goes on."""

    kind = "say"
    instruction = True
    short_form: ClassVar[dict[str, Any]] = {"type": ["string", "array", "object"]}

    pages: tuple[Page, ...] = Field(min_length=1, max_length=100)
    """Shown one at a time. The left arrow goes back."""
    keep: Keep = "all"
    """What a model keeps afterwards: `none`, `text` or `all`, images too."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        if not isinstance(data, dict):
            return {"pages": data if isinstance(data, list | tuple) else [data]}
        page = {key: value for key, value in data.items() if key in Page.model_fields}
        if "pages" in data or not page:
            return data
        return {"pages": [page], **{key: value for key, value in data.items() if key not in page}}

    def play(self, block: BlockState) -> Play:
        for page in self.pages:
            parts: list[Part] = [block.fill(page.text)] if page.text else []
            if example := page.example:
                parts += block.example(example.task, example.level, example.correct_response).parts.values()
            if page.image:
                parts.append(page.image.picture())
            yield Show(tuple(parts))


class Rest(BlockStep):
    """A break that shows progress. It is left out when no trial remains. A model gets only `text`."""

    kind = "rest"
    short_form: ClassVar[dict[str, Any]] = {"type": "string"}

    text: Text = ""
    """Replaces the window's own words for a break."""
    ms: Milliseconds | None = None
    """Without it, the break lasts until Space is pressed."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        return {"text": data} if isinstance(data, str) else data

    def play(self, block: BlockState) -> Play:
        if block.progress < 1:
            yield Show(
                (block.fill(self.text),) if self.text else (), self.ms, style="rest", progress=round(block.progress, 4)
            )


class Filler(BlockStep):
    """Repeats a text, to lengthen a model's context."""

    kind = "filler"
    placeholders = ("page",)

    text: Text = Field(min_length=1, max_length=2000)
    """One screen of it. `{page}` counts the screens."""
    repeats: int = Field(ge=1, le=1000)
    """How many screens."""
    ms: Milliseconds | None = 500
    """How long a person sees each. With `null`, until Space is pressed."""

    def play(self, block: BlockState) -> Play:
        for page in range(1, self.repeats + 1):
            yield Show((block.fill(self.text, page=str(page)),), self.ms)


_SHARE = "the share that is right, where the scale means that"
ESTIMATE_COLUMNS = (
    *rating_columns("estimate", "The estimate of the block", _SHARE),
    Column("estimate_task", "text", "The task that was asked about. Empty if it was the whole block."),
)
PREDICTION_COLUMNS = (
    *rating_columns("prediction", "The prediction of the block", _SHARE),
    Column("prediction_task", "text", "As estimate_task."),
)


class Estimate(Rating, BlockStep):
    """Ask for the share of the block that was right. `max` means all, on a scale from 0 or up to 1 or 100."""

    kind = "estimate"

    task: Name | None = None
    """The task that is asked about. By default all of the block's, together."""
    each_task: bool = False
    """Ask once for each task, in the order of their cues. `{cue}` or `{task}` in the question names it."""
    ordinal: bool = False
    """The scale means no share, so it is never compared with accuracy."""

    @model_validator(mode="after")
    def _means_one_thing(self) -> Self:
        if self.ordinal and self.probability:
            raise Problem("an ordinal scale has no probability; give one of the two", "ordinal")
        if self.each_task and (self.task or not {"cue", "task"} & set(names_in(self.question))):
            raise Problem(
                "this needs {cue} or {task} in the question, to say which task is meant, and no `task`", "each_task"
            )
        return self

    @cached_property
    def scale(self) -> Scale:
        ends = self.probability
        if ends is None and not self.ordinal and (self.min == 0 or (self.min > 0 and self.max in (1, 100))):
            ends = (self.min / self.max, 1)
        return Scale(min=self.min, max=self.max, step=self.step, labels=self.labels, probability=ends)

    def columns(self) -> Sequence[Column]:
        return ESTIMATE_COLUMNS

    def play(self, block: BlockState) -> Play:
        for task in list(block.cues or block.rows) if self.each_task else [self.task]:
            block.about = task
            reply = yield Rate(self.question, self.scale, deadline_ms=self.deadline_ms)
            block.record(task, **self.values(self.kind, reply), **{f"{self.kind}_task": task})


class BlockPrediction(Estimate):
    """Ask, before a block, for the share of it that will be right. The scale is read as an estimate's is."""

    kind = "prediction"

    def columns(self) -> Sequence[Column]:
        return PREDICTION_COLUMNS


class TaskChoice(BlockStep):
    """Ask for one of the block's tasks, by its cue or, without cues, by its name."""

    kind = "task_choice"

    question: Text
    """Shown above the options."""

    def columns(self) -> Sequence[Column]:
        return Column("chosen", "bool", "Whether the participant chose this task."), *asked_columns(self.kind)

    def play(self, block: BlockState) -> Play:
        tasks = {cue.name: task for task, cue in block.cues.items()} or {task: task for task in block.rows}
        block.meanings = tasks
        reply = yield Choose(self.question, tuple(tasks), outline_ms=300)
        block.record(**asked_values("task_choice", reply))
        for option, task in tasks.items() if reply.status == "ok" else ():
            block.record(task, chosen=option == reply.value)
