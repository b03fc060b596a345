"""When each frame is shown: by counting refreshes, or by the clock where there is no vsync."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Generic, Protocol, TypeVar

F = TypeVar("F")
F_contra = TypeVar("F_contra", contravariant=True)
_SPIN_S = 0.002


class Surface(Protocol[F_contra]):
    def draw(self, frame: F_contra) -> None: ...

    def flip(self) -> float:
        """Show what was drawn, and say when it appeared."""

    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...


def measure_period(surface: Surface[F], blank: F) -> float | None:
    """The seconds between refreshes, or None if flips do not wait for one.

    A slow renderer also flips at a steady pace. But only with vsync does added work leave that pace as it is.
    """

    def intervals(count: int, work_s: float) -> list[float]:
        times = []
        for _ in range(count + 5):
            start = surface.now()
            while surface.now() < start + work_s:
                surface.sleep(0)
            surface.draw(blank)
            times.append(surface.flip())
        return [later - earlier for earlier, later in pairwise(times[4:])]

    free = intervals(60, 0)
    period = median(free)
    steady = [interval for interval in free if abs(interval - period) < 0.15 * period]
    if not 1 / 520 < period < 1 / 20 or len(steady) < 0.8 * len(free):
        return None
    return sum(steady) / len(steady) if abs(median(intervals(20, 0.3 * period)) - period) < 0.05 * period else None


@dataclass
class Showing(Generic[F]):
    frame: F
    onset: float
    offset: float | None = None
    dropped: int | None = None
    """Refreshes missed while a timed frame was up."""


class Pacer(Generic[F]):
    def __init__(self, surface: Surface[F], period: float | None, poll: Callable[[], object]) -> None:
        self._surface, self._period, self._poll = surface, period, poll
        self._current: Showing[F] | None = None
        self._hold_s: float | None = None
        self._asked = 0.0

    def show(self, frame: F, ms: float | None = None) -> Showing[F]:
        """Wait until the last frame's time is up, and then show this one, for `ms` if given."""
        surface, last = self._surface, self._current
        if last is None or self._hold_s is None:
            surface.draw(frame)
            self._asked = surface.now()
            onset = surface.flip()
        elif self._period is None:
            surface.draw(frame)
            due = self._asked + self._hold_s  # both flips take about as long, so their starts are spaced
            while (left := due - surface.now()) > 0:
                if left > _SPIN_S:
                    self._poll()
                surface.sleep(0.001 if left > _SPIN_S else 0)
            self._asked = surface.now()
            onset = surface.flip()
        else:
            frames = max(int(self._hold_s / self._period + 0.5), 1)
            onset, passed, last.dropped = last.onset, 0, 0
            while True:
                # Refreshes are counted and not flips, so that a dropped one does not lengthen the frame.
                ending = passed >= frames - 1
                surface.draw(frame if ending else last.frame)
                previous, onset = onset, surface.flip()
                refreshes = max(round((onset - previous) / self._period), 1)
                passed += refreshes
                last.dropped += refreshes - 1
                if ending:
                    break
                self._poll()
        if last is not None:
            last.offset = onset
        self._current, self._hold_s = Showing(frame, onset), None if ms is None else ms / 1000
        return self._current

    def cut_short(self) -> None:
        self._hold_s = None
