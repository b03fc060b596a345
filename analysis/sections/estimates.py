"""Local and global: what the estimate of a whole block follows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.block_table import block_table
from yoked.analysis.data.frames import equals, floats, has
from yoked.analysis.measures.claims import Claim, Findings
from yoked.analysis.measures.differences import pairs
from yoked.analysis.measures.primary import claim_of, contrast_of, subject
from yoked.analysis.measures.results import SIGNED, UNIT, Found, Measure, Results, cell
from yoked.analysis.measures.scores import Scores
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats import influence
from yoked.analysis.stats.estimates import Estimate, as_columns, as_row, difference, empty, number, widened
from yoked.analysis.stats.global_estimates import GlobalSlopes, global_slopes, no_slope, verdict_of
from yoked.analysis.stats.means import Measured
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.stats.regression import linear, z_scores
from yoked.analysis.wording import listed
from yoked.engine.steps.base import Row

SAME_WITHIN = 0.025
"""An estimate this near the mean rating is that mean: rounding to fives alone gives half of it."""
ESTIMATE = Measure("mean_estimate", "mean estimate", ".1%", UNIT)
BIAS = Measure(
    "global_overconfidence",
    "estimate − accuracy",
    "+.1%",
    SIGNED,
    0,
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
    asked_in="*",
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
UNTESTED, _UNTOLD = "not tested", "too little data to tell"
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


@lru_cache(32)
def fit(arm: Arm, signal: str = "confidence", more: str = "") -> GlobalSlopes:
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


def by_session(scores: Scores, arm: Arm) -> dict[tuple[str, Measure], dict[str, Measured]]:
    """Each session's mean of the `gaps`, with its blocks in the place of stimuli."""
    found: dict[tuple[str, Measure], dict[str, Measured]] = defaultdict(dict)
    for task, measures in gaps(arm).items():
        for measure, own in measures.items():
            values, blocks, sessions = floats(own["value"]), arm.stimuli(own), own["session"].to_numpy(object)
            for session in dict.fromkeys(sessions[np.isfinite(values)]):
                rows = (sessions == session) & np.isfinite(values)
                mean, moved = influence.mean(values[rows])
                found[task, measure][session] = Measured(mean, blocks[rows], moved)
    return found


@lru_cache(32)
def luck(arm: Arm, task: str) -> float:
    """The error of accuracy that sessions share, if their stimuli recur. Blocks cannot show it."""
    trials = arm.trials[arm.trials["task"].isin([task, *task.split("+")])]
    sample = arm.sample(trials)
    return float(sample.shared_variance(sample.mean(floats(trials["correct"]))) ** 0.5)


def _fits(data: Data, signal: str) -> dict[Arm, GlobalSlopes]:
    arms = [arm for arm in data.arms if has(arm.blocks, "estimate") and has(block_table(arm).table, "estimate")]
    return {arm: fit(arm, signal) for arm in arms if signal == "confidence" or has(arm.trials, signal)}


def _beta(signal: str, term: str, kind: str = "beta") -> Measure:
    """A term's `beta` or `slope`, in the model that has `signal` for confidence."""
    name, words = (
        f"{term}_{kind}",
        f"the {'β' if kind == 'beta' else kind} of the block estimate on {term.replace('_', ' ')}",
    )
    if term != signal and signal != "confidence":
        name, words = f"{name}_beside_token", f"{words}, beside token confidence"
    label = f"estimate's {'standardised slope' if kind == 'beta' else kind} on {term.replace('_', ' ')}"
    return Measure(name, label, words=words, reference=0, asked_in="*" if term in (signal, "accuracy") else None)


def claims(scores: Scores, exploratory: bool) -> Iterator[Claim]:
    plan = scores.data.plan
    for signal in _FILES:
        for arm, found in _fits(scores.data, signal).items():
            for term, slope in found.terms.items():
                if Reason.NO_RATINGS not in slope.beta.reasons:
                    claim = claim_of(scores, arm, "", _beta(signal, term), slope.beta, 0)
                    yield replace(claim, bound=claim.bound or (slope._bound if slope.beta else None))
        for of, against, term, apart in _differences(scores.data, signal):
            measure = _beta(signal, term, "slope")
            if plan.primary is None:  # a contrast that names its measures has no others
                primary = not any(named for one, other, named in pairs(scores.data) if (one, other) == (of, against))
            else:
                primary = measure.name in plan.primary
            yield contrast_of(scores, of, against, "", measure, apart, primary=primary and bool(apart))


def verdict(findings: Findings, arm: Arm, signal: str = "confidence") -> str:
    """What the estimates follow, by the claims on their two slopes."""
    followed: list[bool | None] = []
    for term in (signal, "accuracy"):
        finding = findings.get(_beta(signal, term), "", arm.name)
        if finding and not finding.claim.primary:
            return UNTESTED
        if finding and finding.sign > 0 and fit(arm, signal).terms[term].partial_r.value >= arm.plan.smallest_effect:
            followed.append(True)
        else:
            followed.append(False if finding and (finding.negligible or finding.sign < 0) else None)
    return verdict_of(*followed)


def weights(arm: Arm) -> Found:
    """Each from the main model with one more term."""
    table = block_table(arm).table if has(arm.blocks, "estimate") else pd.DataFrame()
    if has(table, "early", "late", "estimate") and not block_table(arm).one_rating:
        yield "", RECENCY, fit(arm, more="late_minus_early").terms["late_minus_early"].slope
    if has(table, "prediction", "estimate"):
        yield "", EXPECTED, fit(arm, more="prediction").terms["prediction"].slope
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


def section(scores: Scores, findings: Findings) -> Section:
    data = scores.data
    question = "When asked how well a block of trials went, does the estimate follow confidence or real accuracy?"
    out = Section.asking("Local and global confidence", question)
    bias = scores.probed(biases)
    arms = list(_fits(data, "confidence"))
    caption = (
        "Each dot is one block. The dots mix differences between participants and between levels, which the tested "
        "slopes leave out."
    )
    out.chart("global", caption, (_cloud(arms, name) for name in ("confidence", "token_confidence", "accuracy")))
    for signal in _FILES:
        if _fits(data, signal):
            _slopes(out, data, findings, signal)
    for (arm, task, measure), found in bias.found.items():
        if measure == BIAS and found:
            out.routine.append(f"{subject(scores, arm.name, task)}: {BIAS.phrase} was {found:+.1%}.")
    if chance := [f"{arm.name} in {task}" for arm in arms for task in block_table(arm).at_chance]:
        out.warn(f"The regressions leave out what was not clearly above chance: {listed(chance, 6)}.")
    bias.report(out, "Over- and underconfidence in the estimates", "global_bias")
    if not arms:
        return out
    scores.probed(weights, "case").report(out, "What else the estimate follows", "global_weights")
    apart = scores.probed(between)
    apart.report(out, "Between participants: standardised slopes of the mean estimate", "global_between")
    cases = dict.fromkeys(case for _, case, _ in apart.found)
    strips = (
        apart.strip(BETWEEN[t, False], case, f"{case}: β of {t}") for case in cases for t in ("confidence", "accuracy")
    )
    out.chart("global-between", "Slopes between participants, with 95% intervals.", strips)
    out.method(
        "The model is estimate ~ confidence + accuracy + level + task + (1 + confidence | participant), with each "
        "term centred in its session, and level as a cubic. A slope is in shares of the estimate for a share of "
        "confidence or accuracy; an ordinal scale counts as 0 to 1, and running out of time as an error. A term is "
        "followed if its claim is clearly above 0, "
        f"with a partial correlation of {data.plan.smallest_effect} or more. It "
        "is not followed if a test of equivalence shows that it explains "
        f"under {data.plan.smallest_effect**2:.0%} of the "
        "variance that level leaves, or if it is clearly below 0."
    )
    if out.tables["global"]["beta"].isna().all():
        return out
    out.method(
        "Noise in the ratings limits this verdict. Accuracy then carries some of the confidence that the ratings "
        "missed, and confidence looks weaker than it is. The verdict “neither” or “accuracy” can thus be wrong for a "
        "participant whose ratings are mostly noise, and more data do not mend that."
    )
    return out


def _slopes(out: Section, data: Data, findings: Findings, signal: str) -> None:
    fits, file = _fits(data, signal), _FILES[signal]
    words, table, shown, betas = signal.replace("_", " "), [], [], Results("term")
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
            betas.add(arm, term, beta, slope.beta)
        if told != UNTESTED and (finding := findings.get(_beta(signal, signal), "", arm.name)):
            finding.remark = f"Taking both slopes together, {arm.its} estimates {_VERDICTS[told].format(words)}."
            out.say(finding.text)
            _conclude(findings, arm, signal, told)
    strips = (betas.strip(beta, term, f"β of {term.replace('_', ' ')}") for term in (signal, "accuracy"))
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
    if differences := [(of.name, other.name, term, apart) for of, other, term, apart in _differences(data, signal)]:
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


def _conclude(findings: Findings, arm: Arm, signal: str, told: str) -> None:
    """One sentence stands for both slopes, unless it would hide a clear one."""
    both = [findings.get(_beta(signal, term), "", arm.name) for term in (signal, "accuracy")]
    if told == _UNTOLD:
        return
    doubt = " Very noisy confidence ratings could also give this result." if told in ("accuracy", "neither") else ""
    for finding in (one for one in both if one and one.sign >= 0):
        finding.conclusion = f"estimates of a block {_VERDICTS[told].format(signal.replace('_', ' '))}.{doubt}"


def _differences(data: Data, signal: str) -> Iterator[tuple[Arm, Arm, str, Estimate]]:
    fits = _fits(data, signal)
    for of, against, _ in pairs(data):
        for term in (signal, "accuracy") if of in fits and against in fits else ():
            scales = {(b.rated_as_probability, b.estimated_as_share) for b in map(block_table, (of, against))}
            apart = difference(fits[of].terms[term].slope, fits[against].terms[term].slope)
            yield of, against, term, apart if len(scales) == 1 else empty(Reason.SCALES_DIFFER())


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
