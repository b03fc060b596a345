"""From a map's sources to the columns of trials.csv."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import get_args

from yoked.analysis.exchange.cells import Reader, code
from yoked.analysis.exchange.filling import Draft, kept_help, rated, required
from yoked.analysis.exchange.maps import Level, Rating, Source, Time, TrialMap, describe
from yoked.analysis.wording import counted, quoted
from yoked.core.columns import Column, Value
from yoked.core.errors import InputError, no_such, quote
from yoked.engine.protocol.log_columns import CORE
from yoked.engine.replies import Status
from yoked.engine.scales import Scale
from yoked.storage.folder import ParticipantKind

ADAPTER = "imported"
_BASES = {"e": math.e, "2": 2.0, "10": 10.0}
_USUAL_MS = (100, 120_000)


class TrialRows:
    """Builds the trials, in the order of the files."""

    def __init__(self, spec: TrialMap, reader: Reader, name: str, notes: list[str]) -> None:
        self._spec, self._reader, self._notes = spec, reader, notes
        self.table = Draft(list(CORE["trials"]))
        self.scales: dict[str, Scale] = {}
        self._cells = self.table.cells
        self._identify(name)
        self._arrange(name)
        self._score()
        if spec.level:
            self._cells["level"] = self._levels(spec.level)
        for column, source in (("rt_ms", spec.rt), ("confidence_rt_ms", spec.confidence_rt)):
            if source:
                self._cells[column] = self._times(source)
        if spec.confidence:
            self._rate(spec.confidence)
        if spec.feedback:
            self._tell(spec.feedback)
        for kept in spec.keep:
            kind, values = reader.kept(kept)
            self.table.add(Column(self.table.name_for(kept, notes), kind, kept_help(kept)), values)

    def _flags(self, source: Source | None) -> list[bool]:
        return list(map(bool, self._reader.truths(source))) if source else [False] * self._reader.size

    def _among(self, source: Source, values: Sequence[str | None], what: str, allowed: Sequence[str]) -> None:
        for value in dict.fromkeys(values):
            if value is not None and value not in allowed:
                raise InputError(f"{self._reader.place(source, values.index(value))}: {no_such(what, value, allowed)}")

    def _identify(self, name: str) -> None:
        spec, reader, cells = self._spec, self._reader, self._cells
        people = required(reader, spec.participant, reader.names(spec.participant), "a participant")
        visits = [1] * reader.size
        if spec.visit:
            visits = required(reader, spec.visit, reader.whole_numbers(spec.visit), "a visit")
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
            self._among(source, kinds, "kind of participant", get_args(ParticipantKind))
        for column in ("participant_kind", "condition", "group", "pilot"):
            if source := getattr(spec, column):
                values = cells[column] = cells.get(column) or reader.names(source)
                for index, session in enumerate(sessions):
                    if values[index] != values[first[session]]:
                        raise InputError(
                            f"{reader.place(source, index)}: found {quote(values[index])} after "
                            f"{quote(values[first[session]])}; `{column}` is the same throughout a session. "
                            "Map what varies within one as `task`."
                        )

    def _arrange(self, name: str) -> None:
        spec, reader, cells = self._spec, self._reader, self._cells
        cells["task"] = (
            required(reader, spec.task, reader.names(spec.task), "a task") if spec.task else [name] * reader.size
        )
        cells["block_name"] = labels = reader.names(spec.block) if spec.block else [None] * reader.size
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

    def _options(self, source: Source | None) -> Sequence[str | None]:
        """Spelt as the map spells them, so that TRUE in a file and `true` in the map are one option."""
        spec = self._spec
        if not source:
            return [None] * self._reader.size
        named = [name for one in (spec.correct_response, spec.response) if one for name in one.values.values() if name]
        spelt = {code(name): name for name in (*named, *spec.options)}
        values = [value and spelt.get(value, value) for value in self._reader.options(source, spec.options)]
        if spec.options:
            self._among(source, values, "option", spec.options)
        return values

    def _score(self) -> None:
        spec, reader = self._spec, self._reader
        nothing = [None] * reader.size
        right, given = self._options(spec.correct_response), self._options(spec.response)
        scores: Sequence[bool | None] = reader.truths(spec.correct) if spec.correct else nothing
        answered = [value is not None for value in (given if spec.response else scores)]
        if spec.response:
            scores = self._compare(right, given, scores)
        elif spec.correct_response:
            other = dict(zip(spec.options, reversed(spec.options), strict=True))
            given = [
                None if score is None or option is None else option if score else other[option]
                for option, score in zip(right, scores, strict=True)
            ]
            self._notes.append("There is no column of responses. Each follows from the right option and `correct`.")
        reasons = reader.names(spec.no_response) if spec.no_response else nothing
        failures = [None if ok else reason or "invalid" for ok, reason in zip(answered, reasons, strict=True)]
        if spec.no_response:
            self._among(spec.no_response, failures, "status of a missing response", get_args(Status)[1:])
        status = [failure or "ok" for failure in failures]
        self._cells.update(correct_response=right, response=given, correct=scores, status=status)
        if count := answered.count(False):
            why = "" if spec.no_response else ", since the file does not say why"
            self._notes.append(
                f"{counted(count, 'trial')} had no response. That is neither right nor wrong, and has the status "
                f"{' or '.join(sorted(set(status) - {'ok'}))}{why}."
            )
        scored = [score for score in scores if score is not None]
        if len(set(given) - {None}) == 2 and len(scored) >= 50 and (share := sum(scored) / len(scored)) < 0.4:
            self._notes.append(
                f"Only {share:.0%} of the responses are right. Check that the two codes are not swapped."
            )
        if count := sum(ok and score is None for ok, score in zip(answered, scores, strict=True)):
            self._notes.append(f"`correct` is empty for {counted(count, 'response')} with nothing to be scored by.")

    def _compare(
        self, right: Sequence[str | None], given: Sequence[str | None], scores: Sequence[bool | None]
    ) -> list[bool | None]:
        spec, reader = self._spec, self._reader
        targets, responses = set(right) - {None}, set(given) - {None}
        if targets and (odd := sorted(map(str, responses - targets))) and not spec.options:
            count = sum(map(set(odd).__contains__, given))
            if not spec.correct:
                raise InputError(
                    f"{reader.place(spec.response, given.index(odd[0]))}: the response {quote(odd[0])} is never the "
                    f"right one, which is among {quoted(sorted(map(str, targets)))}. Recode it with `values`, declare "
                    "it `missing`, or list it under `options`."
                )
            self._notes.append(f"Scored as wrong: {counted(count, 'response')} of {quoted(odd)}, which is never right.")
        result = []
        for index, (option, response, score) in enumerate(zip(right, given, scores, strict=True)):
            if response is not None and option is not None:
                if score is not None and score != (response == option):
                    raise InputError(
                        f"{reader.place(spec.correct, index)}: this says {'right' if score else 'wrong'}, but the "
                        f"response is {quote(response)} and the right one {quote(option)}. Mend their `values`, or "
                        "take one of `correct` and `correct_response` out of the map."
                    )
                score = response == option
            result.append(None if response is None else score)
        return result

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
            self._notes.append(
                f"Read in {source.unit}, the median of {describe(source)} is under 0.1 s or over 2 minutes for "
                f"participant {quoted(odd)}. Check the unit."
            )
        return times

    def _rate(self, rating: Rating) -> None:
        cells = self._cells
        values, units, shares = rated(self._reader, rating, cells["task"], self._notes)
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
