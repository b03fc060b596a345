"""The steps that take a trial's response: a choice, a number, an angle or a text."""

import math
import string
import unicodedata
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, TypeAdapter, WrapValidator, model_validator

from yoked.core.columns import Column, Value, number_text
from yoked.core.errors import Problem, no_repeats, no_such, quote
from yoked.core.spec import Name, Text
from yoked.engine.keys import KEYS, Key, default_keys, key_name, letter_keys, mirrored_keys
from yoked.engine.replies import Call, Reply
from yoked.engine.rules import REVISION
from yoked.engine.scales import Scale
from yoked.engine.screens import Answer, Choose, Dial, Enter, Question, Write
from yoked.engine.steps.base import Decision, Milliseconds, Play, Row, Trial
from yoked.engine.steps.rating import CONFIDENCE_COLUMNS, point_values
from yoked.engine.steps.showing import Showing
from yoked.engine.steps.trial import check_parts, exposure, parts_of
from yoked.stimuli.base import Stimulus
from yoked.tables.values import read_number

MAX_OPTIONS = 26
_KEYS_BY_OPTION, _KEYS_IN_ORDER = TypeAdapter(dict[str, Key]), TypeAdapter(tuple[Key, ...])
Bound = Annotated[float, Field(ge=-1e9, le=1e9)]

RESPONSE_COLUMNS = (
    Column("response", "text", "The option chosen, or the number or text given."),
    Column("correct", "bool", "Whether it was the right one."),
    Column("status", "text", "ok, timeout, invalid, truncated, refused or opted_out."),
    Column("rt_ms", "float", "A person's response time from onset; a model's latency."),
    Column("attempts", "int", "How often the question was asked."),
    Column("answered_by", "text", "The member of a cascade that answered."),
    Column("token_confidence", "float", "The chosen option's share of the options' probability."),
    Column("token_response", "text", "The most probable option."),
    Column("option_mass", "float", "The probability of all the options together."),
    Column("token_top_confidence", "float", "The most probable option's share."),
    Column(
        "token_entropy", "float", "The mean entropy of the reply's tokens, in nats, over their listed alternatives."
    ),
    Column("token_after_reasoning", "bool", "Whether the probabilities were read after reasoning."),
    Column("cost_usd", "float", "What the response cost, with every attempt and a cascade's private questions."),
    Column("route", "text", "What a cascade did: accepted, retried (and then accepted) or escalated."),
    Column("route_confidence", "float", "The cheap member's last confidence, from 0 to 1, which decided that."),
    Column("read_as", "text", "How a model's reply was read: bare, leading, closing, json, constrained or restated."),
    Column(
        "thinking_tokens",
        "int",
        "The tokens of a model's hidden thinking, with every attempt. Empty if its server does not count them.",
    ),
    Column("model_thought", "bool", "Whether it thought at all, by that count or by a text. Empty if nothing shows."),
)
_BLIND = Column("blind", "bool", "Whether the protocol hid the first answer from a model's context.")


def _entropy(call: Call) -> float | None:
    """What the alternatives leave over counts as one more, so this is a lower bound."""
    entropies = []
    for token in call.tokens:
        if masses := [math.exp(min(logprob, 0)) for _, logprob in token.alternatives]:
            entropies.append(-sum(p * math.log(p) for p in (*masses, 1 - sum(masses)) if p > 0))
    return round(fmean(entropies), 9) if entropies else None


def _as_text(value: Value) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return value if value is None or isinstance(value, str) else number_text(value)


def _logged(reply: Reply) -> Row:
    row: Row = {"response": _as_text(reply.value), "status": reply.status, "rt_ms": reply.rt_ms}
    row |= {"attempts": reply.attempts, "answered_by": reply.answered_by}
    row |= {"cost_usd": reply.cost_usd, "read_as": reply.read_as}
    row |= {"thinking_tokens": reply.thinking_tokens, "model_thought": reply.thought}
    if reply.route:
        row |= {"route": reply.route.outcome, "route_confidence": reply.route.confidence}
    if reply.call:
        row["token_entropy"] = _entropy(reply.call)
    if token := reply.token:
        row |= {"token_confidence": token.share, "token_response": token.top, "option_mass": token.mass}
        row |= {"token_top_confidence": token.top_share, "token_after_reasoning": token.after_reasoning}
    return row


class Response(Showing):
    """Shows the stimulus, asks about it, and scores the answer."""

    question: Text
    """Shown above the stimulus."""
    ms: Milliseconds | None = None
    """How long the stimulus stays. Without it, until the response."""
    deadline_ms: Milliseconds | None = None
    """The time allowed from onset. After it the status is `timeout`."""
    parts: tuple[Name, ...] | None = None
    """The parts of the stimulus to show, by name. By default all but those that need a `show` of their own."""
    target: Name | None = None
    """The column that holds the right answer, or for a choice its key: one of `conditions`, a factor, a draw, `level`,
    `correct_response` or a `stim_` column."""

    def columns(self) -> Sequence[Column]:
        return (*RESPONSE_COLUMNS, _BLIND) if self.name else RESPONSE_COLUMNS

    def check(self, stimulus: Stimulus) -> None:
        check_parts(self.parts, stimulus)

    def right_answer(self, row: Mapping[str, Value], stimulus: Stimulus) -> str | None:
        """As text, or None if no answer is right. It raises `Problem` if the target could never be given."""
        if self.target == "correct_response":
            return stimulus.correct_response
        return _as_text(row.get(self.target or "")) or None

    def is_scored(self, stimulus: Stimulus) -> bool:
        """Whether an answer can be right or wrong."""
        return self.target is not None

    @abstractmethod
    def screen(self, trial: Trial, **shown: Any) -> Question:
        """`shown` has what every question about the stimulus takes."""

    @abstractmethod
    def score(self, answer: Answer, right: str, revision: int) -> Row:
        """The column `correct`, and any others that compare the two."""

    def settle(self, trial: Trial, screen: Question, reply: Reply) -> Reply:
        """The reply as it is scored and logged."""
        return reply

    def play(self, trial: Trial) -> Play:
        parts = (*self.own_parts(trial), *parts_of(self.parts, trial.stimulus))
        row = trial.row | trial.samples[-1].row if trial.samples else trial.row
        right = self.right_answer(row, trial.stimulus)
        # A question with no right answer, such as "Why?", leaves later steps to the response that has one.
        follows_scored = trial.choice is not None and trial.expected is not None
        is_aside = right is None and follows_scored and trial.revision > 1
        expected_before, trial.expected = trial.expected, right
        shown = {"parts": parts, "ms": exposure(self.ms, parts), "deadline_ms": self.deadline_ms, **self.look(trial)}
        screen = self.screen(trial, **shown)
        trial.fixation = trial.opens_response = False
        if self.name is None:
            options = len(screen.options) if isinstance(screen, Choose) else None
            trial.row.update(correct_response=right, n_options=options)
        reply = self.settle(trial, screen, (yield screen))
        scored = {} if reply.value is None or right is None else self.score(reply.value, right, trial.revision)
        if is_aside:
            trial.expected = expected_before
        else:
            correct = None if scored.get("correct") is None else bool(scored["correct"])
            trial.take(Decision(screen, reply, right, correct, scored.get("signed_error")))
        trial.record(**_logged(reply), **scored)
        if self.name:
            trial.record(blind=self.kind in self.hide)


def _keys(value: Any, _: Any) -> Any:
    """Pick the form first, so that an error speaks of that form alone."""
    return (_KEYS_IN_ORDER if isinstance(value, list | tuple) else _KEYS_BY_OPTION).validate_python(value)


class Choice(Response):
    """Show the stimulus and ask for one of its options."""

    kind = "choice"

    keys: Annotated[dict[str, Key] | tuple[Key, ...], WrapValidator(_keys)] = ()
    """`{option: key}`, or a list in the options' order. By default f and j, or digits for more options."""
    outline_ms: float = Field(300, ge=0, le=60_000)
    """How long the chosen option is outlined."""
    options: tuple[Name, ...] = Field((), max_length=MAX_OPTIONS)
    """Options in place of the stimulus's. None of them is right, unless `target` says which."""
    labels: dict[Name, Name] = Field(default_factory=dict, max_length=1000)
    """What the participant reads in place of an option, such as `{left: links}`. The log keeps the option."""
    show_keys: bool = True
    """Whether a person sees the options and their keys under the stimulus."""
    no_response: Name | None = None
    """The option that a person gives by pressing nothing until `deadline_ms`, and a model by naming it. It has no key
    and no RT. One other option gets Space by default."""
    confidence: Scale | None = None
    """A short scale, such as `{min: 1, max: 3}`, so that one key gives both an option and the column `confidence`. Of
    two options, the keys run from surest of the first to surest of the second: by default S D F and J K L."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        keys = list(self.keys.values() if isinstance(self.keys, dict) else self.keys)
        if repeated := [key for key, count in Counter(keys).items() if count > 1]:
            raise Problem(f"two options have the key {quote(repeated[0])}", "keys")
        no_repeats(map(str.casefold, self.options), "options")
        if len(self.options) == 1:
            raise Problem("found 1 option; allowed are two or more", "options")
        if self.no_response and self.deadline_ms is None:
            raise Problem("this needs a `deadline_ms`, at which no response becomes the answer", "no_response")
        if scale := self.confidence:
            if self.no_response:
                raise Problem("making no response cannot give a confidence, so ask for it in a step", "confidence")
            if isinstance(self.keys, dict) and self.keys:
                raise Problem("with `confidence`, give a list, with a key for each point of each option", "keys")
            if 0 < len(scale.labels) < len(scale.points):
                raise Problem("label every point or none, since each is named on its key", "confidence", "labels")
            no_repeats(map(str.casefold, scale.labels.values()), "confidence", "labels")
        return self

    def columns(self) -> Sequence[Column]:
        return *super().columns(), *(CONFIDENCE_COLUMNS if self.confidence else ())

    def check(self, stimulus: Stimulus) -> None:
        super().check(stimulus)
        if not (options := self.options or stimulus.options):
            raise Problem("this stimulus has no options of its own, so list them here", "options")
        if self.no_response not in (None, *options):
            raise Problem(no_such("option", self.no_response, options), "no_response")
        for key in ("no_response", "confidence") if stimulus.lettered and not self.options else ():
            if getattr(self, key):
                raise Problem("each option of a lettered list has one key, so this cannot go with it", key)
        if self.confidence:
            self._check_rated_keys(len(options), len(self.confidence.points))
        else:
            self._check_keys([option for option in options if option != self.no_response])
        if self.labels:
            no_repeats((self.labels.get(option, option).casefold() for option in options), "labels")

    def _check_rated_keys(self, options: int, points: int) -> None:
        needed = f"{options} options with {points} points each need {options * points} keys"
        if options * points > MAX_OPTIONS:
            raise Problem(f"{needed}; the limit is {MAX_OPTIONS}. Ask for confidence in a step.", "confidence")
        if len(self.keys) not in (0, options * points):
            raise Problem(f"found {len(self.keys)}, but {needed}", "keys")

    def _check_keys(self, options: Sequence[str]) -> None:
        if isinstance(self.keys, dict) and self.keys:
            if self.no_response in self.keys:
                raise Problem(f"{quote(self.no_response)} is given by no response, so it has no key", "keys")
            if missing := [option for option in options if option not in self.keys]:
                if strays := [name for name in self.keys if name not in options]:
                    raise Problem(no_such("option", strays[0], options), "keys", strays[0])
                raise Problem(f"the option {quote(missing[0])} has no key", "keys")
            return
        found = len(self.keys or default_keys(len(options)))
        if found < len(options) or (found > len(options) and self.no_response):
            raise Problem(f"found {found} keys for {len(options)} option{'s' * (len(options) > 1)}", "keys")

    def right_answer(self, row: Mapping[str, Value], stimulus: Stimulus) -> str | None:
        if self.target is None:
            return None if self.options else stimulus.correct_response
        right, options = super().right_answer(row, stimulus), self.options or stimulus.options
        if right not in (None, *options) and (meant := self._option_of_key(str(right), options)):
            return meant
        if right not in (None, *options):
            fault = f"{quote(self.target)} holds {quote(right)}, but {no_such('option', right, options)}"
            mend = " If that is a key, list each option's under `keys`." * (
                key_name(str(right)) in KEYS and not self.keys
            )
            raise Problem(fault + mend, "target")
        return right

    def _option_of_key(self, key: str, options: tuple[str, ...]) -> str | None:
        """A table may give the right answer by its key, unless some key is also the name of another option."""
        pressed = tuple(option for option in options if option != self.no_response)
        is_known = self.keys or len(pressed) == 1  # default keys could stand for the options in another order
        keys = dict(zip(self._keys_for(pressed, False, REVISION), pressed, strict=False)) if is_known else {}
        keys |= {"none": self.no_response} if self.no_response else {}  # as PsychoPy's tables say it
        is_ambiguous = any(own in options and own != option for own, option in keys.items())
        return None if is_ambiguous else keys.get(key_name(key))

    def is_scored(self, stimulus: Stimulus) -> bool:
        return self.target is not None or (not self.options and stimulus.correct_response is not None)

    def _keys_for(self, options: tuple[str, ...], lettered: bool, revision: int) -> tuple[str, ...]:
        if isinstance(self.keys, dict) and self.keys:
            return tuple(self.keys[option] for option in options)
        if self.confidence:
            return tuple(self.keys) or mirrored_keys(len(options), len(self.confidence.points))
        are_digits = len(options) > 2 and set(options) <= set(string.digits)
        if are_digits and not (self.keys or self.labels or lettered) and revision > 1:
            return options
        return tuple(self.keys)[: len(options)] or (letter_keys if lettered else default_keys)(len(options))

    def screen(self, trial: Trial, **shown: Any) -> Question:
        stimulus, parts = trial.stimulus, shown["parts"]
        options, lettered = self.options or stimulus.options, stimulus.lettered and not self.options
        has_boxes = (
            parts and stimulus.boxes and parts[-1] is [*stimulus.parts.values()][-1] and options == stimulus.options
        )
        return Choose(
            self.question,
            options,
            keys=self._keys_for(tuple(one for one in options if one != self.no_response), lettered, trial.revision),
            boxes=stimulus.boxes if has_boxes else (),
            outline_ms=self.outline_ms,
            labels=tuple(self.labels.get(option, option) for option in options) if self.labels else None,
            lettered=lettered or None,
            hide_keys=None if self.show_keys else True,
            no_response=self.no_response,
            confidence=self.confidence,
            **shown,
        )

    def settle(self, trial: Trial, screen: Question, reply: Reply) -> Reply:
        assert isinstance(screen, Choose)
        if reply.value is None:
            return reply
        option, point = screen.split(reply.value)
        if self.confidence and point is not None:
            trial.record(confidence_status="ok", **point_values("confidence", self.confidence, point))
        if option == screen.no_response:
            return reply.model_copy(update={"rt_ms": None})
        return reply if point is None else reply.model_copy(update={"value": option})

    def score(self, answer: Answer, right: str, revision: int) -> Row:
        return {"correct": answer == right}


class _Measured(Response):
    """A response that can miss its target by more or less."""

    tolerance: float | None = Field(None, ge=0)
    """An error up to this size fills `correct` with 1, so that a staircase or points can follow it."""

    @model_validator(mode="after")
    def _has_something_to_miss(self) -> Self:
        if self.tolerance is not None and self.target is None:
            raise Problem("this needs a `target`, the column that holds the right answer", "tolerance")
        return self

    def right_answer(self, row: Mapping[str, Value], stimulus: Stimulus) -> str | None:
        if (text := super().right_answer(row, stimulus)) is None:
            return None
        value = row.get(self.target or "")
        number = value if isinstance(value, float) else read_number(text)
        if number is None:
            raise Problem(f"{quote(self.target)} holds {quote(text)}; expected a number", "target")
        return number_text(number)

    def is_scored(self, stimulus: Stimulus) -> bool:
        return self.tolerance is not None

    @abstractmethod
    def error(self, answer: float, right: float) -> float: ...

    def score(self, answer: Answer, right: str, revision: int) -> Row:
        error = round(self.error(float(answer), float(right)), 9)
        return {"signed_error": error, "correct": None if self.tolerance is None else abs(error) <= self.tolerance}


_SIGNED_ERROR = Column("signed_error", "float", "The response minus the right answer. For an angle, the shorter way.")
_DIAL = (
    Column("period_deg", "int", "The period of the dial: 180 or 360."),
    Column("dial_start_deg", "int", "Where the pointer would appear at a person's first arrow key. It is random."),
)


class Number(_Measured):
    """Show the stimulus and ask for a number, which a person types."""

    kind = "number"

    min: Bound = 0
    """The lowest answer allowed."""
    max: Bound
    """The highest answer allowed."""
    step: float = Field(1, ge=1e-6)
    """Answers are `min` plus a multiple of this."""

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.max < self.min + self.step:
            raise Problem(f"found {number_text(self.max)}; it must be a step or more above min", "max")
        return self

    def columns(self) -> Sequence[Column]:
        return *super().columns(), _SIGNED_ERROR

    def screen(self, trial: Trial, **shown: Any) -> Question:
        return Enter(question=self.question, min=self.min, max=self.max, step=self.step, **shown)

    def error(self, answer: float, right: float) -> float:
        return answer - right


class Angle(_Measured):
    """Show the stimulus and ask for an angle, in whole degrees clockwise from straight up. A person turns a dial."""

    kind = "angle"

    period: Annotated[Literal[180, 360], BeforeValidator(lambda value: read_number(str(value)) or value)] = 360
    """360 for a direction, or 180 for an orientation, which looks the same after half a turn."""

    def columns(self) -> Sequence[Column]:
        return *super().columns(), _SIGNED_ERROR, *_DIAL

    def screen(self, trial: Trial, **shown: Any) -> Question:
        start = trial.stream().below(self.period)
        trial.record(period_deg=self.period, dial_start_deg=start)
        return Dial(question=self.question, max=self.period, start=start, **shown)

    def error(self, answer: float, right: float) -> float:
        half = self.period / 2
        return (answer - right + half) % self.period - half


class FreeText(Response):
    """Show the stimulus and ask for a text. It is right if it equals the `target`, in any letter case and spacing."""

    kind = "text"

    max_length: int = Field(1000, ge=1, le=10_000)
    """The most characters."""

    def screen(self, trial: Trial, **shown: Any) -> Question:
        return Write(question=self.question, max_length=self.max_length, **shown)

    def score(self, answer: Answer, right: str, revision: int) -> Row:
        given, wanted = (unicodedata.normalize("NFKC", str(text)).casefold().split() for text in (answer, right))
        if revision > 1 and all(len(word) == 1 for word in max(given, wanted, key=len)):  # as "2 1 4" for "214"
            return {"correct": "".join(given) == "".join(wanted)}
        return {"correct": given == wanted}
