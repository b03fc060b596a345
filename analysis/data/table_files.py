"""Reads trials.csv or blocks.csv where no journal stands behind it, also after another program has saved it."""

import contextlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from yoked.core.columns import Column, Value
from yoked.core.errors import InputError, YokedError, quote
from yoked.engine.protocol.log_columns import CORE
from yoked.storage import tables
from yoked.storage.folder import displaced_name
from yoked.tables.cells import column_name
from yoked.tables.sheets import read_sheet
from yoked.tables.values import BadCell, is_missing, type_of, typed_column

LIMITS = (500_000_000, 2_000_000)
"""The most bytes and rows of one table."""
Table = Literal["trials", "blocks"]
TABLES: tuple[Table, ...] = ("trials", "blocks")
POOLED, REPORT_RECORD = "pooled", "analysis.json"
"""In a report's folder: where the tables of all its sessions lie, and the file that marks it as a report's."""
Cells = dict[str, list[Value]]
"""A table by column."""
Tables = dict[Table, tuple[Sequence[Column], Cells]]
PREDICTION = (
    Column("prediction", "float", "The estimate that was made before the block, as given."),
    Column("prediction_unit", "float", "The prediction rescaled to 0–1."),
    Column("prediction_p", "float", "The prediction as the share that will be right, where the scale means that."),
)
ITEM = Column("item", "text", "The name of the item that was shown.")
CHOSEN = Column("chosen", "bool", "Whether this task was the one chosen after the block.")
OWN_NAMES = frozenset(column.name for column in (*CORE["trials"], *CORE["blocks"], *PREDICTION, CHOSEN))
"""The columns whose meaning Yoked knows. No kept column of an import takes one of these names."""
_MARKS = (
    Column("arm", "text", "The arm, by its name in the report. Empty if the session was left out."),
    Column("analysed", "bool", "Whether the row is left after practice, catch trials and the plan's exclusions."),
)
_NEEDED = {"trials": ("session", "task", "correct"), "blocks": ("session", "block", "task")}
_SHARES = (
    "confidence_unit", "confidence_p", "token_confidence", "token_top_confidence", "estimate_unit", "estimate_p",
    "prediction_unit", "prediction_p",
)  # fmt: skip
_NAMES = ("session", "participant", "task")


def read_table(
    path: Path, table: Table, declared: Sequence[Column], notes: list[str] | None = None
) -> tuple[Sequence[Column], Cells]:
    """`declared` are the columns that Yoked wrote, or none if another program made the table.

    What was assumed in reading is added to `notes`.
    """
    columns, cells, rows = _read(path, table, declared, [] if notes is None else notes)
    check_cells(path, table, cells, rows)
    if table == "blocks" or None in cells.get("trial", [None]):
        return columns, cells

    # A spreadsheet may have sorted the rows. Another program may count trials anew in each block, and its order stays.
    sessions = {session: number for number, session in enumerate(dict.fromkeys(cells["session"]))}
    places: dict[tuple[int, Value], int] = {}
    for index, (session, trial) in enumerate(zip(cells["session"], cells["trial"], strict=True)):
        if places.setdefault((sessions[session], trial), index) != index:
            if not declared:
                return columns, cells
            raise InputError(f"{path}, row {rows[index]}: trial {trial} of {quote(session)} comes twice. Delete one.")
    order = [places[place] for place in sorted(places)]
    return columns, {name: [values[index] for index in order] for name, values in cells.items()}


def rows_by_session(tables: Mapping[Table, Mapping[str, Sequence[Value]]]) -> dict[str, dict[Table, list[int]]]:
    rows: dict[str, dict[Table, list[int]]] = defaultdict(lambda: {table: [] for table in TABLES})
    for table in TABLES:
        for index, session in enumerate(tables[table]["session"]):
            rows[str(session)][table].append(index)
    return dict(rows)


def usual_columns(table: Table) -> tuple[Column, ...]:
    """Those whose type is known without a description."""
    return (*CORE[table], *PREDICTION, CHOSEN) if table == "blocks" else tuple(CORE[table])


def marks_beside(columns: Sequence[Column]) -> list[Column]:
    """The columns that end a pooled table. If the user has one of such a name, ours is `yoked_NAME`."""
    taken = {column.name for column in columns}
    return [replace(mark, name=displaced_name(mark.name)) if mark.name in taken else mark for mark in _MARKS]


def check_cells(path: object, table: Table, cells: Cells, rows: Sequence[int] | None = None) -> None:
    """`rows` are the rows' numbers in the file, by default from 1."""
    if lacking := [name for name in _NEEDED[table] if name not in cells]:
        raise InputError(f"{path}: the column {lacking[0]} is missing")
    rows = rows or range(1, len(cells["session"]) + 1)
    for name in ("session", "task"):
        if None in cells[name]:
            raise InputError(f"{path}, row {rows[cells[name].index(None)]}: {name} is empty")
    for name in (name for name in _SHARES if name in cells):
        for value in dict.fromkeys(cells[name]):
            if isinstance(value, str) or not 0 <= (value or 0) <= 1:
                place = f"{path}, row {rows[cells[name].index(value)]}: {name}"
                raise InputError(f"{place}: found {quote(value)}; expected a share from 0 to 1")


def _read(
    path: Path, table: Table, declared: Sequence[Column], notes: list[str]
) -> tuple[Sequence[Column], Cells, Sequence[int]]:
    """With the number of each row. A table that is still as Yoked wrote it is read faster."""
    if declared and path.is_file() and path.stat().st_size <= LIMITS[0]:
        with contextlib.suppress(YokedError):
            cells = tables.read_cells(path, declared)
            return declared, cells, range(2, len(cells["session"]) + 2)
    needed = _NEEDED[table]
    sheet = read_sheet(path, lambda names: names >= set(needed), f"the columns {', '.join(needed)}", limits=LIMITS)
    notes += sheet.notes
    known = {column_name(column.name): column for column in (*usual_columns(table), *declared)}
    rows = [number for number, _ in sheet.rows]
    texts = {name: [row[name] for _, row in sheet.rows] for name in sheet.columns}
    columns = {name: known.get(name) or Column(name, type_of(texts[name], sheet.number)) for name in texts}
    # R writes NA into every empty cell. The numbers show whether this file does so, since in a text it may be a word.
    codes = {cell for name in texts if columns[name].type != "text" for cell in set(texts[name]) if is_missing(cell)}
    codes_in_texts = {code for code in codes if code.casefold() != "none"}
    cells = {}
    for name, column in columns.items():
        empty = codes_in_texts if column.type == "text" else codes
        try:
            cells[column.name] = typed_column(texts[name], column.type, sheet.number, () if name in _NAMES else empty)
        except BadCell as bad:
            raise InputError(f"{path}, row {rows[bad.index]}: {column.name}: {bad}") from None
    return list(columns.values()), cells, rows
