"""Reading a table of text cells from a CSV, xlsx, JSON or Parquet file, as people really save them."""

import contextlib
import re
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property
from itertools import compress, zip_longest
from pathlib import Path

from yoked.core.errors import InputError, no_such, quote
from yoked.core.text_files import SAVE_AS_UTF8, decode, read_bytes
from yoked.tables import delimited, foreign, headers, objects, parquet
from yoked.tables.cells import LEFTOVER_RETURN, MAX_CELLS, SPACE, Rows, Unreadable, check_size, column_name
from yoked.tables.headers import HEADER_WITHIN, Start
from yoked.tables.values import NumberReader, decimal_marks, number_reader

MAX_TABLE_BYTES = 20_000_000
MAX_ROWS = 20_000
MAX_COLUMNS = 200
_MOST_SHARED_CELLS = 100_000
GRID_ENDINGS, _OBJECT_ENDINGS = (".csv", ".tsv", ".xlsx"), (".json", ".jsonl", ".ndjson", ".parquet")
_TEXT_ENDINGS = (".txt", ".dat")
_END_MARKS = ("END OF FILE", "```")
"""Gorilla's, and that of a table which was copied from a page."""
_QUOTED_START = re.compile(rb'"[^\n]*"\n"')


class NoHeader(InputError):
    """No row of a file names the columns that are needed."""


class Skipped(Enum):
    """Why a row of a file is not among a sheet's rows."""

    HEADER = "header"
    ABOVE = "above the header"
    BLANK = "blank"
    HEADER_AGAIN = "header again"
    MARGIN = "margin note"
    LABELS = "labels"
    END = "end mark"
    OTHER_PART = "other component"


@dataclass(frozen=True)
class Reading:
    """How to read a table, beyond what its bytes show."""

    sheet: str | None = None
    """A workbook's sheet, or the key under which JSON has its rows."""
    encoding: str | None = None
    """That of a file that is not Unicode."""
    encoding_mend: str = SAVE_AS_UTF8
    """How the user names another encoding."""
    header: bool = True
    """Without one, the columns are named column_1, column_2 and so on."""
    positions: Collection[int] = ()
    """The columns, from 1, that are asked for by position and so need no name."""
    used: Callable[[str], bool] = lambda column: True
    """An unreadable cell in any other column does no harm."""
    quotes: delimited.Quotes = "paired"
    spaces: bool = False
    """Whether a cell of one space stays as it is."""
    margins: bool = False
    """Whether a cell outside the named columns is left out with a note. Otherwise it is refused."""
    uneven: bool = False
    """Whether rows that are parted by spaces, under no header, may differ in length."""
    most_columns: int = MAX_COLUMNS
    content: bytes | None = None
    """What to read in the file's place, such as its copy with no images inside."""


@dataclass(frozen=True)
class Sheet:
    path: Path
    columns: tuple[str, ...]
    """The header, in lower case and with _ between words."""
    rows: Sequence[tuple[int, dict[str, str]]]
    """Each row that is not blank, with its number in the file."""
    separator: str
    """Empty unless the file is a text table."""
    header: tuple[str, ...] = ()
    """As it is spelled, with every position."""
    skipped: Mapping[Skipped, int] = field(default_factory=dict)
    """With `rows`, these are all the rows of the file up to its last filled one."""
    notes: tuple[str, ...] = ()
    """What was assumed or left out."""
    shown_numbers: Mapping[str, float] = field(default_factory=dict)
    """The values behind a workbook's cells such as 1/2 and $5.00."""
    found: Mapping[str, str] = field(default_factory=dict)
    """Which of `columns` a map means by each of its own spellings."""

    @cached_property
    def _has_decimal_comma(self) -> bool:
        return "," in decimal_marks(cell for _, row in self.rows for cell in row.values() if "," in cell)

    def number_reader(self, column: Iterable[str] = ()) -> NumberReader:
        """For the cells of one column."""
        read = number_reader(column, lambda: self._has_decimal_comma)
        return lambda cell: self.shown_numbers[cell] if cell in self.shown_numbers else read(cell)

    def number(self, cell: str) -> float | None:
        """For a cell that is read by itself."""
        return self.number_reader()(cell)

    def name_of(self, column: str) -> str:
        return self.found.get(column) or column_name(column)

    def name_at(self, position: int) -> str:
        """The name of a column that was asked for by its position, from 1."""
        return _name(self.header[position - 1] if position <= len(self.header) else "", position)

    def with_fields(self, names: Iterable[str]) -> "Sheet":
        """Add each of these columns that is a field of the objects in another, as response_q0 is of {"Q0": 3}."""
        added = []
        for name in names:
            if name in self.columns or not (parent := objects.parent_of(name, self.columns)):
                continue
            _refuse_unreadable(self.path, (row[parent] for _, row in self.rows))
            cells = [objects.field(row[parent], name.removeprefix(f"{parent}_"), at) for at, row in self.rows]
            if any(cells):
                _refuse_unreadable(self.path, cells)
                added.append(name)
                for (_, row), cell in zip(self.rows, cells, strict=True):
                    row[name] = cell
        return replace(self, columns=(*self.columns, *added))


def tables_in(folder: Path, but: Sequence[Path] = ()) -> tuple[list[Path], list[Path]]:
    """A folder's tables, and what else it holds.

    JSON and Parquet count only where there is no CSV or xlsx file, and plain text only where there is none of these.
    """
    entries = [path for path in folder.iterdir() if not path.name.lower().startswith((".", "~$", "readme.txt"))]
    entries = [path for path in entries if not (path.exists() and any(map(path.samefile, but)))]
    entries.sort(key=lambda path: path.name)  # paths themselves sort otherwise on Windows
    known = GRID_ENDINGS + _OBJECT_ENDINGS + _TEXT_ENDINGS
    for endings in (GRID_ENDINGS, _OBJECT_ENDINGS, _TEXT_ENDINGS):
        if tables := {path: None for path in entries if path.suffix.lower() in endings and path.is_file()}:
            others = [path for path in entries if path.is_dir() or path.suffix.lower() in known]
            return list(tables), [path for path in others if path not in tables]
    for path in filter(Path.is_file, entries):
        with contextlib.suppress(OSError), path.open("rb") as file:
            foreign.refuse_foreign(path, file.read(foreign.HEAD_BYTES))
    raise InputError(f"{folder}: there is no {', '.join(known)} file in this folder")


def read_sheet(
    path: Path,
    is_header: Callable[[set[str]], bool],
    needs: str,
    how: Reading | None = None,
    limits: tuple[int, int] = (MAX_TABLE_BYTES, MAX_ROWS),
) -> Sheet:
    """Read the table under the first row that `is_header` accepts. `needs` says what that takes.

    `limits` are the most bytes and rows.
    """
    how = how or Reading()
    file = _File(path, how, limits)
    if not how.header and file.has_keys:
        raise InputError(f"{path}: this file always names its columns, so take `header: false` out")
    starts = _starts(file, is_header, how.header)
    if not starts and not how.header:
        raise InputError(f"{path}: there is no row of two or more cells")
    if not starts:
        raise NoHeader(f"{path}: no header was found in the first {HEADER_WITHIN} rows. It needs {needs}.")
    if len(starts) > 1 and not file.is_text:
        parts = "keys" if file.has_keys else "sheets"
        raise InputError(f"{path}: the {parts} {quote(', '.join(starts))} all hold a table. Name one with `sheet`.")
    name = max(starts, key=lambda name: starts[name].fit)
    start = starts[name]
    if how.header and not file.has_keys:
        if file.is_text and headers.has_row_names(start, name, file.is_quoted):
            start.header = ["", *start.header]
        start.labels = headers.qualtrics_labels(start)
    return _Table(file, how, start, name if file.is_text else "").sheet(limits[1])


def _starts(file: "_File", is_header: Callable[[set[str]], bool], has_header: bool) -> dict[str, Start]:
    """Where the table begins, for each way of reading the file that finds it."""

    def found_in(readings: Mapping[str, Rows]) -> dict[str, Start]:
        if has_header:
            found = {name: headers.under_header(rows, is_header, file.is_text) for name, rows in readings.items()}
        else:
            found = {name: headers.from_first_row(rows, file.is_text) for name, rows in readings.items()}
        return {name: start for name, start in found.items() if start}

    starts = found_in(file.readings)
    if not file.is_text:
        return starts or found_in(file.last_resorts())
    if (starts and has_header) or not (spaced := found_in(file.last_resorts()).get(SPACE)):
        return starts
    if has_header:
        return {SPACE: spaced} if headers.is_even(spaced) else {}
    is_as_even = all(spaced.fit[0] >= start.fit[0] for start in starts.values())
    if not starts or (is_as_even and not headers.has_other_separators(spaced)):
        return {SPACE: spaced}
    return starts


class _File:
    """The ways in which a file may hold a table: one for each separator, or for each sheet."""

    def __init__(self, path: Path, how: Reading, limits: tuple[int, int]) -> None:
        self.path = path
        self.readings: dict[str, Rows]
        self.last_resorts: Callable[[], Mapping[str, Rows]] = dict
        """Cells between spaces, or the rows under a key of JSON, for where no other reading has the table."""
        self.notes: tuple[str, ...] = ()
        self.shown_numbers: dict[str, float] = {}
        self.is_text = self.has_keys = self.is_quoted = False
        data = how.content or read_bytes(path, limits[0])
        foreign.refuse_foreign(path, data)
        if data.startswith(b"PK\x03\x04"):
            from yoked.tables.workbooks import Workbook

            book = Workbook(path, data)
            self.readings, self.shown_numbers = book.sheets(how.sheet), book.numbers
        elif data.startswith(b"PAR1\x15"):
            self.readings, self.has_keys = {"": parquet.parquet_rows(path, data, limits[1], how.most_columns)}, True
        else:
            self._read_text(data, how, limits[1])

    def _read_text(self, data: bytes, how: Reading, most_rows: int) -> None:
        decoded = decode(self.path, data, how.encoding, how.encoding_mend)
        self.notes = decoded.notes
        is_named_json = self.path.suffix.lower() in _OBJECT_ENDINGS and "{" in decoded.text
        if is_named_json or objects.JSON_START.match(decoded.text):
            self._read_json(objects.Json(self.path, decoded.text, most_rows, how.most_columns), how.sheet)
            return
        # Four readers can share bytes, but each would copy a text.
        data = decoded.text.replace(LEFTOVER_RETURN, "\n").encode(errors="replace")
        self.readings = {
            mark: delimited.read_rows(self.path, data, mark, how.quotes, how.spaces) for mark in delimited.SEPARATORS
        }
        self.last_resorts = lambda: {SPACE: delimited.rows_between_spaces(self.path, data)}
        self.is_text, self.is_quoted = True, bool(_QUOTED_START.match(data))

    def _read_json(self, json: objects.Json, key: str | None) -> None:
        self.has_keys = True
        if key is None or not (by_key := json.rows_by_key()):
            self.readings, self.last_resorts = {"": json.rows()}, json.rows_by_key
        elif key in by_key:
            self.readings = {key: by_key[key]}
        else:
            raise InputError(f"{self.path}: {no_such('key with rows', key, by_key)}")


def _name(cell: str, position: int) -> str:
    return column_name(cell) or f"column_{position}"


def uneven_row(path: Path, number: int, found: int, expected: int) -> InputError:
    return InputError(
        f"{path}, row {number}: found {found} cells between spaces, not {expected}, so it is not clear which is which. "
        "Put quotes around a cell that holds a space, and write NA for an empty one."
    )


def _refuse_unreadable(path: Path, cells: Iterable[str]) -> None:
    for cell in cells:
        if isinstance(cell, Unreadable):
            raise InputError(f"{path}, {cell.reason}")


class _Table:
    """Sorts the rows of a file into those of the table and the rest."""

    def __init__(self, file: _File, how: Reading, start: Start, separator: str) -> None:
        self._file, self._how, self._start, self._path = file, how, start, file.path
        self._separator, self._width = separator, len(start.header)
        _refuse_unreadable(self._path, start.header)
        self._names = [cell and column_name(cell) for cell in start.header]
        for position in how.positions:
            if position <= len(self._names):
                self._names[position - 1] = _name(start.header[position - 1], position)
        for name, count in Counter(filter(None, self._names)).items():
            if count > 1:
                raise InputError(f"{self._path}, row {start.number}: the column {quote(name)} appears {count} times")
        self._columns = list(filter(None, self._names))
        self._check_width(start.number, len(self._columns))
        has_header = how.header and not file.has_keys
        self._skipped = Counter({Skipped.HEADER: int(has_header), Skipped.ABOVE: start.number - has_header})
        self._margin_cells: Counter[int] = Counter()
        self._first_in_margin: dict[int, tuple[int, str]] = {}

    def _check_width(self, row: int, width: int) -> None:
        if width > self._how.most_columns:
            limit = f"the limit of {self._how.most_columns:,} columns"
            raise InputError(f"{self._path}, row {row}: the table has more than {limit}")

    def sheet(self, most_rows: int) -> Sheet:
        rows: deque[tuple[int, tuple[str, ...]]] = deque()
        known: dict[str, str] = {}  # most cells repeat, and equal ones can be one object
        last = self._start.number
        for number, cells in self._start.body:
            if SPACE in cells and not (self._how.spaces and any(map(str.strip, cells))):
                cells = ["" if cell == SPACE else cell for cell in cells]
            if not any(cells):
                continue
            if number > last + 1:
                self._skipped[Skipped.BLANK] += number - last - 1
            last = number
            if not (own := self._own_cells(number, cells)):
                continue
            check_size(self._path, len(rows) + 1, most_rows, "rows")
            check_size(self._path, (len(rows) + 1) * len(self._columns), MAX_CELLS, "cells, empty ones included")
            if len(known) > _MOST_SHARED_CELLS:
                known.clear()
            rows.append((number, tuple(map(known.setdefault, own, own))))
        notes = (*self._file.notes, *self._margin_notes(len(rows)))
        # Short rows are filled up only now, so that a table past a limit has cost no more than its bytes.
        listed = (rows.popleft() for _ in range(len(rows)))
        filled = [(number, dict(zip_longest(self._columns, cells, fillvalue=""))) for number, cells in listed]
        columns, header = tuple(self._columns), tuple(self._start.header)
        skipped, shown = +self._skipped, self._file.shown_numbers
        return Sheet(self._path, columns, filled, self._separator, header, skipped, notes, shown)

    def _own_cells(self, number: int, cells: list[str]) -> list[str] | None:
        """The cells of the table's columns, or None if the row is not one of its rows."""
        if cells == self._start.header and not self._file.has_keys:
            self._skipped[Skipped.HEADER_AGAIN] += 1
            return None
        if cells in self._start.labels:
            self._skipped[Skipped.LABELS] += 1
            return None
        if cells[0] in _END_MARKS and not any(cells[1:]):
            self._skipped[Skipped.END] += 1
            return None
        if self._separator == SPACE and not self._how.uneven:
            self._width = self._width or len(cells)
            if len(cells) != self._width:
                raise uneven_row(self._path, number, len(cells), self._width)
        if not self._how.header:
            width = max(compress(range(len(cells)), cells)) + 1
            self._check_width(number, width)
            self._columns += (_name("", position) for position in range(len(self._columns) + 1, width + 1))
            cells = cells[:width]
        elif len(cells) > len(self._names) or len(self._columns) < len(self._names):
            cells = self._named(number, cells)
            if not any(cells):
                self._skipped[Skipped.MARGIN] += 1
                return None
        if not self._file.is_text and Unreadable in map(type, cells):
            _refuse_unreadable(self._path, compress(cells, map(self._how.used, self._columns)))
        return cells

    def _named(self, number: int, cells: list[str]) -> list[str]:
        names = self._names
        # In a text table, a row that is longer than the header has had its cells pushed along by a separator.
        may_have_notes = self._how.margins and (not self._file.is_text or len(cells) <= len(names))
        for index in compress(range(len(cells)), cells):
            # pandas and R write their row numbers into a first column with no name.
            is_row_number = index == 0 and cells[0].isdigit()
            if (index < len(names) and names[index]) or is_row_number or cells[index] == SPACE:
                continue
            if not may_have_notes:
                raise self._unnamed(number, index, cells[index])
            self._margin_cells[index] += 1
            self._first_in_margin.setdefault(index, (number, cells[index]))
        return list(compress(cells, names))

    def _unnamed(self, number: int, index: int, cell: str) -> InputError:
        return InputError(
            f"{self._path}, row {number}: {quote(cell)} stands in column {index + 1}, which has no name. "
            "Name the column, or put quotes around a cell that holds the separator."
        )

    def _margin_notes(self, rows: int) -> list[str]:
        if not self._margin_cells:
            return []
        for index, count in self._margin_cells.items():
            number, cell = self._first_in_margin[index]
            is_row_name = index == 0 or cell in ("0", "1")
            if count > 1 and count >= rows and not is_row_name:  # no notes, but a column whose name is lost
                raise self._unnamed(number, index, cell)
        index, (number, cell) = next(iter(self._first_in_margin.items()))
        count = self._margin_cells.total()
        others = f", and {count - 1:,} more such cells" if count > 1 else ""
        place = f"row {number} and column {index + 1} of {self._path.name}"
        return [f"Left out as a note in the margin: {quote(cell)} in {place}, which has no name{others}."]
