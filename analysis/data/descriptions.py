"""What an import and an export store beside their tables."""

from typing import Any

from pydantic import Field

from yoked.analysis.data.table_files import Table
from yoked.core.columns import Column
from yoked.core.records import Record
from yoked.core.spec import FORMAT
from yoked.engine.scales import Scale
from yoked.storage.folder import Info
from yoked.storage.study_record import StudyRecord

DATASET = "dataset.json"
EXPORT = "yoked-export.json"
PLAN = "plan.yaml"
"""Beside that, if the export was given one."""
BIDS_DERIVED = "derivatives/yoked"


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


class ExportedRuns(Record):
    """Sessions that share a protocol and its columns, which are therefore stored once."""

    protocol: dict[str, Any]
    """With only the shape and a hash of any items."""
    columns: dict[Table, tuple[str, ...]]
    sessions: tuple[Info, ...]


class ExportedImport(Record):
    about: Imported
    sessions: tuple[str, ...]


class Exported(Record):
    """yoked-export.json: what an analysis needs beyond the tables of an export."""

    format: int = FORMAT
    columns: dict[Table, tuple[Column, ...]]
    sessions: tuple[str, ...]
    """In the order in which they were read."""
    runs: tuple[ExportedRuns, ...] = ()
    imports: tuple[ExportedImport, ...] = ()
    study: StudyRecord | None = None
    anonymous: bool = False
    named_as: dict[str, int] = Field(default_factory=dict)
    """As the dataset had it."""
    text_only: tuple[str, ...] = ()
    """Likewise."""

    def by_session(self) -> dict[str, Info | Imported]:
        found: dict[str, Info | Imported] = {id: one.about for one in self.imports for id in one.sessions}
        for runs in self.runs:
            columns = {
                table: tuple(column for column in self.columns.get(table, ()) if column.name in names)
                for table, names in runs.columns.items()
            }
            for info in runs.sessions:
                found[info.session] = info.model_copy(update={"protocol": runs.protocol, "columns": columns})
        return found
