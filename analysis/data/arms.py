"""Sorts sessions into arms: those that may be pooled, because nothing but the participant or seed differs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, takewhile
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.exclusions import Sifted, sift
from yoked.analysis.data.forms import personal_columns
from yoked.analysis.data.frames import equals, floats, has, rows, succeeded
from yoked.analysis.data.plan import Plan, Planned
from yoked.analysis.data.stakes import lost_its_stakes
from yoked.analysis.data.stored_protocol import StoredProtocol, StoredStep, rated_choice, steps_of, tasks_of
from yoked.analysis.stats.sample import Sample
from yoked.analysis.wording import as_typed, listed, qualified
from yoked.core.errors import InputError, no_such, quote
from yoked.engine.protocol.log_columns import IDENTITY
from yoked.engine.scales import Scale
from yoked.engine.steps.base import Row
from yoked.storage.folder import OWN_KIND, Info
from yoked.storage.study_record import MODEL, StudyRecord

MIN_STIMULI = 8
PEOPLE_COLOUR = -2
"""The `colour` of the first arm of people. Further ones count down from it, and other arms up from 0."""
_MOST_PARTS = 50
_POOLED_BY = {
    "protocol": "protocol", "variant": "protocol", "condition": "condition", "option": "options",
    "version": "version", "yoking": "yoking",
}  # fmt: skip


def _hashed(values: Any) -> NDArray[Any]:
    codes, distinct = pd.factorize(pd.Series(values), use_na_sentinel=False)
    return np.asarray(pd.util.hash_array(np.array([str(value) for value in distinct], dtype=object))[codes])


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
    protocol: StoredProtocol
    """That of its first session."""
    factors: Sequence[str] = ()
    """Columns that the plan splits each task by."""
    origin: Mapping[str, str] = field(default_factory=dict)
    """What fixed each session's sequence of trials: the seed or the name of its first source."""
    colour: int = 0
    own_name: str = ""
    """The name that it had before a plan gave it another."""

    @property
    def simulated(self) -> bool:
        return self.traits["kind"] == "simulated"

    @property
    def human(self) -> bool:
        return self.traits["kind"] == "human"

    @property
    def its(self) -> str:
        return "their" if self.human else "its"

    @cached_property
    def replays(self) -> set[str]:
        """A model's sessions on the stimuli of another of its sessions. Of each such set, the longest is not here."""
        if self.human or len(set(self.unit.values())) == len(self.unit):
            return set()
        keys = ["session", "visit", "protocol", "condition", "group"]
        groups = self.trials.groupby(keys, sort=False, dropna=False)
        # Equally long ones are ordered by their answers, so that their names decide nothing.
        answers = pd.util.hash_pandas_object(self.trials[["trial", "correct", "confidence"]], index=False)
        sessions = (
            groups.size().reset_index(name="trials").assign(answers=np.bincount(groups.ngroup(), answers % 2**31))
        )
        sessions = sessions.sort_values(["trials", "answers"], ascending=False, kind="stable").assign(unit=self.units)
        return set(sessions.loc[sessions.duplicated(["unit", *keys[1:]]), "session"])

    def once(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Without the replays, for a model that takes each row as new evidence."""
        return frame[~frame["session"].isin(self.replays)] if self.replays else frame

    @cached_property
    def tasks(self) -> dict[str, pd.DataFrame]:
        """The trials of each task, or of each part of it that the plan splits off."""
        found = {}
        for key, trials in self.trials.groupby(["task", *self.factors], sort=bool(self.factors), dropna=False):
            parts = (
                f"{name} = {as_typed(value)}"
                for name, value in zip(self.factors, key[1:], strict=True)
                if pd.notna(value)
            )
            found[qualified(str(key[0]), parts)] = trials
        order = self.in_order(self.trials["task"])
        return dict(sorted(found.items(), key=lambda item: order.index(item[1]["task"].iloc[0])))

    def steps(self, task: str) -> list[StoredStep]:
        return steps_of(self.protocol, task)

    def steps_before_choice(self, task: str) -> list[StoredStep]:
        return list(takewhile(lambda step: not step.is_response, self.steps(task)))

    def in_order(self, tasks: Iterable[str]) -> list[str]:
        """These tasks once each, in the protocol's order."""
        present = dict.fromkeys(tasks)
        return [task for task in dict.fromkeys([*tasks_of(self.protocol), *present]) if task in present]

    def rated_choice(self, task: str, by: str = "confidence") -> str:
        return rated_choice(self.protocol, task, by)

    def outcomes(self, by: str = "confidence", *, timeouts_fail: bool = False) -> NDArray[np.float64]:
        """For each trial, whether that choice was right."""
        trials, found = self.trials, np.full(len(self.trials), np.nan)
        for task in trials["task"].unique():
            prefix = self.rated_choice(task, by)
            own = succeeded(trials, prefix) if timeouts_fail else floats(trials[f"{prefix}correct"])
            found = np.where(equals(trials["task"], task), own, found)
        return found

    def units(self, frame: pd.DataFrame) -> NDArray[Any]:
        return frame["session"].map(self.unit).to_numpy(object)

    def stimuli(self, frame: pd.DataFrame) -> NDArray[Any]:
        """A number for each trial or block, which is the same wherever its stimulus recurs, in any arm.

        A session that shows a few pictures again and again has not sampled them, so there each trial counts.
        """
        sessions, names = pd.factorize(frame["session"])
        place = next((name for name in ("trial", "block") if name in frame and frame[name].notna().all()), None)
        places = floats(frame[place]) if place else frame.groupby(sessions).cumcount().to_numpy(float)
        origins = _hashed([self.origin.get(id, id) if place else id for id in names])
        keys = origins[sessions] + pd.util.hash_array(places)
        if not has(frame, "stimulus_sha256"):
            return np.asarray(keys)
        shown = _hashed(frame["stimulus_sha256"])
        if has(frame, "stim_item", "task"):  # an item is the same in any order of its options
            shown = np.where(frame["stim_item"].notna(), _hashed(frame["task"]) + _hashed(frame["stim_item"]), shown)
        distinct = pd.Series(shown).groupby(sessions).nunique().to_numpy()
        sampled = (distinct >= MIN_STIMULI) | (distinct == np.bincount(sessions))
        return np.where(sampled[sessions] & frame["stimulus_sha256"].notna().to_numpy(), shown, keys)

    def sample(self, frame: pd.DataFrame) -> Sample:
        """Of trials or blocks."""
        return Sample(self.units(frame), self.stimuli(frame))

    @cached_property
    def _places(self) -> list[dict[Any, Any]]:
        return [table.groupby("session").indices for table in (self.trials, self.blocks)]

    def only(self, sessions: Sequence[str]) -> "Arm":
        """The arm that these of its sessions would make."""
        trials, blocks = (
            table.take(np.concatenate([place.get(id, np.zeros(0, int)) for id in sessions])).reset_index(drop=True)
            for table, place in zip((self.trials, self.blocks), self._places, strict=True)
        )
        return replace(self, unit={id: self.unit[id] for id in sessions}, trials=trials, blocks=blocks)

    def head(self) -> Row:
        """The columns that start a row about this arm."""
        return {key: self.traits[key] or None for key in ("protocol", "adapter", "condition")}


@dataclass(frozen=True, eq=False)
class Data:
    """All that a section of the report works from."""

    dataset: Dataset
    planned: Planned
    sifted: Sifted
    arms: Sequence[Arm]
    identity: Mapping[str, Row]
    """The first columns of each session's rows."""
    left_out: Sequence[str] = ()
    """The names of the arms that the plan did not pick."""

    @property
    def plan(self) -> Plan:
        return self.planned.plan

    @cached_property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(task for arm in self.arms for task in arm.tasks))

    @cached_property
    def personal(self) -> list[str]:
        """The columns that hold participants' fields, and what they said in forms."""
        names = (name for info in self.dataset.sessions.values() for name in personal_columns(info.protocol))
        return [name for name in dict.fromkeys(names) if name in self.dataset.trials]

    def own_kinds(self, arm: Arm) -> list[str]:
        """The names of the kinds that the user wrote, in its first session."""
        return [name.removeprefix(OWN_KIND) for name in self.dataset.own_kinds(next(iter(arm.unit)))]

    def scale(self, trials: pd.DataFrame) -> Scale | None:
        """The scale of `confidence` on the first of these trials, where it is known."""
        return self.dataset.scale(trials["session"].iloc[0], trials["task"].iloc[0])

    def shared_scale(self, tables: Iterable[pd.DataFrame]) -> Scale | None:
        """The one scale on which all the ratings of these trials were given, if there is one."""
        rated = [own for trials in tables if len(own := trials.dropna(subset="confidence"))]
        if not rated or not (scale := self.scale(rated[0])):
            return None
        for trials in rated:
            given = scale.min + floats(trials["confidence_unit"]) * (scale.max - scale.min)
            if not np.allclose(given, floats(trials["confidence"])):
                return None
        return scale

    def arms_named(self, words: Sequence[str], *key: str | int) -> list[Arm]:
        """The arm of that name, or else those that have all these traits. `key` is where the plan names them."""
        found = [arm for arm in self.arms if list(words) in ([arm.name], [arm.own_name])]
        found = found or [arm for arm in self.arms if set(words) <= set(arm.traits.values())]
        if not found:
            names = listed((quote(arm.name, 200) for arm in self.arms), 20)
            raise self.planned.refusal(f"{quote(', '.join(words))} fits no arm. The arms are {names}", *key)
        return found

    def infos(self, arms: Iterable[Arm]) -> list[Info]:
        """The records of those of their sessions that Yoked ran."""
        return [self.dataset.sessions[id] for arm in arms for id in arm.unit if id in self.dataset.sessions]

    def arm_named(self, words: Sequence[str], *key: str | int) -> Arm:
        if len(found := self.arms_named(words, *key)) > 1:
            names = listed((quote(arm.name, 200) for arm in found), 20)
            raise self.planned.refusal(f"{quote(', '.join(words))} fits several arms: {names}", *key)
        return found[0]


def organise(dataset: Dataset, planned: Planned) -> Data:
    if dataset.trials.empty:
        raise InputError("These sessions have no finished trial yet.")
    sifted = sift(dataset, planned)
    trials = dataset.trials[sifted.kept]
    if trials.empty:
        taken = sifted.counts.groupby("rule", sort=False)["trials"].sum()
        raise InputError("No trial is left to analyse: " + ", ".join(f"{n} {rule}" for rule, n in taken.items()))
    names = [column.name for column in IDENTITY]
    identity = {str(row["session"]): row for row in rows(dataset.trials.drop_duplicates("session"), names)}
    traits = {id: _traits(dataset, identity[id]) for id in _in_order(dataset, trials)}
    if dataset.study:
        _join_cells(dataset.study, identity, traits)
    factors = _split(trials, planned, traits)
    members = defaultdict(list)
    for id, own in traits.items():
        kept_apart = tuple((key, value) for key, value in own.items() if pooled_by(key) not in planned.plan.pool)
        members[kept_apart].append(id)
    shared = [_shared([traits[id] for id in ids]) for ids in members.values()]
    order = sorted(zip(shared, members.values(), strict=True), key=lambda arm: _rank(arm[0], dataset.study))
    blocks = dataset.blocks[~equals(dataset.blocks["practice"], True)]
    places = [table.groupby("session").indices for table in (trials, blocks)]
    arms = []
    for number, ((own, ids), name) in enumerate(zip(order, _names([own for own, _ in order]), strict=True)):
        tables = [
            table.iloc[np.concatenate([place.get(id, np.zeros(0, int)) for id in ids])].reset_index(drop=True)
            for table, place in zip((trials, blocks), places, strict=True)
        ]
        unit = {id: _unit(dataset, identity[id]) for id in ids}
        protocol = dataset.sessions[ids[0]].protocol if ids[0] in dataset.sessions else {}
        origin = {id: _origin(dataset, id) for id in ids}
        arms.append(Arm(name, number, own, unit, tables[0], tables[1], planned.plan, protocol, factors, origin))
    return _arranged(Data(dataset, planned, sifted, arms, identity))


def _in_order(dataset: Dataset, trials: pd.DataFrame) -> list[str]:
    """The sessions, in an order that their names have no part in, since the last digits of a fit follow the order.

    Those that Yoked did not run stay as their file has them.
    """
    answers = pd.util.hash_pandas_object(trials[["trial", "response", "confidence"]], index=False) % 2**31
    digests = answers.groupby(trials["session"], sort=False).sum()

    def key(id: str) -> tuple[Any, ...]:
        if (info := dataset.sessions.get(id)) is None:
            return ()
        return info.participant.id, info.visit, info.design.seed, info.seed, digests[id]

    return sorted(digests.index, key=key)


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
    sifted = data.sifted.without(data.dataset, {id for arm in left_out for id in arm.unit}, "arm not picked")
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
        if name not in trials:
            raise planned.refusal(no_such("column", name, trials.columns), "split")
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


def _shared(sessions: Sequence[Mapping[str, str]]) -> dict[str, str]:
    keys = dict.fromkeys(key for traits in sessions for key in traits)
    return {key: " + ".join(sorted({traits.get(key, "") for traits in sessions} - {""})) for key in keys}


def _rank(traits: Mapping[str, str], study: StudyRecord | None) -> tuple[Any, ...]:
    """People first, a source before what was yoked to it, and a study's cells as its file has them."""
    cell = study.cell_of(traits.get(MODEL), traits["condition"]) if study else None
    place = study.cells.index(cell) if study and cell else -1
    rest = (value for key, value in traits.items() if key != "variant")
    return place, traits["protocol"], traits["kind"] != "human", traits["yoking"], *rest, traits["variant"]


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


def _origin(dataset: Dataset, session: str) -> str:
    source = dataset.first_source(session)
    info = dataset.sessions.get(source)
    return f"seed {info.design.seed}, visit {info.visit}" if info else source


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
