"""Routing: can a cheap participant's confidence tell which trials to hand to a strong one?"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import floats, has, rows
from yoked.analysis.data.keeping import kept
from yoked.analysis.inference.measure import SIGNED, Measure, Observation
from yoked.analysis.inference.observations import Observations
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.tables import cell
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Place, Section
from yoked.analysis.stats.estimates import Estimate, Floats, as_row
from yoked.analysis.stats.routing import ANY_COST, Paired, Routing, route
from yoked.analysis.topics.routing import cascade
from yoked.analysis.topics.routing.matches import SIGNALS, Match, matches
from yoked.analysis.wording import counted, listed
from yoked.engine.steps.base import Row

_MEASURES = ("accuracy", "cost", "escalated", "over_random", "new_accuracy", "new_cost", "new_escalated")
OVER_RANDOM = Measure("over_random", "accuracy over that of random routing", "+.1%", SIGNED, 0, is_compared=False)
_MOST_SHOWN = 4
_EXPLORATORY = "This is exploratory, and another seed in the plan would choose the threshold on other trials."
_COST_LABELS = {"usd": cascade.USD_LABEL, "stated": "stated cost of a trial", "share": "share escalated"}
_COST_SOURCES = {
    "usd": "Costs are the logged ones, and verbal confidence pays for its question.",
    "stated": "Costs are those in the plan, and verbal confidence pays for a second call.",
    "share": "Neither the log nor the plan gives costs that part the two, so cost is the share escalated.",
}


@dataclass(frozen=True, eq=False)
class _Result:
    match: Match
    pair: Paired
    advantage: Estimate
    """The strong one's, in accuracy."""
    signals: Mapping[str, Routing]
    baselines: Mapping[str, Routing]
    best: str | None
    """The signal that was cheaper where the thresholds were chosen."""

    @property
    def recommended(self) -> str | None:
        """That signal, if on the other half its interval lay above random routing."""
        return self.best if self.best and self.signals[self.best].over_random.sign > 0 else None

    @property
    def policies(self) -> dict[str, Routing]:
        return {**{f"{name} confidence": found for name, found in self.signals.items()}, **self.baselines}


@kept
def _results(data: Data) -> list[tuple[Match, _Result | str]]:
    return [(match, _analyse(match)) for match in matches(data)]


@kept
def _is_asked(data: Data) -> bool:
    return data.plan.routing.asked or any(has(arm.trials, "route") for arm in data.arms)


class Thresholds(Topic):
    """Always exploratory, since the data choose the pair and the threshold, and the plan's seed the halves."""

    title = "Routing"
    place = Place.OPEN
    unit = "arm"

    def pooled(self, observed: Observations, arm: Arm) -> Iterator[Observation]:
        for match, result in _results(observed.data) if _is_asked(observed.data) else ():
            for name, found in result.signals.items() if isinstance(result, _Result) and match.cheap is arm else ():
                yield Observation(OVER_RANDOM, found.over_random, case=f"{name} confidence, to {match.strong.name}")

    def is_shown(self, results: Results) -> bool:
        return _is_asked(results.data)

    def describe(self, out: Section, results: Results) -> None:
        routed = [result for _, result in _results(results.data) if isinstance(result, _Result)]
        _report(out, results.data, routed)
        if routed:
            out.tables["routing"] = pd.DataFrame(row for result in routed for row in _policy_rows(result))
            out.tables["routing_curves"] = pd.DataFrame(row for result in routed for row in _curve_rows(result))


def _report(out: Section, data: Data, results: list[_Result]) -> None:
    results = sorted(results, key=lambda result: not result.recommended)
    out.findings += (_finding(data, result) for result in results)
    for number, result in enumerate(results[:_MOST_SHOWN], 1):
        _show(out, result, number)
        if result.recommended:
            _advise(out, data, result, result.recommended)
        else:
            out.say(_finding(data, result))
    if len(results) > _MOST_SHOWN:
        out.say(f"The tables hold {counted(len(results) - _MOST_SHOWN, 'more pair')}.")
    idle = [f"{m.name}, no routing is worked out: {why}." for m, why in _results(data) if isinstance(why, str)]
    if len(idle) == 1:
        out.say(idle[0])
    elif idle:
        out.show("Pairs with no routing", ["why"], ([text] for text in idle), fold_over=0)
    elif not results:
        out.say("Routing takes two arms that were yoked to the same stimuli, of which the cheap one gave confidence.")
    if results:
        out.method(
            "The threshold is chosen on a random half of the stimuli, as the lowest that wins "
            f"{data.plan.routing.gain:.0%} of the strong one's advantage in accuracy. The "
            "table scores it on the other half. The curves use all trials, so their best point is too hopeful. A "
            "trial with no confidence is escalated, and one with no valid answer counts as wrong. An escalated trial "
            "pays for both answers. Cost is that of reaching an answer, without the protocol's later questions."
        )


def _analyse(match: Match) -> _Result | str:
    """The result, or why there is none."""
    plan, trials = match.cheap.plan, match.trials
    if (count := trials["stimulus_sha256"].nunique()) < 2 * plan.min_trials:
        return f"they share {counted(count, 'stimulus', 'stimuli')}, and it takes {2 * plan.min_trials}"
    pair, asking = match.paired()
    advantage = pair.everything.estimate(pair.everything.mean(pair.strong - pair.cheap), SIGNED)
    if advantage.sign < 1:
        return f"the second's advantage in accuracy is {advantage:+.1%}, and it takes an interval above 0"
    unfit = match.question()[1]
    new_trials = round(trials.groupby("session")["stimulus_sha256"].nunique().mean())
    signals, costs = {}, {}
    for name, column in SIGNALS.items():
        if not has(trials, column) or (unfit and name == "verbal"):
            continue
        confidence = np.nan_to_num(floats(trials[column]), nan=-np.inf)
        paid = asking if name == "verbal" else 0.0
        signals[name] = found = route(pair, confidence, paid, plan.routing.gain, new_trials)
        if not found.note:
            costs[name] = pair.outcome(confidence < found.threshold, paid)[1][~pair.held_out].mean()
    if not signals:
        return unfit
    best = min(costs, key=costs.__getitem__, default=None)
    return _Result(match, pair, advantage, signals, _baselines(pair, plan.routing.gain), best)


def _baselines(pair: Paired, gain: float) -> dict[str, Routing]:
    """Escalating the share `gain` at random wins that share of the advantage, and needs no confidence."""

    def scored(accuracy: Floats, cost: Floats, escalated: float) -> Routing:
        price = cascade.without_excuse(pair.scored(cost, ANY_COST))
        return Routing(math.nan, pair.scored(accuracy), price, Estimate(escalated, n=price.n))

    return {
        "random routing": scored(*pair.outcome(gain), gain),
        "cheap alone": scored(pair.cheap, pair.cheap_cost, 0.0),
        "strong alone": scored(pair.strong, pair.strong_cost, 1.0),
    }


def _head(match: Match, policy: str) -> Row:
    arms: Row = {"protocol": match.cheap.head()["protocol"], "cheap": match.cheap.name, "strong": match.strong.name}
    return {**arms, "cost_unit": match.cost_unit, "policy": policy}


def _policy_rows(result: _Result) -> Iterator[Row]:
    for policy, found in result.policies.items():
        head = _head(result.match, policy)
        head |= {"threshold": found.threshold, "recommended": policy == f"{result.recommended} confidence"}
        for measure in _MEASURES:
            if (estimate := getattr(found, measure)) or (found.note and measure == "accuracy"):
                yield {**head, "measure": measure, **as_row(estimate)}


def _curve_rows(result: _Result) -> Iterator[Row]:
    for policy, found in result.policies.items():
        if found.curve is not None:
            yield from (_head(result.match, policy) | point for point in rows(found.curve))


def _threshold(data: Data, match: Match, signal: str, threshold: float) -> str:
    """On the scale that the participant saw, as its lowest point that is accepted."""
    routed = match.cheap.trials["task"].isin(match.trials["task"])
    if signal != "verbal" or not (scale := data.shared_scale([match.cheap.trials[routed]])):
        return f"{threshold} on a scale from 0 to 1"
    point = next((point for point in scale.points if scale.unit(point) >= threshold), scale.max)
    return f"{point:g} on the scale from {scale.min:g} to {scale.max:g} ({threshold} from 0 to 1)"


def _finding(data: Data, result: _Result) -> str:
    if result.best is None:
        return f"{result.match.name}: {next(iter(result.signals.values())).note}."
    best, match = result.signals[result.best], result.match
    if not result.recommended:
        return (
            f"{match.name}: routing by {result.best} confidence gained {best.over_random:+.1%} over random routing, so "
            f"no threshold is recommended. {_EXPLORATORY}"
        )
    return (
        f"{match.name}: escalating below a {result.best} confidence of "
        f"{_threshold(data, match, result.best, best.threshold)} gave an accuracy of {best.accuracy:.1%} with "
        f"{best.escalated:.0%} of the trials escalated, {best.over_random:+.1%} over random routing of as many. "
        + _EXPLORATORY
    )


def _trials_priced(match: Match) -> int:
    return cascade.USD_TRIALS if match.cost_unit == "usd" else 1


def _cost(match: Match, cost: Estimate) -> str:
    return cell(cost, ".0%") if match.cost_unit == "share" else cascade.amount(cost, _trials_priced(match))


def _show(out: Section, result: _Result, number: int) -> None:
    match, pair, trials = result.match, result.pair, result.match.trials
    resampled = "people" if match.strong.human else "sessions"
    blank = int(trials[["correct", "correct_strong"]].isna().to_numpy().sum())
    wrong = f", counting {counted(blank, 'missing answer')} as wrong, unlike the contrasts" if blank else ""
    text = (
        f"{match.name}, on {counted(len(trials), 'pair')} of trials of {listed(trials['task'].unique())}. The first is "
        f"the cheap one, since {match.why}. The second is more accurate by {result.advantage:.1%}{wrong}. "
        f"{_COST_SOURCES[match.cost_unit]} Intervals resample {resampled if pair.scoring.by_unit else 'stimuli'}."
    )
    if (unfit := match.question()[1]) and has(trials, SIGNALS["verbal"]):
        text += f" Verbal confidence is left out, since {unfit}."
    out.say(text)
    out.chart(f"routing-{number}", f"{match.name}, over all thresholds.", _panels(result))
    shown = []
    for policy, found in result.policies.items():
        threshold = "" if math.isnan(found.threshold) else found.threshold
        row = {
            "policy": policy,
            "threshold (0–1)": f"–\n{found.note}" if found.note else threshold,
            "accuracy": cell(found.accuracy or None, ".1%"),
            _COST_LABELS[match.cost_unit]: _cost(match, found.cost) if found.cost else "",
            _COST_LABELS["share"]: cell(found.escalated or None, ".0%"),  # one column, where that is the cost
            "over random": cell(found.over_random or None, "+.1%"),
        }
        shown.append(list(row.values()))
    out.show(f"On the {int(pair.held_out.sum()):,} held-out trials, with 95% intervals", list(row), shown)


def _panels(result: _Result) -> list[Panel]:
    risks, costs, pair, factor = [], [], result.pair, _trials_priced(result.match)
    for name, found in result.signals.items():
        assert found.curve is not None
        curve, label, colour = found.curve, f"{name} confidence", list(SIGNALS).index(name)
        style: Literal["joined", "line"] = "joined" if len(curve) < 12 else "line"
        risks.append(Series(label, colour, list(curve["coverage"]), list(curve["risk"]), style))
        costs.append(Series(label, colour, list(curve["cost"] * factor), list(curve["accuracy"]), style))
    cheap, strong = float(pair.cheap.mean()), float(pair.strong.mean())
    first, second = float(pair.cheap_cost.mean()) * factor, float(pair.strong_cost.mean()) * factor
    risks.append(Series("random routing", 2, [0, 1], [1 - cheap, 1 - cheap], "line"))
    costs.append(Series("random routing", 2, [first, first + second], [cheap, strong], "line"))
    costs.append(Series("each alone", 3, [first, second], [cheap, strong], "points"))
    return [
        Panel("Risk and coverage", "share of trials accepted", "errors among those", risks),
        Panel("Accuracy and cost", _COST_LABELS[result.match.cost_unit], "accuracy", costs),
    ]


def _advise(out: Section, data: Data, result: _Result, signal: str) -> None:
    match, best = result.match, result.signals[signal]
    out.say(
        f"Accept at or above a {signal} confidence of {_threshold(data, match, signal, best.threshold)}. "
        "One new session of "
        f"{best.new_accuracy.n:,} trials should then have an accuracy of {best.new_accuracy:.1%}, with the cost "
        f"({_COST_LABELS[match.cost_unit]}) at {_cost(match, best.new_cost).splitlines()[0]}. These two are 95% "
        "prediction intervals, which allow for the new session's own luck."
    )
    if best.cost.value >= result.baselines["strong alone"].cost.value:
        out.warn(f"This costs no less than asking {match.strong.name} alone.")
    cascade.instruct(out, data, match, signal, best.threshold)
