"""Reads a protocol as a session stored it. It stays plain data, so that an analysis needs no plugin."""

from collections.abc import Collection, Iterator, Mapping
from itertools import dropwhile
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from pydantic import ValidationError

from yoked.engine.protocol.materials import CONTENT_KEYS
from yoked.engine.scales import Scale

StoredProtocol = Mapping[str, Any]
"""Empty for data that Yoked did not run."""
_MATERIALS = CONTENT_KEYS | {"shapes"}
"""A shape's size or angle makes another picture, though it may well be a factor too."""


class StoredStep(NamedTuple):
    kind: str
    keys: Mapping[str, Any]

    @property
    def prefix(self) -> str:
        """Of its columns."""
        return f"{self.keys['name']}_" if self.keys.get("name") else ""

    @property
    def is_response(self) -> bool:
        """The later three always store a `target`, which tells them from a user's own kinds of their names."""
        return self.kind == "choice" or (
            self.kind in ("number", "angle", "text") and {"target", "parts"} <= {*self.keys}
        )

    @property
    def is_unscored(self) -> bool:
        """A response for which no answer is right."""
        takes_the_stimulus_options = self.kind == "choice" and not self.keys.get("options")
        return self.is_response and not self.keys.get("target") and not takes_the_stimulus_options

    @property
    def subject(self) -> object:
        """Equal for two responses that answer one question: the column of its right answer, or else its options."""
        if self.is_unscored:
            return frozenset(self.keys.get("options") or ())
        return self.keys.get("target") or "correct_response"

    @property
    def sampled_answer(self) -> str | None:
        """`same` or `new`, if it draws a further stimulus."""
        return self.keys.get("answer") if self.kind == "sample" and "times" in self.keys else None


def tasks_of(protocol: StoredProtocol) -> Mapping[str, Mapping[str, Any]]:
    return protocol.get("tasks") or {}


def factors_of(protocol: StoredProtocol, task: str) -> list[str]:
    """The columns that the task varies on purpose: its factors, and those of its conditions that count as such."""
    keys = tasks_of(protocol).get(task, {})
    columns = (keys.get("conditions") or {}).get("factors") or ()
    onsets = [(block.get("clock") or {}).get("onsets_s") for block in blocks_of(protocol)] if columns else []
    return [*keys.get("factors", ()), *(name for name in columns if f"{{{name}}}" not in onsets)]


def own_columns_of(protocol: StoredProtocol, task: str) -> list[str]:
    """All that the protocol names: also the materials of its conditions, such as a word or a key, and its draws."""
    keys = tasks_of(protocol).get(task, {})
    rows = (keys.get("conditions") or {}).get("rows") or [{}]
    return [*keys.get("factors", ()), *rows[0], *keys.get("draws", ())]


def material_columns_of(protocol: StoredProtocol, task: str) -> list[str]:
    """Those that make the words and pictures of a task whose table is its only stimulus. A time or a place does not."""
    keys = tasks_of(protocol).get(task, {})
    if not keys.get("conditions") or keys.get("draws") or keys["stimulus"]["kind"] != "none":
        return []
    shown = str([step.keys.get(key) for step in steps_of(protocol, task) for key in _MATERIALS])
    paths = {name: factor.get("set", ()) for name, factor in keys.get("factors", {}).items()}
    setting = {name for name, own in paths.items() if any(_MATERIALS & {*path.split(".")} for path in own)}
    return sorted(name for name in own_columns_of(protocol, task) if f"{{{name}}}" in shown or name in setting)


def steps_of(protocol: StoredProtocol, task: str) -> list[StoredStep]:
    entries = tasks_of(protocol).get(task, {}).get("steps", ())
    return [StoredStep(kind, keys) for entry in entries for kind, keys in entry.items()]


def unnamed_step(protocol: StoredProtocol, task: str, kind: str) -> Mapping[str, Any] | None:
    """The keys of the step that fills this kind's own columns."""
    return next((step.keys for step in steps_of(protocol, task) if step.kind == kind and not step.prefix), None)


def response_step(protocol: StoredProtocol, task: str) -> StoredStep | None:
    """The step that fills `response`, unless the task takes none."""
    steps = [step for step in steps_of(protocol, task) if step.is_response and not step.prefix]
    return min(steps, key=lambda step: step.kind != "choice", default=None)


def asides_of(protocol: StoredProtocol, task: str) -> list[StoredStep]:
    """The questions with no right answer, such as "Why?", that follow a response which has one."""
    responses = (step for step in steps_of(protocol, task) if step.is_response)
    from_first_scored = dropwhile(lambda step: step.is_unscored, responses)
    return [step for step in from_first_scored if step.is_unscored]


def rated_choice(protocol: StoredProtocol, task: str, by: str = "confidence") -> str:
    """The prefix of the columns of the choice that a step with no name is about: the latest before it, but no aside."""
    prefix, asides = "", asides_of(protocol, task)
    for step in steps_of(protocol, task):
        if step.kind == by and not step.prefix:
            return prefix
        if step.is_response and step not in asides:
            prefix = step.prefix
    return ""


def confidence_scale(protocol: StoredProtocol, task: str) -> Scale | None:
    """The scale of the column `confidence`, before any factor changes it."""
    with_choice = (unnamed_step(protocol, task, "choice") or {}).get("confidence")
    if (keys := with_choice or unnamed_step(protocol, task, "confidence")) is None:
        return None
    try:
        return Scale.model_validate({key: keys[key] for key in Scale.model_fields if key in keys})
    except ValidationError:
        return None


def blocks_of(protocol: StoredProtocol) -> list[Mapping[str, Any]]:
    return entries_of(protocol, "block")


def entries_of(protocol: StoredProtocol, kind: str) -> list[Mapping[str, Any]]:
    """The keys of each entry of this kind: of every group, however deep in the timeline."""

    def search(node: Any) -> Iterator[Mapping[str, Any]]:
        if isinstance(node, dict) and isinstance(node.get(kind), dict):
            yield node[kind]
        elif isinstance(node, dict | list):
            for child in node.values() if isinstance(node, dict) else node:
                yield from search(child)

    return list(search(protocol.get("timeline")))


def with_names(
    protocol: StoredProtocol, names: Mapping[str, str], *, keys_of: Collection[str], values_of: Collection[str]
) -> StoredProtocol:
    """With new names wherever old ones are the keys of one of `keys_of`, or the values of one of `values_of`."""

    def renamed(node: Any, key: str) -> Any:
        if isinstance(node, list):
            return [renamed(child, key) for child in node]
        if isinstance(node, dict):
            new_keys = names if key in keys_of else {}
            return {new_keys.get(name, name): renamed(child, name) for name, child in node.items()}
        return names.get(node, node) if key in values_of else node

    return dict(renamed(protocol, ""))


def spellings(file: str) -> set[str]:
    """The names by which an import may know an image: with or without its folder and its ending."""
    path = PurePosixPath(file.replace("\\", "/"))
    return {str(path), path.name, path.stem}


def listed_values(protocol: StoredProtocol, task: str, column: str) -> list[Any]:
    """Those that a factor or the conditions give a column, in their order."""
    keys = tasks_of(protocol).get(task, {})
    rows = (keys.get("conditions") or {}).get("rows") or ()
    return list(keys.get("factors", {}).get(column, {}).get("values") or dict.fromkeys(row.get(column) for row in rows))
