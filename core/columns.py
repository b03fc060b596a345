"""A column of a table, as the stimulus or step that fills it declares it."""

import math
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np

Value = str | int | float | bool | None
ColumnType = Literal["text", "int", "float", "bool"]


@dataclass(frozen=True)
class Column:
    """A column of the log, as the stimulus or step that fills it declares it.

    Parameters
    ----------
    name
        Without the prefix `stim_`, or the name of the step.
    type
        `text`, `int`, `float` or `bool`.
    help
        A sentence for the data dictionary.
    """

    name: str
    type: ColumnType
    help: str = ""


def plain(value: Any) -> Value:
    """A value as a log can hold it. A user's kind may give NumPy's numbers, or NaN for none."""
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else cast("Value", value)


def number_text(number: float) -> str:
    """The shortest text that reads back as `number`, with no ".0"."""
    return repr(float(number) + 0.0).removesuffix(".0")
