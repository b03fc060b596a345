"""The options of every hosted model."""

import json
import re
from typing import Annotated, get_args
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, field_validator

from yoked.adapters.chat import FromJson, JsonObject, Level, ThinkingOptions
from yoked.adapters.hosted.prices import OwnPrice
from yoked.core.errors import Problem, quote
from yoked.core.spec import Name
from yoked.storage.withheld import variable_of

_YOKEDS_OWN = ("model", "messages", "input", "contents", "system", "systemInstruction", "instructions", "stream")
_SETS_THINKING = re.compile(
    r'("(?:(?:reasoning_)?effort|(?:enable_)?thinking|thinking_?(?:level|budget))"):', re.IGNORECASE
)
_SECRET = re.compile(r"auth|key|token|secret|password|cookie", re.IGNORECASE)


class HostedOptions(ThinkingOptions, OwnPrice):
    base_url: str | None = None
    """Another server that speaks the provider's API. `--base-url` sets it."""
    api_key_env: str | None = Field(None, max_length=100)
    """The environment variable that holds the key. Without it, a server that is not the provider's gets none."""
    service_tier: Name | None = None
    """Such as `flex` or `priority`. A request is priced by the tier that served it."""
    extra_body: JsonObject | None = None
    """JSON that is merged into each request, in the provider's own terms. No secret in it is recorded."""
    headers: Annotated[dict[str, str], FromJson] | None = None
    """HTTP headers, as JSON. No value is recorded, and `$NAME` is read from that environment variable."""
    timeout_s: float | None = Field(None, gt=0, le=86_400)
    """How long one request may take. By default an hour if the model may think, and else 300 s, or 900 on `flex`."""
    fault_retries: int = Field(10, ge=0, le=1000)
    """How often in a row a request is tried again after a passing fault, before the session stops."""
    fault_wait_s: float = Field(0.5, ge=0, le=60)
    """The first wait after a fault. It doubles each time, up to a minute."""
    context_tokens: int | None = Field(None, ge=1)
    """The model's context, if genai-prices does not know it."""
    max_images: int | None = Field(None, ge=0)
    """The most images in one request, if it is not the provider's usual limit."""
    check_history: bool = True
    """Stops the session if the server's count of prompt tokens shows that it has cut the history."""

    def check_one_way_to_think(self, *others: str) -> None:
        """`others` are the provider's own options for the same thing."""
        if self.thinking not in get_args(Level):
            return
        for other in others:
            if getattr(self, other) is not None:
                raise Problem(f"it cannot go with thinking={self.thinking}. Give one of the two", other)
        if key := _SETS_THINKING.search(json.dumps(self.extra_body)):
            raise Problem(f"its {key[1]} would override thinking={self.thinking}. Give one of the two", "extra_body")

    @field_validator("base_url")
    @classmethod
    def _holds_no_secret(cls, url: str | None) -> str | None:
        if url is not None:
            try:
                parts = urlsplit(url)
                valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
            except ValueError:
                valid = False
            if not valid or not url.isprintable() or " " in url:
                raise Problem("expected an address such as http://localhost:8000/v1")
            if "@" in parts.netloc or parts.query or parts.fragment:
                raise Problem("the address is saved with the session, so it may hold no password and no ?query")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_a_name(cls, name: str | None) -> str | None:
        if name is not None and not (name.isascii() and name.isidentifier() and name.isupper()):
            raise Problem("expected the name of an environment variable, such as MY_KEY, and not the key itself")
        return name

    @field_validator("extra_body")
    @classmethod
    def _leaves_the_conversation(cls, body: dict[str, JsonValue] | None) -> dict[str, JsonValue] | None:
        for key in _YOKEDS_OWN:
            if key in (body or {}):
                raise Problem(f"{quote(key)} cannot be set here, or the transcript would not be what the model had")
        return body

    @field_validator("headers")
    @classmethod
    def _can_be_sent_and_saved(cls, headers: dict[str, str] | None) -> dict[str, str] | None:
        for name, value in (headers or {}).items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII) or not (value.isascii() and value.isprintable()):
                raise Problem("a header's name is one word, and its value one line of ASCII")
            if (_SECRET.search(name) or value.startswith("Bearer ")) and not variable_of(value):
                raise Problem(
                    f"a study's file or a shell's history would keep this key, so put the value of {quote(name)} in an "
                    'environment variable, and write "$ITS_NAME" or "Bearer $ITS_NAME"'
                )
        return headers
