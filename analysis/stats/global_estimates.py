"""Whether estimates of whole blocks follow confidence or accuracy, within sessions."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.stats.cases import Values, complete, numbers
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, Floats, empty, rescaled, with_error
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.stats.regression import (
    MIN_DF,
    clustered_errors,
    independent,
    least_squares,
    mixed,
    residuals,
    z_scores,
)
from yoked.core.errors import InputError

SMALLEST_EFFECT = 0.2
Verdict = Literal["confidence", "accuracy", "both", "neither", "too little data to tell"]
_BLOCKS_FOR_CURVES = 30


@dataclass(frozen=True)
class Slope:
    """How the estimate follows one term.

    Attributes
    ----------
    slope
        In the units of the data.
    beta
        In SDs within sessions.
    partial_r
        Its correlation with the estimate, once the other terms are taken out of both.
    unique_variance
        The share of the estimates' variance within sessions that this term alone explains.
    followed
        True if it is clearly there and at least the smallest effect, False if it clearly explains less than
        that.
    """

    slope: Estimate
    beta: Estimate
    partial_r: Estimate
    unique_variance: float = np.nan
    followed: bool | None = None
    _bound: float = field(default=np.nan, repr=False)
    """The `beta` at which it would explain that much."""


def no_slope(note: Note | None) -> Slope:
    return Slope(empty(note), empty(note), empty(note))


@dataclass(frozen=True)
class GlobalSlopes:
    """The fitted model of the estimates.

    Attributes
    ----------
    terms
        Those asked for, then `level`, or `level:TASK` if it varies in several tasks.
    verdict
        What the estimates follow: `confidence`, `accuracy`, `both`, `neither` or `too little data to tell`.
    blocks
        How many were fitted.
    model
        `mixed` or, with under three people or an exact fit, `least squares`.
    """

    terms: Mapping[str, Slope]
    verdict: Verdict = "too little data to tell"
    blocks: int = 0
    model: str = ""


def global_slopes(
    estimate: Values,
    terms: Mapping[str, Values],
    session: Values,
    *,
    level: Values | None = None,
    task: Values | None = None,
    participant: Values | None = None,
    smallest_effect: float = SMALLEST_EFFECT,
) -> GlobalSlopes:
    """estimate ~ terms + level + task + (1 + first term | participant), with one entry a block.

    Each term enters as its deviation from its session's mean, and as that mean, so that differences between people
    stay out of the slopes. Level enters as a cubic, since accuracy is not linear in it. The verdict is on the first
    of `terms`, taken as confidence, and on the one named `accuracy`.

    Parameters
    ----------
    estimate
        The participant's estimate of each block.
    terms
        By name, a number for each block, such as `{"confidence": …, "accuracy": …}`.
    session
        The session of each block.
    level
        The mean level of each block, to adjust for.
    task
        The task of each block, to adjust for.
    participant
        Whose block each is. By default each session is another participant's.
    smallest_effect
        The smallest partial correlation that counts as following a term.

    Returns
    -------
    GlobalSlopes
        Each term's slope, and the verdict. A report also corrects that for the number of its claims.
    """
    if not terms:
        raise InputError("terms: none was given; expected such as {'confidence': …, 'accuracy': …}")
    count = len(estimate)
    y, ids, people, tasks, levels, *columns = complete(
        estimate=estimate,
        session=session,
        participant=session if participant is None else participant,
        task=np.zeros(count) if task is None else task,
        level=np.zeros(count)
        if level is None
        else np.where(pd.isna(given := np.asarray(level, dtype=object)), 0, given),
        **{f"terms[{name}]": values for name, values in terms.items()},
    )
    y, codes = numbers("estimate", y), pd.factorize(ids)[0]
    raw = {name: numbers(name, column) for name, column in zip(terms, columns, strict=True)}

    def between(values: Floats) -> Floats:
        return np.asarray((np.bincount(codes, values) / np.bincount(codes))[codes])

    def unfitted(note: Note | None) -> GlobalSlopes:
        return GlobalSlopes({name: no_slope(note) for name in terms}, blocks=len(y))

    if (free := len(y) - len(set(codes))) < MIN_DF + len(terms):
        return unfitted(Reason.TOO_FEW_BLOCKS())
    shown, hidden = _covariates(numbers("level", levels), tasks, free >= _BLOCKS_FOR_CURVES, between)
    within = independent({**hidden, **{name: column - between(column) for name, column in {**shown, **raw}.items()}})
    change = y - between(y)
    if (df := free - len(within)) < MIN_DF:
        return unfitted(Reason.TOO_FEW_BLOCKS())
    if np.abs(change).max() < 1e-9 or not within:
        return unfitted(Reason.ESTIMATE_CONSTANT_WITHIN() if within else Reason.TERMS_CONSTANT_WITHIN())

    (slopes, errors), model = least_squares(change, within, df), "least squares"
    errors = np.fmax(errors, 1e-6 * change.std() / np.linalg.norm(list(within.values()), axis=1))  # an exact fit
    rest, groups = residuals(change, list(within.values())), pd.factorize(people)[0]
    if (units := int(groups.max()) + 1) >= MIN_UNITS and rest.std() > 1e-6 * change.std():
        means = {f"mean {name}": between(column) for name, column in raw.items() if units > 3 * len(raw)}
        first = next(iter(terms))
        design = independent({**within, "": np.ones(len(y)), **means})
        if fit := mixed(y, design, groups, first if first in within else None):
            slopes, errors = fit[0][: len(within)], np.fmax(fit[1][: len(within)], errors)
            # Only the first term's slope varies between people in the model, but the others' may as well.
            fixed = np.array([name != first for name in within])
            errors = np.fmax(errors, clustered_errors(change, within, groups) * fixed)
            df, model = min(df, units - 1), "mixed"

    found = {name: no_slope(Reason.COLLINEAR_WITHIN()) for name in terms}
    left = max(residuals(change, [column for name, column in within.items() if name not in raw]).std(), 1e-9)
    noise = max(rest.std(), 1e-3 * change.std())

    def described(name: str, slope: Estimate) -> Slope:
        own = residuals(within[name], [other for key, other in within.items() if key != name]).std()
        beta = rescaled(slope, lambda b: b * within[name].std() / change.std())
        # Fisher's z, whose error is the slope's in these units. It allows for the error of `own` and `noise` too.
        effect = rescaled(slope, lambda b: b * own / noise)
        partial_r = rescaled(effect, lambda end: np.tanh(np.arcsinh(effect.value) + end - effect.value))
        # Presence goes by the partial correlation, since confidence varies far less than accuracy does, and would
        # otherwise be drowned by it. Absence goes by the semipartial one, with what level and task leave.
        followed: bool | None = None
        if slope.low > 0 and partial_r.value >= smallest_effect:
            followed = True
        elif slope.high * own / left < smallest_effect:
            followed = False
        unique = float(min((slope.value * own / change.std()) ** 2, 1))
        bound = smallest_effect * left / own * within[name].std() / change.std()
        return Slope(slope, beta, partial_r, unique, followed, float(bound))

    for name, value, error in zip(within, slopes, errors, strict=True):
        if name not in hidden:
            found[name] = described(name, with_error(value, error, df, len(y)))
    return GlobalSlopes(found, _verdict(found), len(y), model)


def _covariates(
    levels: Floats, tasks: NDArray[Any], curved: bool, between: Callable[[Floats], Floats]
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Level in each task that varies it. Then the tasks and the bends of level, which are not reported."""
    members = {name: tasks == name for name in dict.fromkeys(tasks)}
    hidden = {f" task {name}": rows - between(rows.astype(float)) for name, rows in list(members.items())[1:]}
    varied = {name: rows for name, rows in members.items() if np.ptp(levels[rows]) > 0}
    shown = {}
    for name, rows in varied.items():
        shown["level" if len(varied) == 1 else f"level:{name}"] = line = rows * (levels - levels[rows].mean())
        for power in (2, 3) if curved else ():
            bend = np.zeros(len(levels))
            bend[rows] = z_scores(levels[rows]) ** power
            earlier = [line - between(line), *hidden.values()]
            if np.linalg.norm(rest := residuals(bend - between(bend), earlier)) > 1e-6 * np.linalg.norm(bend):
                hidden[f" level {name} {power}"] = rest
    return shown, hidden


def verdict_of(confidence: bool | None, accuracy: bool | None) -> Verdict:
    """From whether each term is followed, where that is known."""
    if confidence is None or accuracy is None:
        return "too little data to tell"
    if confidence:
        return "both" if accuracy else "confidence"
    return "accuracy" if accuracy else "neither"


def _verdict(found: Mapping[str, Slope]) -> Verdict:
    first = next(iter(found))
    if first == "accuracy" or "accuracy" not in found:
        return "too little data to tell"
    return verdict_of(found[first].followed, found["accuracy"].followed)
