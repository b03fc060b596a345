"""Scores one session's confidence: its mean, its sensitivity and its calibration."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import Mask, equals, floats, has, rising, sureness
from yoked.analysis.data.paradigms import Answer
from yoked.analysis.inference.design import Design, joint
from yoked.analysis.inference.measure import SIGNED, UNIT, Fact, Measure, Observation, Reported
from yoked.analysis.inference.scored import mean_over_trials
from yoked.analysis.stats import agreement, influence, probability, second_order
from yoked.analysis.stats.by_level import ByLevel, difficulty
from yoked.analysis.stats.cases import MIN_CASES, no_contrast, too_few, two_options
from yoked.analysis.stats.estimates import Estimate, Floats, Integers, empty, noted
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.topics.confidence.signals import (
    AGREEMENT,
    ERROR_INSIGHT,
    RATING,
    STATED,
    TOKEN,
    VERBAL,
    Rated,
    Signal,
    binning,
    rated,
)

_NEIGHBOURS = 4
"""So many adjacent levels count as one, where too few levels recur."""


def observations(trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
    missed, least = design.missed(trials), design.plan.min_trials
    unrated = missed | (trials["confidence_status"].notna().to_numpy() & ~equals(trials["confidence_status"], "ok"))
    if has(trials, "confidence"):
        as_given, as_unit = floats(trials["confidence"]), floats(trials["confidence_unit"])
        both = np.isfinite(as_given + as_unit)
        scale = frozenset(zip(as_given[both].tolist(), as_unit[both].round(9).tolist(), strict=True))
        yield Fact("ratings_missing", int(unrated.sum()))
        yield replace(mean_over_trials(RATING, as_given), scale=scale)
        yield mean_over_trials(VERBAL.mean, _unsure_to_sure(trials, design), unrated, UNIT)
        if has(trials, "confidence_p"):
            yield mean_over_trials(STATED, floats(trials["confidence_p"]), unrated, UNIT)
    scored = []
    for signal, lacking in ((VERBAL, unrated), (TOKEN, missed)):
        if not has(trials, signal.column) or not (given := rated(design.arm, trials, signal)).kept.any():
            continue
        scored.append(signal)
        yield Fact(f"{signal.prefix}trials_rated", len(given.correct))
        if signal is TOKEN:
            yield mean_over_trials(signal.mean, given.placed(given.confidence), lacking, UNIT)
        yield from _areas(design, signal, given, lacking)
        yield from _meta_d(design, signal, given)
        yield from _calibration(signal, given, lacking, least)
    rated_choice = design.arm.rated_choice(design.task)
    if len(scored) == 2:
        yield _correlation(AGREEMENT, sureness(trials), floats(trials[f"{rated_choice}token_confidence"]), least)
    if design.paradigm.answer in (Answer.NUMBER, Answer.ANGLE) and not rated_choice:
        misses, sure = np.abs(design.paradigm.errors(trials)), sureness(trials)
        if np.isfinite(misses + sure).any():
            yield _correlation(ERROR_INSIGHT, sure, -misses, least)


def _unsure_to_sure(trials: pd.DataFrame, design: Design) -> Floats:
    """From 0 to 1. One rating throughout does not show which way its scale runs, so there the scale is asked."""
    unit, stated = floats(trials["confidence_unit"]), floats(trials["confidence_p"])
    scale = design.data.scale(trials)
    if scale and scale.probability and trials["confidence_unit"].nunique() == 1:
        low, high = scale.probability
        if high < low and np.allclose((low + unit * (high - low))[np.isfinite(unit)], stated[np.isfinite(unit)]):
            return 1 - unit
    return rising(unit, stated)


def _correlation(measure: Measure, one: Floats, other: Floats, least: int) -> Observation:
    return Observation(measure, agreement.rank_correlation(one, other, min_trials=least), rows=np.isfinite(one + other))


def _areas(design: Design, signal: Signal, given: Rated, missed: Mask) -> Iterator[Observation]:
    """AUROC2 over all pairs of a right answer and an error, and over those pairs that are otherwise alike."""
    fault = too_few(len(given.correct), design.plan.min_trials)
    fault = fault or no_contrast(given.correct.astype(np.intp), given.confidence)
    none = np.zeros(len(missed), np.intp)
    yield _area(signal.auroc2, given, missed, none, none, fault)

    levels = design.levels(given.every)
    if np.isnan(levels).all() and not (design.varied or design.has_sides):
        return
    conditions, ranks = design.conditions(given.every), np.unique(levels, return_inverse=True)[1]
    sides = pd.factorize(given.responses)[0] if design.has_sides else none
    strata, note = joint(conditions, ranks), None
    enough = min(MIN_CASES, (given.correct == 0).sum() / 2)
    if _compared(given, joint(strata, sides + 1)) < enough and ranks.max() >= _NEIGHBOURS:
        strata, note = joint(conditions, ranks // _NEIGHBOURS), Reason.NEIGHBOURING_LEVELS()
    within = _area(signal.auroc2_within_level, given, missed, strata, sides, fault)
    yield replace(within, value=noted(within.estimate, note if within.estimate else None))
    if design.has_sides and design.chance == 0.5 and pd.notna([given.stimulus, given.response]).all():
        yield _against_ideal(signal, given, within, levels, conditions, joint(strata, sides + 1))


def _against_ideal(
    signal: Signal, given: Rated, within: Observation, levels: Floats, conditions: Integers, strata: Integers
) -> Observation:
    """The last three arguments are of every trial, rated or not."""
    shown, said, fault = two_options(given.stimulus, given.response)
    if not within.estimate:
        return Observation(signal.auroc2_vs_ideal, within.estimate)
    if fault:
        return Observation(signal.auroc2_vs_ideal, empty(fault, len(shown)))
    rating = second_order.bin_ratings(given.confidence, bins=second_order.MAX_RATINGS)[0]
    trials = ByLevel(shown, said, rating, difficulty(levels[given.kept], shown), conditions[given.kept])
    found = second_order.against_ideal(trials, strata[given.kept])
    bounds = [end + found.value - within.estimate.value for end in within.bounds or ()]
    return replace(within, measure=signal.auroc2_vs_ideal, value=found, bounds=bounds)


def _area(
    measure: Measure, given: Rated, missed: Mask, strata: Integers, sides: Integers, fault: Note | None
) -> Observation:
    """Within each stratum and side chosen. A trial with no response has the side −1."""
    alike = joint(strata, sides + 1)
    is_one_rating = np.unique(given.confidence, return_counts=True)[1].max() >= 0.8 * len(given.confidence)
    if not _compared(given, alike) or (fault and is_one_rating):
        return Observation(measure, empty(fault or Reason.FEW_ERRORS(0), len(given.correct)))
    area = influence.auroc2(given.correct, given.confidence, alike[given.kept])
    # For the bounds, a trial with no response counts on every side, since it might have had any.
    counted, every_side = given.kept | missed, range(max(sides.max(), 0) + 1)
    on_side = [np.flatnonzero(counted & ((sides == side) | (sides < 0))) for side in every_side]
    rows, side_of = np.concatenate(on_side), np.repeat(every_side, list(map(len, on_side)))
    bounds = influence.auroc2_bounds(area.value, given.outcomes[rows], joint(strata[rows], side_of), given.kept[rows])
    return Observation(measure, area, rows=given.kept, bounds=bounds, too_thin=fault)


def _compared(given: Rated, strata: Integers) -> int:
    """The errors that have a right answer in their stratum."""
    own = strata[given.kept]
    return int(np.isin(own[given.correct == 0], own[given.correct == 1]).sum())


def _meta_d(design: Design, signal: Signal, given: Rated) -> Iterator[Reported]:
    known, bins = pd.notna(given.stimulus) & pd.notna(given.response), binning(design.data, signal, given)
    ratings, plan, fault = given.confidence[known], design.plan, None
    columns = given.stimulus[known], given.response[known], ratings, design.levels(given.every)[given.kept][known]
    fit = second_order.meta_d(*columns, padding=plan.padding, min_trials=plan.min_trials, **bins)
    if design.paradigm.answer is not Answer.CHOICE:
        fault = Reason.MANY_OPTIONS()
    elif not known.any():
        fault = Reason.MANY_OPTIONS() if (design.chance or 1) < 0.5 else Reason.NOT_RECORDED()
    elif fit.meta_d and len(np.unique(ratings)) < 3 and bins["points"] is not None and len(bins["points"]) > 2:
        fault = Reason.SCALE_UNUSED()  # the padding of the unused points would shape the fit as much as the ratings do
    if fault:
        fit = second_order.unfitted(fault, len(ratings))
    yield Observation(signal.meta_d, fit.meta_d, rows=given.placed(known) == 1)
    yield Observation(signal.m_ratio, fit.m_ratio, rows=given.placed(known) == 1)
    yield Observation(signal.m_ratio_pooled, fit.m_ratio_pooled, rows=given.placed(known) == 1)
    yield Fact(f"{signal.prefix}rated_d_prime", fit.d_prime)
    yield Fact(f"{signal.prefix}bins", fit.bins or None)


def _calibration(signal: Signal, given: Rated, missed: Mask, least: int) -> Iterator[Observation]:
    if not np.isfinite(given.probability).any():
        return
    stated = probability.calibration(given.correct, given.probability, min_trials=least)
    gap, fault = given.placed(given.probability - given.correct), too_few(stated.brier.n, least)
    yield replace(mean_over_trials(signal.overconfidence, gap, missed, SIGNED), too_thin=fault)
    yield replace(mean_over_trials(signal.brier, gap**2, missed, UNIT), too_thin=fault)
    for part, measure in () if fault else signal.calibration_parts.items():
        yield Observation(measure, Estimate(getattr(stated, part), n=stated.brier.n))
