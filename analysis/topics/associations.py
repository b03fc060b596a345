"""Individual differences: how a fact about each participant, such as a questionnaire's score, goes with a measure."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import floats
from yoked.analysis.data.keeping import kept
from yoked.analysis.inference.measure import Measure, Observation
from yoked.analysis.inference.observations import Observations
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.tables import cell
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Dots, Strip
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, empty, noted
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.regression import standardised_slope
from yoked.analysis.topics.confidence.signals import VERBAL
from yoked.analysis.topics.local_global.bias import BIAS, ESTIMATE
from yoked.analysis.topics.performance import ACCURACY
from yoked.analysis.wording import listed, quoted
from yoked.core.errors import no_such, quote
from yoked.engine.steps.base import Row
from yoked.tables.sheets import GRID_ENDINGS

_MOST_CATEGORIES = 20
_LEAST_WITH_A_VALUE = 0.5
_CODE = re.compile(r"-(9+|88+|77+)|99+|888+|777+")
"""How a missing number is often written."""
_SOURCES = "Name a participant field, a form's score, or a column of an import's `participants` table."
_DECLARE = "If it stands for no answer, say so in the import's map: keep: [{{column: {}, missing: {}}}]"


@dataclass(frozen=True)
class _Association:
    arm: Arm
    task: str
    of: Measure
    covariate: str
    measure: Measure
    beta: Estimate
    is_asked: bool


class Associations(Topic):
    title = "Individual differences"
    question = "Which measures go with which facts about the participants?"
    unit = "arm"

    def check(self, data: Data) -> None:
        trials = data.dataset.trials[data.sifted.kept]
        for key, names in (("covariates", data.plan.covariates), ("controls", data.plan.controls)):
            for name in names:
                if fault := _fault(trials, name, 2 if key == "covariates" else _MOST_CATEGORIES):
                    raise data.planned.refusal(fault, key)
        if data.plan.controls and not data.plan.covariates:
            raise data.planned.refusal("there are no `covariates` to hold these equal for", "controls")

    def pooled(self, observed: Observations, arm: Arm) -> Iterator[Observation]:
        for one in _associations(observed, arm):
            yield Observation(one.measure, one.beta, case=one.task, asked=one.is_asked)

    def describe(self, out: Section, results: Results) -> None:
        plan, rows, shown = results.data.plan, [], []
        strips: dict[str, list[Dots]] = {name: [] for name in plan.covariates}
        for one in (one for arm in results.data.arms for one in _associations(results.observed, arm)):
            finding = results.findings.get(one.measure, one.task, one.arm.name)
            row: Row = {**one.arm.head(), "arm": one.arm.name, "task": one.task, "measure": one.of.name}
            row |= {"covariate": one.covariate, "beta": one.beta.value}
            row |= {"ci_low": one.beta.low, "ci_high": one.beta.high, "n": one.beta.n}
            row |= {"controls": ", ".join(plan.controls) or None, "note": one.beta.note or None}
            row["role"] = "primary" if finding and finding.claim.primary else "exploratory"
            row |= {"p": finding.p if finding else math.nan, "p_adjusted": finding.p_adjusted if finding else math.nan}
            rows.append({**row, "clear": abs(finding.sign) if finding else 0})
            if finding and finding.claim.primary:
                who = results.subject(one.arm.name, one.task)
                verdict = finding.outcome.name.lower()
                shown.append([who, one.of.label, one.covariate, f"{one.beta.n:,}", cell(one.beta), verdict])
                label = one.of.label if len(results.observed.cells) == 1 else f"{one.of.label}: {who}"
                strips[one.covariate].append(Dots(label, one.arm.colour, one.beta, hollow=not finding.sign))
        caption = "Standardised slopes with 95% intervals. Filled markers are clear after the correction."
        out.chart("associations", caption, (Strip(f"β on {name}", dots, 0) for name, dots in strips.items()))
        out.show("The primary associations", ["arm", "measure", "covariate", "n", "β", "verdict"], shown)
        if gaps := "; ".join(_gaps(results.data)):
            out.caution(text := f"Some lack a covariate or a control, and are left out of those slopes: {gaps}.")
            out.warn(text)
        out.tables["associations"] = pd.DataFrame(rows)
        beside = f", with {listed(plan.controls, 20)} held equal" if plan.controls else ""
        out.method(
            f"Each measure was regressed on each covariate alone{beside}, by least squares over participants and in "
            "SDs. The error was the larger of the usual one and HC3. A person's visits were averaged. Sessions much "
            "shorter than usual were left out, and so was anyone who lacked one of these facts. An association does "
            "not show a cause."
        )


def _gaps(data: Data) -> Iterator[str]:
    """An arm in which nobody has a covariate, as a model's, has no slopes to be left out of."""
    names = list(dict.fromkeys([*data.plan.covariates, *data.plan.controls]))
    for arm in data.arms:
        known = arm.trials[names].notna().groupby(arm.trials["session"].map(arm.unit)).any()
        if known[list(data.plan.covariates)].any(axis=None) and (lacking := (~known.all(axis=1)).sum()):
            yield f"{lacking:,} of {len(known):,} in {arm.name} ({listed(known.columns[~known.all()])})"


def _fault(trials: pd.DataFrame, name: str, most_categories: int) -> str:
    if name not in trials:
        is_file = name.casefold().endswith(GRID_ENDINGS)
        return f"{quote(name)} is a file. {_SOURCES}" if is_file else no_such("column", name, trials.columns)
    if not trials[name].count():
        return f"{quote(name)} is empty in all of these sessions"
    if trials.groupby("session")[name].nunique().max() > 1:
        return f"{quote(name)} changes within a session; expected one value for each"
    values = _in_one_spelling(trials[name]).dropna().drop_duplicates()
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if 0 < len(words := values[numbers.isna()]) < len(values) / 2:
        return f"{quote(name)} holds {quoted(words, 4)} among numbers. {_DECLARE.format(name, quote(words.iloc[0]))}"
    if len(words) and len(values) > most_categories:
        found = quoted(values, 4)
        return f"{quote(name)} holds texts such as {found}; expected numbers, or at most {most_categories} categories"
    is_code = numbers.map(lambda value: bool(_CODE.fullmatch(f"{value:g}"))).astype(bool)
    low, high = numbers[~is_code].min(), numbers[~is_code].max()
    is_far = (numbers - (low + high) / 2).abs() > 1.5 * (high - low)
    if high > low and len(codes := numbers[is_code & is_far]):
        code = int(codes.iloc[0])
        return f"{quote(name)} holds {code}, far from the rest, {low:g} to {high:g}. {_DECLARE.format(name, code)}"
    return ""


def _in_one_spelling(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """Texts that differ only in letter case are one category."""
    if pd.api.types.is_numeric_dtype(column):
        return column
    return column.groupby(column.astype("string").str.casefold()).transform("first")


@kept
def _associations(observed: Observations, arm: Arm) -> list[_Association]:
    plan = arm.plan
    if not plan.covariates:
        return []
    facts = arm.trials.groupby("session", sort=False)[list(dict.fromkeys([*plan.covariates, *plan.controls]))].first()
    facts = facts.drop(index=list(arm.weights)).apply(_in_one_spelling)
    found = []
    for covariate in (name for name in plan.covariates if facts[name].count()):
        known = facts[list(dict.fromkeys([covariate, *plan.controls]))].dropna()
        terms = pd.get_dummies(known, drop_first=True, prefix_sep=" = ").astype(float)
        # A text of two values becomes one column, whose name says which counts as higher.
        own = next((name for name in terms.columns if name == covariate or name.startswith(f"{covariate} = ")), None)
        for task, measure, values, is_asked in _measures(observed, arm) if own else ():
            beta = _beta(arm, terms, str(own), pd.Series(values, dtype=float))
            found.append(
                _Association(arm, task, measure, covariate, _named(measure, covariate, str(own)), beta, is_asked)
            )
    return found


def _measures(observed: Observations, arm: Arm) -> Iterator[tuple[str, Measure, dict[str, float], bool]]:
    """Each with its task, its value by session, and whether it is asked about by default."""
    for task in arm.tasks:
        area = VERBAL.auroc2_within_level if observed.entry(arm, task, VERBAL.auroc2_within_level) else VERBAL.auroc2
        for measure in (measure for topic in observed.topics if topic.unit != "arm" for measure in topic.measures):
            if entry := observed.entry(arm, task, measure):
                values = {id: one.estimate.value for id, one in observed.of(arm, task, measure).items()}
                yield task, measure, values, measure in (ACCURACY, VERBAL.mean, area) or entry.is_asked("contrast")
    pooled = observed.of_pooled(arm)
    for (task, measure), each in pooled.items():
        is_asked = measure == (BIAS if (task, BIAS) in pooled else ESTIMATE)
        yield task, measure, {id: one.value for id, one in each.items()}, is_asked


def _beta(arm: Arm, terms: pd.DataFrame, covariate: str, values: "pd.Series[float]") -> Estimate:
    table = terms.join(values.rename(""), how="inner")
    lacking = int(table[""].isna().sum())
    note = Reason.SESSIONS_LEFT_OUT(lacking, len(table), "see participants.csv") if lacking else None
    if lacking > len(table) * _LEAST_WITH_A_VALUE:
        return empty(note)
    people = table.dropna().groupby(arm.unit.__getitem__, sort=False).mean()
    controls = {name: floats(people[name]) for name in terms.columns if name != covariate}
    return noted(standardised_slope(floats(people[""]), floats(people[covariate]), controls), note)


def _named(measure: Measure, covariate: str, term: str) -> Measure:
    more = f"with higher {covariate}" if term == covariate else f"with {term}"
    opening = measure.phrase[0].upper() + measure.phrase[1:] if measure.phrase[:2].isascii() else measure.phrase
    return Measure(
        f"{measure.name}_on_{covariate}",
        f"β of {measure.phrase} on {term}",
        reference=0,
        means=(f"{opening} was higher {more}", f"{opening} was lower {more}"),
        primary_for="arm",
        is_compared=False,
        about=measure.name,
    )
