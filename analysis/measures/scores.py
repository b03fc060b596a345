"""Every measure for each session and task, and its mean in each arm."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.paradigms import paradigm_of
from yoked.analysis.measures import choices, paradigms, ratings
from yoked.analysis.measures.catalogue import ACCURACY, CRITERION, D_PRIME, MEASURES, RATING, SIGNALS, VERBAL, Signal
from yoked.analysis.measures.results import Measure, Probe, Results
from yoked.analysis.measures.score import Score
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, as_columns, empty, limited, noted, notes_of, widened
from yoked.analysis.stats.hierarchical import hierarchical_m_ratio
from yoked.analysis.stats.means import Measured, mean_of, shared_error
from yoked.analysis.stats.reasons import Note, Reason, commonest
from yoked.engine.steps.base import Row

SCORERS: tuple[Callable[[Data, Score, pd.DataFrame], None], ...] = (
    choices.accuracy,
    choices.detection,
    choices.response_time,
    choices.threshold,
    ratings.confidence,
    paradigms.measures,
)
"""Each adds to a session's score those of `MEASURES` that its trials allow."""
Cell = tuple[Arm, str]
"""An arm and a task."""
_MOST_EMPTY, _MOST_EMPTY_OF_SELECTIVE = 0.5, 0.1
_FIRST_COLUMNS = (ACCURACY, D_PRIME, CRITERION, VERBAL.mean, VERBAL.auroc2, VERBAL.meta_d, VERBAL.m_ratio)
_T = TypeVar("_T")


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
    lost = [estimate for estimate in estimates if not estimate]
    why = commonest(note for estimate in lost for note in notes_of(estimate))
    note = Reason.SESSIONS_LEFT_OUT(len(lost), len(estimates), why) if lost else None
    if not estimates or len(lost) > len(estimates) * most_empty:
        return empty(note)
    coarse = sum(Reason.TWO_RATINGS in estimate.reasons for estimate in estimates) > len(estimates) / 2
    return noted(mean_of(list(by_unit(sessions, unit).values())), note, Reason.TWO_RATINGS() if coarse else None)


class Scores:
    def __init__(self, data: Data, cells: Mapping[Cell, Sequence[Score]]) -> None:
        self.data, self.cells = data, cells
        self._kept: dict[Any, Any] = {}

    @classmethod
    def of_sessions(cls, data: Data, tick: Callable[[int, int], None] = lambda done, total: None) -> "Scores":
        """`tick` is told the trials done, and their total."""
        cells: dict[Cell, list[Score]] = defaultdict(list)
        done, total = 0, sum(len(arm.trials) for arm in data.arms)
        for arm in data.arms:
            for task, trials in arm.tasks.items():
                stimuli = arm.stimuli(trials)
                paradigm = paradigm_of(trials, arm.protocol, data.own_kinds(arm))
                for session, rows in sorted(trials.groupby("session").indices.items(), key=lambda item: item[1][0]):
                    own = trials.take(np.asarray(rows))
                    score = Score(arm, str(session), task, paradigm, own, stimuli[rows])
                    for scorer in SCORERS:
                        scorer(data, score, own)
                    cells[arm, task].append(score)
                    tick(done := done + len(own), total)
        return cls(data, dict(cells))

    def regrouped(self, arms: Sequence[Arm]) -> "Scores":
        """For other arms of these sessions, without scoring them again."""
        cells: dict[Cell, list[Score]] = defaultdict(list)
        for arm in arms:
            for score in (score for session in arm.unit for score in self._by_session[session]):
                cells[arm, score.task].append(score)
        return Scores(replace(self.data, arms=arms), dict(cells))

    @cached_property
    def _by_session(self) -> dict[str, list[Score]]:
        found = defaultdict(list)
        for score in (score for cell in self.cells.values() for score in cell):
            found[score.session].append(score)
        return found

    def once(self, work: Callable[..., _T], *arguments: Any) -> _T:
        """`work(self, *arguments)`, kept, since both a section and the claims need it."""
        if (key := (work, *arguments)) not in self._kept:
            self._kept[key] = work(self, *arguments)
        kept: _T = self._kept[key]
        return kept

    def probed(self, probe: Probe, case: str = "task") -> Results:
        return Results(case, dict(self.once(_probed, probe).found))

    def of(self, arm: Arm, task: str, measure: Measure) -> dict[str, Measured]:
        """What each session counts as."""
        scores = [score for score in self.cells.get((arm, task), ()) if measure in score.measured]
        thin = {score.session: score.thin[measure] for score in scores if measure in score.thin}
        found = {score.session: score.measured[measure] for score in scores}
        return found | thin if thin and len(by_unit(found | thin, arm.unit)) >= MIN_UNITS else found

    def mean(self, arm: Arm, task: str, measure: Measure) -> Estimate | None:
        """None if the measure does not apply."""
        return self.once(_mean, arm, task, measure)

    @cached_property
    def means(self) -> Results:
        found = Results()
        for cell in self.cells:
            for measure in self.measures:
                if (mean := self.mean(*cell, measure)) is not None:
                    found.add(*cell, measure, mean)
        return found

    @cached_property
    def measures(self) -> list[Measure]:
        """Without those within levels, if the level never varied."""
        within = [signal.auroc2_within_level for signal in SIGNALS]
        varied = any(map(self.levels_vary, self.cells))
        return [measure for measure in MEASURES if varied or measure not in within]

    def asked(self, *cells: Cell) -> list[Measure]:
        """The measures of the protocol's own question, in any of these."""
        found = {measure for cell in cells for score in self.cells.get(cell, ()) for measure in score.asked}
        found |= {m for m in MEASURES for arm, task in cells if m.asked(task) and self.of(arm, task, m)}
        return [measure for measure in MEASURES if measure in found]

    def levels_vary(self, cell: Cell) -> bool:
        return any(score.facts.get("levels", 1) != 1 for score in self.cells.get(cell, ()))

    def staircased(self, cell: Cell) -> bool:
        scores = self.cells.get(cell, ())
        return sum(score.staircased for score in scores) > len(scores) / 2

    def missing(self, arm: Arm) -> float:
        """The share of its trials that lack an answer or a rating."""
        scores = [score for (owner, _), cell in self.cells.items() if owner is arm for score in cell]
        lost = sum(int(score.facts.get("ratings_missing") or score.missed.sum()) for score in scores)
        return lost / sum(len(score.missed) for score in scores)

    def table(self) -> pd.DataFrame:
        """participants.csv."""
        scores = [score for cell in self.cells.values() for score in cell]
        used = [m for m in self.measures if m in _FIRST_COLUMNS or any(m in score.estimates for score in scores)]
        rows = []
        for score in scores:
            found = {measure: score.estimates.get(measure, Estimate()) for measure in used}
            row: Row = {**self.data.identity[score.session], "task": score.task, "trials": score.facts["trials"]}
            row |= {measure.name: found[measure].value for measure in _FIRST_COLUMNS}
            row["note"] = _note({m: estimate for m, estimate in score.estimates.items() if m in used}) or None
            for measure in sorted(used, key=lambda measure: measure not in _FIRST_COLUMNS):
                if measure.exact:
                    row[measure.name] = found[measure].value
                else:
                    row |= as_columns(measure.name, found[measure])
            rows.append({**row, **score.facts, "arm": score.arm.name})
        table = pd.DataFrame(rows)
        first = self.data.dataset.trials.drop_duplicates("session").set_index("session").loc[table["session"]]
        for name in self.data.personal:
            table[f"field_{name}" if name in table else name] = first[name].array
        return table


def _probed(scores: Scores, probe: Probe) -> Results:
    return Results.of(scores.data.arms, probe)


def _mean(scores: Scores, arm: Arm, task: str, measure: Measure) -> Estimate | None:
    for signal in SIGNALS:
        if measure == signal.hierarchical_m_ratio:
            return _hierarchical(scores, arm, task, signal)
    if not (counted := scores.of(arm, task, measure)):
        return None
    if measure == RATING and arm.tasks[task].groupby("confidence")["confidence_unit"].nunique().max() > 1:
        return empty(Reason.SCALES_DIFFER())
    sessions = [score for score in scores.cells[arm, task] if score.session in counted]
    own = {s.session: counted[s.session].estimate if measure in s.thin else s.estimates[measure] for s in sessions}
    corrected = [estimate for session, estimate in own.items() if not estimate and counted[session].estimate]
    most_empty = _MOST_EMPTY_OF_SELECTIVE if measure.selective else _MOST_EMPTY
    if corrected and sum(not estimate for estimate in own.values()) > len(own) * most_empty:
        return summarise({session: replace(counted[session], estimate=own[session]) for session in own}, arm.unit)
    found = limited(summarise(counted, arm.unit, most_empty), measure.limits)
    why = commonest(note for estimate in corrected for note in notes_of(estimate))
    return noted(found, Reason.SESSIONS_CORRECTED(len(corrected), len(own), why) if corrected else None)


def _hierarchical(scores: Scores, arm: Arm, task: str, signal: Signal) -> Estimate | None:
    if not (single := scores.of(arm, task, signal.m_ratio)) or (trials := arm.once(arm.tasks[task])).empty:
        return None
    given = ratings.rated(arm, trials, signal)
    people = arm.units(trials)[given.kept]
    if len(set(people)) < MIN_UNITS or not (pd.notna(given.stimulus).any() and pd.notna(given.response).any()):
        return None
    values = pd.Series(given.confidence).groupby(people).nunique()
    bins = ratings.binning(scores.data, signal, given)
    coarse = bool((values == 2).mean() > 0.5)
    if coarse and bins["points"] is not None and len(bins["points"]) > 2:
        return empty(Reason.SCALE_UNUSED())
    found = hierarchical_m_ratio(people, given.stimulus, given.response, given.confidence, **bins).m_ratio
    if not found:
        return found
    found = widened(found, shared_error(list(by_unit(single, arm.unit).values())))  # the model knows no stimuli
    alone = not scores.mean(arm, task, signal.meta_d)
    return noted(found, Reason.TWO_RATINGS() if coarse else None, Reason.FROM_ALL_TRIALS() if alone else None)


def _note(estimates: Mapping[Measure, Estimate]) -> str:
    reasons: dict[Note, list[str]] = defaultdict(list)
    if ACCURACY not in estimates:
        reasons[Reason.NO_RIGHT_ANSWER()] = [measure.name for measure in (ACCURACY, D_PRIME, VERBAL.auroc2)]
    elif VERBAL.auroc2 not in estimates:
        reasons[Reason.UNRATED()] = [measure.name for measure in (VERBAL.auroc2, VERBAL.meta_d, VERBAL.m_ratio)]
    for measure, estimate in estimates.items():
        for reason in notes_of(estimate):
            reasons[reason].append(measure.name)
    notes = [f"{', '.join(names)}: {reason}" for reason, names in reasons.items() if reason != Reason.ROUGH()]
    return "; ".join([*notes, str(Reason.ROUGH())] if Reason.ROUGH() in reasons else notes)
