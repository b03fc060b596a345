"""Whether estimates of whole blocks follow confidence or accuracy, within sessions.

The slopes are those of least squares, after time and earlier blocks are taken out of every term.

In a short series, taking out the mean and the trend mixes each error into its neighbours. The slope on an earlier
estimate is then biased (Nickell 1981), and so is that of any term which is related to it. The model therefore also has
the earlier values of every term. What is left of an earlier estimate is then its own error, which no term is related
to, unless the term follows the estimates. For that case the model without those earlier values is the sound one. So a
slope's interval leaves out 0 only as far as both models' do.

Ratings report confidence with noise. If the share r of their variance is confidence, apart from the other terms, the
true slope is the fitted one over r, and the other terms have taken up the rest. No data tell r, but they bound it from
below. So each slope also has a value for the noisiest ratings that the data allow, and a verdict must hold for both.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.stats.cases import Values, complete, numbers
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, Floats, empty, reaching, rescaled, with_error
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.stats.regression import MIN_DF, Terms, independent, residuals, z_scores
from yoked.analysis.stats.series import Series, earlier
from yoked.analysis.stats.significance import ALPHA, p_equivalence, p_value
from yoked.core.errors import InputError

SMALLEST_EFFECT = 0.2
LARGEST_ABSENT_SLOPE = 0.3
"""A term that moves the estimate by more than this is never called absent, however little of its variance that is."""
LEAST_RELIABILITY = 0.2
"""Assumed. Ratings with still more noise would be no measure of confidence."""
Verdict = Literal["confidence", "accuracy", "both", "neither", "too little data to tell"]
UNTOLD: Verdict = "too little data to tell"
_BLOCKS_FOR_CURVES, _BLOCKS_FOR_RUNNING_MEANS = 30, 60


@dataclass(frozen=True)
class Slope:
    """How the estimate follows one term.

    Attributes
    ----------
    slope
        In the units of the data.
    beta
        In SDs within sessions.
    partial_r
        Its correlation with the estimate, once the other terms are taken out of both.
    unique_variance
        The share that this term alone explains, of the estimates' variance within sessions and apart from time.
    followed
        True if it is clearly above 0 and False if it is clearly too small to matter, however noisy the ratings may be.
    if_noisy
        The slope for the noisiest ratings that the data allow.
    """

    slope: Estimate
    beta: Estimate
    partial_r: Estimate
    unique_variance: float = np.nan
    followed: bool | None = None
    if_noisy: Estimate = field(default_factory=Estimate)
    _bound: float = field(default=np.nan, repr=False)
    """The `beta` under which it is too small to matter."""


def no_slope(note: Note | None) -> Slope:
    return Slope(empty(note), empty(note), empty(note))


@dataclass(frozen=True)
class GlobalSlopes:
    """The fitted model of the estimates.

    Attributes
    ----------
    terms
        Those asked for, then `level`, or `level:TASK` if it varies in several tasks.
    verdict
        What the estimates follow: `confidence`, `accuracy`, `both`, `neither` or `too little data to tell`.
    blocks
        How many were fitted.
    model
        `least squares`. With three or more people, the errors are also taken over them.
    difference
        The slope on confidence, minus that on accuracy.
    reliability
        The lowest that the data allow for a block's mean rating, apart from the other terms.
    """

    terms: Mapping[str, Slope]
    verdict: Verdict = UNTOLD
    blocks: int = 0
    model: str = ""
    difference: Estimate = field(default_factory=Estimate)
    reliability: float = np.nan


def global_slopes(
    estimate: Values,
    terms: Mapping[str, Values],
    session: Values,
    *,
    level: Values | None = None,
    task: Values | None = None,
    participant: Values | None = None,
    smallest_effect: float = SMALLEST_EFFECT,
    in_order: bool = True,
    least_variance: float = 0,
    rated_share: float = 1,
) -> GlobalSlopes:
    """estimate ~ terms + level + task + time + earlier blocks, within sessions, with one entry a block.

    Each session has its own mean and trend, so that differences between people stay out of the slopes. Level enters
    as a cubic, since accuracy is not linear in it. The verdict is on the first of `terms`, taken as confidence, and on
    the one named `accuracy`. Give both, and the estimate, as shares.

    Parameters
    ----------
    estimate
        The participant's estimate of each block.
    terms
        By name, a number for each block, such as `{"confidence": …, "accuracy": …}`.
    session
        The session of each block.
    level
        The mean level of each block, to adjust for.
    task
        The task of each block, to adjust for.
    participant
        Whose block each is. By default each session is another participant's.
    smallest_effect
        A term is too small to matter under this semipartial correlation, and under a slope of 0.3.
    in_order
        Whether each session's blocks stand in the order of time. If not, time and earlier blocks are left out.
    least_variance
        The least that the true confidence of a block varies, apart from the other terms. A report knows it from trials.
    rated_share
        Of a block's trials. The mean of fewer ratings is a noisier measure of the whole block.

    Returns
    -------
    GlobalSlopes
        Each term's slope, and the verdict. A report also corrects that for the number of its claims.
    """
    if not terms:
        raise InputError("terms: none was given; expected such as {'confidence': …, 'accuracy': …}")
    none = np.zeros(len(estimate))
    y, ids, people, tasks, levels, *columns = complete(
        estimate=estimate,
        session=session,
        participant=session if participant is None else participant,
        task=none if task is None else task,
        level=none if level is None else pd.Series(np.asarray(level, dtype=object)).where(pd.notna, 0),
        **{f"terms[{name}]": values for name, values in terms.items()},
    )
    raw = {name: numbers(name, column) for name, column in zip(terms, columns, strict=True)}
    blocks = _Blocks(numbers("estimate", y), pd.factorize(ids)[0], people, tasks, numbers("level", levels))
    is_fitted = pd.Series(blocks.session).duplicated().to_numpy() | (not in_order)
    model, count = _regression(blocks, raw, is_fitted), int(is_fitted.sum())
    if isinstance(model, Note):
        return GlobalSlopes({name: no_slope(model) for name in terms}, blocks=count)

    first = next(iter(terms))
    is_rated = first != "accuracy" and first in model.terms
    reliability = model.allow_for_noise(first, least_variance, rated_share) if is_rated else np.nan
    found = {name: no_slope(Reason.COLLINEAR_WITHIN()) for name in terms}
    found |= {name: model.described(name, smallest_effect) for name in model.terms}
    if not (is_rated and "accuracy" in model.terms):
        return GlobalSlopes(found, UNTOLD, count, "least squares", reliability=reliability)
    difference = model.combined({first: 1, "accuracy": -1})[0]
    verdict = verdict_of(found[first].followed, found["accuracy"].followed, _sign(difference))
    return GlobalSlopes(found, verdict, count, "least squares", difference, reliability)


class _Blocks(NamedTuple):
    estimate: Floats
    session: NDArray[Any]
    participant: NDArray[Any]
    task: NDArray[Any]
    level: Floats


def _regression(every: _Blocks, raw: Mapping[str, Floats], rows: NDArray[np.bool_]) -> "_Regression | Note":
    """Of these `rows`. Any others are the first of their sessions, and serve as earlier blocks."""
    blocks, in_order = _Blocks(*(column[rows] for column in every)), not rows.all()
    series, centred = Series(blocks.session, trends=in_order), Series(blocks.session, trends=False).within
    if series.free < MIN_DF + len(raw):
        return Reason.TOO_FEW_BLOCKS()
    if np.abs(estimate := series.within(blocks.estimate)).max() < 1e-9:
        return Reason.ESTIMATE_CONSTANT_WITHIN()

    def before(*columns: Floats) -> list[Floats]:
        depth = in_order * (2 if series.free >= _BLOCKS_FOR_RUNNING_MEANS else 1)
        return [series.within(own[rows]) for column in columns for own in earlier(column, every.session)[:depth]]

    shown, hidden = _covariates(blocks.level, blocks.task, series.free >= _BLOCKS_FOR_CURVES, series.within)
    timed = [*hidden, *map(series.within, series.shared_course() if in_order else ())]
    hidden = [*timed, *before(every.estimate)]
    given = shown | {name: column[rows] for name, column in raw.items()}
    within = {name: series.within(column) for name, column in given.items()}
    y, terms, rank = _apart_from([*hidden, *before(every.level, *raw.values())], estimate, within)
    if (df := series.free - rank - len(terms := independent(terms))) < MIN_DF:
        return Reason.TOO_FEW_BLOCKS()
    if not terms:
        return Reason.TERMS_CONSTANT_WITHIN()
    plain_y, plain_terms, plain_rank = _apart_from(hidden, estimate, {name: within[name] for name in terms})
    plain = _Fit(plain_y, plain_terms, blocks.participant, df + rank - plain_rank)
    spreads = {name: centred(given[name]).std() / centred(blocks.estimate).std() for name in terms}
    # In a short series the earlier values also explain pure noise, so the ratings' variance is taken without them.
    rated = next(iter(raw))
    others = [column for name, column in within.items() if name != rated]
    ratings, _, taken = _apart_from([*timed, *others], within[rated], {})
    variance = float(ratings @ ratings) / (series.free - taken)
    return _Regression(_Fit(y, terms, blocks.participant, df), plain, spreads, list(shown), variance)


def _apart_from(others: list[Floats], y: Floats, terms: Terms) -> tuple[Floats, dict[str, Floats], int]:
    """What least squares on the others leaves of y and of each term, and the degrees of freedom that this takes."""
    design, table = np.column_stack([np.zeros(len(y)), *others]), np.column_stack([y, *terms.values()])
    sizes = np.linalg.norm(design, axis=0)
    design = design / np.where(sizes > 1e-9, sizes, np.inf)  # a term that the trends have taken up is none
    fitted, _, rank, _ = np.linalg.lstsq(design, table, rcond=1e-9)
    y, *left = (table - design @ fitted).T
    return y, dict(zip(terms, left, strict=True)), int(rank)


class _Fit:
    """Least squares. An error is the larger of the usual one and the jackknife's over participants."""

    def __init__(self, y: Floats, terms: Terms, people: NDArray[Any], df: int) -> None:
        self.y, self.terms, self.df = y, terms, df
        table = np.column_stack([*terms.values(), y])
        own = np.array([table[rows].T @ table[rows] for rows in pd.Series(people).groupby(people).indices.values()])
        products = own.sum(0) - np.concatenate([np.zeros_like(own[:1]), own])
        inverses = np.linalg.pinv(products[:, :-1, :-1], hermitian=True)
        slopes = (inverses @ products[:, :-1, -1:])[..., 0]
        self.slopes, self._without_each = slopes[0], slopes[1:]
        self.noise = max((y - table[:, :-1] @ self.slopes).std(), 1e-6 * y.std(), 1e-12)  # an exact fit has none
        self._covariance = inverses[0] * self.noise**2 * len(y) / df

    def estimate(self, weights: Floats) -> Estimate:
        """Of a weighted sum of the slopes."""
        variance, df = weights @ self._covariance @ weights, self.df
        if (people := len(self._without_each)) >= MIN_UNITS:
            variance, df = max(variance, (self._without_each @ weights).var() * (people - 1)), min(df, people - 1)
        return with_error(weights @ self.slopes, max(math.sqrt(variance), 1e-8), df, len(self.y))


class _Regression:
    def __init__(
        self, fit: _Fit, plain: _Fit, spreads: Mapping[str, float], levels: list[str], rating_variance: float
    ) -> None:
        """`plain` lacks the terms' earlier values. `spreads` has each term's SD in sessions, over the estimate's."""
        self._fit, self._plain, self._spreads, self.terms = fit, plain, spreads, fit.terms
        self._rating_variance = rating_variance
        self._left = max(residuals(fit.y, [fit.terms[name] for name in levels if name in fit.terms]).std(), 1e-9)
        self._to_noisy = np.eye(len(fit.terms))
        """Turns the fitted slopes into those for the noisiest ratings."""

    def _own(self, name: str) -> Floats:
        return residuals(self.terms[name], [column for other, column in self.terms.items() if other != name])

    def allow_for_noise(self, rated: str, least_variance: float, rated_share: float) -> float:
        """Gives the lowest reliability. What the estimates share with the ratings is no noise either (Frisch 1934)."""
        fit, place = self._fit, list(self.terms).index(rated)
        explained = fit.slopes[place] ** 2 * self._own(rated).var()
        by_trials, by_estimates = least_variance / self._rating_variance, explained / (explained + fit.noise**2)
        reliability = min(max(by_trials, by_estimates, LEAST_RELIABILITY * rated_share), 1)
        others = np.column_stack([column * (name != rated) for name, column in self.terms.items()])
        self._to_noisy[:, place] -= (1 / reliability - 1) * np.linalg.lstsq(others, self.terms[rated], rcond=None)[0]
        self._to_noisy[place, place] = 1 / reliability
        return float(reliability)

    def combined(self, weights: Mapping[str, float]) -> tuple[Estimate, Estimate]:
        """A weighted sum of slopes: as fitted, and for the noisiest ratings."""
        vector = np.array([weights.get(name, 0) for name in self.terms], dtype=float)
        fitted, noisy = self._estimate(vector), self._estimate(vector @ self._to_noisy)
        return reaching(fitted, noisy), noisy

    def _estimate(self, weights: Floats) -> Estimate:
        """The plain model's slopes are shrunk, so its end is taken in proportion unless it passes 0."""
        found, plain = self._fit.estimate(weights), self._plain.estimate(weights)
        if found.value > 0:
            return replace(found, low=min(found.low, plain.low * (found.value / plain.value if plain.low > 0 else 1)))
        return replace(found, high=max(found.high, plain.high * (found.value / plain.value if plain.high < 0 else 1)))

    def described(self, name: str, smallest_effect: float) -> Slope:
        (slope, noisy), own, spread = self.combined({name: 1}), self._own(name).std(), self._spreads[name]
        # Fisher's z, whose error is the slope's in these units. It allows for the error of the two SDs too.
        effect = rescaled(slope, lambda b: b * own / max(self._fit.noise, 1e-3 * self._left))
        partial_r = rescaled(effect, lambda end: np.tanh(np.arcsinh(effect.value) + end - effect.value))
        unique = min((slope.value * own / max(self._fit.y.std(), 1e-9)) ** 2, 1)
        bound = min(smallest_effect * self._left / own, LARGEST_ABSENT_SLOPE)
        is_small = p_equivalence(slope, 0, bound, slope._noise) < ALPHA
        followed = is_followed(_sign(slope), is_small, slope.sign)
        beta = rescaled(slope, lambda b: b * spread)
        return Slope(slope, beta, partial_r, float(unique), followed, noisy, float(bound * spread))


def _sign(estimate: Estimate) -> int:
    """0 unless it is clear, however noisy the ratings may be."""
    return estimate.sign if p_value(estimate, 0, estimate._noise) < ALPHA else 0


def _covariates(
    levels: Floats, tasks: NDArray[Any], curved: bool, within: Callable[[Floats], Floats]
) -> tuple[dict[str, Floats], list[Floats]]:
    """Level in each task that varies it. Then the tasks and the bends of level, which are not reported.

    A task's bends are taken apart from its own line alone, so that no slope depends on which task comes first.
    """
    members = {name: tasks == name for name in dict.fromkeys(tasks)}
    offsets = [within(rows.astype(float)) for rows in list(members.values())[1:]]
    varied = {name: rows for name, rows in members.items() if np.ptp(levels[rows]) > 0}
    shown, hidden = {}, list(offsets)
    for name, rows in varied.items():
        shown["level" if len(varied) == 1 else f"level:{name}"] = line = rows * (levels - levels[rows].mean())
        lower = [within(line), *offsets]
        for power in (2, 3) if curved else ():
            bend = np.zeros(len(levels))
            bend[rows] = z_scores(levels[rows]) ** power
            if np.linalg.norm(rest := residuals(within(bend), lower)) > 1e-6 * np.linalg.norm(bend):
                lower.append(rest)
                hidden.append(rest)
    return shown, hidden


def is_followed(sign: int, is_small: bool, sign_as_rated: int) -> bool | None:
    """From the tests of a slope. One whose own interval lies above 0 is never called absent."""
    if sign:
        return sign > 0
    return False if is_small and sign_as_rated <= 0 else None


def verdict_of(confidence: bool | None, accuracy: bool | None, difference: int) -> Verdict:
    """From whether each term is followed, where that is known, and the sign of their slopes' difference, if clear."""
    if confidence and accuracy:
        return "both"
    if confidence and (accuracy is False or difference > 0):
        return "confidence"
    if accuracy and (confidence is False or difference < 0):
        return "accuracy"
    return "neither" if confidence is False and accuracy is False else UNTOLD
