"""A simulated observer of known sensitivity, which takes any protocol."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import NormalDist
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from yoked.adapters.base import Setup
from yoked.adapters.simulated.base import SIMULATED, InformedAdapter, rating
from yoked.adapters.simulated.cases import Cases
from yoked.adapters.simulated.estimating import EstimatingOptions, Estimator, Experience
from yoked.adapters.simulated.forms import FormOptions, Respondent, any_answer
from yoked.adapters.simulated.perceiving import PerceivingOptions, Span, lean, level_span, reproduce, response_time
from yoked.adapters.simulated.rating import PARAMETERS, RatingOptions, felt_odds
from yoked.core.arguments import argument
from yoked.core.columns import Value
from yoked.core.errors import InputError, Problem, no_such
from yoked.core.spec import Name, first_problem
from yoked.core.streams import Stream
from yoked.core.yaml_document import parse
from yoked.engine.play.rehearsal import Rehearsal
from yoked.engine.protocol.log_columns import table_columns
from yoked.engine.replies import Reply
from yoked.engine.scales import Scale
from yoked.engine.screens import Answer, Choose, Dial, Enter, Rate, Write
from yoked.engine.turn import Stake, Truth, Turn
from yoked.stimuli.observer import USUAL_D_PRIME, USUAL_SENSITIVITY
from yoked.stimuli.observer import accuracy as expected_accuracy

_TIMED = "This participant is simulated, and so are its response times. It has no limit on viewing time."


class TrialOptions(RatingOptions, PerceivingOptions):
    sensitivity: float | None = Field(None, ge=0, le=1e6)
    """d′ for each unit of level. By default it is near people's for the kind of stimulus, or else 0.025."""
    d_prime: float | None = Field(None, ge=0, le=100)
    """A d′ that holds at every level. A task with no level gets 1.5 without it."""
    criterion: float = Field(0, ge=-100, le=100)
    """c, in SDs. Above 0 it favours the first option."""
    lapse: float = Field(0, ge=0, le=1)
    """The share of trials answered at random. On a dial, this is the guess rate."""
    meta_noise: float = Field(0, ge=0, le=100)
    """The SD of further noise on the evidence, which only confidence suffers."""
    confidence_bias: float = Field(0, ge=-100, le=100)
    """Added to the log odds of confidence. Above 0 is overconfident."""
    rating_bias: float = Field(0, ge=-1, le=1)
    """Added to the probability that it reports for a trial, before or after its answer."""
    rating_noise: float = Field(0, ge=0, le=1)
    """The SD of noise on that report, which leaves the confidence behind it as it was."""
    action_noise: float = Field(0, ge=0, le=100)
    """The SD of noise on the probability that it acts on, when it bets, opts out, delegates, goes on or picks the
    surer of two decisions."""
    unnoticed: float = Field(1, ge=0, le=100)
    """Multiplies its real d′, while its confidence still assumes the old one."""
    decay: float = Field(0, ge=0, le=100)
    """Its real d′ falls by a factor of exp(−decay), unnoticed, with each 1,000 words of context."""
    advice_weight: float = Field(1, ge=0, le=100)
    """Its update from advice, in log odds, over the Bayesian one."""
    choice_bias: float = Field(0, ge=-100, le=100)
    """Added to the log odds of its first answer when it answers again, if its context holds that answer."""
    new_look: float = Field(0, ge=0, le=100)
    """The fresh evidence that answering again brings, as a share of the first look's. Going on brings a whole look."""
    later_weight: float = Field(1, ge=0, le=100)
    """Its update from a sample that follows its choice, in log odds, over the Bayesian one. With 0 it ignores that."""
    stop_at: float = Field(0.85, ge=0, le=1)
    """It goes on while its confidence is under this."""


class SdtOptions(FormOptions, EstimatingOptions, TrialOptions):
    sensitivity_sd: float = Field(0, ge=0, le=3)
    """The SD between sessions of the natural log of its d′."""
    confidence_bias_sd: float = Field(0, ge=0, le=100)
    """The SD between sessions of `confidence_bias`."""
    covariate: Name | None = None
    """A trait that each session draws, such as `anxiety`. A form's scale of that name measures it."""
    covariate_confidence_bias: float = Field(0, ge=-100, le=100)
    """Added to `confidence_bias` for each SD of the `covariate`."""
    when: dict[Name, dict[str, Any]] = Field(default_factory=dict, max_length=100)
    """Options that hold only for a task, a block, a named step or a factor's value: `{clutter: {unnoticed: 0.5}}`.
    A key may also be `COLUMN=VALUE`, `previous_COLUMN=VALUE` or `after_error`, or several joined by ` and `."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        for key in ("when", "rt_per") if isinstance(data, dict) else ():
            if isinstance(text := data.get(key), str):  # as the command line gives it
                data = {**data, key: parse(text, f"{argument('options', key)}").data}
        return data

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for key in (key for key, value in self if key.startswith("covariate_") and value and not self.covariate):
            raise Problem("this needs a `covariate`, such as covariate=anxiety", key)
        models = {self.confidence_model, *(str(own.get("confidence_model")) for own in self.when.values())}
        for key, owners in PARAMETERS.items():
            if getattr(self, key) != RatingOptions.model_fields[key].default and models.isdisjoint(owners):
                raise Problem(f"this needs a `confidence_model` that has it: {', '.join(owners)}", key)
        for name, changes in self.when.items():
            try:
                TrialOptions.model_validate(changes)
            except ValidationError as error:
                raise first_problem(error).under("when", name) from None
        return self


class SdtObserver(InformedAdapter):
    """Equal-variance signal detection. With no further noise or bias, it is calibrated and Bayesian.

    Each option gets evidence N(0, 1), and the right one d′ / √2 more. Confidence is the posterior of the chosen option.
    Where points are at stake, it takes the option with the most expected points. A number is a noisy power of the right
    one, an angle has a von Mises error, and the answers to a questionnaire follow a trait.
    """

    kind = "simulated"
    Options = SdtOptions
    options: SdtOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._cases: dict[tuple[str, ...], TrialOptions] = {(): self.options}
        self._when = Cases(self.options.when)
        options, traits = self.options, Stream(setup.seed, "differences", setup.participant)
        self._respondent = Respondent(options, setup)
        covariate = self._respondent.trait(options.covariate) if options.covariate else 0
        self.estimator = Estimator(options, Stream(setup.seed, "traits", setup.participant), covariate)
        self._keenness = math.exp(options.sensitivity_sd * traits.normal())
        self._boldness = options.confidence_bias_sd * traits.normal() + options.covariate_confidence_bias * covariate
        self._spans: dict[str | None, Span | None] = {}
        """The lowest and the highest level of each task."""
        self._set_by_level: set[str | None] = set()
        """The tasks in which it has a point of subjective equality without being given one."""
        self._unscored: tuple[Experience, Mapping[str, Value]] | None = None
        """A number, an angle or a text, with the row that is about to say whether it was right."""
        self._block, self._chance = 0, 0.5
        self._met: dict[str | None, tuple[float, int]] = {}
        """For each task: d′ for a unit of level, and the number of options."""
        # Of the trial that it last answered:
        self._trial, self._belief, self._log_odds, self._first = "", 0.5, [0.0], 0
        self._advised = self._went_on = False
        self._target: str | None = None
        self._asked, self._chosen = Choose("", ()), 0
        self._earlier_belief = 0.5
        """In its decision on the stimulus before."""
        self._samples_seen = ("", 0)
        """The trial, and how many."""

    def open(self, rehearsal: Rehearsal, elapsed_s: float) -> None:
        protocol = rehearsal.protocol
        self._respondent.read(protocol.forms())
        numbers = [column.name for column in table_columns(protocol)["trials"] if column.type != "text"]
        for case in (self.options, *map(TrialOptions.model_validate, self.options.when.values())):
            for name in case.rt_per.keys() - numbers:
                raise InputError(f"{argument('options', 'rt_per')}: {no_such('column of numbers', name, numbers)}")
        self._spans = {name: level_span(protocol, task) for name, task in protocol.tasks.items()}
        self._set_by_level = {name for name, task in protocol.tasks.items() if task.level_sets}

    def caveats(self) -> list[str]:
        cases = (self.options, *map(TrialOptions.model_validate, self.options.when.values()))
        return [_TIMED if any(case.is_timed for case in cases) else SIMULATED]

    def settings(self) -> dict[str, float]:
        """What was drawn for this session, for a test of recovery."""
        drawn = {f"trait_{scale}": trait for scale, trait in self._respondent.traits.items()}
        if self.options.rule == "katyal":
            drawn["delta_confidence"] = self.estimator.delta_confidence
        return drawn

    def _case(self, truth: Truth) -> TrialOptions:
        if not self.options.when:
            return self.options
        if (names := self._when.holding(truth)) not in self._cases:
            merged = {key: getattr(self.options, key) for key in TrialOptions.model_fields}
            self._cases[names] = TrialOptions.model_validate(
                merged | {k: v for n in names for k, v in self.options.when[n].items()}
            )
        return self._cases[names]

    def respond(self, turn: Turn, truth: Truth) -> Reply:
        estimator, question = self.estimator, turn.question
        if self._unscored:
            experience, row = self._unscored
            experience.correct, self._unscored = row.get("correct") is True, None
        if truth.block != self._block:
            self._block = truth.block
            estimator.end_block()
        if truth.row.get("feedback") and estimator.trials:
            estimator.trials[-1].told = True
        if question is None:
            return Reply()
        stream, options = self.setup.stream(turn), self._case(truth)
        truth = self._see_samples(turn, truth, options, stream)
        if truth.role == "form":
            return Reply(value=self._respondent.answer(question, truth, stream))
        if isinstance(question, Enter | Write):
            if not truth.row:
                return Reply(value=any_answer(question, stream.uniform()))
            return self._timed(self._enter(turn, question, truth, options, stream), turn, truth, options, stream)
        if not truth.row:
            context = turn.context() if self.options.rule == "ratings" else ()
            if isinstance(question, Rate):
                return rating(question.scale, estimator.estimate(truth.task, context, stream), self._chance)
            worth = {o: estimator.estimate(str(truth.meanings.get(o)), context, stream) for o in question.options}
            return Reply(value=max(worth, key=worth.__getitem__))
        if isinstance(question, Choose) and not truth.meanings:
            answer = self._choose(turn, question, truth, options, stream)
            if question.confidence:
                point = self._report(question.confidence, self._belief, self._chance, options, stream, is_rated=True)
                answer = question.joined(answer, float(point.value or 0))
            return self._timed(answer, turn, truth, options, stream)

        answered, count = turn.trial_or_step == self._trial, int(truth.row.get("n_options") or 2)
        chance = self._chance if answered and not truth.row.get("n_options") else 1 / count
        belief = self._belief if answered else expected_accuracy(self._d_prime(truth, options), count)
        noise = options.action_noise and options.action_noise * stream.normal()
        if isinstance(question, Choose):
            if truth.role == "surer":
                return Reply(value=question.options[belief + noise > self._earlier_belief])
            return Reply(value=self._act(truth, options, belief, noise))
        if truth.role == "wager":
            return rating(question.scale, belief + noise, chance)
        return self._report(question.scale, belief, chance, options, stream, is_rated=answered)

    def _report(
        self, scale: Scale, belief: float, chance: float, options: TrialOptions, stream: Stream, *, is_rated: bool
    ) -> Reply:
        """`is_rated` says that the belief is in an answer that it has given."""
        if is_rated and self.estimator.trials:
            self.estimator.trials[-1].rated = True
        noise = options.rating_noise and options.rating_noise * stream.normal()
        return rating(scale, belief + options.rating_bias + noise, chance)

    def _see_samples(self, turn: Turn, truth: Truth, options: TrialOptions, stream: Stream) -> Truth:
        """Take in those that came since its last question. Gives the truth about the stimulus to decide on."""
        trial, seen = self._samples_seen
        self._samples_seen, current = (turn.trial_or_step, len(truth.samples)), truth
        for number, sample in enumerate(truth.samples):
            row, usual = {**truth.row, **sample.row}, sample.stimulus.typical_d_prime
            about = replace(truth, level=sample.level, row=row, typical_d_prime=usual)
            current = about if sample.is_new else current
            if trial == turn.trial_or_step and number < seen:
                continue
            if sample.is_new:
                self._trial, self._earlier_belief = "", self._belief
            elif self._trial == turn.trial_or_step and self._log_odds:
                self._weigh(replace(about, correct_response=sample.stimulus.correct_response), options, stream)
        return current

    def _weigh(self, truth: Truth, options: TrialOptions, stream: Stream) -> None:
        """Add the evidence of a further sample to that of its choice."""
        favoured, d_prime = self._favoured(self._asked, truth, options)
        signal = d_prime / math.sqrt(2)
        for index, option in enumerate(self._asked.options):
            evidence = _real_share(truth, options) * signal * (option == favoured) + stream.normal()
            self._log_odds[index] += options.later_weight * signal * (evidence + options.meta_noise * stream.normal())
        self._belief = self._posterior(self._log_odds, self._chosen, options)

    def _posterior(self, log_odds: Sequence[float], chosen: int, options: TrialOptions) -> float:
        bias = options.confidence_bias + self._boldness
        weights = [math.exp(value - max(log_odds) + bias * (index == chosen)) for index, value in enumerate(log_odds)]
        return weights[chosen] / sum(weights)

    def _d_prime(self, truth: Truth, options: TrialOptions) -> float:
        """What it takes its d′ to be."""
        return self._keenness * _usual_d_prime(truth, options)

    def _act(self, truth: Truth, options: TrialOptions, belief: float, noise: float) -> str:
        def worth(stake: object) -> float:
            if not isinstance(stake, Stake):
                return float(stake == (belief + noise < options.stop_at))
            chance = belief
            if stake.level is not None:  # of an item that it has not seen
                slope, count = self._met.get(truth.task, (0, 2))
                chance = expected_accuracy(round(slope * stake.level, 6), count)
            return (chance + noise) * (stake.correct - stake.incorrect) + stake.incorrect

        option = max(truth.meanings, key=lambda option: worth(truth.meanings[option]))
        self._went_on = truth.meanings[option] is True
        return str(option)

    @staticmethod
    def _timed(answer: Answer, turn: Turn, truth: Truth, options: TrialOptions, stream: Stream) -> Reply:
        rt_ms = response_time(truth, options, stream)
        deadline_ms = turn.question.deadline_ms if turn.question else None
        if rt_ms and deadline_ms and rt_ms > deadline_ms:
            return turn.at_deadline()
        return Reply(value=answer, rt_ms=rt_ms)

    def _enter(
        self, turn: Turn, question: Enter | Write, truth: Truth, options: TrialOptions, stream: Stream
    ) -> Answer:
        """Its confidence is the share of its errors that are larger than this one feels."""
        expected = expected_accuracy(self._d_prime(truth, options), 2)
        answer, belief = any_answer(question, stream.uniform()), 0.0
        lapsed = stream.uniform() < options.lapse
        if isinstance(question, Write):
            belief = expected
            if truth.correct_response and not lapsed and stream.uniform() < expected:
                answer = question.example_answer(truth.correct_response, rightly=True)
        elif not lapsed and (found := reproduce(question, truth, options, stream)):
            number, error = found
            answer = question.nearest(number)
            if isinstance(question, Dial) and answer == question.max:
                answer = 0.0
            belief = 2 * NormalDist().cdf(-abs(error + options.meta_noise * stream.normal()))
        self._belief, self._chance, self._log_odds = belief, 0, []
        if turn.trial_or_step != self._trial:
            self._trial = turn.trial_or_step
            self.estimator.trials.append(Experience(truth.task, belief, False, expected))
            self._unscored = self.estimator.trials[-1], truth.row
        return answer

    def _favoured(self, question: Choose, truth: Truth, options: TrialOptions) -> tuple[str | None, float]:
        """The option that gets the signal, and its d′."""
        has_pse = truth.task in self._set_by_level or (options.pse, options.jnd) != (None, None)
        z = lean(truth, question.options, options, self._spans.get(truth.task) if has_pse else None)
        if z is None:
            return truth.correct_response, self._d_prime(truth, options)
        return question.options[z > 0], round(min(2 * abs(z), 100), 6)

    def _choose(self, turn: Turn, question: Choose, truth: Truth, options: TrialOptions, stream: Stream) -> str:
        (favoured, d_prime), count = self._favoured(question, truth, options), len(question.options)
        if options.confidence_model and count != 2 and truth.correct_response is not None:
            where = argument("options", "confidence_model")
            raise InputError(f"{where}: the task {truth.task} has {count} options; these models are of two")
        real = _real_share(truth, options)
        again = turn.trial_or_step == self._trial and len(self._log_odds) == count and truth.target == self._target
        self._target = truth.target
        signal = d_prime * math.sqrt((1 if self._went_on or not again else options.new_look) / 2)
        evidence = [real * signal * (option == favoured) + stream.normal() for option in question.options]
        evidence[0] += options.criterion * math.sqrt(2)
        lapse = stream.below(count) if stream.uniform() < options.lapse else None
        felt = [signal * (value + options.meta_noise * stream.normal()) for value in evidence]
        if again:
            self._log_odds = felt = self._revise(turn, question, truth, options, felt)
            evidence = felt
        chosen = evidence.index(max(evidence)) if lapse is None else lapse
        if options.confidence_model and count == 2 and not again:
            c = options.criterion * (1 if chosen else -1)
            mean = real * d_prime * ((question.options[chosen] == favoured) - 0.5) * (favoured is not None)
            x = (evidence[chosen] - evidence[1 - chosen]) / math.sqrt(2) + c
            felt = [0.0, 0.0]
            felt[chosen] = felt_odds(options, x, mean, c, real * d_prime, stream)
        self._belief, self._chance, self._went_on = self._posterior(felt, chosen, options), 1 / count, False
        self._asked, self._chosen = question, chosen
        if not again:
            self._trial, self._log_odds, self._first, self._advised = turn.trial_or_step, felt, chosen, False
            self._met[truth.task] = d_prime / (truth.level or 1), count
            right = question.options[chosen] == truth.correct_response
            self.estimator.trials.append(Experience(truth.task, self._belief, right, expected_accuracy(d_prime, count)))
        return question.options[chosen]

    def _revise(
        self, turn: Turn, question: Choose, truth: Truth, options: TrialOptions, fresh: list[float]
    ) -> list[float]:
        log_odds = [old + new for old, new in zip(self._log_odds, fresh, strict=True)]
        if (advice := truth.row.get("advice")) in question.options and not self._advised:
            accuracy, self._advised = min(max(float(truth.row.get("advice_accuracy") or 0), 0.001), 0.999), True
            worth = math.log(accuracy * (len(log_odds) - 1) / (1 - accuracy))
            log_odds[question.options.index(str(advice))] += options.advice_weight * worth
        if options.choice_bias and any(isinstance(m.screen, Choose) and not m.settled for m in turn.context()):
            log_odds[self._first] += options.choice_bias
        return log_odds


def _real_share(truth: Truth, options: TrialOptions) -> float:
    """Its real d′ over the one that it assumes."""
    return options.unnoticed * math.exp(-options.decay * float(truth.row.get("context_words") or 0) / 1000)


def _usual_d_prime(truth: Truth, options: TrialOptions) -> float:
    if options.d_prime is not None:
        return options.d_prime
    if options.sensitivity is None and truth.typical_d_prime is not None:
        return truth.typical_d_prime
    if truth.level is None:
        return USUAL_D_PRIME
    return max((USUAL_SENSITIVITY if options.sensitivity is None else options.sensitivity) * truth.level, 0)
