"""Random dots, of which a share moves one way."""

import functools
import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from yoked.core.columns import Column, Value
from yoked.core.errors import Problem
from yoked.core.spec import Byte, Name
from yoked.core.streams import Stream
from yoked.stimuli.base import Stimulus, StimulusKind
from yoked.stimuli.canvas import UNIT, turned, units
from yoked.stimuli.clip import MAX_CLIP_PIXELS, MAX_FRAMES, Clip
from yoked.stimuli.kinds.columns import ANGLE
from yoked.stimuli.measure import Ints
from yoked.stimuli.picture import Picture

_COHERENCE = Column("coherence", "float", "The share of the dots' steps that was signal.")
_PARTS = 10_000
_USUAL_THRESHOLD = 0.1
"""The coherence at which a person's d′ is 1, after 400 ms."""


@functools.lru_cache(maxsize=64)
def _steps(step_px: float) -> Ints:
    """One step in each whole degree."""
    return np.array([turned((0, units(step_px)), angle) for angle in range(360)], np.int64)


def _below(limit: int, count: int, stream: Stream) -> Ints:
    return (stream.raw(count) >> np.uint64(32)).astype(np.int64) * limit >> 32


class MovingDots(StimulusKind):
    """A clip of dots behind a round window. The level is the coherence: the share that steps the signal's way.

    The signal dots are chosen anew for each step, so following one dot does not help.
    """

    kind = "moving-dots"

    directions: dict[Name, Annotated[float, Field(ge=-360, le=360)]] | None = Field(
        default_factory=lambda: {"left": 270.0, "right": 90.0}, min_length=2, max_length=9
    )
    """`{option: degrees clockwise from straight up}`, by default left and right. With `null` the direction is any
    whole degree, and is logged as `stim_angle_deg`."""
    size_px: int = Field(256, ge=32, le=2048)
    """The diameter of the window."""
    dots: int = Field(100, ge=1, le=5000)
    """The dots in the window, on average."""
    dot_px: int = Field(4, ge=1, le=32)
    """A dot's diameter."""
    step_px: float = Field(6, gt=0, le=512)
    """How far a dot moves from one frame to the next."""
    frames: int = Field(12, ge=2, le=MAX_FRAMES)
    """A model gets each as an image."""
    frame_ms: float = Field(50, ge=1, le=1000)
    """How long each stays."""
    noise: Literal["position", "direction"] = "position"
    """Whether the other dots jump to a random position, or step in a random direction."""
    background: Byte = 0
    """A grey level."""
    dot_grey: Byte = 255
    """The dots' grey level."""

    @model_validator(mode="after")
    def _can_be_seen(self) -> Self:
        if self.dot_grey == self.background:
            raise Problem(f"found {self.dot_grey}, which is the background's", "dot_grey")
        for key in ("step_px", "dot_px"):
            if getattr(self, key) > self.size_px / 4:
                raise Problem(f"found {getattr(self, key):g}; allowed is at most a quarter of size_px", key)
        if self.frames > (most := MAX_CLIP_PIXELS // self.size_px**2):
            raise Problem(f"found {self.frames}; at this size_px allowed is at most {most}", "frames")
        angles = [angle % 360 for angle in (self.directions or {}).values()]
        if len(set(angles)) < len(angles):
            raise Problem("two options have the same direction", "directions")
        return self

    def columns(self) -> Sequence[Column]:
        return [_COHERENCE] if self.directions else [_COHERENCE, ANGLE]

    def variants(self, level: float | None) -> int:
        return len(self.directions) if self.directions else 1

    def limits(self) -> tuple[float, float]:
        return 0.001, 1

    def nearest(self, level: float) -> float:
        return round(level, 4)

    def is_tie(self, level: float) -> bool:
        return level == 0

    def render(self, level: float | None, seed: int) -> Stimulus:
        assert level is not None
        stream, options = Stream(seed, "moving-dots"), tuple(self.directions or ())
        answer = options[seed % len(options)] if options else None
        angle = self.directions[answer] if self.directions and answer else float(stream.below(360))
        # The dots fill the square around the window, and wrap at its edges, so their density is the same everywhere.
        count, side = round(self.dots * 4 / math.pi), self.size_px * UNIT
        signal_step = turned((0, units(self.step_px)), angle)
        places = _below(side, 2 * count, stream).reshape(count, 2)
        frames, signals = [self._frame(places)], 0
        share, spare = round(level * _PARTS), stream.below(_PARTS)
        for _ in range(self.frames - 1):
            moving, spare = divmod(count * share + spare, _PARTS)  # what is left of a dot counts in the next step
            if self.noise == "position":
                moved = _below(side, 2 * count, stream).reshape(count, 2)
            else:
                moved = places + _steps(self.step_px)[_below(360, count, stream)]
            signal = stream.permutation(count)[:moving]
            moved[signal] = places[signal] + signal_step
            places, signals = moved % side, signals + moving
            frames.append(self._frame(places))

        properties: dict[str, Value] = {"coherence": round(signals / (count * (self.frames - 1)), 6)}
        if not options:
            properties["angle_deg"] = None if self.is_tie(level) else angle
        clip = Clip(frames, self.frame_ms)
        typical = level / _USUAL_THRESHOLD * math.sqrt(min(clip.ms, 1000) / 400)
        correct = None if self.is_tie(level) else answer
        return Stimulus({"clip": clip}, options, correct, properties, typical_d_prime=typical)

    def _frame(self, places: Ints) -> Picture:
        size, dot = self.size_px, self.dot_px
        corners = places // UNIT - dot // 2
        doubled = 2 * corners + dot - size
        corners = corners[(doubled * doubled).sum(axis=1) <= (size - dot - 1) ** 2]
        offsets = 2 * np.arange(dot) + 1 - dot
        up, across = np.nonzero(offsets[:, None] ** 2 + offsets**2 <= dot * dot)
        pixels: NDArray[np.uint8] = np.full((size, size), self.background, np.uint8)
        pixels[size - 1 - corners[:, 1:] - up, corners[:, :1] + across] = self.dot_grey
        return Picture(pixels, _long_runs=True)
