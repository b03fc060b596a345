"""Local and global: what the estimate of a whole block follows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal

import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.block_table import block_table
from yoked.analysis.data.frames import equals, floats, has
from yoked.analysis.data.keeping import kept
from yoked.analysis.inference.claims import Finding, Findings, Outcome
from yoked.analysis.inference.comparisons import comparisons
from yoked.analysis.inference.contrast import contrast
from yoked.analysis.inference.measure import SIGNED, UNIT, Measure, Observation
from yoked.analysis.inference.observations import Observations
from yoked.analysis.inference.results import Found, Results, probed
from yoked.analysis.inference.tables import MeasureTable, cell
from yoked.analysis.inference.topic import Probing
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, as_columns, as_row, number, widened
from yoked.analysis.stats.global_estimates import GlobalSlopes, global_slopes, no_slope, verdict_of
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.stats.regression import linear, z_scores
from yoked.analysis.wording import listed
from yoked.engine.steps.base import Row

SAME_WITHIN = 0.025
"""An estimate this near the mean rating is that mean: rounding to fives alone gives half of it."""
ESTIMATE = Measure("mean_estimate", "mean estimate", ".1%", UNIT, primary_for="contrast")
BIAS = Measure(
    "global_overconfidence",
    "estimate − accuracy",
    "+.1%",
    SIGNED,
    0,
    primary_for="contrast",
    words="the block estimate minus accuracy",
    means=("The estimates were overconfident", "The estimates were underconfident"),
)
PREDICTION = Measure("prediction_overconfidence", "prediction − accuracy", "+.1%", SIGNED, 0)
GAP = Measure("estimate_minus_ratings", "estimate − mean rating", "+.1%", SIGNED, 0)
DISTANCE = Measure(
    "distance_from_ratings",
    "distance from the mean rating",
    ".1%",
    UNIT,
    SAME_WITHIN,
    words="the estimates' distance from the mean rating",
    means=("They were not just the mean of the ratings", "They were just the mean of the ratings"),
)
RECENCY = Measure("late_minus_early", "weight of the late half − the early half", "+.2f", reference=0)
EDIT = Measure(
    "edit_slope",
    "slope on the edit of the ratings",
    reference=0,
    primary=True,
    words="the slope of the estimate on the edit of the ratings",
)
EXPECTED = Measure("prediction_slope", "slope on the prediction", reference=0)
BETWEEN = {
    (term, adjusted): Measure(
        f"between_{term}{ending}", f"β of {term}{words}", reference=0, words=f"β of {term} between participants{words}"
    )
    for adjusted, ending, words in ((False, "", ""), (True, "_adjusted", ", adjusted for level"))
    for term in ("confidence", "accuracy")
}
_FILES = {"confidence": "global", "token_confidence": "global_token"}
_BLOCKS_FOR_A_QUESTION = 5
"""A protocol with so many estimates a session is about them, so that arms are compared on them."""
UNTESTED, _UNTOLD, _MIXED = "not tested", "too little data to tell", "the groups differ"
_VERDICTS = {
    "confidence": "followed {}, and not accuracy",
    "accuracy": "followed accuracy, and not {}",
    "both": "followed both {} and accuracy",
    "neither": "followed neither {} nor accuracy",
    _UNTOLD: "give too little data to tell {} from accuracy",
}


def _no_signal(arm: Arm, signal: str) -> Note | None:
    if signal == "confidence":
        return block_table(arm).rating_fault
    if equals(arm.trials["token_after_reasoning"], True).mean() > 0.5:
        return Reason.AFTER_REASONING()
    return Reason.HARDLY_VARIES() if arm.trials["token_top_confidence"].std() < 0.005 else None


@kept
def fit(arm: Arm, signal: str, more: str = "") -> GlobalSlopes:
    """Without ratings, or with one rating throughout, the model has accuracy alone."""
    blocks = block_table(arm)
    table = blocks.usable.assign(late_minus_early=lambda own: (own["late"] - own["early"]) / 2)
    further = [more] if more else []
    if blocks.fault:
        return GlobalSlopes(dict.fromkeys([signal, "accuracy", *further], no_slope(blocks.fault)))
    lacks = Reason.NO_RATINGS() if not has(table, signal) else _no_signal(arm, signal)
    names = ["accuracy"] if lacks else [signal, "accuracy"]
    if has(table, "edit") and not arm.human:
        names.append("edit")
    names += further
    found = global_slopes(
        table["estimate"], {name: table[name] for name in names}, table["session"], level=table["level"],
        task=table["task"], participant=table["participant"], smallest_effect=arm.plan.smallest_effect,
    )  # fmt: skip
    return GlobalSlopes({signal: no_slope(lacks), **found.terms}, found.verdict, found.blocks, found.model)


def gaps(arm: Arm) -> dict[str, dict[Measure, pd.DataFrame]]:
    """By task and measure, each block's `value`."""
    if not has(arm.blocks, "estimate") and not has(arm.blocks, "prediction"):
        return {}
    blocks, found = block_table(arm), {}
    for task, own in blocks.table.groupby("task", sort=False):
        values = {ESTIMATE: own["estimate"], PREDICTION: own["predicted_share"] - own["accuracy"]}
        if blocks.estimated_as_share:
            values[BIAS] = own["estimate"] - own["accuracy"]
            if blocks.rated_as_probability:
                as_it_saw_them = own["confidence"] if arm.human else own["confidence"] + own["edit"].fillna(0)
                values[GAP] = own["estimate"] - as_it_saw_them
                values[DISTANCE] = values[GAP].abs()
        found[str(task)] = {m: own[["session", "block"]].assign(value=gap) for m, gap in values.items() if gap.count()}
    return found


def biases(arm: Arm) -> Found:
    for task, measures in gaps(arm).items():
        sample = None
        for measure, own in measures.items():
            sample = sample or arm.sample(own)
            found = sample.estimate(sample.mean(floats(own["value"])))
            yield task, measure, widened(found, luck(arm, task)) if measure in (BIAS, PREDICTION) else found


@kept
def luck(arm: Arm, task: str) -> float:
    """The error of accuracy that sessions share, if their stimuli recur. Blocks cannot show it."""
    trials = arm.trials[arm.trials["task"].isin([task, *task.split("+")])]
    sample = arm.sample(trials)
    return float(sample.shared_variance(sample.mean(floats(trials["correct"]))) ** 0.5)


def _signals(arm: Arm) -> list[str]:
    """The kinds of confidence that its estimates are regressed on."""
    if not (has(arm.blocks, "estimate") and has(block_table(arm).table, "estimate")):
        return []
    return [signal for signal in _FILES if signal == "confidence" or has(arm.trials, signal)]


def _beta(signal: str, term: str, kind: str = "beta") -> Measure:
    """A term's `beta` or `slope`, in the model that has `signal` for confidence."""
    name, words = (
        f"{term}_{kind}",
        f"the {'β' if kind == 'beta' else kind} of the block estimate on {term.replace('_', ' ')}",
    )
    if term != signal and signal != "confidence":
        name, words = f"{name}_beside_token", f"{words}, beside token confidence"
    label = f"estimate's {'standardised slope' if kind == 'beta' else kind} on {term.replace('_', ' ')}"
    # An arm is judged by its β. Arms are compared by their slopes, which do not depend on how much a term varies.
    is_beta, is_main = kind == "beta", term in (signal, "accuracy")
    primary_for: Literal["arm", "contrast"] = "arm" if is_beta else "contrast"
    return Measure(
        name, label, words=words, reference=0, primary=is_main, primary_for=primary_for, is_compared=not is_beta
    )


def verdict(findings: Findings, arm: Arm, signal: str = "confidence") -> str:
    """What the estimates follow, by the claims on their two slopes."""
    followed: list[bool | None] = []
    for term in (signal, "accuracy"):
        finding = findings.get(_beta(signal, term), "", arm.name)
        if finding and not finding.claim.primary:
            return UNTESTED
        if finding and finding.outcome is Outcome.MIXED:
            return _MIXED
        if finding and finding.sign > 0 and fit(arm, signal).terms[term].partial_r.value >= arm.plan.smallest_effect:
            followed.append(True)
        else:
            followed.append(False if finding and (finding.negligible or finding.sign < 0) else None)
    return verdict_of(*followed)


def weights(arm: Arm) -> Found:
    """Each from the main model with one more term."""
    table = block_table(arm).table if has(arm.blocks, "estimate") else pd.DataFrame()
    if has(table, "early", "late", "estimate") and not block_table(arm).one_rating:
        yield "", RECENCY, fit(arm, "confidence", "late_minus_early").terms["late_minus_early"].slope
    if has(table, "prediction", "estimate"):
        yield "", EXPECTED, fit(arm, "confidence", "prediction").terms["prediction"].slope
    if has(table, "edit", "estimate") and not arm.human:
        yield "", EDIT, fit(arm, "confidence").terms.get("edit", no_slope(block_table(arm).fault)).slope


def between(arm: Arm) -> Found:
    """Least squares on each person's means."""
    if not has(arm.blocks, "estimate") or (blocks := block_table(arm)).fault or blocks.one_rating:
        return
    for task, own in blocks.usable.dropna(subset=["estimate", "confidence", "accuracy"]).groupby("task", sort=False):
        means = own.groupby("participant")[["estimate", "confidence", "accuracy", "level"]].mean().fillna(0)
        z = {name: z_scores(floats(means[name])) for name in means.columns}
        if len(means) < 2:
            continue
        for adjusted in (False, True) if z["level"].any() else (False,):
            terms = ("level", "confidence", "accuracy") if adjusted else ("confidence", "accuracy")
            found = linear(z["estimate"], {name: z[name] for name in terms})
            yield from ((str(task), BETWEEN[term, adjusted], found[term]) for term in ("confidence", "accuracy"))


class Estimates(Probing):
    title = "Local and global confidence"
    question = "When asked how well a block of trials went, does the estimate follow confidence or real accuracy?"
    probes = (weights, between)

    def pooled(self, observed: Observations, arm: Arm) -> Iterator[Observation]:
        yield from super().pooled(observed, arm)
        if not (means := probed(arm, biases)):
            return
        blocks = block_table(arm)
        estimates = blocks.table.dropna(subset="estimate").groupby("session")["block"].nunique()
        is_the_question = bool(estimates.max() >= _BLOCKS_FOR_A_QUESTION)
        level = BIAS if blocks.estimated_as_share else ESTIMATE
        for task, measure, mean in means:
            shared = luck(arm, task) if measure in (BIAS, PREDICTION) else 0
            yield Observation(measure, mean, case=task, asked=is_the_question and measure == level, shared_error=shared)
        scale = frozenset({"ratings": blocks.rated_as_probability, "estimates": blocks.estimated_as_share}.items())
        for signal in _signals(arm):
            for term, slope in fit(arm, signal).terms.items():
                if Reason.NO_RATINGS in slope.beta.reasons:
                    continue
                yield Observation(_beta(signal, term), slope.beta, smallest_effect=slope._bound if slope.beta else None)
                if term in (signal, "accuracy"):
                    yield Observation(_beta(signal, term, "slope"), slope.slope, asked=is_the_question, scale=scale)

    def conclude(self, observed: Observations, findings: Findings) -> Iterator[Finding]:
        for arm in observed.data.arms:
            for signal in _signals(arm):
                yield from _concluded(findings, arm, signal)

    def describe(self, out: Section, results: Results) -> None:
        bias, arms = results.probed(biases), [arm for arm in results.data.arms if _signals(arm)]
        caption = (
            "Each dot is one block. The dots mix differences between participants and between levels, which the tested "
            "slopes leave out."
        )
        out.chart("global", caption, (_cloud(arms, name) for name in ("confidence", "token_confidence", "accuracy")))
        for signal in _FILES:
            if fits := {arm: fit(arm, signal) for arm in arms if signal in _signals(arm)}:
                _slopes(out, results, fits, signal)
        for (arm, task, measure), found in bias.found.items():
            if measure == BIAS and found:
                out.routine.append(f"{results.subject(arm.name, task)}: {BIAS.phrase} was {found:+.1%}.")
        if chance := [f"{arm.name} in {task}" for arm in arms for task in block_table(arm).at_chance]:
            out.warn(f"The regressions leave out what was not clearly above chance: {listed(chance, 6)}.")
        bias.report(out, "Over- and underconfidence in the estimates", "global_bias")
        if not arms:
            return
        results.probed(weights, "case").report(out, "What else the estimate follows", "global_weights")
        apart = results.probed(between)
        apart.report(out, "Between participants: standardised slopes of the mean estimate", "global_between")
        cases = dict.fromkeys(case for _, case, _ in apart.found)
        strips = (
            apart.strip(BETWEEN[t, False], case, f"{case}: β of {t}")
            for case in cases
            for t in ("confidence", "accuracy")
        )
        out.chart("global-between", "Slopes between participants, with 95% intervals.", strips)
        out.method(
            "The model is estimate ~ confidence + accuracy + level + task + (1 + confidence | participant), with each "
            "term centred in its session, and level as a cubic. A slope is in shares of the estimate for a share of "
            "confidence or accuracy; an ordinal scale counts as 0 to 1, and running out of time as an error. A term is "
            "followed if its claim is clearly above 0, "
            f"with a partial correlation of {results.data.plan.smallest_effect} or more. It "
            "is not followed if a test of equivalence shows that it explains "
            f"under {results.data.plan.smallest_effect**2:.0%} of the "
            "variance that level leaves, or if it is clearly below 0."
        )
        if out.tables["global"]["beta"].isna().all():
            return
        out.method(
            "Noise in the ratings limits this verdict. Accuracy then carries some of the confidence that the ratings "
            "missed, and confidence looks weaker than it is. The verdict “neither” or “accuracy” can thus be wrong "
            "for a participant whose ratings are mostly noise, and more data do not mend that."
        )


def _slopes(out: Section, results: Results, fits: Mapping[Arm, GlobalSlopes], signal: str) -> None:
    file, findings, words = _FILES[signal], results.findings, signal.replace("_", " ")
    table, shown, betas = [], [], {}
    beta = Measure("beta", "β", reference=0)
    for arm, found in fits.items():
        told = verdict(findings, arm, signal)
        for term, slope in found.terms.items():
            row: Row = {**arm.head(), "term": term, "slope": slope.slope.value, "beta": slope.beta.value}
            row |= {"ci_low": slope.beta.low, "ci_high": slope.beta.high}
            row |= as_columns("slope", slope.slope) | as_columns("partial_r", slope.partial_r)
            row |= {"unique_variance": slope.unique_variance, "verdict": told, "blocks": found.blocks}
            table.append(row | {"model": found.model or None, "arm": arm.name, "note": slope.slope.note or None})
            raw = cell(slope.slope, ".2g" if term.startswith("level") else ".2f")
            rest = [slope.beta, slope.partial_r, number(slope.unique_variance, ".0%")] if slope.slope else ["", "", ""]
            if any(each.slope for each in found.terms.values()):
                shown.append([arm.name, term.replace("_", " "), raw, *rest])
            betas[arm, term, beta] = slope.beta
        if told != UNTESTED and (finding := findings.get(_beta(signal, signal), "", arm.name)):
            out.say(finding.text)
    drawn = MeasureTable("term", betas)
    strips = (drawn.strip(beta, term, f"β of {term.replace('_', ' ')}") for term in (signal, "accuracy"))
    out.chart(
        f"{file.replace('_', '-')}-slopes",
        f"What the estimate follows within sessions, with {words}: standardised slopes with 95% intervals.",
        strips,
    )
    out.show(
        f"Slopes within sessions, with {words}",
        ["arm", "term", "slope", "β", "partial r", "variance explained alone"],
        shown,
    )
    out.tables[file] = pd.DataFrame(table)
    if differences := list(_differences(results, signal)):
        out.show(
            "Do the slopes differ? These contrasts are not paired",
            ["contrast", "term", "difference in slope"],
            (
                [f"{a} − {b}", t, cell(d, "+.2f")]
                for a, b, t, d in differences
                if d or Reason.SCALES_DIFFER in d.reasons
            ),
        )
        out.tables[f"{file}_contrasts"] = pd.DataFrame(
            {"of": a, "against": b, "term": t, **as_row(d)} for a, b, t, d in differences
        )


def _concluded(findings: Findings, arm: Arm, signal: str) -> Iterator[Finding]:
    """One sentence stands for both slopes, unless it would hide a clear one."""
    if (told := verdict(findings, arm, signal)) in (UNTESTED, _MIXED):
        return
    followed = _VERDICTS[told].format(signal.replace("_", " "))
    doubt = " Very noisy confidence ratings could also give this result." if told in ("accuracy", "neither") else ""
    for term in (signal, "accuracy"):
        if finding := findings.get(_beta(signal, term), "", arm.name):
            remark = f"Taking both slopes together, {arm.its} estimates {followed}." if term == signal else ""
            conclusion = f"estimates of a block {followed}.{doubt}" if told != _UNTOLD and finding.sign >= 0 else ""
            yield replace(finding, remark=remark, conclusion=conclusion)


def _differences(results: Results, signal: str) -> Iterator[tuple[str, str, str, Estimate]]:
    for comparison in (one for one in comparisons(results.data) if one.is_of_two_arms):
        of, against = comparison.sides
        for term in (signal, "accuracy"):
            if apart := contrast(results.observed, comparison.cells(""), _beta(signal, term, "slope")):
                yield of.name, against.name, term, apart.estimate


def _cloud(arms: Sequence[Arm], name: str) -> Panel:
    blocks = [block_table(arm) for arm in arms]
    shares = all(own.estimated_as_share and (name != "confidence" or own.rated_as_probability) for own in blocks)
    tables = (own.table.dropna(subset=[name, "estimate"]).head(1500) for own in blocks)
    series = [
        Series(a.name, a.colour, t[name].tolist(), t["estimate"].tolist(), "cloud")
        for a, t in zip(arms, tables, strict=True)
        if len(t)
    ]
    words = name.replace("_", " ")
    return Panel(
        f"Estimate by {words}", f"the block's {words} (0–1)", "estimate (0–1)", series, "diagonal" if shares else None
    )
