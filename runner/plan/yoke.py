"""Taking the stimuli of one session for another, and carrying a session into a later visit."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from yoked.core.arguments import PathLike, argument
from yoked.core.errors import InputError, KeyPath, Problem, dotted, quote
from yoked.core.locks import Busy, locked
from yoked.core.streams import Stream
from yoked.engine.play.rehearsal import Rehearsal, play_through
from yoked.engine.play.timeline import Carried, Script, StimulusMismatch, Timeline
from yoked.engine.protocol.blocks import Block, ByGroup, Entry, Ordered
from yoked.engine.protocol.definition import Protocol
from yoked.engine.steps.base import BlockStep
from yoked.runner.messages import command, log
from yoked.runner.plan.imported import ImportedSession, imported_sessions
from yoked.runner.plan.meeting import Meeting
from yoked.runner.session.reading import Session, check_consent, has_trials
from yoked.storage.folder import JOURNAL, Yoke, find_sessions, is_session, path_from, read_info, write_info
from yoked.storage.journal import read_journal
from yoked.storage.materials import unpack_images
from yoked.storage.restore import changed_kinds, player_for, stored_protocol, stored_rehearsal

_SELECTING = {
    *("tasks", "trials_per_task", "rounds", "max_run", "repeats", "practice", "catch"),
    *("until", "balance", "level", "test", "same_stimuli"),
}
"""The keys of a block that select stimuli."""
_ONLY_FOR_READING = {
    "file",
    "folder",
    "sheet",
    "where",
    "read_with",
    "columns",
    "header",
    "answer_is",
    "encoding",
    "skip_bad_rows",
}


Source = Session | ImportedSession
Sources = PathLike | Sequence[PathLike | ImportedSession]


def sources(given: Sources, protocol: Protocol) -> list[Source]:
    """The session at each path, or each person's under it, whether Yoked ran or imported them."""
    paths = [given] if isinstance(given, str | os.PathLike) else given
    if not paths:
        raise InputError("yoke: found an empty list; give at least one session")
    found: list[Source] = []
    for path in paths:
        found += [path] if isinstance(path, ImportedSession) else _sources_at(Path(path), protocol)
    return list({one.id: one for one in found}.values())


def in_order_of_lot(found: Sequence[Source], seed: int) -> list[Source]:
    """The order in which a sample is drawn. People who have finished come before those who have not."""

    def lot(one: Source) -> tuple[bool, float, str]:
        if isinstance(one, ImportedSession):
            return False, Stream(seed, "sample", one.id).uniform(), one.id
        return one.state != "complete", Stream(seed, "sample", one.info.participant.id, one.info.seed).uniform(), one.id

    return sorted(found, key=lot)


def _imported_at(path: Path) -> list[ImportedSession]:
    """Those that can be a source, by the rules for sessions."""
    found = imported_sessions(path)
    first = {one: one.trials[0] for one in found}
    people = [one for one in found if first[one].get("participant_kind") == "human"]
    chosen = [one for one in people or found if not first[one].get("pilot") and first[one].get("visit", 1) == 1]
    if others := len(found) - len(chosen):
        log.warning("Left out %d session(s) of %s: pilots, later visits, or not of people.", others, path)
    return chosen


def _sources_at(path: Path, protocol: Protocol) -> Sequence[Source]:
    if is_session(path):
        return [Session(path)]
    found = [Session(folder) for folder in find_sessions(path)]
    has_people = any(session.info.participant.kind == "human" for session in found)
    if not has_people and (imported := _imported_at(path)):
        return imported
    if not found:
        hint = " Bring a table in with `yoked import` first." if os.path.isfile(path) else ""  # noqa: PTH113
        raise InputError(f"{argument('yoke', path)}: there is no session here, and no import.{hint}")
    chosen = []
    for session in found:
        info = session.info
        if info.yoke or (has_people and info.participant.kind != "human"):
            continue
        reasons = {
            "it is a pilot": info.design.pilot is not None,
            f"its protocol is {quote(info.protocol.get('name'))}": info.protocol.get("name") != protocol.name,
            f"it is a later visit; yoke it by name, with {argument('continue_from')}": info.visit > 1,
            "it has no finished trial": not has_trials(session),
        }
        if reason := next((text for text, holds in reasons.items() if holds), None):
            log.warning("Left out %s: %s.", session.path, reason)
        else:
            chosen.append(session)
    if not chosen:
        raise InputError(
            f"{argument('yoke', path)}: none of the {len(found)} session(s) here can be a source. "
            "One that is yoked itself must be named by its own folder."
        )
    if not has_people:
        log.warning("%s holds no person's session, so its %d other session(s) are the sources.", path, len(chosen))
    return chosen


def _script_of(source: Session, protocol: Protocol) -> Script:
    """What gives `protocol` the source's stimuli. Refuses a protocol that would show others."""
    check_consent(source.path, source.info)
    journal = read_journal(source.path / JOURNAL)
    trials, blocks = journal.rows("trials"), journal.rows("blocks")
    if not trials:
        raise InputError(f"{argument('yoke', source.path)}: the session has no finished trial")
    refusal = f"{argument('yoke', source.path)}: this protocol would change the stimuli"
    hint = f"Give the same {argument('set')} as that session had, or name the session's folder as the protocol."
    theirs = _selection(stored_protocol(source.path, source.info))
    for path, source_value, own in differences(theirs, _selection(protocol)):
        raise InputError(f"{refusal}: {dotted(path)} is {own} here, but {source_value} there. {hint}")
    whole = source.state == "complete" and (source.info.yoke is None or source.info.yoke.script.whole)
    script = Script.of(trials, blocks, None if whole else source.info.totals.planned_trials)
    script = script.model_copy(update={"given": source.info.script.given if source.info.script else None})
    unpack_images([Rehearsal(protocol, source.info.design, script)])
    timeline = Timeline(protocol, source.info.design, script)
    try:
        play_through(timeline)
        if timeline.trials != len(trials):
            raise StimulusMismatch(f"it has {timeline.trials} trials, and the source {len(trials)}")
    except StimulusMismatch as error:
        check = f" `{command('yoked', 'verify', source.path)}` checks the source."
        raise InputError(f"{refusal}: {error}.{changed_kinds(protocol, source.info) or check}") from None
    if not whole:
        log.warning("%s is unfinished, so what is yoked to it has %d trial(s) for now.", source.path, len(trials))
    return script


class Scripts:
    """Remembers each script, which takes drawing all of a source's stimuli, for the cells that share a protocol."""

    def __init__(self, yoke_as: Mapping[str, str] | None = None) -> None:
        """`yoke_as` gives the protocol's word for a task or an option of an import."""
        self._yoke_as = yoke_as or {}
        self._known: dict[tuple[Path, str, int], tuple[Protocol, Script]] = {}
        self._meetings: dict[int, Meeting] = {}

    def yoke_to(self, source: Source, protocol: Protocol, out: Path) -> Yoke:
        """For a session that lies in `out`."""
        if (key := (source.path, source.id, id(protocol))) not in self._known:
            script = _script_of(source, protocol) if isinstance(source, Session) else self._imported(source, protocol)
            self._known[key] = protocol, script  # the protocol is kept, so that its id is too
        _, script = self._known[key]
        return Yoke(source=source.id, script=script, folder=None if script.whole else path_from(out, source.path))

    def _imported(self, source: ImportedSession, protocol: Protocol) -> Script:
        try:
            if id(protocol) not in self._meetings:
                self._meetings[id(protocol)] = Meeting(protocol, self._yoke_as)
            given = self._meetings[id(protocol)].given(source)
        except Problem as problem:
            raise InputError(f"{argument('yoke', source.path)}, {quote(source.id)}: {problem}") from None
        return Script(stimuli=(), passed={}, blocks=len(given.blocks), whole=True, given=given)


def is_extension(longer: Script | None, shorter: Script | None) -> bool:
    """Whether a source has only gone on since a session was yoked to it."""
    if longer is None or shorter is None or shorter.whole:
        return False
    return longer.stimuli[: len(shorter.stimuli)] == shorter.stimuli


def extend(folder: Path, yoke: Yoke) -> None:
    """Give a yoked session the trials that its source has had since, so that resuming it goes on with them."""
    with contextlib.suppress(Busy), locked(folder):  # one that is running is extended by the next command
        info = read_info(folder)
        assert info.script
        if not is_extension(yoke.script, info.script):
            return
        script = yoke.script.model_copy(update={"planned": info.script.planned})
        changes = {
            "yoke": yoke.model_copy(update={"script": script}),
            "totals": info.totals.model_copy(update={"planned_trials": len(script.stimuli)}),
            "state": "waiting" if info.state == "waiting" else "interrupted",
        }
        longer = info.model_copy(update=changes)
        player_for(stored_rehearsal(folder, longer), longer).replay(read_journal(folder / JOURNAL))
        write_info(folder, longer)


def _selection(protocol: Protocol) -> dict[str, Any]:
    """All of a protocol that selects stimuli."""

    def entries(timeline: Sequence[Entry | BlockStep]) -> Iterator[Any]:
        for entry in timeline:
            if isinstance(entry, Block):
                yield entry.model_dump(mode="json", include=_SELECTING, exclude={"until": {"say"}, "test": {"say"}})
            elif isinstance(entry, ByGroup):
                yield {group: list(entries(branch)) for group, branch in entry.of.items()}
            elif isinstance(entry, Ordered):
                yield {entry.kind: [list(entries(branch)) for branch in entry.of]}

    tasks = {}
    for name, task in protocol.tasks.items():
        tasks[name] = task.model_dump(mode="json", include={"stimulus", "level", "level_sets", "balance", "draws"})
        if task.conditions:
            tasks[name]["conditions"] = task.conditions.model_dump(mode="json", include={"rows", "order", "weight"})
        tasks[name]["stimulus"] = {k: v for k, v in tasks[name]["stimulus"].items() if k not in _ONLY_FOR_READING}
        tasks[name]["factors"] = [len(factor.labelled()) for factor in task.factors.values()]
        shown = (getattr(step, "parts", ()) for step in task.steps)
        tasks[name]["parts shown"] = [None if parts is None else list(parts) for parts in shown if parts != ()][:1]
    chosen = protocol.model_dump(mode="json", include={"staircases", "groups", "balance", "cue_colours"})
    return {**chosen, "tasks": tasks, "blocks": dict(enumerate(entries(protocol.timeline), 1))}


def differences(first: Any, second: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str, str]]:
    """Each place where two documents differ, with the two values in words."""
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        first, second = dict(enumerate(first)), dict(enumerate(second))
    if isinstance(first, dict) and isinstance(second, dict):
        for key in {**first, **second}:
            yield from differences(first.get(key), second.get(key), (*path, key))
    elif first != second:
        one, other = ("not set" if v is None else json.dumps(v, ensure_ascii=False)[:80] for v in (first, second))
        yield path, one, other


def carry_on(earlier: Session, protocol: Protocol) -> Carried:
    """The staircases and the context as an earlier visit left them."""
    check_consent(earlier.path, earlier.info)
    if earlier.state != "complete":
        resume = command("yoked", "resume", earlier.path)
        raise InputError(
            f"{argument('continue_from', earlier.path)}: that session is not complete. Finish it first: {resume}"
        )
    info = earlier.info
    rehearsal = stored_rehearsal(earlier.path, info)
    before, carried = rehearsal.protocol, rehearsal.carried
    for name, staircase in protocol.staircases.items():
        if name in before.staircases and before.staircases[name].model_dump() != staircase.model_dump():
            raise InputError(
                f"{argument('continue_from', earlier.path)}: "
                f"the staircase {quote(name)} had other parameters there, so it "
                "cannot be carried on. Keep them, or give it a new name to start afresh."
            )
    player = player_for(rehearsal, info)
    player.replay(read_journal(earlier.path / JOURNAL))
    timeline = player.timeline
    answers = {**(carried.staircases if carried else {}), **timeline.levels.answers}
    return Carried(answers, timeline.context.past if info.participant.kind == "model" else ())
