"""Reads sessions and imported data sets into one pair of tables."""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from yoked.analysis.data.consent import Refusal, refusal_in
from yoked.analysis.data.descriptions import DATASET, EXPORT, Exported, Imported
from yoked.analysis.data.displaced import new_names, renamed_columns, renamed_record
from yoked.analysis.data.export_files import is_export, read_export
from yoked.analysis.data.forms import form_columns, form_values, read_forms
from yoked.analysis.data.stakes import lost_its_stakes
from yoked.analysis.data.stored_protocol import confidence_scale
from yoked.analysis.data.table_files import (
    POOLED,
    REPORT_RECORD,
    TABLES,
    Cells,
    Table,
    Tables,
    read_table,
    rows_by_session,
)
from yoked.analysis.wording import counted
from yoked.core.columns import Column, ColumnType, Value, number_text
from yoked.core.errors import InputError, YokedError, quote
from yoked.core.records import read_record
from yoked.engine.protocol.log_columns import CORE
from yoked.engine.scales import Scale
from yoked.engine.steps.base import Row
from yoked.storage import tables
from yoked.storage.folder import INFO, JOURNAL, NEUROFEEDBACK, OWN_KIND, Info, read_info, session_state
from yoked.storage.journal import read_journal
from yoked.storage.study_record import StudyRecord

_Place = str | os.PathLike[str]


@dataclass(frozen=True)
class Dataset:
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
    faults: Sequence[str] = ()
    """What came up, and may change a result."""
    folders: Mapping[str, Path] = field(default_factory=dict)
    """Where each session lies."""
    named_as: Mapping[str, int] = field(default_factory=dict)
    """For each session, the place among the user's paths of the one that holds it. If anonymous, that of its arm."""
    study: StudyRecord | None = None
    anonymous: bool = False
    """Whether it is one anonymised export, which has new names and no dates."""
    text_only: frozenset[str] = frozenset()
    """Of an export, which holds no stimuli: the models' sessions that estimated blocks, and began with no picture."""
    withdrawn: int = 0
    """How many sessions are not here because consent for them was withdrawn."""
    retired_names: frozenset[str] = frozenset()
    """What those were called. Nobody else may get such a name, since a plan may hold it."""
    absent_people: frozenset[str] = frozenset()
    """The ids of those whose sessions were left out, as for want of consent. A label may still hold one."""

    def people(self) -> set[str]:
        """The ids of the persons who have a session here."""
        is_person = ~self.trials["participant_kind"].isin(["model", "simulated"])
        rows = self.trials.loc[is_person, ["participant", "adapter"]].fillna("").drop_duplicates()
        return {id for id, adapter in rows.to_numpy() if id != adapter} | _people(self.sessions.values())

    def without(self, sessions: Collection[str]) -> "Dataset":
        """As if these had not been read."""
        study = self.study
        if study and study.people:
            study = study.model_copy(update={"people": tuple(id for id in study.people if id not in sessions)})
        left = replace(
            self,
            trials=self.trials[~self.trials["session"].isin(sessions)].reset_index(drop=True),
            blocks=self.blocks[~self.blocks["session"].isin(sessions)].reset_index(drop=True),
            sessions={id: info for id, info in self.sessions.items() if id not in sessions},
            imports={id: about for id, about in self.imports.items() if id not in sessions},
            study=study,
        )
        return replace(left, absent_people=self.absent_people | (self.people() - left.people()))

    @cached_property
    def sources(self) -> dict[str, str]:
        """The session that each yoked one followed."""
        yoked = self.trials[["session", "yoked_to"]].dropna().drop_duplicates("session")
        return dict(zip(yoked["session"], yoked["yoked_to"], strict=True))

    @cached_property
    def _earlier_visits(self) -> dict[str, str]:
        return {id: info.continues for id, info in self.sessions.items() if info.continues}

    def first_source(self, session: str) -> str:
        """The session that chose the stimuli, through any number of yokes. It is itself if it was not yoked."""
        return _follow(self.sources, session)

    def followers(self, sessions: Collection[str]) -> set[str]:
        """The sessions that were yoked to these, through any number of yokes."""
        found: set[str] = set()
        while more := {id for id, source in self.sources.items() if source in sessions or source in found} - found:
            found |= more
        return found

    def first_visit(self, session: str) -> str:
        """The session that began a chain of `--continue`."""
        return _follow(self._earlier_visits, session)

    def own_kinds(self, session: str) -> dict[str, str]:
        """A hash of the code of each kind that the user wrote."""
        versions = self.sessions[session].versions if session in self.sessions else {}
        return {name: code for name, code in sorted(versions.items()) if name.startswith(OWN_KIND)}

    def design(self, session: str) -> str:
        """Equal for sessions that one protocol and the same code made. Empty if Yoked did not run it."""
        info = self.sessions.get(session)
        return json.dumps([info.protocol_key, self.own_kinds(session)]) if info else ""

    def scale(self, session: str, task: str) -> Scale | None:
        """That of the column `confidence`, where it is known."""
        if imported := self.imports.get(session):
            return imported.scales.get(task)
        return confidence_scale(self.sessions[session].protocol, task) if session in self.sessions else None


def _people(records: Iterable[Info | Imported | None]) -> set[str]:
    """A session without an id goes by its adapter's name."""
    everyone = (record.participant for record in records if isinstance(record, Info))
    return {who.id for who in everyone if who.kind == "human" and who.id != who.adapter}


def _follow(links: Mapping[str, str], session: str) -> str:
    seen = {session}
    while session in links and links[session] not in seen:  # an edited table may hold a circle
        seen.add(session := links[session])
    return session


@dataclass(frozen=True)
class _Folder:
    path: Path
    about: Info | Imported | None
    tables: Tables
    notes: Sequence[str] = ()
    faults: Sequence[str] = ()
    refusal: Refusal | None = None
    exported: Exported | None = None

    @property
    def ids(self) -> list[str]:
        if isinstance(self.about, Info):
            return [self.about.session]
        return list(dict.fromkeys(map(str, self.tables["trials"][1]["session"])))

    @property
    def size(self) -> int:
        return len(self.tables["trials"][1]["session"])


def read_dataset(paths: _Place | Iterable[_Place]) -> Dataset:
    """Read every session, imported data set, export or bare trials.csv at or under `paths`."""
    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    places = {folder: place for place, path in enumerate(paths) for folder in _find(Path(path))}
    found = {folder.resolve(): folder for folder in places}
    if not found:
        raise InputError("No path was given. Name a session, an imported data set or a folder of them.")
    folders, notes = _without_copies(part for folder in found.values() for part in _read_parts(folder))
    refusals = [folder.refusal for folder in folders if folder.refusal]
    if refusals:
        notes.append(f"Consent was declined {counted(len(refusals), 'time')}. Nothing else counts those sessions.")
    if Refusal.IGNORED in refusals:
        notes.append("Some of those sessions went on after the refusal. `yoked verify` names them.")
    declined = _people(folder.about for folder in folders if folder.refusal)
    folders = [folder for folder in folders if not folder.refusal]
    if not folders:
        raise InputError("Consent was declined in each of these sessions, so nothing of them may be used.")
    infos = [folder.about for folder in folders if isinstance(folder.about, Info)]
    faults = [fault for folder in folders for fault in folder.faults]
    if unstaked := sum(map(lost_its_stakes, infos)):
        faults.append(
            f"In {counted(unstaked, 'session')} from release 0.2.0 or earlier, a question after the choice took away "
            "the feedback and the points. No later session is pooled with those."
        )
    joined = {table: join([folder.tables[table] for folder in folders], table) for table in TABLES}
    dataset = Dataset(
        joined["trials"][0],
        joined["blocks"][0],
        {table: columns for table, (_, columns) in joined.items()},
        {info.session: info.model_copy(update={"participant": info.participant.without_secrets()}) for info in infos},
        {id: folder.about for folder in folders if isinstance(folder.about, Imported) for id in folder.ids},
        [*notes, *(note for folder in folders for note in folder.notes)],
        faults,
        {id: folder.path for folder in folders for id in folder.ids},
        {id: places[folder.path] for folder in folders for id in folder.ids},
        absent_people=frozenset(declined),
    )
    exported = folders[0].exported if len(found) == 1 else None
    return as_exported(dataset, exported) if exported else dataset


def as_exported(dataset: Dataset, exported: Exported) -> Dataset:
    """With what holds only while an export is read alone, as a study's factors do."""
    return replace(
        dataset,
        study=exported.study,
        anonymous=exported.anonymous,
        named_as=exported.named_as,
        text_only=frozenset(exported.text_only),
    )


def _find(path: Path) -> Iterator[Path]:
    if os.path.isfile(path) and path.name in (INFO, DATASET, "trials.csv", "trials.parquet"):  # noqa: PTH113 (long names)
        path = path.parent
    elif not os.path.isdir(path):  # noqa: PTH112
        hint = " Bring another program's table in with `yoked import`." if os.path.exists(path) else ""  # noqa: PTH110
        raise InputError(f"{path}: this is not a folder.{hint}")
    count, exports = 0, []
    for root, folders, names in os.walk(path):
        folders.sort()
        if NEUROFEEDBACK in names:  # its rows are of many axes and layers, which must not be pooled
            if Path(root) == path:
                raise InputError(f"{path} is a neurofeedback run. `yoked resume` on it writes its own report.")
        elif is_export(Path(root)):
            exports.append(Path(root))
        elif {INFO, DATASET, "trials.csv"} & set(names):
            count += 1
            yield Path(root)
            if INFO in names:
                folders.clear()
        if REPORT_RECORD in names and POOLED in folders:  # a report's copy of the sessions
            folders.remove(POOLED)
    if count:
        return  # an export beside its sessions would count them twice, under other names if it is anonymous
    if not exports:
        raise InputError(f"{path}: there is no session or imported data set here or below")
    if len(exports) > 1:
        found = f"{exports[0]} and {exports[1]} are both exports, and may hold the same sessions"
        raise InputError(f"{path}: {found}. Name each that is to be read.")
    yield exports[0]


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


def _read_parts(path: Path) -> Iterable[_Folder]:
    return _read_export(path) if is_export(path) else [_read_folder(path)]


def _read_export(path: Path) -> Iterator[_Folder]:
    """Each session as if it had a folder of its own, so that one that also lies elsewhere counts once."""
    exported, read = read_export(path)
    if not exported:
        fault = (
            f"{path} has no {EXPORT}, so its scales, options and model versions are unknown, and are not told apart."
        )
        yield _Folder(path, None, read, faults=[fault])
        return
    rows = rows_by_session({table: cells for table, (_, cells) in read.items()})
    if unlisted := sorted(rows.keys() - exported.sessions):
        raise InputError(f"{path}: its tables hold the session {quote(unlisted[0])}, which {EXPORT} does not list")
    abouts = exported.by_session()
    for id in exported.sessions:
        part: Tables = {}
        for table, (columns, cells) in read.items():
            own = rows[id][table] if id in rows else ()
            part[table] = columns, {name: [values[index] for index in own] for name, values in cells.items()}
        yield _with_plain_names(_Folder(path, abouts.get(id), part, exported=exported))


def _read_folder(path: Path) -> _Folder:
    if (path / INFO).exists():
        return _read_session(path)
    about = read_record(path / DATASET, Imported) if (path / DATASET).exists() else None
    read: Tables = {"blocks": ((), {})}
    assumed: list[str] = []
    for table in TABLES:
        if table == "trials" or (path / "blocks.csv").exists():
            read[table] = read_table(
                path / f"{table}.csv", table, about.columns.get(table, ()) if about else (), assumed
            )
    if not about:
        note = f"{path} has no {INFO} or {DATASET}, so its scales, options and model versions are unknown."
        return _Folder(path, about, read, [note, *assumed])
    if not (path / "blocks.csv").exists():
        fault = f"{path} has lost its blocks.csv, so nothing that was asked once a block is analysed."
    elif strays := _blocks_in(read["blocks"][1]) ^ _blocks_in(read["trials"][1]):
        session, block, task = map(quote, min(strays))
        fault = (
            f"{path}: trials.csv and blocks.csv differ in which blocks they hold, such as block {block} of the task "
            f"{task} in {session}. Such a block enters no analysis of blocks. A spreadsheet may have changed a name."
        )
    else:
        return _Folder(path, about, read, assumed)
    return _Folder(path, about, read, assumed, [fault])


def _blocks_in(cells: Cells) -> set[tuple[str, ...]]:
    keys = (cells.get(name, [None] * len(cells["session"])) for name in ("session", "block", "task"))
    return {tuple(map(str, key)) for key in set(zip(*keys, strict=True))}


def _read_session(path: Path) -> _Folder:
    """The journal is the record. The tables are read only to see whether someone has changed them."""
    info = read_info(path)
    if refusal := refusal_in(path, info):
        return _Folder(path, info, {"trials": ((), {"session": []})}, refusal=refusal)
    state = session_state(path, info)
    if not (path / JOURNAL).exists() and state == "complete":
        alone = {table: read_table(path / f"{table}.csv", table, info.columns[table]) for table in TABLES}
        folder = _Folder(path, info, alone, [f"{path} has no journal, so its tables could not be checked."])
        return _with_forms(folder, info, read_forms(path / "forms.csv", info))
    journal, head, changed = read_journal(path / JOURNAL), info.identity(), False
    read: Tables = {}
    for table in TABLES:
        rows, columns = [head | row for row in journal.rows(table)], info.columns[table]
        read[table] = columns, {column.name: [row.get(column.name) for row in rows] for column in columns}
        try:
            changed |= state == "complete" and tables.read_cells(path / f"{table}.csv", columns) != read[table][1]
        except YokedError:
            changed = True
    note = f"{path}: the tables were changed after the run, so the journal was read in their place."
    faults = []
    if (found := len(journal.rows("trials"))) < info.totals.trials:
        faults.append(
            f"{path}: the journal is cut short, and holds {found:,} of the session's {info.totals.trials:,} trials. "
            "Only those are read. Restore it from a whole copy."
        )
    info = info.model_copy(update={"state": state})
    return _with_forms(_Folder(path, info, read, [note] if changed else [], faults), info, journal.rows("forms"))


def _with_plain_names(folder: _Folder) -> _Folder:
    if not isinstance(folder.about, Info) or not (names := new_names(folder.about)):
        return folder
    renamed: Tables = {}
    for table, (columns, cells) in folder.tables.items():
        renamed[table] = renamed_columns(columns, names), {names.get(name, name): cells[name] for name in cells}
    return replace(folder, about=renamed_record(folder.about, names), tables=renamed)


def _with_forms(folder: _Folder, info: Info, forms: Sequence[Row]) -> _Folder:
    """With what the participant said in forms, in every row, as its fields are."""
    names, folder = new_names(info), _with_plain_names(folder)
    forms = [{**row, "item": names.get(str(row["item"]), row["item"])} for row in forms]
    info = renamed_record(info, names) if names else info
    if not (added := form_columns(info.protocol)):
        return folder
    values, joined = form_values(info.protocol, forms), folder.tables.copy()
    for table, (columns, cells) in folder.tables.items():
        size = len(cells["session"])
        joined[table] = (*columns, *added), cells | {name: [value] * size for name, value in values.items()}
    declared = {table: own if table == "forms" else (*own, *added) for table, own in info.columns.items()}
    return replace(folder, about=info.model_copy(update={"columns": declared}), tables=joined)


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
    if "level" in data and "stim_level" in data and columns["stim_level"].type == "float":
        # An item table's levels hold also where the task names none.
        data["level"] = data["level"].fillna(data["stim_level"])
    return pd.DataFrame(data), columns
