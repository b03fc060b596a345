"""Loading and checking protocols."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from yoked.engine.columns import trial_columns
from yoked.engine.folder import INFO, is_session, read_info
from yoked.engine.plan import Design
from yoked.engine.protocol import Protocol
from yoked.engine.risks import warnings
from yoked.engine.timeline import Timeline
from yoked.messages import Printed
from yoked.protocols import loader
from yoked.protocols.document import Document
from yoked.protocols.loader import Overrides, Source
from yoked.stimuli.errors import InputError
from yoked.stimuli.image_files import ImageFile
from yoked.stimuli.kinds import is_current, json_schema
from yoked.stimuli.spec import find_all

PathLike = str | os.PathLike[str]
ProtocolLike = Protocol | Source


def _load(source: ProtocolLike, overrides: Overrides) -> tuple[Protocol, Document]:
    if not isinstance(source, Protocol | str | os.PathLike | Mapping):
        allowed = "a Protocol, a mapping, a file, a built-in name or a session"
        raise InputError(f"protocol: found a {type(source).__name__}; allowed is {allowed}")
    if isinstance(source, Protocol):
        document = Document(source.name, source.model_dump(mode="json"))
        # A session always runs a kind's latest definition, so a preview and a check must too.
        if not overrides and all(map(is_current, source.own_kinds())):
            return source, document
        images = {image.sha256: image for image in find_all(source, ImageFile)}
        document.data = _with_images(_with_like(document.data), images)
        folder = Path()
    elif not isinstance(source, Mapping) and is_session(Path(source)):
        folder = Path(source)
        document = Document(str(folder / INFO), _with_like(read_info(folder).protocol))
    else:
        document, folder = loader.read(source)
        if "stimulus" in document.data and "tasks" not in document.data:
            raise InputError(
                f"{document.name}: this specifies a stimulus set, not a protocol. `yoked stimuli` draws it."
            )
    return loader.validate(Protocol, document, folder, overrides), document


def _with_like(data: dict[str, Any]) -> dict[str, Any]:
    """Undo what `like` filled in, so that a change to a task reaches those that start from it, as in the file."""
    tasks = data.get("tasks", {})

    def own(task: dict[str, Any]) -> dict[str, Any]:
        parent = tasks.get(task.get("like"), {})
        return {key: value for key, value in task.items() if key == "like" or key not in parent or parent[key] != value}

    return {**data, "tasks": {name: own(task) for name, task in tasks.items()}}


def _with_images(node: Any, images: dict[str, ImageFile]) -> Any:
    """Put back the images that a dump names, since only they know where their files lie."""
    if isinstance(node, list):
        return [_with_images(child, images) for child in node]
    if not isinstance(node, dict):
        return node
    if node.keys() == ImageFile.model_fields.keys():
        return images.get(node["sha256"], node)
    return {key: _with_images(child, images) for key, child in node.items()}


def load(protocol: ProtocolLike, *, set: Overrides = ()) -> Protocol:
    """Read a protocol from a file, a built-in name, a session folder or a mapping.

    `set` changes keys by their path: `{"tasks.dots.level": 40}`.
    """
    return _load(protocol, set)[0]


@dataclass(frozen=True)
class Check(Printed):
    """A protocol that is valid, and what is worth knowing about it."""

    protocol: Protocol
    """As it was loaded."""
    trials: dict[str | None, int]
    """By group, with no repeats for a missed criterion."""
    columns: tuple[str, ...]
    """Those of trials.csv."""
    warnings: tuple[str, ...]
    """Each with its file, line and key."""

    def __str__(self) -> str:
        counts = ", ".join(
            f"{count:,} trials" + (f" in {group}" if group else "") for group, count in self.trials.items()
        )
        verdict = f"{self.protocol.name} is valid: {counts}; {len(self.columns)} columns."
        return "\n".join([*(f"warning: {text}" for text in self.warnings), verdict])


def check(protocol: ProtocolLike, *, set: Overrides = ()) -> Check:
    """Validate a protocol, and warn of risky designs. A fault raises `InputError`."""
    loaded, document = _load(protocol, set)
    groups: tuple[str | None, ...] = loaded.groups or (None,)
    return Check(
        loaded,
        {group: Timeline(loaded, Design(seed=0, group=group)).total for group in groups},
        tuple(column.name for column in trial_columns(loaded)),
        tuple(dict.fromkeys(document.report(path, message) for path, message in warnings(loaded))),
    )


def list_protocols() -> dict[str, str]:
    """The built-in protocols' names and descriptions."""
    return descriptions("")


def descriptions(shelf: str) -> dict[str, str]:
    return {name: loader.read(path)[0].data["description"] for name, path in loader.built_ins(shelf).items()}


def schema() -> dict[str, Any]:
    """The JSON Schema of a protocol file, for an editor."""
    whole = json_schema(Protocol)
    definitions = whole.pop("$defs")
    # Beside `like`, every key is a path into the built-in, which no schema can follow.
    derived = {"properties": {"like": {"enum": list(loader.built_ins())}}, "required": ["like", "name"]}
    return {"if": {"required": ["like"]}, "then": derived, "else": whole, "$defs": definitions}
