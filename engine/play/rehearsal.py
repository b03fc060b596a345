"""Playing a protocol to a stand-in, to see its screens before any participant does."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from yoked.core.spec import find_all
from yoked.engine.play.schedule import Design
from yoked.engine.play.timeline import Ask, Carried, Finished, Script, Timeline
from yoked.engine.protocol.blocks import TestBlock, Until
from yoked.engine.protocol.definition import Protocol
from yoked.engine.replies import ItemReply, Reply
from yoked.engine.rules import Rules
from yoked.engine.screens import Choose, FormPage, Question, Screen
from yoked.engine.steps.base import Trial
from yoked.engine.steps.block import Page
from yoked.engine.turn import Turn
from yoked.stimuli.base import Stimulus, StimulusKind


def stand_in(timeline: Timeline) -> Iterator[Ask | Finished]:
    """Answer three choices in four rightly, rate at three quarters of each scale, and always go on."""
    events, reply, choices = timeline.play(), None, 0
    while True:
        try:
            event = events.send(reply)
        except StopIteration:
            return
        yield event
        reply = Reply()
        if isinstance(event, Ask):
            choices += isinstance(event.turn.question, Choose)
            reply = _reply(event.turn.screens[-1], event.truth.correct_response, rightly=bool(choices % 4))
            reply = next((Reply(value=o) for o, meaning in event.truth.meanings.items() if meaning is True), reply)
            if page := event.turn.form_page:
                reply = page_reply(page, event.truth.meanings)


def page_reply(page: FormPage, passing: Mapping[str, Any]) -> Reply:
    """Any answers with which the session goes on."""
    answers = {}
    for item in page.items:
        answer = item.asks.example_answer(None, rightly=True) if passing[item.name] is None else passing[item.name]
        answers[item.name] = ItemReply(value=(str(answer),) if item.several else answer)
    return Reply(answers=answers)


def sample_of(kind: StimulusKind, level: float | None, seed: int) -> Stimulus:
    return kind.sample(level, seed)


def play_through(timeline: Timeline) -> None:
    for _ in stand_in(timeline):
        pass


def _reply(screen: Screen, correct: str | None, *, rightly: bool) -> Reply:
    return Reply(value=screen.example_answer(correct, rightly=rightly)) if isinstance(screen, Question) else Reply()


@dataclass(frozen=True)
class Rehearsal:
    """All that fixes a session but its replies. With it, an adapter checks that it can take what is coming."""

    protocol: Protocol
    design: Design
    script: Script | None = None
    carried: Carried | None = None
    rules: Rules | None = None

    def timeline(self, *, rules: Rules | None = None, longest: bool = False) -> Timeline:
        return Timeline(
            self.protocol, self.design, self.script, self.carried, rules=rules or self.rules, longest=longest
        )

    def whole(self) -> Iterator[Turn]:
        """Every turn of the longest session that can happen. A turn's context holds until the next."""
        return self._turns(self.timeline(longest=True))

    def sample(self) -> Iterator[Turn]:
        """A trial or two of each task in each block."""
        design = self.design.model_copy(update={"pilot": 2})
        return self._turns(Timeline(self.protocol, design, rules=self.rules, render=sample_of))

    def screens(self) -> Iterator[Screen]:
        """Those of the longest session, and those of each stored item, which a stand-in may never reach."""
        yield from (screen for turn in self.whole() for screen in turn.screens)
        yield from self.item_screens()

    def item_screens(self) -> Iterator[Screen]:
        for task in (variant.task for each in self.protocol.tasks.values() for variant in each.variants()):
            for seed in range(task.stimulus.variants(None) if task.stimulus.without_replacement else 0):
                stimulus = task.stimulus.sample(None, seed)
                trial = Trial(row={}, render=lambda times, stimulus=stimulus: stimulus)  # type: ignore[misc]
                for step in task.steps:
                    trial.step = step
                    with contextlib.suppress(StopIteration):
                        screen = next(play := step.play(trial))
                        while True:
                            yield screen
                            screen = play.send(_reply(screen, trial.expected, rightly=True))

    def texts(self) -> Iterator[str]:
        """Every text that could be shown, also those that a stand-in's answers do not bring up."""
        yield from (page.text for page in find_all(self.protocol.timeline, Page))
        yield from (until.say for until in find_all(self.protocol.timeline, Until))
        yield from (*self.protocol.cue_colours, *(test.say for test in find_all(self.protocol.timeline, TestBlock)))
        yield from (block.clock.say for _, block in self.protocol.blocks() if block.clock)
        yield from (text for form in self.protocol.forms() for text in find_all(form.items, str))
        for task in self.protocol.tasks.values():
            for variant in task.variants():
                yield from find_all(variant.task.steps, str)

    @staticmethod
    def _turns(timeline: Timeline) -> Iterator[Turn]:
        return (event.turn for event in stand_in(timeline) if isinstance(event, Ask))
