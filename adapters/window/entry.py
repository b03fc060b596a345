"""Entering a number: by typing, by arrows or by pointing. It starts empty, and Enter or a button confirms it."""

import math
from abc import abstractmethod

from yoked.adapters.controls import MOST_CHARACTERS, NumberRules
from yoked.adapters.window.page import Page
from yoked.adapters.window.sprites import Frame, inside
from yoked.adapters.window.view import ARROWS, BACKSPACE, CLICK, DRAG, ENTER, Press, Responder
from yoked.core.columns import number_text
from yoked.engine.screens import Enter, Rate
from yoked.stimuli.base import Box

_SAME_PRESS_S = 0.25


class Confirmed(Responder):
    """It takes the characters that the system makes of the keys, so the person's own layout and dead keys work."""

    echoes = True

    def __init__(self, page: Page) -> None:
        self._page = page
        self.text = ""
        self.complaint = ""
        """Why the entry was refused. It goes with the next change."""
        self._enter_at = -math.inf

    def take(self, press: Press) -> None:
        before = self.text
        if press.key == "return":
            self._enter_at = press.time
        elif press.text == ENTER and not self.takes_new_line(press):
            if not press.repeat:
                # The character comes in order with the others, but only the key has the time of the press.
                self.confirm(self._enter_at if press.time - self._enter_at < _SAME_PRESS_S else press.time)
        else:
            self.edit(press)
        if self.text != before:
            self.complaint = ""

    def takes_new_line(self, press: Press) -> bool:
        return False

    @abstractmethod
    def edit(self, press: Press) -> None: ...

    @abstractmethod
    def confirm(self, time: float) -> None: ...

    def _complaint(self, top: int) -> Frame:
        return (self._page.text(self.complaint, top, size=self._page.em * 3 // 4),) if self.complaint else ()


class Entry(Confirmed):
    def __init__(self, page: Page, question: Rate | Enter) -> None:
        super().__init__(page)
        self._question, self.rules = question, NumberRules.of(question, page.words)
        self.typing = False
        self._dragging = False
        self._button: Box | None = None
        self._drawn: tuple[tuple[str, bool, str], Frame] = (("", False, ""), ())

    @property
    def value(self) -> float | None:
        number = self.rules.number(self.text)
        return None if number is None else self._question.point(number)

    @property
    def fault(self) -> str:
        return self.rules.complaint(self.text, self._page.words) if self.value is None else ""

    def settled(self, number: float) -> float:
        """The answer that an arrow or a pointer gives for this number."""
        return self._question.nearest(number)

    def is_on_control(self, x: float, y: float) -> bool:
        return False

    def pointed_at(self, x: float, y: float) -> float | None:
        return None

    @abstractmethod
    def draw(self) -> Frame: ...

    def confirm(self, time: float) -> None:
        self.answer, self.time, self.complaint = self.value, time, self.fault

    def edit(self, press: Press) -> None:
        if press.key == CLICK and self._button and inside(self._button, press.x, press.y):
            self.confirm(press.time)
        elif press.key in (CLICK, DRAG):
            if press.key == CLICK:
                self._dragging = self.is_on_control(press.x, press.y)
            if self._dragging:
                self.set(self.pointed_at(press.x, press.y))
        elif press.text in ARROWS:
            if self.text or not press.repeat:  # one that is still down from the screen before sets nothing
                self._move(press.text)
        elif press.text == BACKSPACE:
            self.text, self.typing = self.text[:-1], True
        elif press.repeat:
            return
        elif press.characters.strip() or (press.characters and self.typing and self.text):
            typed = self.text if self.typing else ""
            self.text, self.typing = (typed + press.characters)[:MOST_CHARACTERS], True

    def _move(self, arrow: str) -> None:
        rules = self.rules
        if rules.start is None or self.value is None:
            self.set(rules.start)
        else:
            stride = rules.stride if arrow in ("up", "down") else 1
            self.set(self.value + ARROWS[arrow] * stride * rules.step)

    def set(self, number: float | None) -> None:
        if number is not None:
            self.text, self.typing = number_text(self.settled(number)), False

    def drawing(self) -> Frame:
        state = self.text, self.typing, self.complaint
        if state != self._drawn[0]:
            self._button = None
            self._drawn = state, self.draw()
        return self._drawn[1]

    def _echo(self, top: int, centre: int | None = None, most: int = 18) -> Frame:
        """What has been entered, or its `most` last characters. It is dim while it is no answer."""
        size, dim = self._page.em * 3 // 2, self.value is None
        text = self.text if len(self.text) <= most else f"…{self.text[1 - most :]}"
        return (self._page.text(text, top, size=size, dim=dim, centre=centre),) if text else ()

    def _confirm(self, top: int, centre: int | None = None) -> Frame:
        frame, self._button = self._page.button(top, centre)
        return frame
