"""Noticing from a server's own count of prompt tokens that it has cut the history, as Ollama does without an error."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from yoked.adapters.conversation import Message, images_in, settled_count

_TELLING_GROWTH = 20
_SMALLEST_CONTEXT = 2000
_FRAME = ("<start>", "<end>")
"""A chat template spends at least two tokens on each message."""


@dataclass(frozen=True)
class _Counted:
    """An earlier request: where its settled history ended, the words after that, and the server's count."""

    settled: int
    last_settled: Sequence[Message]
    words: Counter[str]
    tokens: int


class HistoryCheck:
    """No tokenizer is needed: a word takes at least one token, and at most one for each byte.

    A request is held against an earlier one at the same place in a trial, with images of the same sizes. Only the
    messages since then are counted, so the work does not grow with the history.
    """

    def __init__(self) -> None:
        self._earlier: dict[object, _Counted] = {}
        self._first_count: int | None = None
        self._has_grown = False

    def count(self, tokens: int) -> None:
        self._first_count = self._first_count or tokens
        self._has_grown |= tokens > self._first_count

    def fault(self, place: str, messages: Sequence[Message], tokens: int) -> str | None:
        """What shows that the server read less than `messages`, if anything does."""
        self.count(tokens)
        settled = settled_count(messages)
        unsettled = messages[settled:]
        key = (place.partition("/")[2], len(unsettled), *(image.size for image in images_in(unsettled)))
        earlier, fault = self._earlier.get(key), None
        if earlier and messages[max(earlier.settled - 2, 0) : earlier.settled] == earlier.last_settled:
            words = _words(messages[earlier.settled :])
            lost = sum(len(word.encode()) + 1 for word in (earlier.words - words).elements())
            grown = (words - earlier.words).total() - lost
            if grown < _TELLING_GROWTH:
                return None
            if tokens - earlier.tokens < grown / 2:
                fault = f"the history grew by {grown:,} words, but its count went from {earlier.tokens:,} to {tokens:,}"
        elif not earlier and len(self._earlier) < 10 and tokens < 0.75 * (sent := _words(messages).total()):
            fault = f"it was sent {sent:,} words, but counts {tokens:,}"
        self._earlier[key] = _Counted(settled, messages[max(settled - 2, 0) : settled], _words(unsettled), tokens)
        # Some proxies report one made-up number for every request.
        return fault if self._has_grown or tokens >= _SMALLEST_CONTEXT else None


def _words(messages: Sequence[Message]) -> Counter[str]:
    words = Counter(_FRAME * len(messages))
    for message in messages:
        words.update(word for part in message.parts if isinstance(part, str) for word in part.split())
    return words
