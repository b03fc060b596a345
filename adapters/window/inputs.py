"""Key presses and clicks, each with its time on the clock of the flips."""

from collections import deque
from dataclasses import dataclass

from yoked.adapters.window.display import Display
from yoked.core.errors import YokedError

_KEYPAD = {"num_enter": "return", "num_decimal": "period", "num_subtract": "minus"}


@dataclass(frozen=True)
class Press:
    time: float
    key: str
    """A key's name, or `click`."""
    x: float = 0
    y: float = 0


class Inputs:
    def __init__(self, display: Display) -> None:
        from psychopy.hardware import keyboard

        # The `event` backend stamps the time of the poll, and iohub opens a network port.
        try:
            self._keyboard = keyboard.Keyboard(backend="ptb")
        except Exception as error:
            raise YokedError(f"The keyboard could not be opened: {error}") from error
        if self._keyboard.getBackend() != "ptb":
            raise YokedError("PsychoPy's psychtoolbox keyboard is not available, so response times would be wrong.")
        self._keyboard.clearEvents()
        self._display = display
        self._presses: deque[Press] = deque()
        self._seen: set[tuple[str, float]] = set()
        self._held: set[str] = set()
        self._pointer = True
        self.escaped = False
        self.dragged: Press | None = None
        display.window.winHandle.push_handlers(
            on_mouse_press=self._click, on_mouse_drag=self._drag, on_mouse_motion=self._move, on_close=self._close
        )
        self.show_pointer(False)

    def _at(self, x: float, y: float) -> Press:
        display = self._display
        return Press(display.now(), "click", x * display.density, display.size[1] - y * display.density)

    def _click(self, x: float, y: float, button: int, modifiers: int) -> bool:
        if button == 1:
            self._presses.append(self._at(x, y))
        return True

    def _drag(self, x: float, y: float, *_: object) -> bool:
        self.dragged = self._at(x, y)
        return True

    def _move(self, *_: object) -> None:
        self.show_pointer(True)

    def _close(self) -> bool:
        self.escaped = True
        return True

    def show_pointer(self, visible: bool) -> None:
        if visible != self._pointer:
            self._pointer = visible
            self._display.window.winHandle.set_mouse_visible(visible)

    def poll(self) -> None:
        self._display.window.winHandle.dispatch_events()
        # A tap that began and ended between two polls is only among the released keys.
        down = self._keyboard.getKeys(waitRelease=False, clear=False)
        released = self._keyboard.getKeys(waitRelease=True, clear=True)
        for key in sorted([*down, *released], key=lambda key: key.tDown):
            if (key.name, key.tDown) in self._seen:
                continue
            self._seen.add((key.name, key.tDown))
            if key.name in ("escape", "pause"):
                self.escaped = True
            else:
                self._presses.append(Press(key.tDown, _KEYPAD.get(key.name) or key.name.removeprefix("num_")))
        self._held = {key.name for key in down if key.duration is None}

    def is_held(self, key: str) -> bool:
        return key in self._held

    def take(self, since: float) -> Press | None:
        """The next press that went down after `since`. A key held from before is no press."""
        self.poll()
        while self._presses:
            first = min(self._presses, key=lambda press: press.time)
            self._presses.remove(first)
            if first.time >= since:
                if first.key != "click":
                    self.show_pointer(False)
                return first
        return None
