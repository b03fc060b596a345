"""A simulated observer of known sensitivity, which takes any protocol."""

import math
from statistics import NormalDist

from pydantic import Field

from yoked.adapters.base import Seat
from yoked.adapters.simulated.base import SIMULATED, InformedAdapter, rating
from yoked.adapters.simulated.estimating import EstimatingOptions, Estimator, Experience
from yoked.engine.screens import Choose, Reply, Truth, Turn
from yoked.stimuli.spec import Spec
from yoked.stimuli.streams import Stream


class _Perceiving(Spec):
    sensitivity: float | None = Field(None, ge=0, le=1e6)
    """d′ for each unit of level. By default it is near people's for the kind of stimulus, or else 0.025."""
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
    rating_noise: float = Field(0, ge=0, le=1)
    """The SD of noise on a reported probability, which leaves the confidence behind it as it was."""


class SdtOptions(EstimatingOptions, _Perceiving):
    pass


class SdtObserver(InformedAdapter):
    """Equal-variance signal detection. With no further noise or bias, its confidence is calibrated.

    Each option gets evidence N(0, 1), and the right one d′ / √2 more. Confidence is the posterior of the chosen option.
    """

    kind = "simulated"
    Options = SdtOptions

    def __init__(self, seat: Seat) -> None:
        super().__init__(seat)
        assert isinstance(seat.options, SdtOptions)
        self._options = seat.options
        self.estimator = Estimator(seat.options, Stream(seat.seed, "traits", seat.participant))
        self._block = 0
        self._chance = 0.5

    def caveats(self) -> list[str]:
        return [SIMULATED]

    def settings(self) -> dict[str, float]:
        """What was drawn for this session, for a test of recovery."""
        return {"delta_confidence": self.estimator.delta_confidence} if self._options.rule == "katyal" else {}

    def respond(self, turn: Turn, truth: Truth) -> Reply:
        estimator, question = self.estimator, turn.question
        if truth.block != self._block:
            self._block = truth.block
            estimator.end_block()
        if truth.row.get("feedback"):
            estimator.trials[-1].told = True
        if question is None:
            return Reply()
        stream = self.seat.stream(turn)
        if truth.role in ("estimate", "prediction", "task_choice"):
            context = turn.context() if self._options.rule == "ratings" else ()
            if not isinstance(question, Choose):
                return rating(question.scale, estimator.estimate(truth.task, context, stream), self._chance)
            worth = {option: estimator.estimate(str(task), context, stream) for option, task in truth.meanings.items()}
            return Reply(value=max(worth, key=worth.__getitem__))
        if isinstance(question, Choose):
            return self._choose(question, truth, stream)
        if not estimator.trials:
            return rating(question.scale, self._options.prior_mean, self._chance)
        latest = estimator.trials[-1]
        latest.rated = True
        noise = self._options.rating_noise and self._options.rating_noise * stream.normal()
        return rating(question.scale, latest.confidence + noise, self._chance)

    def _d_prime(self, truth: Truth) -> float:
        options = self._options
        if options.d_prime is not None or truth.level is None:
            return 1.5 if options.d_prime is None else options.d_prime
        if options.sensitivity is not None:
            return max(options.sensitivity * truth.level, 0)
        return max(0.025 * truth.level, 0) if truth.typical_d_prime is None else truth.typical_d_prime

    def _choose(self, question: Choose, truth: Truth, stream: Stream) -> Reply:
        options, signal = self._options, self._d_prime(truth) / math.sqrt(2)
        evidence = [signal * (option == truth.correct_response) + stream.normal() for option in question.options]
        evidence[0] += options.criterion * math.sqrt(2)
        chosen = evidence.index(max(evidence))
        if stream.uniform() < options.lapse:
            chosen = stream.below(len(evidence))
        felt = [signal * (value + options.meta_noise * stream.normal()) for value in evidence]
        felt[chosen] += options.confidence_bias
        weights = [math.exp(value - max(felt)) for value in felt]
        self._chance, answer = 1 / len(evidence), question.options[chosen]
        expected = NormalDist().cdf(signal / math.sqrt(2))
        experience = Experience(truth.task, weights[chosen] / sum(weights), answer == truth.correct_response, expected)
        self.estimator.trials.append(experience)
        return Reply(value=answer)
