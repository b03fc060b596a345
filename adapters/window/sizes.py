"""Sizes in the window, and what to tell the experimenter when a whole magnification misses one."""

from collections.abc import Iterable, Iterator

from yoked.adapters.viewing import Viewing
from yoked.adapters.window.options import WindowOptions
from yoked.core.arguments import argument
from yoked.core.errors import InputError
from yoked.engine.screens import FormPage, Rate, Screen

_UNREMARKED_MISS = 0.02
"""About what a head that moves by a centimetre does to any size."""


class Sizes:
    def __init__(self, options: WindowOptions, screen_width_px: int) -> None:
        self._magnification = options.magnification
        self._known = None
        if options.monitor_width_cm and options.distance_cm:
            self._known = Viewing(screen_width_px / options.monitor_width_cm, options.distance_cm)

    @property
    def _viewing(self) -> Viewing:
        if self._known is None:
            raise InputError(
                "The protocol sets size_deg, "
                f"so it needs {argument('options', 'monitor_width_cm=…')} {argument('options', 'distance_cm=…')}"
            )
        return self._known

    def degrees(self, width_px: int) -> float | None:
        return self._known.degrees(width_px) if self._known else None

    def magnification(self, width_px: int, size_deg: float | None) -> int:
        return self._magnification if size_deg is None else self._viewing.magnification(width_px, size_deg)

    def misses(self, screens: Iterable[Screen]) -> Iterator[str]:
        """A warning for the worst miss of each `size_deg`. One beyond its `size_tolerance` is refused."""
        worst: dict[float, tuple[float, int]] = {}
        for screen in screens:
            width = next((part.size[0] for part in screen.parts if not isinstance(part, str)), None)
            if width is None or isinstance(screen, Rate | FormPage) or not screen.size_deg:
                continue
            size_deg, tolerance = screen.size_deg, screen.size_tolerance
            miss = self._viewing.miss(width, size_deg)
            if tolerance is not None and miss > tolerance:
                raise InputError(
                    f"An image would miss its size by {miss:.1%}, and size_tolerance is {tolerance:g}. "
                    + self._explain(width, size_deg)
                )
            if tolerance is None and miss > _UNREMARKED_MISS:
                worst[size_deg] = max(worst.get(size_deg, (0, 0)), (miss, width))
        for size_deg, (_, width) in worst.items():
            yield self._explain(width, size_deg)

    def _explain(self, width_px: int, size_deg: float) -> str:
        viewing = self._viewing
        return (
            f"size_deg is {size_deg:g}, but the nearest whole magnification "
            f"(× {viewing.magnification(width_px, size_deg)}) shows an image of {width_px} px at "
            f"{viewing.shown_deg(width_px, size_deg):.2f}°. To reach {size_deg:g}°, seat the participant at "
            f"{viewing.exact_distance_cm(width_px, size_deg):.1f} cm and give that as distance_cm, "
            f"or make the image {round(viewing.pixels(size_deg))} px wide."
        )
