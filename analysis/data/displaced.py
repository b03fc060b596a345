"""Stored sessions in which a column of the user's had a built-in's name, so that Yoked's own is `yoked_NAME`.

They are read with Yoked's column as `NAME` and the user's as `own_NAME`, so that a name means one thing everywhere.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from yoked.analysis.data.forms import answer_columns, has_checks
from yoked.analysis.data.stored_protocol import tasks_of
from yoked.analysis.data.table_files import TABLES
from yoked.core.columns import Column
from yoked.engine.steps.form import FAILED_CHECKS
from yoked.storage.folder import Info, displaced_name

_NAMING_KEYS = ("fields", "factors")
_NAMING_VALUES = ("name", "scale", "target")


def new_names(info: Info) -> dict[str, str]:
    """By the name that the session stored."""
    taken = [name for table in TABLES for name in info.displaced(table)]
    factors = (name for task in tasks_of(info.protocol).values() for name in task.get("factors", ()))
    users = (*info.protocol.get("fields", ()), *factors, *(column.name for column in answer_columns(info.protocol)))
    if FAILED_CHECKS in users and has_checks(info.protocol):
        taken.append(FAILED_CHECKS)
    return {displaced_name(name): name for name in taken} | {name: f"own_{name}" for name in taken}


def renamed_columns(columns: Sequence[Column], names: dict[str, str]) -> tuple[Column, ...]:
    return tuple(replace(column, name=names.get(column.name, column.name)) for column in columns)


def renamed_record(info: Info, names: dict[str, str]) -> Info:
    fields = {names.get(name, name): value for name, value in info.participant.fields.items()}
    changes = {
        "protocol": _renamed_protocol(info.protocol, names),
        "columns": {table: renamed_columns(columns, names) for table, columns in info.columns.items()},
        "participant": info.participant.model_copy(update={"fields": fields}),
    }
    return info.model_copy(update=changes)


def _renamed_protocol(node: Any, names: dict[str, str], key: str = "") -> Any:
    if isinstance(node, list):
        return [_renamed_protocol(child, names) for child in node]
    if isinstance(node, dict):
        own_names: Collection[str] = names if key in _NAMING_KEYS else ()
        return {names[k] if k in own_names else k: _renamed_protocol(child, names, k) for k, child in node.items()}
    return names.get(node, node) if key in _NAMING_VALUES else node
