"""What a staircase must do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from yoked.core.records import Record
from yoked.core.registry import Kind, Spelled
from yoked.core.spec import Name


class Threshold(Record):
    """A staircase's estimate so far.

    Parameters
    ----------
    level
        None while there is no estimate.
    method
        How it was found, in words.
    trials
        How many it rests on.
    parameters
        Further estimates, by name.
    """

    level: float | None
    method: str = "its own estimate"
    trials: int
    parameters: dict[str, float] = Field(default_factory=dict)


class Track(ABC):
    """A staircase as it runs."""

    @abstractmethod
    def next(self) -> float:
        """Say which level to show now.

        Returns
        -------
        float
            The level, unrounded.
        """

    @abstractmethod
    def update(self, level: float, correct: bool) -> bool | None:
        """Take in an answer.

        Parameters
        ----------
        level
            The level that was shown.
        correct
            Whether the answer was right.

        Returns
        -------
        bool or None
            Whether it was a reversal, if that applies.
        """

    @abstractmethod
    def estimate(self) -> Threshold:
        """Estimate the threshold.

        Returns
        -------
        Threshold
            From the answers so far.
        """


class Staircase(Kind):
    """The parameters of an adaptive procedure. A higher level is an easier trial."""

    family = "staircase kind"

    @abstractmethod
    def track(self, low: float, high: float) -> Track:
        """Start a track.

        Parameters
        ----------
        low, high
            The lowest and the highest level that its stimuli can draw.

        Returns
        -------
        Track
            In its first state.
        """

    def landmarks(self) -> Sequence[tuple[str, float]]:
        """The keys and levels that its stimuli must be able to draw."""
        return ()

    def reach(self, low: float, high: float) -> tuple[float, float]:
        """The lowest and highest level that the track can ask for."""
        return low, high


class Following(Staircase):
    """A staircase that can follow the response in place of its correctness."""

    follows: Name | None = None
    """An option, such as `longer`, that then counts as a right answer does. With `down: 1`, an up-down staircase
    thus finds the point of subjective equality."""


AnyStaircase = Annotated[Staircase, Spelled(Staircase.family)]
