"""Estimates of a number: their error, and the power law."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import numeric
from yoked.analysis.data.paradigms import Answer
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import POSITIVE, Measure, Observation, Reported
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.scored import mean_over_trials
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, Floats, rescaled
from yoked.analysis.stats.lines import power_law
from yoked.analysis.topics.plots import Drawn, close, grouped, panels_of

RESPONSE = Measure("mean_response", "mean response", ".4g", primary=True)
SIGNED_ERROR = Measure(
    "mean_signed_error", "mean error", "+.3g", reference=0, means=("Estimates were too high", "Estimates were too low")
)
ABSOLUTE_ERROR = Measure("mean_absolute_error", "mean absolute error", ".3g", POSITIVE)
EXPONENT = Measure(
    "exponent", "exponent", reference=1, primary=True,
    means=("Estimates grew faster than the right answer", "Estimates grew more slowly than the right answer"),
)  # fmt: skip
GAIN = Measure("gain", "gain", ".3g", POSITIVE)
SCATTER = Measure("scatter", "scatter", ".3f", POSITIVE, primary=True)


class Estimation(Topic):
    title = "Estimates of a number"
    question = "How do estimates relate to the right answer?"
    measures = (EXPONENT, SCATTER, SIGNED_ERROR, ABSOLUTE_ERROR, GAIN, RESPONSE)

    def applies(self, design: Design) -> bool:
        paradigm = design.paradigm
        return paradigm.answer is Answer.NUMBER and (not paradigm.is_exact or design.plan_names(self.measures))

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
        targets, said = numeric(trials["correct_response"]), numeric(trials["response"])
        if not np.isfinite(targets).any():
            yield mean_over_trials(RESPONSE, said)
            return
        least, most = np.nanmin(targets), np.nanmax(targets)
        is_magnitude = bool(least >= 0 and most > 0)
        has_power_law = is_magnitude and least < most
        yield replace(mean_over_trials(SIGNED_ERROR, said - targets), asked=not has_power_law)
        yield replace(mean_over_trials(ABSOLUTE_ERROR, np.abs(said - targets)), asked=not is_magnitude)
        if not is_magnitude:
            return
        rows = np.isfinite(targets + said)
        law = power_law(targets[rows], said[rows], min_trials=design.plan.min_trials)
        if has_power_law:
            yield Observation(EXPONENT, law.exponent, rows=rows)
            yield Observation(GAIN, law.gain, rows=rows)
        yield Observation(SCATTER, law.scatter, rows=rows)

    def describe(self, out: Section, results: Results) -> None:
        def logs(cell: Drawn) -> tuple[Floats, Floats]:
            targets, said = (numeric(cell.trials[name]) for name in ("correct_response", "response"))
            return np.log(np.where(targets > 0, targets, np.nan)), np.log(np.where(said > 0, said, np.nan))

        def medians(cell: Drawn) -> Iterator[Series]:
            found = cell.points(*logs(cell))
            y = [rescaled(mean, np.exp) for mean in found.y if isinstance(mean, Estimate)]
            yield replace(found, x=np.exp(np.array(found.x)).tolist(), y=y, style="joined")

        def scatter(cell: Drawn) -> Iterator[Series]:
            x, y = logs(cell)
            groups = grouped(x, np.isfinite(x + y))
            errors, sessions = pd.Series(y - x), cell.trials["session"].to_numpy()
            spreads = [errors[rows].groupby(sessions[rows]).var().mean() ** 0.5 for rows in groups]
            yield Series(cell.arm.name, cell.arm.colour, [float(np.exp(x[rows].mean())) for rows in groups], spreads)

        def errors(cell: Drawn) -> Iterator[Series]:
            yield cell.points(numeric(cell.trials["correct_response"]), cell.paradigm.errors(cell.trials))

        panels = panels_of(results, EXPONENT, Panel("", "right answer", "estimate", (), "diagonal", log="xy"), medians)
        panels += panels_of(results, EXPONENT, Panel("", "right answer", "scatter", (), 0, log="x"), scatter)
        caption = (
            "The geometric mean of the estimates, on log axes, where a power law is a straight line. And their scatter "
            "within sessions, which is level under Weber's law."
        )
        out.chart("estimation", caption, panels)
        if not panels:
            blank = Panel("", "right answer", "mean error", (), 0)
            out.chart(
                "estimation", "The response minus the right answer.", panels_of(results, SIGNED_ERROR, blank, errors)
            )
        method = (
            "The power law, estimate = gain × right answer ^ exponent, is fitted to each session by least squares on "
            "logs. The scatter is the SD of the natural log of the estimates around it, and about their coefficient "
            "of variation."
        )
        if not results.means.only([SCATTER]):
            method = "An error is the response minus the right answer, where there is one."
        close(out, results, "estimation-participants", self.measures, method)
