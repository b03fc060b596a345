"""The JSON Schema of a protocol."""

from typing import Any

from yoked.core.registry import json_schema
from yoked.engine.protocol.definition import Protocol
from yoked.protocols import loader


def schema() -> dict[str, Any]:
    """Give the JSON Schema of a protocol file, from which an editor can complete keys.

    Returns
    -------
    dict
        The schema, with every kind that is defined now.
    """
    whole = json_schema(Protocol)
    definitions = whole.pop("$defs")
    # Beside `like`, every key is a path into the built-in, which no schema can follow.
    derived = {"properties": {"like": {"enum": list(loader.built_ins())}}, "required": ["like", "name"]}
    return {"if": {"required": ["like"]}, "then": derived, "else": whole, "$defs": definitions}
