"""A task: a stimulus, its levels and the steps of a trial, under each combination of its factors."""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    PositiveFloat,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    WrapValidator,
    field_serializer,
    model_validator,
)

from yoked.core.columns import Column, ColumnType, Value
from yoked.core.errors import KeyPath, Problem, at_key, quote
from yoked.core.key_paths import fields_of
from yoked.core.spec import ColumnName, Name, OneOrMore, Spec, find_all, first_problem, folder_of, unset
from yoked.engine.protocol.conditions import Conditions
from yoked.engine.protocol.draws import Draw
from yoked.engine.protocol.factors import Factor, as_number
from yoked.engine.protocol.ranges import LevelSets, Range
from yoked.engine.protocol.templates import quoted_in
from yoked.engine.protocol.variation import Recipe, Variation
from yoked.engine.steps.base import AnyStep, Step
from yoked.engine.steps.control import Advice
from yoked.engine.steps.rating import Confidence
from yoked.engine.steps.response import Choice, Response
from yoked.engine.steps.trial import Feedback
from yoked.stimuli.base import AnyStimulus, KindWithoutLevel, Stimulus, StimulusKind
from yoked.stimuli.image_files import ImageFile, knowing
from yoked.stimuli.kinds.nothing import Nothing

_READ_ONCE = "an item table is read once; use one task for each table or `where`"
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


LevelRule = float | str | Multiple | Range | None
"""A fixed level, a staircase's name, a multiple of a threshold, a range, or no level."""


def staircase_of(rule: str | Multiple) -> str:
    """The one that sets the level, or whose threshold does."""
    return rule if isinstance(rule, str) else rule.staircase


def _level(value: Any, _: Any) -> Any:
    if isinstance(value, Range) or (isinstance(value, dict) and value.keys() & {"min", "max"}):
        return Range.model_validate(value)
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


@dataclass(frozen=True)
class Variant:
    """A task with one value of each factor, and one row of its conditions."""

    task: "Task"
    factors: dict[str, Value]
    """With the row's columns."""
    place: str = ""
    """The row, as an error names it."""


class Task(Spec):
    """A stimulus, a level and the steps of one trial."""

    # For an editor nothing is required, since `like` can supply it.
    model_config = ConfigDict(json_schema_extra=lambda schema: schema.update(required=[]))

    like: Name | None = None
    """Starts from another task. Keys given here replace its keys; a `stimulus` with no `kind` adds to its stimulus."""
    stimulus: AnyStimulus
    """`{kind: …}` and that kind's keys. A task with `conditions`, `factors` or `draws` needs none."""
    level: Annotated[float | str | tuple[float | str, ...] | Multiples | Range | None, WrapValidator(_level)] = None
    """A number, a staircase's name, a balanced list of either, a range `{min: …, max: …}` to draw from,
    `{threshold: NAME, times: […]}`, or `"{column}"`."""
    level_sets: LevelSets | None = None
    """Gives the level to other keys of the task, in place of the stimulus."""
    steps: tuple[AnyStep, ...] = Field(min_length=1, max_length=100)
    """One trial, in order. One `choice`, `number`, `angle` or `text` with no name is its response, if it has one."""
    factors: dict[ColumnName, Factor] = Field(default_factory=dict, max_length=100)
    """Each is logged in a column of its name."""
    balance: Balance | None = None
    """Overrides the protocol's."""
    conditions: Conditions | None = Field(None, exclude_if=unset)
    """A table of the kinds of trial, or just its file or its rows. Each column is logged under its name."""
    draws: dict[ColumnName, Draw] = Field(default_factory=dict, max_length=100, exclude_if=unset)
    """What each trial draws at random from a list, in this order. Each is logged in a column of its name."""
    images: tuple[ImageFile, ...] = Field((), exclude_if=unset)
    """The files that its conditions and factors name, so that a session can keep them. Yoked fills it in."""
    fills_names: bool = Field(False, exclude_if=unset)
    """Yoked sets this if a `{name}` stands in the task's keys. A stored task without it shows such names as typed."""
    _variants: tuple[Variant, ...] = PrivateAttr(())
    _recipe: Recipe | None = PrivateAttr(None)
    """That of a variant."""
    _level_written: str | None = PrivateAttr(None)

    @model_validator(mode="wrap")
    @classmethod
    def _make_variants(cls, data: Any, handler: Callable[[Any], Self], info: ValidationInfo) -> Self:
        if not isinstance(data, dict) or cls is _Filled:
            return handler(data)
        given = {key: data[key] for key in ("conditions", "factors", "draws") if data.get(key)}
        if given and data.get("stimulus") is None:
            data = {**data, "stimulus": Nothing()}
        try:
            varied = Variation.of(data, folder_of(info))
        except ValidationError:
            if not any(quoted_in([data.get("stimulus"), data.get("steps")])):
                handler(data)  # which names the faults of its steps too
            raise
        if not (given or varied.templates):
            return handler(data)
        with knowing(varied.images):
            try:
                task = handler(varied.first())
            except ValidationError as error:
                raise varied.blame_first(error) from None
            varied.keep_written(task.stimulus, task.steps)
            task._variants = tuple(task._cross(varied))
        task._level_written = varied.level
        task.__dict__["images"] = varied.images_besides(task.steps)
        return task

    def _cross(self, varied: Variation) -> Iterator[Variant]:
        for name, factor in self.factors.items():
            for path in factor.set:
                with at_key("factors", name, "set"):
                    self.check_path(path)
        if "stimulus" in varied.templates and self.stimulus.without_replacement:
            raise Problem(_READ_ONCE, "stimulus")
        for recipe in varied.recipes(self.stimulus, self.steps):
            try:
                yield Variant(_filled(recipe), recipe.logged, recipe.place)
            except Problem as problem:
                if recipe.sets and problem.path[:1] != ("factors",):
                    raise Problem(problem.at(f"with {recipe.setting}"), "factors") from None
                raise recipe.blame(problem) from None

    @field_serializer("level", mode="wrap")
    def _level_as_written(self, level: Any, handler: Callable[[Any], Any]) -> Any:
        return self._level_written or handler(level)

    @model_validator(mode="after")
    def _steps_fit(self) -> Self:
        responses = [step for step in self.steps if isinstance(step, Response)]
        latest: Response | None = None
        for index, step in enumerate(self.steps):
            latest = step if isinstance(step, Response) else latest
            with at_key("steps", index):
                self._check_place(step, self.steps[:index], latest, passive=not responses)
        if responses and self.response is None:
            raise Problem("a task needs one response with no name, which fills `response` and `correct`", "steps")
        return self

    def _check_place(self, step: Step, before: Sequence[Step], latest: Response | None, *, passive: bool) -> None:
        if step.follows_choice and latest is None and not (passive and isinstance(step, Confidence | Feedback)):
            raise Problem(f"{step.kind} must come after a choice, or another response")
        if isinstance(step, Advice) and not isinstance(latest, Choice):
            raise Problem("advice names an option, so it must come after a choice")
        if step.kind == "prediction" and latest:
            raise Problem("a prediction must come before the choice")
        if step.kind == "difficulty":
            unseen = all(one.kind in ("cue", "fixation", "show") and not one.shown_parts() for one in before)
            if step.name or not unseen or self.level is None:
                raise Problem("this needs a task with a level, no name, and a place before the stimulus")
            if self.level_sets:
                raise Problem("this changes the level of the stimulus, so it cannot go with `level_sets`")

    def variants(self) -> tuple[Variant, ...]:
        return self._variants or (Variant(self, {}),)

    def rules(self) -> Sequence[LevelRule]:
        if self._level_written:
            return list(dict.fromkeys(rule for variant in self._variants for rule in variant.task.rules()))
        if isinstance(self.level, Multiples):
            return [Multiple(self.level.threshold, times) for times in self.level.times]
        return self.level if isinstance(self.level, tuple) else [self.level]

    def check_path(self, path: str) -> None:
        """Raise `Problem` unless this key may change from trial to trial."""
        if not path.startswith(("stimulus.", "steps.")):
            raise Problem(f"found {quote(path)}; allowed is a key under `stimulus.` or `steps.`")
        if path.startswith("stimulus.") and self.stimulus.without_replacement:
            raise Problem(_READ_ONCE)

    @property
    def response(self) -> Response | None:
        return next((step for step in self.steps if isinstance(step, Response) and step.name is None), None)

    @property
    def levels(self) -> StimulusKind | LevelSets:
        """What knows the levels that can be shown."""
        if self.quotes("level") and isinstance(self.stimulus, KindWithoutLevel):
            return self.level_sets or Nothing()
        return self.level_sets or self.stimulus

    def stimulus_level(self, level: float | None) -> float | None:
        if self.level_sets:
            return self.level_sets.stimulus_level
        return None if isinstance(self.stimulus, KindWithoutLevel) else level

    def quotes(self, name: str) -> bool:
        """Whether `{name}` stands in a key of this variant, or a draw goes by it."""
        return self._recipe is not None and name in self._recipe.quoted

    def with_values(self, level: float | None, drawn: Mapping[str, float | tuple[str, ...]]) -> "Task":
        """This variant as one trial has it. `drawn` has what its ranges and draws gave, by their names."""
        if not (self._recipe or self.level_sets):
            return self
        recipe = self._recipe or Recipe(fields_of(self))
        level_paths = self.level_sets.set if self.level_sets else ()
        if not (now := recipe.in_trial(level, level_paths, drawn)):
            return self
        try:
            return _filled(now)
        except Problem as problem:
            raise Problem(problem.at(f"with {now.setting}")) from None

    @property
    def condition_sha256(self) -> str:
        """What stands for the stimulus where the steps hold it: the hash of this trial's values and images."""
        images = [image.sha256 for image in find_all(self.steps, ImageFile)]
        content = {"values": self._recipe.values if self._recipe else {}, "images": images}
        return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()

    def render(self, level: float | None, seed: int) -> Stimulus:
        return self.with_values(level, {}).stimulus.render(self.stimulus_level(level), seed)

    def sample(self, level: float | None, seed: int = 0) -> Stimulus:
        return self.with_values(level, {}).stimulus.sample(self.stimulus_level(level), seed)

    def varied_columns(self) -> Iterator[tuple[KeyPath, Column]]:
        """Those of its factors, conditions and draws, each with the key that brings it."""
        for name, factor in self.factors.items():
            is_number = isinstance(factor.labelled()[0][0], float)
            yield ("factors", name), Column(name, "float" if is_number else "text", "A factor's value.")
        if table := self.conditions:
            for name in table.columns:
                kind: ColumnType = "float" if name in table.numeric else "text"
                yield ("conditions",), Column(name, kind, "From the table of conditions.")
        for name in self.draws:
            yield ("draws", name), Column(name, "text", "What was drawn for the trial.")

    def planned_columns(self) -> list[str]:
        """Those that a trial's place in the schedule settles."""
        ranges = [name for name, factor in self.factors.items() if factor.range]
        return [name for name in self.variants()[0].factors if name not in ranges]

    def cells(self, *, one_level: bool = False) -> list[tuple[int, int]]:
        """One round: the place of a variant and of its rule of the level, for each of its trials."""
        variants, table = self.variants(), self.conditions
        rows, count = (table.round, len(table.rows)) if table else ([0], 1)
        rules = range(1 if one_level else len(variants[0].task.rules()))
        return [(first + row, rule) for first in range(0, len(variants), count) for rule in rules for row in rows]


class _Filled(Task):
    """A task with one value in the place of each name."""


def _filled(recipe: Recipe) -> Task:
    try:
        with knowing(recipe.images):
            task = _Filled.model_validate(recipe.data(), context=recipe.folder)
    except ValidationError as error:
        raise first_problem(error) from None
    task._recipe = recipe
    return task
