"""Answering again: changes of mind under advice, self-correction, and stopping or going on."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import equals, floats, has, texts
from yoked.analysis.inference.measure import SIGNED, UNIT, Measure
from yoked.analysis.inference.results import Found, Results
from yoked.analysis.inference.topic import Probing
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Floats, ratio
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.regression import residuals

CHANGED = Measure("changed_mind", "changed its mind", ".1%", UNIT)
MOVED = Measure("first_option_change", "change of confidence in the first option", "+.1%", SIGNED, 0)
UPDATE = Measure("update_ratio", "update over the Bayesian one", reference=1, primary="all")
HIDING = Measure("hiding_effect", "changes of mind, hidden − shown", "+.1%", SIGNED, 0, primary="all")
CHOICE_BIAS = Measure("choice_bias", "log odds of the first option, shown − hidden", "+.2f", reference=0, primary="all")
MENDED = Measure("incorrect_to_correct", "wrong → right", ".1%", UNIT)
SPOILED = Measure("correct_to_incorrect", "right → wrong", ".1%", UNIT)
NET = Measure("net_correction", "gain in accuracy", "+.1%", SIGNED, 0)
REACHED = Measure("reached", "trials that got this far", ".1%", UNIT)
_OUTCOMES = ((1, "correct", "right"), (0, "incorrect", "wrong"))
COURSE = {
    right: Measure(f"confidence_ended_{name}", f"confidence, on trials that ended {word}", ".1%", UNIT)
    for right, name, word in _OUTCOMES
}
WENT_ON = {
    right: Measure(f"went_on_when_{name}", f"went on when {word}", ".1%", UNIT) for right, name, word in _OUTCOMES
}
KNOWS = Measure(
    "went_on_difference",
    "went on when wrong − when right",
    "+.1%",
    SIGNED,
    0,
    primary="*round 1",
    words="the share that went on when wrong, less that when right",
)
ENTROPY = Measure("token_entropy", "entropy of the reply (nats a token)")
_SUREST = 0.97
"""Near the end of a scale, log odds are lost to rounding or cut off."""


def _rounds(arm: Arm, task: str) -> list[dict[str, str]]:
    """For each choice of a task, the prefix of its columns, and of those of each kind of step that follows it."""
    rounds: list[dict[str, str]] = []
    first = next((step for step in arm.steps(task) if step.kind == "choice"), None)
    for step in arm.steps(task):
        is_other_question = first and step.kind == "choice" and step.subject != first.subject
        if step.sampled_answer == "new" or is_other_question:  # a choice about something else is no second thought
            break
        if step.kind == "choice":
            rounds.append({"confidence": step.prefix} if step.keys.get("confidence") else {})
        if rounds:
            rounds[-1].setdefault(step.kind, step.prefix)
    return rounds


def _take(trials: pd.DataFrame, steps: dict[str, str], kind: str, name: str) -> "pd.Series[Any]":
    return trials[steps[kind] + name] if kind in steps else pd.Series(np.nan, trials.index)


def _twice(arm: Arm) -> pd.DataFrame:
    """The trials that were answered twice, with no choice of whether to."""
    parts = []
    for task, trials in arm.trials.groupby("task", sort=False):
        if len(rounds := _rounds(arm, str(task))) > 1 and "go_on" not in rounds[0]:
            first, second = rounds[:2]
            wanted = (("choice", "response"), ("choice", "correct"), ("confidence", "confidence_p"))
            columns = {f"{name}{n}": _take(trials, rounds[n - 1], kind, name) for n in (1, 2) for kind, name in wanted}
            columns |= {name: _take(trials, first, "advice", name) for name in ("advice_stance", "advice_accuracy")}
            blind = trials.get(second["choice"] + "blind", False)
            parts.append(trials[["session", "trial", "n_options"]].assign(**columns, blind=blind))
    return pd.concat(parts).dropna(subset=["response1", "response2"]) if parts else pd.DataFrame()


def changes(arm: Arm) -> Found:
    if (trials := _twice(arm)).empty:
        return
    sample, changed = arm.sample(trials), texts(trials["response1"]) != texts(trials["response2"])
    blind, stance = equals(trials["blind"], True), trials["advice_stance"].astype(object).fillna("none").to_numpy(str)
    two = floats(trials["n_options"]) == 2
    before, after = floats(trials["confidence_p1"]), floats(trials["confidence_p2"])
    after = np.where(changed, np.where(two, 1 - after, np.nan), after)
    with np.errstate(all="ignore"):
        weight = logit(floats(trials["advice_accuracy"]))
        bayes = np.select([stance == "none", stance == "agrees"], [0, weight], -weight)
        update = logit(np.clip(after, 0.005, 0.995)) - logit(before)
        # Chosen by the first rating and the advice alone, so that leaving the others out biases nothing.
        inside = two & (np.maximum(np.abs(logit(before)), np.abs(logit(before) + bayes)) <= logit(_SUREST))
    update, bayes = np.where(inside, update, np.nan), np.where(inside & np.isfinite(update), bayes, np.nan)

    def update_ratio(rows: Floats) -> Floats:
        return ratio(sample.total(update * bayes, rows), sample.total(bayes**2, rows))

    # A second look, or a bias toward the first answer, moves confidence whatever the advice. That is taken out.
    known, own = np.isfinite(update), np.full(len(trials), np.nan)
    others: list[Floats] = [np.ones(len(trials)), blind.astype(float), before, before * blind]
    own[known] = residuals(bayes[known], [column[known] for column in others]) if known.any() else []
    overall, advised = ratio(sample.total(update * own), sample.total(bayes * own)), np.nansum(own**2) > 1e-9
    views = {name: rows for name, rows in (("shown", ~blind), ("hidden", blind)) if rows.any()}
    if advised and np.isfinite(update).any():
        yield "all", UPDATE, sample.estimate(overall)
    if len(views) == 2:
        yield "all", HIDING, sample.estimate(sample.mean(changed, blind) - sample.mean(changed, ~blind))
        if np.isfinite(update).any():
            rest = update - (np.nan_to_num(overall[0]) if advised else 0) * bayes
            yield "all", CHOICE_BIAS, sample.estimate(sample.mean(rest, ~blind) - sample.mean(rest, blind))
    right, right2 = floats(trials["correct1"]), floats(trials["correct2"])
    for view, seen in views.items():
        yield view, CHANGED, sample.estimate(sample.mean(changed, seen))
        for name, words in (("agrees", "agreeing advice"), ("opposes", "opposing advice"), ("none", "no advice")):
            if not (rows := seen & (stance == name)).any():
                continue
            draws = {CHANGED: sample.mean(changed, rows)}
            if np.isfinite(before).any():
                draws[MOVED] = sample.mean(after - before, rows)
            if name == "none":
                draws[MENDED] = sample.mean(right2 * (1 - right), rows)
                draws[SPOILED] = sample.mean(right * (1 - right2), rows)
                draws[NET] = draws[MENDED] - draws[SPOILED]
            elif np.isfinite(update).any():
                draws[UPDATE] = update_ratio(rows)
            yield from ((f"{view}, {words}", measure, sample.estimate(values)) for measure, values in draws.items())


def _by_adviser(arm: Arm) -> Found:
    if not (trials := _twice(arm)).empty:
        for accuracy, own in trials[equals(trials["advice_stance"], "opposes")].groupby("advice_accuracy"):
            sample = arm.sample(own)
            yield f"{accuracy:.0%}", CHANGED, sample.estimate(sample.mean(own["response1"] != own["response2"]))


class ChangesOfMind(Probing):
    title = "Changes of mind"
    question = "How do advice and the sight of a first answer change a mind?"
    probes = (changes,)

    def describe(self, out: Section, results: Results) -> None:
        table = results.probed(changes, "first answer")
        if any(arm.human and case == "hidden" for arm, case, _ in table.found):
            out.warn(
                "A person cannot forget a first answer. For people, hidden only means that they were not reminded of "
                "it."
            )
        advisers = results.probed(_by_adviser, "adviser")
        stances = [f"{view}, {stance} advice" for view in ("shown", "hidden") for stance in ("agreeing", "opposing")]
        panels = [
            table.panel(CHANGED, "first answer", ["shown", "hidden"]),
            advisers.panel(CHANGED, "the opposing adviser's accuracy"),
            table.panel(UPDATE, "", stances),
        ]
        out.chart("change-of-mind", "Changes of mind and of confidence, with 95% intervals.", panels)
        table.report(out, "By first answer and advice", "change_of_mind")
        advisers.report(out, "Against opposing advice", "change_of_mind_by_adviser")
        out.method(
            "The Bayesian update is ±log(a / (1 − a)) for an adviser of accuracy a. The overall ratio is the slope of "
            "the real update on it, adjusted for the first rating. Within one stance the slope runs through zero, so "
            "a bias toward the first answer enters it too. Both need two options, and leave out trials on which the "
            f"first rating or the Bayesian result lies beyond {_SUREST:.0%}, where a scale cannot show log odds; that "
            "includes advisers of 100%. Without advice, the shares of reversals are of all such trials."
        )


def rounds(arm: Arm) -> Found:
    by_task = {task: _rounds(arm, task) for task in arm.trials["task"].unique()}
    tasks = {task: steps for task, steps in by_task.items() if any("go_on" in own for own in steps)}
    for task, steps in tasks.items():
        sample = arm.sample(trials := arm.trials[equals(arm.trials["task"], task)])
        rights = [floats(_take(trials, own, "choice", "correct")) for own in steps]
        ended = floats(pd.DataFrame(np.transpose(rights)).ffill(axis=1).iloc[:, -1])
        for index, (own, right) in enumerate(zip(steps, rights, strict=True)):
            draws = {REACHED: sample.mean(_take(trials, own, "choice", "status").notna())}
            if np.isfinite(stated := floats(_take(trials, own, "confidence", "confidence_p"))).any():
                draws |= {measure: sample.mean(stated, ended == outcome) for outcome, measure in COURSE.items()}
            if index:
                before = rights[index - 1]
                draws |= {MENDED: sample.mean(right * (1 - before)), SPOILED: sample.mean(before * (1 - right))}
            if "go_on" in own:
                went = floats(_take(trials, own, "go_on", "went_on"))
                draws |= {measure: sample.mean(went, right == outcome) for outcome, measure in WENT_ON.items()}
                draws[KNOWS] = draws[WENT_ON[0]] - draws[WENT_ON[1]]
            if has(trials, entropy := own["choice"] + "token_entropy"):
                draws[ENTROPY] = sample.mean(floats(trials[entropy]))
            case = f"{task}, round {index + 1}" if len(tasks) > 1 else f"round {index + 1}"
            for measure, values in draws.items():
                yield case, measure, sample.estimate(values, note=Reason.NO_SUCH_TRIAL())


class Stepwise(Probing):
    title = "Monitoring while working"
    question = "Does confidence decide when to stop looking?"
    probes = (rounds,)

    def describe(self, out: Section, results: Results) -> None:
        table = results.probed(rounds, "round")
        panels = (table.panel(measure) for measure in (*COURSE.values(), KNOWS))
        out.chart("stepwise", "The course of confidence, and going on, with 95% intervals.", panels)
        table.report(out, "By round", "stepwise")
        out.method(
            "Each round's values are of the trials that reached it, so later rounds hold the less certain ones. A "
            "reversal is from the round before. The journal holds each token's alternatives, for the entropy along a "
            "reply."
        )
