"""From a map's sources to the columns of trials.csv."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from statistics import median
from typing import get_args

from yoked.analysis.data.table_files import ITEM
from yoked.analysis.wording import counted, quoted
from yoked.core.columns import Value
from yoked.core.errors import InputError, quote
from yoked.engine.protocol.log_columns import CORE
from yoked.engine.rules import ParticipantKind
from yoked.engine.scales import Scale
from yoked.exchange.cells import Reader
from yoked.exchange.filling import Draft, among, one_spelling, required, rescaled
from yoked.exchange.folders import Names
from yoked.exchange.maps import Item, Level, Rating, Source, Time, TrialMap, describe
from yoked.exchange.scoring import Scoring

ADAPTER = "imported"
_UNKNOWN_TASK = "unknown"
_BASES = {"e": math.e, "2": 2.0, "10": 10.0}
_USUAL_MS = (100, 120_000)


class TrialRows:
    """Builds the trials, in the order of the files."""

    def __init__(self, spec: TrialMap, reader: Reader, name: str, notes: list[str]) -> None:
        self._spec, self._reader, self._notes = spec, reader, notes
        self.table = Draft(list(CORE["trials"]))
        self.scales: dict[str, Scale] = {}
        self._cells = self.table.cells
        scoring = Scoring(spec, reader, notes)
        self._cells.update(scoring.cells)
        self._answered = scoring.answered
        self._identify(name)
        self._arrange(name)
        if spec.level:
            self._cells["level"] = self._levels(spec.level)
        for column, source in (("rt_ms", spec.rt), ("confidence_rt_ms", spec.confidence_rt)):
            if source:
                self._cells[column] = self._times(source)
        if spec.confidence:
            self._rate(spec.confidence)
        if spec.feedback:
            self._tell(spec.feedback)
        if spec.item:
            self.table.add(ITEM, self._items(spec.item))
        for kept in spec.keep:
            self.table.keep(kept, *reader.kept(kept), notes)

    def _flags(self, source: Source | None) -> list[bool]:
        return list(map(bool, self._reader.truths(source))) if source else [False] * self._reader.size

    def _names(self, source: Source, whole: bool = True) -> list[str | None]:
        return one_spelling(self._reader.names(source, whole), source, self._notes)

    def _identify(self, name: str) -> None:
        spec, reader, cells = self._spec, self._reader, self._cells
        people = required(reader, spec.participant, self._names(spec.participant), "a participant")
        visits: Sequence[Value] = [1] * reader.size
        if spec.visit:
            visits = required(reader, spec.visit, reader.typed(spec.visit, "int"), "a visit")
        sessions = [
            f"{name}-{who}" if visit == 1 else f"{name}-{who}-visit{visit}"
            for who, visit in zip(people, visits, strict=True)
        ]
        first: dict[str, int] = {}
        for index, session in enumerate(sessions):
            start = first.setdefault(session, index)
            if reader.file_of[start] is not reader.file_of[index] or people[start] != people[index]:
                raise InputError(
                    f"{reader.place(spec.participant, index)}: the session {quote(session)} is also in "
                    f"{reader.place(None, start)}. Take one file away, map `visit`, or name each participant by the "
                    "file with `participant: {file_name: true}`."
                )
        cells.update(session=sessions, participant=people, visit=visits, pilot=self._flags(spec.pilot))
        for column, value in (("protocol", name), ("adapter", ADAPTER), ("participant_kind", "human")):
            cells[column] = [value] * reader.size
        if source := spec.participant_kind:
            cells["participant_kind"] = kinds = required(reader, source, reader.names(source), "a kind")
            among(reader, source, kinds, "kind of participant", get_args(ParticipantKind))
        for column in ("participant_kind", "condition", "group", "pilot"):
            if source := getattr(spec, column):
                values = cells[column] = self._through_gaps(cells.get(column) or self._names(source))
                for index, session in enumerate(sessions):
                    if values[index] != values[first[session]]:
                        raise InputError(
                            f"{reader.place(source, index)}: found {quote(values[index])} after "
                            f"{quote(values[first[session]])}; `{column}` is the same throughout a session. "
                            "Map what varies within one as `task`."
                        )

    def _through_gaps(self, values: Sequence[Value]) -> list[Value]:
        """A trial that was aborted may lack what holds for its whole session."""
        rows = list(zip(self._cells["session"], values, self._answered, strict=True))
        known = {session: value for session, value, _ in rows if value is not None}
        return [known.get(session) if value is None and not answered else value for session, value, answered in rows]

    def _tasks(self, source: Source) -> list[str]:
        names = self._names(source, whole=False)
        aborted = [name is None and not answered for name, answered in zip(names, self._answered, strict=True)]
        if any(aborted):
            stand_in = Names("_", set(filter(None, names))).claim(_UNKNOWN_TASK)
            names = [stand_in if gap else name for name, gap in zip(names, aborted, strict=True)]
            self._notes.append(
                f"{counted(sum(aborted), 'trial')} with no response had no {describe(source)} either, so the task "
                f"there is {quote(stand_in)}."
            )
        return required(self._reader, source, names, "a task")

    def _arrange(self, name: str) -> None:
        spec, reader, cells = self._spec, self._reader, self._cells
        cells["task"] = self._tasks(spec.task) if spec.task else [name] * reader.size
        cells["block_name"] = labels = self._names(spec.block) if spec.block else [None] * reader.size
        cells.update(practice=self._flags(spec.practice), catch=self._flags(spec.catch))
        known: dict[Value, dict[tuple[Value, Value], int]] = defaultdict(dict)
        counts: Counter[Value] = Counter()
        blocks, trials = [], []
        broken = set()
        for session, label, practice in zip(cells["session"], labels, cells["practice"], strict=True):
            own = known[session]
            block = own.setdefault((label, practice), len(own) + 1)
            if block < len(own):
                broken.add(session)
            counts[session] += 1
            blocks.append(block)
            trials.append(counts[session])
        cells.update(block=blocks, trial=trials)
        if (lone := [session for session, count in counts.items() if count == 1]) and median(counts.values()) >= 10:
            self._notes.append(f"There is only one trial in {quoted(lone)}. Check that it is no row of totals.")
        if broken and spec.block:
            self._notes.append(
                f"In {counted(len(broken), 'session')} a value of {describe(spec.block)} comes back after another. "
                "Rows with the same value form one block."
            )

    def _levels(self, source: Level) -> list[float | None]:
        values = self._reader.numbers(source)
        if not source.log:
            return values
        base, levels = _BASES[source.log], {}
        for value in dict.fromkeys(values):
            if value is not None and abs(value) > 100:
                place = self._reader.place(source, values.index(value))
                raise InputError(f"{place}: found {quote(value)}; a level's logarithm lies within -100 to 100")
            levels[value] = None if value is None else float(f"{base**value:.12g}")
        self._notes.append(f"{describe(source)} is a logarithm, so `level` is {source.log} to its power.")
        return list(map(levels.__getitem__, values))

    def _items(self, source: Item) -> list[str | None]:
        cells = self._reader.names(source)
        if not source.pattern:
            return cells
        names: dict[str | None, str] = {}
        for cell in filter(None, dict.fromkeys(cells)):
            found = re.search(source.pattern, cell)
            if not (found and (name := found[found.re.groups])):
                place = self._reader.place(source, cells.index(cell))
                raise InputError(f"{place}: the pattern {quote(source.pattern)} finds no name in {quote(cell)}")
            names[cell] = name
        return list(map(names.get, cells))

    def _times(self, source: Time) -> list[float | None]:
        values, factor = self._reader.numbers(source), 1000 if source.unit == "s" else 1
        made = {value: round(value * factor, 9) for value in set(values) if value is not None and value >= 0}
        times = [None if value is None else made.get(value) for value in values]
        if count := times.count(None) - values.count(None):
            self._notes.append(f"Left empty: {counted(count, 'negative time')} in {describe(source)}.")
        own = defaultdict(list)
        for who, time in zip(self._cells["participant"], times, strict=True):
            if time:
                own[who].append(time)
        if odd := [who for who, theirs in own.items() if not _USUAL_MS[0] <= median(theirs) <= _USUAL_MS[1]]:
            found = (
                f"Read in {source.unit}, the median of {describe(source)} is under 0.1 s or over 2 minutes for "
                f"participant {quoted(odd)}."
            )
            if 2 * len(odd) > len(own):
                raise InputError(f"{self._reader.sheets[0].path}: {found} Give the other unit, or leave the times out.")
            self._notes.append(found)
        return times

    def _rate(self, rating: Rating) -> None:
        cells, values = self._cells, self._reader.numbers(rating)
        units, shares = rescaled(rating, values, cells["task"], partial(self._reader.place, rating), self._notes)
        status = [None if value is None else "ok" for value in values]
        cells.update(confidence=values, confidence_unit=units, confidence_p=shares, confidence_status=status)
        tasks = dict.fromkeys(task for task, value in zip(cells["task"], values, strict=True) if value is not None)
        self.scales = {str(task): rating.scale_of(task) for task in tasks}
        if count := values.count(None):
            raters = {who for who, value in zip(cells["participant"], values, strict=True) if value is not None}
            never = [who for who in dict.fromkeys(cells["participant"]) if who not in raters]
            whole = f" Participant {quoted(never)} gave none at all." if never else ""
            self._notes.append(f"{counted(count, 'trial')} had no confidence.{whole}")

    def _tell(self, source: Source) -> None:
        words: dict[Value, str] = {True: "correct", False: "incorrect"}
        self._cells["feedback"] = [
            words.get(score) if told else None
            for told, score in zip(self._flags(source), self._cells["correct"], strict=True)
        ]
