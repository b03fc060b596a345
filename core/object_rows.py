"""Tables whose rows are objects: JSON, JSON Lines and Parquet. A list or an object in a cell stays JSON."""

import ast
import io
import json
import re
import warnings
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any

from yoked.core.columns import number_text
from yoked.core.errors import InputError, quote
from yoked.core.table_cells import MAX_CELLS, MAX_UNPACKED_BYTES, Rows, Unreadable, cell_text, column_name

JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_BLANK = re.compile(r"\s*")
_PYTHON_TEXT = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_NO_CHARACTER = re.compile("[\0\ud800-\udfff]")
_ROWS_AT_ONCE = 64


def json_rows(path: Path, text: str, most_rows: int, most_columns: int) -> Rows:
    """Objects, or lists of them, one after another: JSON Lines, jsPsych's JSON, or several of those joined."""
    objects: list[dict[str, Any]] = []
    for entry in _json_entries(path, text):
        if not isinstance(entry, dict):
            raise InputError(f"{path}, row {len(objects) + 1}: found {quote(entry)}; expected an object with keys")
        objects.append(entry)
        _check_size(path, len(objects), most_rows, "rows")
    keys = list(dict.fromkeys(key for entry in objects for key in entry))
    _check_size(path, len(keys), most_columns, "columns")
    _check_size(path, len(keys) * len(objects), MAX_CELLS, "cells, empty ones included")
    return _rows(keys, objects)


def _json_entries(path: Path, text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (start := next(_BLANK.finditer(text, end)).end()) < len(text):
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line = getattr(error, "lineno", text.count("\n", 0, start) + 1)
            cause = getattr(error, "msg", "a value is too long or nested too deeply")
            raise InputError(f"{path}:{line}: this is not valid JSON: {cause}") from error
        if isinstance(value, dict) and value.keys() == {"trials"}:  # jsPsych's whole collection
            value = value["trials"]
        yield from value if isinstance(value, list) else [value]


def parquet_rows(path: Path, data: bytes, most_rows: int, most_columns: int) -> Rows:
    import pyarrow as pa
    import pyarrow.parquet as pq

    too_large = f"{path}: the table unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB"
    try:
        file = pq.ParquetFile(io.BytesIO(data))
        keys = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        _check_size(path, file.metadata.num_rows, most_rows, "rows")
        _check_size(path, len(keys), most_columns, "columns")
        _check_size(path, len(keys) * file.metadata.num_rows, MAX_CELLS, "cells, empty ones included")
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_UNPACKED_BYTES:
            raise InputError(too_large)
        objects: list[dict[str, Any]] = []
        size = 0
        for batch in file.iter_batches(_ROWS_AT_ONCE, columns=keys, use_threads=False):
            rows = batch.to_pylist()
            size += len(str(rows))  # a value that repeats is stored once, so the stated size is only the least
            if size > MAX_UNPACKED_BYTES:
                raise InputError(too_large)
            objects += rows
        return _rows(keys, objects)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: this is not a readable Parquet file. Download or save it again.") from error


def _check_size(path: Path, found: int, most: int, what: str) -> None:
    if found > most:
        raise InputError(f"{path}: the table has more than the limit of {most:,} {what}")


def _rows(keys: list[str], objects: Iterable[dict[str, Any]]) -> Rows:
    """The keys are row 0, so that the objects count from 1."""
    yield 0, [_NO_CHARACTER.sub("", key) for key in keys]
    for number, entry in enumerate(objects, 1):
        yield number, [_text(entry.get(key), number, key) for key in keys]


def _text(value: Any, row: int, key: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return number_text(value)
    place = f"row {row}, {key[:60]!a}"
    try:
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict | bytes) else str(value)
    except (TypeError, RecursionError):
        return Unreadable.because(f"{place}: the cell holds binary data. Save an image as a file, and give its name.")
    if _NO_CHARACTER.search(text):
        return Unreadable.because(f"{place}: an escape here names no character")
    return cell_text(text.replace("\r\n", "\n").replace("\r", "\n"), place)


def parsed(cell: str) -> Any:
    """The list or object that a cell spells: in JSON, or as Python or NumPy prints texts. None if it spells none."""
    if cell[:1] not in ("[", "{"):
        return None
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        if not re.fullmatch(rf"\[\s*(?:{_PYTHON_TEXT}\s*+,?\s*+)++\]", cell):
            return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return [ast.literal_eval(text) for text in re.findall(_PYTHON_TEXT, cell)]
    except (ValueError, SyntaxError):
        return None


def entries(cell: str) -> list[str] | None:
    """The entries of a cell that spells a list, each as a cell."""
    value = parsed(cell)
    return [_text(entry, 0, "") for entry in value] if isinstance(value, list) else None


def field(cell: str, name: str, row: int) -> str:
    """What an object in a cell has under a key, or a path of keys, whose column name is `name`."""
    return _text(_under(parsed(cell), name), row, name)


def _under(value: Any, name: str) -> Any:
    if isinstance(value, list):
        found = [_under(entry, name) for entry in value if isinstance(entry, dict)]
        return found if any(entry is not None for entry in found) else None
    if not isinstance(value, dict):
        return None
    children = {column_name(key): child for key, child in value.items()}
    if name in children:
        return children[name]
    key = parent_of(name, children)
    return _under(children[key], name.removeprefix(f"{key}_")) if key else None


def parent_of(name: str, columns: Container[str]) -> str | None:
    """The column in whose objects a field such as `response_q0` would lie."""
    parents = (name[:end] for end in reversed(range(1, len(name))) if name[end] == "_")
    return next((parent for parent in parents if parent in columns), None)


def lone_value(cell: str) -> str:
    """The one value of a cell such as {"Q0": 3}, or else the cell."""
    value = parsed(cell)
    if isinstance(value, dict) and len(value) == 1:
        return _text(next(iter(value.values())), 0, "")
    return cell
