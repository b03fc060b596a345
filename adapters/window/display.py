"""The PsychoPy window, set up in the one way that keeps pixels exact."""

import contextlib
import os
import sys
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from PIL import Image

from yoked.adapters.window.layout import Layout
from yoked.adapters.window.luminance import drives
from yoked.adapters.window.options import WindowOptions
from yoked.adapters.window.scaling import ask_for_real_pixels, check_scaling
from yoked.adapters.window.sprites import Frame, Sprite
from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError, require_extra
from yoked.core.streams import Stream
from yoked.stimuli.picture import Picture

_MOST_TEXTURES = 300


def check_display() -> None:
    require_extra("lab")
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise InputError(
            "There is no display (DISPLAY is not set). Run this at a desktop, "
            f"or try {argument('participant')} sim/pixel."
        )


class Display:
    def __init__(self, options: WindowOptions) -> None:
        self._drives = drives(options.gamma or [1], options.gamma_offset or [0])
        self._has_gamma = bool(options.gamma)
        try:
            ask_for_real_pixels()
            from psychopy import logging

            logging.console.setLevel(logging.CRITICAL)
            import pyglet
            from psychopy import monitors, visual

            screens = pyglet.canvas.get_display().get_screens()
            if options.screen >= len(screens):
                raise InputError(
                    f"{argument('options', 'screen')}: found {options.screen}; "
                    f"the screens here are 0 to {len(screens) - 1}"
                )
            screen = screens[options.screen]
            check_scaling(screen)
            fullscreen = options.size_px is None if options.fullscreen is None else options.fullscreen
            whole = (screen.width, screen.height)
            size = whole if fullscreen else options.size_px or (min(1280, whole[0]), min(800, whole[1]))
            if size[0] > whole[0] or size[1] > whole[1]:
                found = "found {} × {}; the screen has only {} × {}".format(*size, *whole)
                raise InputError(f"{argument('options', 'size_px')}: {found}")
            self.window = visual.Window(
                size=size,
                fullscr=fullscreen,
                screen=options.screen,
                units="pix",
                useFBO=False,  # with it, the screen can stay blank while the readback looks right
                color=[drive / 127.5 - 1 for drive in self._drives[options.background :: 256]],
                monitor=monitors.Monitor("yoked", autoLog=False),
                checkTiming=False,
                autoLog=False,
                title="Yoked",
            )
            if options.gamma:  # a monitor is measured with the graphics card's table straight, if the card has one
                with contextlib.suppress(OSError):
                    self.window.gamma = 1
        except YokedError:
            raise
        except Exception as error:  # PsychoPy, pyglet and OpenGL have no common error class
            raise YokedError(f"The window could not be opened: {type(error).__name__}: {error}") from error
        self._visual, self._gl, self._clock = visual, pyglet.gl, logging.defaultClock
        self.fullscreen = fullscreen
        width, height = (int(side) for side in self.window.frameBufferSize)
        self.size = width, height
        self.density = width / self.window.winHandle.width
        """Device pixels for each of the window's own units, which is 2 on a Retina screen."""
        self.screen_width_px = round(screen.width * self.density)
        self._textures: OrderedDict[tuple[object, ...], tuple[Sprite, Any]] = OrderedDict()
        self._pictures: dict[tuple[object, ...], tuple[Sprite, Any]] = {}
        self._spare: list[Any] = []
        self._slots: dict[str, tuple[Sprite, Any]] = {}

    def _place(self, sprite: Sprite, stim: Any = None) -> Any:
        left, top, width, height = sprite.box
        image = sprite.pixels().convert("RGB")
        if self._has_gamma:
            image = image.point(self._drives)
        # The corner must fall on a whole pixel; pos=(0, 0) does not if the sizes differ in parity.
        centre = np.array([left + (width - self.size[0]) / 2, (self.size[1] - height) / 2 - top]) / self.density
        size = np.array([width, height]) / self.density
        if stim is None:
            return self._visual.ImageStim(self.window, image, pos=centre, size=size, interpolate=False, autoLog=False)
        stim.image = image
        if not (np.array_equal(stim.pos, centre) and np.array_equal(stim.size, size)):
            stim.pos, stim.size = centre, size
        return stim

    def prepare(self, frames: Iterable[Frame]) -> None:
        """Make the textures of a turn before any of it is shown. Those of the last turn's images are reused."""
        self._spare += [stim for _, stim in self._pictures.values()]
        self._pictures.clear()
        for frame in frames:
            for sprite in frame:
                self._stim(sprite)

    def _stim(self, sprite: Sprite) -> Any:
        if sprite.slot:
            held, stim = self._slots.get(sprite.slot, (None, None))
            if held is not sprite:
                self._slots[sprite.slot] = sprite, self._place(sprite, stim)
            return self._slots[sprite.slot][1]
        key = (id(sprite.image), *sprite.box)  # each entry holds its sprite, so no id is reused
        if isinstance(sprite.image, Picture):
            if key not in self._pictures:
                self._pictures[key] = sprite, self._place(sprite, self._spare.pop() if self._spare else None)
            return self._pictures[key][1]
        if key not in self._textures:
            old = self._textures.popitem(last=False)[1][1] if len(self._textures) >= _MOST_TEXTURES else None
            self._textures[key] = sprite, self._place(sprite, old)
        self._textures.move_to_end(key)
        return self._textures[key][1]

    def draw(self, frame: Frame, finish: bool = True) -> None:
        for sprite in frame:
            self._stim(sprite).draw()
        if finish:
            self._gl.glFinish()

    def call_on_flip(self, function: Callable[..., None], *arguments: object) -> None:
        """Once, as soon as the next flip has happened."""
        self.window.callOnFlip(function, *arguments)

    def flip(self) -> float:
        return float(self.window.flip())

    def now(self) -> float:
        return float(self._clock.getTime())

    def sleep(self, seconds: float) -> None:
        if seconds:
            time.sleep(seconds)

    def read_back(self) -> Image.Image:
        image: Image.Image = self.window.getMovieFrame(buffer="back").convert("RGB")
        self.window.movieFrames.clear()
        self.window.clearBuffer()
        return image

    def check_pixels(self, layout: Layout) -> None:
        """Draw noise in colour and grey, plain and magnified, and refuse unless it reads back exactly."""
        noise = (Stream(0, "pixel check").raw(61 * 67 * 3) % 256).astype(np.uint8).reshape(61, 67, 3)
        frame = (Sprite(Picture(noise), 3, 2), Sprite(Picture(noise[:60, :64, 0]), 80, 5, (2, 2)))
        self.window.clearBuffer()
        self.draw(frame)
        found, expected = np.asarray(self.read_back()), np.asarray(layout.paint(frame).point(self._drives))
        if found.shape != expected.shape:
            raise YokedError(
                f"The display scales the window, to {found.shape[1]} × {found.shape[0]} px. Set its scaling to 100%."
            )
        if wrong := int((found != expected).any(axis=2).sum()):
            raise YokedError(
                f"This display alters images: {wrong:,} pixels of a test pattern changed. "
                "Set its scaling to 100%, and turn off forced anti-aliasing and filtering in the graphics driver."
            )

    def close(self) -> None:
        self._textures.clear()
        self._pictures.clear()
        self._spare.clear()
        self._slots.clear()
        self.window.close()
