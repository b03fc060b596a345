"""A plan in the names of an anonymous export, where it takes the same trials and compares the same arms."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from yoked.analysis.data.arms import Data
from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import Plan, Planned, plan_of_keys
from yoked.core.columns import Value
from yoked.exchange.contents import Contents
from yoked.exchange.export_description import as_dataset
from yoked.exchange.traces import Traces

_Renamings = Mapping[str, Mapping[Value, Value]]
_NAMING_TASKS = ("same_tasks", "standard")
_IDS = ("participant", "session", "yoked_to")


def every_arm(dataset: Dataset, planned: Planned) -> Data:
    """Before the plan picks and names them."""
    return organise(dataset, replace(planned, plan=planned.plan.model_copy(update={"arms": (), "names": {}})))


def in_new_names(
    plan: Plan, before: Data, result: Contents, renamings: _Renamings, private: set[str], traces: Traces
) -> Plan:
    """`before` has every arm of the data from which `result` was made."""
    keys = plan.model_dump(mode="json", exclude_unset=True, exclude={"description"})
    keys |= {key: _translated(keys[key], renamings["task"]) for key in _NAMING_TASKS if key in keys}
    for effect in keys.get("effects") or ():
        for column, values in effect.get("where", {}).items():
            effect["where"][column] = _translated(values, renamings.get(column, {}))
    people = {session.row["session"]: str(session.row["participant"]) for session in result.sessions}
    new_ids = {id: str(renamings["session"][id]) for id in before.identity}

    def new_names(column: str, values: Sequence[str]) -> list[str]:
        """Sorted, since the plan's order may be that of the old names."""
        if column == "participant":  # two imports may each have a subject 1, and a model's sessions share a name
            return sorted({people[new_ids[id]] for id, row in before.identity.items() if row[column] in values})
        present = set(before.dataset.trials[column].dropna())
        is_personal = column in _IDS or (column in private and any(isinstance(value, str) for value in present))
        kept = (value for value in values if value in present or not (is_personal or traces.tell(value)))
        names = [str(renamings.get(column, {}).get(value, value)) for value in kept]
        return sorted(names) if is_personal else names

    rules = plan.exclude
    sessions = rules.sessions.model_dump(mode="json", exclude_unset=True, exclude={"ids", "withdrew"})
    if ids := [name for column in ("participant", "session") for name in new_names(column, rules.sessions.ids)]:
        sessions["ids"] = ids
    trials = rules.trials.model_dump(mode="json", exclude_unset=True, exclude={"where"})
    where = {column: new_names(column, values) for column, values in rules.trials.where.items()}
    if where := {column: values for column, values in where.items() if values}:
        trials["where"] = where
    keys["exclude"] = {name: own for name, own in (("sessions", sessions), ("trials", trials)) if own}

    _check_arms(plan, before)
    arms = _arm_words(before, every_arm(as_dataset(result), plan_of_keys(keys, ())), new_ids)
    arms |= {name: f"arm {number}" for number, name in enumerate(plan.names.values(), 1) if traces.are_in(name)}
    for key in ("arms", "names", "contrasts", "routing"):
        if key in keys:
            keys[key] = _translated(keys[key], arms, with_keys=key == "names")
    return plan_of_keys({key: value for key, value in keys.items() if value != {}}, ()).plan


def _check_arms(plan: Plan, before: Data) -> None:
    """A word that fits no arm could not be translated, and may be anything."""
    sides = (side for contrast in plan.contrasts or () for side in (contrast.of, contrast.against))
    for words in (*plan.arms, *((name,) for name in plan.names), *sides, plan.routing.cheap):
        if words and not (len(words) == 1 and words[0] in plan.names.values()):
            before.arms_named(words)


def _arm_words(before: Data, after: Data, new_ids: Mapping[str, str]) -> dict[Value, Value]:
    """Each name and trait of an arm, as the export has it."""
    arms = {id: arm for arm in after.arms for id in arm.unit}
    words: dict[Value, Value] = {}
    pairs = [(old, arms[new_ids[next(iter(old.unit))]]) for old in before.arms]
    for old, new in pairs:
        words |= {value: new.traits[key] for key, value in old.traits.items() if new.traits.get(key, value) != value}
    return words | {old.name: new.name for old, new in pairs}


def _translated(node: Any, names: Mapping[Value, Value], *, with_keys: bool = True) -> Any:
    if isinstance(node, list):
        return [_translated(child, names, with_keys=with_keys) for child in node]
    if isinstance(node, dict):
        own = names if with_keys else {}
        return {own.get(key, key): _translated(child, names, with_keys=with_keys) for key, child in node.items()}
    return names.get(node, node) if isinstance(node, str) else node
