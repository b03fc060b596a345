"""Key presses, typed characters and clicks, each with its time on the clock of the flips."""

import math
import sys
from collections import deque
from typing import Any

from yoked.adapters.controls import DOUBLE_CLICK_MS, DOUBLE_CLICK_PX
from yoked.adapters.window.buttons import PULSE, Buttons
from yoked.adapters.window.display import Display
from yoked.adapters.window.view import BACKSPACE, CLICK, DRAG, ENTER, SCROLL, TAB, TYPED, Press
from yoked.core.errors import YokedError

_KEYPAD = {"num_enter": "return", "num_decimal": "period", "num_subtract": "minus"}
_MISNAMED = {("win32", 161): "rshift", ("win32", 110): "num_decimal", ("darwin", 57): "capslock"}
"""By platform and key code. PsychoPy's tables call the first and the last `lshift`, and lack the second."""
_REPEATS_AFTER_S = 0.2
"""No system repeats a key sooner."""
_ENTERS = ("\r", "\n", "\x03")  # the last is the keypad's on macOS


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
    def __init__(self, display: Display, buttons: Buttons | None = None) -> None:
        from psychopy.hardware import keyboard
        from pyglet.window import key

        # The `event` backend stamps the time of the poll, and iohub opens a network port.
        try:
            self._keyboard = keyboard.Keyboard(backend="ptb")
        except Exception as error:
            raise YokedError(f"The keyboard could not be opened: {error}") from error
        if self._keyboard.getBackend() != "ptb":
            raise YokedError("PsychoPy's psychtoolbox keyboard is not available, so response times would be wrong.")
        self._keyboard.clearEvents()
        self.buttons = buttons or Buttons()
        self._display, self._handle = display, display.window.winHandle
        self._motions = {key.MOTION_BACKSPACE: BACKSPACE, key.MOTION_DELETE: BACKSPACE}
        self._motions |= {key.LEFT: "left", key.RIGHT: "right", key.UP: "up", key.DOWN: "down"}
        self._tab, self._shifts = key.TAB, (key.LSHIFT, key.RSHIFT)
        self._shift = self._is_repeating = False
        self._last_typed = ""
        self._last_click = Press(-math.inf, CLICK)
        self._presses: deque[Press] = deque()
        self._seen: set[tuple[int, float]] = set()
        self._pointer = True
        self._focused = True
        self._was_away = False
        """Whether another window has had the keyboard since the last poll."""
        self.last_away = -math.inf
        """When another window was last known to have the keyboard."""
        self.escaped = False
        self.ignored_keys = False
        """Whether any key went to another window."""
        self._handle.push_handlers(
            on_mouse_press=self._click,
            on_mouse_drag=self._drag,
            on_mouse_motion=self._move,
            on_mouse_scroll=self._scroll,
            on_close=self._close,
            on_key_press=self._key_down,
            on_key_release=self._key_up,
            on_text=self._type,
            on_text_motion=self._edit,
            on_text_motion_select=self._edit,
            on_activate=self._activate,
            on_deactivate=self._deactivate,
        )
        if sys.platform == "linux":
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

    def _scroll(self, x: float, y: float, across: float, up: float) -> bool:
        self._presses.append(Press(self._display.now(), SCROLL, y=up))
        return True

    def _key_down(self, symbol: int, modifiers: int) -> None:
        self._shift |= symbol in self._shifts
        if symbol == self._tab:
            self._add_typed(TAB)

    def _key_up(self, symbol: int, modifiers: int) -> None:
        self._shift &= symbol not in self._shifts

    def _type(self, text: str) -> bool:
        if text != TAB:
            self._add_typed(ENTER if text in _ENTERS else text)
        return True

    def _edit(self, motion: int) -> bool:
        if motion in self._motions:
            self._add_typed(self._motions[motion])
        return True

    def _add_typed(self, text: str) -> None:
        repeat, self._last_typed = self._is_repeating and text == self._last_typed, text
        typed = Press(self._display.now(), TYPED, text=text, shift=self._shift, repeat=repeat)
        self._presses += self.buttons.of_keyboard(typed)

    def _activate(self) -> None:
        self._focused = True

    def _deactivate(self) -> None:
        self._focused, self._was_away, self._shift = False, True, False

    def show_pointer(self, visible: bool) -> None:
        if visible != self._pointer:
            self._pointer = visible
            self._handle.set_mouse_visible(visible)

    def _is_held(self, latest: Any) -> bool:
        """Whether what is typed now comes from a key that repeats. On X11, pyglet reports each repeat as a press."""
        if latest is None or (latest.code, latest.tDown) not in self._seen or latest.name.endswith("shift"):
            return False
        return bool((latest.duration or self._display.now() - latest.tDown) > _REPEATS_AFTER_S)

    def poll(self) -> None:
        # A tap that began and ended between two polls is only among the released keys.
        down = self._keyboard.getKeys(waitRelease=False, clear=False)
        released = self._keyboard.getKeys(waitRelease=True, clear=True)
        self._is_repeating = self._is_held(max([*down, *released], key=lambda key: key.tDown, default=None))
        self._handle.dispatch_events()  # after the keys, so that a loss of focus before any of them is known
        away, self._was_away = self._was_away, not self._focused
        if away:
            self.last_away = self._display.now()
        for key in sorted([*down, *released], key=lambda key: key.tDown):
            if (key.code, key.tDown) in self._seen:
                continue
            self._seen.add((key.code, key.tDown))
            if away and sys.platform == "linux":  # elsewhere PsychoPy itself mutes the keys of other windows
                self.ignored_keys = True
            elif key.name in ("escape", "pause"):
                self.escaped = True
            else:
                self._presses += self.buttons.of_keyboard(Press(key.tDown, key_name(key.name, key.code)))
        self._presses += self.buttons.of_box()

    def take(self, since: float, until: float = math.inf) -> Press | None:
        """The next press that went down between these times. A key held from before is no press."""
        self.poll()
        while self._presses:
            first = min(self._presses, key=lambda press: press.time)
            if first.time > until:
                return None
            self._presses.remove(first)
            if first.time >= since and not self._ends_double_click(first, since):
                if not first.key.startswith((CLICK, DRAG, SCROLL, PULSE)):
                    self.show_pointer(False)
                return first
        return None

    def _ends_double_click(self, press: Press, since: float) -> bool:
        """One that began on the screen before."""
        if press.key != CLICK:
            return False
        last, self._last_click = self._last_click, press
        is_near = math.hypot(press.x - last.x, press.y - last.y) <= DOUBLE_CLICK_PX * self._display.density
        if last.time < since and press.time - last.time < DOUBLE_CLICK_MS / 1000 and is_near:
            self._last_click = last  # so that a third is not let through
            return True
        return False
