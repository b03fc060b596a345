"""Which arms are compared, and their differences: paired by participant, paired by stimulus, or unpaired."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import floats
from yoked.analysis.measures.catalogue import ACCURACY, MEASURES
from yoked.analysis.measures.results import Measure, partial
from yoked.analysis.measures.scores import Cell, Scores, by_unit
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, as_row, difference, noted
from yoked.analysis.stats.means import group_difference, paired_difference
from yoked.analysis.stats.sample import Sample
from yoked.core.errors import no_such
from yoked.engine.steps.base import Row
from yoked.storage.study_record import BASELINE, HUMAN, MODEL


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
    yield from ((of, against, ()) for of, against in model_pairs(data))
    if data.plan.contrasts is None and not data.dataset.study:
        for arm in data.arms:
            others = [other for other in data.arms if other.traits["protocol"] == arm.traits["protocol"]]
            bases = [other for other in others if other.human and not arm.human] or others[:1]
            alike = [other for other in bases if other.traits["condition"] == arm.traits["condition"]]
            yield from ((arm, base, ()) for base in alike or bases if base is not arm)
        return
    known = {measure.name: measure for measure in MEASURES}
    for index, contrast in enumerate(data.plan.contrasts or ()):
        for name in contrast.measures:
            if name not in known:
                raise data.planned.refusal(no_such("measure", name, known), "contrasts", index, "measures")
        of, against = (data.arm_named(getattr(contrast, key), "contrasts", index, key) for key in ("of", "against"))
        if of is against or not of.tasks.keys() & against.tasks.keys():
            fault = "both sides are the same arm" if of is against else "the two arms have no task of the same name"
            raise data.planned.refusal(fault, "contrasts", index)
        yield of, against, [known[name] for name in contrast.measures]


def model_pairs(data: Data) -> Iterator[tuple[Arm, Arm]]:
    """A study's contrasts between models, or with its people, at the baseline of every factor."""
    if (study := data.dataset.study) is None:
        return
    baselines = [arm for arm in data.arms if arm.traits.get(MODEL) and arm.traits["condition"] == BASELINE]
    for against in dict.fromkeys(one.against or study.models[0] for one in study.primary() if one.factor == MODEL):
        bases = [arm for arm in baselines if arm.traits[MODEL] == against]
        if against == HUMAN:
            bases = [arm for arm in data.arms if not arm.traits.get(MODEL)]
        yield from ((arm, base) for arm in baselines for base in bases if arm.traits[MODEL] != against)


def _partners(data: Data, arm: Arm) -> dict[str, str]:
    """For each session, the person or session that chose its stimuli: its own unit, unless it was yoked."""
    units = {id: unit for other in data.arms for id, unit in other.unit.items()}
    return {id: units.get(source := data.dataset.first_source(id), source) for id in arm.unit}


def sources(data: Data, arm: Arm) -> set[str]:
    """The sessions that chose its stimuli."""
    return set(map(data.dataset.first_source, arm.unit))


def compare(scores: Scores, of: Cell, against: Cell, measure: Measure) -> Difference | None:
    """Two arms in a task, or two tasks of an arm. None if the measure does not apply to both."""
    first, second = scores.mean(*of, measure), scores.mean(*against, measure)
    if first is None or second is None:
        return None
    found = Difference(difference(first, second), alone=min(first.n, second.n) < MIN_UNITS)
    if found.estimate and scores.of(*of, measure):  # the hierarchical M-ratio has no sessions of its own
        found = _by_participant(scores, (of, against), measure) or _by_stimulus(scores, (of, against), measure)
    return (
        replace(found, estimate=noted(found.estimate, *partial(first), *partial(second))) if found.estimate else found
    )


def _by_participant(scores: Scores, cells: Sequence[Cell], measure: Measure) -> Difference | None:
    for units in ([arm.unit for arm, _ in cells], [_partners(scores.data, arm) for arm, _ in cells]):
        one, two = (by_unit(scores.of(*cell, measure), unit) for cell, unit in zip(cells, units, strict=True))
        if len(shared := [key for key in one if key in two]) >= MIN_UNITS:
            return Difference(
                paired_difference([one[key] for key in shared], [two[key] for key in shared]), paired=True
            )
    return None


def _by_stimulus(scores: Scores, cells: Sequence[Cell], measure: Measure) -> Difference:
    """A few participants who were yoked are compared in the sessions that are pairs."""
    source = scores.data.dataset.first_source
    sessions = [{id: one for id, one in scores.of(*cell, measure).items() if one.estimate} for cell in cells]
    shared = set(map(source, sessions[0])) & set(map(source, sessions[1]))
    pairs = [{id: one for id, one in own.items() if source(id) in shared} for own in sessions]
    few = all(len(by_unit(own, arm.unit)) < MIN_UNITS for own, (arm, _) in zip(pairs, cells, strict=True))
    kept = pairs if shared and few else sessions
    one, two = (list(by_unit(own, arm.unit).values()) for own, (arm, _) in zip(kept, cells, strict=True))
    found = group_difference(one, two, shares=measure == ACCURACY)
    seen = [np.concatenate([session.stimuli for session in own.values()]) for own in kept]
    if max(len(one), len(two)) < MIN_UNITS and np.isin(seen[0], seen[1]).mean() >= 0.5:
        return Difference(replace(found, n=min(len(one), len(two))), paired=True, alone=True)
    return Difference(found, alone=min(len(one), len(two)) < MIN_UNITS)


def compare_blocks(data: Data, blocks: Mapping[Arm, pd.DataFrame]) -> Difference:
    """The first arm's mean of `value` minus the second's, from rows with that, `session` and `block`."""
    sides = [
        own.assign(
            unit=arm.units(own),
            partner=own["session"].map(_partners(data, arm)),
            source=own["session"].map(data.dataset.first_source),
            place=arm.stimuli(own),
        )
        for arm, own in blocks.items()
    ]
    for key, fewest in (("unit", MIN_UNITS), ("partner", MIN_UNITS), ("source", 1)):
        if len(shared := set(sides[0][key]) & set(sides[1][key])) >= fewest:
            both = pd.concat([own[own[key].isin(shared)].assign(first=own is sides[0]) for own in sides])
            people = both["unit" if key == "unit" else "partner"]
            sample = Sample(people, both["place"])
            one, two = (sample.mean(floats(both["value"]), where) for where in (both["first"], ~both["first"]))
            return Difference(replace(sample.estimate(one - two), n=people.nunique()), True, not sample.by_unit)
    means = []
    for own in sides:
        sample = Sample(own["unit"], own["place"])
        means.append(replace(sample.estimate(sample.mean(floats(own["value"]))), n=own["unit"].nunique()))
    return Difference(difference(means[0], means[1]), alone=min(mean.n for mean in means) < MIN_UNITS)
