"""Makes an import and a run meet: one name for a task that both have, and one number for an item that both saw."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from yoked.analysis.data.dataset import Dataset
from yoked.analysis.data.frames import equals, has
from yoked.analysis.data.plan import Planned
from yoked.analysis.data.stored_protocol import spellings, tasks_of, with_names
from yoked.analysis.data.table_files import ITEM
from yoked.core.errors import no_such, quote


def joined(dataset: Dataset, planned: Planned) -> Dataset:
    if same := planned.plan.same_tasks:
        _check(dataset, planned)
    for sessions, tasks, options in list(_words_of_yokes(dataset)):
        dataset = _renamed(dataset, sessions, {theirs: ours for theirs, ours in tasks.items() if theirs not in same})
        dataset = _with_options(dataset, sessions, options)
    return _with_item_numbers(_renamed(dataset, set(dataset.trials["session"]), same))


def _check(dataset: Dataset, planned: Planned) -> None:
    same, taken = planned.plan.same_tasks, dataset.trials[["session", "task"]].drop_duplicates()
    tasks = list(taken["task"].unique())
    for theirs, ours in same.items():
        for name in (name for name in (theirs, ours) if name not in tasks):
            raise planned.refusal(no_such("task", name, tasks), "same_tasks", theirs)
    renamed = taken.assign(task=taken["task"].replace(same))
    for session, task in renamed[renamed.duplicated()].itertuples(index=False):
        raise planned.refusal(f"the session {quote(session)} would have two tasks called {quote(task)}", "same_tasks")


def _beside_import(dataset: Dataset) -> pd.DataFrame:
    """The trials that were yoked to an imported one, whose columns end in `_source`."""
    trials = dataset.trials
    names = [name for name in ("session", "trial", "task", ITEM.name, "stim_item") if name in trials]
    own = trials.loc[trials["imported_trial"].notna(), [*names, "yoked_to", "imported_trial", "yoke_match"]]
    theirs = trials.loc[trials["session"].isin(list(dataset.imports)), names].add_suffix("_source")
    return own.merge(theirs, left_on=["yoked_to", "imported_trial"], right_on=["session_source", "trial_source"])


def _words_of_yokes(dataset: Dataset) -> Iterator[tuple[set[str], dict[str, str], dict[str, str]]]:
    """For each import that was yoked to: its sessions, and the protocol's words for its tasks and its options."""
    if not (dataset.imports and has(dataset.trials, "imported_trial")):
        return
    both = _beside_import(dataset)
    for name, own in both.groupby(both["session_source"].map(lambda id: dataset.imports[id].name)):
        pairs = own[["task_source", "task"]].drop_duplicates()
        is_one_to_one = ~(pairs.duplicated("task_source", keep=False) | pairs.duplicated("task", keep=False))
        info = dataset.sessions.get(own["session"].iloc[0])
        options = info.script.given.names if info and info.script and info.script.given else {}
        sessions = {id for id, about in dataset.imports.items() if about.name == name}
        yield sessions, dict(pairs[is_one_to_one].to_numpy().tolist()), options


def _replaced(table: pd.DataFrame, sessions: set[str], names: Mapping[str, str], *columns: str) -> pd.DataFrame:
    own = table["session"].isin(sessions)
    return table.assign(**{name: table[name].mask(own, table[name].replace(dict(names))) for name in columns})


def _with_options(dataset: Dataset, sessions: set[str], names: Mapping[str, str]) -> Dataset:
    if not names:
        return dataset
    return replace(dataset, trials=_replaced(dataset.trials, sessions, names, "response", "correct_response"))


def _renamed(dataset: Dataset, sessions: set[str], names: Mapping[str, str]) -> Dataset:
    """With other names for tasks of these sessions, in the tables and in what describes them."""
    if all(theirs == ours for theirs, ours in names.items()):
        return dataset
    imports, infos = dict(dataset.imports), dict(dataset.sessions)
    for about in {id(about): about for session, about in imports.items() if session in sessions}.values():
        new = about.model_copy(update={"scales": {names.get(task, task): own for task, own in about.scales.items()}})
        imports |= {session: new for session, old in imports.items() if old is about}
    for session in sessions & infos.keys():
        protocol = with_names(infos[session].protocol, names, keys_of=["tasks"], values_of=["tasks", "task", "like"])
        infos[session] = infos[session].model_copy(update={"protocol": protocol})
    trials = _replaced(dataset.trials, sessions, names, "task")
    blocks = _replaced(dataset.blocks, sessions, names, "task", "estimate_task")
    return replace(dataset, trials=trials, blocks=blocks, imports=imports, sessions=infos)


def _with_item_numbers(dataset: Dataset) -> Dataset:
    """An imported trial gets the `stim_item` that a run has for its item. One that no run has gets a negative one."""
    trials = dataset.trials
    # A column that was merely kept under that name may hold anything.
    if not (sessions := [id for id, about in dataset.imports.items() if ITEM in about.columns.get("trials", ())]):
        return dataset
    named = trials["session"].isin(sessions) & trials[ITEM.name].notna()
    if dataset.anonymous and has(trials[named], "stim_item"):  # numbered before the files' names were withheld
        return dataset
    keys = list(zip(trials.loc[named, "task"], trials.loc[named, ITEM.name].astype(str), strict=True))
    numbers = {key: -place for place, key in enumerate(sorted(set(keys)), 1)}
    if has(trials, "stim_item"):
        known = pd.DataFrame(_names_in_runs(dataset), columns=["task", "name", "item"]).drop_duplicates()
        known = known.drop_duplicates(["task", "name"], keep=False)
        numbers |= {(task, name): item for task, name, item in known.itertuples(index=False)}
        both = _beside_import(dataset)
        both = both.loc[equals(both["yoke_match"], "item"), ["task", f"{ITEM.name}_source", "stim_item"]]
        numbers |= {(task, str(name)): item for task, name, item in both.itertuples(index=False)}
    items = trials["stim_item"].copy() if "stim_item" in trials else pd.Series(pd.NA, trials.index, "Int64")
    items[named] = [numbers[key] for key in keys]
    return replace(dataset, trials=trials.assign(stim_item=items))


def _names_in_runs(dataset: Dataset) -> Iterator[tuple[str, str, int]]:
    """A task, a name and an item's number: by the table's further columns and, if it is listed, its files."""
    shown = dataset.trials.dropna(subset="stim_item")
    for name, column in dataset.columns["trials"].items():
        if name.startswith("stim_") and column.type == "text":
            yield from shown[["task", name, "stim_item"]].dropna().drop_duplicates().itertuples(index=False, name=None)
    for info in {info.protocol_key: info for info in dataset.sessions.values()}.values():
        for task, keys in tasks_of(info.protocol).items():
            items = keys["stimulus"].get("items")
            for number, item in enumerate(items if isinstance(items, list) else (), 1):
                files = (image["file"] for image in item.get("images", ()) if isinstance(image, dict))
                yield from ((task, name, number) for file in files for name in spellings(file))
