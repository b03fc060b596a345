"""What tells a recording that a screen appeared or a key went down: markers, and the patch for a photodiode."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal, NamedTuple

from PIL import Image

from yoked.adapters.window.display import Display
from yoked.adapters.window.ports import Port
from yoked.adapters.window.sprites import Frame, Sprite
from yoked.engine.replies import Sent

Code = int | str | None
Marked = Literal["screen", "response", "zero"]
_HAND_OVER_S = 0.0002
"""The system's own thread passes a marker on, and on a busy machine it would wait for ours to rest."""


@dataclass
class _Marker:
    code: int | str
    marks: Marked
    event: float | None
    """None until the flip that it marks has returned."""
    sent: float | None = None


class Markers:
    """Sends each code at once, unless the last one's pulse is still out. It then waits its turn, so that none is lost.

    A thread ends each pulse, and keeps the lines low for half as long, so that a repeated code has an edge too.
    """

    def __init__(self, port: Port, pulse_ms: float, now: Callable[[], float]) -> None:
        self._port, self._now = port, now
        self._pulse_s = pulse_ms / 1000 if port.holds_code else 0
        self._thread = ThreadPoolExecutor(1)
        self._pulse: Future[None] = self._thread.submit(lambda: None)
        self._pulse.result()
        self._log: list[_Marker] = []

    def send(self, marker: _Marker) -> None:
        self._log.append(marker)
        if not self._pulse.done():
            self._pulse = self._thread.submit(self._after, self._pulse, marker)
        else:
            self._write(marker)
            self._pulse.result()  # raises what went wrong in the thread
            if self._pulse_s:
                self._pulse = self._thread.submit(self._end_pulse)

    def _write(self, marker: _Marker) -> None:
        self._port.write(marker.code, 0 if marker.event is None else self._now() - marker.event)
        marker.sent = self._now()
        time.sleep(_HAND_OVER_S)

    def _end_pulse(self) -> None:
        time.sleep(self._pulse_s)
        self._port.write(0)
        time.sleep(self._pulse_s / 2)

    def _after(self, pulse: Future[None], marker: _Marker) -> None:
        pulse.result()
        self._write(marker)
        self._end_pulse()

    def take(self, zero: float, *, may_have_failed: bool = False) -> tuple[Sent, ...]:
        """Those that were sent since the last call, timed from the session's zero."""
        is_waiting = any(marker.sent is None for marker in self._log)
        if is_waiting and (failure := self._pulse.exception()) and not may_have_failed:
            raise failure
        log, self._log = self._log, []
        return tuple(
            Sent(code=each.code, marks=each.marks, event_ms=ms(each.event, zero), sent_ms=ms(each.sent, zero))
            for each in log
            if each.event is not None and each.sent is not None
        )

    def close(self) -> None:
        """The lines are low when this returns."""
        self._thread.shutdown()


def ms(moment: float, since: float = 0) -> float:
    return round((moment - since) * 1000, 2)


def patches(corner: str, side_px: int, window: tuple[int, int]) -> tuple[Frame, Frame]:
    """The black one and the white one."""
    left = 0 if corner.endswith("left") else window[0] - side_px
    top = 0 if corner.startswith("top") else window[1] - side_px
    black, white = (Sprite(Image.new("L", (1, 1), level), left, top, (side_px, side_px)) for level in (0, 255))
    return (black,), (white,)


class Onset(NamedTuple):
    """The codes that go out as a screen appears."""

    screen: Code = None
    zero: Code = None


class Signals:
    """The display as the pacer sees it: each frame has the patch, and a screen's first flip sends its markers."""

    def __init__(
        self, display: Display, markers: Markers | None = None, patches: tuple[Frame, Frame] = ((), ())
    ) -> None:
        self._display, self._markers, self.patches = display, markers, patches
        self.now, self.sleep = display.now, display.sleep
        self._is_white = False
        self._at_flip: list[_Marker] = []

    @property
    def patch(self) -> bool | None:
        """Whether it is white. None if there is none."""
        return self._is_white if self.patches[0] else None

    def announce(self, onset: Onset | None) -> None:
        """The next flip shows a new screen. The patch changes for each that is marked, and is black on all others."""
        screen, zero = onset or Onset()
        self._is_white = screen is not None and not self._is_white
        codes: tuple[tuple[Code, Marked], ...] = ((screen, "screen"), (zero, "zero"))
        self._at_flip = [_Marker(code, marks, None) for code, marks in codes if code]

    def draw(self, frame: Frame, finish: bool = True) -> None:
        self._display.draw(frame + self.patches[self._is_white], finish)

    def flip(self) -> float:
        due, self._at_flip = self._at_flip, []
        if self._markers:
            for marker in due:
                self._display.call_on_flip(self._markers.send, marker)
        flipped = self._display.flip()
        for marker in due:
            marker.event = flipped
        return flipped

    def send(self, code: Code, marks: Marked, event: float) -> None:
        if code and self._markers:
            self._markers.send(_Marker(code, marks, event))

    def sent(self, zero: float, *, may_have_failed: bool = False) -> tuple[Sent, ...]:
        return self._markers.take(zero, may_have_failed=may_have_failed) if self._markers else ()
