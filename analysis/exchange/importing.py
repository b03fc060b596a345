"""Reading another program's files into the tables and the description of one data set."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from yoked.analysis.data.dataset import DATASET, Imported
from yoked.analysis.data.frames import csv_bytes
from yoked.analysis.data.plan import read_keys
from yoked.analysis.data.table_files import LIMITS, Table
from yoked.analysis.exchange import database_map
from yoked.analysis.exchange.block_rows import BlockRows
from yoked.analysis.exchange.cells import Reader
from yoked.analysis.exchange.database_flags import Flags
from yoked.analysis.exchange.folders import File
from yoked.analysis.exchange.maps import TrialMap, columns_read
from yoked.analysis.exchange.trial_rows import TrialRows
from yoked.analysis.wording import counted, quoted
from yoked.core.arguments import argument
from yoked.core.columns import Value
from yoked.core.errors import InputError, KeyPath, no_such, printable, quote
from yoked.core.sheets import Sheet, read_sheet
from yoked.core.text_files import read_bytes
from yoked.protocols import loader

MAX_SOURCE_BYTES = 200_000_000
MAX_SOURCE_ROWS = 1_000_000
MAX_SOURCE_COLUMNS = 1000
_LIMITS = (MAX_SOURCE_BYTES, MAX_SOURCE_ROWS)
_ENDINGS = (".csv", ".tsv", ".xlsx")
_Needs = Mapping[str, tuple[KeyPath, str]]


@dataclass(frozen=True)
class DataSet:
    about: Imported
    tables: Mapping[Table, Mapping[str, Sequence[Value]]]

    def files(self) -> Iterator[File]:
        """trials.csv comes last: without it, nothing reads the folder as whole."""
        yield DATASET, self.about.model_dump_json(indent=1).encode() + b"\n"
        for table in ("blocks", "trials"):
            data = csv_bytes(self.about.columns[table], self.tables[table])
            if len(data) > LIMITS[0]:
                raise InputError(f"{table}.csv would pass the limit of {LIMITS[0] // 10**6} MB. Keep fewer columns.")
            yield f"{table}.csv", data


def from_database(path: Path, flags: Flags, name: str | None) -> DataSet:
    name = _name(name, re.sub("^data_(?=.)", "", path.stem))
    needs = "the columns Subj_idx, Stimulus, Response and Confidence"
    sheet = read_sheet(path, database_map.is_header, needs, limits=_LIMITS)
    if not sheet.rows:
        raise InputError(f"{path}: there is no trial under the header")
    reader, notes = Reader([sheet]), list[str]()
    return _build(database_map.infer(sheet, reader, flags, notes), reader, reader, name, [path], notes)


def from_map(path: Path, map_path: Path, name: str | None) -> DataSet:
    document = read_keys(map_path, "participant")
    spec = loader.validate(TrialMap, document, map_path.parent)
    is_folder = os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
    name = _name(name, spec.name or (path.resolve().name if is_folder else path.stem))
    needs, notes = columns_read(spec, spec.rows), list[str]()
    block_needs, second = columns_read(spec.blocks, under=("blocks",)), None
    if spec.blocks.file:
        places = [folder / spec.blocks.file for folder in (path if is_folder else path.parent, map_path.parent)]
        if (second := next(filter(os.path.isfile, places), None)) is None:
            found = f"{quote(spec.blocks.file)} lies neither beside the data nor beside the map"
            raise InputError(document.report(("blocks", "file"), found))
    else:
        needs = {**block_needs, **needs}
    paths = _tables_in(path, second, notes) if is_folder else [path]
    reader = Reader(_sheets(paths, needs, document.report), spec.rows, spec.participant)
    if not reader.size:
        found = f"no row of {path} is such a trial"
        raise InputError(document.report(("rows",), found) if reader.other_rows else f"{path}: there is no trial")
    if reader.other_rows:
        notes.append(f"Not counted as trials: {counted(reader.other_rows, 'row')} that did not match `rows`.")
    if reader.without_trials:
        notes.append(f"There is no trial in {quoted(file.name for file in reader.without_trials)}.")
    block_reader = Reader(_sheets([second], block_needs, document.report)) if second else reader
    if not block_reader.size:
        raise InputError(f"{second}: there is no row under the header")
    return _build(spec, reader, block_reader, name, [*paths, *filter(None, [second]), map_path], notes)


def _name(given: str | None, default: str) -> str:
    name = default if given is None else given
    if not name.strip() or not name.isprintable() or len(name) > 200:
        raise InputError(
            f"{argument('name')}: found {quote(name)}; a name is one line of at most 200 visible characters"
        )
    return name.strip()


def _tables_in(folder: Path, second: Path | None, notes: list[str]) -> list[Path]:
    entries = [path for path in folder.iterdir() if not path.name.startswith((".", "~$"))]
    entries.sort(key=lambda path: path.name)  # paths themselves sort otherwise on Windows
    paths = [path for path in entries if path.suffix.lower() in _ENDINGS and path.is_file()]
    paths = [path for path in paths if not (second and path.samefile(second))]
    if not paths:
        raise InputError(f"{folder}: there is no {', '.join(_ENDINGS)} file in this folder")
    if sum(path.stat().st_size for path in paths) > MAX_SOURCE_BYTES:
        raise InputError(f"{folder}: its tables are larger than the limit of {MAX_SOURCE_BYTES // 10**6} MB in all")
    if below := [path.name for path in entries if path.is_dir()]:
        notes.append(f"No folder below it was read: {quoted(below)}.")
    return paths


def _sheets(paths: Sequence[Path], needs: _Needs, report: Callable[[KeyPath, str], str]) -> list[Sheet]:
    wanted = f"the columns of the map: {quoted((name for _, name in reversed(list(needs.values()))), 20)}"
    sheets, rows = [], 0
    for path in paths:
        # Half of the columns mark the header, so that a misspelt one can be named.
        sheet = read_sheet(
            path, lambda names: 2 * len(names & needs.keys()) >= max(len(needs), 3 if len(needs) > 1 else 1), wanted,
            limits=_LIMITS, most_columns=MAX_SOURCE_COLUMNS,
        )  # fmt: skip
        for column, (key, spelt) in needs.items():
            if column not in sheet.columns:
                raise InputError(report(key, f"in {path}, {no_such('column', spelt, sheet.columns)}"))
        if (rows := rows + len(sheet.rows)) > MAX_SOURCE_ROWS:
            raise InputError(f"{path.parent}: its tables have more than the limit of {MAX_SOURCE_ROWS:,} rows in all")
        sheets.append(sheet)
    return sheets


def _build(
    spec: TrialMap, reader: Reader, block_reader: Reader, name: str, sources: Sequence[Path], notes: list[str]
) -> DataSet:
    trials = TrialRows(spec, reader, name, notes)
    blocks = BlockRows(spec.blocks, trials.table, block_reader, notes)
    if reader.strays:
        count, first = sum(reader.strays.values()), next(iter(reader.strays))
        notes.append(f"{counted(count, 'row')} of a kind that the map reads belonged to no trial, such as {first}.")
    about = Imported(
        name=name,
        sources={printable(p.name): hashlib.sha256(read_bytes(p, MAX_SOURCE_BYTES)).hexdigest() for p in sources},
        scales=trials.scales,
        notes=tuple(map(printable, notes)),
        columns={"trials": tuple(trials.table.columns), "blocks": tuple(blocks.table.columns)},
    )
    return DataSet(about, {"trials": trials.table.cells, "blocks": blocks.table.cells})
