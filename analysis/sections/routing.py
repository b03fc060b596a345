"""Routing: can a cheap participant's confidence tell which trials to hand to a strong one?"""

import json
import math
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, Literal

import numpy as np
import pandas as pd

from yoked.analysis.arms import Arm, Data
from yoked.analysis.frames import equals, floats, has, rows
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section, counted, listed
from yoked.analysis.report.results import cell
from yoked.analysis.scores import Scores
from yoked.analysis.stats.estimates import Estimate, Floats
from yoked.analysis.stats.routing import Paired, Routing, route
from yoked.engine.scales import Scale
from yoked.stimuli.columns import number_text
from yoked.stimuli.errors import no_such

_KEYS = ["trial", "task", "stimulus_sha256"]
_COLUMNS = [*_KEYS, "session", "correct", "confidence_unit", "token_confidence", "cost_usd", "confidence_cost_usd"]
_SIGNALS = {"verbal": "confidence_unit", "token": "token_confidence"}
_MEASURES = ("accuracy", "cost", "escalated", "over_random", "new_accuracy", "new_cost", "new_escalated")
_SILENT_STEPS = ("fixation", "show", "cue")
_MOST_SHOWN = 4
_COST = (0.0, math.inf)
_Basis = Literal["usd", "stated", "share"]


@dataclass(frozen=True, eq=False)
class _Match:
    """Two arms on the same stimuli. In `trials`, the strong one's columns end in `_strong`."""

    cheap: Arm
    strong: Arm
    trials: pd.DataFrame
    basis: _Basis
    why: str
    """Why the cheap one counts as such."""

    @property
    def name(self) -> str:
        return f"From {self.cheap.name} to {self.strong.name}"

    @property
    def cost_label(self) -> str:
        return {"usd": "US$ for 1,000 trials", "stated": "stated cost of a trial", "share": "share escalated"}[
            self.basis
        ]

    @property
    def cost_factor(self) -> int:
        return 1000 if self.basis == "usd" else 1

    def cost(self, estimate: Estimate) -> str:
        return cell(estimate, ".0%") if self.basis == "share" else _amount(estimate, self.cost_factor)


def _amount(estimate: Estimate, factor: int) -> str:
    """With three digits or more, and no exponent."""
    size = estimate.value * factor
    decimals = min(max(2 - math.floor(math.log10(size)), 0), 9) if size > 0 else 0
    return cell(estimate.mapped(lambda x: x * factor), f".{decimals}f")


def section(scores: Scores) -> Section:
    return report(scores.data)


def report(data: Data) -> Section:
    out, idle, shown = Section("Routing"), list[str](), 0
    tables: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for match in _matches(data):
        part = Section("")
        if reason := _analyse(data, match, part, tables, shown + 1):
            idle.append(f"{match.name}, no routing is worked out: {reason}.")
            continue
        shown += 1
        out.findings += part.findings
        out.parts += part.parts * (shown <= _MOST_SHOWN)
    if shown > _MOST_SHOWN:
        out.say(f"The tables hold {counted(shown - _MOST_SHOWN, 'more pair')}.")
    for text in idle[:_MOST_SHOWN]:
        out.say(text)
    if len(idle) > _MOST_SHOWN:
        out.say(f"Nor is it for {counted(len(idle) - _MOST_SHOWN, 'more pair')}.")
    if shown:
        out.method(
            "The threshold is chosen on a random half of the stimuli, as the lowest that wins "
            f"{data.plan.routing_gain:.0%} of the strong one's advantage in accuracy (the plan's routing_gain). The "
            "table scores it on the other half. The curves use all trials, so their best point is too hopeful. "
            "A trial with no confidence is escalated, and one with no valid answer counts as wrong. An escalated trial "
            "pays for both answers. Cost is that of reaching an answer, without the protocol's later questions."
        )
        out.tables.update({name: pd.DataFrame(table) for name, table in tables.items()})
    _live(data, out)
    return out


def _live(data: Data, out: Section) -> None:
    """What the cascades that were run did, in the terms of the prediction."""
    shown, saved = [], []
    for arm in data.arms:
        trials = arm.trials[(arm.trials["route"].notna() & arm.trials["correct_response"].notna()).to_numpy(bool)]
        if trials.empty:
            continue
        sample = arm.sample(trials)
        hits = {"accuracy": equals(trials["correct"], True)}
        hits |= {name: equals(trials["route"], name) for name in ("accepted", "retried", "escalated")}
        found = {name: _plain(sample.estimate(sample.mean(values), (0, 1))) for name, values in hits.items()}
        cells = [cell(estimate, ".1%") for estimate in found.values()]
        if np.isfinite(costs := floats(trials["cost_usd"])).all():
            found["cost_usd"] = _plain(sample.estimate(sample.mean(costs), _COST))
        shown.append([arm.name, len(trials), *cells, _amount(found["cost_usd"], 1000) if "cost_usd" in found else ""])
        saved += [{**arm.head(), "arm": arm.name, "measure": name, **value.row()} for name, value in found.items()]
    header = ["arm", "trials", "accuracy", "accepted", "retried", "escalated", "US$ for 1,000 trials"]
    out.show("Live cascades, with 95% intervals", header, shown)
    if saved:
        out.tables["cascades"] = pd.DataFrame(saved)


def _matches(data: Data) -> Iterator[_Match]:
    wanted = data.plan.routing_cheap
    named = [arm for arm in data.arms if wanted and set(wanted) <= _names(arm)]
    if wanted and not named:
        known = sorted(set().union(*map(_names, data.arms)))
        stray = next((name for name in wanted if name not in known), " and ".join(wanted))
        raise data.planned.refusal(no_such("arm", stray, known), "routing_cheap")
    if not any(row["yoked_to"] for row in data.identity.values()):
        return
    sessions = {arm: _by_source(data, arm) for arm in data.arms if arm.traits["adapter"] != "cascade"}
    for one, other in combinations(sessions, 2):
        if (one.human and other.human) or (both := _joined(sessions[one], sessions[other])) is None:
            continue
        costs = floats(both["cost_usd"]), floats(both["cost_usd_strong"])
        priced = bool(np.isfinite(costs).all() and costs[0].sum() != costs[1].sum())
        if priced:
            swap, why = costs[0].sum() > costs[1].sum(), "its logged cost is lower"
        elif one.human or other.human:
            swap, why = one.human, "people take the escalated trials"
        elif (one in named) != (other in named):
            swap, why = other in named, "the plan says so"
        else:
            right = [equals(both[name], True).sum() for name in ("correct", "correct_strong")]
            swap, why = right[0] > right[1], "it is the less accurate (the plan's routing_cheap can say otherwise)"
        cheap, strong = (other, one) if swap else (one, other)
        trials = _joined(sessions[cheap], sessions[strong]) if swap else both
        assert trials is not None
        if any(has(trials, column) for column in _SIGNALS.values()):
            yield _Match(
                cheap, strong, trials, "usd" if priced else "stated" if data.plan.routing_costs else "share", why
            )


def _names(arm: Arm) -> set[str]:
    return {arm.name, *(arm.traits[key] for key in ("adapter", "condition", "protocol", "kind", "yoking"))} - {""}


def _by_source(data: Data, arm: Arm) -> dict[str, list[pd.DataFrame]]:
    """Each session's trials that have a right answer and were attempted, by the session that chose the stimuli."""
    found = defaultdict(list)
    usable = arm.trials["correct_response"].notna().to_numpy() & ~equals(arm.trials["status"], "opted_out")
    for id, trials in arm.trials[usable].groupby("session", sort=False):
        source = str(id)
        for _ in data.identity:
            if not (earlier := data.identity.get(source, {}).get("yoked_to")):
                break
            source = str(earlier)
        found[source].append(trials[_COLUMNS].dropna(subset=_KEYS))
    return found


def _joined(first: Mapping[str, list[pd.DataFrame]], second: Mapping[str, list[pd.DataFrame]]) -> pd.DataFrame | None:
    """Where one arm has more sessions of a source, the other's take turns."""
    parts = [
        own[index % len(own)].merge(theirs[index % len(theirs)], on=_KEYS, suffixes=("", "_strong"))
        for source, own in first.items()
        if (theirs := second.get(source))
        for index in range(max(len(own), len(theirs)))
    ]
    parts = [part for part in parts if len(part)]
    return pd.concat(parts, ignore_index=True) if parts else None


def _question(match: _Match) -> tuple[dict[str, Any] | None, str]:
    """The confidence question that every task asks, or why no one threshold would mean the same in all of them."""
    arm, asked = match.cheap, []
    for task in match.trials["task"].unique() if arm.protocol else ():
        step = next((step for kind, step in arm.steps(task) if kind == "confidence" and not step.get("name")), None)
        if step is None or arm.rated_choice(task):
            return None, f"the choice in {task} is not rated"
        if (ends := step.get("probability")) and ends[0] > ends[1]:
            return None, "its scale runs from sure to unsure"
        if "confidence" in json.dumps(arm.protocol.get("tasks", {}).get(task, {}).get("factors", {})):
            return None, "a factor changes the confidence question"
        asked.append({key: step[key] for key in ("question", *Scale.model_fields) if step.get(key) not in (None, {})})
    if any(question != asked[0] for question in asked):
        return None, "the tasks ask for confidence in different ways"
    return next(iter(asked), None), ""


def _paired(data: Data, match: _Match) -> tuple[Paired, Floats]:
    """And what the confidence question cost on each trial."""
    trials, count = match.trials, len(match.trials)
    if match.basis == "usd":
        costs = floats(trials["cost_usd"]), floats(trials["cost_usd_strong"])
        asking = np.nan_to_num(floats(trials["confidence_cost_usd"]))
    else:
        cheap, strong = data.plan.routing_costs or (0, 1)
        costs, asking = (np.full(count, cheap, float), np.full(count, strong, float)), np.zeros(count)
        asking[trials["correct"].notna().to_numpy()] = cheap
    arm, session = (match.strong, "session_strong") if match.strong.human else (match.cheap, "session")
    units, stimuli = trials[session].map(arm.unit).to_numpy(object), trials["stimulus_sha256"].to_numpy(object)
    if not arm.human and (pd.Series(units).groupby(stimuli).nunique() > 1).mean() > 0.1:
        units = np.zeros(count)  # a model repeats itself on a stimulus, so such sessions are not independent
    right = equals(trials["correct"], True).astype(float), equals(trials["correct_strong"], True).astype(float)
    return Paired.of(right, costs, units, stimuli, data.plan.bootstrap), asking


def _analyse(data: Data, match: _Match, out: Section, tables: dict[str, list[dict[str, Any]]], number: int) -> str:
    """Fill `out` and `tables`, or say why not."""
    plan, trials = data.plan, match.trials
    if (count := trials["stimulus_sha256"].nunique()) < 2 * plan.min_trials:
        return f"they share {counted(count, 'stimulus', 'stimuli')}, and it takes {2 * plan.min_trials}"
    pair, asking = _paired(data, match)
    advantage = pair.everything.estimate(pair.everything.mean(pair.strong - pair.cheap), (-1, 1))
    if not (advantage.sign > 0 or advantage.value == 1):
        return f"the second is not clearly more accurate ({advantage:+.1%})"
    question, unfit = _question(match)
    new = round(trials.groupby("session")["stimulus_sha256"].nunique().mean())
    signals = {
        name: (np.nan_to_num(floats(trials[column]), nan=-np.inf), asking * (name == "verbal"))
        for name, column in _SIGNALS.items()
        if has(trials, column) and not (unfit and name == "verbal")
    }
    if not signals:
        return unfit
    found = {name: route(pair, *signal, plan.routing_gain, new) for name, signal in signals.items()}

    def cost_where_chosen(name: str) -> float:
        confidence, paid = signals[name]
        return float(pair.outcome(confidence < found[name].threshold, paid)[1][~pair.held_out].mean())

    best = min((name for name in found if not found[name].note), key=cost_where_chosen, default=None)
    policies = {f"{name} confidence": result for name, result in found.items()} | _baselines(pair, plan.routing_gain)
    head = {"protocol": match.cheap.traits["protocol"] or None, "cheap": match.cheap.name, "strong": match.strong.name}
    head["cost_unit"] = match.basis
    for policy, result in policies.items():
        row = {**head, "policy": policy, "threshold": result.threshold, "recommended": policy == f"{best} confidence"}
        for measure in _MEASURES:
            if (estimate := getattr(result, measure)) or (result.note and measure == "accuracy"):
                tables["routing"].append({**row, "measure": measure, **estimate.noting(result.note).row()})
        if result.curve is not None:
            tables["routing_curves"] += [{**head, "policy": policy, **point} for point in rows(result.curve)]

    costs = {
        "usd": "Costs are the logged ones, and verbal confidence pays for its question.",
        "stated": "Costs are the plan's routing_costs, and verbal confidence pays for a second call.",
        "share": "Neither logged costs nor the plan's routing_costs part the two, so cost is the share escalated.",
    }
    unit = "stimuli" if not pair.scoring.by_unit else "people" if match.strong.human else "sessions"
    out.say(
        f"{match.name}, on {counted(len(trials), 'pair')} of trials of {listed(trials['task'].unique())}. The first is "
        f"the cheap one, since {match.why}. The second is more accurate by {advantage:.1%}. {costs[match.basis]} "
        f"Intervals resample {unit}."
        + f" Verbal confidence is left out, since {unfit}."
        * bool(unfit and has(trials, "confidence_unit"))
    )
    out.chart(f"routing-{number}", f"{match.name}, over all thresholds.", _panels(match, pair, found))
    out.show(
        f"On the {int(pair.held_out.sum()):,} held-out trials, with 95% intervals",
        ["policy", "threshold", "accuracy", match.cost_label, *["escalated"] * (match.basis != "share"), "over random"],
        (
            [
                policy,
                f"–\n{result.note}" if result.note else "" if math.isnan(result.threshold) else result.threshold,
                cell(result.accuracy or None, ".1%"),
                match.cost(result.cost) if result.cost else "",
                *[cell(result.escalated or None, ".0%")] * (match.basis != "share"),
                cell(result.over_random or None, "+.1%"),
            ]
            for policy, result in policies.items()
        ),
    )
    if best is None:
        out.findings.append(f"{match.name}: {next(iter(found.values())).note}.")
    else:
        _advise(data, match, out, best, found[best], policies["strong alone"], question)
    return ""


def _baselines(pair: Paired, gain: float) -> dict[str, Routing]:
    """Escalating the share `gain` at random wins that share of the advantage, and needs no confidence."""

    def scored(accuracy: Floats, cost: Floats, escalated: float) -> Routing:
        return Routing(math.nan, pair.scored(accuracy), _plain(pair.scored(cost, _COST)), Estimate(escalated))

    return {
        "random routing": scored(*pair.outcome(gain), gain),
        "cheap alone": scored(pair.cheap, pair.cheap_cost, 0.0),
        "strong alone": scored(pair.strong, pair.strong_cost, 1.0),
    }


def _plain(estimate: Estimate) -> Estimate:
    """A cost that is the same on every trial needs no excuse for having no interval."""
    return estimate if estimate.bounded else Estimate(estimate.value, n=estimate.n)


def _panels(match: _Match, pair: Paired, found: Mapping[str, Routing]) -> list[Panel]:
    risks, costs, factor = [], [], match.cost_factor
    for name, result in found.items():
        assert result.curve is not None
        curve, label, colour = result.curve, f"{name} confidence", list(_SIGNALS).index(name)
        style: Literal["joined", "line"] = "joined" if len(curve) < 12 else "line"
        risks.append(Series(label, colour, list(curve["coverage"]), list(curve["risk"]), style))
        costs.append(Series(label, colour, list(curve["cost"] * factor), list(curve["accuracy"]), style))
    cheap, strong = float(pair.cheap.mean()), float(pair.strong.mean())
    first, second = float(pair.cheap_cost.mean()) * factor, float(pair.strong_cost.mean()) * factor
    risks.append(Series("random routing", 2, [0, 1], [1 - cheap] * 2, "line"))
    costs.append(Series("random routing", 2, [first, first + second], [cheap, strong], "line"))
    costs.append(Series("each alone", 3, [first, second], [cheap, strong], "points"))
    return [
        Panel("Risk and coverage", "share of trials accepted", "errors among those", risks),
        Panel("Accuracy and cost", match.cost_label, "accuracy", costs),
    ]


def _advise(
    data: Data,
    match: _Match,
    out: Section,
    signal: str,
    best: Routing,
    strong: Routing,
    question: dict[str, Any] | None,
) -> None:
    how = ("did not clearly beat", "beat", "did worse than")[best.over_random.sign]
    out.findings.append(
        f"{match.name}: escalating below a {signal} confidence of {best.threshold} gave an accuracy of "
        f"{best.accuracy:.1%} with {best.escalated:.0%} of the trials escalated, and {how} random routing of as many "
        f"({best.over_random:+.1%})."
    )
    out.say(
        f"Accept at a {signal} confidence of {best.threshold} or more, on a scale from 0 to 1. One new session of "
        f"{best.new_accuracy.n:,} trials should then have an accuracy of {best.new_accuracy:.1%}, with the cost "
        f"({match.cost_label}) at {match.cost(best.new_cost).splitlines()[0]}. These two are 95% prediction intervals, "
        "which allow for the new session's own luck."
    )
    if best.cost.value >= strong.cost.value:
        out.warn(f"This costs no less than asking {match.strong.name} alone.")
    first = match.trials.iloc[0]
    cheap, other = (data.study.sessions.get(first[name]) for name in ("session", "session_strong"))
    if cheap is None or other is None or match.strong.human:
        return
    words = ["threshold=" + number_text(best.threshold)] + ["signal=token"] * (signal == "token")
    if signal == "verbal" and question:
        scale = {key: value for key, value in question.items() if key != "question"}
        words += [f"question={question['question']}"] * ("{" not in question["question"])  # a cascade fills in nothing
        words += [f"scale={json.dumps(scale, ensure_ascii=False)}"]
    for role, info in (("cheap", cheap), ("strong", other)):
        words += [f"{role}={info.participant.adapter}"]
        options, changed = info.participant.options, info.participant.settings.get("changed_options")
        keys = options if changed is None else str(changed).split()
        words += [f"{role}.{key}={_text(options[key])}" for key in keys if options.get(key) is not None]
    adaptive = has(match.cheap.trials, "staircase")
    command = ["yoked", "run", f"sessions/{cheap.session}", "--participant", "cascade"]
    command += ["--yoke", "OTHER_SESSION"] * adaptive + [part for word in words for part in ("--option", word)]
    out.say("To run it live, with the folder of one of these sessions standing for the protocol:")
    out.say(shlex.join(command))
    if adaptive:
        out.warn(
            "A staircase would move the level until the cascade is at its target accuracy. The prediction is for "
            "stimuli as hard as these, so yoke the cascade to another session like their source, or fix the level."
        )
    if match.cheap.protocol.get("history") != "trial" and "model" in (cheap.participant.kind, other.participant.kind):
        out.warn(
            "These sessions kept a history. In a cascade it holds both members' answers, and a prompt cache serves the "
            "strong one less often, so accuracy and cost may differ from the prediction. `history: trial` avoids that."
        )
    before = [kind for task in match.trials["task"].unique() for kind in _before_choice(match.cheap, task)]
    if before:
        out.warn(
            f"A cascade routes a trial's first question with options. If {listed(dict.fromkeys(before))} asks one "
            "before the choice, the prediction does not hold."
        )
    twins = (cheap.seed, cheap.participant.id, cheap.visit) == (other.seed, other.participant.id, other.visit)
    if twins and cheap.participant.kind == other.participant.kind == "simulated":
        out.warn(
            "These two simulated observers have one seed and one id, so they share their noise. A cascade's members "
            "do not, and will do better than predicted. Give each its own --id."
        )


def _before_choice(arm: Arm, task: str) -> Iterator[str]:
    for kind, step in arm.steps(task):
        if kind == "choice" and not step.get("name"):
            return
        if kind not in _SILENT_STEPS:
            yield kind


def _text(value: object) -> str:
    return value if isinstance(value, str) else number_text(value) if isinstance(value, float) else json.dumps(value)
