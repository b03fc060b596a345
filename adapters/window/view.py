"""A screen once it is laid out, and what takes a person's answer to it."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from yoked.adapters.window.sprites import Frame
from yoked.engine.screens import Answer

CLICK, DRAG, SCROLL, TYPED = "click", "drag", "scroll", "typed"
BACKSPACE, TAB, ENTER = "\b", "\t", "\r"
ARROWS = {"left": -1, "right": 1, "down": -1, "up": 1}


@dataclass(frozen=True)
class Press:
    """A key comes twice: by its place, with the exact time of its press, and as TYPED, in order with the mouse."""

    time: float
    key: str
    """A key's name, or else CLICK, DRAG, SCROLL or TYPED."""
    x: float = 0
    y: float = 0
    """For SCROLL, the notches upwards."""
    text: str = ""
    """What was typed in the person's own layout: a character, BACKSPACE, TAB, ENTER or one of ARROWS."""
    shift: bool = False
    repeat: bool = False
    """The key is still down."""

    @property
    def characters(self) -> str:
        """Those that would enter a text."""
        if self.key != TYPED or self.text in ARROWS:
            return ""
        return "".join(each for each in self.text if unicodedata.category(each) not in ("Cc", "Cs"))


class Responder(ABC):
    """Turns presses into the answer to one question. It does no I/O."""

    answer: Answer | None = None
    time: float = 0
    """Of the press that gave the answer."""
    echoes = False
    """Whether it shows what has been entered so far."""
    linger_ms: float = 0
    """How long `drawing` stays after the answer."""

    @abstractmethod
    def take(self, press: Press) -> None: ...

    @abstractmethod
    def drawing(self) -> Frame:
        """What it adds to the screen now. Its sprites are the same objects for as long as nothing changes."""


@dataclass(frozen=True)
class View:
    parts: Frame = ()
    """What goes when the exposure ends."""
    around: Frame = ()
    """What stays throughout."""
    after: Frame = ()
    """What takes the place of the parts."""
    size_deg: float | None = None
    responder: Callable[[], Responder] | None = None
    outlines: Frame = ()
    """All that the responder may draw, where that is known beforehand."""
