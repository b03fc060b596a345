"""The learning model of Rouault, Dayan and Fleming (2019): which of two tasks should seem the better one?

Evidence is X ~ N(side × k × level, 1), and confidence p = 1 / (1 + exp(−2 k_conf × level × |X|)). Belief in each task
starts a block at Beta(6, 3), and each trial adds p and 1 − p to it or, with feedback, the outcome.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, log_ndtr, ndtr, ndtri

from yoked.analysis.stats.cases import cases_of
from yoked.analysis.stats.estimates import Floats
from yoked.analysis.stats.likelihood import Fit

PRIOR = (6, 3)
RATIOS = np.geomspace(0.05, 20, 61)
"""The values of k_conf / k that are tried."""
_NODES = (np.arange(48) + 0.5) / 48


def sensitivity(level: Floats, correct: Floats) -> float:
    """k, by maximum likelihood from P(right) = Φ(k × level)."""
    (signed,), cases = cases_of((2 * correct - 1) * level / level.max())
    fit = Fit(lambda k: log_ndtr(k * signed), [np.linspace(0, 6, 25)], cases)
    return float(fit.peak[0] / level.max())


def felt(strength: Floats, correct: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of p on each trial, given k × level and the outcome, with a column for each of `RATIOS`."""
    (strengths, outcomes), case = cases_of(strength, correct)
    mean = (strengths * (2 * outcomes - 1))[:, None]
    distance = mean - ndtri(ndtr(mean) * _NODES)  # quantiles of |X|, on the side that was chosen
    p = expit(2 * RATIOS[:, None] * (strengths[:, None] * distance)[:, None])
    return p.mean(-1)[case], p.var(-1)[case]


def second_is_better(total: Floats, variance: Floats, trials: NDArray[Any]) -> Floats:
    """P(θ₂ > θ₁), from arrays whose first axis is the two tasks: Σp, its variance, and the trials.

    The difference of the two Betas is taken as normal, which is within 0.01 of the exact value.
    """
    size = sum(PRIOR) + trials
    mean = (PRIOR[0] + total) / size
    spread = mean * (1 - mean) / (size + 1) + variance / size**2
    return np.asarray(ndtr((mean[1] - mean[0]) / np.sqrt(spread.sum(0))))
