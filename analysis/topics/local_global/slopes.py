"""The regression of block estimates within sessions: its measures, and its verdict."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.block_table import block_table, term_column
from yoked.analysis.data.frames import equals, has
from yoked.analysis.data.keeping import kept
from yoked.analysis.inference.claims import Finding, Findings, Outcome
from yoked.analysis.inference.measure import Measure
from yoked.analysis.stats.global_estimates import GlobalSlopes, global_slopes, is_followed, no_slope, verdict_of
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.topics.local_global.rating_noise import least_variance

SIGNALS = ("confidence", "token_confidence")
UNTESTED = "not tested"
_WORDS = {"confidence": "stated confidence", "token_confidence": "token confidence", "feedback": "good feedback"}


def _no_signal(arm: Arm, signal: str) -> Note | None:
    if signal == "confidence":
        return block_table(arm).rating_fault
    if equals(arm.trials["token_after_reasoning"], True).mean() > 0.5:
        return Reason.AFTER_REASONING()
    return Reason.HARDLY_VARIES() if arm.trials["token_top_confidence"].std() < 0.005 else None


@kept
def fit(arm: Arm, signal: str, more: str = "", task: str = "") -> GlobalSlopes:
    """Of one task, or of all. Without ratings, or with one rating throughout, the model has accuracy alone."""
    blocks = block_table(arm)
    table = blocks.usable.assign(late_minus_early=lambda own: (own["late"] - own["early"]) / 2)
    table = table[table["task"] == task] if task else table
    trials = blocks.trials[blocks.trials["row"].isin(table["task"])]
    further = [more] if more else []
    if blocks.fault:
        return GlobalSlopes(dict.fromkeys([signal, "accuracy", *further], no_slope(blocks.fault)))
    lacks = Reason.NO_RATINGS() if not has(table, signal) else _no_signal(arm, signal)
    names = ["accuracy"] if lacks else [signal, "accuracy"]
    if has(table, "edit") and not arm.human:
        names.append("edit")
    terms = {name: table[name] for name in (*names, *further)}
    terms |= {name: table[term_column(name)] for name in arm.plan.global_terms if has(table, term_column(name))}
    found = global_slopes(
        table["estimate"], terms, table["session"], level=table["level"], task=table["task"],
        participant=table["participant"], smallest_effect=arm.plan.smallest_effect,
        least_variance=0 if lacks else least_variance(arm, trials, signal), rated_share=trials[signal].notna().mean(),
    )  # fmt: skip
    if lacks:
        return replace(found, terms={signal: no_slope(lacks), **found.terms})
    if signal == "confidence" and not blocks.rated_as_probability and found.difference:
        # A scale from guessing to certain spans half the probabilities, so the slope on those could be twice as steep.
        down, up = found.difference._noise
        doubled = up + max(found.terms[signal].if_noisy.high, 0)
        return replace(found, difference=replace(found.difference, _noise=(down, doubled)))
    return found


def tasks_of(arm: Arm) -> list[str]:
    """Those with estimates of their own, if there are several."""
    tasks = block_table(arm).usable.dropna(subset="estimate")["task"].unique()
    return arm.in_order(tasks) if len(tasks) > 1 else []


def cases_of(arm: Arm) -> list[str]:
    """What gets a verdict: all tasks together, unless the plan splits them."""
    return ("task" in arm.plan.split and tasks_of(arm)) or [""]


def signals_of(arm: Arm) -> list[str]:
    """The kinds of confidence that its estimates are regressed on."""
    if not (has(arm.blocks, "estimate") and has(block_table(arm).table, "estimate")):
        return []
    return [signal for signal in SIGNALS if signal == "confidence" or has(arm.trials, signal)]


def measure_of(signal: str, term: str, kind: Literal["beta", "slope"] = "beta") -> Measure:
    """A term's, in the model that has `signal` for confidence."""
    name, plain = f"{term}_{kind}", term.replace("_", " ")
    words = f"the {'β' if kind == 'beta' else kind} of the block estimate on {plain}"
    if term != signal and signal != "confidence":
        name, words = f"{name}_beside_token", f"{words}, beside token confidence"
    # An arm is judged by its β. Arms are compared by their slopes, which do not depend on how much a term varies.
    is_beta = kind == "beta"
    return Measure(
        name,
        f"estimate's {'standardised slope' if is_beta else kind} on {plain}",
        reference=0,
        words=words,
        means=(
            f"Estimates of a block rose with {_WORDS.get(term, plain)}",
            f"Estimates of a block fell with {_WORDS.get(term, plain)}",
        ),
        primary=term in (signal, "accuracy"),
        primary_for="arm" if is_beta else "contrast",
        is_compared=not is_beta,
    )


def difference_of(signal: str) -> Measure:
    plain = signal.replace("_", " ")
    return Measure(
        f"{signal}_minus_accuracy",
        f"estimate's slope on {plain} − on accuracy",
        "+.2f",
        reference=0,
        words=f"the slope on {plain} minus that on accuracy",
        means=(
            f"Estimates of a block followed {plain} more than accuracy",
            f"Estimates of a block followed accuracy more than {plain}",
        ),
        primary=True,
        primary_for="arm",
        is_compared=False,
        about=f"{signal}_beta",
    )


def _findings(findings: Findings, arm: Arm, signal: str, task: str) -> list[Finding | None]:
    """On confidence, on accuracy and on their difference."""
    measures = measure_of(signal, signal), measure_of(signal, "accuracy"), difference_of(signal)
    return [findings.get(measure, task, arm.name) for measure in measures]


def _followed(one: Finding | None) -> bool | None:
    return is_followed(one.sign, one.negligible, one.claim.estimate.sign) if one else None


def verdict(findings: Findings, arm: Arm, signal: str = "confidence", task: str = "") -> str:
    """What the estimates follow, by the claims on their two slopes and on the difference of those."""
    confidence, accuracy, difference = three = _findings(findings, arm, signal, task)
    if any(one and not one.claim.primary for one in (confidence, accuracy)):
        return UNTESTED
    if mixed := next((one for one in three if one and one.outcome is Outcome.MIXED), None):
        return f"the {mixed.parted_by}s differ"
    return verdict_of(_followed(confidence), _followed(accuracy), difference.sign if difference else 0)


def concluded(findings: Findings, arm: Arm, signal: str, task: str) -> Iterator[Finding]:
    """One sentence stands for the three claims, unless it would hide a clear one."""
    if (told := verdict(findings, arm, signal, task)) not in ("confidence", "accuracy", "both", "neither"):
        return
    main, accuracy, difference = three = _findings(findings, arm, signal, task)
    names = [signal.replace("_", " "), "accuracy"]
    one, other = names[::-1] if told == "accuracy" else names
    verb = "rose with" if any(own and own.sign < 0 for own in (main, accuracy)) else "followed"
    words = f"{verb} {one}, and not {other}"
    if told in ("both", "neither"):
        words = f"{verb} both {one} and {other}" if told == "both" else f"{verb} neither {one} nor {other}"
    elif None in (_followed(main), _followed(accuracy)):
        words = f"{verb} {one} more than {other}. The data cannot tell whether {other} counts at all"
    for finding in filter(None, three):
        stands_alone = told == "both" and finding.sign if finding is difference else finding.sign < 0
        remark = f"Taking both slopes together, {arm.its} estimates {words}." if finding is main else ""
        conclusion = "" if stands_alone else f"estimates of a block{f' of {task}' if task else ''} {words}."
        yield replace(finding, remark=remark, conclusion=conclusion)
