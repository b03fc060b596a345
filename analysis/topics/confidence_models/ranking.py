"""Which model has the lowest BIC in an arm, how far it leads each rival, and what the design could have shown."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import floats
from yoked.analysis.data.keeping import kept
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import Observation
from yoked.analysis.inference.observations import Observations, summarise, weighed
from yoked.analysis.inference.scored import Scored
from yoked.analysis.stats import influence
from yoked.analysis.stats.confidence.fit import Fitted, fit_many
from yoked.analysis.stats.confidence.misfit import misses
from yoked.analysis.stats.confidence.models import known_models
from yoked.analysis.stats.confidence.telling_apart import Divergence, divergence
from yoked.analysis.stats.estimates import Estimate, difference, empty, share
from yoked.analysis.stats.reasons import Note
from yoked.analysis.stats.significance import ALPHA, p_above
from yoked.analysis.topics.confidence.signals import SIGNALS, Signal
from yoked.analysis.topics.confidence_models.sessions import (
    Models,
    Session,
    distinct,
    models_in,
    sessions_of,
    signals_in,
)

LEADS = {
    signal: signal.measure(
        "best_model_lead", "best model's least certain lead in BIC", spec=".1f", reference=0, primary=True,
        primary_for="arm", is_compared=False,
    )
    for signal in SIGNALS
}  # fmt: skip
_UNEQUAL = 0.02
"""The smallest difference in the share of rated trials that counts."""
_TYPICAL = 5
"""So many sessions stand for an arm's design."""


@dataclass(frozen=True, eq=False)
class Ranking:
    arm: Arm
    task: str
    design: Design
    signal: Signal
    lapses: bool = False
    """Whether every model has a lapse rate."""

    @cached_property
    def models(self) -> Models:
        return models_in(self.design.plan)

    @cached_property
    def sessions(self) -> list[Session]:
        every = sessions_of(self.design, self.signal, self.models, lapses=self.lapses)
        return [every[id] for id in self.arm.unit if id in every]

    @cached_property
    def fitted(self) -> list[Session]:
        return [session for session in self.sessions if session.fits]

    @cached_property
    def trials(self) -> float:
        """Of the median session."""
        return float(np.median([session.rows.sum() for session in self.fitted]))

    @cached_property
    def leader(self) -> str:
        names = [model.name for model in distinct(self.models)]
        return min(names, key=lambda name: sum(session.fits[name].bic for session in self.fitted))

    @cached_property
    def leads(self) -> Mapping[str, Estimate]:
        """Each rival's BIC less the leader's, as a mean over participants. The least certain comes first."""
        scored = {one: Scored(self.design, one.id, one.trials, self.arm.stimuli(one.trials)) for one in self.sessions}
        found, measure = {}, LEADS[self.signal]
        for rival in (model.name for model in distinct(self.models) if model.name != self.leader):
            for session, own in scored.items():
                own.take(Observation(measure, _gap(session, rival, self.leader), rows=session.rows))
            measured = {session.id: own.measured[measure] for session, own in scored.items()}
            found[rival] = summarise(weighed(measured, self.arm), self.arm.unit)
        return dict(sorted(found.items(), key=lambda item: -np.nan_to_num(p_above(item[1], 0), nan=1)))

    def is_ahead_of(self, rival: str) -> bool:
        return p_above(self.leads[rival], 0) < ALPHA / 2

    def could_miss(self, rival: str) -> bool:
        """Whether the leader may owe its lead to having fewer parameters, on trials too few to show the rival's."""
        more = np.mean([one.fits[rival].layout.size - one.fits[self.leader].layout.size for one in self.fitted])
        if more <= 0 or self.leads[rival].low > more * (math.log(self.trials) + 1):
            return False
        return self._needed(rival, self.leader, is_usual=True) > self.trials

    @cached_property
    def not_ruled_out(self) -> list[str]:
        return [rival for rival in self.leads if not self.is_ahead_of(rival) or self.could_miss(rival)]

    def trials_needed(self, rival: str) -> float:
        """For each participant, to tell it from the leader whichever of the two is true."""
        return max(self._needed(rival, self.leader, is_usual=True), self._needed(self.leader, rival, is_usual=False))

    def _needed(self, true: str, other: str, *, is_usual: bool) -> float:
        participants = len({self.arm.unit[session.id] for session in self.fitted})
        return _divergence(self.design, self.signal, true, other, is_usual).trials_needed(participants)

    @cached_property
    def doubt(self) -> str:
        """Why the leader says nothing of the process, however far it leads."""
        if self._lacks_ratings_selectively():
            return "errors and right answers lack a rating unequally often"
        if misses([session.fits[self.leader] for session in self.fitted]):
            return f"even {self.leader} clearly misses how confidence goes with the level and with being right"
        return ""

    def _lacks_ratings_selectively(self) -> bool:
        correct = np.concatenate([floats(session.trials["correct"]) for session in self.fitted])
        is_rated = np.concatenate([session.rows for session in self.fitted])
        right, wrong = (share(int(is_rated[correct == value].sum()), int((correct == value).sum())) for value in (1, 0))
        gap = difference(right, wrong)
        return bool(gap.sign) and abs(gap.value) > _UNEQUAL

    @cached_property
    def survives_lapses(self) -> bool:
        """A few random answers would otherwise pass for noise in confidence."""
        lenient = Ranking(self.arm, self.task, self.design, self.signal, lapses=True)
        return lenient.leader == self.leader and all(map(lenient.is_ahead_of, lenient.leads))


def _gap(session: Session, rival: str, leader: str) -> Estimate:
    if isinstance(session.table, Note):
        return empty(session.table)
    by_trial = 2 * (session.fits[leader].of_trials - session.fits[rival].of_trials)
    return influence.from_influence(session.fits[rival].bic - session.fits[leader].bic, by_trial - by_trial.mean())


@kept
def _divergence(design: Design, signal: Signal, true: str, other: str, is_usual: bool) -> Divergence:
    """With the true model's own parameters as they were fitted, or at their usual values."""
    sessions = sessions_of(design, signal, models_in(design.plan), lapses=False)
    every = (one.fits[true] for one in sessions.values() if one.fits)
    ordered = sorted(every, key=lambda fit: (fit.table.trials, fit.log_likelihood))
    places = np.unique(((np.arange(_TYPICAL) + 0.5) / _TYPICAL * len(ordered)).astype(int))
    typical: Sequence[Fitted] = [ordered[place] for place in places]
    if is_usual:
        typical = fit_many(known_models()[true], [fit.table for fit in typical], held=True)
    return divergence(typical, known_models()[other])


@kept
def rankings(observed: Observations, arm: Arm) -> dict[tuple[str, Signal], Ranking]:
    """By task and kind of confidence."""
    found: dict[tuple[str, Signal], Ranking] = {}
    for task in arm.tasks if observed.data.plan.confidence_models else ():
        if design := observed.design((arm, task)):
            found |= {(task, signal): Ranking(arm, task, design, signal) for signal in signals_in(design)}
    return found
