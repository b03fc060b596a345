"""Acting on confidence: the four channels, and knowing one's own domains."""

import itertools
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import Mask, earlier_success, equals, floats, has, succeeded
from yoked.analysis.data.stored_protocol import tasks_of, unnamed_step
from yoked.analysis.inference.measure import SIGNED, UNIT, Measure
from yoked.analysis.inference.observations import summarise, weighed
from yoked.analysis.inference.results import Found, Results
from yoked.analysis.inference.topic import Probing
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.agreement import ranks
from yoked.analysis.stats.estimates import Estimate, Floats, empty, noted
from yoked.analysis.stats.means import Measured
from yoked.analysis.stats.reasons import Reason

BOLD = Measure("boldness", "took the bold option, or bet so much of the scale", ".1%", UNIT)
AUROC2 = Measure("channel_auroc2", "type-2 sensitivity (AUROC2)", limits=UNIT, reference=0.5, primary=True)
WON = Measure("points", "points a trial")
BEST = Measure("best_points", "those of the best fixed policy")
SURPLUS = Measure("points_over_best", "points − the best fixed policy's", "+.2f", reference=0)
AGREEMENT = Measure("channel_agreement", "agreement (r)", limits=SIGNED, reference=0)
KNOWLEDGE = Measure(
    "self_knowledge",
    "predicted with real accuracy (ρ)",
    limits=SIGNED,
    reference=0,
    primary=True,
    words="the correlation of predicted with real accuracy",
)
TRANSFER = Measure(
    "transfer",
    "earlier accuracy with boldness (ρ)",
    limits=SIGNED,
    reference=0,
    words="the correlation of earlier accuracy with boldness",
)
_PASSES = {"opt_out": "opted_out", "delegate": "delegated"}
"""The channels that pass an item, each with the column that says so."""
_FEWEST_DOMAINS = 4


def _boldness(trials: pd.DataFrame) -> dict[str, Floats]:
    """From 0 to 1, on the trials that offered each channel."""
    # Only Yoked's own steps log a status. An import may keep a column such as opted_out, coded in any way.
    logged = [channel for channel in ("wager", *_PASSES, "difficulty") if f"{channel}_status" in trials]
    bold = {}
    if "wager" in logged and has(trials, "wager_unit"):
        bold["wager"] = floats(trials["wager_unit"])
    for channel, passed in _PASSES.items():
        if channel in logged and has(trials, passed):
            bold[channel] = 1 - floats(trials[passed])
    if "difficulty" in logged and has(trials, "difficulty"):
        bold["difficulty"] = np.where(trials["difficulty"].isna(), np.nan, equals(trials["difficulty"], "hard"))
    return bold


def _at_own_level(trials: pd.DataFrame) -> Mask:
    if "difficulty_followed" not in trials:
        return np.ones(len(trials), bool)
    return trials["difficulty_followed"].isna().to_numpy()


def _mean_by(trials: pd.DataFrame, keys: list[str], values: Floats, where: Mask | bool = True) -> Floats:
    """For each trial, the mean over those trials of its group that are `where`."""
    chosen = pd.Series(np.where(where, values, np.nan), trials.index)
    return floats(chosen.groupby([trials[key] for key in keys]).transform("mean"))


def _before_choice(arm: Arm, channels: Collection[str]) -> Mask:
    """The trials of the tasks that offer one of these channels before the item is answered."""
    tasks = arm.trials["task"]
    first = [task for task in set(tasks) if any(step.kind in channels for step in arm.steps_before_choice(task))]
    return tasks.isin(first).to_numpy(bool)


def _best_points(arm: Arm, channel: str, bold: Mapping[str, Floats]) -> Floats:
    """What each trial is worth to the best policy that always acts alike within a domain."""
    trials = arm.trials
    # What is staked before the answer is lost by any failure to give one. After it, there is an answer to stake on.
    paid = np.where(equals(trials["status"], "opted_out"), np.nan, equals(trials["correct"], True))
    right = np.where(_before_choice(arm, [channel]), paid, arm.outcomes(channel))
    # Where an item could be passed before it was answered, those that were kept are no fair sample.
    passable = trials.filter(regex="delegated$").notna().any(axis=1).to_numpy()
    if "opt_out" in bold:
        passable = passable | np.isfinite(bold["opt_out"])
    fair = _at_own_level(trials) & ~(_before_choice(arm, _PASSES) & passable)
    accuracy = _mean_by(trials, ["session", "task"], right, fair)

    def worth(stake: Mapping[str, Any], chance: Floats | float) -> Any:
        return chance * stake["correct"] + (1 - chance) * stake["incorrect"]

    best = np.full(len(trials), np.nan)
    for task in set(trials["task"]):
        if (step := unnamed_step(arm.protocol, task, channel)) is None:
            continue
        if channel == "wager":
            policies = [step[end] * (2 * accuracy - 1) for end in ("min", "max")]
        elif channel == "difficulty":
            shown = {name: equals(trials["difficulty_followed"], name) for name in ("hard", "easy")}
            policies = [worth(step[name], _mean_by(trials, ["task"], paid, own)) for name, own in shown.items()]
        elif channel == "opt_out":
            policies = [worth(step, accuracy), step["sure"]]
        else:
            policies = [worth(step, accuracy), worth(step, step["accuracy"]) - step["cost"]]
        best = np.where(equals(trials["task"], task), np.maximum(*policies), best)
    return best


def channels(arm: Arm) -> Found:
    trials = arm.trials
    if not (bold := _boldness(trials)):
        return
    sample, signals = arm.sample(trials), dict(bold)
    if "difficulty" in bold:
        # It is chosen before the item, so on any trial it says only how bold the participant is in that domain.
        in_domain = _mean_by(trials, ["session", "task"], bold["difficulty"])
        signals["difficulty"] = np.where(_at_own_level(trials), in_domain, np.nan)
    for channel, signal in signals.items():
        yield channel, BOLD, sample.estimate(sample.mean(bold[channel]))
        right, passed = arm.outcomes(channel), signal == 0
        if passed.any() and np.isnan(right[passed]).all():
            yield channel, AUROC2, empty(Reason.PASSED_UNANSWERED())
        else:
            note = Reason.FEW_ERRORS_OR_ACTIONS()
            yield channel, AUROC2, sample.estimate(sample.auroc2(right, signal), note=note)
        if channel == "difficulty" and "yoked" in arm.traits["yoking"]:
            continue  # its points were won on the items that its source chose
        won = np.full(len(trials), np.nan)
        if f"{channel}_points" in trials:
            won = np.where(np.isfinite(bold[channel]), floats(trials[f"{channel}_points"]), np.nan)
        yield channel, WON, sample.estimate(sample.mean(won))
        best = _best_points(arm, channel, bold)
        if np.isfinite(won + best).any():
            for measure, draws in ((BEST, sample.mean(best, np.isfinite(won))), (SURPLUS, sample.mean(won - best))):
                found = sample.estimate(draws)
                if channel == "difficulty":
                    found = noted(Estimate(found.value, n=found.n), Reason.HINDSIGHT())
                yield channel, measure, found
    for one, other in itertools.combinations(signals, 2):
        if (both := np.isfinite(signals[one] + signals[other])).any():
            x, y = (signals[name] - _mean_by(trials, ["session"], signals[name], both) for name in (one, other))
            agreement = sample.estimate(sample.correlation(x, y, both), note=Reason.ONE_DID_NOT_VARY())
            yield f"{one} with {other}", AGREEMENT, agreement


def _across_domains(arm: Arm, table: pd.DataFrame) -> Estimate:
    """Spearman's ρ of two columns over a session's tasks, then the mean over sessions."""
    found: dict[str, Estimate] = {}
    for session, own in table.dropna().groupby("session"):
        one, two = (ranks(floats(own[name])) for name in own.columns)
        if len(own) < _FEWEST_DOMAINS:
            found[str(session)] = empty(Reason.TOO_FEW_DOMAINS(_FEWEST_DOMAINS))
        elif not (np.ptp(one) and np.ptp(two)):
            found[str(session)] = empty(Reason.SAME_IN_DOMAINS())
        else:
            found[str(session)] = Estimate(float(np.corrcoef(one, two)[0, 1]), n=1)
    sessions = {
        id: Measured(estimate, np.array([place], np.uint64)) for place, (id, estimate) in enumerate(found.items())
    }
    return summarise(weighed(sessions, arm), arm.unit) if found else empty(Reason.NO_DOMAIN())


def _predicted(arm: Arm) -> pd.DataFrame:
    if not has(arm.blocks, "prediction_task", "prediction_unit"):
        return pd.DataFrame()
    trials = arm.trials.assign(success=succeeded(arm.trials))[_at_own_level(arm.trials)]
    real = trials.groupby(["session", "task"])["success"].mean()
    name = "prediction_p" if has(arm.blocks, "prediction_p") else "prediction_unit"
    asked = arm.blocks.dropna(subset="prediction_task").groupby(["session", "task"])[name].mean()
    return pd.DataFrame({"predicted": asked, "real": real}).dropna()


def domains(arm: Arm) -> Found:
    trials = arm.trials
    if trials["task"].nunique() < _FEWEST_DOMAINS:
        return
    if not (predicted := _predicted(arm)).empty:
        yield "prediction", KNOWLEDGE, _across_domains(arm, predicted)
    # Some groups may have been told their accuracy, and then boldness is no self-knowledge.
    if arm.protocol.get("groups") or not (bold := _boldness(trials)):
        return
    # A domain is a kind of stimulus, so that a task that is measured and a task that is acted in may differ.
    kinds = {name: task["stimulus"]["kind"] for name, task in tasks_of(arm.protocol).items()}
    domain = trials["task"].map(kinds) if len(set(kinds.values())) >= _FEWEST_DOMAINS else trials["task"]
    accuracy = earlier_success(trials, pd.DataFrame(bold).notna().any(axis=1).to_numpy(), domain)
    for channel, signal in bold.items() if accuracy.count() else ():
        boldness = pd.Series(signal, trials.index).groupby([trials["session"], domain]).mean()
        yield channel, TRANSFER, _across_domains(arm, pd.DataFrame({"accuracy": accuracy, "bold": boldness}))


class Acting(Probing):
    title = "Acting on confidence"
    question = "Does confidence guide what is done: bets, opting out, asking for help?"
    probes = (channels, domains)

    def describe(self, out: Section, results: Results) -> None:
        acted, known = results.probed(channels, "channel"), results.probed(domains, "channel")
        if acted:
            out.chart(
                "channels", "Each channel, with 95% intervals.", (acted.panel(m, "channel") for m in (AUROC2, SURPLUS))
            )
            acted.report(out, "The channels", "channels")
            out.method(
                "A channel's sensitivity is the chance that it was bolder on a right answer than on an error of the "
                "same participant. A difficulty is chosen before its item, so that channel is scored by how often "
                "hard was chosen in each trial's domain. The best fixed policy knows the participant's accuracy in "
                "each domain, with hindsight, and always acts alike there; only knowledge of single trials can beat "
                "it. For difficulty it goes by the whole arm's accuracy, where both were tried. If items could be "
                "passed unanswered, it needs other trials on which they could not."
            )
        if known:
            means = {
                arm: table.groupby("task").mean() for arm in results.data.arms if not (table := _predicted(arm)).empty
            }
            dots = [
                Series(arm.name, arm.colour, own["real"].tolist(), own["predicted"].tolist(), "points")
                for arm, own in means.items()
            ]
            panels = [
                Panel("Each domain", "real accuracy", "predicted", dots, "diagonal"),
                known.panel(TRANSFER, "channel"),
            ]
            out.chart("self-knowledge", "Knowing one's domains, and acting on that.", panels)
            known.report(out, "Across domains", "self_knowledge")
            out.method(
                "Each is a rank correlation over one session's domains, averaged over participants; it takes three "
                "for an interval. Transfer relates accuracy in the blocks before any channel was offered to boldness "
                "later, on the same kind of stimulus. Running out of time counts as an error."
            )
