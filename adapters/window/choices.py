"""Laying out a choice, and picking one of a few answers by key or click."""

import string
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from yoked.adapters.window.keycaps import is_by_letter
from yoked.adapters.window.page import Page
from yoked.adapters.window.sprites import Frame, Sprite, grown, inside, moved
from yoked.adapters.window.view import CLICK, Press, Responder, View
from yoked.engine.screens import Answer, Choose
from yoked.stimuli.base import Box

Targets = Sequence[tuple[Box, ...]]
"""For each answer, where a click picks it. The first box is the one to outline."""


class Picker(Responder):
    def __init__(
        self, answers: Sequence[Answer], keys: Sequence[str], targets: Targets, outlines: Sequence[Frame], ms: float
    ) -> None:
        self._choices = list(zip(answers, keys, targets, outlines, strict=True))
        self._outline: Frame = ()
        self.linger_ms = ms

    def take(self, press: Press) -> None:
        for answer, key, boxes, outline in self._choices:
            if press.key == key or (press.key == CLICK and any(inside(box, press.x, press.y) for box in boxes)):
                self.answer, self.time = answer, press.time
                self._outline = outline if self.linger_ms else ()
                return

    def drawing(self) -> Frame:
        return self._outline


def picking(
    page: Page, answers: Sequence[Answer], keys: Sequence[str], targets: Targets, outline_ms: float
) -> tuple[partial[Picker], Frame]:
    """A view's `responder` and its `outlines`."""
    outlines = [page.outline(boxes[0]) if boxes else () for boxes in targets]
    every = tuple(sprite for outline in outlines for sprite in outline)
    return partial(Picker, answers, keys, targets, outlines, outline_ms), every


def choice_view(page: Page, question: Choose) -> View:
    screen = question.pressed
    em, keys = page.em, page.keycaps.keys_of(screen)
    stack = page.stack(screen.parts, screen.size_deg)
    heading, above = page.heading(screen.question)
    boxes = _boxes(screen, stack.sprites)
    labels: list[Frame] = []
    if not screen.hide_keys:
        labels = _keypad(page, question, stack.height + em) or _labels(page, screen, keys, boxes, stack.height + em)
    below = max((sprite.bottom + em // 2 - stack.height for label in labels for sprite in label), default=0)
    top = page.centre(stack.height, above, below)
    if not screen.parts and not screen.fixation:  # nothing has to be in the middle, so the whole is centred
        top = (page.height + above - below) // 2
    targets = [
        (
            *(grown(box, 0, top) for box in boxes[index : index + 1]),
            *(grown(_around(label), em // 5, top) for label in labels[index : index + 1]),
        )
        for index in range(len(keys))
    ]
    responder, outlines = picking(page, screen.options, keys, targets, screen.outline_ms)
    around = moved([*heading, *(sprite for label in labels for sprite in label)], top)
    return View(moved(stack.sprites, top), around, size_deg=stack.size_deg, responder=responder, outlines=outlines)


def _boxes(screen: Choose, parts: Sequence[Sprite]) -> list[Box]:
    """Where each option is on the last image, if the stimulus says."""
    image = next((sprite for sprite in reversed(parts) if sprite.is_stimulus), None)
    if image is None or len(screen.boxes) != len(screen.options):
        return []
    times = image.scale[0]
    return [(image.left + x * times, image.top + y * times, w * times, h * times) for x, y, w, h in screen.boxes]


def _labels(page: Page, screen: Choose, keys: Sequence[str], boxes: Sequence[Box], top: int) -> list[Frame]:
    """Under their boxes if there is room, or else in a row, or else as a list."""
    names = [page.key_name(key) for key in keys]
    if is_by_letter(screen):
        return _listed(page, [f"{letter}." for letter in string.ascii_uppercase], screen.shown, top)
    if screen.lettered:
        markers = [f"{letter} ({name}):" for letter, name in zip(string.ascii_uppercase, names, strict=False)]
        return _listed(page, markers, screen.shown, top)
    texts = [f"{name}:  {option}" for name, option in zip(names, screen.shown, strict=True)]
    widest = max(page.text(text).width for text in texts)
    centres = [box[0] + box[2] // 2 for box in boxes]
    if not centres or any(b - a < widest + page.em // 2 for a, b in pairwise(sorted(centres))):
        pitch = widest + 3 * page.em
        if pitch * len(texts) > page.width:
            return _listed(page, [f"{name}:" for name in names], screen.shown, top)
        first = page.width // 2 - pitch * (len(texts) - 1) // 2
        centres = [first + index * pitch for index in range(len(texts))]
    return [(page.text(text, top, centre=x),) for text, x in zip(texts, centres, strict=True)]


def _keypad(page: Page, screen: Choose, top: int) -> list[Frame]:
    """Keys that also give a confidence stand in a row, as on the keyboard, if there is room."""
    if screen.confidence is None:
        return []
    texts = [
        f"{page.key_name(key)}\n" + "\n".join(label.rsplit(", ", 1))
        for key, label in zip(screen.keys, screen.answers(), strict=True)
    ]
    pitch = max(page.text(text).width for text in texts) + page.em
    if pitch * len(texts) > page.width:
        return []
    first = page.width // 2 - pitch * (len(texts) - 1) // 2
    return [(page.text(text, top, centre=first + index * pitch),) for index, text in enumerate(texts)]


def _listed(page: Page, markers: Sequence[str], options: Sequence[str], top: int) -> list[Frame]:
    """One option under the other, each as a left-aligned paragraph beside its marker."""
    heads = [page.text(marker).image for marker in markers[: len(options)]]
    indent = max(head.size[0] for head in heads) + page.em // 2
    bodies = [page.type.block(option, page.em, page.line_px - indent, flush_left=True) for option in options]
    left = (page.width - indent - max(body.width for body in bodies)) // 2
    labels: list[Frame] = []
    for head, body in zip(heads, bodies, strict=True):
        labels.append((Sprite(head, left, top), Sprite(body, left + indent, top)))
        top += body.height + page.em // 2
    return labels


def _around(label: Frame) -> Box:
    first, last = label[0], label[-1]
    return first.left, first.top, last.left + last.width - first.left, last.height
