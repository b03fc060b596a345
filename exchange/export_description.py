"""yoked-export.json, with which an export is analysed as its sessions were, and the plan beside it."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import yaml

from yoked.analysis.data.dataset import Dataset, as_exported, join
from yoked.analysis.data.descriptions import Exported, ExportedImport, ExportedRuns, Imported
from yoked.analysis.data.plan import Plan, plan_of_keys
from yoked.analysis.data.pseudonyms import sessions_by_name
from yoked.analysis.data.table_files import TABLES
from yoked.exchange.contents import Contents, SessionContents
from yoked.storage.folder import Info, Yoke


def description(data: Contents) -> bytes:
    return described(data).model_dump_json(indent=1).encode() + b"\n"


def plan_file(plan: Plan) -> bytes:
    """The keys that were given. Comments are not, since they may say why someone was excluded."""
    return as_yaml({"format": plan.format, **plan.model_dump(mode="json", exclude_unset=True)})


def in_stored_names(plan: Plan, dataset: Dataset) -> Plan:
    """With stored names for a report's, such as `person-3`. An export lacks the withdrawn, and so counts otherwise."""
    sessions = sessions_by_name(dataset)
    people = dict(dataset.trials[["session", "participant"]].drop_duplicates("session").fillna("").to_numpy())
    stored = {*people, *people.values()}

    def translated(names: Iterable[str], *, as_people: bool = False) -> list[str]:
        found = []
        for name in names:
            if name in stored or name not in sessions:
                found.append(name)
            else:
                found += sorted({people.get(id, name) if as_people else id for id in sessions[name]})
        return found

    keys = plan.model_dump(mode="json", exclude_unset=True)
    if ids := plan.exclude.sessions.ids:
        keys["exclude"]["sessions"]["ids"] = translated(ids)
    for column, names in plan.exclude.trials.where.items():
        if column in ("participant", "session", "yoked_to"):
            keys["exclude"]["trials"]["where"][column] = translated(names, as_people=column == "participant")
    return plan_of_keys(keys, ()).plan


def as_yaml(content: dict[str, Any]) -> bytes:
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=110).encode()


def described(data: Contents) -> Exported:
    runs: dict[object, list[tuple[SessionContents, Info]]] = {}
    imports: dict[str, tuple[Imported, list[str]]] = {}
    for session in data.sessions:
        about = session.about
        if isinstance(about, Info):
            runs.setdefault((session.design, *session.columns.values()), []).append((session, about))
        elif about:
            imports.setdefault(about.model_dump_json(), (about, []))[1].append(str(session.row["session"]))
    return Exported(
        columns={table: tuple(data.columns[table]) for table in TABLES},
        sessions=tuple(str(session.row["session"]) for session in data.sessions),
        runs=tuple(_runs(data, own) for own in runs.values()),
        imports=tuple(ExportedImport(about=about, sessions=tuple(ids)) for about, ids in imports.values()),
        study=data.study,
        anonymous=data.anonymous,
        named_as={str(session.row["session"]): session.named_as for session in data.sessions},
        text_only=tuple(str(session.row["session"]) for session in data.sessions if session.text_only),
    )


def as_dataset(data: Contents) -> Dataset:
    """As it will be read back."""
    (trials, of_trials), (blocks, of_blocks) = (
        join([(data.columns[table], {name: list(cells) for name, cells in data.tables[table].items()})], table)
        for table in TABLES
    )
    exported = described(data)
    abouts = exported.by_session()
    infos = {id: about for id, about in abouts.items() if isinstance(about, Info)}
    imports = {id: about for id, about in abouts.items() if isinstance(about, Imported)}
    return as_exported(Dataset(trials, blocks, {"trials": of_trials, "blocks": of_blocks}, infos, imports), exported)


def _runs(data: Contents, own: list[tuple[SessionContents, Info]]) -> ExportedRuns:
    first, info = own[0]
    return ExportedRuns(
        protocol=without_items(info.protocol),
        columns={table: tuple(column.name for column in data.columns_of(table, [first])) for table in TABLES},
        sessions=tuple(_slim(info) for _, info in own),
    )


def _slim(info: Info) -> Info:
    """Less what its group holds, and the script that only a running session needs."""
    yoke = info.yoke
    if yoke:
        given = yoke.script.given and yoke.script.given.model_copy(update={"blocks": (), "left_out": {}})
        yoke = Yoke(source=yoke.source, script=yoke.script.model_copy(update={"stimuli": (), "given": given}))
    return info.model_copy(update={"protocol": {}, "columns": {}, "yoke": yoke})


def without_items(node: Any) -> Any:
    """A bank of items may not be the researcher's to share.

    Its hash still tells two protocols apart, and its shape is enough for a report's methods.
    """
    if isinstance(node, list):
        return list(map(without_items, node))
    if not isinstance(node, dict):
        return node
    if "read_with" in node and isinstance(node.get("items"), list) and node["items"] and "items_hash" not in node:
        digest = hashlib.sha256(json.dumps(node["items"]).encode()).hexdigest()[:16]
        return {**node, "items": _shapes(node["items"]), "items_hash": digest}
    return {key: without_items(child) for key, child in node.items()}


def _shapes(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Options stay only if all items have the same, such as old and new."""
    are_shared = len({frozenset(item["options"]) for item in items}) == 1
    return [
        {
            "text": "-" if item["text"] else "",
            "images": ["-"] * len(item["images"]),
            "options": item["options"] if are_shared else [str(number)] * len(item["options"]),
            "more": {name: cell for name, cell in item["more"].items() if name == "condition"},
        }
        for number, item in enumerate(items, 1)
    ]
