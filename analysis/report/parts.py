"""What a report is made of. Nothing here is markup, so that text stays text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib.metadata import version
from typing import Any, ClassVar, Literal

import pandas as pd
from pydantic import Field

from yoked.analysis.data.shown import Shown
from yoked.analysis.report.charts import Among, Panel, Strip, as_rows, as_small_panels
from yoked.core.records import Record
from yoked.core.spec import FORMAT

MOST_PANELS, MOST_SMALL_PANELS = 12, 96
MOST_ROWS = 1000
"""Of one table on the page."""


def slug(title: str) -> str:
    """For an anchor or the name of a file."""
    return re.sub(r"[^a-z0-9]+", "-", title.lower().replace("'", "")).strip("-")


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str
    style: Literal["plain", "warning", "method", "note", "heading"] = "plain"
    """A question's `method` also goes into the methods text, and a `note` is about the page alone."""


@dataclass(frozen=True, eq=False)
class Grid:
    """A table as it is shown. What follows a line break in a cell is a note on it."""

    kind: ClassVar[str] = "grid"
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: bool = False
    notes: str = ""
    """What its marks mean."""
    export: bool = False
    """Whether it also comes as LaTeX and for Word, even if its section is folded."""


@dataclass(frozen=True)
class Chart:
    kind: ClassVar[str] = "chart"
    name: str
    caption: str
    panels: Sequence[Panel | Strip] | Sequence[Among]
    of_findings: bool = False
    """Whether it is always saved for a paper."""


@dataclass(frozen=True)
class Example:
    """A trial's stimulus, with a few lines about it."""

    shown: Shown
    lines: Sequence[str]
    transcripts: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    """By the name of each model: its session and its trial."""


@dataclass(frozen=True)
class Examples:
    kind: ClassVar[str] = "examples"
    caption: str
    each: Sequence[Example]


Part = Text | Grid | Chart | Examples


class Place(Enum):
    """Where a section stands on the page. It follows from the design, and never from a result."""

    QUESTION = auto()
    """Its first figure and its warnings are open, and the rest is folded."""
    OPEN = auto()
    FOLDED = auto()


@dataclass
class Section:
    title: str
    parts: list[Part] = field(default_factory=list)
    """With none, the section is absent from the page. Its tables are still saved."""
    place: Place = Place.FOLDED
    question: str = ""
    """What it answers, if that is a protocol's own question."""
    leading: list[str] = field(default_factory=list)
    """Sentences that open the findings, on the first screen and in print."""
    lead: Chart | None = None
    """The first screen's figure, where the `leading` sentences come first."""
    cautions: list[str] = field(default_factory=list)
    """What could overturn a primary finding, for the first screen."""
    findings: list[str] = field(default_factory=list)
    """Warnings and descriptions for `Analysis.findings`. None is a verdict."""
    verdicts: list[str] = field(default_factory=list)
    """From the table of claims. They are never left out for length."""
    routine: list[str] = field(default_factory=list)
    """Sentences that every arm gets, whatever it did."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Each is saved as a CSV file of its name."""

    @classmethod
    def asking(cls, title: str, question: str = "") -> "Section":
        return cls(title, place=Place.QUESTION, question=question)

    @property
    def anchor(self) -> str:
        return slug(self.title)

    def say(self, text: str) -> None:
        self.parts.append(Text(text))

    def warn(self, text: str) -> None:
        self.parts.append(Text(text, "warning"))

    def caution(self, text: str) -> None:
        self.cautions.append(text)
        self.findings.append(text)

    def method(self, text: str) -> None:
        self.parts.append(Text(text, "method"))

    def note(self, text: str) -> None:
        self.parts.append(Text(text, "note"))

    def show(
        self,
        title: str,
        header: Sequence[str],
        rows: Iterable[Sequence[object]],
        *,
        fold_over: int = 24,
        notes: str = "",
        export: bool = False,
    ) -> None:
        cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
        for row in cells:
            row += [""] * (len(header) - len(row))
        if cells:
            self.parts.append(Grid(title, header, cells, len(cells) > fold_over, notes, export))

    def chart(self, name: str, caption: str, panels: Iterable[Panel | Strip]) -> None:
        """Panels with nothing in them are left out, and so is a chart of none. Many arms are not overlaid."""
        drawn = [panel for panel in panels if panel]
        plots = [panel for panel in drawn if isinstance(panel, Panel)]
        if not any(panel.crowded for panel in plots):
            self._add_chart(name, caption, drawn, MOST_PANELS)
            return
        before, room = len(self.parts), MOST_SMALL_PANELS
        rows = [strip for panel in plots if panel.categories for strip in as_rows(panel) if strip]
        self._add_chart(name, caption, [*(panel for panel in drawn if isinstance(panel, Strip)), *rows], MOST_PANELS)
        for panel in (panel for panel in plots if not panel.categories):
            small = [each for each in as_small_panels(panel) if each]
            made = len(self.parts) - before
            if made and len(small) > room:
                self.note(f"“{panel.title}” is not drawn, since the figure has too many panels.")
                continue
            words = f"{panel.title}: a panel for each arm, with any people in black. {caption}"
            self._add_chart(f"{name}-{made + 1}" if made else name, words, small, room)
            room -= len(small)

    def _add_chart(self, name: str, caption: str, panels: Sequence[Panel | Strip], most: int) -> None:
        if len(panels) > most:
            caption += f" The first {most} of {len(panels)} panels are drawn; the tables hold all."
        if panels:
            self.parts.append(Chart(name, caption, panels[:most]))


@dataclass(frozen=True)
class Summary:
    """The first screen."""

    asked: str = ""
    who: str = ""
    cautions: Sequence[str] = ()
    more_cautions: Sequence[str] = ()
    """Those for which it has no room, and which are folded."""
    findings: Sequence[str] = ()
    rule: str = ""
    """How the findings were judged."""
    stimulus: Example | None = None
    chart: Chart | None = None


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("yoked", "numpy", "scipy", "pandas", "statsmodels")}


class AnalysisRecord(Record):
    """analysis.json: what a report was made from, and the files that belong to it."""

    format: int = FORMAT
    plan: dict[str, Any] | None = None
    """With every default filled in. A neurofeedback run has none."""
    plan_sha256: str | None = None
    versions: dict[str, str] = Field(default_factory=library_versions)
    arms: dict[str, list[str]]
    """The sessions of each."""
    files: tuple[str, ...] = ()


@dataclass(frozen=True)
class Page:
    title: str
    summary: Summary
    sections: Sequence[Section]
    record: AnalysisRecord
    mark: str = ""
    """Written on every figure."""
    methods: Sequence[Text] = ()
    """For a paper."""

    @property
    def charts(self) -> dict[str, Chart]:
        parts = (self.summary.chart, *(part for section in self.sections for part in section.parts))
        return {part.name: part for part in parts if isinstance(part, Chart)}

    @property
    def for_paper(self) -> list[Chart]:
        """The first figure, and every other of findings."""
        first = [self.summary.chart] if self.summary.chart else []
        others = (chart for chart in self.charts.values() if chart.of_findings)
        return [*first, *(chart for chart in others if not any(chart.panels is one.panels for one in first))]

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        return {name: table for section in self.sections for name, table in section.tables.items()}
