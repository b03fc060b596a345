"""The one contrast: a weighted sum of a measure over arms and cases, with the one rule for pairing.

1. Sessions that were on the same trials are cut to those that all sides took.
2. If three or more participants, or sources of their stimuli, are on every side, the sum is taken within each.
3. Otherwise the two signs are separate groups, which are still paired by any stimuli that both saw.
4. A value that cannot be traced to participants, such as a regression's, counts as independent of the others.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from yoked.analysis.data.arms import Arm, Data, Taken
from yoked.analysis.data.keeping import kept
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.observations import Cell, Observations, by_unit, scales_differ
from yoked.analysis.inference.tables import partial
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, as_row, empty, independent_sum, noted, notes_of, widened
from yoked.analysis.stats.means import Measured, Terms, group_difference, paired_sum
from yoked.analysis.stats.reasons import Reason
from yoked.engine.steps.base import Row

Weights = Mapping[Cell, float]
_Sessions = Mapping[Cell, Mapping[str, Measured]]


@dataclass(frozen=True)
class Difference:
    estimate: Estimate
    paired: bool = False
    alone: bool = False
    """Whether a side's interval rests on its trials, and so says nothing of other participants."""

    def row(self) -> Row:
        over = "trials" if self.alone else "participants"
        return {"paired": self.paired, "interval_over": over if self.estimate else None, **as_row(self.estimate)}


def contrast(observed: Observations, weights: Weights, measure: Measure) -> Difference | None:
    """None if the measure does not apply to every side."""
    if not all(observed.entry(*cell, measure) for cell in weights):
        return None
    matched = on_common_trials(observed.data, tuple(dict.fromkeys(arm for arm, _ in weights)))
    weights = {(matched[arm], case): weight for (arm, case), weight in weights.items()}
    entries = [entry for cell in weights if cell[0].unit and (entry := observed.entry(*cell, measure))]
    if len(entries) < len(weights):
        return Difference(empty(Reason.NO_COMMON_TRIALS()))
    if scales_differ(entries):
        return Difference(empty(Reason.SCALES_DIFFER()))
    means = [mean for cell in weights if (mean := observed.mean(*cell, measure)) is not None]
    if lacking := [mean for mean in means if not mean]:
        return Difference(noted(Estimate(), *notes_of(lacking[0])))

    sessions = {cell: observed.of(*cell, measure) for cell in weights}
    if all(sessions.values()):
        found = _by_participant(observed.data, weights, sessions) or _by_side(observed.data, weights, sessions, measure)
    else:
        total = independent_sum(list(zip(weights.values(), means, strict=True)))
        found = Difference(total, alone=any(len(set(arm.unit.values())) < MIN_UNITS for arm, _ in weights))
    shared = (weights[entry.arm, entry.case] * entry.observations[0].shared_error for entry in entries)
    estimate = widened(found.estimate, math.hypot(*shared))
    return replace(found, estimate=noted(estimate, *(note for mean in means for note in partial(mean))))


def value_of(observed: Observations, weights: Weights, measure: Measure) -> Estimate:
    """The mean of a single cell, or the contrast of several. It is empty if the measure does not apply."""
    if len(weights) == 1:
        mean = observed.mean(*next(iter(weights)), measure)
        return Estimate() if mean is None else mean
    difference = contrast(observed, weights, measure)
    return difference.estimate if difference else Estimate()


@kept
def on_common_trials(data: Data, arms: Sequence[Arm]) -> dict[Arm, Arm]:
    """Each arm, or the part of it on the trials and blocks that its partners in the other arms took too."""
    series: dict[str, dict[Arm, list[str]]] = defaultdict(lambda: defaultdict(list))
    for arm in arms if len(arms) > 1 else ():
        for id in arm.unit:
            series[_series_of(data, arm, id)][arm].append(id)
    allowed: dict[Arm, dict[str, Taken]] = defaultdict(dict)
    for source, sessions in series.items():
        if len(sessions) < len(arms) or not _were_to_be_alike(data, sessions):
            continue
        by_arm = [[arm.taken[id] for id in ids] for arm, ids in sessions.items()]
        trials = frozenset.intersection(*(frozenset().union(*(one.trials for one in own)) for own in by_arm))
        blocks = frozenset.intersection(*(frozenset().union(*(one.blocks for one in own)) for own in by_arm))
        for arm, ids in sessions.items():
            for id in ids:
                own = arm.taken[id]
                if source in data.dataset.imports:  # a protocol may part its trials into other blocks
                    blocks = arm.blocks_holding(id, trials) if own.trials - trials else own.blocks
                if own.trials - trials or own.blocks - blocks:
                    allowed[arm][id] = Taken(trials, blocks)
    return {arm: arm.within(allowed[arm]) if allowed[arm] else arm for arm in arms}


def _series_of(data: Data, arm: Arm, session: str) -> str:
    """Equal for sessions that were yoked to one source, and for those of a model that had one seed."""
    source = data.dataset.first_source(session)
    info = data.dataset.sessions.get(source)
    return arm.origin[session] if info and info.participant.kind != "human" else source


def _were_to_be_alike(data: Data, sessions: Mapping[Arm, Sequence[str]]) -> bool:
    """Sessions that share only a seed may differ in length on purpose, unless one of them stopped early."""
    ids = [id for own in sessions.values() for id in own]
    if len(set(map(data.dataset.first_source, ids))) == 1:
        return True
    return any(data.dataset.sessions[id].state != "complete" for id in ids if id in data.dataset.sessions)


@kept
def _units(data: Data) -> dict[str, str]:
    return {id: unit for arm in data.arms for id, unit in arm.unit.items()}


def _partners(data: Data, arm: Arm) -> dict[str, str]:
    """For each session, the person or session that chose its stimuli: its own unit, unless it was yoked."""
    sources = {id: data.dataset.first_source(id) for id in arm.unit}
    return {id: _units(data).get(source, source) for id, source in sources.items()}


def _by_participant(data: Data, weights: Weights, sessions: _Sessions) -> Difference | None:
    for by_partner in (False, True):
        units = [by_unit(own, _partners(data, arm) if by_partner else arm.unit) for (arm, _), own in sessions.items()]
        shared = [key for key in units[0] if all(key in own for own in units)]
        if len(shared) >= MIN_UNITS:
            terms = [
                (weight, [own[key] for key in shared]) for weight, own in zip(weights.values(), units, strict=True)
            ]
            return Difference(paired_sum(terms), paired=True)
    return None


def _by_side(data: Data, weights: Weights, sessions: _Sessions, measure: Measure) -> Difference:
    """A few participants who were yoked are compared in the sessions that are pairs."""
    source = data.dataset.first_source
    valued = {cell: {id: one for id, one in own.items() if one.estimate} for cell, own in sessions.items()}
    shared = set.intersection(*(set(map(source, own)) for own in valued.values()))
    pairs = {cell: {id: one for id, one in own.items() if source(id) in shared} for cell, own in valued.items()}
    if shared and all(len(by_unit(own, arm.unit)) < MIN_UNITS for (arm, _), own in pairs.items()):
        valued = pairs

    def side(sign: int) -> Terms:
        units = {cell: by_unit(own, cell[0].unit) for cell, own in valued.items() if weights[cell] * sign > 0}
        keys = [key for key in next(iter(units.values())) if all(key in own for own in units.values())]
        return [(abs(weights[cell]), [own[key] for key in keys]) for cell, own in units.items()]

    sides = side(1), side(-1)
    sizes = [len(terms[0][1]) for terms in sides]
    if not min(sizes):
        return Difference(empty(Reason.TOO_FEW_PARTICIPANTS()))
    found = group_difference(*sides, shares=measure.is_share)
    seen = [np.concatenate([one.stimuli for unit in terms[0][1] for one in unit]) for terms in sides]
    if max(sizes) < MIN_UNITS and np.isin(seen[0], seen[1]).mean() >= 0.5:
        return Difference(replace(found, n=min(sizes)), paired=True, alone=True)
    return Difference(found, alone=min(sizes) < MIN_UNITS)
