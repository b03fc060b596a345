"""How well confidence tells right answers from errors: AUROC2, meta-d′ and the M-ratio."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.stats import cases, influence
from yoked.analysis.stats.by_level import ByLevel, difficulty
from yoked.analysis.stats.cases import MIN_CASES, MIN_TRIALS, Values, complete, numbers, outcomes, too_few, with_levels
from yoked.analysis.stats.estimates import Estimate, Floats, Integers, Z, empty, noted, ratio
from yoked.analysis.stats.first_order import corrected_sensitivity
from yoked.analysis.stats.meta_d_fit import fit_meta_d
from yoked.analysis.stats.reasons import Note, Reason
from yoked.core.errors import InputError, quote

Binning = Literal["quantile", "equal-width"]
MAX_RATINGS = 11
"""A scale with more points than this is binned."""
BINS = 4
MIN_D_PRIME = 0.2


@dataclass(frozen=True)
class MetaD:
    """Metacognitive sensitivity in the units of d′, and its ratio to d′.

    Attributes
    ----------
    meta_d
        The d′ that an ideal observer would need to give these ratings.
    m_ratio
        meta-d′ / d′. An ideal observer's is 1.
    d_prime
        The M-ratio's denominator: d′ of the rated trials, after padding.
    bins
        How many values confidence had in the fit.
    m_ratio_pooled
        From one table of all levels, as papers usually fit it. Levels that vary inflate it.
    """

    meta_d: Estimate
    m_ratio: Estimate
    d_prime: float = np.nan
    bins: int = 0
    m_ratio_pooled: Estimate = field(default_factory=Estimate)


def area(errors: Floats, hits: Floats) -> Floats:
    """The area under the ROC from counts at rising confidence, along the last axis. A tie counts half."""
    below = np.cumsum(errors, axis=-1) - errors / 2
    return ratio((hits * below).sum(-1), hits.sum(-1) * errors.sum(-1))


def auroc2(
    correct: Values, confidence: Values, *, min_trials: int = MIN_TRIALS, resamples: int | None = None, seed: int = 0
) -> Estimate:
    """P(confidence on a right answer > confidence on an error) + P(equal) / 2 (Fleming and Lau 2014). Unbinned.

    Parameters
    ----------
    correct
        1 or 0 for each trial. Trials without a value are left out.
    confidence
        A rating for each trial, on any scale that rises with confidence.
    min_trials
        With fewer trials, the result is empty.
    resamples
        Asks for a percentile bootstrap of so many resamples, in place of the report's interval. With 0 there is none.
    seed
        Of the bootstrap.

    Returns
    -------
    Estimate
        0.5 is chance. Empty with under 5 errors, 5 right answers or 5 ratings other than the commonest.

    Examples
    --------
    >>> from yoked import stats
    >>> round(stats.auroc2([1, 1, 1, 0] * 10, [3, 3, 1, 1] * 10).value, 2)
    0.83
    """
    given = complete(correct=correct, confidence=confidence)
    right, rating = outcomes("correct", given[0]), numbers("confidence", given[1])
    if fault := too_few(len(right), min_trials) or cases.no_contrast(right, rating):
        return empty(fault, len(right))
    if resamples is None:
        return influence.auroc2(right.astype(float), rating, np.zeros(len(right), np.intp))
    distinct, rank = np.unique(rating, return_inverse=True)
    counts = np.bincount(right * len(distinct) + rank, minlength=2 * len(distinct))
    return influence.bootstrapped(counts, lambda weights: area(*np.split(weights, 2, axis=1)), resamples, seed)[0]


def bin_ratings(
    confidence: Floats, points: Values | None = None, bins: int | None = None, binning: Binning = "quantile"
) -> tuple[Integers, int]:
    """Each rating's bin from 0, and the number of bins. Quantile bins never split a tie, so ties give fewer."""
    if binning not in ("quantile", "equal-width") or bins not in (None, *range(2, 101)):
        found = f"{quote(binning)} and {quote(bins)}"
        raise InputError(f"binning, bins: found {found}; allowed are quantile or equal-width, and 2 to 100")
    distinct, counts = np.unique(confidence, return_counts=True)
    scale = distinct if points is None else np.unique(numbers("points", complete(points=points)[0]))
    if not len(scale):
        raise InputError("points: the list is empty; expected the points of the scale")
    if bins is None and len(scale) <= MAX_RATINGS:
        levels = np.searchsorted((scale[1:] + scale[:-1]) / 2, confidence)
        if len(strays := confidence[~np.isclose(scale[levels], confidence)]):
            raise InputError(f"confidence: found {quote(float(strays[0]))}, which is not among `points`")
        return levels, len(scale)
    bins = int(bins or BINS)
    if binning == "equal-width":
        place = (confidence - scale[0]) / (scale[-1] - scale[0] or 1)
        return np.clip(np.floor(place * bins + 1e-9), 0, bins - 1).astype(np.intp), bins
    cuts = np.arange(len(distinct) - 1)
    if len(distinct) > bins:
        below = np.cumsum(counts)[:-1] / len(confidence)
        cuts = np.unique([np.abs(below - step / bins).argmin() for step in range(1, bins)])
    return np.searchsorted(distinct[cuts], confidence), len(cuts) + 1


def table_cells(shown: Integers, said: Integers, level: Integers, ratings: int) -> Integers:
    """Each trial's place in the flattened `count_table`."""
    return shown * 2 * ratings + np.where(said == 1, ratings + level, ratings - 1 - level)


def count_table(shown: Integers, said: Integers, level: Integers, ratings: int) -> Floats:
    """[stimulus, cell], in the order that `fit_meta_d` takes."""
    return np.bincount(table_cells(shown, said, level, ratings), minlength=4 * ratings).reshape(2, -1).astype(float)


def near_zero(d_prime: float, variance: float) -> Note | None:
    """meta-d′ is scaled by d′, and its criterion by 1 / d′, so neither means anything at chance."""
    if not d_prime > Z * variance**0.5:
        return Reason.D_PRIME_NEAR_ZERO()
    return None if d_prime >= MIN_D_PRIME else Reason.D_PRIME_SMALL(MIN_D_PRIME)


def meta_d(
    correct_response: Values,
    response: Values,
    confidence: Values,
    level: Values | None = None,
    *,
    points: Values | None = None,
    bins: int | None = None,
    binning: Binning = "quantile",
    padding: float | None = None,
    min_trials: int = MIN_TRIALS,
    resamples: int | None = None,
    seed: int = 0,
) -> MetaD:
    """The d′ that an ideal observer would need to give these ratings (Maniscalco and Lau 2012), and meta-d′ / d′.

    Parameters
    ----------
    correct_response
        The option that was right on each trial, of two.
    response
        The option that was chosen on each trial.
    confidence
        A rating for each trial, on any scale that rises with confidence.
    level
        How easy or hard each trial was. Give it if it varied: d′ and the confidence criteria then follow it.
    points
        Every point of the scale, used or not. By default the ratings that occur.
    bins
        How many bins to cut the ratings into. By default up to 11 points stay as they are, and more get 4 bins.
    binning
        `quantile`, which never splits a tie, or `equal-width` over the scale.
    padding
        Added to each cell of the table. By default 1 / (2 × ratings).
    min_trials
        With under twice as many trials, the result is empty.
    resamples
        Asks for a percentile bootstrap of so many resamples, in place of the report's interval. With 0 there is none.
    seed
        Of the bootstrap.

    Returns
    -------
    MetaD
        Both measures are empty, with the reason, where the ratings or d′ cannot support them.
    """
    given = with_levels(level, correct_response=correct_response, response=response, confidence=confidence)
    n = len(given[0])
    found = rating_cells(given[0], given[1], numbers("confidence", given[2]), min_trials, points, bins, binning)
    if isinstance(found, Note):
        return unfitted(found, n)
    cells, ratings = found
    fit = partial(fit_cells, padding=padding)
    values, moved = influence.of_counts(cells, 4 * ratings, fit)
    if np.isnan(values[0]) or (resamples is None and np.isnan(moved).any()):
        fitted = [empty(Reason.NO_PEAK(), n)] * 2
    elif resamples is None:
        fitted = list(map(influence.from_influence, values, moved.T))
    else:
        fitted = influence.bootstrapped(np.bincount(cells, minlength=4 * ratings), fit, resamples, seed)
    pooled, (shown, place) = fitted[1], np.divmod(cells, 2 * ratings)
    if (levels := difficulty(given[3], shown)) is not None:
        trials = ByLevel(shown, place // ratings, np.abs(2 * place + 1 - 2 * ratings) // 2, levels)
        fitted = _by_level(trials, float(values[2]), moved[:, 2], resamples, seed)
    note = coarse(cells, ratings)
    own, relative, pooled = (noted(one, note if one else None) for one in (*fitted[:2], pooled))
    return MetaD(own, relative, float(values[2]), ratings, pooled)


def unfitted(why: Note, n: int) -> MetaD:
    return MetaD(empty(why, n), empty(why, n), m_ratio_pooled=empty(why, n))


def _by_level(trials: ByLevel, d_prime: float, on_d_prime: Floats, resamples: int | None, seed: int) -> list[Estimate]:
    """meta-d′ and the M-ratio. `on_d_prime` has the trials' influences on that."""
    n = len(trials.said)
    if trials.follows_level:
        return [noted(Estimate(0.0, n=n), Reason.FOLLOWS_LEVEL())] * 2
    value, moved = trials.meta_d(d_prime)
    if np.isnan(value):
        return [empty(Reason.NO_PEAK(), n)] * 2
    if resamples is None:
        on_ratio = (moved - on_d_prime * value / d_prime) / d_prime
        return [influence.from_influence(value, moved), influence.from_influence(value / d_prime, on_ratio)]

    def refitted(counts: Floats) -> tuple[float, float]:
        rows = np.repeat(np.arange(n), counts.astype(np.intp))
        shown, said, rating = trials.shown[rows], trials.said[rows], trials.rating[rows]
        if not (np.ptp(said) and np.ptp(rating)) or (own := float(d_prime + (counts - 1) @ on_d_prime)) <= 0:
            return np.nan, np.nan
        level = None if trials.level is None else difficulty(trials.level[rows], shown)
        found = ByLevel(shown, said, rating, level).meta_d(own)[0]
        return found, found / own

    return influence.bootstrapped(np.ones(n), lambda draws: np.array(list(map(refitted, draws))), resamples, seed)


def against_ideal(trials: ByLevel, strata: Integers) -> Estimate:
    """AUROC2 within the strata, less that of an ideal observer with the same d′ and as many ties."""
    correct = (trials.shown == trials.said).astype(float)
    area = influence.auroc2(correct, trials.rating.astype(float), strata)
    ideal, moved = trials.ideal_auroc2(influence.placements(correct, correct, strata)[1])
    assert area._influence is not None
    return influence.from_influence(area.value - ideal, area._influence - moved)


def rating_cells(
    stimulus: NDArray[Any],
    response: NDArray[Any],
    confidence: Floats,
    min_trials: int,
    points: Values | None,
    bins: int | None,
    binning: Binning,
) -> tuple[Integers, int] | Note:
    """Each trial's place in the table of counts and the number of ratings, or why meta-d′ cannot be fitted."""
    shown, said, fault = cases.two_options(stimulus, response)
    if fault := too_few(len(shown), 2 * min_trials) or fault:
        return fault
    level, ratings = bin_ratings(confidence, points, bins, binning)
    return cannot_be_fitted(shown, said, level) or (table_cells(shown, said, level, ratings), ratings)


def cannot_be_fitted(shown: Integers, said: Integers, rating: Integers) -> Note | None:
    """Why no model of ratings, such as that of meta-d′, can be fitted to these choices between two options."""
    if fault := cases.no_contrast((shown == said).astype(np.intp), rating):
        return fault
    if np.bincount(said).min() < MIN_CASES:
        return Reason.ALMOST_ONE_RESPONSE()
    d_prime, _, variance = corrected_sensitivity(np.bincount(shown * 2 + said, minlength=4).astype(float))[0]
    return near_zero(float(d_prime), float(variance))


def fit_cells(counts: Floats, padding: float | None) -> Floats:
    """meta-d′, the M-ratio and d′ for each row, which is a flattened `count_table`."""
    first, second = np.split(counts, 2, axis=1)
    fit = fit_meta_d(first, second, padding=padding)
    return np.column_stack([fit.meta_d, fit.m_ratio, fit.d_prime])


def coarse(cells: Integers, ratings: int) -> Note | None:
    """Flags a table in which two ratings hold all but a few trials."""
    by_rating = np.sort(np.bincount(np.abs(cells % (2 * ratings) - ratings + 0.5).astype(np.intp)))
    return Reason.TWO_RATINGS() if by_rating[:-2].sum() < MIN_CASES else None
