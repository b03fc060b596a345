"""A screen's parts as a run of still frames, each with its duration."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from yoked.adapters.window.pacing import refreshes
from yoked.adapters.window.sprites import Frame
from yoked.engine.screens import Screen
from yoked.stimuli.clip import Clip

_UNREMARKED_CHANGE = 0.05


class Still(NamedTuple):
    frame: Frame
    ms: float | None
    """None if it stays."""


def held_ms(ms: float, period: float | None) -> float:
    """How long a display really holds a frame."""
    return ms if period is None else refreshes(ms / 1000, period) * period * 1000


def stills(parts: Frame, ms: float | None, period: float | None) -> list[Still]:
    """A clip that has ended leaves its place blank. Whole refreshes may stretch a clip, but never cost it a frame."""
    clips = [sprite.image for sprite in parts if isinstance(sprite.image, Clip)]
    if not clips:
        return [Still(parts, ms)]
    steps = {clip: held_ms(clip.frame_ms, period) for clip in clips}
    end = max(len(clip.frames) * step for clip, step in steps.items())
    longest = max(clip.ms for clip in clips)
    if ms is not None and ms < longest:
        end = min(end, held_ms(ms, period))
    elif ms is not None and ms > longest:
        end = max(end, held_ms(ms, period))

    def frame_at(time: float) -> Frame:
        sprites = []
        for sprite in parts:
            if not isinstance(clip := sprite.image, Clip):
                sprites.append(sprite)
            elif (index := int(time / steps[clip])) < len(clip.frames):
                sprites.append(replace(sprite, image=clip.frames[index]))
        return tuple(sprites)

    changes = {round(index * step, 3) for clip, step in steps.items() for index in range(len(clip.frames) + 1)}
    times = [*sorted(time for time in changes if time < end - 0.01), end]
    timed = [Still(frame_at((start + stop) / 2), stop - start) for start, stop in pairwise(times)]
    return timed if ms is not None else [*timed, Still(frame_at(end + 1), None)]


def speed_warnings(screens: Iterable[Screen], period: float) -> Iterator[str]:
    """For the clip whose speed this refresh rate changes most, if that matters."""
    asked = {part.frame_ms for screen in screens for part in screen.parts if isinstance(part, Clip)}
    change, ms = max(((abs(held_ms(ms, period) / ms - 1), ms) for ms in asked), default=(0, 0))
    if change > _UNREMARKED_CHANGE:
        held = held_ms(ms, period)
        yield (
            f"At {1 / period:.0f} Hz, a clip's frames of {ms:g} ms are held for {held:.1f} ms, so it plays at "
            f"{ms / held:.0%} of its speed. Make frame_ms a multiple of {period * 1000:.2f}, "
            "or change the refresh rate."
        )
