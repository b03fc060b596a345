"""A turn as the page gets it. page/types.js declares the same shapes.

Each field is named here, so that nothing reaches a participant by being added to a screen. Images travel inside the
turn that shows them: they have no address that could be guessed, and cost no second trip over the network.
"""

import base64
from functools import cache

import numpy as np

from yoked.engine.screens import Choose, Dial, Enter, Rate, Screen, Show, Write
from yoked.engine.turn import Turn
from yoked.stimuli.base import Part
from yoked.stimuli.clip import Clip
from yoked.stimuli.picture import Picture

Json = dict[str, object]


def turn_json(turn: Turn) -> Json:
    images: dict[str, Picture] = {}
    numbers: dict[str, int] = {}

    def number(picture: Picture) -> int:
        images[picture.sha256] = picture
        return numbers.setdefault(picture.sha256, len(numbers))

    def part_json(part: Part) -> Json:
        if isinstance(part, str):
            return {"text": part}
        if isinstance(part, Clip):
            return {"frames": [number(frame) for frame in part.frames], "frame_ms": part.frame_ms}
        return {"frames": [number(part)]}

    screens = [{**_screen_json(screen), "parts": list(map(part_json, screen.parts))} for screen in turn.screens]
    return {
        "place": turn.place,
        "screens": screens,
        "images": [encoded(picture) for picture in images.values()],
        "response_from": turn.response_from,
    }


def encoded(picture: Picture) -> str:
    return base64.b64encode(picture.png).decode("ascii")


def _screen_json(screen: Screen) -> Json:
    if isinstance(screen, Rate):
        return {
            "kind": "rate",
            "question": screen.question,
            "deadline_ms": screen.deadline_ms,
            "points": screen.scale.points,
            "labels": sorted(screen.scale.labels.items()),
        }
    look: Json = {"ms": screen.ms, "size_deg": screen.size_deg, "fixation": bool(screen.fixation)}
    if isinstance(screen, Show):
        return {"kind": "show", **look, "style": screen.style, "progress": screen.progress}
    look |= {"question": screen.question, "deadline_ms": screen.deadline_ms}
    if isinstance(screen, Choose):
        options = {"options": screen.shown, "keys": screen.keys, "boxes": screen.boxes, "outline_ms": screen.outline_ms}
        return {"kind": "choose", **look, **options, "lettered": screen.lettered, "hide_keys": screen.hide_keys}
    if isinstance(screen, Write):
        return {"kind": "write", **look, "max_length": screen.max_length}
    assert isinstance(screen, Enter)
    look |= {"min": screen.min, "max": screen.max, "step": screen.step}
    return {"kind": "dial", **look, "start": screen.start} if isinstance(screen, Dial) else {"kind": "enter", **look}


@cache
def check_pattern() -> Picture:
    """Every level of each channel, beside unlike neighbours. page/checks.js computes the same values."""
    y, x = np.mgrid[:16, :16]
    level = 16 * y + x
    return Picture(np.dstack([level, (level * 101 + 7) % 256, 255 * ((x + y) % 2)]).astype(np.uint8))
