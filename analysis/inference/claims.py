"""The one table of claims: what is tested, how it is corrected, and the sentence that each result earns."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import pandas as pd

from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.tables import stated
from yoked.analysis.stats.estimates import Estimate, constant, number, shown
from yoked.analysis.stats.significance import ALPHA, holm, p_equivalence, p_value
from yoked.analysis.wording import listed

MOST_MISSING = 0.1
"""With a larger share of trials missing, a measure that has no bounds over them gets no verdict."""
COLUMNS = (
    "role", "measure", "task", "of", "against", "value", "ci_low", "ci_high", "p", "p_adjusted", "clear", "text",
    "outcome", "reference", "n", "bound", "p_equivalence", "least", "most", "summary",
)  # fmt: skip


@dataclass(frozen=True)
class Sides:
    """What a claim is about, in the parts that a sentence on several claims is made of."""

    who: str = ""
    """An arm, or a model of a study."""
    case: str = ""
    """Empty if there is only one."""
    first: str = ""
    """With `second`, the two things that are compared within `who`."""
    second: str = ""
    """Without `first`, whom `who` is compared with."""
    change: str = ""
    """The change whose effect is compared, in an interaction."""
    varied: bool = False
    """Whether it is about a study's factor."""


@dataclass(frozen=True)
class Claim:
    """That a measure of one thing, or its difference between two, is not the value of no effect."""

    measure: Measure
    task: str
    """Or whatever else its table's rows are about, such as a round."""
    of: str
    against: str
    """Empty unless two things are compared."""
    estimate: Estimate
    reference: float
    """The value of no effect."""
    primary: bool
    subject: str
    """Whom the sentence is about."""
    bound: float | None = None
    """The smallest effect that matters, if one was stated."""
    missing: float = 0
    """The share of trials that lack an answer or a rating."""
    caveat: str = ""
    """What to keep in mind if it is clear."""
    resampled: bool = False
    """Whether its interval comes from random draws."""
    aside: str = ""
    """Figures that go with the caveat."""
    sides: Sides = Sides()
    own: bool = False
    """Whether it is the protocol's own question."""
    in_parts: Callable[[], Mapping[str, Mapping[str, Estimate]]] = dict
    """Gives the same estimate in each `group` of participants, and in each `task` if it pools them."""
    objection: Callable[[], str] = str
    """Gives a simpler explanation that the data do not rule out, if there is one."""

    @property
    def no_effect(self) -> str:
        chance = self.measure.reference is None and not self.against
        return "chance" if chance else number(self.reference, self.spec)

    @property
    def testable(self) -> bool:
        return bool(self.estimate) and (self.estimate.bounded or constant(self.estimate))

    @property
    def spec(self) -> str:
        return "+" + self.measure.spec.lstrip("+") if self.against else self.measure.spec

    @property
    def missing_slack(self) -> tuple[float, float]:
        """How far the missing trials could move it down and up."""
        if self.estimate._slack is not None:
            return self.estimate._slack
        return (math.inf, math.inf) if self.missing > MOST_MISSING else (0, 0)

    @property
    def slack(self) -> tuple[float, float]:
        """The same, with noise in the ratings."""
        (down, up), noise = self.missing_slack, self.estimate._noise
        return down + noise[0], up + noise[1]


class Obstacle(Enum):
    """What a verdict is withheld for, as the start of a sentence."""

    MISSING = "Missing trials leave"
    NOISE = "Possible noise in the ratings leaves"
    RIVAL = "A simpler explanation leaves"


class Outcome(Enum):
    CLEAR = auto()
    EQUIVALENT = auto()
    UNDECIDED = auto()
    WITHHELD = auto()
    """It would be clear or equivalent, but for an `Obstacle`."""
    MIXED = auto()
    """The design's own groups or tasks contradict what the pooled value would say."""
    EXPLORATORY = auto()


@dataclass(frozen=True, eq=False)
class Finding:
    claim: Claim
    p: float
    outcome: Outcome = Outcome.EXPLORATORY
    p_adjusted: float = math.nan
    p_equivalence: float = math.nan
    """Adjusted too."""
    negligible: bool = False
    """Whether it lies within its bound. An effect may be both clear and negligible."""
    objection: str = ""
    parted_by: str = ""
    """The column whose values contradict it."""
    remark: str = ""
    """What its topic concludes from it."""
    conclusion: str = ""
    """The same as the end of a sentence, which stands for this finding on the first screen."""

    @property
    def sign(self) -> int:
        """1 or −1 for a clear finding, and 0 for any other."""
        if self.outcome is not Outcome.CLEAR:
            return 0
        return 1 if self.claim.estimate.value > self.claim.reference else -1

    @property
    def obstacle(self) -> Obstacle:
        """For a finding that is withheld."""
        if self.objection:
            return Obstacle.RIVAL
        return Obstacle.MISSING if any(self.claim.missing_slack) else Obstacle.NOISE

    @property
    def near_limit(self) -> bool:
        """Whether the bootstrap's own luck could decide it. From 1,000 resamples, t is known to about 4%."""
        return self.claim.resampled and ALPHA / 4 < self.p_adjusted < ALPHA * 4

    @property
    def text(self) -> str:
        return " ".join(filter(None, [*_sentences(self), self.remark]))


class Findings:
    """Holm's method runs over the primary claims, and apart from that over their tests of equivalence."""

    def __init__(self, claims: Iterable[Claim]) -> None:
        claims = sorted(claims, key=lambda claim: not claim.primary)
        # A bound on a measure that is compared is about that difference, and not about chance.
        compared = {claim.measure for claim in claims if claim.primary and claim.against}
        claims = [replace(c, bound=None) if c.measure in compared and not c.against else c for c in claims]
        self.untested = [claim for claim in claims if claim.primary and not claim.testable]
        tested = [claim for claim in claims if claim.testable]
        judged = _with_equivalence(_judged([claim for claim in tested if claim.primary]))
        primary = map(_checked_in_parts, map(_checked_against_rivals, judged))
        self._take([*primary, *(Finding(c, p_value(c.estimate, c.reference)) for c in tested if not c.primary)])

    def _take(self, findings: list[Finding]) -> None:
        self.all = findings
        self.primary = [finding for finding in findings if finding.claim.primary]
        self._index = {(f.claim.measure, f.claim.task, f.claim.of, f.claim.against): f for f in findings}

    def reworded(self, findings: Iterable[Finding]) -> "Findings":
        """A copy that has these in place of the findings on their claims."""
        by_claim, changed = {id(finding.claim): finding for finding in findings}, copy.copy(self)
        changed._take([by_claim.get(id(finding.claim), finding) for finding in self.all])
        return changed

    def get(self, measure: Measure, task: str, of: str, against: str = "") -> Finding | None:
        return self._index.get((measure, task, of, against))

    def frame(self, summaries: Mapping[Finding, str] | None = None) -> pd.DataFrame:
        """findings.csv. `summaries` are the sentences that stand for several findings."""
        rows = []
        for finding in self.all:
            claim, estimate = finding.claim, finding.claim.estimate
            down, up = estimate._slack or (math.nan, math.nan)
            rows.append((
                "primary" if claim.primary else "exploratory", claim.measure.name, claim.task or None, claim.of,
                claim.against or None, estimate.value, estimate.low, estimate.high, finding.p, finding.p_adjusted,
                abs(finding.sign), finding.text, finding.outcome.name.lower(), float(claim.reference), estimate.n,
                claim.bound or math.nan, finding.p_equivalence, estimate.value - down, estimate.value + up,
                (summaries or {}).get(finding),
            ))  # fmt: skip
        return pd.DataFrame(rows, columns=list(COLUMNS))


def _judged(claims: Sequence[Claim]) -> list[Finding]:
    seen = [p_value(claim.estimate, claim.reference) for claim in claims]
    worst = holm([p_value(claim.estimate, claim.reference, claim.slack) for claim in claims])
    findings = []
    for claim, p, adjusted, at_worst in zip(claims, seen, holm(seen), worst, strict=True):
        outcome = Outcome.UNDECIDED
        if adjusted < ALPHA:
            is_unmoved = not claim.slack[int(claim.estimate.value < claim.reference)]
            outcome = Outcome.CLEAR if at_worst < ALPHA or is_unmoved else Outcome.WITHHELD
        findings.append(Finding(claim, p, outcome, adjusted))
    return findings


def _with_equivalence(findings: Sequence[Finding]) -> list[Finding]:
    bounded = [(finding, finding.claim, finding.claim.bound) for finding in findings if finding.claim.bound]
    seen = holm([p_equivalence(c.estimate, c.reference, bound) for _, c, bound in bounded])
    worst = holm([p_equivalence(c.estimate, c.reference, bound, c.slack) for _, c, bound in bounded])
    tested = {}
    for (finding, claim, _), p, at_worst in zip(bounded, seen, worst, strict=True):
        negligible, outcome = p < ALPHA and (at_worst < ALPHA or not any(claim.slack)), finding.outcome
        if p < ALPHA and outcome is Outcome.UNDECIDED:
            outcome = Outcome.EQUIVALENT if negligible else Outcome.WITHHELD
        tested[finding] = replace(finding, outcome=outcome, p_equivalence=p, negligible=negligible)
    return [tested.get(finding, finding) for finding in findings]


def _checked_against_rivals(finding: Finding) -> Finding:
    if finding.outcome is Outcome.CLEAR and (objection := finding.claim.objection()):
        return replace(finding, outcome=Outcome.WITHHELD, objection=objection)
    return finding


def _checked_in_parts(finding: Finding) -> Finding:
    for column, parts in finding.claim.in_parts().items():
        if mixed := _contradicted(finding, column, parts):
            return mixed
    return finding


def _contradicted(finding: Finding, column: str, parts: Mapping[str, Estimate]) -> Finding | None:
    """A part contradicts an effect by clearly having its opposite, and a lack of one by clearly having a large one."""
    claim = finding.claim
    groups = {name: estimate for name, estimate in parts.items() if estimate.bounded}
    clear = [one for one in groups.values() if p_value(one, claim.reference) * len(groups) < ALPHA]
    effects = [one.value - claim.reference for one in clear]
    signs = {math.copysign(1, effect) for effect in effects}
    is_large = finding.negligible and any(abs(effect) > (claim.bound or 0) for effect in effects)
    if not (len(signs) > 1 or -finding.sign in signs or is_large):
        return None
    values = listed(f"{shown(estimate, claim.spec, claim.reference)} in {name}" for name, estimate in groups.items())
    conclusion = (
        f"{'the difference in ' * bool(claim.against)}{claim.measure.phrase} was {values}. Those {column}s contradict "
        f"any pooled verdict, so there is none. To test each, add: --set split={column}"
    )
    return replace(finding, outcome=Outcome.MIXED, negligible=False, conclusion=conclusion, parted_by=column)


def p_text(p: float) -> str:
    """With as many digits as show its side of 0.05."""
    if p < 0.001:
        return "p < 0.001"
    digits = next((count for count in range(2, 9) if float(f"{p:.{count}g}") != ALPHA), 2)
    return f"p = {p:.{digits}g}"


def _sentences(finding: Finding) -> Iterator[str]:
    claim, label = finding.claim, finding.claim.measure.phrase
    value, reference = stated(claim.estimate, claim.spec, claim.reference), number(claim.reference, claim.spec)
    if claim.measure.reference is None and not claim.against:
        reference = f"chance, {reference}"
    fact = f"the difference in {label} was {value}" if claim.against else f"{label} was {value}"
    if finding.outcome is Outcome.EXPLORATORY:
        yield f"{claim.subject}: {fact} (exploratory)."
        return
    exact = "exact sign test, " if constant(claim.estimate) else ""
    test, bound = f"({exact}adjusted {p_text(finding.p_adjusted)})", number(claim.bound or 0, claim.spec.lstrip("+"))
    if finding.outcome is Outcome.CLEAR:
        if claim.against:
            yield (
                f"{claim.subject}: {label} was clearly {'higher' if finding.sign > 0 else 'lower'}, by {value} {test}."
            )
        else:
            yield f"{claim.subject}: {fact}, clearly {'above' if finding.sign > 0 else 'below'} {reference} {test}."
            yield meaning + "." if (meaning := claim.measure.means[finding.sign < 0]) else ""
        yield f"But it is smaller than the smallest effect that matters, {bound}." if finding.negligible else ""
        yield from (claim.caveat, claim.aside)
    elif finding.outcome is Outcome.EQUIVALENT:
        what = "no difference" if claim.against else f"no difference from {reference}"
        yield (
            f"{claim.subject}: {fact}: {what} as large as {bound} (equivalence, "
            f"adjusted {p_text(finding.p_equivalence)})."
        )
    elif finding.outcome is Outcome.WITHHELD:
        yield f"{claim.subject}: {fact}, but the verdict is withheld, since {_why_withheld(finding)}."
    elif finding.outcome is Outcome.MIXED:
        yield f"{claim.subject}: {finding.conclusion}"
    else:
        question = "whether there is one" if claim.against else f"it from {reference}"
        yield f"{claim.subject}: {fact}; the data cannot tell {question} {test}."
    if finding.near_limit:
        yield "This lies near the limit, so another seed of the bootstrap could change the verdict."


def _why_withheld(finding: Finding) -> str:
    claim, (down, up) = finding.claim, finding.claim.slack
    if finding.obstacle is Obstacle.RIVAL:
        return finding.objection
    if finding.obstacle is Obstacle.NOISE:
        low, high = (number(end, claim.spec) for end in (claim.estimate.low - down, claim.estimate.high + up))
        return f"it depends on how noisy the ratings are. Over all that the data allow, it spans {low} to {high}"
    if not math.isfinite(down):
        return f"{claim.missing:.0%} of the trials lack an answer or a rating"
    least, most = claim.estimate.value - down, claim.estimate.value + up
    span = f"With them the value could be anywhere from {number(least, claim.spec)} to {number(most, claim.spec)}"
    if least < claim.reference < most:
        return f"the missing trials could reverse it. {span}"
    return f"the test would fail with the missing trials at their worst. {span}"
