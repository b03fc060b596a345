"""A pool of simulated sessions for a protocol or a study, and the studies that are drawn from it."""

import itertools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from yoked.adapters.simulated.sdt import SdtOptions
from yoked.analysis.data.arms import Data
from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import Planned, load_plan, plan_of_keys
from yoked.analysis.wording import as_typed
from yoked.core.arguments import PathLike, argument
from yoked.core.errors import InputError, no_such
from yoked.core.yaml_document import Document, read_document
from yoked.protocols.loader import Overrides, validate
from yoked.runner.plan.protocol_input import ProtocolLike, read_protocol
from yoked.runner.simulate import SimulatedArm, simulate
from yoked.runner.studies.planning import StudyFile, read_study_file
from yoked.storage.study_record import HUMAN, MODEL, STUDY, StudyRecord

_SIM = "sim/sdt"
_MOST_VALUES = 200
"""Of a column that could be a factor."""


@dataclass(frozen=True)
class Setting:
    """What is simulated. A round is one session of each arm, on the same seed."""

    arms: Sequence[SimulatedArm]
    planned: Planned
    study: StudyRecord | None = None

    def pool(self, rounds: int, seed: int, tick: Callable[[], None]) -> Data:
        seeds = range(seed * 10**5, seed * 10**5 + rounds)
        dataset = simulate(self.arms, seeds, tick)[0]
        self._check_names(dataset)
        if self.study:
            people = tuple(map(self.arms[0].session, seeds)) if self.arms[0].name == HUMAN else None
            dataset = replace(dataset, study=self.study.model_copy(update={"people": people}))
        data = organise(dataset, self.planned)
        if len(data.arms) != len(self.arms):
            fault = "this parts the sessions into several arms, or picks some. For several, give a study's file."
            raise self.planned.refusal(fault, "split" if self.planned.plan.split else "arms")
        if (kept := min(len(arm.unit) for arm in data.arms)) < rounds / 2:
            fault = f"this leaves out {rounds - kept} of {rounds} simulated sessions; the limit is half"
            raise self.planned.refusal(fault, "exclude", "sessions")
        arms = []
        for arm in data.arms:
            protocol = self.simulated(arm.traits).protocol.model_dump(mode="json")
            by_seed = {id: _round(id) for id in arm.unit}
            arms.append(replace(arm, protocol=protocol, unit=by_seed, origin=by_seed))
        return replace(data, arms=arms)

    def _check_names(self, dataset: Dataset) -> None:
        """An entry of `when` that fits no trial would leave the observers without the effect that was meant."""
        if not (names := {name for arm in self.arms for name in arm.options.when}):
            return
        columns = (column.dropna().unique().tolist() for _, column in dataset.trials.items())
        values = {as_typed(value) for own in columns if len(own) <= _MOST_VALUES for value in own}
        if self.study:
            values |= {
                HUMAN,
                *(arm.name for arm in self.arms),
                *(level for own in self.study.factors.values() for level in own),
            }
        for name in sorted(names - values):
            what = "model, level, task, block or factor's value" if self.study else "task, block or factor's value"
            raise InputError(f"{argument('options', 'when')}: {no_such(what, name, sorted(values))}")

    def simulated(self, traits: Mapping[str, str]) -> SimulatedArm:
        own = traits.get(MODEL), traits["condition"]
        return next((arm for arm in self.arms if (arm.name, arm.label) == own), self.arms[0])


def _round(session: str) -> str:
    return session.rpartition(" ")[2]


def studies(pool: Data, size: int, count: int, seed: int) -> Iterator[Data]:
    """Each takes the groups in turn, as a real study would."""
    generator = np.random.default_rng([seed, size])
    by_group = pool.arms[0].trials.drop_duplicates("session").groupby("group", dropna=False)["session"]
    groups = [ids.map(_round).to_numpy(object) for _, ids in by_group]
    sessions = [{_round(id): id for id in arm.unit} for arm in pool.arms]
    for _ in range(count):
        shuffled = [generator.permutation(groups[index]) for index in generator.permutation(len(groups))]
        rounds = [one for turn in itertools.zip_longest(*shuffled) for one in turn if one is not None][:size]
        drawn = ([own[one] for one in rounds if one in own] for own in sessions)
        yield replace(pool, arms=[arm.only(ids) for arm, ids in zip(pool.arms, drawn, strict=True)])


def setting_of(
    source: ProtocolLike, options: Mapping[str, Any], changes: Overrides, plan: PathLike | Mapping[str, Any] | None
) -> Setting:
    if not _is_a_study(source):
        return Setting([SimulatedArm(read_protocol(source, changes)[0], _observer(options))], load_plan(plan))
    assert isinstance(source, str | os.PathLike | Mapping)
    if changes:
        raise InputError(f"{argument('set')}: a study changes its protocol under its own key `set`")
    file = read_study_file(source)
    planned = load_plan(plan) if plan is not None else plan_of_keys(file.analysis_plan(), (), STUDY)
    return Setting(list(_arms(file, options)), planned, file.record(1, None, {}))


def _is_a_study(source: ProtocolLike) -> bool:
    keys: object = source
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):  # noqa: PTH113 (long names)
        keys = read_document(Path(source), os.fspath(source)).data
    return isinstance(keys, Mapping) and "models" in keys and "tasks" not in keys


def _observer(options: Mapping[str, Any]) -> SdtOptions:
    return validate(SdtOptions, Document(argument("options"), dict(options)), Path())


def _arms(file: StudyFile, given: Mapping[str, Any]) -> Iterator[SimulatedArm]:
    """`sim/sdt` stands in for everyone. An entry of `when` may name a model, a level, both, or `human`."""
    spec, cells = file.spec, file.cells()
    when = SdtOptions.expand(dict(given), Path()).get("when") or {}
    names = {HUMAN, *spec.models, *(level for levels in spec.factors.values() for level in levels)}
    if not isinstance(when, dict) or not all(isinstance(own, dict) for own in when.values()):
        _observer(given)  # which names the fault
    of_arms = {key: own for key, own in when.items() if set(str(key).split(" and ")) <= names}
    shared = {**given, "when": {key: own for key, own in when.items() if key not in of_arms}}

    def observer(own: Mapping[str, Any], *words: str) -> SdtOptions:
        options = {**shared, **own}
        for key, changes in of_arms.items():
            options |= changes if set(key.split(" and ")) <= set(words) else {}
        return _observer(options)

    if spec.yoke:
        yield SimulatedArm(read_protocol(file.beside(spec.protocol), spec.set)[0], observer({}, HUMAN), HUMAN)
    for cell in cells:
        own = cell.options if spec.models[cell.model].participant == _SIM else {}
        protocol = read_protocol(file.beside(spec.protocol), cell.set)[0]
        options = observer(own, cell.model, *cell.levels.values())
        yield SimulatedArm(protocol, options, cell.model, cell.label, is_yoked=spec.yoke is not None)
