"""A picture of what no text can carry: a word in a colour, or a word, an image or shapes at a place."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from yoked.core.errors import Problem
from yoked.stimuli.canvas import UNIT, Canvas, Rgb, Stroke
from yoked.stimuli.image_files import ImageFile, size_of
from yoked.stimuli.kinds.shapes.letters import check_letters
from yoked.stimuli.kinds.shapes.shape import COLOURS, Figure, Shape
from yoked.stimuli.picture import MAX_SIDE_PX, Picture

_SMALLEST = (480, 120)
_GROWS_BY = 40
_LIGHT = 192
_MOST_LETTERS = 200


@dataclass(frozen=True)
class Scene:
    """The picture's middle is that of the screen, so that a place means the same to a person and to a model."""

    shapes: tuple[Shape, ...]
    text: str
    colour: Rgb | None
    size_px: float
    image: ImageFile | None
    place: tuple[int, int]
    """Of the image or, without one, of the text."""
    canvas_px: tuple[int, int] | None

    def __post_init__(self) -> None:
        if self.text:
            check_letters(self.text, _MOST_LETTERS)

    def _word(self, colour: Rgb) -> Figure:
        place = (0, 0) if self.image else self.place
        return Figure("letter", colour, self.size_px, None, 0, *place, self.text, None, None)

    @cached_property
    def _strokes(self) -> list[Stroke]:
        return self._word(COLOURS["white"]).strokes()

    def check_size(self) -> None:
        """Without the work of laying out a word that is sure to fit."""
        reach = max(map(abs, self.place)) + self.size_px * (len(self.text) + 1)
        if self.canvas_px or self.shapes or self.image or 2 * reach > MAX_SIDE_PX:
            self.size()

    def size(self) -> tuple[int, int]:
        """Raises `Problem` if it does not hold all."""
        reaches = [shape.reach_px for shape in self.shapes]
        for stroke in self._strokes:
            for x, y in (stroke.start, stroke.end):
                reaches.append(((abs(x) + stroke.width / 2) / UNIT, (abs(y) + stroke.width / 2) / UNIT))
        if self.image:
            width, height = size_of(self.image)
            reaches.append((abs(self.place[0]) + (width + 1) // 2, abs(self.place[1]) + (height + 1) // 2))
        width, height = (2 * int(max((reach[axis] for reach in reaches), default=0) + 0.99) for axis in (0, 1))
        room = self.canvas_px or (MAX_SIDE_PX, MAX_SIDE_PX)
        if width > room[0] or height > room[1]:
            raise Problem(f"this needs a picture of {width} × {height} px, and there are {room[0]} × {room[1]}")
        return self.canvas_px or (_grown(width, _SMALLEST[0]), _grown(height, _SMALLEST[1]))

    def picture(self, background: int) -> Picture:
        canvas = Canvas(self.size(), background)
        if self.image:
            canvas.paste(self.image.picture(), *self.place)
        for figure in (shape.only_figure() for shape in self.shapes):
            canvas.paint(figure.strokes(), figure.colour)
        canvas.paint(self._strokes, self.colour or COLOURS["white" if background < _LIGHT else "black"])
        return canvas.picture()


@lru_cache(maxsize=128)
def picture_of(scene: Scene, background: int) -> Picture:
    """Most tasks show a few pictures again and again."""
    return scene.picture(background)


def _grown(needed: int, smallest: int) -> int:
    return min(max(smallest, -(-needed // _GROWS_BY) * _GROWS_BY), MAX_SIDE_PX)
