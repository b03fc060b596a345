"""Warnings about primary claims. Each names the claims that it is about, and gives a cause that holds for them all."""

from collections.abc import Iterable, Iterator

from yoked.analysis.data.arms import Arm
from yoked.analysis.inference.claims import Claim, Findings, Obstacle, Outcome
from yoked.analysis.inference.results import Results
from yoked.analysis.stats.estimates import MIN_UNITS
from yoked.analysis.wording import abridged, counted, listed

_MOST_NAMED, _MOST_CLAUSES = 4, 3


def named(claims: Iterable[Claim]) -> str:
    """Such as `accuracy and d′, for a and b; and AUROC2, for c`. A measure stands only with subjects that have it."""
    measures: dict[str, dict[str, None]] = {}
    for claim in claims:
        measures.setdefault(claim.subject, {})[claim.measure.phrase] = None
    subjects: dict[tuple[str, ...], list[str]] = {}
    for subject, own in measures.items():
        subjects.setdefault(tuple(own), []).append(subject)
    clauses = [f"{listed(abridged(own), _MOST_NAMED)}, for {listed(who, _MOST_NAMED)}" for own, who in subjects.items()]
    if len(clauses) > _MOST_CLAUSES:
        rest = sum(len(own) * len(who) for own, who in list(subjects.items())[_MOST_CLAUSES:])
        clauses[_MOST_CLAUSES:] = [counted(rest, "more claim")]
    return "; and ".join(clauses)


def of_verdicts(findings: Findings) -> Iterator[str]:
    """Of those that are missing or fragile, with the protocol's own question first."""
    untested: dict[str, list[Claim]] = {}
    for claim in sorted(findings.untested, key=lambda claim: not claim.own):
        untested.setdefault(claim.estimate.note or "it has no interval", []).append(claim)
    for why, claims in untested.items():
        yield f"These data allow no test of {named(claims)}. The reason: {why}."
    withheld = [one for one in findings.primary if one.outcome is Outcome.WITHHELD and not one.conclusion]
    for obstacle in Obstacle:
        if some := [one for one in withheld if one.obstacle is obstacle]:
            objection, *others = {one.objection for one in some}
            why = f": {objection}" if objection and not others else ""
            yield f"{obstacle.value} no verdict on {named(one.claim for one in some)}{why}."
    if claims := [one.claim for one in findings.primary if one.near_limit]:
        yield f"Another seed could change the verdict on {named(claims)}."


def of_few_participants(results: Results) -> Iterator[str]:
    """Of differences whose interval rests on trials: since an arm is small, or since few in it have a value."""
    in_small_arms: list[Claim] = []
    in_others: list[Claim] = []
    sizes: dict[Arm, str] = {}
    for one in results.contrasts:
        if not (one.claim.primary and one.difference.alone and one.claim.testable):
            continue
        small = {arm: size for arm in one.comparison.weights if (size := len(set(arm.unit.values()))) < MIN_UNITS}
        (in_small_arms if small else in_others).append(one.claim)
        sizes |= {arm: _size(arm, size) for arm, size in small.items()}
    limit = "is about just those who took part, and not about people or models in general"
    if in_small_arms:
        yield f"With only {listed(sizes.values(), _MOST_NAMED)}, the difference in {named(in_small_arms)}, {limit}."
    if in_others:
        yield f"Under three participants on a side have a value of {named(in_others)}. So that difference {limit}."


def _size(arm: Arm, units: int) -> str:
    if arm.human:
        return counted(units, "person", "people") + f" in “{arm.name}”" * (arm.name != "people")
    if units < len(arm.unit):  # a model repeats itself on the same stimuli
        return f"{counted(units, 'series', 'series')} of stimuli for {arm.name}"
    return f"{counted(units, 'session')} of {arm.name}"
