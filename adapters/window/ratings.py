"""Laying out a rating: a row of digits for a short scale, and a line with a marker for a long one."""

import functools
import math

from PIL import Image, ImageDraw

from yoked.adapters.window.choices import picking
from yoked.adapters.window.entry import ARROWS, Entry
from yoked.adapters.window.page import Page, TooLarge
from yoked.adapters.window.sprites import Frame, Sprite, grown, inside, moved
from yoked.adapters.window.view import View
from yoked.core.columns import number_text
from yoked.engine.scales import Scale
from yoked.engine.screens import Rate
from yoked.stimuli.base import Box

MAX_DIGIT_POINTS = 9
_OUTLINE_MS = 150


def digits(scale: Scale) -> tuple[str, ...]:
    """The key of each point on a short scale: its own digit or, failing that, its place."""
    if len(scale.points) > MAX_DIGIT_POINTS:
        return ()
    own = tuple(map(number_text, scale.points))
    return own if all(len(text) == 1 for text in own) else tuple(str(place + 1) for place in range(len(own)))


class Slider(Entry):
    def __init__(self, page: Page, screen: Rate, track: Box, button_top: int) -> None:
        super().__init__(page, screen)
        self._scale, self._track, self._button_top = screen.scale, track, button_top

    def after_arrow(self, arrow: str) -> float:
        """The first arrow starts from the middle. On a fine scale, up and down take larger steps."""
        if self.value is None:
            return self._scale.at(0.5)
        gaps = len(self._scale.points) - 1
        stride = max(gaps // 10, 1) if arrow in ("up", "down") else 1
        return self._scale.at(self._scale.unit(self.value) + ARROWS[arrow] * stride / gaps)

    def is_on_control(self, x: float, y: float) -> bool:
        return inside(grown(self._track, self._page.em), x, y)

    def pointed_at(self, x: float, y: float) -> float:
        return self._scale.at((x - self._track[0]) / self._track[2])

    def draw(self) -> Frame:
        left, top, width, em = self._track
        echo = self._echo(top - 3 * em)
        if self.value is None:
            return (echo,)
        x = left + round(self._scale.unit(self.value) * width)
        marker = Sprite(self._page.dot, x - em // 6, top - em // 4, (em // 3, em * 3 // 2))
        return echo, marker, *self._confirm(self._button_top)


def rating_view(page: Page, screen: Rate) -> View:
    em, scale, keys = page.em, screen.scale, digits(screen.scale)
    stack = page.stack((*screen.parts, *filter(None, [screen.question])), None)
    image, boxes = _draw_scale(page, scale.points, tuple(sorted(scale.labels.items())), keys)
    room = (1 if keys else 4) * em  # a long scale shows its value above the line
    footer = page.footer(page.words["rate_by_digit" if keys else "rate_by_typing"])
    top = page.centre(stack.height + room + image.height, 0, footer.height + (2 if keys else 5) * em)
    drawn = Sprite(image, (page.width - image.width) // 2, top + stack.height + room)
    placed = [(x + drawn.left, y + drawn.top, w, h) for x, y, w, h in boxes]
    parts, around = moved(stack.sprites, top), (drawn, footer)
    if not keys:
        return View(parts, around, responder=functools.partial(Slider, page, screen, placed[0], drawn.bottom + em))
    responder, outlines = picking(page, scale.points, keys, [(box,) for box in placed], _OUTLINE_MS)
    return View(parts, around, responder=responder, outlines=outlines)


@functools.lru_cache(maxsize=64)
def _draw_scale(
    page: Page, points: tuple[float, ...], labels: tuple[tuple[float, str], ...], keys: tuple[str, ...]
) -> tuple[Image.Image, list[Box]]:
    em = page.em
    count = len(points)
    span = min(page.width - 8 * em, 4 * em * (count - 1) if keys else 30 * em)
    if span < 2 * em * min(count - 1, MAX_DIGIT_POINTS):
        raise TooLarge
    xs = [4 * em + round(span * index / (count - 1)) for index in range(count)]
    marks: list[tuple[Image.Image, int, int]] = []
    small = em * 3 // 4
    if keys:
        side = min(em * 5 // 2, span // (count - 1) - 8)
        boxes = [(x - side // 2, 2, side, side) for x in xs]
        top = side + em // 2
        for x, point, key in zip(xs, points, keys, strict=True):
            marks.append((block := page.type.block(key, em, side), x, 2 + (side - block.height) // 2))
            if number_text(point) != key:
                marks.append((page.type.block(number_text(point), small, 4 * em), x, top))
        top += em * (len(marks) > count)
    else:
        boxes = [(xs[0], 0, span, em)]
        every = next(n for n in range(math.ceil((count - 1) / 10), count) if (count - 1) % n == 0)
        ticks = range(0, count, 1 if count <= 13 else every)
        marks += [(page.type.block(number_text(points[i]), small, 4 * em), xs[i], em + em // 4) for i in ticks]
        top = 5 * em // 2
    places = [xs[min(range(count), key=lambda index: abs(points[index] - value))] for value, _ in labels]
    for x, (_, label) in zip(places, labels, strict=True):
        room = min([8 * em, *(abs(x - other) for other in places if other != x)]) - em // 2
        marks.append((page.type.block(label, small, max(room, em)), x, top))
    height = max(y + block.height for block, _, y in marks)
    image = Image.new("L", (span + 8 * em, max(height, top)), page.type.background)
    for block, x, y in marks:
        image.paste(block, (x - block.width // 2, y))
    draw, ink = ImageDraw.Draw(image), page.type.ink(dim=True)
    if keys:
        for x, y, w, h in boxes:
            draw.rectangle((x, y, x + w - 1, y + h - 1), outline=ink)
    else:
        draw.line((xs[0], em // 2, xs[-1], em // 2), ink, 2)
        for index in ticks:
            draw.line((xs[index], em // 4, xs[index], 3 * em // 4), ink, 2)
    return image, boxes
