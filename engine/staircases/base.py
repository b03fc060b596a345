"""What a staircase must do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from yoked.core.records import Record
from yoked.core.registry import Kind, Spelled


class Threshold(Record):
    """A staircase's estimate so far."""

    level: float | None
    """None while there is no estimate."""
    method: str = "its own estimate"
    """How it was found, in words."""
    trials: int
    """How many it rests on."""
    parameters: dict[str, float] = Field(default_factory=dict)
    """Further estimates, by name."""


class Track(ABC):
    """A staircase as it runs."""

    @abstractmethod
    def next(self) -> float:
        """The level to show now, unrounded."""

    @abstractmethod
    def update(self, level: float, correct: bool) -> bool | None:
        """Take in an answer at the level that was shown. Says whether it was a reversal, if that applies."""

    @abstractmethod
    def estimate(self) -> Threshold:
        """The threshold so far."""


class Staircase(Kind):
    """The parameters of an adaptive procedure. A higher level is an easier trial."""

    family = "staircase kind"

    @abstractmethod
    def track(self, low: float, high: float) -> Track:
        """Start a track for stimuli that can be drawn from `low` to `high`."""

    def landmarks(self) -> Sequence[tuple[str, float]]:
        """The keys and levels that its stimuli must be able to draw."""
        return ()

    def reach(self, low: float, high: float) -> tuple[float, float]:
        """The lowest and highest level that the track can ask for."""
        return low, high


AnyStaircase = Annotated[Staircase, Spelled(Staircase.family)]
