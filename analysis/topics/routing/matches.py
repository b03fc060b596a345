"""Finds the pairs of arms that saw the same stimuli, tells the cheap one from the strong one, and prices trials."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import equals, floats, has, slope_along
from yoked.analysis.data.stored_protocol import tasks_of, unnamed_step
from yoked.analysis.stats.estimates import Floats
from yoked.analysis.stats.routing import Paired
from yoked.engine.scales import Scale

SIGNALS = {"verbal": "confidence_unit", "token": "token_confidence"}
CostUnit = Literal["usd", "stated", "share"]
_SAME_TRIAL = ["trial", "task", "stimulus_sha256"]
_COLUMNS = [*_SAME_TRIAL, "session", "correct", *SIGNALS.values(), "cost_usd", "confidence_cost_usd"]
_Places = Mapping[tuple[object, ...], int]
"""Where each trial of one session stands in a table, by the values that it shares with its yoked trials."""


@dataclass(frozen=True, eq=False)
class _Side:
    trials: pd.DataFrame
    sessions: Mapping[str, list[_Places]]
    """By the session that chose their stimuli."""


@dataclass(frozen=True, eq=False)
class Match:
    """Two arms on the same stimuli. In `trials`, the strong one's columns end in `_strong`."""

    cheap: Arm
    strong: Arm
    trials: pd.DataFrame
    cost_unit: CostUnit
    why: str
    """Why the cheap one counts as such."""

    @property
    def name(self) -> str:
        return f"From {self.cheap.name} to {self.strong.name}"

    def question(self) -> tuple[dict[str, Any] | None, str]:
        """The confidence question that every task asks, or why no one threshold would mean the same in all of them."""
        protocol, asked = self.cheap.protocol, []
        for task in self.trials["task"].unique():
            own = self.cheap.trials[equals(self.cheap.trials["task"], task)]
            if slope_along(floats(own["confidence_unit"]), floats(own["confidence_p"])) < 0:
                return None, "its scale runs from sure to unsure"
        for task in self.trials["task"].unique() if protocol else ():
            step = unnamed_step(protocol, task, "confidence")
            if step is None or self.cheap.rated_choice(task):
                return None, f"the choice in {task} is not rated"
            if "confidence" in json.dumps(tasks_of(protocol)[task].get("factors", {})):
                return None, "a factor changes the confidence question"
            keys = ("question", *Scale.model_fields)
            asked.append({key: step[key] for key in keys if step.get(key) not in (None, {})})
        if any(question != asked[0] for question in asked):
            return None, "the tasks ask for confidence in different ways"
        return next(iter(asked), None), ""

    def paired(self) -> tuple[Paired, Floats]:
        """The outcomes and costs, and what the confidence question cost on each trial."""
        trials, count, plan = self.trials, len(self.trials), self.cheap.plan
        if self.cost_unit == "usd":
            costs = floats(trials["cost_usd"]), floats(trials["cost_usd_strong"])
            asking = np.nan_to_num(floats(trials["confidence_cost_usd"]))
        else:
            cheap, strong = plan.routing.cheap_cost or 0.0, plan.routing.strong_cost or 1.0
            costs = np.full(count, cheap), np.full(count, strong)
            asking = np.where(trials["correct"].notna(), cheap, 0.0)
        arm, session = (self.strong, "session_strong") if self.strong.human else (self.cheap, "session")
        units, stimuli = trials[session].map(arm.unit).to_numpy(object), trials["stimulus_sha256"].to_numpy(object)
        right = equals(trials["correct"], True).astype(float), equals(trials["correct_strong"], True).astype(float)
        return Paired.of(right, costs, units, stimuli, plan.seed), asking


def attempted(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that routing is about: those that have a right answer, and were not passed."""
    return trials[trials["correct_response"].notna().to_numpy() & ~equals(trials["status"], "opted_out")]


def matches(data: Data) -> Iterator[Match]:
    plan = data.plan.routing
    named = data.arms_named(plan.cheap, "routing", "cheap") if plan.cheap else []
    if not data.dataset.sources:
        return
    sides = {arm: _side(data, arm) for arm in data.arms if arm.traits["adapter"] != "cascade"}
    for one, other in combinations(sides, 2):
        if (one.human and other.human) or not (places := _shared(sides[one], sides[other])):
            continue
        both = [(sides[arm].trials, own) for arm, own in zip((one, other), places, strict=True)]
        costs = [floats(trials["cost_usd"])[own] for trials, own in both]
        priced = bool(np.isfinite(costs).all() and costs[0].sum() != costs[1].sum())
        if one.human or other.human:
            swap, why = one.human, "people take the escalated trials"
        elif (one in named) != (other in named):
            swap, why = other in named, "the plan says so"
        elif priced:
            swap, why = costs[0].sum() > costs[1].sum(), "its logged cost is lower"
        else:
            right = [equals(trials["correct"], True)[own].sum() for trials, own in both]
            swap = right[0] > right[1]
            why = "it is the less accurate (the plan's routing.cheap can say otherwise)"
        cheap, strong = (other, one) if swap else (one, other)
        trials = _joined(sides[cheap], sides[strong], _shared(sides[cheap], sides[strong]) if swap else places)
        if any(has(trials, column) for column in SIGNALS.values()):
            cost_unit: CostUnit = "stated" if plan.strong_cost else "usd" if priced else "share"
            yield Match(cheap, strong, trials, cost_unit, why)


def _side(data: Data, arm: Arm) -> _Side:
    trials = attempted(arm.trials)[_COLUMNS].dropna(subset=_SAME_TRIAL)
    places: dict[str, dict[tuple[object, ...], int]] = defaultdict(dict)
    for place, (id, *shared) in enumerate(trials[["session", *_SAME_TRIAL]].to_numpy(object)):
        places[id][tuple(shared)] = place
    sessions: dict[str, list[_Places]] = defaultdict(list)
    for id, own in places.items():
        sessions[data.dataset.first_source(id)].append(own)
    return _Side(trials, sessions)


def _shared(first: _Side, second: _Side) -> list[list[int]]:
    """Each side's places of the trials that both had. If one has more sessions of a source, the other's recur."""
    pairs: list[tuple[int, int]] = []
    for source, ours in first.sessions.items():
        theirs = second.sessions.get(source, [])
        for index in range(max(len(ours), len(theirs)) if theirs else 0):
            own, other = ours[index % len(ours)], theirs[index % len(theirs)]
            pairs += ((place, other[trial]) for trial, place in own.items() if trial in other)
    return [list(places) for places in zip(*pairs, strict=True)]


def _joined(cheap: _Side, strong: _Side, places: list[list[int]]) -> pd.DataFrame:
    own, theirs = places
    beside = strong.trials[["session", "correct", "cost_usd"]].take(theirs).add_suffix("_strong")
    return pd.concat([cheap.trials.take(own).reset_index(drop=True), beside.reset_index(drop=True)], axis=1)
