"""What is known of one session's task, and the way that a scorer adds a measure to it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import Mask, equals, floats
from yoked.analysis.data.paradigms import Answer, Paradigm
from yoked.analysis.measures.results import Measure
from yoked.analysis.stats import agreement
from yoked.analysis.stats import influence as traced
from yoked.analysis.stats.cases import flagged
from yoked.analysis.stats.comparisons import Equality
from yoked.analysis.stats.estimates import Estimate, Floats, empty, limited, standard_error, widened
from yoked.analysis.stats.means import Measured
from yoked.analysis.stats.psychometrics import Psychometric
from yoked.analysis.stats.reasons import Note
from yoked.analysis.stats.thresholds import Proportional
from yoked.engine.steps.base import Row


class Score:
    def __init__(
        self, arm: Arm, session: str, task: str, paradigm: Paradigm, trials: pd.DataFrame, stimuli: NDArray[Any]
    ) -> None:
        self.arm, self.session, self.task, self.paradigm = arm, session, task, paradigm
        self.asked: list[Measure] = []
        """The measures of the protocol's own question. They follow from the design, and never from a response."""
        self.estimates: dict[Measure, Estimate] = {}
        """A measure that does not apply is absent, and one that cannot be estimated is empty."""
        self.measured: dict[Measure, Measured] = {}
        """What counts towards a mean: the same, or a stand-in where the most extreme sessions have no value."""
        self.thin: dict[Measure, Measured] = {}
        """Values from too few trials to stand alone. They are unbiased, so a mean over participants takes them."""
        self.facts: Row = {"trials": len(trials)}
        """Further columns of participants.csv."""
        self.curve: Psychometric | Proportional | None = None
        self.equality: Equality | None = None
        self.references: dict[Measure, float] = {}
        """What a measure would be if the responses had nothing to do with the stimuli, where that depends on them."""
        self.staircased = False
        """Whether a staircase set its levels: its own or, if it was yoked, its source's."""
        status = trials["status"]
        unscored = np.isnan(floats(trials["correct"])) & trials["correct_response"].notna().to_numpy()
        failed = ~equals(status, "ok") & ~equals(status, "opted_out")
        self.missed: Mask = np.where(status.isna(), unscored & (paradigm.answer is not Answer.NONE), failed)
        """The trials that asked for an answer and got none. Opting out is an answer."""
        self.stimuli, self._stimulus = np.unique(stimuli, return_inverse=True)

    def levels(self, trials: pd.DataFrame) -> Floats:
        """What makes a trial easy or hard: its level or, in a task with none, the set size."""
        by_set_size = self.paradigm.set_size and trials["level"].isna().all()
        return floats(trials[self.paradigm.set_size if by_set_size else "level"])

    def times(self, trials: pd.DataFrame) -> Floats:
        """The RT of each valid response. A model's latency is none."""
        answered = trials["correct"].notna().to_numpy() | equals(trials["status"], "ok")
        return np.where(
            answered & (self.arm.human or self.arm.traits["kind"] == "simulated"), floats(trials["rt_ms"]), np.nan
        )

    def add(
        self,
        measure: Measure,
        estimate: Estimate,
        influence: Floats | None = None,
        *,
        rows: Mask | None = None,
        bounds: Sequence[float] | None = None,
    ) -> None:
        """A measure of the session, with its interval over trials.

        `influence` is that of each trial in `rows`, by default of all. With it, an interval allows exactly for stimuli
        that recur, and the measure gets a reliability. `bounds` are the least and most that the value could be if
        no trial were missing.
        """
        by_stimulus: NDArray[Any] | None = None
        half = math.nan
        estimate = limited(estimate, measure.limits)
        if estimate and influence is not None and np.isfinite(influence).all():
            by_stimulus = np.bincount(
                self._stimulus if rows is None else self._stimulus[rows], influence, len(self.stimuli)
            )
            half = float(influence[::2].sum() - influence[1::2].sum())
            if (alone := influence @ influence) > 0 and (excess := by_stimulus @ by_stimulus / alone - 1) > 1e-9:
                estimate = limited(widened(estimate, standard_error(estimate) * math.sqrt(excess)), measure.limits)
        if bounds is not None:
            slack = max(estimate.value - min(bounds), 0), max(max(bounds) - estimate.value, 0)
            estimate = replace(estimate, _slack=slack if np.isfinite(bounds).all() else None)
        elif not self.missed.any():
            estimate = replace(estimate, _slack=(0.0, 0.0))
        self.estimates[measure] = estimate
        self.measured[measure] = Measured(estimate, self.stimuli, by_stimulus, half)

    def withhold(self, measure: Measure, why: Note) -> None:
        """Makes a measure that was added one of the `thin`."""
        self.thin[measure] = self.measured[measure]
        self.add(measure, empty(why, self.estimates[measure].n))

    def add_smooth(
        self, measure: Measure, value: float, influence: Floats, rows: Mask, bounds: Sequence[float] | None = None
    ) -> None:
        """As `add`, with the interval that the influences give."""
        estimate = flagged(traced.from_influence(value, influence, len(influence)))
        self.add(measure, estimate, influence, rows=rows, bounds=bounds)

    def add_correlation(self, measure: Measure, one: Floats, other: Floats) -> None:
        """Spearman's, over the trials that have both."""
        found = agreement.rank_correlation(one, other, min_trials=self.arm.plan.min_trials, resamples=0)
        if not found:
            self.add(measure, found)
            return
        both = np.isfinite(one + other)
        x, y = ((own - own.mean()) / own.std() for own in map(agreement.ranks, (one[both], other[both])))
        self.add_smooth(measure, found.value, (x * y - found.value * (x**2 + y**2) / 2) / len(x), both)

    def add_mean(
        self, measure: Measure, values: Floats, missed: Mask | None = None, ends: tuple[float, float] | None = None
    ) -> None:
        """The mean of those `values` that are not NaN. Each of the `missed` trials might have any within `ends`."""
        rows, bounds = np.isfinite(values), None
        estimate, influence = traced.mean(values[rows])
        if estimate and missed is not None and ends is not None:
            lost = int((missed & ~rows).sum())
            bounds = [(values[rows].sum() + lost * end) / (estimate.n + lost) for end in ends]
        self.add(measure, flagged(estimate), influence, rows=rows, bounds=bounds)
