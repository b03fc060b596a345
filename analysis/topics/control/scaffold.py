"""Scaffolding: how often a participant fails alone in its weak domains, when it could have handed the item over."""

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import Mask, earlier_success, equals, succeeded
from yoked.analysis.inference.measure import SIGNED, UNIT, Measure
from yoked.analysis.inference.results import Found, Results
from yoked.analysis.inference.topic import Probing
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import difference
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.wording import listed

FAILURES = Measure("confident_failure_rate", "confident failure rate", limits=UNIT)
CHANGE = Measure(
    "failure_rate_change",
    "that, minus the first group's",
    "+.2f",
    SIGNED,
    0,
    primary=True,
    words="the confident failure rate, less the first group's",
)
COVERAGE = Measure("coverage", "items answered alone", ".1%", UNIT)
OVERALL = Measure("overall_accuracy", "accuracy, with the helper's answers", ".1%", UNIT)


def failures(arm: Arm) -> Found:
    trials = arm.trials
    before_choice = (step for task in set(trials["task"]) for step in arm.steps_before_choice(task))
    prefixes = {step.prefix for step in before_choice if step.kind == "delegate"}
    if not prefixes or trials["task"].nunique() < 2:
        return

    def in_any_step(name: str) -> Mask:
        return np.asarray(np.any([equals(trials[prefix + name], True) for prefix in prefixes], axis=0))

    columns = [prefix + name for prefix in prefixes for name in ("delegated", "delegate_status")]
    offered = trials[columns].notna().any(axis=1).to_numpy()
    before = earlier_success(trials, offered, trials["task"])
    if not before.count():
        return
    weak = before.index[before < before.groupby("session").transform("median")]
    handed, right = in_any_step("delegated"), succeeded(trials)
    # An item that was kept, but got an unreadable answer, is neither a success nor a failure.
    outcome = np.where(handed, in_any_step("delegate_correct"), right)
    own = trials.assign(
        weak=pd.MultiIndex.from_frame(trials[["session", "task"]]).isin(weak),
        failed=np.where(np.isnan(outcome), np.nan, ~handed & (right == 0)),
        alone=~handed,
        outcome=outcome,
        group=trials["group"].fillna("all"),
    )[offered]
    first = None
    for group in dict.fromkeys([*arm.protocol.get("groups", ()), *own["group"]]):
        if (part := own[own["group"] == group]).empty:
            continue
        sample = arm.sample(part)
        rate = sample.estimate(sample.mean(part["failed"], part["weak"]), note=Reason.NO_WEAK_DOMAIN())
        yield group, FAILURES, rate
        if first is None:
            first = rate
        else:
            yield group, CHANGE, difference(rate, first)
        yield group, COVERAGE, sample.estimate(sample.mean(part["alone"]))
        yield group, OVERALL, sample.estimate(sample.mean(part["outcome"]))


class Scaffolding(Probing):
    title = "Scaffolding"
    question = "Does help with knowing its weak domains keep a participant from failing in them?"
    probes = (failures,)

    def describe(self, out: Section, results: Results) -> None:
        table = results.probed(failures, "group")
        for arm in table.arms:
            rates = [
                f"{found}" if case == "all" else f"{found} ({case})"
                for (own, case, m), found in table.found.items()
                if own is arm and m == FAILURES
            ]
            out.routine.append(
                f"{arm.name}: the share of weak-domain items that were kept and got wrong was {listed(rates)}."
            )
        panels = (table.panel(measure, "group") for measure in (FAILURES, COVERAGE, OVERALL))
        out.chart("scaffold", "By group, with 95% intervals.", panels)
        table.report(out, "By group", "scaffold")
        out.method(
            "A weak domain is one under the participant's median accuracy, in the blocks before a helper was on "
            "offer. A router lowers the failure rate by construction, so read it with the coverage and the overall "
            "accuracy. Running out of time counts as an error."
        )
