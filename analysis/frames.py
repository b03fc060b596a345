"""Between data frames with missing values, plain arrays and CSV."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from yoked.engine import tables
from yoked.engine.step import Row
from yoked.stimuli.columns import Column, ColumnType

Mask = NDArray[np.bool_]
_TYPES: dict[str, ColumnType] = {
    "boolean": "bool",
    "integer": "int",
    "floating": "float",
    "mixed-integer-float": "float",
}


def floats(column: "pd.Series[Any]") -> NDArray[np.float64]:
    """With NaN for what is missing."""
    return column.to_numpy(float, na_value=np.nan)


def texts(column: "pd.Series[Any]") -> NDArray[Any]:
    """With None for what is missing."""
    return np.where(column.isna(), np.array(None), column.to_numpy(object))


def equals(column: "pd.Series[Any]", value: object) -> Mask:
    """False for what is missing."""
    return (column == value).to_numpy(bool, na_value=False)


def succeeded(trials: pd.DataFrame) -> NDArray[np.float64]:
    """`correct`, with running out of time as a failure, as it is where success was predicted or staked."""
    return np.where(equals(trials["status"], "timeout"), 0, floats(trials["correct"]))


def before_first(trials: pd.DataFrame, marked: ArrayLike) -> Mask:
    """The trials of the blocks before each session's first marked one."""
    first = (
        trials["block"].where(pd.Series(np.asarray(marked), trials.index)).groupby(trials["session"]).transform("min")
    )
    return equals(trials["block"] < first, True)


def has(frame: pd.DataFrame, *names: str) -> bool:
    """Whether some row has a value in each of these columns."""
    return all(name in frame for name in names) and bool(frame[list(names)].notna().all(axis=1).any())


def rows(frame: pd.DataFrame, names: Sequence[str] | None = None) -> list[Row]:
    """With None for what is missing."""
    names = list(frame.columns) if names is None else names
    columns = [texts(frame[name]).tolist() for name in names]
    return [dict(zip(names, values, strict=True)) for values in zip(*columns, strict=True)]


def as_csv(frame: pd.DataFrame) -> bytes:
    """In the form of the trial log, with numbers at ten digits."""
    columns = [Column(name, _TYPES.get(pd.api.types.infer_dtype(frame[name]), "text")) for name in frame.columns]
    format = tables.Format(columns, {})
    lines = (
        format.line({name: float(f"{cell:.10g}") if isinstance(cell, float) else cell for name, cell in row.items()})
        for row in rows(frame)
    )
    return tables.header(columns) + b"".join(lines)
