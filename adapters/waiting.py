"""A model whose sessions wait for their replies together, in one event loop."""

from abc import abstractmethod
from collections.abc import Callable

from yoked.adapters.chat import ChatAdapter
from yoked.adapters.hosted.rate_limiter import RateLimiter
from yoked.engine.replies import Reply
from yoked.engine.turn import Turn


class WaitingAdapter(ChatAdapter):
    @abstractmethod
    async def respond(self, turn: Turn, limiter: RateLimiter, permit: Callable[[], None]) -> Reply:
        """`permit` raises if no further request may start."""
