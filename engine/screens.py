"""All that an adapter gets from the engine: screens, and the turns that they come in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from yoked.core.columns import Value, number_text
from yoked.core.errors import YokedError, quote
from yoked.engine.keys import default_keys
from yoked.engine.replies import Reply
from yoked.engine.scales import Scale
from yoked.engine.words import fill
from yoked.stimuli.base import Box, Part
from yoked.stimuli.picture import Picture

Answer = str | float


class _WithParts:
    parts: tuple[Part, ...]

    def __post_init__(self) -> None:
        if not isinstance(self.parts, tuple):  # a user's step may give one part alone
            alone = isinstance(self.parts, str | Picture)
            object.__setattr__(self, "parts", (self.parts,) if alone else tuple(self.parts))

    def texts(self) -> list[str]:
        """Every word of the protocol that it shows."""
        return [part for part in self.parts if isinstance(part, str)]


class BaseQuestion(_WithParts, ABC):
    """A screen that needs an answer. Each type knows its own answers, so that no adapter has to."""

    question: str
    deadline_ms: float | None

    @abstractmethod
    def accepts(self, value: Answer) -> bool:
        """Whether this is exactly one of its answers."""

    @abstractmethod
    def answers(self) -> Mapping[str, Answer]:
        """Each of its answers, by how it is written."""

    @abstractmethod
    def how_to_answer(self, words: Mapping[str, str], *, reason: bool = False) -> str:
        """What a model is told of the form of its reply."""

    @abstractmethod
    def example_answer(self, correct: str | None, *, rightly: bool) -> Answer:
        """What a stand-in says in a rehearsal."""

    def texts(self) -> list[str]:
        return [*super().texts(), self.question]


@dataclass(frozen=True)
class Show(_WithParts):
    """A screen that needs no answer.

    Parameters
    ----------
    parts
        Texts and pictures, from the top down.
    ms
        How long it stays. Without it, until the participant goes on.
    """

    parts: tuple[Part, ...] = ()
    ms: float | None = None
    _: KW_ONLY
    style: Literal["plain", "fixation", "rest"] = "plain"
    progress: float | None = None
    """The share of the session that is done, on a rest."""
    size_deg: float | None = None


@dataclass(frozen=True)
class Choose(BaseQuestion):
    """A question with options.

    Parameters
    ----------
    question
        Shown above the parts.
    options
        Two or more. The reply's `value` is one of them.
    keys
        One for each option. By default f and j, or digits for more options.
    parts
        Texts and pictures, from the top down.
    ms
        How long the parts stay. Without it, until the response.
    deadline_ms
        The time allowed from onset. After it the status is `timeout`.
    """

    question: str
    options: tuple[str, ...]
    _: KW_ONLY
    keys: tuple[str, ...] = ()
    parts: tuple[Part, ...] = ()
    boxes: tuple[Box, ...] = ()
    ms: float | None = None
    deadline_ms: float | None = None
    outline_ms: float = 0
    size_deg: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.keys:
            object.__setattr__(self, "keys", default_keys(len(self.options)))

    def accepts(self, value: Answer) -> bool:
        return value in self.options

    def answers(self) -> Mapping[str, Answer]:
        return {option: option for option in self.options}

    def how_to_answer(self, words: Mapping[str, str], *, reason: bool = False) -> str:
        listed = ", ".join(self.options)
        if any("," in option for option in self.options):
            listed = "".join(f"\n{option}" for option in self.options)
        return fill(words["reason_option" if reason else "answer_option"], options=listed)

    def example_answer(self, correct: str | None, *, rightly: bool) -> Answer:
        return next((option for option in self.options if (option == correct) == rightly), self.options[0])

    def texts(self) -> list[str]:
        return [*super().texts(), *self.options]


@dataclass(frozen=True)
class Rate(BaseQuestion):
    """A question with a scale.

    Parameters
    ----------
    question
        Shown above the scale.
    scale
        The reply's `value` is one of its points.
    deadline_ms
        The time allowed from onset. After it the status is `timeout`.
    parts
        Texts and pictures, from the top down.
    """

    question: str
    scale: Scale
    _: KW_ONLY
    deadline_ms: float | None = None
    parts: tuple[Part, ...] = ()

    def accepts(self, value: Answer) -> bool:
        return isinstance(value, float) and self.scale.point(value) is not None

    def answers(self) -> Mapping[str, Answer]:
        return {number_text(point): point for point in self.scale.points}

    def how_to_answer(self, words: Mapping[str, str], *, reason: bool = False) -> str:
        scale = self.scale
        labels = ", ".join(f"{number_text(value)} = {label}" for value, label in sorted(scale.labels.items()))
        whole = scale.spacing == 1 and float(scale.min).is_integer()
        form = "answer_whole_number" if whole else "answer_number"
        return fill(
            words["reason_number" if reason else form],
            min=number_text(scale.min),
            max=number_text(scale.max),
            step=number_text(scale.spacing),
            labels=f" ({labels})" if labels else "",
        )

    def example_answer(self, correct: str | None, *, rightly: bool) -> Answer:
        return self.scale.at(0.75)

    def texts(self) -> list[str]:
        return [*super().texts(), *self.scale.labels.values()]


Question = Choose | Rate
Screen = Show | Question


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
    """A run of screens. Only the last can be a question."""

    place: str
    """Names this turn within the session, for the journal and for keying randomness."""
    screens: tuple[Screen, ...]
    context: Callable[[], Sequence[Memory]] = tuple
    """All that a model has before the question, this turn's earlier screens included."""
    attempt: int = 1

    @property
    def trial_or_step(self) -> str:
        """The trial, or the block step, that the turn belongs to."""
        return trial_or_step_of(self.place)

    @property
    def in_trial(self) -> bool:
        return self.place.startswith("trial ")

    @property
    def question(self) -> Question | None:
        last = self.screens[-1]
        return None if isinstance(last, Show) else last

    def check(self, reply: Reply) -> None:
        """Raise `RejectedReply` unless the reply fits."""
        if len(reply.timings) not in (0, len(self.screens)):
            raise RejectedReply(f"{self.place} has {len(reply.timings)} timings for {len(self.screens)} screens")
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
class Truth:
    """What only a simulated observer is told."""

    block: int
    task: str | None
    level: float | None
    correct_response: str | None
    factors: Mapping[str, Value]
    role: str
    """The kind of the step that asks."""
    row: Mapping[str, Value] = field(default_factory=dict)
    """What the trial has recorded so far."""
    meanings: Mapping[str, object] = field(default_factory=dict)
    """What each option of a question stands for, where it is no answer to the stimulus."""
    typical_d_prime: float | None = None
