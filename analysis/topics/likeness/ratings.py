"""Two habits of rating in which models often differ from people: how many points are used, and what carries over."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Data
from yoked.analysis.data.frames import floats, sureness
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import SIGNED, Measure, Observation
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.parts import Place, Section
from yoked.analysis.stats.ratings import carry_over, ratings_used

RATINGS_USED = Measure("ratings_used", "effective number of ratings used", ".1f", (1, 11), is_compared=False)
CARRY_OVER = Measure("confidence_carry_over", "carry-over of confidence (r)", limits=SIGNED, is_compared=False)


class Ratings(Topic):
    title = "Use of the scale"
    place = Place.FOLDED
    measures = (RATINGS_USED, CARRY_OVER)

    def applies(self, design: Design) -> bool:
        return design.has("confidence")

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Observation]:
        least, unit, sure = design.plan.min_trials, floats(trials["confidence_unit"]), sureness(trials)
        if (known := np.isfinite(unit)).any():
            yield Observation(_held_to_scale(design.data, trials), ratings_used(unit[known], least), rows=known)
        rated = np.isfinite(sure)
        columns = (design.levels(trials)[rated], floats(trials["correct"])[rated])
        explaining = np.column_stack([np.nan_to_num(column) for column in columns])
        # The task's last rating counts as the one before, if it lies in the same block.
        follows = np.diff(np.nan_to_num(floats(trials["block"])[rated]), prepend=np.nan) == 0
        rows = np.zeros(len(trials), bool)
        rows[np.flatnonzero(rated)[follows]] = True
        yield Observation(CARRY_OVER, carry_over(sure[rated], explaining, follows, least), rows=rows)

    def describe(self, out: Section, results: Results) -> None:
        results.means.only(self.measures).report(out, "Means with 95% intervals")
        out.method(
            "The effective number of ratings is the exponential of their entropy: 1 if one rating is always given, and "
            "k if k are given equally often. A longer scale counts as 11 points. The carry-over is the correlation of "
            "a rating with the task's last one in that block, once level and correctness are taken out of both."
        )


def _held_to_scale(data: Data, trials: pd.DataFrame) -> Measure:
    """No one uses more ratings than the scale has points. A factor or a slider may give others than its own."""
    scale = data.scale(trials)
    if scale is None or len(scale.points) >= RATINGS_USED.limits[1]:
        return RATINGS_USED
    points = np.round([scale.unit(point) for point in scale.points], 6)
    is_on_scale = np.isin(floats(trials["confidence_unit"].dropna()).round(6), points).all()
    return replace(RATINGS_USED, limits=(1, len(points))) if is_on_scale else RATINGS_USED
