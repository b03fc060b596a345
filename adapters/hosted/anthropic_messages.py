"""Anthropic's Messages API. It gives no log-probabilities, and takes no temperature."""

import base64
import math
from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from yoked.adapters.chat import Output
from yoked.adapters.conversation import Message
from yoked.adapters.hosted.adapter import HostedAdapter, HostedOptions, Limits, Response
from yoked.adapters.hosted.bodies import count, dig, entries, text
from yoked.core.errors import Problem
from yoked.core.spec import Name
from yoked.engine.replies import Usage
from yoked.stimuli.base import Part
from yoked.stimuli.picture import Picture

_ENDINGS: dict[str, Literal["truncated", "refused"]] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "pause_turn": "truncated",
    "refusal": "refused",
}


class AnthropicOptions(HostedOptions):
    max_tokens: int = Field(4096, ge=1)
    """The cap on each reply's output, thinking included. The API requires one."""
    reasoning_effort: Name | None = None
    """Such as `low`, `medium` or `high`."""
    thinking: Literal["adaptive", "disabled"] | None = None
    """`adaptive` or `disabled`."""
    thinking_tokens: int | None = Field(None, ge=1024)
    """A fixed budget for thinking, for models that take one."""
    prompt_cache: bool = True
    """Marks the history for the prompt cache."""

    @model_validator(mode="after")
    def _one_way_to_think(self) -> Self:
        if self.thinking_tokens and (self.thinking or self.thinking_tokens >= self.max_tokens):
            raise Problem("it must be under max_tokens, and cannot go with `thinking`", "thinking_tokens")
        return self


class AnthropicMessages(HostedAdapter):
    Options = AnthropicOptions
    options: AnthropicOptions
    libraries = ("anthropic", "genai-prices")
    provider = "anthropic"
    key_names = ("ANTHROPIC_API_KEY",)
    url_name = "ANTHROPIC_BASE_URL"
    default_url = "https://api.anthropic.com"
    limits = Limits(images=100, megabytes=32, side_px_with_many=2000)

    def connect(self, key: str, url: str, http: Any) -> Any:
        import anthropic

        return anthropic.AsyncAnthropic(
            api_key=key, base_url=url, max_retries=0, timeout=self.options.timeout_s, http_client=http
        )

    def parameters(self, logprobs: bool) -> dict[str, Any]:
        options = self.options
        chosen: dict[str, Any] = {"max_tokens": options.max_tokens}
        if options.reasoning_effort:
            chosen["output_config"] = {"effort": options.reasoning_effort}
        if options.thinking:
            chosen["thinking"] = {"type": options.thinking}
        if options.thinking_tokens:
            chosen["thinking"] = {"type": "enabled", "budget_tokens": options.thinking_tokens}
        return chosen

    async def send(self, client: Any, messages: Sequence[Message], parameters: dict[str, Any]) -> Response:
        import anthropic

        body: list[dict[str, Any]] = [{"role": m.role, "content": [_block(part) for part in m.parts]} for m in messages]
        if self.options.prompt_cache:
            # A cache entry is made only at a mark. The current trial will lose its image, so the
            # end of the settled history needs a mark of its own for the next trial to build on.
            settled = [index for index, message in enumerate(messages) if message.settled]
            for index in (*settled[-1:], -1):
                body[index]["content"][-1]["cache_control"] = {"type": "ephemeral"}
        try:
            raw = await client.messages.with_raw_response.create(
                model=self.setup.model, messages=body, timeout=self.options.timeout_s, **parameters
            )
            response = raw.http_response
            await response.aread()
        except anthropic.APIStatusError as error:
            response = error.response
        except anthropic.APIConnectionError as error:
            raise (
                TimeoutError if isinstance(error, anthropic.APITimeoutError) else ConnectionError(error.__cause__)
            ) from None
        return response.status_code, response.headers, response.text

    def read(self, body: dict[str, Any]) -> Output | None:
        if not (entries(body, "content") or body.get("usage")):
            return None
        usage, finish = body.get("usage"), text(body, "stop_reason")
        read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        total = count(usage, "input_tokens") + read + written
        return Output(
            text="".join(text(block, "text") for block in entries(body, "content") if dig(block, "type") == "text"),
            ending=_ENDINGS.get(finish, "done"),
            finish=finish,
            model=text(body, "model"),
            usage=Usage(
                input_tokens=total,
                output_tokens=count(usage, "output_tokens"),
                cache_read_tokens=read,
                cache_write_tokens=written,
                reasoning_tokens=count(usage, "output_tokens_details", "thinking_tokens"),
            )
            if total
            else None,
        )

    def image_tokens(self, picture: Picture) -> int:
        return math.ceil(math.prod(picture.size) / 750)


def _block(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": base64.b64encode(part.png).decode()},
        "transformations": {"oversized_image": "error"},  # the default shrinks it silently
    }
