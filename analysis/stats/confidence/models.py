"""The built-in models of confidence, in the order of a report. In each, x decides the response and y the rating."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import log_ndtr, ndtr

from yoked.analysis.stats.confidence.model import ConfidenceModel, Evidence, Parameter, registered
from yoked.analysis.stats.dual import both_below, over_normal
from yoked.core.registry import load_plugins


class Sdt(ConfidenceModel):
    """Confidence is the evidence that decided (Green and Swets 1966): y = x."""

    name = "sdt"
    has_positive_criteria = True

    def above(self, criterion: Any, x: Evidence, **parameters: Any) -> Any:
        return ndtr(x.mean - x.c - criterion)


class GaussianNoise(ConfidenceModel):
    """Noise on the way to the report (Maniscalco and Lau 2016): y ~ N(x, σ²)."""

    name = "gaussian-noise"
    parameters = {"sigma": Parameter(0.01, 5, usual=0.7, other_starts=(0.15,))}

    def above(self, criterion: Any, x: Evidence, **parameters: Any) -> Any:
        spread = np.hypot(1, parameters["sigma"])
        return both_below(x.mean - x.c, (x.mean - criterion) / spread, 1 / spread)


class PostDecision(ConfidenceModel):
    """Evidence that arrives after the decision (Rausch et al. 2018): y ~ N(x + b × its mean, b)."""

    name = "post-decision"
    parameters = {"b": Parameter(0.0001, 5, usual=0.5, other_starts=(0.03,))}

    def above(self, criterion: Any, x: Evidence, **parameters: Any) -> Any:
        spread = np.sqrt(1 + parameters["b"])
        return both_below(x.mean - x.c, x.mean * spread - criterion / spread, 1 / spread)


class Independent(ConfidenceModel):
    """A second look, which owes nothing to the first (Rausch and Zehetleitner 2017): y ~ N(m × the mean of x, 1)."""

    name = "independent"
    parameters = {"m": Parameter(0, 5, usual=0.6)}

    def above(self, criterion: Any, x: Evidence, **parameters: Any) -> Any:
        return ndtr(x.mean - x.c) * ndtr(parameters["m"] * x.mean - criterion)


class MetaD(ConfidenceModel):
    """The model behind meta-d′ (Maniscalco and Lau 2012): a second look, cut off at m × c. m is the M-ratio."""

    name = "meta-d"
    parameters = {"m": Parameter(0, 5, usual=0.6)}
    has_positive_criteria = True

    def above(self, criterion: Any, x: Evidence, **parameters: Any) -> Any:
        second = parameters["m"] * (x.mean - x.c)
        return ndtr(x.mean - x.c) * np.exp(log_ndtr(second - criterion) - log_ndtr(second))


class LogNormal(ConfidenceModel):
    """Noise that grows with the evidence (Shekhar and Rahnev 2021): each criterion's distance from c is log-normal."""

    name = "log-normal"
    parameters = {"sigma": Parameter(0.01, 2, usual=0.6)}
    has_positive_criteria = True

    def above(self, criterion: Any, x: Evidence, **parameters: Any) -> Any:
        sigma, beyond = parameters["sigma"], x.mean - x.c
        return over_normal(lambda z: ndtr(beyond - criterion * np.exp(sigma * (z - sigma / 2))))

    def as_reported(self, parameters: Mapping[str, float]) -> dict[str, float]:
        """Meta-uncertainty is the same noise, as its SD over its mean."""
        return {**parameters, "meta_uncertainty": math.sqrt(math.expm1(parameters["sigma"] ** 2))}


class WeightedEvidence(ConfidenceModel):
    """A sense of how visible the stimulus was (Rausch et al. 2018): y ~ N((1 − w) x + w d′, σ²)."""

    name = "weighted-evidence"
    parameters = {
        "sigma": Parameter(0.01, 5, usual=0.7, other_starts=(0.15,)),
        "w": Parameter(0, 1, usual=0.4, other_starts=(0.1,)),
    }

    def above(self, criterion: Any, x: Evidence, **parameters: Any) -> Any:
        w = parameters["w"]
        spread = np.hypot(1 - w, parameters["sigma"])
        return both_below(x.mean - x.c, ((1 - w) * x.mean + w * x.d_prime - criterion) / spread, (1 - w) / spread)


class LogWeightedEvidence(WeightedEvidence):
    """Weighted evidence for ln y (Shekhar and Rahnev 2024). A logarithm keeps order, so only the criteria differ."""

    name = "log-weighted-evidence"
    same_as = WeightedEvidence.name

    def as_reported(self, parameters: Mapping[str, float]) -> dict[str, float]:
        criteria = {name: math.exp(min(value, 700)) for name, value in parameters.items() if "criterion" in name}
        return {**parameters, **criteria}


class PositiveEvidence(ConfidenceModel):
    """Only the evidence for the chosen option counts (Peters et al. 2017).

    Each option has a channel of variance ½, whose mean is d′ / 2 if it was shown and 0 if not. Their difference is x,
    and y is the chosen one.
    """

    name = "positive-evidence"

    def above(self, criterion: Any, x: Evidence, **parameters: Any) -> Any:
        chosen, spread = x.mean / 2 + x.d_prime / 4, math.sqrt(0.5)
        return both_below(x.mean - x.c, (chosen - criterion) / spread, spread)


class Casandre(LogNormal):
    """CASANDRE (Boundy-Singer et al. 2023): log-normal noise, with the further assumptions of its authors' fits."""

    name = "casandre"
    is_symmetric = is_proportional = has_lapses = True


def known_models() -> dict[str, ConfidenceModel]:
    load_plugins()
    return registered()


def usual_models() -> list[ConfidenceModel]:
    """CASANDRE differs from the rest in more than the process, so that a comparison would not be about that."""
    return [model for model in known_models().values() if type(model) is not Casandre]
