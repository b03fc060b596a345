"""Finds the texts that people typed. They can hold anything, such as an address, so nothing that is shared has them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.forms import form_items
from yoked.analysis.data.frames import Mask
from yoked.analysis.data.stored_protocol import StoredProtocol, steps_of, tasks_of
from yoked.tables.values import read_number

WITHHELD = "(withheld)"
_LONGEST_KEY = 2
_MOST_USES = 2
"""An imported response that comes more often, or from a second session, is one of its task's options."""


def typed_cells(dataset: Dataset) -> Iterator[tuple[str, str, Mask]]:
    """Each table and column that holds what people typed, with the rows that do."""
    for column, rows in _typed_responses(dataset).items():
        yield "trials", column, rows
    typists: dict[str, list[str]] = {}
    for id, info in dataset.sessions.items():
        for column in _typed_facts(info.protocol) if info.participant.kind == "human" else ():
            typists.setdefault(column, []).append(id)
    for name, table in (("trials", dataset.trials), ("blocks", dataset.blocks)):
        for column, ids in typists.items():
            if column in table:
                yield name, column, (table["session"].isin(ids) & table[column].notna()).to_numpy(bool)


def _typed_responses(dataset: Dataset) -> dict[str, Mask]:
    """By column of the trials, the rows in which it holds what a person typed."""
    trials = dataset.trials
    rows_of = trials.groupby(["session", "task"]).indices
    typed = {"response": _free_texts(trials, ~trials["session"].isin(dataset.sessions))}
    for id, info in dataset.sessions.items():
        for task in tasks_of(info.protocol) if info.participant.kind == "human" else ():
            for step in steps_of(info.protocol, task):
                if step.kind == "text" and (column := f"{step.prefix}response") in trials:
                    typed.setdefault(column, np.zeros(len(trials), bool))[rows_of.get((id, task), [])] = True
    answered = {column: rows & trials[column].notna().to_numpy(bool) for column, rows in typed.items()}
    return {column: rows for column, rows in answered.items() if rows.any()}


def _free_texts(trials: pd.DataFrame, is_imported: "pd.Series[bool]") -> Mask:
    """With no protocol to go by, they are the responses that are no number, key, right answer or usual option."""
    of_people = is_imported & ~trials["participant_kind"].isin(["model", "simulated"])
    uses = trials[of_people].groupby("response")["session"].agg(["size", "nunique"])
    right_answers = set(trials["correct_response"].dropna())
    free = []
    for text, count, sessions in uses.itertuples():
        is_rare = count <= _MOST_USES and sessions == 1
        is_plain = len(text) <= _LONGEST_KEY or text in right_answers or read_number(text) is not None
        if (is_rare or "@" in text) and not is_plain:
            free.append(text)
    return np.array(of_people & trials["response"].isin(free), bool)


def _typed_facts(protocol: StoredProtocol) -> list[str]:
    """The fields and the items of forms that take any text."""
    fields = (protocol.get("fields") or {}).items()
    free_fields = [name for name, keys in fields if keys["type"] == "text" and not keys["options"]]
    return [*free_fields, *(item["name"] for item in form_items(protocol) if item["type"] == "text")]
