"""A model's side of a session, with no I/O: the messages of each request, and what each output counts as."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal
from weakref import WeakKeyDictionary

from pydantic import Field

from yoked.adapters.conversation import Message, conversation
from yoked.adapters.history_cache import HistoryCache
from yoked.adapters.replies import MAX_REPLY_CHARACTERS, Reading, read_reply
from yoked.adapters.spellings import bare
from yoked.adapters.token_confidence import answer_token, as_written, from_tokens, option_spellings
from yoked.adapters.wrappers import unwrap
from yoked.core.arguments import argument
from yoked.core.errors import InputError
from yoked.core.spec import Spec, Text
from yoked.engine.replies import Call, Reply, Status, Token, Usage
from yoked.engine.screens import NumberQuestion, Question, Show, decision, withheld_option
from yoked.engine.turn import Memory, Turn
from yoked.engine.words import fill
from yoked.stimuli.picture import MAX_SIDE_PX, Picture

Ending = Literal["done", "truncated", "refused", "malformed"]
"""`malformed` is a reply that the provider itself says is not to be used."""
_UNREAD: dict[Ending, Status] = {
    "done": "invalid", "malformed": "invalid", "truncated": "truncated", "refused": "refused"
}  # fmt: skip
_TOKENS_WITH_ALTERNATIVES = 32
_MOST_TOKENS_KEPT = 200_000
_MOST_IN_ENUM = 101
_MOST_SHOWN_AGAIN = 20_000
"""Characters of a reply that is to be restated. One that runs on past this has nothing to restate."""


class DialogueOptions(Spec):
    attempts: int = Field(3, ge=1, le=20)
    """The most requests for one question, those for restating included, before its status is recorded."""
    reason_first: bool = False
    """Asks for reasoning and then a final answer, in place of the bare answer."""
    answer_format: Literal["text", "schema"] = "text"
    """`schema` asks for JSON, and has the provider hold the reply to the valid answers."""
    system: Text | None = None
    """A system prompt. By default there is none."""
    image_scale: int = Field(1, ge=1, le=16)
    """Sends each pixel as a square of this side. The log and its hashes keep the image as it was drawn."""


@dataclass(frozen=True)
class Output:
    """What a model returned, in no provider's terms."""

    text: str
    ending: Ending
    finish: str
    model: str
    tokens: Sequence[Token] = ()
    usage: Usage | None = None
    thinking: str = ""
    """What it reasoned outside the text."""
    tier: str = ""
    """The service tier that the provider says it bills."""
    withheld_thinking: bool = False
    """The server says that the model thought, without showing what."""


@dataclass(frozen=True)
class _Unread:
    """The reply that made a decision, while the model is asked what that was."""

    reply: Reply
    attempt: int


class Dialogue:
    """Its state follows from the replies that it has heard, so a replay of the journal gives the same requests."""

    def __init__(self, options: DialogueOptions, words: Mapping[str, str]) -> None:
        self._options, self._words = options, words
        self._unread: _Unread | None = None
        self._magnified: WeakKeyDictionary[Picture, Picture] = WeakKeyDictionary()
        opening = [Message("system", (options.system,), settled=True)] if options.system else []
        self._history = HistoryCache(self._extended, opening)

    def hear(self, turn: Turn, reply: Reply) -> None:
        if self._restating(turn) is None:
            self._unread = _Unread(reply, turn.attempt) if reply.restate else None

    def _restating(self, turn: Turn) -> _Unread | None:
        return self._unread if turn.attempt > 1 else None

    def messages(self, turn: Turn) -> list[Message]:
        assert turn.question is not None
        words, unread = self._words, self._restating(turn)
        memories = [*turn.context(), Memory(turn.question)]
        settled = _settled_end(memories)
        again = (unread.attempt if unread else turn.attempt) > 1
        messages = self._extended(self._history.made_of(memories[:settled]), memories[settled:], again=again)
        if unread:
            request = [fill(words["restate"], no_answer=words["no_answer"]), turn.question.how_to_answer(words)]
            if turn.attempt > unread.attempt + 1:
                request.insert(0, words["answer_again"])
            messages.append(Message("assistant", (_to_restate(unread.reply),)))
            messages.append(Message("user", ("\n\n".join(request),)))
        return messages

    def _extended(self, messages: list[Message], memories: list[Memory], *, again: bool = False) -> list[Message]:
        magnify = self.magnify if self._options.image_scale > 1 else None
        return messages + conversation(memories, self._words, self._how_to_answer, again=again, magnify=magnify)

    def _how_to_answer(self, question: Question) -> str:
        reason = self._options.reason_first
        if self._options.answer_format == "text":
            return question.how_to_answer(self._words, reason=reason)
        return f"{self._words['reason_json' if reason else 'answer_json']}\n{question.how_to_answer(self._words)}"

    def magnify(self, picture: Picture) -> Picture:
        if picture not in self._magnified:
            scale = self._options.image_scale
            if max(picture.size) * scale > MAX_SIDE_PX:
                raise InputError(
                    f"{argument('options', f'image_scale={scale}')} would make an image {max(picture.size) * scale:,} "
                    f"px a side; the limit is {MAX_SIDE_PX:,}."
                )
            self._magnified[picture] = Picture(picture.pixels.repeat(scale, axis=0).repeat(scale, axis=1))
        return self._magnified[picture]

    def schema(self, turn: Turn) -> dict[str, Any] | None:
        """The JSON Schema of the reply. A restating has none, since it must be free to say that there was no answer."""
        if self._options.answer_format != "schema" or turn.question is None or self._restating(turn):
            return None
        answers, is_number = turn.question.answers(), isinstance(turn.question, NumberQuestion)
        answer: dict[str, Any] = {"type": "number" if is_number else "string"}
        if 0 < len(answers) <= _MOST_IN_ENUM:
            answer["enum"] = [_json_number(written) if is_number else written for written in answers]
        properties = {"reasoning": {"type": "string"}} if self._options.reason_first else {}
        properties["answer"] = answer
        return {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}

    def reply(self, turn: Turn, output: Output, latency_s: float, cost_usd: float | None = None) -> Reply:
        question, text, unread = turn.question, output.text[:MAX_REPLY_CHARACTERS], self._restating(turn)
        assert question is not None
        # A reply that was cut off is never read: "10" may have been on its way to "100".
        ending = "truncated" if len(text) < len(output.text) else output.ending
        gave_none = unread is not None and self._says_none(text, question)
        reading = None
        if ending == "done" and not gave_none:
            reasoned = self._options.reason_first and not unread
            reading = read_reply(text, question, reasoned=reasoned, restating=unread is not None)
        status: Status = "ok" if reading else _UNREAD[ending]
        unwrapped = unwrap(text)
        said = unwrapped.said if reading else ""
        thought, usage = _thinking_in(output, unwrapped.thinking)
        options = option_spellings(question)
        tokens = as_written(output.tokens, [text, *options])
        confidence = None
        if reading and not unread:
            decided = replace(reading, value=decision(question, reading.value))
            confidence = from_tokens(text, tokens, decided, options, hidden_reasoning=bool(thought))
        form = reading.form if reading and not unread else "restated"
        reply = Reply(
            value=reading.value if reading else None,
            status=unread.reply.status if unread and not reading else status,
            rt_ms=unread.reply.rt_ms if unread else round(latency_s * 1000, 1),
            again=not reading and not gave_none and turn.attempt < self._options.attempts,
            read_as=form if reading else None,
            said=said if said and said != text.strip() else None,
            token=confidence,
            call=Call(
                text=text,
                thinking=output.thinking[:MAX_REPLY_CHARACTERS],
                thought=thought,
                model=output.model,
                finish=output.finish,
                tokens=_kept_tokens(text, tokens, reading),
                usage=usage,
                cost_usd=cost_usd,
            ),
        )
        holds_no_decision = ending == "malformed" or (unwrapped.thinking and not unwrapped.said)
        # Asked which answer it gave, a model that gave none could name the withheld option. So it is asked anew.
        can_restate = not (holds_no_decision or withheld_option(question))
        if reply.again and (unread or (can_restate and _to_restate(reply))):
            reply = reply.model_copy(update={"restate": True})
        self.hear(turn, reply)
        return reply

    def _says_none(self, text: str, question: Question) -> bool:
        no_answer = bare(self._words["no_answer"])
        return no_answer in bare(text[:500]) and not any(no_answer in bare(written) for written in question.answers())


def _settled_end(memories: Sequence[Memory]) -> int:
    """Where the last settled question ends. Screens after it share a message with the next question."""
    for index in reversed(range(len(memories))):
        if memories[index].settled and not isinstance(memories[index].screen, Show):
            return index + 1
    return 0


def _json_number(written: str) -> float:
    return float(written) if "." in written or "e" in written else int(written)


def _to_restate(reply: Reply) -> str:
    """What a model is shown of a reply that could not be read. Empty if there is no decision in it to keep."""
    assert reply.call is not None
    said = unwrap(reply.call.text).said
    if reply.status == "refused" or len(said) > _MOST_SHOWN_AGAIN:
        return ""
    if reply.status == "truncated":  # its last word may be half of one
        whole_words = re.sub(r"\S*\s*", "", said[::-1], count=1)[::-1]
        return whole_words and f"{whole_words} …"
    return said or reply.call.text.strip()[:_MOST_SHOWN_AGAIN]


def _thinking_in(output: Output, in_the_text: str) -> tuple[bool | None, Usage | None]:
    """Whether the model thought, and its usage. A count of 0 beside thinking shows that the server does not count."""
    usage = output.usage
    count = usage.reasoning_tokens if usage else None
    if not (output.thinking.strip() or output.withheld_thinking or in_the_text):
        return None if count is None else count > 0, usage
    return True, usage and usage.model_copy(update={"reasoning_tokens": count or None})


def _kept_tokens(text: str, tokens: Sequence[Token], reading: Reading | None) -> tuple[Token, ...]:
    first = (reading and answer_token(text, tokens, reading.start)) or 0
    return tuple(
        entry if 0 <= index - first < _TOKENS_WITH_ALTERNATIVES else Token(text=entry.text, logprob=entry.logprob)
        for index, entry in enumerate(tokens[:_MOST_TOKENS_KEPT])
    )
