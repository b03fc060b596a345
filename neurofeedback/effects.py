"""The measures of reporting and of control, with intervals that resample repeats."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.stats.cases import MIN_CASES
from yoked.analysis.stats.estimates import (
    MIN_UNITS,
    RESAMPLES,
    Bootstrap,
    Estimate,
    Floats,
    as_row,
    clipped,
    interval,
    ratio,
)
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.second_order import area
from yoked.core.errors import YokedError
from yoked.engine.steps.base import Row
from yoked.neurofeedback.axes import MOST_PCS, Axes
from yoked.neurofeedback.runner import PROJECTIONS, Setup, finished

CASE = ["labelling", "layer", "axis"]
_BASELINES = ("ideal_accuracy", "ideal_cross_entropy", "text_accuracy", "text_cross_entropy")
_REPORTED = ("correct", "cross_entropy", "option_mass", *_BASELINES)
_Case = tuple[Any, ...]
_RANKS = 512


def _weights(repeats: int) -> Floats:
    """With too few repeats for an interval, only the data themselves."""
    return Bootstrap(RESAMPLES if repeats >= MIN_UNITS else 0).draws(np.ones(repeats), lambda weights: weights)


def _estimate(draws: Floats, repeats: int) -> Estimate:
    return interval(draws, repeats, widen=True, note=Reason.TOO_FEW_REPLIES())


def cohens_d(scores: Floats, weights: Floats) -> Floats:
    """(mean high − mean low) / pooled SD (Cohen 1988), from [repeat, low or high, flipped, …], for each weighting."""
    values = scores - np.nanmean(scores, axis=(0, 1, 2)) if np.isfinite(scores).any() else scores

    def summed(each: Any) -> Floats:
        return np.tensordot(weights, np.nansum(each, axis=2), 1)

    n, total, squares = summed(np.isfinite(values)), summed(values), summed(values**2)
    variance = ratio((squares - total * ratio(total, n)).sum(1), n.sum(1) - 2)
    return ratio(np.diff(ratio(total, n), axis=1)[:, 0], np.sqrt(np.maximum(variance, 0)))


def pooled_auc(upper: Floats, log_odds: Floats, weights: Floats) -> Floats:
    """From [repeat, example]. Within one repeat it would be biased, since the model follows the labels so far."""
    if min(upper.sum(), upper.size - upper.sum()) < MIN_CASES:
        return np.full(len(weights), np.nan)
    distinct, rank = np.unique(log_odds.ravel(), return_inverse=True)
    counts = np.zeros((2, len(upper), _RANKS))
    repeat = np.repeat(np.arange(len(upper)), upper.shape[1])
    np.add.at(counts, (upper.ravel().astype(int), repeat, rank * _RANKS // len(distinct)), 1)
    return area(weights @ counts[0], weights @ counts[1])


def tables(folder: Path, setup: Setup) -> dict[str, pd.DataFrame]:
    """reporting, control, off_target and accumulation, as far as the journal has them."""
    reports: dict[_Case, list[Any]] = defaultdict(list)
    scores: dict[_Case, dict[int, Floats]] = defaultdict(lambda: defaultdict(lambda: np.full((2, 2), np.nan)))
    for rows in finished(folder):
        case, block = tuple(rows[0][name] for name in CASE), int(rows[0]["block"] or 0)
        if rows[0]["task"] == "reporting":
            names = ("correct_response", "log_odds", *_REPORTED)
            reports[case].append(np.array([[row.get(name, np.nan) for name in names] for row in rows], np.float32))
            continue
        for row in rows:
            conditions = scores[*case, row["task"], row["examples"]][block]
            conditions[int(bool(row["high"])), int(bool(row["flipped"]))] = row.get("score", np.nan)
    found: dict[str, list[Row]] = {"reporting": list(_reporting(reports, setup))}
    for name, row in _control(scores, folder, setup):
        found.setdefault(name, []).append(row)
    return {name: pd.DataFrame(rows) for name, rows in found.items() if rows}


def _reporting(reports: dict[_Case, list[Any]], setup: Setup) -> Iterator[Row]:
    ends = setup.spec.reporting.examples
    for case, repeats in reports.items():
        values, weights = np.array(repeats, dtype=float), _weights(len(repeats))
        # Each range ends at one of the spec's numbers, where the baselines were fitted.
        for first, last in zip([0, *(end + 1 for end in ends)], ends, strict=False):
            label, log_odds, *columns = values[:, first : last + 1].transpose(2, 0, 1)
            draws = {
                name: weights @ np.nanmean(own, axis=1) / len(repeats)
                for name, own in zip(_REPORTED, columns, strict=True)
            }
            draws = {
                "accuracy": draws.pop("correct"),
                "auc": pooled_auc(label >= setup.spec.labels // 2, log_odds, weights),
                **draws,
            }
            head = {**dict(zip(CASE, case, strict=True)), "examples_from": first, "examples": last}
            for name, own in draws.items():
                limits = (0, np.inf if "entropy" in name else 1)
                yield {**head, "measure": name, **as_row(clipped(_estimate(own, len(repeats)), limits))}


def _control(scores: dict[_Case, dict[int, Floats]], folder: Path, setup: Setup) -> Iterator[tuple[str, Row]]:
    """Each row, after the name of its table."""
    most = {key[:-1]: key[-1] for key in sorted(scores, key=lambda key: key[-1])}
    for key, repeats in scores.items():
        head = dict(zip([*CASE, "mode", "examples"], key, strict=True))
        values = np.array(list(repeats.values()))
        d = _estimate(cohens_d(values, _weights(len(values))), len(values))
        low, high = np.isfinite(values).sum((0, 2))
        error = np.sqrt((low + high) / (low * high) + d.value**2 / (2 * (low + high))) if low and high else np.nan
        invalid = int(values.size - low - high)
        yield "control", {**head, "measure": "d", **as_row(d), "paper_se": error, "invalid": invalid}
        if head["labelling"] == "own" and head["examples"] == most[key[:-1]]:
            paths = [folder / PROJECTIONS / f"{block}-{head['mode']}.npy" for block in repeats]
            yield from ((name, head | row) for name, row in _spread(_load(paths), head["axis"], setup))


def _load(paths: list[Path]) -> Floats:
    try:
        return np.array([np.load(path, allow_pickle=False) for path in paths], dtype=float)
    except (OSError, ValueError, EOFError) as error:
        raise YokedError(
            f"{paths[0].parent}: a file is missing or damaged. Restore it from a copy. ({error})"
        ) from None


def _spread(projections: Floats, target: str, setup: Setup) -> Iterator[tuple[str, Row]]:
    """How far control reached: precision, the effect on other axes, and that along the target at each layer."""
    repeats = len(projections)
    every = cohens_d(projections, _weights(repeats))
    axes, layers = every[:, : -setup.depth], every[:, -setup.depth :]
    precision = ratio(np.abs(axes[:, Axes.row(target)]), np.abs(axes[:, 1 : MOST_PCS + 1]).mean(1))
    yield "control", {"measure": "precision", **as_row(clipped(_estimate(precision, repeats), (0, np.inf)))}
    for affected in dict.fromkeys((*setup.spec.control.axes, *setup.spec.reporting.axes)):
        if Axes.row(affected) < axes.shape[1]:
            yield "off_target", {"affected": affected, **as_row(_estimate(axes[:, Axes.row(affected)], repeats))}
    for layer, own in enumerate(layers.T):
        yield "accumulation", {"at_layer": layer, **as_row(_estimate(own, repeats))}
