"""The parameters of `dot-cloud`, what can be drawn with them, and the drawing."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from yoked.core.columns import Column, Value
from yoked.core.errors import Problem, YokedError
from yoked.core.spec import Byte, ColumnName, Spec
from yoked.core.streams import Stream
from yoked.stimuli.base import SIDES, Stimulus, StimulusKind
from yoked.stimuli.kinds.cloud.cues import Cues, Targets, targets
from yoked.stimuli.kinds.cloud.placing import Outline, fit_outline, scatter, usual_hull
from yoked.stimuli.kinds.cloud.shapes import MAX_AREA, MIN_AREA, ShapeName, shape_named
from yoked.stimuli.kinds.cloud.sizes import Retry, dot_areas, smallest_share, variations
from yoked.stimuli.measure import CUES, Ints, measure
from yoked.stimuli.picture import MAX_SIDE_PX, Picture

MAX_DOTS = 500
Side = Annotated[int, Field(ge=64, le=MAX_SIDE_PX)]
_ATTEMPTS = 400
_HULL_SHARES = (0.7, 0.88)
"""The range of the larger hull, as a share of what its dots would span in the whole field."""
_USUAL_COVER, _MOST_COVER = 0.13, 0.46
_HULL_WINDOW = (0.0001, 0.003)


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
        if self.max < self.min:
            raise Problem(f"found {self.max}; it must be at least min ({self.min})", "max")
        return self


class DotCloud(StimulusKind):
    """Two arrays of freely placed dots. One holds `base`, the other more by the level. Cues are met on the pixels."""

    kind = "dot-cloud"

    base: Count = Field(default_factory=lambda: Count(min=20, max=20))
    """Dots in the less numerous array: a number, by default 20, or `{min, max}`."""
    level_is: Literal["difference", "ratio"] = "difference"
    """What the level is. A ratio is rounded to whole dots, at least one more."""
    cues: Cues = Field(default_factory=Cues)
    """The cues to match, or to set at a ratio."""
    size_px: tuple[Side, Side] = (768, 384)
    """The image's width and height."""
    layout: Literal["sides", "intermixed"] = "sides"
    """`sides` puts a round field in each half. `intermixed` puts both arrays in one, in two colours."""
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

    @model_validator(mode="after")
    def _can_be_told_apart(self) -> Self:
        shades = [*self._inks(), (self.background,) * 3]
        if self.clutter:
            shades.append((self._clutter_grey,) * 3)
        if len(set(shades)) < len(shades) - (self.layout == "sides"):
            raise Problem("the dots, the background and any clutter need different colours. Raise the contrast.")
        return self

    @property
    def _options(self) -> tuple[str, ...]:
        return SIDES if self.layout == "sides" else tuple(self.colours)

    @property
    def _radius(self) -> int:
        width, height = self.size_px
        return min(width // 2 if self.layout == "sides" else width, height) * 15 // 32 - 1

    @property
    def _clutter_grey(self) -> int:
        return self.background + round((255 - self.background) * self.contrast * 0.4)

    def _inks(self) -> list[tuple[int, ...]]:
        full = [(255, 255, 255)] * 2 if self.layout == "sides" else list(self.colours.values())
        return [
            tuple(self.background + round((part - self.background) * self.contrast) for part in ink) for ink in full
        ]

    def columns(self) -> Sequence[Column]:
        each = (Column(f"{cue.name}_{option}", cue.type, cue.help) for cue in CUES for option in self._options)
        return [*each, Column("ratio", "float", "The larger count over the smaller.")]

    def variants(self, level: float | None) -> int:
        return 4  # the correct side × the sign of what cannot be matched exactly

    def limits(self) -> tuple[float, float]:
        most = self.base.max
        return (1, MAX_DOTS - most) if self.level_is == "difference" else (1.001, round(MAX_DOTS / most, 6))

    def nearest(self, level: float) -> float:
        if self.level_is == "difference":
            return math.floor(level + 0.5)
        fixed = self.base.min == self.base.max
        return round(self._more(self.base.min, level) / self.base.min, 6) if fixed else round(level, 3)

    def is_tie(self, level: float) -> bool:
        return level == (0 if self.level_is == "difference" else 1)

    def _more(self, fewer: int, level: float) -> int:
        if self.is_tie(level):
            return fewer
        if self.level_is == "difference":
            return fewer + math.floor(level + 0.5)
        return max(math.floor(fewer * level + 0.5 + 1e-9), fewer + 1)

    def check_level(self, level: float | None) -> None:
        low, high = self.limits()
        if level is None or self.level_is == "difference" or not low <= level <= high:
            super().check_level(level)
        assert level is not None
        self.check_range(level, level)

    def check_range(self, low: float, high: float) -> None:
        """Check every pair of counts by arithmetic, and then draw the extreme ones."""
        corners = list(self.cues.extremes())
        try:
            for fewer, more in self._counts(low, high):
                for cues in corners:
                    self._budget((fewer, more), targets(cues, fewer, more))
            for fewer in {self.base.min, self.base.max}:
                for more in {self._more(fewer, low), self._more(fewer, high)}:
                    for cues in corners:
                        self._try_out((fewer, more), targets(cues, fewer, more))
        except Problem as problem:
            reach = f"level {low:g}" if low == high else f"all levels from {low:g} to {high:g}"
            narrow = "" if low == high else " A staircase's min and max narrow its levels."
            raise Problem(f"{self.kind} cannot draw {reach}: {problem}{narrow}") from None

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
        if self.dot_px is None:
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
        arrays = [areas[stream.permutation(len(areas))] for areas in sized]
        outlines: list[Outline | None] = [None, None]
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
        assert level is not None
        stream = Stream(seed, "dot-cloud")
        fewer = self.base.min + stream.below(self.base.max - self.base.min + 1)
        counts = fewer, self._more(fewer, level)
        wanted = targets(self.cues.draw(stream), *counts)
        for _ in range(_ATTEMPTS):
            try:
                arrays = self._arrange(counts, wanted, 1 if seed // 2 % 2 else -1, stream)
            except Retry:
                continue
            return self._draw(arrays if seed % 2 else arrays[::-1], seed % 2, stream)
        raise YokedError(
            f"{self.kind}: {counts[0]} against {counts[1]} dots could not be placed. Use a larger size_px."
        )

    def _draw(self, arrays: Sequence[tuple[Ints, Ints]], correct: int, stream: Stream) -> Stimulus:
        (width, height), sides, inks = self.size_px, self.layout == "sides", self._inks()
        half = width // 2
        middles = [(half // 2, height // 2), (half + half // 2, height // 2)] if sides else [(half, height // 2)] * 2
        pixels = np.full((height, width) if sides else (height, width, 3), self.background, np.uint8)
        for middle in dict.fromkeys(middles) if self.clutter else ():
            self._add_clutter(pixels, middle, stream)
        flat = pixels.reshape(height * width, *pixels.shape[2:])
        for (areas, centres), middle, ink in zip(arrays, middles, inks, strict=True):
            flat[shape_named(self.shape).pixels(areas, centres + middle, width)] = ink[0] if sides else ink

        if sides:
            masks = [pixels[:, :half] == inks[0][0], pixels[:, half:] == inks[1][0]]
        else:
            masks = [(pixels[..., 0] == r) & (pixels[..., 1] == g) & (pixels[..., 2] == b) for r, g, b in inks]
        found = [measure(mask) for mask in masks]
        properties: dict[str, Value] = {
            f"{cue}_{option}": value
            for option, cues in zip(self._options, found, strict=True)
            for cue, value in cues.items()
        }
        properties["ratio"] = round(found[correct]["n"] / found[1 - correct]["n"], 6)
        reach = self._radius + 1
        boxes = tuple((x - reach, y - reach, 2 * reach, 2 * reach) for x, y in middles) if sides else ()
        typical = math.log(found[correct]["n"] / found[1 - correct]["n"]) / 0.11  # a Weber fraction near 0.16
        parts = {"image": Picture(pixels, _long_runs=True)}
        answer = None if len(arrays[0][0]) == len(arrays[1][0]) else self._options[correct]
        return Stimulus(parts, self._options, answer, properties, boxes, (), typical)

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
