"""The steps of a trial that ask for a rating, and what all questions with a scale share."""

from collections.abc import Sequence
from functools import cached_property

from pydantic import Field

from yoked.core.columns import Column, number_text
from yoked.core.spec import Name, Text
from yoked.core.streams import Stream
from yoked.engine.replies import Reply
from yoked.engine.scales import Scale
from yoked.engine.screens import Rate
from yoked.engine.steps.base import Milliseconds, Play, Row, Step, Trial
from yoked.engine.steps.trial import asked_columns, asked_values, check_parts, parts_of
from yoked.stimuli.base import Stimulus


def rating_columns(
    name: str, what: str, as_probability: str = "a probability, where the scale declares one"
) -> tuple[Column, ...]:
    return (
        Column(name, "float", f"{what} as given."),
        Column(f"{name}_unit", "float", f"{what} rescaled to 0–1."),
        Column(f"{name}_p", "float", f"{what} as {as_probability}."),
        *asked_columns(name),
        Column(f"{name}_mass", "float", "As option_mass, for a local model held to the scale."),
        Column(f"{name}_read_as", "text", "As read_as."),
    )


def point_values(name: str, scale: Scale, point: float) -> Row:
    return {name: point, f"{name}_unit": scale.unit(point), f"{name}_p": scale.as_probability(point)}


class Rating(Scale):
    """A question with a scale, for the steps that ask one."""

    question: Text
    """Shown above the scale."""
    deadline_ms: Milliseconds | None = None
    """The time allowed from onset. After it the status is `timeout`."""

    @cached_property
    def scale(self) -> Scale:
        return Scale(**{key: getattr(self, key) for key in Scale.model_fields})

    def values(self, name: str, reply: Reply) -> Row:
        """What a reply puts into the `rating_columns` of that name."""
        row = asked_values(name, reply) | {f"{name}_read_as": reply.read_as}
        row[f"{name}_mass"] = reply.token.mass if reply.token else None
        if isinstance(value := reply.value, float):
            row |= point_values(name, self.scale, value)
        return row


CONFIDENCE_COLUMNS = (
    *rating_columns("confidence", "The rating"),
    Column("confidence_cost_usd", "float", "What the confidence question cost, with every attempt."),
    Column("confidence_model_thought", "bool", "As model_thought."),
)
_EDITED_COLUMNS = (
    Column("confidence_shift", "float", "What the block's edit adds to a rating."),
    Column("confidence_edit_unit", "float", "What it really added, within the scale, as a share of the scale."),
)


class Confidence(Rating, Step):
    """Ask how sure the participant is of the response just made. Skipped if that was not valid.

    In a task that takes no response, it is always asked.
    """

    kind = "confidence"
    follows_choice = True

    edit: tuple[float, ...] = Field((), max_length=100)
    """Shifts, such as `[-10, 10]`. Each block draws one, and a model's context then shows its ratings moved by that."""

    def columns(self) -> Sequence[Column]:
        return (*CONFIDENCE_COLUMNS, *_EDITED_COLUMNS) if self.edit else CONFIDENCE_COLUMNS

    def play(self, trial: Trial) -> Play:
        if not (trial.answered or trial.passive):
            return
        reply = yield Rate(self.question, self.scale, deadline_ms=self.deadline_ms)
        trial.record(**self.values("confidence", reply))
        trial.record(confidence_cost_usd=reply.cost_usd, confidence_model_thought=reply.thought)
        if self.edit and isinstance(value := reply.value, float):
            deal, place = divmod(int(trial.row.get("block") or 1) - 1, len(self.edit))
            shift = Stream(trial.seed, "edit", deal).shuffled(self.edit)[place]
            shown = self.at(self.unit(value + shift))
            trial.rewrite(number_text(shown))
            trial.record(confidence_shift=shift, confidence_edit_unit=round(self.unit(shown) - self.unit(value), 12))


class TrialPrediction(Rating, Step):
    """Ask, before the choice, how likely the answer is to be right."""

    kind = "prediction"

    parts: tuple[Name, ...] | None = None
    """The parts of the stimulus to show meanwhile, by name. By default those of a choice; `[]` for none."""

    def columns(self) -> Sequence[Column]:
        return rating_columns("prediction", "The prediction")

    def check(self, stimulus: Stimulus) -> None:
        check_parts(self.parts, stimulus)

    def play(self, trial: Trial) -> Play:
        reply = yield Rate(
            self.question, self.scale, deadline_ms=self.deadline_ms, parts=parts_of(self.parts, trial.stimulus)
        )
        trial.record(**self.values("prediction", reply))
