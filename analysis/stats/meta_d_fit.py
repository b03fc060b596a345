"""The meta-d′ likelihood (Maniscalco and Lau 2012), maximised for many count tables in one Newton iteration.

Measured from the type 1 criterion, the evidence for each stimulus has the mean ±meta-d′/2 − meta-d′ × c/d′.
Given a response, the rating is then an ordinal probit, cut off at that criterion. Each confidence criterion
touches only its neighbours and meta-d′, so a step solves a tridiagonal system and one scalar equation.

Arrays are laid out as [rating, response, stimulus, table], with the lowest confidence first.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, ndtri

from yoked.analysis.stats.estimates import Floats, ratio
from yoked.analysis.stats.first_order import sensitivity
from yoked.core.errors import InputError

MAX_META_D = 10
"""A likelihood that still rises here has no usable peak."""
_FAR = 1e3
_CELLS_AT_ONCE = 24_000  # so that the working arrays stay in the processor's cache


@dataclass(frozen=True)
class MetaDFit:
    """One entry for each table. meta_d and m_ratio are NaN where the likelihood has no peak.

    Attributes
    ----------
    d_prime
        z(H) − z(F), after padding.
    criterion
        −(z(H) + z(F)) / 2, after padding.
    meta_d
        By maximum likelihood.
    m_ratio
        meta-d′ / d′.
    log_likelihood
        Of the ratings, given the stimuli and responses, at the peak.
    """

    d_prime: Floats
    criterion: Floats
    meta_d: Floats
    m_ratio: Floats
    log_likelihood: Floats


def fit_meta_d(nr_s1: ArrayLike, nr_s2: ArrayLike, *, padding: float | None = None) -> MetaDFit:
    """Fit meta-d′ (Maniscalco and Lau 2012) to tables of counts, with no judgement of whether the data can bear it.

    Parameters
    ----------
    nr_s1
        The counts when S1 was shown: response S1 from high to low confidence, then response S2 from low to high. One
        table, or one a row.
    nr_s2
        The same when S2 was shown.
    padding
        Added to each cell of the table. By default 1 / (2 × ratings).

    Returns
    -------
    MetaDFit
        Arrays with an entry for each table.

    Examples
    --------
    >>> from yoked import stats
    >>> fit = stats.fit_meta_d([50, 20, 10, 4], [5, 12, 25, 40])
    >>> fit.meta_d.shape
    (1,)
    """
    try:
        first, second = (np.atleast_2d(np.asarray(counts, dtype=float)) for counts in (nr_s1, nr_s2))
    except (TypeError, ValueError) as error:
        raise InputError(f"nr_s1, nr_s2: expected counts, as many in each row ({error})") from None
    if first.shape != second.shape or first.ndim != 2 or first.shape[1] % 2 or first.shape[1] < 4:
        found = f"{first.shape} and {second.shape}"
        raise InputError(f"nr_s1, nr_s2: found the shapes {found}; expected 2 × ratings counts in each, 4 or more")
    tables = np.stack([first, second], axis=1) + (1 / first.shape[1] if padding is None else padding)
    if not (np.isfinite(tables) & (tables >= 0)).all():
        raise InputError("nr_s1, nr_s2, padding: expected counts of 0 or more")
    d_prime, criterion, _ = sensitivity(tables.reshape(len(tables), 2, 2, -1).sum(-1))
    with np.errstate(all="ignore"):
        meta_d, likelihood = maximise(tables, criterion / d_prime, d_prime)
    return MetaDFit(d_prime, criterion, meta_d, ratio(meta_d, d_prime), likelihood)


def maximise(tables: Floats, relative_c: Floats, start: Floats, *, fixed: bool = False) -> tuple[Floats, Floats]:
    """meta-d′ and the log likelihood.

    `tables` is [table, stimulus, cell]. With `fixed`, meta-d′ stays at `start` and only the criteria move.
    """
    ratings, size = tables.shape[2] // 2, max(_CELLS_AT_ONCE // (2 * tables.shape[2]), 1)
    results = [np.zeros((2, 0))]
    for part in (slice(first, first + size) for first in range(0, len(tables), size)):
        cells = tables[part].T
        counts = np.stack([cells[ratings - 1 :: -1], cells[ratings:]], axis=1)
        lean = np.array([-0.5, 0.5])[:, None] - relative_c[part]
        with np.errstate(all="ignore"):
            results.append(_newton(counts, np.stack([-lean, lean]), start[part].copy(), fixed))
    meta_d, likelihood = np.concatenate(results, axis=1)
    return meta_d, likelihood


def _newton(counts: Floats, lean: Floats, meta_d: Floats, fixed: bool) -> Floats:
    # A rating that was never given has no width. Moved to the end, it needs no criterion.
    used = counts.sum(2) > 0
    if not used.all():
        counts = np.take_along_axis(counts, np.argsort(~used, axis=0, kind="stable")[:, :, None], axis=0)
        used = counts.sum(2) > 0
    tail = np.cumsum(counts.sum(2)[::-1], axis=0)[::-1]
    centre = np.nan_to_num((counts.sum(0) * lean).sum(1) / tail[0]) * meta_d
    criteria = np.where(used, centre - ndtri(ndtr(centre) * tail / tail[0]), _FAR)
    criteria[0] = 0

    result = np.full((2, len(meta_d)), np.nan)
    index, best, length = np.arange(len(meta_d)), np.full(len(meta_d), -np.inf), np.zeros(len(meta_d))
    step_d, step_c = np.zeros_like(meta_d), np.zeros_like(criteria)
    for _ in range(100):
        tried_d, tried_c = meta_d + length * step_d, criteria + length * step_c
        likelihood, next_d, next_c, gain = _step(counts, used, lean, tried_d, tried_c, fixed)
        better = (likelihood >= best - 1e-9) & np.isfinite(gain)
        done = better & (gain < 1e-6) & (np.abs(next_d) < 1e-3)
        result[:, index[done]] = np.stack([tried_d + next_d, likelihood + gain / 2])[:, done]

        meta_d, criteria = np.where(better, tried_d, meta_d), np.where(better, tried_c, criteria)
        step_d, step_c = np.where(better, next_d, step_d), np.where(better, next_c, step_c)
        best = np.where(better, likelihood, best)
        # No step may close more than 90% of the gap between two criteria.
        closing = np.where(used[1:], -np.diff(step_c, axis=0) / np.diff(criteria, axis=0), 0).max(axis=(0, 1))
        length = np.where(better, 0.9 / np.maximum(closing, 0.9), length / 2)

        going = ~done & (length > 1e-6) & (fixed | (np.abs(meta_d) < MAX_META_D))
        if not going.any():
            break
        if not going.all():
            state = (counts, used, lean, meta_d, criteria, step_d, step_c, best, length, index)
            counts, used, lean, meta_d, criteria, step_d, step_c, best, length, index = (
                np.compress(going, array, axis=-1) for array in state
            )
    return result


def _step(
    counts: Floats, used: NDArray[np.bool_], lean: Floats, meta_d: Floats, criteria: Floats, fixed: bool
) -> tuple[Floats, Floats, Floats, Floats]:
    """The log likelihood, Newton's step in meta-d′ and in the criteria, and twice the gain that it promises."""
    z = criteria[:, :, None] - lean * meta_d
    tail = ndtr(-np.abs(z))
    above = np.where(z > 0, tail, 1 - tail)
    p = above.copy()
    p[:-1] = np.where(z[1:] < 0, tail[1:] - tail[:-1], above[:-1] - above[1:])
    p = np.where(counts > 0, p, 1)
    total, density = counts.sum(0), np.exp(-0.5 * z * z) * (2 * np.pi) ** -0.5
    likelihood = (counts * np.log(p)).sum((0, 1, 2)) - (total * np.log(above[0])).sum((0, 1))

    # Derivatives by each z: `slope`, `own` (second), and `next_to` (mixed, with the one above).
    lower, upper, cut = density / p, density[1:] / p[:-1], density[0] / above[0]
    from_lower, from_upper = counts * lower, counts[:-1] * upper
    slope, own = -from_lower, -from_lower * lower
    slope[1:] += from_upper
    slope[0] += total * cut
    own[1:] -= from_upper * upper
    own[0] += total * cut * cut
    own -= z * slope
    next_to = from_lower[:-1] * upper
    shift = own.copy()
    shift[1:] += next_to
    shift[:-1] += next_to

    by_criteria, mixed = slope[1:].sum(2), -(shift[1:] * lean).sum(2)
    alone, coupled = _solve(np.where(used[1:], -own[1:].sum(2), 1), -next_to[1:].sum(2), np.stack([by_criteria, mixed]))
    gain, step_d = (by_criteria * alone).sum((0, 1)), np.zeros_like(meta_d)
    if not fixed:
        rise = (mixed * alone).sum((0, 1)) - (slope.sum(0) * lean).sum((0, 1))
        curve = np.abs((shift.sum(0) * lean * lean).sum((0, 1)) + (mixed * coupled).sum((0, 1)))
        reach = 1 / np.abs(lean).max(axis=(0, 1))  # moves no mean by more than one SD
        step_d = np.where(curve > 1e-9, np.clip(rise / curve, -reach, reach), np.nan)
        gain += rise * step_d
    step_c = np.zeros_like(criteria)
    step_c[1:] = alone + coupled * step_d
    return likelihood, step_d, step_c, gain


def _solve(diagonal: Floats, beside: Floats, right: Floats) -> Floats:
    """Thomas's algorithm for symmetric tridiagonal systems that run along the first axis of `diagonal`."""
    for k in range(1, len(diagonal)):
        factor = beside[k - 1] / diagonal[k - 1]
        diagonal[k] -= factor * beside[k - 1]
        right[:, k] -= factor * right[:, k - 1]
    right[:, -1] /= diagonal[-1]
    for k in reversed(range(len(diagonal) - 1)):
        right[:, k] = (right[:, k] - beside[k] * right[:, k + 1]) / diagonal[k]
    return right
