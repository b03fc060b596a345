"""Collects a section's estimates, to save as one tidy table and to show with the arms side by side."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from yoked.analysis.arms import Arm
from yoked.analysis.published import Source, figures
from yoked.analysis.report.charts import PUBLISHED, Dots, Panel, Series, Strip
from yoked.analysis.report.parts import Section, counted, listed
from yoked.analysis.stats.estimates import ANY, CONSTANT, Estimate, number

UNIT = (0.0, 1.0)
SIGNED = (-1.0, 1.0)


@dataclass(frozen=True)
class Measure:
    name: str
    """In tables."""
    label: str
    """In the report."""
    spec: str = ".2f"
    limits: tuple[float, float] = ANY
    reference: float | None = None
    """The value of no effect, or of an ideal observer."""


Found = Iterator[tuple[str, Measure, Estimate]]
Probe = Callable[[Arm], Found]
"""Measures one arm, by case. It finds nothing in data that do not allow it."""


def cell(estimate: Estimate | None, spec: str = ".2f") -> str:
    if estimate is None:
        return ""
    return "\n".join(filter(None, [format(estimate, spec) if estimate else "–", estimate.note]))


@dataclass
class Results:
    """Each estimate belongs to an arm, a measure and a case, such as a task."""

    case: str = "task"
    """What the cases are. It names their column."""
    found: dict[tuple[Arm, str, Measure], Estimate] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.found)

    def add(self, arm: Arm, case: str, measure: Measure, estimate: Estimate) -> Estimate:
        self.found[arm, case, measure] = estimate = estimate.within(measure.limits)
        return estimate

    @classmethod
    def of(cls, arms: Sequence[Arm], probe: Probe, case: str = "task") -> "Results":
        results = cls(case)
        for arm in arms:
            for found in probe(arm):
                results.add(arm, *found)
        return results

    def published(self, case: str, measure: Measure) -> list[tuple[Source, float]]:
        """Figures from papers on the protocols of the arms that have this result."""
        protocols = dict.fromkeys(arm.traits["protocol"] for arm in self.arms if (arm, case, measure) in self.found)
        return list(dict(found for name in protocols for found in figures(name, case, measure.name)).items())

    def published_dots(self, case: str, measure: Measure) -> list[Dots]:
        return [Dots(source.label, PUBLISHED, Estimate(value)) for source, value in self.published(case, measure)]

    def get(self, arm: Arm, case: str, measure: Measure) -> Estimate:
        return self.found.get((arm, case, measure), Estimate())

    def only(self, measures: Sequence[Measure]) -> "Results":
        return Results(self.case, {key: value for key, value in self.found.items() if key[2] in measures})

    @property
    def arms(self) -> list[Arm]:
        return sorted({arm for arm, _, _ in self.found}, key=lambda arm: arm.number)

    def frame(self) -> pd.DataFrame:
        rows = [
            {**arm.head(), "arm": arm.name, self.case: case or None, "measure": measure.name, **estimate.row()}
            for (arm, case, measure), estimate in self.found.items()
        ]
        names = ["protocol", "adapter", "condition", "arm", self.case, "measure", *Estimate().row()]
        return pd.DataFrame(rows, columns=names)

    def report(self, section: Section, title: str, file: str = "") -> None:
        """Show the table in `section`, and save it as `file`."""
        arms, cases = self.arms, list(dict.fromkeys(case for _, case, _ in self.found))
        lines = sorted(dict.fromkeys(key[1:] for key in self.found), key=lambda line: cases.index(line[0]))
        many, beside = len(cases) > 1 or any(cases), {line: dict(self.published(*line)) for line in lines}
        sources = list(dict.fromkeys(source for found in beside.values() for source in found))
        section.show(
            title,
            [*[self.case] * many, "measure", *(arm.name for arm in arms), *(source.label for source in sources)],
            (
                [*[case] * many, m.label, *(cell(self.found.get((arm, case, m)), m.spec) for arm in arms)]
                + [number(beside[case, m][source], m.spec) if source in beside[case, m] else "" for source in sources]
                for case, m in lines
            ),
            fold_over=30,
        )
        for source in sources:
            section.method(f"{source.label}: {source.credit}")
        if file and self.found:
            section.tables[file] = self.frame()

    def series(self, measure: Measure, cases: Sequence[str] | None = None) -> Iterator[Series]:
        """The measure over the cases, for each arm."""
        for arm in self.arms:
            own = [case for a, case, m in self.found if a is arm and m == measure] if cases is None else cases
            if own := [case for case in own if self.get(arm, case, measure)]:
                yield Series(arm.name, arm.number, own, [self.get(arm, case, measure) for case in own], "points")
        papers: dict[Source, dict[str, float]] = {}
        for case in cases or dict.fromkeys(case for _, case, _ in self.found):
            for source, value in self.published(case, measure):
                papers.setdefault(source, {})[case] = value
        yield from (
            Series(s.label, PUBLISHED, list(found), list(found.values()), "points") for s, found in papers.items()
        )

    def panel(self, measure: Measure, x_label: str = "", cases: Sequence[str] | None = None) -> Panel:
        return Panel(measure.label, x_label, "", list(self.series(measure, cases)), measure.reference)

    def clear(self, measures: Sequence[Measure], when: str) -> Iterator[str]:
        """For each arm, a sentence on those results whose intervals leave out the value of no effect."""
        for arm in self.arms:
            own = [
                (case, m, found) for (a, case, m), found in self.found.items() if a is arm and m in measures and found
            ]
            clear = [
                f"{m.label}{f' in {case}' * (case not in ('', 'all'))} was {found:{m.spec}}"
                for case, m, found in own
                if replace(
                    found, value=found.value - (null := m.reference or 0), low=found.low - null, high=found.high - null
                ).sign
            ]
            if tested := sum(found.bounded or CONSTANT in found.note for _, _, found in own):
                rest = f"; {tested - len(clear)} more showed no clear effect" * (len(clear) < tested)
                none = f"no clear effect in {counted(tested, 'measure')}"
                yield f"{arm.name}, {when}: {listed(clear, 5) + rest if clear else none}."

    def strip(self, measure: Measure, case: str = "", title: str = "") -> Strip:
        rows = [Dots(arm.name, arm.number, self.get(arm, case, measure)) for arm in self.arms]
        return Strip(title or measure.label, rows + self.published_dots(case, measure), measure.reference)
