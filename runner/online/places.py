"""Which participant number the next arrival takes, so that a study ends balanced in usable people.

The numbers are dealt round the cells: the groups or, when people are yoked, the sources. Each cell has its own share of
the places, so nothing that happens in one uses up another's.
"""

import itertools
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto


class Hold(Enum):
    """How firmly someone holds a number. Whoever has declined, was screened out or has gone holds none."""

    DONE = auto()
    PRESENT = auto()
    AWAY = auto()
    """Their page is closed or silent, though they do not yet count as gone."""


@dataclass(frozen=True)
class Places:
    cells: int
    most: int | None
    recruiter_counts: bool
    """The recruiter sends someone only for a place that it knows to be free, so only those who are done fill one."""

    def next_number(self, holders: Iterable[tuple[int, Hold]]) -> int | None:
        """None if the study is full."""
        counts: dict[Hold, Counter[int]] = {hold: Counter() for hold in Hold}
        taken = set()
        for number, hold in holders:
            counts[hold][(number - 1) % self.cells] += 1
            if hold is not Hold.AWAY:
                taken.add(number)
        done = counts[Hold.DONE]
        expected = done + counts[Hold.PRESENT]
        held = expected + counts[Hold.AWAY]
        filled, fullest = done if self.recruiter_counts else held, max(done.values(), default=0)
        open_cells = [cell for cell in range(self.cells) if filled[cell] < self._wanted(cell, fullest)]

        def lowest_free(cell: int) -> int:
            return next(number for number in itertools.count(cell + 1, self.cells) if number not in taken)

        ranked = ((expected[cell], held[cell], lowest_free(cell)) for cell in open_cells)
        return min(ranked)[2] if open_cells else None

    def _wanted(self, cell: int, fullest: int) -> float:
        """Dropouts who came back may have overfilled one cell. The others then follow it to within one person."""
        if self.most is None:
            return float("inf")
        share = len(range(cell, self.most, self.cells))
        return max(share, fullest - 1) if share else 0
