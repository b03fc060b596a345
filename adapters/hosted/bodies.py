"""Reading a server's JSON, in which any level may be null, missing or of another type."""

import heapq
import math
from collections.abc import Collection
from typing import Any

from yoked.adapters.dialogue import Ending
from yoked.engine.replies import Token

MAX_BODY_BYTES = 100_000_000
MAX_ALTERNATIVES = 100
"""Of one token. No request asks for more than 20."""


def dig(body: Any, *path: str | int) -> Any:
    for step in path:
        try:
            body = None if isinstance(body, str) else body[step]
        except (KeyError, IndexError, TypeError):
            return None
    return body


def entries(body: Any, *path: str | int) -> list[Any]:
    found = dig(body, *path)
    return found if isinstance(found, list) else []


def text(body: Any, *path: str | int) -> str:
    """A string, with any half of a surrogate pair written out, since no file could hold it."""
    found = dig(body, *path)
    return found.encode("utf-8", "backslashreplace").decode() if isinstance(found, str) else ""


def count(body: Any, *path: str | int) -> int:
    found = dig(body, *path)
    return int(found) if isinstance(found, int | float) and 0 <= found < 10**12 else 0


def ending_of(finish: str, normal: Collection[str], said: str) -> Ending:
    """Only a normal stop is finished. With neither a text nor a reason, there is nothing that was cut off."""
    return "done" if finish in normal or not (finish or said) else "truncated"


def token(chosen: Any, alternatives: list[Any], key: str) -> Token:
    def logprob(entry: Any) -> float | None:
        found = dig(entry, key)
        return float(found) if isinstance(found, int | float) and abs(found) < 1e300 and math.isfinite(found) else None

    listed = ((text(entry, "token"), logprob(entry)) for entry in alternatives)
    scored = [(piece, value) for piece, value in listed if piece and value is not None]
    if len(scored) > MAX_ALTERNATIVES:
        scored = heapq.nlargest(MAX_ALTERNATIVES, scored, key=lambda entry: entry[1])
    return Token(text=text(chosen, "token"), logprob=logprob(chosen), alternatives=tuple(scored))
