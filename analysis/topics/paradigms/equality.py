"""Judgements with no right answer: the point of subjective equality."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import floats
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import POSITIVE, UNIT, Curve, Fact, Measure, Observation, Reported
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.comparisons import LAPSE, subjective_equality
from yoked.analysis.stats.estimates import rescaled
from yoked.analysis.stats.first_order import accuracy as share_of_ones
from yoked.analysis.topics.plots import MOST_LINES, Drawn, by_task, close, warn_of_pooling

PSE = Measure("pse", "PSE", ".4g", selective=True)
PSE_SHIFT = Measure(
    "pse_shift", "PSE − standard", "+.3g", reference=0, words="PSE minus the standard", selective=True, primary=True
)
JND = Measure("jnd", "JND", ".3g", POSITIVE, selective=True, primary=True)
SECOND_OPTION = Measure("second_option_share", "share of the second option", ".1%", UNIT, 0.5, primary=True)


class Equality(Topic):
    title = "Judgements with no right answer"
    question = "At which level are the two responses equally likely?"
    measures = (PSE, PSE_SHIFT, JND, SECOND_OPTION)

    def applies(self, design: Design) -> bool:
        return design.paradigm.is_opinion and bool(design.paradigm.options)

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
        paradigm = design.paradigm
        said, levels = paradigm.said_second(trials), floats(trials["level"])
        yield from map(Fact, ("first_option", "second_option"), paradigm.options)
        if trials["level"].nunique() < 2:
            yield Observation(SECOND_OPTION, share_of_ones(said), rows=np.isfinite(said))
            return
        rows = np.isfinite(said + levels)
        fit = subjective_equality(levels[rows], said[rows], min_trials=design.plan.min_trials)
        standard = design.plan.standard.get(design.task, paradigm.standard)
        yield Observation(PSE, fit.pse, rows=rows, asked=standard is None)
        if standard is not None:
            yield Fact("standard", standard)
            yield Observation(PSE_SHIFT, rescaled(fit.pse, lambda pse: pse - standard), rows=rows)
        yield Observation(JND, fit.jnd, rows=rows)
        if fit.pse:
            yield Curve(fit)

    def describe(self, out: Section, results: Results) -> None:
        def draw(cell: Drawn) -> Iterator[Series]:
            levels = floats(cell.trials["level"])
            x = np.linspace(np.nanmin(levels), np.nanmax(levels), 120)
            curves = [one.curve.at for one in cell.sessions if one.curve]
            yield from (cell.line(x, curve(x), faint=len(cell.sessions) > 3) for curve in curves[:MOST_LINES])
            yield cell.points(levels, cell.paradigm.said_second(cell.trials), UNIT)

        panels = []
        for task, cells in by_task(results, PSE).items():
            series = [series for cell in cells for series in draw(cell)]
            standard = cells[0].sessions[0].facts.get("standard")
            upright = standard if isinstance(standard, float) else None
            panels.append(Panel(task, "level", f"share “{cells[0].paradigm.options[1]}”", series, 0.5, upright=upright))
        caption = (
            f"The response by level. The curves are fits to single sessions, up to {MOST_LINES} of an arm, and cross "
            "½ at the PSE. The points pool an arm's trials, and so lie flatter where participants differ."
        )
        if any(panel.upright is not None for panel in panels):
            caption += " The upright line is the standard."
        out.chart("subjective-equality", caption, panels)
        warn_of_pooling(results, out, PSE)
        method = (
            "The point of subjective equality (PSE) is the level at which both responses are as likely. The just "
            "noticeable difference (JND) is half the distance from 25% to 75%. Both come from a cumulative normal, "
            f"fitted by maximum likelihood with a lapse rate of {LAPSE:.0%}."
        )
        if not panels:
            method = "The table of participants names each task's second option."
        close(out, results, "pse-participants", self.measures, method)
