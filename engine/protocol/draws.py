"""Words, letters or digits that each trial draws anew, such as a memory set and its probe."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from yoked.core.columns import Value
from yoked.core.errors import Problem, at_key, no_repeats, no_such, quote
from yoked.core.spec import Listed, Name, Spec
from yoked.tables.values import read_number, read_truth

MOST_BACK = 100
Drawn = dict[str, tuple[str, ...]]
Order = Callable[[str, int], Sequence[int]]
"""Gives a draw, by its name, an order of so many places."""
Quoted = Annotated[Name, BeforeValidator(lambda name: name.strip("{}") if isinstance(name, str) else name)]


class Draw(Spec):
    """Entries of a list, drawn at random for each trial. `{name}` stands for them, and they are logged."""

    model_config = ConfigDict(serialize_by_alias=True)

    pool: Annotated[tuple[Name, ...], Field(min_length=1, max_length=10_000), Listed()] = Field(alias="from")
    """A list, or a text with spaces between the entries."""
    count: Quoted = "1"
    """How many different entries: a number, or the column that holds it."""
    matches: Quoted | None = None
    """A draw. Where the column `when` says so, the entries are among that draw's. Otherwise none of them is."""
    back: Quoted = "0"
    """Takes that draw from so many of the task's trials earlier in the block: a number, or the column that holds it.
    No match comes before there is such a trial."""
    when: Quoted | None = None
    """A column or a factor that holds yes or no, 1 or 0, or true or false. Without it, there is never a match."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        no_repeats(self.pool, "from")
        if not self.matches and (self.back != "0" or self.when):
            raise Problem("this needs `matches`, the draw to compare with", "when" if self.when else "back")
        return self

    def number(self, key: str, row: Mapping[str, Value]) -> int:
        """What `count` or `back` is in a trial."""
        given = getattr(self, key)
        if read_number(given) is None and given not in row:
            raise Problem(no_such("column or factor", given, row), key)
        number, most = read_number(str(row.get(given, given))), MOST_BACK if key == "back" else len(self.pool)
        if number is None or not number.is_integer() or not 0 <= number <= most:
            raise Problem(f"found {quote(row.get(given, given))}; allowed is a whole number from 0 to {most}", key)
        return int(number)

    def is_match(self, row: Mapping[str, Value]) -> bool:
        if self.when is None:
            return False
        if self.when not in row:
            raise Problem(no_such("column or factor", self.when, row), "when")
        if (truth := read_truth(str(row[self.when]))) is None:
            raise Problem(f"{quote(self.when)} holds {quote(row[self.when])}; expected yes or no, or 1 or 0", "when")
        return truth

    def take(
        self, row: Mapping[str, Value], compared: Sequence[str], order: Callable[[int], Sequence[int]]
    ) -> tuple[str, ...]:
        left = compared if self.is_match(row) else [entry for entry in self.pool if entry not in compared]
        if (size := self.number("count", row)) > len(left):
            raise Problem(f"it needs {size} entries, and has only {len(left)} to draw from", "count")
        return tuple(left[place] for place in order(len(left))[:size])


def check_draws(draws: Mapping[str, Draw]) -> None:
    for place, (name, draw) in enumerate(draws.items()):
        allowed = list(draws) if draw.back != "0" else list(draws)[:place]
        if draw.matches and draw.matches not in allowed:
            raise Problem(no_such("draw to compare with", draw.matches, allowed), name, "matches")


def trials_needed(draws: Mapping[str, Draw], row: Mapping[str, Value]) -> int:
    """How many of its task's trials must come before this one."""
    return max((draw.number("back", row) for draw in draws.values() if draw.is_match(row)), default=0)


def in_turn(start: int) -> Order:
    """For examples, which between them have every entry."""
    return lambda name, count: [(start + place) % count for place in range(count)]


def draw_all(
    draws: Mapping[str, Draw], row: Mapping[str, Value], earlier: Sequence[Drawn] | None, order: Order
) -> Drawn:
    """For one trial. With no `earlier` trials to go by, it is only an example."""
    drawn: Drawn = {}
    for name, draw in draws.items():
        with at_key("draws", name):
            if not (back := draw.number("back", row)):
                compared = drawn.get(draw.matches or "", ())
            elif earlier is None:
                other = draws[draw.matches or ""]
                compared = other.pool[: other.number("count", row)]
            else:
                compared = earlier[-back][draw.matches or ""] if len(earlier) >= back else ()
            drawn[name] = draw.take(row, compared, partial(order, name))
    return drawn


def logged_draws(drawn: Drawn) -> dict[str, Value]:
    """With spaces between the entries or, if one holds a space, with |."""
    return {name: ("|" if " " in "".join(own) else " ").join(own) or None for name, own in drawn.items()}
