"""The usual figure of a measure: a row for each arm and task, with its mean and a dot for each participant."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from yoked.analysis.data.arms import Arm
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.observations import by_unit
from yoked.analysis.inference.results import Results
from yoked.analysis.report.charts import Dots, Strip
from yoked.analysis.stats.means import Measured

_MOST_ROWS = 60


def strips_caption(results: Results) -> str:
    people = sum(arm.human for arm in results.data.arms)
    band = " The grey band is the people's interval." if people == 1 < len(results.data.arms) else ""
    cut = f" The first {_MOST_ROWS} rows are drawn." if len(results.observed.cells) > _MOST_ROWS else ""
    has_dots = any(len(set(arm.unit.values())) > 1 for arm in results.data.arms)
    dots = ", and small dots are participants or sessions" if has_dots else ""
    return f"Markers are means with 95% intervals{dots}.{band}{cut}"


def strips(results: Results, measures: Sequence[Measure]) -> Iterator[Strip]:
    tasks, means = results.data.tasks, results.means
    cells = [cell for cell in results.observed.cells if any((*cell, measure) in means.found for measure in measures)]
    cells = sorted(cells, key=lambda cell: (tasks.index(cell[1]), cell[0].number))[:_MOST_ROWS]
    for measure in measures:
        rows = [_row(results, arm, task, measure) for arm, task in cells]
        for task in dict.fromkeys(task for _, task in cells):
            prefix = f"{task}: " if len(tasks) > 1 else ""
            rows += (replace(row, label=prefix + row.label) for row in means.published_dots(task, measure))
        yield Strip(measure.label, rows, measure.reference, measure.percent)


def _row(results: Results, arm: Arm, task: str, measure: Measure) -> Dots:
    label = arm.name
    if len(results.data.tasks) > 1:
        label = f"{task}: {arm.name}" if len(results.data.arms) > 1 else task
    mean = results.means.get(arm, task, measure)
    sessions = _sessions(results, arm, task, measure) if mean else {}
    each = each_participant(results, arm, task, measure) if mean else []
    valued = sum(bool(one.estimate) for one in sessions.values())
    note = f"{valued} of {len(sessions)} sessions" if valued < len(sessions) else ""
    return Dots(label, arm.colour, mean, each, note, group=task)


def _sessions(results: Results, arm: Arm, case: str, measure: Measure) -> Mapping[str, Measured]:
    entry = results.observed.entry(arm, case, measure)
    return results.observed.of(arm, case, measure) if entry and not entry.is_pooled else {}


def each_participant(results: Results, arm: Arm, case: str, measure: Measure) -> list[float]:
    units = by_unit(_sessions(results, arm, case, measure), arm.unit)
    return [fmean(one.estimate.value for one in unit) for unit in units.values()]
