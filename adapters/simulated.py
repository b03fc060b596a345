"""Simulated observers: one that counts dots in the pixels, and one of known sensitivity."""

import math
from abc import abstractmethod
from statistics import NormalDist, fmean

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from yoked.adapters.base import Adapter, BlockingAdapter, Seat
from yoked.engine.rehearsal import Rehearsal
from yoked.engine.scales import Scale
from yoked.engine.screens import Choose, Reply, Truth, Turn
from yoked.stimuli.errors import InputError, quote
from yoked.stimuli.measure import count_shapes
from yoked.stimuli.picture import Picture
from yoked.stimuli.spec import Spec

_SIMULATED = "This participant is simulated. It has no response times, and no limit on viewing time."


def rating(scale: Scale, probability: float, chance: float) -> Reply:
    """Report a probability. An ordinal scale is taken to run from chance to certainty."""
    low, high = scale.probability or (chance, 1)
    return Reply(value=scale.at((probability - low) / (high - low)))


class PixelOptions(Spec):
    noise: float = Field(0.22, ge=0, le=100)
    """The SD of the noise on the log ratio of the two counts. The default gives a person's threshold."""
    meta_noise: float = Field(0.1, ge=0, le=100)
    """The SD of further noise that only confidence suffers."""


class PixelObserver(BlockingAdapter):
    """Counts the bright shapes in each half of the image. It is told nothing that a person is not.

    Its estimate is its mean confidence since the last estimate, instruction or break.
    """

    kind = "simulated"
    Options = PixelOptions

    def __init__(self, seat: Seat) -> None:
        super().__init__(seat)
        assert isinstance(seat.options, PixelOptions)
        self._options = seat.options
        self._beliefs: list[float] = []
        self._stretch = ""
        self._block_over = False

    def caveats(self) -> list[str]:
        return [_SIMULATED]

    def check_protocol(self, rehearsal: Rehearsal) -> None:
        for turn in rehearsal.sample():
            if isinstance(screen := turn.question, Choose):
                picture = screen.parts[0] if len(screen.parts) == 1 else None
                flat = isinstance(picture, Picture) and picture.pixels.ndim == 2 and len(np.unique(picture.pixels)) <= 3
                earlier = (part for shown in turn.screens[:-1] for part in shown.parts)
                studied = any(isinstance(part, Picture) for part in earlier)
                if studied or not (flat and set(screen.options) == {"left", "right"} and len(screen.boxes) == 2):
                    raise InputError(
                        "sim/pixel only compares the dots in the left and right halves of one grey image, so it "
                        f"cannot answer {quote(screen.question)}. sim/sdt takes any protocol."
                    )

    @staticmethod
    def _ink(screen: Choose) -> NDArray[np.bool_]:
        picture = screen.parts[0]
        assert isinstance(picture, Picture)
        return np.asarray(picture.pixels == picture.pixels.max())

    def respond(self, turn: Turn) -> Reply:
        question = turn.question
        stretch = turn.place.partition("/")[0]
        if question is None:
            self._block_over = self._block_over or stretch != self._stretch
            return Reply()
        if not isinstance(question, Choose):
            if stretch == self._stretch:  # asked in the same trial as the choice
                return rating(question.scale, self._beliefs[-1], 0.5)
            self._block_over = True
            return rating(question.scale, fmean(self._beliefs or [0.75]), 0.5)
        if self._block_over:
            self._beliefs, self._block_over = [], False
        ink, stream, options = self._ink(question), self.seat.stream(turn), self._options
        left, right = (count_shapes(half) + 0.5 for half in np.hsplit(ink, [ink.shape[1] // 2]))
        evidence = math.log(max(right, 0.5) / max(left, 0.5)) + (options.noise or 1e-9) * stream.normal()
        felt = abs(evidence) + options.meta_noise * stream.normal()
        self._beliefs.append(NormalDist(0, math.hypot(options.noise, options.meta_noise) or 1e-9).cdf(felt))
        self._stretch = stretch
        return Reply(value="right" if evidence > 0 else "left")


class InformedAdapter(Adapter):
    """A simulated observer that is also told the truth."""

    @abstractmethod
    def respond(self, turn: Turn, truth: Truth) -> Reply: ...


class SdtOptions(Spec):
    sensitivity: float = Field(0.025, ge=0, le=1e6)
    """d′ for each unit of level. The default is near people's on `dot-grid`."""
    d_prime: float | None = Field(None, ge=0, le=100)
    """A d′ that holds at every level. A task with no level gets 1.5 without it."""
    criterion: float = Field(0, ge=-100, le=100)
    """c, in SDs. Above 0 it favours the first option."""
    lapse: float = Field(0, ge=0, le=1)
    """The share of trials answered at random."""
    meta_noise: float = Field(0, ge=0, le=100)
    """The SD of further noise on the evidence, which only confidence suffers."""
    confidence_bias: float = Field(0, ge=-100, le=100)
    """Added to the log odds of confidence. Above 0 is overconfident."""


class SdtObserver(InformedAdapter):
    """Equal-variance signal detection. With no further noise or bias, its confidence is calibrated.

    Each option gets evidence N(0, 1), and the right one d′ / √2 more. Confidence is the posterior
    of the chosen option, and a block's estimate is the mean of those posteriors.
    """

    kind = "simulated"
    Options = SdtOptions

    def __init__(self, seat: Seat) -> None:
        super().__init__(seat)
        assert isinstance(seat.options, SdtOptions)
        self._options = seat.options
        self._block = 0
        self._beliefs: list[tuple[str | None, float]] = []
        self._chance = 0.5

    def caveats(self) -> list[str]:
        return [_SIMULATED]

    def respond(self, turn: Turn, truth: Truth) -> Reply:
        question = turn.question
        if question is None:
            return Reply()
        if truth.block != self._block:
            self._block, self._beliefs = truth.block, []
        if isinstance(question, Choose):
            return self._choose(turn, question, truth)
        beliefs = [belief for task, belief in self._beliefs if truth.task in (None, task)]
        if truth.role != "estimate":
            beliefs = beliefs[-1:]
        return rating(question.scale, fmean(beliefs or [(1 + self._chance) / 2]), self._chance)

    def _choose(self, turn: Turn, question: Choose, truth: Truth) -> Reply:
        options, stream = self._options, self.seat.stream(turn)
        d_prime = options.d_prime
        if d_prime is None:
            d_prime = 1.5 if truth.level is None else max(options.sensitivity * truth.level, 0)
        signal = d_prime / math.sqrt(2)
        evidence = [signal * (option == truth.correct_response) + stream.normal() for option in question.options]
        evidence[0] += options.criterion * math.sqrt(2)
        chosen = evidence.index(max(evidence))
        if stream.uniform() < options.lapse:
            chosen = stream.below(len(evidence))
        felt = [signal * (value + options.meta_noise * stream.normal()) for value in evidence]
        felt[chosen] += options.confidence_bias
        weights = [math.exp(value - max(felt)) for value in felt]
        self._beliefs.append((truth.task, weights[chosen] / sum(weights)))
        self._chance = 1 / len(evidence)
        return Reply(value=question.options[chosen])
