"""Checking a session against its own record, and two sessions against each other."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from yoked.adapters.cascade import Cascade
from yoked.analysis.data.consent import Refusal, ignored_refusal, refusal_in
from yoked.core.arguments import PathLike
from yoked.core.columns import Column
from yoked.core.errors import InputError, YokedError, dotted, printable, quote
from yoked.engine.play.timeline import Ask
from yoked.engine.protocol.log_columns import table_columns
from yoked.engine.steps.base import Row
from yoked.engine.steps.sample import HASH
from yoked.runner.messages import Printed, command
from yoked.runner.participants import make_adapter
from yoked.runner.plan import meeting
from yoked.runner.plan.imported import ImportedSession, imported_sessions
from yoked.runner.plan.yoke import differences
from yoked.runner.session.reading import Session, whole_rows
from yoked.storage import tables
from yoked.storage.folder import JOURNAL, TABLES, Info, find_sessions
from yoked.storage.journal import Journal, read_journal
from yoked.storage.restore import player_for, rules_of, stored_protocol, stored_rehearsal
from yoked.storage.writer import picture_fault, pictures

_MOST = 5
_RESTORE = "If this is a partial copy, copy the session again."
_SHOWN = ("task", "level", "stimulus_sha256", "correct_response")


@dataclass(frozen=True)
class Verification(Printed):
    """What `verify` found. It is true if nothing differs.

    Attributes
    ----------
    differences
        What differs, in words.
    notes
        What was found to agree, and what cannot.
    """

    differences: tuple[str, ...]
    notes: tuple[str, ...]

    def __bool__(self) -> bool:
        return not self.differences

    def __str__(self) -> str:
        return "\n".join([*self.notes, *(f"DIFFERENT: {text}" for text in self.differences)])


def verify(session: PathLike, other: PathLike | None = None) -> Verification:
    """Draw a session's stimuli again, and replay its journal against its tables and images.

    Parameters
    ----------
    session
        A session, or a folder of sessions, each of which is checked.
    other
        A second session. Both are checked, and then that their columns and stimuli are equal.
        Or an import, against which each session that is yoked to it is checked.

    Returns
    -------
    Verification
        True if nothing differs.

    Examples
    --------
    >>> bool(yoked.verify(yoked.run("first", "sim/sdt", pilot=True)))
    True
    """
    imported = _imported(other) if other is not None else {}
    if other is not None and not imported and (imported := _imported(session)):
        session = other
    other = None if imported else other
    folders = list(find_sessions(Path(session))) if other is None else []
    paths = folders or [Path(path) for path in (session, other) if path is not None]
    found: list[str] = []
    notes: list[str] = []
    pair: list[tuple[Session, list[Row]]] = []
    for path in paths:
        try:
            one = Session(path)
            journal = read_journal(one.path / JOURNAL)
            pair = [*pair[-1:], (one, journal.rows("trials"))]
            faults = _replay(one, journal)
            faults += _against_import(one, imported) if imported else []
        except YokedError as error:
            if isinstance(error, InputError) and len(folders) < 2:  # among many, one must not hide the others
                raise
            faults = [str(error)]
        found += faults
        if not faults:
            unfinished = "" if one.state == "complete" else " The session is not finished."
            trials = len(pair[-1][1])
            notes.append(f"{one.path}: {trials} trials drawn again and replayed; tables and images agree.{unfinished}")
            notes += _on_its_match(one.info, is_checked=bool(imported))
    if other is not None and len(pair) == 2:
        _compare([one for one, _ in pair], [rows for _, rows in pair], found, notes)
    return Verification(tuple(found), tuple(notes))


def _imported(path: PathLike) -> dict[str, ImportedSession]:
    return {one.id: one for one in imported_sessions(Path(path))}


def _on_its_match(info: Info, *, is_checked: bool) -> Iterator[str]:
    if info.yoke and info.yoke.script.given:
        yield from (f"  {printable(text)}" for text in meeting.caveats(info.yoke.script.given))
        if is_checked:
            yield f"  Its trials are those of {printable(info.yoke.source)} in the import."


def _against_import(session: Session, imported: Mapping[str, ImportedSession]) -> list[str]:
    """The replay has shown that the session followed its script. This is whether the script follows the import."""
    yoke = session.info.yoke
    if not (yoke and yoke.script.given and yoke.source in imported):
        return [f"{session.path} is not yoked to a session of this import"]
    protocol = stored_protocol(session.path, session.info)
    difference = meeting.first_difference(yoke.script.given, imported[yoke.source], protocol)
    return [f"{session.path}: {difference}"] if difference else []


def _replay(session: Session, journal: Journal) -> list[str]:
    folder, info = session.path, session.info
    if refusal_in(folder, info) is Refusal.IGNORED:
        return [ignored_refusal(folder)]
    rehearsal = stored_rehearsal(folder, info)
    protocol, player = rehearsal.protocol, player_for(rehearsal, info)
    shown: dict[str, None] = {}
    who, replies = info.participant, iter(journal.replies())
    adapter = make_adapter(info, protocol.words, lambda text: None) if who.adapter == "cascade" else None

    def visit(ask: Ask) -> None:
        if isinstance(adapter, Cascade):
            adapter.recall(ask.turn, next(replies))
        shown.update((picture.sha256, None) for picture in pictures(ask.turn))

    player.replay(journal, visit)
    faults = list(islice(filter(None, (picture_fault(folder, sha256) for sha256 in shown)), _MOST))
    is_cut = journal.size < info.totals.journal_bytes
    if is_cut or (info.state == "complete" and (player.event is not None or journal.torn)):
        faults.append(f"{journal.path}: the journal is cut short. {_RESTORE}")
    renamed = rules_of(protocol, info).renamed
    for table, current in table_columns(protocol).items():
        columns = info.columns.get(table, ())
        # A later Yoked may have more columns, or have taken a name since.
        shared = {column.name for column in columns} - {*renamed[table], *renamed[table].values()}
        stored, expected = ([column for column in own if column.name in shared] for own in (columns, current))
        faults += [f"{folder}: in session.json, {text}" for text in _column_differences(table, stored, expected)]
        faults += _table_faults(folder / f"{table}.csv", columns, whole_rows(info, journal, table))
    return faults


def _table_faults(path: Path, columns: Sequence[Column], derived: Sequence[Row]) -> Iterator[str]:
    try:
        stored = tables.read_rows(path, columns)
    except YokedError as error:
        yield str(error)
        return
    names = [column.name for column in columns]
    for number, name, ours, theirs in islice(_cell_differences(stored, derived, names), _MOST):
        yield f"{path}, row {number}: {name} is {quote(ours, 70)}, but the journal gives {quote(theirs, 70)}"
    counts = f"{path} has {len(stored)} rows, but the journal has {len(derived)}."
    if len(stored) > len(derived):
        yield f"{counts} {_RESTORE}"
    elif len(stored) < len(derived):
        yield f"{counts} `{command('yoked', 'resume', path.parent)}` writes it again."


def _cell_differences(
    first: Sequence[Row], second: Sequence[Row], names: Sequence[str]
) -> Iterator[tuple[int, str, object, object]]:
    for number, rows in enumerate(zip(first, second, strict=False), 1):
        for name in names:
            one, other = (None if row.get(name) == "" else row.get(name) for row in rows)
            if one != other:
                yield number, name, one, other


def _column_differences(table: str, first: Sequence[Column], second: Sequence[Column]) -> Iterator[str]:
    described = [[f"{column.name} ({column.type})" for column in columns] + ["missing"] for columns in (first, second)]
    for place, (one, other) in enumerate(zip(*described, strict=False), 1):
        if one != other:
            yield f"the columns of {table}.csv first differ at column {place}: {one} against {other}"
            return


def _compare_columns(first: Info, second: Info, found: list[str], notes: list[str]) -> None:
    ours, theirs = ({table: info.columns[table] for table in TABLES} for info in (first, second))
    if first.versions.get("yoked") != second.versions.get("yoked"):
        names = {table: {one.name for one in ours[table]} & {one.name for one in theirs[table]} for table in ours}
        ours, theirs = (
            {table: tuple(one for one in columns if one.name in names[table]) for table, columns in own.items()}
            for own in (ours, theirs)
        )
        notes.append("Two releases of Yoked made these, so only the columns that both have are compared.")
    faults = [text for table in ours for text in _column_differences(table, ours[table], theirs[table])]
    found += faults
    if not faults:
        counts = f"{len(ours['trials'])} in trials.csv and {len(ours['blocks'])} in blocks.csv"
        notes.append(f"Columns are equal: {counts}, with the same types.")


def _compare(sessions: Sequence[Session], rows: Sequence[Sequence[Row]], found: list[str], notes: list[str]) -> None:
    first, second = (session.info for session in sessions)
    _compare_columns(first, second, found, notes)
    counts = [len(each) for each in rows]
    samples = sorted(
        {one.name for info in (first, second) for one in info.columns["trials"] if one.name.endswith(HASH)}
    )
    if difference := next(_cell_differences(rows[0], rows[1], [*_SHOWN, *samples]), None):
        number, name, one, other = difference
        found.append(
            f"the stimuli first differ at trial {number}: {name} is {quote(one, 16)} against {quote(other, 16)}"
        )
    elif counts[0] != counts[1]:
        found.append(
            f"the stimuli are equal through trial {min(counts)}, but one session has "
            f"{counts[0]} trials and the other {counts[1]}"
        )
    else:
        notes.append(f"Stimuli are equal on all {counts[0]} trials, pixel for pixel and in order.")
    # Loading adds the keys of later releases, which would otherwise seem to differ.
    protocols = [stored_protocol(session.path, session.info).model_dump(mode="json") for session in sessions]
    for path, one, other in islice(differences(protocols[0], protocols[1]), _MOST):
        notes.append(printable(f"The protocols differ in {dotted(path)}: {one} against {other}"))
    if first.participant.kind != second.participant.kind:
        notes += [
            "What cannot be equal:",
            *(f"  {printable(text)}" for text in dict.fromkeys(first.caveats + second.caveats)),
        ]
