"""All sessions in three tables for other programs, with what an analysis made of each row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from yoked.analysis.data.arms import Data
from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.frames import column_of, csv_bytes, equals, texts
from yoked.analysis.data.table_files import ITEM, OWN_NAMES, POOLED, marks_beside
from yoked.core.columns import Column
from yoked.engine.protocol.log_columns import IDENTITY

_EXCLUDED = Column("excluded_as", "text", "The first rule of the plan that left the whole session out.")
_HELPS = {
    "participant": "The participant's name or, where none was given, the adapter's.",
    "visit": "1, counting up with each later visit.",
    "adapter": "What answered: psychopy or browser for a person, a model's or an observer's name, or imported.",
    "condition": "The label of the session's condition.",
}


def for_report(data: Data) -> dict[str, bytes]:
    """A report gets passed on, so it has an import's kept columns only if the plan names them."""
    dataset = data.dataset
    logged = {column.name for info in dataset.sessions.values() for own in info.columns.values() for column in own}
    imported = {column.name for about in dataset.imports.values() for own in about.columns.values() for column in own}
    if not dataset.sessions and not dataset.imports:
        imported = {*dataset.columns["trials"], *dataset.columns["blocks"]}
    kept = imported - logged - OWN_NAMES - {ITEM.name} - data.plan.columns
    trials, blocks = (table.drop(columns=list(kept), errors="ignore") for table in (dataset.trials, dataset.blocks))
    content = files(replace(dataset, trials=trials, blocks=blocks), data)
    return {f"{POOLED}/{name}": file for name, file in content.items()}


def files(dataset: Dataset, data: Data) -> dict[str, bytes]:
    """The rows of `dataset`, of which `data` was made. trials.csv comes last."""
    arms = {id: arm.name for arm in data.arms for id in arm.unit}
    people = _participants(dataset, data)
    in_arm = dataset.blocks["session"].isin(arms).to_numpy(bool)
    tables = {
        "participants.csv": (people, people["session"].isin(arms).to_numpy(bool)),
        "blocks.csv": (dataset.blocks, in_arm & ~equals(dataset.blocks["practice"], True)),
        "trials.csv": (dataset.trials, data.sifted.kept),
    }
    headers, content = {}, {}
    for name, (frame, is_analysed) in tables.items():
        known = {_EXCLUDED.name: _EXCLUDED, **dataset.columns["blocks" if name == "blocks.csv" else "trials"]}
        columns = [explained(known.get(own) or column_of(frame, own)) for own in frame.columns]
        cells = {column.name: texts(frame[column.name]).tolist() for column in columns}
        arm, analysed = marks_beside(columns)
        cells |= {arm.name: list(map(arms.get, cells["session"])), analysed.name: is_analysed.tolist()}
        headers[name] = [*columns, arm, analysed]
        content[name] = csv_bytes(headers[name], cells)
    return {"dictionary.csv": dictionary(dict(reversed(headers.items()))), **content}


def _participants(dataset: Dataset, data: Data) -> pd.DataFrame:
    """A row for each session, with the facts that are known of whoever answered."""
    trials = dataset.trials
    planned = (name for name in trials if name in data.plan.columns - OWN_NAMES)
    constant = (name for name in planned if trials.groupby("session")[name].nunique(dropna=False).max() == 1)
    names = dict.fromkeys([*(column.name for column in IDENTITY), "group", "pilot", *data.personal, *constant])
    first = trials.drop_duplicates("session")[list(names)]
    counts = data.sifted.counts
    rules = counts[counts["whole_session"].to_numpy(bool)].drop_duplicates("session").set_index("session")["rule"]
    return first.assign(**{_EXCLUDED.name: first["session"].map(rules)})


def explained(column: Column) -> Column:
    """Some helps name a flag, which says little to a reader of the data."""
    is_flag = column in IDENTITY and column.name in _HELPS
    return replace(column, help=_HELPS[column.name] if is_flag else column.help or "No description was given.")


def dictionary(files: Mapping[str, Sequence[Column]]) -> bytes:
    """dictionary.csv: a row for each column of each file."""
    rows = [(name, column.name, column.type, column.help) for name, columns in files.items() for column in columns]
    columns = [Column(name, "text") for name in ("file", "column", "type", "meaning")]
    return csv_bytes(columns, {column.name: [row[index] for row in rows] for index, column in enumerate(columns)})
