"""A dataset as plain columns, with what every export says about its sessions, scales and columns."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.descriptions import Imported
from yoked.analysis.data.forms import personal_columns
from yoked.analysis.data.frames import equals, texts
from yoked.analysis.data.pooled import explained
from yoked.analysis.data.shown import is_text_only
from yoked.analysis.data.stored_protocol import rated_choice, tasks_of
from yoked.analysis.data.table_files import ITEM, OWN_NAMES, TABLES, Table, rows_by_session
from yoked.analysis.wording import counted
from yoked.core.columns import Column, Value, number_text
from yoked.core.errors import InputError
from yoked.core.version import __version__
from yoked.engine.protocol.log_columns import CORE, IDENTITY
from yoked.engine.scales import Scale
from yoked.storage.folder import JOURNAL, Info
from yoked.storage.study_record import StudyRecord

Cells = Mapping[str, Sequence[Value]]
SESSION_COLUMNS = (
    *IDENTITY,
    Column("state", "text", "complete, or how the session was left. Empty if Yoked did not run it."),
    Column("created", "text", "When the session was booked."),
    Column("seed", "int", "The seed of its random decisions."),
    Column("model_versions", "text", "The versions that the provider reported."),
    Column("options", "text", "The adapter's options, as JSON."),
)


@dataclass(frozen=True)
class SessionContents:
    """One session."""

    row: Mapping[str, Value]
    """Its values of `SESSION_COLUMNS`."""
    subject: str
    """The same for the sessions of one person, or the visits of one model."""
    rows: Mapping[Table, Sequence[int]]
    columns: Mapping[Table, frozenset[str]]
    private: frozenset[str]
    """Its participant fields and its answers to forms, or the columns that another program wrote."""
    scales: Mapping[str, Scale]
    design: str = ""
    """Its whole protocol, and the code of its own kinds."""
    rated: Mapping[str, str] = field(default_factory=dict)
    """For each task whose rating follows a named choice, the prefix of that choice's columns."""
    about: Info | Imported | None = None
    named_as: int = 0
    text_only: bool = False
    """Both as the dataset has them."""
    journal: Path | None = None
    """If it was read from its own folder."""

    @property
    def visit(self) -> int:
        """Imported visits may count from 0."""
        return 1 if self.row["visit"] is None else max(int(self.row["visit"]), 0)


@dataclass(frozen=True)
class Contents:
    tables: Mapping[Table, Cells]
    columns: Mapping[Table, Sequence[Column]]
    sessions: Sequence[SessionContents]
    notes: Sequence[str]
    """For whoever exports. They may name people and paths, so no file holds them."""
    study: StudyRecord | None = None
    anonymous: bool = False

    def part(self, table: Table, sessions: Iterable[SessionContents]) -> dict[str, list[Value]]:
        rows = [row for session in sessions for row in session.rows[table]]
        return {name: [values[row] for row in rows] for name, values in self.tables[table].items()}

    def columns_of(self, table: Table, sessions: Iterable[SessionContents]) -> list[Column]:
        names = set[str]().union(*(session.columns[table] for session in sessions))
        return [column for column in self.columns[table] if column.name in names]

    def session_table(self) -> tuple[list[Column], Cells]:
        helps = {column.name: column for column in self.columns["trials"] if column.name in OWN_NAMES}
        columns = [helps.get(c.name, c) for c in SESSION_COLUMNS if c.name in self.sessions[0].row]
        return columns, {column.name: [session.row[column.name] for session in self.sessions] for column in columns}

    def summary(self, sessions: Sequence[SessionContents] | None = None) -> list[str]:
        """Sentences for a readme: who answered, and what was done to the data."""
        kinds = [session.row["participant_kind"] for session in sessions or self.sessions]
        words: dict[Value, str] = {"human": "people", "model": "models", "simulated": "simulated observers"}
        counts = (f"{kinds.count(kind):,} of {words.get(kind, 'unknown kind')}" for kind in dict.fromkeys(kinds))
        lines = [f"Written by Yoked {__version__}. Sessions: {', '.join(counts)}."]
        if "simulated" in kinds:
            lines.append("The rows of kind `simulated` were made by a program. They are no observations.")
        if "model" in kinds:
            lines.append("A model's response time is the latency of its reply.")
        if self.anonymous:
            lines.append(
                "Participants, sessions and seeds have new names. "
                "Dates and the texts that people typed were removed, and so was every participant field and answer to "
                "a form that is not in these tables."
            )
        return lines

    def readme(self, lines: Iterable[str]) -> bytes:
        """These lines on a format, between the summary and the confidence scales."""
        lines = [*self.summary(), *lines]
        if scales := scale_lines(self.sessions):
            lines += ["", "Confidence scales:", *scales]
        return "\n".join([*lines, ""]).encode()


def gather(dataset: Dataset) -> Contents:
    if dataset.trials.empty:
        raise InputError("These sessions hold no trial, so there is nothing to export.")
    tables: dict[Table, Cells] = {
        table: {str(name): texts(column).tolist() for name, column in frame.items()}
        for table, frame in zip(TABLES, (dataset.trials, dataset.blocks), strict=True)
    }
    rows = rows_by_session(tables)
    sessions = [
        _of_session(dataset, tables["trials"] if own["trials"] else tables["blocks"], id, own)
        for id, own in rows.items()
    ]
    text_only = _text_only(dataset)
    sessions = [
        replace(session, named_as=dataset.named_as.get(id, 0), text_only=id in text_only)
        for id, session in zip(rows, sessions, strict=True)
    ]
    notes = [*dataset.faults, *dataset.notes]
    if dataset.study:
        notes.append("Of a study, only the sessions that its analysis reads are exported, and so not its pilot.")
    if count := len(dataset.sessions.keys() - rows.keys()):
        notes.append(f"Left out: {counted(count, 'session')} with no trial.")
    if count := sum(session.row["state"] not in (None, "complete") for session in sessions):
        notes.append(f"The finished trials of {counted(count, 'unfinished session')} are included.")
    if count := sum(session.row["participant_kind"] == "simulated" for session in sessions):
        notes.append(f"Simulated, and labelled so: {counted(count, 'session')}.")
    columns = {table: [explained(column) for column in dataset.columns[table].values()] for table in TABLES}
    study = dataset.study and dataset.study.model_copy(update={"file": None, "plan": {}})
    return Contents(tables, columns, sessions, notes, study)


def _text_only(dataset: Dataset) -> set[str]:
    """One session of each protocol is looked at."""
    trials, blocks = dataset.trials, dataset.blocks
    estimated = trials["session"].isin(blocks.loc[blocks["estimate"].notna(), "session"]).to_numpy(bool)
    counted_in = estimated & equals(trials["participant_kind"], "model") & ~equals(trials["practice"], True)
    by_design: dict[str, bool] = {}
    found = set()
    for id, trial in trials.loc[counted_in, ["session", "trial"]].drop_duplicates("session").to_numpy():
        if (design := dataset.design(id)) not in by_design:
            by_design[design] = is_text_only(dataset, id, trial)
        if by_design[design]:
            found.add(id)
    return found


def _of_session(dataset: Dataset, cells: Cells, id: str, rows: Mapping[Table, Sequence[int]]) -> SessionContents:
    first = (rows["trials"] or rows["blocks"])[0]
    row: dict[str, Value] = {c.name: cells[c.name][first] if c in IDENTITY else None for c in SESSION_COLUMNS}
    about = dataset.sessions.get(id) or dataset.imports.get(id)
    declared = {t: about.columns.get(t, ()) if about else tuple(dataset.columns[t].values()) for t in TABLES}
    names = {table: frozenset(column.name for column in (*declared[table], *CORE[table])) for table in TABLES}
    named = row["participant"] not in (None, row["adapter"])
    is_person = named and row["participant_kind"] == "human"
    if not isinstance(about, Info):
        who = ["person"] if is_person and not about else ["imported", row["protocol"]]
        subject = json.dumps([*who, row["participant"]] if named else ["session", id])
        private = (
            (names["trials"] | names["blocks"]) - OWN_NAMES - ({ITEM.name} if ITEM in declared["trials"] else set())
        )
        return SessionContents(row, subject, rows, names, private, about.scales if about else {}, about=about)
    row.update(state=about.state, created=about.created or None, seed=about.seed)
    row.update(model_versions=", ".join(about.model_versions) or None, options=json.dumps(about.participant.options))
    # Unnamed people all go by their adapter's name, and so do the runs of one model. Only --continue links those.
    subject = json.dumps(["person", row["participant"]] if is_person else ["session", dataset.first_visit(id)])
    private = frozenset({*personal_columns(about.protocol), *about.participant.fields})
    rated = {task: prefix for task in tasks_of(about.protocol) if (prefix := rated_choice(about.protocol, task))}
    scales = _scales(dataset, id, cells, rows["trials"])
    session = SessionContents(row, subject, rows, names, private, scales, dataset.design(id), rated, about)
    journal = dataset.folders[id] / JOURNAL if id in dataset.folders else None
    return replace(session, journal=journal) if journal and journal.is_file() else session


def _scales(dataset: Dataset, id: str, cells: Cells, rows: Sequence[int]) -> dict[str, Scale]:
    """Each task's confidence scale, unless its ratings show that a factor or a group changed it."""
    scales = {task: scale for task in tasks_of(dataset.sessions[id].protocol) if (scale := dataset.scale(id, task))}
    for task, value, unit in {(cells["task"][r], cells["confidence"][r], cells["confidence_unit"][r]) for r in rows}:
        scale = scales.get(str(task))
        if scale and value is not None and not math.isclose(scale.unit(float(value)), float(unit or 0), abs_tol=1e-6):
            del scales[str(task)]
    return scales


def scale_words(scale: Scale) -> str:
    low, high, step = map(number_text, (scale.min, scale.max, scale.spacing))
    labels = ", ".join(f"{number_text(point)} = {word}" for point, word in scale.labels.items())
    meaning = "ordinal"
    if scale.probability:
        meaning = f"its ends mean the probabilities {' and '.join(map(number_text, scale.probability))}"
    return f"{low} to {high} in steps of {step}{f' ({labels})' if labels else ''}; {meaning}"


def scale_lines(sessions: Iterable[SessionContents]) -> list[str]:
    return list(
        dict.fromkeys(
            f"{session.row['protocol']}, task {task}: {scale_words(scale)}."
            for session in sessions
            for task, scale in session.scales.items()
        )
    )
