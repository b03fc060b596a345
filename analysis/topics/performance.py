"""First order: how well the task was done."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from yoked.analysis.data import quality_flags
from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import Mask, equals, floats, has, rows, texts
from yoked.analysis.data.paradigms import Answer
from yoked.analysis.inference import rivals
from yoked.analysis.inference.contrast import Weights
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import UNIT, Curve, Fact, Measure, Observation, Reported
from yoked.analysis.inference.observations import Cell, Observations
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.scored import mean_over_trials
from yoked.analysis.inference.strips import strips, strips_caption
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Place, Section
from yoked.analysis.stats import first_order, psychometrics
from yoked.analysis.stats.cases import two_options
from yoked.analysis.stats.estimates import Estimate, Floats, empty, notes_of, share, standard_error
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.thresholds import Proportional, proportional, threshold_influence
from yoked.analysis.topics.plots import MOST_LINES, Drawn

ACCURACY = Measure("accuracy", "accuracy", ".1%", UNIT, is_share=True)
D_PRIME = Measure(
    "d_prime",
    "d′",
    reference=0,
    method="d′ and the criterion were computed with 0.5 added to each count (Hautus 1995). A session with no errors "
    "or one response has none of its own, but counts towards a mean with the value that this correction gives.",
)
CRITERION = Measure("criterion", "criterion", reference=0)
RT = Measure(
    "mean_rt_ms",
    "mean RT (ms)",
    ".0f",
    is_mean=True,
    method="Response times are those of right answers or, where no answer is right, of all valid ones. None was "
    "trimmed but by the rules of exclusion above.",
)
MEDIAN_RT = Measure("median_rt_ms", "median RT (ms)", ".0f")
LEVEL = Measure("mean_level", "mean level", ".3g", exact=True)
THRESHOLD = Measure("psychometric_threshold", "psychometric threshold", ".3g", selective=True)
_LAPSING = f"with a lapse rate of up to {psychometrics.MAX_LAPSE}"
_CURVES = {
    "normal": f"Psychometric functions were cumulative normals in the level, {_LAPSING}.",
    "log": f"Over levels spaced by ratios, psychometric functions were normal in the log level, {_LAPSING}.",
    "proportional": "Under a staircase, the threshold came from a fit in which d′ is proportional to the level.",
}
_MOST_LEVELS = 10
_LOPSIDED = 0.005
_ANSWERS = ("response", "correct_response")


class Performance(Topic):
    title = "Performance"
    place = Place.FOLDED
    measures = (ACCURACY, D_PRIME, CRITERION, RT, MEDIAN_RT, LEVEL, THRESHOLD)

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
        missed, correct = design.missed(trials), floats(trials["correct"])
        yield Fact("trials_ok", int((np.isfinite(correct) | equals(trials["status"], "ok")).sum()))
        yield Fact("trials_missing", int(missed.sum()))
        if design.paradigm.scored:
            yield _accuracy(correct, missed, design)
        yield from _response_time(np.where(correct == 0, np.nan, design.times(trials)))
        if design.paradigm.scored and design.paradigm.answer is Answer.CHOICE:
            yield from _detection(trials, missed, design)
        yield from _levels(trials, missed, design)

    def usual(self, observed: Observations, cells: Sequence[Cell]) -> Sequence[Measure]:
        if len(cells) == 1:
            return [ACCURACY]
        design, is_within = observed.design(cells[0]), cells[0][0] is cells[1][0]
        speed = [RT] if is_within or (design and design.asked_columns) else []
        if not (equated(observed, *cells) and observed.entry(*cells[0], ACCURACY)):
            return [ACCURACY, *speed]
        return [THRESHOLD if all(observed.mean(*cell, THRESHOLD) for cell in cells) else LEVEL, *speed]

    def caveats(self, observed: Observations, weights: Weights, measure: Measure) -> tuple[str, str]:
        if measure in (THRESHOLD, LEVEL) and len(weights) == 2 and equated(observed, *weights):
            return "Staircases held both to about the same accuracy, so a lower level is better performance.", ""
        return "", ""

    def objection(self, observed: Observations, weights: Weights, measure: Measure) -> str:
        (arm, _), *others = weights
        is_within = [other for other, _ in others] == [arm]
        if is_within and (measure in (RT, MEDIAN_RT) or (measure == ACCURACY and not arm.factors)):
            return rivals.objection_to_tasks(observed, weights, measure)
        if measure != ACCURACY or len(weights) > 1 or not (design := observed.design(next(iter(weights)))):
            return ""
        # Where one answer is right more often than the others, giving it often beats chance with no look at all.
        trials = design.whole_task.dropna(subset=["correct", "response", "correct_response"])
        said, right = (trials.groupby("session")[name].value_counts(normalize=True) for name in _ANSWERS)
        blind = trials["session"].map((said * right.rename_axis(said.index.names)).groupby("session").sum())
        if trials.empty or blind.mean() < (design.chance or 0) + _LOPSIDED:
            return ""
        sample = design.arm.sample(trials)
        if sample.estimate(sample.mean(floats(trials["correct"]) - floats(blind))).sign > 0:
            return ""
        return (
            f"the right answers are lopsided, and the same responses in a random order would score {blind.mean():.1%}"
        )

    def methods(self, results: Results) -> Iterator[str]:
        yield from super().methods(results)
        fitted = {one.facts.get("psychometric_model") for cell in results.observed.cells.values() for one in cell}
        yield from (text for model, text in _CURVES.items() if model in fitted)

    def describe(self, out: Section, results: Results) -> None:
        tasks = results.data.tasks
        for text in filter(None, (_easiest(results, *cell) for cell in results.observed.cells)):
            out.caution(text)
        caption = f"First-order performance. {strips_caption(results)}"
        out.chart("performance", caption, strips(results, (ACCURACY, D_PRIME, CRITERION, RT)))
        results.means.only(self.measures).report(out, "Means with 95% intervals")
        if results.means.only([ACCURACY, RT]):
            out.method(
                "A criterion above zero favours the option that sorts first, "
                "such as left, or in a yes/no task no. A model's "
                "latency is no response time, so a model has no RT. The threshold is the level halfway from guessing "
                "to the best performance. Under a staircase it comes from a curve of one parameter, in which d′ grows "
                "in proportion to the level."
            )
        caption = (
            f"The level on each trial. The bold line is the arm's median; up to {MOST_LINES} sessions are drawn thin."
        )
        if results.data.dataset.sources:
            caption += " An arm that was yoked to these sessions saw the same levels, and has no line of its own."
        out.chart("staircase", caption, (_tracks(results, task) for task in tasks))
        panels, caption = [_curves(results, task) for task in tasks], "Accuracy by level."
        if any(series.style != "points" for panel in panels for series in panel.series):
            caption += (
                f" The curves are fits to single sessions, up to {MOST_LINES} of an arm. Points are drawn only for a "
                "single session or shared levels, since pooling the staircases of several people flattens the curve."
            )
        out.chart("psychometric", caption, panels)


def _accuracy(correct: Floats, missed: Mask, design: Design) -> Observation:
    scored = np.isfinite(correct)
    if not scored.any():
        return Observation(ACCURACY, empty(Reason.NOT_SCORED()))
    hits, lost = correct[scored].sum(), (missed & ~scored).sum()
    bounds = [right / (scored.sum() + lost) for right in (hits, hits + lost)]
    return Observation(ACCURACY, first_order.accuracy(correct), rows=scored, bounds=bounds, reference=design.chance)


def _detection(trials: pd.DataFrame, missed: Mask, design: Design) -> Iterator[Reported]:
    stimulus, response, paradigm = texts(trials["correct_response"]), texts(trials["response"]), design.paradigm
    options = sorted({*stimulus, *response} - {None}, key=str)
    is_asked = bool(paradigm.withheld) or paradigm.is_detection
    own = first_order.detection(stimulus, response, min_trials=design.plan.min_trials).d_prime
    if not own.n and has(trials, "correct"):
        own = empty(Reason.MANY_OPTIONS() if len(options) > 2 else Reason.NOT_RECORDED())
    known = pd.notna(stimulus) & pd.notna(response)
    shown, said, _ = two_options(stimulus[known], response[known])
    if len(shown) < design.plan.min_trials or set(shown) != {0, 1} or said.max() > 1:
        yield from (Observation(measure, own, asked=is_asked) for measure in (D_PRIME, CRITERION))
        return

    no = paradigm.withheld or (paradigm.options[0] if paradigm.present else options[0])
    if options[0] != no:  # a criterion above 0 is to mean no
        options, shown, said = options[::-1], 1 - shown, 1 - said
    cells = shown * 2 + said
    lost = [(missed & ~known & (stimulus == option)).sum() for option in options[:2]]
    extremes = np.array([[0, lost[0], lost[1], 0], [lost[0], 0, 0, lost[1]]]) + np.bincount(cells, minlength=4)
    bounds = list(first_order.corrected_sensitivity(extremes)[:, 0]) if sum(lost) == (missed & ~known).sum() else None
    corrected, fault = first_order.corrected_detection(cells), None if own else notes_of(own)[0]
    yield Observation(D_PRIME, corrected.d_prime, rows=known, bounds=bounds, asked=is_asked, stands_in=fault)
    favoured = frozenset({("above 0", options[0])})  # an import may call the sides otherwise
    yield Observation(CRITERION, corrected.criterion, rows=known, asked=is_asked, stands_in=fault, scale=favoured)
    if own:
        yield Fact("first_option", options[0])


def _response_time(times: Floats) -> Iterator[Observation]:
    if (timed := np.isfinite(times)).any():
        yield mean_over_trials(RT, times)
        median = first_order.median(times[timed])
        sides = np.sign(times[timed] - median.value)
        moved = sides * standard_error(median) / math.sqrt(len(sides))
        yield Observation(MEDIAN_RT, replace(median, _influence=moved), rows=timed)


def _levels(trials: pd.DataFrame, missed: Mask, design: Design) -> Iterator[Reported]:
    levels, correct = floats(trials["level"]), floats(trials["correct"])
    if len(distinct := np.unique(levels[np.isfinite(levels)])):
        mean = float(np.nanmean(levels))
        yield Observation(LEVEL, Estimate(mean, n=len(levels)), bounds=[mean])
    if count := pd.Series(design.levels(trials)).nunique():
        yield Fact("levels", count)
    if len(distinct) >= 3 and np.isfinite(correct).any():
        said, right = (trials[name].nunique() for name in _ANSWERS)
        if said == 1 < right:  # it is right only by luck, which can still look like a curve
            yield Observation(THRESHOLD, empty(Reason.ONE_RESPONSE(), int(np.isfinite(correct).sum())))
        else:
            yield from _threshold(levels, correct, missed, design)
    steered = trials["staircase"][trials["threshold_times"].isna()].dropna().unique()
    info = design.data.dataset.sessions.get(trials["session"].iloc[0])
    if info and len(steered) == 1 and (settled := info.thresholds.get(steered[0])):
        yield Fact("staircase_threshold", settled.level)


def _threshold(levels: Floats, correct: Floats, missed: Mask, design: Design) -> Iterator[Reported]:
    guess, least = design.chance, design.plan.min_trials
    curve: psychometrics.Psychometric | Proportional
    if design.is_staircased and np.nanmin(levels) > 0 and guess:

        def fit(outcomes: Floats) -> Proportional:
            known = np.isfinite(levels + outcomes)
            is_adaptive = design.arm.traits["yoking"] != "yoked"
            return proportional(levels[known], outcomes[known], guess, least, adaptive=is_adaptive)

        curve, model, known, bounds = fit(correct), "proportional", np.isfinite(levels + correct), None
        moved = threshold_influence(curve, levels[known], correct[known]) if curve.threshold else None
        if missed.any():
            bounds = [fit(np.where(missed, outcome, correct)).threshold.value for outcome in (0, 1)]
        yield Observation(THRESHOLD, replace(curve.threshold, _influence=moved), rows=known, bounds=bounds)
    else:
        curve = psychometrics.psychometric(levels, correct, guess=guess or "free", min_trials=least)
        model = "log" if curve.log else "normal"
        yield Observation(THRESHOLD, curve.threshold)
    for name in ("width", "lapse", "guess"):
        yield Fact(f"psychometric_{name}", getattr(curve, name) if curve.threshold else math.nan)
    yield Fact("psychometric_model", model)
    if curve.threshold:
        yield Curve(curve)


def equated(observed: Observations, of: Cell, against: Cell) -> bool:
    """Whether staircases of their own held both sides to one accuracy, so that they can differ only in level."""
    if not all((design := observed.design(cell)) and design.is_staircased for cell in (of, against)):
        return False
    if of[0] is against[0]:
        one, two = (set(arm.tasks[task]["staircase"].dropna()) for arm, task in (of, against))
        return bool(one) and not one & two
    one, two = (set(map(observed.data.dataset.first_source, arm.unit)) for arm, _ in (of, against))
    return not one & two


def _easiest(results: Results, arm: Arm, task: str) -> str:
    """Many levels that are too hard can hide one at which the task is done."""
    design, accuracy = results.observed.design((arm, task)), results.means.get(arm, task, ACCURACY)
    if not (design and design.chance and design.levels_vary and accuracy):
        return ""
    finding = results.findings.get(ACCURACY, task, arm.name)
    is_far_above = accuracy.value > design.chance + (1 - design.chance) / 3
    if (finding and finding.sign) or accuracy.low > design.chance or is_far_above:
        return ""
    scored = arm.once(design.trials).dropna(subset="correct")
    if not (found := quality_flags.seen_at_easiest(rows(scored, ["level", "correct"]), design.chance)):
        return ""
    return (
        f"{results.subject(arm.name, task)}: accuracy over all levels, {accuracy.value:.0%}, is not clearly above "
        f"chance, but {found}. "
        "`yoked titrate` finds the levels that suit it."
    )


def _tracks(results: Results, task: str) -> Panel:
    series, drawn = [], set[str]()
    for arm in results.data.arms:
        sources = set(map(results.data.dataset.first_source, arm.unit))
        if task in arm.tasks and not sources <= drawn and results.observed.cells[arm, task][0].design.is_staircased:
            trials = arm.tasks[task]
            drawn |= sources
            sessions = trials.groupby("session", sort=False)
            for _, own in list(sessions["level"])[:MOST_LINES] if len(sessions) > 1 else ():
                series.append(Series("", arm.colour, range(1, len(own) + 1), own.tolist(), "faint"))
            middle = trials["level"].groupby(sessions.cumcount() + 1).median()
            series.append(Series(arm.name, arm.colour, middle.index.tolist(), middle.tolist(), "line"))
    return Panel(task, "trial of the task", "level", sorted(series, key=lambda line: line.style))


def _curves(results: Results, task: str) -> Panel:
    cells = [Drawn(results, arm, task) for arm in results.data.arms if task in arm.tasks]
    series = [series for cell in cells for series in _by_level(cell)]
    shown = [x for line in series for x in line.x if not isinstance(x, str)]
    models = {one.facts.get("psychometric_model") for cell in cells for one in cell.sessions}
    is_log = models - {None} == {"log"} and min(shown, default=0) > 0
    return Panel(task, "level", "accuracy", series, log="x" if is_log else "")


def _by_level(cell: Drawn) -> Iterator[Series]:
    arm, sessions, trials = cell.arm, cell.sessions, cell.trials.dropna(subset=["level", "correct"])
    fitted = [(one.session, one.curve) for one in sessions if one.curve and THRESHOLD in one.observations]
    for session, curve in fitted[:MOST_LINES]:
        own = floats(trials.loc[trials["session"] == session, "level"])
        x = np.linspace(own.min(), own.max(), 120)
        yield cell.line(x, curve.at(x), faint=len(sessions) > 3)
    if trials["threshold_times"].nunique() == 1 and not cell.design.levels_vary:
        return  # each session had one level, which was its own threshold
    levels = trials["level"].nunique()
    if levels > 1 and (len(sessions) == 1 or (levels <= _MOST_LEVELS and not cell.design.is_staircased)):
        groups = trials["level"] if levels <= _MOST_LEVELS else pd.qcut(trials["level"], 6, duplicates="drop")
        parts = [part for _, part in trials.groupby(groups, observed=True)]
        shares = [_share_right(arm, part, alone=len(sessions) == 1) for part in parts]
        yield Series(arm.name, arm.colour, [part["level"].mean() for part in parts], shares, "points")


def _share_right(arm: Arm, trials: pd.DataFrame, *, alone: bool) -> Estimate:
    if alone:
        return share(trials["correct"].sum(), len(trials))
    sample = arm.sample(trials)
    return sample.estimate(sample.mean(floats(trials["correct"])), ACCURACY.limits)
