"""A memory display: study a set of block shapes, then choose which of two was in it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from yoked.core.columns import Column, Value
from yoked.core.streams import Stream
from yoked.stimuli.base import SIDES, Stimulus, StimulusKind
from yoked.stimuli.picture import Picture

_FRAME_GREY = 90


class ShapeMemory(StimulusKind):
    """Has the parts `study` and `test`. The new shape is a studied one with `level` of its blocks moved.

    Each shape fills half of a grid at random, so neither test shape looks more like a studied one by itself.
    """

    kind = "shape-memory"
    whole_levels = True

    set_size: int = Field(4, ge=1, le=16)
    """The shapes to study."""
    grid: int = Field(4, ge=3, le=8)
    """Blocks along each side of a shape."""
    block_px: int = Field(20, ge=2, le=60)
    """The side of a block."""

    def columns(self) -> Sequence[Column]:
        return [
            Column("set_size", "int", "The shapes studied."),
            Column("target", "int", "The place in the studied set of the one that was tested, from 1."),
            *(Column(f"area_{side}", "int", "Pixels of ink.") for side in SIDES),
        ]

    def limits(self) -> tuple[float, float]:
        return 1, self.grid**2 // 2

    def _tile(self, blocks: frozenset[int]) -> NDArray[np.uint8]:
        filled = np.zeros(self.grid**2, np.uint8)
        filled[list(blocks)] = 255
        shape = filled.reshape(self.grid, -1).repeat(self.block_px, axis=0).repeat(self.block_px, axis=1)
        return np.pad(np.pad(np.pad(shape, 3), 1, constant_values=_FRAME_GREY), self.block_px)

    def render(self, level: float | None, seed: int) -> Stimulus:
        assert level is not None
        stream, cells, moved = Stream(seed, "shape-memory"), self.grid**2, round(level)
        order, ink = stream.permutation(cells).tolist(), cells // 2
        target, lure = frozenset(order[:ink]), frozenset(order[moved : ink + moved])
        studied = [target]
        while len(studied) < self.set_size:
            if (other := frozenset(stream.permutation(cells)[:ink].tolist())) not in (*studied, lure):
                studied.append(other)
        studied = stream.shuffled(studied)
        tiles = [self._tile(blocks) for blocks in studied]
        across = self.set_size if self.set_size <= 3 else math.isqrt(self.set_size - 1) + 1
        tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % across)
        study = np.vstack([np.hstack(tiles[start : start + across]) for start in range(0, len(tiles), across)])
        pair = [self._tile(blocks) for blocks in ((lure, target) if seed % 2 else (target, lure))]
        properties: dict[str, Value] = {"set_size": self.set_size, "target": studied.index(target) + 1}
        properties |= {f"area_{side}": int((tile == 255).sum()) for side, tile in zip(SIDES, pair, strict=True)}
        margin, side = self.block_px, len(pair[0])
        boxes = tuple((index * side + margin, margin, side - 2 * margin, side - 2 * margin) for index in (0, 1))
        return Stimulus(
            {"study": Picture(study), "test": Picture(np.hstack(pair))},
            SIDES,
            SIDES[seed % 2],
            properties,
            boxes,
            ("study",),
            typical_d_prime=6 * moved / cells,
        )
