"""A turn as the page gets it. page/types.js declares the same shapes.

Each field is named here, so that nothing reaches a participant by being added to a screen. Images travel inside the
turn that shows them: they have no address that could be guessed, and cost no second trip over the network.
"""

import base64
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache

import numpy as np

from yoked.adapters.browser.incoming import Sizes
from yoked.adapters.controls import Group, NumberRules, form_hint, groups_of, ticks
from yoked.adapters.viewing import Viewing
from yoked.engine.screens import (
    Choose,
    Dial,
    Enter,
    FormPage,
    PageItem,
    Question,
    Rate,
    Screen,
    Show,
    Write,
    point_keys,
)
from yoked.engine.turn import Turn
from yoked.stimuli.base import Part
from yoked.stimuli.clip import Clip
from yoked.stimuli.picture import Picture

Json = dict[str, object]


def turn_json(turn: Turn, words: Mapping[str, str], sizes: Sizes) -> Json:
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

    screens = [
        {**_screen_json(screen, words), **_size_json(screen, sizes), "parts": list(map(part_json, screen.parts))}
        for screen in turn.screens
    ]
    return {
        "place": turn.place,
        "in_trial": turn.in_trial,
        "opens_trial": turn.opens_trial,
        "start": turn.start and _fields(turn.start, "block", "at_ms", "first_ms", "wait"),
        "lead": turn.then and _fields(turn.then, "shows", "ms", "until_ms", "after_timeout"),
        "screens": screens,
        "images": [encoded(picture) for picture in images.values()],
        "response_from": turn.response_from,
    }


def _fields(record: object, *names: str) -> Json:
    return {name: getattr(record, name) for name in names}


def encoded(picture: Picture) -> str:
    return base64.b64encode(picture.png).decode("ascii")


def _size_json(screen: Screen, sizes: Sizes) -> Json:
    """How many times its images are magnified, and the first one's width in degrees."""
    width = next((part.size[0] for part in screen.parts if not isinstance(part, str)), None)
    if width is None or sizes.calibration is None:
        return {"times": sizes.magnification, "degrees": None}
    viewing, size_deg = Viewing(**dict(sizes.calibration)), getattr(screen, "size_deg", None)
    times = viewing.magnification(width, size_deg) if size_deg else sizes.magnification
    return {"times": times, "degrees": viewing.degrees(width * times)}


def _screen_json(screen: Screen, words: Mapping[str, str]) -> Json:
    if isinstance(screen, FormPage):
        place = _fields(screen, "page", "pages", "has_back", "is_final")
        groups = [_group_json(group, words) for group in groups_of(screen.items)]
        return {"kind": "form", **place, "groups": groups, "hint": form_hint(screen.items, words)}
    if isinstance(screen, Rate):
        return _question_json(screen, words)
    look: Json = {"ms": screen.ms, "fixation": bool(screen.fixation)}
    if isinstance(screen, Show):
        return {"kind": "show", **look, "style": screen.style, "progress": screen.progress}
    return {**_question_json(screen, words), **look}


def _question_json(screen: Question, words: Mapping[str, str]) -> Json:
    asking: Json = {"question": screen.question, "deadline_ms": screen.deadline_ms}
    if isinstance(screen, Choose):
        asking["is_keypad"], screen = screen.confidence is not None, screen.pressed
        options = {"options": screen.shown, "keys": screen.keys, "boxes": screen.boxes, "outline_ms": screen.outline_ms}
        return {"kind": "choose", **asking, **options, "lettered": screen.lettered, "hide_keys": screen.hide_keys}
    if isinstance(screen, Write):
        return {"kind": "write", **asking, "max_length": screen.max_length}
    asking["rules"] = asdict(NumberRules.of(screen, words))
    if isinstance(screen, Enter):
        return {"kind": "dial" if isinstance(screen, Dial) else "enter", **asking}
    scale = screen.scale
    return {
        "kind": "rate",
        **asking,
        "keys": point_keys(scale),
        "ticks": ticks(scale),
        "labels": sorted(scale.labels.items()),
    }


def _group_json(group: Group, words: Mapping[str, str]) -> Json:
    options = [
        {**asdict(option), "value": place if isinstance(option.value, str) else option.value}
        for place, option in enumerate(group.options)
    ]
    return {"look": group.look, "options": options, "items": [_item_json(item, words) for item in group.items]}


def _item_json(item: PageItem, words: Mapping[str, str]) -> Json:
    answer: object = item.answer
    if isinstance(item.asks, Choose) and item.answer is not None:
        place_of = item.asks.options.index
        answer = list(map(place_of, item.answer)) if isinstance(item.answer, tuple) else place_of(item.answer)
    asks = _question_json(item.asks, words)
    return {"name": item.name, "asks": asks, "optional": item.optional, "several": item.several, "answer": answer}


@cache
def check_pattern() -> Picture:
    """Every level of each channel, beside unlike neighbours. page/checks.js computes the same values."""
    y, x = np.mgrid[:16, :16]
    level = 16 * y + x
    return Picture(np.dstack([level, (level * 101 + 7) % 256, 255 * ((x + y) % 2)]).astype(np.uint8))
