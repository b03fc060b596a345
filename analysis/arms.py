"""Sorts sessions into arms: those that may be pooled, because nothing but the participant or seed differs."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import ValidationError

from yoked.analysis.exclusions import Sifted, sift
from yoked.analysis.frames import equals, floats, rows
from yoked.analysis.plan import Plan, Planned
from yoked.analysis.stats.sample import Sample
from yoked.analysis.study import Study
from yoked.engine.columns import IDENTITY
from yoked.engine.scales import Scale
from yoked.engine.step import Row
from yoked.stimuli.columns import number_text
from yoked.stimuli.errors import InputError, no_such, quote

_MOST_PARTS = 50


@dataclass(frozen=True, eq=False)
class Arm:
    """Its tables hold neither practice nor anything else that was excluded."""

    name: str
    number: int
    traits: Mapping[str, str]
    """What its sessions share: protocol, adapter, kind, condition, yoking and so on. Pooled values are joined by +."""
    unit: Mapping[str, str]
    """What is resampled, for each session: the person or, for a model, the stimuli, since it repeats itself on them."""
    trials: pd.DataFrame
    blocks: pd.DataFrame
    plan: Plan
    protocol: Mapping[str, Any]
    """As its first session stored it. Imported data have none."""
    factors: Sequence[str] = ()
    """Columns that the plan splits each task by."""

    @property
    def human(self) -> bool:
        return self.traits["kind"] == "human"

    @cached_property
    def tasks(self) -> dict[str, pd.DataFrame]:
        """The trials of each task, or of each part of it that the plan splits off."""
        found = {}
        for key, trials in self.trials.groupby(["task", *self.factors], sort=bool(self.factors), dropna=False):
            parts = (
                f"{name} {_text(value)}" for name, value in zip(self.factors, key[1:], strict=True) if pd.notna(value)
            )
            found[", ".join([str(key[0]), *parts])] = trials
        order = self.in_order(self.trials["task"])
        return dict(sorted(found.items(), key=lambda item: order.index(item[1]["task"].iloc[0])))

    def steps(self, task: str) -> list[tuple[str, Mapping[str, Any]]]:
        """The kind and the parameters of each."""
        return [
            step for entry in self.protocol.get("tasks", {}).get(task, {}).get("steps", ()) for step in entry.items()
        ]

    def steps_before_choice(self, task: str) -> list[tuple[str, Mapping[str, Any]]]:
        return list(takewhile(lambda step: step[0] != "choice", self.steps(task)))

    @cached_property
    def planned_blocks(self) -> list[Mapping[str, Any]]:
        """As the protocol has them, of every group."""
        return list(_blocks(self.protocol.get("timeline")))

    def in_order(self, tasks: Iterable[str]) -> list[str]:
        """These tasks once each, in the protocol's order."""
        present = dict.fromkeys(tasks)
        return [task for task in dict.fromkeys([*self.protocol.get("tasks", ()), *present]) if task in present]

    def rated_choice(self, task: str, by: str = "confidence") -> str:
        """The prefix of the columns of the choice that a step with no name is about: the latest before it."""
        prefix = ""
        for kind, step in self.steps(task):
            if kind == by and not step.get("name"):
                return prefix
            if kind == "choice":
                prefix = f"{step['name']}_" if step.get("name") else ""
        return ""

    def outcomes(self, by: str = "confidence") -> NDArray[np.float64]:
        """For each trial, whether that choice was right."""
        found = floats(self.trials["correct"]).copy()
        for task in self.trials["task"].unique():
            if prefix := self.rated_choice(task, by):
                found = np.where(equals(self.trials["task"], task), floats(self.trials[f"{prefix}correct"]), found)
        return found

    def units(self, frame: pd.DataFrame) -> NDArray[Any]:
        return frame["session"].map(self.unit).to_numpy(object)

    def sample(self, frame: pd.DataFrame) -> Sample:
        """Of trials or blocks. Sessions that replay the same ones add nothing to an interval over those."""
        place = next((name for name in ("trial", "block") if name in frame and frame[name].notna().all()), None)
        return Sample(self.units(frame), self.plan.bootstrap, None if self.human or not place else frame[place])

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

    def scale(self, trials: pd.DataFrame) -> Scale | None:
        """The scale of `confidence` on the first of these trials, where it is known."""
        session, task = trials["session"].iloc[0], trials["task"].iloc[0]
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


def _blocks(node: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(node, dict) and isinstance(node.get("block"), dict):
        yield node["block"]
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from _blocks(child)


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
    factors = []
    for name in planned.plan.split:
        if name not in trials:
            raise planned.refusal(no_such("column", name, trials.columns), "split")
        values = trials[["session", name]].drop_duplicates()
        if (count := values.groupby("session").size().max()) > _MOST_PARTS:
            raise planned.refusal(
                f"{quote(name)} takes {count} values in a session; the limit is {_MOST_PARTS}", "split"
            )
        factors += [name] * bool(count > 1)
        for row in rows(values) if count == 1 else ():
            traits[str(row["session"])][f"split {name}"] = "none" if row[name] is None else _text(row[name])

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
        protocol = study.sessions[ids[0]].protocol if ids[0] in study.sessions else {}
        arms.append(Arm(name, number, own, unit, tables[0], tables[1], planned.plan, protocol, factors))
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
    if row["participant_kind"] == "human" or not (info := study.sessions.get(id)):
        return str(row["yoked_to"] or id) if row["participant_kind"] != "human" else id
    return info.yoke.source if info.yoke else f"seed {info.design.seed}"
