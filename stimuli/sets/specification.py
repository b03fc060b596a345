"""The specification of a stimulus set, and the seed of each of its images."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, PrivateAttr, TypeAdapter, ValidationError, ValidationInfo, model_validator

from yoked.core.errors import KeyPath, Problem, no_repeats, quote
from yoked.core.registry import register
from yoked.core.spec import Name, OneOrMore, Text, Versioned, first_problem
from yoked.core.streams import SEED_LIMIT, Stream
from yoked.stimuli.base import AnyStimulus, StimulusKind
from yoked.stimuli.built_in import STIMULI
from yoked.stimuli.kinds.cloud.kind import Count, DotCloud
from yoked.stimuli.sets.audit import ALL

MAX_IMAGES = 1_000_000
MAX_CELLS = 500
_NO_LEVEL = "no level"
Numbers = Annotated[tuple[float, ...], OneOrMore()]
_STIMULUS = TypeAdapter[StimulusKind](AnyStimulus)

register(*STIMULI)


@dataclass(frozen=True)
class Cell:
    """One condition at one level."""

    condition: str
    level: float | None
    kind: StimulusKind
    name: str
    """Tells cells of one condition apart."""


@dataclass(frozen=True)
class Order:
    """One image to draw."""

    cell: int
    seed: int
    split: str | None


class SetSpec(Versioned):
    """A stimulus set: `repeats` images for each condition at each ratio, pair or level."""

    name: Name
    """The set's name."""
    description: Text = ""
    """A line on what it is for."""
    seed: int = Field(0, ge=0, lt=SEED_LIMIT)
    """The same seed gives the same images."""
    stimulus: AnyStimulus
    """`{kind: …}` and that kind's keys."""
    smaller: Count | None = None
    """For `dot-cloud`: the smaller count, a number or `{min, max}`. It is drawn apart from the ratio."""
    ratios: Numbers = ()
    """For `dot-cloud`: the larger count over the smaller."""
    pairs: tuple[tuple[int, int], ...] = ()
    """For `dot-cloud`, in place of those two: the counts themselves."""
    levels: Numbers = ()
    """For any kind, in place of ratios: its levels. A kind that has no level, such as `shapes`, needs none of these."""
    conditions: dict[Name, dict[str, Any] | None] = Field(default={ALL: None}, min_length=1)
    """For each, the keys of the stimulus that it replaces."""
    repeats: int = Field(ge=1, le=MAX_IMAGES)
    """Images in each cell. A multiple of 4 balances each cell exactly."""
    splits: dict[Name, PositiveFloat] = Field(default_factory=dict, max_length=100)
    """Shares of each cell, such as `{train: 0.8, test: 0.2}`. No image is in two splits."""
    _cells: tuple[Cell, ...] = PrivateAttr(())

    @model_validator(mode="after")
    def _make_cells(self, info: ValidationInfo) -> Self:
        given = [key for key in ("ratios", "pairs", "levels") if getattr(self, key)]
        if len(given) > 1 or not (given or self._needs_no_level()):
            raise Problem(f"found {' and '.join(given) or 'none'}; give one of ratios, pairs and levels", *given[1:2])
        key = given[0] if given else "levels"
        values: tuple[Any, ...] = getattr(self, key) or (None,)
        if (key != "levels" or self.smaller) and not isinstance(self.stimulus, DotCloud):
            raise Problem(f"smaller, ratios and pairs are for dot-cloud. Give {self.stimulus.kind} its `levels`.", key)
        if ALL in self.conditions and len(self.conditions) > 1:
            raise Problem("the audit has this name for all conditions together. Choose another.", "conditions", ALL)
        if self.smaller and self.pairs:
            raise Problem("pairs give both counts, so leave smaller out", "smaller")
        if self.stimulus.without_replacement:
            raise Problem(f"{self.stimulus.kind} is read from files, and a set is drawn from seeds", "stimulus", "kind")
        if isinstance(self.stimulus, DotCloud) and (key != "levels" or self.smaller):
            if self.stimulus.pairs:
                raise Problem(f"the set has its own counts in `{key}`, so leave this out", "stimulus", "pairs")
            if self.stimulus.layout == "single":
                raise Problem("with `layout: single`, give the counts as `levels`", key)
        no_repeats((f"{min(value)}:{max(value)}" if key == "pairs" else value for value in values), key)
        cells = len(values) * len(self.conditions)
        if cells > MAX_CELLS or cells * self.repeats > MAX_IMAGES:
            limits = f"{MAX_CELLS} cells and {MAX_IMAGES:,} images"
            raise Problem(
                f"found {cells:,} cells and {cells * self.repeats:,} images; the limits are {limits}", "repeats"
            )
        for name, size in zip(self.splits, self._split_sizes(), strict=False):
            if not size:
                raise Problem(f"with {self.repeats} repeats, this split would be empty", "splits", name)
        self._cells = tuple(self._cell(name, key, value, info.context) for name in self.conditions for value in values)
        return self

    def _needs_no_level(self) -> bool:
        try:
            self.stimulus.check_level(None)
        except ValueError:
            return False
        return True

    def _cell(self, condition: str, key: str, value: Any, folder: Any) -> Cell:
        counts: dict[str, Any] = {"base": self.smaller} if self.smaller else {}
        level, name = value, _NO_LEVEL
        if key != "pairs" and value is not None:
            name = f"{value:g}"
        if key == "pairs":
            name = f"{min(value)}:{max(value)}"
            if not 1 <= min(value) < max(value):
                raise Problem(f"found {name}; a pair needs two different counts of 1 or more", key)
            counts, level = {"base": min(value)}, round(max(value) / min(value), 6)
        counts |= {} if key == "levels" else {"level_is": "ratio"}
        own = self.conditions[condition] or {}
        place: KeyPath = ("conditions", condition) if own else (key,)
        if "kind" in own:
            raise Problem("all conditions share the set's kind of stimulus", *place, "kind")
        try:
            kind = _STIMULUS.validate_python(
                {"kind": self.stimulus.kind, **dict(self.stimulus), **counts, **own}, context=folder
            )
        except ValidationError as error:
            raise first_problem(error).under(*place) from None
        if level is not None and kind.is_tie(level):
            raise Problem(
                f"found {name}, which has no right answer; each image of a set needs one. "
                "Such trials can be a protocol's fixed `level`.",
                key,
            )
        try:
            kind.check_level(level)
        except Problem as problem:
            raise Problem(
                f"in {quote(condition)}, {problem}" if not own and len(self.conditions) > 1 else str(problem), *place
            ) from None
        return Cell(condition, level, kind, name)

    def cells(self) -> tuple[Cell, ...]:
        return self._cells

    def _split_sizes(self) -> list[int]:
        shares = list(self.splits.values()) or [1]
        bounds = [round(self.repeats * share / sum(shares)) for share in itertools.accumulate(shares)]
        return [end - start for start, end in itertools.pairwise([0, *bounds])]

    def orders(self) -> Iterator[Order]:
        """Every image, cell by cell. Sides go round within each split, and are then shuffled."""
        splits: list[str | None] = [*self.splits] or [None]
        turns: dict[str | None, int] = {}
        for index, cell in enumerate(self._cells):
            variants, repeat = cell.kind.variants(cell.level), 0
            for split, size in zip(splits, self._split_sizes(), strict=True):
                first = turns.get(split, 0)
                turns[split] = first + size
                # Keyed by name, so that adding a condition changes no other's images.
                for turn in Stream(self.seed, "set sides", cell.condition, cell.name, repeat).permutation(size):
                    base = Stream(self.seed, "set image", cell.condition, cell.name, repeat).below(
                        SEED_LIMIT // variants
                    )
                    yield Order(index, base * variants + (first + int(turn)) % variants, split)
                    repeat += 1
