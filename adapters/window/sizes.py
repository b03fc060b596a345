"""Sizes in degrees of visual angle, and how near a whole magnification comes to them."""

import math
from collections.abc import Iterable, Iterator

from yoked.adapters.window.options import WindowOptions
from yoked.core.arguments import argument
from yoked.core.errors import InputError
from yoked.engine.screens import Rate, Screen

_UNREMARKED_MISS = 0.02
"""About what a head that moves by a centimetre does to any size."""


class Sizes:
    def __init__(self, options: WindowOptions, screen_width_px: int) -> None:
        self._options = options
        self._cm_per_px = (options.monitor_width_cm or 0) / screen_width_px

    def degrees(self, width_px: int) -> float | None:
        if self._options.distance_cm is None:
            return None
        return round(math.degrees(2 * math.atan(width_px * self._cm_per_px / 2 / self._options.distance_cm)), 3)

    def _pixels(self, size_deg: float) -> float:
        if self._options.distance_cm is None:
            raise InputError(
                "The protocol sets size_deg, "
                f"so it needs {argument('options', 'monitor_width_cm=…')} {argument('options', 'distance_cm=…')}"
            )
        return 2 * self._options.distance_cm * math.tan(math.radians(size_deg) / 2) / self._cm_per_px

    def magnification(self, width_px: int, size_deg: float | None) -> int:
        if size_deg is None:
            return self._options.magnification
        return max(round(self._pixels(size_deg) / width_px), 1)

    def misses(self, screens: Iterable[Screen]) -> Iterator[str]:
        """A warning for the worst miss of each `size_deg`. One beyond its `size_tolerance` is refused."""
        worst: dict[float, tuple[float, int]] = {}
        for screen in screens:
            width = next((part.size[0] for part in screen.parts if not isinstance(part, str)), None)
            if width is None or isinstance(screen, Rate) or not screen.size_deg:
                continue
            size_deg, tolerance = screen.size_deg, screen.size_tolerance
            miss = abs(self._shown_deg(width, size_deg) / size_deg - 1)
            if tolerance is not None and miss > tolerance:
                raise InputError(
                    f"An image would miss its size by {miss:.1%}, and size_tolerance is {tolerance:g}. "
                    + self._explain(width, size_deg)
                )
            if tolerance is None and miss > _UNREMARKED_MISS:
                worst[size_deg] = max(worst.get(size_deg, (0, 0)), (miss, width))
        for size_deg, (_, width) in worst.items():
            yield self._explain(width, size_deg)

    def _shown_deg(self, width_px: int, size_deg: float) -> float:
        return self.degrees(width_px * self.magnification(width_px, size_deg)) or 0

    def _explain(self, width_px: int, size_deg: float) -> str:
        times, wanted_px = self.magnification(width_px, size_deg), self._pixels(size_deg)
        distance_cm = width_px * times * self._cm_per_px / 2 / math.tan(math.radians(size_deg) / 2)
        return (
            f"size_deg is {size_deg:g}, but the nearest whole magnification (× {times}) shows an image of "
            f"{width_px} px at {self._shown_deg(width_px, size_deg):.2f}°. To reach {size_deg:g}°, seat the "
            f"participant at {distance_cm:.1f} cm and give that as distance_cm, "
            f"or make the image {round(wanted_px)} px wide."
        )
