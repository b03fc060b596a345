"""Where each dot goes. Dots on the hull come first and are fitted to its area; the rest are thrown in between."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yoked.core.streams import Stream
from yoked.stimuli.kinds.cloud.shapes import Shape
from yoked.stimuli.kinds.cloud.sizes import Retry
from yoked.stimuli.measure import Ints, convex_hull, hull_area, polygon_area

_EVEN_COVER = 0.3
"""Dots keep apart as if they covered this share of their field, which makes the scatter even."""


@dataclass(frozen=True)
class Outline:
    """The first dots of an array, counterclockwise, and the hull of their pixels."""

    centres: Ints
    outer: Ints
    """How far each of these dots reaches."""
    hull: float


def usual_hull(count: int, radius: float) -> float:
    """About the hull of so many dots, scattered over a whole field."""
    return math.pi * radius * radius * count / (count + 7)


def _square_points(count: int, half: int, stream: Stream) -> Ints:
    words = stream.raw(2 * count) >> np.uint64(32)
    return (words.astype(np.int64) * (2 * half + 1) >> 32).reshape(count, 2) - half


def _polygon(count: int, stream: Stream) -> list[tuple[int, int]]:
    """The hull of random points in a disc, with fewer corners than `count` and none close to the next."""
    half = 2**14
    points = _square_points(3 * count + 10, half, stream)
    squares = (points * points).sum(axis=1)
    near_rim = half * half * max(1 - 5 / math.sqrt(count + 10), 0)  # points further in are next to never corners
    corners = convex_hull(zip(*points[(squares <= half * half) & (squares >= near_rim)].T.tolist(), strict=True))
    if len(corners) < 3:
        raise Retry
    while len(corners) > 3:
        gap, index = min(
            ((x - corners[i - 1][0]) ** 2 + (y - corners[i - 1][1]) ** 2, i) for i, (x, y) in enumerate(corners)
        )
        if len(corners) <= (3 * count + 3) // 4 and gap * count > 2 * half * half:
            break
        del corners[index - gap % 2]
    return corners


def _scaled(corners: Sequence[tuple[int, int]], areas: Ints, goal: float) -> tuple[Ints, float]:
    """The corners from their middle, and the scale at which dots on them have a hull of about `goal`."""
    xs, ys = zip(*corners, strict=True)
    pairs = zip(corners, [*corners[1:], corners[0]], strict=True)
    enclosed = polygon_area(corners)
    around = sum(math.isqrt((x - next_x) ** 2 + (y - next_y) ** 2) for (x, y), (next_x, next_y) in pairs)
    rim = math.sqrt(int(areas[: len(corners)].sum()) / len(corners) / math.pi) - 0.5
    # Steiner: a polygon grown by r has the area A + P r + π r².
    rest = max(goal - math.pi * rim * rim, 0)
    scale = (math.sqrt(around * rim * around * rim + 4 * enclosed * rest) - around * rim) / (2 * enclosed)
    return np.array(corners) - ((max(xs) + min(xs)) // 2, (max(ys) + min(ys)) // 2), scale


def fit_outline(
    shape: Shape,
    areas: Ints,
    radius: int,
    gap: int,
    bounds: tuple[float, float],
    stream: Stream,
    beside: Outline | None = None,
) -> Outline:
    """Place the first few dots so that the hull of their pixels lies within `bounds`.

    `beside` is another array's outline in the same field. Corners that would touch its dots are left out.
    """
    low, high = bounds
    goal = (low + high) / 2
    for _ in range(12):
        corners = _polygon(len(areas), stream)
        points, scale = _scaled(corners, areas, goal)
        while beside and len(corners) > 3:
            apart_by = (points * scale).astype(np.int64)[:, None] - beside.centres
            needed = shape.outer[areas[: len(corners)]][:, None] + beside.outer + gap + 2
            touching = np.flatnonzero(((apart_by * apart_by).sum(axis=2) < needed * needed).any(axis=1))
            if not len(touching):
                break
            del corners[touching[stream.below(len(touching))]]
            points, scale = _scaled(corners, areas, goal)
        own = areas[: len(corners)]
        outer = shape.outer[own]
        if (np.sqrt((points * points).sum(axis=1)) * scale + outer).max() > radius:
            continue
        rims = [shape.corners(area) for area in own.tolist()]
        offsets, lengths = np.concatenate(rims), [len(each) for each in rims]
        for _ in range(10):
            centres = np.floor(points * scale + (stream.uniform(), stream.uniform())).astype(np.int64)
            pixels = np.repeat(centres, lengths, axis=0) + offsets
            hull = hull_area(
                pixels[:, 1] - (top := pixels[:, 1].min()), pixels[:, 0], int(pixels[:, 1].max() - top) + 1
            )
            if low <= hull <= high:
                within = ((centres * centres).sum(axis=1) <= (radius - outer) ** 2).all()
                if within and apart(centres, outer, gap):
                    return Outline(centres, outer, hull)
                break
            scale *= math.sqrt(goal / hull)
    raise Retry


def apart(centres: Ints, outer: Ints, gap: int) -> bool:
    differences = centres[:, None] - centres
    near = (differences * differences).sum(axis=2) < (outer[:, None] + outer + gap + 1) ** 2
    return int(np.count_nonzero(near)) == len(centres)  # each is near itself


def _depths(points: Ints, outline: Outline | None, radius: int) -> Ints:
    """How far inside its outline, or else the field, each point lies, rounded down."""
    if outline is None:
        return np.asarray(radius - np.ceil(np.sqrt((points * points).sum(axis=1))).astype(np.int64))
    starts = outline.centres
    sides = np.concatenate([starts[1:], starts[:1]]) - starts
    normals = sides[:, ::-1] * (-1, 1)
    crosses = normals[:, :1] * points[:, 0] + normals[:, 1:] * points[:, 1] - (normals * starts).sum(axis=1)[:, None]
    return np.asarray(np.floor((crosses / np.sqrt((sides * sides).sum(axis=1))[:, None]).min(axis=0)).astype(np.int64))


@functools.lru_cache(maxsize=512)
def _clearance(outer: int, reach: int) -> NDArray[np.int16]:
    """The distance from a dot's rim, for each pixel within reach."""
    squares = np.arange(-reach, reach + 1) ** 2
    return np.asarray(np.sqrt(squares[:, None] + squares).astype(np.int16) - np.int16(outer))


def scatter(
    shape: Shape, arrays: Sequence[Ints], outlines: Sequence[Outline | None], radius: int, gap: int, stream: Stream
) -> list[Ints]:
    """The centres of the arrays that share one field, from its middle. Large dots are placed first."""
    outers = [shape.outer[areas] for areas in arrays]
    if len(outlined := [outline for outline in outlines if outline]) > 1:
        corners, reaches = np.vstack([one.centres for one in outlined]), np.hstack([one.outer for one in outlined])
        if not apart(corners, reaches, gap):
            raise Retry
    crowding = sum(
        len(outer) / (outline.hull if outline else math.pi * radius * radius)
        for outer, outline in zip(outers, outlines, strict=True)
    )
    typical = sum(int(outer.sum()) for outer in outers) / sum(map(len, outers))
    even = int(2 * (math.sqrt(_EVEN_COVER / math.pi / crowding) - typical))
    for space, darts in ((min(even, 40), 12), (even // 3, 60), (0, 400)):
        if placed := _throw(shape, arrays, outlines, radius, max(space, gap + 1), darts, stream):
            return placed
    raise Retry


def _throw(
    shape: Shape,
    arrays: Sequence[Ints],
    outlines: Sequence[Outline | None],
    radius: int,
    space: int,
    darts: int,
    stream: Stream,
) -> list[Ints] | None:
    outers = [shape.outer[areas].tolist() for areas in arrays]
    largest = max(map(max, outers))
    middle = radius + 2 * largest + space
    room = np.full((2 * middle + 1,) * 2, 2 * middle, np.int16)

    def occupy(x: int, y: int, outer: int, next_outer: int) -> None:
        reach = outer + next_outer + space
        window = room[y + middle - reach : y + middle + reach + 1, x + middle - reach : x + middle + reach + 1]
        np.minimum(window, _clearance(outer, reach), out=window)

    centres, waiting, throws, leeways = [], [], [], []
    for array, (areas, outline) in enumerate(zip(arrays, outlines, strict=True)):
        corners = outline.centres.tolist() if outline else []
        for (x, y), outer in zip(corners, outers[array], strict=False):
            occupy(x, y, outer, largest)
        centres.append(corners + [None] * (len(areas) - len(corners)))
        waiting += [(-outer, index, array) for index, outer in enumerate(outers[array]) if index >= len(corners)]
        # The pixels' hull lies at least this far outside the polygon of the corners' centres.
        leeways.append(int(shape.inner[areas[: len(corners)]].min()) - 1 if outline else 0)
        points = _square_points(darts * len(areas), int(abs(outline.centres).max()) if outline else radius, stream)
        depths = _depths(points, outline, radius)
        inside = depths >= 0
        throws.append(zip(*points[inside].T.tolist(), depths[inside].tolist(), strict=True))

    free = room.item
    for negative, index, array in sorted(waiting):
        outer = -negative
        for x, y, depth in throws[array]:
            if depth + leeways[array] >= outer and free(y + middle, x + middle) >= outer + space:
                centres[array][index] = [x, y]
                occupy(x, y, outer, outer)
                break
        else:
            return None
    return [np.array(each, np.int64) for each in centres]
