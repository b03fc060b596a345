"""Gabor patches in noise, for judgements of contrast, tilt or presence."""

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
from yoked.stimuli.kinds.columns import INTERVALS, PRESENCE, PRESENT
from yoked.stimuli.picture import Picture

_GREY, _ONE, _TURN = 128, 1 << 14, 1 << 12


@functools.cache
def _cosines() -> NDArray[np.int64]:
    return np.array([round(_ONE * math.cos(2 * math.pi * step / _TURN)) for step in range(_TURN)], np.int64)


class Gabor(StimulusKind):
    """Gabor patches on mid grey. Grey levels are linear in contrast. The window's `gamma` makes luminance so too."""

    kind = "gabor"

    judge: Literal["contrast", "tilt", "interval", "presence"] = "contrast"
    """`contrast` shows two patches, one with `level` more contrast. `tilt` shows one, whose top leans left or
    right by `level` degrees. `interval` is `contrast` in the parts `first` and `second`. `presence` shows a patch
    of contrast `level` on half of the trials, and else only the noise."""
    contrast: float = Field(0.2, ge=0, le=1)
    """The Michelson contrast of the weaker patch, which at 0 is absent, or of a tilted one. `presence` ignores it."""
    tilt_deg: float | None = Field(None, ge=-180, le=180)
    """The stripes' angle, clockwise from vertical. By default any. With `judge: tilt`, the level alone sets it."""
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
        if self.judge == "tilt" and self.contrast < 0.004:
            raise Problem(f"found {self.contrast:g}; allowed is at least 0.004", "contrast")
        if self.judge in ("contrast", "interval") and self.contrast > 0.99:
            raise Problem(f"found {self.contrast:g}; allowed is at most 0.99, to leave room for the level", "contrast")
        if self.judge == "tilt" and self.tilt_deg is not None:
            raise Problem("with `judge: tilt` the level is the tilt, so leave this out", "tilt_deg")
        return self

    @property
    def _options(self) -> tuple[str, ...]:
        return {"interval": INTERVALS, "presence": PRESENCE}.get(self.judge, SIDES)

    def _places(self) -> list[str]:
        return [f"_{option}" for option in self._options] if self.judge in ("contrast", "interval") else [""]

    def columns(self) -> Sequence[Column]:
        measures = {"rms_contrast": "The SD of the grey levels over their mean.", "mean_grey": "The mean grey level."}
        columns = [Column(name + place, "float", text) for name, text in measures.items() for place in self._places()]
        return [*columns, PRESENT] if self.judge == "presence" else columns

    def limits(self) -> tuple[float, float]:
        if self.judge == "tilt":
            return 0.05, 45
        return 0.001, 1 if self.judge == "presence" else round(1 - self.contrast, 4)

    def is_tie(self, level: float) -> bool:
        return level == 0 and self.judge != "presence"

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
        side, size = seed % 2, self.size_px
        patches = self._patches(level, side, Stream(seed, "gabor"))
        properties: dict[str, Value] = {"present": bool(side)} if self.judge == "presence" else {}
        for place, patch in zip(self._places(), patches, strict=True):
            greys = patch.astype(np.int64)
            total, squares = int(greys.sum()), int((greys * greys).sum())
            properties[f"rms_contrast{place}"] = round(math.sqrt(squares * greys.size - total * total) / total, 6)
            properties[f"mean_grey{place}"] = round(total / greys.size, 4)
        correct = None if self.is_tie(level) else self._options[side]
        typical = level / self._typical_threshold()
        if self.judge == "interval":
            parts = dict(zip(INTERVALS, map(Picture, patches), strict=True))
            return Stimulus(parts, INTERVALS, correct, properties, typical_d_prime=typical, in_turn=INTERVALS)
        boxes = tuple((index * size + 8, 8, size - 16, size - 16) for index in (0, 1)) if len(patches) == 2 else ()
        return Stimulus({"image": Picture(np.hstack(patches))}, self._options, correct, properties, boxes, (), typical)

    def _patches(self, level: float, side: int, stream: Stream) -> list[NDArray[np.uint8]]:
        if self.judge == "tilt":
            return [self._patch(self.contrast, level if side else -level, stream)]
        tilt = stream.below(180) if self.tilt_deg is None else self.tilt_deg
        if self.judge == "presence":
            return [self._patch(level * side, tilt, stream)]
        return [self._patch(self.contrast + level * (index == side), tilt, stream) for index in (0, 1)]

    def _typical_threshold(self) -> float:
        """Roughly the level at which a person's d′ is 1."""
        if self.judge == "tilt":
            return 1.5
        return 0.01 + (0.05 * self.noise if self.judge == "presence" else 0.12 * self.contrast)
