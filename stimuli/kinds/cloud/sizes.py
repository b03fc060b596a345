"""The area of each dot, such that total area and perimeter meet their targets."""

import math

import numpy as np
from numpy.typing import NDArray

from yoked.core.streams import Stream
from yoked.stimuli.kinds.cloud.cues import Targets
from yoked.stimuli.kinds.cloud.shapes import MAX_AREA, MIN_AREA, Shape
from yoked.stimuli.measure import Ints

_TOLERANCE = 0.008
_SKEWED_FROM = 0.3


class Retry(Exception):
    """This draw led nowhere. Another one may."""


def variations(spread: float, unevenness: float) -> tuple[float, float]:
    """The CV of the diameters in the less and the more numerous array."""
    factor = max(unevenness, 1 / unevenness)
    even = spread / math.sqrt(3) * (1 if factor < 1.1 else 0.5)
    uneven = math.sqrt(max(factor * (1 + even * even) - 1, 0))
    return (even, uneven) if unevenness >= 1 else (uneven, even)


def smallest_share(variation: float) -> float:
    """The smallest dot's area over the mean, for many dots whose diameters have this CV."""
    mean, deviation = (1 / 4, 0.2835) if variation > _SKEWED_FROM else (1 / 2, 0.2887)  # of u³, or of u
    diameter = 1 - variation * mean / deviation
    return diameter * diameter / (1 + variation * variation)


def _places(count: int, stream: Stream) -> NDArray[np.float64]:
    """One number from each of `count` equal parts of 0 to 1, so that a few dots already span the sizes."""
    return np.asarray(
        (np.arange(count) * 1024 + (stream.raw(count) >> np.uint64(54)).astype(np.int64)) / (1024 * count)
    )


def _share_out(total: int, places: NDArray[np.float64], variation: float) -> Ints:
    """Whole areas that add up to `total`, with diameters that have about this CV."""
    # Many small dots and a few large ones reach a high CV with no dot too small.
    weights = ((places * places * places if variation > _SKEWED_FROM else places) * 4096).astype(np.int64)
    count, plain = len(weights), int(weights.sum())
    mean, deviation = plain / count, math.sqrt(count * int(weights @ weights) - plain * plain) / count
    slope = variation / max(deviation - variation * mean, 0.04 * mean + 1) if deviation else 0
    diameters = (256 * (1 + slope * weights)).astype(np.int64)
    bounds = np.cumsum(diameters * diameters)
    areas = np.floor(bounds / bounds[-1] * total + 0.5).astype(np.int64)
    areas[1:] = areas[1:] - areas[:-1]
    if areas.min() < MIN_AREA or areas.max() > MAX_AREA:
        raise Retry
    return np.asarray(areas)


def dot_areas(
    shape: Shape, counts: tuple[int, int], mean_area: float, spread: float, wanted: Targets, sign: int, stream: Stream
) -> tuple[Ints, Ints]:
    """`mean_area` is the geometric mean of both arrays' dot sizes.

    An area that must be rounded goes the way of `sign`.
    """
    size_ratio = wanted.area * counts[0] / counts[1]
    # A whole dot size makes matched dot sizes exactly equal.
    fewer_total = round(mean_area / math.sqrt(size_ratio)) * counts[0]
    if not math.isclose(size_ratio, 1):
        fewer_total += stream.below(counts[0])
    exact = fewer_total * wanted.area
    totals = fewer_total, (math.ceil(exact - 1e-7) if sign > 0 else math.floor(exact + 1e-7))
    if abs(totals[1] / exact - 1) > _TOLERANCE / 2:
        raise Retry
    places = [_places(count, stream) for count in counts]
    unevenness = wanted.unevenness
    for _ in range(4):
        fewer, more = map(_share_out, totals, places, variations(spread, unevenness))
        if wanted.perimeter is None:
            return fewer, more
        goal = int(shape.edges[fewer].sum()) * wanted.perimeter
        reached = int(shape.edges[more].sum()) / goal
        if abs(reached - 1) < 0.01:
            break
        unevenness *= reached * reached  # pixels are not quite discs
    edges = 2 * round(goal / 2) if goal % 2 != 1 else int(goal) + sign
    if abs(edges / goal - 1) > _TOLERANCE:
        raise Retry
    return fewer, _with_edges(shape, more, edges)


def _with_edges(shape: Shape, areas: Ints, edges: int) -> Ints:
    """Move a few pixels between dots until the outline has so many edges. The total area stays."""
    steps = (edges - int(shape.edges[areas].sum())) // 2
    own = shape.edges[areas]
    # A dot's edges rise in steps of two. Those nearest to a step take it.
    beyond = np.searchsorted(shape.edges, own, "right") if steps > 0 else np.searchsorted(shape.edges, own) - 1
    takers = np.argsort(abs(beyond - areas), kind="stable")[: abs(steps)]
    changed = areas.copy()
    changed[takers] = np.clip(beyond[takers], MIN_AREA, MAX_AREA)
    owed, own = int(areas.sum() - changed.sum()), shape.edges[changed]
    ends = np.searchsorted(shape.edges, own, "right") - 1 if owed > 0 else np.searchsorted(shape.edges, own)
    slack = np.cumsum(abs(np.maximum(ends, MIN_AREA) - changed))
    if slack[-1] < abs(owed) or own.sum() != edges:
        raise Retry
    return np.asarray(changed + np.sign(owed) * np.diff(slack * abs(owed) // max(slack[-1], 1), prepend=0))
