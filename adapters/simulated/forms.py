"""How a simulated observer fills in a form."""

import math
from collections.abc import Iterable
from statistics import NormalDist

from pydantic import Field

from yoked.adapters.base import Setup
from yoked.core.spec import Spec
from yoked.core.streams import Stream
from yoked.engine.screens import Answer, Choose, NumberQuestion, Question
from yoked.engine.steps.form import Form
from yoked.engine.steps.form_item import FormItem
from yoked.engine.turn import Truth

_LOADING = 0.8
"""The correlation of an item's latent answer with its scale's trait."""
_TEXT = "simulated"


class FormOptions(Spec):
    trait: float | None = Field(None, ge=-10, le=10)
    """Where it stands on every scale of a form, in SDs. By default each session draws a trait for each scale."""
    inattention: float = Field(0, ge=0, le=1)
    """The probability that it fails an attention check. It always consents."""


def any_answer(question: Question, place: float) -> Answer:
    """The answer at a place from 0 to 1 among all that the question takes."""
    if isinstance(question, Choose):
        return question.options[min(int(place * len(question.options)), len(question.options) - 1)]
    if isinstance(question, NumberQuestion):
        low, high = question.bounds
        return question.nearest(low + place * (high - low))
    return _TEXT[: question.max_length]


class Respondent:
    """Its answers to a scale follow one trait, as in a graded response model. It understands reversed items."""

    def __init__(self, options: FormOptions, setup: Setup) -> None:
        self._options, self._setup = options, setup
        self._items: dict[str, FormItem] = {}
        self.traits: dict[str, float] = {}

    def read(self, forms: Iterable[Form]) -> None:
        self._items = {item.question: item for form in forms for item in form.items}
        for scale in (item.scale for item in self._items.values() if item.scale):
            self.trait(scale)

    def trait(self, name: str) -> float:
        drawn = Stream(self._setup.seed, "trait", self._setup.participant, name).normal()
        return self.traits.setdefault(name, round(drawn, 6) if self._options.trait is None else self._options.trait)

    def answer(self, question: Question, truth: Truth, stream: Stream) -> Answer:
        item = self._items.get(question.question)
        expected: Answer | None = next((answer for answer, meaning in truth.meanings.items() if meaning is True), None)
        if expected is not None:
            if item is None or item.type == "consent" or stream.uniform() >= self._options.inattention:
                return expected
            return next((other for place in (0, 1) if (other := any_answer(question, place)) != expected), expected)
        if item is None or item.scale is None:
            return any_answer(question, stream.uniform())
        latent = _LOADING * self.traits[item.scale] + math.sqrt(1 - _LOADING**2) * stream.normal()
        place = NormalDist().cdf(latent)
        if isinstance(question, Choose) and question.options == item.options:
            scored = [option for option in item.options if item.score(option) is not None] or item.options
            by_score = sorted(scored, key=lambda option: item.score(option) or 0)
            return by_score[min(int(place * len(by_score)), len(by_score) - 1)]
        return any_answer(question, 1 - place if item.reverse else place)
