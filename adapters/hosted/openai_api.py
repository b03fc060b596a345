"""OpenAI, and the servers that speak its API: vLLM, llama.cpp, Ollama and most proxies."""

import math
from collections import deque
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from yoked.adapters.base import Setup
from yoked.adapters.conversation import Message
from yoked.adapters.dialogue import Output
from yoked.adapters.hosted import families, openai_chat, openai_responses
from yoked.adapters.hosted.access import Service
from yoked.adapters.hosted.adapter import HostedAdapter, Limits, Request, Response, given, merged, response_of
from yoked.adapters.hosted.faults import Extra
from yoked.adapters.hosted.options import HostedOptions
from yoked.core.errors import Problem
from yoked.core.model_names import version_in
from yoked.core.spec import Name
from yoked.stimuli.picture import Picture

_FIRST_WITH_BREAKPOINTS = (5, 6)
_MOST_BREAKPOINTS = 4
_PATCH_PX = 32
_EARLY_PATCH_RATES = {
    "gpt-4.1-mini": 1.62, "gpt-5-mini": 1.62, "gpt-4.1-nano": 2.46, "gpt-5-nano": 2.46, "o4-mini": 1.72
}  # fmt: skip
"""Tokens a patch, of the models before gpt-5.2 that count no tiles. Since then it is 1.2."""


class OpenAIOptions(HostedOptions):
    api: Literal["chat", "responses"] = "chat"
    """Chat Completions, or the Responses API. Each request asks the provider not to store it."""
    temperature: float | None = Field(None, ge=0, le=2)
    """By default the provider's."""
    seed: int | None = None
    """The provider's sampling seed."""
    reasoning_effort: Name | None = None
    """Such as `none`, `low`, `medium` or `high`."""
    show_thinking: bool = False
    """Asks for a summary of the reasoning, which only `api=responses` gives."""
    image_detail: Literal["auto", "low", "high", "original"] | None = None
    """`auto`, `low`, `high` or `original`."""
    logprobs: int = Field(20, ge=0, le=20)
    """How many alternatives to ask for at each token. 0 asks for none."""
    prompt_cache: bool | None = None
    """Marks the history for the prompt cache. By default for gpt-5.6 and later, which need it."""

    @model_validator(mode="after")
    def _fits_the_api(self) -> Self:
        self.check_one_way_to_think("reasoning_effort")
        if self.api == "responses" and self.seed is not None:
            raise Problem("the Responses API takes no seed", "seed")
        if self.api == "chat" and self.show_thinking:
            raise Problem(
                "it needs api=responses. Thinking that a server sends unasked is always kept", "show_thinking"
            )
        return self


class OpenAI(HostedAdapter):
    Options = OpenAIOptions
    options: OpenAIOptions
    libraries = ("openai", "genai-prices")
    service = Service(
        "openai", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", r"(\w+\.)?api\.openai\.com", "https://api.openai.com/v1"
    )
    price_list = "openai"
    limits = Limits(images=1500, megabytes=512)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._breakpoints: deque[int] = deque(maxlen=_MOST_BREAKPOINTS)

    def fork(self) -> Self:
        fork = super().fork()
        fork._breakpoints = deque(maxlen=_MOST_BREAKPOINTS)
        return fork

    @cached_property
    def family(self) -> families.Family:
        return families.gpt(self.setup.model)

    @cached_property
    def _version(self) -> tuple[int, int]:
        return version_in(self.setup.model, "gpt") or (0, 0)

    @cached_property
    def _is_other_server(self) -> bool:
        return self.service.default_url is not None and not self.access.is_own_host

    def connect(self, key: str | None, url: str | None, http: Any) -> Any:
        import openai

        return openai.AsyncOpenAI(api_key=key, base_url=url, **self.client_options(http))

    def parameters(self, without: Collection[Extra]) -> dict[str, Any]:
        options = self.options
        alternatives = self.alternatives(options.logprobs, without) or None
        level = None if self.family.thinks == "never" else options.thinking
        effort = "none" if level == "off" else level or options.reasoning_effort
        # Not every release of vLLM and llama.cpp passes the effort on to the model's chat template.
        switches = level and self._is_other_server and "template switch" not in without
        shared = given(
            chat_template_kwargs={"enable_thinking": level != "off"} if switches else None,
            temperature=options.temperature,
            top_p=options.top_p,
            service_tier=options.service_tier,
            top_logprobs=alternatives,
        )
        if options.api == "responses":
            reasoning = given(effort=effort, summary="auto" if options.show_thinking else None)
            include = ["message.output_text.logprobs"] if alternatives else None
            return shared | given(
                store=False, reasoning=reasoning or None, max_output_tokens=options.max_tokens, include=include
            )
        # Ollama knows the cap only by its older name, which OpenAI refuses.
        return shared | given(
            store=None if self._is_other_server and "store" in without else False,
            seed=options.seed,
            reasoning_effort=effort,
            max_completion_tokens=options.max_tokens,
            max_tokens=options.max_tokens if self._is_other_server and "older cap" not in without else None,
            logprobs=True if alternatives else None,
        )

    def extras(self, without: Collection[Extra]) -> list[Extra]:
        extras = super().extras(without)
        if self.options.api == "responses" and "phase" not in without:
            extras.append("phase")
        return [*extras, "cache marks"] if self._marks_the_cache(without) else extras

    def _marks_the_cache(self, without: Collection[Extra]) -> bool:
        if "cache marks" in without:
            return False
        chosen = self.options.prompt_cache
        return self._version >= _FIRST_WITH_BREAKPOINTS if chosen is None else chosen

    def _marked(self, messages: Sequence[Message]) -> set[int]:
        """The end of the settled history, and its last few ends, since a cache is read only at a mark.

        The provider's own mark lies after the current image, which the next trial no longer has.
        """

        def takes_a_mark(index: int) -> bool:
            return index < len(messages) and messages[index].settled and messages[index].role != "assistant"

        last = next(filter(takes_a_mark, reversed(range(len(messages)))), None)
        if last is not None and last not in self._breakpoints:
            self._breakpoints.append(last)
        return set(filter(takes_a_mark, self._breakpoints))

    def entry(self, message: Message, without: Collection[Extra], *, marked: bool) -> dict[str, Any]:
        detail = self.options.image_detail
        if self.options.api == "responses":
            return openai_responses.entry(message, detail, marked=marked, phased="phase" not in without)
        return openai_chat.entry(message, detail, marked=marked)

    async def send(self, client: Any, request: Request) -> Response:
        import openai

        marked = self._marked(request.messages) if self._marks_the_cache(request.without) else set()
        if self.options.api == "responses":
            build, route, empty = openai_responses.body, client.responses, "input"
        else:
            build, route, empty = openai_chat.body, client.chat.completions, "messages"
        messages = self.entries(request.messages, request.without, marked)
        body = self.parameters(request.without) | build(messages, request.schema)
        # As extra_body the messages skip the SDK's slow walk over every part.
        call = route.with_raw_response.create(
            model=self.setup.model,
            **{empty: []},
            timeout=self.timeout_s,
            extra_body=merged(body, self.access.extra_body()),
        )
        return await response_of(openai, call)

    def read(self, body: dict[str, Any]) -> Output | None:
        return openai_responses.read(body) if self.options.api == "responses" else openai_chat.read(body)

    def image_tokens(self, picture: Picture) -> int:
        """By OpenAI's guide to images and vision."""
        patches = math.prod(math.ceil(side / _PATCH_PX) for side in picture.size)
        if self._version >= (5, 2):
            return math.ceil(min(patches, self._most_patches()) * 6 / 5)
        for name, rate in _EARLY_PATCH_RATES.items():
            if name in self.setup.model:
                return math.ceil(min(patches, 1536) * rate)
        base, tile = (2833, 5667) if self.setup.model.startswith("gpt-4o-mini") else (85, 170)
        shrink = min(1, 2048 / max(picture.size), 768 / min(picture.size))
        tiles = math.prod(math.ceil(side * shrink / 512) for side in picture.size)
        return base if self.options.image_detail == "low" else base + tile * tiles

    def _most_patches(self) -> int:
        """A larger image is shrunk to this many."""
        detail = self.options.image_detail or "auto"
        if detail == "low":
            return 256
        if self._version < (5, 4):
            return 1536
        if detail == "high" or (detail == "auto" and self._version < (5, 5)):
            return 2500
        return 30_000 if self._version >= (5, 6) else 10_000
