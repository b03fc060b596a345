"""The dial on which a person sets an angle."""

import functools
import math

from PIL import Image, ImageDraw

from yoked.adapters.window.entry import Entry
from yoked.adapters.window.page import Page, Stack, TooLarge
from yoked.adapters.window.sprites import Frame, Sprite, moved
from yoked.adapters.window.view import View
from yoked.engine.screens import Dial

_LARGEST_EM, _SMALLEST_EM = 7, 3
"""The dial's radius."""
_FOOT_EM = 5
"""The room under it, for what is typed and for the button."""
_OVERSAMPLING = 3
_MOST_ECHOED = 7


class DialEntry(Entry):
    def __init__(self, page: Page, screen: Dial, face: Sprite) -> None:
        super().__init__(page, screen)
        self._dial, self._face, self._radius = screen, face, face.width // 2
        self._x, self._y = face.left + self._radius, face.top + self._radius

    @property
    def value(self) -> float | None:
        angle = super().value
        return None if angle is None else self.settled(angle)

    def settled(self, number: float) -> float:
        return self._dial.nearest(number % self._dial.max) % self._dial.max

    def is_on_control(self, x: float, y: float) -> bool:
        return math.hypot(x - self._x, y - self._y) <= self._radius + self._page.em

    def pointed_at(self, x: float, y: float) -> float | None:
        if math.hypot(x - self._x, y - self._y) < self._page.em / 4:  # the hub has no direction
            return None
        return self.settled(math.degrees(math.atan2(x - self._x, self._y - y)))

    def draw(self) -> Frame:
        """The number shows only if it was typed, so that a person who turns the dial goes by eye."""
        below, em = self._face.bottom, self._page.em
        echo = self._echo(below + em // 4, self._x, _MOST_ECHOED) if self.typing else ()
        if self.value is None:
            is_centred = self._x == self._page.width // 2  # beside an image, only the foot has room
            top = below + 5 * em // 2 if is_centred else self._page.footer(self.complaint).top
            return *echo, *self._complaint(top)
        image = _draw_face(self._page, self._radius, self.value, both_ways=self._dial.max == 180)
        face = Sprite(image, self._face.left, self._face.top, slot="dial")
        return face, *echo, *self._confirm(below + 3 * em, self._x)


def _draw_face(page: Page, radius: int, angle: float | None, *, both_ways: bool) -> Image.Image:
    """A ring with no ticks, which would draw answers towards them."""
    centre, stroke = radius * _OVERSAMPLING, max(page.em // 12, 1) * _OVERSAMPLING
    image = Image.new("L", (2 * centre, 2 * centre), page.type.background)
    draw, dim = ImageDraw.Draw(image), page.type.ink(dim=True)
    draw.ellipse((0, 0, 2 * centre - 1, 2 * centre - 1), outline=dim, width=stroke)
    draw.circle((centre, centre), 2 * stroke, dim)
    if angle is not None:
        length = centre - stroke
        x, y = length * math.sin(math.radians(angle)), -length * math.cos(math.radians(angle))
        tail = (centre - x, centre - y) if both_ways else (centre, centre)
        draw.line((*tail, centre + x, centre + y), page.type.ink(), 2 * stroke)
    return image.reduce(_OVERSAMPLING)


@functools.lru_cache(maxsize=8)
def _empty_face(page: Page, radius: int) -> Image.Image:
    return _draw_face(page, radius, None, both_ways=False)


def dial_view(page: Page, screen: Dial) -> View:
    """The dial takes the place of a timed stimulus. It stands beside or under one that stays, and never on it."""
    em = page.em
    stack = page.stack(screen.parts, screen.size_deg)
    heading, above = page.heading(screen.question)
    footer = page.footer(page.words["enter_angle"])
    below = footer.height + 3 * em // 2
    free = page.height - above - below - _FOOT_EM * em
    radius = min(_LARGEST_EM * em, free // 2, page.width // 2)
    in_place = screen.ms is not None or not stack.sprites
    beside = 0 if in_place else min(radius, _margin(page, stack) // 2 - em)
    under = min(radius, (free - stack.height - em) // 2)
    if not in_place:
        radius = max(beside, under)
    if radius < _SMALLEST_EM * em:
        raise TooLarge

    if in_place or beside >= under:
        height = max(stack.height, 2 * radius)
        overhang = max(_FOOT_EM * em - (height - 2 * radius) // 2, 0)
        top = page.centre(height, above, below + overhang)
        parts_top, face_top = top + (height - stack.height) // 2, top + height // 2 - radius
        x = page.width // 2 if in_place else page.width - _margin(page, stack) + em + radius
    else:
        top = parts_top = page.centre(stack.height, above, em + 2 * radius + _FOOT_EM * em + below)
        x, face_top = page.width // 2, top + stack.height + em
    face = Sprite(_empty_face(page, radius), x - radius, face_top)
    around = (*moved(heading, top), footer)
    parts, responder = moved(stack.sprites, parts_top), functools.partial(DialEntry, page, screen, face)
    if parts and in_place:
        return View(parts, around, (face,), stack.size_deg, responder)
    return View(parts, (*around, face), (), stack.size_deg, responder)


def _margin(page: Page, stack: Stack) -> int:
    """The room to the right of a stack of images. Text has none, since a dial belongs under it."""
    if not any(sprite.is_stimulus for sprite in stack.sprites):
        return 0
    return page.width - max(sprite.left + sprite.width for sprite in stack.sprites)
