"""A session that is open for writing: replay what it has, go on from there, and leave it sound."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from pathlib import Path

from yoked.adapters.base import Adapter, BlockingAdapter, Stopped
from yoked.adapters.cascade import Cascade
from yoked.adapters.chat import ChatAdapter
from yoked.adapters.errors import HistoryCut
from yoked.adapters.simulated.base import InformedAdapter
from yoked.core.columns import Value
from yoked.core.errors import InputError, YokedError
from yoked.core.locks import locked
from yoked.engine.play.timeline import Ask, Finished, Timeline
from yoked.engine.replies import Interruption, Reply
from yoked.engine.turn import RejectedReply, Turn
from yoked.runner.messages import command, reason_of
from yoked.runner.participants import make_adapter, reached_as
from yoked.runner.progress import Halted, Progress, SessionProgress
from yoked.runner.session.early import EarlyReplies, Hashes
from yoked.runner.session.first_questions import FirstQuestions
from yoked.runner.session.reading import check_consent
from yoked.storage.folder import JOURNAL, Participant, State, Totals, read_info, write_info
from yoked.storage.journal import Journal, read_journal
from yoked.storage.replay import Player
from yoked.storage.restore import player_for, stored_rehearsal
from yoked.storage.withheld import withheld_settings
from yoked.storage.writer import Writer


def answer(adapter: Adapter, ask: Ask) -> Reply:
    """The reply of an adapter that blocks. Only a simulated observer is told the truth."""
    if isinstance(adapter, InformedAdapter):
        return adapter.respond(ask.turn, ask.truth)
    assert isinstance(adapter, BlockingAdapter)
    return adapter.respond(ask.turn)


def delegate(adapter: Adapter, ask: Ask) -> tuple[Adapter, Ask]:
    """Who is really asked, and what."""
    return adapter.delegate(ask) if isinstance(adapter, Cascade) else (adapter, ask)


def recall(member: Adapter, asked: Ask, reply: Reply) -> None:
    """Have a model take up a reply that was given before, so that it goes on alike."""
    if isinstance(member, ChatAdapter):
        member.recall(asked.turn, reply)


def _is_repeat(ask: Ask, interruption: Interruption) -> bool:
    """A question that a break has parted from its stimulus is marked too. Feedback that comes again is not."""
    if ask.midway:
        return ask.turn.question is not None
    return interruption.seen


class OpenSession:
    """Both loops drive this: take `pending`, get a reply from its `delegate`, `accept` it."""

    def __init__(
        self,
        folder: Path,
        progress: Progress,
        who: Participant | None,
        adapter: Adapter | None,
        notes: list[str],
        before_trials: Callable[[Timeline], None] | None = None,
    ) -> None:
        self._folder, self._progress, self._notes = folder, progress, notes
        self._info = info = reached_as(read_info(folder), who) if who else read_info(folder)
        check_consent(folder, info)
        self._rehearsal = stored_rehearsal(folder, info)
        self.adapter = adapter or make_adapter(info, self._rehearsal.protocol.words, self._notify)
        self._checked = adapter is not None
        self._due = False

        journal = read_journal(folder / JOURNAL)
        self._writer = Writer(folder, info, journal)
        for kept in self._writer.kept:
            progress.notify(f"A table held rows or edits that the journal lacks. It is kept as {kept}.")
        self.early = EarlyReplies(folder, journal)
        self._player = self._replay(journal, before_trials)
        self._resumed = info.state != "waiting"
        self._interruption: Interruption | None = None
        if self._resumed and info.participant.kind == "human":
            self._interruption = journal.interruption
            if not (journal.interruption or self.adapter.outlasts_process):
                self._interruption = Interruption(seen=True)  # a killed process leaves no word
        self._count_anew(journal)

    def _count_anew(self, journal: Journal) -> None:
        paid = any(member.kind == "model" for member in self.adapter.members)
        self._totals = dict(Totals(cost_usd=0 if paid else None, lost_usd=round(journal.lost_usd, 10)))
        self._spent = 0.0
        self._versions: dict[str, dict[str, None]] = {}
        """Of each member of a cascade, or of the one model under an empty name."""
        self._first_questions = FirstQuestions()
        self._totals["trials"] = len(journal.rows("trials"))
        self._totals["blocks"] = len({row["block"] for row in journal.rows("blocks")})
        for reply in journal.replies():
            self._count(reply)

    def _replay(self, journal: Journal, before_trials: Callable[[Timeline], None] | None) -> Player:
        replies = iter(journal.replies())

        def visit(ask: Ask) -> None:
            self._writer.mend_pictures(ask.turn)
            member, asked = delegate(self.adapter, ask)
            if member.kind == "simulated":  # its state follows from the turns that it has had
                answer(member, asked)
            reply = next(replies)
            recall(member, asked, reply)
            if isinstance(self.adapter, Cascade):
                self.adapter.recall(ask.turn, reply)

        player = player_for(self._rehearsal, self._info, before_trials)
        player.replay(journal, visit)
        return player

    def _notify(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)
            self._progress.notify(text)

    def open(self) -> None:
        """Open the adapter, unless nothing is left to ask."""
        if self.pending() is None:
            return
        adapter, info = self.adapter, self._info
        if not self._checked:
            adapter.check_machine()
            if adapter.kind == "human":
                adapter.check_protocol(self._rehearsal)
        now = datetime.now().astimezone()
        adapter.open(self._rehearsal, (now - datetime.fromisoformat(info.created)).total_seconds())
        settings, earlier = dict(adapter.settings()), info.participant.settings if self._writer.journal_bytes else {}
        settings["changed_options"] = " ".join(adapter.setup.options.model_dump(exclude_defaults=True))
        for key in adapter.fixed:
            if key in earlier and earlier[key] != settings.get(key):
                raise InputError(
                    f"{self._folder}: the session began with {key} {earlier[key]}, and would go on with "
                    f"{settings.get(key)}. That would change its probabilities. Resume where the first holds."
                )
        if self._resumed:
            self.note_resume(settings)
        self._info = info.model_copy(
            update={"participant": info.participant.model_copy(update={"settings": earlier or settings})}
        )
        self._notes[:0] = adapter.caveats()
        self._writer.reserve()
        self._save("running", None)
        self._writer.flush()

    def pending(self) -> Ask | None:
        """The next turn. What must be on disk before it starts is synced first."""
        ask = self.advance()
        if self._due:
            self.sync()
        return ask

    def advance(self) -> Ask | None:
        """The next turn, which must not start before a `sync`. A loop that may not block does that elsewhere."""
        player = self._player
        while isinstance(event := player.event, Finished):
            self._writer.finished(event)
            if event.table in ("trials", "blocks"):
                self._totals[event.table] += 1
            self._due = True
            player.advance()
        return event

    def accept(self, reply: Reply) -> None:
        """Record the reply to the pending turn. One that does not fit raises `RejectedReply`, and changes nothing."""
        ask = self._player.event
        if not isinstance(ask, Ask):
            raise RejectedReply("no turn is waiting for a reply")
        member, _ = delegate(self.adapter, ask)
        if isinstance(self.adapter, Cascade):
            reply = self.adapter.judge(ask.turn, reply)
        if self._interruption and _is_repeat(ask, self._interruption):
            reply = reply.model_copy(update={"repeated": True})
        self._player.advance(reply)
        self._interruption = None
        self._writer.turn(ask.turn, reply)
        self._due |= not ask.turn.in_trial  # nothing is being timed, and a form can be long
        if reply.call:
            self._due = True
            self._count(reply)
            self._report()
            self._first_questions.check(member, command("yoked", "show", self._folder))

    def expect_early_replies(self) -> None:
        if not self.early.is_open:
            self._writer.flush_journal()
            self.early.open()

    def early_reply(self, turn: Turn, hashes: Hashes, *, take: bool = False) -> Reply | None:
        """One that was given to anything but this very turn is thrown away."""
        if (entry := self.early.find(turn)) is None:
            return None
        fits = entry.asked == hashes.of(turn)
        if take or not fits:
            self.early.remove(entry)
        if not fits:
            self.note_lost(entry.cost_usd)
        return entry.reply if fits else None

    def interrupt(self, interruption: Interruption) -> None:
        """Note that a person left the pending turn. It stays pending, and all before it stands."""
        seen = interruption.seen or bool(self._interruption and self._interruption.seen)
        self._interruption = Interruption(seen=seen)
        self._writer.note(type="stop", seen=seen, **interruption.model_dump(include={"markers"}, exclude_defaults=True))
        self._due = True

    def note_lost(self, usd: float) -> None:
        """Note a request that may be billed, though no reply to it is recorded."""
        if usd:
            self._writer.note(type="lost", cost_usd=usd)
            self._totals["lost_usd"] = round(self._totals["lost_usd"] + usd, 10)
            self._writer.flush_journal()
            self._report()

    def note_resume(self, settings: Mapping[str, Value]) -> None:
        """Note that the session goes on in a new process, or in a page that was loaded anew."""
        now = datetime.now().astimezone().isoformat(timespec="seconds")
        self._writer.note(type="resume", at=now, void=0, settings=withheld_settings(settings))
        if self._interruption and self.adapter.outlasts_process:  # it must still end the journal, should this one die
            self.interrupt(self._interruption)

    def sync(self) -> None:
        """Put every reply so far on disk, also in the middle of a trial."""
        self._writer.flush()
        self._due = False
        self._report()

    @property
    def progress(self) -> float:
        """The share of the trials that is done."""
        return float(self._totals["trials"] / max(self._player.timeline.total, 1))

    @property
    def position(self) -> tuple[int, int]:
        """The numbers of the block and the trial that were begun last."""
        return self._player.timeline.blocks, self._player.timeline.trials

    @property
    def is_past_first_questions(self) -> bool:
        return self._first_questions.are_past

    def expected_usd(self, trials: int) -> float | None:
        """What so many more trials will cost. None until as many have been done."""
        done = self._totals["trials"]
        return self._spent * trials / done if done >= max(trials, 1) else None

    def save_totals(self) -> None:
        self._save("running", None)

    def _count(self, reply: Reply) -> None:
        self._first_questions.count(reply)
        if call := reply.call:
            totals = self._totals
            totals["requests"] += 1
            totals["input_tokens"] += call.usage.input_tokens if call.usage else 0
            totals["output_tokens"] += call.usage.output_tokens if call.usage else 0
            self._spent += call.cost_usd or 0
            totals["cost_usd"] = None if None in (totals["cost_usd"], call.cost_usd) else round(self._spent, 10)
            if call.model:
                self._versions.setdefault(reply.route.member if reply.route else "", {})[call.model] = None

    def _model_versions(self) -> tuple[str, ...]:
        """More than one means that a model changed during the session, so a cascade's two count as one."""
        each = [list(versions) for _, versions in sorted(self._versions.items())]
        most = max(map(len, each), default=0)
        return tuple(" + ".join(own[min(index, len(own) - 1)] for own in each) for index in range(most))

    def _report(self) -> None:
        unpriced = self._totals["requests"] > 0 and self._totals["cost_usd"] is None
        spent = self._spent + self._totals["lost_usd"] + self.early.cost_usd
        progress = SessionProgress(self._totals["trials"], self._player.timeline.total, spent, unpriced)
        self._progress.report(str(self._folder), progress)

    def _save(self, state: State, reason: str | None) -> None:
        timeline, info = self._player.timeline, self._info
        for text in timeline.levels.caveats() if state == "complete" and not info.yoke else ():
            self._notify(text)
        planned = self._totals["trials"] if state == "complete" and not reason else timeline.total
        refused = {
            key: True for key, value in self.adapter.settings().items() if key.endswith("logprobs_refused") and value
        }
        totals = {**self._totals, "planned_trials": planned, "journal_bytes": self._writer.journal_bytes}
        totals["early_replies"] = len(self.early)
        if totals["cost_usd"] is not None:
            totals["cost_usd"] = round(totals["cost_usd"] + self.early.cost_usd, 10)
        changes = {
            "state": state,
            "participant": info.participant.model_copy(update={"settings": {**info.participant.settings, **refused}}),
            "reason": reason,
            "totals": Totals(**totals),
            "thresholds": {} if info.yoke else timeline.levels.estimates(),
            "model_versions": self._model_versions(),
            "caveats": tuple(dict.fromkeys([*info.caveats, *self._notes])),
        }
        self._info = info.model_copy(update=changes)
        write_info(self._folder, self._info)

    def finish(self) -> None:
        self._writer.flush_journal()
        self.note_lost(self.early.delete())
        self._writer.close()
        timeline, reason = self._player.timeline, None
        if timeline.failed_criterion:
            whose = "its source" if self._info.yoke else "the participant"
            reason = f"ended early: {whose} did not meet a block's criterion"
        if timeline.screened_out:
            reason = "ended early: the participant was not eligible"
            self._info = self._info.model_copy(update={"screened_out": True})
        if timeline.declined:
            reason = "ended early: consent was declined"
            self._info = self._info.anonymous() if self.adapter.kind == "human" else self._info
        self._save("complete", reason)

    def abandon(self, error: BaseException) -> None:
        """Save all that can be saved. The error that ended the work is the one to report."""
        markers = self.adapter.markers_left
        with contextlib.suppress(OSError):
            if (isinstance(error, Stopped) or markers) and self._info.state == "running":
                self.interrupt(Interruption(seen=not isinstance(error, Stopped) or error.seen, markers=markers))
        with contextlib.suppress(OSError):
            if isinstance(error, HistoryCut):
                self.note_lost(self.early.delete())  # any of them may have been cut too
            if isinstance(error, HistoryCut) and error.since:
                self._writer.void_from(error.since)
        with contextlib.suppress(OSError):
            self.early.close()
        with contextlib.suppress(OSError):
            self._writer.close()
        with contextlib.suppress(OSError, YokedError):
            self._count_anew(read_journal(self._folder / JOURNAL))
            failed = isinstance(error, Exception) and not isinstance(error, Halted)
            if self._resumed or self._info.state == "running":
                self._save("failed" if failed else "interrupted", reason_of(error))


@contextlib.contextmanager
def open_session(
    folder: Path,
    progress: Progress,
    *,
    who: Participant | None = None,
    adapter: Adapter | None = None,
    notes: list[str] | None = None,
    wait_s: float = 0,
    before_trials: Callable[[Timeline], None] | None = None,
) -> Iterator[OpenSession]:
    """Lock a session and open it.

    `who` says how its participant is reached now, with the secrets that no file holds. `adapter` may be one that has
    already been checked and opened. `before_trials` is for the timeline.
    """
    with locked(folder, wait_s):
        session = OpenSession(folder, progress, who, adapter, [] if notes is None else notes, before_trials)
        complete = False
        try:
            session.open()
            yield session
            session.finish()
            complete = True
        except BaseException as error:
            session.abandon(error)
            raise
        finally:
            session.adapter.close(complete=complete)
