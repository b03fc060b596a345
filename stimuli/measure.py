"""The cues of an array of dots, measured on its pixels."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from yoked.core.columns import Column

Ink = NDArray[np.bool_]
Ints = NDArray[np.int64]
CUES = (
    Column("n", "int", "Separate shapes."),
    Column("area", "int", "Pixels of ink."),
    Column("dot_size", "float", "area / n, in pixels."),
    Column("perimeter", "float", "Exposed pixel edges × π/4."),
    Column("hull", "float", "The area of the convex hull of the ink pixels' centres."),
    Column("density", "float", "n / hull, for each 10,000 pixels."),
)
Point = tuple[int, int]


def _chain(points: Iterable[Point]) -> list[Point]:
    """One side of a convex hull, from points that are sorted along it (Andrew 1979)."""
    kept: list[Point] = []
    for point in points:
        a, b = point
        while len(kept) > 1:
            first_a, first_b = kept[-2]
            last_a, last_b = kept[-1]
            if (last_a - first_a) * (b - first_b) > (last_b - first_b) * (a - first_a):
                break
            kept.pop()
        kept.append(point)
    return kept


def convex_hull(points: Iterable[Point]) -> list[Point]:
    """The corners, counterclockwise. In whole numbers, so that every machine finds the same."""
    ordered = sorted(points)
    return _chain(ordered)[:-1] + _chain(reversed(ordered))[:-1]


def polygon_area(corners: Sequence[Point]) -> float:
    return abs(sum(a * next_b - next_a * b for (a, b), (next_a, next_b) in pairwise([*corners, corners[0]]))) / 2


def hull_area(rows: Ints, columns: Ints, height: int) -> float:
    """The area of the convex hull of some pixels' centres."""
    far = 1 << 20
    ends = np.full((2, height), far)
    np.minimum.at(ends[0], rows, columns)
    np.minimum.at(ends[1], height - 1 - rows, -columns)  # the right side, turned half round
    # Only a row that reaches further out than all before it, or all after it, can hold a corner.
    before = np.minimum.accumulate(ends, axis=1)
    after = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    outermost = ends < far
    outermost[:, 1:-1] &= (ends[:, 1:-1] < before[:, :-2]) | (ends[:, 1:-1] < after[:, 2:])
    left, right = (
        _chain(zip(kept.nonzero()[0].tolist(), side[kept].tolist(), strict=True))
        for side, kept in zip(ends, outermost, strict=True)
    )
    return polygon_area(left + [(height - 1 - row, -column) for row, column in right])


def _changes(ink: Ink) -> tuple[Ink, int, int]:
    """Where runs of ink start and end; and how many runs, and pixels, lie on ink in the row above."""
    flat, width = ink.ravel(), ink.shape[1]
    stacked = flat[width:] & flat[:-width]
    joins = np.count_nonzero(stacked[1:] != stacked[:-1]) // 2
    return flat[1:] != flat[:-1], int(joins), int(np.count_nonzero(stacked))


def count_shapes(ink: Ink) -> int:
    """By the Euler number, so the shapes may have no holes. The first and last column must be blank."""
    changes, joins, _ = _changes(ink)
    return int(np.count_nonzero(changes)) // 2 - joins


def measure(ink: Ink) -> dict[str, float]:
    changes, joins, stacked = _changes(ink)
    ends = np.flatnonzero(changes)
    runs, area = len(ends) // 2, int(ends[1::2].sum() - ends[::2].sum())
    ends[::2] += 1
    count, edges, hull = (
        runs - joins,
        2 * runs + 2 * (area - stacked),
        hull_area(*np.divmod(ends, ink.shape[1]), len(ink)),
    )
    return {
        "n": count,
        "area": area,
        "dot_size": round(area / count, 6),
        "perimeter": round(edges * math.pi / 4, 6),
        "hull": hull,
        "density": round(count / hull * 10_000, 8),
    }
