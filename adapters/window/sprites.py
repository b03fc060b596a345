"""What a frame is made of: images at whole pixels, magnified a whole number of times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from PIL import Image

from yoked.stimuli.base import Box
from yoked.stimuli.clip import Clip
from yoked.stimuli.picture import Picture


@dataclass(frozen=True, eq=False)
class Sprite:
    """Sprites are equal only if they are the same, so that comparing two frames reads no pixel."""

    image: Image.Image | Picture | Clip
    """A Pillow image is the window's own drawing, and the others are the stimulus."""
    left: int
    top: int
    scale: tuple[int, int] = (1, 1)
    slot: str | None = None
    """Names a drawing that changes with each key press, so that one texture serves all its states."""

    @property
    def box(self) -> Box:
        return self.left, self.top, self.width, self.height

    @property
    def width(self) -> int:
        return self.image.size[0] * self.scale[0]

    @property
    def height(self) -> int:
        return self.image.size[1] * self.scale[1]

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def is_stimulus(self) -> bool:
        return not isinstance(self.image, Image.Image)

    def pixels(self) -> Image.Image:
        """Before magnification. A clip gives its first frame."""
        image = self.image.frames[0] if isinstance(self.image, Clip) else self.image
        return image.image() if isinstance(image, Picture) else image


Frame = tuple[Sprite, ...]


def moved(sprites: Sequence[Sprite], down: int) -> Frame:
    return tuple(replace(sprite, top=sprite.top + down) for sprite in sprites)


def paste(image: Image.Image, sprites: Iterable[Sprite], top: int = 0) -> None:
    """Draw them on an image that begins at `top`."""
    for sprite in sprites:
        image.paste(sprite.pixels().resize(sprite.box[2:], Image.Resampling.NEAREST), (sprite.left, sprite.top - top))


def grown(box: Box, by: int, down: int = 0) -> Box:
    return box[0] - by, box[1] - by + down, box[2] + 2 * by, box[3] + 2 * by


def inside(box: Box, x: float, y: float) -> bool:
    return box[0] <= x < box[0] + box[2] and box[1] <= y < box[1] + box[3]


def border(box: Box, stroke: int, dot: Image.Image) -> Frame:
    """Four lines around a box, each of them one magnified pixel."""
    left, top, width, height = grown(box, stroke)
    return (
        Sprite(dot, left, top, (width, stroke)),
        Sprite(dot, left, top + height - stroke, (width, stroke)),
        Sprite(dot, left, top, (stroke, height)),
        Sprite(dot, left + width - stroke, top, (stroke, height)),
    )
