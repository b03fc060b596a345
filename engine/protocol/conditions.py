"""A table whose rows are the kinds of trial of a task."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from yoked.core.columns import Value, number_text
from yoked.core.errors import InputError, Problem, at_key, no_repeats, no_such, quote
from yoked.core.spec import Name, OneOrMore, Spec, Text, unset
from yoked.stimuli.image_files import locate
from yoked.tables.cells import column_name
from yoked.tables.sheets import MAX_TABLE_BYTES, NoHeader, Reading, Sheet, read_sheet
from yoked.tables.values import as_number, code, is_missing, read_number

MAX_ROWS = 10_000
MAX_WEIGHT = 10_000
MOST_VALUES_OF_A_FACTOR = 8
_COLUMN = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,39}")
_BUILDERS_ORDERS = {"sequential": "as-written", "random": "shuffled-rounds", "fullrandom": "shuffled"}
_LOGGED_AS_TYPED = re.compile(r"[+-]?0\d")


def _cell(value: Any) -> Any:
    """Every cell is kept as text, as a file would have it."""
    if isinstance(value, list | tuple):
        entries = (str(_cell(entry)) for entry in value)
        return "[" + ", ".join(f'"{entry}"' if re.search("^'|,|^$", entry) else entry for entry in entries) + "]"
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else value


def _under_header(rows: Any) -> Any:
    if not (isinstance(rows, list | tuple) and rows and isinstance(rows[0], list | tuple)):
        return rows
    header, *body = rows
    no_repeats(map(str, header), 0)
    for index, row in enumerate(body, 1):
        if not isinstance(row, list | tuple) or len(row) != len(header):
            raise Problem(f"expected a list of {len(header)} cells, one for each name in the first row", index)
    return [dict(zip(map(str, header), row, strict=True)) for row in body]


def _not_builders(order: Any) -> Any:
    if own := _BUILDERS_ORDERS.get(str(order).casefold()):
        raise Problem(f"PsychoPy's {quote(order)} is {quote(own)} here")
    return order


Order = Annotated[Literal["shuffled", "shuffled-rounds", "as-written"], BeforeValidator(_not_builders)]
Cells = dict[str, Annotated[Text, BeforeValidator(_cell, json_schema_input_type=Any)]]
Rows = Annotated[tuple[Cells, ...], BeforeValidator(_under_header, json_schema_input_type=list[Any])]


class Conditions(Spec):
    """A table with one row for each kind of trial. `{column}` in any key of the task stands for that row's cell."""

    short_form: ClassVar[dict[str, Any]] = {"anyOf": [{"type": "string"}, {"type": "array"}]}

    file: Name | None = Field(None, exclude_if=unset)
    """A CSV, xlsx, JSON or Parquet file, named from the protocol's folder. A session keeps its own copy of the rows."""
    rows: Rows = Field((), max_length=MAX_ROWS)
    """In place of a file: `{column: value}` for each row, or lists of cells under a list of names."""
    order: Order = "shuffled"
    """`shuffled` mixes all of a block's trials. With `shuffled-rounds`, each row comes before any comes again."""
    weight: Name | None = None
    """The column that says how often each row comes in a round: 0, 1, 2 and so on."""
    factors: Annotated[tuple[Name, ...], OneOrMore()] | None = None
    """The columns that the analysis compares. By default those with 2 to 8 values that are neither shown nor the
    right answer."""
    rename: dict[str, Name] = Field(default_factory=dict, exclude_if=unset)
    """`{name in the table: new name}`, such as for a column whose name Yoked's log has already."""
    where: dict[str, Annotated[tuple[str, ...], OneOrMore()]] = Field(default_factory=dict, exclude_if=unset)
    """Keeps only the rows that have this value, or one of a list, in each of these columns."""
    sheet: Name | None = Field(None, exclude_if=unset)
    """The sheet of a workbook, if several hold such a table."""
    encoding: Name | None = Field(None, exclude_if=unset)
    """That of a table that is not Unicode, such as `windows-1250`. By default Windows-1252."""
    read_from: Name | None = None
    """The file that the rows came from. Yoked fills it in."""
    row_numbers: tuple[int, ...] = Field((), exclude=True)
    """Their numbers in that file. Yoked fills it in."""
    read_notes: tuple[str, ...] = Field((), exclude=True)
    """What was assumed or left out in reading. Yoked fills it in."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        if isinstance(data, list | tuple):
            return {"rows": data}
        return {"file": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if not (self.file or self.rows) or (self.file and self.rows and not self.read_from):
            raise Problem("give either a `file` or `rows`")
        return self

    def read(self, folder: Path, wanted: Collection[str]) -> Self:
        """With its rows settled, so that it needs the file no more. The header has one of the `wanted` names."""
        found: dict[str, Any] = {}
        rows: Sequence[Mapping[str, str]] = self.rows
        numbers: Sequence[int] = self.row_numbers or range(1, len(rows) + 1)
        if self.file:
            named = list(filter(None, [*wanted, *self.rename, *self.where, *(self.factors or ()), self.weight]))
            sheet = self._sheet(locate(folder, self.file), named)
            rows, numbers = _rows_of(sheet, named), [number for number, _ in sheet.rows]
            found = {"read_from": self.file, "read_notes": sheet.notes}
        names = self._names(list(dict.fromkeys(name for row in rows for name in row)))
        renamed = [{new: row.get(old, "") for old, new in names.items()} for row in rows]
        kept = self._kept(renamed)
        found |= {"rows": tuple(renamed[at] for at in kept), "row_numbers": tuple(numbers[at] for at in kept)}
        settled = self.model_construct(**{key: getattr(self, key) for key in _KEPT_KEYS} | found)
        settled._check_columns()
        return settled

    def _sheet(self, path: Path, wanted: Collection[str]) -> Sheet:
        names = {_bare(name) for name in wanted if not name.isdecimal()}
        mend = "Save it as UTF-8, or name its encoding with `encoding`."
        how, limits = Reading(self.sheet, self.encoding, mend, margins=True), (MAX_TABLE_BYTES, MAX_ROWS)
        try:
            try:
                sheet = read_sheet(path, lambda found: not names.isdisjoint(map(_bare, found)), "", how, limits)
            except NoHeader:  # the caller then says which name is missing, and which there are
                sheet = read_sheet(path, any, "a row of names", how, limits)
        except InputError as error:
            raise Problem(str(error), "file") from error
        if not sheet.rows:
            raise Problem(f"{path}: there is no row under the header", "file")
        return sheet

    def _names(self, written: Sequence[str]) -> dict[str, str]:
        """The name of each column in the log."""
        for old in self.rename:
            if old not in written:
                raise Problem(no_such("column", old, written), "rename", old)
        names = {old: self.rename.get(old, old if _COLUMN.fullmatch(old) else column_name(old)) for old in written}
        for old, new in names.items():
            if not _COLUMN.fullmatch(new):
                raise Problem(
                    f"the column {quote(new or old)} needs a name of up to 40 letters, digits, _ and -, that starts "
                    f"with a letter. Give it one with `rename: {{{quote(old)}: NAME}}`."
                )
        no_repeats(names.values(), "rename")
        return names

    def _kept(self, rows: Sequence[Mapping[str, str]]) -> list[int]:
        kept = list(range(len(rows)))
        for name, values in self.where.items():
            if name not in rows[0]:
                raise Problem(no_such("column", name, rows[0]), "where", name)
            wanted = {code(value).casefold() for value in values}
            kept = [at for at in kept if code(rows[at][name]).casefold() in wanted]
        if not kept:
            raise Problem("no row of the table has these values", "where")
        return kept

    def _check_columns(self) -> None:
        for key, names in (("weight", filter(None, [self.weight])), ("factors", self.factors or ())):
            for name in names:
                if name not in self.columns:
                    raise Problem(no_such("column", name, self.columns), key)
        if not self.round:
            raise Problem("every row has the weight 0", "weight")

    @property
    def columns(self) -> list[str]:
        return list(self.rows[0])

    def place(self, index: int) -> str:
        """A row, as an error names it."""
        return f"row {self.row_numbers[index]} of {self.read_from or 'the conditions'}"

    @cached_property
    def round(self) -> list[int]:
        """The rows of one round, by their places, each as often as its weight says."""
        places = []
        for index, row in enumerate(self.rows):
            weight = read_number(row[self.weight]) if self.weight else 1.0
            if weight is None or not weight.is_integer() or not 0 <= weight <= MAX_WEIGHT:
                found = f"{self.place(index)}: found {quote(row[self.weight or ''] or None)}"
                raise Problem(f"{found}; a weight is a whole number from 0 to {MAX_WEIGHT:,}", "weight")
            places += [index] * int(weight)
            if len(places) > 10 * MAX_ROWS:
                raise Problem(f"the weights add up to more than the limit of {10 * MAX_ROWS:,}", "weight")
        return places

    @cached_property
    def numeric(self) -> set[str]:
        """The columns that are logged as numbers. `007` is a text."""
        return {name for name in self.columns if _holds_numbers({row[name] for row in self.rows})}

    def logged(self, index: int) -> dict[str, Value]:
        row = self.rows[index]
        return {name: read_number(cell) if name in self.numeric else cell or None for name, cell in row.items()}

    def with_factors(self, materials: Collection[str]) -> Self:
        """With the default in place, so that an analysis finds it stored."""
        if self.factors is not None:
            return self
        counts = {name: len({row[name] for row in self.rows}) for name in self.columns}
        varied = (name for name, count in counts.items() if 2 <= count <= MOST_VALUES_OF_A_FACTOR)
        return self.model_copy(update={"factors": tuple(n for n in varied if n not in (*materials, self.weight))})


_KEPT_KEYS = ("order", "weight", "factors", "read_from", "read_notes")


def _holds_numbers(cells: Collection[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    return bool(filled) and not any(read_number(cell) is None or _LOGGED_AS_TYPED.match(cell) for cell in filled)


def _bare(name: str) -> str:
    return column_name(name).replace("_", "")


def _rows_of(sheet: Sheet, wanted: Collection[str]) -> list[dict[str, str]]:
    """Under the names as the protocol or else the file spells them, and with a decimal point in every number."""
    meant = {_bare(name): name for name in wanted if name not in sheet.header}
    spelled = {column_name(name): name if name in wanted else meant.get(_bare(name), name) for name in sheet.header}
    rows: list[dict[str, str]] = [{} for _ in sheet.rows]
    for column in sheet.columns:
        cells = [row[column] for _, row in sheet.rows]
        read = sheet.number_reader(cells)
        numbers = {cell: read(cell) for cell in set(cells) if not is_missing(cell)}
        if None not in numbers.values():
            pointed = {cell: number_text(number or 0) for cell, number in numbers.items() if "," in cell}
            cells = [pointed.get(cell, cell) for cell in cells]
        elif None not in map(read_number, numbers):  # such as 1.250 beside 850
            with at_key("file"):
                for cell in numbers:
                    as_number(cell, read)
        for row, cell in zip(rows, cells, strict=True):
            row[spelled.get(column, column)] = cell
    return rows
