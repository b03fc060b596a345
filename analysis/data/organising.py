"""Sorts sessions into arms: those that may be pooled, because nothing but the participant or seed differs."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import PEOPLE_COLOUR, Arm, Data
from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.derived import with_derived
from yoked.analysis.data.exclusions import NOT_PICKED, sift, unmet_values
from yoked.analysis.data.frames import equals, rows
from yoked.analysis.data.joining import joined
from yoked.analysis.data.plan import Planned
from yoked.analysis.data.stakes import lost_its_stakes
from yoked.analysis.wording import as_typed, qualified
from yoked.core.errors import InputError, quote
from yoked.engine.protocol.log_columns import IDENTITY
from yoked.engine.steps.base import Row
from yoked.storage.study_record import MODEL, StudyRecord

_MOST_PARTS = 50
_POOLED_BY = {
    "protocol": "protocol", "variant": "protocol", "condition": "condition", "option": "options",
    "version": "version", "yoking": "yoking",
}  # fmt: skip


def organise(dataset: Dataset, planned: Planned) -> Data:
    if dataset.trials.empty:
        raise InputError("These sessions have no finished trial yet.")
    dataset = with_derived(joined(dataset, planned), planned)
    sifted = sift(dataset, planned)
    dataset = replace(dataset, faults=[*dataset.faults, *unmet_values(dataset, planned)])
    trials = dataset.trials[sifted.kept]
    if trials.empty:
        taken = sifted.counts.groupby("rule", sort=False)["trials"].sum()
        raise InputError("No trial is left to analyse: " + ", ".join(f"{n} {rule}" for rule, n in taken.items()))
    names = [column.name for column in IDENTITY]
    identity = {str(row["session"]): row for row in rows(dataset.trials.drop_duplicates("session"), names)}
    traits = {id: _traits(dataset, identity[id]) for id in _in_order(trials)}
    _fill_later_options(dataset, traits)
    if dataset.study:
        _join_cells(dataset.study, identity, traits)
    factors = _split(trials, planned, traits)
    members = defaultdict(list)
    for id, own in traits.items():
        kept_apart = frozenset((key, value) for key, value in own.items() if pooled_by(key) not in planned.plan.pool)
        members[kept_apart].append(id)
    shared = [_shared([traits[id] for id in ids]) for ids in members.values()]
    order = sorted(zip(shared, members.values(), strict=True), key=lambda arm: _rank(dataset, *arm))
    blocks = dataset.blocks[~equals(dataset.blocks["practice"], True)]
    places = [table.groupby("session").indices for table in (trials, blocks)]
    origins = _origins(dataset, list(traits))
    arms = []
    for number, ((own, ids), name) in enumerate(zip(order, _names([own for own, _ in order]), strict=True)):
        tables = [
            table.iloc[np.concatenate([place.get(id, np.zeros(0, int)) for id in ids])].reset_index(drop=True)
            for table, place in zip((trials, blocks), places, strict=True)
        ]
        unit = {id: _unit(dataset, identity[id]) for id in ids}
        protocol = dataset.sessions[ids[0]].protocol if ids[0] in dataset.sessions else {}
        origin = {id: origins[id] for id in ids}
        arms.append(Arm(name, number, own, unit, tables[0], tables[1], planned.plan, protocol, factors, origin))
    return _arranged(Data(dataset, planned, sifted, arms, identity))


def _in_order(trials: pd.DataFrame) -> list[str]:
    """The sessions, in the order of a hash of their trials.

    A jackknife's parts and a fit's last digits follow the order. Names, dates and seeds have no part in it, so that
    anonymising changes no result.
    """
    answers = trials[["trial", "level", "stimulus_sha256", "response", "correct", "confidence"]]
    times = trials["rt_ms"].mask(equals(trials["participant_kind"], "model"))  # a latency differs from run to run
    hashes = pd.util.hash_pandas_object(answers.assign(rt_ms=times), index=False) % 2**40
    return list(hashes.groupby(trials["session"], sort=False).sum().sort_values(kind="stable").index)


def _arranged(data: Data) -> Data:
    """With the arms that the plan picks, under its names and in its order."""
    names = {data.arm_named([words], "names", words): name for words, name in data.plan.names.items()}
    data = replace(data, arms=[replace(arm, name=names.get(arm, arm.name), own_name=arm.name) for arm in data.arms])
    if twice := [name for name, uses in Counter(arm.name for arm in data.arms).items() if uses > 1]:
        raise data.planned.refusal(f"two arms would be called {quote(twice[0])}", "names")
    wanted = (data.arms_named(words, "arms", index) for index, words in enumerate(data.plan.arms))
    picked = list(dict.fromkeys(arm for found in wanted for arm in found)) or data.arms
    left_out = [arm for arm in data.arms if arm not in picked]
    people, others = count(PEOPLE_COLOUR, -1), count()
    arms = [replace(arm, number=n, colour=next(people if arm.human else others)) for n, arm in enumerate(picked)]
    sifted = data.sifted.without(data.dataset, {id for arm in left_out for id in arm.unit}, NOT_PICKED)
    return replace(data, arms=arms, sifted=sifted, left_out=[arm.name for arm in left_out])


def _join_cells(study: StudyRecord, identity: Mapping[str, Row], traits: dict[str, dict[str, str]]) -> None:
    """A study never mixes two definitions in a cell, so a new server or price parts none. A model's version does."""
    first: dict[tuple[str, str], dict[str, str]] = {}
    for id, own in traits.items():
        if id not in (study.people or ()) and (cell := study.cell_of(identity[id]["participant"], own["condition"])):
            shared = first.setdefault((cell.model, cell.label), own)
            traits[id] = shared | {"version": own["version"], MODEL: cell.model}


def _split(trials: pd.DataFrame, planned: Planned, traits: Mapping[str, dict[str, str]]) -> list[str]:
    """The plan's `split` columns that vary within sessions. The others are added to each session's `traits`."""
    factors = []
    for name in dict.fromkeys(planned.plan.split):
        planned.column(trials, name, "split")
        if name == "task":
            continue  # tasks are always apart
        values = trials[list(dict.fromkeys(["session", name]))].drop_duplicates()
        if (parts := values.groupby("session").size().max()) > _MOST_PARTS:
            fault = f"{quote(name)} takes {parts} values in a session; the limit is {_MOST_PARTS}"
            raise planned.refusal(fault, "split")
        if parts > 1:
            factors.append(name)
            continue
        for row in rows(values):
            traits[str(row["session"])][f"split {name}"] = "none" if row[name] is None else as_typed(row[name])
    return factors


def pooled_by(trait: str) -> str | None:
    """The word in a plan's `pool` that ignores a difference in this trait."""
    return _POOLED_BY.get(trait.partition(" ")[0])


def _traits(dataset: Dataset, row: Row) -> dict[str, str]:
    info = dataset.sessions.get(str(row["session"]))
    options = info.participant.options if info else {}
    return {
        "protocol": str(row["protocol"] or ""),
        "variant": dataset.design(str(row["session"])),
        "kind": str(row["participant_kind"] or ""),
        "adapter": str(row["adapter"] or ""),
        "condition": str(row["condition"] or ""),
        "version": ", ".join(sorted(info.model_versions)) if info else "",
        "stakes": "without its feedback and points" if info and lost_its_stakes(info) else "",
        "yoking": "yoked" if row["yoked_to"] else "adaptive",
        **{f"option {key}": as_typed(value) for key, value in sorted(options.items())},
    }


def _fill_later_options(dataset: Dataset, traits: Mapping[str, dict[str, str]]) -> None:
    """A person who was run before an option existed belongs with those who left it at its default."""
    people = {id: own for id, own in traits.items() if own["kind"] == "human" and id in dataset.sessions}
    defaults: dict[str, dict[str, str]] = defaultdict(dict)
    for id, own in people.items():
        who = dataset.sessions[id].participant
        unchanged = who.options.keys() - str(who.settings.get("changed_options", " ".join(who.options))).split()
        defaults[own["adapter"]] |= {f"option {key}": own[f"option {key}"] for key in unchanged}
    for own in people.values():
        own.update({key: value for key, value in sorted(defaults[own["adapter"]].items()) if key not in own})


def _shared(sessions: Sequence[Mapping[str, str]]) -> dict[str, str]:
    keys = dict.fromkeys(key for traits in sessions for key in traits)
    return {key: " + ".join(sorted({traits.get(key, "") for traits in sessions} - {""})) for key in keys}


def _rank(dataset: Dataset, traits: Mapping[str, str], sessions: Sequence[str]) -> tuple[Any, ...]:
    """A study's cells as its file has them. Else people first, then sources, and then as the user named or ran them."""
    study = dataset.study
    cell = study.cell_of(traits.get(MODEL), traits["condition"]) if study else None
    place = study.cells.index(cell) if study and cell else -1
    named = min(dataset.named_as.get(id, 0) for id in sessions)
    dates = [dataset.sessions[id].created for id in sessions if id in dataset.sessions]
    began = min((datetime.fromisoformat(date).timestamp() for date in dates if date), default=0)
    rest = (value for key, value in traits.items() if key != "variant")
    kind = traits["protocol"], traits["kind"] != "human", traits["yoking"]
    rank = place, *kind, named, began, *rest, traits["variant"]
    return (named, *rank) if dataset.anonymous else rank


def _names(arms: Sequence[Mapping[str, str]]) -> list[str]:
    """Who took part, and as much more as tells the arms apart."""
    names = []
    for arm in arms:
        alike = [
            other
            for other in arms
            if all(other.get(key) == arm.get(key) for key in ("protocol", "adapter", "condition", MODEL))
        ]
        variants = list(dict.fromkeys(other["variant"] for other in arms if other["protocol"] == arm["protocol"]))
        who = "people" if arm["kind"] == "human" else arm.get(MODEL) or arm["adapter"] or "participants"
        words = [who, arm["condition"]]
        if any(other["protocol"] != arm["protocol"] for other in arms):
            words.append(arm["protocol"])
        if len(variants) > 1 and len({other["variant"] for other in alike}) > 1:
            words.append(f"protocol variant {variants.index(arm['variant']) + 1}")
        for key, value in arm.items():
            if key != "variant" and any(other.get(key) != value for other in alike):
                name = key.partition(" ")[2]
                words.append(f"{name} = {value[:30]}" if name else value)
        names.append(qualified(words[0], words[1:]))
    counts, seen = Counter(names), Counter[str]()
    for index, name in enumerate(names):
        seen[name] += 1
        names[index] = f"{name} #{seen[name]}" if counts[name] > 1 else name
    return names


def _origins(dataset: Dataset, sessions: Sequence[str]) -> dict[str, str]:
    """Equal for sessions that had one seed, or one first source. It is a count, since it seeds random splits."""
    numbers: dict[object, int] = {}
    origins = {}
    for id in sessions:
        source = dataset.first_source(id)
        info = dataset.sessions.get(source)
        key = (info.design.seed, info.visit) if info else source
        origins[id] = f"sequence {numbers.setdefault(key, len(numbers))}"
    return origins


def _unit(dataset: Dataset, row: Row) -> str:
    id = str(row["session"])
    first = dataset.first_visit(id)
    if row["participant_kind"] == "human":
        if row["participant"] in (None, row["adapter"]):  # with no --id, only --continue links two sessions
            return first
        imported = dataset.imports.get(id)  # two published data sets both have a subject 1
        return f"{imported.name if imported else ''}/{row['participant']}"
    if first in dataset.sources:
        return dataset.first_source(first)
    if first in dataset.sessions:
        return f"seed {dataset.sessions[first].design.seed}"
    return dataset.first_source(id) if id in dataset.sources else first
