"""An arm, which is a set of sessions that were run alike, and all the arms of one analysis."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.exclusions import Sifted
from yoked.analysis.data.forms import personal_columns
from yoked.analysis.data.frames import equals, floats, has, places, succeeded
from yoked.analysis.data.keeping import Keeper
from yoked.analysis.data.plan import Plan, Planned
from yoked.analysis.data.stored_protocol import (
    StoredProtocol,
    StoredStep,
    material_columns_of,
    rated_choice,
    steps_of,
    tasks_of,
)
from yoked.analysis.stats.sample import Sample
from yoked.analysis.wording import as_typed, listed, qualified
from yoked.core.errors import quote
from yoked.engine.scales import Scale
from yoked.engine.steps.base import Row
from yoked.storage.folder import OWN_KIND, Info

MIN_STIMULI = 8
PEOPLE_COLOUR = -2
"""The `colour` of the first arm of people. Further ones count down from it, and other arms up from 0."""
_NEARLY_WHOLE = 0.8
"""A session counts fully from this share of the usual trials on, so that a few exclusions change no weight."""


def _hashed(values: Any) -> NDArray[Any]:
    codes, distinct = pd.factorize(pd.Series(values), use_na_sentinel=False)
    return np.asarray(pd.util.hash_array(np.array([str(value) for value in distinct], dtype=object))[codes])


class Taken(NamedTuple):
    """The numbers of a session's analysed trials and blocks."""

    trials: frozenset[float]
    blocks: frozenset[float]


@dataclass(frozen=True, eq=False)
class Arm(Keeper):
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
    """Equal for sessions whose sequence of trials was fixed by one seed, or by one first source."""
    colour: int = 0
    own_name: str = ""
    """The name that it had before a plan gave it another."""
    parent: "Arm | None" = None
    """The arm that it is a part of."""
    trimmed: frozenset[str] = frozenset()
    """The sessions that have fewer trials here than in that arm."""

    @property
    def simulated(self) -> bool:
        return self.traits["kind"] == "simulated"

    @property
    def human(self) -> bool:
        return self.traits["kind"] == "human"

    @property
    def whole(self) -> "Arm":
        """The arm that it is a part of, through any number of steps, or else itself."""
        return self.parent.whole if self.parent else self

    @property
    def its(self) -> str:
        return "their" if self.human else "its"

    @cached_property
    def weights(self) -> dict[str, float]:
        """Of the sessions that count for less than a whole one: their share of the usual number of trials."""
        lengths = self.trials["session"].value_counts()
        usual = np.median(np.repeat(lengths, lengths))  # that of the median trial's session, which scraps cannot lower
        return {str(id): length / usual for id, length in lengths.items() if length < _NEARLY_WHOLE * usual}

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
        numbers = floats(frame[place]) if place else frame.groupby(sessions).cumcount().to_numpy(float)
        origins = _hashed([self.origin.get(id, id) if place else (self.name, n) for n, id in enumerate(names)])
        keys = origins[sessions] + pd.util.hash_array(numbers)
        shown, is_known = keys, np.zeros(len(frame), bool)
        if has(frame, "stimulus_sha256"):
            shown, is_known = _hashed(frame["stimulus_sha256"]), frame["stimulus_sha256"].notna().to_numpy()
            for task in tasks_of(self.protocol) if "task" in frame else ():  # a word is the same at any time or place
                if (columns := material_columns_of(self.protocol, task)) and {*columns} <= {*frame.columns}:
                    materials = pd.util.hash_pandas_object(frame[columns], index=False).to_numpy()
                    shown = np.where(equals(frame["task"], task), materials, shown)
        if has(frame, "stim_item", "task"):  # an item is the same in any order of its options, and in an import
            is_item = frame["stim_item"].notna().to_numpy()
            shown = np.where(is_item, _hashed(frame["task"]) + _hashed(frame["stim_item"]), shown)
            is_known = is_known | is_item
        if not is_known.any():
            return np.asarray(keys)
        distinct = pd.Series(shown).groupby(sessions).nunique().to_numpy()
        sampled = (distinct >= MIN_STIMULI) | (distinct == np.bincount(sessions))
        return np.asarray(np.where(sampled[sessions] & is_known, shown, keys))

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
        unit = {id: self.unit[id] for id in sessions}
        return replace(self, unit=unit, trials=trials, blocks=blocks, parent=self, trimmed=frozenset())

    @cached_property
    def taken(self) -> dict[str, Taken]:
        """By session."""
        numbers = places(self.trials), floats(self.blocks["block"])
        found = {}
        for id in self.unit:
            trials, blocks = (own[place.get(id, [])] for own, place in zip(numbers, self._places, strict=True))
            found[id] = Taken(frozenset(trials[np.isfinite(trials)].tolist()), frozenset(blocks.tolist()))
        return found

    def within(self, allowed: Mapping[str, Taken]) -> "Arm":
        """With only these trials and blocks of these sessions. Its other sessions stay whole."""
        tables = []
        every = places(self.trials), floats(self.blocks["block"])
        for table, place, numbers, key in zip(
            (self.trials, self.blocks), self._places, every, Taken._fields, strict=True
        ):
            is_kept = np.ones(len(table), bool)
            for id in allowed.keys() & place.keys():
                is_kept[place[id]] = np.isin(numbers[place[id]], list(getattr(allowed[id], key)))
            tables.append(table[is_kept].reset_index(drop=True))
        unit = {id: self.unit[id] for id in tables[0]["session"].unique()}
        return replace(self, unit=unit, trials=tables[0], blocks=tables[1], parent=self, trimmed=frozenset(allowed))

    def blocks_holding(self, session: str, trials: frozenset[float]) -> frozenset[float]:
        own = self.trials.take(self._places[0][session])
        return frozenset(floats(own["block"])[np.isin(places(own), list(trials))].tolist())

    @cached_property
    def matches(self) -> set[str]:
        """What its yoked trials share with their sources': `pixels`, `item` or `level`."""
        return set(self.trials["yoke_match"].dropna())

    @cached_property
    def groups(self) -> dict[str, "Arm"]:
        """By the protocol's groups of participants."""
        first = self.trials.drop_duplicates("session")
        return {str(group): self.only(list(own["session"])) for group, own in first.groupby("group")}

    def head(self) -> Row:
        """The columns that start a row about this arm."""
        return {key: self.traits[key] or None for key in ("protocol", "adapter", "condition")}


@dataclass(frozen=True, eq=False)
class Data(Keeper):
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

    def listed_as(self, session: str) -> tuple[Any, ...]:
        """A key that lists sessions for a reader: by participant, visit and seed, or else as their file has them."""
        if (info := self.dataset.sessions.get(session)) is None:
            return "", self._places[session]
        return info.participant.id, info.visit, info.design.seed, info.seed

    @cached_property
    def _places(self) -> dict[str, int]:
        return {id: place for place, id in enumerate(self.identity)}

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
