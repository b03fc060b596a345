"""What an adapter and the HTTP client tell each other about one request, past the SDK that lies between them."""

import secrets
from contextvars import ContextVar
from dataclasses import dataclass

HISTORY = f"history-{secrets.token_hex(16)}"
"""Stands in a body's list of messages for the earlier ones. An SDK would encode them all anew for each request."""


@dataclass
class Exchange:
    history: bytes = b""
    """The JSON of the messages that `HISTORY` stands for, with commas between them."""
    latency_s: float = 0
    """From sending the request to having the whole response, without the SDK's own work before and after."""
    reached_server: bool = False


current_exchange: ContextVar[Exchange] = ContextVar("current_exchange")
