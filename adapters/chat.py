"""What hosted and local models share: their options, and turning their output into a reply."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from yoked.adapters.base import Adapter
from yoked.adapters.conversation import Message, conversation
from yoked.adapters.replies import MAX_REPLY_CHARACTERS, read_reply
from yoked.adapters.token_confidence import answer_token, from_tokens
from yoked.core.arguments import argument
from yoked.core.errors import InputError
from yoked.core.spec import Spec
from yoked.engine.replies import Call, Reply, Status, Token, Usage
from yoked.engine.screens import Choose
from yoked.engine.turn import Turn

_TOKENS_WITH_ALTERNATIVES = 32
_BARE_TOKENS, _REASONED_TOKENS = 3, 300


class ChatOptions(Spec):
    attempts: int = Field(3, ge=1, le=20)
    """How often a question is asked before its status is recorded."""
    reason_first: bool = False
    """Asks for reasoning and then a final answer, in place of the bare answer."""
    max_tokens: int | None = Field(None, ge=1)
    """The cap on each reply's output, thinking included."""


@dataclass(frozen=True)
class Output:
    """What a model returned, in no provider's terms."""

    text: str
    ending: Literal["done", "truncated", "refused"]
    finish: str
    model: str
    tokens: Sequence[Token] = ()
    usage: Usage | None = None
    thought: bool = False
    """It reasoned outside the text."""


class ChatAdapter(Adapter):
    kind = "model"
    options: ChatOptions

    def caveats(self) -> list[str]:
        return [
            "A model has the image until its trial ends, however briefly a person sees it. "
            "It has no fixation and no deadline.",
            "A model's rt_ms is latency, and is no response time.",
        ]

    def messages(self, turn: Turn) -> list[Message]:
        return conversation(turn, self.setup.words, reason=self.options.reason_first)

    @abstractmethod
    def estimate_tokens(self, messages: Sequence[Message]) -> int: ...

    @property
    def reply_tokens(self) -> int:
        """The length of a reply that estimates assume."""
        options = self.options
        return min(_REASONED_TOKENS if options.reason_first else _BARE_TOKENS, options.max_tokens or _REASONED_TOKENS)

    def unrehearsed(self, messages: Sequence[Message]) -> int:
        """The tokens of reasoning that a real history would hold, where a rehearsal's has bare answers."""
        replies = sum(message.role == "assistant" for message in messages)
        return replies * max(self.reply_tokens - _BARE_TOKENS, 0)

    def cost(self, usage: Usage) -> float | None:
        """US dollars. None if the price is unknown."""
        return 0.0

    def reply(self, turn: Turn, output: Output, latency_s: float, cost_usd: float | None = None) -> Reply:
        question, text, tokens = turn.question, output.text[:MAX_REPLY_CHARACTERS], output.tokens
        assert question is not None
        # A reply that was cut off is never read: "10" may have been on its way to "100".
        ending = "truncated" if len(text) < len(output.text) else output.ending
        reading = read_reply(text, question) if ending == "done" else None
        status: Status = "ok" if reading else "invalid" if ending == "done" else ending
        token = None
        if reading and isinstance(question, Choose):
            hidden = output.thought or bool(output.usage and output.usage.reasoning_tokens)
            token = from_tokens(text, tokens, reading, question.options, hidden_reasoning=hidden)
        first = (reading and answer_token(text, tokens, reading.start)) or 0
        kept = tuple(
            entry if 0 <= index - first < _TOKENS_WITH_ALTERNATIVES else Token(text=entry.text, logprob=entry.logprob)
            for index, entry in enumerate(tokens[:200_000])
        )
        return Reply(
            value=reading.value if reading else None,
            status=status,
            rt_ms=round(latency_s * 1000, 1),
            again=status != "ok" and turn.attempt < self.options.attempts,
            token=token,
            call=Call(
                text=text, model=output.model, finish=output.finish, tokens=kept, usage=output.usage, cost_usd=cost_usd
            ),
        )


def too_long(adapter: str, turn: Turn, excess: str) -> InputError:
    return InputError(
        f"{adapter}: at {turn.trial_or_step}, a request would hold {excess}. Yoked never trims the "
        f"history. Shorten it with `{argument('set', 'history=block')}` or `trial`, or keep fewer images."
    )
