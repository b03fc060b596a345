"""The primary findings in a few sentences. Claims that came out alike share one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from yoked.analysis.inference.claims import Claim, Finding, Findings, Outcome
from yoked.analysis.stats.estimates import number, shown
from yoked.analysis.wording import capital, counted, listed, one_of

_MOST_NAMED = 3
"""More arms or cases than this are counted."""
_MOST_UNDECIDED_CHARACTERS = 400
"""A longer account of what is undecided would hide what was found."""


@dataclass(frozen=True)
class Headline:
    text: str
    findings: Sequence[Finding]


def headlines(findings: Findings) -> list[Headline]:
    """Of what the data decide: a study's effects, the protocol's own question, contrasts, then each arm alone."""
    groups: dict[object, list[Finding]] = {}
    for finding in sorted(findings.primary, key=_rank):
        if finding.conclusion:
            groups.setdefault(finding.conclusion, []).append(finding)
        elif finding.outcome in (Outcome.CLEAR, Outcome.EQUIVALENT):
            groups.setdefault((question(finding.claim), _result(finding)), []).append(finding)
    return [Headline(_sentence(group, findings), group) for group in groups.values()]


def undecided(findings: Findings) -> Headline | None:
    """All that the data cannot tell. It is no evidence of no effect."""
    left = [one for one in findings.primary if one.outcome is Outcome.UNDECIDED and not one.conclusion]
    if not left:
        return None
    by_subject: dict[str, list[Claim]] = {}
    for finding in sorted(left, key=_rank):
        by_subject.setdefault(finding.claim.subject, []).append(finding.claim)
    alike: dict[str, list[str]] = {}
    for subject, claims in by_subject.items():
        alike.setdefault(_open_question(claims), []).append(subject)
    text = " ".join(f"For {_several(who)}, the data cannot tell {what}." for what, who in alike.items())
    if len(alike) <= _MOST_NAMED and len(left) <= 4 * _MOST_NAMED and len(text) <= _MOST_UNDECIDED_CHARACTERS:
        return Headline(text, left)
    some = f"{len(left):,}" if len(left) < len(findings.primary) else "any"
    return Headline(f"The data cannot decide {some} of the {len(findings.primary):,} primary claims.", left)


def _several(subjects: Sequence[str]) -> str:
    return "; and for ".join(subjects) if any(", " in subject for subject in subjects) else listed(subjects)


def _open_question(claims: Sequence[Claim]) -> str:
    if claims[0].against:
        return "whether there is a difference in " + one_of(claim.measure.phrase for claim in claims)
    return one_of(f"{claim.measure.phrase} from {claim.no_effect}" for claim in claims)


def _rank(finding: Finding) -> tuple[bool, ...]:
    claim = finding.claim
    return not claim.sides.varied, not finding.conclusion, not claim.own, not claim.against


def question(claim: Claim) -> object:
    """Equal for claims that ask the same of different arms or cases."""
    return claim.measure, replace(claim.sides, who="", case="")


def _result(finding: Finding) -> object:
    return finding.outcome, finding.sign, finding.negligible and finding.claim.bound, finding.claim.no_effect


def _sentence(group: Sequence[Finding], findings: Findings) -> str:
    first = group[0]
    claim, sides = first.claim, first.claim.sides
    who, case = _whom(group, [one for one in findings.primary if question(one.claim) == question(claim)])
    if first.conclusion:
        return f"In {claim.subject if first.outcome is Outcome.MIXED else who}, {first.conclusion}"
    label = f"the effect of {sides.change} on {claim.measure.phrase}" if sides.change else claim.measure.phrase
    values, bound = _values(group), number(claim.bound or 0, claim.spec.lstrip("+"))
    if first.outcome is Outcome.EQUIVALENT:
        other = f"from {claim.no_effect}"
        if claim.against:
            other = f"between {sides.first} and {sides.second}" if sides.first else f"from {sides.second}"
        return f"In {who}{case}, {label} showed no difference {other} as large as {bound}."
    higher = "higher" if first.sign > 0 else "lower"
    differences = f"{'difference' if len(group) == 1 else 'differences'} {values}"
    if sides.first:
        text = f"In {who}{case}, {label} was {higher} with {sides.first} than with {sides.second} ({differences})."
    elif claim.against:
        text = f"{capital(label)} was {higher} in {who} than in {sides.second}{case} ({differences})."
    elif meaning := claim.measure.means[first.sign < 0]:
        text = f"{meaning} in {who}{case} ({claim.measure.brief or label} {values})."
    else:
        side = "above" if first.sign > 0 else "below"
        text = f"{capital(label)} was {side} {claim.no_effect} in {who}{case}: {values}."
    small = f"That is less than the smallest effect that matters, {bound}." if first.negligible else ""
    return " ".join(filter(None, [text, small, *dict.fromkeys(one.claim.caveat for one in group)]))


def _whom(group: Sequence[Finding], tested: Sequence[Finding]) -> tuple[str, str]:
    """The arms of these findings and their cases, among all of which the same was asked."""
    pairs = list(dict.fromkeys((one.claim.sides.who, one.claim.sides.case) for one in group))
    arms, cases = (list(dict.fromkeys(names)) for names in zip(*pairs, strict=True))
    if len(pairs) < len(arms) * len(cases):
        return _named([f"{arm} (in {case})" for arm, case in pairs], len(tested), "comparisons"), ""
    noun = "models" if group[0].claim.sides.varied else "arms"
    who = _named(arms, len({one.claim.sides.who for one in tested}), noun)
    case = _named(cases, len({one.claim.sides.case for one in tested}), "cases")
    return who, f", in {case}" if case else ""


def _named(names: Sequence[str], total: int, noun: str) -> str:
    if len(names) <= _MOST_NAMED:
        return listed(names)
    return f"all {total} {noun}" if len(names) == total else f"{len(names)} of {counted(total, noun, noun)}"


def _values(group: Sequence[Finding]) -> str:
    claim, values = group[0].claim, [one.claim.estimate.value for one in group]
    if len(group) == 1:
        return shown(claim.estimate, claim.spec, claim.reference)
    if len(group) <= _MOST_NAMED:
        return listed(number(value, claim.spec) for value in values)
    return f"{number(min(values), claim.spec)} to {number(max(values), claim.spec)}"
