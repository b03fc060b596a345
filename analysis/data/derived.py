"""The columns that a plan derives from earlier trials."""

from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.frames import equals, floats
from yoked.analysis.data.plan import Planned
from yoked.core.columns import Column
from yoked.core.errors import quote


def with_derived(dataset: Dataset, planned: Planned) -> Dataset:
    trials, columns = dataset.trials, dict(dataset.columns["trials"])
    for name, derived in planned.plan.derive.items():
        if name in trials:
            raise planned.refusal(f"there is a column {quote(name)} already. Choose another name.", "derive", name)
        source = derived.previous or derived.changed or ""
        now = planned.column(trials, source, "derive", name)
        values = pd.Series(now.array.take(_earlier(trials, derived.back), allow_fill=True), trials.index)
        if derived.changed:
            words = pd.Series(np.where(equals(now == values, True), "repeat", "switch"), trials.index, dtype="string")
            values = words.where(now.notna() & values.notna())
        trials = trials.assign(**{name: values})
        columns[name] = Column(name, "text" if derived.changed else columns[source].type, "Derived by the plan.")
    return replace(dataset, trials=trials, columns={**dataset.columns, "trials": columns})


def _earlier(trials: pd.DataFrame, back: int) -> list[int]:
    """The row of the trial so many before each in its block. −1 if the table lacks it, or a pause came between."""
    numbers = trials["trial"].fillna(trials.groupby("session").cumcount())
    in_order = trials.loc[numbers.sort_values(kind="stable").index]
    pauses = in_order["repeated"].fillna(False).astype(int).groupby(in_order["session"]).cumsum()
    runs = trials.groupby(["session", "block", pauses], dropna=False).ngroup().tolist()
    rows = {place: row for row, place in enumerate(zip(runs, floats(numbers), strict=True))}
    return [rows.get(place, -1) for place in zip(runs, floats(numbers) - back, strict=True)]
