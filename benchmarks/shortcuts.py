"""Ways to analyse a thousand studies of one pool in little time. `recovery.py` checks each against the report's way."""

import pickle
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd

from support.simulation import simulated_data
from yoked.analysis.data.arms import Arm
from yoked.analysis.data.block_table import block_table
from yoked.analysis.stats.cases import MIN_CASES
from yoked.analysis.stats.estimates import Estimate, limited, ratio
from yoked.analysis.stats.influence import placements
from yoked.analysis.stats.sample import Sample
from yoked.analysis.topics.local_global import (
    bias,
    estimates,
    intervention,
    learning,
    slopes,
    task_choice,
)


def pool_of(folder, name, sessions, options):
    """Sessions of sim/sdt. With a `folder` they are kept, so empty it when the engine changes."""
    if folder is None:
        return simulated_data(name, sessions, **options)
    path = folder / " ".join([name, str(sessions), *(f"{key}={value}" for key, value in options.items())])
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(simulated_data(name, sessions, **options)))
    return pickle.loads(path.read_bytes())


@contextmanager
def blocks_from(pool):
    """A block's row depends on its session alone, so a study takes its rows from the table of the pool."""

    @cache
    def whole(together):
        return block_table(pool, together=together)

    def rows(arm, *, together=True):
        blocks = whole(together)
        parts = {name: getattr(blocks, name) for name in ("table", "trials", "usable")}
        own = {name: part[part["session"].isin(arm.unit)].reset_index(drop=True) for name, part in parts.items()}
        return replace(blocks, **own)

    with ExitStack() as stack:
        for module in (bias, estimates, intervention, learning, slopes, task_choice):
            stack.enter_context(patch.object(module, "block_table", rows))
        yield


@dataclass(frozen=True)
class _Each(Estimate):
    studies: list = field(default_factory=list)


class _Samples(Sample):
    """Of the rows of a pool in which no stimulus recurs. Its draws have a row for each study."""

    def __init__(self, sessions, drawn):
        super().__init__(sessions)
        self._drawn = pd.Index(pd.unique(sessions)).get_indexer(drawn.ravel()).reshape(drawn.shape)
        self._sample = cache(lambda size: Sample(np.arange(size)))

    def total(self, values, where=None):
        numbers = np.broadcast_to(np.asarray(values, dtype=float), self._units.shape)
        rows = self._rows(where, numbers)
        sums = np.bincount(self._units[rows], numbers[rows], self.size + 1)[self._drawn]  # the last is for the absent
        return sums.sum(1, keepdims=True) - np.pad(sums, ((0, 0), (1, 0)))

    def auroc2(self, correct, confidence, where=None):
        right, rating = np.asarray(correct, dtype=float), np.asarray(confidence, dtype=float)
        rows = self._rows(where, right, rating)
        counts = np.zeros((2, len(rows)))
        counts[:, rows] = placements(right[rows], rating[rows], self._units[rows])
        fewest = np.minimum(self.total(right, rows), self.total(1 - right, rows))[:, :1]
        return np.where(fewest < MIN_CASES, np.nan, ratio(*map(self.total, counts)))

    def estimate(self, draws, **keywords):
        present = np.pad(self._drawn >= 0, ((0, 0), (1, 0)), constant_values=True)
        kept = [own[here] for own, here in zip(draws, present, strict=True)]
        return _Each(studies=[self._sample(len(own) - 1).estimate(own, **keywords) for own in kept])


def at_once(probe, pool, drawn):
    """For each row of sessions in `drawn`, what a probe finds that takes all of its intervals from `Arm.sample`."""
    with patch.object(Arm, "sample", lambda _, frame: _Samples(frame["session"].to_numpy(object), drawn)):
        found = [(case, measure, each) for case, measure, each in probe(pool) if isinstance(each, _Each)]
    return [
        {(measure.name, case): limited(each.studies[number], measure.limits) for case, measure, each in found}
        for number in range(len(drawn))
    ]
