"""What the sessions of one hosted model share: a client, and a pace that backs off under rate limits."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Collection
from typing import Any, NoReturn

from yoked.adapters.hosted.faults import Extra
from yoked.core.errors import YokedError


class RateLimiter:
    """Bounds the requests in flight. A rate limit halves the bound, and successes raise it again."""

    def __init__(self, most: int, *, first_alone: bool = False) -> None:
        """With `first_alone`, one request at a time is sent until a reply has shown what they cost."""
        self._most, self._first_alone = most, first_alone
        self._limit = 1.0 if first_alone else float(most)
        self.dearest_usd = 0.0
        self._active = 0
        self._open_at = 0.0
        self._freed = asyncio.Condition()
        self.successes = 0
        self._failure: YokedError | None = None
        self.refused: frozenset[Extra] = frozenset()
        self.client: Any = None
        self._http: Any = None

    def fail(self, error: YokedError) -> NoReturn:
        """Stop this session, and each other session of the model at its next request."""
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
        async with self._freed:
            await self._freed.wait_for(lambda: self._active < int(self._limit))
            self._active += 1
        try:
            while (pause := self._open_at - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            yield
        finally:
            self._active -= 1
            async with self._freed:
                self._freed.notify(max(int(self._limit) - self._active, 0))

    def succeeded(self, cost_usd: float) -> None:
        if self._first_alone and not self.successes:
            self._limit = self._most
        self.successes += 1
        self.dearest_usd = max(self.dearest_usd, cost_usd)
        self._limit = min(self._limit + 1 / self._limit**0.5, self._most)

    def slow_down(self, wait_s: float) -> None:
        now = time.monotonic()
        if now >= self._open_at:  # requests that were in flight together count as one warning
            self._limit = max(min(self._limit, self._active) / 2, 1)
        self._open_at = max(self._open_at, now + wait_s)
