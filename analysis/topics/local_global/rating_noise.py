"""How much of the variance of a block's mean rating cannot be noise.

Noise is unrelated to being right, so ratings and the confidence behind them have the same covariance k with it. No
confidence gets that covariance from less variance than k² / v, where v is the variance of an ideal observer's. The
bound thus takes all of a participant's metacognitive inefficiency to be noise in the report.
"""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import equals, floats, has

_BANDS = 4
_ONE_SIDED_90 = 1.28
_QUANTILES = ndtri((np.arange(400) + 0.5) / 400)


def least_variance(arm: Arm, every: pd.DataFrame, signal: str) -> float:
    """Of the mean confidence over `every` trial of a block, rated or not, apart from its accuracy and its level."""
    trials = every.dropna(subset=[signal, "accuracy"])
    ranks = trials.groupby(["session", "task"])["level"].rank(method="dense", pct=True).fillna(0)
    alike = trials.groupby([trials["session"], trials["task"], np.ceil(ranks * _BANDS)])
    rating, right = (floats(trials[name] - alike[name].transform("mean")) for name in (signal, "accuracy"))
    if (free := len(trials) - alike.ngroups) < 2 or not right.any():
        return 0
    products = rating * right * len(trials) / free
    covariance = max(float(products.mean() - _ONE_SIDED_90 * products.std() / np.sqrt(len(trials))), 0)
    outcomes = float(right @ right) / free
    ideal = _ideal_variance(trials) if _is_signal_detection(arm) else outcomes
    sizes = every.groupby(["session", "block", "row"]).size()
    return float(covariance**2 * max(1 / ideal - 1 / outcomes, 0) * (1 / sizes).mean())


def _is_signal_detection(arm: Arm) -> bool:
    """With more options, or items of unknown difficulty, an ideal observer might know just when it is right."""
    trials = arm.trials
    has_two = equals(trials["n_options"], 2).all() or trials["response"].nunique() == 2
    return bool(has_two and not has(trials, "stim_item"))


def _ideal_variance(trials: pd.DataFrame) -> float:
    """Of the posterior of the chosen option, at the d′ that gives this accuracy."""
    d_prime = 2 * ndtri(np.clip(trials["accuracy"].mean(), 0.6, 0.9))
    return float(expit(d_prime * np.abs(d_prime / 2 + _QUANTILES)).var())
