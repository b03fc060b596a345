"""First order: how well the task was done."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

import numpy as np
import pandas as pd

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import floats
from yoked.analysis.measures.catalogue import ACCURACY, CRITERION, D_PRIME, FIRST_ORDER, RT
from yoked.analysis.measures.results import Measure
from yoked.analysis.measures.scores import Scores, by_unit
from yoked.analysis.report.charts import Dots, Panel, Series, Strip
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, share

MOST_LINES = 30
_MOST_LEVELS = 10
_MOST_ROWS = 60


def strips_caption(scores: Scores) -> str:
    people = sum(arm.human for arm in scores.data.arms)
    band = " The grey band is the people's interval." if people == 1 < len(scores.data.arms) else ""
    cut = f" The first {_MOST_ROWS} rows are drawn." if len(scores.cells) > _MOST_ROWS else ""
    return f"Markers are means with 95% intervals, and small dots are participants or sessions.{band}{cut}"


def section(scores: Scores) -> Section:
    out, tasks = Section("Performance"), scores.data.tasks
    caption = f"First-order performance. {strips_caption(scores)}"
    out.chart("performance", caption, strips(scores, (ACCURACY, D_PRIME, CRITERION, RT)))
    scores.means.only(FIRST_ORDER).report(out, "Means with 95% intervals")
    if scores.means.only([ACCURACY, RT]):
        out.method(
            "A criterion above zero favours the option that sorts first, "
            "such as left, or in a yes/no task no. A model's "
            "latency is no response time, so a model has no RT. The threshold is the level halfway from guessing to "
            "the best performance. Under a staircase it comes from a curve of one parameter, in which d′ grows in "
            "proportion to the level."
        )
    caption = f"The level on each trial. The bold line is the arm's median; up to {MOST_LINES} sessions are drawn thin."
    if scores.data.dataset.sources:
        caption += " An arm that was yoked to these sessions saw the same levels, and has no line of its own."
    out.chart("staircase", caption, (_tracks(scores, task) for task in tasks))
    caption = (
        f"Accuracy by level. The curves are fits to single sessions, up to {MOST_LINES} of an arm. Points are drawn "
        "only for a single session or shared levels, since pooling the staircases of several people flattens the curve."
    )
    out.chart("psychometric", caption, (_curves(scores, task) for task in tasks))
    return out


def strips(scores: Scores, measures: Sequence[Measure]) -> Iterator[Strip]:
    cells = sorted(scores.cells, key=lambda cell: (scores.data.tasks.index(cell[1]), cell[0].number))
    cells = [(arm, task) for arm, task in cells if any((arm, task, m) in scores.means.found for m in measures)]
    for measure in measures:
        rows = []
        for arm, task in cells[:_MOST_ROWS]:
            label = arm.name
            if len(scores.data.tasks) > 1:
                label = f"{task}: {arm.name}" if len(scores.data.arms) > 1 else task
            mean = scores.means.get(arm, task, measure)
            units = by_unit(scores.of(arm, task, measure), arm.unit).values() if mean else ()
            each = [fmean(one.estimate.value for one in unit) for unit in units]
            own = [one.estimate for one in scores.of(arm, task, measure).values()]
            some = f"{sum(map(bool, own))} of {len(own)} sessions" if mean and not all(own) else ""
            rows.append(Dots(label, arm.colour, mean, each, some, group=task))
        for task in dict.fromkeys(task for _, task in cells[:_MOST_ROWS]):
            prefix = f"{task}: " if len(scores.data.tasks) > 1 else ""
            rows += (replace(row, label=prefix + row.label) for row in scores.means.published_dots(task, measure))
        yield Strip(measure.label, rows, measure.reference, measure.percent)


def _tracks(scores: Scores, task: str) -> Panel:
    series, drawn = [], set[str]()
    for arm in scores.data.arms:
        sources = set(map(scores.data.dataset.first_source, arm.unit))
        if task in arm.tasks and not sources <= drawn and scores.staircased((arm, task)):
            trials = arm.tasks[task]
            drawn |= sources
            sessions = trials.groupby("session", sort=False)
            for _, own in list(sessions["level"])[:MOST_LINES] if len(sessions) > 1 else ():
                series.append(Series("", arm.colour, range(1, len(own) + 1), own.tolist(), "faint"))
            middle = trials["level"].groupby(sessions.cumcount() + 1).median()
            series.append(Series(arm.name, arm.colour, middle.index.tolist(), middle.tolist(), "line"))
    return Panel(task, "trial of the task", "level", sorted(series, key=lambda line: line.style))


def _accuracy(arm: Arm, trials: pd.DataFrame, *, alone: bool) -> Estimate:
    if alone:
        return share(trials["correct"].sum(), len(trials))
    sample = arm.sample(trials)
    return sample.estimate(sample.mean(floats(trials["correct"])), ACCURACY.limits)


def _curves(scores: Scores, task: str) -> Panel:
    series = []
    for arm in (arm for arm in scores.data.arms if task in arm.tasks):
        trials, cell = arm.tasks[task].dropna(subset=["level", "correct"]), scores.cells[arm, task]
        fitted = [score for score in cell if score.curve and score.curve.threshold][:MOST_LINES]
        for score in fitted:
            own = floats(trials.loc[trials["session"] == score.session, "level"])
            x = np.linspace(own.min(), own.max(), 60)
            assert score.curve
            series.append(
                Series(arm.name, arm.colour, x.tolist(), score.curve(x).tolist(), "faint" if len(cell) > 3 else "line")
            )
        levels = trials["level"].nunique()
        if trials["threshold_times"].nunique() == 1 and not scores.levels_vary((arm, task)):
            continue  # each session had one level, which was its own threshold
        if levels > 1 and (len(cell) == 1 or (levels <= _MOST_LEVELS and not scores.staircased((arm, task)))):
            groups = trials["level"] if levels <= _MOST_LEVELS else pd.qcut(trials["level"], 6, duplicates="drop")
            parts = [part for _, part in trials.groupby(groups, observed=True)]
            shares = [_accuracy(arm, part, alone=len(cell) == 1) for part in parts]
            series.append(Series(arm.name, arm.colour, [part["level"].mean() for part in parts], shares, "points"))
    return Panel(task, "level", "accuracy", series)
