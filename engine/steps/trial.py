"""The steps of a trial."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cache
from statistics import fmean
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, TypeAdapter, WrapValidator, model_validator

from yoked.core.columns import Column
from yoked.core.errors import Problem, no_such, quote
from yoked.core.spec import Name, Text
from yoked.engine.keys import Key, default_keys
from yoked.engine.replies import Call
from yoked.engine.screens import Choose, Show
from yoked.engine.steps.base import Milliseconds, Play, Rates, Step, Trial
from yoked.stimuli.base import Part, Stimulus
from yoked.stimuli.picture import Picture

Degrees = Annotated[float, Field(gt=0, lt=120)]
_KEYS_BY_OPTION, _KEYS_IN_ORDER = TypeAdapter(dict[str, Key]), TypeAdapter(tuple[Key, ...])


def _keys(value: Any, _: Any) -> Any:
    """Pick the form first, so that an error speaks of that form alone."""
    return (_KEYS_IN_ORDER if isinstance(value, list | tuple) else _KEYS_BY_OPTION).validate_python(value)


def check_parts(names: Sequence[str] | None, stimulus: Stimulus) -> None:
    for name in names or ():
        if name not in stimulus.parts:
            raise Problem(no_such("part of the stimulus", name, stimulus.parts), "parts")


def parts_of(names: Sequence[str] | None, stimulus: Stimulus) -> tuple[Part, ...]:
    if names is None:
        return tuple(part for name, part in stimulus.parts.items() if name not in stimulus.studied)
    return tuple(stimulus.parts[name] for name in names)


def asked_columns(name: str) -> tuple[Column, ...]:
    """What every question but the choice records."""
    return (
        Column(f"{name}_status", "text", "As status. Empty if it was not asked."),
        Column(f"{name}_rt_ms", "float", "As rt_ms."),
    )


class Fixation(Step):
    """Show a cross. A model gets nothing."""

    kind = "fixation"

    ms: Milliseconds = 500
    """How long it stays."""

    def play(self, trial: Trial) -> Play:
        yield Show(ms=self.ms, style="fixation")


class Present(Step):
    """Show a text, parts of the stimulus or, with neither, a blank screen."""

    kind = "show"

    text: Text = ""
    """Shown as typed, with no markup."""
    parts: tuple[Name, ...] = ()
    """Parts of the stimulus, by name."""
    ms: Milliseconds | None = None
    """Without it, the screen stays until Space is pressed."""
    size_deg: Degrees | None = None
    """The width of the images, in degrees of visual angle."""

    def check(self, stimulus: Stimulus) -> None:
        check_parts(self.parts, stimulus)

    def play(self, trial: Trial) -> Play:
        parts = (*filter(None, [trial.fill(self.text)]), *(parts_of(self.parts, trial.stimulus) if self.parts else ()))
        yield Show(parts, self.ms, size_deg=self.size_deg)


CHOICE_COLUMNS = (
    Column("response", "text", "The option chosen."),
    Column("correct", "bool", "Whether it was the right one."),
    Column("status", "text", "ok, timeout, invalid, truncated, refused or opted_out."),
    Column("rt_ms", "float", "A person's response time from onset; a model's latency."),
    Column("attempts", "int", "How often the question was asked."),
    Column("answered_by", "text", "The member of a cascade that answered."),
    Column("token_confidence", "float", "The chosen option's share of the options' probability."),
    Column("token_response", "text", "The most probable option."),
    Column("option_mass", "float", "The probability of all the options together."),
    Column("token_top_confidence", "float", "The most probable option's share."),
    Column(
        "token_entropy", "float", "The mean entropy of the reply's tokens, in nats, over their listed alternatives."
    ),
    Column("token_after_reasoning", "bool", "Whether the probabilities were read after reasoning."),
    Column("cost_usd", "float", "What the choice cost, with every attempt and a cascade's private questions."),
    Column("route", "text", "What a cascade did: accepted, retried (and then accepted) or escalated."),
    Column("route_confidence", "float", "The cheap member's last confidence, from 0 to 1, which decided that."),
)
_BLIND = Column("blind", "bool", "Whether the protocol hid the first answer from a model's context.")


def _entropy(call: Call | None) -> float | None:
    """What the alternatives leave over counts as one more, so this is a lower bound."""
    entropies = []
    for token in call.tokens if call else ():
        if masses := [math.exp(min(logprob, 0)) for _, logprob in token.alternatives]:
            entropies.append(-sum(p * math.log(p) for p in (*masses, 1 - sum(masses)) if p > 0))
    return round(fmean(entropies), 9) if entropies else None


class Choice(Step):
    """Show the stimulus and ask for one of its options."""

    kind = "choice"

    question: Text
    """Shown above the stimulus."""
    keys: Annotated[dict[str, Key] | tuple[Key, ...], WrapValidator(_keys)] = ()
    """`{option: key}`, or a list in the options' order. By default f and j, or digits for more options."""
    ms: Milliseconds | None = None
    """How long the stimulus stays. Without it, until the response."""
    deadline_ms: Milliseconds | None = None
    """The time allowed from onset. After it the status is `timeout`."""
    outline_ms: float = Field(300, ge=0, le=60_000)
    """How long the chosen option is outlined."""
    parts: tuple[Name, ...] | None = None
    """The parts of the stimulus to show, by name. By default all but those for study."""
    size_deg: Degrees | None = None
    """The width of the images, in degrees of visual angle."""

    @model_validator(mode="after")
    def _keys_differ(self) -> Self:
        keys = list(self.keys.values() if isinstance(self.keys, dict) else self.keys)
        if repeated := [key for key, count in Counter(keys).items() if count > 1]:
            raise Problem(f"two options have the key {quote(repeated[0])}", "keys")
        return self

    def columns(self) -> Sequence[Column]:
        return (*CHOICE_COLUMNS, _BLIND) if self.name else CHOICE_COLUMNS

    def check(self, stimulus: Stimulus) -> None:
        check_parts(self.parts, stimulus)
        options = stimulus.options
        if isinstance(self.keys, dict) and self.keys:
            if missing := [option for option in options if option not in self.keys]:
                if strays := [name for name in self.keys if name not in options]:
                    raise Problem(no_such("option", strays[0], options), "keys", strays[0])
                raise Problem(f"the option {quote(missing[0])} has no key", "keys")
        elif (found := len(self.keys or default_keys(len(options)))) < len(options):
            raise Problem(f"found {found} keys for {len(options)} options", "keys")

    def _keys_for(self, options: tuple[str, ...]) -> tuple[str, ...]:
        if isinstance(self.keys, dict) and self.keys:
            return tuple(self.keys[option] for option in options)
        return tuple(self.keys)[: len(options)] or default_keys(len(options))

    def play(self, trial: Trial) -> Play:
        stimulus = trial.stimulus
        parts = parts_of(self.parts, stimulus)
        trial.choice = reply = yield Choose(
            self.question,
            stimulus.options,
            keys=self._keys_for(stimulus.options),
            parts=parts,
            boxes=stimulus.boxes if parts and parts[-1] is [*stimulus.parts.values()][-1] else (),
            ms=self.ms,
            deadline_ms=self.deadline_ms,
            outline_ms=self.outline_ms,
            size_deg=self.size_deg,
        )
        trial.standing = reply.value or trial.standing
        trial.record(
            response=reply.value,
            correct=trial.correct,
            status=reply.status,
            rt_ms=reply.rt_ms,
            attempts=reply.attempts,
            answered_by=reply.answered_by,
            cost_usd=reply.cost_usd,
        )
        if reply.route:
            trial.record(route=reply.route.outcome, route_confidence=reply.route.confidence)
        if reply.call:
            trial.record(token_entropy=_entropy(reply.call))
        if self.name:
            trial.record(blind="choice" in self.hide)
        if token := reply.token:
            trial.record(
                token_confidence=token.share,
                token_response=token.top,
                token_top_confidence=token.top_share,
                option_mass=token.mass,
                token_after_reasoning=token.after_reasoning,
            )


CUE_COLUMN = Column("cue", "text", "The colour that stood for the task in this block.")


class ShowCue(Step):
    """Show which of the block's tasks comes, by a colour that the block draws from the protocol's `cue_colours`."""

    kind = "cue"

    text: Text = "{cue} task"
    """Shown above a patch of the colour."""
    ms: Milliseconds | None = 1000
    """With `null`, the screen stays until Space is pressed."""

    def columns(self) -> Sequence[Column]:
        return (CUE_COLUMN,)

    def play(self, trial: Trial) -> Play:
        if cue := trial.cues.get(trial.about or ""):
            trial.record(cue=cue.name)
            yield Show((*filter(None, [trial.fill(self.text)]), _patch(cue.colour)), self.ms)


@cache
def _patch(colour: tuple[int, int, int]) -> Picture:
    return Picture(np.full((96, 96, 3), colour, np.uint8))


FEEDBACK_COLUMN = Column("feedback", "text", "What was told: correct, incorrect or empty.")


class Feedback(Rates, Step):
    """Tell the participant whether the choice just made was right."""

    kind = "feedback"
    follows_choice = True
    closing = True

    ms: Milliseconds | None = 800
    """With `null`, the screen stays until Space is pressed."""
    correct: Text = "Correct"
    """Shown after a right answer."""
    incorrect: Text = "Incorrect"
    """Shown after an error."""
    missed: Text = "No answer was recorded"
    """Shown when there was no valid response."""

    def columns(self) -> Sequence[Column]:
        return (FEEDBACK_COLUMN,)

    def play(self, trial: Trial) -> Play:
        rates = trial.feedback or self
        if trial.correct is None:
            # Where feedback is rare, a word on each miss would stand out as feedback of its own.
            if trial.choice is not None and trial.choice.status != "ok" and rates.after_incorrect == 1:
                yield Show((self.missed,), self.ms)
        elif trial.stream().uniform() < (rates.after_correct if trial.correct else rates.after_incorrect):
            trial.record(feedback="correct" if trial.correct else "incorrect")
            yield Show((trial.fill(self.correct if trial.correct else self.incorrect),), self.ms)
