"""Reads the tables of Yoked's own Parquet and BIDS exports back."""

import csv
import io
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

from yoked.analysis.data.descriptions import BIDS_DERIVED, EXPORT, Exported
from yoked.analysis.data.table_files import LIMITS, TABLES, Cells, Table, check_cells, usual_columns
from yoked.core.columns import Column, ColumnType, Value
from yoked.core.errors import InputError, quote
from yoked.core.records import read_record
from yoked.core.sheets import read_number
from yoked.core.text_files import read_bytes, read_text
from yoked.storage import tables

Tables = dict[Table, tuple[Sequence[Column], Cells]]
_Texts = dict[str, list[str]]
_SESSIONS = f"{BIDS_DERIVED}/sessions.tsv"
_ADDED_BY_BIDS = ("trial_type", "response_time", "participant_id")
_ESCAPES = {"\\\\": "\\", "\\t": "\t", "\\n": "\n", "\\r": "\r", "\\/": "/"}
_PARQUET_TYPES: dict[str, ColumnType] = {
    "string": "text", "large_string": "text", "int64": "int", "double": "float", "bool": "bool",
}  # fmt: skip
_MEND = "Export the sessions again."


def is_export(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in ("trials.parquet", _SESSIONS))  # noqa: PTH113 (long names)


def read_export(folder: Path) -> tuple[Exported | None, Tables]:
    """The description is None for an export by release 0.1.0, which wrote none."""
    is_parquet = (folder / "trials.parquet").exists()
    path = folder / EXPORT if is_parquet else folder / BIDS_DERIVED / EXPORT
    about = read_record(path, Exported) if path.exists() else None
    read: Tables = {}
    for table in TABLES:
        declared = {column.name: column for column in about.columns.get(table, ())} if about else {}
        known = {column.name: column for column in usual_columns(table)} | declared
        if is_parquet:
            columns, cells = _parquet(folder / f"{table}.parquet", known)
        else:
            columns, cells = _bids(folder, table, known)
        check_cells(f"{folder}, {table}", table, cells)
        order = list(declared)
        read[table] = sorted(columns, key=lambda c: order.index(c.name) if c.name in declared else len(order)), cells
    return about, read


def _parquet(path: Path, known: dict[str, Column]) -> tuple[list[Column], Cells]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(io.BytesIO(read_bytes(path, LIMITS[0])))
        if file.metadata.num_rows > LIMITS[1]:
            raise InputError(f"{path}: the table has more than the limit of {LIMITS[1]:,} rows")
        columns = []
        for field in file.schema_arrow:
            kind = _PARQUET_TYPES.get(str(field.type))
            column = known.get(field.name) or Column(field.name, kind or "text")
            if kind != column.type:
                raise InputError(f"{path}: {quote(field.name)} holds {field.type}; expected {column.type}. {_MEND}")
            columns.append(column)
        return columns, file.read(use_threads=False).to_pydict()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path}: this is not a readable Parquet file. {_MEND}") from error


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
    values: dict[str, Value] = {}
    for cell in dict.fromkeys(cells):
        try:
            values[cell] = None if cell in ("n/a", "") else _value(cell, column)
        except (ValueError, KeyError):
            place = f"{path}, row {cells.index(cell) + 2}: {column.name}"
            raise InputError(f"{place}: found {quote(cell)}; expected {column.type}. {_MEND}") from None
    return list(map(values.__getitem__, cells))


def _value(cell: str, column: Column) -> Value:
    if column.type == "text":
        return re.sub(r"\\[\\tnr/]", lambda escape: _ESCAPES[escape[0]], tables.plain_text(cell))
    if column.type == "bool":
        return {"0": False, "1": True}[cell]
    number = int(cell) if column.type == "int" else float(cell)
    if not (abs(number) < 2**63 if column.type == "int" else math.isfinite(number)):
        raise ValueError(cell)
    return number
