"""Key presses, typed characters and clicks, each with its time on the clock of the flips."""

import math
import sys
from collections import deque
from typing import Any

from yoked.adapters.window.display import Display
from yoked.adapters.window.entry import ARROWS
from yoked.adapters.window.fields import BACKSPACE
from yoked.adapters.window.view import CLICK, DRAG, REPEAT, TYPED, Press
from yoked.core.errors import YokedError

_KEYPAD = {"num_enter": "return", "num_decimal": "period", "num_subtract": "minus"}
_MISNAMED = {("win32", 161): "rshift", ("win32", 110): "num_decimal", ("darwin", 57): "capslock"}
"""By platform and key code. PsychoPy's tables call the first and the last `lshift`, and lack the second."""
_REPEAT_AFTER_S, _REPEAT_EVERY_S = 0.35, 0.04


def key_name(name: str, code: int, platform: str = sys.platform) -> str:
    """Our name for the key that PsychoPy reports. The keypad counts as the main keys."""
    name = _MISNAMED.get((platform, code), name)
    return _KEYPAD.get(name) or name.removeprefix("num_")


def _let_dead_keys_compose(handle: Any) -> None:
    """pyglet composes ^ and e into ê only in its outer X window, but its inner one takes the keys under the pointer."""
    from pyglet.libs.x11 import xlib

    keys = xlib.KeyPressMask | xlib.KeyReleaseMask
    xlib.XSelectInput(handle._x_display, handle._view, handle._default_event_mask & ~keys)


class Inputs:
    def __init__(self, display: Display) -> None:
        from psychopy.hardware import keyboard
        from pyglet.window.key import MOTION_BACKSPACE

        # The `event` backend stamps the time of the poll, and iohub opens a network port.
        try:
            self._keyboard = keyboard.Keyboard(backend="ptb")
        except Exception as error:
            raise YokedError(f"The keyboard could not be opened: {error}") from error
        if self._keyboard.getBackend() != "ptb":
            raise YokedError("PsychoPy's psychtoolbox keyboard is not available, so response times would be wrong.")
        self._keyboard.clearEvents()
        self._display, self._handle = display, display.window.winHandle
        self._backspace = MOTION_BACKSPACE
        self._presses: deque[Press] = deque()
        self._seen: set[tuple[int, float]] = set()
        self._repeating: tuple[Press, float] | None = None
        """An arrow key that is down, and when it next repeats."""
        self._pointer = True
        self._focused = True
        self._was_away = False
        """Whether another window has had the keyboard since the last poll."""
        self.escaped = False
        self.ignored_keys = False
        """Whether any key went to another window."""
        self._handle.push_handlers(
            on_mouse_press=self._click,
            on_mouse_drag=self._drag,
            on_mouse_motion=self._move,
            on_close=self._close,
            on_text=self._type,
            on_text_motion=self._edit,
            on_text_motion_select=self._edit,
        )
        if sys.platform == "linux":  # elsewhere PsychoPy itself mutes the keys of other windows
            self._handle.push_handlers(on_activate=self._activate, on_deactivate=self._deactivate)
            self._handle.activate()
            _let_dead_keys_compose(self._handle)
        self.show_pointer(False)

    def _at(self, key: str, x: float, y: float) -> Press:
        display = self._display
        return Press(display.now(), key, x * display.density, display.size[1] - y * display.density)

    def _click(self, x: float, y: float, button: int, modifiers: int) -> bool:
        if not self._focused:  # this click brings the keyboard back, and answers nothing
            self._handle.activate()
        elif button == 1:
            self._presses.append(self._at(CLICK, x, y))
        return True

    def _drag(self, x: float, y: float, dx: float, dy: float, buttons: int, modifiers: int) -> bool:
        if buttons & 1:
            if self._presses and self._presses[-1].key == DRAG:
                self._presses.pop()
            self._presses.append(self._at(DRAG, x, y))
        return True

    def _move(self, *_: object) -> None:
        self.show_pointer(True)

    def _close(self) -> bool:
        self.escaped = True
        return True

    def _type(self, text: str) -> bool:
        self._presses.append(Press(self._display.now(), TYPED, text=text))
        return True

    def _edit(self, motion: int) -> bool:
        return self._type(BACKSPACE) if motion == self._backspace else True

    def _activate(self) -> None:
        self._focused = True

    def _deactivate(self) -> None:
        self._focused, self._was_away = False, True

    def show_pointer(self, visible: bool) -> None:
        if visible != self._pointer:
            self._pointer = visible
            self._handle.set_mouse_visible(visible)

    def poll(self) -> None:
        # A tap that began and ended between two polls is only among the released keys.
        down = self._keyboard.getKeys(waitRelease=False, clear=False)
        released = self._keyboard.getKeys(waitRelease=True, clear=True)
        self._handle.dispatch_events()  # after the keys, so that a loss of focus before any of them is known
        away, self._was_away = self._was_away, not self._focused
        for key in sorted([*down, *released], key=lambda key: key.tDown):
            if (key.code, key.tDown) in self._seen:
                continue
            self._seen.add((key.code, key.tDown))
            if away:
                self.ignored_keys = True
            elif key.name in ("escape", "pause"):
                self.escaped = True
            else:
                press = Press(key.tDown, key_name(key.name, key.code))
                self._presses.append(press)
                self._repeating = (press, press.time + _REPEAT_AFTER_S) if press.key in ARROWS else None
        if self._repeating and not any(k.tDown == self._repeating[0].time and k.duration is None for k in down):
            self._repeating = None

    def take(self, since: float, until: float = math.inf) -> Press | None:
        """The next press that went down between these times. A key held from before is no press."""
        self.poll()
        while self._presses:
            first = min(self._presses, key=lambda press: press.time)
            if first.time > until:
                return None
            self._presses.remove(first)
            if first.time >= since:
                if first.key not in (CLICK, DRAG):
                    self.show_pointer(False)
                return first
        return self._repeat(since, until)

    def _repeat(self, since: float, until: float) -> Press | None:
        if self._repeating is None:
            return None
        (arrow, due), now = self._repeating, self._display.now()
        if arrow.time < since or not due <= now <= until:
            return None
        self._repeating = arrow, now + _REPEAT_EVERY_S
        return Press(now, REPEAT, text=arrow.key)
