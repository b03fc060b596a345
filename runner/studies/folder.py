"""A study's folder: bringing it up to its plan, and telling from the folder what it still asks for."""

from dataclasses import replace
from pathlib import Path

from yoked.runner.plan.lay_out import Job, lay_out, one_at_a_time
from yoked.runner.plan.pending import create_missing
from yoked.runner.session.reading import Session
from yoked.runner.studies.people import further_along, keep_copies
from yoked.runner.studies.planning import StudyFile, StudyPlan, read_study_file
from yoked.storage.folder import Info
from yoked.storage.study_record import PEOPLE, SESSIONS, StudyRecord, write_study


def lay_out_study(plan: StudyPlan, file: StudyFile, out: Path) -> list[Job]:
    """Record the study, copy its people, and give every session of every cell a folder."""
    with one_at_a_time(out):
        create_missing(out / SESSIONS)
        plan = plan.refreshed(file, out)
        keep_copies(plan.people, out / PEOPLE)
        write_study(out, plan.record)
        places = [(cell, round) for cell, sessions in plan.cells for round in range(len(sessions))]
        jobs = lay_out([one for _, sessions in plan.cells for one in sessions], plan.found, out / SESSIONS)
    return [replace(job, cell=cell.name, round=round) for job, (cell, round) in zip(jobs, places, strict=True)]


class StoredStudy:
    """What a study's folder is to hold. Its file has the last word, if that is still where it was."""

    def __init__(self, folder: Path, record: StudyRecord) -> None:
        self._folder, self._record = folder, record
        self.people: list[Session] = []
        """Those of its sample who have gone on since they were copied, where they are now."""
        path = folder / record.file if record.file else None
        if path and path.is_file() and (file := read_study_file(path)).spec.name == record.name:
            self._follow(file)

    def _follow(self, file: StudyFile) -> None:
        spec, record = file.spec, self._record
        wanted = {(cell.model, cell.label) for cell in file.cells()}
        cells = tuple(cell for cell in record.cells if (cell.model, cell.label) in wanted)
        size = spec.sessions or (spec.yoke and spec.yoke.sample) or record.sample
        self._record = record.model_copy(update={"cells": cells, "sample": min(size, record.sample)})
        if spec.yoke:
            self.people = further_along(file.folder / spec.yoke.from_, self._folder / PEOPLE)

    def in_its_cell(self, job: Job, info: Info) -> Job | None:
        """None if the study no longer asks for the session."""
        if not self._record.counts(info):
            return None
        return replace(job, cell=f"{info.participant.id}, {info.condition}", round=self._record.round_of(info) or 0)

    def copy_people(self) -> None:
        keep_copies(self.people, self._folder / PEOPLE)
