"""Anthropic's Messages API. It gives no log-probabilities, and takes no temperature."""

import base64
import math
from collections.abc import Collection
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from yoked.adapters.chat import THINKING_BUDGETS, AsLevel
from yoked.adapters.conversation import Message, settled_count
from yoked.adapters.dialogue import Output
from yoked.adapters.hosted import families
from yoked.adapters.hosted.access import Service
from yoked.adapters.hosted.adapter import HostedAdapter, Limits, Request, Response, given, merged, response_of
from yoked.adapters.hosted.bodies import count, dig, ending_of, entries, text
from yoked.adapters.hosted.faults import Extra
from yoked.adapters.hosted.options import HostedOptions
from yoked.core.arguments import argument
from yoked.core.errors import InputError, Problem
from yoked.core.model_names import version_in
from yoked.core.spec import Name
from yoked.engine.replies import Usage
from yoked.stimuli.base import Still
from yoked.stimuli.picture import Picture

_BARE_CAP = 4096
"""For a model that will not think. Bedrock holds a request's whole cap against the account's quota."""
_NO_THINKING = ("disabled", "between_tools")
_PATCH_PX = 28
_SMALL_IMAGES, _LARGE_IMAGES = (1568, 1568), (2576, 4784)
"""The longest side and the most patches of an image that is not shrunk: before Claude 4.7, and since."""


class AnthropicOptions(HostedOptions):
    max_tokens: int | None = Field(None, ge=1)
    """The cap on each reply's output, thinking included. By default the model's most if it may think, or else 4,096."""
    reasoning_effort: Name | None = None
    """Such as `low`, `medium` or `high`."""
    thinking: Annotated[
        Literal["off", "low", "medium", "high", "adaptive", "between_tools", "disabled"] | Name | None, AsLevel
    ] = None  # type: ignore[assignment]
    """How much the model thinks before each reply. Any name but the first four is sent as Anthropic's own type."""
    show_thinking: bool = False
    """Asks for a summary of the thinking, which newer models leave out by default."""
    thinking_tokens: int | None = Field(None, ge=1024)
    """A fixed budget for thinking, for models that take one."""
    prompt_cache: bool = True
    """Marks the history for the prompt cache."""
    max_image_px: int | None = Field(None, ge=1)
    """The longest side of an image, in place of the limits that Yoked knows for the model."""

    @model_validator(mode="after")
    def _one_way_to_think(self) -> Self:
        if self.thinking != "off":  # an effort also bears on the reply itself
            self.check_one_way_to_think("reasoning_effort")
        if self.thinking_tokens and (self.thinking or self.thinking_tokens >= (self.max_tokens or math.inf)):
            raise Problem("it must be under max_tokens, and cannot go with `thinking`", "thinking_tokens")
        if self.show_thinking and self.thinking in (None, "off") and not self.thinking_tokens:
            raise Problem("it needs `thinking` or `thinking_tokens`", "show_thinking")
        return self


class AnthropicMessages(HostedAdapter):
    Options = AnthropicOptions
    options: AnthropicOptions
    libraries = ("anthropic", "genai-prices")
    service = Service(
        "anthropic", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL", r"api\.anthropic\.com", "https://api.anthropic.com"
    )
    price_list = "anthropic"
    former_defaults: ClassVar = {**HostedAdapter.former_defaults, "max_tokens": (4096,)}

    @cached_property
    def family(self) -> families.Family:
        return families.claude(self.setup.model)

    @property
    def may_think(self) -> bool:
        options = self.options
        is_asked = options.thinking or options.thinking_tokens or "thinking" in (options.extra_body or {})
        is_off = options.thinking in _NO_THINKING or (self.family.thinks == "when asked" and not is_asked)
        return options.reason_first if is_off else super().may_think

    @property
    def max_tokens(self) -> int:
        """The API requires a cap."""
        most = families.claude_most_tokens(self.setup.model)
        return self.options.max_tokens or (most if self.may_think else _BARE_CAP)

    @property
    def limits(self) -> Limits:
        has_short_context = (self.context_tokens or math.inf) <= 200_000
        return Limits(images=100 if has_short_context else 600, megabytes=32, side_px_with_many=2000)

    def connect(self, key: str | None, url: str | None, http: Any) -> Any:
        import anthropic

        return anthropic.AsyncAnthropic(api_key=key, base_url=url, **self.client_options(http))

    def parameters(self, without: Collection[Extra]) -> dict[str, Any]:
        options = self.options
        kind: str | None = options.thinking
        effort, budget = options.reasoning_effort, options.thinking_tokens or self.thinking_budget
        if budget:
            kind = "enabled"
        elif kind in THINKING_BUDGETS:
            kind, effort = "adaptive", kind
        elif kind == "off":
            kind = None if self.family.thinks == "never" else families.claude_off(self.setup.model)
        thinking = given(type=kind, budget_tokens=budget, display="summarized" if options.show_thinking else None)
        return given(
            max_tokens=self.max_tokens,
            top_p=options.top_p,
            service_tier=options.service_tier,
            output_config=given(effort=effort) or None,
            thinking=thinking or None,
        )

    def extras(self, without: Collection[Extra]) -> list[Extra]:
        return [] if "no shrinking" in without else ["no shrinking"]

    def entry(self, message: Message, without: Collection[Extra], *, marked: bool) -> dict[str, Any]:
        content = [_block(part, without) for part in message.parts]
        if marked:
            content[-1]["cache_control"] = {"type": "ephemeral"}
        return {"role": message.role, "content": content}

    async def send(self, client: Any, request: Request) -> Response:
        import anthropic

        turns = request.messages[1:] if self.options.system else request.messages
        # A cache entry is made only at a mark. The current trial will lose its image, so the
        # end of the settled history needs a mark of its own for the next trial to build on.
        ends = (settled_count(turns), len(turns)) if self.options.prompt_cache else ()
        messages = self.entries(turns, request.without, {end - 1 for end in ends if end})
        body = self.parameters(request.without) | given(messages=messages, system=self.options.system or None)
        if request.schema:
            body = merged(body, {"output_config": {"format": {"type": "json_schema", "schema": request.schema}}})
        call = client.messages.with_raw_response.create(
            model=self.setup.model,
            messages=[],
            max_tokens=self.max_tokens,
            timeout=self.timeout_s,  # without one, the SDK refuses a large cap unless the reply is streamed
            extra_body=merged(body, self.access.extra_body()),
        )
        return await response_of(anthropic, call)

    def read(self, body: dict[str, Any]) -> Output | None:
        if not (entries(body, "content") or body.get("usage")):
            return None
        usage, finish = body.get("usage"), text(body, "stop_reason")
        read, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        total = count(usage, "input_tokens") + read + written
        blocks = entries(body, "content")
        said = "".join(text(block, "text") for block in blocks if dig(block, "type") == "text")
        return Output(
            text=said,
            ending="refused" if finish == "refusal" else ending_of(finish, ("end_turn", "stop_sequence"), said),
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
            thinking="\n\n".join(filter(None, (text(block, "thinking") for block in blocks))),
            tier="fast" if dig(usage, "speed") == "fast" else text(usage, "service_tier"),
            # Thinking always leaves a block, so where there is none, a missing count is 0.
            withheld_thinking=any(dig(block, "type") in ("thinking", "redacted_thinking") for block in blocks),
        )

    def image_tokens(self, picture: Picture) -> int:
        return math.prod(math.ceil(side / _PATCH_PX) for side in picture.size)

    def check_image(self, picture: Picture) -> None:
        version = version_in(self.setup.model, "claude")
        side, patches = _SMALL_IMAGES if version and version < (4, 7) else _LARGE_IMAGES
        allowed = f"{side:,} px a side, and {patches:,} patches of {_PATCH_PX} × {_PATCH_PX} px"
        fits = max(picture.size) <= side and self.image_tokens(picture) <= patches
        if own := self.options.max_image_px:
            allowed, fits = f"{own:,} px a side", max(picture.size) <= own
        if not fits:
            width, height = picture.size
            raise InputError(
                f"{self.setup.adapter}: an image of {width} × {height} px would be shrunk, so it is refused. "
                f"The limit is {allowed} ({argument('options', 'max_image_px')} sets it). "
                "Make the stimulus smaller, as max_side_px does for your own images, "
                f"or lower {argument('options', 'image_scale')}."
            )


def _block(part: Still, without: Collection[Extra]) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return given(
        type="image",
        source={"type": "base64", "media_type": "image/png", "data": base64.b64encode(part.png).decode()},
        transformations=None if "no shrinking" in without else {"oversized_image": "error"},  # or it shrinks silently
    )
