"""Directions in a model's activations, the scores along them, and the labels that those give."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yoked.analysis.stats.estimates import Floats, Integers
from yoked.core.errors import InputError
from yoked.neurofeedback.spec import Site, site_name

MOST_PCS = 512
"""Precision is measured against so many."""


def at(activations: NDArray[Any], site: Site) -> Floats:
    """[sentence, width of the layers together]"""
    return np.asarray(activations[:, list(site)], dtype=float).reshape(len(activations), -1)


def classifier(features: Any, labels: Sequence[Any] | NDArray[Any]) -> Any:
    """Logistic regression with an L2 penalty and C = 1. That is the default, and naming it is deprecated."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # where classes part perfectly, it only sharpens further
        return LogisticRegression(max_iter=1000).fit(features, labels)


@dataclass(frozen=True)
class Axes:
    """Those of one site. Row 0 is LR, and row k the k-th principal component."""

    directions: Floats
    """Scaled so that the fitting set's scores have an SD of 1."""
    offsets: Floats
    cuts: Floats
    """[axis, cut]"""

    @staticmethod
    def row(axis: str) -> int:
        return 0 if axis == "LR" else int(axis[2:])

    @classmethod
    def fit(cls, features: Floats, labels: Sequence[bool], wanted: int, count: int, cut: str, site: Site) -> "Axes":
        """`wanted` is the highest component that must exist, and `count` the number of labels."""
        from sklearn.decomposition import PCA

        centre = features.mean(0)
        regression = classifier(features - centre, labels)
        pca = PCA(min(max(wanted, MOST_PCS), len(features) - 1, features.shape[1]), svd_solver="full").fit(features)
        rank = int((pca.singular_values_ > 1e-6 * pca.singular_values_[0]).sum())
        if rank < max(wanted, 1):
            raise InputError(
                f"PC{wanted} is beyond the rank of the activations at layer {site_name(site)}, which is {rank}"
            )
        directions = np.vstack([regression.coef_, pca.components_[:rank]])
        offsets = np.concatenate([regression.intercept_, np.zeros(rank)]) - directions @ centre
        spread = (scores := features @ directions.T + offsets).std(0)
        cuts = np.quantile(scores / spread, np.arange(1, count) / count, axis=0).T
        return cls(directions / spread[:, None], offsets / spread, np.zeros_like(cuts) if cut == "zero" else cuts)

    def scores(self, features: Floats) -> Floats:
        """[sentence, axis]"""
        return np.asarray(features @ self.directions.T + self.offsets)

    def labels(self, features: Floats, axis: str) -> Integers:
        row = self.row(axis)
        return np.asarray(((features @ self.directions[row] + self.offsets[row])[:, None] > self.cuts[row]).sum(1))

    def save(self, path: Path, rows: int | None = None) -> None:
        np.savez(path, directions=self.directions[:rows], offsets=self.offsets[:rows], cuts=self.cuts[:rows])

    @classmethod
    def load(cls, path: Path) -> "Axes":
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**arrays)
