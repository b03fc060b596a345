"""Numbers that change from trial to trial: drawn from a range, or set by the level."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from yoked.core.columns import number_text
from yoked.core.errors import Problem
from yoked.core.spec import Name, OneOrMore, Spec
from yoked.core.streams import Stream

Paths = Annotated[tuple[Name, ...], OneOrMore(), Field(max_length=100)]


class Bounds(Spec):
    min: float = Field(ge=-1e9, le=1e9)
    """The lowest value."""
    max: float = Field(ge=-1e9, le=1e9)
    """The highest value."""
    step: float | None = Field(None, ge=1e-6)
    """Values are then `min` plus a multiple of this, such as 1 for a count or 16.667 for frames at 60 Hz."""

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.max <= self.min or self.max < self.min + (self.step or 0) - 1e-9:
            raise Problem(f"found {number_text(self.max)}; it must be above min, and by a step or more", "max")
        return self

    def limits(self) -> tuple[float, float]:
        return self.min, self.nearest(self.max)

    def _steps(self, step: float) -> int:
        return math.floor((self.max - self.min) / step + 1e-9)

    def nearest(self, value: float) -> float:
        if self.step is None:
            return min(max(float(f"{value:.6g}"), self.min), self.max)  # later digits may differ between machines
        steps = min(max(math.floor((value - self.min) / self.step + 0.5), 0), self._steps(self.step))
        return round(self.min + steps * self.step, 9)

    def samples(self) -> list[float]:
        """The ends and a value between them, to check that each can be used."""
        return [*self.limits(), self.nearest(self.min + (self.max - self.min) / math.e)]


class Range(Bounds):
    """A number that is drawn anew for each trial."""

    scale: Literal["linear", "log"] = "linear"
    """With `log`, equal ratios are equally likely."""

    @model_validator(mode="after")
    def _has_a_log(self) -> Self:
        if self.scale == "log" and self.min <= 0:
            raise Problem(f"found {number_text(self.min)}; on a log scale it must be above 0", "min")
        return self

    def draw(self, stream: Stream) -> float:
        if self.scale == "log":
            return self.nearest(self.min * (self.max / self.min) ** stream.uniform())
        if self.step:  # rounding would give each end only half its share
            return self.nearest(self.min + self.step * stream.below(self._steps(self.step) + 1))
        return self.nearest(self.min + (self.max - self.min) * stream.uniform())


class LevelSets(Bounds):
    """Lets the level, and so a staircase, be any number of the task: a duration, a length, a count."""

    set: Paths = ()
    """The key or keys that get the level, such as `steps.gap.ms`. Or write `{level}` in those keys."""
    stimulus_level: float | None = None
    """The level at which the stimulus itself is then drawn, if it needs one."""

    def check_level(self, level: float | None) -> None:
        allowed = "{} to {}".format(*map(number_text, self.limits()))
        if level is None:
            raise Problem(f"`level_sets` needs a level: a staircase's name, a number or a list ({allowed})")
        if not math.isclose(self.nearest(level), level):
            nearest = number_text(self.nearest(level))
            raise Problem(f"found {number_text(level)}; `level_sets` allows {allowed}, and the nearest is {nearest}")

    def check_range(self, low: float, high: float) -> None:
        """Its own ends are checked with the task."""
