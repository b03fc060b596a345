"""The live cascade: how to run one that routing recommends, and what those that were run did."""

import json
import math

import numpy as np

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import equals, floats, has
from yoked.analysis.data.stored_protocol import steps_of
from yoked.analysis.inference.measure import UNIT, Measure
from yoked.analysis.inference.results import Found, Results
from yoked.analysis.inference.tables import cell
from yoked.analysis.inference.topic import Probing
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, rescaled
from yoked.analysis.stats.routing import ANY_COST
from yoked.analysis.topics.routing.matches import Match, attempted
from yoked.analysis.wording import as_typed, listed
from yoked.core.errors import shell_line
from yoked.storage.folder import Info

USD_LABEL, USD_TRIALS = "US$ for 1,000 trials", 1000
_CASE = "the routed trials"
_SHARES = [Measure(name, name, ".1%", UNIT) for name in ("accuracy", "accepted", "retried", "escalated")]
_COST = Measure("cost_usd", "US$ a trial", ".3g")
_SILENT_STEPS = ("fixation", "show", "cue")


def amount(cost: Estimate, trials: int) -> str:
    """The cost of so many trials, with three digits or more, and no exponent."""
    size = cost.value * trials
    decimals = min(max(2 - math.floor(math.log10(size)), 0), 9) if size > 0 else 0
    return cell(rescaled(cost, lambda value: value * trials), f".{decimals}f")


def without_excuse(estimate: Estimate) -> Estimate:
    """What is the same on every trial, as a cost may be, needs no note on why it has no interval."""
    return estimate if estimate.bounded else Estimate(estimate.value, n=estimate.n)


def routes(arm: Arm) -> Found:
    """In the terms of the prediction, so that a trial with no valid answer counts as wrong."""
    if (trials := attempted(arm.trials).dropna(subset="route")).empty:
        return
    sample = arm.sample(trials)
    hits = [equals(trials["correct"], True), *(equals(trials["route"], route.name) for route in _SHARES[1:])]
    for measure, values in zip(_SHARES, hits, strict=True):
        yield _CASE, measure, without_excuse(sample.estimate(sample.mean(values), UNIT))
    if np.isfinite(costs := floats(trials["cost_usd"])).all():
        yield _CASE, _COST, without_excuse(sample.estimate(sample.mean(costs), ANY_COST))


class Cascades(Probing):
    title = "Live cascades"
    question = "What does it gain and cost to hand doubtful trials on?"
    probes = (routes,)

    def describe(self, out: Section, results: Results) -> None:
        table, shown = results.probed(routes), []
        for arm in table.arms:
            shares = (cell(table.get(arm, _CASE, measure), measure.spec) for measure in _SHARES)
            cost = amount(price, USD_TRIALS) if (price := table.get(arm, _CASE, _COST)) else ""
            shown.append([arm.name, attempted(arm.trials)["route"].count(), *shares, cost])
        out.show("With 95% intervals", ["arm", "trials", *(measure.label for measure in _SHARES), USD_LABEL], shown)
        out.tables["cascades"] = table.frame().drop(columns="task")


def instruct(out: Section, data: Data, match: Match, signal: str, threshold: float) -> None:
    """Give the command that runs this pair live, and warn of what would make it differ from the prediction."""
    first = match.trials.iloc[0]
    cheap, strong = data.dataset.sessions.get(first["session"]), data.dataset.sessions.get(first["session_strong"])
    if cheap is None or strong is None or match.strong.human:
        return
    command = ["yoked", "run", str(data.dataset.folders[cheap.session]), "--participant", "cascade"]
    if adaptive := has(match.cheap.trials, "staircase"):
        command += ["--yoke", "OTHER_SESSION"]
    options = {"threshold": threshold, **_signal_options(match, signal), **_member("cheap", cheap)}
    for key, value in (options | _member("strong", strong)).items():
        command += ["--option", f"{key}={as_typed(value)}"]
    out.say("To run it live, with the folder of one of these sessions standing for the protocol:")
    out.say(shell_line(command))

    kinds = {cheap.participant.kind, strong.participant.kind}
    if adaptive:
        out.warn(
            "A staircase would move the level until the cascade is at its target accuracy. The prediction is for "
            "stimuli as hard as these, so yoke the cascade to another session like their source, or fix the level."
        )
    if match.cheap.protocol.get("history") != "trial" and "model" in kinds:
        out.warn(
            "These sessions kept a history. In a cascade it holds both members' answers, and a prompt cache serves the "
            "strong one less often, so accuracy and cost may differ from the prediction. `history: trial` avoids that."
        )
    if before := _asked_before_choice(match):
        out.warn(
            f"A cascade routes a trial's first question with options. If {listed(before)} asks one before the choice, "
            "the prediction does not hold."
        )
    twins = (cheap.seed, cheap.participant.id, cheap.visit) == (strong.seed, strong.participant.id, strong.visit)
    if twins and kinds == {"simulated"}:
        out.warn(
            "These two simulated observers have one seed and one id, so they share their noise. A cascade's members "
            "do not, and will do better than predicted. Give each its own --id."
        )


def _signal_options(match: Match, signal: str) -> dict[str, object]:
    """Verbal confidence is asked for as the protocol did, since the threshold was chosen on that."""
    if signal == "token":
        return {"signal": "token"}
    if not (scale := match.question()[0]):
        return {}
    question = scale.pop("question")
    options: dict[str, object] = {} if "{" in question else {"question": question}  # a cascade fills in nothing
    return options | {"scale": json.dumps(scale, ensure_ascii=False)}


def _member(role: str, info: Info) -> dict[str, object]:
    options, changed = info.participant.options, info.participant.settings.get("changed_options")
    keys = options if changed is None else str(changed).split()
    own = {f"{role}.{key}": options[key] for key in keys if options.get(key) is not None}
    return {role: info.participant.adapter, **own}


def _asked_before_choice(match: Match) -> list[str]:
    kinds = []
    for task in match.trials["task"].unique():
        for step in steps_of(match.cheap.protocol, task):
            if step.kind == "choice" and not step.prefix:
                break
            kinds.append(step.kind)
    return [kind for kind in dict.fromkeys(kinds) if kind not in _SILENT_STEPS]
