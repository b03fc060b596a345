"""The norms that built-in protocols carry, and whether a session's protocol is still one of those.

`python benchmarks/norms.py` works them out, into norms.json beside this file.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from pydantic import TypeAdapter

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import has
from yoked.analysis.data.plan import Plan
from yoked.analysis.data.stored_protocol import StoredProtocol, tasks_of
from yoked.analysis.inference.measure import Measure
from yoked.analysis.stats.standing import Norm
from yoked.analysis.topics.likeness.sessions import WORDS, Case
from yoked.core.errors import KeyPath, dotted
from yoked.core.records import Record
from yoked.engine.protocol.definition import Protocol
from yoked.protocols import loader

FILE = "norms.json"
_NO_MATTER = {
    *("format", "name", "description", "title", "minutes", "devices", "fields", "words", "like", "start"),
    *("history", "keep", "hide"),
    *("background", "size_tolerance", "size_deg", "keys", "ms", "outline_ms"),
}
"""Keys that only describe, that set a model's memory or a person's display, or say where a staircase starts."""
_LENGTH = {"trials_per_task", "repeats"}
_OF_THE_MEASURES = ("bins", "binning", "padding")


class CaseNorms(Record):
    task: str
    counted_in: Literal["trials", "blocks"]
    by_length: dict[int, dict[str, Norm]]


class Norms(Record):
    """Of one published study."""

    people: int
    label: str
    credit: str
    cases: tuple[CaseNorms, ...]

    def _of(self, case: Case) -> Mapping[int, Mapping[str, Norm]]:
        return next((one.by_length for one in self.cases if (one.task, one.counted_in) == case), {})

    def lengths(self, case: Case) -> list[int]:
        return sorted(self._of(case))

    def norms(self, case: Case, length: int, *, for_several: bool = True) -> dict[Measure, Norm]:
        own = self._of(case)[length]
        return {measure: own[measure.name] for measure in WORDS if measure.name in own}


@cache
def stored() -> dict[str, Norms]:
    """By the name of the built-in protocol."""
    return TypeAdapter(dict[str, Norms]).validate_json(files(__package__).joinpath(FILE).read_bytes())


@cache
def built_in(name: str) -> StoredProtocol:
    return loader.validate(Protocol, *loader.read(loader.built_ins()[name])).model_dump(mode="json")


def norms_for(arm: Arm) -> tuple[Norms | None, str]:
    """Those of its protocol under any name. Or else, if it has the name of one with norms, why they do not hold."""
    name, tasks = str(arm.protocol.get("name")), tasks_of(arm.protocol).keys()
    if name in stored() and (changed := next(_changes(arm.protocol, built_in(name), ()), None)):
        return None, f"its {dotted(changed)} is not that of the built-in protocol"
    alike = (one for one, norms in stored().items() if norms.cases[0].task in tasks)
    if not (found := next((one for one in alike if not any(_changes(arm.protocol, built_in(one), ()))), None)):
        return None, ""
    return (None, why) if (why := _unlike(arm)) else (stored()[found], "")


def _unlike(arm: Arm) -> str:
    """How its trials or their analysis differ from the people's, though the protocol does not."""
    plan, usual = arm.plan, Plan.model_validate({})
    if " + " in arm.traits["variant"]:
        return "it pools several protocols"
    if has(arm.trials, "imported_trial") or (arm.traits["yoking"] != "adaptive" and has(arm.trials, "staircase")):
        return "its levels were those of another participant, and not its own"
    if (arm.trials["visit"] > 1).any():
        return "it has later visits, and the people had one"
    if plan.exclude.trials.first or plan.exclude.trials.where or arm.factors:
        return "the plan leaves out or splits trials, and the people's were taken whole"
    changed = [key for key in _OF_THE_MEASURES if getattr(plan, key) != getattr(usual, key)]
    return f"the plan's `{changed[0]}` is not the one that they were worked out with" if changed else ""


def _changes(ours: Any, theirs: Any, path: KeyPath) -> Iterator[KeyPath]:
    """A key that a stored protocol lacks came with a later release, and had its default."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        is_named = path[-1:] in (("tasks",), ("staircases",), ("labels",), ("cue_colours",))
        if is_named and ours.keys() != theirs.keys():
            yield path
        ignored = set() if is_named else _NO_MATTER | (_LENGTH if _is_of_any_length(theirs) else set())
        for key in (key for key in ours if key not in ignored):
            yield from _changes(ours[key], theirs.get(key), (*path, key))
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for place, (one, other) in enumerate(zip(ours, theirs, strict=True)):
            yield from _changes(one, other, (*path, place))
    elif ours != theirs:
        yield path


def _is_of_any_length(block: Mapping[str, Any]) -> bool:
    """Sessions are cut to one length in any case. But practice, or a block that is asked about, must keep its own."""
    return block.get("practice") is False and all(step.keys() == {"rest"} for step in block.get("after", ()))
