"""Two boxes of dots on a lattice, after Rouault, Seow, Gillan and Fleming (2018)."""

import functools
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from yoked.core.columns import Column
from yoked.core.errors import Problem
from yoked.core.streams import Stream
from yoked.stimuli.base import SIDES, Stimulus, StimulusKind
from yoked.stimuli.picture import MAX_SIDE_PX, Picture


class DotGrid(StimulusKind):
    """White dots on black, in two boxes side by side: one holds `base` dots, the other `base + level`."""

    kind = "dot-grid"
    whole_levels = True

    grid: int = Field(25, ge=2, le=200)
    """Cells along each side of a box."""
    base: int = Field(313, ge=0)
    """Dots in the box that holds fewer."""
    cell_px: int = Field(10, ge=2)
    """The side of a cell."""
    dot_px: int = Field(4, ge=1)
    """A dot's diameter."""
    margin_px: int = Field(20, ge=1)
    """The space around each box."""
    surround: int = Field(0, ge=0, le=127)
    """The grey level of that space."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.base >= self.grid**2:
            cells = self.grid**2
            raise Problem(f"found {self.base}, but a box has {cells} cells; allowed is at most {cells - 1}", "base")
        if self.dot_px >= self.cell_px:
            raise Problem(f"found {self.dot_px}, so dots would touch; allowed is at most {self.cell_px - 1}", "dot_px")
        width = 2 * (self.grid * self.cell_px + 2 * self.margin_px)
        if width > MAX_SIDE_PX:
            raise Problem(
                f"the image would be {width} px wide; the limit is {MAX_SIDE_PX}. Lower grid, cell_px or margin_px."
            )
        return self

    def columns(self) -> Sequence[Column]:
        return [Column(f"n_{side}", "int", f"Dots in the {side} box.") for side in SIDES]

    def limits(self) -> tuple[float, float]:
        return 1, self.grid**2 - self.base

    def is_tie(self, level: float) -> bool:
        return level == 0

    def render(self, level: float | None, seed: int) -> Stimulus:
        assert level is not None
        grid, cell, margin = self.grid, self.cell_px, self.margin_px
        side = grid * cell
        half = side + 2 * margin
        full_row = _row_of_dots(grid, cell, self.dot_px)
        pixels = np.full((half, 2 * half), self.surround, np.uint8)
        stream = Stream(seed, "dot-grid")
        counts = {}
        for index, name in enumerate(SIDES):
            filled = np.zeros(grid * grid, np.uint8)
            filled[stream.permutation(grid * grid)[: self.base + round(level) * (index == seed % 2)]] = 1
            rows = filled.reshape(grid, grid).repeat(cell, axis=1)[:, None, :] * full_row
            left = index * half + margin
            pixels[margin : margin + side, left : left + side] = rows.reshape(side, side)
            counts[f"n_{name}"] = int(np.count_nonzero(filled))
        return Stimulus(
            parts={"image": Picture(pixels, _long_runs=True)},
            options=SIDES,
            correct_response=None if self.is_tie(level) else SIDES[seed % 2],
            properties=counts,
            boxes=((margin, margin, side, side), (half + margin, margin, side, side)),
            typical_d_prime=0.0 if self.is_tie(level) else None,
        )


@functools.lru_cache(maxsize=16)
def _row_of_dots(grid: int, cell_px: int, dot_px: int) -> NDArray[np.uint8]:
    """The pixels of one row of cells, with a dot in each."""
    # Twice each pixel centre's distance from the dot's centre, which keeps to integers.
    offset = 2 * (np.arange(cell_px) - (cell_px - dot_px) // 2) + 1 - dot_px
    dot = (offset[:, None] ** 2 + offset**2 <= dot_px**2) * np.uint8(255)
    return np.tile(dot, grid)
