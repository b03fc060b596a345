"""What a section of the report is made of. Nothing here is markup, so that text stays text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal

import pandas as pd

from yoked.analysis.report.charts import Panel, Strip

MOST_PANELS = 12


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str
    style: Literal["plain", "warning", "method"] = "plain"


@dataclass(frozen=True)
class Grid:
    """A table as it is shown. What follows a line break in a cell is a note on it."""

    kind: ClassVar[str] = "grid"
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: bool = False


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"
    name: str
    caption: str
    panels: Sequence[Panel | Strip]


@dataclass
class Section:
    title: str
    parts: list[Text | Grid | Chart] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    """Warnings and descriptions for the summary near the top of the report. None is a verdict."""
    verdicts: list[str] = field(default_factory=list)
    """From the table of claims. They are never left out for length."""
    routine: list[str] = field(default_factory=list)
    """Sentences that every arm gets, whatever it did. The summary folds them away if they are many."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Each is saved as a CSV file of its name."""

    @property
    def anchor(self) -> str:
        return re.sub(r"[^a-z0-9]+", "-", self.title.lower()).strip("-")

    def say(self, text: str) -> None:
        self.parts.append(Text(text))

    def warn(self, text: str) -> None:
        self.parts.append(Text(text, "warning"))

    def method(self, text: str) -> None:
        self.parts.append(Text(text, "method"))

    def show(self, title: str, header: Sequence[str], rows: Iterable[Sequence[object]], *, fold_over: int = 24) -> None:
        cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
        if cells:
            self.parts.append(Grid(title, header, cells, len(cells) > fold_over))

    def chart(self, name: str, caption: str, panels: Iterable[Panel | Strip]) -> None:
        """Panels with nothing in them are left out, and so is a chart of none."""
        drawn = [panel for panel in panels if panel]
        if len(drawn) > MOST_PANELS:
            caption += f" The first {MOST_PANELS} of {len(drawn)} panels are drawn; the tables hold all."
        if drawn:
            self.parts.append(Chart(name, caption, drawn[:MOST_PANELS]))
