"""A screen once it is laid out, and what takes a person's answer to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from yoked.adapters.window.sprites import Frame
from yoked.engine.screens import Answer

CLICK, DRAG, TYPED, REPEAT = "click", "drag", "typed", "repeat"


@dataclass(frozen=True)
class Press:
    time: float
    key: str
    """A key's name, or else CLICK, DRAG, TYPED for a character, or REPEAT for an arrow that is still down."""
    x: float = 0
    y: float = 0
    text: str = ""
    """The character that was typed, or the arrow that repeats."""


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
