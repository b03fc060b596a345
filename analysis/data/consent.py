"""What a participant said to the consent, read from the session's record alone."""

from enum import Enum, auto
from pathlib import Path

from yoked.analysis.data.forms import form_items, read_forms
from yoked.storage.folder import JOURNAL, Info
from yoked.storage.journal import TurnEntry, scan


class Refusal(Enum):
    HEEDED = auto()
    IGNORED = auto()
    """The session went on, as a yoked one did up to release 0.2.0."""


def refusal_in(folder: Path, info: Info) -> Refusal | None:
    """None if consent was given or is still to be asked, and for a yoked model, which follows its source."""
    asked = [item["options"] for item in form_items(info.protocol) if item["type"] == "consent"]
    if not asked or (info.yoke and info.participant.kind != "human"):
        return None
    if not (folder / JOURNAL).exists():
        if any(row["type"] == "consent" for row in read_forms(folder / "forms.csv", info)):
            return None
        return Refusal.IGNORED if info.totals.trials else Refusal.HEEDED
    turns = (entry for _, entry, _ in scan(folder / JOURNAL) if isinstance(entry, TurnEntry))
    for options in asked:  # consent comes before all other questions
        answers = (turn.reply for turn in turns if turn.screens[-1].get("options") == options and not turn.reply.again)
        if (answer := next(answers, None)) is None:
            return None
        if answer.value != options[0]:
            return Refusal.IGNORED if next(turns, None) else Refusal.HEEDED
    return None


def ignored_refusal(folder: Path) -> str:
    return (
        f"{folder}: this person declined consent, and the session went on all the same. "
        "No analysis or export uses it. Delete the folder, and any copy or export of it."
    )
