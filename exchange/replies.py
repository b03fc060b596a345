"""The models' raw replies, as one more file of an export."""

from collections.abc import Iterator

from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.frames import csv_bytes
from yoked.analysis.data.pooled import dictionary
from yoked.core.arguments import argument
from yoked.core.errors import InputError, quote
from yoked.exchange.folders import File
from yoked.storage.calls import CALL_COLUMNS, call_rows
from yoked.storage.folder import JOURNAL
from yoked.storage.journal import read_journal


def files(dataset: Dataset, folder: str) -> Iterator[File]:
    """A row for each request, as `Session.replies` has it."""
    asked = {id: info for id, info in dataset.sessions.items() if info.participant.kind != "human"}
    for id in asked:
        if id not in dataset.folders or not (dataset.folders[id] / JOURNAL).exists():
            raise InputError(
                f"{argument('replies')} needs each model's {JOURNAL}, and the session {quote(id)} has none, "
                "as in an export. Name the folders that the run wrote."
            )
    rows = [row for id, info in asked.items() for row in call_rows(info, read_journal(dataset.folders[id] / JOURNAL))]
    cells = {column.name: [row[column.name] for row in rows] for column in CALL_COLUMNS}
    yield f"{folder}replies.csv", csv_bytes(CALL_COLUMNS, cells)
    yield f"{folder}replies-dictionary.csv", dictionary({"replies.csv": CALL_COLUMNS})
