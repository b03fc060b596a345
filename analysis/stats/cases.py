"""Turns what a caller passes into clean arrays, and says when there is too little of it."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.stats.estimates import Estimate, Floats, Integers, noted
from yoked.core.errors import InputError, quote

Values = Collection[Any]
"""A list, an array or a column of a data frame. Missing entries are left out."""
MIN_TRIALS = 20
MIN_CASES = 5
"""The fewest errors, right answers, uses of the rarer response or of other ratings that a measure may rest on."""
FEW_TRIALS = 100
FEW = f"intervals from under {FEW_TRIALS} trials are rough"


def complete(**columns: Values) -> list[NDArray[Any]]:
    """The columns, less the rows in which any is missing."""
    arrays = [np.asarray(column, dtype=None if hasattr(column, "dtype") else object) for column in columns.values()]
    if any(array.ndim != 1 or len(array) != len(arrays[0]) for array in arrays):
        found = ", ".join(f"{name} {array.shape}" for name, array in zip(columns, arrays, strict=True))
        raise InputError(f"Expected one value a trial in each argument, but found the shapes: {found}")
    whole = ~np.logical_or.reduce([pd.isna(array) for array in arrays])
    return [array[whole] for array in arrays]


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


def two_options(stimulus: NDArray[Any], response: NDArray[Any]) -> tuple[Integers, Integers, str]:
    """Both as 0 and 1, in the sorted order of the options, and what speaks against signal detection."""
    codes, options = pd.factorize(np.concatenate([stimulus.astype(object), response.astype(object)]), sort=True)
    shown, said = codes[: len(stimulus)], codes[len(stimulus) :]
    if len(options) > 2:
        return shown, said, f"{len(options)} different options, where signal detection needs the same two"
    if len(np.unique(shown)) == 1:
        return shown, said, "the right answer was always the same"
    return shown, said, "one response throughout" if len(np.unique(said)) == 1 else ""


def too_few(n: int, min_trials: int) -> str:
    return f"too few trials ({n}, under {min_trials})" if n < max(min_trials, 1) else ""


def no_contrast(correct: Integers, confidence: NDArray[Any]) -> str:
    """Why confidence cannot be compared between right answers and errors, if it cannot."""
    for count, what in ((int((correct == 0).sum()), "errors"), (int(correct.sum()), "right answers")):
        if count < MIN_CASES:
            return f"too few {what} ({count})" if count else f"no {what}"
    return no_spread(confidence)


def no_spread(confidence: NDArray[Any]) -> str:
    others = len(confidence) - np.unique(confidence, return_counts=True)[1].max(initial=0)
    return "" if others >= MIN_CASES else "one rating almost throughout" if others else "one rating throughout"


def flagged(estimate: Estimate) -> Estimate:
    return noted(estimate, FEW) if estimate.bounded and estimate.n < FEW_TRIALS else estimate


def kinds(*columns: NDArray[Any]) -> tuple[list[Floats], Integers]:
    """The distinct rows, by column and sorted, and how often each comes."""
    rows, counts = np.unique(np.column_stack(columns).astype(float), axis=0, return_counts=True)
    return list(rows.T), counts
