"""How far the estimates of blocks lie from accuracy, and from the ratings."""

from collections.abc import Iterator

import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.block_table import block_table
from yoked.analysis.data.frames import floats, has
from yoked.analysis.data.keeping import kept
from yoked.analysis.inference.measure import SIGNED, UNIT, Measure
from yoked.analysis.inference.results import Found
from yoked.analysis.stats import influence
from yoked.analysis.stats.estimates import Estimate, clipped, widened

SAME_WITHIN = 0.025
"""An estimate this near the mean rating is that mean: rounding to fives alone gives half of it."""
ESTIMATE = Measure("mean_estimate", "mean estimate", ".1%", UNIT, primary_for="contrast")
BIAS = Measure(
    "global_overconfidence",
    "estimate − accuracy",
    "+.1%",
    SIGNED,
    0,
    primary_for="contrast",
    words="the block estimate minus accuracy",
    means=("The estimates were overconfident", "The estimates were underconfident"),
)
PREDICTION = Measure("prediction_overconfidence", "prediction − accuracy", "+.1%", SIGNED, 0)
GAP = Measure("estimate_minus_ratings", "estimate − mean rating", "+.1%", SIGNED, 0)
DISTANCE = Measure(
    "distance_from_ratings",
    "distance from the mean rating",
    ".1%",
    UNIT,
    SAME_WITHIN,
    words="the estimates' distance from the mean rating",
    means=("They were not just the mean of the ratings", "They were just the mean of the ratings"),
)


@kept
def gaps(arm: Arm) -> dict[str, dict[Measure, pd.DataFrame]]:
    """By task and measure, each block's `value`."""
    if not has(arm.blocks, "estimate") and not has(arm.blocks, "prediction"):
        return {}
    blocks, found = block_table(arm), {}
    for task, own in blocks.table.groupby("task", sort=False):
        values = {ESTIMATE: own["estimate"], PREDICTION: own["predicted_share"] - own["accuracy"]}
        if blocks.estimated_as_share:
            values[BIAS] = own["estimate"] - own["accuracy"]
            if blocks.rated_as_probability:
                as_it_saw_them = own["confidence"] if arm.human else own["confidence"] + own["edit"].fillna(0)
                values[GAP] = own["estimate"] - as_it_saw_them
                values[DISTANCE] = values[GAP].abs()
        found[str(task)] = {m: own[["session", "block"]].assign(value=gap) for m, gap in values.items() if gap.count()}
    return found


def biases(arm: Arm) -> Found:
    for task, measures in gaps(arm).items():
        sample = None
        for measure, own in measures.items():
            sample = sample or arm.sample(own)
            found = sample.estimate(sample.mean(floats(own["value"])))
            yield task, measure, widened(found, luck(arm, task)) if measure in (BIAS, PREDICTION) else found


@kept
def luck(arm: Arm, task: str) -> float:
    """The error of accuracy that sessions share, if their stimuli recur. Blocks cannot show it."""
    trials = arm.trials[arm.trials["task"].isin([task, *task.split("+")])]
    sample = arm.sample(trials)
    return float(sample.shared_variance(sample.mean(floats(trials["correct"]))) ** 0.5)


def of_sessions(arm: Arm) -> Iterator[tuple[str, str, Measure, Estimate]]:
    """An estimate of several tasks together counts for each of them."""
    for together, measures in gaps(arm).items():
        tasks = [name for name, own in arm.tasks.items() if own["task"].iloc[0] in (together, *together.split("+"))]
        for measure in (measure for measure in (ESTIMATE, BIAS, PREDICTION) if measure in measures):
            for session, values in measures[measure].dropna().groupby("session")["value"]:
                mean = clipped(influence.mean(floats(values)), measure.limits)
                yield from ((str(session), task, measure, mean) for task in tasks)
