"""Reading a table of text cells from a CSV or xlsx file, as people really save them."""

import contextlib
import csv
import datetime
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from yoked.stimuli.columns import number_text
from yoked.stimuli.errors import InputError, no_such, quote
from yoked.stimuli.text_files import read_bytes, read_text

MAX_TABLE_BYTES = 20_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_ROWS = 20_000
MAX_COLUMNS = 200
_HEADER_WITHIN = 50
_SEPARATORS = (",", ";", "\t", "|")
_Rows = Iterable[tuple[int, list[str]]]


@dataclass(frozen=True)
class Sheet:
    path: Path
    columns: tuple[str, ...]
    """The header, in lower case and with _ between words."""
    rows: Sequence[tuple[int, dict[str, str]]]
    """Each row that is not blank, with its number in the file."""
    separator: str
    """Or the name of a workbook's sheet."""

    @cached_property
    def _decimal_comma(self) -> bool:
        """Whether some cell has a comma that can only be a decimal one."""
        return any("," in cell and read_number(cell) is not None for _, row in self.rows for cell in row.values())

    def number(self, cell: str) -> float | None:
        """As `read_number`, but the other cells settle what 1,234 means, and make 1.234 doubtful."""
        if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", cell) and self._decimal_comma:
            return float(cell.replace(",", ".")) if "," in cell else None
        return read_number(cell)


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")


def read_sheet(
    path: Path,
    is_header: Callable[[set[str]], bool],
    needs: str,
    sheet: str | None = None,
    limits: tuple[int, int] = (MAX_TABLE_BYTES, MAX_ROWS),
    most_columns: int = MAX_COLUMNS,
) -> Sheet:
    """Read the table under the first row that `is_header` accepts. `needs` says what that takes.

    `limits` are the most bytes and rows.
    """
    data = read_bytes(path, limits[0])
    start = data[:4]
    if start == b"\xd0\xcf\x11\xe0":
        raise InputError(f"{path}: this is an old or encrypted Excel file. Save it as xlsx or CSV.")
    if start == b"PK\x03\x04":
        readings = _workbook(path, io.BytesIO(data), sheet)
    else:
        text = read_text(path, limits[0])
        readings = {mark: _delimited(path, text, mark) for mark in _SEPARATORS}

    found = {}
    for name, rows in readings.items():
        # With the wrong separator, quotes look stray.
        with contextlib.suppress(InputError) if name in _SEPARATORS else contextlib.nullcontext():
            for number, cells in rows:
                if is_header({column_name(cell) for cell in cells}):
                    found[name] = (number, cells, rows, name)
                if name in found or number > _HEADER_WITHIN:
                    break
    if not found:
        raise InputError(f"{path}: no header was found in the first {_HEADER_WITHIN} rows. It needs {needs}.")
    if len(found) > 1 and start == b"PK\x03\x04":
        raise InputError(f"{path}: the sheets {quote(', '.join(found))} all hold a table. Name one with `sheet`.")
    return _table(path, limits[1], most_columns, *max(found.values(), key=lambda reading: len(reading[1])))


def _table(
    path: Path, most_rows: int, most_columns: int, header_row: int, header: list[str], body: _Rows, separator: str
) -> Sheet:
    names = [column_name(cell) for cell in header]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{path}, row {header_row}: the column {quote(name)} appears {count} times")
    if sum(map(bool, names)) > most_columns:
        raise InputError(f"{path}, row {header_row}: the table has more than the limit of {most_columns} columns")
    named = [(index, name) for index, name in enumerate(names) if name]
    unnamed = [index for index, name in enumerate(names) if not name]
    rows: list[tuple[int, dict[str, str]]] = []
    for number, cells in body:
        if not any(cells) or cells == header:
            continue
        for index in (*unnamed[: len(cells)], *range(len(names), len(cells))):
            cell = cells[index] if index < len(cells) else ""
            # pandas and R write their row numbers into a first column with no name.
            if cell and not (index == 0 and cell.isdigit()):
                raise InputError(
                    f"{path}, row {number}: {quote(cell)} stands in column {index + 1}, which has no name. "
                    "Name the column, or put quotes around a cell that holds the separator."
                )
        if len(rows) == most_rows:
            raise InputError(f"{path}: the table has more than the limit of {most_rows:,} rows")
        rows.append((number, {name: cells[index] if index < len(cells) else "" for index, name in named}))
    return Sheet(path, tuple(name for _, name in named), rows, separator)


def _delimited(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    # Strictly, since otherwise two stray quotes would silently join the rows between them.
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t", strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [cell.strip() for cell in cells]
    except csv.Error as error:
        cause = (
            "a cell is too long" if "limit" in str(error) else "a cell starts with a quote and does not end with one"
        )
        raise InputError(
            f'{path}, row {number + 1}: {cause}. Put quotes around the whole cell, and write "" for each within.'
        ) from error


def _workbook(path: Path, data: io.BytesIO, wanted: str | None) -> dict[str, Iterator[tuple[int, list[str]]]]:
    import openpyxl

    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(data).infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"{path}: the workbook unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**6} MB")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(data, read_only=True, data_only=True)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets its parsers' own errors through
        raise InputError(f"{path}: this is not a readable xlsx workbook. Save it again as xlsx or CSV.") from error
    if wanted is not None and wanted not in book.sheetnames:
        raise InputError(f"{path}: {no_such('sheet', wanted, book.sheetnames)}")

    def rows(name: str) -> Iterator[tuple[int, list[str]]]:
        try:
            book[name].reset_dimensions()  # some writers state a wrong size, which would cut rows off
            for number, cells in enumerate(book[name].iter_rows(), 1):
                yield number, [_cell_text(path, cell) for cell in cells]
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{path}: the sheet {quote(name)} is damaged. Save it again.") from error

    return {sheet.title: rows(sheet.title) for sheet in book.worksheets if wanted in (None, sheet.title)}


def _cell_text(path: Path, cell: object) -> str:
    value = getattr(cell, "value", None)
    where = f"{path}, cell {getattr(cell, 'coordinate', '')}"
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        raise InputError(
            f"{where}: the spreadsheet holds this as a date or time ({value}), so what was typed is lost. "
            "Format the column as text and type it again."
        )
    if getattr(cell, "data_type", "") == "e":
        raise InputError(f"{where}: the cell holds the error {value}")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        form = getattr(cell, "number_format", "")
        if plain := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", form):  # as the cell shows it: 007, 2.50, 15%
            digits, decimals, percent = len(plain[1]), len(plain[2] or ""), plain[3]
            shown = value * 100 if percent else value
            if abs(round(shown, decimals) - shown) < 1e-9:
                return f"{shown:0{digits + decimals + bool(decimals)}.{decimals}f}{percent}"
        return str(value) if isinstance(value, int) else number_text(float(f"{value:.15g}"))
    return "" if value is None else str(value).strip()


def read_number(cell: str) -> float | None:
    """A number with a decimal point or comma. None if it is none, or could be a thousands group."""
    text = cell.replace("−", "-")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        return None
    if re.fullmatch(r"[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?", text):
        return float(text.replace(",", "."))
    return None
