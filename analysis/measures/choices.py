"""Scores one session's choices: accuracy, d′, response time and the threshold."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.data import quality_flags
from yoked.analysis.data.arms import Data
from yoked.analysis.data.frames import equals, floats, has, rows, texts
from yoked.analysis.data.paradigms import Answer
from yoked.analysis.measures.catalogue import ACCURACY, CRITERION, D_PRIME, LEVEL, RT, THRESHOLD
from yoked.analysis.measures.score import Score
from yoked.analysis.stats import first_order, influence, psychometrics
from yoked.analysis.stats.cases import two_options
from yoked.analysis.stats.estimates import Estimate, Floats, empty, standard_error
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.thresholds import Proportional, proportional, threshold_influence


def accuracy(data: Data, score: Score, trials: pd.DataFrame) -> None:
    correct = floats(trials["correct"])
    scored = np.isfinite(correct)
    score.facts |= {
        "trials_ok": int((scored | equals(trials["status"], "ok")).sum()),
        "trials_missing": int(score.missed.sum()),
    }
    if not score.paradigm.scored:
        return
    if not scored.any():
        score.add(ACCURACY, empty(Reason.NOT_SCORED()))
        return
    hits, lost = correct[scored].sum(), (score.missed & ~scored).sum()
    bounds = np.array([hits, hits + lost]) / (scored.sum() + lost)
    score.add(ACCURACY, first_order.accuracy(correct), influence.mean(correct)[1], bounds=list(bounds))
    if score.paradigm.answer is not Answer.CHOICE:  # a guess at a number or a text has no known chance
        return
    given = rows(trials, ["response", "correct_response", "n_options"])
    chance = quality_flags.chance([row for row, kept in zip(given, scored, strict=True) if kept])
    if chance is not None:
        score.references[ACCURACY] = chance


def detection(data: Data, score: Score, trials: pd.DataFrame) -> None:
    if score.paradigm.answer is not Answer.CHOICE or not score.paradigm.scored:
        return
    stimulus, response = texts(trials["correct_response"]), texts(trials["response"])
    options = sorted({*stimulus, *response} - {None}, key=str)
    found = first_order.detection(stimulus, response, min_trials=data.plan.min_trials, resamples=0).d_prime
    if not found.n and has(trials, "correct"):
        found = empty(Reason.MANY_OPTIONS() if len(options) > 2 else Reason.NOT_RECORDED())
    known = pd.notna(stimulus) & pd.notna(response)
    shown, said, _ = two_options(stimulus[known], response[known])
    if len(shown) < data.plan.min_trials or set(shown) != {0, 1} or said.max() > 1:
        for measure in (D_PRIME, CRITERION):
            score.add(measure, found)
        return

    def statistic(counts: Floats) -> Floats:
        return np.column_stack(first_order.sensitivity(counts.reshape(-1, 2, 2) + 0.5))

    if score.paradigm.present and options[0] != score.paradigm.options[0]:  # a criterion above 0 is to mean no
        options, shown, said = options[::-1], 1 - shown, 1 - said
    cells = shown * 2 + said
    (d_prime, criterion, variance), influences = influence.of_counts(cells, 4, statistic)
    lost = [(score.missed & ~known & (stimulus == option)).sum() for option in options[:2]]
    extremes = np.array([[0, lost[0], lost[1], 0], [lost[0], 0, 0, lost[1]]]) + np.bincount(cells, minlength=4)
    bounds = list(statistic(extremes)[:, 0]) if sum(lost) == (score.missed & ~known).sum() else None
    # Leaving trials out cannot bring in a count that is missing, so the intervals come from the variance of d′.
    sensitivity, bias = first_order.normal_detection(d_prime, criterion, variance, len(cells))
    score.add(D_PRIME, sensitivity, influences[:, 0], rows=known, bounds=bounds)
    score.add(CRITERION, bias, influences[:, 1], rows=known)
    if found:
        score.facts["first_option"] = options[0]
    else:  # with no error or one response, the corrected value only stands in for means
        score.estimates |= {D_PRIME: found, CRITERION: found}


def response_time(data: Data, score: Score, trials: pd.DataFrame) -> None:
    times = score.times(trials)
    if (timed := np.isfinite(times)).any():
        found = first_order.median(times[timed])
        sides = np.sign(times[timed] - found.value)
        score.add(RT, found, sides * standard_error(found) / math.sqrt(len(sides)), rows=timed)


def threshold(data: Data, score: Score, trials: pd.DataFrame) -> None:
    levels, correct = floats(trials["level"]), floats(trials["correct"])
    if len(distinct := np.unique(levels[np.isfinite(levels)])):
        mean = float(np.nanmean(levels))
        score.add(LEVEL, Estimate(mean, n=len(levels)), bounds=[mean])
    if count := pd.Series(score.levels(trials)).nunique():
        score.facts["levels"] = count
    steered = trials["staircase"][trials["threshold_times"].isna()].dropna()
    score.staircased = len(steered) > len(trials) / 2 or (not score.arm.protocol and _steps(levels, correct))
    if len(distinct) >= 3 and has(trials, "correct"):
        guess = _guess(trials)
        if score.staircased and distinct[0] > 0 and not isinstance(guess, str):
            score.curve = _proportional(score, levels, correct, guess)
        else:
            score.curve = psychometrics.psychometric(levels, correct, guess=guess, min_trials=data.plan.min_trials)
            score.add(THRESHOLD, score.curve.threshold)
        curve, fitted = score.curve, 1 if score.curve.threshold else math.nan
        score.facts |= {"psychometric_width": curve.width, "psychometric_lapse": curve.lapse * fitted}
        score.facts["psychometric_guess"] = curve.guess * fitted
        score.facts["psychometric_model"] = "proportional" if isinstance(curve, Proportional) else "normal"
    info = data.dataset.sessions.get(score.session)
    if info and steered.nunique() == 1 and (settled := info.thresholds.get(steered.iloc[0])):
        score.facts["staircase_threshold"] = settled.level


def _steps(levels: Floats, correct: Floats) -> bool:
    """Imported data name no staircase. But under one, each level lies near the last, and errors raise it."""
    steps = np.diff(levels)
    after_errors = steps[(correct[:-1] == 0) & np.isfinite(steps)]
    if len(after_errors) < 3:
        return False
    return bool(
        (after_errors > 0).mean() > 0.5 and (after_errors < 0).mean() < 0.1 and np.nanstd(steps) < np.nanstd(levels)
    )


def _guess(trials: pd.DataFrame) -> psychometrics.Guess:
    offered = trials["n_options"].dropna().unique()
    if len(offered) == 1 and offered[0] > 1:
        return float(1 / offered[0])
    options = {*texts(trials["correct_response"]), *texts(trials["response"])} - {None}
    return 0.5 if len(options) == 2 else "free"


def _proportional(score: Score, levels: Floats, correct: Floats, guess: float) -> Proportional:
    adaptive = score.arm.traits["yoking"] != "yoked"

    def fit(outcomes: Floats) -> Proportional:
        known = np.isfinite(levels + outcomes)
        return proportional(levels[known], outcomes[known], guess, score.arm.plan.min_trials, adaptive=adaptive)

    curve, known, bounds = fit(correct), np.isfinite(levels + correct), None
    if not curve.threshold:
        score.add(THRESHOLD, curve.threshold)
        return curve
    if score.missed.any():
        bounds = [fit(np.where(score.missed, outcome, correct)).threshold.value for outcome in (0, 1)]
    moved = threshold_influence(curve, levels[known], correct[known])
    score.add(THRESHOLD, curve.threshold, moved, rows=known, bounds=bounds)
    return replace(curve, threshold=score.estimates[THRESHOLD])
