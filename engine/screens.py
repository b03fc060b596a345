"""The few kinds of screen. Their class and field names are written into journals.

A field that came after 0.1.0 defaults to None, which the journal leaves out, so that stored sessions still replay.
"""

import math
import string
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal, Self

from yoked.core.columns import number_text
from yoked.engine.keys import default_keys
from yoked.engine.scales import Scale
from yoked.engine.words import fill
from yoked.stimuli.base import Box, Part

Answer = str | float
Given = Answer | tuple[str, ...]
"""The answer to an item of a form, which may be several ticks."""
_MOST_LISTED = 1001


class _WithParts:
    parts: tuple[Part, ...]

    def __post_init__(self) -> None:
        if not isinstance(self.parts, tuple):  # a user's step may give one part alone
            alone = isinstance(self.parts, Part)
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
        """Each of its answers, by how a model writes it. Empty if they are too many to list."""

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
    size_tolerance: float | None = None
    fixation: bool | None = None
    """The fixation mark stays, under the parts."""
    opens_response: bool | None = None
    """The turn's question can be answered from this screen's onset."""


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
    size_tolerance: float | None = None
    fixation: bool | None = None
    labels: tuple[str, ...] | None = None
    """What the participant reads in place of each option. The reply still holds the option."""
    lettered: bool | None = None
    """The options are a list, A, B and so on, and are answered by letter."""
    hide_keys: bool | None = None
    """A person is not shown the options and their keys."""
    no_response: str | None = None
    """The option that a person gives by waiting for the deadline. `keys` then has none for it."""
    confidence: Scale | None = None
    """Each answer is then an option together with a point of this scale, and has a key of its own."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.keys:
            object.__setattr__(self, "keys", default_keys(len(self.answers()) - bool(self.no_response)))

    @property
    def pressed(self) -> Self:
        """The question as a person sees it, with one option for each key."""
        if self.confidence:
            answers = self.answers()
            options = tuple(map(str, answers.values()))
            return replace(self, options=options, labels=tuple(answers), boxes=(), confidence=None)
        if self.no_response is None:
            return self
        place = self.options.index(self.no_response)

        def without(entries: tuple[Any, ...]) -> tuple[Any, ...]:
            return entries[:place] + entries[place + 1 :]

        options, labels, boxes = without(self.options), without(self.shown), without(self.boxes)
        return replace(self, options=options, labels=labels, boxes=boxes, no_response=None)

    def joined(self, option: str, point: float) -> str:
        """The answer that gives an option with a point of `confidence`."""
        return f"{option} {number_text(point)}"

    def split(self, value: Answer) -> tuple[Answer, float | None]:
        """The option and the confidence that an answer gives."""
        if self.confidence is None:
            return value, None
        option, _, point = str(value).rpartition(" ")
        return option, float(point)

    def accepts(self, value: Answer) -> bool:
        return value in (self.answers().values() if self.confidence else self.options)

    @property
    def shown(self) -> tuple[str, ...]:
        """The options as the participant reads them."""
        return self.labels or self.options

    def answers(self) -> Mapping[str, Answer]:
        if scale := self.confidence:
            return dict(self._rated_answers(scale))
        written = string.ascii_uppercase if self.lettered else self.shown
        return dict(zip(written, self.options, strict=False))

    def _rated_answers(self, scale: Scale) -> Iterator[tuple[str, Answer]]:
        """Of two options, the surest answers stand outermost. The option comes first, so its tokens settle it."""
        for option, shown in zip(self.options, self.shown, strict=True):
            is_mirrored = len(self.options) == 2 and option == self.options[0]
            for point in reversed(scale.points) if is_mirrored else scale.points:
                yield f"{shown}, {scale.labels.get(point) or number_text(point)}", self.joined(option, point)

    def how_to_answer(self, words: Mapping[str, str], *, reason: bool = False) -> str:
        written = list(self.answers())
        listed = ", ".join(written)
        if any("," in option for option in written):
            listed = "".join(f"\n{option}" for option in written)
        how = fill(words["reason_option" if reason else "answer_option"], options=listed)
        if self.no_response:
            return f"{fill(words['answer_withheld'], option=written[self.options.index(self.no_response)])} {how}"
        if not self.lettered:
            return how
        lines = (f"{letter}. {option}" for letter, option in zip(written, self.shown, strict=True))
        return "\n".join([*lines, "", how])

    def example_answer(self, correct: str | None, *, rightly: bool) -> Answer:
        option = next((option for option in self.options if (option == correct) == rightly), self.options[0])
        return self.joined(option, self.confidence.at(0.75)) if self.confidence else option

    def texts(self) -> list[str]:
        return [*super().texts(), *(self.answers() if self.confidence else self.shown)]


class NumberQuestion(BaseQuestion):
    """A question whose answer is a number."""

    @property
    @abstractmethod
    def bounds(self) -> tuple[float, float]:
        """The lowest and the highest answer."""

    @abstractmethod
    def nearest(self, number: float) -> float:
        """The answer that is closest to a number."""

    def point(self, number: float) -> float | None:
        """The answer that this number is, or None if it is out of bounds or between two."""
        low, high = self.bounds
        if not low <= number <= high:
            return None
        nearest = self.nearest(number)
        return nearest if math.isclose(nearest, number, abs_tol=1e-9) else None

    def accepts(self, value: Answer) -> bool:
        return isinstance(value, float) and self.point(value) is not None

    def example_answer(self, correct: str | None, *, rightly: bool) -> Answer:
        low, high = self.bounds
        return self.nearest(float(correct) if correct and rightly else low + 0.75 * (high - low))

    def _ask_for_number(self, words: Mapping[str, str], step: float, labels: str, *, reason: bool) -> str:
        low, high = self.bounds
        form = "answer_whole_number" if step == 1 and float(low).is_integer() else "answer_number"
        text = words["reason_number" if reason else form]
        return fill(text, min=number_text(low), max=number_text(high), step=number_text(step), labels=labels)


@dataclass(frozen=True)
class Rate(NumberQuestion):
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

    @property
    def bounds(self) -> tuple[float, float]:
        return self.scale.min, self.scale.max

    def nearest(self, number: float) -> float:
        return self.scale.at(self.scale.unit(number))

    def answers(self) -> Mapping[str, Answer]:
        return {number_text(point): point for point in self.scale.points}

    def how_to_answer(self, words: Mapping[str, str], *, reason: bool = False) -> str:
        scale = self.scale
        labels = ", ".join(f"{number_text(value)} = {label}" for value, label in sorted(scale.labels.items()))
        return self._ask_for_number(words, scale.spacing, f" ({labels})" if labels else "", reason=reason)

    def example_answer(self, correct: str | None, *, rightly: bool) -> Answer:
        return self.scale.at(0.75)

    def texts(self) -> list[str]:
        return [*super().texts(), *self.scale.labels.values()]


def point_keys(scale: Scale) -> tuple[str, ...]:
    """One key picks a point only if each point is a digit. Others are typed, so that 3 never means −1."""
    points = tuple(map(number_text, scale.points))
    return points if all(len(point) == 1 for point in points) else ()


@dataclass(frozen=True, kw_only=True)
class _Entered(BaseQuestion):
    """A question whose answer is entered and then confirmed. `ms` limits the parts, and `deadline_ms` the response."""

    question: str
    parts: tuple[Part, ...] = ()
    ms: float | None = None
    deadline_ms: float | None = None
    size_deg: float | None = None
    size_tolerance: float | None = None
    fixation: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Enter(_Entered, NumberQuestion):
    """A number that is typed, with no scale in view."""

    min: float
    max: float
    step: float = 1

    @property
    def bounds(self) -> tuple[float, float]:
        return self.min, self.max

    @property
    def _steps(self) -> int:
        return math.floor((self.max - self.min) / self.step + 1e-9)

    def nearest(self, number: float) -> float:
        steps = min(max(round((number - self.min) / self.step), 0), self._steps)
        return round(float(self.min + steps * self.step), 9)

    def answers(self) -> Mapping[str, Answer]:
        if self._steps >= _MOST_LISTED:
            return {}
        points = (self.nearest(self.min + index * self.step) for index in range(self._steps + 1))
        return {number_text(point): point for point in points}

    def how_to_answer(self, words: Mapping[str, str], *, reason: bool = False) -> str:
        return self._ask_for_number(words, self.step, "", reason=reason)


@dataclass(frozen=True, kw_only=True)
class Dial(Enter):
    """An angle, in degrees clockwise from straight up. `max` is a whole turn: 360, or 180 for an orientation."""

    min: float = 0
    start: float = 0
    """Where the pointer appears at the first arrow key. Until then the dial is empty."""

    def point(self, number: float) -> float | None:
        """A whole turn is 0."""
        point = super().point(number)
        return None if point is None else point % self.max

    def answers(self) -> Mapping[str, Answer]:
        return {written: float(angle) % self.max for written, angle in super().answers().items()}

    def how_to_answer(self, words: Mapping[str, str], *, reason: bool = False) -> str:
        return f"{words['answer_angle']} {super().how_to_answer(words, reason=reason)}"


@dataclass(frozen=True, kw_only=True)
class Write(_Entered):
    """A free text, which is not blank."""

    max_length: int = 1000

    def accepts(self, value: Answer) -> bool:
        return isinstance(value, str) and bool(value.strip()) and len(value) <= self.max_length

    def answers(self) -> Mapping[str, Answer]:
        return {}

    def how_to_answer(self, words: Mapping[str, str], *, reason: bool = False) -> str:
        return fill(words["reason_text" if reason else "answer_text"], max_length=self.max_length)

    def example_answer(self, correct: str | None, *, rightly: bool) -> Answer:
        return (correct if correct and rightly else "text")[: self.max_length]


Question = Choose | Rate | Enter | Dial | Write


def decision(question: Question, value: Answer) -> Answer:
    """An answer without any confidence that was given with it."""
    return question.split(value)[0] if isinstance(question, Choose) else value


def withheld_option(question: Question | None) -> str | None:
    """The answer that it is to make no response, if that is one."""
    return question.no_response if isinstance(question, Choose) else None


@dataclass(frozen=True)
class PageItem:
    """One question among those of a form's page."""

    name: str
    asks: Choose | Rate | Enter | Write
    optional: bool = False
    several: bool = False
    """Any number of its options can be ticked."""
    answer: Given | None = None
    """What the person gave before they went back."""
    exclusive: tuple[str, ...] = ()
    """The ticks that go with no other."""

    def accepts(self, answer: Given) -> bool:
        if not isinstance(answer, tuple):
            return not self.several and self.asks.accepts(answer)
        if len(answer) > 1 and set(answer) & set(self.exclusive):
            return False
        return self.several and 0 < len(answer) == len(set(answer)) and all(map(self.asks.accepts, answer))


@dataclass(frozen=True, kw_only=True)
class FormPage(_WithParts):
    """A page of a form, which only a person gets. The reply holds its `answers`, and says whether to go `back`."""

    parts: tuple[Part, ...] = ()
    items: tuple[PageItem, ...] = ()
    page: int = 1
    pages: int = 1
    has_back: bool = False
    is_final: bool = False
    """Once it is sent, no answer so far can be changed."""

    def accepts(self, answers: Mapping[str, Given], *, back: bool) -> bool:
        """Whoever goes back may leave any item blank."""
        items = {item.name: item for item in self.items}
        if not all(name in items and items[name].accepts(answer) for name, answer in answers.items()):
            return False
        return self.has_back if back else all(item.optional or item.name in answers for item in self.items)

    def texts(self) -> list[str]:
        return [*super().texts(), *(text for item in self.items for text in item.asks.texts())]


Screen = Show | Question | FormPage
