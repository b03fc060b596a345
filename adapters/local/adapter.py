"""A local Hugging Face chat model as a participant."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, model_validator

from yoked.adapters.base import BlockingAdapter, Setup
from yoked.adapters.chat import ChatAdapter, ThinkingOptions, check_room_to_think, too_long
from yoked.adapters.conversation import Message, images_in, text_tokens
from yoked.adapters.dialogue import Dialogue, Output
from yoked.adapters.local import decoding, thinking
from yoked.adapters.local.vocabulary import Prompt, Vocabulary, vocabulary
from yoked.adapters.token_confidence import from_masses
from yoked.core.arguments import argument
from yoked.core.columns import Value
from yoked.core.errors import InputError, Problem, YokedError, require_extra
from yoked.core.spec import Name
from yoked.core.streams import Stream
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.replies import Call, Reply, Status, Token, Usage
from yoked.engine.screens import Choose, NumberQuestion, Question, decision
from yoked.engine.turn import Turn

if TYPE_CHECKING:
    import torch

    from yoked.adapters.local.network import Network

_CHOICE_CUTOFF, _RATING_CUTOFF = 1e-4, 1e-2  # a scale has too many points to follow up each unlikely one
_HELD_TOKENS, _BRIEF_TOKENS, _TEXT_TOKENS = 8, 32, 512
_ASSUMED_CONTEXT = 131_072
"""Of a model that states none."""


class LocalOptions(ThinkingOptions):
    constrain: bool = True
    """Holds the model to valid answers, as keys hold a person. Not with `reason_first`, nor for a free text."""
    temperature: float = Field(0, ge=0, le=100)
    """0 takes the likeliest answer. Above 0, samples are drawn from the session's seed."""
    revision: Name | None = None
    """A branch, tag or commit of the model."""
    device: Name | None = None
    """Such as `cpu` or `cuda:1`. By default a GPU, if there is one."""
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    """By default bfloat16 on a CUDA GPU that has it, and float32 elsewhere."""
    cache_mb: float = Field(4096, ge=0)
    """The most key-value cache that is kept between requests. 0 reads the context anew each time."""
    split_images: bool = False
    """Lets a processor such as SmolVLM's cut each image into tiles, for about 13 times the tokens."""

    @model_validator(mode="after")
    def _needs_no_schema(self) -> Self:
        if self.answer_format == "schema" and (self.reason_first or not self.constrain):
            raise Problem("a local model keeps to its answers by `constrain`, with no `reason_first`", "answer_format")
        return self


class LocalModel(ChatAdapter, BlockingAdapter):
    Options = LocalOptions
    options: LocalOptions
    libraries = ("torch", "transformers")
    adjustable = ("cache_mb", "device")
    fixed = ("device", "dtype", "revision")

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._constrained = self.options.constrain and not self.options.reason_first
        self.dialogue = Dialogue(self.options.model_copy(update={"answer_format": "text"}), setup.words)
        self._network: Network | None = None
        self._settings: dict[str, Value] = {}
        self._spellings: dict[tuple[str, ...], dict[decoding.Tokens, str]] = {}
        self._locked = self._has_thought = False

    @classmethod
    def resolve(cls, model: str) -> str:
        path = os.path.expanduser(model)  # noqa: PTH111 (Path.expanduser raises for an unknown user)
        return str(Path(path).resolve()) if os.path.isdir(path) else model  # noqa: PTH112

    @property
    def _words(self) -> Vocabulary:
        return vocabulary(self.setup.model, self.options.revision, self.options.split_images)

    def _is_held(self, question: Question | None) -> bool:
        return self._constrained and question is not None and bool(question.answers())

    @cached_property
    def _thinking(self) -> thinking.Control:
        return thinking.control(self.setup.adapter, self._words, self.options.thinking)

    def _encode(self, messages: Sequence[Message], *, splice: bool = True) -> Prompt:
        return self._words.encode(messages, self._thinking.variables, splice=splice)

    def _answer_tokens(self, question: Question | None) -> int:
        """The room that the context must leave for an answer, which is also the cap of one that holds no reasoning."""
        if self._is_held(question):
            return _HELD_TOKENS
        is_brief = isinstance(question, NumberQuestion) or (question is not None and question.answers())
        return _BRIEF_TOKENS if is_brief and not self.options.reason_first else _TEXT_TOKENS

    def remedy(self, status: Status) -> str:
        may_reason = self.options.reason_first or self._has_thought
        if self._constrained or (status == "truncated" and may_reason):
            return super().remedy("truncated")
        instead = ", in place of reason_first," if self.options.reason_first else ""
        return f"{argument('options', 'constrain=true')}{instead} holds it to the valid answers."

    def check_machine(self) -> None:
        require_extra("local")
        from yoked.adapters.local.network import placement

        placement(self.options.device, self.options.dtype)

    def check_protocol(self, rehearsal: Rehearsal) -> None:
        require_extra("local")
        words, exact_at = self._words, 0.0
        check_room_to_think(self.setup.adapter, self._thinking.budget, self.options.max_tokens)
        largest: tuple[int, Turn, list[Message]] | None = None
        for turn in rehearsal.whole():
            if turn.question is None:
                continue
            messages = self.dialogue.messages(turn)
            images = images_in(messages)
            if images and not words.sees:
                raise InputError(
                    f"{self.setup.adapter} reads only text, and this protocol shows images. Use a vision model."
                )
            size = text_tokens(messages) + 100 * len(images)
            if largest is None or size > largest[0]:
                largest = size, turn, messages
            if size > exact_at:  # counting exactly is slow, so it is done each time the context has doubled
                self._check_length(turn, self._encode(messages), self.unrehearsed(messages))
                exact_at = 2 * size
        if largest:
            self._check_length(largest[1], self._encode(largest[2]), self.unrehearsed(largest[2]))

    def _check_length(self, turn: Turn, prompt: Prompt, more: int = 0) -> None:
        cap = None if self._is_held(turn.question) else self.options.max_tokens
        reply = cap or self._answer_tokens(turn.question) + (self._thinking.budget or 0)
        tokens, context = len(prompt.ids) + more + reply, self._words.context
        if context and tokens > context:
            raise too_long(
                self.setup.adapter, turn, f"{tokens:,} tokens with its reply, and the context is {context:,}"
            )

    def estimate_tokens(self, messages: Sequence[Message]) -> int:
        return len(self._encode(messages).ids) + self.unrehearsed(messages)

    def open(self, rehearsal: Rehearsal, elapsed_s: float) -> None:
        from yoked.adapters.local.network import IN_USE, network, placement

        device, dtype = placement(self.options.device, self.options.dtype)
        self._locked = IN_USE.acquire()
        words = self._words
        self._network = network(self.setup.model, self.options.revision, words.sees, device, dtype)
        self._network.forget()  # so that the last digits do not depend on which session came before
        self._settings = {"device": device.partition(":")[0], "dtype": dtype, "revision": words.revision}
        self._settings |= {"thinking_budget": self._thinking.budget, "can_split_images": words.can_split}

    def close(self, *, complete: bool) -> None:
        if self._locked:
            from yoked.adapters.local.network import IN_USE

            self._network, self._locked = None, False
            IN_USE.release()

    def settings(self) -> Mapping[str, Value]:
        return self._settings

    def caveats(self) -> list[str]:
        caveats = [*super().caveats(), "The model's own processor may rescale the image."]
        if self._constrained:
            caveats.append("The model is held to valid answers; option_mass shows how much that forced it.")
        return caveats

    def respond(self, turn: Turn) -> Reply:
        if turn.question is None:
            return Reply()
        assert self._network is not None
        start = time.perf_counter()
        prompt = self._encode(self.dialogue.messages(turn), splice=self.options.cache_mb > 0)
        try:
            self._check_length(turn, prompt)
        except InputError as error:  # its own replies were longer than the rehearsal's
            raise YokedError(str(error)) from None
        # The answer begins by asking what the look for a thought has just asked.
        next_logprobs = lru_cache(maxsize=1)(partial(self._network.next_logprobs, self._words, prompt))
        stream = self.setup.stream(turn)
        try:
            thought = self._think(prompt, next_logprobs, stream)

            def after_thought(written: decoding.Tokens) -> "torch.Tensor":
                return next_logprobs(thought.ids + written)

            if thought.is_cut_off or not self._is_held(turn.question):
                output = self._written(turn.question, prompt, thought, after_thought, stream)
                return self.checked(self.dialogue.reply(turn, output, time.perf_counter() - start, 0.0))
            text, masses = self._held(turn, turn.question, after_thought, stream)
            scored = {answer: math.log(mass) for answer, mass in masses.items() if mass > 0}
            call = Call(
                text=text,
                thinking=thought.text,
                thought=bool(thought.text),
                model=self._version,
                finish="constrained",
                tokens=(Token(text=text, logprob=scored.get(text), alternatives=tuple(scored.items())),),
                usage=_usage(prompt, thought, len(self._words.tokens(text))),
                cost_usd=0.0,
            )
            answers, rt_ms = turn.question.answers(), round((time.perf_counter() - start) * 1000, 1)
            decisions = {written: decision(turn.question, value) for written, value in answers.items()}
            token = from_masses(masses, text, decisions, after_reasoning=bool(thought.text))
            return self.checked(Reply(value=answers[text], rt_ms=rt_ms, read_as="constrained", token=token, call=call))
        finally:
            self._network.bound(self.options.cache_mb * 1e6)

    @property
    def _version(self) -> str:
        return "@".join(filter(None, [self.setup.adapter.partition("/")[2], self._words.revision]))

    @property
    def _stops(self) -> set[int]:
        assert self._network is not None
        ends = self._network.model.generation_config.eos_token_id
        return {self._words.tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}

    def _room(self, prompt: Prompt, kept_free: int = 0) -> int:
        """The most tokens of a reply, thinking included. By default only the context limits them."""
        room = (self._words.context or _ASSUMED_CONTEXT) - len(prompt.ids) - kept_free
        return min(room, self.options.max_tokens or room)

    def _think(self, prompt: Prompt, next_logprobs: decoding.Next, stream: Stream) -> thinking.Thought:
        def draw(written: decoding.Tokens) -> int:
            return decoding.sample(next_logprobs(written), self.options.temperature, self.options.top_p, stream)

        cap = self._room(prompt, kept_free=_BRIEF_TOKENS)
        thought = thinking.think(self._words, prompt, self._thinking, next_logprobs, draw, self._stops, cap)
        self._has_thought |= bool(thought.text)
        return thought

    def _written(
        self,
        question: Question,
        prompt: Prompt,
        thought: thinking.Thought,
        next_logprobs: decoding.Next,
        stream: Stream,
    ) -> Output:
        options = self.options
        cap = 0 if thought.is_cut_off else self._room(prompt) - len(thought.ids)
        if not (options.max_tokens or options.reason_first):
            cap = min(cap, self._answer_tokens(question))
        text, tokens, ended = decoding.generate(
            next_logprobs, self._words.tokenizer.decode, self._stops, cap, options.temperature, options.top_p, stream
        )
        return Output(
            text=text,
            ending="done" if ended else "truncated",
            finish="stop" if ended else "length",
            model=self._version,
            tokens=tokens,
            usage=_usage(prompt, thought, len(tokens)),
            thinking=thought.text,
        )

    def _held(
        self, turn: Turn, question: Question, next_logprobs: decoding.Next, stream: Stream
    ) -> tuple[str, dict[str, float]]:
        """The answer, and the probability of each."""
        answers = decoding.answers_to(question)
        if (key := tuple(answers)) not in self._spellings:
            self._spellings[key] = decoding.spellings(answers, self._words.tokens)
        cutoff = _CHOICE_CUTOFF if isinstance(question, Choose) else _RATING_CUTOFF
        masses = decoding.answer_masses(next_logprobs, self._spellings[key], self._words.endings, cutoff)
        if len(masses) < len(answers):
            raise YokedError(f"{self.setup.adapter}: its tokenizer cannot tell the options of {turn.place} apart")
        if not sum(masses.values()) > 0:
            raise YokedError(
                f"{self.setup.adapter} gave no usable probabilities. Try {argument('options', 'dtype=float32')}."
            )
        return decoding.pick(masses, self.options.temperature, self.options.top_p, stream), masses


def _usage(prompt: Prompt, thought: thinking.Thought, answer_tokens: int) -> Usage:
    written = len(thought.ids) + answer_tokens
    return Usage(input_tokens=len(prompt.ids), output_tokens=written, reasoning_tokens=thought.tokens)
