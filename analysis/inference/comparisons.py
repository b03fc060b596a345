"""What a design compares: arms with each other, the tasks of an arm, and the levels of a study's factors."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import has
from yoked.analysis.data.keeping import kept
from yoked.analysis.data.stored_protocol import factors_of
from yoked.analysis.inference.observations import Cell
from yoked.core.errors import quote
from yoked.storage.study_record import BASELINE, HUMAN, MODEL, CellRecord, StudyRecord

_MOST_IN_ALL_PAIRS = 4
"""Of more tasks, each is compared with the first alone."""


class Effect(NamedTuple):
    """In a study: one level against another, as the mean over the levels of the factors that it is crossed with."""

    factor: str
    level: str
    against: str
    model: str
    against_model: str = ""
    """For an interaction, the model whose effect is taken off."""


@dataclass(frozen=True, eq=False)
class Comparison:
    weights: Mapping[Arm, float]
    is_asked: bool
    """Whether the design asks for it, so that its main measures are primary."""
    named: Sequence[str] = ()
    """The measures that the plan names for it. It then has no others."""
    effect: Effect | None = None
    tasks: tuple[str, str] | None = None
    """The two that are compared, within one arm."""

    @property
    def sides(self) -> tuple[Arm, Arm]:
        """An arm of each sign."""
        return max(self.weights, key=self.weights.__getitem__), min(self.weights, key=self.weights.__getitem__)

    @property
    def is_of_a_factor(self) -> bool:
        return self.effect is not None and self.effect.factor != MODEL

    @property
    def is_of_two_arms(self) -> bool:
        return not (self.tasks or self.is_of_a_factor)

    def cells(self, case: str) -> dict[Cell, float]:
        if self.tasks:
            return {(self.sides[0], task): sign for task, sign in zip(self.tasks, (1, -1), strict=True)}
        return {(arm, case): weight for arm, weight in self.weights.items()}


@kept
def comparisons(data: Data) -> list[Comparison]:
    study = data.dataset.study
    between = [*_of_models(data, study), *_planned(data)] if study else list(_planned(data))
    if data.plan.contrasts is None and not study:
        between = list(_with_reference(data))
    return [*between, *_of_tasks(data), *(_of_factors(data, study) if study else ())]


def people_of(data: Data, arm: Arm) -> list[Arm]:
    """Those who took its protocol, were its sources or, by the plan, had the same task. Of its condition, if any is."""
    sources = set(map(data.dataset.first_source, arm.unit))
    same_tasks = set(data.plan.same_tasks.values()) & set(arm.trials["task"])
    people = [
        other
        for other in data.arms
        if other.human
        and (
            other.traits["protocol"] == arm.traits["protocol"]
            or not sources.isdisjoint(other.unit.keys() & data.dataset.imports.keys())
            or not same_tasks.isdisjoint(other.trials["task"].unique())
        )
    ]
    return [other for other in people if other.traits["condition"] == arm.traits["condition"]] or people


def _with_reference(data: Data) -> Iterator[Comparison]:
    """Each arm against its people, or else against the first arm of its protocol or of a task that is the same."""
    same_tasks = set(data.plan.same_tasks.values())
    for arm in data.arms:
        own = same_tasks.intersection(arm.trials["task"].unique())
        first = next(
            other
            for other in data.arms
            if other.traits["protocol"] == arm.traits["protocol"] or own.intersection(other.trials["task"].unique())
        )
        bases = [first] if arm.human else people_of(data, arm) or [first]
        if arm.human and not first.human:  # that arm is compared with these people
            bases = [next(other for other in data.arms if other.traits["protocol"] == arm.traits["protocol"])]
        yield from (Comparison({arm: 1, base: -1}, True) for base in bases if base is not arm)


def _planned(data: Data) -> Iterator[Comparison]:
    for index, contrast in enumerate(data.plan.contrasts or ()):
        of, against = (data.arm_named(getattr(contrast, key), "contrasts", index, key) for key in ("of", "against"))
        if of is against or not of.tasks.keys() & against.tasks.keys():
            mend = f"same_tasks: {{{quote(next(iter(against.tasks)))}: {quote(next(iter(of.tasks)))}}}"
            fault = f"the two arms have no task of the same name. If two are the same, say so, as with `{mend}`"
            fault = "both sides are the same arm" if of is against else fault
            raise data.planned.refusal(fault, "contrasts", index)
        yield Comparison({of: 1, against: -1}, True, contrast.measures)


def _of_tasks(data: Data) -> Iterator[Comparison]:
    """The parts of each task that the plan splits, and so asks for, or else the tasks. Later minus earlier.

    Two tasks are asked about if each has its own value of a factor.
    """
    for arm in data.arms:
        by_task: dict[str, list[str]] = defaultdict(list)
        derived = [name for name in arm.factors if name in data.plan.derive]
        for name, trials in arm.tasks.items():
            if not derived or has(trials, *derived):  # the first trials of blocks are no condition
                by_task[trials["task"].iloc[0]].append(name)
        parts = [own for own in by_task.values() if len(own) > 1]
        for names in parts or [list(arm.tasks)]:
            for first, second in combinations(names, 2):
                if len(names) <= _MOST_IN_ALL_PAIRS or first == names[0]:
                    is_asked = bool(parts or factors_between(arm, first, second))
                    yield Comparison({arm: 1}, is_asked, tasks=(second, first))


def factors_between(arm: Arm, *tasks: str) -> list[str]:
    """Those that have one value in each of these tasks, and not the same. A plan's `effects` replace them."""
    trials = [arm.tasks[task] for task in tasks]
    first, *others = (factors_of(arm.protocol, own["task"].iloc[0]) for own in trials)
    shared = [name for name in first if all(name in own for own in others) and arm.plan.effects is None]
    fixed = [name for name in shared if all(own[name].nunique() == 1 for own in trials)]
    return [name for name in fixed if len({own[name].iloc[0] for own in trials}) > 1]


def _of_models(data: Data, study: StudyRecord) -> Iterator[Comparison]:
    """At the baseline of every factor. A study with factors asks about those, unless it names this contrast."""
    baselines = [arm for arm in data.arms if arm.traits.get(MODEL) and arm.traits["condition"] == BASELINE]
    is_asked = bool(study.contrasts) or not study.factors
    for against in dict.fromkeys(one.against or study.models[0] for one in study.primary() if one.factor == MODEL):
        bases = [arm for arm in baselines if arm.traits[MODEL] == against]
        if against == HUMAN:
            bases = [arm for arm in data.arms if not arm.traits.get(MODEL)]
        for arm in (arm for arm in baselines if arm.traits[MODEL] != against):
            effect = Effect(MODEL, arm.traits[MODEL], against, arm.traits[MODEL])
            yield from (Comparison({arm: 1, base: -1}, is_asked, effect=effect) for base in bases)


def _of_factors(data: Data, study: StudyRecord) -> Iterator[Comparison]:
    for factor, levels in study.factors.items():
        references = {one.against or levels[0] for one in study.primary() if one.factor == factor}
        for against in sorted(references, key=levels.index) or levels[:1]:
            for level in (level for level in levels if level != against):
                effects = [Effect(factor, level, against, model) for model in study.models]
                within = {effect: weights for effect in effects if (weights := _weights(data, study, effect))}
                for effect, weights in within.items():
                    yield Comparison(weights, bool(references), effect=effect)
                for effect in (effect for effect in effects[1:] if effect in within and effects[0] in within):
                    both = within[effect] | {arm: -weight for arm, weight in within[effects[0]].items()}
                    yield Comparison(both, bool(references), effect=effect._replace(against_model=effects[0].model))


def _weights(data: Data, study: StudyRecord, effect: Effect) -> dict[Arm, float]:
    """Over the pairs of cells that differ in this factor alone. Empty unless each of them is exactly one arm."""
    cells = [cell for cell in study.cells if cell.model == effect.model]
    pairs = [
        (one, other)
        for one in cells
        for other in cells
        if one.levels[effect.factor] == effect.level and other.levels == one.levels | {effect.factor: effect.against}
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
