"""One person's session on the server: open in memory while they answer, and replayed from disk when it is not."""

import contextlib
import threading
import time
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path

from yoked.adapters.base import Setup
from yoked.adapters.browser.adapter import BROWSER, Browser, BrowserOptions
from yoked.adapters.browser.incoming import Answer, Details, Sizes, reply_to
from yoked.adapters.browser.outgoing import Json, turn_json
from yoked.adapters.controls import field_complaint
from yoked.analysis.data.consent import Refusal, refusal_in
from yoked.core.columns import Value
from yoked.engine.play.schedule import make_schedule
from yoked.engine.play.timeline import Ask, consent_entry
from yoked.engine.replies import Interruption
from yoked.engine.turn import RejectedReply
from yoked.runner.messages import log, reason_of
from yoked.runner.online.places import Hold
from yoked.runner.online.plan import Plan
from yoked.runner.online.refusals import REQUESTS_AT_ONCE, REQUESTS_PER_S, Allowance, Reason, Refused
from yoked.runner.progress import Halted, Progress
from yoked.runner.session.opening import OpenSession, open_session
from yoked.runner.session.standing import failed_screening, has_all_trials, last_active
from yoked.runner.session.tickets import Ticket, write_ticket
from yoked.storage.folder import JOURNAL, Info, read_info, session_state, write_info
from yoked.storage.journal import read_journal

_TOLD = {"options", "required"}
"""What the page may know of a field."""
_LOCK_WAIT_S = 2
"""`status` holds a session's lock for a moment."""
_AWAY_AFTER_S = 50
"""An open page says so every 20 seconds."""


def browser_session(folder: Path, plan: Plan) -> contextlib.AbstractContextManager[OpenSession]:
    info = read_info(folder)
    who = info.participant
    options = BrowserOptions.model_validate(who.options)
    setup = Setup(BROWSER, "", options, who.id, info.seed, plan.protocol.words, log.warning)
    adapter = Browser(setup, who.settings, plan.needs.caveats())
    return open_session(folder, Progress(), adapter=adapter, wait_s=_LOCK_WAIT_S)


class RemoteSession:
    """Every method but `put_aside` is called within `held`."""

    def __init__(self, folder: Path, info: Info, ticket: Ticket | None, plan: Plan) -> None:
        self.folder, self.ticket, self._plan = folder, ticket, plan
        self.number = ticket.number if ticket else info.design.number
        self.sizes = Sizes()
        self.last_heard = time.time()
        """When its page last said that it is open."""
        self.requests = Allowance(REQUESTS_PER_S, REQUESTS_AT_ONCE)
        self._lock = threading.Lock()
        self._stack = contextlib.ExitStack()
        self._open: OpenSession | None = None
        self._consent_places: set[str] = set()
        self._wants_details = False
        self._is_failing = False
        self._take(info)
        self.last_seen = 0.0 if self.ended else last_active(info, read_journal(folder / JOURNAL), ticket)

    def _take(self, info: Info) -> None:
        self.id = info.participant.id
        refusal = refusal_in(self.folder, info)
        self.ended = session_state(self.folder, info) == "complete" or refusal is Refusal.IGNORED
        self.declined = self.ended and refusal is not None
        self._screened_out = self.ended and failed_screening(info)
        self._has_all_trials = has_all_trials(info)
        self._is_kept = refusal is Refusal.IGNORED
        self._created = datetime.fromisoformat(info.created).timestamp()
        self._design = info.design
        self._described = "browser" in info.participant.settings

    @property
    def is_open(self) -> bool:
        return self._open is not None

    @property
    def idle_s(self) -> float:
        return time.time() - self.last_seen

    @property
    def elapsed_s(self) -> float:
        return max(round(time.time() - self._created, 3), 0)

    @property
    def hold(self) -> Hold | None:
        if self.declined or self._screened_out:
            return None
        if self.ended or self._has_all_trials:
            return Hold.DONE
        if self.idle_s >= self._plan.terms.gone_after * 60:
            return None
        return Hold.PRESENT if time.time() - self.last_heard < _AWAY_AFTER_S else Hold.AWAY

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """After a fault, what is in memory may be ahead of the disk, so the next request starts from the disk."""
        with self._lock:
            try:
                yield
            except Refused:
                raise
            except Exception as error:
                self._close(error)
                if not self._is_failing:  # the page tries again and again
                    log.warning("%s cannot go on: %s", self.folder, reason_of(error))
                    self._is_failing = True
                raise Refused(Reason.FAILED) from error

    def put_aside(self, why: str) -> None:
        with self._lock:
            self._close(Halted(why))

    def _close(self, error: Exception) -> None:
        self._open = None
        with contextlib.suppress(OSError):
            self._stack.__exit__(type(error), error, None)

    def _opened(self) -> OpenSession:
        if self._open is None:
            self._open = self._stack.enter_context(browser_session(self.folder, self._plan))
            protocol = self._plan.protocol
            consent = consent_entry(make_schedule(protocol, self._design)) if protocol.forms() else -1
            self._consent_places = {f"entry {index}.0" for index in range(consent + 1)}
        return self._open

    def hand_over(self, ticket: Ticket) -> None:
        write_ticket(self.folder, ticket)
        self.ticket = ticket

    def start(self, unsent: Answer | None, *, returning: bool) -> Json:
        """The pending turn may have been seen, unless the page was still waiting for it."""
        self._wants_details = True
        if returning and not self.ended:
            seen = unsent is None
            if unsent:
                try:
                    self._accept(unsent)
                except RejectedReply:
                    seen = True
            ask = self._opened().pending()
            if ask and self._may_show(ask):
                self._opened().interrupt(Interruption(seen=seen))
        return {**self.next_step(), "elapsed_ms": self.elapsed_s * 1000}

    def answer(self, answer: Answer) -> Json:
        try:
            if not self.ended:
                self._accept(answer)
        except RejectedReply:
            raise Refused(Reason.MALFORMED) from None
        return self.next_step()

    def _accept(self, answer: Answer) -> None:
        """An answer to another turn was sent twice, or is late. Its sender is only told where the session is."""
        session = self._opened()
        ask = session.pending()
        if ask and ask.turn.place == answer.place and self._may_show(ask):
            session.accept(reply_to(ask.turn, answer).model_copy(update={"received_s": self.elapsed_s}))

    def _may_show(self, ask: Ask) -> bool:
        return self._described or self._precedes_consent(ask)

    def _precedes_consent(self, ask: Ask) -> bool:
        return ask.turn.trial_or_step in self._consent_places

    def describe(self, details: Details) -> Json:
        """Record the display and, the first time, the participant's fields. Nothing is taken before consent."""
        ask = None if self.ended else self._opened().pending()
        if ask is None or self._precedes_consent(ask):
            return self.next_step()
        display = details.display.model_dump(exclude_none=True)
        if self._described:
            if self._wants_details:
                self._opened().note_resume(display)
        else:
            fields = {}
            for name, spec in self._plan.protocol.fields.items():
                given, asked = details.fields.get(name, "").strip(), spec.as_asked(name)
                if complaint := field_complaint(asked, given, self._plan.protocol.words):
                    return {**self.next_step(), "wrong": name, "complaint": complaint}
                fields[name] = asked.read(given) if given else None
            self._rewrite(display, fields)
        self._wants_details = False
        return self.next_step()

    def _rewrite(self, display: Mapping[str, Value], fields: Mapping[str, Value]) -> None:
        """Fields are part of every row, so the session is opened anew. It has had no trial yet."""
        self._close(Halted("waiting for its first trial"))
        info = read_info(self.folder)
        who = info.participant.model_copy(update={"settings": display, "fields": fields})
        info = info.model_copy(update={"participant": who, "state": "waiting", "reason": None})
        write_info(self.folder, info)
        self._take(info)

    def next_step(self) -> Json:
        """What the page is to do now. All that led to it is on disk when this returns."""
        self.last_seen = self.last_heard = time.time()
        self._is_failing = False
        if self.ended:
            return self.ending()
        session = self._opened()
        ask = session.pending()
        session.sync()
        if ask is None:
            self._open = None
            self._stack.close()
            self._take(read_info(self.folder))
            return self.ending()
        if session.progress >= 1 and not self._has_all_trials:  # they are owed their pay from here on
            session.save_totals()
            self._has_all_trials = True
        if (self._wants_details or not self._described) and not self._precedes_consent(ask):
            specs = {} if self._described else self._plan.protocol.fields
            fields = [{"name": name, **spec.model_dump(include=_TOLD)} for name, spec in specs.items()]
            return {"kind": "details", "first": not self._described, "fields": fields}
        turn = turn_json(ask.turn, self._plan.protocol.words, self.sizes)
        return {"kind": "turn", **turn, "midway": ask.midway, "progress": round(session.progress, 3)}

    def ending(self) -> Json:
        if self._is_kept:  # so the page must not say that nothing is
            return {"kind": "refused", "reason": Reason.FINISHED}
        if self.declined:
            return {"kind": "declined"}
        return self._plan.ending(self.id, screened_out=self._screened_out)
