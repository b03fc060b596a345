"""Events that are some days apart, of which one has a known day of the week."""

from yoked.core.streams import Stream
from yoked.stimuli.kinds.reasoning.domain import Domain, Puzzle
from yoked.stimuli.words import words

_WEEK = 7


class Temporal(Domain):
    """The weekday of an event, 10 − level intervals away from one that is known. Wrong days lie next to it."""

    kind = "temporal"

    def pose(self, steps: int, place: int, stream: Stream) -> Puzzle:
        say, days = words().temporal, words().days
        events = stream.shuffled(words().events)
        first = stream.below(_WEEK)
        candidates = stream.shuffled([(first + later) % _WEEK for later in range(self.n_options)])
        # The day that the text names is never a candidate: after one step it could not be right.
        known = (first + self.n_options + stream.below(_WEEK - self.n_options)) % _WEEK
        shifts: list[int] = []
        while (known + sum(shifts)) % _WEEK != candidates[place]:
            shifts = [1 + stream.below(_WEEK - 1) for _ in range(steps)]

        facts = [say["known"].format(event=events[0], day=days[known])]
        for index, shift in enumerate(shifts):
            gap, one, other = shift - _WEEK * stream.below(2), events[index + 1], events[index]
            if stream.below(2):
                gap, one, other = -gap, other, one
            span = say["day" if abs(gap) == 1 else "days"].format(number=abs(gap))
            facts.append(say["after" if gap > 0 else "before"].format(one=one, other=other, span=span))
        facts = stream.shuffled(facts)
        if self.n_options == 2:
            return Puzzle([*facts, say["claim"].format(event=events[steps], day=days[candidates[0]])], steps)
        return Puzzle([*facts, say["question"].format(event=events[steps])], steps, [days[day] for day in candidates])
