"""Linear, mixed and logistic models that leave out, and name, what the data cannot determine."""

import warnings
from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, Floats, empty, with_error
from yoked.analysis.stats.reasons import Note, Reason

Terms = Mapping[str, Floats]
Name = TypeVar("Name")
MIN_DF = 4


def residuals(y: Floats, columns: list[Floats]) -> Floats:
    """What least squares on these columns leaves of y."""
    if not columns:
        return y
    design = np.column_stack(columns)
    return np.asarray(y - design @ np.linalg.lstsq(design, y, rcond=None)[0])


def independent(terms: Mapping[Name, Floats]) -> dict[Name, Floats]:
    """Those terms that add something to the ones before them."""
    kept: dict[Name, Floats] = {}
    for name, column in terms.items():
        size = np.linalg.norm(column)
        if size > 1e-9 and np.linalg.norm(residuals(column, list(kept.values()))) > 1e-6 * size:
            kept[name] = column
    return kept


def _least_squares(y: Floats, terms: Terms, df: int) -> tuple[Floats, Floats]:
    """The slopes of independent terms, and their standard errors."""
    design = np.column_stack(list(terms.values()))
    inverse = np.linalg.pinv(design)
    slopes = inverse @ y
    return slopes, np.sqrt((inverse**2).sum(1) * ((y - design @ slopes) ** 2).sum() / df)


def _mixed(y: Floats, terms: Terms, groups: NDArray[Any]) -> tuple[Floats, Floats] | None:
    """REML, with an intercept for each group. None if the fit fails.

    It is the profiled criterion of lme4 (Bates and others 2015), from each group's sums. That is some
    twenty times faster than statsmodels, which matters to the thousands of fits of a power analysis.
    """
    from scipy.optimize import minimize

    design = np.column_stack(list(terms.values()))
    sizes, spread = np.sqrt((design**2).mean(0)), y.std() or 1
    both = np.column_stack([design / sizes, y / spread])
    codes = np.unique(groups, return_inverse=True)[1]
    counts, sums = np.bincount(codes), np.column_stack([np.bincount(codes, column) for column in both.T])
    whole, df = both.T @ both, len(y) - len(sizes)

    def solved(relative_sd: Floats) -> tuple[float, Floats]:
        """The criterion and the Cholesky factor of [X y]′ V⁻¹ [X y], for this SD of intercepts over that of errors."""
        inner, cross = 1 + relative_sd * counts * relative_sd, relative_sd * sums
        root = np.linalg.cholesky(whole - np.einsum("gj,gk->jk", cross, cross * (1 / inner)[:, None]))
        logs = 2 * np.log(np.diag(root))
        return float(np.log(inner).sum() + logs[:-1].sum() + df * logs[-1]), root

    try:
        root = solved(minimize(lambda sd: solved(sd)[0], [0.5], method="L-BFGS-B").x)[1]
    except np.linalg.LinAlgError:
        return None
    inverse = np.linalg.inv(root[:-1, :-1])
    errors = np.sqrt((inverse**2).sum(0) / df) * root[-1, -1]
    return root[-1, :-1] @ inverse * spread / sizes, errors * spread / sizes


def linear(y: Floats, terms: Terms, groups: NDArray[Any] | None = None) -> dict[str, Estimate]:
    """y on the terms and an intercept. With `groups`, each has an intercept of its own, in a mixed model."""
    kept = independent({"": np.ones(len(y)), **terms})
    df, count = len(y) - len(kept), len(y) if groups is None else len(set(groups))
    if df < MIN_DF or count < MIN_UNITS or np.ptp(y) == 0:
        note = Reason.TOO_FEW_PARTICIPANTS() if df < MIN_DF or count < MIN_UNITS else Reason.ESTIMATES_CONSTANT()
        return {name: empty(note, count) for name in terms}
    fit = _least_squares(y, kept, df)
    if groups is not None and count < len(y):
        fit, df = _mixed(y, kept, groups) or fit, min(df, count - 1)
    found = {name: with_error(slope, error, df, count) for name, slope, error in zip(kept, *fit, strict=True)}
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
        name: with_error(slope, error, df, len(y)) for name, slope, error in zip(kept, fit.params, errors, strict=True)
    }
    return {name: found.get(name, empty(Reason.NO_VARIATION(), len(y))) for name in terms}, float(fit.bic)


def z_scores(values: Floats) -> Floats:
    spread = values.std(ddof=1) if len(values) > 1 else 0
    return np.asarray((values - values.mean()) / spread) if spread > 1e-12 else np.zeros_like(values)


def standardised_slope(y: Floats, x: Floats, controls: Terms) -> Estimate:
    """Of y on x, both in SDs, with the controls held equal.

    The error is the larger of that of least squares and HC3, which allows for a spread that changes with x.
    """
    others = list(independent({"": np.ones(len(y)), **controls}).values())
    if (df := len(y) - len(others) - 1) < MIN_DF:
        return empty(Reason.TOO_FEW_PARTICIPANTS(), len(y))
    y, x = z_scores(y), z_scores(x)
    own = residuals(x, others)
    if not y.any() or own.std() < 1e-6:
        return empty(Reason.COLLINEAR() if y.any() and x.any() else Reason.ONE_DID_NOT_VARY(), len(y))
    weights, left = own / (own @ own), residuals(y, [*others, x])
    leverage = (np.linalg.qr(np.column_stack([*others, x]))[0] ** 2).sum(1)
    variances = left @ left / df * (weights @ weights), np.sum((weights * left / np.maximum(1 - leverage, 1e-6)) ** 2)
    return with_error(float(weights @ y), float(np.sqrt(np.max(variances))), df, len(y))
