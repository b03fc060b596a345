"""Tables with their images inside: as bytes in Parquet, or as base64 in any text.

Such a file may have gigabytes. It is read once, in pieces, into a copy in which a short mark stands for each image.
That copy is an ordinary table, and each image can be fetched later from its `Place`.
"""

import base64
import binascii
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from yoked.core.errors import InputError
from yoked.tables.cells import MAX_UNPACKED_BYTES
from yoked.tables.parquet import checked_names, opened

MAX_FILE_BYTES = 50_000_000_000
MARK = re.compile(r"<embedded (\d+)>")
"""Stands for an image, by its number in the file from 0."""
_PIECE_BYTES = 4_000_000
_MOST_ENCODED_BYTES = 140_000_000
_ROWS_AT_ONCE = 8
# How PNG, JPEG, GIF, WebP, BMP and TIFF begin in base64. JSON may write a slash with a backslash.
_BASE64 = (
    r"(?:data:image\\?/\w+;base64,)?"
    r"((?:iVBORw0KGgo|\\?/9j\\?/|R0lGOD|UklGR|Qk[0-3][^\s,;]{4}AAAA|SUkqA|TU0AK)[A-Za-z0-9+/=\\]{40}"
    r"(?:[A-Za-z0-9+/=]++|\\/)*+)"
)
_IN_TEXT, _IN_CELL = re.compile(f"(?<![\\w+/]){_BASE64}".encode()), re.compile(_BASE64)
_END_OF_CELL = (b"\t", b"\n", b"\r", b'"', b"'", b" ")


class Place(NamedTuple):
    """In a text: the first byte and the length. In Parquet: the row and the place in its cell, from 0."""

    start: int
    extent: int
    column: str | None = None


Found = Callable[[Place, bytes], None]


def without_images(path: Path, found: Found, limits: tuple[int, int], most_columns: int) -> bytes | None:
    """The table with marks, or None if it has no image inside. `limits` are the most bytes of text, and rows."""
    if not path.is_file():
        return None
    numbers = count()

    def mark(place: Place, image: bytes) -> str:
        found(place, image)
        return f"<embedded {next(numbers)}>"

    with _as_bytes(path) as file:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
        start = file.read(5)
        file.seek(0)
        if start.startswith(b"PK"):
            return None
        if start == b"PAR1\x15":
            pieces, most = _parquet_pieces(path, mark, limits[1], most_columns), MAX_UNPACKED_BYTES
        else:
            pieces, most = _text_pieces(file, mark), limits[0]
        table = bytearray()
        for piece in pieces:
            table += piece
            if len(table) > most:
                break
    if not next(numbers):
        return None
    if len(table) > most:
        raise InputError(f"{path}: besides its images, the table has more than the limit of {most // 10**6} MB")
    return bytes(table)


@contextmanager
def _as_bytes(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error


def _decoded(text: bytes) -> bytes:
    """Empty if it is damaged, and so no readable image."""
    try:
        return base64.b64decode(text + b"==")
    except binascii.Error:
        return b""


def _text_pieces(file: BinaryIO, mark: Callable[[Place, bytes], str]) -> Iterator[bytes]:
    offset, rest = 0, b""

    def replace(match: re.Match[bytes]) -> bytes:
        return mark(Place(offset + match.start(1), len(match[1])), _decoded(match[1])).encode()

    while more := file.read(max(_PIECE_BYTES, len(rest))):
        text = rest + more
        end = max(map(text.rfind, _END_OF_CELL)) + 1
        yield _IN_TEXT.sub(replace, text[:end])
        offset, rest = offset + end, text[end:]
        if len(rest) > _MOST_ENCODED_BYTES:
            break
    yield rest if len(rest) > _MOST_ENCODED_BYTES else _IN_TEXT.sub(replace, rest)


def _rows(parquet: Any, group: int, columns: list[str]) -> Iterator[dict[str, Any]]:
    for batch in parquet.iter_batches(_ROWS_AT_ONCE, [group], columns, use_threads=False):
        yield from batch.to_pylist()


def _parquet_pieces(
    path: Path, mark: Callable[[Place, bytes], str], most_rows: int, most_columns: int
) -> Iterator[bytes]:
    """As JSON Lines."""
    with opened(path) as parquet:
        names = checked_names(path, parquet, most_rows, most_columns)
        rows = (row for group in range(parquet.num_row_groups) for row in _rows(parquet, group, names))
        for number, row in enumerate(rows):
            for name, value in row.items():
                places = (Place(number, index, name) for index in count())
                row[name] = _marked(value, lambda image, places=places: mark(next(places), image))  # type: ignore[misc]
            yield json.dumps(row, default=str, ensure_ascii=False).encode() + b"\n"


def _marked(value: Any, mark: Callable[[bytes], Any]) -> Any:
    """Hugging Face stores an image as its `bytes` and its `path`, of which either may be empty."""
    if isinstance(value, bytes):
        return mark(value)
    if isinstance(value, str) and _IN_CELL.match(value.lstrip("['\"")):
        return _IN_CELL.sub(lambda match: mark(_decoded(match[1].encode())), value)
    if isinstance(value, dict) and value.keys() == {"bytes", "path"}:
        return _marked(value["bytes"] or value["path"], mark)
    if isinstance(value, dict):
        return {key: _marked(child, mark) for key, child in value.items()}
    return [_marked(child, mark) for child in value] if isinstance(value, list) else value


def fetch(path: Path, places: Collection[Place]) -> Iterator[tuple[Place, bytes]]:
    """The images at these places, in one pass. One that the file no longer has is left out."""
    in_rows: dict[int, list[Place]] = defaultdict(list)
    with _as_bytes(path) as file:
        for place in sorted(places):
            if place.column is None:
                file.seek(place.start)
                yield place, _decoded(file.read(min(place.extent, _MOST_ENCODED_BYTES)))
            else:
                in_rows[place.start].append(place)
    if in_rows:
        yield from _from_parquet(path, in_rows)


def _from_parquet(path: Path, in_rows: dict[int, list[Place]]) -> Iterator[tuple[Place, bytes]]:
    with opened(path) as parquet:
        end = 0
        for group in range(parquet.num_row_groups):
            start, end = end, end + parquet.metadata.row_group(group).num_rows
            if not (wanted := [number for number in in_rows if start <= number < end]):
                continue
            columns = list({str(place.column) for number in wanted for place in in_rows[number]})
            for number, row in zip(range(start, max(wanted) + 1), _rows(parquet, group, columns), strict=False):
                for place in in_rows.get(number, ()):
                    images = _images_in(row.get(str(place.column)))
                    yield from ((place, image) for image in images[place.extent : place.extent + 1])


def _images_in(value: Any) -> list[bytes]:
    images: list[bytes] = []

    def keep(image: bytes) -> str:
        images.append(image)
        return ""

    _marked(value, keep)
    return images
