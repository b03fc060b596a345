"""Reading a user's text file in whichever encoding their editor or spreadsheet saved it."""

import codecs
import os
from pathlib import Path

from yoked.core.errors import InputError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: this is not a file")
        with path.open("rb") as file:
            # Asking for `limit` bytes would set that much memory aside for the smallest file.
            size = os.fstat(file.fileno()).st_size
            data = file.read() if size <= limit else b""
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}") from error
    if max(size, len(data)) > limit:
        raise InputError(f"{path}: the file is larger than the limit of {limit // 10**6} MB")
    return data


def read_text(path: Path, limit: int) -> str:
    """Decode UTF-8, UTF-16, UTF-32 or Windows-1252, with every line end as a newline."""
    return decode(path, read_bytes(path, limit))


def decode(path: Path, data: bytes) -> str:
    """As `read_text`, for bytes that were already read from `path`."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None and data[:200].count(0) > len(data[:200]) // 5:
        encoding = "utf-16-le" if data[1:200:2].count(0) > data[:200:2].count(0) else "utf-16-be"
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        # A valid multi-byte character elsewhere means damaged UTF-8, which 1252 would garble.
        damaged = encoding is not None or not data.decode("utf-8", "ignore").isascii()
        text = "\ufffd" if damaged else data.decode("cp1252", "replace")
        if "\ufffd" in text:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{path}:{line}: this is not text in UTF-8, UTF-16 or Windows-1252. Save the file as UTF-8."
            ) from error
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}:{line}: found a NUL character, so the file is damaged or is not text")
    return text.lstrip("\ufeff").replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
