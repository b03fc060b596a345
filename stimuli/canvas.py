"""Smooth strokes on a picture, in integer arithmetic, so that no library's upgrade moves a pixel."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from yoked.stimuli.measure import Ints, Point
from yoked.stimuli.picture import Picture

UNIT = 256
"""Lengths and places are in 256ths of a pixel."""
_ONE = 1 << 14
Rgb = tuple[int, int, int]


def units(px: float) -> int:
    return round(px * UNIT)


def turned(point: Point, angle_deg: float) -> Point:
    """The point, turned clockwise about the origin. x runs right and y up."""
    radians = math.radians(angle_deg)
    sine, cosine = round(_ONE * math.sin(radians)), round(_ONE * math.cos(radians))
    x, y = point
    return (x * cosine + y * sine + _ONE // 2) // _ONE, (y * cosine - x * sine + _ONE // 2) // _ONE


@dataclass(frozen=True)
class Stroke:
    """A straight band. One with round ends and no length is a disc, and with a `hole` of some width a ring."""

    start: Point
    end: Point
    width: int
    round_ends: bool = True
    hole: int = 0

    def moved(self, angle_deg: float, to: Point) -> "Stroke":
        start, end = ((x + to[0], y + to[1]) for x, y in (turned(self.start, angle_deg), turned(self.end, angle_deg)))
        return Stroke(start, end, self.width, self.round_ends, self.hole)

    @property
    def length(self) -> int:
        return math.isqrt((self.end[0] - self.start[0]) ** 2 + (self.end[1] - self.start[1]) ** 2)

    def cover(self, x: Ints, y: Ints) -> Ints:
        """How much of the pixels with these centres it covers, from 0 to `UNIT`."""
        x, y, length = x - self.start[0], y - self.start[1], self.length
        along, across = x, y
        if length:
            run, rise = self.end[0] - self.start[0], self.end[1] - self.start[1]
            along, across = (x * run + y * rise) // length, (y * run - x * rise) // length
        if not self.round_ends:
            return _band(2 * across, self.width) * _band(2 * along - length, length) // UNIT
        beyond = along - np.clip(along, 0, length)
        doubled = np.sqrt(4 * (beyond * beyond + across * across)).astype(np.int64)  # a root is exact on any machine
        return _band(doubled, self.width) - _band(doubled, self.hole)


def _band(doubled: Ints, width: int) -> Ints:
    """How much of a pixel lies within a band, from twice its distance to the band's middle."""
    return np.asarray(np.clip((width + UNIT - abs(doubled)) // 2, 0, min(width, UNIT)))


class Canvas:
    """A grey field on which figures are painted in turn. Its origin is its middle."""

    def __init__(self, size_px: tuple[int, int], background: int) -> None:
        width, height = size_px
        self._pixels = np.full((height, width, 3), background, np.uint8)
        self._x = np.arange(width, dtype=np.int64) * UNIT + (UNIT - width * UNIT) // 2
        self._y = np.arange(height, dtype=np.int64) * UNIT + (UNIT - height * UNIT) // 2

    def paint(self, strokes: Sequence[Stroke], colour: Rgb) -> None:
        """Paint one figure. Where its strokes cross, it is no darker."""
        if not strokes:
            return
        rows, columns = self._around(strokes)
        window = self._pixels[::-1][rows, columns]
        cover = np.zeros(window.shape[:2], np.int64)
        for stroke in strokes:
            up, across = self._around([stroke]) if len(strokes) > 1 else (rows, columns)
            own = cover[up.start - rows.start : up.stop - rows.start]
            own = own[:, across.start - columns.start : across.stop - columns.start]
            np.maximum(own, stroke.cover(self._x[None, across], self._y[up, None]), out=own)
        inked = cover > 0
        share = cover[inked][:, None]
        window[inked] = (window[inked] * (UNIT - share) + share * colour + UNIT // 2) // UNIT

    def _around(self, strokes: Sequence[Stroke]) -> tuple[slice, slice]:
        """The rows, from below, and the columns that these can touch."""
        margin = max(stroke.width for stroke in strokes) // 2 + UNIT
        xs, ys = zip(*(point for stroke in strokes for point in (stroke.start, stroke.end)), strict=True)
        rows = slice(*np.searchsorted(self._y, (min(ys) - margin, max(ys) + margin)))
        return rows, slice(*np.searchsorted(self._x, (min(xs) - margin, max(xs) + margin)))

    def paste(self, picture: Picture, x_px: int, y_px: int) -> None:
        """With its middle there, to the nearest pixel. It must fit."""
        width, height = picture.size
        left, top = (len(self._x) - width) // 2 + x_px, (len(self._y) - height) // 2 - y_px
        self._pixels[top : top + height, left : left + width] = np.atleast_3d(picture.pixels)

    def picture(self) -> Picture:
        return Picture(self._pixels)
