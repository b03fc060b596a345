"""Degrees of visual angle on one screen at one distance. Images are magnified only a whole number of times."""

import math
from dataclasses import dataclass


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

    def miss(self, width_px: int, size_deg: float) -> float:
        """As a share of the size."""
        return abs(self.shown_deg(width_px, size_deg) / size_deg - 1)

    def exact_distance_cm(self, width_px: int, size_deg: float) -> float:
        """At which the magnified image would have its size."""
        return self.distance_cm * width_px * self.magnification(width_px, size_deg) / self.pixels(size_deg)
