"""A measure, and what a topic reports of one."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import KW_ONLY, dataclass
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

import pandas as pd

from yoked.analysis.data.frames import Mask
from yoked.analysis.stats.estimates import ANY, Estimate, Floats
from yoked.analysis.stats.reasons import Note
from yoked.core.columns import Value
from yoked.core.errors import InputError, quote

UNIT, SIGNED, POSITIVE = (0.0, 1.0), (-1.0, 1.0), (0.0, math.inf)


@dataclass(frozen=True, eq=False)
class Measure:
    """A number that an analysis reports. Two measures of one name are the same measure."""

    name: str
    """In tables and plans."""
    label: str
    """In the report."""
    spec: str = ".2f"
    """How it is printed, such as `.1%`."""
    limits: tuple[float, float] = ANY
    """The values that it can take, to which its interval is held."""
    reference: float | None = None
    """The value of no effect. With one, each arm is tested against it."""
    _: KW_ONLY
    primary: bool | str = False
    """Whether it is the design's own question, so that its tests are primary claims."""
    method: str = ""
    """Its sentence in the methods."""
    primary_for: Literal["arm", "contrast", "both"] = "both"
    words: str = ""
    """For a sentence, if the label leans on the row above it."""
    means: tuple[str, str] = ("", "")
    """What it means if it is clearly above the reference, and below."""
    brief: str = ""
    """What to call its value after one of those sentences, if that has said the rest."""
    selective: bool = False
    """Whether a session has one depends on how large it is, so that the mean of the rest is soon biased."""
    exact: bool = False
    """A session's value has no interval."""
    is_compared: bool = True
    """If not, it gets a contrast only where a plan names it."""
    is_share: bool = False
    """Of trials that are each 0 or 1."""
    is_mean: bool = False
    """Of a number that each trial has. Such a measure, like a share, has no bias in few trials."""
    about: str = ""
    """Another measure's name, by which a plan can make this one primary too."""
    is_planned: bool = False
    """Whether a plan defined it, which makes it primary whatever else that plan names."""

    def __post_init__(self) -> None:
        try:
            format(0.5, self.spec)
        except (TypeError, ValueError):
            raise InputError(
                f'{self.name}: found the spec {quote(self.spec)}; expected such as ".2f" or ".1%"'
            ) from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Measure) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def phrase(self) -> str:
        return self.words or self.label

    @property
    def percent(self) -> bool:
        return self.spec.endswith("%")

    def is_asked_in(self, case: str) -> bool:
        """`primary` may be a pattern for the cases."""
        return fnmatchcase(case, self.primary) if isinstance(self.primary, str) else self.primary


@dataclass(frozen=True, eq=False)
class Observation:
    """The value of a measure in the trials that a topic was given."""

    measure: Measure
    """One of the topic's `measures`."""
    value: float | Estimate
    """A number, for which Yoked finds the interval, or an `Estimate` that has one. NaN if the trials allow none."""
    _: KW_ONLY
    case: str = ""
    """For an arm's value: what it is about, such as a task or a round."""
    rows: Mask | None = None
    """The trials that the estimate's influences belong to, if not all."""
    bounds: Sequence[float] | None = None
    """The least and most that it could be, if no trial were missing."""
    asked: bool | None = None
    """Whether it is the design's own question here, where the measure alone does not say so."""
    reference: float | None = None
    """The value of no effect, where that depends on the design."""
    smallest_effect: float | None = None
    """A bound for a test of equivalence, where the plan gives none."""
    too_thin: Note | None = None
    """Why it cannot stand alone. It is unbiased, so a mean over participants still takes it."""
    stands_in: Note | None = None
    """Why the session has no value of its own, so that this corrected one counts for it in a mean."""
    shared_error: float = 0
    """A standard error that all of the arm's participants share, so that pairing cannot remove it."""
    scale: frozenset[tuple[Hashable, Hashable]] = frozenset()
    """Pairs of a key and its meaning. Values that give one key two meanings are neither averaged nor compared."""

    @property
    def estimate(self) -> Estimate:
        if isinstance(self.value, Estimate):
            return self.value
        return Estimate() if pd.isna(self.value) else Estimate(float(self.value))


class Fact(NamedTuple):
    """A further column of participants.csv."""

    name: str
    value: Value


class Curve(NamedTuple):
    """A session's fitted probability at any level, for a figure."""

    at: Callable[[Floats], Floats]


Reported = Observation | Fact | Curve
