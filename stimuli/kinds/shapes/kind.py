"""The parameters of `shapes`, and what a trial shows with them."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from yoked.core.columns import Column, ColumnType, Value
from yoked.core.errors import KeyPath, Problem, at_key
from yoked.core.spec import Byte, Name
from yoked.core.streams import Stream
from yoked.stimuli.base import KindWithoutLevel, Stimulus
from yoked.stimuli.canvas import Canvas
from yoked.stimuli.image_files import SidePx
from yoked.stimuli.kinds.columns import ANGLE, PRESENCE, PRESENT, SET_SIZE
from yoked.stimuli.kinds.shapes.arrays import Array, Mask, Place, placed
from yoked.stimuli.kinds.shapes.shape import MAX_SHAPES, Feature, Figure, Shape, ShapeList
from yoked.stimuli.observer import d_prime_for
from yoked.stimuli.picture import Picture

_CHANGE = ("same", "different")
_SEARCH = Column("search", "bool", "True in a search for a target among other shapes.")
_SIZE = Column("size_px", "float", "The size of the shape to report.")
_PLACE = (
    Column("x_px", "float", "How far right of the middle the target, or the shape asked about, was."),
    Column("y_px", "float", "How far above it."),
)
_ARRAY = Column("array", "text", "As JSON, for each part: each shape's x, y, form or text, colour, size and angle.")
_DRAWN = "What was drawn for this key of a shape."
_USUAL_CAPACITY, _USUAL_LAPSES = 3.5, 0.03
_PLAIN_D_PRIME = 4.0
_MOST_WORK_PX = 200_000_000


@dataclass
class _Scene:
    """What one trial shows besides the fixed shapes and the mask."""

    views: dict[str, list[Figure]]
    """The figures of each part."""
    about: Figure | None = None
    """The target, or the shape that is asked about."""
    properties: dict[str, Value] = field(default_factory=dict)


class Shapes(KindWithoutLevel):
    """Lines, bars, discs, arrows and letters. It has no level of its own: `level_sets` or a factor sets any key."""

    kind = "shapes"
    no_level = (
        "shapes has no level of its own. Name the key that the level sets in `level_sets`, or leave the level out."
    )

    size_px: tuple[SidePx, SidePx] = (400, 400)
    """The image's width and height."""
    background: Byte = 0
    """A grey level. Give the protocol the same."""
    shapes: ShapeList = Field((), max_length=MAX_SHAPES)
    """Shapes that every trial shows, each over those before it."""
    array: Array | None = None
    """Shapes at places of their own: `{of, set_size}`."""
    target: Shape | None = None
    """Shown on half of the trials, in an array in place of another shape. The options are `absent` and `present`."""
    one_of: dict[Name, Annotated[ShapeList, Field(max_length=MAX_SHAPES)]] = Field(default_factory=dict, max_length=9)
    """`{option: shapes}`. One entry is shown, in an array in place of another shape, and is the right response."""
    change: Feature | None = None
    """Gives the parts `study` and `test`. On half of the trials, this key of one of the array's shapes takes another
    value of its list. The options are `same` and `different`."""
    test: Literal["all", "one"] = "all"
    """With `change`: whether the test shows the whole array, or only the shape that may have changed."""
    report: Literal["angle_deg", "size_px"] | None = None
    """Logs this key of the last of `shapes`. With an array, that of one of its shapes, whose place a ring in `test`
    marks after `study`."""
    mask: Mask | None = None
    """Adds the part `mask`. `{}` gives white lines."""

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        asked = [key for key in ("target", "one_of", "change", "report") if getattr(self, key)]
        if len(asked) > 1:
            raise Problem(f"found {' and '.join(asked)}; give at most one of them", asked[1])
        if not (self.shapes or self.array or self.target or self.one_of):
            raise Problem("there is nothing to draw. Give `shapes`, `array`, `target` or `one_of`.")
        if len(self.one_of) == 1:
            raise Problem("found one option; two or more are needed", "one_of")
        if self.change:
            if not self.array or len(self.array.of) > 1:
                raise Problem("this needs an `array` with one entry under `of`", "change")
            if len(self._changing_values()) < 2:
                raise Problem("a change needs a list of two or more values here", "array", "of", 0, self.change)
        return self

    @model_validator(mode="after")
    def _fits(self) -> Self:
        loose: list[tuple[KeyPath, Shape]] = [(("shapes", index), shape) for index, shape in enumerate(self.shapes)]
        targets: list[tuple[KeyPath, Shape]] = [(("target",), self.target)] if self.target else []
        targets += [(("one_of", option), shape) for option, shapes in self.one_of.items() for shape in shapes]
        if self.array:
            with at_key("array"):
                self.array.check(self.size_px, [shape for _, shape in targets])
        for path, shape in loose if self.array else loose + targets:
            width, height = (math.ceil(2 * reach - 0.01) for reach in shape.reach_px)
            if width > self.size_px[0] or height > self.size_px[1]:
                found = f"{self.size_px[0]} × {self.size_px[1]}"
                raise Problem(f"this shape needs an image of {width} × {height} px, and size_px is {found}", *path)
        return self

    @model_validator(mode="after")
    def _is_quick_to_draw(self) -> Self:
        groups: list[tuple[int, Sequence[Shape]]] = [(1, [shape]) for shape in self.shapes]
        groups += [(len(shapes), shapes) for shapes in self.one_of.values() if shapes]
        groups += [(self.array.set_size, self.array.of)] if self.array else []
        groups += [(self.mask.count, self.mask.of)] if self.mask else []
        work = sum(count * max(shape.work_px for shape in shapes) for count, shapes in groups)
        if work > _MOST_WORK_PX:
            raise Problem(
                f"the strokes span {work:,} pixels together; "
                f"the limit is {_MOST_WORK_PX:,}. Use fewer or smaller shapes."
            )
        return self

    def _changing_values(self) -> list[object]:
        assert self.array and self.change
        values = getattr(self.array.of[0], self.change)
        return list(dict.fromkeys(values)) if isinstance(values, tuple) else []

    @property
    def _options(self) -> tuple[str, ...]:
        if self.change:
            return _CHANGE
        return PRESENCE if self.target else tuple(self.one_of)

    def variants(self, level: float | None) -> int:
        return len(self._options) or 1

    def columns(self) -> Sequence[Column]:
        columns = [SET_SIZE] if self.array else []
        if self.target or self.change:
            columns.append(PRESENT)
        if self.target and self.array:
            columns.append(_SEARCH)
        if self.report:
            columns.append(ANGLE if self.report == "angle_deg" else _SIZE)
        if self._options or self.report:
            columns += _PLACE
        columns += (Column(name, _type_of(key), _DRAWN) for name, _, key in self._drawn_keys())
        return [*columns, _ARRAY] if self.array else columns

    def _drawn_keys(self) -> list[tuple[str, int | None, str]]:
        """The column, the place in `shapes` and the name of each key that is drawn. No place means the target."""
        keys = [(place, key) for place, shape in enumerate(self.shapes) for key in shape.drawn_keys()]
        if self.report and not self.array:  # that has its column already
            keys = [found for found in keys if found != (len(self.shapes) - 1, self.report)]
        drawn: list[tuple[str, int | None, str]] = [(f"shape{place + 1}_{key}", place, key) for place, key in keys]
        targets = [self.target] if self.target else [shapes[-1] for shapes in self.one_of.values() if shapes]
        of_targets = dict.fromkeys(key for shape in targets for key in shape.drawn_keys() if not self.array)
        return drawn + [(f"target_{key}", None, key) for key in of_targets if key not in ("x_px", "y_px")]

    def render(self, level: float | None, seed: int) -> Stimulus:
        stream, variant = Stream(seed, "shapes"), seed % self.variants(level)
        fixed = [shape.draw(stream) for shape in self.shapes]
        places = (
            self.array.places(self.size_px, stream, has_target=bool(self.target or self.one_of)) if self.array else []
        )
        figures = list(map(placed, self.array.figures(stream), places)) if self.array else []
        if self.change:
            scene = self._with_change(figures, bool(variant), stream)
        elif self._options:
            scene = self._with_target(figures, places[0] if places else (0, 0), variant, stream)
        elif self.report and self.array:
            scene = self._with_probe(figures, places[0], self.array.cell_px - 2 * self.array.jitter_px)
        else:
            scene = _Scene({"image": figures}, fixed[-1] if self.report else None)

        parts = {name: self._picture([*fixed, *own]) for name, own in scene.views.items()}
        in_turn: tuple[str, ...] = ()
        if self.mask:
            first, *later = parts.items()
            mask = self._picture(self.mask.figures(self.size_px, Stream(seed, "shapes mask")))
            parts = dict([first, ("mask", mask), *later])
            in_turn = ("mask",) if later else ("image", "mask")
        return Stimulus(
            parts,
            self._options,
            self._options[variant] if self._options else None,
            self._properties(scene) | self._drawn(fixed, scene),
            studied=("study",) if "study" in parts else (),
            typical_d_prime=self._typical_d_prime(),
            in_turn=in_turn,
        )

    def _with_target(self, others: list[Figure], place: Place, variant: int, stream: Stream) -> _Scene:
        properties: dict[str, Value] = {}
        if self.target:
            shapes: Sequence[Shape] = [self.target] * variant
            properties = {"present": bool(variant), "search": True} if others else {"present": bool(variant)}
        else:
            shapes = self.one_of[self._options[variant]]
        if not shapes:
            return _Scene({"image": others}, None, properties)
        targets = [placed(shape.draw(stream), place) for shape in shapes]
        return _Scene({"image": [*others[1:], *targets]}, targets[-1], properties)

    def _with_change(self, figures: list[Figure], changes: bool, stream: Stream) -> _Scene:
        """Values repeat in both arrays or in neither, so that one array alone never shows a change."""
        key, values = str(self.change), stream.shuffled(self._changing_values())
        if len(values) > len(figures):
            figures = [_with(figure, key, value) for figure, value in zip(figures, values, strict=False)]
            new = values[-1]
        else:
            figures = [_with(figure, key, values[stream.below(len(values))]) for figure in figures]
            new = stream.shuffled([value for value in values if value != getattr(figures[0], key)])[0]
        probed = _with(figures[0], key, new) if changes else figures[0]
        test = [probed] if self.test == "one" else [probed, *figures[1:]]
        return _Scene({"study": figures, "test": test}, probed, {"present": changes})

    def _with_probe(self, figures: list[Figure], place: Place, ring_px: int) -> _Scene:
        grey = 255 if self.background < 192 else 0
        ring = Figure("ring", (grey, grey, grey), ring_px, None, 0, *place, "", None, None)
        return _Scene({"study": figures, "test": [ring]}, figures[0])

    def _properties(self, scene: _Scene) -> dict[str, Value]:
        properties = dict(scene.properties)
        if self.array:
            properties["set_size"] = self.array.set_size
        if about := scene.about:
            properties |= {"x_px": round(float(about.x_px), 2), "y_px": round(float(about.y_px), 2)}
            if self.report == "angle_deg":
                properties["angle_deg"] = round(about.angle_deg % 360, 6)
            elif self.report:
                properties["size_px"] = about.size_px
        return properties

    def _drawn(self, fixed: Sequence[Figure], scene: _Scene) -> dict[str, Value]:
        drawn: dict[str, Value] = {}
        for name, place, key in self._drawn_keys():
            figure = scene.about if place is None else fixed[place]
            drawn[name] = figure.logged(key) if figure else None
        if self.array:
            views = {part: [_entry(figure) for figure in figures] for part, figures in scene.views.items()}
            drawn["array"] = json.dumps(views, separators=(",", ":"))
        return drawn

    def _picture(self, figures: Sequence[Figure]) -> Picture:
        canvas = Canvas(self.size_px, self.background)
        for figure in figures:
            canvas.paint(figure.strokes(), figure.colour)
        return canvas.picture()

    def _typical_d_prime(self) -> float | None:
        """None where it depends on the timing, which a stimulus does not know."""
        set_size = self.array.set_size if self.array else 1
        if self.change:
            remembered = min(_USUAL_CAPACITY / set_size, 1)
            return d_prime_for(0.5 + (0.5 - _USUAL_LAPSES) * remembered, 2)
        if self.mask or not self._options:
            return None
        return _PLAIN_D_PRIME / (1 + set_size / 100)


def _type_of(key: str) -> ColumnType:
    return "float" if key.endswith(("_px", "_deg")) else "text"


def _entry(figure: Figure) -> list[Value]:
    keys = ("x_px", "y_px", "text" if figure.shape == "letter" else "shape", "colour", "size_px", "angle_deg")
    return [figure.logged(key) for key in keys]


def _with(figure: Figure, key: str, value: object) -> Figure:
    return replace(figure, **{key: value})  # type: ignore[arg-type]
