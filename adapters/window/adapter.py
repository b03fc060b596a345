"""A person at a PsychoPy window, as a participant."""

import contextlib
import functools
import gc
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from yoked.adapters.base import BlockingAdapter, Setup
from yoked.adapters.people import Exposures, keys_to_check
from yoked.adapters.window.clips import speed_warnings
from yoked.adapters.window.display import Display, check_display
from yoked.adapters.window.equipment import Equipment, check_equipment
from yoked.adapters.window.inputs import Inputs
from yoked.adapters.window.keycaps import read_keycaps
from yoked.adapters.window.layout import Layout
from yoked.adapters.window.notices import STOP_KEYS
from yoked.adapters.window.options import WindowOptions
from yoked.adapters.window.pacing import measure_period
from yoked.adapters.window.stage import Stage
from yoked.core.columns import Value
from yoked.core.errors import YokedError
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.protocol.marking import start_keys
from yoked.engine.replies import Reply
from yoked.engine.screens import Choose, FormPage, Screen
from yoked.engine.turn import Turn
from yoked.engine.words import for_people
from yoked.stimuli.base import Part
from yoked.stimuli.clip import Clip
from yoked.stimuli.picture import Picture

_LAID_OUT_BY = ("keys", "size_deg", "size_tolerance", "lettered", "hide_keys", "max_length")


class Window(BlockingAdapter):
    kind = "human"
    Options = WindowOptions
    options: WindowOptions
    adjustable = (
        "screen", "fullscreen", "size_px", "monitor_width_cm", "distance_cm", "key_check",
        "markers", "marker_ms", "photodiode", "photodiode_px", "button_box", "buttons",
    )  # fmt: skip
    libraries = ("psychopy-lib", "psychopy", "psychtoolbox", "pyglet")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._screens: list[Screen] = []
        self._display: Display | None = None
        self._stage: Stage | None = None
        self._inputs: Inputs | None = None
        self._equipment: Equipment | None = None
        self._exposures = Exposures()
        self._settings: dict[str, Value] = {}

    def check_machine(self) -> None:
        check_display()

    def check_protocol(self, rehearsal: Rehearsal) -> None:
        distinct: dict[object, Screen] = {}
        for screen in rehearsal.screens():
            parts, ms = tuple(map(_blank, screen.parts)), getattr(screen, "ms", None)
            looks = (getattr(screen, name, None) for name in _LAID_OUT_BY)
            distinct.setdefault(
                (type(screen), parts, ms is None, *looks, *screen.texts()), replace(screen, parts=parts)
            )
            self._exposures.add(screen)
        self._screens = list(distinct.values())
        check_equipment(rehearsal.protocol, self._screens, self.options)
        layout = Layout((16_384, 16_384), 16_384, self.options.model_copy(update={"text_px": 12}), self.setup.words)
        own = [text for key, text in for_people(self.setup.words).items() if not key.startswith("web_")]
        layout.type.check([*own, *rehearsal.texts(), *(text for screen in self._screens for text in screen.texts())])
        for screen in self._screens:
            if getattr(screen, "size_deg", None) and not self.options.distance_cm:
                layout.view(screen)  # it names the options that are missing

    def open(self, rehearsal: Rehearsal, elapsed_s: float) -> None:
        if self._stage:
            return
        self._display = display = Display(self.options)
        zero = display.now() - elapsed_s
        keycaps = read_keycaps(display.window.winHandle)
        layout = Layout(display.size, display.screen_width_px, self.options, self.setup.words, keycaps)
        display.check_pixels(layout)
        choices = [screen.pressed for screen in self._screens if isinstance(screen, Choose)]
        warnings = list(layout.sizes.misses(self._screens, has_begun=elapsed_s > 0))
        warnings += filter(None, [keycaps.warning(choices)])
        self._equipment = equipment = Equipment(rehearsal.protocol, self.options, display, keycaps, self.setup.notify)
        for screen in self._screens:
            view = layout.view(screen)
            if not isinstance(screen, FormPage):  # a form is drawn as the whole window, and makes room for the patch
                equipment.check_patch([view.parts, view.around, view.after])
        if period := measure_period(display):
            warnings += speed_warnings(self._screens, period)
        else:
            warnings.append(
                "The display has no vsync, so durations were timed by the clock and dropped frames are unknown."
            )
        for warning in warnings:
            self.setup.notify(warning)
        self._inputs = Inputs(display, equipment.buttons)
        stage = Stage(display, self._inputs, layout, period, equipment.signals)
        stage.zero = zero
        for screen in self._screens[:50]:  # so that the first trials do not pay for their text
            stage.prepare([screen])
        uses = [use for screen in choices for use in zip(keycaps.keys_of(screen), screen.shown, strict=True)]
        may_have_box = bool(self.options.buttons or start_keys(rehearsal.protocol))  # many boxes type b, y, g and r
        stage.notices.stops_by_backspace = may_have_box or any(key in STOP_KEYS for key, _ in uses)
        checked = self.options.key_check and stage.notices.check_keys(keys_to_check(uses))
        stage.notices.wait_for_recorder(equipment.is_heard)
        if elapsed_s:  # a resumed session would otherwise start in the middle of a timed trial
            stage.notices.wait_until_ready()
        self._settings = {
            "timing": "frames" if period else "clock",
            "refresh_hz": round(1 / period, 2) if period else None,
            "width_px": display.size[0],
            "height_px": display.size[1],
            "fullscreen": display.fullscreen,
            "pixel_check": "passed",
            "key_check": "passed" if checked else "skipped",
        }
        gc.collect()
        gc.freeze()  # later collections, between turns, then have next to nothing to walk
        self._stage = stage

    def settings(self) -> Mapping[str, Value]:
        return self._settings

    def caveats(self) -> list[str]:
        return [self._exposures.caveat()]

    def respond(self, turn: Turn) -> Reply:
        assert self._stage is not None
        assert self._inputs is not None
        collecting = gc.isenabled()
        gc.disable()
        try:
            return self._stage.play(turn)
        except BaseException:
            self.markers_left = self._stage.markers_left()
            raise
        finally:
            if collecting:
                gc.enable()
            if self._equipment and not self._equipment.is_heard():
                self.setup.notify("For a time no recorder took the stream of markers, so some may be missing there.")
            if self._inputs.ignored_keys:
                self._inputs.ignored_keys = False
                self.setup.notify("Another window had the keyboard for a time, and the keys typed there were ignored.")

    def close(self, *, complete: bool) -> None:
        stage, display, self._stage, self._display = self._stage, self._display, None, None
        try:
            if stage and complete:
                with contextlib.suppress(YokedError, KeyboardInterrupt):
                    stage.notices.say_goodbye()
        finally:
            if self._equipment:
                self._equipment.close()
            if display:
                gc.unfreeze()
                display.close()


def _blank(part: Part) -> Part:
    """A stand-in that is laid out as the part is."""
    if isinstance(part, Clip):
        return _blank_clip(part.size, part.frame_ms)
    return part if isinstance(part, str) else _blank_picture(part.size)


@functools.lru_cache(maxsize=4096)
def _blank_picture(size: tuple[int, int]) -> Picture:
    return Picture(np.zeros(size[::-1], np.uint8))


@functools.lru_cache(maxsize=256)
def _blank_clip(size: tuple[int, int], frame_ms: float) -> Clip:
    return Clip([_blank_picture(size)], frame_ms)
