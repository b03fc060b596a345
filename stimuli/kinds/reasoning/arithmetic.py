"""A chain of operations on whole numbers."""

from yoked.core.streams import Stream
from yoked.stimuli.kinds.reasoning.domain import Domain, Puzzle
from yoked.stimuli.words import words


class Arithmetic(Domain):
    """A number and 10 − level operations on it. Wrong results are off by tens, so the last digit says nothing."""

    kind = "arithmetic"

    def pose(self, steps: int, place: int, stream: Stream) -> Puzzle:
        say = words().arithmetic
        lowest = 20 + stream.below(130)
        candidates = stream.shuffled(range(lowest, lowest + 10 * self.n_options, 10))
        value, backwards = candidates[place], []
        for step in range(steps):
            # The last operation is never a product, whose factor would rule candidates out.
            operation, number, value = (_undo_product if step % 2 else _undo_sum)(value, stream)
            backwards.append(say[operation].format(number=number))
        facts = [say["start"].format(number=value), *reversed(backwards)]
        if self.n_options == 2:
            return Puzzle([*facts, say["claim"].format(number=candidates[0])], steps)
        return Puzzle([*facts, say["question"]], steps, [str(number) for number in candidates])


def _undo_sum(value: int, stream: Stream) -> tuple[str, int, int]:
    """An operation that gives `value`, its number, and the positive value before it."""
    number = 2 + stream.below(38)
    if stream.below(2) and number < value:
        return "add", number, value - number
    return "subtract", number, value + number


def _undo_product(value: int, stream: Stream) -> tuple[str, int, int]:
    ways = [("multiply", factor, value // factor) for factor in range(2, 10) if value % factor == 0 and value > factor]
    ways += [("divide", divisor, value * divisor) for divisor in range(2, 5) if value * divisor <= 300]
    return ways[stream.below(len(ways))] if ways else _undo_sum(value, stream)
