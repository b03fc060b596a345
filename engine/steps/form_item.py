"""One item of a form: its keys, the question that it asks, and the row that its answer makes."""

import math
from typing import Literal, Self

from pydantic import Field, ValidationError, model_validator

from yoked.core.columns import number_text
from yoked.core.errors import Problem, at_key, no_repeats, no_such
from yoked.core.spec import ColumnName, Name, Spec, Text, first_problem
from yoked.engine.answers import OLDEST, AnswerSet, eligible_ages
from yoked.engine.keys import letter_keys
from yoked.engine.scales import Scale
from yoked.engine.screens import Answer, Choose, Enter, Given, PageItem, Rate, Write
from yoked.engine.steps.base import Row
from yoked.engine.steps.response import MAX_OPTIONS, Bound
from yoked.tables.values import read_number

Asked = Literal["everyone", "people"]
_WITH_OPTIONS = ("choice", "ticks", "consent")
_WITH_NUMBER = ("rating", "number")


class FormItem(Spec):
    """One item of a form. In a table these are the columns, and | stands between the entries of a list."""

    question: Text = Field(min_length=1)
    """The words, which every participant gets unchanged."""
    name: ColumnName | None = None
    """Names the answer in forms.csv and in the analysis. Only an `info` needs none."""
    type: Literal["choice", "ticks", "rating", "number", "text", "consent", "info"] = "choice"
    """A `choice` takes one option, and `ticks` any number. A `consent` has two options, of which the first agrees. An
    `info` is only read, and starts a page."""
    options: tuple[Name, ...] = Field((), max_length=MAX_OPTIONS)
    """By default the form's."""
    scores: tuple[float | None, ...] = Field((), max_length=MAX_OPTIONS)
    """One for each option, and `null` for one that counts for nothing. By default the form's, or the options' own
    numbers, or 1, 2, 3 and so on. Ticks score 1 each, but 0 for “none of these”."""
    exclusive: tuple[Name, ...] = Field((), max_length=MAX_OPTIONS)
    """The `ticks` that go with no other. By default those such as “none of these” and “prefer not to say”."""
    min: Bound = 0
    """The lowest answer to a `rating` or a `number`, which is also its score."""
    max: Bound | None = None
    """The highest."""
    step: float = Field(1, ge=1e-4)
    """The distance between such answers."""
    labels: dict[float, Name] = Field(default_factory=dict, max_length=21)
    """Words for some points of a `rating`."""
    max_length: int = Field(1000, ge=1, le=10_000)
    """The most characters of a `text`."""
    scale: ColumnName | None = None
    """The total that its score goes into."""
    reverse: bool = False
    """Turns its score round, so that the lowest becomes the highest."""
    expect: Name | None = None
    """Makes it an attention check, which this answer passes."""
    optional: bool | None = None
    """Whether a person may leave it blank. By default a `text` and `ticks` are, unless they check or screen."""
    when: dict[ColumnName, AnswerSet] = Field(default_factory=dict, max_length=20)
    """It is asked only after these answers to earlier items of the form, as in `{smokes: [daily, sometimes]}`. In a
    table: `smokes: daily | sometimes`."""
    eligible: AnswerSet | None = None
    """A person who gives or ticks another answer is screened out. For a number named `age`, by default its `min` to
    `max`."""
    ask: Asked = "everyone"
    """With `people`, a model is spared it."""
    new_page: bool = False
    """Starts a page."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.name is None and self.type != "info":
            raise Problem("this key is required for an item that asks something", "name")
        if self.type in _WITH_OPTIONS:
            self._check_options()
        elif self.options:
            raise Problem(f"an item of type {self.type} has no options", "options")
        if self.type in _WITH_NUMBER and (self.max is None or self.max < self.min + self.step):
            raise Problem(f"an item of type {self.type} needs a `max` above its `min`", "max")
        if self.type == "rating":
            try:
                self.screen()
            except ValidationError as error:
                raise first_problem(error) from None
        self._check_uses()
        return self

    def _check_options(self) -> None:
        no_repeats(map(str.casefold, self.options), "options")
        if len(self.options) < 2 or (self.type == "consent" and len(self.options) > 2):
            allowed = "two, of which the first agrees" if self.type == "consent" else "two or more, here or in the form"
            raise Problem(f"found {len(self.options)} option(s); allowed are {allowed}", "options")
        if len(self.scores) not in (0, len(self.options)):
            raise Problem(f"found {len(self.scores)} scores for {len(self.options)} options", "scores")

    def _check_uses(self) -> None:
        refused = {
            "consent": ("scale", "reverse", "optional", "when", "eligible"),
            "info": ("scale", "reverse", "eligible"),
            "text": ("scale", "reverse"),
            "ticks": ("reverse", "expect"),
        }
        for key in refused.get(self.type, ()):
            if getattr(self, key):
                lack = "has no score" if key == "scale" else f"cannot have `{key}`"
                raise Problem(f"an item of type {self.type} {lack}", key)
        for option in self.exclusive:
            if option not in self.options or self.type != "ticks":
                raise Problem(no_such("tick", option, self.options if self.type == "ticks" else ()), "exclusive")
        if self.expect is not None and self.expected is None:
            raise Problem(no_such("answer", self.expect, self.options), "expect")
        if self.eligible:
            with at_key("eligible"):
                self.check_answers(self.eligible)

    def check_answers(self, answers: AnswerSet) -> None:
        answers.check(self.options, is_number=self.type in _WITH_NUMBER)

    @property
    def expected(self) -> Answer | None:
        """The answer that passes an attention check, or that gives consent."""
        if self.type == "consent":
            return self.options[0]
        if self.expect is None or self.type == "info":
            return None
        answer = read_number(self.expect) if self.type in _WITH_NUMBER else self.expect
        return answer if answer is not None and self.screen().accepts(answer) else None

    @property
    def eligibility(self) -> AnswerSet | None:
        if self.eligible or self.type != "number":
            return self.eligible
        return eligible_ages(self.name, self.min, self.max)

    @property
    def passing_answer(self) -> Answer | None:
        """One with which a session goes on, where not every answer does."""
        if not (eligibility := self.eligibility):
            return self.expected
        candidates = [*self.screen().answers().values(), *eligibility.options, eligibility.min, eligibility.max]
        return next((answer for answer in candidates if eligibility.include(answer)), None)

    def screen(self) -> Choose | Rate | Enter | Write:
        """Its question, on a screen of its own."""
        match self.type:
            case "text":
                return Write(question=self.question, max_length=self.max_length)
            case "number":
                return Enter(question=self.question, min=self.min, max=self.max or 0, step=self.step)
            case "rating":
                return Rate(self.question, Scale(min=self.min, max=self.max or 0, step=self.step, labels=self.labels))
        count = len(self.options)
        keys = tuple(str(place + 1) for place in range(count)) if count <= 9 else letter_keys(count)
        return Choose(self.question, self.options, keys=keys, outline_ms=200)

    def on_page(self, answer: Given | None = None) -> PageItem:
        """Its question, among others."""
        assert self.name
        asks = self.screen()
        if self.eligibility and not self.eligible:
            asks = Enter(question=self.question, min=0, max=max(self.max or 0, OLDEST), step=self.step)
        may_be_blank = self.type in ("text", "ticks") and self.expect is None and self.eligible is None
        optional = may_be_blank if self.optional is None else self.optional
        return PageItem(self.name, asks, optional, self.type == "ticks", answer, self.exclusive)

    def score(self, answer: Given) -> float | None:
        if isinstance(answer, tuple):
            each = dict(zip(self.options, self.scores or [1] * len(self.options), strict=True))
            counted = [score for option in answer if (score := each[option]) is not None]
            return round(math.fsum(counted), 9) if counted or not answer else None
        if isinstance(answer, float):
            score, ends = answer, self.min + (self.max or 0)
        elif self.type == "choice":
            scores = self.scores or range(1, len(self.options) + 1)
            if (own := scores[self.options.index(answer)]) is None:
                return None
            counted = [score for score in scores if score is not None]
            score, ends = own, min(counted) + max(counted)
        else:
            return None
        return round(float(ends - score if self.reverse else score), 9)

    def row(self, status: str, answer: Given | None, revision: int) -> Row:
        row: Row = {"item": self.name, "type": self.type, "scale": self.scale, "status": status}
        if isinstance(answer, tuple):
            row["response"] = " | ".join(option for option in self.options if option in answer) or None
        elif answer is not None:
            row["response"] = answer if isinstance(answer, str) else number_text(answer)
        if answer is not None:
            row["score"] = self.score(answer)
        if self.expect is not None and status not in ("skipped", "unanswered"):
            is_expected = str(answer).strip().casefold() == str(self.expected).casefold()
            row["passed"] = is_expected and (answer is not None or revision == 1)
        return row
