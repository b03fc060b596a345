"""The up-down staircase."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from statistics import fmean
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from yoked.core.columns import number_text
from yoked.core.errors import Problem
from yoked.core.spec import OneOrMore
from yoked.engine.staircases.base import Following, Threshold, Track


class UpDown(Following):
    """Harder after `down` right answers in a row, easier after `up` errors in a row (Levitt 1971)."""

    kind = "up-down"

    start: float
    """The first level."""
    step_sizes: Annotated[tuple[Annotated[float, Field(gt=0, le=1e9)], ...], OneOrMore()] = Field(min_length=1)
    """The steps down. Each reversal moves on to the next, and the last one stays."""
    down: PositiveInt = 2
    """Right answers in a row for a step down."""
    up: PositiveInt = 1
    """Errors in a row for a step up."""
    scale: Literal["linear", "log"] = "linear"
    """With `log`, steps are in the natural log of the level."""
    min: float | None = None
    """The lowest level; by default the lowest that the stimulus can draw."""
    max: float | None = None
    """The highest level; by default the highest that the stimulus can draw."""
    up_factor: float = Field(1, gt=0, le=100)
    """A step up over a step down. With 1-up-1-down, p / (1 − p) aims at accuracy p (Kaernbach 1991)."""
    step_trials: tuple[PositiveInt, ...] | None = None
    """Moves on by trial instead: the last trial of each step size but the final one."""
    initial_rule: bool = False
    """Runs 1-up-1-down through the first reversal."""
    easier: Literal["higher", "lower"] = "higher"
    """Which way the level makes a trial easier. `lower` suits a set size, or the duration of a mask."""
    average_reversals: int = Field(6, ge=2)
    """The threshold is the mean of this many last reversals, on the staircase's scale."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for key, level in self.landmarks():
            if self.scale == "log" and level <= 0:
                raise Problem(f"found {number_text(level)}; on a log scale it must be above 0", key)
        low, high = self.reach(-math.inf, math.inf)
        if low >= high:
            raise Problem(f"found {number_text(high)}; it must be above min ({number_text(low)})", "max")
        if not low <= self.start <= high:
            raise Problem(f"found {number_text(self.start)}; it must lie between min and max", "start")
        trials, needed = self.step_trials, len(self.step_sizes) - 1
        if trials is not None and (len(trials) != needed or list(trials) != sorted(set(trials))):
            raise Problem(f"expected {needed} rising trial numbers, one fewer than step_sizes", "step_trials")
        return self

    def landmarks(self) -> Sequence[tuple[str, float]]:
        levels = {"start": self.start, "min": self.min, "max": self.max}
        return [(key, level) for key, level in levels.items() if level is not None]

    def reach(self, low: float, high: float) -> tuple[float, float]:
        return low if self.min is None else self.min, high if self.max is None else self.max

    def track(self, low: float, high: float) -> Track:
        return _UpDownTrack(self, *self.reach(low, high))


class _UpDownTrack(Track):
    def __init__(self, spec: UpDown, low: float, high: float) -> None:
        self._spec = spec
        if spec.scale == "log":
            low, high = math.log(max(low, 1e-300)), math.log(min(high, 1e300))
        self._low, self._high = low, high
        self._state = math.log(spec.start) if spec.scale == "log" else spec.start
        self._run = 0  # right answers in a row if positive, errors if negative
        self._direction = 0
        self._trials = 0
        self._reversals: list[float] = []

    def _level(self, state: float) -> float:
        return math.exp(state) if self._spec.scale == "log" else state

    def next(self) -> float:
        return self._level(self._state)

    def update(self, level: float, correct: bool) -> bool:
        spec = self._spec
        self._trials += 1
        self._run = max(self._run, 0) + 1 if correct else min(self._run, 0) - 1
        needed = 1 if spec.initial_rule and not self._reversals else spec.down if correct else spec.up
        if abs(self._run) < needed:
            return False
        direction = -1 if correct else 1
        reversal = direction == -self._direction
        if reversal:
            self._reversals.append(self._state)
        stage = len(self._reversals) if spec.step_trials is None else bisect_left(spec.step_trials, self._trials)
        step = spec.step_sizes[min(stage, len(spec.step_sizes) - 1)]
        change = -step if correct else step * spec.up_factor
        self._state += change if spec.easier == "higher" else -change
        self._state = min(max(self._state, self._low), self._high)
        self._direction, self._run = direction, 0
        return reversal

    def estimate(self) -> Threshold:
        last = self._reversals[-self._spec.average_reversals :]
        last = last[len(last) % 2 :]  # as many peaks as troughs
        mean = "geometric mean" if self._spec.scale == "log" else "mean"
        return Threshold(
            level=self._level(fmean(last)) if last else None,
            method=f"{mean} of the last {len(last)} reversals" if last else "fewer than two reversals",
            trials=self._trials,
            parameters={"reversals": len(self._reversals)},
        )
