"""An image as it is shown: pixels, their hash and their PNG."""

import hashlib
import io
import struct
import zlib
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

MAX_SIDE_PX = 4096
_SIGNATURE = b"\x89PNG\r\n\x1a\n"


class Picture:
    """An image as it is shown, which cannot be changed.

    Parameters
    ----------
    pixels
        8-bit values: height × width for grey, or height × width × 3 for RGB. A Pillow image also does.

    Attributes
    ----------
    pixels
        The array.

    Examples
    --------
    >>> import numpy as np
    >>> yoked.Picture(np.zeros((20, 30), np.uint8)).size
    (30, 20)
    """

    def __init__(self, pixels: NDArray[np.uint8] | Image.Image, *, _long_runs: bool = False) -> None:
        self._long_runs = _long_runs  # a grey image of wide, flat stretches is quicker to hash and save by runs
        if isinstance(pixels, Image.Image) and pixels.mode not in ("L", "RGB"):
            raise ValueError(f'a picture needs a Pillow image of mode "L" or "RGB", not "{pixels.mode}"')
        pixels = np.asarray(pixels)
        if pixels.dtype != np.uint8 or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)):
            raise ValueError(
                f"a picture needs uint8 pixels of shape (h, w) or (h, w, 3), not {pixels.dtype} {pixels.shape}"
            )
        if not 1 <= min(pixels.shape[:2]) <= max(pixels.shape[:2]) <= MAX_SIDE_PX:
            raise ValueError(f"a picture's sides are 1 to {MAX_SIDE_PX} px, not {pixels.shape[:2]}")
        if pixels.ndim == 3 and _is_grey(pixels):
            pixels = pixels[..., 0]
        self.pixels = pixels.copy()
        self.pixels.flags.writeable = False

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels."""
        return self.pixels.shape[1], self.pixels.shape[0]

    def image(self) -> Image.Image:
        """Copy the pixels.

        Returns
        -------
        PIL.Image.Image
            Of mode L or RGB.
        """
        return Image.fromarray(self.pixels)

    def _repr_png_(self) -> bytes:
        return self.png

    @cached_property
    def sha256(self) -> str:
        """The hash of the RGB bytes, so that it depends on no encoder."""
        if self.pixels.ndim == 3:
            return hashlib.sha256(self.pixels.data).hexdigest()
        if self._long_runs:
            return hashlib.sha256(_tripled_by_runs(self.pixels).data).hexdigest()
        rgb = np.empty((*self.pixels.shape, 3), np.uint8)
        rgb[..., 0] = rgb[..., 1] = rgb[..., 2] = self.pixels
        return hashlib.sha256(rgb.data).hexdigest()

    @cached_property
    def png(self) -> bytes:
        if self._long_runs and self.pixels.ndim == 2:
            return _run_length_png(self.pixels)
        buffer = io.BytesIO()
        self.image().save(buffer, "PNG", compress_level=2)
        return buffer.getvalue()


def _is_grey(pixels: NDArray[np.uint8]) -> bool:
    """Channel against channel, since NumPy is many times slower along an axis of two or three."""
    red, green, blue = pixels[..., 0], pixels[..., 1], pixels[..., 2]
    return np.array_equal(red, green) and np.array_equal(red, blue)


def _tripled_by_runs(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A grey image's RGB bytes."""
    flat = grey.ravel()
    bounds = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]])
    return np.repeat(flat.take(bounds[:-1]), 3 * np.diff(bounds))


def is_whole_png(content: bytes) -> bool:
    """Whether a PNG's own checksums hold to its end. That finds what a crash leaves, without decoding anything."""
    at = len(_SIGNATURE)
    while content.startswith(_SIGNATURE) and at + 12 <= len(content):
        end = at + 8 + int.from_bytes(content[at : at + 4])
        if zlib.crc32(content[at + 4 : end]).to_bytes(4) != content[end : end + 4]:
            return False
        if content[at + 4 : at + 8] == b"IEND":
            return True
        at = end + 4
    return False


def _run_length_png(pixels: NDArray[np.uint8]) -> bytes:
    """An ordinary 8-bit PNG with no row filters. Choosing them takes most of Pillow's time, and gains nothing here."""

    def chunk(name: bytes, content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + name + content + struct.pack(">I", zlib.crc32(name + content))

    height, width = pixels.shape
    rows = np.zeros((height, width + 1), np.uint8)  # each starts with its filter, which is none
    rows[:, 1:] = pixels
    packer = zlib.compressobj(strategy=zlib.Z_RLE)
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return _SIGNATURE + head + chunk(b"IDAT", packer.compress(rows.data) + packer.flush()) + chunk(b"IEND", b"")
