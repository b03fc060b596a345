"""From the user's paths and plan to what an analysis or an export starts from."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from yoked.analysis.data.dataset import Dataset, read_dataset
from yoked.analysis.data.descriptions import PLAN
from yoked.analysis.data.export_files import described_in, is_export
from yoked.analysis.data.plan import Planned, load_plan, plan_of_keys
from yoked.analysis.data.pseudonyms import sessions_by_name
from yoked.analysis.data.study_folder import find_study, read_study_folder
from yoked.analysis.wording import counted
from yoked.core.arguments import PathLike, argument
from yoked.core.errors import no_such, quote
from yoked.protocols.loader import Overrides
from yoked.storage.study_record import STUDY

GivenPlan = PathLike | Mapping[str, Any] | None


def as_places(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def plan_for(places: Sequence[Path], given: GivenPlan, overrides: Overrides = ()) -> Planned:
    """A study or an export that is named alone brings its own plan, unless another is given."""
    if given is None and (study := find_study(places)) and study[1].plan:
        return plan_of_keys(study[1].plan, overrides, STUDY)
    if given is None and len(places) == 1 and is_export(places[0]):
        own = described_in(places[0]) / PLAN
        given = own if own.exists() else None
    return load_plan(given, overrides)


def read_planned(places: Sequence[Path], planned: Planned) -> tuple[Dataset, Planned]:
    """Those who withdrew are in neither the data nor the plan that come back."""
    study = find_study(places)
    dataset = read_study_folder(*study) if study else read_dataset(places)
    if dataset.anonymous:
        _check_new_names(dataset, planned)
    return _without_withdrawn(dataset, planned) if planned.plan.exclude.sessions.withdrew else (dataset, planned)


def _check_new_names(dataset: Dataset, planned: Planned) -> None:
    """A plan from before the export names nobody in it, and the nearest name would be a stranger's."""
    rules = planned.plan.exclude
    named: dict[tuple[str, ...], Sequence[str]] = {
        ("sessions", "ids"): rules.sessions.ids,
        ("sessions", "withdrew"): rules.sessions.withdrew,
    }
    for column in ("participant", "session", "yoked_to"):
        named["trials", "where", column] = rules.trials.where.get(column, ())
    known = {*sessions_by_name(dataset), *dataset.sources.values()}
    for key, names in named.items():
        if unknown := [name for name in names if name not in known]:
            fault = (
                f"{quote(unknown[0])} is not in this export, which was anonymised. Export the sessions with "
                f"{argument('plan', 'FILE')}, and the export will hold this plan in its new names."
            )
            raise planned.refusal(fault, "exclude", *key)


def _without_withdrawn(dataset: Dataset, planned: Planned) -> tuple[Dataset, Planned]:
    """The sessions that were yoked to theirs go too, since a staircase's levels tell its answers."""
    rules, sessions = planned.plan.exclude.sessions, sessions_by_name(dataset)
    for name in rules.withdrew:
        if name not in sessions:
            fault = no_such("participant or session", name, sorted(sessions))
            raise planned.refusal(fault, "exclude", "sessions", "withdrew")
    own = {id for name in rules.withdrew for id in sessions[name]}
    yoked = dataset.followers(own) - own
    note = f"Consent was withdrawn for {counted(len(own), 'session')}. Nothing else counts those"
    note += f", or the {counted(len(yoked), 'session')} yoked to them." if yoked else "."
    gone = own | yoked
    ids = tuple(name for name in rules.ids if name not in sessions or sessions[name] - gone)
    retired = frozenset(name for name, named in sessions.items() if named <= gone)
    left = replace(dataset.without(gone), notes=[*dataset.notes, note], withdrawn=len(own), retired_names=retired)
    return left, planned.with_rules("sessions", withdrew=(), ids=ids)
