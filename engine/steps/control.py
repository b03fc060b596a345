"""The steps of a trial in which a participant acts on its confidence, and those that pay it."""

from collections.abc import Generator, Sequence
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from yoked.core.columns import Column, number_text
from yoked.core.errors import Problem, no_repeats
from yoked.core.spec import Name, Spec, Text
from yoked.engine.replies import Reply
from yoked.engine.scales import Probability
from yoked.engine.screens import Choose, Rate, Show
from yoked.engine.steps.base import Milliseconds, Play, Step, Trial
from yoked.engine.steps.rating import Rating, rating_columns
from yoked.engine.steps.trial import asked_columns, asked_values, parts_of
from yoked.engine.turn import Stake
from yoked.stimuli.base import Part

Amount = Annotated[float, Field(ge=-1e6, le=1e6)]


def _paid(name: str) -> Column:
    return Column(f"{name}_points", "float", "What this step won or lost.")


class Wager(Rating, Step):
    """Ask for a bet on the choice just made, which is then won or lost."""

    kind = "wager"
    follows_choice = True
    pays = True

    def columns(self) -> Sequence[Column]:
        return *rating_columns("wager", "The bet"), _paid("wager")

    def play(self, trial: Trial) -> Play:
        if trial.answered:
            reply = yield Rate(self.question, self.scale, deadline_ms=self.deadline_ms)
            trial.record(**self.values("wager", reply))
            if isinstance(reply.value, float) and trial.correct is not None:
                trial.pay("wager_points", reply.value if trial.correct else -reply.value)


class _Fork(Step):
    """A question with two options, of which the first is the bold one."""

    question: Text
    """Shown above the options."""
    options: tuple[Name, Name]

    @model_validator(mode="after")
    def _options_differ(self) -> Self:
        no_repeats(map(str.casefold, self.options), "options")
        return self

    def _ask(
        self, trial: Trial, stakes: Sequence[object], parts: tuple[Part, ...] = ()
    ) -> Generator[Choose, Reply, bool | None]:
        """Whether the second option was taken. None without a valid reply."""
        trial.meanings = dict(zip(self.options, stakes, strict=True))
        reply = yield Choose(self.question, self.options, parts=parts, outline_ms=300)
        trial.record(**asked_values(self.kind, reply))
        return reply.value == self.options[1] if reply.status == "ok" else None


class _Pass(_Fork):
    """Before the choice it shows the item, and passing skips the choice. After it, the answer is already known."""

    pays = True
    passed: ClassVar[str]

    correct: Amount = 3
    """Points for a right answer."""
    incorrect: Amount = -1
    """Points for an error, or for no valid answer."""

    def _offer(self, trial: Trial, worth: float) -> Generator[Choose, Reply, bool | None]:
        if trial.choice is not None and not trial.answered:
            return None
        parts = () if trial.choice else parts_of(None, trial.stimulus)
        return (yield from self._ask(trial, [Stake(self.correct, self.incorrect), Stake(worth, worth)], parts))

    def _settle(self, trial: Trial, passed: bool | None, worth: float) -> None:
        trial.record(**{self.passed: passed})
        if passed and trial.choice is None:
            trial.stopped, trial.row["status"] = True, "opted_out"
        trial.pay(f"{self.kind}_points", worth if passed else Stake(self.correct, self.incorrect))


class OptOut(_Pass):
    """Offer a small, sure gain in place of an answer. After the choice, this withdraws it from the points alone."""

    kind = "opt_out"
    passed = "opted_out"

    options: tuple[Name, Name] = ("answer", "skip")
    """The words for going on and for opting out."""
    sure: Amount = 1
    """Points for opting out."""

    def columns(self) -> Sequence[Column]:
        return (
            Column("opted_out", "bool", "Whether the sure gain was taken."),
            *asked_columns(self.kind),
            _paid(self.kind),
        )

    def play(self, trial: Trial) -> Play:
        self._settle(trial, (yield from self._offer(trial, self.sure)), self.sure)


class Delegate(_Pass):
    """Offer to hand the item to a helper, at a cost. With `below`, a router hands it over without asking."""

    kind = "delegate"
    passed = "delegated"

    question: Text = ""
    """Shown above the options. A router has none."""
    options: tuple[Name, Name] = ("myself", "helper")
    """The words for keeping the item and for handing it over."""
    accuracy: Probability = 0.9
    """How often the helper is right."""
    cost: Amount = 1
    """Taken off the points for the helper's answer."""
    below: Probability | None = None
    """Makes this a router, which hands over every task whose accuracy in earlier blocks was under this."""

    @model_validator(mode="after")
    def _asks_or_routes(self) -> Self:
        if bool(self.question) == (self.below is not None):
            raise Problem("give either a `question` or, for a router that never asks, `below`")
        return self

    def columns(self) -> Sequence[Column]:
        return (
            Column("delegated", "bool", "Whether the item went to the helper."),
            Column("delegate_correct", "bool", "Whether the helper was then right."),
            *asked_columns(self.kind),
            _paid(self.kind),
        )

    def play(self, trial: Trial) -> Play:
        if self.below is None:
            expected = self.accuracy * self.correct + (1 - self.accuracy) * self.incorrect - self.cost
            passed = yield from self._offer(trial, expected)
        else:
            own = trial.tally.accuracy(trial.about)
            passed = own is not None and own < self.below
            if not passed:
                trial.record(delegated=False)
                return
        right = trial.stream().uniform() < self.accuracy
        trial.record(delegate_correct=right if passed else None)
        self._settle(trial, passed, (self.correct if right else self.incorrect) - self.cost)


class Offer(Spec):
    """One difficulty, with its stakes."""

    times: float = Field(gt=0, le=1000)
    """Multiplies the task's level, within what the stimulus can draw. A higher level is easier."""
    correct: Amount
    """Points for a right answer."""
    incorrect: Amount
    """Points for an error, or for no valid answer."""


class Difficulty(_Fork):
    """Let the participant choose a hard or an easy item, before any step shows it. The trial moves no staircase."""

    kind = "difficulty"
    pays = True

    options: tuple[Name, Name] = ("hard", "easy")
    """The words for the two."""
    hard: Offer = Offer(times=0.5, correct=5, incorrect=-3)
    """By default half the level, for +5 or −3."""
    easy: Offer = Offer(times=2, correct=1, incorrect=0)
    """By default twice the level, for +1 or 0."""

    def columns(self) -> Sequence[Column]:
        return (
            Column("difficulty", "text", "hard or easy, as the participant chose."),
            Column("difficulty_followed", "text", "What was shown: the source's choice, when yoked."),
            *asked_columns(self.kind),
            _paid(self.kind),
        )

    def play(self, trial: Trial) -> Play:
        offers, level = {"hard": self.hard, "easy": self.easy}, trial.level or 0
        easy = yield from self._ask(trial, [Stake(o.correct, o.incorrect, o.times * level) for o in offers.values()])
        chosen = None if easy is None else list(offers)[easy]
        followed = trial.followed or chosen or list(offers)[trial.stream().below(2)]
        trial.record(difficulty=chosen, difficulty_followed=followed)
        trial.draw(None if trial.row.get("catch") else offers[followed].times)
        stakes = offers[chosen or followed]
        trial.pay("difficulty_points", Stake(stakes.correct, stakes.incorrect))


def offers_difficulty(steps: Sequence[Step]) -> bool:
    """Whether the level of a trial with these steps is only known once the participant has chosen it."""
    return any(step.kind == Difficulty.kind for step in steps)


class GoOn(_Fork):
    """Ask whether to stop or to go on, at a cost. Stopping skips all later steps but feedback and points."""

    kind = "go_on"
    follows_choice = True
    pays = True

    options: tuple[Name, Name] = ("stop", "continue")
    """The words for stopping and for going on."""
    cost: Amount = 1
    """Points that going on costs."""

    def columns(self) -> Sequence[Column]:
        return (
            Column("went_on", "bool", "Whether the participant went on."),
            *asked_columns(self.kind),
            _paid(self.kind),
        )

    def play(self, trial: Trial) -> Play:
        went_on = (yield from self._ask(trial, [False, True])) if trial.answered else None
        trial.record(went_on=went_on)
        trial.pay("go_on_points", -self.cost if went_on else 0)
        trial.stopped = not went_on


class Advice(Step):
    """Tell what an adviser chose. A named choice after it then asks again."""

    kind = "advice"
    placeholders = ("advice", "advice_accuracy")
    follows_choice = True

    stance: Literal["agrees", "opposes", "none", "honest"] = "honest"
    """To the choice just made. An `honest` adviser is right as often as it is said to be."""
    accuracy: Probability = 0.8
    """The adviser's stated accuracy."""
    text: Text = "An adviser who is right {advice_accuracy} of the time chose: {advice}"
    """With `{advice}` and `{advice_accuracy}`. It should not say whether the adviser agrees."""
    silent: Text = "There is no advice this time."
    """Shown with the stance `none`."""
    ms: Milliseconds | None = None
    """Without it, the screen stays until Space is pressed."""

    def columns(self) -> Sequence[Column]:
        return (
            Column("advice", "text", "The option that was advised."),
            Column("advice_stance", "text", "agrees, opposes or none."),
            Column("advice_accuracy", "float", "The adviser's stated accuracy."),
        )

    def play(self, trial: Trial) -> Play:
        if trial.choice is None or not trial.answered or not isinstance(trial.asked, Choose):
            trial.stopped = True  # with no first answer, there is no mind to change
        elif self.stance == "none":
            trial.record(advice_stance="none")
            yield Show((trial.fill(self.silent),), self.ms)
        else:
            stream, own = trial.stream(), trial.choice.value
            anchor, same = own, self.stance == "agrees"
            if self.stance == "honest":
                anchor, same = trial.expected, stream.uniform() < self.accuracy
            options = [option for option in trial.asked.options if anchor is None or (option == anchor) == same]
            advice = options[stream.below(len(options))]
            trial.record(
                advice=advice, advice_stance="agrees" if advice == own else "opposes", advice_accuracy=self.accuracy
            )
            stated = f"{number_text(round(self.accuracy * 100, 6))}%"
            yield Show((trial.fill(self.text, advice=str(trial.as_shown(advice)), advice_accuracy=stated),), self.ms)


class Points(Step):
    """Pay for the latest choice, and tell the participant what the trial has brought."""

    kind = "points"
    follows_choice = True
    pays = True
    closing = True

    correct: Amount = 1
    """Points for a right answer, on top of those of other steps."""
    incorrect: Amount = 0
    """Points for an error, or for no valid answer."""
    text: Text = "Points: {points}. Total: {points_total}."
    """Empty to show nothing. A text with the points in it tells the outcome, so it is logged under `feedback`."""
    ms: Milliseconds | None = 1000
    """With `null`, the screen stays until Space is pressed."""

    def columns(self) -> Sequence[Column]:
        return (_paid("response"),)

    @property
    def tells_outcome(self) -> bool:
        return self.correct != self.incorrect and "{points" in self.text

    def play(self, trial: Trial) -> Play:
        if trial.choice is not None:
            trial.pay("response_points", Stake(self.correct, self.incorrect))
        if self.tells_outcome and trial.correct is not None and trial.revision > 1:
            trial.row.setdefault("feedback", "correct" if trial.correct else "incorrect")
        if self.text.strip():
            yield Show((trial.fill(self.text),), self.ms)
