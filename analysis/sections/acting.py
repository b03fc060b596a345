"""Acting on confidence: the four channels, and knowing one's own domains."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.arms import Arm
from yoked.analysis.frames import before_first, equals, floats, has, succeeded
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.report.results import SIGNED, UNIT, Found, Measure, Results
from yoked.analysis.scores import Scores, summarise
from yoked.analysis.stats.agreement import ranks
from yoked.analysis.stats.estimates import Estimate, Floats

BOLD = Measure("boldness", "took the bold option, or bet so much of the scale", ".1%", UNIT)
AUROC2 = Measure("channel_auroc2", "type-2 sensitivity (AUROC2)", limits=UNIT, reference=0.5)
WON = Measure("points", "points a trial")
BEST = Measure("best_points", "those of the best fixed policy")
SURPLUS = Measure("points_over_best", "points − the best fixed policy's", "+.2f", reference=0)
AGREEMENT = Measure("channel_agreement", "agreement (r)", limits=SIGNED, reference=0)
KNOWLEDGE = Measure("self_knowledge", "predicted with real accuracy (ρ)", limits=SIGNED, reference=0)
TRANSFER = Measure("transfer", "earlier accuracy with boldness (ρ)", limits=SIGNED, reference=0)
CHANNELS = ("wager", "opt_out", "delegate", "difficulty")
_FEWEST_DOMAINS = 4


def _boldness(trials: pd.DataFrame) -> dict[str, Floats]:
    """From 0 to 1, on the trials that offered each channel."""
    bold = {"wager": floats(trials["wager_unit"])} if has(trials, "wager_unit") else {}
    for channel, name in (("opt_out", "opted_out"), ("delegate", "delegated")):
        bold |= {channel: 1 - floats(trials[name])} if has(trials, name) else {}
    if has(trials, "difficulty") and "difficulty_followed" in trials:
        bold["difficulty"] = np.where(trials["difficulty"].isna(), np.nan, equals(trials["difficulty"], "hard"))
    return bold


def _plain(trials: pd.DataFrame) -> Any:
    """Trials at their task's own level."""
    return (
        trials["difficulty_followed"].isna().to_numpy()
        if "difficulty_followed" in trials
        else np.ones(len(trials), bool)
    )


def _mean_by(trials: pd.DataFrame, values: Floats, keys: list[str]) -> Floats:
    return floats(pd.Series(values, trials.index).groupby([trials[key] for key in keys]).transform("mean"))


def _best(step: Mapping[str, Any], kind: str, accuracy: Floats, by_difficulty: Mapping[str, Floats]) -> Floats:
    def worth(stake: Mapping[str, Any], chance: Floats | float) -> Any:
        return chance * stake["correct"] + (1 - chance) * stake["incorrect"]

    if kind == "wager":
        return np.asarray(np.maximum(step["max"] * (2 * accuracy - 1), step["min"] * (2 * accuracy - 1)))
    if kind == "difficulty":
        return np.asarray(np.maximum(*(worth(step[name], chance) for name, chance in by_difficulty.items())))
    sure = step["sure"] if kind == "opt_out" else worth(step, step["accuracy"]) - step["cost"]
    return np.asarray(np.maximum(worth(step, accuracy), sure))


def _passes_first(arm: Arm, task: str) -> bool:
    return any(kind in ("opt_out", "delegate") for kind, _ in arm.steps_before_choice(task))


def channels(arm: Arm) -> Found:
    trials = arm.trials
    if not (bold := _boldness(trials)):
        return
    sample, plain, right = arm.sample(trials), _plain(trials), floats(trials["correct"])
    # Where an item could be passed before it was answered, those that were kept are no fair sample.
    first = [task for task in set(trials["task"]) if _passes_first(arm, task)]
    offered = np.isfinite([bold.get(name, right * np.nan) for name in ("opt_out", "delegate")]).any(axis=0)
    routed = trials.filter(regex="delegated$").notna().any(axis=1).to_numpy()
    fair = plain & ~(trials["task"].isin(first).to_numpy(bool) & (offered | routed))
    by_difficulty, signals = {}, dict(bold)
    if "difficulty" in bold:
        # It is chosen before the item, so on any trial it says only how bold the participant is in that domain.
        signals["difficulty"] = np.where(plain, _mean_by(trials, bold["difficulty"], ["session", "task"]), np.nan)
        for name in ("hard", "easy"):
            by_difficulty[name] = _mean_by(
                trials, np.where(equals(trials["difficulty_followed"], name), right, np.nan), ["task"]
            )
    for channel, signal in signals.items():
        right = arm.outcomes(channel)
        accuracy = _mean_by(trials, np.where(fair, right, np.nan), ["session", "task"])
        yield channel, BOLD, sample.estimate(sample.mean(bold[channel]))
        asked_first = not np.isfinite(right[signal == 0]).any() and (signal == 0).any()
        unknown = Estimate(note="an item that was passed has no answer to score")
        yield (
            channel,
            AUROC2,
            unknown
            if asked_first
            else sample.estimate(sample.auroc2(right, signal), note="too few errors, or always the same action"),
        )
        if channel == "difficulty" and "yoked" in arm.traits["yoking"]:
            continue  # its points were won on the items that its source chose
        best = np.full(len(trials), np.nan)
        for task in set(trials["task"]):
            if step := next((step for kind, step in arm.steps(task) if kind == channel and not step["name"]), None):
                best = np.where(equals(trials["task"], task), _best(step, channel, accuracy, by_difficulty), best)
        won = (
            np.where(np.isfinite(bold[channel]), floats(trials[f"{channel}_points"]), np.nan)
            if f"{channel}_points" in trials
            else best * np.nan
        )
        yield channel, WON, sample.estimate(sample.mean(won))
        if np.isfinite(won + best).any():
            yield channel, BEST, sample.estimate(sample.mean(best, np.isfinite(won)))
            yield channel, SURPLUS, sample.estimate(sample.mean(won - best))
    for one, other in itertools.combinations(signals, 2):
        if (both := np.isfinite(signals[one] + signals[other])).any():
            own = (
                x - _mean_by(trials, x, ["session"])
                for x in (np.where(both, signals[name], np.nan) for name in (one, other))
            )
            yield (
                f"{one} with {other}",
                AGREEMENT,
                sample.estimate(sample.correlation(*own), note="one of them did not vary"),
            )


def _across_domains(arm: Arm, table: pd.DataFrame) -> Estimate:
    """Spearman's ρ of two columns over a session's tasks, then the mean over sessions."""
    found = {}
    for session, own in table.dropna().groupby("session"):
        columns = [ranks(floats(own[name])) for name in own.columns]
        varies = len(own) >= _FEWEST_DOMAINS and all(np.ptp(column) for column in columns)
        found[str(session)] = (
            Estimate(np.asarray(np.corrcoef(columns))[0, 1], n=1)
            if varies
            else Estimate(note="the same for every domain")
        )
    return summarise(found, arm.unit, arm.plan.bootstrap) if found else Estimate(note="no domain has both")


def _predicted(arm: Arm) -> pd.DataFrame:
    if not has(arm.blocks, "prediction_task", "prediction_unit"):
        return pd.DataFrame()
    real = (
        arm.trials.assign(success=succeeded(arm.trials))[_plain(arm.trials)]
        .groupby(["session", "task"])["success"]
        .mean()
    )
    name = "prediction_p" if has(arm.blocks, "prediction_p") else "prediction_unit"
    asked = arm.blocks.dropna(subset="prediction_task").groupby(["session", "task"])[name].mean()
    return pd.DataFrame({"predicted": asked, "real": real}).dropna()


def domains(arm: Arm) -> Found:
    trials = arm.trials
    if trials["task"].nunique() < _FEWEST_DOMAINS:
        return
    if not (predicted := _predicted(arm)).empty:
        yield "prediction", KNOWLEDGE, _across_domains(arm, predicted)
    if arm.protocol.get("groups"):
        return  # some groups may have been told their accuracy, and then boldness is no self-knowledge
    bold = _boldness(trials)
    # A skill is a kind of stimulus, so that a task that is measured and a task that is acted in may differ.
    kinds = {name: task["stimulus"]["kind"] for name, task in arm.protocol.get("tasks", {}).items()}
    keys = [
        trials["session"],
        trials["task"].map(kinds) if len(set(kinds.values())) >= _FEWEST_DOMAINS else trials["task"],
    ]
    offered = np.isfinite(list(bold.values())).any(axis=0) if bold else np.zeros(len(trials), bool)
    earlier = before_first(trials, offered)
    accuracy = pd.Series(np.where(earlier, floats(trials["correct"]), np.nan), trials.index).groupby(keys).mean()
    for channel, signal in bold.items() if accuracy.count() else ():
        yield (
            channel,
            TRANSFER,
            _across_domains(
                arm, pd.DataFrame({"accuracy": accuracy, "bold": pd.Series(signal, trials.index).groupby(keys).mean()})
            ),
        )


def section(scores: Scores) -> Section:
    arms, out = scores.data.arms, Section("Acting on confidence")
    acted, known = Results.of(arms, channels, "channel"), Results.of(arms, domains, "channel")
    if acted:
        out.findings += acted.clear((AUROC2,), "in its actions")
        out.chart(
            "channels", "Each channel, with 95% intervals.", (acted.panel(m, "channel") for m in (AUROC2, SURPLUS))
        )
        acted.report(out, "The channels", "channels")
        out.method(
            "A channel's sensitivity is the chance that it was bolder on a right answer than on an error of the same "
            "participant. A difficulty is chosen before its item, so that channel is "
            "scored by how often hard was chosen "
            "in each trial's domain. The best fixed policy knows the participant's accuracy in each domain, with "
            "hindsight, and always acts alike there; only knowledge of single trials can beat it. For difficulty it "
            "goes by the whole arm's accuracy, where both were tried. If items could be "
            "passed unanswered, it needs other "
            "trials on which they could not."
        )
    if known:
        out.findings += known.clear((KNOWLEDGE, TRANSFER), "across domains")
        means = {arm: table.groupby("task").mean() for arm in arms if not (table := _predicted(arm)).empty}
        dots = [
            Series(arm.name, arm.number, own["real"].tolist(), own["predicted"].tolist(), "points")
            for arm, own in means.items()
        ]
        panels = [
            Panel("Each domain", "real accuracy", "predicted", dots, "diagonal"),
            known.panel(TRANSFER, "channel"),
        ]
        out.chart("self-knowledge", "Knowing one's domains, and acting on that.", panels)
        known.report(out, "Across domains", "self_knowledge")
        out.method(
            "Each is a rank correlation over one session's domains, averaged over participants; it takes three for an "
            "interval. Transfer relates accuracy in the blocks before any channel was "
            "offered to boldness later, on the "
            "same kind of stimulus."
        )
    return out
