"""What the page may send, and how its answer becomes a reply. Whatever does not fit is refused whole."""

import unicodedata
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from yoked.engine.replies import ItemReply, Reply, Timing
from yoked.engine.screens import Answer as Value
from yoked.engine.screens import Choose, NumberQuestion, Question, Write
from yoked.engine.turn import RejectedReply, Turn

ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.@-]{0,99}$"
RecruiterId = Annotated[str, Field(pattern=ID_PATTERN)]
Secret = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Milliseconds = Annotated[float, Field(ge=0, le=1e11)]
Count = Annotated[int, Field(ge=0, le=10**9)]
Pixels = Annotated[int, Field(ge=1, le=100_000)]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)


class Shown(Message):
    """How one screen was really shown."""

    onset_ms: Milliseconds
    duration_ms: Milliseconds
    dropped_frames: Count | None = None
    size_deg: Annotated[float, Field(ge=0, lt=180)] | None = None
    focus_losses: Count = 0
    fullscreen_exits: Count = 0
    resizes: Count = 0
    overrun_ms: Milliseconds | None = None
    late_ms: Milliseconds | None = None
    zero_ms: Milliseconds | None = None
    wait_ms: Milliseconds | None = None


class Entered(Message):
    """The answer to one item of a form. Options go by their places, from 0."""

    value: float | str | tuple[int, ...]
    rt_ms: Milliseconds | None = None


class Answer(Message):
    place: Annotated[str, Field(max_length=100)]
    """The turn that it answers, so that sending it twice does no harm."""
    value: float | str | None = None
    """For a choice, the place of the option, from 0. Empty for no question, and after a deadline."""
    rt_ms: Milliseconds | None = None
    repeated: bool = False
    timings: tuple[Shown, ...]
    answers: dict[str, Entered] = Field(default_factory=dict)
    back: bool = False


class Display(Message):
    """What the page found. It goes into session.json, after consent."""

    timing: Literal["frames"] = "frames"
    browser: Annotated[str, Field(pattern=r"^[A-Za-z0-9 .]{1,60}$")]
    refresh_hz: Annotated[float, Field(ge=1, le=2000)]
    width_px: Pixels
    height_px: Pixels
    pixel_ratio: Annotated[float, Field(gt=0, le=100)]
    pixel_route: Literal["device-pixels", "pixel-ratio"]
    """Whether the browser told the canvas's size in screen pixels, or that was computed."""
    pixel_check: Literal["passed"]
    magnification: Annotated[int, Field(ge=1, le=100)]
    fullscreen: bool
    touch: bool
    key_check: Literal["passed", "skipped"]
    px_per_cm: Annotated[float, Field(gt=0, le=10_000)] | None = None
    distance_cm: Annotated[float, Field(gt=0, le=10_000)] | None = None
    distance_from: Literal["measured", "stated"] | None = None


class Calibration(Message):
    """Asks what sizes the images would have. It records nothing."""

    px_per_cm: Annotated[float, Field(ge=1, le=10_000)]
    distance_cm: Annotated[float, Field(ge=1, le=10_000)]


class Sizes(Message):
    """How the page shows images. It comes with each message that may bring a turn, and is not recorded."""

    magnification: Annotated[int, Field(ge=1, le=100)] = 1
    calibration: Calibration | None = None


class Hello(Message):
    """Asks whether this person can take part. It records nothing."""

    id: RecruiterId
    token: Secret
    """The browser draws it and keeps it before it is first sent, so that a lost response locks nobody out."""


class Start(Hello):
    """Starts the session, or takes it over from any other tab."""

    tab: Secret
    sizes: Sizes = Sizes()
    unsent: Answer | None = None
    """The last answer from before a reload, if it was never acknowledged."""


class FromTab(Message):
    token: Secret
    tab: Secret
    sizes: Sizes = Sizes()


class Presence(FromTab):
    """Says that the page is still open, or is being closed."""

    here: bool


class Details(FromTab):
    display: Display
    fields: Annotated[dict[str, str], Field(max_length=200)]


class Answered(FromTab):
    answer: Answer


def reply_to(turn: Turn, answer: Answer) -> Reply:
    """Raises `RejectedReply` for an answer that the page could not have given to this turn."""
    if len(answer.timings) != len(turn.screens):
        raise RejectedReply(f"{turn.place} needs a timing for each screen")
    if not turn.start and any(shown.zero_ms is not None for shown in answer.timings):
        raise RejectedReply(f"{turn.place} has no clock")
    timings = tuple(Timing(**dict(shown)) for shown in answer.timings)
    question = turn.question
    if answer.value is None:
        asked = {item.name: item.asks for item in turn.form_page.items} if turn.form_page else {}
        if not answer.answers.keys() <= asked.keys():
            raise RejectedReply(f"{turn.place} does not ask this")
        answers = {name: _item_reply(asked[name], entered) for name, entered in answer.answers.items()}
        if answer.rt_ms is not None or (question and not question.deadline_ms):
            raise RejectedReply(f"{turn.place}: the answer has no value")
        make = turn.at_deadline if question else Reply  # a page that lost the focus plays its turn again
        return make(repeated=answer.repeated, timings=timings, answers=answers, back=answer.back)
    if question is None or answer.rt_ms is None or answer.rt_ms > (question.deadline_ms or float("inf")) + 0.01:
        raise RejectedReply(f"{turn.place}: no question was open at that time")
    return Reply(value=_value(question, answer.value), rt_ms=answer.rt_ms, repeated=answer.repeated, timings=timings)


def _item_reply(question: Question, entered: Entered) -> ItemReply:
    if isinstance(entered.value, tuple):
        ticks = tuple(str(_value(question, place)) for place in sorted(entered.value))
        return ItemReply(value=ticks, rt_ms=entered.rt_ms)
    return ItemReply(value=_value(question, entered.value), rt_ms=entered.rt_ms)


def _value(question: Question, given: Value) -> Value:
    if isinstance(question, Choose) and given in range(len(question.pressed.options)):
        return question.pressed.options[int(given)]
    if isinstance(question, NumberQuestion) and not isinstance(given, str):
        if (point := question.point(given)) is not None:
            return float(point)
    elif isinstance(question, Write) and isinstance(given, str) and _is_plain(given):
        return given
    raise RejectedReply("the value is no answer to the question")


def _is_plain(text: str) -> bool:
    return "Cc" not in map(unicodedata.category, text.replace("\n", ""))
