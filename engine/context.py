"""What a model still has in its context."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal

from yoked.engine.screens import Memory, Screen, Show

History = Literal["session", "block", "trial"]
Keep = Literal["none", "text", "all"]


@dataclass(frozen=True)
class Kept:
    memory: Memory
    step: str
    keep: Keep
    lasts: History


class Context:
    """Screens enter as they are shown, and leave or lose their images when their trial ends."""

    def __init__(self, carried: Iterable[Kept] = ()) -> None:
        self.past = list(carried)
        self._block_start = len(self.past)
        self._current: list[Kept] = []

    def add(self, screen: Screen, said: str | None, step: str, keep: Keep, lasts: History) -> None:
        if screen.parts or not isinstance(screen, Show):
            self._current.append(Kept(Memory(screen, said), step, keep, lasts))

    def view(self, hide: Collection[str]) -> list[Memory]:
        return [kept.memory for kept in (*self.past, *self._current) if kept.step not in hide]

    def end_trial(self) -> None:
        for kept in self._current:
            if kept.keep == "none" or kept.lasts == "trial":
                continue
            screen = kept.memory.screen
            parts = tuple(part for part in screen.parts if kept.keep == "all" or isinstance(part, str))
            gone = len(screen.parts) - len(parts)
            memory = Memory(replace(screen, parts=parts) if gone else screen, kept.memory.said, gone, True)
            self.past.append(Kept(memory, kept.step, kept.keep, kept.lasts))
        self._current.clear()

    def end_block(self) -> None:
        start = self._block_start
        self.past[start:] = [kept for kept in self.past[start:] if kept.lasts == "session"]
        self._block_start = len(self.past)
