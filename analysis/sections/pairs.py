"""Yoked pairs: do the two err, and doubt, on the same stimuli?"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import SAME_TRIAL, equals, has, sureness
from yoked.analysis.data.paradigms import Answer
from yoked.analysis.data.plan import Plan
from yoked.analysis.measures.ceiling import ceilings
from yoked.analysis.measures.claims import Claim
from yoked.analysis.measures.primary import of_results
from yoked.analysis.measures.results import SIGNED, Measure, Results
from yoked.analysis.measures.scores import Scores, summarise
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.agreement import kappa, rank_correlation
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, as_columns
from yoked.analysis.stats.means import Measured
from yoked.analysis.wording import counted
from yoked.engine.steps.base import Row

KAPPA = Measure("kappa", "agreement of errors (κ)", limits=SIGNED, reference=0)
KAPPA_WITHIN = Measure("kappa_within_level", "κ within levels", limits=SIGNED, reference=0)
RHO = Measure("confidence_rho", "correlation of confidence (ρ)", limits=SIGNED, reference=0)
TOKEN_RHO = Measure("token_confidence_rho", "token with the source's confidence (ρ)", limits=SIGNED, reference=0)
ERROR_RHO = Measure("error_rho", "correlation of errors (ρ)", limits=SIGNED, reference=0)
_STRATA = 5
_COLUMNS = [*SAME_TRIAL, "session", "level", "correct", "token_confidence", "feedback"]


@dataclass(frozen=True)
class _Pairs:
    table: pd.DataFrame
    """A row for each yoked session and task."""
    means: Results
    alone: int
    """Yoked sessions whose source is not among the data."""


def _pairs(scores: Scores) -> _Pairs:
    data = scores.data
    sources = {row["yoked_to"] for row in data.identity.values()}
    own = {
        str(id): (arm, trials)
        for arm in (data.arms if data.dataset.sources else ())
        for id, trials in _compared(scores, arm).groupby("session", sort=False)
        if id in sources or data.identity[str(id)]["yoked_to"]
    }
    found: dict[tuple[Arm, Arm, str, Measure], dict[str, Measured]] = defaultdict(dict)
    table, alone = [], 0
    for id, (arm, trials) in own.items():
        if not (source := data.identity[id]["yoked_to"]) or source not in own:
            alone += bool(source)
            continue
        other, theirs = own[str(source)]
        for task, both in trials.merge(theirs, on=SAME_TRIAL, suffixes=("", "_source")).groupby("task", sort=False):
            row: Row = {**data.identity[id], "task": str(task), "trials": len(both)}
            agreement = _agreement(both, data.plan)
            for measure, estimate in agreement.items():
                found[arm, other, str(task), measure][id] = Measured(estimate, np.unique(both["stimulus"]))
                row |= as_columns(measure.name, estimate)
            row["note"] = "; ".join(dict.fromkeys(e.note for e in agreement.values() if e.note)) or None
            for name, column in (("told_incorrect", "feedback"), ("source_told_incorrect", "feedback_source")):
                row[name] = int(equals(both[column], "incorrect").sum())
            table.append(row)

    means = Results("pair")
    for (arm, other, task, measure), sessions in found.items():
        unit = {id: other.unit[str(data.identity[id]["yoked_to"])] for id in sessions}
        means.add(arm, f"{task}, with {other.name}", measure, summarise(sessions, arm.unit if arm.human else unit))
    return _Pairs(pd.DataFrame(table), means, alone)


def claims(scores: Scores, exploratory: bool) -> Iterator[Claim]:
    """With under three pairs, an interval is made of the sessions' own, which come from the bootstrap."""
    for claim in of_results(scores, scores.once(_pairs).means):
        yield replace(claim, resampled=claim.estimate.n < MIN_UNITS)


def section(scores: Scores) -> Section:
    out, found = Section("Yoked pairs"), scores.once(_pairs)
    if found.alone:
        sessions = counted(found.alone, "yoked session")
        out.say(f"There is no pair for {sessions}, whose source was not given or was excluded.")
    if len(pairs := found.table):
        out.tables["pairs"] = pairs
        found.means.report(out, "Agreement with the source, with 95% intervals", "agreement")
        if pairs[["told_incorrect", "source_told_incorrect"]].to_numpy().any():
            names = {id: arm.name for arm in scores.data.arms for id in arm.unit}
            told = pairs.groupby(pairs["session"].map(names), sort=False)
            counts = told[["told_incorrect", "source_told_incorrect"]].sum().itertuples()
            out.show(
                "Feedback on errors, which follows each participant's own answers",
                ["arm", "told of an error", "its sources"],
                counts,
            )
        out.method(
            "κ is 0 when two participants agree as often as their accuracies alone would make them. Both err more on "
            f"hard trials, which raises κ and ρ; κ within levels allows for that, in up to {_STRATA} bands of level."
        )
    if ceiling := scores.once(ceilings):
        out.title = out.title if len(pairs) else "Agreement with people"
        ceiling.report(out, "Agreement with people, beside theirs with each other", "ceiling")
        out.method(
            "Both are means over pairs of participants, on the stimuli that two or more people saw. A model that were "
            "one more person would reach the ceiling. One with less noise than a person can pass it."
        )
    elif len(pairs) and any(arm.human for arm in scores.data.arms):
        out.method("Too few stimuli were seen by two people to tell how well people agree with each other.")
    return out


def _compared(scores: Scores, arm: Arm) -> pd.DataFrame:
    """With confidence from unsure to sure, as token confidence runs."""
    paradigms = {trials["task"].iloc[0]: scores.cells[arm, part][0].paradigm for part, trials in arm.tasks.items()}
    tables = []
    for task, own in arm.trials.groupby("task", sort=False):
        paradigm = paradigms[task]
        table = own[_COLUMNS].assign(confidence=sureness(own), stimulus=arm.stimuli(own), error=np.nan)
        if paradigm.answer in (Answer.NUMBER, Answer.ANGLE):
            table["error"] = paradigm.errors(own)
        if paradigm.answer is not Answer.NONE or has(own, "confidence"):
            tables.append(table.assign(scored=paradigm.scored))
    return pd.concat(tables) if tables else arm.trials.iloc[:0]


def _agreement(both: pd.DataFrame, plan: Plan) -> dict[Measure, Estimate]:
    settings = plan.settings
    found = {KAPPA: kappa(both["correct"], both["correct_source"], **settings)} if both["scored"].any() else {}
    if has(both, "error", "error_source"):
        found[ERROR_RHO] = rank_correlation(both["error"], both["error_source"], **settings)
    if KAPPA in found and (levels := both["level"].nunique()) > 1:
        bands = both["level"] if levels <= _STRATA else pd.qcut(both["level"], _STRATA, labels=False, duplicates="drop")
        found[KAPPA_WITHIN] = kappa(both["correct"], both["correct_source"], strata=bands, **settings)
    for measure, column in ((RHO, "confidence"), (TOKEN_RHO, "token_confidence")):
        if has(both, column, "confidence_source"):
            found[measure] = rank_correlation(both[column], both["confidence_source"], **settings)
    return found
