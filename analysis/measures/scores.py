"""Every measure for each session and task, and its mean in each arm."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import floats, sureness, texts
from yoked.analysis.measures.results import SIGNED, UNIT, Measure, Results
from yoked.analysis.stats import agreement, first_order, probability, psychometrics, second_order
from yoked.analysis.stats.estimates import (
    MIN_UNITS,
    Bootstrap,
    Estimate,
    Floats,
    as_columns,
    average,
    constant,
    empty,
    noted,
    notes_of,
    over_participants,
)
from yoked.analysis.stats.reasons import Note, Reason, commonest
from yoked.engine.steps.base import Row

ACCURACY = Measure("accuracy", "accuracy", ".1%", UNIT)
D_PRIME = Measure("d_prime", "d′", reference=0)
CRITERION = Measure("criterion", "criterion", reference=0)
RT = Measure("median_rt_ms", "median RT (ms)", ".0f")
LEVEL = Measure("mean_level", "mean level", ".3g")
THRESHOLD = Measure("psychometric_threshold", "psychometric threshold", ".3g")
FIRST_ORDER = (ACCURACY, D_PRIME, CRITERION, RT, LEVEL, THRESHOLD)
AGREEMENT = Measure("verbal_token_rho", "verbal with token confidence (ρ)", limits=SIGNED, reference=0)


@dataclass(frozen=True)
class Signal:
    """A kind of confidence, and its measures."""

    prefix: str
    word: str
    mean: Measure

    def _measure(self, name: str, label: str, **more: Any) -> Measure:
        return Measure(self.prefix + name, f"token {label}" if self.prefix else label, **more)

    @cached_property
    def auroc2(self) -> Measure:
        return self._measure("auroc2", "AUROC2", limits=UNIT, reference=0.5)

    @cached_property
    def meta_d(self) -> Measure:
        return self._measure("meta_d", "meta-d′", reference=0)

    @cached_property
    def m_ratio(self) -> Measure:
        return self._measure("m_ratio", "M-ratio", reference=1)

    @cached_property
    def hierarchical_m_ratio(self) -> Measure:
        return self._measure("hierarchical_m_ratio", "hierarchical M-ratio", reference=1)

    @cached_property
    def overconfidence(self) -> Measure:
        return self._measure("overconfidence", "overconfidence", spec="+.1%", limits=SIGNED, reference=0)

    @cached_property
    def brier(self) -> Measure:
        return self._measure("brier", "Brier score", spec=".3f", limits=UNIT)

    @cached_property
    def brier_parts(self) -> dict[str, Measure]:
        parts = ("reliability", "resolution", "uncertainty", "within_bins")
        return {part: self._measure(f"brier_{part}", f"Brier: {part.replace('_', ' ')}", spec=".3f") for part in parts}

    @property
    def measures(self) -> tuple[Measure, ...]:
        rest = (self.overconfidence, self.brier, *self.brier_parts.values())
        return self.mean, self.auroc2, self.meta_d, self.m_ratio, self.hierarchical_m_ratio, *rest


VERBAL = Signal("", "verbal", Measure("mean_confidence_unit", "mean confidence (0–1)", limits=UNIT))
TOKEN = Signal("token_", "token", Measure("mean_token_confidence", "mean token confidence", limits=UNIT))
RATING = Measure("mean_confidence", "mean rating, as given")
MEASURES = (*FIRST_ORDER, RATING, *VERBAL.measures, *TOKEN.measures, AGREEMENT)
_SELECTIVE = (THRESHOLD, VERBAL.meta_d, TOKEN.meta_d)
"""Whether a session has one of these depends on how large it is, so the mean of the rest is soon biased."""
_MOST_EMPTY, _MOST_EMPTY_OF_SELECTIVE = 0.5, 0.1
_FIRST_COLUMNS = (ACCURACY, D_PRIME, CRITERION, VERBAL.mean, VERBAL.auroc2, VERBAL.meta_d, VERBAL.m_ratio)


@dataclass(frozen=True)
class Rated:
    """The trials that have one kind of confidence, a valid response and a right answer."""

    trials: pd.DataFrame
    stimulus: NDArray[Any]
    response: NDArray[Any]
    correct: Floats
    confidence: Floats
    """From 0 to 1, where the scale is known."""
    probability: Floats


def rated(arm: Arm, trials: pd.DataFrame, signal: Signal) -> Rated:
    """For one task. Token confidence is scored on the most probable option, which a sampled reply may not be."""
    choice = arm.rated_choice(trials["task"].iloc[0]) if signal is VERBAL else ""
    stimulus, response = texts(trials["correct_response"]), texts(trials[f"{choice}response"])
    correct = floats(trials[f"{choice}correct"])
    if signal is VERBAL:
        confidence, stated = sureness(trials), floats(trials["confidence_p"])
    else:
        response, confidence = texts(trials["token_response"]), floats(trials["token_top_confidence"])
        correct, stated = np.where(np.isnan(correct), np.nan, response == stimulus), confidence
    kept = np.isfinite(confidence) & np.isfinite(correct)
    columns = (stimulus, response, correct, confidence, stated)
    return Rated(trials[kept], *(column[kept] for column in columns))


def binning(data: Data, signal: Signal, given: Rated) -> dict[str, Any]:
    """How `meta_d` is to bin these ratings."""
    scale = data.scale(given.trials) if signal is VERBAL else None
    points = np.array([scale.unit(point) for point in scale.points]) if scale else None
    if points is not None and not np.isin(np.unique(given.confidence).round(6), points.round(6)).all():
        points = np.linspace(0, 1, 101)  # a slider, or a scale that a factor changes
    return {"points": points, "bins": data.plan.bins, "binning": data.plan.binning}


@dataclass
class Score:
    """One session's task."""

    arm: Arm
    session: str
    task: str
    estimates: dict[Measure, Estimate] = field(default_factory=dict)
    """A measure that does not apply is absent, and one that cannot be estimated is empty."""
    stand_ins: dict[Measure, Estimate] = field(default_factory=dict)
    """What counts towards a mean in place of an empty value, where the most extreme sessions are those with none."""
    facts: Row = field(default_factory=dict)
    curve: psychometrics.Psychometric | None = None


def _score(data: Data, arm: Arm, session: str, task: str, trials: pd.DataFrame) -> Score:
    plan, score = data.plan, Score(arm, session, task)
    found, correct, levels = score.estimates, floats(trials["correct"]), floats(trials["level"])
    stimulus, response = texts(trials["correct_response"]), texts(trials["response"])
    options = sorted({*stimulus, *response} - {None})
    score.facts.update(trials=len(trials), trials_ok=int(np.isfinite(correct).sum()))
    found[ACCURACY] = first_order.accuracy(correct) or empty(Reason.NOT_SCORED())
    detection = first_order.detection(stimulus, response, **plan.settings)
    found[D_PRIME], found[CRITERION] = detection.d_prime, detection.criterion
    unknown = not detection.d_prime.n and score.facts["trials_ok"]
    if unknown:
        reason = Reason.MANY_OPTIONS() if len(options) > 2 else Reason.NOT_RECORDED()
        found[D_PRIME] = found[CRITERION] = empty(reason)
    if not found[D_PRIME] and (limit := first_order.detection_at_limit(stimulus, response, min_trials=plan.min_trials)):
        score.stand_ins = {D_PRIME: limit.d_prime, CRITERION: limit.criterion}
    if found[CRITERION]:
        score.facts["first_option"] = options[0]
    if arm.human and np.isfinite(times := floats(trials["rt_ms"])[np.isfinite(correct)]).any():
        found[RT] = first_order.median(times)
    if len(distinct := np.unique(levels[np.isfinite(levels)])):
        found[LEVEL] = Estimate(float(np.nanmean(levels)), n=len(levels))
        score.facts["levels"] = len(distinct)
    if len(distinct) >= 3:
        offered = trials["n_options"].dropna().unique()
        guess: psychometrics.Guess = 0.5 if len(options) == 2 else "free"
        if len(offered) == 1 and offered[0] > 1:
            guess = 1 / offered[0]
        score.curve = curve = psychometrics.psychometric(levels, correct, guess=guess, min_trials=plan.min_trials)
        found[THRESHOLD] = curve.threshold
        score.facts.update(
            psychometric_width=curve.width, psychometric_lapse=curve.lapse, psychometric_guess=curve.guess
        )
    info = data.dataset.sessions.get(session)
    staircases = trials.loc[trials["threshold_times"].isna(), "staircase"].dropna()
    if info and staircases.nunique() == 1 and (settled := info.thresholds.get(staircases.iloc[0])):
        score.facts["staircase_threshold"] = settled.level

    if trials["confidence"].notna().any():
        found[RATING] = first_order.mean(trials["confidence"], resamples=plan.resamples, seed=plan.seed)
        found[VERBAL.mean] = first_order.mean(trials["confidence_unit"], resamples=plan.resamples, seed=plan.seed)
    for signal in (VERBAL, TOKEN):
        if len((given := rated(arm, trials, signal)).correct):
            _second_order(data, score, signal, given)
            if unknown:
                found[signal.meta_d] = found[signal.m_ratio] = found[D_PRIME]
    if VERBAL.auroc2 in found and TOKEN.auroc2 in found:
        token = trials[arm.rated_choice(trials["task"].iloc[0]) + "token_confidence"]
        found[AGREEMENT] = agreement.rank_correlation(sureness(trials), token, **plan.settings)
    return score


def _second_order(data: Data, score: Score, signal: Signal, given: Rated) -> None:
    plan, found = data.plan, score.estimates
    if signal is TOKEN:
        found[signal.mean] = first_order.mean(given.confidence, resamples=plan.resamples, seed=plan.seed)
    found[signal.auroc2] = second_order.auroc2(given.correct, given.confidence, **plan.settings)
    bins = binning(data, signal, given)
    fit = second_order.meta_d(
        given.stimulus, given.response, given.confidence, padding=plan.padding, **bins, **plan.settings
    )
    found[signal.meta_d], found[signal.m_ratio] = fit.meta_d, fit.m_ratio
    facts: Row = {"trials_rated": len(given.correct), "rated_d_prime": fit.d_prime, "bins": fit.bins or None}
    score.facts.update({signal.prefix + name: value for name, value in facts.items()})
    if np.isfinite(given.probability).any():
        stated = probability.calibration(given.correct, given.probability, **plan.settings)
        found[signal.overconfidence], found[signal.brier] = stated.overconfidence, stated.brier
        for part, measure in signal.brier_parts.items() if stated.brier else ():
            found[measure] = Estimate(getattr(stated, part), n=stated.brier.n)


def by_unit(estimates: Mapping[str, Estimate], unit: Mapping[str, str]) -> dict[str, float]:
    """Each person's mean over their sessions."""
    values = defaultdict(list)
    for session, estimate in estimates.items():
        if estimate:
            values[unit[session]].append(estimate.value)
    return {name: float(np.mean(own)) for name, own in values.items()}


def summarise(
    estimates: Mapping[str, Estimate], unit: Mapping[str, str], bootstrap: Bootstrap, most_empty: float = _MOST_EMPTY
) -> Estimate:
    """The mean over people. If over the share `most_empty` of sessions have no value, the rest are not typical."""
    if len(estimates) == 1:
        return replace(only := next(iter(estimates.values())), n=int(bool(only)))
    lost = [estimate for estimate in estimates.values() if not estimate]
    why = commonest(note for estimate in lost for note in notes_of(estimate))
    note = Reason.SESSIONS_LEFT_OUT(len(lost), len(estimates), why) if lost else None
    if not estimates or len(lost) > len(estimates) * most_empty:
        return empty(note)
    people: dict[str, list[Estimate]] = defaultdict(list)
    for session, estimate in estimates.items():
        if estimate:
            people[unit[session]].append(estimate)
    found = over_participants(bootstrap.mean(np.array(list(by_unit(estimates, unit).values()))))
    if len(people) < MIN_UNITS or constant(found):  # people who happen to agree are as uncertain as their trials
        from_trials = average([average(own, independent=False) for own in people.values()], independent=True)
        rough = Reason.ROUGH() if any(Reason.ROUGH in each.reasons for each in estimates.values()) else None
        if from_trials.bounded or constant(from_trials):
            return noted(from_trials, note, rough)
    return noted(found, note)


class Scores:
    def __init__(self, data: Data, tick: Callable[[int, int], None]) -> None:
        """`tick` is told the trials done, and their total."""
        self.data = data
        self.cells: dict[tuple[Arm, str], list[Score]] = defaultdict(list)
        self.means = Results()
        done, total = 0, sum(len(arm.trials) for arm in data.arms)
        for arm in data.arms:
            for task, trials in arm.tasks.items():
                for session, own in trials.groupby("session", sort=False):
                    self.cells[arm, task].append(_score(data, arm, str(session), task, own))
                    tick(done := done + len(own), total)
                for measure in MEASURES:
                    if measure == RATING and trials.groupby("confidence")["confidence_unit"].nunique().max() > 1:
                        self.means.add(arm, task, measure, empty(Reason.SCALES_DIFFER()))
                    elif self.of(arm, task, measure):
                        self.means.add(arm, task, measure, self.mean(arm, task, measure, arm.unit))

    def mean(self, arm: Arm, task: str, measure: Measure, unit: Mapping[str, str]) -> Estimate:
        """Over the sessions in `unit`."""
        scores = [score for score in self.cells[arm, task] if score.session in unit and measure in score.estimates]
        own = {score.session: score.estimates[measure] for score in scores}
        stand_ins = {score.session: score.stand_ins[measure] for score in scores if measure in score.stand_ins}
        most_empty = _MOST_EMPTY_OF_SELECTIVE if measure in _SELECTIVE else _MOST_EMPTY
        found = summarise(own, unit, self.data.plan.bootstrap, most_empty)
        if not (found and stand_ins):
            return found
        why = commonest(note for session in stand_ins for note in notes_of(own[session]))
        note = Reason.SESSIONS_CORRECTED(len(stand_ins), len(own), why)
        return noted(summarise(own | stand_ins, unit, self.data.plan.bootstrap), note)

    def of(self, arm: Arm, task: str, measure: Measure) -> dict[str, Estimate]:
        """What each session counts as."""
        scores = (score for score in self.cells.get((arm, task), ()) if measure in score.estimates)
        return {score.session: score.stand_ins.get(measure, score.estimates[measure]) for score in scores}

    def table(self) -> pd.DataFrame:
        """participants.csv."""
        scores = [score for cell in self.cells.values() for score in cell]
        used = [m for m in MEASURES if m in _FIRST_COLUMNS or any(m in score.estimates for score in scores)]
        exact = {LEVEL, *VERBAL.brier_parts.values(), *TOKEN.brier_parts.values()}
        rows = []
        for score in scores:
            found = {measure: score.estimates.get(measure, Estimate()) for measure in used}
            row: Row = {**self.data.identity[score.session], "task": score.task, "trials": score.facts["trials"]}
            row |= {measure.name: found[measure].value for measure in _FIRST_COLUMNS}
            row["note"] = _note(score.estimates) or None
            for measure in sorted(used, key=lambda measure: measure not in _FIRST_COLUMNS):
                if measure in exact:
                    row[measure.name] = found[measure].value
                else:
                    row |= as_columns(measure.name, found[measure])
            rows.append({**row, **score.facts, "arm": score.arm.name})
        return pd.DataFrame(rows)


def _note(estimates: Mapping[Measure, Estimate]) -> str:
    reasons: dict[Note, list[str]] = defaultdict(list)
    if VERBAL.auroc2 not in estimates:
        names = [measure.name for measure in (VERBAL.auroc2, VERBAL.meta_d, VERBAL.m_ratio)]
        reasons[Reason.UNRATED()] = names
    for measure, estimate in estimates.items():
        for reason in notes_of(estimate):
            reasons[reason].append(measure.name)
    notes = [f"{', '.join(names)}: {reason}" for reason, names in reasons.items() if reason != Reason.ROUGH()]
    return "; ".join([*notes, str(Reason.ROUGH())] if Reason.ROUGH() in reasons else notes)
