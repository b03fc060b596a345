"""Reading another program's files into the tables and the description of one data set."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from yoked.analysis.data.descriptions import DATASET, Imported
from yoked.analysis.data.frames import csv_bytes
from yoked.analysis.data.plan import read_keys
from yoked.analysis.data.table_files import LIMITS, Table
from yoked.analysis.wording import counted, quoted
from yoked.core.arguments import argument
from yoked.core.columns import Value
from yoked.core.errors import InputError, KeyPath, printable, quote
from yoked.core.text_files import read_bytes
from yoked.exchange import database_map, jatos, map_draft, row_account
from yoked.exchange.block_rows import BlockRows
from yoked.exchange.cells import Reader
from yoked.exchange.database_flags import Flags
from yoked.exchange.folders import File
from yoked.exchange.maps import ANY, TrialMap, columns_read
from yoked.exchange.people_rows import join_people
from yoked.exchange.trial_rows import TrialRows
from yoked.protocols import loader
from yoked.tables.mapping import Wanted, position_of
from yoked.tables.sheets import Reading, Sheet, read_sheet, tables_in

MAX_SOURCE_BYTES = 200_000_000
MAX_SOURCE_ROWS = 1_000_000
MAX_SOURCE_COLUMNS = 1000
_LIMITS = (MAX_SOURCE_BYTES, MAX_SOURCE_ROWS)
_MOST_FILE_NOTES = 10
_Needs = Mapping[str, KeyPath]


@dataclass(frozen=True)
class DataSet:
    about: Imported
    tables: Mapping[Table, Mapping[str, Sequence[Value]]]
    rows: Mapping[str, int]
    """Every row of the source, by what became of it."""

    def files(self) -> Iterator[File]:
        """trials.csv comes last: without it, nothing reads the folder as whole."""
        yield DATASET, self.about.model_dump_json(indent=1).encode() + b"\n"
        for table in ("blocks", "trials"):
            data = csv_bytes(self.about.columns[table], self.tables[table])
            if len(data) > LIMITS[0]:
                raise InputError(f"{table}.csv would pass the limit of {LIMITS[0] // 10**6} MB. Keep fewer columns.")
            yield f"{table}.csv", data


@dataclass(frozen=True)
class Common:
    """The arguments that both formats take. They win over a map's keys."""

    name: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    ignore_case: bool = False

    def reading(self) -> Reading:
        mend = f"name its encoding, as with {argument('encoding', 'windows-1250')}"
        return Reading(sheet=self.sheet, encoding=self.encoding, encoding_mend=mend, spaces=True, margins=True)


def from_database(path: Path, flags: Flags, common: Common) -> DataSet:
    name = _name(common.name, re.sub("^data_(?=.)", "", path.stem))
    needs = "the columns Subj_idx, Stimulus, Response and Confidence"
    sheet = read_sheet(path, database_map.is_header, needs, replace(common.reading(), quotes="doubtful"), _LIMITS)
    if not sheet.rows:
        raise InputError(f"{path}: there is no trial under the header")
    reader, notes = Reader([sheet]), list[str]()
    spec = database_map.infer(sheet, reader, flags, notes)
    return _build(_with_case(spec, common), reader, {}, name, _files_of([path]), notes)


def from_map(path: Path, map_path: Path, common: Common) -> DataSet:
    document = read_keys(map_path, "participant")
    spec = _with_kept_names(_with_case(loader.validate(TrialMap, document, map_path.parent), common))
    is_folder = os.path.isdir(path)  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
    name = _name(common.name, spec.name or (path.resolve().name if is_folder else path.stem))
    needs, notes = columns_read(spec, spec.rows), list(document.notes)
    block_needs = columns_read(spec.blocks, under=("blocks",))
    places = path if is_folder else path.parent, map_path.parent
    further = {
        key: _beside(places, table.file, document.report, key)
        for key, table in (("blocks", spec.blocks), ("participants", spec.participants))
        if table and table.file
    }
    if "blocks" not in further:
        needs = needs | {column: key for column, key in block_needs.items() if column not in needs}
    how = replace(
        common.reading(), encoding=common.encoding or spec.encoding, sheet=common.sheet or spec.sheet,
        quotes=spec.quotes or "doubtful", most_columns=MAX_SOURCE_COLUMNS, header=spec.header,
        uneven=bool(spec.rows) and not spec.header,
    )  # fmt: skip
    paths = _tables_in(path, list(further.values()), notes) if is_folder else [path]
    reader = Reader(_sheets(paths, needs, how, document.report, spec), spec.rows, spec.participant)
    if not reader.size:
        found = f"no row of {path} is such a trial"
        raise InputError(document.report(("rows",), found) if reader.other_rows else f"{path}: there is no trial")
    for column, values in (spec.rows or {}).items():
        if ANY not in values and (others := reader.other_values(column)):
            notes.append(f"Some rows are no trials. Their {quote(column)} holds {quoted(others, 10)}.")
    if reader.without_trials:
        notes.append(f"There is no trial in {quoted(file.name for file in reader.without_trials)}.")
    readers = {}
    for key, file in further.items():
        own_needs = columns_read(getattr(spec, key), under=(key,))
        keeps_all = key == "participants" and not getattr(spec, key).keep
        own_way = replace(how, sheet=None, header=True, uneven=False)
        sheets = _sheets([file], own_needs, own_way, document.report, spec, every_column=keeps_all)
        if not sheets[0].rows:
            raise InputError(f"{file}: there is no row under the header")
        readers[key] = Reader(sheets)
        notes += [*row_account.of_second_file(sheets[0]), *sheets[0].notes]
    return _build(spec, reader, readers, name, _files_of([*paths, *further.values(), map_path]), notes)


def _beside(places: Sequence[Path], file: str, report: Callable[[KeyPath, str], str], key: str) -> Path:
    if (found := next(filter(os.path.isfile, (folder / file for folder in places)), None)) is None:
        raise InputError(report((key, "file"), f"{quote(file)} lies neither beside the data nor beside the map"))
    return found


def draft_map(path: Path, common: Common) -> str:
    """From the file, a folder's first, or the longest run in JATOS's results."""
    how = replace(common.reading(), most_columns=MAX_SOURCE_COLUMNS, used=lambda column: False)
    if os.path.isdir(path):  # noqa: PTH112
        runs = jatos.runs_in(path)
        path = max(runs, key=_size_of) if runs else _tables_in(path, [], [])[0]
    return map_draft.draft(path, how, _LIMITS)


def _with_kept_names(spec: TrialMap) -> TrialMap:
    """A column that is kept by its position is called column_3."""
    if spec.header:
        return spec
    keep = [kept.model_copy(update={"name": kept.name or f"column_{kept.names[0]}"}) for kept in spec.keep]
    return spec.model_copy(update={"keep": tuple(keep)})


def _with_case(spec: TrialMap, common: Common) -> TrialMap:
    if not common.ignore_case:
        return spec
    sources = {key: getattr(spec, key) for key in ("participant", "condition", "group", "task", "block")}
    changed = {key: source.model_copy(update={"ignore_case": True}) for key, source in sources.items() if source}
    return spec.model_copy(update=changed)


def _name(given: str | None, default: str) -> str:
    name = default if given is None else given
    if not name.strip() or not name.isprintable() or len(name) > 200:
        raise InputError(
            f"{argument('name')}: found {quote(name)}; a name is one line of at most 200 visible characters"
        )
    return name.strip()


def _tables_in(folder: Path, further: Sequence[Path], notes: list[str]) -> list[Path]:
    """Or, in JATOS's results, the folder of each run."""
    paths, others = jatos.runs_in(folder), list[Path]()
    if not paths:
        paths, others = tables_in(folder, but=further)
    empty = [path for path in paths if not _size_of(path)]  # of a run that was ended at once
    if 0 < len(empty) < len(paths):
        notes.append(f"These files are empty: {quoted(path.name for path in empty)}.")
        paths = [path for path in paths if path not in empty]
    if sum(map(_size_of, paths)) > MAX_SOURCE_BYTES:
        raise InputError(f"{folder}: its tables are larger than the limit of {MAX_SOURCE_BYTES // 10**6} MB in all")
    if below := [path.name for path in others if path.is_dir()]:
        notes.append(f"No folder below it was read: {quoted(below)}.")
    if unread := [path.name for path in others if not path.is_dir()]:
        notes.append(f"Not read, since the folder also has {paths[0].suffix} files: {quoted(unread)}.")
    return paths


def _files_of(tables: Sequence[Path]) -> dict[str, Path]:
    """By the names under which they are listed."""
    files: dict[str, Path] = {}
    for table in tables:
        own = jatos.files_of(table) if table.is_dir() else [table]
        files |= {file.relative_to(table.parent).as_posix(): file for file in own}
    return files


def _size_of(table: Path) -> int:
    return sum(file.stat().st_size for file in _files_of([table]).values())


def _sheets(
    paths: Sequence[Path],
    needs: _Needs,
    how: Reading,
    report: Callable[[KeyPath, str], str],
    spec: TrialMap,
    *,
    every_column: bool = False,
) -> list[Sheet]:
    wanted = Wanted(needs, by_position=not how.header)
    if not how.header and (named := [column for column in needs if not position_of(column)]):
        found = f"found {quote(named[0])}; with `header: false`, a column is given by its position from 1"
        raise InputError(report(needs[named[0]], found))
    how = how if every_column else replace(how, used=wanted.uses)
    answers = Wanted(name for source in (spec.response, spec.correct) if source for name in source.names)
    are_runs = os.path.isdir(paths[0])  # noqa: PTH112
    sheets, rows = [], 0
    for path in paths:
        if are_runs:
            sheet = jatos.read_run(path, lambda names: answers.count(names) > 0, how, _LIMITS, whole=bool(spec.rows))
        else:
            sheet = wanted.read(path, f"the columns of the map: {quoted(needs, 20)}", how, _LIMITS)
        if (rows := rows + len(sheet.rows)) > MAX_SOURCE_ROWS:
            raise InputError(f"{path.parent}: its tables have more than the limit of {MAX_SOURCE_ROWS:,} rows in all")
        sheets.append(sheet.with_fields(wanted.names))
    if are_runs:
        names = list({name: None for sheet in sheets for name in sheet.columns})
        if not names:
            raise InputError(f"{paths[0].parent}: no component has the map's column of responses")
        sheets = [jatos.with_columns(sheet, names) for sheet in sheets]
    return [replace(sheet, found=_found(sheet, wanted, needs, report)) for sheet in sheets]


def _found(sheet: Sheet, wanted: Wanted, needs: _Needs, report: Callable[[KeyPath, str], str]) -> dict[str, str]:
    found = {}
    for column, key in needs.items():
        if not (name := wanted.find(sheet, column)):
            raise InputError(report(key, f"in {sheet.path}, {wanted.lack(sheet, column)}"))
        found[column] = name
    return found


def _build(
    spec: TrialMap,
    reader: Reader,
    further: Mapping[str, Reader],
    name: str,
    sources: Mapping[str, Path],
    notes: list[str],
) -> DataSet:
    rows = row_account.count(reader)
    notes[:0] = [*row_account.sentences(rows), *_first_notes(reader.sheets)]
    trials = TrialRows(spec, reader, name, notes)
    if spec.participants:
        join_people(spec.participants, further["participants"], trials.table, notes)
    blocks = BlockRows(spec.blocks, trials.table, further.get("blocks", reader), notes)
    if reader.strays:
        count, first = sum(reader.strays.values()), next(iter(reader.strays))
        notes.append(f"{counted(count, 'row')} of a kind that the map reads belonged to no trial, such as {first}.")
    about = Imported(
        name=name,
        sources={
            printable(name): hashlib.sha256(read_bytes(path, MAX_SOURCE_BYTES)).hexdigest()
            for name, path in sources.items()
        },
        scales=trials.scales,
        notes=tuple(map(printable, notes)),
        columns={"trials": tuple(trials.table.columns), "blocks": tuple(blocks.table.columns)},
    )
    return DataSet(about, {"trials": trials.table.cells, "blocks": blocks.table.cells}, rows)


def _first_notes(sheets: Sequence[Sheet]) -> list[str]:
    notes = [note for sheet in sheets for note in sheet.notes]
    if len(notes) <= _MOST_FILE_NOTES:
        return notes
    files = [sheet.path.name for sheet in sheets if sheet.notes]
    return [*notes[:_MOST_FILE_NOTES], f"There are such notes on {counted(len(files), 'file')} in all."]
