"""The live cascade: how to run one that routing recommends, and what those that were run did."""

import json
import math

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Data
from yoked.analysis.data.frames import equals, floats, has
from yoked.analysis.data.stored_protocol import steps_of
from yoked.analysis.measures.results import UNIT, cell
from yoked.analysis.measures.routing_pairs import Match, attempted
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, as_row, rescaled
from yoked.analysis.stats.routing import ANY_COST
from yoked.analysis.wording import as_typed, listed
from yoked.core.errors import shell_line
from yoked.storage.folder import Info

USD_LABEL, USD_TRIALS = "US$ for 1,000 trials", 1000
_ROUTES = ("accepted", "retried", "escalated")
_SILENT_STEPS = ("fixation", "show", "cue")


def amount(cost: Estimate, trials: int) -> str:
    """The cost of so many trials, with three digits or more, and no exponent."""
    size = cost.value * trials
    decimals = min(max(2 - math.floor(math.log10(size)), 0), 9) if size > 0 else 0
    return cell(rescaled(cost, lambda value: value * trials), f".{decimals}f")


def without_excuse(estimate: Estimate) -> Estimate:
    """What is the same on every trial, as a cost may be, needs no note on why it has no interval."""
    return estimate if estimate.bounded else Estimate(estimate.value, n=estimate.n)


def section(data: Data) -> Section:
    """In the terms of the prediction, so that a trial with no valid answer counts as wrong."""
    out, shown, saved = (
        Section.asking("Live cascades", "What does it gain and cost to hand doubtful trials on?"),
        [],
        [],
    )
    for arm in data.arms:
        if (trials := attempted(arm.trials).dropna(subset="route")).empty:
            continue
        sample = arm.sample(trials)
        hits = {"accuracy": equals(trials["correct"], True)} | {name: equals(trials["route"], name) for name in _ROUTES}
        found = {name: without_excuse(sample.estimate(sample.mean(values), UNIT)) for name, values in hits.items()}
        shares, cost = [cell(estimate, ".1%") for estimate in found.values()], ""
        if np.isfinite(costs := floats(trials["cost_usd"])).all():
            found["cost_usd"] = without_excuse(sample.estimate(sample.mean(costs), ANY_COST))
            cost = amount(found["cost_usd"], USD_TRIALS)
        shown.append([arm.name, len(trials), *shares, cost])
        saved += [{**arm.head(), "arm": arm.name, "measure": name, **as_row(value)} for name, value in found.items()]
    if saved:
        out.show("With 95% intervals", ["arm", "trials", "accuracy", *_ROUTES, USD_LABEL], shown)
        out.tables["cascades"] = pd.DataFrame(saved)
    return out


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
