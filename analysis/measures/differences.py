"""Which arms are compared, and their differences: paired by participant, paired by trial, or unpaired."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import floats, texts
from yoked.analysis.measures.results import Measure, partial
from yoked.analysis.measures.scores import (
    ACCURACY,
    CRITERION,
    D_PRIME,
    MEASURES,
    RATING,
    TOKEN,
    VERBAL,
    Scores,
    binning,
    by_unit,
    rated,
)
from yoked.analysis.stats.agreement import ranks
from yoked.analysis.stats.cases import two_options
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, Floats, as_row, constant, difference, noted
from yoked.analysis.stats.first_order import sensitivity
from yoked.analysis.stats.meta_d_fit import fit_meta_d
from yoked.analysis.stats.sample import Sample
from yoked.analysis.stats.second_order import bin_ratings, table_cells
from yoked.analysis.wording import listed
from yoked.core.errors import no_such, quote
from yoked.engine.steps.base import Row

_Cell = tuple[Arm, str]
"""An arm and a task."""
_Units = Mapping[str, str]
_MEANS = {ACCURACY: "correct", RATING: "confidence", VERBAL.mean: "confidence_unit"}


@dataclass(frozen=True)
class Difference:
    estimate: Estimate
    paired: bool = False
    alone: bool = False
    """Whether a side's interval rests on its trials, and so says nothing of other participants."""

    def row(self) -> Row:
        over = ("trials" if self.alone else "participants") if self.estimate else None
        return {"paired": self.paired, "interval_over": over, **as_row(self.estimate)}


def pairs(data: Data) -> Iterator[tuple[Arm, Arm, Sequence[Measure]]]:
    """The plan's contrasts with the measures it names, or else each arm against its protocol's people or first arm."""
    if data.plan.contrasts is None:
        for arm in data.arms:
            others = [other for other in data.arms if other.traits["protocol"] == arm.traits["protocol"]]
            bases = [other for other in others if other.human and not arm.human] or others[:1]
            alike = [other for other in bases if other.traits["condition"] == arm.traits["condition"]]
            yield from ((arm, base, ()) for base in alike or bases if base is not arm)
        return
    known = {measure.name: measure for measure in MEASURES}
    for index, contrast in enumerate(data.plan.contrasts):
        for name in contrast.measures:
            if name not in known:
                raise data.planned.refusal(no_such("measure", name, known), "contrasts", index, "measures")
        of, against = (_arm(data, getattr(contrast, key), index, key) for key in ("of", "against"))
        if of is against or not of.tasks.keys() & against.tasks.keys():
            fault = "both sides are the same arm" if of is against else "the two arms have no task of the same name"
            raise data.planned.refusal(fault, "contrasts", index)
        yield of, against, [known[name] for name in contrast.measures]


def _arm(data: Data, words: Sequence[str], *place: str | int) -> Arm:
    if len(found := data.arms_named(words, "contrasts", *place)) > 1:
        names = listed((quote(arm.name, 200) for arm in found), 20)
        raise data.planned.refusal(f"{quote(', '.join(words))} fits several arms: {names}", "contrasts", *place)
    return found[0]


def _partners(data: Data, arm: Arm) -> dict[str, str]:
    """For each session, the person or session that chose its stimuli: its own unit, unless it was yoked."""
    units = {id: unit for other in data.arms for id, unit in other.unit.items()}
    return {id: units.get(source := data.dataset.first_source(id), source) for id in arm.unit}


def compare(scores: Scores, of: _Cell, against: _Cell, measure: Measure) -> Difference:
    """Two arms in a task, or two tasks of an arm."""
    data, cells = scores.data, (of, against)
    means = [scores.means.get(*cell, measure) for cell in cells]
    if not all(means):
        return Difference(difference(means[0], means[1]))
    found = (
        _by_participant(scores, cells, measure, [arm.unit for arm, _ in cells])
        or _by_participant(scores, cells, measure, [_partners(data, arm) for arm, _ in cells])
        or (of[0] is not against[0] and _by_trial(scores, cells, measure))
        or _unpaired(*means)
    )
    notes = (note for mean in means for note in partial(mean))
    return replace(found, estimate=noted(found.estimate, *notes))


def _unpaired(first: Estimate, second: Estimate) -> Difference:
    return Difference(difference(first, second), alone=min(first.n, second.n) < MIN_UNITS)


def _by_participant(
    scores: Scores, cells: Sequence[_Cell], measure: Measure, units: Sequence[_Units]
) -> Difference | None:
    one, two = (by_unit(scores.of(*cell, measure), unit) for cell, unit in zip(cells, units, strict=True))
    found = scores.data.plan.bootstrap.mean(np.array([one[key] - two[key] for key in one.keys() & two.keys()]))
    return Difference(found, paired=True) if found.n >= MIN_UNITS and not constant(found) else None


def _by_trial(scores: Scores, cells: Sequence[_Cell], measure: Measure) -> Difference | None:
    """For few participants on the same stimuli. Resampling their trials together shows how far their luck is shared."""
    data, source = scores.data, scores.data.dataset.first_source
    valued = [[id for id, estimate in scores.of(*cell, measure).items() if estimate] for cell in cells]
    shared = set(map(source, valued[0])) & set(map(source, valued[1]))
    units = []
    for (arm, _), ids in zip(cells, valued, strict=True):
        unit = arm.unit if arm.human else _partners(data, arm)
        units.append({id: unit[id] for id in ids if source(id) in shared})
    if not shared or max(len(set(unit.values())) for unit in units) >= MIN_UNITS:
        return None
    sides = [
        arm.tasks[task][arm.tasks[task]["session"].isin(unit)] for (arm, task), unit in zip(cells, units, strict=True)
    ]
    both = pd.concat(sides, ignore_index=True)
    if both["trial"].isna().any():
        return None
    sample = Sample(np.zeros(len(both)), data.plan.bootstrap, _places(data, both, "trial"))
    draws = []
    for (arm, _), unit in zip(cells, units, strict=True):
        each = defaultdict(list)
        for id, name in unit.items():
            if (own := _draws(data, arm, both[both["session"] == id], measure, sample)) is None:
                return None
            each[name].append(own)
        draws.append(np.mean([np.mean(own, axis=0) for own in each.values()], axis=0))
    means = [scores.mean(*cell, measure, unit) for cell, unit in zip(cells, units, strict=True)]
    found = difference(means[0], means[1], _correlation(*draws))
    return Difference(replace(found, n=min(mean.n for mean in means)), paired=True, alone=True)


def _places(data: Data, rows: pd.DataFrame, column: str) -> "pd.Series[int]":
    """The same for a yoked session's trial or block as for its source's."""
    return rows.groupby([rows["session"].map(data.dataset.first_source), column], dropna=False).ngroup()


def _correlation(first: Floats, second: Floats) -> float:
    """Of ranks, since a ratio has wild draws."""
    known = np.isfinite(first + second)
    one, two = (ranks(draws[known].round(12)) for draws in (first, second))
    return float(np.corrcoef(one, two)[0, 1]) if min(len(set(one)), len(set(two))) > 1 else 0.0


def _draws(data: Data, arm: Arm, trials: pd.DataFrame, measure: Measure, sample: Sample) -> Floats | None:
    """One session's measure in each resample, if it has such a form. `trials` are indexed by their rows in `sample`."""

    def placed(values: Floats, rows: pd.DataFrame) -> Floats:
        return floats(pd.Series(values, rows.index).reindex(range(len(sample.codes))))

    if measure in _MEANS:
        return sample.mean(placed(floats(trials[_MEANS[measure]]), trials))
    if measure in (D_PRIME, CRITERION):
        trials = trials.dropna(subset=["correct_response", "response"])
        shown, said, _ = two_options(texts(trials["correct_response"]), texts(trials["response"]))
        table = sample.counts(shown * 2 + said, 4, trials.index.to_numpy())
        return sensitivity(table.reshape(-1, 2, 2) + 0.5)[measure == CRITERION]
    signal = TOKEN if measure in TOKEN.measures else VERBAL
    given = rated(arm, trials, signal)
    if measure == signal.auroc2:
        return sample.auroc2(placed(given.correct, given.trials), placed(given.confidence, given.trials))
    if measure in (signal.meta_d, signal.m_ratio):
        known = pd.notna(given.stimulus) & pd.notna(given.response)
        shown, said, _ = two_options(given.stimulus[known], given.response[known])
        level, size = bin_ratings(given.confidence[known], **binning(data, signal, given))
        table = sample.counts(table_cells(shown, said, level, size), 4 * size, given.trials.index.to_numpy()[known])
        fit = fit_meta_d(table[:, : 2 * size], table[:, 2 * size :], padding=data.plan.padding)
        return fit.meta_d if measure == signal.meta_d else fit.m_ratio
    error = given.probability - given.correct
    values = {TOKEN.mean: given.confidence, signal.overconfidence: error, signal.brier: error**2}
    return sample.mean(placed(values[measure], given.trials)) if measure in values else None


def compare_blocks(data: Data, blocks: Mapping[Arm, pd.DataFrame]) -> Difference:
    """The first arm's mean of `value` minus the second's, from rows with that, `session` and `block`."""
    sides = [
        own.assign(
            partner=own["session"].map(_partners(data, arm)), source=own["session"].map(data.dataset.first_source)
        )
        for arm, own in blocks.items()
    ]
    for key, fewest in (("partner", MIN_UNITS), ("source", 1)):
        if len(shared := set(sides[0][key]) & set(sides[1][key])) >= fewest:
            both = pd.concat([own[own[key].isin(shared)].assign(first=own is sides[0]) for own in sides])
            both = both.reset_index(drop=True)
            sample = Sample(both["partner"], data.plan.bootstrap, _places(data, both, "block"))
            one, two = (sample.mean(floats(both["value"]), where) for where in (both["first"], ~both["first"]))
            return Difference(
                replace(sample.estimate(one - two), n=both["partner"].nunique()), True, not sample.by_unit
            )
    means = []
    for arm, own in blocks.items():
        sample = arm.sample(own)
        means.append(replace(sample.estimate(sample.mean(floats(own["value"]))), n=len(set(arm.units(own)))))
    return _unpaired(*means)
