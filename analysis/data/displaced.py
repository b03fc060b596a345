"""Stored sessions in which a column of the user's had a built-in's name, so that Yoked's own is `yoked_NAME`.

They are read with Yoked's column as `NAME` and the user's as `own_NAME`, so that a name means one thing everywhere.
"""

from collections.abc import Sequence
from dataclasses import replace

from yoked.analysis.data.forms import answer_columns, has_checks
from yoked.analysis.data.stored_protocol import tasks_of, with_names
from yoked.analysis.data.table_files import TABLES
from yoked.core.columns import Column
from yoked.engine.steps.form import FAILED_CHECKS
from yoked.storage.folder import Info, displaced_name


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
    protocol = with_names(info.protocol, names, keys_of=("fields", "factors"), values_of=("name", "scale", "target"))
    changes = {
        "protocol": protocol,
        "columns": {table: renamed_columns(columns, names) for table, columns in info.columns.items()},
        "participant": info.participant.model_copy(update={"fields": fields}),
    }
    return info.model_copy(update=changes)
