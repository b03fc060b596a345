"""What a simulated study must find."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from yoked.analysis.data.arms import Data
from yoked.analysis.data.frames import has
from yoked.analysis.inference.claims import Claim, Finding, Findings
from yoked.analysis.inference.judging import Judge
from yoked.analysis.inference.topic import Topic
from yoked.analysis.topics import topics
from yoked.analysis.topics.local_global.slopes import verdict
from yoked.analysis.wording import counted, listed
from yoked.core.arguments import argument
from yoked.core.errors import InputError, no_such
from yoked.runner.power.pools import Setting

VERDICT = "verdict"
_VERDICTS = {"level": "neither", "ratings": "confidence", "rouault": "confidence", "katyal": "confidence"}
_SIDES = {1: "it above {:.3g}", 0: "no clear effect", -1: "it below {:.3g}"}
_SURELY_THERE = 0.001
"""An effect counts as real if its adjusted p in the whole pool is under this."""


def key_of(claim: Claim) -> tuple[object, ...]:
    return claim.measure, claim.task, claim.of, claim.against


@dataclass(frozen=True)
class Goal:
    """The right verdicts, or some claims of a report, each corrected with the report's other primary claims."""

    topics: Sequence[Topic]
    """Those that make a primary claim or the one in question. The rest would only take time."""
    name: str
    """Empty for every effect of a study."""
    added: Claim | None = None
    """A claim on one arm that counts as primary, since a report calls no other clear."""
    verdicts: Sequence[str] = ()
    """One for each arm."""
    effects: Mapping[tuple[object, ...], Finding] = field(default_factory=dict)
    """As the whole pool has them."""
    words: str = ""

    def judged(self, study: Data) -> Findings:
        judge = Judge(study, self.topics)
        claims = [*judge.claims_on_arms(exploratory=False), *(one.claim for one in judge.contrasts(exploratory=False))]
        entry = self.added and judge.observed.entry(study.arms[0], self.added.task, self.added.measure)
        if self.added and entry and key_of(self.added) not in map(key_of, claims):
            claims.append(judge.claim_on(entry, is_primary=True))
        return Findings(claims)

    def failure(self, study: Data, judged: Findings) -> str:
        """What the study found in place of the goal. Empty if it succeeded."""
        for arm, right in zip(study.arms, self.verdicts, strict=False):
            if (told := verdict(judged, arm)) != right:
                return told if len(study.arms) == 1 else f"{told} for {arm.name}"
        signs = {key_of(finding.claim): finding.sign for finding in judged.primary}
        for key, effect in self.effects.items():
            if (sign := signs.get(key, 0)) != side_of(effect):
                found = _SIDES[sign].format(effect.claim.reference)
                return found if len(self.effects) == 1 else f"{found} in {words_of(effect.claim)}"
        return ""

    def set_by(self, pool: Data, setting: Setting) -> "Goal":
        """With the outcomes that count."""
        if self.name == VERDICT:
            rules = [setting.simulated(arm.traits).options.rule for arm in pool.arms]
            verdicts = [_VERDICTS.get(rule, rule) for rule in rules]
            named = [f"“{one}” for {arm.name}" for one, arm in zip(verdicts, pool.arms, strict=True)]
            words = listed(named) if len(set(verdicts)) > 1 else f"“{verdicts[0]}”"
            return replace(self, verdicts=verdicts, words=f"the verdict {words}")
        primary = self.judged(pool).primary
        if self.added is None:
            return self._of_a_study(primary)
        if (finding := next((one for one in primary if key_of(one.claim) == key_of(self.added)), None)) is None:
            why = self.added.estimate.note or "it has no interval"
            raise InputError(f"{argument('effect')}: {self.name} cannot be estimated for this observer: {why}")
        size = f"in {len(pool.arms[0].unit)} sessions it is {finding.claim.estimate:.3g}"
        if not finding.sign:
            size += ", so there may be no effect to find"
        if not self.added.primary:
            size += "; counted as one more primary claim, which it is only if a plan names it"
        side = _SIDES[side_of(finding)].format(finding.claim.reference).removeprefix("it ")
        return replace(self, effects={key_of(finding.claim): finding}, words=f"{self.name} {side} ({size})")

    def _of_a_study(self, primary: Sequence[Finding]) -> "Goal":
        asked = [one for one in primary if one.claim.against and self.name in ("", one.claim.measure.name)]
        if not (real := [one for one in asked if one.sign and one.p_adjusted < _SURELY_THERE]):
            raise InputError(
                f"{argument('options')}: these observers show no clear difference in {self.name or 'a primary claim'}. "
                f"State one for a level, as in {argument('options', 'when={LEVEL: {confidence_bias: 0.5}}')}."
            )
        words = f"all of {counted(len(real), 'real difference')}" if len(real) > 1 else words_of(real[0].claim)
        return replace(self, effects={key_of(one.claim): one for one in real}, words=words)


def side_of(finding: Finding) -> int:
    return 1 if finding.claim.estimate.value > finding.claim.reference else -1


def words_of(claim: Claim) -> str:
    return f"{claim.measure.name} of {claim.subject}"


def goal_for(sample: Data, effect: str | None) -> Goal:
    """From a few sessions, which tell what claims there are."""
    judge = Judge(sample, topics())
    for topic in judge.topics:
        topic.check(sample)
    judge.check_names()
    on_arms = list(judge.claims_on_arms(exploratory=True))
    contrasts = [one.claim for one in judge.contrasts(exploratory=False)]
    known: dict[str, Claim | None] = {}
    if all(has(arm.blocks, "estimate") and has(arm.trials, "confidence") for arm in sample.arms):
        known[VERDICT] = None
    if len(sample.arms) > 1:
        known |= dict.fromkeys(["", *(claim.measure.name for claim in contrasts)])
    else:
        cases = Counter(claim.measure.name for claim in on_arms)
        known |= {one.measure.name + f":{one.task}" * (cases[one.measure.name] > 1): one for one in on_arms}
    name = effect or ("" if "" in known else VERDICT)
    if name not in known:
        names = list(filter(None, known))
        where = "primary contrast of this study" if len(sample.arms) > 1 else "effect in this protocol"
        fault = no_such(where, effect, names) if effect else f"name one of: {', '.join(names)}"
        if "_on_" in name and len(sample.arms) > 1:
            fault += " An association is one arm's, so give the study's protocol for its power."
        elif "_on_" in name and not sample.plan.covariates:
            fault += " An association needs a plan with `covariates`."
        raise InputError(f"{argument('effect')}: {fault}")
    claims = [*contrasts, *(claim for claim in on_arms if claim.primary or claim is known[name])]
    return Goal(judge.topics_of(claims), name, known[name])
