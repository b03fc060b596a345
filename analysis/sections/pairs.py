"""Yoked pairs: do the two err, and doubt, on the same stimuli?"""

from collections import defaultdict

import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import SAME_TRIAL, equals, has, sureness
from yoked.analysis.data.plan import Plan
from yoked.analysis.measures.results import SIGNED, Measure, Results, in_words, stated
from yoked.analysis.measures.scores import Scores, summarise
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.agreement import kappa, rank_correlation
from yoked.analysis.stats.estimates import Estimate, as_columns
from yoked.analysis.wording import counted
from yoked.engine.steps.base import Row

KAPPA = Measure("kappa", "agreement of errors (κ)", limits=SIGNED, reference=0)
KAPPA_WITHIN = Measure("kappa_within_level", "κ within levels", limits=SIGNED, reference=0)
RHO = Measure("confidence_rho", "correlation of confidence (ρ)", limits=SIGNED, reference=0)
TOKEN_RHO = Measure("token_confidence_rho", "token with the source's confidence (ρ)", limits=SIGNED, reference=0)
_STRATA = 5
_COLUMNS = [*SAME_TRIAL, "level", "correct", "token_confidence", "feedback"]


def section(scores: Scores) -> Section:
    data, out = scores.data, Section("Yoked pairs")
    sources = {row["yoked_to"] for row in data.identity.values()}
    own = {
        str(id): (arm, _compared(trials))
        for arm in data.arms
        for id, trials in arm.trials.groupby("session", sort=False)
        if id in sources or data.identity[str(id)]["yoked_to"]
    }
    found: dict[tuple[Arm, Arm, str, Measure], dict[str, Estimate]] = defaultdict(dict)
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
                found[arm, other, str(task), measure][id] = estimate
                row |= as_columns(measure.name, estimate)
            row["note"] = "; ".join(dict.fromkeys(e.note for e in agreement.values() if e.note)) or None
            for name, column in (("told_incorrect", "feedback"), ("source_told_incorrect", "feedback_source")):
                row[name] = int(equals(both[column], "incorrect").sum())
            table.append(row)

    results, several = Results("pair"), len({(other, task) for _, other, task, _ in found}) > 1
    for (arm, other, task, measure), estimates in found.items():
        unit = {id: other.unit[str(data.identity[id]["yoked_to"])] for id in estimates}
        unit = dict(arm.unit) if arm.human else unit
        results.add(arm, f"{task}, with {other.name}", measure, summarise(estimates, unit, data.plan.bootstrap))
    for arm, other, task in dict.fromkeys(key[:3] for key in found):
        out.routine += _finding(results, arm, other, task, several)
    if alone:
        out.say(f"There is no pair for {counted(alone, 'yoked session')}, whose source was not given or was excluded.")
    if table:
        pairs = out.tables["pairs"] = pd.DataFrame(table)
        results.report(out, "Agreement with the source, with 95% intervals", "agreement")
        if pairs[["told_incorrect", "source_told_incorrect"]].to_numpy().any():
            told = pairs.groupby(pairs["session"].map(lambda id: own[id][0].name), sort=False)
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
    return out


def _compared(trials: pd.DataFrame) -> pd.DataFrame:
    """With confidence from unsure to sure, as token confidence runs."""
    return pd.concat(own[_COLUMNS].assign(confidence=sureness(own)) for _, own in trials.groupby("task", sort=False))


def _agreement(both: pd.DataFrame, plan: Plan) -> dict[Measure, Estimate]:
    settings = plan.settings
    found = {KAPPA: kappa(both["correct"], both["correct_source"], **settings)}
    if (levels := both["level"].nunique()) > 1:
        bands = both["level"] if levels <= _STRATA else pd.qcut(both["level"], _STRATA, labels=False, duplicates="drop")
        found[KAPPA_WITHIN] = kappa(both["correct"], both["correct_source"], strata=bands, **settings)
    for measure, column in ((RHO, "confidence"), (TOKEN_RHO, "token_confidence")):
        if has(both, column, "confidence_source"):
            found[measure] = rank_correlation(both[column], both["confidence_source"], **settings)
    return found


def _finding(results: Results, arm: Arm, other: Arm, task: str, several: bool) -> list[str]:
    case = f"{task}, with {other.name}"
    errors, rho = results.get(arm, case, KAPPA), results.get(arm, case, RHO)
    if not errors:
        return []
    how = in_words(errors.sign, "went beyond", "did not clearly go beyond", "fell short of")
    who = f"{arm.name} and {other.name}" + (f", in {task}" if several else "")
    text = f"{who}: the agreement of their errors {how} what their accuracies explain (κ {stated(errors)})."
    return [f"{text} Their confidence correlated at ρ {stated(rho)}." if rho else text]
