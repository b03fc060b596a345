"""Takes recruiters' ids and typed texts out of a dataset before it is analysed, since a report gets passed on.

Everyone who came through a browser is renamed, and so is anyone else whose id has a recruiter's form. The new name
ends as the person's first session does, so the experimenter can look them up, and nobody else can.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import pandas as pd

from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.descriptions import Imported
from yoked.analysis.data.frames import equals
from yoked.analysis.data.plan import Planned
from yoked.analysis.data.typed import WITHHELD, typed_cells
from yoked.storage.folder import Info

_PROLIFIC = r"(?<![0-9A-Za-z])[0-9a-f]{24}(?![0-9A-Za-z])"
_MECHANICAL_TURK = r"(?<![0-9A-Za-z])A(?=[A-Z]{0,12}\d)[0-9A-Z]{11,13}(?![0-9A-Za-z])"
_EMAIL = r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[A-Za-z][\w-]{0,62}){1,4}"
RECRUITERS_ID = re.compile("|".join([_PROLIFIC, _MECHANICAL_TURK, _EMAIL]))
_EXCLUDED = "(withheld, and named in the plan)"
_UNMET = "(withheld, and in no trial)"
_NAMING_COLUMNS = ("session", "yoked_to", "protocol")


class _Names:
    def __init__(self, dataset: Dataset) -> None:
        self._people: dict[str, str] = {}
        """By id, in lower case."""
        self._sessions: dict[str, str] = {}
        self._numbers = (number for number in count(1) if f"person-{number}" not in dataset.retired_names)
        for info in sorted(dataset.sessions.values(), key=lambda info: info.created):
            who = info.participant
            is_online = who.adapter == "browser" and bool(info.created)  # an anonymous export has no dates
            if who.kind == "human" and (is_online or RECRUITERS_ID.search(who.id)):
                self._add(who.id, info.session[-6:])
                self._sessions[info.session] = re.sub(r"_[^_]+(?=(_pilot)?_\w{6}$)", "_person", info.session, count=1)
        people = dataset.trials[~dataset.trials["participant_kind"].isin(["model", "simulated"])]
        online = set(
            people.loc[equals(people["adapter"], "browser") & ~people["session"].isin(dataset.sessions), "participant"]
        )
        for id in people["participant"].dropna().unique():
            if id in online or RECRUITERS_ID.search(id):
                self._add(id)

    def _add(self, id: str, ending: str = "") -> str:
        if id.casefold() not in self._people:
            is_free = ending and f"person-{ending}" not in self._people.values()
            self._people[id.casefold()] = f"person-{ending if is_free else next(self._numbers)}"
        return self._people[id.casefold()]

    def __bool__(self) -> bool:
        return bool(self._people)

    def of_person(self, id: str) -> str:
        return self._people.get(id.casefold(), id)

    def in_text(self, text: str) -> str:
        """For a session's name, a file's or a note."""
        return RECRUITERS_ID.sub(lambda found: self._add(found[0]), self._sessions.get(text, text))

    def in_words(self, text: str) -> str:
        """For what the experimenter wrote, which may name anyone. A bare number is left alone."""
        return re.sub(r"[\w-]*[^\W\d][\w-]*", lambda word: self.of_person(word[0]), self.in_text(text))


def sessions_by_name(dataset: Dataset) -> dict[str, set[str]]:
    """Under each name that a plan may use: the session's or its participant's, as stored or as a report has it."""
    people = {id: info.participant.id for id, info in dataset.sessions.items()}
    people |= dict(dataset.trials[["session", "participant"]].drop_duplicates("session").fillna("").to_numpy())
    names = _Names(dataset)
    found: dict[str, set[str]] = {}
    for id, person in people.items():
        found[id] = found[names.in_text(id)] = {id}
        found[person] = found.setdefault(names.of_person(person), set())  # a recruiter's id counts in any letter case
        found[person].add(id)
    return found


def pseudonymous(dataset: Dataset, planned: Planned, keep: Sequence[str] = ()) -> tuple[Dataset, Planned]:
    """The plan may name people by their real ids, and comes back with their new names.

    What was typed stays in the columns of `keep`.
    """
    dataset, planned = _without_typed_texts(dataset, planned, keep)
    if not (names := _Names(dataset)):
        return dataset, planned
    study = dataset.study
    if study and study.people:
        study = study.model_copy(update={"people": tuple(map(names.in_text, study.people))})
    renamed = replace(
        dataset,
        trials=_table(dataset.trials, names),
        blocks=_table(dataset.blocks, names),
        sessions={names.in_text(id): _record(info, names) for id, info in dataset.sessions.items()},
        imports=_imports(dataset, names),
        folders={names.in_text(id): folder for id, folder in dataset.folders.items()},
        named_as={names.in_text(id): place for id, place in dataset.named_as.items()},
        notes=list(map(names.in_text, dataset.notes)),
        faults=list(map(names.in_text, dataset.faults)),
        study=study,
    )
    return renamed, _plan(planned, names)


def _without_typed_texts(dataset: Dataset, planned: Planned, keep: Sequence[str]) -> tuple[Dataset, Planned]:
    """A column stays if the plan splits by it. The texts by which it excludes trials get a stand-in of their own."""
    plan = planned.plan
    tables, where = {"trials": dataset.trials, "blocks": dataset.blocks}, dict(plan.exclude.trials.where)
    for name, column, rows in typed_cells(dataset):
        if column in (*plan.split, *keep):
            continue
        texts, named = tables[name][column], plan.exclude.trials.where.get(column, ())
        is_named = rows & texts.isin(named).to_numpy(bool)
        tables[name] = tables[name].assign(**{column: texts.mask(rows, WITHHELD).mask(is_named, _EXCLUDED)})
        if named and name == "trials":
            untyped = set(texts[~rows].dropna())
            own = [text for text in named if text in untyped]
            if is_named.any():
                own.append(_EXCLUDED)
            if not set(named) <= set(texts.dropna()):
                own.append(_UNMET)
            where[column] = tuple(own)
    return replace(dataset, trials=tables["trials"], blocks=tables["blocks"]), planned.with_rules("trials", where=where)


def _table(table: pd.DataFrame, names: _Names) -> pd.DataFrame:
    renamings = {"participant": names.of_person, **dict.fromkeys(_NAMING_COLUMNS, names.in_text)}
    columns = {}
    for column, rename in renamings.items():
        new_names = {value: rename(value) for value in table[column].dropna().unique()}
        columns[column] = table[column].map(new_names).astype("string")
    return table.assign(**columns)


def _record(info: Info, names: _Names) -> Info:
    changes = {
        "session": names.in_text(info.session),
        "participant": info.participant.model_copy(update={"id": names.of_person(info.participant.id)}),
        "continues": info.continues and names.in_text(info.continues),
        "yoke": info.yoke and info.yoke.model_copy(update={"source": names.in_text(info.yoke.source)}),
    }
    return info.model_copy(update=changes)


def _imports(dataset: Dataset, names: _Names) -> dict[str, Imported]:
    renamed = {}
    for about in {id(about): about for about in dataset.imports.values()}.values():
        changes = {
            "name": names.in_text(about.name),
            "sources": {names.in_text(file): digest for file, digest in about.sources.items()},
            "notes": tuple(map(names.in_text, about.notes)),
        }
        renamed[id(about)] = about.model_copy(update=changes)
    return {names.in_text(session): renamed[id(about)] for session, about in dataset.imports.items()}


def _plan(planned: Planned, names: _Names) -> Planned:
    def renamed(ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(names.in_text(names.of_person(id)) for id in ids)

    rules = planned.plan.exclude
    where = {
        column: renamed(values) if column in ("participant", *_NAMING_COLUMNS) else values
        for column, values in rules.trials.where.items()
    }
    planned = planned.with_rules("sessions", ids=renamed(rules.sessions.ids)).with_rules("trials", where=where)
    description = names.in_words(planned.plan.description)
    return replace(planned, plan=planned.plan.model_copy(update={"description": description}))
