"""All that an adapter gets from the engine, and the reply that it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from yoked.core.columns import Value
from yoked.core.records import Record
from yoked.engine.keys import default_keys
from yoked.engine.scales import Scale
from yoked.stimuli.base import Box, Part
from yoked.stimuli.picture import Picture

Status = Literal["ok", "timeout", "invalid", "truncated", "refused", "opted_out"]


class _WithParts:
    parts: tuple[Part, ...]

    def __post_init__(self) -> None:
        if not isinstance(self.parts, tuple):  # a user's step may give one part alone
            alone = isinstance(self.parts, str | Picture)
            object.__setattr__(self, "parts", (self.parts,) if alone else tuple(self.parts))


@dataclass(frozen=True)
class Show(_WithParts):
    """A text, a picture or several, for `ms` or, without it, until the participant goes on."""

    parts: tuple[Part, ...] = ()
    ms: float | None = None
    _: KW_ONLY
    style: Literal["plain", "fixation", "rest"] = "plain"
    progress: float | None = None
    """The share of the session that is done, on a rest."""
    size_deg: float | None = None


@dataclass(frozen=True)
class Choose(_WithParts):
    """A question with options. `ms` limits the parts, and `deadline_ms` the response.

    The keys are by default f and j, or digits for more options.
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


@dataclass(frozen=True)
class Rate(_WithParts):
    """A question with a scale."""

    question: str
    scale: Scale
    _: KW_ONLY
    deadline_ms: float | None = None
    parts: tuple[Part, ...] = ()


Question = Choose | Rate
Screen = Show | Choose | Rate


class Timing(Record):
    """How one screen was really shown."""

    onset_ms: float
    duration_ms: float | None = None
    dropped_frames: int | None = None
    size_deg: float | None = None


class Token(Record):
    text: str
    logprob: float | None = None
    alternatives: tuple[tuple[str, float], ...] = ()


class TokenConfidence(Record):
    share: float
    """The chosen option's probability, as a share of `mass`."""
    top: str
    """The most probable option."""
    top_share: float
    mass: float
    """The probability of all the options together."""
    after_reasoning: bool = False


class Usage(Record):
    """Tokens of one request. Cached ones are part of the input, and reasoning of the output."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    reasoning_tokens: int = 0


class Call(Record):
    """What a model really returned."""

    text: str
    model: str = ""
    finish: str = ""
    tokens: tuple[Token, ...] = ()
    usage: Usage | None = None
    cost_usd: float | None = None


class Route(Record):
    """What a cascade made of one call."""

    member: Literal["cheap", "strong"]
    private: str | None = None
    """The question that the call answered, if it was the cascade's own and not the screen's."""
    confidence: float | None = None
    then: Literal["repeat", "confidence", "retry", "escalate"] | None = None
    outcome: Literal["accepted", "retried", "escalated"] | None = None


class Reply(Record):
    """The outcome of one turn, or of one attempt at it."""

    value: str | float | None = None
    """The option or the point of the scale. None unless the status is `ok`."""
    status: Status = "ok"
    """As the column `status`."""
    rt_ms: float | None = None
    """As the column `rt_ms`."""
    again: bool = False
    """This attempt failed, and the adapter wants to be asked again."""
    repeated: bool = False
    """The participant may have seen these screens before."""
    answered_by: str | None = None
    attempts: int = 1
    token: TokenConfidence | None = None
    call: Call | None = None
    route: Route | None = None
    cost_usd: float | None = None
    """Of all the attempts together, once the reply reaches a step."""
    timings: tuple[Timing, ...] = ()
    """One for each screen, from a window."""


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
