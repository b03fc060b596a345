"""Degrees of visual angle on one screen at one distance. Images are magnified only a whole number of times."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

USUAL_TOLERANCE = 0.1
_MOST_MAGNIFICATION = 64


@dataclass(frozen=True)
class Size:
    """An image's width, and the width in degrees that it asks for."""

    width_px: int
    size_deg: float
    tolerance: float | None

    @property
    def allowed_miss(self) -> float:
        return USUAL_TOLERANCE if self.tolerance is None else self.tolerance


@dataclass(frozen=True)
class Viewing:
    px_per_cm: float
    distance_cm: float

    def degrees(self, width_px: int) -> float:
        return round(math.degrees(2 * math.atan(width_px / self.px_per_cm / 2 / self.distance_cm)), 3)

    def pixels(self, size_deg: float) -> float:
        return 2 * self.distance_cm * math.tan(math.radians(size_deg) / 2) * self.px_per_cm

    def magnification(self, width_px: int, size_deg: float) -> int:
        return max(round(self.pixels(size_deg) / width_px), 1)

    def shown_deg(self, width_px: int, size_deg: float) -> float:
        """What an image gets when it asks for this size."""
        return self.degrees(width_px * self.magnification(width_px, size_deg))

    def miss(self, size: Size) -> float:
        """As a share of the size."""
        return abs(self.shown_deg(size.width_px, size.size_deg) / size.size_deg - 1)

    def unmet(self, sizes: Sequence[Size]) -> Size | None:
        """The worst of the sizes that are missed by more than they allow."""
        return max((size for size in sizes if self.miss(size) > size.allowed_miss), key=self.miss, default=None)

    def better_distance_cm(self, size: Size, sizes: Sequence[Size]) -> float:
        """A distance at which `size` is exact: the nearest that also suits the other sizes, if one does."""
        cm_for_each = self.distance_cm * size.width_px / self.pixels(size.size_deg)
        exact = (times * cm_for_each for times in range(1, _MOST_MAGNIFICATION + 1))
        nearest = sorted(exact, key=lambda cm: abs(cm - self.distance_cm))
        return next((cm for cm in nearest if not replace(self, distance_cm=cm).unmet(sizes)), nearest[0])
