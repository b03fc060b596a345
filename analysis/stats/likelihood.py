"""Maximum likelihood for a model of one or two parameters, with profile-likelihood intervals.

A grid settles on the region that the data allow. So a flat top, a ridge or a peak on a bound need no care of their own.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from yoked.analysis.stats.estimates import Estimate, Floats, Integers, Z

LogLikelihood = Callable[..., Floats]
"""Takes an array for each parameter, whose last axis has length 1. Along it, gives the log likelihood of each case."""
_POINTS = 25
_KEPT_DROP = 5.0
"""The grid keeps what lies within this of the highest log likelihood. An interval takes a drop of 1.92."""
_MOST_PASSES = 20


class Fit:
    """`cases` has the number of each trial's case, so that trials which are alike cost no more than one.

    `search` has values of each parameter, rising from its lower bound to its upper. They must lie close enough
    together that the best of their combinations is on the highest hill.
    """

    def __init__(self, of_cases: LogLikelihood, search: Sequence[Floats], cases: Integers) -> None:
        self._of_cases, self._cases, self._counts = of_cases, cases, np.bincount(cases).astype(float)
        self._bounds = np.array([axis[[0, -1]] for axis in search])
        heights = self._over(search)
        best = np.unravel_index(heights.argmax(), heights.shape)
        box = [
            axis[np.clip([place - 2, place + 2], 0, len(axis) - 1)] for axis, place in zip(search, best, strict=True)
        ]
        self._axes, self._heights = self._settle(np.array(box))
        self.peak, self.height = self._climb()

    def _over(self, axes: Sequence[Floats]) -> Floats:
        grid = np.meshgrid(*axes, indexing="ij", sparse=True)
        return np.asarray(self._of_cases(*(axis[..., None] for axis in grid)) @ self._counts)

    def _settle(self, box: Floats) -> tuple[list[Floats], Floats]:
        """Grow and shrink the box until it just holds the region that the data allow."""
        for _ in range(_MOST_PASSES):
            axes = [np.linspace(low, high, _POINTS) for low, high in box]
            heights = self._over(axes)
            kept = np.argwhere(heights > heights.max() - _KEPT_DROP)
            first, last, ends = kept.min(0), kept.max(0), _POINTS - 1
            places = np.column_stack([np.where(first, first - 2, -ends), np.where(last < ends, last + 2, 2 * ends)])
            wanted = box[:, :1] + places * np.diff(box) / ends
            wanted = np.clip(wanted, self._bounds[:, :1], self._bounds[:, 1:])
            is_cut = ((first == 0) & (wanted[:, 0] < box[:, 0])) | ((last == ends) & (wanted[:, 1] > box[:, 1]))
            if not is_cut.any() and (np.diff(wanted) > 0.7 * np.diff(box)).all():
                break
            box = wanted
        return axes, heights

    def _climb(self) -> tuple[Floats, float]:
        """On a flat top, the peak is its middle."""
        axes, heights = self._axes, self._heights
        for _ in range(7):
            top = np.argwhere(heights > heights.max() - 1e-9)
            peak = np.array([axis[places].mean() for axis, places in zip(axes, top.T, strict=True)])
            reaches = [1.5 * (axis[1] - axis[0]) for axis in axes]
            boxes = np.clip(peak[:, None] + np.outer(reaches, [-1, 1]), self._bounds[:, :1], self._bounds[:, 1:])
            axes = [np.linspace(low, high, 10) for low, high in boxes]
            heights = self._over(axes)
        return peak, float(heights.max())

    def _distances(self, index: int, values: Floats) -> Floats:
        """√(2 × the drop from the peak), with one parameter held at each of these values and any other at its best."""
        if len(self._axes) == 1:
            heights = self._of_cases(values[:, None]) @ self._counts
        else:
            tried = np.tile(self._axes[1 - index], (len(values), 1))
            for _ in range(3):
                pair = (values[:, None, None], tried[..., None])
                grid = self._of_cases(*pair[:: 1 - 2 * index]) @ self._counts
                best = np.take_along_axis(tried, grid.argmax(1)[:, None], 1)
                around = np.linspace(-1, 1, 9) * np.diff(tried).max(1, keepdims=True)
                tried = np.clip(best + around, *self._bounds[1 - index])
            heights = grid.max(1)
        return np.asarray(np.sqrt(2 * np.maximum(self.height - heights, 0)))

    def estimate(self, index: int) -> Estimate:
        """With the outermost values whose likelihood ratio to the peak passes a χ² test, or else the bounds."""
        value, axis, ends = float(self.peak[index]), self._axes[index], []
        for edge in (axis[0], axis[-1]):
            pair = np.array([value, edge])
            for points in (12, 6):
                values = np.linspace(pair[0], pair[-1], points)
                distances = self._distances(index, values)
                last = np.nonzero(distances <= Z)[0].max(initial=0)
                pair, distances = values[last : last + 2], distances[last : last + 2]
            ends.append(float(np.interp(Z, distances, pair)))
        return Estimate(value, ends[0], ends[1], len(self._cases))

    def influences(self) -> Floats:
        """[trial, parameter]: each trial's score, over the observed information. NaN at a bound or on a flat top."""
        steps = np.array([axis[1] - axis[0] for axis in self._axes]) / 20
        size, unknown = len(steps), np.full((len(self._cases), len(steps)), math.nan)
        if (np.abs(self.peak[:, None] - self._bounds).min(1) < 2 * steps).any():
            return unknown

        def at(move: Floats) -> Floats:
            return self._of_cases(*(self.peak + move)[:, None])

        moves, information = np.diag(steps), np.zeros((size, size))
        scores = np.column_stack([at(move) - at(-move) for move in moves]) / (2 * steps)
        for (row, one), (column, two) in itertools.product(enumerate(moves), repeat=2):
            bend = at(one + two) - at(one - two) - at(two - one) + at(-one - two)
            information[row, column] = -(bend @ self._counts) / (4 * steps[row] * steps[column])
        if np.linalg.eigvalsh(information * np.outer(steps, steps)).min() < 1e-9:
            return unknown
        moved = scores[self._cases] @ np.linalg.inv(information)
        return np.asarray(moved - moved.mean(0))

    def converted(self, index: int, convert: Callable[[float], float], slope: float) -> Estimate:
        """A parameter on the scale of its report. `slope` is that of `convert` at the peak."""
        found = self.estimate(index)
        low, high = sorted([convert(found.low), convert(found.high)])
        moved = self.influences()[:, index] * slope
        return replace(found, value=convert(found.value), low=low, high=high, _influence=moved)
