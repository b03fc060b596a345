"""A researcher's image file, settled once into the pixels that every participant gets."""

import io
import warnings
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from PIL import Image, ImageOps
from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from yoked.core.errors import InputError, Problem, YokedError
from yoked.core.spec import Name, Spec, folder_of
from yoked.core.text_files import read_bytes
from yoked.stimuli.picture import MAX_SIDE_PX, Picture

MAX_IMAGE_BYTES = 100_000_000
MATERIALS = "materials"
"""The folder in which a session keeps its copies."""
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP")


def read_picture(path: Path, background: int = 0) -> Picture:
    """Read an image, turned as its EXIF tag says, with transparency laid on a grey level."""
    data = read_bytes(path, MAX_IMAGE_BYTES)
    too_large = f"the limit is {MAX_SIDE_PX} px a side. Scale it down."
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
            if max(image.size) > MAX_SIDE_PX:
                raise InputError(f"{path}: the image is {image.width} × {image.height} px; {too_large}")
            if image.format != "MPO" and getattr(image, "is_animated", False):
                raise InputError(f"{path}: the file holds several frames; only still images are allowed")
            image = ImageOps.exif_transpose(image)
            if image.mode.startswith("I;16"):  # Pillow's own conversion would clip to white
                image = Image.fromarray(((np.asarray(image).astype(np.uint32) + 128) // 257).astype(np.uint8))
            elif image.mode in ("I", "F"):
                raise InputError(f"{path}: 32-bit pixels have no fixed range. Save the image with 8 bits.")
            if image.mode in ("L", "RGB") and not image.has_transparency_data:
                return Picture(image)
            rgba = np.asarray(image.convert("RGBA"))
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: the image is too large; {too_large}") from error
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Pillow lets its decoders' own errors through
        raise InputError(f"{path}: this is not a readable image ({', '.join(_FORMATS)})") from error
    if rgba[..., 3].min() == 255:
        return Picture(rgba[..., :3])
    alpha = rgba[..., 3:].astype(np.uint16)
    return Picture(((rgba[..., :3] * alpha + background * (255 - alpha) + 127) // 255).astype(np.uint8))


def locate(folder: Path, name: str) -> Path:
    """Find a file as Windows would: with either slash, and in any letter case if that is unique."""
    path = folder
    for part in Path(name.replace("\\", "/")).parts:
        if not (path / part).exists() and path.is_dir():
            twins = _spellings(path.absolute(), path.stat().st_mtime_ns).get(part.casefold(), [])
            part = twins[0] if len(twins) == 1 else part
        path = path / part
    return path


@lru_cache(maxsize=16)
def _spellings(folder: Path, _changed_ns: int) -> dict[str, list[str]]:
    """A folder's names by their lower case. Listing it again for each of its files would take quadratic time."""
    names: dict[str, list[str]] = {}
    for child in folder.iterdir():
        names.setdefault(child.name.casefold(), []).append(child.name)
    return names


class ImageFile(Spec):
    """An image file, named from the protocol's folder."""

    short_form: ClassVar[dict[str, Any]] = {"type": "string"}

    file: Name
    background: int = Field(0, ge=0, le=255)
    """The grey level that shows through where the image is transparent."""
    sha256: str = Field("", pattern="^([0-9a-f]{64})?$")
    """The hash of the settled pixels. Yoked fills it in."""
    _path: Path = PrivateAttr()

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        return {"file": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _read(self, info: ValidationInfo) -> Self:
        if hasattr(self, "_path"):
            return self
        self._path = (folder_of(info) / MATERIALS / f"{self.sha256}.png").absolute()
        if self.sha256 and self._path.is_file():
            return self
        try:
            self._path = locate(folder_of(info), self.file)
            found = read_picture(self._path, self.background).sha256
        except (InputError, OSError) as error:
            raise Problem(str(error)) from error
        if self.sha256 not in ("", found):
            raise Problem(f"{self._path} no longer has the pixels that were recorded for it")
        self._path = self._path.absolute()
        self.__dict__["sha256"] = found
        return self

    def picture(self) -> Picture:
        """The pixels. They are read when needed, so that a large set takes no memory."""
        picture = read_picture(self._path, self.background)
        if picture.sha256 != self.sha256:
            raise YokedError(f"{self._path} no longer has the pixels that were recorded for it")
        return picture
