"""Linear, mixed and logistic models that leave out, and name, what the data cannot determine."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, Floats, empty
from yoked.analysis.stats.reasons import Note, Reason

Terms = Mapping[str, Floats]
MIN_DF = 4


def with_t(value: float, error: float, df: float, n: int) -> Estimate:
    half = float(stdtrit(df, 0.975) * error)
    return Estimate(float(value), float(value) - half, float(value) + half, n)


def residuals(y: Floats, columns: list[Floats]) -> Floats:
    """What least squares on these columns leaves of y."""
    if not columns:
        return y
    design = np.column_stack(columns)
    return np.asarray(y - design @ np.linalg.lstsq(design, y, rcond=None)[0])


def independent(terms: Terms) -> dict[str, Floats]:
    """Those terms that add something to the ones before them."""
    kept: dict[str, Floats] = {}
    for name, column in terms.items():
        size = np.linalg.norm(column)
        if size > 1e-9 and np.linalg.norm(residuals(column, list(kept.values()))) > 1e-6 * size:
            kept[name] = column
    return kept


def least_squares(y: Floats, terms: Terms, df: int) -> tuple[Floats, Floats]:
    """The slopes of independent terms, and their standard errors."""
    design = np.column_stack(list(terms.values()))
    inverse = np.linalg.pinv(design)
    slopes = inverse @ y
    return slopes, np.sqrt((inverse**2).sum(1) * ((y - design @ slopes) ** 2).sum() / df)


def mixed(y: Floats, terms: Terms, groups: NDArray[Any], random: str | None = None) -> tuple[Floats, Floats] | None:
    """REML, with an intercept for each group and, if named, a slope. None if the fit fails."""
    from statsmodels.regression.mixed_linear_model import MixedLM

    design = np.column_stack(list(terms.values()))
    sizes, spread = np.sqrt((design**2).mean(0)), y.std() or 1
    varying = np.column_stack([np.ones(len(y)), *([terms[random] / terms[random].std()] if random else [])])
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # of a variance at zero, which is a result
        try:
            fit = MixedLM(y / spread, design / sizes, groups, varying).fit(method="lbfgs", pgtol=1e-4)
        except (np.linalg.LinAlgError, ValueError):
            return None
        # statsmodels' own errors come from a Hessian that fails where a variance is zero. These are (X′V⁻¹X)⁻¹.
        information, score = np.zeros((len(sizes), len(sizes))), np.zeros(len(sizes))
        for rows in fit.model.row_indices.values():
            variance = varying[rows] @ np.asarray(fit.cov_re) @ varying[rows].T + fit.scale * np.eye(len(rows))
            weighted = np.linalg.lstsq(variance, design[rows] / sizes, rcond=None)[0].T
            information, score = information + weighted @ (design[rows] / sizes), score + weighted @ y[rows] / spread
        if not np.isfinite(information).all():
            return None
        covariance = np.linalg.pinv(information)
        return covariance @ score * spread / sizes, np.sqrt(np.diag(covariance)) * spread / sizes


def linear(y: Floats, terms: Terms, groups: NDArray[Any] | None = None) -> dict[str, Estimate]:
    """y on the terms and an intercept. With `groups`, each has an intercept of its own, in a mixed model."""
    kept = independent({"": np.ones(len(y)), **terms})
    df, count = len(y) - len(kept), len(y) if groups is None else len(set(groups))
    if df < MIN_DF or count < MIN_UNITS or np.ptp(y) == 0:
        note = Reason.TOO_FEW_PARTICIPANTS() if df < MIN_DF or count < MIN_UNITS else Reason.ESTIMATES_CONSTANT()
        return {name: empty(note, count) for name in terms}
    fit = least_squares(y, kept, df)
    if groups is not None and count < len(y):
        fit, df = mixed(y, kept, groups) or fit, min(df, count - 1)
    found = {name: with_t(slope, error, df, count) for name, slope, error in zip(kept, *fit, strict=True)}
    return {name: found.get(name, empty(Reason.COLLINEAR(), count)) for name in terms}


def logistic(y: Floats, terms: Terms, groups: NDArray[Any]) -> tuple[dict[str, Estimate], float]:
    """Pooled maximum likelihood with an intercept, and its BIC. Errors allow for groups, and never shrink by it."""
    from statsmodels.discrete.discrete_model import Logit

    kept, count = independent({"": np.ones(len(y)), **terms}), len(set(groups))

    def unfitted(note: Note) -> tuple[dict[str, Estimate], float]:
        return {name: empty(note, len(y)) for name in terms}, np.nan

    if min(y.sum(), len(y) - y.sum()) < 3 * len(kept):
        return unfitted(Reason.TOO_FEW_CHOICES())
    model = Logit(y, np.column_stack(list(kept.values())))
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        try:
            fit = model.fit(disp=False)
            errors, df = np.asarray(fit.bse), len(y) - len(kept)
            if count >= MIN_UNITS:
                codes = np.unique(groups, return_inverse=True)[1]
                clustered = model.fit(fit.params, disp=False, cov_type="cluster", cov_kwds={"groups": codes})
                errors, df = np.fmax(errors, clustered.bse), count - 1
        except np.linalg.LinAlgError:
            return unfitted(Reason.SEPARATION())
    if not fit.mle_retvals["converged"] or not (errors < 50).all():
        return unfitted(Reason.SEPARATION())
    found = {
        name: with_t(slope, error, df, len(y)) for name, slope, error in zip(kept, fit.params, errors, strict=True)
    }
    return {name: found.get(name, empty(Reason.NO_VARIATION(), len(y))) for name in terms}, float(fit.bic)


def z_scores(values: Floats) -> Floats:
    spread = values.std(ddof=1) if len(values) > 1 else 0
    return np.asarray((values - values.mean()) / spread) if spread > 1e-12 else np.zeros_like(values)
