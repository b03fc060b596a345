"""The steps of a trial that only show something."""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from yoked.core.columns import Column
from yoked.core.errors import Problem, no_such
from yoked.core.spec import Listed, Name, OneOrMore, Text, unset
from yoked.engine.replies import Reply
from yoked.engine.screens import Show
from yoked.engine.steps.base import Duration, Milliseconds, Play, Rates, Row, Step, Trial
from yoked.engine.steps.showing import Showing
from yoked.engine.steps.tally import as_text
from yoked.stimuli.base import Part, Stimulus
from yoked.stimuli.clip import MAX_FRAMES, Clip
from yoked.stimuli.image_files import ImageFile
from yoked.stimuli.picture import Picture


def check_parts(names: Sequence[str] | None, stimulus: Stimulus) -> None:
    for name in names or ():
        if name not in stimulus.parts:
            raise Problem(no_such("part of the stimulus", name, stimulus.parts), "parts")


def usual_parts(stimulus: Stimulus) -> list[str]:
    """Those that a question shows unless it names its own."""
    return [name for name in stimulus.parts if name not in (*stimulus.studied, *stimulus.in_turn)]


def parts_of(names: Sequence[str] | None, stimulus: Stimulus) -> tuple[Part, ...]:
    return tuple(stimulus.parts[name] for name in (usual_parts(stimulus) if names is None else names))


def asked_columns(name: str) -> tuple[Column, ...]:
    """What every question but the choice records."""
    return (
        Column(f"{name}_status", "text", "As status. Empty if it was not asked."),
        Column(f"{name}_rt_ms", "float", "As rt_ms."),
        Column(f"{name}_thinking_tokens", "int", "As thinking_tokens."),
    )


def asked_values(name: str, reply: Reply) -> Row:
    """What a reply puts into the `asked_columns` of that name."""
    return {
        f"{name}_status": reply.status,
        f"{name}_rt_ms": reply.rt_ms,
        f"{name}_thinking_tokens": reply.thinking_tokens,
    }


def exposure(ms: float | None, parts: Sequence[Part]) -> float | None:
    """A clip ends its screen, unless `ms` does so sooner."""
    lengths = [part.ms for part in parts if isinstance(part, Clip)]
    return min(ms or math.inf, max(lengths)) if lengths else ms


class Fixation(Step):
    """Show a cross. A model gets nothing."""

    kind = "fixation"

    ms: Duration = 500
    """How long it stays."""
    stay: bool = False
    """It also stays under the later screens, up to the response, wherever the middle of their image is empty."""

    def play(self, trial: Trial) -> Play:
        trial.fixation = self.stay
        if self.ms:
            yield Show(ms=self.ms, style="fixation")


class Present(Showing):
    """Show a text, image files, shapes, parts of the stimulus or, with none of them, a blank screen."""

    kind = "show"

    text: Text = ""
    """Shown as typed, with no markup. With a `colour`, a `size_px` or a place, it is drawn as a picture."""
    each: Annotated[tuple[Text, ...], Field(max_length=1000), Listed()] | None = Field(
        None, exclude_if=lambda it: it is None
    )
    """Texts to show in turn, each on a screen of its own: a list, or a text with spaces or `|` between them."""
    gap_ms: Duration | None = Field(None, exclude_if=unset)
    """A blank screen after each of those."""
    parts: tuple[Name, ...] = ()
    """Parts of the stimulus, by name."""
    image: Annotated[tuple[ImageFile, ...], OneOrMore()] = Field((), max_length=MAX_FRAMES)
    """An image file or a list of them, named from the protocol's folder."""
    frame_ms: float | None = Field(None, ge=1, le=60_000)
    """Plays those files as a clip, each for this long."""
    ms: Duration | None = None
    """Without it, the screen stays until a clip ends, or else until Space is pressed. With 0 it is left out."""
    opens_response: bool = False
    """The next response can be given from this screen's onset, and its RT and deadline count from there."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.each is not None and self.text:
            raise Problem("give either `text` or `each`", "each")
        if self.gap_ms and self.each is None:
            raise Problem("this is the gap between the texts of `each`, so it needs that key", "gap_ms")
        if self.frame_ms is not None:
            self._files  # noqa: B018 (a clip checks its frames)
        return self

    def _texts(self) -> tuple[str, ...]:
        return (self.text,) if self.each is None else self.each

    @cached_property
    def _files(self) -> tuple[Part, ...]:
        pictures = tuple(image.picture() for image in self.image)
        return pictures if self.frame_ms is None else (Clip(pictures, self.frame_ms),)

    def check(self, stimulus: Stimulus) -> None:
        check_parts(self.parts, stimulus)

    def is_timed(self, stimulus: Stimulus) -> bool:
        return self.ms is not None or exposure(None, (*self._files, *parts_of(self.parts, stimulus))) is not None

    def play(self, trial: Trial) -> Play:
        trial.opens_response |= self.opens_response  # it passes to the next screen if this one is left out
        if self.ms == 0:
            return
        for index in range(len(self._texts())):
            parts = (*self.own_parts(trial, index), *(parts_of(self.parts, trial.stimulus) if self.parts else ()))
            opens, trial.opens_response = trial.opens_response or None, False
            yield Show(parts, exposure(self.ms, parts), opens_response=opens, **self.look(trial))
            if self.gap_ms:
                yield Show((), self.gap_ms, fixation=trial.fixation or None)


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


FEEDBACK_COLUMN = Column("feedback", "text", "What was told: correct, incorrect, the answer, or nothing.")


class Feedback(Rates, Step):
    """Tell the participant whether the response just made was right."""

    kind = "feedback"
    follows_choice = True
    closing = True
    tells_outcome: ClassVar[bool] = True
    placeholders = ("correct_response", "signed_error")

    ms: Milliseconds | None = 800
    """With `null`, the screen stays until Space is pressed."""
    correct: Text = "Correct"
    """Shown after a right answer."""
    incorrect: Text = "Incorrect"
    """Shown after an error. It may hold `{correct_response}`."""
    missed: Text = "No answer was recorded"
    """Shown when there was no valid response."""
    answer: Text = "The right answer was {correct_response}."
    """Shown after a number or an angle that has a `target` and no `tolerance`. It may also hold `{signed_error}`."""

    def columns(self) -> Sequence[Column]:
        return (FEEDBACK_COLUMN,)

    def play(self, trial: Trial) -> Play:
        rates = trial.feedback or self
        if trial.correct is None and trial.answered and trial.expected is not None:
            trial.record(feedback="answer")
            yield self._screen(trial, self.answer)
        elif trial.correct is None:
            # Where feedback is rare, a word on each miss would stand out as feedback of its own.
            if trial.choice is not None and trial.choice.status != "ok" and rates.after_incorrect == 1:
                if trial.revision > 1 and "{correct_response}" in self.missed:
                    trial.record(feedback="answer")
                yield self._screen(trial, self.missed)
        elif trial.stream().uniform() < (rates.after_correct if trial.correct else rates.after_incorrect):
            trial.record(feedback="correct" if trial.correct else "incorrect")
            yield self._screen(trial, self.correct if trial.correct else self.incorrect)

    def _screen(self, trial: Trial, text: str) -> Show:
        if trial.revision > 1:
            right = as_text(trial.as_shown(trial.expected))
            text = trial.fill(text, correct_response=right, signed_error=as_text(trial.signed_error))
        elif trial.correct is not None:
            text = trial.fill(text)
        elif trial.answered:
            error = as_text(trial.row.get(trial.renamed.get("signed_error", "signed_error")))
            text = trial.fill(text, correct_response=as_text(trial.expected), signed_error=error)
        return Show((text,), self.ms)
