"""For the methods text: how the models' replies were in fact read, and what their token confidence is."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import equals, has
from yoked.analysis.wording import counted, listed

_MOST_NAMED = 30
_FAILURES = {"invalid": "could not be read", "truncated": "cut off", "refused": "refused"}


def reading(models: Sequence[Arm]) -> Iterator[str]:
    """Of the answers that are analysed."""
    events = {arm.name: list(_events(arm)) for arm in models}
    if clean := [arm for arm in models if not events[arm.name]]:
        total = sum(_statuses(arm).total() for arm in clean)
        whose = f" of {listed((arm.name for arm in clean), _MOST_NAMED)}" if len(clean) < len(models) else ""
        yield f"All {total:,} analysed answers{whose} could be read, and none had to be restated."
    for arm in (arm for arm in models if events[arm.name]):
        yield f"Of the {_statuses(arm).total():,} analysed answers of {arm.name}, {'; '.join(events[arm.name])}."
    if any(_restated(arm) for arm in models):
        yield "To restate, a model was shown its own reply, and asked which answer that gave, without deciding anew."


def _events(arm: Arm) -> Iterator[str]:
    if restated := _restated(arm):
        yield f"{restated:,} could be read only when restated"
    asked_anew = (arm.trials["attempts"] > 1) & equals(arm.trials["status"], "ok")
    if count := int((asked_anew & ~equals(arm.trials["read_as"], "restated")).sum()):
        yield f"{counted(count, 'response')} came only when the question was put again"
    statuses = _statuses(arm)
    if failures := {words: statuses[status] for status, words in _FAILURES.items() if statuses[status]}:
        how = listed(f"{count:,} {words}" for words, count in failures.items())
        yield f"{sum(failures.values()):,} counted as missing ({how})"


def _statuses(arm: Arm) -> Counter[str]:
    return _values(arm, "status")


def _restated(arm: Arm) -> int:
    return _values(arm, "read_as")["restated"]


def _values(arm: Arm, ending: str) -> Counter[str]:
    """In each question's column of this ending. A question about a whole block stands in the row of each task."""
    counts: Counter[str] = Counter()
    for table in (arm.trials, _once_a_question(arm.blocks)):
        for name in table.columns:
            if name == ending or (name.endswith(f"_{ending}") and not name.startswith("stim_")):
                counts.update(table[name].dropna())
    return counts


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
