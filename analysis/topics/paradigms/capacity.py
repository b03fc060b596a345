"""Change detection: how many items are held in memory."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import floats
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import Fact, Measure, Observation, Reported
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate
from yoked.analysis.stats.yes_no import capacity
from yoked.analysis.topics.plots import Drawn, close, grouped, panels_of

CAPACITY = Measure("capacity_k", "capacity K", reference=0, primary=True)
MIN_SET_SIZE = 4
"""K cannot exceed the set size, so smaller ones would understate most people's capacity."""


class Capacity(Topic):
    title = "Change detection"
    question = "How many items are held in memory?"
    measures = (CAPACITY,)

    def applies(self, design: Design) -> bool:
        paradigm = design.paradigm
        return paradigm.is_change_detection or (bool(paradigm.set_size) and design.plan_names(self.measures))

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
        paradigm, least = design.paradigm, design.plan.min_trials
        sizes, changed = floats(trials[paradigm.set_size]), floats(trials[paradigm.present])
        said = paradigm.said_second(trials)
        rows = np.isfinite(changed + said) & (sizes >= min(MIN_SET_SIZE, np.nanmax(sizes, initial=0)))
        held = capacity(sizes[rows], changed[rows], said[rows], whole=paradigm.whole_display, min_trials=least)
        yield Observation(CAPACITY, held, rows=rows)
        yield Fact("capacity_formula", "Pashler" if paradigm.whole_display else "Cowan")

    def describe(self, out: Section, results: Results) -> None:
        def draw(cell: Drawn) -> Iterator[Series]:
            paradigm, trials, sample = cell.paradigm, cell.trials, cell.arm.sample(cell.trials)
            sizes, changed = floats(trials[paradigm.set_size]), floats(trials[paradigm.present])
            said, x, y = paradigm.said_second(trials), list[float](), list[Estimate]()
            for rows in grouped(sizes, np.isfinite(sizes + said)):
                hits, false_alarms = (sample.mean(said, rows & (changed == signal)) for signal in (1, 0))
                held = hits - false_alarms
                if paradigm.whole_display:
                    held /= np.where(false_alarms < 1, 1 - false_alarms, np.nan)
                x.append(float(sizes[rows].mean()))
                y.append(sample.estimate(x[-1] * held))
            yield Series(cell.arm.name, cell.arm.colour, x, y)

        caption = "K at each set size, from an arm's pooled trials. On the diagonal, every item is held."
        out.chart("capacity", caption, panels_of(results, CAPACITY, Panel("", "set size", "K", (), "diagonal"), draw))
        method = (
            "K = N (H − F) for a set size N where one item is tested (Cowan), and N (H − F) / (1 − F) where the whole "
            f"display is (Pashler). A session's K is the mean over set sizes of {MIN_SET_SIZE} or more, if it has any."
        )
        close(out, results, "capacity-participants", [CAPACITY], method)
