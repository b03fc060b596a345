"""Visual search: response time and accuracy over set size."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import equals, floats
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import UNIT, Measure, Observation, Reported
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import ANY, Floats
from yoked.analysis.stats.lines import search_slope
from yoked.analysis.topics.plots import Drawn, close, panels_of, warn_of_pooling

SEARCH_SLOPE = Measure("search_slope_ms", "slope with a target (ms an item)", ".1f", reference=0, primary=True)
ABSENT_SLOPE = Measure("search_slope_absent_ms", "slope with no target (ms an item)", ".1f", reference=0, primary=True)
SEARCH_INTERCEPT = Measure("search_intercept_ms", "intercept with a target (ms)", ".0f")
ACCURACY_SLOPE = Measure("search_accuracy_slope", "slope of accuracy (an item)", "+.2%", reference=0)


class Search(Topic):
    title = "Search"
    question = "How does search depend on the number of items?"
    measures = (SEARCH_SLOPE, ABSENT_SLOPE, SEARCH_INTERCEPT, ACCURACY_SLOPE)

    def applies(self, design: Design) -> bool:
        return design.paradigm.is_search and design.trials[design.paradigm.set_size].nunique() > 1

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
        paradigm, least, times = design.paradigm, design.plan.min_trials, design.times(trials)
        sizes, correct = floats(trials[paradigm.set_size]), floats(trials["correct"])
        rows, is_timed = np.isfinite(sizes + correct), bool(np.isfinite(times).any())
        line = search_slope(sizes[rows], correct[rows], min_trials=least)
        yield Observation(ACCURACY_SLOPE, line.slope, rows=rows, asked=not is_timed)
        for present, measure in ((True, SEARCH_SLOPE), (False, ABSENT_SLOPE)) if is_timed else ():
            rows = np.isfinite(sizes + times) & (correct == 1) & equals(trials[paradigm.present], present)
            line = search_slope(sizes[rows], times[rows], min_trials=least)
            yield Observation(measure, line.slope, rows=rows)
            if present:
                yield Observation(SEARCH_INTERCEPT, line.intercept, rows=rows)

    def describe(self, out: Section, results: Results) -> None:
        def by_presence(cell: Drawn, y: Floats, limits: tuple[float, float]) -> Iterator[Series]:
            sizes, present = (floats(cell.trials[name]) for name in (cell.paradigm.set_size, cell.paradigm.present))
            for signal in (1, 0):
                yield replace(cell.points(sizes, y, limits, present == signal), style="joined", hollow=not signal)

        def times(cell: Drawn) -> Iterator[Series]:
            right = floats(cell.trials["correct"]) == 1
            return by_presence(cell, np.where(right, cell.design.times(cell.trials), np.nan), ANY)

        def accuracy(cell: Drawn) -> Iterator[Series]:
            return by_presence(cell, floats(cell.trials["correct"]), UNIT)

        panels = panels_of(results, SEARCH_SLOPE, Panel("", "set size", "mean RT of right answers (ms)", ()), times)
        panels += panels_of(results, ACCURACY_SLOPE, Panel("", "set size", "accuracy", ()), accuracy)
        out.chart("search", "Search by set size. Filled markers have a target, and hollow ones have none.", panels)
        warn_of_pooling(results, out, ACCURACY_SLOPE)
        method = (
            "A slope is the least-squares line through one session's trials. That of response time uses the right "
            "answers. A model's latency is no response time, so a model has only the slope of its accuracy."
        )
        close(out, results, "search-participants", self.measures, method)
