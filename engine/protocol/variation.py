"""From a task as it is written to the keys of each of its variants, and of each trial."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from pydantic import Field, TypeAdapter, ValidationError

from yoked.core.columns import Value, number_text
from yoked.core.errors import KeyPath, Problem, at_key, no_repeats, no_such, quote
from yoked.core.key_paths import set_path
from yoked.core.registry import Kind, is_recorded, keep_written
from yoked.core.spec import ColumnName, Spec, find_all, first_problem, problems
from yoked.engine.protocol.conditions import MAX_ROWS, Conditions
from yoked.engine.protocol.draws import Draw, check_draws, draw_all, in_turn
from yoked.engine.protocol.factors import Factor, as_cell, as_number
from yoked.engine.protocol.materials import MATERIAL_KEYS
from yoked.engine.protocol.templates import Template, Values, fill_node, fill_text, quoted_in, texts_in
from yoked.stimuli.base import AnyStimulus
from yoked.stimuli.image_files import ImageFile, KnownImages, by_file

MAX_COMBINATIONS = 256
_STIMULUS = TypeAdapter[Kind](AnyStimulus)


@dataclass(frozen=True)
class Recipe:
    """All that makes the keys of one variant."""

    keys: dict[str, Any] = field(compare=False)
    """The task's, with a `Template` for each step or stimulus that has something to fill in."""
    values: Values = field(default_factory=dict)
    logged: dict[str, Value] = field(default_factory=dict)
    sets: Sequence[tuple[str, str, Any]] = ()
    """The name of a factor, a path and its value."""
    place: str = ""
    setting: str = ""
    """Its factors, or its trial's values, in words."""
    variation: "Variation | None" = field(default=None, compare=False, repr=False)

    @property
    def quoted(self) -> frozenset[str]:
        return self.variation.quoted if self.variation else frozenset()

    @property
    def folder(self) -> Path:
        return self.variation.folder if self.variation else Path()

    @property
    def images(self) -> KnownImages:
        return self.variation.images if self.variation else {}

    def _filled(self, node: Any) -> Any:
        return node.filled(self.values) if isinstance(node, Template) else node

    def data(self) -> dict[str, Any]:
        data = {key: self._filled(node) for key, node in self.keys.items()}
        if isinstance(data.get("steps"), list | tuple):
            data["steps"] = list(map(self._filled, data["steps"]))
        if self.variation and self.variation.level:
            data["level"] = fill_text(self.variation.level, self.values)
        if self.sets and isinstance(data["stimulus"], dict):  # a path goes by its keys in full
            try:
                data["stimulus"] = _STIMULUS.validate_python(data["stimulus"], context=self.folder)
            except ValidationError as error:
                raise first_problem(error).under("stimulus") from None
        for name, path, value in self.sets:
            with at_key(*(("factors", name, "set") if name != "level" else ())):
                data, _ = set_path(data, path, fill_node(value, self.values) if self.quoted else value)
        return data

    def in_trial(self, level: float | None, level_paths: Sequence[str], drawn: Mapping[str, Any]) -> Self | None:
        """With what is only known then. None if that changes nothing. A draw that is not given gets an example."""
        now = dict(drawn) | ({} if level is None else {"level": level})
        paths = {"level": level_paths}
        if varied := self.variation:
            paths |= {name: factor.set for name, factor in varied.factors.items() if factor.range}
            if varied.draws.keys() - now.keys():
                now = draw_all(varied.draws, self.logged | now, None, in_turn(0)) | now
        sets = [(name, path, now[name]) for name in paths if name in now for path in paths[name]]
        values = {name: as_cell(value) for name, value in now.items() if name in self.quoted}
        if not (sets or values):
            return None
        told = [(path, number_text(value)) for _, path, value in sets]
        told += [(name, fill_text(f"{{{name}}}", values)) for name in values]
        setting = ", ".join(f"{name} = {value}" for name, value in told)
        return replace(self, values={**self.values, **values}, sets=[*self.sets, *sets], setting=setting)

    def blame(self, problem: Problem) -> Problem:
        """Name the row, or the factors' values, with which it arose."""
        if problem.path[:1] == ("factors",) or not (self.place or self.setting):
            return problem
        return Problem(f"{self.place or f'with {self.setting}'}: {problem}", *problem.path)


class _Varying(Spec):
    conditions: Conditions | None = None
    factors: dict[ColumnName, Factor] = Field(default_factory=dict, max_length=100)
    draws: dict[ColumnName, Draw] = Field(default_factory=dict, max_length=100)
    images: tuple[ImageFile, ...] = ()


@dataclass(eq=False)
class Variation:
    """What varies in a task, and where."""

    data: dict[str, Any]
    conditions: Conditions | None
    factors: dict[str, Factor]
    draws: dict[str, Draw]
    images: KnownImages
    folder: Path
    templates: dict[str | int, Template] = field(default_factory=dict)
    """Under `stimulus`, or the place of a step."""
    level: str | None = None
    """As it is written, if it quotes a column or a factor."""

    @classmethod
    def of(cls, data: dict[str, Any], folder: Path) -> Self:
        given = {key: data[key] for key in _Varying.model_fields if key in data}
        own = _Varying.model_validate(given, context=folder)
        varied = cls(data, None, own.factors, own.draws, by_file(own.images), folder.absolute())
        if own.conditions:
            wanted = [name for _, name in quoted_in(list(data.values())) if name] + varied._columns_named()
            with at_key("conditions"):
                varied.conditions = own.conditions.read(folder, wanted)
        with at_key("draws"):
            check_draws(own.draws)
        no_repeats(varied._names())
        if not is_recorded() or data.get("fills_names"):
            varied._refuse_dollars()
            varied._find_templates()
            varied._check_uses()
        return varied

    def _names(self) -> list[str]:
        return [*(self.conditions.columns if self.conditions else ()), *self.factors, *self.draws]

    def _steps(self) -> Sequence[Any]:
        return steps if isinstance(steps := self.data.get("steps"), list | tuple) else ()

    def _targets(self) -> list[str]:
        spelled = (keys for step in self._steps() if isinstance(step, dict) for keys in step.values())
        targets = [keys.get("target") for keys in spelled if isinstance(keys, dict)]
        targets += [getattr(step, "target", None) for step in self._steps()]
        return [target.strip("{}") for target in targets if isinstance(target, str)]

    def _columns_named(self) -> list[str]:
        """By a key that takes a name without braces."""
        return [
            *self._targets(),
            *(name for one in self.draws.values() for name in (one.count, one.back, one.when) if name),
        ]

    def _refuse_dollars(self) -> None:
        """PsychoPy's Builder writes a column as `$name`, which would be shown as typed on every trial."""
        columns = {f"${name.casefold()}" for name in self.conditions.columns} if self.conditions else ()
        for path, text in texts_in(self._steps()) if not is_recorded() else ():
            if text.casefold() in columns:
                raise Problem(f'found {quote(text)}. To use that column, write "{{{text[1:]}}}".', "steps", *path)

    def _find_templates(self) -> None:
        fixed = [name for name in self._names() if name not in self.draws]
        if isinstance(level := self.data.get("level"), str):
            for _, name in quoted_in(level):
                if name not in fixed or (name in self.factors and self.factors[name].range):
                    raise Problem(no_such("column, or factor with values,", name, fixed), "level")
                self.level = level
        names = {*self._names(), *(["level"] if self.data.get("level") is not None else [])}
        nodes: dict[str | int, Any] = {"stimulus": self.data.get("stimulus"), **dict(enumerate(self._steps()))}
        for place, node in nodes.items():
            with at_key(*_path(place)):
                if template := Template.of(node, "stimulus kind" if place == "stimulus" else "step", sorted(names)):
                    self.templates[place] = template

    def _uses(self) -> Iterator[tuple[KeyPath, str]]:
        for place, template in self.templates.items():
            yield from (((*_path(place), *path), name) for path, name in template.uses())

    @cached_property
    def quoted(self) -> frozenset[str]:
        names = {name for _, name in self._uses()}
        if not is_recorded() or self.data.get("fills_names"):
            values = [factor.values for factor in self.factors.values()]
            names |= {name for _, name in quoted_in([self.level, values])} & {*self._names(), "level"}
        return frozenset({*names, *self.draws, *(draw.count for draw in self.draws.values())})

    def _check_uses(self) -> None:
        used = {*self.quoted, *self._columns_named()}
        for name, factor in self.factors.items():
            if not factor.set and name not in used:
                raise Problem(f"this changes nothing. Give it `set`, or write {{{name}}} in a key.", "factors", name)
        drawn = {"level", *self.draws, *(name for name, factor in self.factors.items() if factor.range)}
        for path, name in self._uses():
            if name in drawn and "image" in path:
                fault = f"{{{name}}} is only known in the trial, so it cannot name a file. List files in `conditions`."
                raise Problem(fault, *path[:2])

    def _materials(self) -> set[str]:
        shown = {name for path, name in self._uses() if MATERIAL_KEYS.intersection(path)}
        return {*shown, *self._targets(), *(name for _, name in quoted_in(self.level))}

    def _keys(self, stimulus: Any, steps: Sequence[Any]) -> dict[str, Any]:
        keys = dict(self.data)
        if stimulus is not None:
            keys["stimulus"] = self.templates.get("stimulus", stimulus)
        if steps:
            keys["steps"] = [self.templates.get(place, step) for place, step in enumerate(steps)]
        return keys

    def first(self) -> dict[str, Any]:
        """The task itself, with the values of its first variant, before any factor has set a key."""
        conditions = self.conditions and self.conditions.with_factors(self._materials())
        fills_names = bool(self.templates or self.quoted or conditions)
        keys = self._keys(self.data.get("stimulus"), self._steps())
        keys |= {"conditions": conditions, "images": (), "fills_names": fills_names}
        return replace(next(self._recipes(keys)), sets=()).data()

    def blame_first(self, error: ValidationError) -> Exception:
        """Names the first row, if all faults of `first` come from keys that it filled."""
        filled = {(*_path(place), path[0]) for place, one in self.templates.items() for path, _ in one.uses()}
        keys = {(*path[:2], *path[3:4]) if path[:1] == ("steps",) else path[:2] for path, _ in problems(error)}
        if not (self.conditions and keys <= filled):
            return error
        return Recipe({}, place=self.conditions.place(0)).blame(first_problem(error))

    def keep_written(self, stimulus: Kind, steps: Sequence[Kind]) -> None:
        for place, template in self.templates.items():
            keep_written(steps[place] if isinstance(place, int) else stimulus, template.written)

    def images_besides(self, steps: Sequence[Kind]) -> tuple[ImageFile, ...]:
        """Those that the stored steps do not name with their hashes."""
        named = set() if self.templates else {(image.file, image.sha256) for image in find_all(steps, ImageFile)}
        return tuple(one for images in self.images.values() for one in images if (one.file, one.sha256) not in named)

    def recipes(self, stimulus: Kind, steps: Sequence[Kind]) -> Iterator[Recipe]:
        """For each combination of the factors, each row. What does not vary is taken from the task, to be shared."""
        keys = self._keys(stimulus, steps)
        whole_only = {*_Varying.model_fields, "fills_names"}
        return self._recipes({key: value for key, value in keys.items() if key not in whole_only})

    def _recipes(self, keys: dict[str, Any]) -> Iterator[Recipe]:
        table, choices = self.conditions, [factor.labelled() for factor in self.factors.values()]
        if (count := math.prod(map(len, choices))) > MAX_COMBINATIONS:
            raise Problem(f"the factors make {count:,} combinations; the limit is {MAX_COMBINATIONS}", "factors")
        if table and (count := count * len(table.rows)) > MAX_ROWS:
            raise Problem(f"with the factors, the rows make {count:,} conditions; the limit is {MAX_ROWS:,}", "factors")
        for combination in itertools.product(*choices):
            chosen = dict(zip(self.factors, combination, strict=True))
            labels = {name: label for name, (label, _) in chosen.items()}
            values = {name: as_cell(label if isinstance(own, dict) else own) for name, (label, own) in chosen.items()}
            sets = [(name, path, own) for name, (_, own) in chosen.items() for path in self.factors[name].set]
            setting = ", ".join(f"{name} = {quote(label)}" for name, label in labels.items())
            crossed = Recipe(keys, values, labels, sets, "", setting, self)
            if not table:
                yield self._with_examples(crossed)
                continue
            for index, cells in enumerate(table.rows):
                logged = labels | table.logged(index)
                row = replace(crossed, values={**values, **cells}, logged=logged, place=table.place(index))
                yield self._with_examples(row)

    def _with_examples(self, recipe: Recipe) -> Recipe:
        """With a level and draws that a trial could have, which stand until a trial has its own."""
        level = self._example_level(recipe.values)
        try:
            drawn = draw_all(self.draws, {**recipe.logged, "level": level}, None, in_turn(0))
        except Problem as problem:
            raise recipe.blame(problem) from None
        examples = {**drawn, "level": as_cell(level)} if "level" in self.quoted else drawn
        return replace(recipe, values={**recipe.values, **examples})

    def _example_level(self, values: Values) -> float:
        level = fill_text(self.level, values) if self.level else self.data.get("level")
        given = [self.data.get("level_sets"), level[0] if isinstance(level, list | tuple) and level else level]
        lowest = (one.get("min") if isinstance(one, dict) else getattr(one, "min", one) for one in given)
        return next((number for one in lowest if (number := as_number(one)) is not None), 1.0)


def _path(place: str | int) -> KeyPath:
    return (place,) if isinstance(place, str) else ("steps", place)
