"""Turns what a caller passes into clean arrays, and says when there is too little of it."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from yoked.analysis.stats.estimates import Estimate, Floats, Integers, noted
from yoked.analysis.stats.reasons import Note, Reason
from yoked.core.errors import InputError, quote

Values = Collection[Any]
"""A list, an array or a column of a data frame. Missing entries are left out."""
MIN_TRIALS = 20
MIN_CASES = 5
"""The fewest errors, right answers, uses of the rarer response or of other ratings that a measure may rest on."""
FEW_TRIALS = 100


def complete(**columns: Values) -> list[NDArray[Any]]:
    """The columns, less the rows in which any is missing."""
    arrays = [np.asarray(column, dtype=None if hasattr(column, "dtype") else object) for column in columns.values()]
    if any(array.ndim != 1 or len(array) != len(arrays[0]) for array in arrays):
        found = ", ".join(f"{name} {array.shape}" for name, array in zip(columns, arrays, strict=True))
        raise InputError(f"Expected one value a trial in each argument, but found the shapes: {found}")
    whole = ~np.logical_or.reduce([pd.isna(array) for array in arrays])
    return [array[whole] for array in arrays]


def with_levels(level: Values | None, **columns: Values) -> list[NDArray[Any]]:
    """`complete` for the columns, and then their levels. A trial with no level stays, and has NaN."""
    if level is None:
        found = complete(**columns)
        return [*found, np.full(len(found[0]), np.nan)]
    given = np.asarray(level, dtype=object)
    is_missing = pd.isna(given)
    *found, levels, is_missing = complete(**columns, level=np.where(is_missing, 0, given), its_gaps=is_missing)
    return [*found, np.where(is_missing, np.nan, numbers("level", levels))]


def numbers(name: str, values: NDArray[Any], limits: tuple[float, float] = (-1e100, 1e100)) -> Floats:
    try:
        result = values.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: expected numbers ({error})") from None
    if len(outside := result[(result < limits[0]) | (result > limits[1])]):
        raise InputError(f"{name}: found {quote(float(outside[0]))}; allowed is {limits[0]:g} to {limits[1]:g}")
    return result


def outcomes(name: str, values: NDArray[Any]) -> Integers:
    result = numbers(name, values, (0, 1))
    if len(between := result[result % 1 != 0]):
        raise InputError(f"{name}: found {quote(float(between[0]))}; expected 0 or 1")
    return result.astype(np.intp)


def two_options(stimulus: NDArray[Any], response: NDArray[Any]) -> tuple[Integers, Integers, Note | None]:
    """Both as 0 and 1, in the sorted order of the options, and what speaks against signal detection."""
    codes, options = pd.factorize(np.concatenate([stimulus.astype(object), response.astype(object)]), sort=True)
    shown, said = codes[: len(stimulus)], codes[len(stimulus) :]
    if len(options) > 2:
        return shown, said, Reason.DIFFERENT_OPTIONS(len(options))
    if len(np.unique(shown)) == 1:
        return shown, said, Reason.ONE_STIMULUS()
    return shown, said, Reason.ONE_RESPONSE() if len(np.unique(said)) == 1 else None


def too_few(n: int, min_trials: int) -> Note | None:
    return Reason.UNDER_MIN_TRIALS(n, min_trials) if n < max(min_trials, 1) else None


def no_contrast(correct: Integers, confidence: NDArray[Any]) -> Note | None:
    """Why confidence cannot be compared between right answers and errors, if it cannot."""
    if (errors := int((correct == 0).sum())) < MIN_CASES:
        return Reason.FEW_ERRORS(errors) if errors else Reason.NO_ERRORS()
    if (hits := int(correct.sum())) < MIN_CASES:
        return Reason.FEW_RIGHT_ANSWERS(hits) if hits else Reason.NO_RIGHT_ANSWERS()
    return no_spread(confidence)


def no_spread(confidence: NDArray[Any]) -> Note | None:
    others = len(confidence) - np.unique(confidence, return_counts=True)[1].max(initial=0)
    return None if others >= MIN_CASES else Reason.ALMOST_ONE_RATING() if others else Reason.ONE_RATING()


def flagged(estimate: Estimate) -> Estimate:
    return noted(estimate, Reason.ROUGH()) if estimate.bounded and estimate.n < FEW_TRIALS else estimate


def cases_of(*columns: NDArray[Any]) -> tuple[list[Floats], Integers]:
    """The distinct rows, by column and sorted, and the number of each trial's."""
    rows, cases = np.unique(np.column_stack(columns), axis=0, return_inverse=True)
    return list(rows.T), cases.ravel()


def is_log_spaced(levels: Floats) -> bool:
    """Whether the levels above 0 span a factor of 4, and their middle one lies nearer the geometric middle."""
    distinct = np.unique(levels[levels > 0])
    if len(distinct) < 3 or levels.min() < 0 or distinct[-1] < 4 * distinct[0]:
        return False
    middle, ends = np.median(distinct), distinct[[0, -1]]
    return bool(abs(middle - np.sqrt(ends.prod())) < abs(middle - ends.mean()))


def from_middle(level: ArrayLike, middle: float, log: bool) -> Floats:
    """How far each level lies from a curve's middle, on the axis that it was fitted on."""
    levels = np.asarray(level, dtype=float)
    return np.asarray(np.log(np.maximum(levels / middle, 1e-300)) if log else levels - middle)
