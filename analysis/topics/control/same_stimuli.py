"""The same stimuli twice or more: under other framings of the question, or later in a longer context."""

from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import floats, has, sureness
from yoked.analysis.data.stored_protocol import blocks_of
from yoked.analysis.inference.contrast import Weights
from yoked.analysis.inference.measure import SIGNED, UNIT, Measure
from yoked.analysis.inference.observations import Observations
from yoked.analysis.inference.results import Found, Results
from yoked.analysis.inference.topic import Probing
from yoked.analysis.report.charts import Panel
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, Floats
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.topics.confidence.objections import UNLIKE_SCALES, scales_are_alike
from yoked.analysis.topics.confidence.signals import STATED, VERBAL
from yoked.analysis.topics.performance import ACCURACY

SHIFT = Measure("confidence_change", "shift in mean confidence", "+.1%", SIGNED, 0, primary=True)
UNIT_SHIFT = Measure(
    "confidence_unit_change", "shift in mean confidence, with both scales as 0–1", "+.2f", SIGNED, 0, primary=True
)
ACCURACY_CHANGE = Measure("accuracy_change", "change in accuracy", "+.1%", SIGNED, 0, primary="*showing *")
BIAS_CHANGE = Measure("overconfidence_change", "change in overconfidence", "+.1%", SIGNED, 0)
AUROC2_CHANGE = Measure("auroc2_change", "change in AUROC2", "+.2f", SIGNED, 0)
SAME_ANSWER = Measure("same_answer", "the same answer", ".1%", UNIT)
RHO = Measure("confidence_rho", "correlation of confidence (ρ)", limits=SIGNED, reference=0)
WORDS = Measure("context_words", "words in the context", ",.0f")
_NO_AUROC2 = Reason.FEW_ERRORS_OR_RATINGS()
_COLUMNS = ["session", "trial", "stimulus_sha256", "response", "correct", "confidence_p", "sureness"]


def _repeats(arm: Arm, by: str) -> list[dict[str, pd.DataFrame]]:
    """The trials of each set of blocks that share `same_stimuli`, in parts by a column, in the protocol's order."""
    found: dict[str, list[tuple[str, str]]] = {}
    for block in (block for block in blocks_of(arm.protocol) if block.get("same_stimuli")):
        name = block["name"] or "+".join(block["tasks"])
        found.setdefault(block["same_stimuli"], []).extend((name, task) for task in block["tasks"])
    trials, sets = arm.trials, []
    for members in found.values():
        rows = [
            trials[(trials["block_name"] == name) & (trials["task"] == task)] for name, task in dict.fromkeys(members)
        ]
        own = pd.concat([part.assign(sureness=sureness(part)) for part in rows])
        if by == "task":
            sets.append({str(task): part for task, part in own.groupby("task", sort=False)})
            continue
        for task, part in own.groupby("task", sort=False):
            # The first, second and later showing, in whichever order the blocks came.
            showing = part.groupby("session")["block"].rank(method="dense")
            prefix = f"{task}, " if own["task"].nunique() > 1 else ""
            sets.append({f"{prefix}showing {number:.0f}": some for number, some in part.groupby(showing)})
    return [parts for parts in sets if len(parts) > 1]


def _changes(arm: Arm, first: pd.DataFrame, later: pd.DataFrame) -> list[tuple[Measure, Estimate]]:
    keys = ["session", "stimulus_sha256"]
    first, later = first[_COLUMNS].drop_duplicates(keys), later[_COLUMNS].drop_duplicates(keys)
    both = first.merge(later, on=keys, suffixes=("", "2")).dropna(subset=["correct", "correct2"])
    if both.empty:
        return []
    sample = arm.sample(both)
    right, right2 = floats(both["correct"]), floats(both["correct2"])
    p, p2 = floats(both["confidence_p"]), floats(both["confidence_p2"])
    sure, sure2 = floats(both["sureness"]), floats(both["sureness2"])
    draws = {
        ACCURACY_CHANGE: sample.mean(right2 - right),
        SAME_ANSWER: sample.mean(both["response"] == both["response2"]),
    }
    if np.isfinite(p + p2).any():
        draws |= {SHIFT: sample.mean(p2 - p), BIAS_CHANGE: sample.mean(p2 - right2 - p + right)}
    elif np.isfinite(sure + sure2).any():
        draws[UNIT_SHIFT] = sample.mean(sure2 - sure)
    if (rated := np.isfinite(sure + sure2)).any():
        draws[AUROC2_CHANGE] = sample.auroc2(right2, sure2, rated) - sample.auroc2(right, sure, rated)
        draws[RHO] = sample.correlation(
            *(_ranks_within(both["session"], np.where(rated, x, np.nan)) for x in (sure, sure2))
        )
    return [(measure, sample.estimate(values, note=_NO_AUROC2)) for measure, values in draws.items()]


def _ranks_within(sessions: "pd.Series[str]", values: Floats) -> Floats:
    groups = pd.Series(values, sessions.index).groupby(sessions)
    return floats((groups.rank() - 0.5) / groups.transform("count") - 0.5)


def levels(arm: Arm, case: str, trials: pd.DataFrame) -> Found:
    """Accuracy and confidence as they are."""
    sample, right, p = arm.sample(trials), floats(trials["correct"]), floats(trials["confidence_p"])
    yield case, ACCURACY, sample.estimate(sample.mean(right))
    if np.isfinite(p).any():
        yield case, STATED, sample.estimate(sample.mean(p))
        yield case, VERBAL.overconfidence, sample.estimate(sample.mean(p - right))
    if has(trials, "confidence", "correct"):
        yield case, VERBAL.auroc2, sample.estimate(sample.auroc2(right, sureness(trials)), note=_NO_AUROC2)


def _compare(arm: Arm, by: str) -> Found:
    for parts in _repeats(arm, by):
        first = next(iter(parts.values()))
        for case, part in parts.items():
            if by == "block":
                yield case, WORDS, Estimate(part["context_words"].mean(), n=len(part))
            yield from levels(arm, case, part)
            if part is not first:
                yield from ((case, *found) for found in _changes(arm, first, part))


def framings(arm: Arm) -> Found:
    yield from _compare(arm, "task")


def contexts(arm: Arm) -> Found:
    yield from _compare(arm, "block")


class Framing(Probing):
    title = "Framing"
    question = "Does the wording or the scale of the question move confidence?"
    probes = (framings,)

    def objection(self, observed: Observations, weights: Weights, measure: Measure) -> str:
        if measure != UNIT_SHIFT or len(weights) > 1:
            return ""
        ((arm, task),) = weights
        pairs = ((next(iter(parts.values())), parts[task]) for parts in _repeats(arm, "task") if task in parts)
        return "" if all(scales_are_alike(observed.data, pair) for pair in pairs) else UNLIKE_SCALES

    def describe(self, out: Section, results: Results) -> None:
        table = results.probed(framings)
        panels = (table.panel(measure, "framing") for measure in (SHIFT, AUROC2_CHANGE, RHO))
        out.chart("framing", "Each framing against the first, on the same stimuli, with 95% intervals.", panels)
        table.report(out, "By framing", "framing")
        out.method(
            "Changes are from the protocol's first task, stimulus by stimulus. A scale that runs from sure to unsure "
            "is turned round. Two scales are compared as probabilities if both mean one."
        )


class LongContext(Probing):
    title = "Long context"
    question = "Do accuracy and confidence hold up as the context grows?"
    probes = (contexts,)

    def describe(self, out: Section, results: Results) -> None:
        table = results.probed(contexts, "probe")
        panels = []
        for measure in (ACCURACY, VERBAL.overconfidence, VERBAL.auroc2):
            lines = []
            for line in table.series(measure):
                arm = next(arm for arm in table.arms if arm.colour == line.colour)
                lines.append(
                    replace(line, x=[table.get(arm, str(case), WORDS).value for case in line.x], style="joined")
                )
            panels.append(Panel(measure.label, WORDS.label, measure.label, lines, measure.reference))
        out.chart("long-context", "The same items at each length of the context, with 95% intervals.", panels)
        table.report(out, "By showing", "long_context")
        out.method(
            "Changes are from the first showing, item by item. A person has no context but their memory, so for them "
            "this is time on the task, and they may remember the items."
        )
