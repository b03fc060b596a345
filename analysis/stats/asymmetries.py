"""The learning model of Katyal, Huys, Dolan and Fleming (2025), by maximum marginal likelihood.

A block starts from a Beta with mean m and variance v. Each trial adds (1 + Δ/2) c to a, and (1 − Δ/2)(1 − c) to b,
where c is confidence or, with feedback, the outcome. The mean of Beta(a, b) is the task's next m. Δ_confidence is
normal over people, and is integrated out on a grid. A person gets too few trials with feedback for a Δ_feedback of
their own, so that is the group's.

Further parameters keep other habits from passing for a Δ. The estimate is that mean plus a bias and normal noise,
where the authors draw it from the Beta, whose width then speaks for a Δ. The bias is normal over people, and follows
the covariate if there is one. Feedback has a weight, with the rest going to the confidence that was given on its
trial, so that an observer may ignore it. And a block's ratings count only in part, with the rest going to the person's
usual rating, since they may be noisy. A belief is carried to the next block only in part, with the rest going back to
the task's first, so that an observer may start each block afresh.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, log_ndtr, logit, softmax

from yoked.analysis.stats.cases import numbers
from yoked.analysis.stats.estimates import (
    MIN_UNITS,
    Estimate,
    Floats,
    clipped,
    empty,
    noted,
    rescaled,
    widened,
    with_error,
)
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.rivals import covariate_of
from yoked.core.errors import InputError, no_such

LIMITS = (-2.0, 2.0)
_GRID, _STEP = np.linspace(*LIMITS, 65, retstep=True)
"""A person's Δ. A grid that moved with the group's would put ripples in the likelihood, which pass for precision."""
_LEAST_SD = 0.05
"""That the grid can follow."""
MIN_BLOCKS, _MIN_TRIALS = 12, 20
_KEYS = ("participant", "session", "task")
_SUMS = ("confidence", "doubt", "told_correct", "told_incorrect")
_OPTIONAL_SUMS = ("told_confidence", "told_doubt")
_DELTAS = {
    "no asymmetry": (),
    "confidence only": ("delta_confidence",),
    "feedback only": ("delta_feedback",),
    "one shared asymmetry": ("delta_confidence", "delta_feedback"),
    "separate asymmetries": ("delta_confidence", "delta_feedback"),
}
"""The asymmetries of each model."""
SYMMETRIC, _SHARED, _WITH_COVARIATE = "no asymmetry", "one shared asymmetry", ", with the covariate"


def deltas_of(model: str) -> list[str]:
    """The parameters that a model of this name has, and a learner without asymmetries lacks."""
    deltas = _DELTAS.get(model.removesuffix(_WITH_COVARIATE), ())
    return [*deltas, *(f"{name}_slope" for name in deltas if model.endswith(_WITH_COVARIATE))]


@dataclass(frozen=True)
class Asymmetry:
    """The fitted learning model.

    Attributes
    ----------
    parameters
        `delta_confidence`, `offset` and, where the data allow, `delta_confidence_sd`, `feedback_weight`,
        `delta_feedback`, and the `_slope` of the offset and of each Δ.
    participants
        Each participant's Δ_confidence: the posterior mean, with a credible interval.
    bic
        Of each model that was compared.
    dispersion
        The estimates' variance around the model, over that of a draw from Beta(a, b).
    """

    parameters: Mapping[str, Estimate]
    participants: Mapping[Any, Estimate] = field(default_factory=dict)
    bic: Mapping[str, float] = field(default_factory=dict)
    dispersion: float = np.nan


def _has_feedback(blocks: pd.DataFrame) -> bool:
    return bool(blocks[["told_correct", "told_incorrect"]].to_numpy().sum() >= _MIN_TRIALS)


def identified(blocks: pd.DataFrame) -> bool:
    """Whether the design is that of the model: trials with feedback and without, and a task estimated again."""
    without = blocks[["confidence", "doubt"]].to_numpy().sum() >= _MIN_TRIALS
    again = blocks.dropna(subset="estimate").duplicated(["session", "task"]).any()
    return _has_feedback(blocks) and bool(without and again)


class _Model:
    def __init__(self, blocks: pd.DataFrame, name: str) -> None:
        self.person, self.names = pd.factorize(blocks["participant"])
        self._chain = blocks.groupby(["session", "task"], sort=False).ngroup().to_numpy()
        step = blocks.groupby(["session", "task"], sort=False).cumcount().to_numpy()
        self._steps = [np.flatnonzero(step == index) for index in range(step.max() + 1)]
        self._task, tasks = pd.factorize(blocks["task"], sort=True)
        self._sums = blocks.reindex(columns=[*_SUMS, *_OPTIONAL_SUMS], fill_value=0).to_numpy(float).T[..., None]
        self._y = blocks[["estimate"]].to_numpy(float)
        rated = blocks["confidence"] + blocks["doubt"]
        totals = pd.DataFrame({"felt": blocks["confidence"], "rated": rated}).groupby([self.person, self._task])
        usual = totals["felt"].transform("sum") / totals["rated"].transform("sum") * rated
        self._unusual = (blocks["confidence"] - usual).fillna(0).to_numpy(float)[:, None]
        self._z = covariate_of(blocks)
        deltas, self._is_shared = deltas_of(name), name == _SHARED
        self.random = "delta_confidence" in deltas and len(self.names) >= MIN_UNITS
        middle = float(logit(np.clip(np.nanmean(self._y), 0.05, 0.95)))
        # Each parameter's start and bounds.
        self.free = {f"prior {index}": (middle, -4.0, 4.0) for index in range(len(tasks))}
        self.free |= {"log variance": (-4.6, -9, -1.4), "log noise": (-3, -6, 0), "rating weight": (0.8, 0, 1)}
        self.free |= {"carry-over": (0.6, 0, 1), "offset": (0, -0.5, 0.5)}
        self.free |= {"offset sd": (0.03, 0, 0.5)} if len(self.names) > 1 else {}
        self.free |= {"offset_slope": (0, -0.5, 0.5)} if self._z.any() else {}
        self.free |= {"feedback_weight": (0.7, 0, 1)} if _has_feedback(blocks) else {}
        for delta in deltas[:1] if self._is_shared else deltas:
            self.free[delta] = (0, -4, 4) if delta.endswith("slope") else (0, *LIMITS)
        self.free |= {"log sd": (-0.7, -4, 1)} if self.random else {}
        self._tasks = len(tasks)
        self._by_person = csr_array((np.ones(len(blocks)), (self.person, np.arange(len(blocks)))))
        self._given = self._by_person @ np.isfinite(self._y)

    def deltas(self, point: Floats) -> tuple[Floats, Floats]:
        """What varies between people, and the log of its prior, as [person, grid]. Each limit takes its tail."""
        at = dict(zip(self.free, point, strict=True))
        centre = at.get("delta_confidence", 0) + at.get("delta_confidence_slope", 0) * self._z[:, None]
        if not self.random:
            return np.clip(centre, *LIMITS), np.zeros_like(centre)
        sd = np.hypot(np.exp(at["log sd"]), _LEAST_SD)
        z, width = (_GRID - centre) / sd, _STEP / sd
        prior = np.log(width / np.sqrt(2 * np.pi)) - z**2 / 2
        prior[:, 0], prior[:, -1] = log_ndtr(z[:, 0] + width / 2), log_ndtr(width / 2 - z[:, -1])
        return _GRID[None], prior - np.log(np.exp(prior.clip(-300)).sum(1, keepdims=True))

    def _beliefs(self, at: Mapping[str, float], deltas: Floats) -> tuple[Floats, Floats]:
        """The mean of the Beta and its a + b after each block, as [block, grid]."""
        told = np.clip(at.get("delta_feedback", 0) + at.get("delta_feedback_slope", 0) * self._z, *LIMITS)
        told = told[self.person][:, None] + (deltas if self._is_shared else 0)
        confidence, doubt, right, wrong, told_confidence, told_doubt = self._sums
        weight, noise = at.get("feedback_weight", 1), (1 - at["rating weight"]) * self._unusual
        confidence, doubt = confidence - noise, doubt + noise
        ups = (1 + deltas / 2) * (confidence + (1 - weight) * told_confidence) + (1 + told / 2) * weight * right
        downs = (1 - deltas / 2) * (doubt + (1 - weight) * told_doubt) + (1 - told / 2) * weight * wrong
        means = np.zeros((self._chain.max() + 1, deltas.shape[1]))
        first = expit([at[f"prior {index}"] for index in range(self._tasks)])[self._task][:, None]
        means[self._chain] = first
        mean, size = np.zeros((2, *ups.shape))
        for rows in self._steps:
            start = first[rows] + at["carry-over"] * (means[self._chain[rows]] - first[rows])
            prior = np.maximum(start * (1 - start) / np.exp(at["log variance"]) - 1, 0.1)
            size[rows] = prior + ups[rows] + downs[rows]
            means[self._chain[rows]] = mean[rows] = (start * prior + ups[rows]) / size[rows]
        return mean, size

    def joint(self, point: Floats) -> tuple[Floats, Callable[[], Floats]]:
        """As [person, grid]: the log of prior × likelihood, and the squared residuals over the Beta's variance."""
        at, (deltas, log_prior) = dict(zip(self.free, point, strict=True)), self.deltas(point)
        deltas = deltas if self.random else deltas[self.person]
        mean, size = self._beliefs(at, deltas)
        offset = at["offset"] + at.get("offset_slope", 0) * self._z[self.person][:, None]
        errors = np.where(np.isfinite(self._y), self._y - mean - offset, 0)
        variance, sums = np.exp(2 * at["log noise"]), self._by_person @ errors
        ratio = at.get("offset sd", 0) ** 2 / variance
        biases = sums * ratio / (1 + self._given * ratio)
        misfit = (self._by_person @ errors**2 - sums * biases) / variance
        likelihood = -(misfit + self._given * np.log(variance) + np.log1p(self._given * ratio)) / 2

        def relative() -> Floats:
            squares = (errors - biases[self.person]) ** 2 * np.isfinite(self._y)
            return np.asarray(self._by_person @ (squares * (size + 1) / np.maximum(mean * (1 - mean), 1e-3)))

        return likelihood + log_prior, relative

    def each(self, point: Floats) -> Floats:
        """Each person's log likelihood."""
        joint = self.joint(point)[0]
        most = joint.max(1)
        return np.asarray(most + np.log(np.exp(np.maximum(joint - most[:, None], -300)).sum(1)))

    def cost(self, point: Floats) -> float:
        return -float(self.each(point).sum())

    def fit(self) -> tuple[Floats, float]:
        from scipy.optimize import minimize

        start, low, high = np.array(list(self.free.values()), dtype=float).T
        # In these units all parameters are about as steep.
        unit = np.array([0.05 if name.startswith("offset") else 1 for name in self.free])
        bounds = np.column_stack([low, high]) / unit[:, None]
        best = minimize(lambda x: self.cost(x * unit), start / unit, method="L-BFGS-B", bounds=bounds, tol=1e-7)
        return best.x * unit, 2 * best.fun + len(start) * np.log(np.isfinite(self._y).sum())

    def errors(self, point: Floats) -> Floats:
        """From the curvature at the peak or, if larger, from how far people disagree. One on a bound has none."""
        _, low, high = np.array(list(self.free.values()), dtype=float).T
        inside, step = np.flatnonzero((point > low + 0.005) & (point < high - 0.005)), 0.002
        moves, peak = np.eye(len(point))[inside] * step, self.cost(point)
        ahead, behind = (np.array([self.each(point + sign * move) for move in moves]) for sign in (1, -1))
        rises = -ahead.sum(1) - behind.sum(1) - 2 * peak
        curvature = np.diag(rises)
        for i, j in zip(*np.triu_indices(len(inside), 1), strict=True):
            both = self.cost(point + moves[i] + moves[j]) + self.cost(point - moves[i] - moves[j]) - 2 * peak
            curvature[i, j] = curvature[j, i] = (both - rises[i] - rises[j]) / 2
        values, vectors = np.linalg.eigh(curvature / step**2)
        covariance = vectors / np.maximum(np.abs(values), 1e-4) @ vectors.T
        moved = covariance @ (ahead - behind) / (2 * step)
        errors = np.full(len(point), np.nan)
        errors[inside] = np.sqrt(np.fmax(np.diag(covariance), (moved**2).sum(1) * self.random))
        # The fit follows its own people, and so hides some of their disagreement: n / (n − k), up to 2.
        people = len(self.names)
        return errors * np.sqrt(people / max(people - len(point), people / 2)) if self.random else errors


def symmetric_bic(blocks: pd.DataFrame) -> float:
    """Of the learner without asymmetries, which any design can fit."""
    return _Model(blocks, SYMMETRIC).fit()[1]


def asymmetry(blocks: pd.DataFrame, *, compare: bool = True) -> Asymmetry:
    """Fit Δ in a ← a + (1 + Δ/2) c, b ← b + (1 − Δ/2)(1 − c) (Katyal and others 2025).

    Parameters
    ----------
    blocks
        A row for each block and task, in order, with these columns: `participant`, `session`, `task`; `estimate`, as a
        share; `confidence` and `doubt`, the sums of c and of 1 − c over the trials without feedback; `told_correct` and
        `told_incorrect`, the counts of those with it; and
        optionally `covariate`, and `told_confidence` and `told_doubt`, the sums of c and 1 − c with feedback.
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
    if count < MIN_BLOCKS:
        return Asymmetry({"delta_confidence": empty(Reason.TOO_FEW_ESTIMATES(count, MIN_BLOCKS))})
    feedback = _has_feedback(blocks)
    main = "separate asymmetries" if feedback else "confidence only"
    names = [name for name in _DELTAS if compare and (feedback or "delta_feedback" not in _DELTAS[name])] or [main]
    if covariate_of(blocks).any():
        names += dict.fromkeys(name + _WITH_COVARIATE for name in ("confidence only" if compare else main, main))
        main += _WITH_COVARIATE
    models = {name: _Model(blocks, name) for name in names}
    fits = {name: model.fit() for name, model in models.items()}

    model, point = models[main], fits[main][0]
    joint, squares = model.joint(point)
    posterior, people = softmax(joint, axis=1), len(model.names)
    dispersion = float((posterior * squares()).sum() / count)
    df = people - 1 if model.random else max(count - len(point), 1)
    parameters, errors = {}, dict(zip(model.free, model.errors(point), strict=True))
    for name, value in zip(model.free, point, strict=True):
        found = with_error(value, errors[name], df, people)
        found = found if found.bounded else noted(found, Reason.AT_BOUND())
        if name.startswith("delta"):
            parameters[name] = found if name.endswith("slope") else clipped(found, LIMITS)
        elif name in ("offset", "offset_slope", "feedback_weight"):
            parameters[name] = clipped(found, model.free[name][1:])
        elif name == "log sd":
            parameters["delta_confidence_sd"] = rescaled(clipped(found, (-9, 2)), np.exp)
    # What the offset and the other shared parameters leave open of the group's Δ is open for each person too.
    spread = parameters.get("delta_confidence_sd", Estimate(0)).value
    own, sharing = {}, float(np.sqrt(max(errors["delta_confidence"] ** 2 - spread**2 / people, 0)))
    for name, weights in zip(model.names, posterior, strict=True) if model.random else ():
        low, high = np.interp([0.025, 0.975], np.cumsum(weights) - weights / 2, _GRID)
        person = Estimate(float(weights @ _GRID), float(low), float(high))
        own[name] = clipped(widened(person, sharing), LIMITS)
    return Asymmetry(parameters, own, {name: float(bic) for name, (_, bic) in fits.items()}, dispersion)
