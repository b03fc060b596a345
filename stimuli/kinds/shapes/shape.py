"""One shape as a protocol describes it, and the figure that a trial draws from that."""

import itertools
import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from PIL import ImageColor
from pydantic import BeforeValidator, Field, TypeAdapter, WrapValidator, model_validator

from yoked.core.errors import Problem, quote
from yoked.core.spec import Byte, OneOrMore, Spec, check_rises
from yoked.core.streams import Stream
from yoked.stimuli.canvas import UNIT, Rgb, Stroke, turned, units
from yoked.stimuli.kinds.shapes.letters import check_letters, letter_strokes
from yoked.stimuli.picture import MAX_SIDE_PX

Form = Literal["line", "bar", "square", "disc", "ring", "arrow", "letter"]
Feature = Literal["shape", "colour", "size_px", "angle_deg", "text"]
COLOURS: dict[str, Rgb] = {
    "white": (255, 255, 255),
    "black": (0, 0, 0),
    "grey": (128, 128, 128),
    "red": (255, 0, 0),
    "green": (0, 200, 0),
    "blue": (0, 60, 255),
    "yellow": (255, 255, 0),
    "cyan": (0, 255, 255),
    "magenta": (255, 0, 255),
    "orange": (255, 140, 0),
    "purple": (110, 0, 170),
    "brown": (110, 60, 10),
}
_COLOUR_NAMES = {colour: name for name, colour in COLOURS.items()}
_MOST_VALUES, _MOST_LETTERS = 360, 20
_STEPS_IN_ONE = 100
Number = Annotated[float, Field(ge=-MAX_SIDE_PX, le=MAX_SIDE_PX)]


class Span(Spec):
    """A range from which each shape draws a number, evenly and in hundredths."""

    min: Number
    max: Number

    @model_validator(mode="after")
    def _rises(self) -> Self:
        check_rises(self.min, self.max)
        return self

    def draw(self, stream: Stream) -> float:
        low, high = round(self.min * _STEPS_IN_ONE), round(self.max * _STEPS_IN_ONE)
        return (low + stream.below(high - low)) / _STEPS_IN_ONE


_NUMBER = TypeAdapter[float](Number)
_NUMBERS = TypeAdapter[tuple[float, ...]](Annotated[tuple[Number, ...], Field(min_length=1, max_length=_MOST_VALUES)])
_RGB = TypeAdapter[Rgb](tuple[Byte, Byte, Byte])


def _amount(value: Any, _: Any) -> Any:
    """Pick the form first, so that an error speaks of that form alone."""
    if isinstance(value, dict | Span):
        return Span.model_validate(value)
    return (_NUMBERS if isinstance(value, list | tuple) else _NUMBER).validate_python(value)


def _colour(value: Any) -> Rgb:
    if isinstance(value, list | tuple):
        return _RGB.validate_python(value)
    name = str(value).lower()
    if re.fullmatch("#[0-9a-f]{6}", name):
        return _RGB.validate_python(tuple(bytes.fromhex(name[1:])))
    if name not in COLOURS and name in ImageColor.colormap:  # the names of CSS, which PsychoPy has too
        return _RGB.validate_python(ImageColor.getrgb(name))
    if name not in COLOURS:
        raise Problem(f'found {quote(value)}; a colour is [red, green, blue], "#rrggbb" or a name, such as orange')
    return COLOURS[name]


def _colours(value: Any) -> tuple[Rgb, ...]:
    if value == ():  # a step's default
        return ()
    is_list = isinstance(value, list | tuple) and value and not str(value[0]).isdecimal()
    return tuple(map(_colour, value if is_list else [value]))


def _text(value: Any) -> str:
    text = str(value)
    if not text.strip():
        raise Problem(f"found {quote(value)}; allowed are 1 to {_MOST_LETTERS} letters")
    check_letters(text, _MOST_LETTERS)
    return text


Amount = Annotated[float | tuple[float, ...] | Span, WrapValidator(_amount)]
Colours = Annotated[tuple[Rgb, ...], BeforeValidator(_colours, json_schema_input_type=str | list[Any])]


def _ends(amount: Amount) -> tuple[float, float]:
    if isinstance(amount, Span):
        return amount.min, amount.max
    return (min(amount), max(amount)) if isinstance(amount, tuple) else (amount, amount)


@dataclass(frozen=True)
class Figure:
    """A shape with one value of each key."""

    shape: Form
    colour: Rgb
    size_px: float
    width_px: float | None
    angle_deg: float
    x_px: float
    y_px: float
    text: str
    fins_deg: float | None
    fin_px: float | None

    def logged(self, key: str) -> str | float:
        if key == "colour":
            return _COLOUR_NAMES.get(self.colour) or "#{:02x}{:02x}{:02x}".format(*self.colour)
        value = getattr(self, key)
        return value if isinstance(value, str) else round(float(value), 2)

    def strokes(self) -> list[Stroke]:
        place = units(self.x_px), units(self.y_px)
        return [stroke.moved(self.angle_deg, place) for stroke in self._upright()]

    def _upright(self) -> list[Stroke]:
        size = units(self.size_px)
        usual_width = {"bar": size // 4, "letter": size // 8}.get(self.shape, 2 * UNIT)
        width = usual_width if self.width_px is None else units(self.width_px)
        top, bottom = (0, size // 2), (0, -(size // 2))
        if self.shape == "letter":
            return letter_strokes(self.text, max(size - width, 0), width)
        if self.shape in ("disc", "ring"):
            return [Stroke((0, 0), (0, 0), size, hole=max(size - 2 * width, 0) if self.shape == "ring" else 0)]
        strokes = [Stroke(bottom, top, size if self.shape == "square" else width, round_ends=False)]
        fin = size // 4 if self.fin_px is None else units(self.fin_px)
        fins_deg = 30 if self.fins_deg is None and self.shape == "arrow" else self.fins_deg
        if fins_deg is not None:
            for side in (-1, 1):
                x, y = turned((0, -fin), side * fins_deg)
                strokes.append(Stroke(top, (x, top[1] + y), width))
                if self.shape == "line":
                    strokes.append(Stroke(bottom, (x, bottom[1] - y), width))
        return strokes


class Shape(Spec):
    """One shape. A key that holds a list, or for a number `{min, max}`, is drawn anew for each shape that is shown."""

    shape: Annotated[tuple[Form, ...], OneOrMore()] = Field(min_length=1, max_length=_MOST_VALUES)
    """What it is."""
    colour: Colours = Field((COLOURS["white"],), max_length=_MOST_VALUES)
    """A name such as `red`, `"#rrggbb"` or `[red, green, blue]`."""
    size_px: Amount = 40.0
    """The length, the side, the diameter, or the height of a letter."""
    width_px: float | None = Field(None, ge=0.25, le=MAX_SIDE_PX)
    """The width of a stroke. By default a quarter of a bar's size, an eighth of a letter's, and else 2."""
    angle_deg: Amount = 0.0
    """Clockwise. At 0 a line is vertical, an arrow points up and a letter is upright."""
    x_px: Amount = 0.0
    """To the right of the image's middle, or of its place in an array."""
    y_px: Amount = 0.0
    """Above it."""
    text: Annotated[tuple[Annotated[str, BeforeValidator(_text)], ...], OneOrMore()] = Field((), max_length=100)
    """For `letter`: one or more letters, digits or signs."""
    fins_deg: float | None = Field(None, gt=0, lt=180)
    """The angle of fins to the shaft, at both ends of a `line` or an `arrow`'s tip. Above 90 they point outwards."""
    fin_px: float | None = Field(None, gt=0, le=MAX_SIDE_PX)
    """The length of a fin. By default a quarter of the size."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (smallest := _ends(self.size_px)[0]) < 1:
            raise Problem(f"found {smallest:g}; it must be at least 1", "size_px")
        if ("letter" in self.shape) != bool(self.text):
            raise Problem("`shape: letter` and `text` go together", "text")
        if (self.fins_deg or self.fin_px) and not set(self.shape) <= {"line", "arrow"}:
            raise Problem("only a line or an arrow has fins", "shape")
        return self

    def drawn_keys(self) -> list[str]:
        """Those that hold more than one value."""
        values = ((key, getattr(self, key)) for key in Shape.model_fields)
        return [key for key, own in values if isinstance(own, Span) or (isinstance(own, tuple) and len(own) > 1)]

    def only_figure(self) -> Figure:
        """Of a shape that has no such keys."""
        return self.draw(Stream(0, "shapes"))

    def draw(self, stream: Stream) -> Figure:
        def one(values: Any) -> Any:
            if isinstance(values, Span):
                return values.draw(stream)
            if isinstance(values, tuple):
                return values[stream.below(len(values)) if len(values) > 1 else 0]
            return values

        return Figure(
            one(self.shape),
            one(self.colour),
            one(self.size_px),
            self.width_px,
            one(self.angle_deg),
            one(self.x_px),
            one(self.y_px),
            one(self.text or ""),
            self.fins_deg,
            self.fin_px,
        )

    @cached_property
    def work_px(self) -> int:
        """Roughly the most pixels that drawing it looks at."""
        letters = max(map(len, self.text), default=1)
        side = _ends(self.size_px)[1] * letters + 2 * (self.width_px or 0) + 2 * (self.fin_px or 0)
        strokes = 10 * letters if self.text else 5 if self.fins_deg or "arrow" in self.shape else 1
        return round(min(side, MAX_SIDE_PX) ** 2 * strokes)

    @cached_property
    def reach_px(self) -> tuple[float, float]:
        """How far its ink can lie from the origin, across and upwards."""
        angles = {self.angle_deg} if isinstance(self.angle_deg, float) else self.angle_deg
        size = _ends(self.size_px)[1]
        ends: list[tuple[float, float]] = []
        for form, text in itertools.product(set(self.shape), set(self.text or [""])):
            upright = Figure(form, self.colour[0], size, self.width_px, 0, 0, 0, text, self.fins_deg, self.fin_px)
            for stroke in upright.strokes():
                ends += _extents(stroke, None if isinstance(angles, Span) or len(angles) > 8 else tuple(angles))
        across, up = (max(lengths) / UNIT for lengths in zip(*ends, strict=True))
        return across + max(map(abs, _ends(self.x_px))), up + max(map(abs, _ends(self.y_px)))


def _extents(stroke: Stroke, angles: tuple[float, ...] | None) -> list[tuple[float, float]]:
    """How far an upright stroke reaches across and upwards when it is turned. With no angles, by any."""
    half = stroke.width // 2
    points, rim = [stroke.start, stroke.end], half
    if not stroke.round_ends:
        points, rim = [(x + side, y) for x, y in points for side in (-half, half)], 0
    if angles is None:
        return [(math.hypot(*point) + rim,) * 2 for point in points]
    return [(abs(x) + rim, abs(y) + rim) for x, y in itertools.starmap(turned, itertools.product(points, angles))]


ShapeList = Annotated[tuple[Shape, ...], OneOrMore()]
MAX_SHAPES = 500
