"""What the text domains share: their levels, their options and their columns."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from yoked.core.columns import Column
from yoked.core.streams import Stream
from yoked.stimuli.base import OPTIONS_COLUMN, Stimulus, StimulusKind
from yoked.stimuli.words import words

EASIEST = 9
_D_PRIME_PER_LEVEL = 0.35


@dataclass(frozen=True)
class Puzzle:
    sentences: Sequence[str]
    """The facts, and then the question."""
    steps: int
    candidates: Sequence[str] = ()
    """None for a claim, which is answered with yes or no."""


class Domain(StimulusKind):
    """A problem in words, of 10 − level steps.

    Each domain draws its candidates first, and then builds facts that make the wanted one right.
    So nothing about the candidates alone can tell which that is.
    """

    whole_levels = True

    n_options: int = Field(2, ge=2, le=4)
    """2 asks yes or no about a claim. 3 or 4 offer so many candidate answers."""

    @abstractmethod
    def pose(self, steps: int, place: int, stream: Stream) -> Puzzle:
        """A problem whose right option is at `place`. For a claim, 0 makes it true."""

    def variants(self, level: float | None) -> int:
        return self.n_options

    def columns(self) -> Sequence[Column]:
        return [
            Column("steps", "int", "The operations or relations that lead to the answer."),
            OPTIONS_COLUMN,
        ]

    def limits(self) -> tuple[float, float]:
        return 1, EASIEST

    def examples(self, level: float | None) -> Sequence[Stimulus]:
        # Candidates change from item to item, and a step that names them must be refused before the session.
        return [self.render(level, seed) for seed in range(1 if self.n_options == 2 else 8)]

    def render(self, level: float | None, seed: int) -> Stimulus:
        self.check_level(level)
        assert level is not None
        place = seed % self.n_options
        puzzle = self.pose(EASIEST + 1 - round(level), place, Stream(seed, self.kind, round(level)))
        options = tuple(puzzle.candidates) or words().claim
        return Stimulus(
            parts={"text": " ".join(puzzle.sentences)},
            options=options,
            correct_response=options[place],
            properties={"steps": puzzle.steps, "options": "|".join(options)},
            typical_d_prime=_D_PRIME_PER_LEVEL * level,
        )
