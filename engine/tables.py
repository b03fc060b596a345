"""trials.csv and blocks.csv: written from rows, and read back with their declared types."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from yoked.engine.step import Row
from yoked.stimuli.columns import Column, Value, number_text
from yoked.stimuli.errors import YokedError, quote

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


def _value(text: str, column: Column) -> Value:
    if not text:
        return None
    if column.type == "text":
        return text[1:] if text[0] == "'" and _FORMULA.match(text[1:]) else text
    if column.type == "bool":
        return bool(("0", "1").index(text))
    return int(text) if column.type == "int" else float(text)


def read_rows(
    path: Path, columns: Sequence[Column], mend: str = "`yoked resume` on the session writes it again from the journal."
) -> list[Row]:
    """Read a table that Yoked wrote."""
    try:
        reader = csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=""))
        names = [column.name for column in columns]
        if next(reader, None) != names:
            raise YokedError(f"{path}:1: the header is not the one that was written. {mend}")
        rows = []
        for cells in filter(any, reader):
            if len(cells) != len(names):
                raise YokedError(f"{path}:{reader.line_num}: found {len(cells)} cells, not {len(names)}. {mend}")
            row: Row = {}
            for text, column in zip(cells, columns, strict=True):
                try:
                    row[column.name] = _value(text, column)
                except ValueError:
                    where = f"{path}:{reader.line_num}: {column.name}"
                    raise YokedError(f"{where}: found {quote(text)}; expected {column.type}. {mend}") from None
            rows.append(row)
    except (OSError, UnicodeDecodeError, csv.Error) as error:
        raise YokedError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}. {mend}") from error
    return rows


def frame(rows: Iterable[Mapping[str, Value]], columns: Sequence[Column]) -> "pd.DataFrame":
    import pandas as pd

    rows = list(rows)
    return pd.DataFrame({c.name: pd.Series([row.get(c.name) for row in rows], dtype=_DTYPES[c.type]) for c in columns})
