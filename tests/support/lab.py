"""The window's adapter on a simulated display and keyboard, and a pseudo-terminal in the place of a serial port."""

import math
import os
import select
from types import SimpleNamespace

import pytest

import yoked
from yoked.adapters.window.adapter import Window
from yoked.adapters.window.keycaps import Keycaps
from yoked.adapters.window.notices import Notices
from yoked.adapters.window.view import TYPED, Press


class Terminal:
    """The far end of a serial line."""

    def __init__(self):
        if not hasattr(os, "openpty"):
            pytest.skip("this system has no pseudo-terminals")
        self.end, self._other = os.openpty()
        self.address = f"serial:{os.ttyname(self._other)}"

    def received(self, wait_s=0.05):
        data = b""
        while select.select([self.end], [], [], wait_s)[0]:
            data += os.read(self.end, 4096)
        return list(data)

    def close(self):
        os.close(self.end)
        os.close(self._other)


class Lab:
    """Time passes only when the window waits, and by `work_s` between turns, as the engine's work and a sync would.

    `person` gets each turn, and gives presses as (seconds from the onset of its question, key).
    """

    size, screen_width_px, fullscreen = (1024, 768), 1024, True
    window = SimpleNamespace(winHandle=None)
    escaped = ignored_keys = False
    last_away = -math.inf

    def __init__(self, monkeypatch, hz=60, person=lambda turn: [(0.4, "f")], work_s=lambda turn: 0.045):
        self.hz, self.time, self.flips, self.presses, self.stalls = hz, 0.0, [], [], {}
        self._on_flip, self._coming, self.prepared = [], [], set()
        respond, wait_for_pulse = Window.respond, Notices.wait_for_pulse

        def responding(window, turn):
            self.time += work_s(turn)
            self._coming = list(person(turn)) if turn.question else [(0.1, "space")] * (not turn.in_trial)
            return respond(window, turn)

        def waiting(notices, *arguments):
            coming, self._coming = self._coming, []
            zero = wait_for_pulse(notices, *arguments)
            self._coming = coming
            return zero

        def inputs(display, buttons):
            self.buttons = buttons
            return self

        stand_ins = {"Display": lambda options: self, "Inputs": inputs, "check_display": lambda: None}
        stand_ins |= {"read_keycaps": lambda handle: Keycaps(), "measure_period": lambda *_: hz and 1 / round(hz)}
        for name, stand_in in stand_ins.items():
            monkeypatch.setattr(f"yoked.adapters.window.adapter.{name}", stand_in)
        monkeypatch.setattr(Window, "respond", responding)
        monkeypatch.setattr(Notices, "wait_for_pulse", waiting)

    def run(self, study, **options):
        return yoked.run(study, "psychopy", seed=1, options={"key_check": False, **options})

    def press(self, time, key):
        text = "\r" if key == "return" else key
        typed = [Press(time, TYPED, text=text)] if len(text) == 1 else []
        self.presses = sorted([*self.presses, Press(time, key), *typed], key=lambda press: press.time)

    def take(self, since, until=math.inf):
        coming, self._coming = self._coming, []
        for after_s, key in coming:
            self.press(since + after_s, key)
        while self.presses and self.presses[0].time <= min(until, self.time):
            press = self.presses.pop(0)
            self.escaped |= press.key == "escape"
            if press.time >= since and (known := self.buttons.of_keyboard(press)):
                return known[0]
        return None

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.time += seconds or 1e-4
        assert self.time < 150, "the window waits for a key that never comes"

    def prepare(self, frames):
        self.prepared = {id(sprite.image) for frame in frames for sprite in frame}

    def draw(self, frame, finish=True):
        assert {id(sprite.image) for sprite in frame if sprite.is_stimulus} <= self.prepared
        self._drawn = frame
        self.time += 0.001 + self.stalls.pop(len(self.flips), 0)

    def call_on_flip(self, function, *arguments):
        self._on_flip.append((function, arguments))

    def flip(self):
        self.time = (math.floor(self.time * self.hz + 1e-9) + 1) / self.hz if self.hz else self.time + 0.004
        self.flips.append((self.time, self._drawn))
        while self._on_flip:
            function, arguments = self._on_flip.pop(0)
            function(*arguments)
        return self.time

    def poll(self, *_):
        pass

    check_pixels = close = poll
