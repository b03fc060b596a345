"""All that an analysis has found. The sections of a report read it, and cannot change it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.keeping import kept
from yoked.analysis.inference.claims import Claim, Findings
from yoked.analysis.inference.comparisons import Comparison
from yoked.analysis.inference.contrast import Difference
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.observations import Cell, Entry, Measuring, Observations
from yoked.analysis.inference.tables import MeasureTable
from yoked.analysis.stats.estimates import Estimate, limited

Found = Iterator[tuple[str, Measure, Estimate]]
Probe = Callable[[Arm], Found]
"""Measures one arm's pooled trials, by case. It finds nothing in data that do not allow it."""


@kept
def probed(arm: Arm, probe: Probe) -> list[tuple[str, Measure, Estimate]]:
    return list(probe(arm))


@dataclass(frozen=True)
class Contrast:
    """One measure's difference in one comparison, and the claim that it is not 0."""

    comparison: Comparison
    difference: Difference
    claim: Claim


@dataclass(frozen=True)
class Results:
    observed: Observations
    contrasts: Sequence[Contrast]
    findings: Findings

    @property
    def data(self) -> Data:
        return self.observed.data

    @cached_property
    def entries(self) -> list[Entry]:
        return [entry for arm in self.data.arms for entry in self.observed.entries(arm).values()]

    @cached_property
    def means(self) -> MeasureTable:
        """By arm and task, each measure that its topic declares."""
        declared = [entry for entry in self.entries if entry.measure in entry.topic.measures]
        place = {cell: number for number, cell in enumerate(self.observed.cells)}
        return self._table(sorted(declared, key=lambda entry: place[entry.arm, entry.case]), "task")

    def of_topic(self, topic: Measuring, case: str = "task") -> MeasureTable:
        return self._table((entry for entry in self.entries if entry.topic is topic), case)

    def _table(self, entries: Iterable[Entry], case: str) -> MeasureTable:
        keys = ((entry.arm, entry.case, entry.measure) for entry in entries)
        return MeasureTable(case, {key: mean for key in keys if (mean := self.observed.mean(*key)) is not None})

    def probed(self, probe: Probe, case: str = "task") -> MeasureTable:
        """What a probe finds. Where the table of observations has a value, that stands."""
        found = {}
        for arm in self.data.arms:
            for own_case, measure, estimate in probed(arm, probe):
                mean = self.observed.mean(arm, own_case, measure)
                found[arm, own_case, measure] = limited(estimate, measure.limits) if mean is None else mean
        return MeasureTable(case, found)

    def asked(self, *cells: Cell) -> list[Measure]:
        """The measures of single sessions that are the protocol's own question, in any of these."""
        entries = (entry for arm, task in cells for entry in self.observed.entries(arm).values() if entry.case == task)
        return list(dict.fromkeys(one.measure for one in entries if not one.is_pooled and one.is_asked("arm")))

    def subject(self, who: str, case: str) -> str:
        return subject(self.data, who, case)


def named_case(data: Data, case: str) -> str:
    """Empty where a sentence need not name it."""
    return "" if data.tasks == [case] or case == "all" else case


def subject(data: Data, who: str, case: str) -> str:
    return f"{who}, in {case}" if named_case(data, case) else who
