"""Entering a number: by typing, by arrows or by pointing. It starts empty, and Return or a button confirms it."""

from abc import abstractmethod

from yoked.adapters.window.page import Page
from yoked.adapters.window.sprites import Frame, Sprite, inside
from yoked.adapters.window.view import CLICK, DRAG, REPEAT, TYPED, Press, Responder
from yoked.core.columns import number_text
from yoked.engine.screens import NumberQuestion
from yoked.stimuli.base import Box

ARROWS = {"left": -1, "right": 1, "down": -1, "up": 1}
_SIGNS = {"period": ".", "comma": ".", "minus": "-"}
_MARKED_SIGNS = {".": ".", ",": ".", "-": "-"}
_MOST_CHARACTERS = 18


class Entry(Responder):
    echoes = True

    def __init__(self, page: Page, question: NumberQuestion) -> None:
        self._page, self._question = page, question
        self.text = ""
        self.typing = False
        self._dragging = False
        self._button: Box | None = None
        self._drawn: tuple[tuple[str, bool], Frame] = (("", False), ())

    @property
    def value(self) -> float | None:
        try:
            return self._question.point(float(self.text))
        except ValueError:
            return None

    def after_arrow(self, arrow: str) -> float | None:
        """The value that an arrow key leads to, if arrows do anything here."""
        return None

    def is_on_control(self, x: float, y: float) -> bool:
        return False

    def pointed_at(self, x: float, y: float) -> float | None:
        return None

    @abstractmethod
    def draw(self) -> Frame: ...

    def take(self, press: Press) -> None:
        key = press.text if press.key == REPEAT else press.key
        if key == "return" or (key == CLICK and self._button and inside(self._button, press.x, press.y)):
            self.answer, self.time = self.value, press.time
            if self.answer is None:
                self.text = ""
        elif key in (CLICK, DRAG):
            if key == CLICK:
                self._dragging = self.is_on_control(press.x, press.y)
            if self._dragging:
                self._set(self.pointed_at(press.x, press.y))
        elif key in ARROWS:
            self._set(self.after_arrow(key))
        elif key in ("backspace", "delete"):
            self.text, self.typing = self.text[:-1], True
        elif key != TYPED and (character := self._character(key)):
            typed = self.text if self.typing else ""
            self.text, self.typing = (typed + character)[:_MOST_CHARACTERS], True

    def _character(self, key: str) -> str | None:
        if len(key) == 1 and key.isdigit():
            return key
        return _MARKED_SIGNS.get(self._page.keycaps.marks.get(key, "")) or _SIGNS.get(key)

    def _set(self, value: float | None) -> None:
        if value is not None:
            self.text, self.typing = number_text(value), False

    def drawing(self) -> Frame:
        state = self.text, self.typing
        if state != self._drawn[0]:
            self._button = None
            self._drawn = state, self.draw() if self.text else ()
        return self._drawn[1]

    def _echo(self, top: int, centre: int | None = None) -> Sprite:
        """What has been entered, dim while it is no answer."""
        return self._page.text(self.text, top, size=self._page.em * 3 // 2, dim=self.value is None, centre=centre)

    def _confirm(self, top: int, centre: int | None = None) -> Frame:
        frame, self._button = self._page.button(top, centre)
        return frame
