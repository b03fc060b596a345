"""Playing a protocol to a stand-in, to see its screens before any participant does."""

from collections.abc import Iterator
from dataclasses import dataclass

from yoked.engine.block_steps import Page
from yoked.engine.blocks import Until
from yoked.engine.plan import Design
from yoked.engine.protocol import Protocol
from yoked.engine.screens import Choose, Reply, Turn
from yoked.engine.timeline import Ask, Carried, Finished, Script, Timeline
from yoked.stimuli.items import Item
from yoked.stimuli.spec import find_all


def stand_in(timeline: Timeline) -> Iterator[Ask | Finished]:
    """Answer three choices in four rightly, and rate at three quarters of each scale."""
    events, reply, choices = timeline.play(), None, 0
    while True:
        try:
            event = events.send(reply)
        except StopIteration:
            return
        yield event
        question = event.turn.question if isinstance(event, Ask) else None
        if isinstance(event, Finished) or question is None:
            reply = Reply()
        elif isinstance(question, Choose):
            choices += 1
            right = [(option == event.truth.correct_response) == bool(choices % 4) for option in question.options]
            reply = Reply(value=question.options[right.index(True) if any(right) else 0])
        else:
            reply = Reply(value=question.scale.at(0.75))


@dataclass(frozen=True)
class Rehearsal:
    """Lets an adapter check, before the session, that it can take what is coming."""

    protocol: Protocol
    design: Design
    script: Script | None = None
    carried: Carried | None = None

    def whole(self) -> Iterator[Turn]:
        """Every turn of the longest session that can happen. A turn's context holds until the next."""
        return self._turns(Timeline(self.protocol, self.design, self.script, self.carried, longest=True))

    def sample(self) -> Iterator[Turn]:
        """A trial or two of each task in each block."""
        return self._turns(Timeline(self.protocol, self.design.model_copy(update={"pilot": 2})))

    def texts(self) -> Iterator[str]:
        """Every text that could be shown, also those that a stand-in's answers do not bring up."""
        yield from (page.text for page in find_all(self.protocol.timeline, Page))
        yield from (until.say for until in find_all(self.protocol.timeline, Until))
        for task in self.protocol.tasks.values():
            for variant in task.variants():
                yield from find_all(variant.task.steps, str)
            for item in find_all(task.stimulus, Item):
                yield from (item.text, *item.options)

    @staticmethod
    def _turns(timeline: Timeline) -> Iterator[Turn]:
        return (event.turn for event in stand_in(timeline) if isinstance(event, Ask))
