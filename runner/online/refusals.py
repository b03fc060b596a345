"""Why the server turns a request down, and the limits that it keeps."""

import time
from enum import StrEnum

MAX_BODY_BYTES = 256_000
MAX_BODY_S = 20
MAX_OPEN_SESSIONS = 1000
REQUESTS_PER_S, REQUESTS_AT_ONCE = 50, 200
"""Of one session."""
ARRIVALS_PER_S, ARRIVALS_AT_ONCE = 5, 500


class Reason(StrEnum):
    """The page looks up its own words for each."""

    MALFORMED = "malformed"
    TOO_LARGE = "too_large"
    TOO_FAST = "too_fast"
    TAKEN = "taken"
    """The id has a session, but this is not its token."""
    FINISHED = "finished"
    DAMAGED = "damaged"
    FULL = "full"
    ELSEWHERE = "elsewhere"
    """A newer tab has the session."""
    BUSY = "busy"
    FAILED = "failed"


class Refused(Exception):
    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


class Allowance:
    """So many events a second, after a burst."""

    def __init__(self, per_s: float, at_once: float) -> None:
        self._per_s, self._most = per_s, at_once
        self._left, self._at = at_once, time.monotonic()

    def take(self) -> None:
        now = time.monotonic()
        self._left = min(self._left + (now - self._at) * self._per_s, self._most)
        self._at = now
        if self._left < 1:
            raise Refused(Reason.TOO_FAST)
        self._left -= 1
