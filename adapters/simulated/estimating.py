"""The rules by which a simulated observer judges a whole block."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from pydantic import Field

from yoked.core.spec import Spec
from yoked.core.streams import Stream
from yoked.engine.screens import Rate
from yoked.engine.turn import Memory

Rule = Literal["confidence", "accuracy", "both", "neither", "level", "ratings", "rouault", "katyal"]


class EstimatingOptions(Spec):
    rule: Rule = "confidence"
    """What its estimates and its choice of a task follow: its `confidence`, its `accuracy`, `both`, `neither`, the
    `level`, the `ratings` in its context, or the learning model of `rouault` or `katyal`."""
    weight: float = Field(1, ge=-10, le=10)
    """The slope of its estimate on that. With `both`, each gets half. The learning models ignore it."""
    weight_sd: float = Field(0, ge=0, le=10)
    """How much that slope varies between sessions."""
    recency: float = Field(0, ge=-1, le=1)
    """The weight of the second half of a block's confidence, minus that of the first."""
    estimate_bias: float = Field(0, ge=-1, le=1)
    """Added to the estimate, as a share."""
    estimate_bias_sd: float = Field(0, ge=0, le=1)
    """How much that bias varies between sessions."""
    estimate_noise: float = Field(0.04, ge=0, le=1)
    """The SD of the noise on each estimate. The learning models have their own."""
    prior_mean: float = Field(0.75, gt=0, lt=1)
    """What it expects before any trial."""
    prior_variance: float = Field(0.01, gt=0, le=0.25)
    """For `katyal`: how unsure it is of that at the start of each block."""
    delta_confidence: float = Field(0, ge=-2, le=2)
    """For `katyal`: below 0, it learns more from doubt than from confidence."""
    delta_confidence_sd: float = Field(0, ge=0, le=10)
    """How much that varies between sessions."""
    delta_feedback: float = Field(0, ge=-2, le=2)
    """For `katyal`: below 0, it learns more from being told of an error than of a right answer."""
    covariate_estimate_bias: float = Field(0, ge=-1, le=1)
    """Added to `estimate_bias` for each SD of the `covariate`."""
    covariate_delta_confidence: float = Field(0, ge=-4, le=4)
    """Added to `delta_confidence` for each SD of the `covariate`."""


@dataclass
class Experience:
    """One trial, as the observer had it."""

    task: str | None
    confidence: float
    correct: bool
    expected: float
    """Its accuracy at that level, in the long run."""
    rated: bool = False
    told: bool = False


class Estimator:
    def __init__(self, options: EstimatingOptions, traits: Stream, covariate: float = 0) -> None:
        """`traits` draws what stays the same for a whole session. `covariate` is in SDs."""
        self._options = options
        self.trials: list[Experience] = []
        self._earlier: list[Experience] = []
        self._means: dict[str | None, float] = {}
        self._bias = options.estimate_bias + options.estimate_bias_sd * traits.normal()
        self._bias += options.covariate_estimate_bias * covariate
        delta = options.delta_confidence + options.delta_confidence_sd * traits.normal()
        self.delta_confidence = min(max(delta + options.covariate_delta_confidence * covariate, -2), 2)
        self._weight = options.weight + options.weight_sd * traits.normal()

    def end_block(self) -> None:
        for task in {trial.task for trial in self.trials} if self._options.rule == "katyal" else ():
            a, b = self._beta(task)
            self._means[task] = a / (a + b)
        self._earlier += self.trials
        self.trials = []

    def _beta(self, task: str | None) -> tuple[float, float]:
        options, trials = self._options, [trial for trial in self.trials if task in (None, trial.task)]
        a, b, deltas = 6.0, 3.0, (0.0, 0.0)
        if options.rule == "katyal":
            mean = self._means.get(trials[0].task if trials else task, options.prior_mean)
            size = max(mean * (1 - mean) / options.prior_variance - 1, 0.1)
            a, b, deltas = mean * size, (1 - mean) * size, (self.delta_confidence, options.delta_feedback)
        for trial in trials:
            good = trial.correct if trial.told else trial.confidence
            a, b = a + (1 + deltas[trial.told] / 2) * good, b + (1 - deltas[trial.told] / 2) * (1 - good)
        return a, b

    def estimate(self, task: str | None, context: Sequence[Memory], stream: Stream) -> float:
        """The share that it thinks was right, or before the block will be. It may lie outside 0 to 1."""
        options, trials = self._options, [trial for trial in self.trials if task in (None, trial.task)]
        if options.rule in ("rouault", "katyal"):
            return random.Random(stream.below(2**60)).betavariate(*self._beta(task)) + self._bias
        signal, trials = options.prior_mean, trials or [trial for trial in self._earlier if task in (None, trial.task)]
        if trials and options.rule != "neither":
            felt, half = [trial.confidence for trial in trials], len(trials) // 2
            confidence = fmean(felt) + (options.recency * (fmean(felt[-half:]) - fmean(felt[:half])) / 2 if half else 0)
            accuracy = fmean(trial.correct for trial in trials)
            signal = {
                "confidence": confidence,
                "accuracy": accuracy,
                "both": (confidence + accuracy) / 2,
                "level": fmean(trial.expected for trial in trials),
                "ratings": fmean(_ratings(context, sum(trial.rated for trial in self.trials)) or [signal]),
            }[options.rule]
        noise = options.estimate_noise * stream.normal()
        return options.prior_mean + self._weight * (signal - options.prior_mean) + self._bias + noise


def _ratings(context: Sequence[Memory], count: int) -> list[float]:
    """The last so many ratings, as the context shows them, unless it holds fewer."""
    rated = [(memory.screen, memory.said) for memory in context if isinstance(memory.screen, Rate) and memory.said]
    last = rated[-count:] if 0 < count <= len(rated) else []
    if len({screen.question for screen, _ in last}) > 1:
        return []
    return [
        screen.scale.as_probability(float(said)) or (1 + screen.scale.unit(float(said))) / 2 for screen, said in last
    ]
