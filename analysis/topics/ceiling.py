"""How well a model agrees with people, beside how well people agree with each other on the same stimuli."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import floats, sureness
from yoked.analysis.inference.measure import SIGNED, Measure, Observation
from yoked.analysis.stats.agreement import pairwise_agreement
from yoked.analysis.stats.estimates import Estimate

MEASURES = {
    column: (
        Measure(f"{name}_with_people", f"{label} with each person", limits=SIGNED, reference=0),
        Measure(f"{name}_ceiling", f"the ceiling: {label} between people", limits=SIGNED),
        Measure(f"{name}_minus_ceiling", f"{label} with people − the ceiling", "+.2f", reference=0),
    )
    for column, name, label in (
        ("correct", "kappa", "κ of errors"),
        ("confidence", "confidence_rho", "ρ of confidence"),
    )
}


def ceilings(data: Data, arm: Arm) -> Iterator[Observation]:
    for people in (other for other in data.arms if other.human and not arm.human):
        for task in (task for task in arm.tasks if task in people.tasks):
            for measure, estimate in _agreement(arm, people, task):
                yield Observation(measure, estimate, case=f"{task}, with {people.name}")


def _first_showings(arm: Arm, task: str) -> pd.DataFrame:
    trials = arm.tasks[task]
    columns = {"correct": floats(trials["correct"]), "confidence": sureness(trials)}
    table = pd.DataFrame({"who": arm.units(trials), "stimulus": arm.stimuli(trials), **columns})
    return table.drop_duplicates(["who", "stimulus"])


def _agreement(arm: Arm, people: Arm, task: str) -> Iterator[tuple[Measure, Estimate]]:
    own, theirs = _first_showings(arm, task), _first_showings(people, task)
    shared = np.intersect1d(own["stimulus"], theirs.loc[theirs.duplicated("stimulus"), "stimulus"])
    if len(shared) < arm.plan.min_trials:
        return
    for column, measures in MEASURES.items():
        tables = []
        for table in (own, theirs):
            wide = table[table["stimulus"].isin(shared)].pivot(index="who", columns="stimulus", values=column)
            tables.append((wide if column == "correct" else wide.rank(axis=1, pct=True)).to_numpy(float))
        if all(found := pairwise_agreement(tables[0], tables[1], arm.plan.min_trials, binary=column == "correct")):
            yield from zip(measures, found, strict=True)
