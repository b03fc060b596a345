"""A turn: the run of screens that an adapter gets at once, with the context that a model has."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from yoked.core.columns import Value
from yoked.core.errors import YokedError, quote
from yoked.engine.clock import Lead, Start
from yoked.engine.markers import Marks
from yoked.engine.replies import Reply
from yoked.engine.screens import FormPage, Question, Screen, Show, withheld_option
from yoked.stimuli.base import Stimulus


class RejectedReply(YokedError):
    """A reply that does not fit its turn. The session stays where it was."""


@dataclass(frozen=True)
class Memory:
    """An earlier screen that a model still has, with what it said to it."""

    screen: Screen
    said: str | None = None
    images_gone: int = 0
    settled: bool = False
    """It will stay just as it is for the rest of the block, so that a cache may hold it."""


def trial_or_step_of(place: str) -> str:
    return place.partition("/")[0]


@dataclass(frozen=True)
class Turn:
    """A run of screens. Only the last can be a question, or a page of a form."""

    place: str
    """Names this turn within the session, for the journal and for keying randomness."""
    screens: tuple[Screen, ...]
    context: Callable[[], Sequence[Memory]] = tuple
    """All that a model has before the question, this turn's earlier screens included."""
    attempt: int = 1
    steps: tuple[str, ...] = ()
    """The step that each screen comes from. Only a person's turn has this and the next three."""
    marks: tuple[Marks, ...] = ()
    """For each screen."""
    start: Start | None = None
    """On the first turn of a trial with a set time."""
    then: Lead | None = None
    """On a turn that is sure to end its trial."""

    @property
    def trial_or_step(self) -> str:
        """The trial, or the block step, that the turn belongs to."""
        return trial_or_step_of(self.place)

    @property
    def in_trial(self) -> bool:
        return self.place.startswith("trial ")

    @property
    def opens_trial(self) -> bool:
        return self.in_trial and self.place.endswith("/0")

    @property
    def question(self) -> Question | None:
        last = self.screens[-1]
        return last if isinstance(last, Question) else None

    @property
    def form_page(self) -> FormPage | None:
        last = self.screens[-1]
        return last if isinstance(last, FormPage) else None

    @property
    def response_from(self) -> int:
        """The screen at whose onset the response window opens. The RT and the deadline count from there."""
        opening = (i for i, screen in enumerate(self.screens) if isinstance(screen, Show) and screen.opens_response)
        return next(opening, len(self.screens) - 1)

    def at_deadline(self, **shown: Any) -> Reply:
        """The reply of someone who was there and let the deadline pass. `shown` has the reply's other fields."""
        if option := withheld_option(self.question):
            return Reply(value=option, **shown)
        return Reply(status="timeout", **shown)

    def check(self, reply: Reply) -> None:
        """Raise `RejectedReply` unless the reply fits."""
        if len(reply.timings) not in (0, len(self.screens)):
            raise RejectedReply(f"{self.place} has {len(reply.timings)} timings for {len(self.screens)} screens")
        answers = {name: answer.value for name, answer in reply.answers.items()}
        if not (self.form_page or FormPage()).accepts(answers, back=reply.back):
            raise RejectedReply(f"{self.place}: the answers do not fit the page")
        if self.question is None or reply.status != "ok":
            fits = reply.value is None
        else:
            fits = reply.value is not None and self.question.accepts(reply.value)
        if not fits:
            found = f"the reply {quote(reply.value)} with status {reply.status}"
            raise RejectedReply(f"{self.place}: {found} does not fit the question")


@dataclass(frozen=True)
class Stake:
    """The points for a right answer and for a wrong one."""

    correct: float
    incorrect: float
    level: float | None = None
    """Where it is not the trial's own."""

    @property
    def is_sure(self) -> bool:
        return self.correct == self.incorrect


@dataclass(frozen=True)
class Sampled:
    """A further stimulus of a trial."""

    stimulus: Stimulus
    level: float | None
    is_new: bool
    """It asks for another decision, and is no more evidence for the last."""

    @property
    def row(self) -> dict[str, Value]:
        """What its level and properties would be logged as, were it the trial's first."""
        return {"level": self.level, **{f"stim_{name}": value for name, value in self.stimulus.properties.items()}}


@dataclass(frozen=True)
class Truth:
    """What only a simulated observer is told."""

    block: int
    task: str | None
    level: float | None
    correct_response: str | None
    """For a number or an angle, its right value as text."""
    factors: Mapping[str, Value]
    role: str
    """The kind of the step that asks."""
    row: Mapping[str, Value] = field(default_factory=dict)
    """What the trial has recorded so far."""
    meanings: Mapping[Any, object] = field(default_factory=dict)
    """What each option of a question stands for, where it is no answer to the stimulus."""
    typical_d_prime: float | None = None
    step: str | None = None
    """The name of the step that asks."""
    target: str | None = None
    """The column that holds its right answer, unless that is the stimulus's. Another column makes another question."""
    samples: Sequence[Sampled] = ()
    """The trial's further stimuli so far. `level`, `row` and `typical_d_prime` are those of its first."""
