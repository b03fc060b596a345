"""Selective feedback: its effect on the estimates of its own block, and of the test block that follows."""

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.block_table import block_table
from yoked.analysis.data.frames import floats, has
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.results import Found, Results
from yoked.analysis.inference.topic import Probing
from yoked.analysis.report.charts import Panel
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, Floats, empty
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.regression import linear, z_scores

INTERVENTION, SAME, OTHER = "the intervention", "a test of the same task", "a test of the other task"
_EFFECT = "estimate after positive − negative feedback"
EFFECTS = {
    INTERVENTION: Measure("intervention", _EFFECT, "+.1%", reference=0, primary=True),
    SAME: Measure("transfer_within", _EFFECT, "+.1%", reference=0, primary=True),
    OTHER: Measure("transfer_across", _EFFECT, "+.1%", reference=0, primary=True),
}
BY_TASK = Measure(
    "feedback_by_task",
    "that effect, in the task that sorts last − the other",
    "+.1%",
    reference=0,
    words="the effect of feedback in the task that sorts last, less that in the other",
)
BY_ORDER = Measure(
    "feedback_by_order",
    "that effect, with positive first − negative first",
    "+.1%",
    reference=0,
    words="the effect of feedback with positive first, less that with negative first",
)
CHANGE = {
    sign: Measure(f"change_{name}", f"change from baseline, after {name} feedback", "+.1%", reference=0)
    for sign, name in ((0.5, "positive"), (-0.5, "negative"))
}
TOLD = {
    name: Measure(name, f"trials told {word}, in a block", ".1f")
    for name, word in (("told_correct", "right"), ("told_incorrect", "wrong"))
}


def _changes(arm: Arm) -> pd.DataFrame:
    """Blocks are known by their names: baseline, then positive or negative, each followed by test."""
    names = set(arm.blocks["block_name"].dropna())
    if not has(arm.blocks, "estimate") or not {"baseline", "positive", "negative"} <= names:
        return pd.DataFrame()
    table = arm.once(block_table(arm).table).copy()
    name, measured = table["block_name"].fillna("").to_numpy(str), ["estimate", "accuracy", "level"]
    table["level"] = table.groupby("task")["level"].transform(lambda level: z_scores(floats(level.fillna(0))))
    base = table[name == "baseline"].groupby(["session", "task"])[measured].mean()
    table[measured] -= table[["session", "task"]].join(base, on=["session", "task"])[measured]
    table["sign"] = np.select([name == "positive", name == "negative"], [0.5, -0.5], np.nan)
    table["trained"] = table["task"].where(table["sign"].notna())
    table[["sign", "trained"]] = table.groupby("session")[["sign", "trained"]].ffill()
    table["order"] = table.groupby("session")["sign"].transform("first")
    test_of = np.where(table["task"] == table["trained"].fillna(""), SAME, OTHER)
    table["case"] = np.where(name == "test", test_of, INTERVENTION)
    return table[np.isin(name, ["positive", "negative", "test"])].dropna(subset=["sign", *measured])


def effects(arm: Arm) -> Found:
    changes = _changes(arm)
    for case in (case for case in EFFECTS if len(changes) and (changes["case"] == case).any()):
        own = changes[changes["case"] == case]
        sign, order = floats(own["sign"]), floats(own["order"])
        task = (own["task"] == own["task"].max()).to_numpy(float) - 0.5
        terms: dict[str, Floats] = {"feedback": sign, "task": task, "order": order, "by task": sign * task}
        terms |= {"by order": sign * order, "task by order": task * order, "by both": sign * task * order}
        terms |= {name: floats(own[name]) for name in ("accuracy", "level")}
        if block_table(arm).one_estimate:
            found = dict.fromkeys(terms, empty(Reason.ONE_ESTIMATE()))
        else:
            found = linear(floats(own["estimate"]), terms, arm.units(own))
        yield case, EFFECTS[case], found["feedback"]
        yield from ((case, m, found[name]) for m, name in ((BY_TASK, "by task"), (BY_ORDER, "by order")) if found[name])
        sample = arm.sample(own)
        for valence, measure in CHANGE.items():
            yield case, measure, sample.estimate(sample.mean(floats(own["estimate"]), sign == valence))


def _counts(arm: Arm) -> Found:
    if not has(arm.blocks, "estimate"):
        return
    table = block_table(arm).table
    for name in ("positive", "negative"):
        if len(own := table[table["block_name"] == name]):
            yield from ((name, measure, Estimate(own[column].mean(), n=len(own))) for column, measure in TOLD.items())


class Intervention(Probing):
    title = "The effect of selective feedback"
    question = "Does feedback that favours successes or errors shift later estimates?"
    probes = (effects,)

    def describe(self, out: Section, results: Results) -> None:
        table = results.probed(effects, "blocks")
        panels = (
            Panel(m.label.capitalize(), "", "change in the estimate", list(table.series(m)), 0) for m in CHANGE.values()
        )
        out.chart("intervention", "Estimates against the same task's baseline, with 95% intervals.", panels)
        table.report(out, "The intervention and its transfer", "intervention")
        results.probed(_counts, "blocks").report(out, "The feedback that was given", "intervention_feedback")
        out.method(
            "The model is change from baseline ~ feedback × task × order + accuracy + level + (1 | participant), with "
            "accuracy and level also as changes. Feedback follows a participant's own answers, so a less accurate one "
            "is told of more errors, also when yoked. Compare the counts, and yoked arms with adaptive ones."
        )
