"""Reads the tables of Yoked's own bundles, Parquet and BIDS exports back."""

import csv
import io
import os
import re
from collections.abc import Sequence
from pathlib import Path

from yoked.analysis.data.descriptions import BIDS_DERIVED, DATASET, EXPORT, Exported
from yoked.analysis.data.table_files import (
    LIMITS,
    TABLES,
    Cells,
    Table,
    Tables,
    check_cells,
    marks_beside,
    read_table,
    usual_columns,
)
from yoked.core.columns import Column, Value
from yoked.core.errors import InputError, quote
from yoked.core.records import read_record
from yoked.core.text_files import read_bytes, read_text
from yoked.storage.folder import INFO
from yoked.tables import parquet
from yoked.tables.values import BadCell, read_number, typed_column

_Texts = dict[str, list[str]]
_SESSIONS = f"{BIDS_DERIVED}/sessions.tsv"
_ADDED_BY_BIDS = ("trial_type", "response_time", "participant_id")
_ESCAPES = {"\\\\": "\\", "\\t": "\t", "\\n": "\n", "\\r": "\r", "\\/": "/"}
_MEND = "Export the sessions again."


def is_export(folder: Path) -> bool:
    def holds(name: str) -> bool:
        return os.path.isfile(folder / name)  # noqa: PTH113 (long names)

    if holds(INFO) or holds(DATASET):
        return False
    return holds(EXPORT) if holds("trials.csv") else holds("trials.parquet") or holds(_SESSIONS)


def described_in(folder: Path) -> Path:
    """Where an export has its description and its plan."""
    return folder / BIDS_DERIVED if (folder / _SESSIONS).exists() else folder


def read_export(folder: Path) -> tuple[Exported | None, Tables]:
    """The description is None for an export by release 0.1.0, which wrote none."""
    path = described_in(folder) / EXPORT
    about = read_record(path, Exported) if path.exists() else None
    read: Tables = {}
    for table in TABLES:
        declared = {column.name: column for column in about.columns.get(table, ())} if about else {}
        known = {column.name: column for column in usual_columns(table)} | declared
        if (folder / _SESSIONS).exists():
            columns, cells = _bids(folder, table, known)
        elif (folder / "trials.parquet").exists():
            file = folder / f"{table}.parquet"
            columns, cells = parquet.typed_columns(file, read_bytes(file, LIMITS[0]), known, LIMITS[1], _MEND)
        else:
            columns, cells = _pooled(folder, table, list(declared.values()))
        check_cells(f"{folder}, {table}", table, cells)
        order = list(declared)
        read[table] = sorted(columns, key=lambda c: order.index(c.name) if c.name in declared else len(order)), cells
    return about, read


def _pooled(folder: Path, table: Table, declared: Sequence[Column]) -> tuple[list[Column], Cells]:
    """Without what the plan made of each row, since another plan may be given."""
    marks = marks_beside(declared)
    found, cells = read_table(folder / f"{table}.csv", table, [*declared, *marks])
    columns = [column for column in found if column not in marks]
    return columns, {column.name: cells[column.name] for column in columns}


def _bids(folder: Path, table: Table, known: dict[str, Column]) -> tuple[list[Column], Cells]:
    paths = _session_files(folder) if table == "trials" else [folder / BIDS_DERIVED / "blocks.tsv"]
    parts = [(path, _by_own_names(_tsv(path), known)) for path in paths]
    columns = []
    for name in dict.fromkeys(name for _, part in parts for name in part):
        cells = (cell for _, part in parts for cell in part.get(name, ()) if cell != "n/a")
        columns.append(known.get(name) or Column(name, "text" if None in map(read_number, cells) else "float"))
    joined: Cells = {column.name: [] for column in columns}
    for path, part in parts:
        size = max(map(len, part.values()), default=0)
        for column in columns:
            joined[column.name] += _values(path, column, part[column.name]) if column.name in part else [None] * size
    return columns, joined


def _session_files(folder: Path) -> list[Path]:
    names = _tsv(folder / _SESSIONS).get("filename", [])
    for number, name in enumerate(names, 2):
        if not re.fullmatch(r"sub-\w+/ses-\w+/beh/[\w-]+\.tsv", name):
            raise InputError(f"{folder / _SESSIONS}, row {number}: filename: found {quote(name)}; expected a _beh.tsv")
    return [folder / name for name in dict.fromkeys(names)]


def _tsv(path: Path) -> _Texts:
    reader = csv.reader(io.StringIO(read_text(path, LIMITS[0]), newline="\n"), delimiter="\t", strict=True)
    try:
        rows = list(filter(any, reader))
        return {name: cells for name, *cells in zip(*rows, strict=True)}
    except (csv.Error, ValueError) as error:
        raise InputError(f"{path}: its rows do not all have the header's cells. {_MEND}") from error


def _by_own_names(texts: _Texts, known: dict[str, Column]) -> _Texts:
    """Undo the renaming of columns whose names BIDS reserves, such as duration."""
    renamed = {}
    for name, cells in texts.items():
        own = re.sub(r"^yoked_|_\d+$", "", name)
        if name not in _ADDED_BY_BIDS:
            renamed[own if name not in known and own in known and name.startswith("yoked_") else name] = cells
    return renamed


def _values(path: Path, column: Column, cells: list[str]) -> list[Value]:
    try:
        values = typed_column(cells, column.type, empty={"n/a"})
    except BadCell as bad:
        raise InputError(f"{path}, row {bad.index + 2}: {column.name}: {bad}. {_MEND}") from None
    return [_unescaped(value) if isinstance(value, str) else value for value in values]


def _unescaped(text: str) -> str:
    return re.sub(r"\\[\\tnr/]", lambda escape: _ESCAPES[escape[0]], text) if "\\" in text else text
