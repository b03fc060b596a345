"""What an adapter gives back for a turn. These names are written into journals."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from yoked.core.records import Record

Status = Literal["ok", "timeout", "invalid", "truncated", "refused", "opted_out"]


class Timing(Record):
    """How one screen was really shown."""

    onset_ms: float
    duration_ms: float | None = None
    """None if it was still on view when its turn ended. The next reply then has it, under `earlier`."""
    dropped_frames: int | None = None
    size_deg: float | None = None
    focus_losses: int | None = None
    """This and the next two come from a browser."""
    fullscreen_exits: int | None = None
    resizes: int | None = None
    overrun_ms: float | None = None
    """The most by which it, or a frame of it, stayed too long. 0 if that was within a refresh."""
    late_ms: float | None = None
    """On a trial's first screen, how long after its time it came. 0 if that was within a refresh."""
    zero_ms: float | None = None
    """On the first screen of a trial with a set time, the zero of its clock."""
    wait_ms: float | None = None
    """For how long the clock's own screen was on view before it."""
    patch: bool | None = None
    """Whether the patch for a photodiode was white."""


class Sent(Record):
    """A marker that went to a recording. Its times count from the session's start."""

    code: int | str
    marks: Literal["screen", "response", "zero"]
    event_ms: float
    """When the screen appeared, or the key went down."""
    sent_ms: float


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
    reasoning_tokens: int | None = None
    """None if the server does not count them."""


class Call(Record):
    """What a model really returned."""

    text: str
    thinking: str = ""
    """What the server returned of its reasoning, apart from the text."""
    thought: bool | None = None
    """Whether the model thought before this reply. None if nothing shows either."""
    model: str = ""
    finish: str = ""
    tokens: tuple[Token, ...] = ()
    usage: Usage | None = None
    cost_usd: float | None = None

    @property
    def thinking_tokens(self) -> int | None:
        return self.usage.reasoning_tokens if self.usage else None


class Route(Record):
    """What a cascade made of one call."""

    member: Literal["cheap", "strong"]
    private: str | None = None
    """The question that the call answered, if it was the cascade's own and not the screen's."""
    confidence: float | None = None
    then: Literal["repeat", "confidence", "retry", "escalate"] | None = None
    outcome: Literal["accepted", "retried", "escalated"] | None = None


class ItemReply(Record):
    """The answer to one item on a page of a form."""

    value: str | float | tuple[str, ...]
    rt_ms: float | None = None
    """From the page's onset to the item's last change. None if it was answered on an earlier visit to the page."""


class Reply(Record):
    """The outcome of one turn, or of one attempt at it.

    Attributes
    ----------
    value
        The option or the point of the scale. None unless the status is `ok`.
    status
        As the column `status`.
    rt_ms
        As the column `rt_ms`.
    """

    value: str | float | None = None
    status: Status = "ok"
    rt_ms: float | None = None
    again: bool = False
    """This attempt failed, and the adapter wants to be asked again."""
    restate: bool = False
    """The next attempt asks what this answer was, and not for a new one."""
    said: str | None = None
    """What a model's context keeps, where that is less than its whole text."""
    repeated: bool = False
    """The participant may have seen these screens before."""
    answered_by: str | None = None
    read_as: str | None = None
    """How a model's text was read."""
    attempts: int = 1
    token: TokenConfidence | None = None
    call: Call | None = None
    route: Route | None = None
    cost_usd: float | None = None
    """This and the next two are of all the attempts together, once the reply reaches a step."""
    thinking_tokens: int | None = None
    thought: bool | None = None
    timings: tuple[Timing, ...] = ()
    """One for each screen, from a window."""
    earlier: Timing | None = None
    """The whole timing of the screen that the turn before left on view."""
    markers: tuple[Sent, ...] = ()
    """All that were sent since the reply before, also for screens that a pause broke off."""
    answers: dict[str, ItemReply] = Field(default_factory=dict)
    """Of a form's page, by item. One that was left blank has none."""
    back: bool = False
    """The person wants the form's page before this one."""
    received_s: float | None = None
    """When a server got it, from the start of the session."""


class Interruption(Record):
    """A person left the pending turn unanswered: by a stop, a reload or a lost process."""

    seen: bool
    """Whether anything of that turn may have been shown."""
    markers: tuple[Sent, ...] = ()


def total_thinking(counts: Sequence[int | None]) -> int | None:
    """Unknown unless every count is known."""
    return None if not counts or None in counts else sum(filter(None, counts))
