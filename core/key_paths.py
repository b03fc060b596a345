"""Setting one value in a nested document by its dotted path, for `--set` and for factors."""

from typing import Any

from pydantic import BaseModel

from yoked.core.errors import KeyPath, Problem, no_such, quote
from yoked.core.registry import Kind, kinds_of

MAX_DEPTH = 32


def set_path(document: Any, path: str, value: Any) -> tuple[Any, KeyPath]:
    """A copy of `document` with `value` at `path`, and that path in full.

    In a list, a part is a position from 0, or the kind or `name` of exactly one entry. `*` stands for every key of a
    mapping, and a name after it for every entry of that name.
    """
    parts = path.split(".")
    if not all(parts) or len(parts) > MAX_DEPTH:
        raise Problem(f"{quote(path)} is not a path such as tasks.dots.level")
    return _set(document, parts, value)


def _set(node: Any, parts: list[str], value: Any, every: bool = False) -> tuple[Any, KeyPath]:
    if not parts:
        return value, ()
    if isinstance(node, BaseModel):
        node = {**({"kind": node.kind} if isinstance(node, Kind) else {}), **fields_of(node)}
    if isinstance(node, list | tuple):
        entries = [_keyed(entry) for entry in node]
        changed = list(node)
        for index, rest in _find(entries, parts, every):
            changed[index], below = _set(entries[index] if rest else None, rest, value, every)
        return changed, (index, *below)
    if parts[0] == "*":
        if not isinstance(node, dict) or not node:
            raise Problem("* stands for every key of a mapping, but there is none here")
        return {key: _set(child, parts[1:], value, True)[0] for key, child in node.items()}, ()
    if node is not None and not isinstance(node, dict):
        raise Problem(f"{quote(node)} is a single value, so it has no key {quote(parts[0])}")
    node = node or {}
    child, below = _set(node.get(parts[0]), parts[1:], value, every)
    return {**node, parts[0]: child}, (parts[0], *below)


def fields_of(model: BaseModel) -> dict[str, Any]:
    """`dict(model)` would also take its cached properties, and fail on a field called `keys`."""
    return {key: getattr(model, key) for key in type(model).model_fields}


def _keyed(entry: Any) -> Any:
    if isinstance(entry, Kind):
        return {entry.kind: fields_of(entry)}
    return {entry: None} if isinstance(entry, str) and entry.isidentifier() else entry


def _find(entries: list[Any], parts: list[str], every: bool) -> list[tuple[int, list[str]]]:
    head, rest = parts[0], parts[1:]
    if head.isdecimal() and len(head) < 10:
        if int(head) >= len(entries):
            raise Problem(f"there is no entry {head}; the list has entries 0 to {len(entries) - 1}")
        entry = entries[int(head)]
        kind = next(iter(entry), None) if isinstance(entry, dict) and len(entry) == 1 else None
        implied = rest and rest[0] != kind and kind in kinds_of("step", "block step", "timeline entry")
        return [(int(head), [str(kind), *rest] if implied else rest)]
    known: dict[str, list[tuple[int, str]]] = {}
    for index, entry in enumerate(entries):
        if isinstance(entry, dict) and len(entry) == 1:
            ((kind, parameters),) = entry.items()
            name = parameters.get("name") if isinstance(parameters, dict) else None
            known.setdefault(name if isinstance(name, str) else kind, []).append((index, kind))
    matches = known.get(head) or [match for found in known.values() for match in found if match[1] == head]
    if not matches:
        raise Problem(no_such("entry", head, [*known, *map(str, range(len(entries)))]))
    if len(matches) > 1 and not every:
        places = ", ".join(str(index) for index, _ in matches)
        raise Problem(f"{quote(head)} matches the entries {places}; give the position of one")
    return [(index, rest if rest[:1] == [kind] else [kind, *rest]) for index, kind in matches]
