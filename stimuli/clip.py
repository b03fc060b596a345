"""A moving picture: frames that are shown in order, each for the same time."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property

from yoked.stimuli.picture import Picture

MAX_FRAMES = 600
MAX_CLIP_PIXELS = 200_000_000


class Clip:
    """Pictures of one size that play once. A model gets them in order.

    Parameters
    ----------
    frames
        From 1 to 600 pictures.
    frame_ms
        How long each stays. A display holds it for the nearest whole number of its refreshes, and at least one.
    """

    def __init__(self, frames: Sequence[Picture], frame_ms: float) -> None:
        self.frames, self.frame_ms = tuple(frames), float(frame_ms)
        if not 1 <= len(self.frames) <= MAX_FRAMES:
            raise ValueError(f"a clip has 1 to {MAX_FRAMES} frames, not {len(self.frames):,}")
        if not all(isinstance(frame, Picture) and frame.size == self.size for frame in self.frames):
            raise ValueError("a clip's frames are yoked.Pictures of one size")
        if len(self.frames) * self.size[0] * self.size[1] > MAX_CLIP_PIXELS:
            raise ValueError(f"a clip's frames hold at most {MAX_CLIP_PIXELS:,} pixels together")
        if not 1 <= self.frame_ms <= 60_000:
            raise ValueError(f"a clip's frame_ms is 1 to 60,000, not {frame_ms}")

    @property
    def size(self) -> tuple[int, int]:
        return self.frames[0].size

    @property
    def ms(self) -> float:
        return round(len(self.frames) * self.frame_ms, 6)

    @cached_property
    def sha256(self) -> str:
        content = [self.frame_ms, [frame.sha256 for frame in self.frames]]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()
