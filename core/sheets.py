"""Reading a table of text cells from a CSV or xlsx file, as people really save them."""

import contextlib
import csv
import datetime
import io
import re
import warnings
import zipfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, zip_longest
from pathlib import Path

from yoked.core.columns import number_text
from yoked.core.errors import InputError, no_such, quote
from yoked.core.text_files import decode, read_bytes

MAX_TABLE_BYTES = 20_000_000
MAX_ROWS = 20_000
MAX_COLUMNS = 200
MAX_CELLS = 50_000_000
MAX_CELL_CHARACTERS = 131_072  # the csv module's own, which can be changed only for the whole process
MAX_UNPACKED_BYTES = 200_000_000
MAX_EXPANSION = 100
"""How many times its size a workbook may unpack to, past `FREELY_UNPACKED_BYTES`."""
FREELY_UNPACKED_BYTES = 10_000_000
HEADER_WITHIN = 50
_LAST_EXCEL_ROW = 1_048_576
_MOST_SHARED_CELLS = 100_000
_SEPARATORS = (",", ";", "\t", "|")
_Rows = Iterable[tuple[int, list[str]]]
"""Rows with their numbers. Empty ones may be left out."""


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
        readings = _workbook(path, data, sheet)
    else:
        data = decode(path, data).encode()  # four readers can share bytes, but each would copy a text
        readings = {mark: _delimited(path, data, mark) for mark in _SEPARATORS}

    found = {}
    for name, rows in readings.items():
        # With the wrong separator, quotes look stray.
        with contextlib.suppress(InputError) if name in _SEPARATORS else contextlib.nullcontext():
            for number, cells in rows:
                if number > HEADER_WITHIN:
                    break
                if is_header({column_name(cell) for cell in set(cells)}):
                    found[name] = (number, cells, rows, name)
                    break
    if not found:
        raise InputError(f"{path}: no header was found in the first {HEADER_WITHIN} rows. It needs {needs}.")
    if len(found) > 1 and start == b"PK\x03\x04":
        raise InputError(f"{path}: the sheets {quote(', '.join(found))} all hold a table. Name one with `sheet`.")
    return _table(path, limits[1], most_columns, *max(found.values(), key=lambda reading: len(reading[1])))


def _table(
    path: Path, most_rows: int, most_columns: int, header_row: int, header: list[str], body: _Rows, separator: str
) -> Sheet:
    names = [cell and column_name(cell) for cell in header]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(f"{path}, row {header_row}: the column {quote(name)} appears {count} times")
    if sum(map(bool, names)) > most_columns:
        raise InputError(f"{path}, row {header_row}: the table has more than the limit of {most_columns:,} columns")
    columns = tuple(filter(None, names))
    rows: deque[tuple[int, tuple[str, ...]]] = deque()
    known: dict[str, str] = {}  # most cells repeat, and equal ones can be one object
    for number, cells in body:
        if not any(cells) or cells == header:
            continue
        if len(cells) > len(names) or len(columns) < len(names):
            cells = _named(f"{path}, row {number}", names, cells)
        if len(rows) == most_rows:
            raise InputError(f"{path}: the table has more than the limit of {most_rows:,} rows")
        if (len(rows) + 1) * len(columns) > MAX_CELLS:
            raise InputError(f"{path}: the table has more than the limit of {MAX_CELLS:,} cells, empty ones included")
        if len(known) > _MOST_SHARED_CELLS:
            known.clear()
        rows.append((number, tuple(map(known.setdefault, cells, cells))))
    # Short rows are filled up only now, so that a table past a limit has cost no more than its bytes.
    listed = (rows.popleft() for _ in range(len(rows)))
    filled = [(number, dict(zip_longest(columns, cells, fillvalue=""))) for number, cells in listed]
    return Sheet(path, columns, filled, separator)


def _named(where: str, names: list[str], cells: list[str]) -> list[str]:
    """The cells of the columns that have a name. The others must be empty."""
    for index in compress(range(len(cells)), cells):
        # pandas and R write their row numbers into a first column with no name.
        if (index >= len(names) or not names[index]) and not (index == 0 and cells[0].isdigit()):
            raise InputError(
                f"{where}: {quote(cells[index])} stands in column {index + 1}, which has no name. "
                "Name the column, or put quotes around a cell that holds the separator."
            )
    return list(compress(cells, names))


def _delimited(path: Path, data: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="\n")
    # Strictly, since otherwise two stray quotes would silently join the rows between them.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if any(cells):
                yield number, list(map(str.strip, cells))
    except csv.Error as error:
        cause = "a cell starts with a quote and does not end with one"
        if "limit" in str(error):
            longer = f"a cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters"
            raise InputError(f"{path}, row {number + 1}: {longer}, or a quote is never closed") from error
        raise InputError(
            f'{path}, row {number + 1}: {cause}. Put quotes around the whole cell, and write "" for each within.'
        ) from error


def _workbook(path: Path, data: bytes, wanted: str | None) -> dict[str, Iterator[tuple[int, list[str]]]]:
    import openpyxl

    try:
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > min(max(MAX_EXPANSION * len(data), FREELY_UNPACKED_BYTES), MAX_UNPACKED_BYTES):
            raise InputError(
                f"{path}: the workbook unpacks to {unpacked / 10**6:,.0f} MB; the limit is {MAX_EXPANSION} times its "
                f"size, and {MAX_UNPACKED_BYTES // 10**6} MB. Save the table as CSV."
            )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets its parsers' own errors through
        raise InputError(f"{path}: this is not a readable xlsx workbook. Save it again as xlsx or CSV.") from error
    if wanted is not None and wanted not in book.sheetnames:
        raise InputError(f"{path}: {no_such('sheet', wanted, book.sheetnames)}")

    def rows(name: str) -> Iterator[tuple[int, list[str]]]:
        try:
            book[name].reset_dimensions()  # some writers state a wrong size, which would cut rows off
            spanned = 0
            for number, cells in enumerate(book[name].iter_rows(), 1):
                spanned += len(cells)
                if spanned > MAX_CELLS or number > _LAST_EXCEL_ROW:
                    raise InputError(
                        f"{path}: the sheet {quote(name)} spans more than the limit of {MAX_CELLS:,} cells or "
                        f"{_LAST_EXCEL_ROW:,} rows. Delete the empty rows and columns around the table."
                    )
                if cells:
                    yield number, ["" if cell.value is None else _cell_text(path, cell) for cell in cells]
        except (InputError, MemoryError):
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
    if len(str(value)) > MAX_CELL_CHARACTERS:
        raise InputError(f"{where}: the cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters")
    return str(value).strip()


def read_number(cell: str) -> float | None:
    """A number with a decimal point or comma. None if it is none, or could be a thousands group."""
    text = cell.replace("−", "-")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        return None
    if re.fullmatch(r"[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?", text):
        return float(text.replace(",", "."))
    return None
