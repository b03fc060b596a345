"""Taking out of an export what tells who took part, and when, and nothing that a result depends on."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count

from yoked.analysis.data.arms import Data
from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.plan import Plan, Planned
from yoked.analysis.data.pseudonyms import pseudonymous, sessions_by_name
from yoked.analysis.data.table_files import TABLES, Table
from yoked.analysis.data.typed import typed_cells
from yoked.analysis.wording import quoted
from yoked.core.arguments import argument
from yoked.core.columns import Column, Value
from yoked.core.errors import InputError, no_such
from yoked.engine.steps.form import FAILED_CHECKS
from yoked.exchange.anonymous_plan import every_arm, in_new_names
from yoked.exchange.anonymous_records import AnonymousRecords
from yoked.exchange.contents import Contents, SessionContents, gather
from yoked.exchange.traces import LOCAL_MODEL, PATH, Traces
from yoked.storage.folder import Info

_HELPS = {
    "session": "A name made for this export.",
    "participant": "A name made for this export, the same in all of a participant's sessions.",
    "yoked_to": "The session whose stimuli were shown, by its name in this export.",
}
_LABELS = ("protocol", "condition", "group", "task", "block_name")
_RENAMED = "could identify someone, and has a new name."
_FIRST_STAND_IN = 10**14
"""Far above the seeds that Yoked draws."""
_Renaming = dict[Value, Value]


def anonymise(
    original: Dataset, planned: Planned, keep: Sequence[str], *, for_review: bool = False
) -> tuple[Contents, Plan | None]:
    """With the plan in the new names, if one was given or the export is `for_review`.

    A reviewer also needs the protocols' sentences and the models' prompts, so for one those stay.
    """
    traces, has_plan = Traces(original), for_review or bool(planned.file)
    dataset, planned = pseudonymous(original, planned, keep)
    try:
        before = every_arm(dataset, planned)
    except InputError:
        if has_plan:
            raise
        before = None  # such as practice alone, which can be shared though not analysed
    data = gather(_as_arranged(dataset, before) if before else dataset)

    private = set[str]().union(*(session.private for session in data.sessions))
    typed = {column for _, column, rows in typed_cells(original) if rows.any()}
    for name in keep:
        if name not in private | typed:
            raise InputError(f"{argument('keep')}: {no_such('stripped column', name, sorted(private | typed))}")
    read = {*planned.plan.columns, *planned.plan.exclude.trials.where, FAILED_CHECKS} if has_plan else set()
    needed = (private & read) - set(keep)
    stripped = private - needed - set(keep)

    # In the order of a hash of their answers, since the order of names or dates would tell who is who.
    sessions = sorted(data.sessions, key=lambda session: _fingerprint(data, session))
    taken = {name.casefold() for name in sessions_by_name(original)}
    ids = _numbered("s", (session.row[key] for key in ("session", "yoked_to") for session in sessions), taken)
    renamings = _paths(data) | _labels(data, traces) | _facts(data, dataset, planned.plan, needed, keep, traces)
    renamings |= {name: _kept(data, name, traces) | renamings.get(name, {}) for name in keep}
    renamings |= {"session": ids, "yoked_to": ids}
    people = _people(data, sessions, renamings["adapter"], traces, taken)
    result = _renamed(replace(data, sessions=sessions), renamings, people, stripped)
    records = AnonymousRecords(result, {**renamings, "seed": _seeds(sessions)}, traces, stripped, for_review)
    result = replace(
        result,
        sessions=[records.of(session, people[str(session.row["session"])]) for session in result.sessions],
        study=data.study and records.study(data.study, sessions, people),
        notes=[*data.notes, *_notes(renamings, stripped, needed, typed - stripped - set(keep), planned.plan)],
    )
    if arms := list(filter(traces.are_in, planned.plan.names.values())):
        result = replace(result, notes=[f"The arm {quoted(arms)} {_RENAMED}", *result.notes])
    if not (before and has_plan):
        return result, None
    return result, in_new_names(planned.plan, before, result, renamings, private, traces)


def _as_arranged(dataset: Dataset, before: Data) -> Dataset:
    """With what an analysis takes from dates and from the names of files: the order of arms, and items' numbers."""
    ranks = {id: arm.number for arm in before.arms for id in arm.unit}
    dataset = replace(dataset, named_as={id: ranks.get(id, len(before.arms)) for id in before.identity})
    if "stim_item" not in dataset.trials:
        return dataset
    return replace(dataset, trials=dataset.trials.assign(stim_item=before.dataset.trials["stim_item"]))


def _renamed(
    data: Contents, renamings: Mapping[str, _Renaming], people: Mapping[str, str], stripped: set[str]
) -> Contents:
    """The tables, in the order of the sessions."""
    tables: dict[Table, dict[str, list[Value]]] = {}
    columns: dict[Table, list[Column]] = {}
    places: list[dict[Table, range]] = [{} for _ in data.sessions]
    for table in TABLES:
        cells, start = data.part(table, data.sessions), 0
        cells["participant"] = [people[str(id)] for id in cells["session"]]
        for name in renamings.keys() & cells.keys():
            cells[name] = [renamings[name].get(value, value) for value in cells[name]]
        for session, rows in zip(data.sessions, places, strict=True):
            size = len(session.rows[table])
            rows[table] = range(start, start + size)
            for name in session.private & stripped & cells.keys():
                cells[name][start : start + size] = [None] * size
            start += size
        # One protocol's participant field may be another's factor, which stays.
        public = {name for one in data.sessions for name in one.columns[table] - (one.private & stripped)}
        columns[table] = [replace(c, help=_HELPS.get(c.name, c.help)) for c in data.columns[table] if c.name in public]
        tables[table] = {column.name: cells[column.name] for column in columns[table]}
    sessions = [replace(session, rows=rows) for session, rows in zip(data.sessions, places, strict=True)]
    return Contents(tables, columns, sessions, (), anonymous=True)


def _notes(
    renamings: Mapping[str, _Renaming], stripped: set[str], needed: set[str], typed: set[str], plan: Plan
) -> Iterable[str]:
    for column in (*_LABELS, "adapter"):
        if renamings[column]:
            yield f"The {column} {quoted(renamings[column])} {_RENAMED}"
    keep = argument("keep", "COLUMN")
    if stripped:
        yield f"These columns were stripped: {quoted(sorted(stripped), 40)}. {keep} keeps one that is harmless."
    if needed:
        yield f"These facts about participants stay, since the analysis needs them: {quoted(sorted(needed), 40)}."
    if typed:
        yield f"What people typed was taken out of {quoted(sorted(typed))}. {keep} keeps it."
    if plan.description:
        yield "The plan's description was left out, since it may tell of people."


def _seeds(sessions: Sequence[SessionContents]) -> _Renaming:
    """People's seeds, and those of the sessions yoked to them, may count arrivals or repeat the digits of an id.

    Their stand-ins keep equal seeds equal.
    """
    infos = (session.about for session in sessions if isinstance(session.about, Info))
    telling = (info for info in infos if info.participant.kind == "human" or info.yoke)
    seeds = dict.fromkeys(seed for info in telling for seed in (info.seed, info.design.seed))
    return {seed: _FIRST_STAND_IN + number for number, seed in enumerate(seeds)}


def _fingerprint(data: Contents, session: SessionContents) -> bytes:
    cells, names = data.tables["trials"], ("correct", "confidence", "rt_ms", "stimulus_sha256")
    answers = [[cells[name][row] for row in session.rows["trials"]] for name in names]
    return hashlib.sha256(json.dumps(answers).encode()).digest()


def _numbered(prefix: str, values: Iterable[Value], taken: Iterable[str] = ()) -> _Renaming:
    """No new name is one of `taken`, or an old plan would exclude a stranger."""
    distinct = [value for value in dict.fromkeys(values) if value is not None]
    width = max(3, len(str(len(distinct))))
    while any(re.fullmatch(rf"{prefix}\d{{{width}}}", name) for name in taken):
        prefix += "x"
    return {value: f"{prefix}{number:0{width}}" for value, number in zip(distinct, count(1))}


def _people(
    data: Contents, sessions: Sequence[SessionContents], adapters: _Renaming, traces: Traces, taken: set[str]
) -> dict[str, str]:
    """Each session's new `participant`. A study's models keep their names, which are levels of its design."""
    models = data.study.models if data.study else ()
    new_models = _numbered("model-", filter(traces.are_in, models)) | adapters
    others = [session for session in sessions if session.row["participant"] not in models]
    names = _numbered("p", (session.subject for session in others), taken)
    people = {str(s.row["session"]): str(new_models.get(s.row["participant"], s.row["participant"])) for s in sessions}
    return people | {str(session.row["session"]): str(names[session.subject]) for session in others}


def _values(data: Contents, *columns: str) -> list[Value]:
    """Sorted, so that their new names sort as they do."""
    found = {value for table in TABLES for name in columns for value in data.tables[table].get(name, ())}
    return sorted(filter(None, found), key=str)


def _labels(data: Contents, traces: Traces) -> dict[str, _Renaming]:
    labels = {name: _numbered(f"{name}-", filter(traces.tell, _values(data, name))) for name in _LABELS}
    folders = (value for value in _values(data, "adapter", "answered_by") if LOCAL_MODEL.search(str(value)))
    models = _numbered("hf/local-", folders)
    return labels | {"adapter": models, "answered_by": models, "estimate_task": labels["task"]}


def _paths(data: Contents) -> dict[str, _Renaming]:
    """For the cells that are a path, as those of an item's image may be."""
    texts = dict.fromkeys(c.name for table in TABLES for c in data.columns[table] if c.type == "text")
    paths = _numbered("path-", (value for value in _values(data, *texts) if PATH.match(str(value))))
    return dict.fromkeys(texts, paths) if paths else {}


def _kept(data: Contents, column: str, traces: Traces) -> _Renaming:
    """A column that the user keeps may still not name a person who declined or withdrew."""
    texts = (value for value in _values(data, column) if isinstance(value, str))
    return _numbered(f"withheld-{column}-", (text for text in texts if traces.name_the_absent(text)))


def _facts(
    data: Contents, dataset: Dataset, plan: Plan, needed: set[str], keep: Sequence[str], traces: Traces
) -> dict[str, _Renaming]:
    """Stand-ins for the personal texts that the plan needs. Of a column that only excludes, no other text stays."""
    typed = {column for _, column, _ in typed_cells(dataset) if column in plan.split and column not in keep}
    imported = {name for session in data.sessions if not isinstance(session.about, Info) for name in session.private}
    renamings = {}
    for name in sorted(needed | typed):
        texts = [value for value in _values(data, name) if isinstance(value, str)]
        renamings[name] = _numbered(f"{name}-", texts if name in typed else filter(traces.tell, texts))
        if name in imported - plan.columns:  # it may be of names or remarks
            named = plan.exclude.trials.where.get(name, ())
            renamings[name] = dict.fromkeys(texts) | _numbered(f"{name}-", (text for text in texts if text in named))
    return renamings
