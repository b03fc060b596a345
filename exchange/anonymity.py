"""Taking out of an export what tells who took part, and when."""

import hashlib
import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from yoked.analysis.data.table_files import TABLES, Table
from yoked.analysis.data.typed import WITHHELD
from yoked.analysis.wording import quoted
from yoked.core.arguments import argument
from yoked.core.columns import Column, Value
from yoked.core.errors import InputError, no_such
from yoked.exchange.anonymous_records import AnonymousRecords
from yoked.exchange.bundle import Bundle, BundledSession
from yoked.storage.folder import Info

_HELPS = {
    "session": "A name made for this export.",
    "participant": "A name made for this export, the same in all of a participant's sessions.",
    "yoked_to": "The session whose stimuli were shown, by its name in this export.",
}
_DATE = re.compile(
    r"(?<!\d)((19|20)\d\d[-_./]?([01]\d|[A-Za-z]{3})[-_./]?[0-3]\d|\d\d?[-_./]\d\d?[-_./](19|20)\d\d)(?!\d)"
)
_PATH = re.compile(r"\b(hf/)(?:[/~.]|\w:|[^/]*\\|(?:[^/]*/){2}).*")
_FIRST_STAND_IN = 10**14
"""Far above the seeds that Yoked draws."""
_Renaming = dict[Value, Value]


def anonymise(data: Bundle, keep: Sequence[str]) -> Bundle:
    private = set[str]().union(*(session.private for session in data.sessions))
    for name in keep:
        if name not in private and name not in data.typed:
            raise InputError(f"{argument('keep')}: {no_such('stripped column', name, sorted({*private, *data.typed}))}")
    typed = sorted(data.typed.keys() - set(keep))
    data = _without_typed(data, typed)
    # In the order of a hash of their answers, since the order of names or dates would tell who is who.
    sessions = sorted(data.sessions, key=lambda session: _fingerprint(data, session))
    people = _numbered("p", (session.subject for session in sessions))
    ids = _numbered("s", (session.row[key] for key in ("session", "yoked_to") for session in sessions))
    tells = _teller(data)
    renamings = {"session": ids, "yoked_to": ids, "seed": _seeds(sessions), **_labels(data, tells)}
    notes = list(data.notes)
    for column in ("protocol", "condition", "group", "task", "block_name", "adapter"):
        if renamings[column]:
            notes.append(f"The {column} {quoted(renamings[column])} could identify someone, and has a new name.")

    tables: dict[Table, dict[str, list[Value]]] = {}
    columns: dict[Table, list[Column]] = {}
    renamed = [{table: list[int]() for table in TABLES} for _ in sessions]
    for table in TABLES:
        cells, start = data.part(table, sessions), 0
        for name in renamings.keys() & cells.keys() - {"seed"}:
            cells[name] = [renamings[name].get(value, value) for value in cells[name]]
        for session, rows in zip(sessions, renamed, strict=True):
            size = len(session.rows[table])
            rows[table] += range(start, start + size)
            cells["participant"][start : start + size] = [people[session.subject]] * size
            for name in session.private.difference(keep) & cells.keys():
                cells[name][start : start + size] = [None] * size
            start += size
        # One protocol's participant field may be another's factor, which stays.
        public = {name for session in sessions for name in session.columns[table] - session.private.difference(keep)}
        columns[table] = [replace(c, help=_HELPS.get(c.name, c.help)) for c in data.columns[table] if c.name in public]
        tables[table] = {column.name: cells[column.name] for column in columns[table]}

    shown = {value for table in TABLES for c in columns[table] if c.type == "text" for value in tables[table][c.name]}
    records = AnonymousRecords(renamings, shown, tells)
    result, withheld = [], dict[str, int]()
    for session, rows in zip(sessions, renamed, strict=True):
        row = {key: renamings.get(key, {}).get(value, value) for key, value in session.row.items() if key != "created"}
        row.update(participant=people[session.subject], options=_plain_options(row["options"], withheld))
        if "/" in str(row["model_versions"]) or "\\" in str(row["model_versions"]):
            row["model_versions"] = _withheld(row["model_versions"], withheld)
        scales = {str(renamings["task"].get(task, task)): scale for task, scale in session.scales.items()}
        rated = {str(renamings["task"].get(task, task)): prefix for task, prefix in session.rated.items()}
        session = replace(session, about=records.of(session, row), subject=str(row["participant"]))
        result.append(replace(session, row=row, rows=rows, scales=scales, rated=rated))
    if stripped := sorted(private.difference(keep)):
        notes.append(
            f"These columns were stripped: {quoted(stripped, 40)}. "
            f"{argument('keep', 'COLUMN')} keeps one that is harmless."
        )
    if typed:
        notes.append(f"What people typed was taken out of {quoted(typed)}. {argument('keep', 'COLUMN')} keeps it.")
    return Bundle(tables, columns, result, notes, anonymous=True)


def _without_typed(data: Bundle, columns: Sequence[str]) -> Bundle:
    trials = dict(data.tables["trials"])
    for column in columns:
        cells = zip(trials[column], data.typed[column], strict=True)
        trials[column] = [WITHHELD if is_typed else cell for cell, is_typed in cells]
    return replace(data, tables={**data.tables, "trials": trials})


def _seeds(sessions: Sequence[BundledSession]) -> _Renaming:
    """People's seeds may count arrivals, or repeat the digits of an id. Their stand-ins keep equal seeds equal."""
    people = [s.about for s in sessions if isinstance(s.about, Info) and s.about.participant.kind == "human"]
    seeds = dict.fromkeys(seed for info in people for seed in (info.seed, info.design.seed))
    return {seed: _FIRST_STAND_IN + number for number, seed in enumerate(seeds)}


def _fingerprint(data: Bundle, session: BundledSession) -> bytes:
    cells = data.tables["trials"]
    answers = [[cells[name][row] for row in session.rows["trials"]] for name in ("correct", "confidence", "rt_ms")]
    return hashlib.sha256(json.dumps(answers).encode()).digest()


def _numbered(prefix: str, values: Iterable[Value]) -> _Renaming:
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    width = max(3, len(str(len(distinct))))
    return {value: f"{prefix}{number:0{width}}" for number, value in enumerate(distinct, 1)}


def _words(text: Value) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", str(text).casefold()))


def _teller(data: Bundle) -> Callable[[Value], bool]:
    """A test of whether a text holds a person's name or a date."""
    people = [s.row for s in data.sessions if s.row["participant_kind"] not in ("model", "simulated")]
    names = {_words(row["participant"]) for row in people if row["participant"] != row["adapter"]}
    names = {name for name in names if len("".join(name)) > 2 and not "".join(name).isdigit()}
    lengths = {len(name) for name in names}

    def tells(label: Value) -> bool:
        words = _words(label)
        runs = (words[start : start + length] for length in lengths for start in range(len(words)))
        return bool(_DATE.search(str(label))) or not names.isdisjoint(runs)

    return tells


def _labels(data: Bundle, tells: Callable[[Value], bool]) -> dict[str, _Renaming]:
    """New names for labels that hold a person's name, a date or a folder, as a name taken from a file may."""

    def values(name: str) -> list[Value]:
        return list(dict.fromkeys(value for table in TABLES for value in data.tables[table].get(name, ()) if value))

    labels = {
        name: _numbered(f"{name}-", filter(tells, values(name)))
        for name in ("protocol", "condition", "group", "task", "block_name")
    }
    folders = [value for name in ("adapter", "answered_by") for value in values(name) if _PATH.search(str(value))]
    labels["adapter"] = labels["answered_by"] = _numbered("hf/local-", folders)
    return labels


def _withheld(value: object, seen: dict[str, int]) -> str:
    """A stand-in that still tells two different values apart."""
    return f"withheld-{seen.setdefault(json.dumps(value), len(seen) + 1)}"


def _plain_options(options: Value, seen: dict[str, int]) -> Value:
    """What is not a number, a switch or one short word may be a path, an address or a prompt."""
    if options is None:
        return None
    plain = json.loads(str(options))
    for key, value in plain.items():
        if isinstance(value, list | dict) or (isinstance(value, str) and not re.fullmatch("[a-z0-9]{1,10}", value)):
            plain[key] = _withheld(value, seen) if value else value
    return json.dumps(plain)
