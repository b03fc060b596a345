"""What simulated observers share."""

from abc import abstractmethod

from yoked.adapters.base import Adapter
from yoked.engine.replies import Reply
from yoked.engine.scales import Scale
from yoked.engine.turn import Truth, Turn

SIMULATED = "This participant is simulated. It has no response times, and no limit on viewing time."


def rating(scale: Scale, probability: float, chance: float) -> Reply:
    """Report a probability. An ordinal scale is taken to run from chance to certainty."""
    low, high = scale.probability or (chance, 1)
    return Reply(value=scale.at((probability - low) / (high - low)))


class InformedAdapter(Adapter):
    """A simulated observer that is also told the truth."""

    @abstractmethod
    def respond(self, turn: Turn, truth: Truth) -> Reply: ...
