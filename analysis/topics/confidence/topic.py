"""Second order: which measures of confidence a design is judged by, and their section."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import floats, has
from yoked.analysis.inference.contrast import Weights
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import UNIT, Measure, Reported
from yoked.analysis.inference.observations import Cell, Observations
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.strips import strips, strips_caption
from yoked.analysis.inference.tables import stated
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Place, Section
from yoked.analysis.stats.cases import MIN_CASES
from yoked.analysis.stats.estimates import Estimate, at_least, share
from yoked.analysis.stats.probability import probability_bins
from yoked.analysis.stats.second_order import BINS, MAX_RATINGS, MIN_D_PRIME
from yoked.analysis.topics.confidence import objections, scoring
from yoked.analysis.topics.confidence.signals import (
    AGREEMENT,
    ERROR_INSIGHT,
    RATING,
    SIGNALS,
    STATED,
    TOKEN,
    VERBAL,
    Rated,
    Signal,
    binning,
    rated,
)
from yoked.analysis.topics.performance import ACCURACY, D_PRIME, equated
from yoked.analysis.wording import listed
from yoked.engine.steps.base import Row

_FEWEST_IN_BIN = 5
_MOST_POINTS = 11
_INFLATED = {measure for signal in SIGNALS for measure in (signal.auroc2, signal.m_ratio_pooled)}
"""By levels that vary."""
_AREAS = {measure for signal in SIGNALS for measure in (signal.auroc2, signal.auroc2_within_level, signal.meta_d)}
_FALLS_WITH_ACCURACY = (
    "This measure falls with accuracy even in an ideal observer, so by itself it is no verdict on metacognition."
)


class Confidence(Topic):
    title = "Confidence"
    place = Place.FOLDED
    measures = (RATING, STATED, *VERBAL.measures, *TOKEN.measures, AGREEMENT, ERROR_INSIGHT)

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterable[Reported]:
        return scoring.observations(trials, design)

    def usual(self, observed: Observations, cells: Sequence[Cell]) -> Sequence[Measure]:
        def everywhere(measure: Measure) -> bool:
            return all(observed.entry(*cell, measure) for cell in cells)

        signal = VERBAL if everywhere(VERBAL.auroc2) else TOKEN
        sensitivity = next(filter(everywhere, [signal.auroc2_within_level, signal.auroc2]), ERROR_INSIGHT)
        if len(cells) == 1:
            return [signal.overconfidence, sensitivity]
        mean = VERBAL.mean if everywhere(VERBAL.mean) else signal.mean
        sides = (arm.tasks[task] for arm, task in cells)
        if everywhere(STATED) and not objections.scales_are_alike(observed.data, sides):
            mean = STATED
        if not everywhere(signal.auroc2_vs_ideal) or equated(observed, *cells):
            return [mean, sensitivity]
        has_bound = sensitivity.name in observed.data.plan.equivalence
        return [mean, signal.auroc2_vs_ideal, *[sensitivity] * has_bound]

    def caveats(self, observed: Observations, weights: Weights, measure: Measure) -> tuple[str, str]:
        if measure in _AREAS and len(weights) > 1:
            accuracy = objections.accuracy_difference(observed, weights)
            aside = f"Accuracy differed by {accuracy:+.1%}. The M-ratio is the measure that allows for that."
            return _FALLS_WITH_ACCURACY, aside if accuracy else ""
        if measure in _INFLATED and any((design := observed.design(cell)) and design.levels_vary for cell in weights):
            return "The level varied, and confidence that follows only the level raises this measure too.", ""
        return "", ""

    def objection(self, observed: Observations, weights: Weights, measure: Measure) -> str:
        if len(weights) == 1:
            return ""
        return objections.of_scales(observed, weights, measure) or objections.of_accuracy(observed, weights, measure)

    def methods(self, results: Results) -> Iterator[str]:
        if not results.means.only([signal.auroc2 for signal in SIGNALS]):
            return
        plan = results.data.plan
        padding = "1 / (2 × ratings)" if plan.padding is None else f"{plan.padding:g}"
        if results.means.only([VERBAL.mean]):
            yield "Confidence was rescaled to run from 0 at the least sure point of its scale to 1 at the surest."
        if results.means.only([VERBAL.overconfidence]):
            yield "Overconfidence was the mean stated probability minus accuracy."
        yield "AUROC2 was the area under the type 2 ROC curve (Fleming and Lau 2014)."
        if results.means.only([signal.auroc2_within_level for signal in SIGNALS]):
            yield (
                "Within levels, it compared only trials that were alike in level, in all else that the design varied, "
                "and in the option chosen."
            )
        if results.means.only([signal.auroc2_vs_ideal for signal in SIGNALS]):
            yield (
                "Relative to an ideal observer, it was that less the value for an observer with the participant's own "
                "d′, criterion and use of the scale."
            )
        yield f"meta-d′ was fitted by maximum likelihood (Maniscalco and Lau 2012), with {padding} added to each cell."
        if any(sessions[0].design.levels_vary for sessions in results.observed.cells.values()):
            yield (
                "Where the level varied, that gave only the pooled M-ratio. For meta-d′ and the other M-ratios, d′ and "
                "the confidence criteria followed the level, by probit regressions."
            )
        how = "at each session's quantiles, keeping ties together" if plan.binning == "quantile" else "of equal width"
        which = "Confidence" if plan.bins else f"Confidence with more than {MAX_RATINGS} possible values"
        if plan.bins or any(_has_many_values(results.data, arm) for arm in results.data.arms):
            yield f"{which} was first cut into {plan.bins or BINS} bins {how}; AUROC2 used the ratings as given."
        yield (
            f"These measures were left empty with under {plan.min_trials} trials ({2 * plan.min_trials} for meta-d′). "
            f"AUROC2 and meta-d′ also needed {MIN_CASES} errors and {MIN_CASES} ratings other than the commonest, and "
            f"meta-d′ a d′ of at least {MIN_D_PRIME} and 1.96 standard errors."
        )

    def is_shown(self, results: Results) -> bool:
        return True  # it also gives each arm's sentence

    def describe(self, out: Section, results: Results) -> None:
        means = results.means
        signals = [signal for signal in SIGNALS if means.only([signal.auroc2])]
        out.routine += filter(None, (" ".join(_finding(results, arm, task)) for arm, task in results.observed.cells))
        varied = dict.fromkeys(
            task
            for (arm, task), sessions in results.observed.cells.items()
            if sessions[0].design.levels_vary and any(means.get(arm, task, signal.auroc2) for signal in signals)
        )
        if varied:
            out.warn(
                f"The level varies from trial to trial in {listed(varied)}. Easy trials are both more often right and "
                "rated higher, which inflates plain AUROC2 and the M-ratio with levels pooled (Rahnev and Fleming "
                "2019). They are here for comparison with papers. The other measures allow for the level."
            )
        unknown = [arm.name for arm in results.data.arms if not arm.protocol and arm.trials["level"].isna().all()]
        if signals and unknown:
            out.warn(
                f"The data of {listed(unknown, 4)} record no level. If it varied, as under a staircase, that inflates "
                "their AUROC2 and M-ratio."
            )
        uses = [_scale_use(results.data, task) for task in results.data.tasks]
        caption = "How the confidence scale was used."
        if any(series.style == "steps" for panel in uses for series in panel.series):
            caption += " Where the shares are added up, a tall step is a favourite rating."
        out.chart("scale-use", caption, uses)
        curves: list[Row] = []
        for signal in signals:
            main = (signal.mean, signal.auroc2, signal.auroc2_within_level, signal.meta_d, signal.m_ratio)
            caption = f"Metacognition, from {signal.word} confidence. {strips_caption(results)}"
            if signal is VERBAL:
                scale = results.data.shared_scale(arm.trials for arm in results.data.arms)
                ends = f", which runs from {scale.min:g} to {scale.max:g}," if scale else ""
                caption += f" For mean confidence, the scale{ends} has its unsure end at 0 and its sure end at 1."
            out.chart(f"{signal.word}-confidence", caption, strips(results, main))
            own = [RATING, STATED] if signal is VERBAL else [AGREEMENT]
            measures = [*signal.measures, signal.hierarchical_m_ratio, *own]
            means.only(measures).report(out, f"From {signal.word} confidence: means with 95% intervals")
            out.chart(
                f"{signal.word}-calibration",
                f"Accuracy at each level of {signal.word} confidence, in bins of {_FEWEST_IN_BIN} trials or more. "
                "Where the scale means a probability, points under the diagonal are overconfident.",
                [panel for task in results.data.tasks for panel in _curves(results, task, signal, curves)],
            )
        if VERBAL not in signals:  # no response was right or wrong
            means.only([VERBAL.mean, RATING, STATED]).report(out, "Ratings: means with 95% intervals")
        means.only([ERROR_INSIGHT]).report(out, "Whether confidence follows the size of the error, with 95% intervals")
        if signals:
            out.tables["calibration"] = pd.DataFrame(curves)
            out.method(
                "AUROC2 is the chance that a right answer is rated above an error, so 0.5 is no insight. It falls with "
                "accuracy even in an ideal observer. So arms that may differ in accuracy are compared by how far each "
                "lies from an ideal observer of its own sensitivity. The M-ratio allows for accuracy too: 1 "
                "means that confidence used all the evidence that the choice did. The hierarchical M-ratio is the "
                "median participant's, and also uses those who have too few trials for a fit of their own. "
                "Overconfidence is the stated probability minus accuracy, and is given only for a scale that means a "
                "probability. Chance alone gives an expected calibration error (ECE), so that of a calibrated "
                "observer stands beside it."
            )
        if TOKEN in signals:
            out.method("Token confidence is scored on the most probable option.")


def _has_many_values(data: Data, arm: Arm) -> bool:
    for trials in arm.tasks.values():
        for signal in SIGNALS:
            if len((given := rated(arm, trials, signal)).confidence):
                points = binning(data, signal, given)["points"]
                if len(set(given.confidence) if points is None else points) > MAX_RATINGS:
                    return True
    return False


def _finding(results: Results, arm: Arm, task: str) -> Iterator[str]:
    def get(measure: Measure) -> Estimate:
        return results.means.get(arm, task, measure)

    accuracy, d_prime, who = get(ACCURACY), get(D_PRIME), results.subject(arm.name, task)
    asked = results.asked((arm, task))
    untested = (m for m in asked if get(m) and not results.findings.get(m, task, arm.name))  # the rest are claims
    if own := [f"{m.phrase} was {stated(get(m), m.spec)}" for m in untested]:
        yield f"{who}: {listed(own)}."
    if not accuracy:
        if results.observed.of(arm, task, ACCURACY):
            yield f"{who}: no accuracy ({accuracy.note})."
        elif not asked and arm.tasks[task]["response"].notna().any():
            yield f"{who}: no answer was right or wrong."
        elif not any(has(each.trials, "response") or has(each.trials, "correct") for each in results.data.arms):
            yield f"{who}: no trial has a response."
        return
    correct = arm.tasks[task]["correct"]
    of = "trials"
    if correct.isna().any():
        of = f"the {correct.count():,} of {len(correct):,} trials that could be scored"
    opening = "Responses were" if own else f"{who}:"
    yield f"{opening} correct on {accuracy:.1%} of {of}" + (f", d′ {stated(d_prime)}." if d_prime else ".")
    for signal in SIGNALS:
        if (arm, task, signal.auroc2) not in results.means.found:
            continue
        ratio = signal.hierarchical_m_ratio if get(signal.hierarchical_m_ratio) else signal.m_ratio
        for measure in (signal.auroc2, ratio) if get(signal.auroc2) else (signal.auroc2,):
            if found := get(measure):
                yield f"The {measure.label} was {stated(found, measure.spec, measure.reference)}."
            else:
                yield f"There is no {measure.label} ({found.note})."


def _curves(results: Results, task: str, signal: Signal, table: list[Row]) -> Iterator[Panel]:
    """Those who stated probabilities have one panel, and those who gave other ratings another."""
    by_kind: dict[bool, dict[Arm, Rated]] = {}
    for arm in (arm for arm in results.data.arms if task in arm.tasks):
        if len((given := rated(arm, arm.tasks[task], signal)).correct):
            by_kind.setdefault(bool(np.isfinite(given.probability).all()), {})[arm] = given
    return (_curve(results, task, signal, arms, table) for arms in by_kind.values())


def _curve(results: Results, task: str, signal: Signal, arms: Mapping[Arm, Rated], table: list[Row]) -> Panel:
    probable = all(np.isfinite(given.probability).all() for given in arms.values())
    scale = results.data.shared_scale(given.trials for given in arms.values()) if signal is VERBAL else None
    ends = (scale.min, scale.max) if scale and not probable and not scale.probability else (0, 1)
    series = []
    for arm, given in arms.items():
        x = given.probability if probable else given.confidence
        as_share = x if 0 <= x.min() <= x.max() <= 1 else (x - x.min()) / (np.ptp(x) or 1)
        bins, sample, points = probability_bins(as_share), arm.sample(trials := given.trials), []
        stimuli = arm.stimuli(trials)
        for inside in (bins == index for index in np.unique(bins)):
            count = len(np.unique(stimuli[inside]))
            accuracy = share(given.correct[inside].mean() * count, count)
            if sample.by_unit:
                accuracy = at_least(sample.estimate(sample.mean(given.correct, inside), UNIT), accuracy)
            if inside.sum() >= _FEWEST_IN_BIN:
                points.append((ends[0] + float(x[inside].mean()) * (ends[1] - ends[0]), accuracy))
            table.append(
                {**arm.head(), "arm": arm.name, "task": task, "signal": signal.word, "is_probability": probable}
                | {"confidence": float(x[inside].mean()), "trials": int(inside.sum()), "accuracy": accuracy.value}
                | {"ci_low": accuracy.low, "ci_high": accuracy.high}
            )
        series.append(Series(arm.name, arm.colour, [x for x, _ in points], [y for _, y in points]))
    if probable:
        return Panel(task, "stated probability", "accuracy", series, "diagonal")
    label = "rating, rescaled to 0–1" if ends == (0, 1) else f"rating ({ends[0]:g} to {ends[1]:g})"
    return Panel(task, label, "accuracy", series)


def _scale_use(data: Data, task: str) -> Panel:
    """No rating is put into a bin, since bins that hold unequally many points of a scale draw a sawtooth."""
    arms, series = [arm for arm in data.arms if task in arm.tasks], []
    shared = data.shared_scale(arm.tasks[task] for arm in arms)
    short = shared is not None and len(shared.points) <= _MOST_POINTS
    low, high = (shared.min, shared.max) if shared else (0, 1)
    for arm in arms:
        ratings = np.sort(floats(arm.tasks[task]["confidence" if shared else "confidence_unit"].dropna()))
        if not len(ratings):
            continue
        if shared and short:
            shares = [float(np.isclose(ratings, point).mean()) for point in shared.points]
            series.append(Series(arm.name, arm.colour, list(shared.points), shares))
        else:
            points = np.unique([low, *ratings, high])
            below = np.searchsorted(ratings, points, side="right") / len(ratings)
            series.append(Series(arm.name, arm.colour, [low, *points.tolist()], [0, *below.tolist()], "steps"))
    y_label = "share of ratings" if short else "share at or below"
    return Panel(task, "rating" if shared else "rating, each scale rescaled to 0–1", y_label, series, 0)
