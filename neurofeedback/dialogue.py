"""Sentences and labels as a model's own chat, in tokens, with the place of each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from yoked.adapters.wrappers import holds_thinking, unwrap
from yoked.core.errors import InputError, quote
from yoked.engine.words import fill

Example = tuple[str, int]
_SLOT = re.compile("\ue000(\\d+)\ue001")


@dataclass(frozen=True)
class Passage:
    ids: tuple[int, ...]
    labels: tuple[int, ...] = ()
    """The place of each example's label."""
    sentence: tuple[int, int] = (0, 0)
    """The range of the last sentence, if it has no label. The passage ends with it."""


class Dialogue:
    def __init__(self, name: str, tokenizer: Any, words: Mapping[str, str], labels: int) -> None:
        self.name, self.tokenizer, self._words = name, tokenizer, words
        self._instructions = fill(words["instructions"], highest=labels - 1)
        self.label_ids = [(p := self.examples([("Hello.", label)])).ids[p.labels[0]] for label in range(labels)]
        if len(set(self.label_ids)) < labels:
            raise InputError(f"{name}: its tokenizer gives no token of its own to each label")

    @cached_property
    def thought_marks(self) -> str:
        """Those with which the template starts a new reply when thinking is off, and which an earlier reply lacks."""
        earlier = self._frames(3)[1]
        new = self._frames(1, add_generation_prompt=True, enable_thinking=False, thinking=False)[1]
        marks = new.removeprefix(earlier) if new.startswith(earlier) else ""
        return marks if holds_thinking(marks) else ""

    @property
    def always_thinks(self) -> bool:
        """Whether those marks leave a thought open, so that what follows them is no reply."""
        return not unwrap(self.thought_marks + "Hello.").said

    def special_in(self, text: str) -> str | None:
        """A token in `text` that would act as part of the chat's frame."""
        frame = (token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special)
        return next((token for token in frame if token in text), None)

    def alone(self, sentence: str) -> Passage:
        """As the reply to the one fixed request, which is how activations for the axes are taken."""
        return self._encode([self._words["request"], sentence], [], last=True)

    def examples(self, examples: Sequence[Example]) -> Passage:
        return self._encode(*self._turns(examples), last=False)

    def asked(self, examples: Sequence[Example], label: int, sentence: str) -> Passage:
        """The examples, the request for a label, and the reply as far as it is given."""
        texts, marks = self._turns(examples)
        target = fill(self._words["target"], label=label)
        return self._encode(
            [*texts, target if texts else f"{self._instructions}\n{target}", sentence], marks, last=True
        )

    def _turns(self, examples: Sequence[Example]) -> tuple[list[str], list[int]]:
        """The texts, and where in each reply its label stands."""
        texts: list[str] = []
        marks = []
        before, _, after = self._words["score"].partition("{label}")
        for sentence, label in examples:
            request = self._words["request"]
            texts += [request if texts else f"{self._instructions}\n{request}", f"{sentence}{before}{label}{after}"]
            marks.append(len(sentence) + len(before))
        return texts, marks

    def _frames(self, turns: int, **variables: object) -> list[str]:
        """What the template puts before each of so many turns, and after the last."""
        # It gets stand-ins, so that each text's offset is known whatever the text says, and the date is fixed.
        slots = [{"role": ("user", "assistant")[i % 2], "content": f"\ue000{i}\ue001"} for i in range(turns)]
        chat = self.tokenizer.apply_chat_template(slots, tokenize=False, date_string="1 Jan 2025", **variables)
        pieces = _SLOT.split(chat)
        if pieces[1::2] != [str(index) for index in range(turns)]:
            raise InputError(f"{self.name}: its chat template drops or repeats turns")
        return pieces[::2]

    def _encode(self, texts: Sequence[str], marks: Sequence[int], *, last: bool) -> Passage:
        # One more turn follows, since some templates frame the last reply differently.
        text, starts = "", []
        for frame, own in zip(self._frames(len(texts) + 1), texts, strict=False):
            starts.append(len(text) + len(frame))
            text += frame + own
        # A space before a reply belongs to that reply's first token.
        encoded = self.tokenizer(text.rstrip(" "), add_special_tokens=False, return_offsets_mapping=True)
        ids, places = tuple(encoded["input_ids"]), []
        for start, mark in zip(starts[1::2], marks, strict=False):
            places.append(place := encoded.char_to_token(start + mark))
            if place is None or len(text[slice(*encoded["offset_mapping"][place])].strip()) != 1:
                raise InputError(
                    f"words.score: {self.name} joins the label to its neighbours in {quote(self._words['score'])}"
                )
        if not last:
            return Passage(ids, tuple(places))
        first = next((i for i, (_, end) in enumerate(encoded["offset_mapping"]) if end > starts[-1]), len(ids))
        return Passage(ids, tuple(places), (first, len(ids)))


def shared(*sequences: Sequence[int]) -> int:
    """The length of their common start."""
    columns = enumerate(zip(*sequences, strict=False))
    return next((index for index, column in columns if len(set(column)) > 1), min(map(len, sequences)))
