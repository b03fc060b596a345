"""What all models share: their options, their dialogue, and estimates of a request's size."""

import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue

from yoked.adapters.base import Adapter, Setup
from yoked.adapters.conversation import Message, text_tokens
from yoked.adapters.dialogue import Dialogue, DialogueOptions
from yoked.core.arguments import argument
from yoked.core.errors import InputError, Problem
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.replies import Reply, Status, Usage
from yoked.engine.turn import Turn
from yoked.stimuli.base import pictures_in

_BARE_TOKENS, _REASONED_TOKENS = 3, 300


def _from_json(given: Any) -> Any:
    try:
        return json.loads(given) if isinstance(given, str) else given
    except (ValueError, RecursionError):
        raise Problem('expected JSON such as {"key": "value"}') from None


FromJson = BeforeValidator(_from_json)
JsonObject = Annotated[dict[str, JsonValue], FromJson]
"""A mapping, which the command line takes as JSON."""

Level = Literal["off", "low", "medium", "high"]
THINKING_BUDGETS = {"low": 1024, "medium": 8192, "high": 24_576}
"""The tokens of each level, for a model that knows no levels. They are Google's, for Gemini 2.5."""


def _as_level(given: Any) -> Any:
    """Other programs' YAML reads a bare `off` as false."""
    word = str(given).lower()
    return "off" if word == "false" else word if word in THINKING_BUDGETS or word == "off" else given


AsLevel = BeforeValidator(_as_level)


class ChatOptions(DialogueOptions):
    max_tokens: int | None = Field(None, ge=1)
    """The cap on each reply's output, thinking included."""
    top_p: float | None = Field(None, gt=0, le=1)
    """Samples only among the likeliest tokens that together have this probability."""


class ThinkingOptions(ChatOptions):
    thinking: Annotated[Level | None, AsLevel] = None
    """How much the model thinks before each reply. By default as much as it does by itself."""


class ChatAdapter(Adapter):
    kind = "model"
    options: DialogueOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.dialogue = Dialogue(self.options, setup.words)

    def caveats(self) -> list[str]:
        caveats = [
            "A model has the image until its trial ends, however briefly a person sees it. "
            "It has no fixation and no deadline.",
            "A model's rt_ms is latency, and is no response time.",
        ]
        if self.options.system:
            caveats.append("The model has a system prompt, which a person does not see.")
        if self.options.image_scale > 1:
            caveats.append(f"The model is sent each image magnified {self.options.image_scale} times.")
        return caveats

    def check_protocol(self, rehearsal: Rehearsal) -> None:
        for turn in rehearsal.sample() if self.options.image_scale > 1 else ():
            for picture in pictures_in(part for screen in turn.screens for part in screen.parts):
                self.dialogue.magnify(picture)

    def recall(self, turn: Turn, reply: Reply) -> None:
        """Take up a reply from the journal, so that a resumed session goes on with the same request."""
        self.dialogue.hear(turn, reply)

    def checked(self, reply: Reply) -> Reply:
        """The same reply. The experimenter is told at once if it shows that thinking could not be turned off."""
        is_off = isinstance(self.options, ThinkingOptions) and self.options.thinking == "off"
        if is_off and reply.call and reply.call.thought:
            self.setup.notify(f"{self.setup.adapter} thinks although its option `thinking` is off.")
        return reply

    def remedy(self, status: Status) -> str:
        """What would help a model whose questions all end with this status."""
        if status == "truncated":
            cap = self.options.max_tokens if isinstance(self.options, ChatOptions) else None
            if cap:
                return f"Its replies were cut off. Raise {argument('options', f'max_tokens={cap}')}, or leave it out."
            return (
                "Its replies were cut off, though you set no cap. Give it a longer context, less thinking, "
                f"or a {argument('options', 'max_tokens')} above its own."
            )
        if status == "refused":
            return f"It refused. Reword the protocol, or explain the study in {argument('options', 'system=…')}."
        if self.options.answer_format == "schema":
            return f"It does not keep to the schema. Try {argument('options', 'answer_format=text')}."
        return f"{argument('options', 'answer_format=schema')} holds it to the valid answers."

    def estimate_tokens(self, messages: Sequence[Message]) -> int:
        return text_tokens(messages) + self.unrehearsed(messages)

    @property
    def reply_tokens(self) -> int:
        """The length of a reply that estimates assume."""
        cap = self.options.max_tokens if isinstance(self.options, ChatOptions) else None
        return min(_REASONED_TOKENS if self.options.reason_first else _BARE_TOKENS, cap or _REASONED_TOKENS)

    def unrehearsed(self, messages: Sequence[Message]) -> int:
        """The tokens of reasoning that a real history would hold, where a rehearsal's has bare answers."""
        replies = sum(message.role == "assistant" for message in messages)
        return replies * max(self.reply_tokens - _BARE_TOKENS, 0)

    def cost(self, usage: Usage) -> float | None:
        """US dollars. None if the price is unknown."""
        return 0.0


def too_long(adapter: str, turn: Turn, excess: str) -> InputError:
    return InputError(
        f"{adapter}: at {turn.trial_or_step}, a request would hold {excess}. Yoked never trims the "
        f"history. Shorten it with `{argument('set', 'history=block')}` or `trial`, or keep fewer images."
    )


def always_thinks(adapter: str) -> InputError:
    return InputError(
        f"{argument('options', 'thinking=off')}: {adapter} always thinks. Allowed are low, medium and high."
    )


def never_thinks(adapter: str, level: str) -> InputError:
    return InputError(
        f"{argument('options', f'thinking={level}')}: {adapter} has no thinking to turn on. Allowed is off. "
        f"{argument('options', 'reason_first=true')} has it reason in its reply."
    )


def check_room_to_think(adapter: str, budget: int | None, cap: int | None) -> None:
    if budget and cap and cap <= budget:
        raise InputError(
            f"{argument('options', 'thinking')}: that level gives {adapter} {budget:,} tokens to think, and a reply "
            f"may have {cap:,} in all. Raise {argument('options', 'max_tokens')}, or leave it out."
        )
