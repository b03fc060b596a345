"""Places on a map, each some metres north, south, east or west of another."""

import itertools
from collections.abc import Sequence

from yoked.core.streams import Stream
from yoked.stimuli.kinds.reasoning.domain import Domain, Puzzle
from yoked.stimuli.words import words

_AXES = ({1: "north", -1: "south"}, {1: "east", -1: "west"})
_LONGEST_M = 7


class Spatial(Domain):
    """Where one place lies from another, 10 − level relations away. With 3 or 4 options there is one relation more."""

    kind = "spatial"

    def pose(self, steps: int, place: int, stream: Stream) -> Puzzle:
        say, names = words().spatial, stream.shuffled(words().letters)
        corners = stream.shuffled(list(itertools.product((1, -1), repeat=2)))[: self.n_options]
        main = stream.below(2)
        if self.n_options == 2:
            signs = [-sign if place else sign for sign in corners[0]]
        else:
            signs, steps = list(corners[place]), steps + 1
        along = steps // 2 + 1 if self.n_options == 2 else steps // 2
        counts = (steps - along, along) if main else (along, steps - along)

        facts = []
        for index, (axis, metres) in enumerate(_route(counts, signs, stream)):
            one, other = names[index + 1], names[index]
            if stream.below(2):  # told from either end, so that the words for directions say nothing alone
                metres, one, other = -metres, other, one
            direction = say[_AXES[axis][1 if metres > 0 else -1]]
            facts.append(say["fact"].format(one=one, other=other, metres=abs(metres), direction=direction))
        facts, ends = stream.shuffled(facts), {"one": names[steps], "other": names[0]}
        if self.n_options == 2:
            return Puzzle([*facts, say["claim"].format(direction=say[_AXES[main][corners[0][main]]], **ends)], steps)
        candidates = [say["diagonal"].format(first=say[_AXES[0][up]], second=say[_AXES[1][on]]) for up, on in corners]
        return Puzzle([*facts, say["question"].format(**ends)], steps, candidates)


def _route(counts: Sequence[int], signs: Sequence[int], stream: Stream) -> list[tuple[int, int]]:
    """Legs as (axis, metres), so many on each axis, with no two stops in one spot.

    It ends near its start and as far on one axis as on the other, so that a diagonal is exact.
    """
    reach = 1 + stream.below(3)
    while True:
        legs = stream.shuffled(
            [(axis, metres) for axis in (0, 1) for metres in _legs(counts[axis], signs[axis] * reach, stream)]
        )
        tracks = (itertools.accumulate([m * (on == axis) for on, m in legs], initial=0) for axis in (0, 1))
        if len(set(zip(*tracks, strict=True))) > len(legs):
            return legs


def _legs(count: int, total: int, stream: Stream) -> list[int]:
    while count:
        legs = [stream.below(2 * _LONGEST_M + 1) - _LONGEST_M for _ in range(count - 1)]
        legs.append(total - sum(legs))
        if all(0 < abs(metres) <= _LONGEST_M for metres in legs):
            return legs
    return []
