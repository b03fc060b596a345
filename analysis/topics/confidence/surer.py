"""Trials with decisions on several stimuli, and the choice of the surer one (confidence forced choice).

To pick the decision on the easier stimulus takes no insight into either decision. So the test is of the covariance of
the pick with which decision was right, once both are freed of the levels, the conditions and the responses given.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import Mask, floats, texts
from yoked.analysis.data.stored_protocol import StoredStep
from yoked.analysis.inference.design import Design, joint
from yoked.analysis.inference.measure import SIGNED, UNIT, Measure, Observation, Reported
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.scored import mean_over_trials
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats import first_order, influence
from yoked.analysis.stats.cases import too_few
from yoked.analysis.stats.estimates import Floats, Integers, empty
from yoked.analysis.stats.regression import independent, residuals
from yoked.analysis.topics.plots import Drawn, by_task, close, panels_of

INSIGHT = Measure(
    "surer_gain_adjusted",
    "chosen − declined, beyond level",
    "+.1%",
    reference=0,
    primary=True,
    words="the surer decision's gain in accuracy beyond level",
    means=(
        "At equal levels, the decision picked as surer was right more often",
        "At equal levels, the decision picked as surer was right less often",
    ),
)
GAIN = Measure("surer_gain", "accuracy, chosen − declined", "+.1%", SIGNED)
ACCURACY = {name: Measure(f"accuracy_{name}", f"accuracy, {name}", ".1%", UNIT) for name in ("chosen", "declined")}
D_PRIME = {name: Measure(f"d_prime_{name}", f"d′, {name}") for name in ACCURACY}
EASIER = Measure(
    "chose_easier", "picked the higher level", ".1%", UNIT, 0.5, words="share of picks of the higher level"
)
SECOND = Measure("chose_second", "picked the second", ".1%", UNIT, 0.5, words="share of picks of the second decision")
OF_ALL = Measure("accuracy_all", "accuracy of all decisions", ".1%", UNIT)
_MOST_LEVELS, _BANDS = 5, 3


class _Decision(NamedTuple):
    """The last response to one stimulus."""

    prefix: str
    level: str
    """The column."""

    def of(self, trials: pd.DataFrame) -> tuple[Floats, Floats]:
        """Whether it was right, and its level."""
        return floats(trials[f"{self.prefix}correct"]), floats(trials[self.level])


def _decisions(steps: Sequence[StoredStep]) -> list[_Decision]:
    found, level = {}, "level"
    for step in steps:
        if step.sampled_answer == "new":
            level = f"{step.prefix}sample_level"
        elif step.is_response and not step.is_unscored:
            found[level] = _Decision(step.prefix, level)
    return list(found.values())


class _Pairs(NamedTuple):
    first: _Decision
    second: _Decision
    picks: Floats
    """1 where the second was picked, 0 for the first, and NaN without a pick or a right answer."""
    lacking: Mask
    """The trials on which a decision or the pick was asked for and not given."""

    def taken(self, first: Floats, second: Floats, name: str) -> Floats:
        """Of each trial's two values, that of the `chosen` or of the `declined` decision."""
        return np.where(np.isnan(self.picks), np.nan, np.where(self.picks == (name == "chosen"), second, first))


def _pairs(trials: pd.DataFrame, design: Design) -> _Pairs | None:
    steps = design.arm.steps(design.task)
    place = next((place for place, step in enumerate(steps) if step.kind == "surer"), 0)
    if len(decisions := _decisions(steps[:place])) < 2:
        return None
    first, second = decisions[-2:]
    picked = texts(trials[f"{steps[place].prefix}surer"])
    is_known = pd.notna(picked) & np.isfinite(first.of(trials)[0] + second.of(trials)[0])
    statuses = trials[[f"{prefix}status" for prefix in (first.prefix, second.prefix, f"{steps[place].prefix}surer_")]]
    lacking = (statuses.notna() & ~statuses.isin(["ok", "opted_out"])).any(axis=1).to_numpy(bool)
    return _Pairs(first, second, np.where(is_known, picked == "second", np.nan), lacking)


class Surer(Topic):
    title = "The surer of two decisions"
    question = "Is the decision that feels surer the better one?"
    measures = (INSIGHT, GAIN, *ACCURACY.values(), *D_PRIME.values(), EASIER, SECOND, OF_ALL)

    def applies(self, design: Design) -> bool:
        return len(_decisions(design.arm.steps(design.task))) > 1

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
        decisions = _decisions(design.arm.steps(design.task))
        rights = np.array([decision.of(trials)[0] for decision in decisions])
        yield _accuracy_of_all(rights)
        if (pairs := _pairs(trials, design)) is None:
            return
        (right1, level1), (right2, level2) = pairs.first.of(trials), pairs.second.of(trials)
        yield _insight(trials, design, pairs)
        right = {name: pairs.taken(right1, right2, name) for name in ACCURACY}
        yield mean_over_trials(GAIN, right["chosen"] - right["declined"], pairs.lacking, SIGNED)
        for name, measure in ACCURACY.items():
            yield Observation(measure, first_order.accuracy(right[name]), rows=np.isfinite(right[name]))
        if design.has_sides and design.chance == 0.5:
            yield from _sensitivities(trials, design, pairs, right)
        if (np.abs(level2 - level1) > 0).any():
            higher = pairs.taken(level1, level2, "chosen") - pairs.taken(level1, level2, "declined")
            yield mean_over_trials(EASIER, np.where(np.abs(higher) > 0, higher > 0, np.nan))
        yield mean_over_trials(SECOND, pairs.picks)

    def describe(self, out: Section, results: Results) -> None:
        def draw(cell: Drawn) -> Iterator[Series]:
            if pairs := _pairs(cell.trials, cell.design):
                both = list(zip(pairs.first.of(cell.trials), pairs.second.of(cell.trials), strict=True))
                for name in ACCURACY:
                    right, level = (pairs.taken(first, second, name) for first, second in both)
                    if np.isfinite(level).any():
                        yield replace(cell.points(level, right, UNIT), style="joined", hollow=name == "declined")

        caption = (
            "Accuracy by level, for the decisions that were picked as surer (filled) and for the others (hollow), with "
            "95% intervals. A gap at one level cannot come from picking the easier stimulus. This section has both "
            "decisions of a trial, and the others only the first."
        )
        out.chart("surer", caption, panels_of(results, GAIN, Panel("", "level", "accuracy", ()), draw))
        method = "A trial held decisions on several stimuli. Unless a measure says otherwise, it is of the first."
        if by_task(results, GAIN):
            method += (
                " The gain is the accuracy of the decisions that were picked as surer, less that of the others "
                "(Barthelmé and Mamassian 2009). For the gain beyond level, the pick and the difference in being right "
                "were each regressed on the pair of levels, the conditions and the two responses, and the covariance "
                "of their residuals was taken."
            )
        close(out, results, "surer-participants", self.measures if by_task(results, GAIN) else [OF_ALL], method)


def _accuracy_of_all(rights: Floats) -> Observation:
    """A trial's decisions count together in the interval."""
    counts, hits = np.isfinite(rights).sum(0), np.nansum(rights, 0)
    rows, total = counts > 0, max(counts.sum(), 1)
    value = hits.sum() / total if rows.any() else np.nan
    return Observation(OF_ALL, influence.from_influence(value, (hits - value * counts)[rows] / total), rows=rows)


def _insight(trials: pd.DataFrame, design: Design, pairs: _Pairs) -> Observation:
    rows: Mask = np.isfinite(pairs.picks)
    kept = trials[rows]
    (right1, level1), (right2, level2) = pairs.first.of(kept), pairs.second.of(kept)
    groupings = [joint(_bands(level1), _bands(level2)), design.conditions(kept)]
    if design.has_sides:
        groupings += [pd.factorize(kept[f"{one.prefix}response"])[0] for one in (pairs.first, pairs.second)]
    columns = [(codes == code).astype(float) for codes in groupings for code in np.unique(codes)]
    dull = list(independent(dict(enumerate([*columns, *np.nan_to_num([level1, level2])]))).values())
    if note := too_few(len(kept) - len(dull), design.plan.min_trials):
        return Observation(INSIGHT, empty(note))
    products = np.full(len(trials), np.nan)
    products[rows] = residuals(2 * pairs.picks[rows] - 1, dull).round(12) * residuals(right2 - right1, dull).round(12)
    return mean_over_trials(INSIGHT, products * len(kept) / (len(kept) - len(dull)), pairs.lacking, SIGNED)


def _bands(levels: Floats) -> Integers:
    """Many levels are cut into a few bands, beside which the level itself is a regressor."""
    is_many = len(np.unique(levels)) > _MOST_LEVELS
    bands = pd.qcut(levels, _BANDS, labels=False, duplicates="drop") if is_many else levels
    return pd.factorize(bands, use_na_sentinel=False)[0]


def _sensitivities(
    trials: pd.DataFrame, design: Design, pairs: _Pairs, right: dict[str, Floats]
) -> Iterator[Observation]:
    option, rows = min(design.trials["response"].dropna(), default=None), np.isfinite(pairs.picks)
    said = [(texts(trials[f"{one.prefix}response"]) == option).astype(float) for one in (pairs.first, pairs.second)]
    for name, measure in D_PRIME.items():
        response = pairs.taken(said[0], said[1], name)[rows].astype(np.intp)
        shown = np.where(right[name][rows] == 1, response, 1 - response)
        if len(shown) >= design.plan.min_trials and len(set(shown)) == 2:
            yield Observation(measure, first_order.corrected_detection(2 * shown + response).d_prime, rows=rows)
