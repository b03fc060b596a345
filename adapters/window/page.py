"""The pieces that every screen is laid out from, at one size of text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image

from yoked.adapters.window.keycaps import Keycaps, printed
from yoked.adapters.window.sizes import Sizes
from yoked.adapters.window.sprites import Frame, Sprite, border, grown
from yoked.adapters.window.typeset import Typesetter
from yoked.stimuli.base import Box, Part
from yoked.stimuli.clip import Clip
from yoked.stimuli.picture import Picture


class TooLarge(Exception):
    """The screen does not fit with text of this size."""


class Stack(NamedTuple):
    """A screen's parts, from a top of 0."""

    sprites: list[Sprite]
    height: int
    size_deg: float | None
    """Of the first image."""


@dataclass(frozen=True, eq=False)
class Page:
    width: int
    height: int
    em: int
    """The height of text."""
    line_px: int
    """The width at which text wraps."""
    type: Typesetter
    words: Mapping[str, str]
    sizes: Sizes
    keycaps: Keycaps
    dot: Image.Image
    """One pixel of ink, which magnifies into any line."""
    dim_dot: Image.Image
    patch_px: int
    """The side of a photodiode's patch, or 0."""

    def key_name(self, key: str) -> str:
        return self.words.get(f"key_{key}") or printed(self.keycaps.character(key) or "") or key.upper()

    def text(
        self, text: str, top: int = 0, *, size: int | None = None, dim: bool = False, centre: int | None = None
    ) -> Sprite:
        image = self.type.block(text, size or self.em, self.line_px, dim)
        return Sprite(image, (self.width // 2 if centre is None else centre) - image.width // 2, top)

    def footer(self, text: str) -> Sprite:
        sprite = self.text(text, size=self.em * 3 // 4, dim=True)
        return Sprite(sprite.image, sprite.left, self.height - self.em - sprite.height)

    def heading(self, question: str) -> tuple[Frame, int]:
        """A question that stands over a top of 0, and the room that it takes there."""
        if not question.strip():
            return (), 0
        sprite = self.text(question)
        room = sprite.height + self.em
        return (Sprite(sprite.image, sprite.left, -room),), room + self.em // 2

    def button(self, top: int, centre: int | None = None) -> tuple[Frame, Box]:
        """The one that confirms an answer, and where a click hits it."""
        label = self.text(self.words["confirm"], top, centre=centre)
        box = grown(label.box, self.em // 3)
        return (label, *border(box, 1, self.dim_dot)), box

    def outline(self, box: Box) -> Frame:
        return border(grown(box, 3), 3, self.dot)

    def stack(self, parts: Sequence[Part], size_deg: float | None) -> Stack:
        """Parts from the top down, with neighbouring images in a row."""
        images = [part for part in parts if not isinstance(part, str)]
        times = self.sizes.magnification(images[0].size[0], size_deg) if images else 1
        sprites, top, em = [], 0, self.em
        for row in _rows(parts):
            if isinstance(row, str):
                sprites.append(self.text(row, top))
                top += sprites[-1].height + em
                continue
            height = max(image.size[1] for image in row) * times
            left = (self.width - sum(image.size[0] * times + em for image in row) + em) // 2
            if left < 0:
                raise TooLarge
            for image in row:
                sprites.append(Sprite(image, left, top + (height - image.size[1] * times) // 2, (times, times)))
                left += image.size[0] * times + em
            top += height + em
        return Stack(sprites, max(top - em, 0), self.sizes.degrees(images[0].size[0] * times) if images else None)

    def centre(self, height: int, above: int, below: int) -> int:
        """The top of a stack that is centred, where the fixation cross was, as far as what surrounds it allows."""
        if above + height + below > self.height:
            raise TooLarge
        return min(max((self.height - height) // 2, above), self.height - below - height)


def _rows(parts: Sequence[Part]) -> list[str | list[Picture | Clip]]:
    rows: list[str | list[Picture | Clip]] = []
    for part in parts:
        if isinstance(part, str):
            rows.append(part)
        elif rows and isinstance(rows[-1], list):
            rows[-1].append(part)
        else:
            rows.append([part])
    return rows
