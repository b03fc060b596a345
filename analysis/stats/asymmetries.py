"""The learning model of Katyal, Huys, Dolan and Fleming (2025), by maximum marginal likelihood.

A block starts from a Beta with mean m and variance v. Each trial adds (1 + Δ/2) c to a, and (1 − Δ/2)(1 − c) to b,
where c is confidence or, with feedback, the outcome. The estimate is drawn from Beta(a, b), whose mean is the task's
next m. Δ_confidence is normal over people, and is integrated out on a grid. A person gets too few trials with
feedback for a Δ_feedback of their own, so that is the group's.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import betaln, expit, logit, logsumexp, ndtr

from yoked.analysis.stats.cases import numbers
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, Floats, clipped, empty, noted, rescaled
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.regression import with_t, z_scores
from yoked.core.errors import InputError, no_such

LIMITS = (-2.0, 2.0)
_GRID = np.linspace(*LIMITS, 41)
_BIAS = 0.15  # a report bias is this much for each unit of the grid
_INWARD = 0.005
_MIN_BLOCKS = 12
_KEYS = ("participant", "session", "task")
_SUMS = ("confidence", "doubt", "told_correct", "told_incorrect")
# What varies between people in each model, and whether Δ_feedback is free.
_MODELS = {
    "no asymmetry": (None, False),
    "report bias": ("bias", False),
    "confidence only": ("confidence", False),
    "feedback only": (None, True),
    "one shared asymmetry": ("shared", False),
    "separate asymmetries": ("confidence", True),
}


@dataclass(frozen=True)
class Asymmetry:
    """The fitted learning model."""

    parameters: Mapping[str, Estimate]
    """`delta_confidence` and, where the data allow, `delta_confidence_sd`, `delta_feedback` and each Δ's `_slope`."""
    participants: Mapping[Any, Estimate] = field(default_factory=dict)
    """Each participant's Δ_confidence: the posterior mean, with a credible interval."""
    bic: Mapping[str, float] = field(default_factory=dict)
    """Of each model that was compared."""
    dispersion: float = np.nan
    """The estimates' variance around the model, over what it predicts. Above 1, the group's intervals are widened."""


class _Model:
    def __init__(self, blocks: pd.DataFrame, varies: str | None, feedback: bool, covariate: bool) -> None:
        self.person, self.names = pd.factorize(blocks["participant"])
        self._chain = blocks.groupby(["session", "task"], sort=False).ngroup().to_numpy()
        step = blocks.groupby(["session", "task"], sort=False).cumcount().to_numpy()
        self._steps = [np.flatnonzero(step == index) for index in range(step.max() + 1)]
        self._task, tasks = pd.factorize(blocks["task"])
        self._sums = blocks[list(_SUMS)].to_numpy(float).T[..., None]
        self._y = np.clip(blocks["estimate"].to_numpy(float), _INWARD, 1 - _INWARD)[:, None]
        self._z = np.zeros(len(self.names))
        if covariate:
            self._z = z_scores(blocks.groupby(self.person)["covariate"].mean().to_numpy(float))
        self._varies, self.random = varies, bool(varies) and len(self.names) >= MIN_UNITS
        middle = float(logit(np.nanmean(self._y)))
        # Each parameter's start and bounds.
        self.free = {f"prior {index}": (middle, -4.0, 4.0) for index in range(len(tasks))}
        self.free["log variance"] = (-4.6, -9, -1.4)
        self.free |= {"delta_confidence": (0, *LIMITS)} if varies else {}
        self.free |= {"log sd": (-0.7, -3, 1)} if self.random else {}
        self.free |= {"delta_feedback": (0, *LIMITS)} if feedback else {}
        self.free |= {f"{name}_slope": (0, -4, 4) for name in list(self.free) if covariate and name.startswith("delta")}
        self._tasks = len(tasks)
        self._by_grid = lru_cache(2)(self._walk)

    def _walk(self, priors: tuple[float, ...], log_variance: float, fixed: float, delta: float, slope: float) -> Floats:
        """The log likelihood and the squared standardised residuals, as [which, person, grid]."""
        grid = _GRID if self.random else np.array([fixed])
        own = grid if self._varies in ("confidence", "shared") else np.zeros(1)
        told = np.clip(delta + slope * self._z, *LIMITS)[self.person][:, None] + own * (self._varies == "shared")
        confidence, doubt, right, wrong = self._sums
        ups, downs = (1 + own / 2) * confidence + (1 + told / 2) * right, (1 - own / 2) * doubt + (1 - told / 2) * wrong
        means = np.zeros((self._chain.max() + 1, len(grid)))
        means[self._chain] = expit(np.array(priors))[self._task][:, None]
        totals = np.zeros((2, len(self.names), len(grid)))
        for rows in self._steps:
            start = means[self._chain[rows]]
            size = np.maximum(start * (1 - start) / np.exp(log_variance) - 1, 0.1)
            a, size = start * size + ups[rows], size + ups[rows] + downs[rows]
            means[self._chain[rows]] = a / size
            mean, y = np.clip(a / size + _BIAS * grid * (self._varies == "bias"), 1e-3, 1 - 1e-3), self._y[rows]
            a, b = mean * size, (1 - mean) * size
            likelihood = (a - 1) * np.log(y) + (b - 1) * np.log1p(-y) - betaln(a, b)
            squares = (y - mean) ** 2 * (size + 1) / (mean * (1 - mean))
            for total, values in zip(totals, (likelihood, squares), strict=True):
                np.add.at(total, self.person[rows], np.nan_to_num(values))
        return totals

    def joint(self, point: Floats) -> tuple[Floats, Floats]:
        """The log of prior × likelihood, and the squared residuals, for each person and value of the grid."""
        at = dict(zip(self.free, map(float, point), strict=True))
        centre = at.get("delta_confidence", 0)
        likelihood, squares = self._by_grid(
            tuple(point[: self._tasks]), at["log variance"], 0 if self.random else centre,
            at.get("delta_feedback", 0), at.get("delta_feedback_slope", 0),
        )  # fmt: skip
        if self.random:
            edges = np.concatenate([[-np.inf], (_GRID[1:] + _GRID[:-1]) / 2, [np.inf]])
            means = centre + at.get("delta_confidence_slope", 0) * self._z[:, None]
            likelihood = likelihood + np.log(np.diff(ndtr((edges - means) / np.exp(at["log sd"]))) + 1e-12)
        return likelihood, squares

    def cost(self, point: Floats) -> float:
        return -float(logsumexp(self.joint(point)[0], axis=1).sum())

    def fit(self) -> tuple[Floats, float]:
        start, *bounds = np.array(list(self.free.values()), dtype=float).T
        best = minimize(self.cost, start, method="L-BFGS-B", bounds=np.transpose(bounds), options={"ftol": 1e-8})
        return best.x, 2 * best.fun + len(start) * np.log(np.isfinite(self._y).sum())

    def errors(self, point: Floats) -> Floats:
        """From the curvature at the peak. A parameter that lies on a bound has none."""
        _, low, high = np.array(list(self.free.values()), dtype=float).T
        inside, step = np.flatnonzero((point > low + 0.01) & (point < high - 0.01)), 0.005
        moves, curvature = np.eye(len(point))[inside] * step, np.zeros((len(inside), len(inside)))
        for i, j in zip(*np.triu_indices(len(inside)), strict=True):
            corners = (s * t * self.cost(point + s * moves[i] + t * moves[j]) for s in (1, -1) for t in (1, -1))
            curvature[i, j] = curvature[j, i] = sum(corners) / (4 * step**2)
        variances = np.full(len(point), np.nan)
        variances[inside] = np.diag(np.linalg.inv(curvature + 1e-6 * np.eye(len(inside))))
        return np.asarray(np.sqrt(np.where(variances > 0, variances, np.nan)))


def asymmetry(blocks: pd.DataFrame, *, compare: bool = True) -> Asymmetry:
    """Fit Δ in a ← a + (1 + Δ/2) c, b ← b + (1 − Δ/2)(1 − c) (Katyal and others 2025).

    Parameters
    ----------
    blocks
        A row for each block and task, in order, with these columns: `participant`, `session`, `task`; `estimate`, as a
        share; `confidence` and `doubt`, the sums of c and of 1 − c over the trials without feedback; `told_correct` and
        `told_incorrect`, the counts of those with it; and optionally `covariate`.
    compare
        Whether to fit the rival models too.

    Returns
    -------
    Asymmetry
        The group's parameters, each participant's Δ, and the BIC of each model.
    """
    for name in (*_KEYS, "estimate", *_SUMS):
        if name not in blocks:
            raise InputError(f"blocks: {no_such('column', name, map(str, blocks.columns))}")
        if name != "estimate" and blocks[name].isna().any():
            raise InputError(f"blocks: {name} has a missing value; only estimate may")
    numbers("estimate", blocks["estimate"].dropna().to_numpy(), (0, 1))
    count = int(blocks["estimate"].count())
    if count < _MIN_BLOCKS:
        return Asymmetry({"delta_confidence": empty(Reason.TOO_FEW_ESTIMATES(count, _MIN_BLOCKS))})
    feedback = bool(blocks[["told_correct", "told_incorrect"]].to_numpy().sum() >= 20)
    main = "separate asymmetries" if feedback else "confidence only"
    names = [name for name in _MODELS if compare and (feedback or name in list(_MODELS)[:3])] or [main]
    models = {name: _Model(blocks, *_MODELS[name], False) for name in names}
    if "covariate" in blocks and blocks["participant"].nunique() > MIN_UNITS and blocks["covariate"].nunique() > 1:
        models[f"{main}, with the covariate"] = _Model(blocks, *_MODELS[main], True)
        main += ", with the covariate"
    fits = {name: model.fit() for name, model in models.items()}

    model, point = models[main], fits[main][0]
    joint, squares = model.joint(point)
    posterior, people = np.exp(joint - logsumexp(joint, axis=1, keepdims=True)), len(model.names)
    dispersion = float((posterior * squares).sum() / count)
    df = people - 1 if model.random else max(count - len(point), 1)
    parameters = {}
    for name, value, error in zip(model.free, point, model.errors(point) * max(dispersion, 1) ** 0.5, strict=True):
        found = with_t(value, error, df, people)
        found = found if found.bounded else noted(found, Reason.AT_BOUND())
        if name.startswith("delta"):
            parameters[name] = found if name.endswith("slope") else clipped(found, LIMITS)
        elif name == "log sd":
            parameters["delta_confidence_sd"] = rescaled(clipped(found, (-9, 2)), np.exp)
    own = {}
    for name, weights in zip(model.names, posterior, strict=True) if model.random else ():
        low, high = np.interp([0.025, 0.975], np.cumsum(weights), _GRID + 0.05)
        own[name] = clipped(Estimate(float(weights @ _GRID), float(low), float(high)), LIMITS)
    return Asymmetry(parameters, own, {name: float(bic) for name, (_, bic) in fits.items()}, dispersion)
