"""Laying out a rating: a row of digits, or else a bar with a handle."""

import functools
from collections.abc import Iterable

from PIL import Image, ImageDraw

from yoked.adapters.controls import RATING_OUTLINE_MS, ticks
from yoked.adapters.window.choices import picking
from yoked.adapters.window.entry import Entry
from yoked.adapters.window.page import Page, TooLarge
from yoked.adapters.window.sprites import Frame, Sprite, grown, inside, moved
from yoked.adapters.window.view import View
from yoked.core.columns import number_text
from yoked.engine.scales import Scale
from yoked.engine.screens import Rate, point_keys
from yoked.stimuli.base import Box

Mark = tuple[Image.Image, int, int]
"""Some words, with their centre and their top."""


class Slider(Entry):
    def __init__(self, page: Page, screen: Rate, track: Box, button_top: int) -> None:
        super().__init__(page, screen)
        self._scale, self._track, self._button_top = screen.scale, track, button_top

    def is_on_control(self, x: float, y: float) -> bool:
        return inside(grown(self._track, self._page.em), x, y)

    def pointed_at(self, x: float, y: float) -> float:
        return self._scale.at((x - self._track[0]) / self._track[2])

    def draw(self) -> Frame:
        top, em = self._track[1], self._page.em
        echo = self._echo(top - 3 * em)
        if self.value is None:
            return *echo, *self._complaint(self._button_top)
        handle = handle_at(self._page, self._track, self._scale.unit(self.value))
        return *echo, handle, *self._confirm(self._button_top)


def handle_at(page: Page, track: Box, unit: float) -> Sprite:
    left, top, width, em = track
    return Sprite(page.dot, left + round(unit * width) - em // 4, top - em // 4, (em // 2, em * 3 // 2))


def rating_view(page: Page, screen: Rate) -> View:
    em, scale, keys = page.em, screen.scale, point_keys(screen.scale)
    stack = page.stack((*screen.parts, *filter(None, [screen.question])), None)
    image, boxes = draw_scale(page, scale, page.width, keys)
    room = (1 if keys else 4) * em  # a bar shows its value above it
    footer = page.footer(page.words["rate_by_digit" if keys else "rate_by_typing"])
    top = page.centre(stack.height + room + image.height, 0, footer.height + (2 if keys else 5) * em)
    drawn = Sprite(image, (page.width - image.width) // 2, top + stack.height + room)
    placed = [(x + drawn.left, y + drawn.top, w, h) for x, y, w, h in boxes]
    parts, around = moved(stack.sprites, top), (drawn, footer)
    if not keys:
        return View(parts, around, responder=functools.partial(Slider, page, screen, placed[0], drawn.bottom + em))
    responder, outlines = picking(page, scale.points, keys, [(box,) for box in placed], RATING_OUTLINE_MS)
    return View(parts, around, responder=responder, outlines=outlines)


def draw_scale(page: Page, scale: Scale, width: int, keys: tuple[str, ...] = ()) -> tuple[Image.Image, list[Box]]:
    """With the box of each key or, if there are none, of the bar."""
    labels = tuple((scale.unit(point), label) for point, label in sorted(scale.labels.items()))
    marked = tuple((scale.unit(point), number_text(point)) for point in ticks(scale))
    return _draw_scale(page, marked, labels, width, as_keys=bool(keys))


@functools.lru_cache(maxsize=64)
def _draw_scale(
    page: Page,
    marked: tuple[tuple[float, str], ...],
    labels: tuple[tuple[float, str], ...],
    width: int,
    *,
    as_keys: bool,
) -> tuple[Image.Image, list[Box]]:
    """Each mark and label comes with its place from 0 to 1."""
    em, small, gaps = page.em, page.em * 3 // 4, len(marked) - 1
    longest = max((page.type.longest_word(label, small) for _, label in labels), default=0)
    margin = max(4 * em, longest // 2 + 2)
    span = min(width - 2 * margin, max(4 * em, longest + em // 2) * gaps if as_keys else 30 * em)
    if span < 2 * em * min(gaps, 9):
        raise TooLarge
    xs = [margin + round(span * unit) for unit, _ in marked]
    if as_keys:
        side = min(em * 5 // 2, span // gaps - 8)
        boxes, top = [(x - side // 2, 2, side, side) for x in xs], side + em // 2
        numbers = [page.type.block(text, em, side) for _, text in marked]
        marks = [(block, x, 2 + (side - block.height) // 2) for block, x in zip(numbers, xs, strict=True)]
    else:
        boxes, top = [(margin, 0, span, em)], 5 * em // 2
        marks = [
            (page.type.block(text, small, 5 * em), x, em + em // 4) for (_, text), x in zip(marked, xs, strict=True)
        ]
    marks += _labels(page, [(margin + round(span * unit), label) for unit, label in labels], top)
    image = Image.new("L", (span + 2 * margin, max(top, *(y + b.height for b, _, y in marks))), page.type.background)
    for block, x, y in marks:
        image.paste(block, (x - block.width // 2, y))
    draw, ink = ImageDraw.Draw(image), page.type.ink(dim=True)
    if as_keys:
        for x, y, w, h in boxes:
            draw.rectangle((x, y, x + w - 1, y + h - 1), outline=ink)
    else:
        _draw_bar(draw, xs, em, page.type.shade(0.25), ink)
    return image, boxes


def _draw_bar(draw: ImageDraw.ImageDraw, xs: list[int], em: int, fill: int, ink: int) -> None:
    """A groove with an arrow at each end. It has no handle until it is set, since one would draw answers to it."""
    draw.rounded_rectangle((xs[0] - em // 4, em // 5, xs[-1] + em // 4, em - em // 5), em // 3, fill, ink)
    for x in xs:
        draw.line((x, em - em // 5, x, em + em // 6), ink, 2)
    for end, outwards in ((xs[0], -1), (xs[-1], 1)):
        base, tip = end + outwards * em * 3 // 4, end + outwards * em * 5 // 4
        draw.polygon([(base, em // 5), (base, em - em // 5), (tip, em // 2)], ink)


def _labels(page: Page, labels: list[tuple[int, str]], top: int) -> Iterable[Mark]:
    """No word is broken. A label that would then touch the one before goes under it."""
    em, small = page.em, page.em * 3 // 4
    marks: list[Mark] = []
    for x, label in labels:
        room = min([8 * em, *(abs(x - other) for other, _ in labels if other != x)]) - em // 2
        block, y = page.type.block(label, small, max(room, page.type.longest_word(label, small), em)), top
        for other, other_x, other_y in sorted(marks, key=lambda mark: mark[2]):
            is_beside = abs(x - other_x) >= (block.width + other.width) // 2
            if not is_beside and y < other_y + other.height and other_y < y + block.height:
                y = other_y + other.height
        marks.append((block, x, y))
    return marks
