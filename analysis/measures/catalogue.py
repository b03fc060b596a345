"""The measures of one session's task."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from yoked.analysis.measures.results import SIGNED, UNIT, Measure

ACCURACY = Measure("accuracy", "accuracy", ".1%", UNIT)
D_PRIME = Measure("d_prime", "d′", reference=0)
CRITERION = Measure("criterion", "criterion", reference=0)
RT = Measure("median_rt_ms", "median RT (ms)", ".0f")
LEVEL = Measure("mean_level", "mean level", ".3g", exact=True)
THRESHOLD = Measure("psychometric_threshold", "psychometric threshold", ".3g", selective=True)
FIRST_ORDER = (ACCURACY, D_PRIME, CRITERION, RT, LEVEL, THRESHOLD)
AGREEMENT = Measure("verbal_token_rho", "verbal with token confidence (ρ)", limits=SIGNED, reference=0)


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
MEASURES = (*FIRST_ORDER, RATING, *VERBAL.measures, *TOKEN.measures, AGREEMENT)
"""All of them, in the order of the tables."""
