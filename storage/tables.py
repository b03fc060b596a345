"""trials.csv and blocks.csv: written from rows, and read back with their declared types."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from yoked.core.columns import Column, Value, number_text
from yoked.core.errors import YokedError, quote
from yoked.engine.steps.base import Row

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet would run these as formulas, so they get a leading apostrophe, which reading removes.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)'*[=+\-@\t\r]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_DTYPES = {"text": "string", "int": "Int64", "float": "float64", "bool": "boolean"}


def cell(value: Value, column: Column) -> str:
    if value is None:
        return ""
    if column.type == "text":
        text = str(value)
        text = "'" + text if _FORMULA.match(text) else text
        return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
    if isinstance(value, str) or (column.type != "float" and value != int(value)):
        raise YokedError(f"The column {column.name} is declared as {column.type}, but was given {quote(value)}.")
    return number_text(value) if column.type == "float" else str(int(value))


def header(columns: Sequence[Column]) -> bytes:
    return (",".join(column.name for column in columns) + "\n").encode()


class Format:
    """Writes the rows of one table. The cells that every row shares are made once."""

    def __init__(self, columns: Sequence[Column], shared: Mapping[str, Value]) -> None:
        self._columns = {column.name: (index, column) for index, column in enumerate(columns)}
        self._cells = [cell(shared.get(column.name), column) for column in columns]

    def line(self, row: Mapping[str, Value]) -> bytes:
        cells = self._cells.copy()
        for name, value in row.items():
            if name not in self._columns:
                raise YokedError(f"A value was recorded for {quote(name)}, which is no declared column.")
            index, column = self._columns[name]
            cells[index] = cell(value, column)
        return (",".join(cells) + "\n").encode()


def plain_text(text: str) -> str:
    """A text cell, less the apostrophe that `cell` put before it."""
    return text[1:] if text[:1] == "'" and _FORMULA.match(text[1:]) else text


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


_READERS: dict[str, Callable[[str], Value]] = {
    "text": plain_text,
    "bool": {"0": False, "1": True}.__getitem__,
    "int": int,
    "float": _finite,
}
_MEND = "`yoked resume` on the session writes it again from the journal, and keeps this one beside it."


def read_cells(path: Path, columns: Sequence[Column], mend: str = _MEND) -> dict[str, list[Value]]:
    """Read a table that Yoked wrote, by column."""
    lines, rows = [], []
    try:
        reader = csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=""))
        if next(reader, None) != [column.name for column in columns]:
            raise YokedError(f"{path}:1: the header is not the one that was written. {mend}")
        for cells in filter(any, reader):
            if len(cells) != len(columns):
                raise YokedError(f"{path}:{reader.line_num}: found {len(cells)} cells, not {len(columns)}. {mend}")
            lines.append(reader.line_num)
            rows.append(cells)
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise YokedError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}. {mend}") from error
    table: dict[str, list[Value]] = {column.name: [] for column in columns}
    for column, texts in zip(columns, zip(*rows, strict=True), strict=False):
        values: dict[str, Value] = dict.fromkeys(texts)  # each distinct cell is read once
        for text in filter(None, values):
            try:
                values[text] = _READERS[column.type](text)
            except (ValueError, KeyError):
                where = f"{path}:{lines[texts.index(text)]}: {column.name}"
                raise YokedError(f"{where}: found {quote(text)}; expected {column.type}. {mend}") from None
        table[column.name] = list(map(values.__getitem__, texts))
    return table


def read_rows(path: Path, columns: Sequence[Column], mend: str = _MEND) -> list[Row]:
    """Read a table that Yoked wrote, by row."""
    table = read_cells(path, columns, mend)
    return [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]


def series(values: Sequence[Value], column: Column) -> "pd.Series[Any]":
    import pandas as pd

    return pd.Series(values, dtype=_DTYPES[column.type])


def frame(rows: Iterable[Mapping[str, Value]], columns: Sequence[Column]) -> "pd.DataFrame":
    import pandas as pd

    rows = list(rows)
    return pd.DataFrame({column.name: series([row.get(column.name) for row in rows], column) for column in columns})
