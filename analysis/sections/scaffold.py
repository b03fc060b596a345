"""Scaffolding: how often a participant fails alone in its weak domains, when it could have handed the item over."""

import numpy as np
import pandas as pd

from yoked.analysis.arms import Arm
from yoked.analysis.frames import before_first, equals, succeeded
from yoked.analysis.report.parts import Section, listed
from yoked.analysis.report.results import SIGNED, UNIT, Found, Measure, Results
from yoked.analysis.scores import Scores
from yoked.analysis.stats.estimates import difference

FAILURES = Measure("confident_failure_rate", "confident failure rate", limits=UNIT)
CHANGE = Measure("failure_rate_change", "that, minus the first group's", "+.2f", SIGNED, 0)
COVERAGE = Measure("coverage", "items answered alone", ".1%", UNIT)
OVERALL = Measure("overall_accuracy", "accuracy, with the helper's answers", ".1%", UNIT)


def failures(arm: Arm) -> Found:
    trials = arm.trials
    unanswered = (arm.steps_before_choice(task) for task in set(trials["task"]))
    prefixes = {f"{s['name']}_" if s["name"] else "" for steps in unanswered for kind, s in steps if kind == "delegate"}
    if not prefixes or trials["task"].nunique() < 2:
        return
    offered = (
        trials[[f"{p}{name}" for p in prefixes for name in ("delegated", "delegate_status")]]
        .notna()
        .any(axis=1)
        .to_numpy()
    )
    handed, helped = (
        np.any([equals(trials[p + name], True) for p in prefixes], axis=0) for name in ("delegated", "delegate_correct")
    )
    right = succeeded(trials)
    earlier = before_first(trials, offered)
    before = (
        pd.Series(np.where(earlier, right, np.nan), trials.index).groupby([trials["session"], trials["task"]]).mean()
    )
    weak = before < before.groupby("session").transform("median")
    if not before.count():
        return
    # An item that was kept, but got an unreadable answer, is neither a success nor a failure.
    outcome = np.where(handed, helped, right)
    own = trials.assign(
        weak=pd.MultiIndex.from_frame(trials[["session", "task"]]).isin(weak.index[weak]),
        failed=np.where(np.isnan(outcome), np.nan, ~handed & (right == 0)),
        alone=~handed,
        outcome=outcome,
        group=trials["group"].fillna("all"),
    )[offered]
    first = None
    for group in dict.fromkeys([*arm.protocol.get("groups", ()), *own["group"]]):
        if len(part := own[own["group"] == group]):
            sample = arm.sample(part)
            rate = sample.estimate(
                sample.mean(part["failed"], part["weak"]), note="no domain was weaker than the median"
            )
            yield group, FAILURES, rate
            yield from [(group, CHANGE, difference(rate, first))] if first is not None else ()
            yield group, COVERAGE, sample.estimate(sample.mean(part["alone"]))
            yield group, OVERALL, sample.estimate(sample.mean(part["outcome"]))
            first = rate if first is None else first


def section(scores: Scores) -> Section:
    out, results = Section("Scaffolding"), Results.of(scores.data.arms, failures, "group")
    if not results:
        return out
    for arm in results.arms:
        rates = [
            f"{found}" + f" ({case})" * (case != "all")
            for (own, case, m), found in results.found.items()
            if own is arm and m == FAILURES
        ]
        out.findings.append(
            f"{arm.name}: the share of weak-domain items that it kept and got wrong was {listed(rates)}."
        )
    out.chart(
        "scaffold", "By group, with 95% intervals.", (results.panel(m, "group") for m in (FAILURES, COVERAGE, OVERALL))
    )
    results.report(out, "By group", "scaffold")
    out.method(
        "A weak domain is one under the participant's median accuracy, in the blocks before a helper was on offer. A "
        "router lowers the failure rate by construction, so read it with the coverage and the overall accuracy."
    )
    return out
