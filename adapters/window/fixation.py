"""The fixation cross, alone or under a stimulus."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from yoked.adapters.window.sprites import Frame, Sprite
from yoked.adapters.window.typeset import ink_on
from yoked.stimuli.picture import Picture

_EDGE_SHARE = 20
"""An image's background is looked for in the outer 20th of each side."""


class Cross:
    def __init__(self, window: tuple[int, int], em: int, background: int) -> None:
        arm, stroke = em // 2, max(em // 24, 1)
        self._arms = np.zeros((2 * arm, 2 * arm), bool)
        self._arms[arm - stroke : arm + stroke] = self._arms[:, arm - stroke : arm + stroke] = True
        self._background = background
        self._plain = np.where(self._arms, ink_on(background), background).astype(np.uint8)
        self.alone = Sprite(Image.fromarray(self._plain), window[0] // 2 - arm, window[1] // 2 - arm)

    def under(self, frame: Frame) -> Frame:
        """The frame with the cross wherever the middle is empty. It gives way to text altogether.

        Sprites are opaque, so the cross comes last, in a patch that repeats the pixels of the images around it.
        """
        left, top, side, _ = self.alone.box
        plain = np.dstack([self._plain] * 3)
        patch = plain.copy()
        for sprite in frame:
            rows = (np.arange(top, top + side) - sprite.top) // sprite.scale[1]
            columns = (np.arange(left, left + side) - sprite.left) // sprite.scale[0]
            down, across = (
                (rows >= 0) & (rows < sprite.image.size[1]),
                (columns >= 0) & (columns < sprite.image.size[0]),
            )
            if not (down.any() and across.any()):
                continue
            here, there = np.ix_(down, across), np.ix_(rows[down], columns[across])
            if not isinstance(sprite.image, Picture):
                if (np.asarray(sprite.pixels())[there] != self._background).any():
                    return frame
                continue
            pixels = np.atleast_3d(sprite.image.pixels)
            shown = pixels[there]
            if (ground := _ground(pixels)) is not None:
                free = _is_flat(pixels, ground, rows[down], columns[across])
                shown[free & self._arms[here]] = ink_on(int(ground.mean()))
            patch[here] = shown
        return *frame, self.alone if np.array_equal(patch, plain) else Sprite(Picture(patch), left, top)


def _ground(pixels: NDArray[np.uint8]) -> NDArray[np.uint8] | None:
    """The colour of most of an image's edge. Noise and photographs have none."""
    band = max(min(pixels.shape[:2]) // _EDGE_SHARE, 1)
    strips = (pixels[:band, ::band], pixels[-band:, ::band], pixels[::band, :band], pixels[::band, -band:])
    edge = np.concatenate([strip.reshape(-1, pixels.shape[2]) for strip in strips])
    colour: NDArray[np.uint8] = np.median(edge, axis=0).astype(np.uint8)
    return colour if (edge == colour).all(axis=1).mean() > 0.75 else None


def _is_flat(
    pixels: NDArray[np.uint8], ground: NDArray[np.uint8], rows: NDArray[np.int_], columns: NDArray[np.int_]
) -> NDArray[np.bool_]:
    """Which of these pixels have the ground's colour, as do their neighbours. A grating only passes through it."""
    near_rows = np.arange(rows[0] - 1, rows[-1] + 2).clip(0, pixels.shape[0] - 1)
    near_columns = np.arange(columns[0] - 1, columns[-1] + 2).clip(0, pixels.shape[1] - 1)
    same = (pixels[np.ix_(near_rows, near_columns)] == ground).all(axis=2)
    flat = np.asarray(sliding_window_view(same, (3, 3)).all(axis=(2, 3)))
    return np.asarray(flat[np.ix_(rows - rows[0], columns - columns[0])], bool)
