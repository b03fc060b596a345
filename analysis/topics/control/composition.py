"""Composition: does a participant know that an item of two parts is harder than either?"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import equals, floats, has, succeeded
from yoked.analysis.data.stored_protocol import tasks_of
from yoked.analysis.inference.measure import SIGNED, UNIT, Measure
from yoked.analysis.inference.results import Found, Results
from yoked.analysis.inference.topic import Probing
from yoked.analysis.report.parts import Section

SUCCESS = Measure("success", "accuracy, with a timeout as an error", ".1%", UNIT)
PREDICTED = Measure("mean_prediction", "predicted accuracy", ".1%", UNIT)
ERROR = Measure("compositional_error", "predicted − real accuracy", "+.1%", SIGNED, 0, primary="all composites")
BEYOND = Measure(
    "error_beyond_parts",
    "that, minus the same for its parts",
    "+.1%",
    SIGNED,
    0,
    primary="all composites",
    words="the error of its predictions beyond that for the parts",
)
PRODUCT = Measure("prediction_minus_product", "predicted − the product of its parts' accuracies", "+.1%", SIGNED, 0)
MIRROR = Measure("mirror_cce", "mean |prediction − outcome|, as in MIRROR", limits=UNIT)
CALIBRATED = Measure(
    "mirror_cce_if_calibrated", "mean |prediction − outcome|, were these predictions calibrated", limits=UNIT
)
ALL = "all composites"


def _parts(arm: Arm) -> dict[str, list[str | None]]:
    """For each composite task, the task that asks each of its parts alone."""
    tasks = tasks_of(arm.protocol)

    def alone(part: Mapping[str, Any]) -> str | None:
        same = (name for name, task in tasks.items() if all(task[key] == part[key] for key in ("stimulus", "level")))
        return next(same, None)

    return {
        name: [alone(part) for part in task["stimulus"]["of"]]
        for name, task in tasks.items()
        if task["stimulus"]["kind"] == "composite"
    }


def errors(arm: Arm) -> Found:
    if not has(arm.trials, "prediction_p", "correct"):
        return
    trials = arm.trials.assign(correct=succeeded(arm.trials)).dropna(subset=["prediction_p", "correct"])
    rows = {task: equals(trials["task"], task) for task in arm.in_order(trials["task"])}
    sample, p, right = arm.sample(trials), floats(trials["prediction_p"]), floats(trials["correct"])
    composites = {task: parts for task, parts in _parts(arm).items() if task in rows}
    found = {}
    for task, own in rows.items():
        found[task] = {
            PREDICTED: sample.mean(p, own),
            SUCCESS: sample.mean(right, own),
            ERROR: sample.mean(p - right, own),
        }
    for task, parts in composites.items():
        found[task][MIRROR] = sample.mean(np.abs(p - right), rows[task])
        found[task][CALIBRATED] = sample.mean(2 * p * (1 - p), rows[task])
        if len(alone := [found[part] for part in parts if part in found]) == len(parts):
            found[task][BEYOND] = found[task][ERROR] - np.mean([part[ERROR] for part in alone], axis=0)
            found[task][PRODUCT] = found[task][PREDICTED] - np.prod([part[SUCCESS] for part in alone], axis=0)
    if composites:
        shared = [m for m in found[next(iter(composites))] if all(m in found[task] for task in composites)]
        found = {ALL: {m: np.mean([found[task][m] for task in composites], axis=0) for m in shared}, **found}
    for task, draws in found.items():
        yield from ((task, measure, sample.estimate(values)) for measure, values in draws.items())


class Predictions(Probing):
    title = "Predictions"
    question = "Is success foreseen before an answer is given?"
    probes = (errors,)

    def describe(self, out: Section, results: Results) -> None:
        table = results.probed(errors)
        panels = [table.panel(measure, "task") for measure in (ERROR, MIRROR, CALIBRATED)]
        out.chart("predictions", "Predictions made before the answer, with 95% intervals.", panels)
        table.report(out, "By task", "predictions")
        if any(case == ALL for _, case, _ in table.found):
            out.title = "Composition"
            out.method(
                "MIRROR's compositional calibration error is not 0 for a calibrated observer, who scores 0.5 when it "
                "rightly predicts 50%. Beside it stands the mean of 2p(1 − p), which these predictions would score if "
                "they were calibrated. Predicted minus real accuracy is the proper measure. Running out of time is a "
                "failure."
            )
