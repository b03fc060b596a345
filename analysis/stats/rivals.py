"""Simple rules that could have made the estimates of blocks, each with its BIC.

Every rule is a regression with a mean for each task and a bias for each person, which is normal over people and is
integrated out. The likelihood leaves out the same constant as that of `asymmetries`, so that their BICs compare.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from yoked.analysis.stats.estimates import MIN_UNITS, Floats
from yoked.analysis.stats.regression import independent, z_scores

HALF_LIVES = (1, 2, 4, 8)
"""In trials, of the weights of a mean that favours recent ratings. Each has a column `recent_N`."""
TOGETHER = "all the simple rules together"
_CARRY_OVERS = np.linspace(-0.5, 0.95, 30)
_VARIANCE_RATIOS = np.append(0, np.geomspace(1e-3, 1e4, 80))


def covariate_of(blocks: pd.DataFrame) -> Floats:
    """In SDs, for each participant in their order. It is 0 if there is none, or too few participants for one."""
    people = blocks.groupby("participant", sort=False)
    if "covariate" not in blocks or people.ngroups <= MIN_UNITS:
        return np.zeros(people.ngroups)
    return z_scores(people["covariate"].mean().to_numpy(float))


def simple_rules(blocks: pd.DataFrame) -> dict[str, float]:
    """The BIC of each rule that these blocks allow. They are in order, and each has an `estimate`."""
    fit = _Fit(blocks)

    def columns(*names: str) -> list[Floats]:
        """A block that lacks a value gets the usual one, so that all rules explain the same estimates."""
        varying = (blocks[name].astype(float) for name in names if blocks[name].nunique() > 1)
        return [np.asarray(column.fillna(column.mean()), float) for column in varying]

    ratings, accuracy = columns("confidence"), columns("accuracy")
    feedback, recent = columns("told_correct", "told_incorrect"), [columns(f"recent_{n}") for n in HALF_LIVES]
    found = {"a constant with drift": fit.bic([fit.time]), "the previous estimate": fit.with_carry_over([])}
    for name, terms in (("the mean of ratings", ratings), ("accuracy", accuracy), ("a count of feedback", feedback)):
        found |= {name: fit.bic(terms)} if terms else {}
    if ratings:
        found["a mean weighted by recency"] = min(map(fit.bic, recent)) + fit.penalty
    if ratings and accuracy:
        found["ratings and accuracy"] = fit.bic([*ratings, *accuracy])
    found[TOGETHER] = fit.of_the_useful([fit.time, fit.is_first, *ratings, *recent[1], *accuracy, *feedback])
    return found


class _Fit:
    def __init__(self, blocks: pd.DataFrame) -> None:
        sessions = blocks.groupby("session", sort=False)
        self._y, self._people = blocks["estimate"].to_numpy(float), pd.factorize(blocks["participant"])[0]
        self._previous = sessions["estimate"].shift().fillna(0).to_numpy(float)
        self._tasks = list(pd.get_dummies(blocks["task"]).to_numpy(float).T)
        self._z = covariate_of(blocks)[self._people]
        self.time: Floats = np.asarray(sessions.cumcount(), float)
        self.is_first = (self.time == 0).astype(float)
        self.penalty = float(np.log(len(blocks)))

    def bic(self, terms: Sequence[Floats], carry_over: float = 0) -> float:
        """A covariate shifts the bias and, where that is worth its cost, the weight of each term."""
        return min(self._bic(own, carry_over) for own in self._with_covariate(terms))

    def with_carry_over(self, terms: Sequence[Floats]) -> float:
        return min(self.bic(terms, share) for share in _CARRY_OVERS) + self.penalty

    def of_the_useful(self, terms: list[Floats]) -> float:
        """Each term is dropped in turn if it is not worth its cost. With none left to combine, this is a plain rule."""
        carry_over = min(_CARRY_OVERS, key=lambda share: self._bic(terms, share))
        best = self.bic(terms, carry_over)
        for term in list(terms):
            rest = [other for other in terms if other is not term]
            if (bic := self.bic(rest, carry_over)) < best:
                terms, best = rest, bic
        # Choosing among the terms costs one parameter more, so that a plain rule wins on its own data.
        return min(self.with_carry_over(terms), self.bic(terms)) + self.penalty

    def _with_covariate(self, terms: Sequence[Floats]) -> Iterator[Sequence[Floats]]:
        yield terms
        if self._z.any() and terms:
            yield [*terms, *(self._z * term for term in terms)]

    def _bic(self, terms: Sequence[Floats], carry_over: float) -> float:
        """After a session's first estimate, the share that is carried over already holds that much of the bias."""
        loading = np.where(self.is_first, 1, 1 - carry_over)
        design = independent(dict(enumerate([*(own * loading for own in (*self._tasks, self._z)), *terms])))
        table = np.column_stack([*design.values(), self._y - carry_over * self._previous])
        sums = np.array([np.bincount(self._people, loading * column) for column in table.T])
        ratios = _VARIANCE_RATIOS if self._people.max() else _VARIANCE_RATIOS[:1]
        spread = 1 + np.outer(ratios, np.bincount(self._people, loading**2))
        products = table.T @ table - (sums * (ratios[:, None] / spread)[:, None]) @ sums.T
        slopes = np.linalg.solve(products[:, :-1, :-1], products[:, :-1, -1:])
        squares = np.maximum(products[:, -1, -1] - (products[:, -1:, :-1] @ slopes).ravel(), 6e-6 * len(table))
        deviances = len(table) * (np.log(squares / len(table)) + 1) + np.log(spread).sum(1)
        return float(deviances.min() + (len(design) + 1 + (len(ratios) > 1)) * self.penalty)
