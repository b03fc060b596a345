"""Lamps that are on or off, tied to one another by rules."""

import itertools
import operator

from yoked.core.streams import Stream
from yoked.stimuli.kinds.reasoning.domain import Domain, Puzzle
from yoked.stimuli.words import words


class Logic(Domain):
    """The state of a lamp, 10 − level rules away from one that is known. With 3 or 4 options, also that of a second."""

    kind = "logic"

    def pose(self, steps: int, place: int, stream: Stream) -> Puzzle:
        say, lamps = words().logic, stream.shuffled(words().letters)
        states = say["dark"], say["lit"]
        cases = stream.shuffled(list(itertools.product((0, 1), repeat=2)))[: self.n_options]
        # A chain, and one rule to the side. Without that, an odd or even count of "off" would give the answer.
        fork = stream.below(steps)
        links = [*itertools.pairwise(range(steps + 1)), (fork, steps + 1)]
        if self.n_options == 2:
            lit = _states_for_claim(steps, fork, cases[0][0] ^ place, stream)
        else:
            lit = [*(stream.below(2) for _ in range(steps)), *cases[place]]

        rules = []
        for link in links:
            # Both ways at once: after a plain "if", the one rule that names the last lamp would settle it.
            (one, other), flip = link[:: 1 if stream.below(2) else -1], stream.below(2)
            told = {"state": states[lit[one] ^ flip], "other_state": states[lit[other] ^ flip]}
            rules.append(say["rule"].format(one=lamps[one], other=lamps[other], **told))
        facts = [say["known"].format(lamp=lamps[0], state=states[lit[0]]), *stream.shuffled(rules)]
        if self.n_options == 2:
            return Puzzle([*facts, say["claim"].format(lamp=lamps[steps], state=states[cases[0][0]])], steps)
        asked = lamps[steps : steps + 2]
        names = {(0, 0): say["neither"], (1, 1): say["both"]}
        candidates = [names.get((a, b)) or say["only"].format(lamp=asked[b]) for a, b in cases]
        question = say["question"].format(one=min(asked), other=max(asked))
        return Puzzle([*facts, question], steps + 1, candidates)


def _states_for_claim(steps: int, fork: int, last: int, stream: Stream) -> list[int]:
    """The chain's states, ending in `last`, and then the side lamp's.

    How many rules switch the state is drawn first. The answer only settles which sort stands to the side,
    so no count of words depends on it.
    """
    first, switches = stream.below(2), [0, 1, *(stream.below(2) for _ in range(steps - 1))]
    aside = (first + sum(switches) + last) % 2
    switches.remove(aside)
    chain = list(itertools.accumulate(stream.shuffled(switches), operator.xor, initial=first))
    return [*chain, chain[fork] ^ aside]
