"""What a step must declare, and what it can see and record while it plays."""

from abc import abstractmethod
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, ClassVar

from pydantic import Field

from yoked.core.columns import Column, Value, plain
from yoked.core.errors import YokedError, quote
from yoked.core.registry import Kind, Spelled, is_built_in
from yoked.core.spec import ColumnName, Name, Spec
from yoked.core.streams import Stream
from yoked.engine.context import Keep
from yoked.engine.markers import Marker
from yoked.engine.replies import Reply
from yoked.engine.rules import REVISION, Rules
from yoked.engine.scales import Probability
from yoked.engine.screens import Choose, Question, Screen
from yoked.engine.steps.tally import Tally, as_text
from yoked.engine.turn import Sampled, Stake
from yoked.engine.words import default_words, fill, fill_or_escape, names_in
from yoked.stimuli.base import Stimulus

Play = Generator[Screen, Reply, None]
"""A step yields screens, and gets the reply to each question back."""
Row = dict[str, Value]
Milliseconds = Annotated[float, Field(gt=0, le=3_600_000)]
Duration = Annotated[float, Field(ge=0, le=3_600_000)]
Tolerance = Annotated[float, Field(ge=0, le=1)]


def as_logged(row: Row, renamed: Mapping[str, str]) -> Row:
    """Built-in values, under the names that they have in this session's table."""
    return {renamed.get(name, name): value for name, value in row.items()} if renamed else row


class Rates(Spec):
    """How often feedback is given. What it says is always true."""

    after_correct: Probability = 1
    """The probability of feedback after a right answer."""
    after_incorrect: Probability = 1
    """The probability of feedback after an error."""


class BaseStep(Kind):
    name: ColumnName | None = None
    """Prefixes the step's columns, so that a kind can come twice. Unnamed steps own the core columns."""
    keep: Keep = "text"
    """What a model keeps of this step when its trial has ended: `none`, `text` or `all`, images too."""
    hide: tuple[Name, ...] = ()
    """Steps, by name or else by kind, that a model does not have in its context while it answers this one."""
    marker: Marker = Field(default=None, exclude_if=lambda marker: marker is None)
    """Goes to a recording as each of its screens appears: a code from 1 to 255, or `{case: code}`, where a case is
    the right answer or, after a response, `correct`, `incorrect` or `missed`."""
    response_marker: Marker = Field(default=None, exclude_if=lambda marker: marker is None)
    """Goes there as the step is answered: a code, or `{case: code}` by the answer, or by `correct` and `incorrect`."""
    placeholders: ClassVar[tuple[str, ...]] = ()
    """Those that it fills in besides the usual ones."""

    def columns(self) -> Sequence[Column]:
        """Declare what the step records.

        Returns
        -------
        sequence of Column
            Named without the step's `name`.
        """
        return ()

    @cached_property
    def column_names(self) -> frozenset[str]:
        return frozenset(column.name for column in self.columns())

    @property
    def label(self) -> str:
        return self.name or self.kind

    def column(self, name: str) -> str:
        return f"{self.name}_{name}" if self.name else name


def markers_of(step: BaseStep) -> tuple[Marker, Marker]:
    """Of its onset and of its answer. A user's step may have a key `marker` that means something else."""
    is_ours = type(step).model_fields["marker"].metadata == BaseStep.model_fields["marker"].metadata
    return step.marker if is_ours else None, step.response_marker


@dataclass(frozen=True)
class Cue:
    """A colour that stands for a task throughout one block."""

    name: str
    colour: tuple[int, int, int]


@dataclass(frozen=True)
class Decision:
    """A response, with what it answered."""

    question: Question
    reply: Reply
    expected: str | None
    correct: bool | None
    signed_error: Value


@dataclass(kw_only=True)
class Recorder:
    step: BaseStep | None = None
    seed: int = 0
    """The session's or, when it is yoked, its source's."""
    cues: Mapping[str, Cue] = field(default_factory=dict)
    """The cue of each task of the block, in the protocol's order of cues."""
    about: str | None = None
    """The task that the next question is about, for a simulated observer."""
    meanings: Mapping[Any, object] = field(default_factory=dict)
    """What its options stand for, likewise."""
    tally: Tally = field(default_factory=Tally)
    tasks: Sequence[str] = ()
    """All of the protocol's."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """As `Rules` has it for this table."""
    revision: int = REVISION

    def fill(self, text: str, **more: str) -> str:
        """Put the participant's own results in place of placeholders such as `{accuracy}`.

        Parameters
        ----------
        text
            `{{name}}` gives `{name}`, and other braces stay.
        **more
            Further placeholders, by name.

        Returns
        -------
        str
            The text as it is to be shown.
        """
        if "{" not in text:
            return text
        self.tally.require(names_in(text))
        values = self._placeholders() | more
        return fill(text, **values) if self.revision == 1 else fill_or_escape(text, values)

    def _placeholders(self) -> dict[str, str]:
        cue = self.cues.get(self.about or "")
        own = {"task": as_text(self.about), "cue": as_text(cue.name if cue else self.about)}
        return own | self.tally.placeholders(self.about, self.tasks)

    def _named(self, values: Row) -> Row:
        assert self.step is not None
        if unknown := values.keys() - self.step.column_names:
            raise YokedError(
                f"The step {quote(self.step.kind)} records {quote(min(unknown))}, but does not declare it."
            )
        row = {self.step.column(name): plain(value) for name, value in values.items()}
        return as_logged(row, self.renamed) if is_built_in(type(self.step)) else row


@dataclass(kw_only=True)
class Trial(Recorder):
    """One trial, as its steps see it.

    Attributes
    ----------
    row
        What has been recorded so far, by column.
    """

    row: Row
    render: Callable[[float | None], Stimulus]
    """Draws and logs the stimulus, at a multiple of the level if one is given."""
    drawn: Stimulus | None = None
    """The first stimulus."""
    dealt: Mapping[str, Sampled] = field(default_factory=dict)
    """The further ones, by the label of their step."""
    samples: tuple[Sampled, ...] = ()
    """Those whose steps have been played."""
    earlier: Decision | None = None
    """The last response before a sample that asked for a new one."""
    place: tuple[int, ...] = ()
    choice: Reply | None = None
    """The reply to the latest response step."""
    asked: Question | None = None
    """That step's question."""
    expected: str | None = None
    """The right answer to it, or before it the stimulus's."""
    signed_error: Value = None
    """By how much a number or an angle missed that."""
    passive: bool = False
    """Its task takes no response."""
    fixation: bool = False
    opens_response: bool = False
    size_tolerance: float | None = None
    background: int = 0
    stopped: bool = False
    """Set it to skip all later steps but those that close a trial."""
    followed: str | None = None
    """The difficulty that the source had, when yoked."""
    feedback: Rates | None = None
    """The block's rates of feedback, if it has its own."""
    rewrite: Callable[[str], None] = lambda said: None
    """Changes what a model's context shows as its latest reply."""
    _correct: bool | None = None
    _won: bool | None = None
    """Whether the latest response that was scored was right."""
    _is_staked: bool = False
    """Whether any response could be right or wrong."""
    _owed: dict[str, Stake] = field(default_factory=dict)

    @property
    def stimulus(self) -> Stimulus:
        """This trial's or, after a `sample` step, that step's."""
        return self.samples[-1].stimulus if self.samples else self.drawn or self.draw()

    def turn_to(self, sampled: Sampled) -> None:
        self.samples += (sampled,)
        if sampled.is_new:
            self.earlier, self.expected = self.decision, sampled.stimulus.correct_response
            self.forget_response()

    def forget_response(self) -> None:
        """Until the next response, no later step has one to go by, and a stake is lost."""
        self.asked = self.choice = self.signed_error = self._correct = self._won = None

    @property
    def decision(self) -> Decision | None:
        """The latest."""
        if self.asked is None or self.choice is None:
            return None
        return Decision(self.asked, self.choice, self.expected, self._correct, self.signed_error)

    def draw(self, times: float | None = None) -> Stimulus:
        self.drawn = self.render(times)
        self.expected = self.drawn.correct_response
        return self.drawn

    @property
    def level(self) -> float | None:
        """The one that is shown."""
        return level if isinstance(level := self.row.get("level"), float) else None

    @property
    def answered(self) -> bool:
        """Whether the latest response is valid."""
        return self.choice is not None and self.choice.status == "ok"

    def stream(self) -> Stream:
        """Get randomness for this step of this trial alone.

        Returns
        -------
        Stream
            The same on every replay.
        """
        assert self.step is not None
        return Stream(self.seed, "step", self.step.label, *self.place)

    def pay(self, column: str, points: float | Stake) -> None:
        """Owe points, in a column of this step. A stake goes by the trial's last answer that was scored."""
        (name,) = self._named({column: None})
        self._owed[name] = points if isinstance(points, Stake) else Stake(points, points)

    def points(self) -> dict[str, float]:
        """By column, as things stand. A stake is void if no answer is right, or if the choice was skipped."""
        if not self._is_staked:
            return {column: stake.correct if stake.is_sure else 0 for column, stake in self._owed.items()}
        return {column: stake.correct if self._won else stake.incorrect for column, stake in self._owed.items()}

    def _placeholders(self) -> dict[str, str]:
        points = sum(self.points().values())
        total = self.tally.points + (0 if self.row.get("practice") else points)
        own = {
            "response": self.as_shown(self.row.get("response")),
            "confidence": self.row.get("confidence"),
            "points": points,
            "points_total": total,
        }
        return super()._placeholders() | {name: as_text(value) for name, value in own.items()}

    @property
    def correct(self) -> bool | None:
        """Whether the latest response was right. None without a valid response or a right answer."""
        return self._correct

    def take(self, decision: Decision) -> None:
        """Note a response, for the steps that follow."""
        self.asked, self.choice, self.expected = decision.question, decision.reply, decision.expected
        self._correct, self.signed_error = decision.correct, decision.signed_error
        is_unscored = self.expected is None or (self.answered and self._correct is None)
        if is_unscored and self.revision > 1:
            return  # the stakes stay with an earlier response
        self._is_staked = not is_unscored
        if self.answered:
            self._won = self._correct

    def as_shown(self, option: Value) -> Value:
        """An option of the latest choice, as the participant read it."""
        if isinstance(self.asked, Choose) and option in self.asked.options:
            return self.asked.shown[self.asked.options.index(str(option))]
        return option

    def record(self, **values: Value) -> None:
        """Fill columns that the step declares.

        Parameters
        ----------
        **values
            By the name of the column.
        """
        self.row.update(self._named(values))


@dataclass(kw_only=True)
class BlockState(Recorder):
    """One block, as the steps before and after it see it.

    Attributes
    ----------
    rows
        The block's row for each of its tasks.
    progress
        The share of the session's trials that is done.
    """

    rows: dict[str, Row] = field(default_factory=dict)
    progress: float
    forms: list[Row] = field(default_factory=list)
    """Rows for forms.csv, which are written before the next screen. A row replaces an earlier one of its item."""
    declined: bool = False
    """Consent was declined, so the session ends."""
    screened_out: bool = False
    """An answer was not eligible, so the session ends."""
    rules: Rules = field(default_factory=Rules)
    words: Mapping[str, str] = field(default_factory=default_words)
    example: Callable[[str, float | None, str | None], Stimulus]
    """Draws a fixed stimulus of a task, at a level and with a right answer."""

    def record(self, task: str | None = None, /, **values: Value) -> None:
        """Fill columns that the step declares.

        Parameters
        ----------
        task
            The task whose row is filled. By default all of the block's.
        **values
            By the name of the column.
        """
        for name, row in self.rows.items():
            if task in (None, name):
                row.update(self._named(values))


class Step(BaseStep):
    """A part of a trial. A subclass sets `kind`, and has the keys `name`, `keep` and `hide` besides its own."""

    family = "step"
    follows_choice: ClassVar[bool] = False
    pays: ClassVar[bool] = False
    """It calls `Trial.pay`, so that the log needs the columns of points."""
    closing: ClassVar[bool] = False
    """It plays even when the trial has been stopped."""

    def shown_parts(self) -> Sequence[str]:
        """The parts of the stimulus that it names in its key `parts`, if it has one."""
        return getattr(self, "parts", None) or ()

    def check(self, stimulus: Stimulus) -> None:
        """Raise `ValueError` if the step cannot work with a stimulus.

        Parameters
        ----------
        stimulus
            An example of its task's.
        """

    @abstractmethod
    def play(self, trial: Trial) -> Play:
        """Yield screens, and get the reply to each. It is played again on each resume, so it may do no I/O.

        Parameters
        ----------
        trial
            The stimulus, and the row to record in.
        """


class BlockStep(BaseStep):
    """Screens before or after a block."""

    family = "block step"
    instruction: ClassVar[bool] = False
    """Instructions stay in a model's context whatever the history is."""

    @abstractmethod
    def play(self, block: BlockState) -> Play:
        """Yield screens, and get the reply to each, as the step of a trial does.

        Parameters
        ----------
        block
            The rows to record in.
        """


AnyStep = Annotated[Step, Spelled(Step.family, keyed=True)]
AnyBlockStep = Annotated[BlockStep, Spelled(BlockStep.family, keyed=True)]
