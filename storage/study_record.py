"""study.json: what a study's folder is to hold, so that it can be finished and analysed from the folder alone."""

from pathlib import Path
from typing import Any

from pydantic import Field

from yoked.core.records import Record, read_record
from yoked.core.safe_writes import replace_file
from yoked.core.spec import FORMAT
from yoked.storage.folder import Info

STUDY, SESSIONS, PEOPLE, PILOT, REPORT = "study.json", "sessions", "people", "pilot", "report"
MODEL, HUMAN = "model", "human"
"""The factor that tells the models apart, and its level for the people."""
BASELINE = "baseline"
"""The label of a cell that has every factor at its first level."""


class CellRecord(Record):
    model: str
    """Its sessions' `participant`."""
    label: str
    """Their `condition`."""
    levels: dict[str, str]


class ContrastRecord(Record):
    factor: str
    within: str | None = None
    against: str | None = None


class StudyRecord(Record):
    format: int = FORMAT
    name: str
    file: str | None = None
    """The study's own, from this folder."""
    seed: int
    models: tuple[str, ...]
    factors: dict[str, tuple[str, ...]]
    """The levels of each, from its baseline on."""
    cells: tuple[CellRecord, ...]
    people: tuple[str, ...] | None
    """The sessions of the sample, in the order in which they joined it. None if the study is not yoked."""
    sample: int
    """How many of those count now or, if it is not yoked, the sessions of each cell."""
    superseded: tuple[str, ...] = ()
    """Pilot sessions of a cell that has been changed since."""
    contrasts: tuple[ContrastRecord, ...] = ()
    plan: dict[str, Any] = Field(default_factory=dict)

    def cell_of(self, participant: object, condition: object) -> CellRecord | None:
        return next((cell for cell in self.cells if (cell.model, cell.label) == (participant, condition)), None)

    def counts(self, info: Info) -> bool:
        """Whether one of its folder's sessions belongs to the present cells and sample."""
        if info.session in self.superseded or self.cell_of(info.participant.id, info.condition) is None:
            return False
        return self.round_of(info) is not None

    def round_of(self, info: Info) -> int | None:
        """The place of a session's source or seed in the sample."""
        if info.yoke:
            sample = (self.people or ())[: self.sample]
            return sample.index(info.yoke.source) if info.yoke.source in sample else None
        return info.seed - self.seed if 0 <= info.seed - self.seed < self.sample else None

    def primary(self) -> tuple[ContrastRecord, ...]:
        """The contrasts that the study names, or else each factor, and each model against the people or the first."""
        models = ContrastRecord(factor=MODEL, against=HUMAN if self.people else None)
        return self.contrasts or (*(ContrastRecord(factor=factor) for factor in self.factors), models)


def study_holding(session: Path, part: str = SESSIONS) -> Path | None:
    """The folder of the study that has this session among its `sessions`, or its `people`."""
    holder = session.resolve().parent
    return holder.parent if holder.name == part and (holder.parent / STUDY).is_file() else None


def read_study(folder: Path) -> StudyRecord | None:
    return read_record(folder / STUDY, StudyRecord) if (folder / STUDY).is_file() else None


def write_study(folder: Path, record: StudyRecord) -> None:
    replace_file(folder / STUDY, record.model_dump_json(indent=1).encode() + b"\n")
