"""What the readers of tables hand over: rows of text cells, and the limits that they share."""

import re
from collections.abc import Iterator
from typing import Self

MAX_CELLS = 50_000_000
MAX_CELL_CHARACTERS = 131_072  # the csv module's own, which can be changed only for the whole process
MAX_UNPACKED_BYTES = 200_000_000
SPACE = " "
"""A cell of one space. jsPsych writes it for the space bar, and SPSS for no value."""
Rows = Iterator[tuple[int, list[str]]]
"""Rows with their numbers. Empty ones may be left out."""


class Unreadable(str):
    """Stands for a cell that has no text. It is a fault only in a column that is used."""

    reason: str

    @classmethod
    def because(cls, reason: str) -> Self:
        cell = cls("(unreadable)")
        cell.reason = reason
        return cell


def cell_text(text: str, place: str) -> str:
    """Text from a file that stores each cell apart, as a CSV file would have given it."""
    if len(text) > MAX_CELL_CHARACTERS:
        return Unreadable.because(f"{place}: the cell is longer than the limit of {MAX_CELL_CHARACTERS:,} characters")
    return text if text == SPACE else text.strip()


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.casefold()).strip("_")


def read_number(cell: str) -> float | None:
    """A number with a decimal point or comma. None if it is none, or could be a thousands group."""
    text = cell.replace("−", "-")
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", text):
        return None
    if re.fullmatch(r"[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?", text):
        return float(text.replace(",", "."))
    return None
