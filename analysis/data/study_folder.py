"""Reading a study's folder: only the sessions of its present cells and sample, each with its factors."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from yoked.analysis.data.dataset import Dataset, read_dataset
from yoked.analysis.data.descriptions import DATASET
from yoked.analysis.wording import counted
from yoked.core.errors import InputError
from yoked.storage.folder import find_sessions, read_info
from yoked.storage.study_record import PEOPLE, PILOT, SESSIONS, StudyRecord, read_study


def find_study(paths: Sequence[Path]) -> tuple[Path, StudyRecord] | None:
    """A study counts as one only if it is named alone. Until it has begun, its pilot stands for it."""
    for folder in (paths[0], paths[0] / PILOT) if len(paths) == 1 else ():
        if record := read_study(folder):
            return folder, record
    return None


def read_study_folder(folder: Path, record: StudyRecord) -> Dataset:
    sample = (record.people or ())[: record.sample]
    people = [path for path in find_sessions(folder / PEOPLE) if read_info(path).session in sample]
    stored = list(find_sessions(folder / SESSIONS))
    counting = [path for path in stored if record.counts(read_info(path))]
    if not counting:
        raise InputError(f"{folder}: this study has no session yet. `yoked study` runs it.")
    imports = sorted(path.parent for path in (folder / PEOPLE).glob(f"*/{DATASET}"))
    dataset = read_dataset([*people, *imports, *counting])
    dataset = dataset.without(dataset.imports.keys() - sample)
    notes = list(dataset.notes)
    if left_out := len(stored) - len(counting):
        notes.append(f"The study's file no longer asks for {counted(left_out, 'session')}, which were left out.")
    return replace(dataset, study=record, notes=notes)
