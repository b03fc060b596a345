"""A hosted model: its key, its limits, and the one policy for faults."""

import asyncio
import json
import os
import time
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from yoked.adapters.chat import ChatAdapter, ChatOptions, Output, too_long
from yoked.adapters.conversation import Message, images_in, text_tokens
from yoked.adapters.hosted import prices
from yoked.adapters.hosted.faults import Fault, judge
from yoked.adapters.hosted.rate_limiter import RateLimiter
from yoked.core.arguments import argument
from yoked.core.columns import Value
from yoked.core.errors import InputError, Problem, YokedError, printable
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.replies import Reply, Usage
from yoked.engine.screens import Choose
from yoked.engine.turn import Turn
from yoked.stimuli.picture import Picture

Response = tuple[int, Mapping[str, str], str]
"""An HTTP status, the headers and the body."""
_LONGEST_WAIT_S = 900
_NO_KEY = "none"


class HostedOptions(ChatOptions, prices.OwnPrice):
    base_url: str | None = None
    """Another server that speaks the provider's API. `--base-url` sets it."""
    api_key_env: str | None = Field(None, max_length=100)
    """The environment variable that holds the key, if it is not the provider's usual one."""
    timeout_s: float = Field(300, gt=0, le=86_400)
    """How long one request may take."""
    fault_retries: int = Field(10, ge=0, le=1000)
    """How often in a row a request is tried again after a passing fault, before the session stops."""
    fault_wait_s: float = Field(0.5, ge=0, le=60)
    """The first wait after a fault. It doubles each time, up to a minute."""
    context_tokens: int | None = Field(None, ge=1)
    """The model's context, if genai-prices does not know it."""
    max_images: int | None = Field(None, ge=0)
    """The most images in one request, if it is not the provider's usual limit."""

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


@dataclass(frozen=True)
class Limits:
    """What the provider's own servers take in one request."""

    images: int
    megabytes: int
    side_px_with_many: int | None = None
    """The longest side of an image in a request with more than 20."""


class HostedAdapter(ChatAdapter):
    options: HostedOptions
    provider: ClassVar[str]
    key_names: ClassVar[tuple[str, ...]]
    url_name: ClassVar[str]
    """The environment variable that the SDK reads its address from."""
    limits: ClassVar[Limits]
    default_url: ClassVar[str]
    adjustable = (
        "base_url",
        "api_key_env",
        "timeout_s",
        "fault_retries",
        "fault_wait_s",
        *prices.OwnPrice.model_fields,
    )
    _logprobs_refused = False

    @abstractmethod
    def connect(self, key: str, url: str, http: Any) -> Any:
        """An SDK client on the HTTP client `http`, with its own retries off."""

    @abstractmethod
    def parameters(self, logprobs: bool) -> dict[str, Any]:
        """All that is sent besides the model and the messages."""

    @abstractmethod
    async def send(self, client: Any, messages: Sequence[Message], parameters: dict[str, Any]) -> Response: ...

    @abstractmethod
    def read(self, body: dict[str, Any]) -> Output | None:
        """Translate a good response. None if it is not shaped like one at all."""

    @abstractmethod
    def image_tokens(self, picture: Picture) -> int:
        """An estimate, for `--dry-run` and the check of the context."""

    @property
    def asks_for_logprobs(self) -> bool:
        return self.parameters(logprobs=True) != self.parameters(logprobs=False)

    @property
    def _url(self) -> str:
        return self.options.base_url or self.default_url

    def _key(self) -> str:
        names = (self.options.api_key_env,) if self.options.api_key_env else self.key_names
        for name in names:
            if key := os.environ.get(name, "").strip():
                if not (key.isascii() and key.isprintable()):
                    raise InputError(f"{name} holds characters that no API key has. Copy the key again.")
                return key
        if self.options.base_url and not self.options.api_key_env:
            return _NO_KEY  # local servers want none, but the SDKs insist on one
        raise InputError(f"{self.setup.adapter} needs an API key. Set the environment variable {' or '.join(names)}.")

    def check_machine(self) -> None:
        self._key()

    def _redact(self, text: str) -> str:
        key = self._key()
        return text.replace(key, "[API key]") if len(key) >= 8 else text

    def cost(self, usage: Usage) -> float | None:
        return prices.cost_usd(self.options, self.provider, self.setup.model, usage)

    def estimate_tokens(self, messages: Sequence[Message]) -> int:
        return text_tokens(messages) + sum(map(self.image_tokens, images_in(messages))) + self.unrehearsed(messages)

    def check_protocol(self, rehearsal: Rehearsal) -> None:
        listed = prices.listed(self.provider, self.setup.model, Usage())
        context = self.options.context_tokens or (listed.model.context_window if listed else None)
        most = self.limits.images if self.options.max_images is None else self.options.max_images
        for turn in rehearsal.whole():
            if turn.question is None:
                continue
            messages = self.messages(turn)
            images = images_in(messages)
            tokens = self.estimate_tokens(messages) + (self.options.max_tokens or 0)
            megabytes = sum(len(image.png) for image in images) * 4 / 3e6
            side = self.limits.side_px_with_many
            if len(images) > most:
                excess = f"{len(images)} images, and the limit is {most} ({argument('options', 'max_images')} sets it)"
            elif context and tokens > context:
                excess = (
                    f"about {tokens:,} tokens, and the context is {context:,} "
                    f"({argument('options', 'context_tokens')} sets it)"
                )
            elif megabytes > self.limits.megabytes:
                excess = f"{megabytes:.0f} MB of images, and the limit is {self.limits.megabytes} MB"
            elif side and len(images) > 20 and max(max(image.size) for image in images) > side:
                excess = f"more than 20 images, which may then be at most {side} px a side"
            else:
                continue
            raise too_long(self.setup.adapter, turn, excess)

    def caveats(self) -> list[str]:
        return [*super().caveats(), "The model is sent the exact PNG, but its provider may rescale it."]

    def settings(self) -> Mapping[str, Value]:
        sent = self.parameters(logprobs=True)
        return {
            "logprobs_refused": self._logprobs_refused,
            "url": self._url,
            **{f"sent.{key}": value if isinstance(value, Value) else json.dumps(value) for key, value in sent.items()},
        }

    async def respond(self, turn: Turn, limiter: RateLimiter, permit: Callable[[], None]) -> Reply:
        """Ask until the provider answers. `permit` raises if no further request may start."""
        if turn.question is None:
            return Reply()
        messages = self.messages(turn)
        failures = 0
        while True:
            async with limiter.slot():
                permit()
                if limiter.failure:
                    raise YokedError(limiter.failure)
                if limiter.client is None:
                    limiter.client = self.connect(self._key(), self._url, limiter.http())
                parameters = self.parameters(logprobs=not limiter.logprobs_refused)
                successes, start = limiter.successes, time.perf_counter()
                try:
                    output = await self._request(limiter.client, messages, parameters)
                except Fault as fault:
                    if fault.remedy == "refused":
                        output = Output("", "refused", str(fault), "", usage=Usage())
                    elif fault.remedy == "drop logprobs" and parameters != self.parameters(logprobs=False):
                        limiter.logprobs_refused = True
                        continue
                    else:
                        wait_s = self._wait(fault, failures, limiter)
                        output = None
                        limited = fault.remedy == "slow down"
                if output is not None:
                    limiter.succeeded()
                    return self._accept(turn, messages, output, time.perf_counter() - start, limiter)
            await asyncio.sleep(wait_s)
            # Waiting in line behind sessions that do get through is no failure.
            failures += not (limited and limiter.successes > successes)

    async def _request(self, client: Any, messages: Sequence[Message], parameters: dict[str, Any]) -> Output:
        import httpx2

        try:
            async with asyncio.timeout(self.options.timeout_s):
                status, headers, content = await self.send(client, messages, parameters)
        except (TimeoutError, httpx2.TimeoutException):
            raise Fault("retry", f"no answer within {self.options.timeout_s:g} s") from None
        except (httpx2.RequestError, OSError) as error:
            raise Fault("retry", f"the connection failed: {str(error) or type(error).__name__}") from None
        redacted = self._redact(content)
        output = self.read(judge(status, headers, redacted))
        if output is None:
            raise Fault("retry", f"the body is no reply of this API: {redacted[:2000]}")
        return output if redacted == content else replace(output, tokens=())  # they could spell the key

    def _wait(self, fault: Fault, failures: int, limiter: RateLimiter) -> float:
        """How long to wait before the next try, if there is to be one."""
        where = f"{self.setup.adapter} at {self._url}"
        message = f"{where}: {printable(self._redact(str(fault))[:500])}"
        if fault.remedy == "stop model" or (fault.wait_s or 0) > _LONGEST_WAIT_S:
            limiter.failure = message + (f" It asks for a wait of {fault.wait_s:.0f} s." if fault.wait_s else "")
            raise YokedError(limiter.failure) from None
        if fault.remedy not in ("retry", "slow down"):
            raise YokedError(message) from None
        if failures >= self.options.fault_retries:
            raise YokedError(f"{message} (tried {failures + 1} times)") from None
        if failures == 3:
            self.setup.notify(f"Still trying {message}")
        jitter = 0.75 + os.urandom(1)[0] / 512  # keeps sessions from coming back in step
        wait_s = min(self.options.fault_wait_s * 2 ** min(failures, 20), 60) * jitter
        if fault.wait_s is not None:
            wait_s = max(fault.wait_s, wait_s if failures else 0)
        if fault.remedy == "slow down":
            limiter.slow_down(wait_s)
        return wait_s

    def _accept(
        self, turn: Turn, messages: Sequence[Message], output: Output, latency_s: float, limiter: RateLimiter
    ) -> Reply:
        name, usage = self.setup.adapter, output.usage
        if limiter.logprobs_refused:
            self._logprobs_refused = True
            self.setup.notify(
                f"{name} refuses log-probabilities, so they are no longer asked for and token confidence is empty."
            )
        elif isinstance(turn.question, Choose) and self.asks_for_logprobs and output.text and not output.tokens:
            self.setup.notify(
                f"{name} sent a reply without log-probabilities. Token confidence is empty for such replies."
            )
        if usage and usage.input_tokens and (sent := text_tokens(messages)) > 2000 and usage.input_tokens < sent / 2:
            self.setup.notify(
                f"{name} counts far fewer tokens than it was sent. Its server may be cutting the history."
            )
        return self.reply(turn, output, latency_s, None if usage is None else self.cost(usage))
