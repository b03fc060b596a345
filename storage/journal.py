"""The journal: one line of ASCII JSON for each turn, finished row, stop, resume, and lost or voided reply."""

import codecs
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, TypeAdapter, ValidationError

from yoked.core.errors import YokedError, dotted
from yoked.core.records import Record
from yoked.core.spec import problems
from yoked.engine.replies import Interruption, Reply
from yoked.engine.scales import Scale
from yoked.engine.screens import PageItem, Screen
from yoked.engine.turn import Turn, trial_or_step_of
from yoked.stimuli.base import describe

AHEAD = "ahead.jsonl"
"""Lies beside the journal until the session is complete, and holds the replies that came before their turn."""
MAX_LINE_BYTES = 50_000_000
_LIMIT = f"the limit for a line of the journal is {MAX_LINE_BYTES // 10**6} MB"
Stored = StrictBool | StrictInt | StrictFloat | StrictStr | None


class TurnEntry(Record):
    type: Literal["turn"]
    place: str
    screens: list[dict[str, Any]]
    steps: list[str] = Field(default_factory=list)
    """For a person, the step that each screen comes from."""
    reply: Reply

    @property
    def trial(self) -> int | None:
        """Its number. None outside a trial."""
        name, _, number = trial_or_step_of(self.place).partition(" ")
        return int(number) if name == "trial" and number.isdecimal() else None


class RowsEntry(Record):
    type: Literal["trials", "blocks", "forms"]
    rows: list[dict[str, Stored]]


class StopEntry(Interruption):
    type: Literal["stop"]


class ResumeEntry(Record):
    type: Literal["resume"]
    at: str
    void: int = Field(ge=0)
    """So many turns before it do not count. Release 0.1.0 had a person start an unfinished trial again."""
    settings: dict[str, Stored]


class LostEntry(Record):
    """A request that may have been billed, and has no turn to show for it."""

    type: Literal["lost"]
    cost_usd: float = Field(ge=0)


class VoidEntry(Record):
    type: Literal["void"]
    count: int = Field(ge=0)
    """So many turns and rows before it do not count, since the server had cut the model's history."""


class EarlyEntry(Record):
    """A line of `AHEAD`."""

    type: Literal["early"]
    place: str
    attempt: int = Field(ge=1)
    asked: str
    """A hash of the screens and of all that the model had in its context."""
    reply: Reply

    @property
    def cost_usd(self) -> float:
        return (self.reply.call and self.reply.call.cost_usd) or 0


Entry = TurnEntry | RowsEntry | StopEntry | ResumeEntry | LostEntry | VoidEntry | EarlyEntry
_ENTRY = TypeAdapter[Entry](Annotated[Entry, Field(discriminator="type")])
_ENCODE = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


def line(entry: dict[str, object]) -> bytes:
    """Refuses what `scan` would refuse, so that one entry cannot make the whole journal unreadable."""
    text = _ENCODE(entry).encode("ascii") + b"\n"
    if len(text) > MAX_LINE_BYTES:
        raise YokedError(f"An entry of {len(text) / 10**6:,.0f} MB cannot be recorded; {_LIMIT}.")
    return text


def turn_line(turn: Turn, reply: Reply) -> bytes:
    screens = [screen_json(screen) for screen in turn.screens]
    steps = {"steps": turn.steps} if turn.steps else {}
    return reply_line({"type": "turn", "place": turn.place, "screens": screens, **steps}, reply)


def reply_line(head: dict[str, object], reply: Reply) -> bytes:
    stored = reply.model_dump(exclude_defaults=True)
    try:
        return line({**head, "reply": stored})
    except YokedError:
        if tokens := stored.get("call", {}).get("tokens"):  # no column is derived from those with no alternatives
            stored["call"]["tokens"] = [token for token in tokens if "alternatives" in token]
        return line({**head, "reply": stored})


def screen_json(screen: Screen) -> dict[str, Any]:
    """A screen as it reads back from JSON, with images by hash."""
    content: dict[str, Any] = {"kind": type(screen).__name__.lower()}
    for key, value in vars(screen).items():
        if value is None or value == ():
            continue
        if key == "parts":
            value = [describe(part) for part in value]
        elif key == "items":
            value = [_item_json(item) for item in value]
        elif isinstance(value, tuple):
            value = [list(entry) if isinstance(entry, tuple) else entry for entry in value]
        elif isinstance(value, Scale):
            value = value.as_json
        content[key] = value
    return content


def _item_json(item: PageItem) -> dict[str, Any]:
    answer = list(item.answer) if isinstance(item.answer, tuple) else item.answer
    return {**vars(item), "asks": screen_json(item.asks), "answer": answer, "exclusive": list(item.exclusive)}


@dataclass(frozen=True)
class Journal:
    path: Path
    entries: list[tuple[int, TurnEntry | RowsEntry]]
    """What counts, each with its line number."""
    size: int
    """The bytes in whole lines. Anything after them is a torn tail."""
    torn: int
    interruption: Interruption | None
    """What stopped the pending turn, if the journal ends by saying so."""
    cost_usd: float
    """Of every request, lost and early ones too."""
    lost_usd: float
    early: list[EarlyEntry]
    """The replies whose turn has not come yet."""

    def rows(self, table: str) -> list[dict[str, Stored]]:
        found = (entry for _, entry in self.entries if isinstance(entry, RowsEntry) and entry.type == table)
        rows = [row for entry in found for row in entry.rows]
        if table == "forms":  # a person may have gone back to correct an item
            return list({(row.get("form"), row.get("item")): row for row in rows}.values())
        return rows

    def replies(self) -> list[Reply]:
        return [entry.reply for _, entry in self.entries if isinstance(entry, TurnEntry)]


def scan(path: Path) -> Iterator[tuple[int, Entry | None, int]]:
    """Each entry with its line number and the byte at which it ends, one at a time. A torn tail comes as None."""
    size = 0
    try:
        with path.open("rb") as file:
            for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
                size += len(text)
                if fault := _not_a_line(text):
                    raise YokedError(f"{path}:{number}: {fault}")
                # A power cut can leave zeros in place of the last write. Zeros before good lines are damage.
                if (b"\0" in text or not text.endswith(b"\n")) and not file.peek(1):
                    yield number, None, size
                elif text.strip():
                    yield number, _parse(path, number, text.removeprefix(codecs.BOM_UTF8)), size
    except OSError as error:
        raise YokedError(f"{path}: cannot be read: {error.strerror}") from error


def _not_a_line(text: bytes) -> str | None:
    """What no crash leaves behind. It must not pass for a torn tail, which resuming cuts off."""
    if b"}\r{" in text:
        return "its lines end in CR alone. Save it with LF line ends, or restore it from a copy."
    if text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b'{\0"\0t\0', b'\0{\0"\0t')):
        return "this was saved as UTF-16. Save it as UTF-8, or restore it from a copy."
    if len(text) > MAX_LINE_BYTES:
        return f"this line is too long; {_LIMIT}. Restore the file from a copy."
    return None


def read_journal(path: Path) -> Journal:
    entries: list[tuple[int, TurnEntry | RowsEntry]] = []
    size, torn, lost = 0, 0, 0.0
    interruption: Interruption | None = None
    for number, entry, end in scan(path):
        if entry is None:
            torn = end - size
            break
        size = end
        interruption = entry if isinstance(entry, StopEntry) else None
        if isinstance(entry, TurnEntry | RowsEntry):
            entries.append((number, entry))
        elif isinstance(entry, LostEntry):
            lost += entry.cost_usd
        elif isinstance(entry, VoidEntry | ResumeEntry):
            kept = len(entries) - (entry.count if isinstance(entry, VoidEntry) else entry.void)
            voids_rows = any(isinstance(voided, RowsEntry) for _, voided in entries[kept:])
            if kept < 0 or (voids_rows and isinstance(entry, ResumeEntry)):
                raise YokedError(f"{path}:{number}: this line voids turns that are not there")
            lost += _cost(entries[kept:])
            del entries[kept:]
    early = _still_early(path.with_name(AHEAD), entries)
    cost_usd = _cost(entries) + lost + math.fsum(entry.cost_usd for entry in early)
    return Journal(path, entries, size, torn, interruption, cost_usd, lost, early)


def _still_early(path: Path, entries: Iterable[tuple[int, TurnEntry | RowsEntry]]) -> list[EarlyEntry]:
    try:
        early = {(entry.place, entry.attempt): entry for _, entry, _ in scan(path) if isinstance(entry, EarlyEntry)}
    except YokedError:
        if path.exists():
            raise
        return []  # it may also have gone just now, as its session was completed
    attempts = Counter(entry.place for _, entry in entries if isinstance(entry, TurnEntry))
    return [entry for entry in early.values() if entry.attempt > attempts[entry.place]]


def _cost(entries: Iterable[tuple[int, TurnEntry | RowsEntry]]) -> float:
    calls = (entry.reply.call for _, entry in entries if isinstance(entry, TurnEntry))
    return math.fsum(call.cost_usd or 0 for call in calls if call)


def _parse(path: Path, number: int, text: bytes) -> Entry:
    try:
        return _ENTRY.validate_json(text)
    except ValidationError as error:
        key, message = problems(error)[0]
        reason = f"{dotted(key)}: {message}" if key else "it is no journal entry"
        raise YokedError(f"{path}:{number}: this line is damaged ({reason}). Restore the file from a copy.") from error
