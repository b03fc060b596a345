"""When each frame is shown: by counting refreshes, or by the clock where there is no vsync."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any, Protocol

from yoked.adapters.window.sprites import Frame

_SPIN_S = 0.002
_DRAW_S = 0.04
"""Without vsync, the end of a timed frame is kept free for drawing the next."""
_USUAL_REFRESH_S = 1 / 60
_SLACK = 0.6
"""Of a refresh. Rounding to the nearest one is off by up to half, and one that is missed by a whole."""


class Surface(Protocol):
    def draw(self, frame: Frame, finish: bool = True) -> None:
        """With `finish` it waits for the renderer, which costs time but leaves the flip nothing to do."""

    def flip(self) -> float:
        """Show what was drawn, and say when it appeared."""

    def now(self) -> float: ...

    def sleep(self, seconds: float) -> None: ...


def measure_period(surface: Surface) -> float | None:
    """The seconds between refreshes, or None if flips do not wait for one.

    A slow renderer also flips at a steady pace. But only with vsync does added work leave that pace as it is.
    """

    def intervals(count: int, work_s: float) -> list[float]:
        times = []
        for _ in range(count + 5):
            start = surface.now()
            while surface.now() < start + work_s:
                surface.sleep(0)
            surface.draw(())
            times.append(surface.flip())
        return [later - earlier for earlier, later in pairwise(times[4:])]

    free = intervals(60, 0)
    period = median(free)
    steady = [interval for interval in free if abs(interval - period) < 0.15 * period]
    if not 1 / 520 < period < 1 / 20 or len(steady) < 0.8 * len(free):
        return None
    return sum(steady) / len(steady) if abs(median(intervals(20, 0.3 * period)) - period) < 0.05 * period else None


@dataclass
class Showing:
    frame: Frame
    onset: float
    offset: float | None = None
    dropped: int | None = None
    """Refreshes missed while a timed frame was up."""
    due_s: float | None = None
    """For how long it was to stay."""


def refreshes(seconds: float, period: float) -> int:
    """The nearest whole number, and at least one."""
    return max(int(seconds / period + 0.5), 1)


class Pacer:
    def __init__(
        self,
        surface: Surface,
        period: float | None,
        poll: Callable[[], object],
        announce: Callable[[Any], None] = lambda onset: None,
    ) -> None:
        """`announce` gets the `onset` of each new screen, just before that is drawn."""
        self._surface, self._period, self._poll, self._announce = surface, period, poll, announce
        self.refresh_s = period or _USUAL_REFRESH_S
        self._flip_s = math.inf
        """The least time that a flip has taken."""
        self._current: Showing | None = None
        self._hold_s: float | None = None
        self._asked = 0.0
        """When the current frame's flip was called. Flips take about equally long, so the clock spaces their starts."""
        self._late_s = 0.0
        """How far a clip is behind its schedule."""
        self._flipped = 0.0
        self._passed = 0
        """Refreshes since the current frame's onset."""

    def show(self, frame: Frame, ms: float | None = None, *, in_step: bool = False, onset: object = None) -> Showing:
        """Wait until the last frame's time is up, and then show this one, for `ms` if given.

        With `in_step` it is a clip's next frame: by the clock, later frames then give up to half their time
        to make up for a late one.
        """
        surface, last = self._surface, self._current
        while self._period and self.hold():
            pass
        if not in_step:
            self._announce(onset)
        spare_s = self._asked + (self._hold_s or 0) - self._late_s - surface.now()
        surface.draw(frame, finish=not in_step or (self._period is None and spare_s > _SPIN_S))
        if self._period is None and self._hold_s is not None:
            due = self._asked + self._hold_s - self._late_s
            self._wait_until(max(due, self._asked + self._hold_s / 2))
            self._late_s = surface.now() - due if in_step else 0
        else:
            self._late_s = 0
        self._asked = surface.now()
        self._flip()
        self._flip_s = min(self._flip_s, self._flipped - self._asked)
        if last is not None:
            last.offset = self._flipped
        self._current, self._passed = Showing(frame, self._flipped), 0
        self.hold_for(ms)
        return self._current

    @property
    def frame(self) -> Frame | None:
        """What is on view."""
        return self._current.frame if self._current else None

    def hold_for(self, ms: float | None) -> None:
        """Say how long the current frame stays, from its onset."""
        assert self._current
        self._hold_s = self._current.due_s = None if ms is None else ms / 1000
        if self._hold_s and self._period:
            self._current.due_s = refreshes(self._hold_s, self._period) * self._period

    def hold_until(self, due: float) -> bool:
        """As `hold`, so that the next frame comes at `due`. It goes by the clock, since counting would drift."""
        if self._period:
            self._hold_s = self._passed * self._period + due - self._flipped
        else:
            self._hold_s, self._late_s = due - self._flip_s - self._asked, 0
        return self.hold()

    def catch_up(self) -> None:
        """Count the refreshes that passed during other work. The frame stayed on view, so none of them was dropped."""
        if self._period and self._current:
            passed = int((self._surface.now() - self._flipped) / self._period)
            self._passed += passed
            self._flipped += passed * self._period

    def beyond_slack(self, seconds: float) -> float:
        """A delay, or 0 if it is no more than the display's own."""
        return seconds if seconds > _SLACK * self.refresh_s else 0

    def hold(self, frame: Frame | None = None) -> bool:
        """Let a moment of a timed frame pass, changed to `frame` if given. False once the next must be drawn."""
        current = self._current
        if current is None or self._hold_s is None:
            return False
        if self._period is None:
            if self._asked + self._hold_s - self._surface.now() < _DRAW_S:
                return False
            if frame is not None:
                self.redraw(frame)
            self._surface.sleep(0.001)
        else:
            # Refreshes are counted and not flips, so that a dropped one does not lengthen the frame.
            if self._passed >= refreshes(self._hold_s, self._period) - 1:
                return False
            if frame is not None:
                current.frame = frame
            self._surface.draw(current.frame)
            self._flip()
        self._poll()
        return True

    def redraw(self, frame: Frame) -> None:
        """Change what is on view, if it differs. It counts as the same showing."""
        if self._current and frame != self._current.frame:
            self._current.frame = frame
            self._surface.draw(frame)
            self._flip()

    def next_onset(self) -> float:
        """When the next frame would appear."""
        now = self._surface.now()
        if self._current is None:
            return now
        if self._period:
            soonest = self._flipped + (int((now - self._flipped) / self._period) + 1) * self._period
        else:
            soonest = now + self._flip_s
        return max(self._current.onset + (self._current.due_s or 0), soonest) if self._hold_s else soonest

    def cut_short(self) -> None:
        self._hold_s = None

    def _flip(self) -> None:
        previous, self._flipped = self._flipped, self._surface.flip()
        if self._current and self._period and self._hold_s is not None:
            passed = refreshes(self._flipped - previous, self._period)
            self._passed += passed
            self._current.dropped = (self._current.dropped or 0) + passed - 1

    def _wait_until(self, due: float) -> None:
        while (left := due - self._surface.now()) > 0:
            if left > _SPIN_S:
                self._poll()
            self._surface.sleep(0.001 if left > _SPIN_S else 0)
