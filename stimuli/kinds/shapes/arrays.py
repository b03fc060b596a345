"""Where the shapes of an array go, and those of a mask."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import Field

from yoked.core.errors import Problem
from yoked.core.spec import Spec
from yoked.core.streams import Stream
from yoked.stimuli.canvas import UNIT, turned, units
from yoked.stimuli.kinds.shapes.shape import MAX_SHAPES, Figure, Shape, ShapeList, Span
from yoked.stimuli.picture import MAX_SIDE_PX

Place = tuple[float, float]
Size = tuple[int, int]


def placed(figure: Figure, place: Place) -> Figure:
    return replace(figure, x_px=figure.x_px + place[0], y_px=figure.y_px + place[1])


class Array(Spec):
    """Shapes at places that do not overlap."""

    of: ShapeList = Field(min_length=1, max_length=100)
    """The shapes to draw from. Each comes equally often."""
    set_size: int = Field(ge=1, le=MAX_SHAPES)
    """How many are shown, with any target."""
    layout: Literal["grid", "ring", "row"] = "grid"
    """`grid` takes random cells, but never the middle. `ring` spaces them evenly. A `row`'s target is in its middle."""
    cell_px: int = Field(80, ge=8, le=MAX_SIDE_PX)
    """The room for each shape, and the distance between the places of a grid or a row."""
    radius_px: float = Field(150, gt=0, le=MAX_SIDE_PX)
    """The radius of a ring."""
    jitter_px: int = Field(0, ge=0, le=MAX_SIDE_PX)
    """How far a shape may lie from its place, across and upwards."""

    def check(self, size_px: Size, targets: Sequence[Shape]) -> None:
        """Raise `Problem` if shapes could touch, or leave the image."""
        reach = max(max(shape.reach_px) for shape in (*self.of, *targets)) + self.jitter_px
        if 2 * reach > self.cell_px + 0.01:
            needed = math.ceil(2 * reach)
            raise Problem(f"found {self.cell_px}, but a shape with its jitter needs {needed} px", "cell_px")
        most = self._most(size_px)
        if self.set_size > most:
            advice = "Use a larger size_px or a smaller cell_px."
            if self.layout == "ring":
                advice = "Use a larger radius_px or a smaller cell_px."
            raise Problem(f"found {self.set_size}, but this {self.layout} has {most} places. {advice}", "set_size")
        if self.layout == "ring" and self.radius_px + reach > min(size_px) / 2:
            room = math.floor(min(size_px) / 2 - reach)
            raise Problem(f"found {self.radius_px:g}, but the image has room for {room}", "radius_px")

    def _most(self, size_px: Size) -> int:
        if self.layout == "grid":
            return len(self._cells(size_px))
        if self.layout == "row":
            return size_px[0] // self.cell_px if size_px[1] >= self.cell_px else 0
        # Neighbours on a slant need the diagonal of a cell between them.
        half_chord = self.cell_px / math.sqrt(2) / self.radius_px
        return 1 if half_chord > 1 else math.floor(math.pi / math.asin(half_chord))

    def _line(self, count: int) -> list[float]:
        return [(index - (count - 1) / 2) * self.cell_px for index in range(count)]

    def _cells(self, size_px: Size) -> list[Place]:
        across, up = (self._line(side // self.cell_px) for side in size_px)
        return [cell for cell in itertools.product(across, up) if cell != (0, 0)]

    def places(self, size_px: Size, stream: Stream, *, has_target: bool) -> list[Place]:
        """The first is that of the target, or of the shape that is asked about."""
        count = self.set_size
        if self.layout == "grid":
            cells = self._cells(size_px)
            places = [cells[index] for index in stream.permutation(len(cells))[:count].tolist()]
        elif self.layout == "ring":
            first = stream.below(360)
            points = [turned((0, units(self.radius_px)), first + 360 * index / count) for index in range(count)]
            places = stream.shuffled([(x / UNIT, y / UNIT) for x, y in points])
        else:
            places = [(x, 0) for x in sorted(self._line(count), key=abs)]
            places = places if has_target else stream.shuffled(places)

        def jitter() -> int:
            return stream.below(2 * self.jitter_px + 1) - self.jitter_px

        return [(x + jitter(), y + jitter()) for x, y in places]

    def figures(self, stream: Stream) -> list[Figure]:
        """One for each place, not yet moved there."""
        shapes = itertools.islice(itertools.cycle(stream.shuffled(self.of)), self.set_size)
        return [shape.draw(stream) for shape in stream.shuffled(list(shapes))]


def _strokes() -> tuple[Shape, ...]:
    return (Shape.model_validate({"shape": "line", "width_px": 4, "angle_deg": Span(min=0, max=180)}),)


class Mask(Spec):
    """Shapes thrown over one another. They say nothing of what they mask."""

    of: ShapeList = Field(default_factory=_strokes, min_length=1, max_length=100)
    """The shapes to draw from. By default white lines at any angle."""
    count: int = Field(60, ge=1, le=MAX_SHAPES)
    """How many."""
    size_px: int | None = Field(None, ge=1, le=MAX_SIDE_PX)
    """The side of the square in the middle over which their centres fall. By default the whole image."""

    def figures(self, image_px: Size, stream: Stream) -> list[Figure]:
        width, height = (self.size_px, self.size_px) if self.size_px else image_px
        return [
            placed(shape.draw(stream), (stream.below(width + 1) - width / 2, stream.below(height + 1) - height / 2))
            for shape in itertools.islice(itertools.cycle(self.of), self.count)
        ]
