"""Noticing from a server's own count of prompt tokens that it has cut the history, as Ollama does without an error."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from yoked.adapters.conversation import Message, images_in, settled_count
from yoked.engine.turn import trial_or_step_of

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
    place: str
    last_whole: str | None
    """The place of the request that it was held against, which its own growth shows to have been read whole."""


@dataclass(frozen=True)
class Cut:
    sign: str
    """What shows that the server read less than it was sent."""
    since: str | None
    """The first trial or block step that may have suffered, if any did before this request."""


class HistoryCheck:
    """No tokenizer is needed: a word takes at least one token, and at most one for each byte.

    A request is held against an earlier one at the same place in a trial, with images of the same sizes. Only the
    messages since then are counted, so the work does not grow with the history.
    """

    def __init__(self) -> None:
        self._earlier: dict[object, _Counted] = {}
        self._first_count: int | None = None
        self._has_grown = False
        self._resumed_after: str | None = None

    def recall(self, place: str, tokens: int) -> None:
        """Take up a request from before a resume. It may have gone to another server, so none is held against it."""
        self._count(tokens)
        self._resumed_after = place

    def _count(self, tokens: int) -> None:
        self._first_count = self._first_count or tokens
        self._has_grown |= tokens > self._first_count

    def cut(self, place: str, messages: Sequence[Message], tokens: int) -> Cut | None:
        self._count(tokens)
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
        # Some proxies report one made-up number for every request.
        if fault and (self._has_grown or tokens >= _SMALLEST_CONTEXT):
            return Cut(fault, self._first_in_doubt(earlier))
        last_settled = messages[max(settled - 2, 0) : settled]
        last_whole = earlier.place if earlier else self._resumed_after
        self._earlier[key] = _Counted(settled, last_settled, _words(unsettled), tokens, place, last_whole)
        return None

    def _first_in_doubt(self, earlier: _Counted | None) -> str | None:
        """A request that has lost only a little still passes, and so may the rest of the trial before it."""
        if (passed := earlier or next(iter(self._earlier.values()), None)) is None:
            return None
        return trial_or_step_of(passed.last_whole or passed.place).partition(" retry ")[0]


def _words(messages: Sequence[Message]) -> Counter[str]:
    words = Counter(_FRAME * len(messages))
    for message in messages:
        words.update(word for part in message.parts if isinstance(part, str) for word in part.split())
    return words
