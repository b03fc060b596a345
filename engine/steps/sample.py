"""The steps of a trial with several stimuli: a further sample, and the question which decision was the surer."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Literal, Self

from pydantic import Field, model_validator

from yoked.core.columns import Column
from yoked.core.errors import Problem, at_key, no_repeats, quote
from yoked.core.spec import Name, Text
from yoked.engine.keys import Key
from yoked.engine.screens import Choose
from yoked.engine.steps.base import Milliseconds, Play, Step, Trial
from yoked.engine.steps.control import offers_difficulty
from yoked.engine.steps.rating import Confidence
from yoked.engine.steps.response import Response
from yoked.engine.steps.trial import asked_columns, asked_values, usual_parts
from yoked.stimuli.base import Stimulus, StimulusKind

HASH = "sample_sha256"
"""How the name of each column with a sample's hash ends."""


class Sample(Step):
    """Draw the task's stimulus anew. It shows nothing itself: later steps show the new one in place of the old."""

    kind = "sample"
    follows_choice = True

    answer: Literal["same", "new"] = "same"
    """`same` keeps the right answer, so this is more evidence. `new` leaves it to chance, for another decision."""
    level: float | None = None
    """A level of its own. By default the trial's."""
    times: float | None = Field(None, gt=0, le=1000)
    """In place of that, a multiple of the trial's level, within what the stimulus can draw."""

    @model_validator(mode="after")
    def _has_one_level(self) -> Self:
        if self.level is not None and self.times is not None:
            raise Problem("give either `level` or `times`", "times")
        return self

    def columns(self) -> Sequence[Column]:
        return (
            Column("sample_level", "float", "The level of the further stimulus."),
            Column("sample_times", "float", "That as a multiple of `level`, if it was asked for so."),
            Column("sample_seed", "int", "As stimulus_seed."),
            Column(HASH, "text", "As stimulus_sha256. Its measured properties are in `sample_stim_` columns."),
            Column("sample_correct_response", "text", "Its right option."),
        )

    def play(self, trial: Trial) -> Play:
        if sampled := trial.dealt.get(self.label):
            trial.turn_to(sampled)
        yield from ()


class Surer(Step):
    """Ask which of the decisions on the last two stimuli is more likely right. Skipped unless both were valid.

    Feedback and points after it go by the decision that was chosen.
    """

    kind = "surer"
    follows_choice = True

    question: Text
    """Shown above the options."""
    options: tuple[Name, Name] = ("first", "second")
    """The words for the earlier decision and for the later."""
    keys: tuple[Key, Key] = ("f", "j")
    """Their keys."""
    deadline_ms: Milliseconds | None = None
    """The time allowed from onset. After it the status is `timeout`."""

    @model_validator(mode="after")
    def _options_differ(self) -> Self:
        no_repeats(map(str.casefold, self.options), "options")
        no_repeats(self.keys, "keys")
        return self

    def columns(self) -> Sequence[Column]:
        return (
            Column("surer", "text", "The decision that was chosen: first or second."),
            Column("surer_correct", "bool", "Whether that decision was right."),
            *asked_columns(self.kind),
            Column("surer_token_confidence", "float", "As token_confidence."),
        )

    def play(self, trial: Trial) -> Play:
        decisions = {"first": trial.earlier, "second": trial.decision}
        if not all(decision and decision.reply.status == "ok" for decision in decisions.values()):
            return
        trial.meanings = dict(zip(self.options, decisions, strict=True))
        reply = yield Choose(self.question, self.options, keys=self.keys, deadline_ms=self.deadline_ms, outline_ms=300)
        trial.record(
            **asked_values(self.kind, reply), surer_token_confidence=reply.token.share if reply.token else None
        )
        which = trial.meanings.get(reply.value)
        if chosen := decisions.get(str(which)):
            trial.record(surer=str(which), surer_correct=chosen.correct)
            trial.take(chosen)
        else:
            trial.forget_response()


def check_samples(steps: Sequence[Step], kind: StimulusKind, stimulus: Stimulus, *, has_own_level: bool) -> None:
    """`has_own_level` says that the task has a level, and that the stimulus is what gets it."""
    is_new = is_decided = False
    for index, step in enumerate(steps):
        with at_key("steps", index, step.kind):
            if isinstance(step, Sample):
                _check_place(steps[:index], steps[index + 1 :], stimulus)
                _check_level(step, kind, has_own_level=has_own_level)
                if step.answer == "same":
                    _check_same_answer(steps, kind, stimulus)
                else:
                    is_new, is_decided = True, False
            elif isinstance(step, Response):
                is_decided |= is_new and step.is_scored(stimulus)
            elif isinstance(step, Surer) and not is_decided:
                raise Problem("this needs two decisions: put `sample: {answer: new}` and a named choice before it")
            elif isinstance(step, Confidence) and is_new and not step.name:
                raise Problem("the column `confidence` is about the first stimulus, so give this step a `name`")


def _check_place(before: Sequence[Step], after: Sequence[Step], stimulus: Stimulus) -> None:
    if not any(isinstance(step, Response) and step.name is None for step in before):
        raise Problem("this must come after the response that has no name")
    if not stimulus.parts:
        raise Problem("this task has no `stimulus` to draw anew")
    if offers_difficulty(before):
        raise Problem("this cannot go with `difficulty`")
    showing = list(takewhile(lambda step: not isinstance(step, Sample), after))
    shown = {part for step in showing for part in step.shown_parts()}
    if any(isinstance(step, Response) and step.parts is None for step in showing):
        shown.update(usual_parts(stimulus))
    needed = [*stimulus.studied, *stimulus.in_turn] if shown else list(stimulus.parts)
    for part in (part for part in needed if part not in shown):
        raise Problem(f"no later step shows its part {quote(part)}. Add `- show: {{parts: [{part}], ms: 500}}`.")


def _check_level(step: Sample, kind: StimulusKind, *, has_own_level: bool) -> None:
    for key in ("level", "times"):
        if getattr(step, key) is not None and not has_own_level:
            raise Problem("this needs a task with a `level`, and no `level_sets`", key)
    if step.level is not None:
        with at_key("level"):
            kind.check_level(step.level)


def _check_same_answer(steps: Sequence[Step], kind: StimulusKind, stimulus: Stimulus) -> None:
    targets = [step.target or "" for step in steps if isinstance(step, Response)]
    is_measured = any(target == "level" or target.startswith("stim_") for target in targets)
    if kind.without_replacement or is_measured or not stimulus.options:
        raise Problem(
            "only a generated stimulus whose right answer is one of its own options can be drawn again with that "
            "answer. For another decision, give `answer: new`."
        )
