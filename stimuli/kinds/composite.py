"""Two items of any kinds, joined into one that is right only if both are."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

from pydantic import Field, model_validator

from yoked.core.columns import Column, Value, number_text
from yoked.core.errors import Problem, at_key
from yoked.core.spec import Spec, Text
from yoked.core.streams import SEED_LIMIT, Stream
from yoked.stimuli.base import OPTIONS_COLUMN, AnyStimulus, KindWithoutLevel, Part, Stimulus
from yoked.stimuli.kinds.items.bank import NO_ANSWER
from yoked.stimuli.kinds.items.item import MAX_OPTIONS
from yoked.stimuli.kinds.items.pool import ItemPool
from yoked.stimuli.observer import USUAL_D_PRIME, USUAL_SENSITIVITY, accuracy, d_prime_for
from yoked.stimuli.words import words

_ORDINALS = ("first", "second")
_OF_EACH = (
    Column("level", "float", "This part's level."),
    Column("stimulus_seed", "int", "The seed that gives this part alone."),
    Column("correct_response", "text", "This part's right answer."),
)


class Component(Spec):
    """One of the two items of a composite."""

    stimulus: AnyStimulus
    """`{kind: …}` and that kind's keys."""
    level: float | None = None
    """One number. It may be left out for an item table."""
    question: Text = ""
    """Shown above this part. Give one for an image, which does not say what is asked."""

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        if self.level is None and not self.stimulus.without_replacement:
            try:
                self.stimulus.check_level(None)
            except Problem:
                raise Problem(f"found none; as a part, {self.stimulus.kind} needs one number", "level") from None
        with at_key("level"):
            self.stimulus.check_level(self.level)
        if self.level is not None and self.stimulus.is_tie(self.level):
            raise Problem(f"found {number_text(self.level)}, which has no right answer; each part needs one", "level")
        if not self.most_options:
            raise Problem(f"this {self.stimulus.kind} has no options; each part needs some", "stimulus")
        if isinstance(self.stimulus, ItemPool) and NO_ANSWER in self.stimulus.items.layout.answers:
            raise Problem("an item has no right answer; each part needs one", "stimulus")
        return self

    @cached_property
    def variants(self) -> int:
        return self.stimulus.variants(self.level)

    @cached_property
    def most_options(self) -> int:
        return max(len(example.options) for example in self.examples())

    def examples(self) -> Sequence[Stimulus]:
        examples = self.stimulus.examples(self.level)
        if isinstance(self.stimulus, ItemPool) and self.level is not None:  # its examples are of every level
            offered = {item.options for item in self.stimulus.items.unchecked() if item.level == self.level}
            return [example for example in examples if example.options in offered] or examples
        return examples

    def answer_places(self) -> Sequence[int]:
        """For stored items, where each one's answer stands."""
        if isinstance(self.stimulus, ItemPool):
            return self.stimulus.answer_places(self.level)
        return self.stimulus.sides(self.level) or [0] * self.variants

    def accuracy(self, stimulus: Stimulus) -> float:
        """That of the simulated observer on this part alone."""
        usual = USUAL_D_PRIME if self.level is None else USUAL_SENSITIVITY * self.level
        d_prime = usual if stimulus.typical_d_prime is None else stimulus.typical_d_prime
        return accuracy(max(d_prime, 0), len(stimulus.options))


class Composite(KindWithoutLevel):
    """Two items, one above the other. The options are the pairs of theirs, so both must be answered rightly."""

    kind = "composite"
    no_level = "composite takes no level, so leave it out. Each entry under `of` has its own."

    of: tuple[Component, ...] = Field(min_length=2, max_length=2)
    """The two parts, each as `{stimulus, level, question}`."""

    @model_validator(mode="after")
    def _few_options(self) -> Self:
        first, second = (part.most_options for part in self.of)
        if first * second > MAX_OPTIONS:
            raise Problem(
                f"found parts with {first} and {second} options, which make {first * second} pairs; "
                f"allowed is at most {MAX_OPTIONS}. Give a part fewer options.",
                "of",
            )
        return self

    @property
    def without_replacement(self) -> bool:  # type: ignore[override]
        return self._dealt is not None

    @cached_property
    def _dealt(self) -> int | None:
        """The part whose stored items each come once before any comes again. Of two, the one with more."""
        stored = [index for index, part in enumerate(self.of) if part.stimulus.without_replacement]
        return max(stored, key=lambda index: self.of[index].variants, default=None)

    @cached_property
    def _cards(self) -> list[tuple[int, int]]:
        """For each dealt item, its answer's place and the other part's variant, which goes round within each place."""
        assert self._dealt is not None
        other, seen, cards = self.of[1 - self._dealt], Counter[int](), []
        for place in self.of[self._dealt].answer_places():
            cards.append((place, 0 if other.stimulus.without_replacement else seen[place] % other.variants))
            seen[place] += 1
        return cards

    def variants(self, level: float | None) -> int:
        return math.prod(part.variants for part in self.of) if self._dealt is None else len(self._cards)

    def sides(self, level: float | None) -> Sequence[int] | None:
        if self._dealt is None:
            return None
        places = 1 + max(place for place, _ in self._cards)
        return [place + places * variant for place, variant in self._cards]

    def columns(self) -> Sequence[Column]:
        columns = {
            f"{ordinal}_{column.name}": column
            for ordinal, part in zip(_ORDINALS, self.of, strict=True)
            for column in (*part.stimulus.columns(), *_OF_EACH)
        }
        return [OPTIONS_COLUMN, *(replace(column, name=name) for name, column in columns.items())]

    def warnings(self, trials: int) -> Sequence[str]:
        notes = [note for part in self.of for note in part.stimulus.warnings(trials)]
        if all(part.stimulus.without_replacement for part in self.of):
            notes.append("both parts are stored items. One part's are drawn at random, so some may come again early.")
        return list(dict.fromkeys(notes))

    def examples(self, level: float | None) -> Sequence[Stimulus]:
        first, second = (part.examples() for part in self.of)
        count = max(len(first), len(second))
        return [self._join(first[index % len(first)], second[index % len(second)]) for index in range(count)]

    def _variants_of(self, seed: int, stream: Stream) -> list[int]:
        """Each part's variant."""
        rest = seed % self.variants(None)
        if self._dealt is not None:
            other = self.of[1 - self._dealt]
            variant = stream.below(other.variants) if other.stimulus.without_replacement else self._cards[rest][1]
            if other.stimulus == self.of[self._dealt].stimulus and other.level == self.of[self._dealt].level:
                variant = (rest + 1 + stream.below(other.variants - 1)) % other.variants  # not one item twice
            return [variant, rest] if self._dealt else [rest, variant]
        # The answers' places go round fastest, so that few trials already balance the pairs.
        first, second = (math.gcd(part.variants, part.most_options) for part in self.of)
        rest, pair = divmod(rest, first * second)
        later, sooner = divmod(rest, self.of[0].variants // first)
        return [pair // second + first * sooner, pair % second + second * later]

    def render(self, level: float | None, seed: int) -> Stimulus:
        stream, drawn = Stream(seed, "composite"), []
        properties: dict[str, Value] = {}
        for ordinal, part, variant in zip(_ORDINALS, self.of, self._variants_of(seed, stream), strict=True):
            own_seed = stream.below(SEED_LIMIT // part.variants) * part.variants + variant
            drawn.append(item := part.stimulus.render(part.level, own_seed))
            own = {
                "level": part.level,
                **item.properties,
                "stimulus_seed": own_seed,
                "correct_response": item.correct_response,
            }
            properties |= {f"{ordinal}_{name}": value for name, value in own.items()}
        joined = self._join(*drawn)
        both = math.prod(part.accuracy(item) for part, item in zip(self.of, drawn, strict=True))
        return replace(
            joined,
            properties={"options": "|".join(joined.options), **properties},
            typical_d_prime=d_prime_for(both, len(joined.options)),
        )

    def _join(self, first: Stimulus, second: Stimulus) -> Stimulus:
        say, studied, in_turn = words().composite, list[str](), list[str]()
        parts: dict[str, Part] = {}
        for ordinal, part, item in zip(_ORDINALS, self.of, (first, second), strict=True):
            parts[ordinal] = f"{say[ordinal]} {part.question}".strip()
            parts |= {f"{ordinal}_{name}": shown for name, shown in item.parts.items()}
            studied += [f"{ordinal}_{name}" for name in item.studied]
            in_turn += [f"{ordinal}_{name}" for name in item.in_turn]
        pairs: dict[tuple[str | None, str | None], str] = {
            (one, other): say["pair"].format(first=one, second=other)
            for one, other in itertools.product(first.options, second.options)
        }
        correct = pairs.get((first.correct_response, second.correct_response))
        return Stimulus(
            parts,
            tuple(pairs.values()),
            correct,
            studied=tuple(studied),
            in_turn=tuple(in_turn),
            lettered=first.lettered or second.lettered,
        )
