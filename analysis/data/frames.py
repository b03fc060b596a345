"""Between data frames with missing values, plain arrays and CSV."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.core.columns import Column, ColumnType, Value
from yoked.engine.steps.base import Row
from yoked.storage import tables

Mask = NDArray[np.bool_]
PAIRING = ["session", "trial", "imported_trial", "task", "stimulus_sha256", "yoke_match"]
"""The columns by which `beside_sources` joins trials."""
_TYPES: dict[str, ColumnType] = {
    "boolean": "bool",
    "integer": "int",
    "floating": "float",
    "mixed-integer-float": "float",
}


def floats(column: "pd.Series[Any]") -> NDArray[np.float64]:
    """With NaN for what is missing."""
    return column.to_numpy(float, na_value=np.nan)


def numeric(column: "pd.Series[Any]") -> NDArray[np.float64]:
    """Of a column of text, with NaN for what is no finite number."""
    numbers = floats(pd.to_numeric(column, errors="coerce"))
    return np.where(np.isfinite(numbers), numbers, np.nan)


def texts(column: "pd.Series[Any]") -> NDArray[Any]:
    """With None for what is missing."""
    return np.where(column.isna(), np.array(None), column.to_numpy(object))


def equals(column: "pd.Series[Any]", value: object) -> Mask:
    """False for what is missing."""
    return (column == value).to_numpy(bool, na_value=False)


def places(trials: pd.DataFrame) -> NDArray[np.float64]:
    """A number that a yoked trial shares with its source's: its own, or the one that it had in an import."""
    return floats(trials["imported_trial"].fillna(trials["trial"]))


def beside_sources(own: pd.DataFrame, theirs: pd.DataFrame, sources: Mapping[str, str]) -> pd.DataFrame:
    """The yoked trials that showed the very stimulus of their source's, whose columns end in `_source`."""
    own = own.assign(source=own["session"].map(sources), place=places(own))
    theirs = theirs.assign(source=theirs["session"], place=places(theirs))
    both = own.merge(theirs, on=["source", "place", "task"], suffixes=("", "_source"))
    ours, source = (both[name].fillna("") for name in ("stimulus_sha256", "stimulus_sha256_source"))
    return both[equals(ours == source, True) | equals(both["yoke_match"], "item")]


def succeeded(trials: pd.DataFrame, prefix: str = "") -> NDArray[np.float64]:
    """`correct`, with running out of time as a failure, as the engine counts it when it tells an accuracy.

    This is what a participant's prediction or estimate of success, or its acting on one, is compared with.
    """
    return np.where(equals(trials[f"{prefix}status"], "timeout"), 0, floats(trials[f"{prefix}correct"]))


def earlier_success(trials: pd.DataFrame, offered: Mask, domain: "pd.Series[Any]") -> "pd.Series[float]":
    """By session and domain, the share that succeeded in the blocks before the first with an `offered` trial."""
    first = trials["block"].where(offered).groupby(trials["session"]).transform("min")
    success = pd.Series(succeeded(trials), trials.index).where(equals(trials["block"] < first, True))
    return success.groupby([trials["session"], domain]).mean()


def as_response(trials: pd.DataFrame, step: str) -> pd.DataFrame:
    """With the columns of the step of this name in place of those of the task's own response."""
    if not step:
        return trials
    own = {name: trials[f"{step}_{name}"] for name in trials.columns if f"{step}_{name}" in trials}
    return trials.assign(**{"correct_response": None, "n_options": math.nan} | own)


def slope_along(unit: NDArray[np.float64], meaning: NDArray[np.float64]) -> float:
    """How much more the top of one scale means than its bottom. 0 if the ratings do not tell, as when all are equal."""
    known = np.isfinite(unit + meaning)
    unit, meaning = unit[known], meaning[known]
    if not known.any() or not np.ptp(unit):
        return 0.0
    return float((meaning[unit.argmax()] - meaning[unit.argmin()]) / np.ptp(unit))


def on_one_scale(unit: NDArray[np.float64], meaning: NDArray[np.float64]) -> bool:
    """Whether one straight line leads from each rating to what it means. A factor may change the scale by the trial."""
    offsets = (meaning - slope_along(unit, meaning) * unit)[np.isfinite(unit + meaning)]
    return not len(offsets) or bool(np.ptp(offsets) < 1e-3)


def rising(unit: NDArray[np.float64], probability: NDArray[np.float64]) -> NDArray[np.float64]:
    """Ratings from 0 to 1, turned round if their probabilities fall. On several scales, those stand for them."""
    if np.isfinite(probability[np.isfinite(unit)]).all() and not on_one_scale(unit, probability):
        return probability
    return 1 - unit if slope_along(unit, probability) < 0 else unit


def sureness(trials: pd.DataFrame) -> NDArray[np.float64]:
    """The ratings of one task, from unsure to sure: from 0 to 1 if the scale is known, and otherwise as given."""
    unit = floats(trials["confidence_unit"])
    return floats(trials["confidence"]) if np.isnan(unit).all() else rising(unit, floats(trials["confidence_p"]))


def has(frame: pd.DataFrame, *names: str) -> bool:
    """Whether some row has a value in each of these columns."""
    if not all(name in frame for name in names):
        return False
    return not np.logical_or.reduce([pd.isna(frame[name].array) for name in names]).all()


def rows(frame: pd.DataFrame, names: Sequence[str] | None = None) -> list[Row]:
    """With None for what is missing."""
    names = list(frame.columns) if names is None else names
    columns = [texts(frame[name]).tolist() for name in names]
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def csv_bytes(columns: Sequence[Column], cells: Mapping[str, Sequence[Value]], empty: str = "") -> bytes:
    """A table in the bytes of the trial log. Going by column, each distinct value is formatted once."""
    size = max(map(len, cells.values()), default=0)
    formatted = []
    for column in columns:
        values = cells.get(column.name) or [None] * size
        made = {value: tables.cell(value, column) or empty for value in set(values)}
        formatted.append(map(made.__getitem__, values))
    return tables.header(columns) + "".join(",".join(row) + "\n" for row in zip(*formatted, strict=True)).encode()


def column_of(frame: pd.DataFrame, name: str) -> Column:
    """With the type of its values."""
    return Column(name, _TYPES.get(pd.api.types.infer_dtype(frame[name]), "text"))


def as_csv(frame: pd.DataFrame) -> bytes:
    """With numbers at ten digits."""
    columns = [column_of(frame, name) for name in frame.columns]
    cells = {
        name: [float(f"{cell:.10g}") if isinstance(cell, float) else cell for cell in texts(frame[name]).tolist()]
        for name in frame.columns
    }
    return csv_bytes(columns, cells)
