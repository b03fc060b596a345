"""Reports on a dial: their error, and the mixture of memory and guesses."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.data.paradigms import Answer
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import POSITIVE, UNIT, Fact, Measure, Observation, Reported
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.scored import mean_over_trials
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.circular import circular_error, mixture_density
from yoked.analysis.stats.estimates import empty
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.topics.plots import Drawn, close, panels_of

CIRCULAR_ERROR = Measure(
    "circular_error_deg", "mean absolute error (°)", ".1f", POSITIVE, primary=True,
    means=("Reports were worse than guesses", "Reports were better than guesses"),
)  # fmt: skip
CIRCULAR_BIAS = Measure("circular_bias_deg", "clockwise bias (°)", "+.1f", reference=0)
CIRCULAR_SD = Measure("circular_sd_deg", "circular SD (°)", ".1f", POSITIVE, selective=True)
GUESS_RATE = Measure("guess_rate", "guess rate", ".1%", UNIT, selective=True)
MIXTURE_SD = Measure("mixture_sd_deg", "SD without guesses (°)", ".1f", POSITIVE, selective=True)
_ERROR_BINS = 36


class Angles(Topic):
    title = "Reports of an angle"
    question = "How precisely is an angle reported?"
    measures = (CIRCULAR_ERROR, MIXTURE_SD, GUESS_RATE, CIRCULAR_BIAS, CIRCULAR_SD)

    def applies(self, design: Design) -> bool:
        return (
            design.paradigm.answer is Answer.ANGLE and bool(design.paradigm.period) and design.has("correct_response")
        )

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
        errors, periods = design.paradigm.errors(trials), trials[design.paradigm.period].dropna().unique()
        if len(periods) != 1:
            yield Observation(CIRCULAR_ERROR, empty(Reason.PERIODS_DIFFER() if len(periods) else Reason.NO_TRIALS()))
            return
        period, rows = int(periods[0]), np.isfinite(errors)
        yield Fact("period_deg", period)
        size = mean_over_trials(CIRCULAR_ERROR, np.abs(errors), design.missed(trials), (0, period / 2))
        yield replace(size, reference=period / 4)
        fit = circular_error(errors[rows], period=period, min_trials=design.plan.min_trials)
        yield Observation(CIRCULAR_BIAS, fit.bias, rows=rows)
        yield Observation(CIRCULAR_SD, fit.sd, rows=rows)
        yield Observation(GUESS_RATE, fit.guess_rate, rows=rows)
        yield Observation(MIXTURE_SD, fit.mixture_sd, rows=rows)

    def describe(self, out: Section, results: Results) -> None:
        def draw(cell: Drawn) -> Iterator[Series]:
            errors, periods = cell.paradigm.errors(cell.trials), {one.facts.get("period_deg") for one in cell.sessions}
            if len(periods) > 1 or not isinstance(period := periods.pop(), int) or np.isnan(errors).all():
                return
            width = period / _ERROR_BINS
            place = np.floor(errors[np.isfinite(errors)] / width + 0.5).astype(int) % _ERROR_BINS
            bins = np.arange(-_ERROR_BINS // 2, _ERROR_BINS // 2 + 1)
            density = np.bincount(place, minlength=_ERROR_BINS)[bins] / len(place) / width
            yield Series(cell.arm.name, cell.arm.colour, (bins * width).tolist(), density.tolist(), "points")
            x, parts = np.linspace(-period / 2, period / 2, 241), (CIRCULAR_BIAS, GUESS_RATE, MIXTURE_SD)
            fits = zip(*map(cell.each, parts), strict=True)
            if curves := [mixture_density(x - bias, rate, sd, period) for bias, rate, sd in fits if sd > 0]:
                yield cell.line(x, np.mean(curves, axis=0))

        caption = "The distribution of an arm's errors. The curve is the mean of its sessions' fitted mixtures."
        blank = Panel("", "error (degrees clockwise)", "share of trials a degree", (), 0)
        out.chart("circular-error", caption, panels_of(results, CIRCULAR_ERROR, blank, draw))
        method = (
            "Guessing gives a mean absolute error of a quarter of the dial's period. The guess rate and the SD without "
            "guesses are those of a von Mises mixed with a uniform distribution (Zhang and Luck 2008), fitted to each "
            "session by maximum likelihood. A report of another item of the display counts as a guess."
        )
        close(out, results, "circular-participants", self.measures, method)
