"""What a button box or a scanner sends, by keys or by a serial port, as the presses that the window knows."""

import threading
from collections import deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from yoked.adapters.window.keycaps import US_CHARACTERS
from yoked.adapters.window.ports import SerialPort
from yoked.adapters.window.view import ARROWS, ENTER, TYPED, Press
from yoked.core.errors import YokedError

PULSE = "pulse"
_TYPES = {**US_CHARACTERS, "space": " ", "return": ENTER, **{key: key for key in ARROWS}}
"""What each key types."""
_KEYS = {typed: key for key, typed in _TYPES.items()}


def pulse_of(key: str) -> str:
    """What a press of a clock's `start_key` is called, so that nothing takes it for an answer."""
    return f"{PULSE} {key}"


class SerialBox:
    """A thread notes when each byte comes, since the window looks only once a frame."""

    def __init__(self, port: SerialPort, now: Callable[[], float]) -> None:
        self._port, self._now = port, now
        self._bytes: deque[tuple[float, int]] = deque()
        self._failure: YokedError | None = None
        self._is_open = True
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def _read(self) -> None:
        try:
            while self._is_open:
                for byte in self._port.read():
                    self._bytes.append((self._now(), byte))
        except YokedError as failure:
            self._failure = failure

    def take(self) -> list[tuple[float, int]]:
        """It fails if the box is gone, which would otherwise pass for a participant who does not answer."""
        if self._failure:
            raise self._failure
        return [self._bytes.popleft() for _ in range(len(self._bytes))]

    def close(self) -> None:
        self._is_open = False
        self._thread.join()


class Buttons:
    def __init__(
        self,
        keys: Mapping[str, str] | None = None,
        start_keys: Collection[str] = (),
        box: SerialBox | None = None,
        marks: Mapping[str, str] | None = None,
    ) -> None:
        """`keys` has the key that each button stands for, and `marks` what a key types in another layout."""
        self._keys, self._start_keys, self._box = keys or {}, start_keys, box
        types = _TYPES | dict(marks or {})
        self._not_typed = {types[key] for key in (*self._keys, *start_keys) if key in types}
        self.is_typing = False
        """On a form, every key is itself."""
        self.is_paused = False
        """A pause is the experimenter's to end, so every key is itself and the box is not heard."""

    def of_keyboard(self, press: Press) -> list[Press]:
        if self.is_typing or self.is_paused:
            return [press]
        if press.key == TYPED:
            return [] if press.text.lower() in self._not_typed else [press]
        if press.key in self._keys or press.key in self._start_keys:
            return self._pressed(press.time, press.key)
        return [press]

    def of_box(self) -> list[Press]:
        """A byte stands for the key that types it. Others, such as a line feed, count only if `keys` names them."""
        presses = []
        for time, byte in self._box.take() if self._box else ():
            code = f"0x{byte:02x}"
            if code in self._keys:
                presses += self._pressed(time, code)
            elif chr(byte).isprintable() and (key := _KEYS.get(chr(byte).lower())):
                presses += self._pressed(time, key)
        return [] if self.is_paused else presses

    def _pressed(self, time: float, button: str) -> list[Press]:
        key = self._keys.get(button, button)
        if key in self._start_keys:
            return [Press(time, pulse_of(key))]
        press = Press(time, key)
        return [press, replace(press, key=TYPED, text=_TYPES[key])] if key in _TYPES else [press]
