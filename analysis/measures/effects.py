"""A study's effects: each factor within each model, and how that differs between models."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.measures.catalogue import ACCURACY
from yoked.analysis.measures.results import Measure
from yoked.analysis.measures.scores import by_unit
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, empty
from yoked.analysis.stats.means import Measured, Unit, group_difference, paired_sum
from yoked.analysis.stats.reasons import Reason
from yoked.storage.study_record import MODEL, CellRecord, StudyRecord


@dataclass(frozen=True)
class Effect:
    """One level against another, as the mean over the levels of the factors that it is crossed with."""

    factor: str
    level: str
    against: str
    model: str
    against_model: str
    """For an interaction, the model whose effect is taken off."""
    weights: Mapping[Arm, float]
    primary: bool

    @property
    def sides(self) -> tuple[Arm, Arm]:
        """An arm of each sign."""
        return max(self.weights, key=self.weights.__getitem__), min(self.weights, key=self.weights.__getitem__)


def effects_of(data: Data) -> Iterator[Effect]:
    if (study := data.dataset.study) is None:
        return
    named = {(contrast.factor, contrast.against) for contrast in study.primary() if contrast.factor != MODEL}
    for factor, levels in study.factors.items():
        references = {against or levels[0] for name, against in named if name == factor}
        for against in sorted(references, key=levels.index) or levels[:1]:
            for level in (level for level in levels if level != against):
                within = {model: _weights(data, study, model, factor, level, against) for model in study.models}
                for model, weights in within.items():
                    if weights:
                        yield Effect(factor, level, against, model, "", weights, bool(references))
                first, *others = study.models
                for model in (model for model in others if within[model] and within[first]):
                    both = within[model] | {arm: -weight for arm, weight in within[first].items()}
                    yield Effect(factor, level, against, model, first, both, bool(references))


def _weights(data: Data, study: StudyRecord, model: str, factor: str, level: str, against: str) -> dict[Arm, float]:
    """Over the pairs of cells that differ in this factor alone. Empty unless each of them is exactly one arm."""
    cells = [cell for cell in study.cells if cell.model == model]
    pairs = [
        (one, other)
        for one in cells
        for other in cells
        if one.levels[factor] == level and other.levels == one.levels | {factor: against}
    ]
    weights = {}
    for pair in pairs:
        for cell, sign in zip(pair, (1, -1), strict=True):
            if len(arms := arms_of(data, cell)) != 1:
                return {}
            weights[arms[0]] = sign / len(pairs)
    return weights


def arms_of(data: Data, cell: CellRecord) -> list[Arm]:
    """None if it has no trial yet, and several if its model's version changed or the plan splits it."""
    return [arm for arm in data.arms if (arm.traits.get(MODEL), arm.traits["condition"]) == (cell.model, cell.label)]


def estimate(effect: Effect, measure: Measure, measured: Mapping[Arm, Mapping[str, Measured]]) -> Estimate | None:
    """From each arm's sessions, paired by person or seed over those that every cell has. None if an arm has none."""
    if not all(measured.values()):
        return None
    units = {arm: by_unit(own, arm.unit) for arm, own in measured.items()}
    shared = [key for key in next(iter(units.values())) if all(key in own for own in units.values())]
    if len(shared) >= MIN_UNITS:
        return paired_sum([(weight, [units[arm][key] for key in shared]) for arm, weight in effect.weights.items()])
    if not shared:
        return empty(Reason.TOO_FEW_PARTICIPANTS(), 0)

    def side(sign: int) -> Sequence[Unit]:
        arms = [arm for arm, weight in effect.weights.items() if weight * sign > 0]
        return [[one for arm in arms for one in units[arm][key]] for key in shared]

    if effect.against_model:
        return empty(Reason.TOO_FEW_PARTICIPANTS(), len(shared))
    return replace(group_difference(side(1), side(-1), shares=measure == ACCURACY), n=len(shared))
