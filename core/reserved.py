"""The names that users cannot take. For any other, a user's kind, field or column wins over a built-in."""

import functools
import json
from importlib.resources import files


@functools.cache
def _reserved() -> dict[str, frozenset[str]]:
    lists = json.loads(files(__package__).joinpath("reserved.json").read_text(encoding="utf-8"))
    return {what: frozenset(names.split()) for what, names in lists.items()}


def is_reserved(what: str, name: str) -> bool:
    """Whether release 0.1.0 already refused this `member`, `column` or name of a kind. The list never grows."""
    return name in _reserved().get(what, ())
