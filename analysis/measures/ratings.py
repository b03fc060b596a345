"""Scores one session's confidence, verbal and token: its mean, its sensitivity and its calibration."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import Mask, equals, floats, sureness, texts
from yoked.analysis.data.paradigms import Answer
from yoked.analysis.measures.catalogue import AGREEMENT, D_PRIME, RATING, SIGNALS, TOKEN, VERBAL, Signal
from yoked.analysis.measures.results import Measure
from yoked.analysis.measures.score import Score
from yoked.analysis.stats import influence, probability, second_order
from yoked.analysis.stats.cases import MIN_CASES, flagged, no_contrast, too_few
from yoked.analysis.stats.estimates import Estimate, Floats, Integers, empty, noted, notes_of
from yoked.analysis.stats.reasons import Note, Reason

_NEIGHBOURS = 4
"""The trials of adjacent levels that count as one level, where too few levels recur."""


@dataclass(frozen=True)
class Rated:
    """The trials that have one kind of confidence, a valid response and a right answer."""

    every: pd.DataFrame
    kept: Mask
    """Which of `every` they are."""
    outcomes: Floats
    """Of `every`, rated or not."""
    stimulus: NDArray[Any]
    response: NDArray[Any]
    correct: Floats
    confidence: Floats
    """From 0 to 1, where the scale is known."""
    probability: Floats

    @property
    def trials(self) -> pd.DataFrame:
        return self.every[self.kept]

    def placed(self, values: NDArray[Any]) -> Floats:
        """Among `every`, with NaN for the rest."""
        found = np.full(len(self.kept), np.nan)
        found[self.kept] = values
        return found


def rated(arm: Arm, trials: pd.DataFrame, signal: Signal) -> Rated:
    """For one task. Token confidence is scored on the most probable option, which a sampled reply may not be."""
    choice = arm.rated_choice(trials["task"].iloc[0]) if signal is VERBAL else ""
    stimulus, response = texts(trials["correct_response"]), texts(trials[f"{choice}response"])
    correct = floats(trials[f"{choice}correct"])
    if signal is VERBAL:
        confidence, stated = sureness(trials), floats(trials["confidence_p"])
    else:
        response, confidence = texts(trials["token_response"]), floats(trials["token_top_confidence"])
        correct, stated = np.where(np.isnan(correct + confidence), np.nan, response == stimulus), confidence
    kept = np.isfinite(confidence) & np.isfinite(correct)
    columns = (stimulus, response, correct, confidence, stated)
    return Rated(trials, kept, correct, *(column[kept] for column in columns))


def binning(data: Data, signal: Signal, given: Rated) -> dict[str, Any]:
    """How `meta_d` is to bin these ratings."""
    scale = data.scale(given.every) if signal is VERBAL else None
    points = np.array([scale.unit(point) for point in scale.points]) if scale else None
    if points is not None and not np.isin(np.unique(given.confidence).round(6), points.round(6)).all():
        points = np.linspace(0, 1, 101)  # a slider, or a scale that a factor changes
    return {"points": points, "bins": data.plan.bins, "binning": data.plan.binning}


def confidence(data: Data, score: Score, trials: pd.DataFrame) -> None:
    asked = trials["confidence_status"].notna().to_numpy()
    unrated = score.missed | (asked & ~equals(trials["confidence_status"], "ok"))
    if trials["confidence"].notna().any():
        score.facts["ratings_missing"] = int(unrated.sum())
        score.add_mean(RATING, floats(trials["confidence"]))
        score.add_mean(VERBAL.mean, floats(trials["confidence_unit"]), unrated, (0, 1))
    for signal, missed in zip(SIGNALS, (unrated, score.missed), strict=True):
        if signal is TOKEN and trials["token_top_confidence"].isna().all():
            continue
        if not (given := rated(score.arm, trials, signal)).kept.any():
            continue
        score.facts[f"{signal.prefix}trials_rated"] = len(given.correct)
        if signal is TOKEN:
            score.add_mean(signal.mean, given.placed(given.confidence), missed, (0, 1))
        _areas(score, signal, given, missed)
        _meta_d(data, score, signal, given)
        _calibration(score, signal, given, missed)
    if VERBAL.auroc2 in score.estimates and TOKEN.auroc2 in score.estimates:
        _agreement(score, trials)


def _areas(score: Score, signal: Signal, given: Rated, missed: Mask) -> None:
    fault = too_few(len(given.correct), score.arm.plan.min_trials)
    fault = fault or no_contrast(given.correct.astype(np.intp), given.confidence)
    counted = given.kept | missed

    def add(measure: Measure, strata: Integers, note: Note | None = None) -> None:
        if not _compared(given, strata) or (fault and _one_rating(given.confidence)):
            score.add(measure, empty(fault or Reason.FEW_ERRORS(0), len(given.correct)))
            return
        found, moved = influence.auroc2(given.correct, given.confidence, strata[given.kept])
        bounds = influence.auroc2_bounds(found.value, given.outcomes[counted], strata[counted], given.kept[counted])
        score.add(measure, noted(flagged(found), note), moved, rows=given.kept, bounds=bounds)
        if fault:
            score.withhold(measure, fault)

    add(signal.auroc2, np.zeros(len(counted), np.intp))
    if np.isnan(levels := score.levels(given.every)).all():
        return
    strata = np.unique(levels, return_inverse=True)[1]
    enough = min(MIN_CASES, (given.correct == 0).sum() / 2)
    if _compared(given, strata) >= enough or strata.max() < _NEIGHBOURS:
        add(signal.auroc2_within_level, strata)
    else:
        add(signal.auroc2_within_level, strata // _NEIGHBOURS, Reason.NEIGHBOURING_LEVELS())


def _one_rating(confidence: Floats) -> bool:
    return bool(np.unique(confidence, return_counts=True)[1].max() >= 0.8 * len(confidence))


def _compared(given: Rated, strata: Integers) -> int:
    """The errors that have a right answer in their stratum."""
    own = strata[given.kept]
    return int(np.isin(own[given.correct == 0], own[given.correct == 1]).sum())


def _meta_d(data: Data, score: Score, signal: Signal, given: Rated) -> None:
    known, bins = pd.notna(given.stimulus) & pd.notna(given.response), binning(data, signal, given)
    ratings = given.confidence[known]
    found = second_order.rating_cells(
        given.stimulus[known], given.response[known], ratings, data.plan.min_trials, **bins
    )
    score.facts |= {f"{signal.prefix}rated_d_prime": np.nan, f"{signal.prefix}bins": None}
    if score.paradigm.answer is not Answer.CHOICE:
        found = Reason.MANY_OPTIONS()
    elif not known.any():
        found = next(iter(notes_of(score.estimates.get(D_PRIME, Estimate()))), Reason.NOT_RECORDED())
    elif not isinstance(found, Note) and len(np.unique(ratings)) < 3 and bins["points"] is not None:
        # The padding of the unused points would then shape the fit as much as the ratings do.
        found = Reason.SCALE_UNUSED() if len(bins["points"]) > 2 else found
    if not isinstance(found, Note):
        cells, size = found
        values, moved = influence.of_counts(
            cells, 4 * size, lambda each: second_order.fit_cells(each, data.plan.padding)
        )
        if np.isfinite(moved).all() and np.isfinite(values).all():
            rows = given.placed(known) == 1
            for column, measure in enumerate((signal.meta_d, signal.m_ratio)):
                estimate = flagged(influence.from_influence(values[column], moved[:, column], len(cells)))
                score.add(measure, noted(estimate, second_order.coarse(cells, size)), moved[:, column], rows=rows)
            score.facts |= {f"{signal.prefix}rated_d_prime": float(values[2]), f"{signal.prefix}bins": size}
            return
        found = Reason.NO_PEAK()
    for measure in (signal.meta_d, signal.m_ratio):
        score.add(measure, empty(found, int(known.sum())))


def _calibration(score: Score, signal: Signal, given: Rated, missed: Mask) -> None:
    if not np.isfinite(given.probability).any():
        return
    least = score.arm.plan.min_trials
    stated = probability.calibration(given.correct, given.probability, min_trials=least, resamples=0)
    gap = given.placed(given.probability - given.correct)
    score.add_mean(signal.overconfidence, gap, missed, (-1, 1))
    score.add_mean(signal.brier, gap**2, missed, (0, 1))
    if fault := too_few(stated.brier.n, least):
        score.withhold(signal.overconfidence, fault)
        score.withhold(signal.brier, fault)
        return
    for part, measure in signal.calibration_parts.items():
        score.add(measure, Estimate(getattr(stated, part), n=stated.brier.n))


def _agreement(score: Score, trials: pd.DataFrame) -> None:
    verbal = sureness(trials)
    token = floats(trials[score.arm.rated_choice(trials["task"].iloc[0]) + "token_confidence"])
    score.add_correlation(AGREEMENT, verbal, token)
