"""What the sessions of one hosted model share: a pace that backs off under rate limits, and a client."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import AsyncIterator, Collection
from typing import Any, NoReturn

from yoked.adapters.hosted.faults import Extra
from yoked.core.errors import YokedError


class Pace:
    """Bounds a model's requests in flight, whatever their options.

    A rate limit halves the bound, and successes raise it again.
    """

    def __init__(self, most: int) -> None:
        self._most, self._limit = most, float(most)
        self._active = 0
        self._open_at = 0.0
        self._line: deque[asyncio.Future[None]] = deque()
        self.successes = 0

    @contextlib.asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """First come, first served. Leaving it never waits, so no cancellation can part a caller from its reply."""
        self._line.append(turn := asyncio.get_running_loop().create_future())
        self._let_in()
        try:
            await turn
            while (pause := self._open_at - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            yield
        finally:
            if not turn.cancelled():
                self._active -= 1
                self._let_in()

    def _let_in(self) -> None:
        while self._line and self._active < int(self._limit):
            if not (turn := self._line.popleft()).cancelled():
                self._active += 1
                turn.set_result(None)

    def succeeded(self) -> None:
        self.successes += 1
        self._limit = min(self._limit + 1 / self._limit**0.5, self._most)

    def slow_down(self, wait_s: float) -> None:
        now = time.monotonic()
        if now >= self._open_at:  # requests that were in flight together count as one warning
            self._limit = max(min(self._limit, self._active) / 2, 1)
        self._open_at = max(self._open_at, now + wait_s)


class RateLimiter:
    """For the sessions that reach a model with the same options. What one option makes a server refuse stays here."""

    def __init__(self, pace: Pace, *, first_alone: bool = False) -> None:
        """With `first_alone`, one request at a time is sent until a reply has shown what they cost."""
        self.pace, self._goes_alone, self._alone = pace, first_alone, asyncio.Lock()
        self.dearest_usd = 0.0
        self._failure: YokedError | None = None
        self.refused: frozenset[Extra] = frozenset()
        self.client: Any = None
        self._http: Any = None

    def fail(self, error: YokedError) -> NoReturn:
        """Stop this session, and each other one with its options at its next request."""
        self._failure = error
        raise error from None

    def check(self) -> None:
        if self._failure:
            raise type(self._failure)(str(self._failure))

    def http(self, unsent_headers: Collection[tuple[str, str]]) -> Any:
        from yoked.adapters.hosted.http_client import HttpClient

        self._http = self._http or HttpClient(unsent_headers)
        return self._http

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()

    @contextlib.asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        if self._goes_alone:
            async with self._alone:
                if self._goes_alone:
                    async with self.pace.slot():
                        yield
                    return
        async with self.pace.slot():
            yield

    def succeeded(self, cost_usd: float) -> None:
        self._goes_alone = False
        self.dearest_usd = max(self.dearest_usd, cost_usd)
        self.pace.succeeded()
