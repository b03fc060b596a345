"""What is asked of the cues, and what that means for two given counts."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, WrapValidator, model_validator

from yoked.core.errors import Problem
from yoked.core.spec import Spec, check_rises
from yoked.core.streams import Stream

Ratio = Annotated[float, Field(ge=0.05, le=20)]
MAX_UNEVENNESS = 1.25
"""The most that 1 + CV² of dot diameters may differ between the arrays. It takes diameters of about 1 to 4."""


class Between(Spec):
    """A ratio that is drawn for each image, evenly on a log scale."""

    min: Ratio
    max: Ratio

    @model_validator(mode="after")
    def _rises(self) -> Self:
        check_rises(self.min, self.max)
        return self

    def draw(self, stream: Stream) -> float:
        low, high, bits = self.min, self.max, stream.below(2**16)
        for place in range(16):  # square roots are the same on every machine, and powers are not
            middle = math.sqrt(low * high)
            low, high = (middle, high) if bits >> place & 1 else (low, middle)
        return math.sqrt(low * high)


_RATIO = TypeAdapter[float](Ratio)


def _cue(value: Any, _: Any) -> Any:
    if isinstance(value, dict | Between):
        return Between.model_validate(value)
    return None if value is None else _RATIO.validate_python(1 if value == "matched" else value)


Cue = Annotated[Ratio | Between | None, WrapValidator(_cue)]


@dataclass(frozen=True)
class Targets:
    """The more numerous array's values over the other's."""

    area: float
    perimeter: float | None
    hull: float | None
    unevenness: float
    """The ratio of 1 + CV² of the diameters that lets area and perimeter both hold."""


class Cues(Spec):
    """Each is the more numerous array's value over the other's: 1 matches it, above 1 agrees with number, and
    below 1 opposes it. `{min, max}` draws the ratio for each image. With none, dot size and field are equal."""

    area: Cue = None
    """Total ink."""
    dot_size: Cue = None
    """Ink for each dot."""
    perimeter: Cue = None
    """Total outline."""
    hull: Cue = None
    """The area of the convex hull."""
    density: Cue = None
    """Dots for each unit of hull."""
    size: Cue = None
    """DeWind's Size, area × dot_size."""
    spacing: Cue = None
    """DeWind's Spacing, hull / density."""

    def draw(self, stream: Stream) -> dict[str, float]:
        return {name: cue.draw(stream) if isinstance(cue, Between) else cue for name, cue in self if cue is not None}

    def extremes(self) -> Iterator[dict[str, float]]:
        ends = {
            name: (cue.min, cue.max) if isinstance(cue, Between) else (cue,) for name, cue in self if cue is not None
        }
        return (dict(zip(ends, corner, strict=True)) for corner in itertools.product(*ends.values()))


def targets(cues: Mapping[str, float], fewer: int, more: int) -> Targets:
    """Raises `Problem`, with the reason, for cues that cannot hold together."""
    number = more / fewer
    counts = f"with {fewer} against {more} dots"

    def one_of(what: str, reason: str, **implied: float) -> float | None:
        given = [(name, value) for name, value in implied.items() if name in cues]
        for (name, value), (other, rival) in itertools.pairwise(given):
            if not math.isclose(value, rival):
                raise Problem(
                    f"{name} {cues[name]:g} and {other} {cues[other]:g} cannot hold together: {reason}, so {counts} "
                    f"they ask for {what} ratios of {value:.3g} and {rival:.3g}. Set only one of them.",
                    "cues",
                )
        return given[0][1] if given else None

    def value(name: str) -> float:
        return cues.get(name, 1)

    area = one_of(
        "area",
        "area is number × dot size",
        area=value("area"),
        dot_size=value("dot_size") * number,
        size=math.sqrt(value("size") * number),
    )
    hull = one_of(
        "hull",
        "density is number / hull",
        hull=value("hull"),
        density=number / value("density"),
        spacing=math.sqrt(value("spacing") * number),
    )
    if hull is not None and fewer < 3:
        raise Problem(f"a hull can be controlled from 3 dots up, and one array has {fewer}", "cues")
    perimeter = cues.get("perimeter")
    if perimeter is None or area is None:
        return Targets(area or (number if perimeter is None else perimeter * perimeter / number), perimeter, hull, 1)
    # For discs, perimeter² = 4π × number × area / (1 + CV²), where CV is that of the diameters.
    unevenness = number * area / (perimeter * perimeter)
    if not 1 / MAX_UNEVENNESS - 1e-9 <= unevenness <= MAX_UNEVENNESS + 1e-9:
        low, high = (math.sqrt(number * area * factor) for factor in (1 / MAX_UNEVENNESS, MAX_UNEVENNESS))
        raise Problem(
            f"an area ratio of {area:.3g} and perimeter {perimeter:g} cannot hold together {counts}: one array's dots "
            f"would have to differ too much in size. At this area, perimeter can be {low:.2f} to {high:.2f}. "
            "Drop one of the two, or use counts that are closer.",
            "cues",
        )
    return Targets(area, perimeter, hull, unevenness)
