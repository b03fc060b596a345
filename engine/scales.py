"""A rating scale: its points, its labels and what, if anything, they mean as probabilities."""

import math
from functools import cached_property
from typing import Annotated, Self

from pydantic import Field, model_validator

from yoked.core.columns import number_text
from yoked.core.errors import Problem
from yoked.core.spec import Name, Spec

MAX_POINTS = 1001
Probability = Annotated[float, Field(ge=0, le=1)]


class Scale(Spec):
    """Evenly spaced points from `min` to `max`.

    Parameters
    ----------
    min, max
        The lowest and the highest point.
    step
        The distance between points: by default 1, or 0.01 on a scale that lies within 0 to 1.
    labels
        Words for some points, such as `{1: "guessing", 6: "certain"}`.
    probability
        The probabilities that the two ends mean, such as `(0.5, 1)`. Without it the scale is ordinal.
    """

    min: float = Field(ge=-1e6, le=1e6)
    """The lowest point."""
    max: float = Field(ge=-1e6, le=1e6)
    """The highest point."""
    step: float | None = Field(None, ge=1e-4)
    """The distance between points: 1, or 0.01 on a scale that lies within 0 to 1."""
    labels: dict[float, Name] = Field(default_factory=dict, max_length=21)
    """Words for some points, such as `{1: guessing, 6: certain}`."""
    probability: tuple[Probability, Probability] | None = None
    """The probabilities that the two ends mean, such as `[0.5, 1]`. Without it the scale is ordinal."""

    @model_validator(mode="after")
    def _is_a_scale(self) -> Self:
        low, high, step = map(number_text, (self.min, self.max, self.spacing))
        if self.max <= self.min:
            raise Problem(f"found {high}; it must be above min ({low})", "max")
        gaps = (self.max - self.min) / self.spacing
        if not math.isclose(gaps, round(gaps)):
            raise Problem(f"steps of {step} do not lead from {low} to {high}", "step")
        if round(gaps) >= MAX_POINTS:
            raise Problem(f"the scale has {round(gaps) + 1:,} points; the limit is {MAX_POINTS:,}", "max")
        for value in self.labels:
            if self.point(value) is None:
                raise Problem(f"{number_text(value)} is not a point of the scale {low} to {high}", "labels")
        if self.probability and self.probability[0] == self.probability[1]:
            raise Problem("the two ends must mean different probabilities", "probability")
        return self

    @property
    def spacing(self) -> float:
        return self.step or (0.01 if self.min >= 0 and self.max <= 1 else 1)

    @cached_property
    def points(self) -> tuple[float, ...]:
        gaps = round((self.max - self.min) / self.spacing)
        return tuple(round(self.min + index * self.spacing, 9) for index in range(gaps + 1))

    @cached_property
    def as_json(self) -> dict[str, object]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def point(self, value: float) -> float | None:
        """The point that `value` is, or None if it is off the scale or between two points."""
        if not self.min <= value <= self.max:
            return None
        nearest = self.at(self.unit(value))
        return nearest if math.isclose(nearest, value, abs_tol=1e-9) else None

    def unit(self, value: float) -> float:
        return round((value - self.min) / (self.max - self.min), 12)

    def at(self, unit: float) -> float:
        """The point nearest to a place from 0 to 1."""
        return self.points[round(min(max(unit, 0), 1) * (len(self.points) - 1))]

    def as_probability(self, value: float) -> float | None:
        if self.probability is None:
            return None
        low, high = self.probability
        return round(low + self.unit(value) * (high - low), 12)
