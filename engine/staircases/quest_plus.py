"""QUEST+ (Watson 2017): each level is the one expected to tell most about a Weibull function."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from yoked.core.errors import Problem
from yoked.core.spec import Spec
from yoked.engine.staircases.base import Following, Threshold, Track

MAX_CELLS = 2_000_000
Floats = NDArray[np.float64]


class _Range(Spec):
    min: float
    max: float
    count: int = Field(ge=2, le=1000)
    scale: Literal["linear", "log"] = "linear"


def _grid(value: Any) -> Any:
    if not isinstance(value, dict):
        return value if isinstance(value, list | tuple) else [value]
    span = _Range.model_validate(value)
    if span.scale == "log" and min(span.min, span.max) <= 0:
        raise Problem("on a log scale, min and max must be above 0")
    space = np.geomspace if span.scale == "log" else np.linspace
    return [float(f"{level:.10g}") for level in space(span.min, span.max, span.count)]


Grid = Annotated[
    tuple[float, ...],
    Field(min_length=1, max_length=1000),
    BeforeValidator(_grid, json_schema_input_type=float | list[float] | _Range),
]


class QuestPlus(Following):
    """A Bayesian staircase, with a uniform prior over each grid. A grid is a list or `{min, max, count, scale}`.

    P(correct) = 1 − lapse − (1 − guess − lapse) × exp(−z), with z = (level / threshold) ** slope.
    """

    kind = "quest-plus"

    levels: Grid
    """The levels that may be shown."""
    thresholds: Grid
    """The thresholds that are thought possible."""
    slopes: Grid = (3.5,)
    """The slopes that are thought possible."""
    lapses: Grid = (0.02,)
    """The lapse rates that are thought possible."""
    guess: float = Field(0.5, ge=0, lt=1)
    """Accuracy by chance: 1 over the number of options."""
    units: Literal["linear", "log10", "db"] = "linear"
    """What the levels already are. For `log10`, z = 10 ** (slope × (level − threshold)); `db` divides by 20."""
    estimator: Literal["mean", "mode"] = "mean"
    """The posterior's `mean` or `mode`."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        positive = ["slopes", *(["levels", "thresholds"] if self.units == "linear" else [])]
        for key in positive:
            if min(getattr(self, key)) <= 0:
                raise Problem(f"found {min(getattr(self, key)):g}; all must be above 0", key)
        if not 0 <= min(self.lapses) <= max(self.lapses) < 1 - self.guess:
            raise Problem("each must be at least 0, and under 1 − guess", "lapses")
        cells = len(self.levels) * len(self.thresholds) * len(self.slopes) * len(self.lapses)
        if cells > MAX_CELLS:
            raise Problem(f"the grids have {cells:,} combinations; the limit is {MAX_CELLS:,}")
        return self

    def landmarks(self) -> Sequence[tuple[str, float]]:
        return [("levels", min(self.levels)), ("levels", max(self.levels))]

    def reach(self, low: float, high: float) -> tuple[float, float]:
        return min(self.levels), max(self.levels)

    def on_edge(self, found: Threshold) -> bool:
        """Whether an estimate lies in the outermost step of the grid, so that the truth may lie beyond it."""
        grid = sorted(set(self.thresholds))
        return found.level is not None and len(grid) > 3 and not grid[1] <= found.level <= grid[-2]

    def track(self, low: float, high: float) -> Track:
        return _QuestTrack(self)


def _entropy(p: Floats) -> Floats:
    return np.asarray(-p * np.log(p) - (1 - p) * np.log1p(-p))


class _QuestTrack(Track):
    def __init__(self, spec: QuestPlus) -> None:
        self._spec = spec
        grids = np.meshgrid(spec.thresholds, spec.slopes, spec.lapses, indexing="ij")
        self._grid = dict(zip(("threshold", "slope", "lapse"), (grid.ravel() for grid in grids), strict=True))
        self._posterior = np.full(grids[0].size, 1 / grids[0].size)
        self._correct = self._p_correct(np.array(spec.levels)[:, None])
        self._noise = _entropy(self._correct)
        self._trials = 0

    def _p_correct(self, level: Floats) -> Floats:
        threshold, slope, lapse = self._grid.values()
        units = self._spec.units
        with np.errstate(over="ignore"):
            if units == "linear":
                z = (level / threshold) ** slope
            else:
                z = 10 ** (slope * (level - threshold) / (20 if units == "db" else 1))
        return np.asarray(np.clip(1 - lapse - (1 - self._spec.guess - lapse) * np.exp(-z), 1e-15, 1 - 1e-15))

    def next(self) -> float:
        # The least expected entropy is the most mutual information between answer and parameters.
        expected = np.clip(self._correct @ self._posterior, 1e-15, 1 - 1e-15)
        information = _entropy(expected) - self._noise @ self._posterior
        # Near ties go to the first level, so that rounding on another machine changes no replay.
        return self._spec.levels[int(np.argmax(information >= information.max() - 1e-12))]

    def update(self, level: float, correct: bool) -> None:
        p = self._p_correct(np.array(level))
        self._posterior *= p if correct else 1 - p
        self._posterior /= self._posterior.sum()
        self._trials += 1

    def estimate(self) -> Threshold:
        mode = int(np.argmax(self._posterior))
        values = {
            name: float(grid @ self._posterior if self._spec.estimator == "mean" else grid[mode])
            for name, grid in self._grid.items()
        }
        thresholds = self._grid["threshold"]
        spread = float(np.sqrt((thresholds - thresholds @ self._posterior) ** 2 @ self._posterior))
        level = values.pop("threshold")
        return Threshold(
            level=level if self._trials else None,
            method=f"posterior {self._spec.estimator}" if self._trials else "no trials",
            trials=self._trials,
            parameters={**values, "threshold_sd": spread},
        )
