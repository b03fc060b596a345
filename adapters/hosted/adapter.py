"""A hosted model: its limits, its cost, and the one policy for faults."""

import asyncio
import json
import os
from abc import abstractmethod
from collections.abc import Awaitable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

from yoked.adapters.base import Setup
from yoked.adapters.chat import THINKING_BUDGETS, always_thinks, check_room_to_think, never_thinks, too_long
from yoked.adapters.conversation import Message, images_in, settled_count
from yoked.adapters.dialogue import Output
from yoked.adapters.errors import HistoryCut, NeedsOtherOptions
from yoked.adapters.history_cache import HistoryCache
from yoked.adapters.hosted import prices
from yoked.adapters.hosted.access import Access, Service
from yoked.adapters.hosted.exchange import HISTORY, Exchange, current_exchange
from yoked.adapters.hosted.families import Family
from yoked.adapters.hosted.faults import Extra, Fault, blamed_options, judge, refused_extra
from yoked.adapters.hosted.history_check import HistoryCheck
from yoked.adapters.hosted.options import HostedOptions
from yoked.adapters.hosted.rate_limiter import RateLimiter
from yoked.adapters.waiting import Meter, Quote, WaitingAdapter
from yoked.core.arguments import argument
from yoked.core.columns import Value
from yoked.core.errors import YokedError, printable
from yoked.core.model_names import ignored_options
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.replies import Reply, Usage
from yoked.engine.screens import Choose
from yoked.engine.turn import Turn
from yoked.stimuli.picture import Picture

Response = tuple[int, Mapping[str, str], str]
"""An HTTP status, the headers and the body."""
_LONGEST_WAIT_S = 900
_TIMEOUT_S, _FLEX_TIMEOUT_S, _THINKING_TIMEOUT_S = 300, 900, 3600
"""The last is what Anthropic's SDK allows for the longest reply, of 128,000 tokens."""
_FEWER_LOGPROBS = 5
_ADDED_BY_A_SERVER, _UNCAPPED = 2_000, 32_768
"""Tokens: the most that a chat template adds to a request, and that a reply with no cap is taken to have."""
_WITHOUT = {
    "logprobs": "refuses log-probabilities, so they are no longer asked for and token confidence is empty.",
    "many logprobs": f"refuses so many alternatives a token, so {_FEWER_LOGPROBS} are asked for.",
    "cache marks": "refuses marks for the prompt cache, so they are no longer sent. That can cost more.",
    "store": "refuses `store: false`, so that is no longer sent.",
    "no shrinking": "cannot be told never to shrink an image, so only Yoked's own check of their size holds.",
}


@dataclass(frozen=True)
class Limits:
    """What the provider's own servers take in one request."""

    images: int
    megabytes: int
    side_px_with_many: int | None = None
    """The longest side of an image in a request with more than 20."""


@dataclass(frozen=True)
class Request:
    messages: list[Message]
    schema: dict[str, Any] | None
    without: frozenset[Extra]
    """What this server has refused."""


class HostedAdapter(WaitingAdapter):
    options: HostedOptions
    service: ClassVar[Service]
    price_list: ClassVar[str]
    """The provider's name in genai-prices."""
    adjustable = (
        "base_url",
        "api_key_env",
        "timeout_s",
        "fault_retries",
        "fault_wait_s",
        "service_tier",
        "check_history",
        *prices.OwnPrice.model_fields,
    )
    former_defaults: ClassVar[Mapping[str, tuple[Value, ...]]] = {"timeout_s": (300, 900)}

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.access = Access(setup.adapter, self.service, self.options)
        self._history = HistoryCheck()
        self._encoded = HistoryCache(self._encoded_further, b"")
        self._encoded_without: frozenset[Extra] = frozenset()
        self._refused: set[Extra] = set()

    def fork(self) -> Self:
        fork = super().fork()
        fork._history, fork._encoded = HistoryCheck(), HistoryCache(fork._encoded_further, b"")
        return fork

    @property
    @abstractmethod
    def limits(self) -> Limits: ...

    @property
    @abstractmethod
    def family(self) -> Family: ...

    @abstractmethod
    def connect(self, key: str | None, url: str | None, http: Any) -> Any:
        """An SDK client on the HTTP client `http`, with its own retries off."""

    @abstractmethod
    def parameters(self, without: Collection[Extra]) -> dict[str, Any]:
        """What every request holds, besides the model and `extra_body`."""

    @abstractmethod
    def entry(self, message: Message, without: Collection[Extra], *, marked: bool) -> dict[str, Any]:
        """One message in the provider's terms. `marked` is for its prompt cache."""

    @abstractmethod
    async def send(self, client: Any, request: Request) -> Response: ...

    @abstractmethod
    def read(self, body: dict[str, Any]) -> Output | None:
        """Translate a good response. None if it is not shaped like one at all."""

    @abstractmethod
    def image_tokens(self, picture: Picture) -> int:
        """An estimate, for `--dry-run` and the check of the context."""

    def check_image(self, picture: Picture) -> None:
        """Raise `InputError` if the provider would refuse it."""

    def entries(self, messages: list[Message], without: frozenset[Extra], marked: Collection[int] = ()) -> list[Any]:
        """A body's list of messages. The settled ones before the first mark are encoded only once in a session."""
        if without != self._encoded_without:
            self._encoded, self._encoded_without = HistoryCache(self._encoded_further, b""), without
        known = min([settled_count(messages), *marked])
        rest = [self.entry(messages[index], without, marked=index in marked) for index in range(known, len(messages))]
        if not known:
            return rest
        current_exchange.get().history = self._encoded.made_of(messages[:known])
        return [HISTORY, *rest]

    def _encoded_further(self, encoded: bytes, messages: list[Message]) -> bytes:
        entries = [self.entry(message, self._encoded_without, marked=False) for message in messages]
        listed = json.dumps(entries, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "backslashreplace")
        return b",".join([encoded, listed[1:-1]]) if encoded else listed[1:-1]

    @property
    def may_think(self) -> bool:
        """In its reply or before it."""
        thinks = self.family.thinks != "never" and self.options.thinking != "off"
        return thinks or self.options.reason_first

    @property
    def thinking_budget(self) -> int | None:
        """The tokens that stand for the level of `thinking`, if the model knows no levels."""
        return None if self.family.takes_levels else THINKING_BUDGETS.get(self.options.thinking or "")

    @property
    def max_tokens(self) -> int | None:
        """The cap that is sent."""
        return self.options.max_tokens

    @property
    def timeout_s(self) -> float:
        """A request that ran out of time is asked again, which would keep only the replies that thought briefly."""
        if self.options.timeout_s:
            return self.options.timeout_s
        if self.may_think:
            return _THINKING_TIMEOUT_S
        return _FLEX_TIMEOUT_S if self.options.service_tier == "flex" else _TIMEOUT_S

    @property
    def asks_for_logprobs(self) -> bool:
        return self.parameters(()) != self.parameters(["logprobs"])

    @staticmethod
    def alternatives(wanted: int, without: Collection[Extra]) -> int:
        """How many to ask for at each token."""
        if "logprobs" in without:
            return 0
        return min(wanted, _FEWER_LOGPROBS) if "many logprobs" in without else wanted

    @property
    def _where(self) -> str:
        return f"{self.setup.adapter} at {self.access.url}" if self.access.url else self.setup.adapter

    def client_options(self, http: Any) -> dict[str, Any]:
        """What every client of the openai and anthropic SDKs takes."""
        timeout = self.timeout_s
        return {"max_retries": 0, "timeout": timeout, "http_client": http, "default_headers": self.access.headers()}

    def check_machine(self) -> None:
        self.access.key()
        self.access.headers()
        self.access.extra_body()

    def cost(self, usage: Usage, served_tier: str = "") -> float | None:
        tier = served_tier or self.options.service_tier
        at_provider = self.access.is_own_host
        return prices.cost_usd(self.options, self.price_list, self.setup.model, usage, tier, at_provider=at_provider)

    def estimate_tokens(self, messages: Sequence[Message]) -> int:
        return super().estimate_tokens(messages) + sum(map(self.image_tokens, images_in(messages)))

    @property
    def context_tokens(self) -> int | None:
        listed = prices.listed(self.price_list, self.setup.model, Usage())
        return self.options.context_tokens or (listed.model.context_window if listed else None)

    def check_options(self) -> None:
        """Raise `InputError` for what this model cannot do."""
        level, thinks = self.options.thinking, self.family.thinks
        if level == "off" and thinks == "always":
            raise always_thinks(self.setup.adapter)
        if level and level in THINKING_BUDGETS and thinks == "never":
            raise never_thinks(self.setup.adapter, level)
        check_room_to_think(self.setup.adapter, self.thinking_budget, self.max_tokens)
        self._tell_of_ignored()

    def _tell_of_ignored(self, version: str = "") -> None:
        """An alias does not say which model it is, but the version that answers does."""
        for option in ignored_options(self.setup.model) or ignored_options(version):
            if getattr(self.options, option, None) is not None:
                self.setup.notify(f"{self.setup.adapter} ignores `{option}`, so setting it changes nothing.")

    def check_protocol(self, rehearsal: Rehearsal) -> None:
        self.check_options()
        context, limits = self.context_tokens, self.limits
        most = limits.images if self.options.max_images is None else self.options.max_images
        for turn in rehearsal.whole():
            if turn.question is None:
                continue
            messages = self.dialogue.messages(turn)
            images = images_in(messages)
            for image in {image.size: image for image in images}.values():
                self.check_image(image)
            tokens = self.estimate_tokens(messages) + (self.options.max_tokens or 0)
            megabytes = sum(len(image.png) for image in images) * 4 / 3e6
            side = limits.side_px_with_many
            if len(images) > most:
                excess = f"{len(images)} images, and the limit is {most} ({argument('options', 'max_images')} sets it)"
            elif context and tokens > context:
                excess = (
                    f"about {tokens:,} tokens, and the context is {context:,} "
                    f"({argument('options', 'context_tokens')} sets it)"
                )
            elif megabytes > limits.megabytes:
                excess = f"{megabytes:.0f} MB of images, and the limit is {limits.megabytes} MB"
            elif side and len(images) > 20 and max(max(image.size) for image in images) > side:
                excess = f"more than 20 images, which may then be at most {side} px a side"
            else:
                continue
            raise too_long(self.setup.adapter, turn, excess)

    def caveats(self) -> list[str]:
        return [*super().caveats(), "The model is sent the exact PNG, but its provider may rescale it."]

    def settings(self) -> Mapping[str, Value]:
        sent = merged(self.parameters(()), self.options.extra_body)
        return {
            "logprobs_refused": "logprobs" in self._refused,
            "many_logprobs_refused": "many logprobs" in self._refused,
            "thinking_budget": self.thinking_budget,
            "url": self.access.url,
            **{f"sent.{key}": value if isinstance(value, Value) else json.dumps(value) for key, value in sent.items()},
        }

    def recall(self, turn: Turn, reply: Reply) -> None:
        super().recall(turn, reply)
        if reply.call and reply.call.usage and reply.call.usage.input_tokens:
            self._history.recall(turn.place, reply.call.usage.input_tokens)

    async def respond(self, turn: Turn, limiter: RateLimiter, meter: Meter) -> Reply:
        """Ask until the provider answers."""
        if turn.question is None:
            return Reply()
        messages, schema = self.dialogue.messages(turn), self.dialogue.schema(turn)
        failures = 0
        while True:
            async with limiter.slot():
                limiter.check()
                if limiter.client is None:
                    http = limiter.http(self.access.unsent_headers())
                    limiter.client = self.connect(self.access.key(), self.access.url, http)
                request = Request(messages, schema, limiter.refused)
                successes = limiter.pace.successes
                try:
                    return await self._metered(turn, request, limiter, meter)
                except Fault as fault:
                    if extra := refused_extra(fault, self.extras(request.without)):
                        limiter.refused |= {extra}
                        continue
                    wait_s = self._wait(fault, turn, failures, limiter)
                    limited = fault.remedy == "slow down"
            await asyncio.sleep(wait_s)
            # Waiting in line behind sessions that do get through is no failure.
            failures += not (limited and limiter.pace.successes > successes)

    async def _metered(self, turn: Turn, request: Request, limiter: RateLimiter, meter: Meter) -> Reply:
        """One request, which counts against the budget however it ends."""
        await meter.admit(partial(self._quote, request.messages, limiter))
        current_exchange.set(exchange := Exchange())
        try:
            output = await self._request(limiter.client, request)
        except BaseException as error:
            is_turned_down = isinstance(error, Fault) and not error.may_be_billed
            if exchange.reached_server and not is_turned_down:
                meter.lost(None)
            else:
                meter.paid(0)
            raise
        cost = None if output.usage is None else self.cost(output.usage, output.tier)
        limiter.succeeded(cost or 0)
        try:
            self._check_history(turn, request.messages, output.usage)
        except HistoryCut:
            meter.lost(cost)
            raise
        meter.paid(cost)
        self._tell_of_differences(turn, request, output)
        return self.checked(self.dialogue.reply(turn, output, exchange.latency_s, cost))

    def _quote(self, messages: Sequence[Message], limiter: RateLimiter) -> Quote:
        """Tokens are only estimated, and a model may think at any length, so the most is far above the estimate."""
        tokens = self.estimate_tokens(messages)
        usual = Usage(input_tokens=tokens, output_tokens=self.reply_tokens)
        written = self.options.max_tokens or min(self.max_tokens or _UNCAPPED, _UNCAPPED)
        longest = Usage(input_tokens=2 * tokens + _ADDED_BY_A_SERVER, output_tokens=written)
        return Quote(self.cost(usual) or 0, max(self.cost(longest) or 0, 2 * limiter.dearest_usd))

    def extras(self, without: Collection[Extra]) -> list[Extra]:
        """What a request still holds that Yoked added by itself, and can do without."""
        droppable: tuple[Extra, ...] = ("many logprobs", "logprobs", "older cap", "store", "template switch")
        return [extra for extra in droppable if self.parameters([*without, extra]) != self.parameters(without)]

    async def _request(self, client: Any, request: Request) -> Output:
        import httpx2

        try:
            async with asyncio.timeout(self.timeout_s):
                status, headers, content = await self.send(client, request)
        except (TimeoutError, httpx2.TimeoutException):
            raise Fault("retry", f"no answer within {self.timeout_s:g} s", may_be_billed=True) from None
        except (httpx2.RequestError, OSError) as error:
            reason = str(error) or type(error).__name__
            raise Fault("retry", f"the connection failed: {reason}", may_be_billed=True) from None
        redacted = self.access.redacted(content, headers_too=status >= 300)
        try:
            output = self.read(judge(status, headers, redacted))
        except Fault as fault:
            if fault.remedy != "refused":
                raise
            return Output("", "refused", str(fault), "", usage=Usage(reasoning_tokens=0))
        if output is None:
            raise Fault("retry", f"the body is no reply of this API: {redacted[:2000]}", may_be_billed=True)
        return output if redacted == content else replace(output, tokens=())  # they could spell the key

    def _wait(self, fault: Fault, turn: Turn, failures: int, limiter: RateLimiter) -> float:
        """How long to wait before the next try, if there is to be one."""
        message = f"{self._where}: {printable(self.access.redacted(str(fault), headers_too=True)[:500])}"
        if fault.wants_key:
            message += self.access.advice_on_key
        chosen = self.options.model_dump(exclude_defaults=True, exclude=set(self.adjustable))
        if blamed := blamed_options(fault, chosen):
            names = " or ".join(argument("options", name) for name in blamed)
            advice = f"A session keeps the options that it began with. Start a new run without {names}, or change it."
            limiter.fail(NeedsOtherOptions(f"{message}\n{advice}"))
        if fault.remedy == "stop model" or (fault.wait_s or 0) > _LONGEST_WAIT_S:
            limiter.fail(
                YokedError(message + (f" It asks for a wait of {fault.wait_s:.0f} s." if fault.wait_s else ""))
            )
        if fault.remedy not in ("retry", "slow down"):
            raise YokedError(f"{message} (at {turn.trial_or_step})") from None
        if failures >= self.options.fault_retries:
            raise YokedError(f"{message} (tried {failures + 1} times)") from None
        if failures == 3:
            self.setup.notify(f"Still trying {message}")
        jitter = 0.75 + os.urandom(1)[0] / 512  # keeps sessions from coming back in step
        wait_s = min(self.options.fault_wait_s * 2 ** min(failures, 20), 60) * jitter
        if fault.wait_s is not None:
            wait_s = max(fault.wait_s, wait_s if failures else 0)
        if fault.remedy == "slow down":
            limiter.pace.slow_down(wait_s)
        return wait_s

    def _tell_of_differences(self, turn: Turn, request: Request, output: Output) -> None:
        """Between what was asked of the server, and what it did."""
        name, usage, cap = self.setup.adapter, output.usage, self.options.max_tokens
        self._refused.update(request.without)
        self._tell_of_ignored(output.model)
        for extra in sorted(request.without & _WITHOUT.keys()):
            if not (extra == "many logprobs" and "logprobs" in request.without):
                self.setup.notify(f"{name} {_WITHOUT[extra]}")
        expects_tokens = isinstance(turn.question, Choose) and "logprobs" not in request.without and output.text
        if expects_tokens and not output.tokens and self.asks_for_logprobs:
            self.setup.notify(
                f"{name} sent a reply without log-probabilities. Token confidence is empty for such replies."
            )
        if usage and cap and usage.output_tokens - (usage.reasoning_tokens or 0) > cap:
            self.setup.notify(f"{name} wrote more than {argument('options', 'max_tokens')} allows. It ignores the cap.")

    def _check_history(self, turn: Turn, messages: Sequence[Message], usage: Usage | None) -> None:
        if not (usage and usage.input_tokens and self.options.check_history):
            return
        if cut := self._history.cut(turn.place, messages, usage.input_tokens):
            taken_out = f"All from {cut.since} on was taken out of the data, and" if cut.since else "That question"
            raise HistoryCut(
                f"{self._where} is cutting the history: at {turn.trial_or_step}, {cut.sign} tokens. {taken_out} is "
                "asked again on resuming. Give the server a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH), or "
                f"start anew with {argument('set', 'history=block')}. If the server only counts wrongly, resume with "
                f"{argument('options', 'check_history=false')}.",
                cut.since,
            )


def merged(body: Mapping[str, Any], extra: Mapping[str, Any] | None) -> dict[str, Any]:
    """`extra` wins, at every level."""
    both = dict(body)
    for key, value in (extra or {}).items():
        is_nested = isinstance(value, dict) and isinstance(both.get(key), dict)
        both[key] = merged(both[key], value) if is_nested else value
    return both


def given(**parameters: Any) -> dict[str, Any]:
    """Those that have a value, so that nothing is sent that the user did not set."""
    return {key: value for key, value in parameters.items() if value is not None}


async def response_of(sdk: Any, call: Awaitable[Any]) -> Response:
    """What came back to a raw call of the openai or the anthropic SDK, whatever its status."""
    try:
        response = (await call).http_response
        await response.aread()
    except sdk.APIStatusError as error:
        response = error.response
    except sdk.APITimeoutError:
        raise TimeoutError from None
    except sdk.APIConnectionError as error:
        raise ConnectionError(error.__cause__) from None
    return response.status_code, response.headers, response.text
