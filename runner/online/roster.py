"""Who has which session and which place in an online study. It is rebuilt from the session folders at each start."""

import contextlib
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from yoked.adapters.browser.adapter import BROWSER
from yoked.adapters.browser.incoming import Answered, Details, FromTab, Hello, Presence, Start
from yoked.adapters.browser.outgoing import Json
from yoked.core.arguments import argument
from yoked.core.errors import InputError, YokedError, dotted, printable
from yoked.runner.messages import log, reason_of
from yoked.runner.online.plan import Plan
from yoked.runner.online.refusals import ARRIVALS_AT_ONCE, ARRIVALS_PER_S, Allowance, Reason, Refused
from yoked.runner.online.remote_session import RemoteSession
from yoked.runner.plan.new_folder import create
from yoked.runner.plan.sessions import MAX_SESSIONS
from yoked.runner.plan.yoke import differences
from yoked.runner.session.tickets import Ticket, digest, forget_issued, read_ticket, was_issued
from yoked.storage.folder import Info, find_sessions, read_info
from yoked.storage.materials import Materials
from yoked.storage.restore import stored_protocol
from yoked.tables.sheets import read_sheet

_SPARE_AFTER_S = 60
"""When memory or files run short, a session that has been idle for so long makes room."""


def _id_in_tables(folder: Path) -> str:
    """Of a session that cannot say. Empty if it has no row."""
    for name in ("trials.csv", "forms.csv"):
        with contextlib.suppress(YokedError, StopIteration):
            sheet = read_sheet(folder / name, lambda names: "participant" in names, "the column participant")
            return next(cells["participant"] for _, cells in sheet.rows)
    return ""


class Roster:
    """Its methods may be called from any thread. Each raises `Refused`, or returns what the page is to be sent."""

    def __init__(self, plan: Plan, out: Path, most_open: int) -> None:
        self._plan, self._out, self._most_open = plan, out, most_open
        self._gone_after_s = plan.terms.gone_after * 60
        self._terms: dict[str, Any] = {
            "id_param": plan.terms.id_param,
            "gone_after_s": self._gone_after_s,
            "has_screen_out_code": "screened-out" in plan.terms.endings,
        }
        self._damaged: set[str] = set()
        """The ids of sessions that cannot be read."""
        self._sessions: list[RemoteSession] = []
        self._by_id: dict[str, RemoteSession] = {}
        self._by_token: dict[str, RemoteSession] = {}
        self._materials = Materials()
        self._arrivals = Allowance(ARRIVALS_PER_S, ARRIVALS_AT_ONCE)
        self._admitting = threading.Lock()
        self._load()

    def _load(self) -> None:
        checked = [self._plan.stored_protocol]
        for folder, info in self._stored_sessions():
            if info.protocol not in checked and self._has_same_protocol(folder, info):
                checked.append(info.protocol)
            if info.protocol not in checked:
                continue
            try:
                session = RemoteSession(folder, info, read_ticket(folder), self._plan)
                if session.ticket and not session.ended:  # so that `status` goes by the terms of today
                    session.hand_over(session.ticket.model_copy(update=self._terms))
            except (YokedError, OSError) as error:
                self._set_aside(info.participant.id, error)
            else:
                self._add(session)

    def _set_aside(self, id: str, error: Exception) -> None:
        self._damaged.add(id.casefold())
        log.warning("This session cannot go on, and holds no place: %s", reason_of(error))

    def _stored_sessions(self) -> Iterable[tuple[Path, Info]]:
        """Those that people took in this study, each once. A folder further down may hold another study."""
        found: dict[str, tuple[Path, Info]] = {}
        for folder in find_sessions(self._out):
            try:
                info = read_info(folder)
            except YokedError as error:
                self._set_aside(_id_in_tables(folder), error)
                continue
            is_ours = folder.parent == self._out or info.protocol.get("name") == self._plan.protocol.name
            is_alike = info.participant.adapter == BROWSER and (info.design.pilot is not None) == self._plan.is_pilot
            is_original = folder == self._out / info.session
            if is_ours and is_alike and (is_original or info.session not in found):
                found[info.session] = folder, info
        return found.values()

    def _has_same_protocol(self, folder: Path, info: Info) -> bool:
        """A pilot of an earlier draft is passed over. A study must not change under its participants."""
        try:
            theirs = stored_protocol(folder, info).model_dump(mode="json")  # with what a later Yoked fills in
        except InputError as error:
            self._set_aside(info.participant.id, error)
            return False
        ours = {**self._plan.stored_protocol, "description": theirs["description"]}
        for path, old, new in differences(theirs, ours):
            if self._plan.is_pilot:
                return False
            raise InputError(
                f"{argument('out', self._out)}: the study there began with another protocol: "
                f"{printable(f'{dotted(path)} was {old}, and is now {new}')}. "
                f"Give a new {argument('out')}, or go on as before by naming this folder as the protocol: {folder}"
            )
        return True

    def _add(self, session: RemoteSession) -> None:
        self._sessions.append(session)
        if not session.declined:
            self._by_id[session.id.casefold()] = session
        if session.ticket:
            self._by_token[session.ticket.token_sha256] = session

    def hello(self, hello: Hello) -> Json:
        session = self._own_session(hello)
        if session is None:
            self._free_number()
            return {"kind": "welcome", "returning": False}
        if session.ended:
            return session.ending()
        return {"kind": "welcome", "returning": session.ticket is not None}

    def _own_session(self, hello: Hello) -> RemoteSession | None:
        """None if the id is new."""
        if hello.id.casefold() in self._damaged:
            raise Refused(Reason.DAMAGED)
        held, session = self._by_token.get(digest(hello.token)), self._by_id.get(hello.id.casefold())
        if held and (held is session or held.declined):
            return held
        if held:
            raise Refused(Reason.TAKEN)
        if session is None or session.ticket is None or was_issued(session.folder, hello.token):
            return session
        raise Refused(Reason.FINISHED if session.ended else Reason.TAKEN)

    def _free_number(self) -> int:
        holders = ((session.number, hold) for session in self._sessions if (hold := session.hold))
        number = self._plan.places.next_number(holders)
        if number is None or len(self._sessions) >= MAX_SESSIONS:
            raise Refused(Reason.FULL)
        return number

    def allow(self, start: Start) -> None:
        """Refuse what can be refused at once, so that it waits in no queue and holds up nobody."""
        if session := self._own_session(start):
            session.requests.take()
        else:
            self._free_number()
            self._arrivals.take()

    def start(self, start: Start) -> Json:
        with self._admitting:
            session = self._own_session(start) or self._admit(start.id)
            self._make_room(session)
            ticket = Ticket(
                token_sha256=digest(start.token),
                tab=start.tab,
                number=session.number,
                opened_s=session.elapsed_s,
                **self._terms,
            )
            with session.held():
                old = session.ticket
                session.hand_over(ticket)
                self._by_token[ticket.token_sha256] = session
                if old and old.token_sha256 != ticket.token_sha256:
                    del self._by_token[old.token_sha256]
                    forget_issued(session.folder)
        with self._holding(session, start):
            return session.start(start.unsent, returning=old is not None and old.tab != start.tab)

    def _admit(self, id: str) -> RemoteSession:
        number = self._free_number()
        self._make_room(None)
        planned = self._plan.session(id, number, len(self._sessions))
        try:
            folder = create(planned, self._out, self._materials)
        except YokedError as error:
            log.warning("A participant could not start: %s", reason_of(error))
            raise Refused(Reason.FAILED) from error
        session = RemoteSession(folder, planned.info, None, self._plan)
        session.number = number
        self._add(session)
        return session

    def _make_room(self, wanted: RemoteSession | None) -> None:
        if wanted and (wanted.is_open or wanted.ended):
            return
        opened = [session for session in self._sessions if session.is_open]
        if len(opened) >= self._most_open:
            idlest = max(opened, key=lambda session: session.idle_s)
            if idlest.idle_s < _SPARE_AFTER_S:
                raise Refused(Reason.BUSY)
            idlest.put_aside("the participant was away")

    def session_of(self, message: FromTab) -> RemoteSession:
        """Quick, so that a stranger or a flood is refused before any thread is spent on it."""
        session = self._by_token.get(digest(message.token))
        if session is None:
            raise Refused(Reason.TAKEN)
        session.requests.take()
        return session

    def note_presence(self, message: Presence) -> Json:
        session = self.session_of(message)
        if session.ticket and session.ticket.tab == message.tab:
            session.last_heard = time.time() if message.here else 0
        return {"kind": "noted"}

    def go_on(self, session: RemoteSession, message: Answered | Details) -> Json:
        self._make_room(session)
        with self._holding(session, message):
            return session.answer(message.answer) if isinstance(message, Answered) else session.describe(message)

    @contextlib.contextmanager
    def _holding(self, session: RemoteSession, message: Start | FromTab) -> Iterator[None]:
        with session.held():
            if session.ticket is None or session.ticket.tab != message.tab:
                raise Refused(Reason.ELSEWHERE)
            id, session.sizes = session.id, message.sizes
            yield
            if session.id != id:  # consent was declined
                del self._by_id[id.casefold()]

    def put_aside_idle(self) -> None:
        for session in self._sessions:
            if session.is_open and session.idle_s > self._gone_after_s:
                session.put_aside("the participant has gone")

    def close(self) -> None:
        for session in self._sessions:
            session.put_aside("the server was stopped")
