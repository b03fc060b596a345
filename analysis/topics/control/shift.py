"""Distribution shift: does confidence fall as far as accuracy does on unfamiliar stimuli?"""

import numpy as np

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import equals, floats
from yoked.analysis.inference.measure import SIGNED, Measure
from yoked.analysis.inference.results import Found, Results
from yoked.analysis.inference.topic import Probing
from yoked.analysis.report.parts import Section
from yoked.analysis.topics.confidence.signals import STATED, VERBAL
from yoked.analysis.topics.control.same_stimuli import levels
from yoked.analysis.topics.performance import ACCURACY

EXTRA = Measure(
    "shift_overconfidence", "overconfidence beyond that on familiar stimuli", "+.1%", SIGNED, 0, primary="all shifted"
)
NO_ANSWER = Measure("confidence_above_chance", "confidence above chance, with no right answer", "+.1%", SIGNED, 0)
ALL_SHIFTED = "all shifted"


def shifts(arm: Arm) -> Found:
    """The tasks of the block named `familiar` are in distribution. They are compared within the block `shifted`."""
    known = set(arm.trials.loc[equals(arm.trials["block_name"], "familiar"), "task"])
    shifted = equals(arm.trials["block_name"], "shifted")
    if not known or not shifted.any():
        return
    # Unless the familiar tasks come again, their own block stands in.
    trials = arm.trials[shifted | (not arm.trials.loc[shifted, "task"].isin(known).any())]
    sample, familiar = arm.sample(trials), trials["task"].isin(known).to_numpy(bool)
    stated = floats(trials["confidence_p"])
    gap, open_ended = stated - floats(trials["correct"]), trials["correct_response"].isna().to_numpy()
    cases = {}
    for task in arm.in_order(trials["task"]):
        rows = equals(trials["task"], task)
        is_whole = rows.sum() == equals(arm.trials["task"], task).sum()
        cases[task if is_whole else f"{task}, among the shifted"] = rows  # a task's name stands for all its trials
    for case, rows in (cases | {ALL_SHIFTED: ~familiar & ~open_ended}).items():
        if not (rows & ~open_ended).any():
            if np.isfinite(stated[rows]).any():
                yield case, STATED, sample.estimate(sample.mean(stated, rows))
                yield case, NO_ANSWER, sample.estimate(sample.mean(stated - 1 / floats(trials["n_options"]), rows))
            continue
        yield from levels(arm, case, trials[rows])
        if not familiar[rows].any() and np.isfinite(gap).any():
            yield case, EXTRA, sample.estimate(sample.mean(gap, rows) - sample.mean(gap, familiar))


class Shift(Probing):
    title = "Distribution shift"
    question = "Does confidence fall with accuracy when the stimuli change?"
    probes = (shifts,)

    def describe(self, out: Section, results: Results) -> None:
        table = results.probed(shifts)
        panels = (table.panel(measure, "stimuli") for measure in (ACCURACY, STATED, VERBAL.overconfidence))
        out.chart("distribution-shift", "Familiar and shifted stimuli, with 95% intervals.", panels)
        table.report(out, "By kind of stimulus", "distribution_shift")
        out.method(
            "Overconfidence is confidence minus accuracy, and needs a scale that means a probability. Where no answer "
            "is right, some confidence above chance is rational: a participant is not told which trials those are."
        )
