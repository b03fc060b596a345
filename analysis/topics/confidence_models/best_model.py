"""The claim that one model fits an arm's ratings best. It is clear only if that model clearly leads every other."""

import math
from collections.abc import Iterator
from dataclasses import replace

from yoked.analysis.data.arms import Arm
from yoked.analysis.inference.claims import Finding, Findings, Outcome
from yoked.analysis.inference.contrast import Weights
from yoked.analysis.inference.measure import Measure, Observation
from yoked.analysis.inference.observations import Observations
from yoked.analysis.inference.results import Results, named_case
from yoked.analysis.inference.topic import Topic
from yoked.analysis.stats.confidence.telling_apart import MOST_TRIALS
from yoked.analysis.topics.confidence.signals import SIGNALS
from yoked.analysis.topics.confidence_models.ranking import LEADS, Ranking, rankings
from yoked.analysis.wording import capital, listed, one_of

_MOST_NAMED = 3
_FAR_MORE = 3
"""A rival that takes so many times the trials of any other is named apart."""


class BestModel(Topic):
    """The section on the models shows it."""

    unit = "arm"
    measures = tuple(LEADS.values())

    def pooled(self, observed: Observations, arm: Arm) -> Iterator[Observation]:
        for (task, signal), ranking in rankings(observed, arm).items():
            for narrowest in list(ranking.leads.values())[:1]:
                yield Observation(LEADS[signal], narrowest, case=task)

    def objection(self, observed: Observations, weights: Weights, measure: Measure) -> str:
        ((arm, task), *others), (signal,) = weights, (one for one in SIGNALS if LEADS[one] == measure)
        if others:
            return "the leads of two arms need not be of the same model"
        ranking = rankings(observed, arm)[task, signal]
        if ranking.not_ruled_out and not ranking.doubt:
            return f"these trials are too few to show {one_of(ranking.not_ruled_out)}, if it were true"
        return ranking.doubt if ranking.survives_lapses else "a few random answers could give it"

    def conclude(self, observed: Observations, findings: Findings) -> Iterator[Finding]:
        for arm in observed.data.arms:
            for (task, signal), ranking in rankings(observed, arm).items():
                finding = findings.get(LEADS[signal], task, arm.name)
                if finding and finding.claim.primary and finding.outcome is not Outcome.MIXED:
                    text = conclusion(ranking, finding)
                    yield replace(finding, remark=capital(text), conclusion=text)

    def is_shown(self, results: Results) -> bool:
        return False


def conclusion(ranking: Ranking, finding: Finding | None) -> str:
    """The end of a sentence that starts with the arm."""
    case = named_case(ranking.design.data, ranking.task)
    what = ("token confidence" if ranking.signal.prefix else "the ratings") + (f" in {case}" if case else "")
    twins = [model.name for model in ranking.models if model.same_as == ranking.leader]
    leader = ranking.leader + (f" (or {listed(twins)}, which predicts the same)" if twins else "")
    if finding and finding.sign:
        return f"the best of {len(ranking.models)} models of {what} was {leader}."
    opening, rivals = f"no model of {what} can be named best.", ranking.not_ruled_out
    if ranking.doubt:
        is_said = finding is not None and finding.objection == ranking.doubt
        return f"{opening} The lowest BIC is that of {leader}{'' if is_said else f', but {ranking.doubt}'}."
    if not finding or not finding.claim.primary:
        return f"{opening} The lowest BIC is that of {leader}, but this is no primary claim here."
    if not rivals and finding.outcome is Outcome.WITHHELD:
        return f"{opening} The lead of {leader} could come from {'lapses' if finding.objection else 'missing trials'}."
    rivals = sorted(rivals or list(ranking.leads)[:1], key=ranking.trials_needed)
    named = one_of(rivals) if len(rivals) <= _MOST_NAMED else f"{len(rivals)} other models"
    others = len(ranking.leads) - len(rivals)
    behind = f", though it leads the other {others}" if others > 1 else ""
    return f"{opening} These data cannot tell {leader} from {named}{behind}. {_advice(ranking, rivals)}"


def _advice(ranking: Ranking, rivals: list[str]) -> str:
    """`rivals` come in the order of the trials that they need."""
    needs = {rival: need for rival in rivals if ranking.trials < (need := ranking.trials_needed(rival))}
    if not needs:
        return "The trials would do if one model were true of everyone, so it takes more participants."
    *rest, last = needs
    if rest and needs[last] > _FAR_MORE * needs[rest[-1]]:
        enough = f"About {trials_text(needs[rest[-1]])} trials a participant would settle the rest"
        return f"{enough}, but {last} takes {trials_text(needs[last])}."
    if math.isinf(needs[last]):
        return f"On this design even {MOST_TRIALS:,} trials a participant would not decide it. Try other levels."
    return f"About {trials_text(needs[last])} trials a participant would decide it."


def trials_text(trials: float) -> str:
    return f"{float(f'{trials:.2g}'):,.0f}" if math.isfinite(trials) else f"over {MOST_TRIALS:,}"
