"""For the methods text: how the models' replies were in fact read, and what their token confidence is."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from yoked.analysis.data.arms import Arm, Taken
from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.frames import equals, has
from yoked.analysis.wording import counted, listed
from yoked.storage.folder import JOURNAL
from yoked.storage.journal import TurnEntry, read_journal

_MOST_NAMED = 30
_FAILURES = {"invalid": "could not be read", "truncated": "cut off", "refused": "refused"}
_ABOUT_A_BLOCK = re.compile(r"(?:before|after) block (\d+)")


def reading(dataset: Dataset, models: Sequence[Arm]) -> Iterator[str]:
    """Of the answers that are analysed."""
    events = {arm.name: list(_events(dataset, arm)) for arm in models}
    if clean := [arm for arm in models if not events[arm.name]]:
        total = sum(_statuses(arm).total() for arm in clean)
        whose = f" of {listed((arm.name for arm in clean), _MOST_NAMED)}" if len(clean) < len(models) else ""
        yield f"All {total:,} analysed answers{whose} could be read, and none had to be restated."
    for arm in (arm for arm in models if events[arm.name]):
        yield f"Of the {_statuses(arm).total():,} analysed answers of {arm.name}, {'; '.join(events[arm.name])}."
    if any(_restated(arm) for arm in models):
        yield "To restate, a model was shown its own reply, and asked which answer that gave, without deciding anew."


def _events(dataset: Dataset, arm: Arm) -> Iterator[str]:
    if restated := _restated(arm):
        yield f"{restated:,} could be read only when restated"
    if anew := _asked_anew(dataset, arm):
        yield f"{anew} came only when the question was put again"
    statuses = _statuses(arm)
    if failures := {words: statuses[status] for status, words in _FAILURES.items() if statuses[status]}:
        how = listed(f"{count:,} {words}" for words, count in failures.items())
        yield f"{sum(failures.values()):,} counted as missing ({how})"


def _asked_anew(dataset: Dataset, arm: Arm) -> str:
    """How many answers, in words. The tables count the attempts at responses alone, and a journal those at all."""
    journals = {id: dataset.folders[id] / JOURNAL for id in arm.unit if id in dataset.folders}
    if len(journals) < len(arm.unit) or not all(path.is_file() for path in journals.values()):
        was_repeated = (arm.trials["attempts"] > 1) & equals(arm.trials["status"], "ok")
        count = int((was_repeated & ~equals(arm.trials["read_as"], "restated")).sum())
        return f"at least {count:,}" if count else ""
    count = 0
    for id in _with_further_requests(dataset, arm):
        turns = [entry for _, entry in read_journal(journals[id]).entries if isinstance(entry, TurnEntry)]
        failed = {turn.place for turn in turns if turn.reply.again and turn.reply.status != "ok"}
        last = {turn.place: turn for turn in turns if turn.place in failed and _is_analysed(turn, arm.taken[id])}
        count += sum(turn.reply.status == "ok" and turn.reply.read_as != "restated" for turn in last.values())
    return f"{count:,}" if count else ""


def _with_further_requests(dataset: Dataset, arm: Arm) -> list[str]:
    """The sessions with more requests than their trials have questions. No other journal need be read."""
    names = _columns(dataset.trials, "status")
    own = dataset.trials.loc[dataset.trials["session"].isin(arm.unit), ["session", *names]]
    questions = own.groupby("session").count().sum(axis=1)
    return [id for id in arm.unit if dataset.sessions[id].totals.requests > questions[id]]


def _is_analysed(turn: TurnEntry, taken: Taken) -> bool:
    if about_a_block := _ABOUT_A_BLOCK.match(turn.place):
        return int(about_a_block[1]) in taken.blocks
    return turn.trial in taken.trials


def _statuses(arm: Arm) -> Counter[str]:
    return _values(arm, "status")


def _restated(arm: Arm) -> int:
    return _values(arm, "read_as")["restated"]


def _values(arm: Arm, ending: str) -> Counter[str]:
    """In each question's column of this ending. A question about a whole block stands in the row of each task."""
    counts: Counter[str] = Counter()
    for table in (arm.trials, _once_a_question(arm.blocks)):
        for name in _columns(table, ending):
            counts.update(table[name].dropna())
    return counts


def _columns(table: pd.DataFrame, ending: str) -> list[str]:
    return [name for name in table.columns if f"_{name}".endswith(f"_{ending}") and not name.startswith("stim_")]


def _once_a_question(blocks: pd.DataFrame) -> pd.DataFrame:
    return blocks.drop_duplicates([name for name in ("session", "block", "estimate_task") if name in blocks])


def token_confidence(models: Sequence[Arm]) -> Iterator[str]:
    if not (scored := [arm for arm in models if has(arm.trials, "token_confidence")]):
        return
    yield (
        "Token confidence was the probability that a model gave to an option where it wrote its answer, as a share of "
        "the probability of all the options. Its measures of metacognition take the most probable option as the answer."
    )
    for arm in scored:
        known, mass = arm.trials["token_confidence"].count(), arm.trials["option_mass"].median()
        text = f"In {arm.name} it was known on {known:,} of {counted(len(arm.trials), 'trial')}"
        if late := int(equals(arm.trials["token_after_reasoning"], True).sum()):
            text += f", on {late:,} of them only after reasoning"
        yield text + (f", and the options held a median of {mass:.0%} of all probability." if pd.notna(mass) else ".")
