"""Sorts sessions into arms: those that may be pooled, because nothing but the participant or seed differs."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import ValidationError

from yoked.analysis.exclusions import Sifted, sift
from yoked.analysis.frames import equals, rows
from yoked.analysis.plan import Plan, Planned
from yoked.analysis.stats.sample import Sample
from yoked.analysis.study import Study
from yoked.engine.columns import IDENTITY
from yoked.engine.scales import Scale
from yoked.engine.step import Row
from yoked.stimuli.columns import number_text
from yoked.stimuli.errors import InputError, no_such, quote


@dataclass(frozen=True, eq=False)
class Arm:
    """Its tables hold neither practice nor anything else that was excluded."""

    name: str
    number: int
    traits: Mapping[str, str]
    """What its sessions share: protocol, adapter, kind, condition, yoking and so on. Pooled values are joined by +."""
    unit: Mapping[str, str]
    """What is resampled, for each session: the person or, for a model, the first of a chain of visits."""
    trials: pd.DataFrame
    blocks: pd.DataFrame
    plan: Plan

    @property
    def human(self) -> bool:
        return self.traits["kind"] == "human"

    @cached_property
    def tasks(self) -> dict[str, pd.DataFrame]:
        return {str(task): trials for task, trials in self.trials.groupby("task", sort=False)}

    def units(self, frame: pd.DataFrame) -> NDArray[Any]:
        return frame["session"].map(self.unit).to_numpy(object)

    def sample(self, frame: pd.DataFrame) -> Sample:
        return Sample(self.units(frame), self.plan.bootstrap)

    def head(self) -> Row:
        """The columns that start a row about this arm."""
        return {key: self.traits[key] or None for key in ("protocol", "adapter", "condition")}


@dataclass(frozen=True, eq=False)
class Data:
    """All that a section of the report works from."""

    study: Study
    planned: Planned
    sifted: Sifted
    arms: Sequence[Arm]
    identity: Mapping[str, Row]
    """The first columns of each session's rows."""

    @property
    def plan(self) -> Plan:
        return self.planned.plan

    @cached_property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(task for arm in self.arms for task in arm.tasks))

    def protocol(self, arm: Arm) -> Mapping[str, Any]:
        """As its first session stored it. Imported data have none."""
        info = self.study.sessions.get(next(iter(arm.unit)))
        return info.protocol if info else {}

    def scale(self, session: str, task: str) -> Scale | None:
        """The scale of `confidence`, where it is known."""
        if imported := self.study.imports.get(session):
            return imported.scales.get(task)
        info = self.study.sessions.get(session)
        steps = info.protocol.get("tasks", {}).get(task, {}).get("steps", ()) if info else ()
        for step in (entry["confidence"] for entry in steps if "confidence" in entry):
            if not step.get("name"):
                try:
                    return Scale(**{key: step[key] for key in Scale.model_fields if key in step})
                except ValidationError:
                    return None
        return None


def organise(study: Study, planned: Planned) -> Data:
    if study.trials.empty:
        raise InputError("These sessions have no finished trial yet.")
    sifted = sift(study, planned)
    trials = study.trials[sifted.kept]
    if trials.empty:
        taken = sifted.counts.groupby("rule", sort=False)["trials"].sum()
        raise InputError("No trial is left to analyse: " + ", ".join(f"{n} {rule}" for rule, n in taken.items()))
    names = [column.name for column in IDENTITY]
    identity = {str(row["session"]): row for row in rows(study.trials.drop_duplicates("session"), names)}
    traits = {id: _traits(study, identity[id]) for id in trials["session"].unique()}
    for name, values in _splits(trials, planned):
        for id, value in values.items():
            traits[id][f"split {name}"] = value

    members = defaultdict(list)
    for id, own in traits.items():
        members[
            tuple(item for item in own.items() if POOLED_BY.get(item[0].partition(" ")[0]) not in planned.plan.pool)
        ].append(id)
    shared = [_shared([traits[id] for id in ids]) for ids in members.values()]
    order = sorted(zip(shared, members.values(), strict=True), key=lambda arm: _rank(arm[0]))
    blocks = study.blocks[~equals(study.blocks["practice"], True)]
    places = [table.groupby("session").indices for table in (trials, blocks)]
    arms = []
    for number, ((own, ids), name) in enumerate(zip(order, _names([own for own, _ in order]), strict=True)):
        tables = [
            table.iloc[np.concatenate([place.get(id, np.zeros(0, int)) for id in ids])].reset_index(drop=True)
            for table, place in zip((trials, blocks), places, strict=True)
        ]
        unit = {id: _unit(study, identity[id]) for id in ids}
        arms.append(Arm(name, number, own, unit, tables[0], tables[1], planned.plan))
    return Data(study, planned, sifted, arms, identity)


POOLED_BY = {"protocol": "protocol", "variant": "protocol", "condition": "condition", "option": "options",
              "version": "version", "yoking": "yoking"}  # fmt: skip


def _traits(study: Study, row: Row) -> dict[str, str]:
    info = study.sessions.get(str(row["session"]))
    options = info.participant.options if info else {}
    return {
        "protocol": str(row["protocol"] or ""),
        "variant": json.dumps(info.protocol) if info else "",
        "kind": str(row["participant_kind"] or ""),
        "adapter": str(row["adapter"] or ""),
        "condition": str(row["condition"] or ""),
        "version": ", ".join(sorted(info.model_versions)) if info else "",
        "yoking": "yoked" if row["yoked_to"] else "adaptive",
        **{f"option {key}": _text(value) for key, value in sorted(options.items())},
    }


def _text(value: object) -> str:
    return number_text(value) if isinstance(value, float) else value if isinstance(value, str) else json.dumps(value)


def _splits(trials: pd.DataFrame, planned: Planned) -> Iterator[tuple[str, dict[str, str]]]:
    for name in planned.plan.split:
        if name not in trials:
            raise planned.refusal(no_such("column", name, trials.columns), "split")
        pairs = trials[["session", name]].drop_duplicates()
        if pairs["session"].duplicated().any():
            raise planned.refusal(f"{quote(name)} varies within a session, so it cannot part sessions", "split")
        yield name, {str(row["session"]): "none" if row[name] is None else _text(row[name]) for row in rows(pairs)}


def _shared(sessions: Sequence[Mapping[str, str]]) -> dict[str, str]:
    keys = dict.fromkeys(key for traits in sessions for key in traits)
    return {key: " + ".join(sorted({traits.get(key, "") for traits in sessions} - {""})) for key in keys}


def _rank(traits: Mapping[str, str]) -> tuple[Any, ...]:
    """People first, and a source before what was yoked to it."""
    rest = (value for key, value in traits.items() if key != "variant")
    return traits["protocol"], traits["kind"] != "human", traits["yoking"], *rest, traits["variant"]


def _names(arms: Sequence[Mapping[str, str]]) -> list[str]:
    """Who took part, and as much more as tells the arms apart."""
    names = []
    for arm in arms:
        alike = [other for other in arms if all(other[key] == arm[key] for key in ("protocol", "adapter", "condition"))]
        variants = list(dict.fromkeys(other["variant"] for other in arms if other["protocol"] == arm["protocol"]))
        words = ["people" if arm["kind"] == "human" else arm["adapter"] or "participants", arm["condition"]]
        words += [arm["protocol"]] * any(other["protocol"] != arm["protocol"] for other in arms)
        if len(variants) > 1 and len({other["variant"] for other in alike}) > 1:
            words.append(f"protocol variant {variants.index(arm['variant']) + 1}")
        for key, value in arm.items():
            if key != "variant" and any(other.get(key) != value for other in alike):
                name = key.partition(" ")[2]
                words.append(f"{name} {value[:30]}" if name else value)
        names.append(", ".join(filter(None, words)))
    counts, seen = Counter(names), Counter[str]()
    for index, name in enumerate(names):
        seen[name] += 1
        names[index] = f"{name} ({seen[name]})" if counts[name] > 1 else name
    return names


def _unit(study: Study, row: Row) -> str:
    id = str(row["session"])
    if row["participant_kind"] == "human" and row["participant"]:
        # Two published data sets both have a subject 1, and so do two sessions that were given no --id.
        if row["participant"] == row["adapter"] and row["visit"] == 1:
            return id
        if row["participant"] != row["adapter"]:
            imported = study.imports.get(id)
            return f"{imported.name if imported else ''}/{row['participant']}"
    for _ in study.sessions:
        if not (earlier := id in study.sessions and study.sessions[id].continues):
            break
        id = earlier
    return id
