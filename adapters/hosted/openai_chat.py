"""OpenAI's Chat Completions route, which vLLM, llama.cpp, Ollama and most proxies also speak."""

import base64
import math
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from yoked.adapters.chat import Output
from yoked.adapters.conversation import Message
from yoked.adapters.hosted.adapter import HostedAdapter, HostedOptions, Limits, Response
from yoked.adapters.hosted.bodies import count, dig, entries, text, token
from yoked.core.spec import Name
from yoked.engine.replies import Usage
from yoked.stimuli.base import Part
from yoked.stimuli.picture import Picture


class OpenAIOptions(HostedOptions):
    temperature: float | None = Field(None, ge=0, le=2)
    """By default the provider's."""
    seed: int | None = None
    """The provider's sampling seed."""
    reasoning_effort: Name | None = None
    """Such as `none`, `low`, `medium` or `high`."""
    image_detail: Literal["auto", "low", "high", "original"] | None = None
    """`auto`, `low`, `high` or `original`."""
    logprobs: int = Field(20, ge=0, le=20)
    """How many alternatives to ask for at each token. 0 asks for none."""


class OpenAIChat(HostedAdapter):
    Options = OpenAIOptions
    options: OpenAIOptions
    libraries = ("openai", "genai-prices")
    provider = "openai"
    key_names = ("OPENAI_API_KEY",)
    url_name = "OPENAI_BASE_URL"
    default_url = "https://api.openai.com/v1"
    limits = Limits(images=500, megabytes=50)

    def connect(self, key: str, url: str, http: Any) -> Any:
        import openai

        return openai.AsyncOpenAI(
            api_key=key, base_url=url, max_retries=0, timeout=self.options.timeout_s, http_client=http
        )

    def parameters(self, logprobs: bool) -> dict[str, Any]:
        options = self.options
        chosen = {
            "temperature": options.temperature,
            "seed": options.seed,
            "reasoning_effort": options.reasoning_effort,
            "max_completion_tokens": options.max_tokens,
            **({"logprobs": True, "top_logprobs": options.logprobs} if logprobs and options.logprobs else {}),
        }
        return {key: value for key, value in chosen.items() if value is not None}

    def _part(self, part: Part) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        detail = {"detail": self.options.image_detail} if self.options.image_detail else {}
        url = "data:image/png;base64," + base64.b64encode(part.png).decode()
        return {"type": "image_url", "image_url": {"url": url, **detail}}

    async def send(self, client: Any, messages: Sequence[Message], parameters: dict[str, Any]) -> Response:
        import openai

        def content(parts: Sequence[Part]) -> object:
            return parts[0] if len(parts) == 1 and isinstance(parts[0], str) else [self._part(p) for p in parts]

        body = [{"role": message.role, "content": content(message.parts)} for message in messages]
        try:
            # As extra_body the messages skip the SDK's walk over every part, which would count as latency.
            raw = await client.chat.completions.with_raw_response.create(
                model=self.setup.model, messages=[], extra_body={"messages": body}, **parameters
            )
            response = raw.http_response
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            raise (
                TimeoutError if isinstance(error, openai.APITimeoutError) else ConnectionError(error.__cause__)
            ) from None
        return response.status_code, response.headers, response.text

    def read(self, body: dict[str, Any]) -> Output | None:
        if not (entries(body, "choices") or body.get("usage")):
            return None
        choice, usage = dig(body, "choices", 0), body.get("usage")
        finish, refusal = text(choice, "finish_reason"), text(choice, "message", "refusal")
        if finish in ("error", "abort"):
            return None
        pieces = [part for part in entries(choice, "message", "content") if dig(part, "type") == "text"]
        thought = text(choice, "message", "reasoning_content") or text(choice, "message", "reasoning")
        return Output(
            text=refusal or text(choice, "message", "content") or "".join(text(part, "text") for part in pieces),
            ending="refused"
            if refusal or finish == "content_filter"
            else "truncated"
            if finish == "length"
            else "done",
            finish=finish,
            model=text(body, "model"),
            tokens=[
                token(entry, entries(entry, "top_logprobs"), "logprob")
                for entry in entries(choice, "logprobs", "content")
            ],
            usage=Usage(
                input_tokens=count(usage, "prompt_tokens"),
                output_tokens=count(usage, "completion_tokens"),
                cache_read_tokens=count(usage, "prompt_tokens_details", "cached_tokens"),
                cache_write_tokens=count(usage, "prompt_tokens_details", "cache_write_tokens"),
                reasoning_tokens=count(usage, "completion_tokens_details", "reasoning_tokens"),
            )
            if count(usage, "prompt_tokens")
            else None,
            thought=bool(thought.strip()),
        )

    def image_tokens(self, picture: Picture) -> int:
        base, tile = (2833, 5667) if self.setup.model.startswith("gpt-4o-mini") else (85, 170)
        shrink = min(1, 2048 / max(picture.size), 768 / min(picture.size))
        tiles = math.prod(math.ceil(side * shrink / 512) for side in picture.size)
        return base if self.options.image_detail == "low" else base + tile * tiles
