"""Comparing two counts: the Weber fraction, and the weights of number, Size and Spacing."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import ndtr

from yoked.analysis.data.frames import floats
from yoked.analysis.data.paradigms import Paradigm
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import POSITIVE, UNIT, Measure, Observation, Reported
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats import comparisons
from yoked.analysis.stats.estimates import Floats
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.topics.plots import Drawn, close, panels_of

WEBER = Measure("weber", "Weber fraction", ".3f", POSITIVE, selective=True)
NUMBER_WEIGHT = Measure("number_weight", "weight of number", reference=0)
SIZE_WEIGHT = Measure(
    "size_weight", "weight of Size", reference=0, means=("Larger dots seemed more", "Smaller dots seemed more")
)
SPACING_WEIGHT = Measure(
    "spacing_weight", "weight of Spacing", reference=0, means=("Sparser dots seemed more", "Denser dots seemed more")
)


class Numerosity(Topic):
    title = "Comparison of numbers"
    question = "How finely are two numbers told apart?"
    measures = (WEBER, NUMBER_WEIGHT, SIZE_WEIGHT, SPACING_WEIGHT)

    def applies(self, design: Design) -> bool:
        """A task that only uses dots to ask something else has this topic if its cues vary, or the plan names it."""
        paradigm = design.paradigm
        if not paradigm.counts:
            return False
        return paradigm.plain or design.plan_names(self.measures) or _cues(design.trials, paradigm) is not None

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
        paradigm, correct, least = design.paradigm, floats(trials["correct"]), design.plan.min_trials
        one, other = (floats(trials[column]) for column in paradigm.counts)
        rows = np.isfinite(correct) & (np.abs(one - other) > 0)
        weber = comparisons.weber(one[rows], other[rows], correct[rows], min_trials=least)
        yield Observation(WEBER, weber, rows=rows, asked=paradigm.plain)
        if (ratios := _cues(trials, paradigm)) is None:
            return
        said = paradigm.said_second(trials)
        rows = np.isfinite(sum(ratios) + said)
        fit = comparisons.dewind(ratios[0][rows], ratios[1][rows], ratios[2][rows], said[rows], min_trials=least)
        yield Observation(NUMBER_WEIGHT, fit.number, rows=rows)
        for measure, weight in ((SIZE_WEIGHT, fit.size), (SPACING_WEIGHT, fit.spacing)):
            is_varied = not {Reason.NO_VARIATION, Reason.COLLINEAR} & set(weight.reasons)
            yield Observation(measure, weight, rows=rows, asked=paradigm.plain and is_varied)

    def describe(self, out: Section, results: Results) -> None:
        def draw(cell: Drawn) -> Iterator[Series]:
            counts = np.sort([floats(cell.trials[column]) for column in cell.paradigm.counts], axis=0)
            ratios = counts[1] / np.where(counts[0] > 0, counts[0], np.nan)
            yield cell.points(ratios, floats(cell.trials["correct"]), UNIT)
            x = np.linspace(1, np.nanmax(ratios, initial=1), 60)
            yield cell.line(x, ndtr((x - 1) / (cell.mean(WEBER) * np.hypot(x, 1))))

        method = (
            "The Weber fraction w is fitted by maximum likelihood to P(correct) = Φ(|n₁ − n₂| / (w √(n₁² + n₂²))), "
            "after Halberda and others (2008). Lower is finer. It takes no account of other cues, or of lapses."
        )
        if results.means.only(self.measures[1:]):
            method += (
                " The weights are those of DeWind and others (2015), from a probit regression of the choice on log₂ of "
                "the ratios of number, Size and Spacing. One who judges by number alone has 0 for the last two."
            )
        blank = Panel("", "larger count over smaller", "accuracy", (), 0.5)
        caption = "Accuracy by the ratio of the counts. The curve is that of the arm's mean Weber fraction."
        out.chart("weber", caption, panels_of(results, WEBER, blank, draw))
        close(out, results, "weber-participants", self.measures, method)


def _cues(trials: pd.DataFrame, paradigm: Paradigm) -> list[Floats] | None:
    """The ratios of number, Size and Spacing, if either of the last two varies."""
    if (ratios := paradigm.ratios(trials)) is None:
        return None
    shown = np.isfinite(sum(ratios))
    return ratios if comparisons.varying_cues(*(ratio[shown] for ratio in ratios)) else None
