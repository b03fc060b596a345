"""Tables whose rows are objects, as in JSON and JSON Lines. A list or an object in a cell stays JSON."""

import ast
import json
import re
import warnings
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yoked.core.columns import number_text
from yoked.core.errors import InputError, quote
from yoked.tables.cells import Rows, Unreadable, cell_text, check_shape, check_size, column_name

JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_BLANK = re.compile(r"\s*")
_PYTHON_TEXT = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_NO_CHARACTER = re.compile("[\0\ud800-\udfff]")
_MOST_KEYS_TRIED = 20


class Json:
    """Objects, or lists of them, one after another: JSON Lines, jsPsych's JSON, or several of those joined."""

    def __init__(self, path: Path, text: str, most_rows: int, most_columns: int) -> None:
        self._path, self._most_rows, self._most_columns = path, most_rows, most_columns
        self._objects: list[dict[str, Any]] = []
        for entry in _json_entries(path, text):
            if not isinstance(entry, dict):
                found = f"row {len(self._objects) + 1}: found {quote(entry)}"
                raise InputError(f"{path}, {found}; expected an object with keys")
            self._objects.append(entry)
            check_size(path, len(self._objects), most_rows, "rows")

    def rows(self) -> Rows:
        return self._rows(self._objects)

    def rows_by_key(self) -> dict[str, Rows]:
        """For each key that holds a list of objects, as `trials` does in {"subject": 1, "trials": […]}."""
        keys = {key: None for entry in self._objects for key, value in entry.items() if value and _is_table(value)}
        return {key: self._rows_under(key) for key in list(keys)[:_MOST_KEYS_TRIED]}

    def _rows_under(self, key: str) -> Rows:
        """What stands beside the list holds for each of its rows."""
        objects: list[dict[str, Any]] = []
        for entry in self._objects:
            beside = {
                name: _Cell(_text(value, len(objects) + 1, name))
                for name, value in entry.items()
                if not _is_table(value)
            }
            rows = entry[key] if _is_table(entry.get(key)) else [{}]
            check_shape(self._path, len(objects) + len(rows), len(beside), self._most_rows, self._most_columns)
            objects += (beside | row for row in rows)
        yield from self._rows(objects)

    def _rows(self, objects: list[dict[str, Any]]) -> Rows:
        keys = list(dict.fromkeys(key for entry in objects for key in entry))
        check_shape(self._path, len(objects), len(keys), self._most_rows, self._most_columns)
        return object_rows(keys, objects)


@dataclass(frozen=True)
class _Cell:
    """A value that many rows share, and that is spelled only once."""

    text: str


def _is_table(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(entry, dict) for entry in value)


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


def object_rows(keys: list[str], objects: Iterable[dict[str, Any]]) -> Rows:
    """The keys are row 0, so that the objects count from 1."""
    yield 0, [_NO_CHARACTER.sub("", key) for key in keys]
    for number, entry in enumerate(objects, 1):
        yield number, [_text(entry.get(key), number, key) for key in keys]


def _text(value: Any, row: int, key: str) -> str:
    if value is None:
        return ""
    if isinstance(value, _Cell):
        return value.text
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
    return cell_text(text, place)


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
