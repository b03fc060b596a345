"""The box into which a person types a number or a text."""

import math
from collections.abc import Callable
from functools import partial

from yoked.adapters.controls import text_complaint
from yoked.adapters.window.entry import Confirmed, Entry
from yoked.adapters.window.page import Page, TooLarge
from yoked.adapters.window.sprites import Frame, Sprite, border, grown, moved
from yoked.adapters.window.typeset import line_pitch
from yoked.adapters.window.view import BACKSPACE, ENTER, Press, Responder, View
from yoked.core.columns import number_text
from yoked.engine.screens import Enter, Rate, Write
from yoked.engine.words import fill
from yoked.stimuli.base import Box

CARET = "|"
_MOST_LINES = 6
_MOST_TYPED = 20_000
_COMPLAINT_EM = 3


def edited(text: str, press: Press) -> str:
    """A text may pass its limit, and is then refused, since cutting it would lose words unseen."""
    if press.text == BACKSPACE:
        return text[:-1]
    return (text + ("\n" if press.text == ENTER else press.characters)).lstrip()[:_MOST_TYPED]


class NumberField(Entry):
    def __init__(self, page: Page, screen: Rate | Enter, box: Box) -> None:
        super().__init__(page, screen)
        self._box = box

    def draw(self) -> Frame:
        _, top, _, height = self._box
        return *self._echo(top), *self._complaint(top + height + self._page.em // 2)


class TextField(Confirmed):
    def __init__(self, page: Page, screen: Write, box: Box) -> None:
        super().__init__(page)
        self._question, self._box = screen, box
        self._drawn: tuple[tuple[str, str] | None, Frame] = (None, ())

    def takes_new_line(self, press: Press) -> bool:
        return press.shift

    def edit(self, press: Press) -> None:
        self.text = edited(self.text, press)

    def confirm(self, time: float) -> None:
        if self._question.accepts(self.text.strip()):
            self.answer, self.time = self.text.strip(), time
        else:
            self.complaint = text_complaint(self._question, self.text, self._page.words)

    def drawing(self) -> Frame:
        if (state := (self.text, self.complaint)) != self._drawn[0]:
            left, top, width, height = self._box
            page, em = self._page, self._page.em
            image = page.type.tail(self.text + CARET, em, width - em // 2, height // line_pitch(em))
            count = fill(page.words["entry_length"], length=len(self.text), max_length=self._question.max_length)
            below = top + height + em // 2
            note = self._complaint(below) or (page.text(count, below, size=em * 3 // 4, dim=True),)
            self._drawn = state, (Sprite(image, left, top, slot="text"), *note)
        return self._drawn[1]


def number_view(page: Page, screen: Enter) -> View:
    limits = {key: number_text(getattr(screen, key)) for key in ("min", "max", "step")}
    hint = fill(page.words["enter_number" if screen.step == 1 else "enter_number_in_steps"], **limits)
    size = min(18 * page.em, page.line_px), line_pitch(page.em * 3 // 2)
    return _view(page, screen, hint, size, partial(NumberField, page, screen))


def text_view(page: Page, screen: Write) -> View:
    """With as many lines as the text may need and the window has room for. A longer text scrolls."""
    em = page.em
    width = min(page.line_px - em, max(screen.max_length + 2, 12) * em)
    needed = math.ceil(screen.max_length * 0.7 * em / width)
    for lines in range(min(needed, _MOST_LINES), 0, -1):
        size = width, lines * line_pitch(em)
        try:
            return _view(page, screen, page.words["enter_text"], size, partial(TextField, page, screen))
        except TooLarge:
            continue
    raise TooLarge


def _view(
    page: Page, screen: Enter | Write, hint: str, size: tuple[int, int], responder: Callable[[Box], Responder]
) -> View:
    em, (width, height) = page.em, size
    stack = page.stack(screen.parts, screen.size_deg)
    heading, above = page.heading(screen.question)
    footer = page.footer(hint)
    top = page.centre(stack.height, above, height + footer.height + (2 + _COMPLAINT_EM) * em)
    box = ((page.width - width) // 2, top + stack.height + em, width, height)
    around = (*moved(heading, top), *border(grown(box, em // 4), 1, page.dim_dot), footer)
    return View(moved(stack.sprites, top), around, size_deg=stack.size_deg, responder=partial(responder, box))
