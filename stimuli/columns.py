"""A column of a table, as the stimulus or step that fills it declares it."""

from dataclasses import dataclass
from typing import Literal

Value = str | int | float | bool | None
ColumnType = Literal["text", "int", "float", "bool"]


@dataclass(frozen=True)
class Column:
    name: str
    type: ColumnType
    help: str = ""


def number_text(number: float) -> str:
    """The shortest text that reads back as `number`, with no ".0"."""
    return repr(float(number) + 0.0).removesuffix(".0")
