"""Reads sessions and imported data sets into one pair of tables."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import pandas as pd
from pydantic import Field

from yoked.engine import tables
from yoked.engine.columns import CORE
from yoked.engine.folder import INFO, JOURNAL, NEUROFEEDBACK, Info, read_info, session_state
from yoked.engine.journal import read_journal
from yoked.engine.scales import Scale
from yoked.stimuli.columns import Column, ColumnType, Value, number_text
from yoked.stimuli.errors import InputError, YokedError, quote
from yoked.stimuli.records import Record, read_record
from yoked.stimuli.sheets import Sheet, column_name, read_sheet
from yoked.stimuli.spec import FORMAT

DATASET = "dataset.json"
LIMITS = (500_000_000, 2_000_000)
"""The most bytes and rows of one table."""
Table = Literal["trials", "blocks"]
TABLES: tuple[Table, ...] = ("trials", "blocks")
Cells = dict[str, list[Value]]
"""A table by column."""
_NEEDED = {"trials": ("session", "task", "correct"), "blocks": ("session", "block", "task")}
_BOOLEANS = {"0": False, "1": True, "false": False, "true": True}


class Imported(Record):
    """dataset.json: what `yoked import` knows beyond the two tables."""

    format: int = FORMAT
    name: str
    sources: dict[str, str]
    """The SHA-256 of each file that was read, by its name."""
    scales: dict[str, Scale] = Field(default_factory=dict)
    """Each task's confidence scale."""
    notes: tuple[str, ...] = ()
    """What the import found, assumed or left out. Reports print these."""
    columns: dict[Table, tuple[Column, ...]]


@dataclass(frozen=True)
class Study:
    """The rows of many sessions. A column that a session lacks is empty in its rows."""

    trials: pd.DataFrame
    blocks: pd.DataFrame
    columns: Mapping[Table, Mapping[str, Column]]
    sessions: Mapping[str, Info] = field(default_factory=dict)
    """What Yoked recorded of each session that it ran, by id."""
    imports: Mapping[str, Imported] = field(default_factory=dict)
    """The data set of each imported session, by id."""
    notes: Sequence[str] = ()
    """What came up while reading."""


@dataclass(frozen=True)
class _Folder:
    path: Path
    about: Info | Imported | None
    tables: dict[Table, tuple[Sequence[Column], Cells]]
    notes: Sequence[str] = ()

    @property
    def ids(self) -> list[str]:
        if isinstance(self.about, Info):
            return [self.about.session]
        return list(dict.fromkeys(map(str, self.tables["trials"][1]["session"])))

    @property
    def size(self) -> int:
        return len(self.tables["trials"][1]["session"])


def read_study(paths: Iterable[str | os.PathLike[str]]) -> Study:
    """Read every session, imported data set or bare trials.csv at or under `paths`."""
    found = {folder.resolve(): folder for path in paths for folder in _find(Path(path))}
    if not found:
        raise InputError("No path was given. Name a session, an imported data set or a folder of them.")
    folders, notes = _without_copies(map(_read_folder, found.values()))
    joined = {table: join([folder.tables[table] for folder in folders], table) for table in TABLES}
    return Study(
        joined["trials"][0],
        joined["blocks"][0],
        {table: columns for table, (_, columns) in joined.items()},
        {folder.about.session: folder.about for folder in folders if isinstance(folder.about, Info)},
        {id: folder.about for folder in folders if isinstance(folder.about, Imported) for id in folder.ids},
        [*notes, *(note for folder in folders for note in folder.notes)],
    )


def _find(path: Path) -> Iterator[Path]:
    if os.path.isfile(path) and path.name in (INFO, DATASET, "trials.csv"):  # noqa: PTH113 (long names)
        path = path.parent
    elif not os.path.isdir(path):  # noqa: PTH112
        hint = " Bring another program's table in with `yoked import`." if os.path.exists(path) else ""  # noqa: PTH110
        raise InputError(f"{path}: this is not a folder.{hint}")
    count = 0
    for root, folders, names in os.walk(path):
        folders.sort()
        if NEUROFEEDBACK in names:  # its rows are of many axes and layers, which must not be pooled
            if Path(root) == path:
                raise InputError(f"{path} is a neurofeedback run. `yoked resume` on it writes its own report.")
        elif {INFO, DATASET, "trials.csv"} & set(names):
            count += 1
            yield Path(root)
            if INFO in names:
                folders.clear()
    if not count:
        raise InputError(f"{path}: there is no session or imported data set here or below")


def _without_copies(folders: Iterable[_Folder]) -> tuple[list[_Folder], list[str]]:
    """A session that lies in two places counts once, as the copy that got further."""
    kept: dict[str, _Folder] = {}
    notes = []
    for folder in folders:
        twin = next((kept[id] for id in folder.ids if id in kept), None)
        if twin is not None:
            runs = isinstance(folder.about, Info) and isinstance(twin.about, Info)
            if not runs and folder.tables != twin.tables:
                shared = next(id for id in folder.ids if id in kept)
                raise InputError(
                    f"{twin.path} and {folder.path} both hold a session {quote(shared)}, with different rows. "
                    "Leave one out, or import it under another name."
                )
            folder, spare = (folder, twin) if folder.size > twin.size else (twin, folder)
            notes.append(f"{spare.path} is a copy of {folder.path}, and was left out.")
        kept.update(dict.fromkeys(folder.ids, folder))
    return list({id(folder): folder for folder in kept.values()}.values()), notes


def _read_folder(path: Path) -> _Folder:
    if (path / INFO).exists():
        return _read_session(path)
    about = read_record(path / DATASET, Imported) if (path / DATASET).exists() else None
    read: dict[Table, tuple[Sequence[Column], Cells]] = {"blocks": ((), {})}
    for table in TABLES:
        if table == "trials" or (path / "blocks.csv").exists():
            read[table] = _read_table(path / f"{table}.csv", table, about.columns.get(table, ()) if about else ())
    bare = f"{path} has no {INFO} or {DATASET}, so its scales, options and model versions are unknown."
    return _Folder(path, about, read, [] if about else [bare])


def _read_session(path: Path) -> _Folder:
    """The journal is the record. The tables are read only to see whether someone has changed them."""
    info = read_info(path)
    state = session_state(path, info)
    if not (path / JOURNAL).exists() and state == "complete":
        alone = {table: _read_table(path / f"{table}.csv", table, info.columns[table]) for table in TABLES}
        return _Folder(path, info, alone, [f"{path} has no journal, so its tables could not be checked."])
    journal, head, changed = read_journal(path / JOURNAL), info.identity(), False
    read: dict[Table, tuple[Sequence[Column], Cells]] = {}
    for table in TABLES:
        rows, columns = [head | row for row in journal.rows(table)], info.columns[table]
        read[table] = columns, {column.name: [row.get(column.name) for row in rows] for column in columns}
        try:
            changed |= state == "complete" and tables.read_cells(path / f"{table}.csv", columns) != read[table][1]
        except YokedError:
            changed = True
    note = f"{path}: the tables were changed after the run, so the journal was read in their place."
    return _Folder(path, info.model_copy(update={"state": state}), read, [note] * changed)


def _read_table(path: Path, table: Table, declared: Sequence[Column]) -> tuple[Sequence[Column], Cells]:
    """Read a table as Yoked wrote it or, more slowly, as a spreadsheet has saved it again."""
    if declared and path.is_file() and path.stat().st_size <= LIMITS[0]:
        with contextlib.suppress(YokedError):
            return declared, tables.read_cells(path, declared)
    needed = _NEEDED[table]
    sheet = read_sheet(path, lambda names: names >= set(needed), f"the columns {', '.join(needed)}", limits=LIMITS)
    known = {column_name(column.name): column for column in (*CORE[table], *declared)}
    columns = [known.get(name) or Column(name, _guess_type(sheet, name)) for name in sheet.columns]
    cells = {
        column.name: [_value(sheet, number, row[name], column) for number, row in sheet.rows]
        for name, column in zip(sheet.columns, columns, strict=True)
    }
    for name in ("session", "task"):
        if None in cells[name]:
            raise InputError(f"{path}, row {sheet.rows[cells[name].index(None)][0]}: {name} is empty")
    return columns, cells


def _guess_type(sheet: Sheet, name: str) -> ColumnType:
    return "float" if all(sheet.number(row[name]) is not None for _, row in sheet.rows if row[name]) else "text"


def _value(sheet: Sheet, row: int, cell: str, column: Column) -> Value:
    if not cell or column.type == "text":
        return tables.plain_text(cell) or None
    if cell in ("NA", "NaN", "nan", "<NA>"):
        return None
    number = sheet.number(cell)
    if (
        column.type == "bool"
        and (truth := _BOOLEANS.get(cell.casefold() if number is None else number_text(number))) is not None
    ):
        return truth
    if number is not None and column.type != "bool" and (column.type == "float" or number == int(number)):
        return number if column.type == "float" else int(number)
    expected = {"bool": "0 or 1", "int": "a whole number", "float": "a number"}[column.type]
    raise InputError(f"{sheet.path}, row {row}: {column.name}: found {quote(cell)}; expected {expected}")


def join(parts: Sequence[tuple[Sequence[Column], Cells]], table: Table) -> tuple[pd.DataFrame, dict[str, Column]]:
    """One frame of several tables, with every core column."""
    columns: dict[str, Column] = {}
    for column in (*(column for own, _ in parts for column in own), *CORE[table]):
        known = columns.setdefault(column.name, column)
        if known.type != column.type:  # two protocols use one name for different things
            kind: ColumnType = "text" if "text" in (known.type, column.type) else "float"
            columns[column.name] = Column(column.name, kind, known.help)
    data = {}
    for name, column in columns.items():
        values: list[Value] = []
        for _, cells in parts:
            values += cells.get(name) or [None] * len(cells.get("session", ()))
        if column.type == "text":
            values = [number_text(value) if isinstance(value, int | float) else value for value in values]
        data[name] = tables.series(values, column)
    return pd.DataFrame(data), columns
