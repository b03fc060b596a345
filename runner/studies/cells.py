"""The cells of a study: each model under each combination of levels that is run."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from yoked.core.errors import Problem, quote
from yoked.runner.studies.spec import StudySpec
from yoked.storage.study_record import BASELINE


@dataclass(frozen=True)
class Cell:
    model: str
    levels: dict[str, str]
    label: str
    """Names only the levels that are no baseline, so that a new factor leaves the old cells as they are."""
    set: dict[str, Any]
    options: dict[str, Any]

    @property
    def name(self) -> str:
        return f"{self.model}, {self.label}"


def cells_of(spec: StudySpec) -> list[Cell]:
    return [_cell(spec, model, levels) for model in spec.models for levels in _combinations(spec)]


def _baselines(spec: StudySpec) -> dict[str, str]:
    return {factor: next(iter(levels)) for factor, levels in spec.factors.items()}


def _combinations(spec: StudySpec) -> Iterator[dict[str, str]]:
    baselines = _baselines(spec)
    for crossed in itertools.product(*spec.cross.values()):
        yield baselines | dict(zip(spec.cross, crossed, strict=True))
    for factor, levels in spec.one_at_a_time.items():
        yield from (baselines | {factor: level} for level in list(levels)[1:])


def _cell(spec: StudySpec, model: str, levels: dict[str, str]) -> Cell:
    """A level's keys come last, and so win over the model's and the study's."""
    baselines = _baselines(spec)
    changed = [f"{factor}={level}" for factor, level in sorted(levels.items()) if level != baselines[factor]]
    merged = {"set": spec.set | spec.models[model].set, "options": dict(spec.models[model].options)}
    owners: dict[tuple[str, str], str] = {}
    for factor, level in levels.items():
        for what, keys in merged.items():
            for key, value in getattr(spec.factors[factor][level], what).items():
                if (other := owners.setdefault((what, key), factor)) != factor:
                    fault = f"the factor {quote(other)} sets {quote(key)} too, so one would undo the other"
                    raise Problem(fault, "cross" if factor in spec.cross else "one_at_a_time", factor, level, what)
                keys.pop(key, None)  # so that it is also set last
                keys[key] = value
    return Cell(model, levels, ", ".join(changed) or BASELINE, merged["set"], merged["options"])
