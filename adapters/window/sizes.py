"""Sizes in the window, and what to tell the experimenter when a whole magnification misses one."""

from collections.abc import Iterable, Iterator, Sequence

from yoked.adapters.viewing import Size, Viewing
from yoked.adapters.window.options import WindowOptions
from yoked.core.arguments import argument
from yoked.core.errors import InputError, quote
from yoked.engine.screens import FormPage, Rate, Screen

_UNREMARKED_MISS = 0.02
"""About what a head that moves by a centimetre does to any size."""


class Sizes:
    def __init__(self, options: WindowOptions, screen_width_px: int) -> None:
        self._magnification, self._monitor = options.magnification, options.monitor
        self._known = None
        if options.monitor_width_cm and options.distance_cm:
            self._known = Viewing(screen_width_px / options.monitor_width_cm, options.distance_cm)

    @property
    def _viewing(self) -> Viewing:
        if self._known is None:
            lacking = f"and the monitor {quote(self._monitor)} has no width and distance, " if self._monitor else ""
            raise InputError(
                f"The protocol sets size_deg, {lacking}"
                f"so it needs {argument('options', 'monitor_width_cm=…')} {argument('options', 'distance_cm=…')}"
            )
        return self._known

    def degrees(self, width_px: int) -> float | None:
        return self._known.degrees(width_px) if self._known else None

    def magnification(self, width_px: int, size_deg: float | None) -> int:
        return self._magnification if size_deg is None else self._viewing.magnification(width_px, size_deg)

    def misses(self, screens: Iterable[Screen], *, has_begun: bool = False) -> Iterator[str]:
        """A warning for the worst miss of each `size_deg`. One beyond its tolerance is refused.

        A session that has begun is held only to a `size_tolerance` of its own, so that it can end at the size it had.
        """
        if not (sizes := list(dict.fromkeys(filter(None, map(_size, screens))))):
            return
        viewing = self._viewing
        if unmet := viewing.unmet([size for size in sizes if size.tolerance is not None or not has_begun]):
            raise InputError(
                f"An image would miss its size by {viewing.miss(unmet):.1%}, and size_tolerance is "
                f"{unmet.allowed_miss:g}. {self._explain(unmet, sizes)} A larger size_tolerance accepts the miss."
            )
        remarked = (size for size in sizes if size.tolerance is None and viewing.miss(size) > _UNREMARKED_MISS)
        worst = {size.size_deg: size for size in sorted(remarked, key=viewing.miss)}
        for size in worst.values():
            yield self._explain(size, sizes)

    def _explain(self, size: Size, sizes: Sequence[Size]) -> str:
        viewing, width_px, size_deg = self._viewing, size.width_px, size.size_deg
        return (
            f"size_deg is {size_deg:g}, but the nearest whole magnification "
            f"(× {viewing.magnification(width_px, size_deg)}) shows an image of {width_px} px at "
            f"{viewing.shown_deg(width_px, size_deg):.2f}°. To reach {size_deg:g}°, seat the participant at "
            f"{viewing.better_distance_cm(size, sizes):.1f} cm and give that as distance_cm, "
            f"or make the image {round(viewing.pixels(size_deg))} px wide."
        )


def _size(screen: Screen) -> Size | None:
    width = next((part.size[0] for part in screen.parts if not isinstance(part, str)), None)
    if width is None or isinstance(screen, Rate | FormPage) or not screen.size_deg:
        return None
    return Size(width, screen.size_deg, screen.size_tolerance)
