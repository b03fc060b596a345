"""What a participant said to the consent, read from the session's record alone."""

from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Any

from yoked.analysis.data.forms import form_items, read_forms
from yoked.storage.folder import JOURNAL, Info
from yoked.storage.journal import TurnEntry, scan


class Refusal(Enum):
    HEEDED = auto()
    IGNORED = auto()
    """The session went on, as a yoked one did up to release 0.2.0."""


def refusal_in(folder: Path, info: Info) -> Refusal | None:
    """None if consent was given or is still to be asked, and for a yoked model, which follows its source."""
    is_model = info.participant.kind == "model"
    consents = (item for item in form_items(info.protocol) if item["type"] == "consent")
    asked = [item for item in consents if not (is_model and item.get("ask") == "people")]
    if not asked or (info.yoke and info.participant.kind != "human"):
        return None
    if not (folder / JOURNAL).exists():
        if any(row["type"] == "consent" for row in read_forms(folder / "forms.csv", info)):
            return None
        return Refusal.IGNORED if info.totals.trials else Refusal.HEEDED
    turns = (entry for _, entry, _ in scan(folder / JOURNAL) if isinstance(entry, TurnEntry))
    for turn in turns:  # consent comes before all other questions
        for item, answer in _answers_in(turn, asked):
            if answer != item["options"][0]:
                return Refusal.IGNORED if next(turns, None) else Refusal.HEEDED
            asked.remove(item)
        if not asked:
            break
    return None


def _answers_in(turn: TurnEntry, asked: list[Mapping[str, Any]]) -> list[tuple[Mapping[str, Any], object]]:
    """To those of these items that the turn asked: on a page, or the first of them on a screen of its own."""
    reply = turn.reply
    if reply.again or reply.back:
        return []
    if turn.screens[-1].get("options") == asked[0]["options"]:
        return [(asked[0], reply.value)]
    return [(item, reply.answers[item["name"]].value) for item in asked if item["name"] in reply.answers]


def ignored_refusal(folder: Path) -> str:
    return (
        f"{folder}: this person declined consent, and the session went on all the same. "
        "No analysis or export uses it. Delete the folder, and any copy or export of it."
    )
