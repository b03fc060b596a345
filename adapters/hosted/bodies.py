"""Reading a server's JSON, in which any level may be null, missing or of another type."""

import heapq
from collections.abc import Collection
from typing import Any

from yoked.adapters.dialogue import Ending
from yoked.engine.replies import Token

MAX_BODY_BYTES = 100_000_000
MAX_ALTERNATIVES = 100
"""Of one token. No request asks for more than 20."""
_MALFORMED = (
    "schema_enforcement_failed", "MALFORMED_RESPONSE", "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS", "MISSING_THOUGHT_SIGNATURE",
)  # fmt: skip
"""The first is Anthropic's, and the rest Google's."""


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


def known_count(body: Any, *path: str | int) -> int | None:
    found = dig(body, *path)
    return int(found) if isinstance(found, int | float) and 0 <= found < 10**12 else None


def count(body: Any, *path: str | int) -> int:
    return known_count(body, *path) or 0


def ending_of(finish: str, normal: Collection[str], said: str) -> Ending:
    """Only a normal stop is finished. With neither a text nor a reason, there is nothing that was cut off."""
    if finish in _MALFORMED:
        return "malformed"
    return "done" if finish in normal or not (finish or said) else "truncated"


def token(chosen: Any, alternatives: list[Any], key: str) -> Token:
    def logprob(entry: Any) -> float | None:
        found = dig(entry, key)
        return float(found) if isinstance(found, int | float) and abs(found) < 1e300 else None

    listed = ((text(entry, "token"), logprob(entry)) for entry in alternatives)
    scored = [(piece, value) for piece, value in listed if piece and value is not None]
    if len(scored) > MAX_ALTERNATIVES:
        scored = heapq.nlargest(MAX_ALTERNATIVES, scored, key=lambda entry: entry[1])
    return Token(text=text(chosen, "token"), logprob=logprob(chosen), alternatives=tuple(scored))
