"""`{name}` in the keys of a step or a stimulus, which stands for a column, a factor, a draw or the level."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic_core import to_jsonable_python

from yoked.core.errors import KeyPath, Problem, no_such
from yoked.core.key_paths import fields_of
from yoked.core.registry import Kind, is_built_in, kinds_of, load_plugins, written_keys
from yoked.core.spec import as_list
from yoked.engine.steps.base import BaseStep
from yoked.engine.steps.tally import PLACEHOLDERS

Values = Mapping[str, str | tuple[str, ...]]
"""What each name stands for in one trial."""
_NAME = re.compile(r"\{\{([^\W\d][\w-]*)\}\}|\{([^\W\d][\w-]*)\}")
_NEVER_FILLED = ("items", "name")
"""A stimulus's items are its own data, and the log's columns are the same in every trial."""


def texts_in(node: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(node, str):
        yield path, node
    elif isinstance(node, dict):
        for key, child in node.items():
            if key not in _NEVER_FILLED:
                yield from texts_in(str(key), (*path, key))
                yield from texts_in(child, (*path, key))
    elif isinstance(node, list | tuple):
        for index, child in enumerate(node):
            yield from texts_in(child, (*path, index))


def quoted_in(node: Any) -> Iterator[tuple[KeyPath, str]]:
    """Each name in braces, with its place. One in double braces comes as an empty name."""
    return ((path, found[2] or "") for path, text in texts_in(node) if "{" in text for found in _NAME.finditer(text))


def unknown_name(name: str, allowed: Collection[str], what: str = "column, factor or placeholder") -> str:
    return f"{no_such(what, name, allowed)} To show {{{name}}} itself, write {{{{{name}}}}}."


def fill_text(text: str, values: Values, later: Collection[str] = ()) -> str:
    """`later` are the names that are filled in as the trial plays, whose double braces must last until then."""

    def one(found: re.Match[str]) -> str:
        if found[1]:
            return found[0] if found[1] in later else found[0][1:-1]
        value = values.get(found[2], found[0])
        return value if isinstance(value, str) else " ".join(value)

    return _NAME.sub(one, text)


def fill_node(node: Any, values: Values, later: Collection[str] = ()) -> Any:
    """A key that is only a name takes its cell whole, which may be a list. With an empty cell, it is left out."""
    if isinstance(node, dict):
        kept = {key: child for key, child in node.items() if not _is_empty(child, values)}
        return {
            fill_text(str(key), values): child if key in _NEVER_FILLED else fill_node(child, values, later)
            for key, child in kept.items()
        }
    if isinstance(node, list | tuple):
        return [fill_node(child, values, later) for child in node if not _is_empty(child, values)]
    if not isinstance(node, str):
        return node
    whole = _whole(node, values)
    if isinstance(whole, tuple) and len(whole) != 1:
        return list(whole)
    if isinstance(whole, str) and whole.startswith("[") and whole.endswith("]"):
        return as_list(whole)
    return fill_text(node, values, later)


def _whole(node: Any, values: Values) -> str | tuple[str, ...] | None:
    return values.get(node[1:-1]) if isinstance(node, str) and node[:1] + node[-1:] == "{}" else None


def _is_empty(node: Any, values: Values) -> bool:
    return _whole(node, values) == ""


@dataclass(frozen=True)
class Template:
    """A step or a stimulus as it is written."""

    kind: type[Kind]
    keys: dict[str, Any]
    names: Collection[str]
    """All that its task can fill in."""

    @classmethod
    def of(cls, node: Any, family: str, names: Collection[str]) -> "Template | None":
        """None if it has nothing to fill in, or is so faulty that its own validation must say so."""
        name = keys = None
        if isinstance(node, Kind):
            name, keys = node.kind, fields_of(node) | written_keys(node)
        elif isinstance(node, dict) and family != "step":
            name, keys = node.get("kind"), {key: value for key, value in node.items() if key != "kind"}
        elif isinstance(node, dict) and len(node) == 1:
            ((name, keys),) = node.items()
        if isinstance(name, str) and name not in kinds_of(family):
            load_plugins()
        kind = kinds_of(family).get(name) if isinstance(name, str) else None
        if kind is None or not isinstance(keys, dict):
            return None
        template = cls(kind, keys, names)
        template._check_names()
        return template if template.written else None

    @property
    def _later(self) -> tuple[str, ...]:
        return (*PLACEHOLDERS, *self.kind.placeholders) if issubclass(self.kind, BaseStep) else ()

    def _check_names(self) -> None:
        """A user's kind may have braces of its own."""
        allowed = [*self.names, *self._later]
        for path, name in quoted_in(self.keys) if is_built_in(self.kind) else ():
            if name and name not in allowed:
                below = (self.kind.kind, *path) if issubclass(self.kind, BaseStep) else path
                raise Problem(unknown_name(name, allowed), *below)

    def uses(self) -> list[tuple[KeyPath, str]]:
        return [(path, name) for path, name in quoted_in(self.keys) if name in self.names]

    @cached_property
    def written(self) -> dict[str, Any]:
        """The keys that have something to fill in."""
        keys = {path[0] for path, name in quoted_in(self.keys) if not name or name in self.names}
        return {key: to_jsonable_python(value) for key, value in self.keys.items() if key in keys}

    def filled(self, values: Values) -> dict[str, Any]:
        """As a protocol would spell it."""
        keys = {key: node for key, node in self.keys.items() if key not in self.written}
        for key, node in ((key, self.keys[key]) for key in self.written):
            field = self.kind.model_fields.get(key)
            if key == "target" and _whole(node, values) is not None:
                keys[key] = node[1:-1]  # it names a column, with braces or without
            elif key == "each" and (whole := _whole(node, values)) is not None:
                keys[key] = whole  # even a list of one entry, or of none
            elif field and field.annotation is str and isinstance(node, str):
                keys[key] = fill_text(node, values, self._later)
            else:
                keys |= fill_node({key: node}, values, self._later)
        return {self.kind.kind: keys} if issubclass(self.kind, BaseStep) else {"kind": self.kind.kind, **keys}
