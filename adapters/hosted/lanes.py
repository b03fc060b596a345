"""The HTTP client under every SDK: one connection for each request in flight."""

from typing import Any

import httpx2


class Lanes(httpx2.AsyncClient):
    """A shared pool scans all its connections for each request, which at 256 took most of the CPU time."""

    def __init__(self) -> None:
        self._trust = httpx2.create_ssl_context()
        super().__init__(verify=self._trust)
        self._idle: list[httpx2.AsyncClient] = []

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        lane = self._idle.pop() if self._idle else httpx2.AsyncClient(verify=self._trust)
        try:
            return await lane.send(request, **{**options, "stream": False})
        finally:
            self._idle.append(lane)

    async def aclose(self) -> None:
        while self._idle:
            await self._idle.pop().aclose()
        await super().aclose()
