"""The window's own screens: the key check, the pause, and the start and end of a sitting."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence

from yoked.adapters.base import Stopped
from yoked.adapters.window.buttons import PULSE, pulse_of
from yoked.adapters.window.display import Display
from yoked.adapters.window.inputs import Inputs
from yoked.adapters.window.layout import Layout
from yoked.adapters.window.pacing import Pacer
from yoked.adapters.window.presses import Paused, presses
from yoked.adapters.window.view import CLICK, DRAG, SCROLL, TYPED
from yoked.engine.words import fill

_CLOSING_S = 4
_LOOK_AGAIN_S = 0.2
STOP_KEYS = ("y", "z")
"""Keys go by position, and a German keyboard has its Y where a US one has Z."""


class Notices:
    def __init__(self, display: Display, inputs: Inputs, layout: Layout, pacer: Pacer) -> None:
        self._display, self._inputs, self._layout, self._pacer = display, inputs, layout, pacer
        self._words = layout.words
        self.stops_by_backspace = False
        """For where a participant's own press could be one of `STOP_KEYS`. No protocol or box has Backspace."""

    def _keys_at(self, text: str, footer: str, limit_s: float = math.inf) -> Iterator[str]:
        onset = self._pacer.show(self._layout.notice(text, footer)).onset
        return (press.key for press in presses(self._display, self._inputs, onset, onset + limit_s) if press)

    def _ask(self, text: str, footer: str, keys: Sequence[str], limit_s: float = math.inf) -> str | None:
        return next((key for key in self._keys_at(text, footer, limit_s) if key in keys), None)

    def pause(self, *, seen: bool = False) -> None:
        """Return if the session is to go on. `seen` is whether anything of the pending turn was shown."""
        self._pacer.cut_short()
        self._inputs.buttons.is_paused = True
        if self.stops_by_backspace:
            footer, keys = self._words["paused_keys_backspace"], ["backspace", "space"]
        else:
            footer, keys = self._words["paused_keys"], [*STOP_KEYS, "n", "space"]
        while True:
            self._inputs.escaped = False
            try:
                key = self._ask(self._words["paused"], footer, keys)
            except Paused:
                continue
            if key not in ("n", "space"):
                raise Stopped(seen)
            self._inputs.buttons.is_paused = False
            return

    def check_keys(self, keys: Sequence[tuple[str, str | None]]) -> bool:
        """Ask for each key once, with its option. False if that was skipped."""
        waiting = list(keys)
        skip = (CLICK,) if any(key == "space" for key, _ in keys) else (CLICK, "space")
        while waiting:
            try:
                if not self._check_key(*waiting[0], skip):
                    return False
                waiting.pop(0)
            except Paused:
                self.pause()
        return True

    def _check_key(self, key: str, option: str | None, skip: Sequence[str]) -> bool:
        words = self._words
        text = fill(words["key_check_option" if option else "key_check"], key=self._layout.key_name(key), option=option)
        footer = words["key_check_skip"]
        for pressed in self._keys_at(text, footer):
            if pressed in (key, *skip):
                return pressed == key
            if not pressed.startswith((TYPED, DRAG, SCROLL, PULSE)):  # in silence, the keyboard would seem dead
                other = fill(words["key_check_other"], key=self._layout.key_name(pressed))
                self._pacer.redraw(self._layout.notice(text, f"{other}\n{footer}"))
        return False

    def wait_for_pulse(self, text: str, key: str) -> float:
        """When a clock's `start_key` next goes down."""
        onset = self._pacer.show(self._layout.notice(text, "")).onset
        pressed = filter(None, presses(self._display, self._inputs, onset))
        return next(press.time for press in pressed if press.key == pulse_of(key))

    def wait_for_recorder(self, is_heard: Callable[[], bool]) -> None:
        while not is_heard():
            try:
                self._ask(self._words["no_recorder"], "", (), _LOOK_AGAIN_S)
            except Paused:
                self.pause()

    def wait_until_ready(self) -> None:
        while True:
            try:
                self._ask(self._words["ready"], self._words["go_on"], ("space", CLICK))
                return
            except Paused:
                self.pause()

    def say_goodbye(self) -> None:
        with contextlib.suppress(Paused):
            self._ask(self._words["closing"], self._words["closing_keys"], ("space", CLICK), _CLOSING_S)
