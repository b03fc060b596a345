"""Local and global: what the estimate of a whole block follows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.block_table import block_table
from yoked.analysis.data.frames import floats, has
from yoked.analysis.data.shown import is_text_only
from yoked.analysis.data.stored_protocol import blocks_of
from yoked.analysis.inference.claims import Finding, Findings
from yoked.analysis.inference.comparisons import comparisons
from yoked.analysis.inference.contrast import contrast
from yoked.analysis.inference.measure import Measure, Observation
from yoked.analysis.inference.observations import Cell, Observations
from yoked.analysis.inference.results import Found, Results, probed
from yoked.analysis.inference.tables import cell
from yoked.analysis.inference.topic import Probing
from yoked.analysis.report.charts import Dots, Panel, Series, Strip
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, as_columns, as_row, number
from yoked.analysis.stats.global_estimates import LARGEST_ABSENT_SLOPE, no_slope
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.regression import linear, z_scores
from yoked.analysis.topics.local_global.bias import BIAS, ESTIMATE, PREDICTION, biases, luck, of_sessions
from yoked.analysis.topics.local_global.slopes import (
    UNTESTED,
    cases_of,
    concluded,
    difference_of,
    fit,
    measure_of,
    signals_of,
    tasks_of,
    verdict,
)
from yoked.analysis.wording import listed
from yoked.core.errors import no_such, quote
from yoked.engine.steps.base import Row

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
_OWN_TERMS = ("confidence", "token_confidence", "accuracy", "level", "edit", "estimate", "prediction")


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

    def check(self, data: Data) -> None:
        tables = data.dataset.trials, data.dataset.blocks
        for name in (name for name in data.plan.global_terms if name != "feedback"):
            column = next((table[name] for table in tables if name in table), None)
            if name in _OWN_TERMS:
                raise data.planned.refusal(f"the regression has {quote(name)} already", "global_terms")
            if column is None:
                raise data.planned.refusal(no_such("column", name, [*tables[0], *tables[1]]), "global_terms")
            if not pd.api.types.is_numeric_dtype(column):
                raise data.planned.refusal(f"{quote(name)} holds text; expected a column of numbers", "global_terms")

    def of_sessions(self, arm: Arm) -> Iterator[tuple[str, str, Measure, Estimate]]:
        return of_sessions(arm)

    def pooled(self, observed: Observations, arm: Arm) -> Iterator[Observation]:
        yield from super().pooled(observed, arm)
        if not (means := probed(arm, biases)):
            return
        blocks = block_table(arm)
        estimates = blocks.table.dropna(subset="estimate").groupby("session")["block"].nunique()
        is_the_question = bool(estimates.max() >= _BLOCKS_FOR_A_QUESTION)
        level = BIAS if blocks.estimated_as_share else ESTIMATE
        scale = frozenset({"estimates": blocks.estimated_as_share}.items())
        for task, measure, mean in means:
            shared = luck(arm, task) if measure in (BIAS, PREDICTION) else 0
            is_asked = is_the_question and measure == level
            yield Observation(measure, mean, case=task, asked=is_asked, shared_error=shared, scale=scale)
        for signal in signals_of(arm):
            for task in cases_of(arm):
                yield from _observed(arm, signal, task, is_the_question)
            for task in tasks_of(arm) if cases_of(arm) == [""] else ():  # a pooled verdict is checked against these
                yield from (replace(one, asked=False) for one in _observed(arm, signal, task, is_the_question))

    def conclude(self, observed: Observations, findings: Findings) -> Iterator[Finding]:
        for arm in observed.data.arms:
            for signal in signals_of(arm):
                for task in cases_of(arm):
                    yield from concluded(findings, arm, signal, task)

    def describe(self, out: Section, results: Results) -> None:
        bias, arms = results.probed(biases), [arm for arm in results.data.arms if signals_of(arm)]
        caption = (
            "Each dot is one block. The dots mix differences between participants and between levels, which the tested "
            "slopes leave out."
        )
        predictors = ("confidence", "token_confidence", "accuracy")
        out.chart("global", caption, (panel for name in predictors for panel in _clouds(arms, name)))
        for signal in _FILES:
            if cells := [(arm, task) for arm in arms if signal in signals_of(arm) for task in cases_of(arm)]:
                _slopes(out, results, cells, signal)
        for (arm, task, measure), found in bias.found.items():
            if measure == BIAS and found:
                out.routine.append(f"{results.subject(arm.name, task)}: {BIAS.phrase} was {found:+.1%}.")
        if chance := [f"{arm.name} in {task}" for arm in arms for task in block_table(arm).at_chance]:
            out.warn(f"The regressions leave out what was not clearly above chance: {listed(chance, 6)}.")
        if unaware := [arm.name for arm in arms if _cannot_know_its_accuracy(results.data, arm)]:
            out.caution(
                f"At a block's estimate, the context of {listed(unaware, 4)} held neither the images nor any feedback. "
                "That leaves almost no way to know one's accuracy, so estimates that do not follow it are no fault."
            )
        bias.report(out, "Over- and underconfidence in the estimates", "global_bias")
        if rescaled := [arm.name for arm in bias.only([ESTIMATE]).arms if not block_table(arm).estimated_as_share]:
            out.note(
                f"The estimates of {listed(rescaled, 4)} are ratings, rescaled so that the scale's ends count as "
                "0% and 100%. They are no shares, and are not compared with any."
            )
        if not arms:
            return
        results.probed(weights, "case").report(out, "What else the estimate follows", "global_weights")
        apart = results.probed(between)
        apart.report(out, "Between participants: standardised slopes of the mean estimate", "global_between")
        cases = dict.fromkeys(case for (_, case, _), slope in apart.found.items() if slope)
        strips = (
            apart.strip(BETWEEN[t, False], case, f"{case}: β of {t}")
            for case in cases
            for t in ("confidence", "accuracy")
        )
        out.chart("global-between", "Slopes between participants, with 95% intervals.", strips)
        was_fitted = any(fit(arm, "confidence").terms["accuracy"].slope for arm in arms)
        tell = out.method if was_fitted else out.note
        tell(
            "Block estimates are regressed on confidence, accuracy, level, task, time and earlier blocks, by least "
            "squares with jackknife errors over participants. "
            "Each session has its own mean and trend, and its first block "
            "serves only as an earlier one. Earlier blocks enter by their estimates and by all the terms, which keeps "
            "the bias of short series (Nickell 1981) out of the slopes. Level enters as a cubic. A slope is in shares "
            "of the estimate for a share of confidence or accuracy; an ordinal scale counts as 0 to 1, and running "
            "out of time as an error."
        )
        tell(
            "A claim on a slope had to hold both for ratings free of noise and for the noisiest that the data allow. "
            "A term was not followed if a test of equivalence put its slope under "
            f"{LARGEST_ABSENT_SLOPE}, and its semipartial correlation under {results.data.plan.smallest_effect}."
        )


def _observed(arm: Arm, signal: str, task: str, is_compared: bool) -> Iterator[Observation]:
    blocks, found = block_table(arm), fit(arm, signal, task=task)
    scale = frozenset({"ratings": blocks.rated_as_probability, "estimates": blocks.estimated_as_share}.items())
    for term, slope in found.terms.items():
        if Reason.NO_RATINGS in slope.beta.reasons:
            continue
        is_main, bound = term in (signal, "accuracy"), slope._bound if slope.beta else None
        is_asked = is_main or term in arm.plan.global_terms
        yield Observation(measure_of(signal, term), slope.beta, case=task, asked=is_asked, smallest_effect=bound)
        if is_main:
            yield Observation(measure_of(signal, term, "slope"), slope.slope, case=task, asked=is_compared, scale=scale)
    if found.difference:
        yield Observation(difference_of(signal), found.difference, case=task)


def _slopes(out: Section, results: Results, cells: Sequence[Cell], signal: str) -> None:
    file, findings, words = _FILES[signal], results.findings, signal.replace("_", " ")
    table, shown = [], []
    betas: dict[str, list[Dots]] = {signal: [], "accuracy": []}
    for arm, task in cells:
        found, told = fit(arm, signal, task=task), verdict(findings, arm, signal, task)
        who = f"{arm.name}, in {task}" if task else arm.name
        for term, slope in found.terms.items():
            row: Row = {**arm.head(), "term": term, "slope": slope.slope.value, "beta": slope.beta.value}
            row |= {"ci_low": slope.beta.low, "ci_high": slope.beta.high}
            row |= as_columns("slope", slope.slope) | as_columns("partial_r", slope.partial_r)
            row |= as_columns("slope_if_noisy", slope.if_noisy) | {"least_reliability": found.reliability}
            row |= {"unique_variance": slope.unique_variance, "verdict": told, "blocks": found.blocks}
            table.append(row | {"model": found.model or None, "arm": arm.name, "note": slope.slope.note or None})
            table[-1] |= {"task": task} if task else {}
            raw = cell(slope.slope, ".2g" if term.startswith("level") else ".2f")
            rest = [slope.beta, slope.partial_r, number(slope.unique_variance, ".0%")] if slope.slope else []
            if slope.slope and term in (signal, "accuracy") and found.reliability < 1:
                rest.append(f"{slope.if_noisy}\nat a reliability of {found.reliability:.2f}")
            if any(each.slope for each in found.terms.values()):
                shown.append([who, term.replace("_", " "), raw, *rest])
            if term in betas:
                betas[term].append(Dots(who, arm.colour, slope.beta))
        if told != UNTESTED and (finding := findings.get(measure_of(signal, signal), task, arm.name)):
            out.say(finding.text)
    strips = (Strip(f"β of {term.replace('_', ' ')}", dots, 0) for term, dots in betas.items())
    out.chart(
        f"{file.replace('_', '-')}-slopes",
        f"What the estimate follows within sessions, with {words}: standardised slopes with 95% intervals.",
        strips,
    )
    out.show(
        f"Slopes within sessions, with {words}",
        ["arm", "term", "slope", "β", "partial r", "variance explained alone", "slope, for the noisiest ratings"],
        shown,
    )
    out.tables[file] = pd.DataFrame(table)
    if differences := list(_differences(results, signal)):
        out.show(
            "Do the slopes differ? These contrasts are not paired",
            ["contrast", "term", "difference in slope", "over all the noise that the data allow"],
            (
                [f"{a} − {b}", t, cell(d, "+.2f"), _over_all_noise(d)]
                for a, b, t, d in differences
                if d or Reason.SCALES_DIFFER in d.reasons
            ),
        )
        out.tables[f"{file}_contrasts"] = pd.DataFrame(
            {"of": a, "against": b, "term": t, **as_row(d)} for a, b, t, d in differences
        )


def _cannot_know_its_accuracy(data: Data, arm: Arm) -> bool:
    """Whether it is a model whose context holds neither a trial's images nor any feedback when it estimates."""
    if arm.traits["kind"] != "model" or not arm.protocol:
        return False
    if {block.get("history") or arm.protocol["history"] for block in blocks_of(arm.protocol)} == {"trial"}:
        return True
    first = arm.trials.iloc[0]
    keeps_images = any(step.keys.get("keep") == "all" for task in set(arm.trials["task"]) for step in arm.steps(task))
    return not (
        keeps_images or has(arm.trials, "feedback") or is_text_only(data.dataset, first["session"], first["trial"])
    )


def _over_all_noise(found: Estimate) -> str:
    down, up = found._noise
    return f"{number(found.low - down, '+.2f')} to {number(found.high + up, '+.2f')}" if found.bounded else ""


def _differences(results: Results, signal: str) -> Iterator[tuple[str, str, str, Estimate]]:
    for comparison in (one for one in comparisons(results.data) if one.is_of_two_arms):
        of, against = comparison.sides
        for task, term in product(cases_of(of) if signals_of(of) else (), (signal, "accuracy")):
            if apart := contrast(results.observed, comparison.cells(task), measure_of(signal, term, "slope")):
                yield of.name, against.name, f"{term}, in {task}" if task else term, apart.estimate


def _clouds(arms: Sequence[Arm], name: str) -> Iterator[Panel]:
    """Arms share a panel only if its axes mean the same for each: a probability is not a rescaled rating."""
    words = name.replace("_", " ")
    alike: dict[tuple[bool, bool], list[Series]] = {}
    for arm in arms:
        blocks = block_table(arm)
        if len(table := blocks.table.dropna(subset=[name, "estimate"]).head(1500)):
            dots = Series(arm.name, arm.colour, table[name].tolist(), table["estimate"].tolist(), "cloud")
            is_probability = name != "confidence" or blocks.rated_as_probability
            alike.setdefault((is_probability, blocks.estimated_as_share), []).append(dots)
    for (is_probability, is_share), series in alike.items():
        x_label = "the block's accuracy" if name == "accuracy" else f"the block's {words}, as a probability"
        yield Panel(
            f"Estimate by {words}",
            x_label if is_probability else "the block's ratings, rescaled to 0–1",
            "estimated share correct" if is_share else "estimate, rescaled to 0–1",
            series,
            "diagonal" if is_probability and is_share else None,
        )
