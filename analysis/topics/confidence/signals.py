"""The two kinds of confidence, verbal and token: their measures, and the trials that have each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import Mask, floats, sureness, texts
from yoked.analysis.inference.measure import SIGNED, UNIT, Measure
from yoked.analysis.stats.estimates import Floats

AGREEMENT = Measure("verbal_token_rho", "verbal with token confidence (ρ)", limits=SIGNED, reference=0)
ERROR_INSIGHT = Measure(
    "confidence_error_rho", "correlation of confidence with smaller errors (ρ)", limits=SIGNED, reference=0,
    means=("Confidence was higher where the error was smaller", "Confidence was higher where the error was larger"),
)  # fmt: skip
_CALIBRATION_PARTS = {
    "ece": ("ece", "expected calibration error", UNIT),
    "ece_if_calibrated": ("ece_if_calibrated", "ECE of a calibrated observer on as many trials", UNIT),
    "reliability": ("brier_reliability", "Brier: reliability", UNIT),
    "resolution": ("brier_resolution", "Brier: resolution", UNIT),
    "uncertainty": ("brier_uncertainty", "Brier: uncertainty", (0.0, 0.25)),
    "within_bins": ("brier_within_bins", "Brier: within bins", SIGNED),
}
"""The name, the label and the limits of each attribute of `Calibration`."""


class Signal:
    """A kind of confidence, and its measures."""

    def __init__(self, prefix: str, word: str, column: str, mean: Measure) -> None:
        self.prefix, self.word, self.column, self.mean = prefix, word, column, mean
        self.name = "Token confidence" if prefix else "Confidence"
        measure = self.measure

        self.auroc2 = self._area("auroc2", "AUROC2", "errors")
        self.auroc2_within_level = self._area("auroc2_within_level", "AUROC2 within levels", "comparable errors")
        self.auroc2_vs_ideal = measure(
            "auroc2_vs_ideal", "AUROC2 relative to an ideal observer", limits=SIGNED, reference=0
        )
        self.meta_d = measure("meta_d", "meta-d′", reference=0, selective=True)
        self.m_ratio = measure("m_ratio", "M-ratio", reference=1, selective=True)
        self.m_ratio_pooled = measure("m_ratio_pooled", "M-ratio with levels pooled", selective=True, is_compared=False)
        self.hierarchical_m_ratio = measure("hierarchical_m_ratio", "hierarchical M-ratio", reference=1)

        means = f"{self.name} was too high", f"{self.name} was too low"
        self.overconfidence = measure(
            "overconfidence", "overconfidence", spec="+.1%", limits=SIGNED, reference=0, means=means
        )
        self.brier = measure("brier", "Brier score", spec=".3f", limits=UNIT)
        self.calibration_parts = {
            part: measure(name, label, spec=".3f", limits=limits, exact=True, is_compared=False)
            for part, (name, label, limits) in _CALIBRATION_PARTS.items()
        }

    def measure(self, name: str, label: str, **more: Any) -> Measure:
        return Measure(self.prefix + name, f"token {label}" if self.prefix else label, **more)

    def _area(self, name: str, label: str, errors: str) -> Measure:
        means = f"{self.name} was higher on correct answers than on {errors}", f"{self.name} was higher on {errors}"
        return self.measure(name, label, limits=UNIT, reference=0.5, means=means)

    @property
    def measures(self) -> tuple[Measure, ...]:
        areas = self.auroc2, self.auroc2_within_level, self.auroc2_vs_ideal
        sensitivity = *areas, self.meta_d, self.m_ratio, self.m_ratio_pooled
        return self.mean, *sensitivity, self.overconfidence, self.brier, *self.calibration_parts.values()


VERBAL = Signal(
    "", "verbal", "confidence", Measure("mean_confidence_unit", "mean confidence (rescaled to 0–1)", limits=UNIT)
)
TOKEN = Signal(
    "token_", "token", "token_top_confidence", Measure("mean_token_confidence", "mean token confidence", limits=UNIT)
)
SIGNALS = (VERBAL, TOKEN)
RATING = Measure("mean_confidence", "mean rating, as given", is_compared=False)
STATED = Measure("mean_confidence_p", "mean stated probability", ".1%", UNIT, is_compared=False)


@dataclass(frozen=True)
class Rated:
    """The trials that have one kind of confidence, a valid response and a right answer."""

    every: pd.DataFrame
    kept: Mask
    """Which of `every` they are."""
    outcomes: Floats
    responses: NDArray[Any]
    """These two are of `every`, rated or not."""
    stimulus: NDArray[Any]
    response: NDArray[Any]
    correct: Floats
    confidence: Floats
    """From 0 to 1, where the scale is known."""
    probability: Floats

    @property
    def trials(self) -> pd.DataFrame:
        return self.every[self.kept]

    def placed(self, values: NDArray[Any]) -> Floats:
        """Among `every`, with NaN for the rest."""
        found = np.full(len(self.kept), np.nan)
        found[self.kept] = values
        return found


def rated(arm: Arm, trials: pd.DataFrame, signal: Signal) -> Rated:
    """For one task. Token confidence is scored on the most probable option, which a sampled reply may not be."""
    choice = arm.rated_choice(trials["task"].iloc[0]) if signal is VERBAL else ""
    stimulus, response = texts(trials["correct_response"]), texts(trials[f"{choice}response"])
    correct = floats(trials[f"{choice}correct"])
    if signal is VERBAL:
        confidence, stated = sureness(trials), floats(trials["confidence_p"])
    else:
        response, confidence = texts(trials["token_response"]), floats(trials["token_top_confidence"])
        correct, stated = np.where(np.isnan(correct + confidence), np.nan, response == stimulus), confidence
    kept = np.isfinite(confidence) & np.isfinite(correct)
    columns = (stimulus, response, correct, confidence, stated)
    return Rated(trials, kept, correct, response, *(column[kept] for column in columns))


def binning(data: Data, signal: Signal, given: Rated) -> dict[str, Any]:
    """How `meta_d` is to bin these ratings."""
    scale = data.scale(given.every) if signal is VERBAL else None
    points = np.array([scale.unit(point) for point in scale.points]) if scale else None
    if points is not None and not np.isin(np.unique(given.confidence).round(6), points.round(6)).all():
        points = np.linspace(0, 1, 101)  # a slider, or a scale that a factor changes
    return {"points": points, "bins": data.plan.bins, "binning": data.plan.binning}
