"""Dots of any whole number of pixels.

A shape orders the pixels around a centre, and a dot of area a is the first a of them. So every area
exists, and a total can be met to the pixel with no dot ceasing to be convex.
"""

import functools
from typing import Literal

import numpy as np

from yoked.stimuli.measure import Ints, convex_hull

ShapeName = Literal["circle", "square", "diamond", "triangle"]
MIN_AREA, MAX_AREA = 12, 12_000
_REACH = 112


class Shape:
    """Each table is indexed by area."""

    def __init__(self, name: ShapeName) -> None:
        y, x = (axis.ravel() for axis in np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1].astype(np.int64))
        # In 64ths of a pixel. A centre just off a pixel's corner starts each new row with two pixels, not one.
        u, v = 64 * x - 29, 64 * y - 31
        round_ = u * u + v * v
        gauge = {
            "circle": round_,
            "square": np.maximum(abs(u), abs(v)),
            "diamond": abs(u) + abs(v),
            "triangle": np.maximum(8 * v, 7 * abs(u) - 4 * v),
        }[name]
        order = np.lexsort((x, y, round_, gauge))
        distance = np.sqrt(x * x + y * y)[order]
        self.x, self.y = x[order[:MAX_AREA]], y[order[:MAX_AREA]]
        self.outer = np.concatenate([[0], np.ceil(np.maximum.accumulate(distance[:MAX_AREA]))]).astype(np.int64)
        """No pixel of the dot is further than this from its position."""
        self.inner = np.minimum.accumulate(distance[::-1])[::-1][: MAX_AREA + 1].astype(np.int64) - 1
        """Every pixel this near belongs to it."""
        spans = sum(np.maximum.accumulate(axis) - np.minimum.accumulate(axis) + 1 for axis in (self.x, self.y))
        self.edges: Ints = np.concatenate([[0], 2 * spans])
        """Exposed edges, which for a convex dot are those of its bounding box."""
        self.corners = functools.cache(self._corners)

    def _corners(self, area: int) -> Ints:
        rim = slice(max(area - 2 * int(self.edges[area]), 0), area)  # the outermost pixels come last
        return np.array(convex_hull(zip(self.x[rim].tolist(), self.y[rim].tolist(), strict=True)))

    def pixels(self, areas: Ints, centres: Ints, width: int) -> Ints:
        """Where all the dots' pixels lie in a flattened image."""
        most = areas.max()
        offsets = self.y[:most] * width + self.x[:most]
        each = [offsets[:area] for area in areas.tolist()]
        return np.asarray(np.concatenate(each) + (centres @ (1, width)).repeat(areas))


shape_named = functools.cache(Shape)
