"""For the first screen: the values of the measures that were asked about, where no verdict gives them."""

from collections.abc import Iterator
from itertools import islice

from yoked.analysis.inference.claims import Outcome
from yoked.analysis.inference.headlines import Headline
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.observations import Entry
from yoked.analysis.inference.results import Results, named_case
from yoked.analysis.inference.tables import stated
from yoked.analysis.stats.estimates import Estimate, number
from yoked.analysis.topics.performance import THRESHOLD
from yoked.analysis.wording import capital, listed, qualified

_MOST_MEASURES, _MOST_VALUES = 3, 3


def sentences(results: Results, undecided: Headline | None) -> list[str]:
    """The values, and then what the data cannot tell. If both are about one claim alone, they are said once.

    A threshold or a Weber fraction has no value of no effect, and so no claim of its own.
    """
    values = by_measure(results)
    texts = {measure: _sentence(measure, own) for measure, own in values.items()}
    if undecided is None:
        return list(texts.values())
    claim, *others = claims = [finding.claim for finding in undecided.findings]
    if others or claim.against or len(values.get(claim.measure, ())) != 1:
        for measure in texts.keys() & {one.measure for one in claims if not one.against}:
            texts[measure] += " That is no clear finding."
        return [*texts.values(), undecided.text]
    texts[claim.measure] += f" The data cannot tell it from {claim.no_effect}."
    return list(texts.values())


def by_measure(results: Results) -> dict[Measure, dict[str, Estimate]]:
    values: dict[Measure, dict[str, Estimate]] = {}
    for entry in _left_unsaid(results):
        if mean := results.observed.mean(entry.arm, entry.case, entry.measure):
            who = qualified(entry.arm.name, [named_case(results.data, entry.case)])
            values.setdefault(entry.measure, {})[who] = mean
    return dict(islice(values.items(), _MOST_MEASURES))


def _left_unsaid(results: Results) -> Iterator[Entry]:
    named, findings = results.data.plan.primary, results.findings
    said = {one for one in findings.primary if one.conclusion or one.outcome in (Outcome.CLEAR, Outcome.EQUIVALENT)}
    is_answered = any(one.claim.own for one in said)
    has_a_question = any(entry.is_asked("arm") for entry in results.entries)
    for entry in results.entries:
        is_asked = entry.is_asked("arm") if named is None else entry.measure.name in named
        if named is None and not has_a_question and entry.measure == THRESHOLD:
            is_asked = results.observed.cells[entry.arm, entry.case][0].design.is_staircased
        if entry.is_pooled and is_answered:  # these come in families, of which one verdict is answer enough
            continue
        if is_asked and findings.get(entry.measure, entry.case, entry.arm.name) not in said:
            yield entry


def _sentence(measure: Measure, values: dict[str, Estimate]) -> str:
    if len(values) <= _MOST_VALUES:
        each = (f"{stated(estimate, measure.spec, measure.reference)} in {who}" for who, estimate in values.items())
        return f"{capital(measure.phrase)} was {listed(each)}."
    lowest, *_, highest = sorted(values, key=lambda who: values[who].value)
    low, high = (f"{number(values[who].value, measure.spec)} in {who}" for who in (lowest, highest))
    return f"{capital(measure.phrase)} ranged from {low} to {high}."
