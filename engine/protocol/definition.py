"""The protocol: everything that a session does, as data."""

import math
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, model_validator

from yoked.core.errors import Problem, no_such
from yoked.engine.protocol.blocks import Block
from yoked.engine.protocol.outline import MAX_TASKS, Outline
from yoked.engine.protocol.task import Task
from yoked.engine.protocol.validation import check
from yoked.engine.protocol.variation import MAX_COMBINATIONS

MAX_WRITTEN_OUT = 30_000


class Protocol(Outline):
    """An experiment, with its keys as attributes. `yoked.load` reads one, and names any fault in plain words.

    `Protocol(**keys)` builds one too, and raises pydantic's `ValidationError`.

    Parameters
    ----------
    **keys
        The top-level keys of a protocol file, which the reference lists.
    """

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        if not isinstance(super().expand(data, folder), dict):
            return data
        size = _written_out(data.get("timeline"))
        if isinstance(tasks := data.get("tasks"), dict):
            if len(tasks) > MAX_TASKS:
                raise Problem(f"found {len(tasks):,} tasks; the limit is {MAX_TASKS}", "tasks")
            data = {**data, "tasks": {name: _inherit(tasks, (name,)) for name in tasks}}
            size += sum(map(_crossed_steps, data["tasks"].values()))
        if size > MAX_WRITTEN_OUT:
            raise Problem(
                f"with `like`, `factors` and `vary` written out, there are {size:,} blocks and steps; "
                f"the limit is {MAX_WRITTEN_OUT:,}"
            )
        return data

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        check(self)
        if "balance" not in self.model_fields_set and any(
            self.told(block) for _, block in self.blocks() if not block.practice
        ):
            self.__dict__["balance"] = "none"  # still a default, so not among the fields that were set
        return self

    def __repr__(self) -> str:
        return f"<Protocol {self.name}: tasks {', '.join(self.tasks)}>"


def _keys(node: Any) -> dict[str, Any]:
    return dict(node) if isinstance(node, dict | BaseModel) else {}


def _length(node: Any) -> int:
    return len(node) if isinstance(node, dict | list | tuple) else 0


def _crossed_steps(task: Any) -> int:
    """Counted before validation, which would make them all. Too many combinations have a message of their own."""
    count = math.prod(
        _length(_keys(factor).get("values")) or 1 for factor in _keys(_keys(task).get("factors")).values()
    )
    return _length(_keys(task).get("steps")) * (count if 1 <= count <= MAX_COMBINATIONS else 1)


def _written_out(node: Any) -> int:
    """The blocks in a timeline that is not yet validated, and the steps before and after them."""
    if isinstance(node, list | tuple):
        return sum(map(_written_out, node))
    keys = {"block": node} if isinstance(node, Block) else _keys(node)
    if not (block := _keys(keys.get("block"))):
        return sum(map(_written_out, keys.values()))
    vary = _keys(keys.get("vary"))
    count = math.prod(map(_length, vary.values()))
    choices = (vary[key] if _length(vary.get(key)) else [block.get(key)] for key in ("before", "after"))
    return (count if 1 <= count <= 1000 else 1) * (1 + sum(max(map(_length, steps)) for steps in choices))


def _inherit(tasks: dict[str, Any], chain: tuple[str, ...]) -> Any:
    """Resolve `like` for the last task of `chain`."""
    task = tasks[chain[-1]]
    if not isinstance(task, dict) or not isinstance(like := task.get("like"), str):
        return task
    if like not in tasks:
        raise Problem(no_such("task", like, tasks), "tasks", chain[-1], "like")
    if like in chain:
        cycle = " → ".join((*chain[chain.index(like) :], like))
        raise Problem(f"these tasks start from each other in a cycle: {cycle}", "tasks", chain[-1], "like")
    parent = _inherit(tasks, (*chain, like))
    if not isinstance(parent, dict | Task):
        return parent
    merged = {**dict(parent), **task}
    own, inherited = task.get("stimulus"), dict(parent).get("stimulus")
    if isinstance(own, dict) and "kind" not in own and isinstance(inherited, dict):
        merged["stimulus"] = {**inherited, **own}
    return merged
