"""The box into which a person types a number or a text."""

import math
import unicodedata
from collections.abc import Callable
from functools import partial

from yoked.adapters.window.entry import Entry
from yoked.adapters.window.page import Page, TooLarge
from yoked.adapters.window.sprites import Frame, Sprite, border, grown, moved
from yoked.adapters.window.typeset import line_pitch
from yoked.adapters.window.view import TYPED, Press, Responder, View
from yoked.core.columns import number_text
from yoked.engine.screens import Enter, Write
from yoked.engine.words import fill
from yoked.stimuli.base import Box

BACKSPACE = "\b"
_RETURNS = ("\r", "\n", "\x03")  # the last is the keypad's on macOS
_SAME_PRESS_S = 0.25
_MOST_LINES = 6
_CARET = "|"


class NumberField(Entry):
    def __init__(self, page: Page, screen: Enter, box: Box) -> None:
        super().__init__(page, screen)
        self._box = box

    def draw(self) -> Frame:
        return (self._echo(self._box[1]),)


class TextField(Responder):
    """It takes the characters that the system makes of the keys, so the person's own layout and dead keys work."""

    echoes = True

    def __init__(self, page: Page, screen: Write, box: Box) -> None:
        self._page, self._max_length, self._box = page, screen.max_length, box
        self._return_at = -math.inf
        self._drawn: tuple[str | None, Frame] = (None, ())
        self.text = ""

    def take(self, press: Press) -> None:
        if press.key == "return":
            self._return_at = press.time
        if press.key != TYPED:
            return
        if press.text in _RETURNS:
            # The character comes in order with the others, but only the key has the time of the press.
            self.time = self._return_at if press.time - self._return_at < _SAME_PRESS_S else press.time
            self.answer = self.text.strip() or None
        elif press.text == BACKSPACE:
            self.text = self.text[:-1]
        else:
            typed = "".join(each for each in press.text if unicodedata.category(each) not in ("Cc", "Cs"))
            self.text = (self.text + typed).lstrip()[: self._max_length]

    def drawing(self) -> Frame:
        if self.text != self._drawn[0]:
            left, top, width, height = self._box
            em = self._page.em
            image = self._page.type.tail(self.text + _CARET, em, width - em // 2, height // line_pitch(em))
            self._drawn = self.text, (Sprite(image, left, top, slot="text"),)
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
    top = page.centre(stack.height, above, height + footer.height + 3 * em)
    box = ((page.width - width) // 2, top + stack.height + em, width, height)
    around = (*moved(heading, top), *border(grown(box, em // 4), 1, page.dim_dot), footer)
    return View(moved(stack.sprites, top), around, size_deg=stack.size_deg, responder=partial(responder, box))
