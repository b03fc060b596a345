"""A task: a stimulus, its levels and the steps of a trial, under each combination of its factors."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    PositiveFloat,
    PrivateAttr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    model_validator,
)

from yoked.core.columns import Column, Value
from yoked.core.errors import Problem, quote
from yoked.core.key_paths import set_path
from yoked.core.spec import ColumnName, Name, OneOrMore, Spec, first_problem
from yoked.engine.steps.base import AnyStep
from yoked.engine.steps.trial import Choice
from yoked.stimuli.base import AnyStimulus

MAX_VARIANTS = 256
Balance = Literal["session", "block", "none"]


class Multiples(Spec):
    """Levels that are multiples of a staircase's threshold, as it stands when the block starts."""

    threshold: Name
    """The staircase."""
    times: Annotated[tuple[PositiveFloat, ...], OneOrMore()] = Field((1.0,), min_length=1, max_length=1000)
    """The multiples, which are balanced."""


@dataclass(frozen=True)
class Multiple:
    staircase: str
    times: float


LevelRule = float | str | Multiple | None
"""A fixed level, a staircase's name, a multiple of a threshold, or no level."""
_NUMBER = TypeAdapter[float](Annotated[float, Field(allow_inf_nan=False)])


def as_number(value: Any) -> float | None:
    try:
        return None if isinstance(value, bool) else _NUMBER.validate_python(value)
    except ValidationError:
        return None


def _level(value: Any, _: Any) -> Any:
    if value is None or isinstance(value, dict | Multiples):
        return None if value is None else Multiples.model_validate(value)
    entries = value if isinstance(value, list | tuple) else [value]
    if not 1 <= len(entries) <= 1000:
        raise Problem(f"found {len(entries):,} levels; allowed are 1 to 1,000")
    levels = tuple(entry if (number := as_number(entry)) is None else number for entry in entries)
    for level in levels:
        if not isinstance(level, float | str):
            raise Problem(f"found {quote(level)}; expected a number or a staircase's name")
    return levels if entries is value else levels[0]


class Factor(Spec):
    """Something that varies within a block, crossed with the other factors and the levels."""

    set: Annotated[tuple[Name, ...], OneOrMore()] = Field(min_length=1, max_length=100)
    """The key or keys of the task that it sets, such as `stimulus.base` or `steps.choice.ms`."""
    values: Annotated[dict[str, Any] | list[Any], WrapValidator(lambda value, _: _values(value))]
    """A list, or `{label: value}` to log a label in place of the value."""

    def labelled(self) -> list[tuple[Value, Any]]:
        labels = list(self.values)
        numbers = [as_number(label) for label in labels]
        values = self.values.values() if isinstance(self.values, dict) else self.values
        return list(zip(map(str, labels) if None in numbers else numbers, values, strict=True))


def _values(value: Any) -> Any:
    if not isinstance(value, dict | list | tuple) or not value:
        raise Problem(f"found {quote(value or None)}; expected a list of values, or {{label: value}}")
    if any(isinstance(label, dict | list | tuple) or label is None for label in value):
        raise Problem("a value that is not a number or a word needs a label: {label: value}")
    return {str(label): entry for label, entry in value.items()} if isinstance(value, dict) else list(value)


@dataclass(frozen=True)
class Variant:
    """A task with one value of each factor."""

    task: "Task"
    factors: dict[str, Value]


class Task(Spec):
    """A stimulus, a level and the steps of one trial."""

    # For an editor nothing is required, since `like` can supply it.
    model_config = ConfigDict(json_schema_extra=lambda schema: schema.update(required=[]))

    like: Name | None = None
    """Starts from another task. Keys given here replace its keys; a `stimulus` with no `kind` adds to its stimulus."""
    stimulus: AnyStimulus
    """`{kind: …}` and that kind's keys."""
    level: Annotated[float | str | tuple[float | str, ...] | Multiples | None, WrapValidator(_level)] = None
    """A number, a staircase's name, a balanced list of either, or `{threshold: NAME, times: […]}`."""
    steps: tuple[AnyStep, ...] = Field(min_length=1, max_length=100)
    """One trial, in order. One of them is a choice with no name."""
    factors: dict[ColumnName, Factor] = Field(default_factory=dict, max_length=100)
    """Each is logged in a column of its name."""
    balance: Balance | None = None
    """Overrides the protocol's."""
    _variants: tuple[Variant, ...] = PrivateAttr(())

    @model_validator(mode="wrap")
    @classmethod
    def _cross_factors(cls, data: Any, handler: Callable[[Any], Self], info: ValidationInfo) -> Self:
        task = handler(data)
        if isinstance(data, cls) or not task.factors:
            return task
        count = math.prod(len(factor.values) for factor in task.factors.values())
        if count > MAX_VARIANTS:
            raise Problem(f"the factors make {count:,} combinations; the limit is {MAX_VARIANTS}", "factors")
        variants = []
        for combination in itertools.product(*(factor.labelled() for factor in task.factors.values())):
            changed = {**data, "factors": {}, "stimulus": task.stimulus}
            labels = dict(zip(task.factors, (label for label, _ in combination), strict=True))
            for (name, factor), (_, value) in zip(task.factors.items(), combination, strict=True):
                for path in factor.set:
                    try:
                        if not path.startswith(("stimulus.", "steps.")):
                            raise Problem(f"found {quote(path)}; a factor sets a key under `stimulus.` or `steps.`")
                        if path.startswith("stimulus.") and task.stimulus.without_replacement:
                            raise Problem("an item table is read once; use one task for each table or `where`")
                        changed, _ = set_path(changed, path, value)
                    except Problem as problem:
                        raise problem.under("factors", name, "set") from None
            try:
                variants.append(Variant(cls.model_validate(changed, context=info.context), labels))
            except ValidationError as error:
                setting = ", ".join(f"{name} = {quote(label)}" for name, label in labels.items())
                raise Problem(first_problem(error).at(f"with {setting}"), "factors") from None
        task._variants = tuple(variants)
        return task

    @model_validator(mode="after")
    def _steps_fit(self) -> Self:
        chosen = False
        for index, step in enumerate(self.steps):
            chosen = chosen or isinstance(step, Choice)
            if step.follows_choice and not chosen:
                raise Problem(f"{step.kind} must come after a choice", "steps", index)
            if step.kind == "prediction" and chosen:
                raise Problem("a prediction must come before the choice", "steps", index)
            if step.kind == "difficulty":
                unseen = all(s.kind in ("cue", "fixation", "show") and not s.shown_parts() for s in self.steps[:index])
                if step.name or not unseen or self.level is None:
                    raise Problem(
                        "this needs a task with a level, no name, and a place before the stimulus", "steps", index
                    )
        if not any(isinstance(step, Choice) and step.name is None for step in self.steps):
            raise Problem("a task needs one choice with no name, which fills `response` and `correct`", "steps")
        return self

    def variants(self) -> tuple[Variant, ...]:
        return self._variants or (Variant(self, {}),)

    def rules(self) -> Sequence[LevelRule]:
        if isinstance(self.level, Multiples):
            return [Multiple(self.level.threshold, times) for times in self.level.times]
        return self.level if isinstance(self.level, tuple) else [self.level]

    def factor_columns(self) -> list[Column]:
        return [
            Column(name, "float" if isinstance(factor.labelled()[0][0], float) else "text", "A factor's value.")
            for name, factor in self.factors.items()
        ]
