"""Facts about a participant, such as age, that every row carries."""

from typing import Literal, Self

from pydantic import model_validator

from yoked.core.columns import Column, Value, number_text
from yoked.core.errors import Problem, at_key, no_such, quote
from yoked.core.spec import Name, Spec
from yoked.engine.answers import OLDEST, AnswerSet, eligible_ages
from yoked.tables.values import read_number


class ParticipantField(Spec):
    """One fact about the participant, given with `--field NAME=VALUE` or asked for in the terminal."""

    type: Literal["text", "int", "float"] = "text"
    """`text`, `int` or `float`."""
    min: float | None = None
    """The lowest number allowed."""
    max: float | None = None
    """The highest number allowed."""
    options: tuple[Name, ...] = ()
    """The only values that a text may have."""
    required: bool = True
    """Whether a person's session needs it. For other participants it may stay empty."""
    eligible: AnswerSet | None = None
    """A person who gives another value is screened out. For a number named `age`, by default its `min` to `max`."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.type == "text" and (self.min, self.max) != (None, None):
            raise Problem("min and max need `type: int` or `type: float`", "type")
        if self.type != "text" and self.options:
            raise Problem("options need `type: text`", "options")
        if self.eligible:
            with at_key("eligible"):
                self.eligible.check(self.options, is_number=self.type != "text")
        return self

    def admits(self, name: str, value: Value) -> bool:
        eligible = self.eligible or eligible_ages(name, self.min, self.max)
        return value is None or eligible is None or eligible.include(value)

    def as_asked(self, name: str) -> Self:
        """With the limits that a person is told, which must not give away who is eligible."""
        if self.eligible or not eligible_ages(name, self.min, self.max):
            return self
        return self.model_copy(update={"min": 0, "max": max(self.max or 0, OLDEST)})

    def column(self, name: str) -> Column:
        return Column(name, self.type, "A participant field.")

    def read(self, given: object) -> Value:
        text = str(given).strip()
        if self.type == "text":
            options = {option.casefold(): option for option in self.options}
            if options and text.casefold() not in options:
                raise Problem(no_such("value", text, self.options))
            if not text.isprintable() or len(text) > 1000:
                raise Problem(f"found {quote(text)}; expected one line of at most 1,000 characters")
            return options.get(text.casefold(), text)
        number = read_number(text)
        if number is None or (self.type == "int" and not number.is_integer()):
            raise Problem(f"found {quote(text)}; expected a {'whole ' if self.type == 'int' else ''}number")
        if self.min is not None and number < self.min:
            raise Problem(f"found {quote(text)}; allowed is at least {number_text(self.min)}")
        if self.max is not None and number > self.max:
            raise Problem(f"found {quote(text)}; allowed is at most {number_text(self.max)}")
        return int(number) if self.type == "int" else number
