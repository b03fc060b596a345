"""The parameters of `dot-cloud`, what can be drawn with them, and the drawing."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from yoked.core.columns import Column, Value, number_text
from yoked.core.errors import Problem, YokedError, no_repeats
from yoked.core.spec import Byte, ColumnName, Spec, check_rises
from yoked.core.streams import Stream
from yoked.stimuli.base import SIDES, Stimulus, StimulusKind
from yoked.stimuli.kinds.cloud.cues import Cues, Targets, targets
from yoked.stimuli.kinds.cloud.logged import AXES, CONGRUENCY, COORDINATES, RATIO, compare, coordinates, describe
from yoked.stimuli.kinds.cloud.placing import Outline, fit_outline, scatter, usual_hull
from yoked.stimuli.kinds.cloud.shapes import MAX_AREA, MIN_AREA, ShapeName, shape_named
from yoked.stimuli.kinds.cloud.sizes import Retry, dot_areas, smallest_share, variations
from yoked.stimuli.kinds.columns import INTERVALS
from yoked.stimuli.measure import CUES, Ink, Ints
from yoked.stimuli.picture import MAX_SIDE_PX, Picture

MAX_DOTS = 500
Side = Annotated[int, Field(ge=64, le=MAX_SIDE_PX)]
Dots = Annotated[int, Field(ge=1, le=MAX_DOTS)]
_ATTEMPTS = 400
_SINGLE_COVER = 0.002
"""The share of its field that one dot of a single array covers by default."""
_HULL_SHARES = (0.7, 0.88)
"""The range of the larger hull, as a share of what its dots would span in the whole field."""
_USUAL_COVER, _MOST_COVER = 0.13, 0.46
_HULL_WINDOW = (0.0001, 0.003)
_UNCONTROLLED = Targets(area=1, perimeter=None, hull=None, unevenness=1)


class Count(Spec):
    """A number of dots, or a range from which each image draws one."""

    short_form: ClassVar[dict[str, Any]] = {"type": "integer"}

    min: int = Field(ge=1, lt=MAX_DOTS)
    max: int = Field(ge=1, lt=MAX_DOTS)

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        return {"min": data, "max": data} if isinstance(data, str | int) else data

    @model_validator(mode="after")
    def _rises(self) -> Self:
        check_rises(self.min, self.max)
        return self


class DotCloud(StimulusKind):
    """Two arrays of freely placed dots. One holds `base`, the other more by the level. Cues are met on the pixels."""

    kind = "dot-cloud"

    base: Count = Field(default_factory=lambda: Count(min=20, max=20))
    """Dots in the less numerous array: a number, by default 20, or `{min, max}`."""
    pairs: tuple[tuple[Dots, Dots], ...] = Field((), max_length=200)
    """In place of `base`, the counts themselves. A level keeps to the pairs that have it, and with none all come."""
    level_is: Literal["difference", "ratio"] = "difference"
    """What the level is. A ratio is rounded to whole dots, at least one more."""
    cues: Cues = Field(default_factory=Cues)
    """The cues to match, or to set at a ratio."""
    size_px: tuple[Side, Side] = (768, 384)
    """The image's width and height."""
    layout: Literal["sides", "intermixed", "sequential", "single"] = "sides"
    """`sides` puts a round field in each half. `intermixed` puts both arrays in one, in two colours.
    `sequential` gives the parts `first` and `second`. `single` shows one array, of `level` or else `base` dots."""
    colours: dict[ColumnName, tuple[Byte, Byte, Byte]] = Field(
        default_factory=lambda: {"blue": (60, 140, 255), "yellow": (255, 200, 0)}, min_length=2, max_length=2
    )
    """The two options of `intermixed`, each with its red, green and blue. By default blue and yellow."""
    dot_px: float | None = Field(None, ge=4, le=100)
    """The typical diameter, between the two arrays'. By default it is chosen so that the dots fit with ease."""
    jitter: float = Field(0.3, ge=0, le=0.8)
    """How far both arrays' dot area varies from image to image, so that one array's says less: 0.3 is ± 30%."""
    spread: float = Field(0.25, ge=0, le=0.5)
    """How far diameters vary within an array: 0.25 is ± 25%."""
    gap_px: int = Field(2, ge=1, le=50)
    """The least space between two dots."""
    shape: ShapeName = "circle"
    """`circle`, `square`, `diamond` or `triangle`."""
    background: int = Field(0, ge=0, le=254)
    """A grey level."""
    contrast: float = Field(1, gt=0, le=1)
    """How far the dots' colour goes from the background towards white, or towards `colours`."""
    clutter: int = Field(0, ge=0, le=1000)
    """Faint strokes behind the dots of each field. They count in no cue."""
    coordinates: bool = False
    """Whether each dot's place and area are logged."""

    @model_validator(mode="after")
    def _can_be_told_apart(self) -> Self:
        shades = [*self._inks(), (self.background,) * 3]
        if self.clutter:
            shades.append((self._clutter_grey,) * 3)
        if len(set(shades)) < len(shades) - (self.layout != "intermixed"):
            raise Problem("the dots, the background and any clutter need different colours. Raise the contrast.")
        return self

    @model_validator(mode="after")
    def _suits_its_layout(self) -> Self:
        no_repeats((f"{min(pair)}:{max(pair)}" for pair in self.pairs), "pairs")
        if self.layout == "single":
            for key, usual in (("pairs", ()), ("cues", Cues()), ("level_is", "difference")):
                if getattr(self, key) != usual:
                    raise Problem("this compares two arrays, so leave it out with `layout: single`", key)
        return self

    @property
    def _options(self) -> tuple[str, ...]:
        return {"sides": SIDES, "sequential": INTERVALS, "single": ()}.get(self.layout, tuple(self.colours))

    @property
    def _suffixes(self) -> list[str]:
        """What ends the names of each array's columns."""
        return [f"_{option}" for option in self._options] or [""]

    @property
    def _radius(self) -> int:
        width, height = self.size_px
        return min(width // 2 if self.layout == "sides" else width, height) * 15 // 32 - 1

    @property
    def _clutter_grey(self) -> int:
        return self.background + round((255 - self.background) * self.contrast * 0.4)

    def _inks(self) -> list[tuple[int, ...]]:
        full = list(self.colours.values()) if self.layout == "intermixed" else [(255, 255, 255)] * 2
        return [
            tuple(self.background + round((part - self.background) * self.contrast) for part in ink) for ink in full
        ]

    def columns(self) -> Sequence[Column]:
        def of_each(columns: Sequence[Column]) -> list[Column]:
            return [replace(column, name=column.name + suffix) for column in columns for suffix in self._suffixes]

        compared = (RATIO, CONGRUENCY) if self._options else ()
        return [*of_each(CUES), *compared, *of_each(AXES), *of_each([COORDINATES] if self.coordinates else [])]

    def variants(self, level: float | None) -> int:
        if self.layout == "single":
            return 1
        # The correct side × the sign of what cannot be matched exactly × the pair.
        return 4 * max(len(self._pairs_at(level)), 1)

    def _level_of(self, pair: tuple[int, int]) -> float:
        return max(pair) - min(pair) if self.level_is == "difference" else round(max(pair) / min(pair), 3)

    def _pairs_at(self, level: float | None) -> list[tuple[int, int]]:
        return [(min(pair), max(pair)) for pair in self.pairs if level in (None, self._level_of(pair))]

    def _pair_levels(self) -> list[float]:
        """Those of unequal pairs."""
        levels = sorted({self._level_of(pair) for pair in self.pairs if pair[0] != pair[1]})
        if not levels:
            raise Problem("all pairs are equal, so leave the level out")
        return levels

    def limits(self) -> tuple[float, float]:
        if self.layout == "single":
            return 1, MAX_DOTS
        if self.pairs:
            return self._pair_levels()[0], self._pair_levels()[-1]
        most = self.base.max
        return (1, MAX_DOTS - most) if self.level_is == "difference" else (1.001, round(MAX_DOTS / most, 6))

    def nearest(self, level: float) -> float:
        if self.pairs:
            return min(self._pair_levels(), key=lambda own: abs(own - level))
        if self.level_is == "difference":
            return math.floor(level + 0.5)
        fixed = self.base.min == self.base.max
        return round(self._more(self.base.min, level) / self.base.min, 6) if fixed else round(level, 3)

    def is_tie(self, level: float) -> bool:
        return self.layout != "single" and level == (0 if self.level_is == "difference" else 1)

    def _more(self, fewer: int, level: float) -> int:
        if self.is_tie(level):
            return fewer
        if self.level_is == "difference":
            return fewer + math.floor(level + 0.5)
        return max(math.floor(fewer * level + 0.5 + 1e-9), fewer + 1)

    def check_level(self, level: float | None) -> None:
        if level is None and self.layout == "single":
            self._check_single(self.base.max)
        elif self.pairs:
            if not (pairs := self._pairs_at(level)):
                levels = ", ".join(map(number_text, sorted(set(map(self._level_of, self.pairs)))))
                raise Problem(f"no pair has the {self.level_is} {level:g}; the pairs have {levels}")
            self._check_counts(pairs, pairs, "these pairs")
        else:
            low, high = self.limits()
            if level is None or self.level_is == "difference" or not low <= level <= high:
                super().check_level(level)
            assert level is not None
            self.check_range(level, level)

    def check_range(self, low: float, high: float) -> None:
        if self.layout == "single":
            self._check_single(round(high))
        elif self.pairs:
            low, high = self.nearest(low), self.nearest(high)
            pairs = [pair for pair in self._pairs_at(None) if low <= self._level_of(pair) <= high]
            self._check_counts(pairs, pairs, "these pairs")
        else:
            ends = [(fewer, level) for fewer in (self.base.min, self.base.max) for level in (low, high)]
            extremes = dict.fromkeys((fewer, self._more(fewer, level)) for fewer, level in ends)
            reach = f"level {low:g}" if low == high else f"all levels from {low:g} to {high:g}"
            narrow = "" if low == high else " A staircase's min and max narrow its levels."
            self._check_counts(self._counts(low, high), extremes, reach, narrow)

    def _check_counts(
        self, every: Iterable[tuple[int, int]], extremes: Iterable[tuple[int, int]], what: str, advice: str = ""
    ) -> None:
        """Check every pair of counts by arithmetic, and then draw the extreme ones."""
        corners = list(self.cues.extremes())
        try:
            for counts, cues in itertools.product(every, corners):
                self._budget(counts, targets(cues, *counts))
            for counts, cues in itertools.product(extremes, corners):
                self._try_out(counts, targets(cues, *counts))
        except Problem as problem:
            raise Problem(f"{self.kind} cannot draw {what}: {problem}{advice}") from None

    def _check_single(self, count: int) -> None:
        try:
            self._budget((count, count), _UNCONTROLLED)
            self._try_out((count, count), _UNCONTROLLED)
        except Problem as problem:
            reason = str(problem).replace(f"{count} against ", "")
            raise Problem(f"{self.kind} cannot draw {count} dots: {reason}") from None

    def _counts(self, low: float, high: float) -> Iterator[tuple[int, int]]:
        for fewer in range(self.base.min, self.base.max + 1):
            yield from ((fewer, more) for more in range(self._more(fewer, low), self._more(fewer, high) + 1))

    def _try_out(self, counts: tuple[int, int], wanted: Targets) -> None:
        """Refuse what succeeds so seldom that some seed could use up its attempts."""
        successes = 0
        for attempt in range(60):
            try:
                self._arrange(counts, wanted, attempt % 2 * 2 - 1, Stream(attempt, "dot-cloud check"))
            except Retry:
                continue
            if (successes := successes + 1) >= 3 + attempt // 10:
                return
        raise Problem(
            f"{counts[0]} against {counts[1]} dots could seldom be fitted to these cues. "
            "Use a larger size_px, cues nearer to 1, or another dot_px."
        )

    def _budget(self, counts: tuple[int, int], wanted: Targets) -> tuple[float, float]:
        """The typical dot area and the largest hull of the less numerous array. Raises if none fits."""
        radius, mixed = self._radius, self.layout == "intermixed"
        if wanted.hull is None:
            hull, fields = 0.0, [math.pi * radius * radius] * 2
        else:
            hull = min(usual_hull(counts[0], radius), usual_hull(counts[1], radius) / wanted.hull)
            fields = [hull * _HULL_SHARES[0], hull * _HULL_SHARES[0] * wanted.hull]
        root = math.sqrt(wanted.area * counts[0] / counts[1])
        sizes = (1 / root, root)
        stretch = {"circle": 1, "triangle": 1.56}.get(self.shape, 1.26)  # the circle around it, over a disc of its area

        def cover(area: float, margin: float) -> float:
            reaches = [stretch * math.sqrt(area * size / math.pi) + margin for size in sizes]
            each = [
                n * math.pi * reach * reach / field for n, reach, field in zip(counts, reaches, fields, strict=True)
            ]
            return sum(each) if mixed else max(each)

        smallest = map(smallest_share, variations(self.spread, wanted.unevenness))
        least = (
            (MIN_AREA + 1) / min(size * share for size, share in zip(sizes, smallest, strict=True)) / (1 - self.jitter)
        )
        if self.dot_px is None and self.layout == "single":  # a size that does not follow the count
            area = max(min(_SINGLE_COVER * fields[0], MAX_AREA / 8), least)
        elif self.dot_px is None:
            area = max(min(_USUAL_COVER / cover(1, 0), radius * radius / 90, MAX_AREA / 8 / max(sizes)), least)
        else:
            area = math.pi * self.dot_px * self.dot_px / 4
        if area < least:
            needed = math.ceil(2 * math.sqrt(least / math.pi))
            raise Problem(
                f"with {counts[0]} against {counts[1]} dots, the smallest would be under {MIN_AREA} pixels. "
                f"Raise dot_px to {needed}, or lower spread or jitter."
            )
        if cover(area, 1 + self.gap_px / 2) > _MOST_COVER:
            raise Problem(
                f"{counts[0]} against {counts[1]} dots, with their gaps, would cover over {_MOST_COVER:.0%} of their "
                "field. Use a larger size_px, fewer dots, or a lower dot_px or gap_px."
            )
        return area, hull

    def _arrange(self, counts: tuple[int, int], wanted: Targets, sign: int, stream: Stream) -> list[tuple[Ints, Ints]]:
        """Each array's areas and centres, the less numerous first."""
        shape, radius = shape_named(self.shape), self._radius
        jitter = (1 - self.jitter, 1 + self.jitter)
        area, hull = (
            most * (low + (high - low) * stream.uniform())
            for most, (low, high) in zip(self._budget(counts, wanted), (jitter, _HULL_SHARES), strict=True)
        )
        sized = dot_areas(shape, counts, area, self.spread, wanted, sign, stream)
        arrays = [areas[stream.permutation(len(areas))] for areas in sized[: len(self._suffixes)]]
        outlines: list[Outline | None] = [None] * len(arrays)
        if wanted.hull is not None:
            # Either array may be the one fitted to the other, so that no bias of the fit follows number.
            first = stream.below(2)
            goal = hull * (wanted.hull if first else 1)
            outlines[first] = model = fit_outline(
                shape, arrays[first], radius, self.gap_px, (0.97 * goal, 1.03 * goal), stream
            )
            ratios = [wanted.hull * (1 + error if sign > 0 else 1 / (1 + error)) for error in _HULL_WINDOW]
            low, high = sorted(model.hull / ratio if first else model.hull * ratio for ratio in ratios)
            beside = model if self.layout == "intermixed" else None
            outlines[1 - first] = fit_outline(
                shape, arrays[1 - first], radius, self.gap_px, (low, high), stream, beside
            )
        if self.layout == "intermixed":
            centres = scatter(shape, arrays, outlines, radius, self.gap_px, stream)
        else:
            centres = [
                scatter(shape, [a], [o], radius, self.gap_px, stream)[0] for a, o in zip(arrays, outlines, strict=True)
            ]
        return list(zip(arrays, centres, strict=True))

    def render(self, level: float | None, seed: int) -> Stimulus:
        stream = Stream(seed, "dot-cloud")
        counts = self._draw_counts(level, seed, stream)
        wanted = targets(self.cues.draw(stream), *counts)
        for _ in range(_ATTEMPTS):
            try:
                arrays = self._arrange(counts, wanted, 1 if seed // 2 % 2 else -1, stream)
            except Retry:
                continue
            return self._draw(arrays if seed % 2 else arrays[::-1], seed % 2, stream)
        dots = " against ".join(map(str, counts[: len(self._suffixes)]))
        raise YokedError(f"{self.kind}: {dots} dots could not be placed. Use a larger size_px.")

    def _draw_counts(self, level: float | None, seed: int, stream: Stream) -> tuple[int, int]:
        """The smaller first. A single array is sized as one of two equal ones."""
        if pairs := self._pairs_at(level):
            return pairs[seed // 4 % len(pairs)]
        fewer = self.base.min + stream.below(self.base.max - self.base.min + 1)
        if self.layout == "single":
            count = fewer if level is None else round(level)
            return count, count
        assert level is not None
        return fewer, self._more(fewer, level)

    def _middles(self) -> list[tuple[int, int]]:
        """That of each array's field, in its image."""
        half, y = self.size_px[0] // 2, self.size_px[1] // 2
        if self.layout == "sides":
            return [(half // 2, y), (half + half // 2, y)]
        return [(half, y)] * len(self._suffixes)

    def _paint(self, arrays: Sequence[tuple[Ints, Ints]], stream: Stream) -> tuple[NDArray[np.uint8], list[Ink]]:
        """One image, and the ink of each array in it."""
        (width, height), mixed = self.size_px, self.layout == "intermixed"
        middles, inks = self._middles(), self._inks()
        pixels = np.full((height, width, 3) if mixed else (height, width), self.background, np.uint8)
        for middle in dict.fromkeys(middles) if self.clutter else ():
            self._add_clutter(pixels, middle, stream)
        flat = pixels.reshape(height * width, *pixels.shape[2:])
        for (areas, centres), middle, ink in zip(arrays, middles, inks, strict=False):
            flat[shape_named(self.shape).pixels(areas, centres + middle, width)] = ink if mixed else ink[0]
        if mixed:
            return pixels, [(pixels[..., 0] == r) & (pixels[..., 1] == g) & (pixels[..., 2] == b) for r, g, b in inks]
        fields = [pixels[:, : width // 2], pixels[:, width // 2 :]] if self.layout == "sides" else [pixels]
        return pixels, [field == inks[0][0] for field in fields]

    def _draw(self, arrays: Sequence[tuple[Ints, Ints]], correct: int, stream: Stream) -> Stimulus:
        in_turn = INTERVALS if self.layout == "sequential" else ()
        shown = {name: [array] for name, array in zip(in_turn, arrays, strict=False)} or {"image": list(arrays)}
        parts, found = {}, []
        for name, own in shown.items():
            pixels, inks = self._paint(own, stream)
            parts[name] = Picture(pixels, _long_runs=True)
            found += [describe(ink) for ink in inks]
        properties: dict[str, Value] = {}
        for suffix, cues, array, middle in zip(self._suffixes, found, arrays, self._middles(), strict=True):
            properties |= {cue + suffix: value for cue, value in cues.items()}
            if self.coordinates:
                properties[COORDINATES.name + suffix] = coordinates(*array, middle)
        if self.layout == "single":
            return Stimulus(parts, (), None, properties)

        more, fewer = found[correct], found[1 - correct]
        properties |= compare(more, fewer)
        reach = self._radius + 1
        fields = self._middles() if self.layout == "sides" else []
        boxes = tuple((x - reach, y - reach, 2 * reach, 2 * reach) for x, y in fields)
        typical = math.log(more["n"] / fewer["n"]) / 0.11  # a Weber fraction near 0.16
        answer = None if more["n"] == fewer["n"] else self._options[correct]
        return Stimulus(parts, self._options, answer, properties, boxes, typical_d_prime=typical, in_turn=in_turn)

    def _add_clutter(self, pixels: NDArray[np.uint8], middle: tuple[int, int], stream: Stream) -> None:
        arm = max(self._radius // 16, 2)
        along, reach = np.arange(-arm, arm + 1), self._radius - 2 * arm
        strokes = 0
        while strokes < self.clutter:
            x, y = (stream.below(2 * reach + 1) - reach for _ in range(2))
            if x * x + y * y <= reach * reach:
                slant = along * (stream.below(2 * arm + 1) - arm) // arm
                across, down = (along, slant) if stream.below(2) else (slant, along)
                pixels[middle[1] + y + down, middle[0] + x + across] = self._clutter_grey
                strokes += 1
