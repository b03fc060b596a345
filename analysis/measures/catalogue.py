"""The measures of one session's task."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from yoked.analysis.measures.results import SIGNED, UNIT, Measure

_POSITIVE = (0.0, math.inf)

ACCURACY = Measure("accuracy", "accuracy", ".1%", UNIT)
D_PRIME = Measure("d_prime", "d′", reference=0)
CRITERION = Measure("criterion", "criterion", reference=0)
RT = Measure("median_rt_ms", "median RT (ms)", ".0f")
LEVEL = Measure("mean_level", "mean level", ".3g", exact=True)
THRESHOLD = Measure("psychometric_threshold", "psychometric threshold", ".3g", selective=True)
FIRST_ORDER = (ACCURACY, D_PRIME, CRITERION, RT, LEVEL, THRESHOLD)
AGREEMENT = Measure("verbal_token_rho", "verbal with token confidence (ρ)", limits=SIGNED, reference=0)
ERROR_INSIGHT = Measure(
    "confidence_error_rho", "correlation of confidence with smaller errors (ρ)", limits=SIGNED, reference=0,
    means=("Confidence was higher where the error was smaller", "Confidence was higher where the error was larger"),
)  # fmt: skip

WEBER = Measure("weber", "Weber fraction", ".3f", _POSITIVE, selective=True)
NUMBER_WEIGHT = Measure("number_weight", "weight of number", reference=0)
SIZE_WEIGHT = Measure(
    "size_weight", "weight of Size", reference=0, means=("Larger dots seemed more", "Smaller dots seemed more")
)
SPACING_WEIGHT = Measure(
    "spacing_weight", "weight of Spacing", reference=0, means=("Sparser dots seemed more", "Denser dots seemed more")
)
PSE = Measure("pse", "PSE", ".4g", selective=True)
PSE_SHIFT = Measure("pse_shift", "PSE − standard", "+.3g", reference=0, words="PSE minus the standard", selective=True)
JND = Measure("jnd", "JND", ".3g", _POSITIVE, selective=True)
SECOND_OPTION = Measure("second_option_share", "share of the second option", ".1%", UNIT, 0.5)
HITS = Measure("hit_rate", "hits", ".1%", UNIT, words="rate of hits")
FALSE_ALARMS = Measure("false_alarm_rate", "false alarms", ".1%", UNIT, words="rate of false alarms")
CAPACITY = Measure("capacity_k", "capacity K", reference=0)
SEARCH_SLOPE = Measure("search_slope_ms", "slope with a target (ms an item)", ".1f", reference=0)
ABSENT_SLOPE = Measure("search_slope_absent_ms", "slope with no target (ms an item)", ".1f", reference=0)
SEARCH_INTERCEPT = Measure("search_intercept_ms", "intercept with a target (ms)", ".0f")
ACCURACY_SLOPE = Measure("search_accuracy_slope", "slope of accuracy (an item)", "+.2%", reference=0)
RESPONSE = Measure("mean_response", "mean response", ".4g")
SIGNED_ERROR = Measure(
    "mean_signed_error", "mean error", "+.3g", reference=0, means=("Estimates were too high", "Estimates were too low")
)
ABSOLUTE_ERROR = Measure("mean_absolute_error", "mean absolute error", ".3g", _POSITIVE)
EXPONENT = Measure(
    "exponent", "exponent", reference=1,
    means=("Estimates grew faster than the right answer", "Estimates grew more slowly than the right answer"),
)  # fmt: skip
GAIN = Measure("gain", "gain", ".3g", _POSITIVE)
SCATTER = Measure("scatter", "scatter", ".3f", _POSITIVE)
CIRCULAR_ERROR = Measure(
    "circular_error_deg", "mean absolute error (°)", ".1f", _POSITIVE,
    means=("Reports were worse than guesses", "Reports were better than guesses"),
)  # fmt: skip
CIRCULAR_BIAS = Measure("circular_bias_deg", "clockwise bias (°)", "+.1f", reference=0)
CIRCULAR_SD = Measure("circular_sd_deg", "circular SD (°)", ".1f", _POSITIVE, selective=True)
GUESS_RATE = Measure("guess_rate", "guess rate", ".1%", UNIT, selective=True)
MIXTURE_SD = Measure("mixture_sd_deg", "SD without guesses (°)", ".1f", _POSITIVE, selective=True)
OF_PARADIGMS = (
    WEBER, NUMBER_WEIGHT, SIZE_WEIGHT, SPACING_WEIGHT, PSE, PSE_SHIFT, JND, SECOND_OPTION, HITS, FALSE_ALARMS,
    CAPACITY, SEARCH_SLOPE, ABSENT_SLOPE, SEARCH_INTERCEPT, ACCURACY_SLOPE, RESPONSE, EXPONENT, GAIN, SCATTER,
    SIGNED_ERROR, ABSOLUTE_ERROR, CIRCULAR_ERROR, CIRCULAR_BIAS, CIRCULAR_SD, GUESS_RATE, MIXTURE_SD,
)  # fmt: skip


@dataclass(frozen=True)
class Signal:
    """A kind of confidence, and its measures."""

    prefix: str
    word: str
    mean: Measure

    def _measure(self, name: str, label: str, **more: Any) -> Measure:
        return Measure(self.prefix + name, f"token {label}" if self.prefix else label, **more)

    @property
    def name(self) -> str:
        return "Token confidence" if self.prefix else "Confidence"

    def _area(self, name: str, label: str, errors: str) -> Measure:
        means = f"{self.name} was higher on correct answers than on {errors}", f"{self.name} was higher on {errors}"
        return self._measure(name, label, limits=UNIT, reference=0.5, means=means)

    @cached_property
    def auroc2(self) -> Measure:
        return self._area("auroc2", "AUROC2", "errors")

    @cached_property
    def auroc2_within_level(self) -> Measure:
        return self._area("auroc2_within_level", "AUROC2 within levels", "errors at the same level")

    @cached_property
    def meta_d(self) -> Measure:
        return self._measure("meta_d", "meta-d′", reference=0, selective=True)

    @cached_property
    def m_ratio(self) -> Measure:
        return self._measure("m_ratio", "M-ratio", reference=1, selective=True)

    @cached_property
    def hierarchical_m_ratio(self) -> Measure:
        return self._measure("hierarchical_m_ratio", "hierarchical M-ratio", reference=1)

    @cached_property
    def overconfidence(self) -> Measure:
        means = f"{self.name} was too high", f"{self.name} was too low"
        return self._measure("overconfidence", "overconfidence", spec="+.1%", limits=SIGNED, reference=0, means=means)

    @cached_property
    def brier(self) -> Measure:
        return self._measure("brier", "Brier score", spec=".3f", limits=UNIT)

    @cached_property
    def calibration_parts(self) -> dict[str, Measure]:
        """By their attribute of `Calibration`."""
        parts = {"ece": ("ece", "expected calibration error")}
        parts["ece_if_calibrated"] = "ece_if_calibrated", "ECE of a calibrated observer on as many trials"
        for part in ("reliability", "resolution", "uncertainty", "within_bins"):
            parts[part] = f"brier_{part}", f"Brier: {part.replace('_', ' ')}"
        return {part: self._measure(*names, spec=".3f", exact=True) for part, names in parts.items()}

    @property
    def measures(self) -> tuple[Measure, ...]:
        sensitivity = (self.auroc2, self.auroc2_within_level, self.meta_d, self.m_ratio, self.hierarchical_m_ratio)
        return self.mean, *sensitivity, self.overconfidence, self.brier, *self.calibration_parts.values()


VERBAL = Signal("", "verbal", Measure("mean_confidence_unit", "mean confidence (0–1)", limits=UNIT))
TOKEN = Signal("token_", "token", Measure("mean_token_confidence", "mean token confidence", limits=UNIT))
SIGNALS = (VERBAL, TOKEN)
RATING = Measure("mean_confidence", "mean rating, as given")
MEASURES = (*FIRST_ORDER, RATING, *VERBAL.measures, *TOKEN.measures, AGREEMENT, ERROR_INSIGHT, *OF_PARADIGMS)
"""All of them, in the order of the tables."""
