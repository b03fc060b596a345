"""Gabor patches in noise, for judgements of contrast or tilt."""

import functools
import math
from collections.abc import Sequence
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from yoked.core.columns import Column, Value
from yoked.core.errors import Problem
from yoked.core.streams import Stream
from yoked.stimuli.base import SIDES, Stimulus, StimulusKind
from yoked.stimuli.picture import Picture

_GREY, _ONE, _TURN = 128, 1 << 14, 1 << 12


@functools.cache
def _cosines() -> NDArray[np.int64]:
    return np.array([round(_ONE * math.cos(2 * math.pi * step / _TURN)) for step in range(_TURN)], np.int64)


class Gabor(StimulusKind):
    """Gabor patches on mid grey. Grey levels are linear in contrast, with no correction for a monitor's gamma."""

    kind = "gabor"

    judge: Literal["contrast", "tilt"] = "contrast"
    """`contrast` shows two patches, one with `level` more contrast. `tilt` shows one, whose top leans left or
    right by `level` degrees."""
    contrast: float = Field(0.2, ge=0, le=1)
    """The Michelson contrast of the weaker patch, or of the only one."""
    size_px: int = Field(256, ge=32, le=2048)
    """The side of the square around each patch."""
    period_px: float = Field(20, ge=3, le=2048)
    """The length of one cycle."""
    sigma_px: float = Field(40, ge=2, le=2048)
    """The SD of the envelope."""
    noise: float = Field(0.1, ge=0, le=0.5)
    """The RMS contrast of white noise on each pixel."""

    @model_validator(mode="after")
    def _leaves_room(self) -> Self:
        if self.contrast > 0.99 if self.judge == "contrast" else self.contrast < 0.004:
            allowed = "at most 0.99, to leave room for the level" if self.judge == "contrast" else "at least 0.004"
            raise Problem(f"found {self.contrast:g}; allowed is {allowed}", "contrast")
        return self

    def _places(self) -> list[str]:
        return [f"_{side}" for side in SIDES] if self.judge == "contrast" else [""]

    def columns(self) -> Sequence[Column]:
        measures = {"rms_contrast": "The SD of the grey levels over their mean.", "mean_grey": "The mean grey level."}
        return [Column(name + place, "float", text) for name, text in measures.items() for place in self._places()]

    def limits(self) -> tuple[float, float]:
        return (0.001, round(1 - self.contrast, 4)) if self.judge == "contrast" else (0.05, 45)

    def nearest(self, level: float) -> float:
        return round(level, 4)

    def _patch(self, contrast: float, tilt_deg: float, stream: Stream) -> NDArray[np.uint8]:
        """Fixed-point arithmetic on rounded tables, so that the pixels do not depend on a maths library."""
        size = self.size_px
        doubled = 2 * np.arange(size, dtype=np.int64) + 1 - size
        fall = np.array([round(_ONE * math.exp(-(d * d) / (8 * self.sigma_px**2))) for d in doubled.tolist()], np.int64)
        across, down = (round(f(math.radians(tilt_deg)) * _TURN * 512 / self.period_px) for f in (math.cos, math.sin))
        phases = ((doubled * across + doubled[:, None] * down >> 10) + stream.below(_TURN)) % _TURN
        signal = (_cosines()[phases] * fall * fall[:, None] >> 28) * round(contrast * 127 * 256) >> 6
        words = stream.raw(size * size).reshape(size, size)
        # Four random bytes add up to about a normal, with mean 510 and SD 147.8.
        bell = sum((words >> np.uint64(shift) & np.uint64(255)).astype(np.int64) for shift in (0, 8, 16, 24)) - 510
        noise = bell * round(self.noise * _GREY * 65536 / 147.8)
        dither = (words >> np.uint64(48)).astype(np.int64)  # lets a step of less than one grey level show on average
        return np.asarray(np.clip(_GREY + (signal + noise + dither >> 16), 0, 255).astype(np.uint8))

    def render(self, level: float | None, seed: int) -> Stimulus:
        assert level is not None
        stream, side, size = Stream(seed, "gabor"), seed % 2, self.size_px
        if self.judge == "tilt":
            patches = [self._patch(self.contrast, level if side else -level, stream)]
        else:
            tilt = stream.below(180)
            patches = [self._patch(self.contrast + level * (index == side), tilt, stream) for index in (0, 1)]
        properties: dict[str, Value] = {}
        for place, patch in zip(self._places(), patches, strict=True):
            greys = patch.astype(np.int64)
            total, squares = int(greys.sum()), int((greys * greys).sum())
            properties[f"rms_contrast{place}"] = round(math.sqrt(squares * greys.size - total * total) / total, 6)
            properties[f"mean_grey{place}"] = round(total / greys.size, 4)
        boxes = tuple((index * size + 8, 8, size - 16, size - 16) for index in (0, 1)) if len(patches) == 2 else ()
        typical = level / (1.5 if self.judge == "tilt" else 0.01 + 0.12 * self.contrast)
        return Stimulus({"image": Picture(np.hstack(patches))}, SIDES, SIDES[side], properties, boxes, (), typical)
