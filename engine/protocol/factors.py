"""What varies from trial to trial by the protocol's own list of values."""

from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, ValidationError, WrapValidator, model_validator

from yoked.core.columns import Value, number_text
from yoked.core.errors import Problem, quote
from yoked.core.spec import Spec
from yoked.engine.protocol.ranges import Paths, Range

_NUMBER = TypeAdapter[float](Annotated[float, Field(allow_inf_nan=False)])


def as_number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else _NUMBER.validate_python(value)
    except ValidationError:
        return None


class Factor(Spec):
    """What varies within a block: `values` that are crossed with the other factors and levels, or a `range`."""

    set: Paths = ()
    """The key or keys of the task that it sets, such as `stimulus.base`. Or write `{name}` in those keys."""
    values: Annotated[dict[str, Any] | list[Any] | None, WrapValidator(lambda value, _: _values(value))] = None
    """A list, or `{label: value}` to log a label in place of the value."""
    range: Range | None = None
    """`{min: …, max: …}`, from which each trial draws a number, in place of `values`."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.values is None) == (self.range is None):
            raise Problem("give either `values` or a `range`")
        return self

    def labelled(self) -> list[tuple[Value, Any]]:
        """A range stands here as its lowest value, until a trial draws another."""
        if self.values is None:
            assert self.range
            return [(self.range.min, self.range.min)]
        labels = list(self.values)
        numbers = [as_number(label) for label in labels]
        values = self.values.values() if isinstance(self.values, dict) else self.values
        return list(zip(map(str, labels) if None in numbers else numbers, values, strict=True))


def _values(value: Any) -> Any:
    if value is None:
        return None
    if not isinstance(value, dict | list | tuple) or not value:
        raise Problem(f"found {quote(value or None)}; expected a list of values, or {{label: value}}")
    if any(isinstance(label, dict | list | tuple) or label is None for label in value):
        raise Problem("a value that is not a number or a word needs a label: {label: value}")
    return {str(label): entry for label, entry in value.items()} if isinstance(value, dict) else list(value)


def as_cell(value: Any) -> str | tuple[str, ...]:
    """What `{name}` stands for."""
    if isinstance(value, list | tuple):
        return tuple(str(as_cell(entry)) for entry in value)
    return number_text(value) if isinstance(value, float) else "" if value is None else str(value)
