"""A researcher's image file, settled once into the pixels that every participant gets."""

import contextlib
import io
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps
from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from yoked.core.errors import InputError, Problem, YokedError
from yoked.core.spec import Byte, Name, Spec, folder_of
from yoked.core.text_files import read_bytes
from yoked.stimuli.picture import MAX_SIDE_PX, Picture

MAX_IMAGE_BYTES = 100_000_000
MAX_PIXELS_TO_SCALE = 150_000_000
MATERIALS = "materials"
"""The folder in which a session keeps its copies."""
BLACK, WHITE, GREY = 0, 255, 128
BACKGROUNDS = (BLACK, WHITE, GREY)
"""What may show through a transparent image, in the order in which they are tried."""
SidePx = Annotated[int, Field(ge=16, le=MAX_SIDE_PX)]
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")
_TURNED_SIDEWAYS = (5, 6, 7, 8)
_VISIBLE_DIFFERENCE = 32


def scaled_size(size: tuple[int, int], max_side_px: int | None) -> tuple[int, int]:
    longest = max(size)
    if not max_side_px or longest <= max_side_px:
        return size
    width, height = (max((side * max_side_px + longest // 2) // longest, 1) for side in size)
    return width, height


@contextlib.contextmanager
def _opened(data: bytes, name: object, max_side_px: int | None) -> Iterator[Image.Image]:
    """With only its header read. Damage may come to light anywhere in the block."""
    too_large = f"the limit is {MAX_SIDE_PX} px a side. Have it scaled down with `max_side_px`."
    if max_side_px:
        too_large = f"the limit is {MAX_PIXELS_TO_SCALE:,} pixels."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            fits = image.width * image.height <= MAX_PIXELS_TO_SCALE if max_side_px else max(image.size) <= MAX_SIDE_PX
            if not fits:
                raise InputError(f"{name}: the image is {image.width} × {image.height} px; {too_large}")
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise InputError(f"{name}: the file holds several frames; only still images are allowed")
            if image.mode in ("I", "F"):
                raise InputError(f"{name}: 32-bit pixels have no fixed range. Save the image with 8 bits.")
            yield image
    except Image.DecompressionBombError as error:
        raise InputError(f"{name}: the image is too large; {too_large}") from error
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Pillow lets its decoders' own errors through
        raise InputError(f"{name}: this is not a readable image ({', '.join(_FORMATS)})") from error


def shown_size(data: bytes, name: object, max_side_px: int | None) -> tuple[int, int]:
    """The width and height that an image will have, from its header alone."""
    with _opened(data, name, max_side_px) as image:
        has_tags = image.format != "PNG" or "exif" in image.info  # to look further in a PNG would unpack it
        is_sideways = has_tags and image.getexif().get(ExifTags.Base.Orientation) in _TURNED_SIDEWAYS
        return scaled_size(image.size[::-1] if is_sideways else image.size, max_side_px)


@dataclass(frozen=True)
class Unsettled:
    """An image as its file has it, turned as its EXIF tag says."""

    name: object
    colours: NDArray[np.uint8]
    alpha: NDArray[np.uint8] | None
    """None if it is opaque."""
    max_side_px: int | None

    @classmethod
    def of(cls, data: bytes, name: object, max_side_px: int | None = None) -> Self:
        with _opened(data, name, max_side_px) as image:
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode.startswith("I;16"):  # Pillow's own conversion would clip to white
                grey = ((np.asarray(image).astype(np.uint32) + 128) // 257).astype(np.uint8)
                return cls(name, grey, None, max_side_px)
            if image.mode in ("L", "RGB") and not image.has_transparency_data:
                return cls(name, np.asarray(image), None, max_side_px)
            rgba = np.asarray(image.convert("RGBA"))
        return cls(name, rgba[..., :3], None if rgba[..., 3].min() == 255 else rgba[..., 3], max_side_px)

    @cached_property
    def hidden_on(self) -> frozenset[int]:
        """The backgrounds into which most of its outline would vanish, as black ink does on black."""
        if self.alpha is None:
            return frozenset()
        is_ink = np.pad(self.alpha > self.alpha.max() // 2, 1, "edge")
        is_enclosed = is_ink[:-2, 1:-1] & is_ink[2:, 1:-1] & is_ink[1:-1, :-2] & is_ink[1:-1, 2:]
        outline = self.colours[is_ink[1:-1, 1:-1] & ~is_enclosed].astype(np.int16)

        def vanishing(grey: int) -> int:
            return int((np.abs(outline - grey) < _VISIBLE_DIFFERENCE).all(axis=1).sum())

        return frozenset(grey for grey in BACKGROUNDS if 2 * vanishing(grey) > len(outline))

    def background_among(self, backgrounds: Sequence[int]) -> int:
        """The first on which it can be seen."""
        return next(grey for grey in backgrounds if grey not in self.hidden_on)

    def picture(self, background: int) -> Picture:
        pixels = self.colours
        if self.alpha is not None:
            alpha = self.alpha[..., None].astype(np.uint16)
            pixels = ((pixels * alpha + background * (255 - alpha) + 127) // 255).astype(np.uint8)
            if self.alpha.min() < self.alpha.max() and pixels.min() == pixels.max():
                raise InputError(
                    f"{self.name}: the drawing has the colour of its `background`, {background}, so nothing of it "
                    "would show. Give another, or leave that key out."
                )
        size = pixels.shape[1], pixels.shape[0]
        if (smaller := scaled_size(size, self.max_side_px)) == size:
            return Picture(pixels)
        return Picture(Image.fromarray(pixels).resize(smaller, Image.Resampling.LANCZOS))


def read_picture(path: Path, background: int = BLACK, max_side_px: int | None = None) -> Picture:
    """Read an image, turned as its EXIF tag says, with transparency laid on a grey level."""
    return Unsettled.of(read_bytes(path, MAX_IMAGE_BYTES), path, max_side_px).picture(background)


def locate(folder: Path, name: str) -> Path:
    """Find a file as Windows would: with either slash, and in any letter case if that is unique.

    Accents count the same whether they are stored composed or, as macOS has done, decomposed.
    """
    path = folder
    for part in Path(name.replace("\\", "/")).parts:
        if not (path / part).exists() and path.is_dir():
            twins = _spellings(path.absolute(), path.stat().st_mtime_ns).get(_plain(part), [])
            part = twins[0] if len(twins) == 1 else part
        path = path / part
    return path


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=16)
def _spellings(folder: Path, _changed_ns: int) -> dict[str, list[str]]:
    """A folder's names by their lower case. Listing it again for each of its files would take quadratic time."""
    names: dict[str, list[str]] = {}
    for child in folder.iterdir():
        names.setdefault(_plain(child.name), []).append(child.name)
    return names


class ImageFile(Spec):
    """An image file, named from the protocol's folder."""

    short_form: ClassVar[dict[str, Any]] = {"type": "string"}

    file: Name
    background: Byte | None = None
    """The grey level that shows through where the image is transparent. By default black, or white if the drawing
    would vanish on black."""
    max_side_px: SidePx | None = Field(None, exclude_if=lambda side: side is None)
    """Scales a larger image down, so that its longer side has this many pixels."""
    sha256: str = Field("", pattern="^([0-9a-f]{64})?$")
    """The hash of the settled pixels. Yoked fills it in."""
    _path: Path = PrivateAttr()
    _hidden_on: frozenset[int] = PrivateAttr(frozenset())

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        return {"file": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _read(self, info: ValidationInfo) -> Self:
        if hasattr(self, "_path"):
            return self
        known = _KNOWN.get({}).get(self.file, ()) if not self.sha256 else ()
        for twin in known:
            if twin.max_side_px == self.max_side_px and self.background in (None, twin.background):
                self._path, self._hidden_on = twin._path, twin._hidden_on
                self.__dict__.update(sha256=twin.sha256, background=twin.background)
                return self
        self._path = (folder_of(info) / MATERIALS / f"{self.sha256}.png").absolute()
        if self.sha256 and self._path.is_file():
            return self
        try:
            self._path = locate(folder_of(info), self.file)
            image = Unsettled.of(read_bytes(self._path, MAX_IMAGE_BYTES), self._path, self.max_side_px)
            if (background := self.background) is None:
                background, self._hidden_on = image.background_among(BACKGROUNDS), image.hidden_on
            found = image.picture(background).sha256
        except (InputError, OSError) as error:
            raise Problem(str(error)) from error
        if self.sha256 not in ("", found):
            raise Problem(f"{self._path} no longer has the pixels that were recorded for it")
        self._path = self._path.absolute()
        self.__dict__.update(sha256=found, background=background)
        _KNOWN.get({}).setdefault(self.file, []).append(self)
        return self

    @property
    def hidden_on(self) -> frozenset[int]:
        """The backgrounds on which it would vanish, if the choice was left to Yoked."""
        return self._hidden_on

    def outline(self) -> Picture:
        """A picture of its size, for a check that looks at no pixel."""
        return self.picture()

    def png(self) -> bytes:
        return self.picture().png

    def picture(self) -> Picture:
        """The pixels. They are read when needed, so that a large set takes no memory."""
        picture = read_picture(self._path, self.background or BLACK, self.max_side_px)
        if picture.sha256 != self.sha256:
            raise YokedError(f"{self._path} no longer has the pixels that were recorded for it")
        return picture


@lru_cache(maxsize=1024)
def size_of(image: ImageFile) -> tuple[int, int]:
    return image.picture().size


KnownImages = dict[str, list[ImageFile]]
_KNOWN: ContextVar[KnownImages] = ContextVar("known_images")


def by_file(images: Iterable[ImageFile]) -> KnownImages:
    known: KnownImages = {}
    for image in images:
        known.setdefault(image.file, []).append(image)
    return known


@contextlib.contextmanager
def knowing(images: KnownImages) -> Iterator[None]:
    """Within it, a file's name stands for the image that is known by it, so it is read once, or not at all."""
    token = _KNOWN.set(images)
    try:
        yield
    finally:
        _KNOWN.reset(token)
