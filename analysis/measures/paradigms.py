"""Scores one session's task by the measures of its paradigm, and says which of them are the protocol's own question."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Data
from yoked.analysis.data.frames import Mask, equals, floats, numeric, sureness
from yoked.analysis.data.paradigms import Answer
from yoked.analysis.measures import catalogue as named
from yoked.analysis.measures.results import Measure
from yoked.analysis.measures.score import Score
from yoked.analysis.stats import circular, comparisons, lines, yes_no
from yoked.analysis.stats.estimates import Estimate, empty, rescaled, share
from yoked.analysis.stats.reasons import Reason

MIN_SET_SIZE = 4
"""K cannot exceed the set size, so smaller ones would understate most people's capacity."""

Fitted = Iterator[tuple[Measure, Estimate, Mask]]
"""With the trials that each estimate was made from."""


def measures(data: Data, score: Score, trials: pd.DataFrame) -> None:
    paradigm = score.paradigm
    applies = (
        (_comparison, paradigm.counts),
        (_opinion, paradigm.is_opinion and paradigm.options),
        (_yes_no, paradigm.present),
        (_search, paradigm.is_search and paradigm.set_size),
        (_capacity, paradigm.is_change_detection),
        (_numbers, paradigm.answer is Answer.NUMBER),
        (_angles, paradigm.answer is Answer.ANGLE and paradigm.period),
    )
    for fit in (fit for fit, wanted in applies if wanted):
        for measure, estimate, rows in fit(score, trials, data.plan.min_trials):
            score.add(measure, replace(estimate, _influence=None), estimate._influence, rows=rows)
    if paradigm.answer in (Answer.NUMBER, Answer.ANGLE):
        misses, sure = np.abs(paradigm.errors(trials)), sureness(trials)
        if np.isfinite(misses + sure).any() and not score.arm.rated_choice(trials["task"].iloc[0]):
            score.add_correlation(named.ERROR_INSIGHT, sure, -misses)


def _comparison(score: Score, trials: pd.DataFrame, min_trials: int) -> Fitted:
    paradigm, correct = score.paradigm, floats(trials["correct"])
    one, other = (floats(trials[column]) for column in paradigm.counts)
    rows = np.isfinite(correct) & (np.abs(one - other) > 0)
    yield named.WEBER, comparisons.weber(one[rows], other[rows], correct[rows], min_trials=min_trials), rows
    score.asked += [named.WEBER] if paradigm.plain else []
    if (ratios := paradigm.ratios(trials)) is None:
        return
    shown, said = np.isfinite(sum(ratios)), paradigm.said_second(trials)
    if not comparisons.varying_cues(*(ratio[shown] for ratio in ratios)):
        return
    rows = shown & np.isfinite(said)
    found = comparisons.dewind(ratios[0][rows], ratios[1][rows], ratios[2][rows], said[rows], min_trials=min_trials)
    yield named.NUMBER_WEIGHT, found.number, rows
    for measure, weight in ((named.SIZE_WEIGHT, found.size), (named.SPACING_WEIGHT, found.spacing)):
        yield measure, weight, rows
        if paradigm.plain and not {Reason.NO_VARIATION, Reason.COLLINEAR} & set(weight.reasons):
            score.asked.append(measure)


def _opinion(score: Score, trials: pd.DataFrame, min_trials: int) -> Fitted:
    said, levels = score.paradigm.said_second(trials), floats(trials["level"])
    score.facts["first_option"], score.facts["second_option"] = score.paradigm.options
    if trials["level"].nunique() < 2:
        rows = np.isfinite(said)
        found = share(said[rows].sum(), int(rows.sum()))
        score.asked.append(named.SECOND_OPTION)
        yield named.SECOND_OPTION, replace(found, _influence=(said[rows] - found.value) / max(found.n, 1)), rows
        return
    rows = np.isfinite(said + levels)
    score.equality = fit = comparisons.subjective_equality(levels[rows], said[rows], min_trials=min_trials)
    yield named.PSE, fit.pse, rows
    standard = score.arm.plan.standard.get(trials["task"].iloc[0], score.paradigm.standard)
    if standard is not None:
        score.facts["standard"] = standard
        yield named.PSE_SHIFT, rescaled(fit.pse, lambda pse: pse - standard), rows
    yield named.JND, fit.jnd, rows
    score.asked += [named.PSE if standard is None else named.PSE_SHIFT, named.JND]


def _yes_no(score: Score, trials: pd.DataFrame, min_trials: int) -> Fitted:
    paradigm = score.paradigm
    present, said = floats(trials[paradigm.present]), paradigm.said_second(trials)
    rows = np.isfinite(present + said)
    found = yes_no.yes_rates(present[rows], said[rows])
    yield named.HITS, found.hits, rows
    yield named.FALSE_ALARMS, found.false_alarms, rows
    if not paradigm.set_size:
        score.asked += [named.D_PRIME, named.CRITERION]


def _search(score: Score, trials: pd.DataFrame, min_trials: int) -> Fitted:
    sizes, correct = floats(trials[score.paradigm.set_size]), floats(trials["correct"])
    if len(np.unique(sizes[np.isfinite(sizes)])) < 2:
        return
    rows = np.isfinite(sizes + correct)
    yield named.ACCURACY_SLOPE, lines.search_slope(sizes[rows], correct[rows], min_trials=min_trials).slope, rows
    if not np.isfinite(times := score.times(trials)).any():
        score.asked.append(named.ACCURACY_SLOPE)
        return
    for present, measure in ((True, named.SEARCH_SLOPE), (False, named.ABSENT_SLOPE)):
        rows = np.isfinite(sizes + times) & (correct == 1) & equals(trials[score.paradigm.present], present)
        line = lines.search_slope(sizes[rows], times[rows], min_trials=min_trials)
        score.asked.append(measure)
        yield measure, line.slope, rows
        if present:
            yield named.SEARCH_INTERCEPT, line.intercept, rows


def _capacity(score: Score, trials: pd.DataFrame, min_trials: int) -> Fitted:
    paradigm = score.paradigm
    sizes, changed = floats(trials[paradigm.set_size]), floats(trials[paradigm.present])
    said = paradigm.said_second(trials)
    rows = np.isfinite(changed + said) & (sizes >= min(MIN_SET_SIZE, np.nanmax(sizes, initial=0)))
    found = yes_no.capacity(sizes[rows], changed[rows], said[rows], whole=paradigm.whole_display, min_trials=min_trials)
    score.facts["capacity_formula"] = "Pashler" if paradigm.whole_display else "Cowan"
    score.asked.append(named.CAPACITY)
    yield named.CAPACITY, found, rows


def _numbers(score: Score, trials: pd.DataFrame, min_trials: int) -> Fitted:
    targets, said = numeric(trials["correct_response"]), numeric(trials["response"])
    if not np.isfinite(targets).any():
        score.add_mean(named.RESPONSE, said)
        score.asked.append(named.RESPONSE)
        return
    score.add_mean(named.SIGNED_ERROR, said - targets)
    score.add_mean(named.ABSOLUTE_ERROR, np.abs(said - targets))
    if np.nanmin(targets) < 0 or np.nanmax(targets) == 0:  # no magnitude, so no power law
        score.asked += [named.SIGNED_ERROR, named.ABSOLUTE_ERROR]
        return
    rows = np.isfinite(targets + said)
    law = lines.power_law(targets[rows], said[rows], min_trials=min_trials)
    if np.nanmin(targets) < np.nanmax(targets):
        score.asked.append(named.EXPONENT)
        yield named.EXPONENT, law.exponent, rows
        yield named.GAIN, law.gain, rows
    else:
        score.asked.append(named.SIGNED_ERROR)
    score.asked.append(named.SCATTER)
    yield named.SCATTER, law.scatter, rows


def _angles(score: Score, trials: pd.DataFrame, min_trials: int) -> Fitted:
    if trials["correct_response"].isna().all():
        return
    errors, periods = score.paradigm.errors(trials), trials[score.paradigm.period].dropna().unique()
    rows = np.isfinite(errors)
    score.asked.append(named.CIRCULAR_ERROR)
    if len(periods) != 1:
        yield named.CIRCULAR_ERROR, empty(Reason.PERIODS_DIFFER() if len(periods) else Reason.NO_TRIALS()), rows
        return
    score.facts["period_deg"] = period = int(periods[0])
    score.references[named.CIRCULAR_ERROR] = period / 4
    found = circular.circular_error(errors[rows], period=period, min_trials=min_trials)
    score.add_mean(named.CIRCULAR_ERROR, np.abs(errors), score.missed, (0, period / 2))
    yield named.CIRCULAR_BIAS, found.bias, rows
    yield named.CIRCULAR_SD, found.sd, rows
    yield named.GUESS_RATE, found.guess_rate, rows
    yield named.MIXTURE_SD, found.mixture_sd, rows
