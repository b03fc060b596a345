"""A person at a PsychoPy window, as a participant."""

import contextlib
import functools
import gc
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from yoked.adapters.base import BlockingAdapter, Setup
from yoked.adapters.window.display import Display, check_display
from yoked.adapters.window.inputs import Inputs
from yoked.adapters.window.layout import Layout
from yoked.adapters.window.options import WindowOptions
from yoked.adapters.window.pacing import measure_period
from yoked.adapters.window.stage import Stage
from yoked.core.columns import Value
from yoked.core.errors import YokedError
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.replies import Reply
from yoked.engine.screens import Choose, Screen, Show
from yoked.engine.turn import Turn
from yoked.stimuli.picture import Picture

_MODEL_WORDS = ("answer_", "reason_", "image_gone", "next_screen", "cascade_", "clip_")


class Window(BlockingAdapter):
    kind = "human"
    Options = WindowOptions
    options: WindowOptions
    adjustable = ("screen", "fullscreen", "size_px", "monitor_width_cm", "distance_cm", "key_check")
    libraries = ("psychopy-lib", "psychopy", "psychtoolbox", "pyglet")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._screens: list[Screen] = []
        self._display: Display | None = None
        self._stage: Stage | None = None
        self._settings: dict[str, Value] = {}

    def check_machine(self) -> None:
        check_display()

    def check_protocol(self, rehearsal: Rehearsal) -> None:
        distinct: dict[object, Screen] = {}
        blank = functools.cache(lambda size: Picture(np.zeros(size[::-1], np.uint8)))  # only its size matters here
        for screen in rehearsal.screens():
            parts = tuple(part if isinstance(part, str) else blank(part.size) for part in screen.parts)
            key = (type(screen), getattr(screen, "keys", ()), getattr(screen, "size_deg", None), parts, *screen.texts())
            distinct.setdefault(key, replace(screen, parts=parts))
        self._screens = list(distinct.values())
        layout = Layout((16_384, 16_384), 16_384, self.options.model_copy(update={"text_px": 12}), self.setup.words)
        own = [text for key, text in self.setup.words.items() if not key.startswith(_MODEL_WORDS)]
        layout.type.check([*own, *rehearsal.texts(), *(text for screen in self._screens for text in screen.texts())])
        for screen in self._screens:
            if isinstance(screen, Show | Choose) and screen.size_deg and not self.options.distance_cm:
                layout.view(screen)  # it names the options that are missing

    def open(self, rehearsal: Rehearsal, elapsed_s: float) -> None:
        if self._stage:
            return
        self._display = display = Display(self.options)
        zero = display.now() - elapsed_s
        layout = Layout(display.size, display.screen_width_px, self.options, self.setup.words)
        display.check_pixels(layout)
        for screen in self._screens:
            layout.view(screen)
        period = measure_period(display, ())
        stage = Stage(display, Inputs(display), layout, period)
        stage.zero = zero
        for screen in self._screens[:50]:  # so that the first trials do not pay for their text
            stage.prepare([screen])
        keys: dict[str, set[str]] = {}
        for screen in self._screens:
            for key, option in zip(screen.keys, screen.options, strict=True) if isinstance(screen, Choose) else ():
                keys.setdefault(key, set()).add(option)
        checked = self.options.key_check and stage.check_keys(
            [(key, min(options) if len(options) == 1 else None) for key, options in keys.items()]
        )
        if elapsed_s:  # a resumed session would otherwise start in the middle of a timed trial
            stage.wait_until_ready()
        self._settings = {
            "timing": "frames" if period else "clock",
            "refresh_hz": round(1 / period, 2) if period else None,
            "width_px": display.size[0],
            "height_px": display.size[1],
            "fullscreen": display.fullscreen,
            "pixel_check": "passed",
            "key_check": "passed" if checked else "skipped",
        }
        if period is None:
            self.setup.notify(
                "The display has no vsync, so durations were timed by the clock and dropped frames are unknown."
            )
        gc.collect()
        gc.freeze()  # later collections, between turns, then have next to nothing to walk
        self._stage = stage

    def settings(self) -> Mapping[str, Value]:
        return self._settings

    def caveats(self) -> list[str]:
        limits = sorted({s.ms for s in self._screens if isinstance(s, Choose) and s.ms})
        seen = f"for {' or '.join(f'{ms:g}' for ms in limits)} ms" if limits else "until the response"
        return [
            f"A person sees the stimulus {seen}, and cannot be made to forget: "
            "`history`, `keep` and `hide` do not apply."
        ]

    def respond(self, turn: Turn) -> Reply:
        assert self._stage is not None
        collecting = gc.isenabled()
        gc.disable()
        try:
            return self._stage.play(turn.screens)
        finally:
            if collecting:
                gc.enable()

    def close(self, *, complete: bool) -> None:
        stage, display, self._stage, self._display = self._stage, self._display, None, None
        try:
            if stage and complete:
                with contextlib.suppress(YokedError, KeyboardInterrupt):
                    stage.say_goodbye()
        finally:
            if display:
                gc.unfreeze()
                display.close()
