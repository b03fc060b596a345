"""The people among whom an arm is placed: the distribution of each measure, at each of a few lengths of session."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import Protocol

import numpy as np

from yoked.analysis.data.keeping import Keeper, kept
from yoked.analysis.inference.measure import Measure
from yoked.analysis.stats.estimates import Estimate, Floats
from yoked.analysis.stats.standing import PEOPLE_FOR_RELIABILITY, Norm, split_half
from yoked.analysis.topics.likeness.sessions import WORDS, Case, Stretchable, Values

_SHARES = (0.2, 0.3, 0.4, 0.6, 0.8, 1)
"""Of the people's usual length. A session is cut to the longest of these that it has."""
_NEARLY = 0.95
"""A session has a length if it lacks no more than a few trials of it."""


class People(Protocol):
    def lengths(self, case: Case) -> Sequence[int]:
        """In rising order. Empty if they did not have this case."""

    def norms(self, case: Case, length: int, *, for_several: bool) -> Mapping[Measure, Norm]:
        """Over their first so many trials or blocks. A reliability is needed only `for_several` sessions."""


def length_for(session: Stretchable, lengths: Sequence[int]) -> int | None:
    return max((length for length in lengths if len(session) >= _NEARLY * length), default=None)


@dataclass(frozen=True)
class MeasuredPeople(Keeper):
    """Those whose trials are at hand, with one session each."""

    sessions: Mapping[Case, Sequence[Stretchable]]
    mirrored: Collection[Measure] = ()
    most_for_reliability: int | None = None
    """Halves take twice as long again, so a report measures those of only so many people."""

    def lengths(self, case: Case) -> list[int]:
        if not self.sessions.get(case):
            return []
        usual = median_high(map(len, self.sessions[case]))
        return sorted({math.ceil(round(share * usual, 6)) for share in _SHARES})

    @kept
    def norms(self, case: Case, length: int, *, for_several: bool) -> dict[Measure, Norm]:
        sessions = [one for one in self.sessions[case] if length_for(one, [length])]
        whole = [stretch(one, length) for one in sessions]
        is_halved = for_several and len(sessions) >= PEOPLE_FOR_RELIABILITY and length > 1
        halved = sessions[: self.most_for_reliability] if is_halved else []
        halves = [[one.values(*ends) for one in halved] for ends in ((0, length // 2), (length // 2, length))]
        found = {}
        for measure in WORDS:
            values = column(whole, measure)
            if np.isfinite(values).sum() < len(values) / 2:  # the rest are not typical
                continue
            reliability = split_half(*(column(half, measure) for half in halves))
            if norm := Norm.of(values, reliability, mirrored=measure in self.mirrored):
                found[measure] = norm
        return found


def stretch(session: Stretchable, length: int) -> Values:
    """Of its start. One that is only a little longer stays whole."""
    return session.values(0, len(session) if length >= _NEARLY * len(session) else length)


def column(sessions: Sequence[Values], measure: Measure) -> Floats:
    return np.array([values.get(measure, Estimate()).value for values in sessions], float)
