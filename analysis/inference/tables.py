"""Arms' estimates side by side: as a table on the page, as a tidy file, and as the panels of a figure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.published import Source, figures
from yoked.analysis.report.charts import PUBLISHED, Dots, Panel, Series, Strip
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, as_row, notes_of, number, shown
from yoked.analysis.stats.reasons import Note, Reason

_MOST_COLUMNS, _MOST_MEASURES = 6, 7
_PARTIAL = (Reason.SESSIONS_LEFT_OUT, Reason.SESSIONS_CORRECTED, Reason.RATERS_LEFT_OUT, Reason.FROM_ALL_TRIALS)


def cell(estimate: Estimate | None, spec: str = ".2f", reference: float | None = None) -> str:
    if estimate is None:
        return ""
    # The section on data quality says once which intervals are rough.
    notes = "; ".join(str(note) for note in notes_of(estimate) if note.reason is not Reason.ROUGH)
    return "\n".join(filter(None, [shown(estimate, spec, reference or 0) if estimate else "–", notes]))


def partial(estimate: Estimate) -> list[Note]:
    """Its notes on sessions that had no value."""
    return [note for note in notes_of(estimate) if note.reason in _PARTIAL]


def stated(estimate: Estimate, spec: str = ".2f", reference: float | None = None) -> str:
    """For a sentence, with a word on the sessions that had no value, and on ratings that can bear little."""
    notes = [note.brief for note in notes_of(estimate) if note.reason in (*_PARTIAL, Reason.TWO_RATINGS)]
    return shown(estimate, spec, reference or 0) + "".join(f" ({note})" for note in notes if estimate)


@dataclass(frozen=True)
class MeasureTable:
    """Each estimate belongs to an arm, a measure and a case, such as a task."""

    case: str = "task"
    """What the cases are. In a saved table their column is `task` or, for anything else, `case`."""
    found: Mapping[tuple[Arm, str, Measure], Estimate] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.found)

    def published(self, case: str, measure: Measure) -> list[tuple[Source, float]]:
        """Figures from papers on the protocols of the arms that have this result."""
        protocols = dict.fromkeys(arm.traits["protocol"] for arm in self.arms if (arm, case, measure) in self.found)
        return list(dict(found for name in protocols for found in figures(name, case, measure.name)).items())

    def published_dots(self, case: str, measure: Measure) -> list[Dots]:
        return [Dots(source.label, PUBLISHED, Estimate(value)) for source, value in self.published(case, measure)]

    def get(self, arm: Arm, case: str, measure: Measure) -> Estimate:
        return self.found.get((arm, case, measure), Estimate())

    def only(self, measures: Sequence[Measure]) -> "MeasureTable":
        return MeasureTable(self.case, {key: value for key, value in self.found.items() if key[2] in measures})

    @cached_property
    def arms(self) -> list[Arm]:
        return sorted({arm for arm, _, _ in self.found}, key=lambda arm: arm.number)

    def frame(self) -> pd.DataFrame:
        case_column = "task" if self.case == "task" else "case"
        rows = [
            {**arm.head(), "arm": arm.name, case_column: case or None, "measure": measure.name, **as_row(estimate)}
            for (arm, case, measure), estimate in self.found.items()
        ]
        names = ["protocol", "adapter", "condition", "arm", case_column, "measure", *as_row(Estimate())]
        return pd.DataFrame(rows, columns=names)

    def report(self, section: Section, title: str, file: str = "", *, fold_over: int = 30) -> None:
        """Show the table in `section`, and save it as `file`."""
        arms, cases = self.arms, list(dict.fromkeys(case for _, case, _ in self.found))
        lines = sorted(dict.fromkeys(key[1:] for key in self.found), key=lambda line: cases.index(line[0]))
        beside = {line: dict(self.published(*line)) for line in lines}
        sources = list(dict.fromkeys(source for found in beside.values() for source in found))
        table = [[self.case, "measure", *(arm.name for arm in arms), *(source.label for source in sources)]]
        for (case, measure), theirs in beside.items():
            own = [cell(self.found.get((arm, case, measure)), measure.spec, measure.reference) for arm in arms]
            published = [number(theirs[source], measure.spec) if source in theirs else "" for source in sources]
            table.append([case, measure.label, *own, *published])
        header, *rows = table if any(cases) else [row[1:] for row in table]
        if len(arms) <= _MOST_COLUMNS:
            section.show(title, header, rows, fold_over=fold_over)
        elif any(self.found.values()):
            measures = list(dict.fromkeys(measure for _, measure in lines))
            for start in range(0, len(measures), _MOST_MEASURES):  # a wider table would not fit on paper
                some = [line for line in lines if line[1] in measures[start : start + _MOST_MEASURES]]
                section.show(title + " (continued)" * bool(start), *self._by_arm(some), fold_over=fold_over)
        else:
            reasons = dict.fromkeys(estimate.note for estimate in self.found.values() if estimate.note)
            section.note(f"{title}: no arm has a value ({'; '.join(reasons)}).")
            sources = []
        for source in sources:
            section.note(f"{source.label}: {source.credit}")
        if file and self.found:
            section.tables[file] = self.frame()

    def _by_arm(self, lines: Sequence[tuple[str, Measure]]) -> tuple[list[str], list[list[str]]]:
        """The table with a row for each arm and case, since so many arms would not fit side by side."""
        cases, measures = dict.fromkeys(case for case, _ in lines), dict.fromkeys(measure for _, measure in lines)
        table = [["arm", self.case, *(measure.label for measure in measures)]]
        for case in cases:
            for arm in self.arms:
                cells = [cell(self.found.get((arm, case, m)), m.spec, m.reference) for m in measures]
                table += [[arm.name, case, *cells]] if any(cells) else []
            published = {measure: dict(self.published(case, measure)) for measure in measures}
            for source in dict.fromkeys(source for found in published.values() for source in found):
                cells = [number(found[source], m.spec) if source in found else "" for m, found in published.items()]
                table.append([source.label, case, *cells])
        header, *rows = table if any(cases) else [[row[0], *row[2:]] for row in table]
        return header, rows

    def series(self, measure: Measure, cases: Sequence[str] | None = None) -> Iterator[Series]:
        """The measure over the cases, for each arm."""
        every = list(dict.fromkeys(case for _, case, one in self.found if one == measure)) if cases is None else cases
        for arm in self.arms:
            if own := [case for case in every if self.get(arm, case, measure)]:
                yield Series(arm.name, arm.colour, own, [self.get(arm, case, measure) for case in own], "points")
        papers: dict[Source, dict[str, float]] = {}
        for case in cases or dict.fromkeys(case for _, case, _ in self.found):
            for source, value in self.published(case, measure):
                papers.setdefault(source, {})[case] = value
        yield from (
            Series(s.label, PUBLISHED, list(found), list(found.values()), "points") for s, found in papers.items()
        )

    def panel(self, measure: Measure, x_label: str = "", cases: Sequence[str] | None = None) -> Panel:
        series = list(self.series(measure, cases))
        return Panel(measure.label, x_label, "", series, measure.reference, percent=measure.percent)

    def strip(self, measure: Measure, case: str = "", title: str = "") -> Strip:
        rows = [Dots(arm.name, arm.colour, self.get(arm, case, measure)) for arm in self.arms]
        return Strip(
            title or measure.label, rows + self.published_dots(case, measure), measure.reference, measure.percent
        )
