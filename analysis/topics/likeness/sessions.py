"""The measures by which sessions are placed, of any stretch of a session, so that like is compared with like."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.block_table import block_table
from yoked.analysis.data.frames import equals, floats, has
from yoked.analysis.data.keeping import kept
from yoked.analysis.data.stored_protocol import blocks_of
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import SIGNED, Measure, Observation
from yoked.analysis.inference.observations import Observations
from yoked.analysis.inference.scored import Scored
from yoked.analysis.stats import influence
from yoked.analysis.stats.agreement import rank_correlation
from yoked.analysis.stats.estimates import Estimate, share
from yoked.analysis.topics.confidence.signals import VERBAL
from yoked.analysis.topics.confidence.topic import Confidence
from yoked.analysis.topics.likeness.ratings import CARRY_OVER, RATINGS_USED, Ratings
from yoked.analysis.topics.local_global.bias import BIAS, ESTIMATE
from yoked.analysis.topics.local_global.task_choice import EASIER, FEEDBACK, choices
from yoked.analysis.topics.performance import ACCURACY, CRITERION, THRESHOLD, Performance

FOLLOWS = Measure("estimate_confidence_rho", "estimates with the blocks' confidence (ρ)", limits=SIGNED)
_OF_TRIALS = {
    THRESHOLD: "threshold",
    ACCURACY: "accuracy",
    CRITERION: "side bias",
    VERBAL.mean: "mean confidence",
    VERBAL.overconfidence: "overconfidence",
    RATINGS_USED: "use of the scale",
    VERBAL.m_ratio: "metacognitive efficiency",
    CARRY_OVER: "carry-over of confidence",
}
WORDS = _OF_TRIALS | {
    ESTIMATE: "mean block estimate",
    BIAS: "global overconfidence",
    FOLLOWS: "link of estimates to confidence",
    EASIER: "choice of the easier task",
    FEEDBACK: "choice of the task with feedback",
}
"""Each measure, in the order shown, by its plain name."""
ALL_TASKS = "all"
_FEWEST_BLOCKS = 5
TOPICS = (Performance(), Confidence(), Ratings())
Values = Mapping[Measure, Estimate]


class Case(NamedTuple):
    task: str
    counted_in: Literal["trials", "blocks"]


@dataclass(frozen=True)
class Stretchable:
    """One session's trials or blocks of one case."""

    rows: pd.DataFrame
    measure: Callable[[pd.DataFrame], Values]
    whole: Values | None = None
    """Of all its rows, if those have been measured already."""

    def __len__(self) -> int:
        return len(self.rows)

    def values(self, start: int, stop: int) -> Values:
        if self.whole is not None and start == 0 and stop >= len(self):
            return self.whole
        return self.measure(self.rows.iloc[start:stop])


@kept
def cases(observed: Observations, arm: Arm) -> dict[Case, dict[str, Stretchable]]:
    """Each with its sessions."""
    found = {Case(task, "trials"): dict(_of_trials(observed, arm, task)) for task in arm.tasks}
    if has(arm.blocks, "estimate"):
        blocks = block_table(arm)
        measure = partial(_of_estimates, are_shares=blocks.estimated_as_share)
        for task, own in blocks.table.dropna(subset="estimate").groupby("task", sort=False):
            found[Case(str(task), "blocks")] = by_session(own, measure)
    if not (chosen := choices(arm)).empty:
        found[Case(ALL_TASKS, "blocks")] = by_session(chosen, of_choices)
    return found


def by_session(rows: pd.DataFrame, measure: Callable[[pd.DataFrame], Values]) -> dict[str, Stretchable]:
    return {str(id): Stretchable(own, measure) for id, own in rows.groupby("session", sort=False)}


def _of_trials(observed: Observations, arm: Arm, task: str) -> Iterator[tuple[str, Stretchable]]:
    """A test block is left out, since whose trials it adds to depends on a choice."""
    scored = {one.session: one for one in observed.cells[arm, task]}
    design, trials = observed.cells[arm, task][0].design, arm.tasks[task]
    has_tests = any(block.get("test") for block in blocks_of(arm.protocol))
    if has_tests:
        trials = trials[~equals(trials["block_name"], "test")]
    for id, own in by_session(trials, partial(measured, design)).items():
        yield id, own if has_tests else replace(own, whole=_values(scored[id]))


def measured(design: Design, trials: pd.DataFrame) -> Values:
    """By the topics that report these measures of a whole session."""
    scored = Scored(design, "", trials, design.arm.stimuli(trials))
    for topic in (topic for topic in TOPICS if topic.applies(design)):
        for reported in topic.compute(trials, design):
            if isinstance(reported, Observation) and reported.measure in _OF_TRIALS:
                scored.take(reported)
    return _values(scored)


def _values(scored: Scored) -> Values:
    """One who always gives one answer has no criterion of their own, but their side bias is plain by its stand-in."""
    reported = (one.measure for one in scored.observations.values() if one.measure in _OF_TRIALS)
    found = {measure: estimate for measure in reported if (estimate := scored.estimate(measure)) is not None}
    if CRITERION in found:
        found[CRITERION] = scored.measured[CRITERION].estimate
    if scored.design.is_staircased:  # it holds all people to one accuracy
        found.pop(ACCURACY, None)
    if (scored.design.chance or 0) != 0.5:
        found = {measure: one for measure, one in found.items() if measure not in (CRITERION, VERBAL.m_ratio)}
    return found


def _of_estimates(blocks: pd.DataFrame, *, are_shares: bool) -> Values:
    estimates, gaps = floats(blocks["estimate"]), floats((blocks["estimate"] - blocks["accuracy"]).dropna())
    found = {ESTIMATE: influence.mean(estimates)}
    if are_shares and len(gaps):
        found[BIAS] = influence.mean(gaps)
    if has(blocks, "confidence"):
        found[FOLLOWS] = rank_correlation(estimates, floats(blocks["confidence"]), min_trials=_FEWEST_BLOCKS)
    return found


def of_choices(blocks: pd.DataFrame) -> Values:
    outcomes = {measure: floats(blocks[measure.name].dropna()) for measure in (EASIER, FEEDBACK)}
    return {measure: share(float(np.sum(own)), len(own)) for measure, own in outcomes.items() if len(own)}
