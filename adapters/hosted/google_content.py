"""Google's Gemini API."""

import base64
import json
import math
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from yoked.adapters.chat import Output
from yoked.adapters.conversation import Message
from yoked.adapters.hosted.adapter import HostedAdapter, HostedOptions, Limits, Response
from yoked.adapters.hosted.bodies import count, dig, entries, text, token
from yoked.engine.replies import Usage
from yoked.stimuli.base import Part
from yoked.stimuli.picture import Picture

_REFUSALS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "LANGUAGE", "MODEL_ARMOR")


class GoogleOptions(HostedOptions):
    temperature: float | None = Field(None, ge=0, le=2)
    """By default the provider's."""
    seed: int | None = None
    """The provider's sampling seed."""
    reasoning_effort: Literal["minimal", "low", "medium", "high", "xhigh"] | None = None
    """The thinking level."""
    thinking_tokens: int | None = Field(None, ge=0)
    """A fixed budget for thinking, for models that take one. 0 turns it off."""
    image_detail: Literal["low", "medium", "high"] | None = None
    """The media resolution: `low`, `medium` or `high`."""
    logprobs: int = Field(20, ge=0, le=20)
    """How many alternatives to ask for at each token. 0 asks for none."""


class GoogleContent(HostedAdapter):
    Options = GoogleOptions
    options: GoogleOptions
    libraries = ("google-genai", "genai-prices")
    provider = "google"
    key_names = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
    url_name = "GOOGLE_GEMINI_BASE_URL"
    default_url = "https://generativelanguage.googleapis.com"
    limits = Limits(images=3600, megabytes=20)

    def connect(self, key: str, url: str, http: Any) -> Any:
        from google import genai

        options: Any = {
            "base_url": url,
            "timeout": math.ceil(self.options.timeout_s * 1000),
            "httpx_async_client": http,
        }
        return genai.Client(api_key=key, vertexai=False, http_options=options)

    def parameters(self, logprobs: bool) -> dict[str, Any]:
        options = self.options
        thinking = {
            **({"thinking_level": options.reasoning_effort.upper()} if options.reasoning_effort else {}),
            **({} if options.thinking_tokens is None else {"thinking_budget": options.thinking_tokens}),
        }
        chosen = {
            "temperature": options.temperature,
            "seed": options.seed,
            "max_output_tokens": options.max_tokens,
            "thinking_config": thinking or None,
            "media_resolution": options.image_detail and f"MEDIA_RESOLUTION_{options.image_detail.upper()}",
            **({"response_logprobs": True, "logprobs": options.logprobs} if logprobs and options.logprobs else {}),
        }
        return {key: value for key, value in chosen.items() if value is not None}

    async def send(self, client: Any, messages: Sequence[Message], parameters: dict[str, Any]) -> Response:
        from google.genai import errors

        contents = [
            {"role": "user" if message.role == "user" else "model", "parts": [_part(part) for part in message.parts]}
            for message in messages
        ]
        config = {
            **parameters,
            "should_return_http_response": True,
            "automatic_continuation": False,  # it would bill further requests, out of the budget's sight
            "automatic_function_calling": {"disable": True},
            # As extra_body the contents skip the SDK's conversions, which would count as latency.
            "http_options": {"extra_body": {"contents": contents}},
        }
        try:
            result = await client.aio.models.generate_content(model=self.setup.model, contents="-", config=config)
        except errors.APIError as error:
            return error.code, getattr(error.response, "headers", {}), json.dumps(error.details)
        return 200, result.sdk_http_response.headers or {}, result.sdk_http_response.body or ""

    def read(self, body: dict[str, Any]) -> Output | None:
        if not any(body.get(key) for key in ("candidates", "promptFeedback", "usageMetadata")):
            return None
        candidate, usage = dig(body, "candidates", 0), body.get("usageMetadata")
        blocked, finish = text(body, "promptFeedback", "blockReason"), text(candidate, "finishReason")
        refused = blocked or finish.removeprefix("IMAGE_") in _REFUSALS
        result, thoughts = dig(candidate, "logprobsResult"), count(usage, "thoughtsTokenCount")

        def scored(entry: Any) -> Any:  # protobuf's JSON leaves a zero out
            return {"logProbability": 0.0, **entry} if isinstance(entry, dict) else entry

        return Output(
            text="".join(
                text(part, "text") for part in entries(candidate, "content", "parts") if not dig(part, "thought")
            ),
            ending="refused" if refused else "truncated" if finish in ("MAX_TOKENS", "CONTINUATION") else "done",
            finish=blocked or finish,
            model=text(body, "modelVersion"),
            tokens=[
                token(
                    scored(chosen),
                    [*map(scored, entries(result, "topCandidates", index, "candidates"))],
                    "logProbability",
                )
                for index, chosen in enumerate(entries(result, "chosenCandidates"))
            ],
            usage=Usage(
                input_tokens=count(usage, "promptTokenCount"),
                output_tokens=count(usage, "candidatesTokenCount") + thoughts,
                cache_read_tokens=count(usage, "cachedContentTokenCount"),
                reasoning_tokens=thoughts,
            )
            if count(usage, "promptTokenCount")
            else None,
        )

    def image_tokens(self, picture: Picture) -> int:
        return {"low": 280, "medium": 560}.get(self.options.image_detail or "", 1120)


def _part(part: Part) -> dict[str, Any]:
    if isinstance(part, str):
        return {"text": part}
    return {"inlineData": {"mimeType": "image/png", "data": base64.b64encode(part.png).decode()}}
