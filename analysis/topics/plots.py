"""What the topics' sections share: an arm's trials as points and curves, and the table of means."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import Mask
from yoked.analysis.data.paradigms import Paradigm
from yoked.analysis.data.stored_protocol import tasks_of
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import UNIT, Measure
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.scored import Scored
from yoked.analysis.inference.strips import strips, strips_caption
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import ANY, Estimate, Floats, share
from yoked.analysis.wording import listed

MOST_LINES = 30
"""Of single sessions, in one arm."""
_MOST_POINTS = 10


@dataclass(frozen=True)
class Drawn:
    """One arm's trials of a task."""

    results: Results
    arm: Arm
    task: str

    @property
    def sessions(self) -> Sequence[Scored]:
        return self.results.observed.cells[self.arm, self.task]

    @property
    def design(self) -> Design:
        return self.sessions[0].design

    @property
    def paradigm(self) -> Paradigm:
        return self.design.paradigm

    @property
    def trials(self) -> pd.DataFrame:
        return self.arm.tasks[self.task]

    def mean(self, measure: Measure) -> float:
        return self.results.means.get(self.arm, self.task, measure).value

    def each(self, measure: Measure) -> list[float]:
        """Its sessions' own values."""
        return [(one.estimate(measure) or Estimate()).value for one in self.sessions]

    def line(self, x: Floats, y: Floats, *, faint: bool = False) -> Series:
        return Series(self.arm.name, self.arm.colour, x.tolist(), y.tolist(), "faint" if faint else "line")

    def points(
        self,
        x: Floats,
        y: Floats,
        limits: tuple[float, float] = ANY,
        where: Mask | bool = True,
        *,
        is_share: bool = True,
    ) -> Series:
        """The mean of y at each x or, if those are many, in bins of about equally many trials.

        A y within `UNIT` is taken to be 0 or 1, unless `is_share` says otherwise.
        """
        sample, known, means = self.arm.sample(self.trials), np.isfinite(x + y) & where, []
        groups = grouped(x, known)
        for rows in groups:
            if limits == UNIT and is_share and not sample.by_unit:
                means.append(share(y[rows].sum(), int(rows.sum())))
            else:
                means.append(sample.estimate(sample.mean(y, rows), limits))
        return Series(self.arm.name, self.arm.colour, [float(x[rows].mean()) for rows in groups], means, "points")


def grouped(x: Floats, known: Mask) -> list[Mask]:
    edges = np.unique(x[known].round(9))
    if len(edges) > _MOST_POINTS:
        edges = np.unique(np.quantile(x[known].round(9), np.arange(8) / 8, method="lower"))
    place = np.searchsorted(edges, x.round(9), side="right") - 1
    return [known & (place == index) for index in range(len(edges))]


def by_task(results: Results, measure: Measure) -> dict[str, list[Drawn]]:
    """By task, the arms to which this measure applies."""
    found: dict[str, list[Drawn]] = {}
    for arm, task in results.observed.cells:
        if results.observed.entry(arm, task, measure):
            found.setdefault(task, []).append(Drawn(results, arm, task))
    return found


def panels_of(
    results: Results, measure: Measure, blank: Panel, draw: Callable[[Drawn], Iterator[Series]]
) -> list[Panel]:
    return [
        replace(blank, title=task, series=[series for cell in cells for series in draw(cell)])
        for task, cells in by_task(results, measure).items()
    ]


def close(out: Section, results: Results, name: str, measures: Sequence[Measure], method: str) -> None:
    """Each participant's values, the table of means, and how they were made."""
    out.chart(name, strips_caption(results), strips(results, measures[:4]))
    results.means.only(measures).report(out, "Means with 95% intervals")
    out.method(method)


def warn_of_pooling(results: Results, out: Section, measure: Measure) -> None:
    """One curve through the trials of several conditions may describe none of them."""
    for task, cells in by_task(results, measure).items():
        trials, set_size = cells[0].trials, cells[0].paradigm.set_size
        factors = tasks_of(cells[0].arm.protocol).get(trials["task"].iloc[0], {}).get("factors", {})
        varied = [name for name, factor in factors.items() if factor.get("values") and trials[name].nunique() > 1]
        if pooled := [name for name in varied if not set_size or trials.groupby(set_size)[name].nunique().max() > 1]:
            out.caution(
                f"In {task}, the {measure.phrase} pools over {listed(pooled)}. For each, add: --set split={pooled[0]}"
            )
