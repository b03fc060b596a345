"""A random order of a block's trials in which no run is too long, and no trial comes too early."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from yoked.core.streams import Stream

_MOST_LOOKS = 2_000_000
"""How many trials are weighed for a place, over all attempts, before the search gives up."""
_MOST_ATTEMPTS = 2000


@dataclass(frozen=True)
class Card:
    """A trial, as far as its place depends on it."""

    values: tuple[Hashable, ...]
    """One for each limited column. None is no value, and ends a run."""
    task: str
    after: int
    """How many trials of its task must come before it."""


class _Runs:
    """One limited column, while the trials are dealt."""

    def __init__(self, values: Sequence[Hashable], most: int) -> None:
        self._most, self._left, self._total = most, Counter(values), len(values)
        self._commonest = [(value, count) for value, count in self._left.most_common() if value is not None]
        self._last: Hashable = None
        self._run = 0

    def allows(self, value: Hashable) -> bool:
        """Whether it can come next, and the other values still suffice to break up what is left of each."""
        run = self._run + 1 if value == self._last else 1
        if value is not None and run > self._most:
            return False
        for other, at_first in self._commonest:
            if 2 * at_first < self._total - 1:
                break
            left = self._left[other] - (other == value)
            if left > self._most * (self._total - left) - (run if other == value else 0):
                return False
        return True

    def take(self, value: Hashable) -> None:
        self._run, self._last = self._run + 1 if value == self._last else 1, value
        self._left[value] -= 1
        self._total -= 1


def constrained_order(cards: Sequence[Card], limits: Sequence[int], stream: Stream) -> list[int] | None:
    """The places of the cards, each drawn from those that may come next. None if no such order was found."""
    looks = 0
    for _ in range(_MOST_ATTEMPTS):
        columns = [_Runs([card.values[index] for card in cards], most) for index, most in enumerate(limits)]
        left, order, dealt = list(range(len(cards))), [], Counter[str]()
        while left:
            for tried in range(len(left)):  # a shuffle that stops at the first card that fits
                end, pick = len(left) - 1 - tried, stream.below(len(left) - tried)
                left[pick], left[end] = left[end], left[pick]
                card, looks = cards[left[end]], looks + 1
                if card.after <= dealt[card.task] and all(map(_Runs.allows, columns, card.values)):
                    break
            else:
                break
            order.append(left.pop(end))
            dealt[card.task] += 1
            for column, value in zip(columns, card.values, strict=True):
                column.take(value)
        if not left:
            return order
        if not order or looks > _MOST_LOOKS:
            break
    return None


def none_is_early(cards: Sequence[Card]) -> bool:
    dealt = Counter[str]()
    for card in cards:
        if card.after > dealt[card.task]:
            return False
        dealt[card.task] += 1
    return True
