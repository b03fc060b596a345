"""A session folder, opened for reading."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from yoked.analysis.data.consent import Refusal, ignored_refusal, refusal_in
from yoked.core.errors import InputError, YokedError
from yoked.engine.protocol.log_columns import Table
from yoked.engine.steps.base import Row
from yoked.runner.progress import SessionProgress
from yoked.runner.session.summary import summarise
from yoked.storage import tables
from yoked.storage.calls import CALL_COLUMNS, call_rows
from yoked.storage.events import EVENT_COLUMNS, event_rows
from yoked.storage.folder import JOURNAL, Info, State, find_sessions, read_info, session_state
from yoked.storage.journal import Journal, read_journal

if TYPE_CHECKING:
    import pandas as pd


class Session:
    """One participant's run of one protocol, opened for reading. That needs none of the protocol's plugins.

    It can stand for its folder wherever a path is asked for.

    Parameters
    ----------
    path
        The session's folder.

    Attributes
    ----------
    path
        The folder.
    info
        From session.json: `seed`, `visit`, `condition`, `protocol`, `thresholds`, `caveats`, `model_versions`,
        `versions`, and under `totals` the `trials`, `requests`, `input_tokens`, `output_tokens`, `cost_usd`
        and `lost_usd`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        self.info: Info = read_info(self.path)

    @property
    def id(self) -> str:
        """What the column `session` holds."""
        return self.info.session

    @property
    def state(self) -> State:
        """`waiting`, `running`, `complete`, `interrupted` or `failed`. A killed session still says `running`."""
        return session_state(self.path, self.info)

    def _rows(self, table: Table = "trials") -> list[Row]:
        """A table as plain rows. Those of an unfinished session come from its journal."""
        if not (columns := self.info.columns.get(table)):
            return []
        if self.state == "complete":
            return tables.read_rows(self.path / f"{table}.csv", columns)
        return whole_rows(self.info, read_journal(self.path / JOURNAL), table)

    @property
    def trials(self) -> "pd.DataFrame":
        """trials.csv, with its declared types."""
        return tables.frame(self._rows("trials"), self.info.columns["trials"])

    @property
    def blocks(self) -> "pd.DataFrame":
        """blocks.csv, with its declared types."""
        return tables.frame(self._rows("blocks"), self.info.columns["blocks"])

    @property
    def forms(self) -> "pd.DataFrame":
        """forms.csv, with its declared types. It is empty if the protocol has no form."""
        return tables.frame(self._rows("forms"), self.info.columns.get("forms", ()))

    @property
    def replies(self) -> "pd.DataFrame":
        """Each request that a model answered, with its raw text, its thinking and what was read."""
        return tables.frame(list(call_rows(self.info, read_journal(self.path / JOURNAL))), CALL_COLUMNS)

    @property
    def events(self) -> "pd.DataFrame":
        """Each screen, response and marker, with a person's onsets and durations."""
        return tables.frame(event_rows(read_journal(self.path / JOURNAL)), EVENT_COLUMNS)

    def summary(self) -> str:
        """Sum up the results and the quality of the data.

        Returns
        -------
        str
            A few lines, as a run prints at its end.
        """
        return summarise(self.info, self.state, self._rows("trials"), self._rows("blocks"))

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Session {self.path}: {self.info.participant.adapter}, {self.info.totals.trials} trials, {self.state}>"


def whole_rows(info: Info, journal: Journal, table: Table) -> list[Row]:
    """A table as the journal gives it. That leaves out empty cells, and those that are the same in every row."""
    head = {**dict.fromkeys(column.name for column in info.columns.get(table, ())), **info.identity()}
    return [{**head, **row} for row in journal.rows(table)]


def check_consent(folder: Path, info: Info) -> None:
    """Refuse a session that went on although its participant had declined."""
    if refusal_in(folder, info) is Refusal.IGNORED:
        raise InputError(ignored_refusal(folder))


def neighbours(out: Path) -> Iterator[Session]:
    """The sessions under a folder. A damaged one is passed over, since it must not keep a participant waiting."""
    for folder in find_sessions(out):
        with contextlib.suppress(YokedError):
            yield Session(folder)


def progress_of(session: Session) -> SessionProgress:
    """By the journal, unless the session has ended and knows its cost. A killed process leaves old totals."""
    totals = session.info.totals
    if session.state == "complete" and (totals.cost_usd is not None or not totals.requests):
        return SessionProgress(totals.trials, totals.trials, (totals.cost_usd or 0) + totals.lost_usd)
    journal = read_journal(session.path / JOURNAL)
    return SessionProgress(len(journal.rows("trials")), totals.planned_trials, journal.cost_usd)


def has_trials(session: Session) -> bool:
    """By the journal, so that it holds whatever a spreadsheet has done to the tables."""
    return session.info.totals.trials > 0 or bool(read_journal(session.path / JOURNAL).rows("trials"))


class Unfinished(YokedError):
    """Some sessions failed or ran out of budget. Their finished trials are saved, and they can resume.

    Attributes
    ----------
    sessions
        All of the run's, finished or not.
    """

    def __init__(self, message: str, sessions: Sequence[Session] = ()) -> None:
        super().__init__(message)
        self.sessions = list(sessions)


class Interrupted(KeyboardInterrupt):
    """The run was stopped by hand. Its finished trials are saved, and it can resume.

    Attributes
    ----------
    sessions
        All of the run's, finished or not.
    """

    def __init__(self, message: str, sessions: Sequence[Session] = ()) -> None:
        super().__init__(message)
        self.sessions = list(sessions)
