"""The one table of observations: each measure of each session or arm, in each task or other case.

A topic reports a measure either of each session, and an arm's value is then the mean over its participants, or of an
arm's pooled trials. In both cases the table also gives what each participant counts as, which is all that a contrast
needs. A measure has one value for an arm and a case. If two topics report it, only one value stands.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from statistics import fmean
from typing import ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pandas.api.typing import NAType

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.keeping import Keeper, kept
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import Curve, Fact, Measure, Observation, Reported
from yoked.analysis.inference.scored import Scored, with_intervals
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, empty, limited, noted, notes_of
from yoked.analysis.stats.means import Measured, mean_of
from yoked.analysis.stats.reasons import Reason, commonest
from yoked.core.errors import InputError, quote

Cell = tuple[Arm, str]
"""An arm, and a task or other case."""
_MOST_EMPTY, _MOST_EMPTY_OF_SELECTIVE = 0.5, 0.1


class Measuring:
    """The part of a topic that makes observations."""

    measures: Sequence[Measure] = ()
    """All that `compute` reports."""
    unit: ClassVar[Literal["session", "participant", "arm"]] = "session"
    """Whose trials `compute` gets at a time: one `session`'s, all of one `participant`'s, or a whole `arm`'s."""

    def _for(self, data: Data, topics: Sequence["Measuring"]) -> Self:
        """The topic for these data, if its measures depend on them."""
        return self

    def applies(self, design: Design) -> bool:
        """Whether a task has this topic. Where it has not, nothing is computed or written. By default every task."""
        return True

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterable[Reported]:
        """Yields an `Observation` for each measure, from the analysed trials of one task, in their order."""
        return ()

    def pooled(self, observed: "Observations", arm: Arm) -> Iterable[Observation]:
        """The observations of a whole arm, for a topic whose `unit` is that."""
        for task, trials in arm.tasks.items():
            if self.applies(design := Design(observed.data, arm, trials)):
                for reported in with_intervals(_checked(self, design), trials, arm.units(trials)):
                    if isinstance(reported, Observation):
                        yield replace(reported, case=task)

    def of_sessions(self, arm: Arm) -> Iterable[tuple[str, str, Measure, Estimate]]:
        """For such a topic, any values of single sessions: each with its session and task."""
        return ()


@dataclass(frozen=True, eq=False)
class Entry:
    """One measure of one arm and case."""

    topic: Measuring
    arm: Arm
    case: str
    measure: Measure
    observations: Sequence[Observation]
    """One for each session, or just one of the pooled trials."""

    @property
    def is_pooled(self) -> bool:
        return self.topic.unit == "arm"

    @property
    def limits(self) -> tuple[float, float]:
        """The widest of its observations', which may depend on their scales."""
        lows, highs = zip(*(one.measure.limits for one in self.observations), strict=True)
        return min(lows), max(highs)

    def is_asked(self, of: Literal["arm", "contrast"]) -> bool:
        """Whether it is the design's own question."""
        said = [one.asked for one in self.observations if one.asked is not None]
        is_asked = any(said) if said else self.measure.is_asked_in(self.case)
        return is_asked and self.measure.primary_for in (of, "both")

    @property
    def reference(self) -> float:
        """The value of no effect, or NaN."""
        if by_design := [one.reference for one in self.observations if one.reference is not None]:
            return fmean(by_design)
        return math.nan if self.measure.reference is None else self.measure.reference


def scales_differ(entries: Iterable[Entry]) -> bool:
    meanings: set[tuple[Hashable, Hashable]] = set()
    meanings.update(*(one.scale for entry in entries for one in entry.observations))
    return len(dict(meanings)) < len(meanings)


class Observations(Keeper):
    def __init__(self, data: Data, topics: Sequence[Measuring], tick: Callable[[int], None] = lambda _: None) -> None:
        """`tick` is told of each number of trials that has been scored."""
        topics = [topic._for(data, topics) for topic in topics]
        self.data, self.topics, self._tick = data, topics, tick
        self._of_sessions = tuple(topic for topic in topics if topic.unit != "arm")
        self._declaring = {measure: topic for topic in topics for measure in topic.measures}

    @cached_property
    def cells(self) -> dict[Cell, list[Scored]]:
        """The sessions of each arm and task."""
        return {(arm, task): own for arm in self.data.arms for task, own in self._sessions(arm).items()}

    def design(self, cell: Cell) -> Design | None:
        """None unless the case is one of the arm's tasks."""
        sessions = self._sessions(cell[0]).get(cell[1])
        return sessions[0].design if sessions else None

    @kept
    def entries(self, arm: Arm) -> dict[tuple[str, Measure], Entry]:
        """By case and measure, in the order of the topics."""
        found: dict[tuple[str, Measure], Entry] = {}
        for topic in self.topics:
            for key, entry in self._entries(arm, topic).items():
                if self._owner(arm, *key) in (None, topic):
                    found.setdefault(key, entry)
        return found

    def entry(self, arm: Arm, case: str, measure: Measure) -> Entry | None:
        """None if the measure does not apply. For a part of an arm, only the topic that has it is worked out."""
        if owner := self._owner(arm, case, measure):
            return self._entries(arm, owner).get((case, measure))
        if arm.parent is None or arm in self._whole_arms:
            return self.entries(arm).get((case, measure))
        whole = self.entry(arm.parent, case, measure)
        return self._entries(arm, whole.topic).get((case, measure)) if whole else None

    def _owner(self, arm: Arm, case: str, measure: Measure) -> Measuring | None:
        """For a whole task, only the topic that declares a measure gives its value."""
        return self._declaring.get(measure) if case in self._sessions(arm) else None

    @cached_property
    def _whole_arms(self) -> set[Arm]:
        return set(self.data.arms)

    @kept
    def mean(self, arm: Arm, case: str, measure: Measure) -> Estimate | None:
        """The arm's value. None if the measure does not apply."""
        if (entry := self.entry(arm, case, measure)) is None:
            return None
        if entry.is_pooled:
            return limited(entry.observations[0].estimate, entry.limits)
        return empty(Reason.SCALES_DIFFER()) if scales_differ([entry]) else self._mean_over_sessions(entry)

    @kept
    def of(self, arm: Arm, case: str, measure: Measure) -> dict[str, Measured]:
        """What each session counts as. A pooled value has an entry for each participant, or none at all."""
        if (entry := self.entry(arm, case, measure)) is None:
            return {}
        if entry.is_pooled:
            parts, session_of = entry.observations[0].estimate._parts, {unit: id for id, unit in arm.unit.items()}
            return {session_of[unit]: one for unit, one in parts().items()} if parts else {}
        sessions = [one for one in self._sessions(arm)[case] if measure in one.measured]
        counted = weighed({one.session: one.measured[measure] for one in sessions}, arm)
        thin = {one.session: one.estimate(measure) for one in sessions if one.observations[measure].too_thin}
        if thin and len(by_unit(counted, arm.unit)) < MIN_UNITS:
            return counted | {id: replace(counted[id], estimate=own) for id, own in thin.items() if own is not None}
        return counted

    @kept
    def of_pooled(self, arm: Arm) -> dict[tuple[str, Measure], dict[str, Estimate]]:
        """By task and measure, each session's own value, where an arm's is of its pooled trials."""
        found: dict[tuple[str, Measure], dict[str, Estimate]] = defaultdict(dict)
        for session, task, measure, estimate in (one for topic in self.topics for one in topic.of_sessions(arm)):
            found[task, measure][session] = estimate
        return dict(found)

    @kept
    def missing(self, arm: Arm) -> float:
        """The share of its trials that lack an answer or a rating."""
        sessions = [one for own in self._sessions(arm).values() for one in own]
        lost = sum(int(one.facts.get("ratings_missing") or one.missed.sum()) for one in sessions)
        return lost / sum(len(one.missed) for one in sessions)

    def _mean_over_sessions(self, entry: Entry) -> Estimate:
        arm, measure = entry.arm, entry.measure
        counted = self.of(arm, entry.case, measure)
        most_empty = _MOST_EMPTY_OF_SELECTIVE if measure.selective else _MOST_EMPTY
        sessions = (one for one in self._sessions(arm)[entry.case] if one.session in counted)
        corrected = {one.session: why for one in sessions if (why := one.observations[measure].stands_in)}
        without_own = len(corrected) + sum(not one.estimate for one in counted.values())
        if corrected and without_own > len(counted) * most_empty:
            emptied = {id: replace(counted[id], estimate=empty(why)) for id, why in corrected.items()}
            return summarise(counted | emptied, arm.unit)
        note = Reason.SESSIONS_CORRECTED(len(corrected), len(counted), commonest(corrected.values()))
        return noted(limited(summarise(counted, arm.unit, most_empty), entry.limits), note if corrected else None)

    @kept
    def _entries(self, arm: Arm, topic: Measuring) -> dict[tuple[str, Measure], Entry]:
        found: dict[tuple[str, Measure], Entry] = {}
        if topic.unit == "arm":
            for one in topic.pooled(self, arm):
                found.setdefault((one.case, one.measure), Entry(topic, arm, one.case, one.measure, [one]))
            return found
        for task, sessions in self._sessions(arm).items():
            for measure in topic.measures:
                if own := [one.observations[measure] for one in sessions if measure in one.observations]:
                    found[task, measure] = Entry(topic, arm, task, measure, own)
        return found

    def _sessions(self, arm: Arm) -> dict[str, list[Scored]]:
        """By task. They are kept on the arm, so that the many parts of one arm need not score them again."""
        if (key := (Scored, self._of_sessions)) not in arm.derived:
            arm.derived[key] = self._taken_over(arm, arm.parent) if arm.parent else self._scored(arm)
        sessions: dict[str, list[Scored]] = arm.derived[key]
        return sessions

    def _scored(self, arm: Arm) -> dict[str, list[Scored]]:
        designs = {task: Design(self.data, arm, trials) for task, trials in arm.tasks.items()}
        return {task: list(self._score(design, arm, design.trials)) for task, design in designs.items()}

    def _taken_over(self, arm: Arm, parent: Arm) -> dict[str, list[Scored]]:
        found = {}
        for task, sessions in self._sessions(parent).items():
            own = {one.session: one for one in sessions if one.session in arm.unit and one.session not in arm.trimmed}
            if arm.trimmed and task in arm.tasks:
                people = {parent.unit[id] for id in arm.trimmed}
                trials = arm.tasks[task][np.isin(arm.units(arm.tasks[task]), list(people))]
                own |= {one.session: one for one in self._score(sessions[0].design, arm, trials)}
            if own:
                found[task] = [own[id] for id in arm.unit if id in own]
        return found

    def _score(self, design: Design, arm: Arm, trials: pd.DataFrame) -> Iterator[Scored]:
        if trials.empty:
            return
        topics = {topic: _checked(topic, design) for topic in self._of_sessions if topic.applies(design)}
        stimuli, units = arm.stimuli(trials), arm.units(trials)
        of_participants: dict[tuple[Measuring, str], list[Reported]] = {}
        for session, rows in sorted(trials.groupby("session").indices.items(), key=lambda item: item[1][0]):
            own, unit = trials.take(np.asarray(rows)), arm.unit[str(session)]
            scored = Scored(design, str(session), own, stimuli[rows])
            for topic, compute in topics.items():
                if topic.unit == "participant" and (topic, unit) not in of_participants:
                    of_participants[topic, unit] = list(with_intervals(compute, trials[units == unit]))
                is_shared = topic.unit == "participant"
                for reported in of_participants[topic, unit] if is_shared else with_intervals(compute, own):
                    scored.take(reported)
            self._tick(len(own) * (arm.parent is None))
            yield scored


def _checked(topic: Measuring, design: Design) -> Callable[[pd.DataFrame], list[Reported]]:
    """The topic's `compute`. It gets a copy of the trials, so that it cannot change another topic's."""
    name = f"{type(topic).__name__}.compute"

    def compute(trials: pd.DataFrame) -> list[Reported]:
        try:
            given = topic.compute(trials.copy(deep=False), design)
            found = list(given) if isinstance(given, Iterable) else [given] * (given is not None)
        except Exception as error:
            error.add_note(f"{name} was given {len(trials)} trials of {design.task}, from {trials['session'].iloc[0]}.")
            raise
        for fault in _faults(topic, found):
            raise InputError(f"{name}: {fault}")
        return found

    return compute


def _faults(topic: Measuring, found: Sequence[object]) -> Iterator[str]:
    seen = set()
    for one in (one for one in found if not isinstance(one, Fact | Curve)):
        if not isinstance(one, Observation):
            yield f"found {quote(one)}; expected a yoked.Observation"
        elif one.measure not in topic.measures:
            yield f"found {quote(getattr(one.measure, 'name', one.measure))}, which is not in its `measures`"
        elif one.measure in seen:
            yield f"found {one.measure.name} twice; expected one value of each measure"
        elif not isinstance(one.value, Estimate | Real | np.bool_ | NAType | None):
            yield f"found {quote(one.value)} for {one.measure.name}; expected a number or a yoked.stats.Estimate"
        else:
            seen.add(one.measure)
            value, (low, high) = one.estimate.value, one.measure.limits
            if math.isfinite(value) and not low - 1e-9 <= value <= high + 1e-9:
                yield f"found {value:g} for {one.measure.name}; its `limits` are {low:g} to {high:g}"


def weighed(sessions: Mapping[str, Measured], arm: Arm) -> dict[str, Measured]:
    return {id: replace(one, weight=arm.weights[id]) if id in arm.weights else one for id, one in sessions.items()}


def by_unit(sessions: Mapping[str, Measured], unit: Mapping[str, str]) -> dict[str, list[Measured]]:
    """Each person's sessions that have a value, of those in `unit`."""
    found = defaultdict(list)
    for session, one in sessions.items():
        if one.estimate and session in unit:
            found[unit[session]].append(one)
    return found


def summarise(sessions: Mapping[str, Measured], unit: Mapping[str, str], most_empty: float = _MOST_EMPTY) -> Estimate:
    """The mean over people. If over the share `most_empty` of sessions have no value, the rest are not typical."""
    estimates = [one.estimate for one in sessions.values()]
    if len(estimates) == 1:
        return replace(estimates[0], n=int(bool(estimates[0])))
    lost = [one for one in sessions.values() if not one.estimate]
    why = commonest(note for one in lost for note in notes_of(one.estimate))
    note = Reason.SESSIONS_LEFT_OUT(len(lost), len(estimates), why) if lost else None
    lost_weight, weight = (sum(one.weight for one in some) for some in (lost, sessions.values()))
    if not estimates or lost_weight > weight * most_empty:
        return empty(note)
    coarse = sum(Reason.TWO_RATINGS in estimate.reasons for estimate in estimates) > len(estimates) / 2
    return noted(mean_of(list(by_unit(sessions, unit).values())), note, Reason.TWO_RATINGS() if coarse else None)
