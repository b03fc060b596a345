"""The classic paradigms: for each that the data hold, its usual figure and its measures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr

from yoked.analysis.data.arms import Arm
from yoked.analysis.data.frames import Mask, floats, numeric, sureness
from yoked.analysis.data.paradigms import Paradigm
from yoked.analysis.data.stored_protocol import tasks_of
from yoked.analysis.measures import catalogue as named
from yoked.analysis.measures.paradigms import MIN_SET_SIZE
from yoked.analysis.measures.results import UNIT, Measure
from yoked.analysis.measures.score import Score
from yoked.analysis.measures.scores import Scores
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Place, Section
from yoked.analysis.sections.performance import MOST_LINES, strips, strips_caption
from yoked.analysis.stats.circular import mixture_density
from yoked.analysis.stats.comparisons import LAPSE
from yoked.analysis.stats.estimates import ANY, Estimate, Floats, rescaled, share
from yoked.analysis.stats.probability import probability_bins
from yoked.analysis.wording import listed

_MOST_POINTS = 10
_ERROR_BINS = 36


@dataclass(frozen=True)
class _Cell:
    """One arm's trials of a task."""

    scores: Scores
    arm: Arm
    task: str

    @property
    def sessions(self) -> Sequence[Score]:
        return self.scores.cells[self.arm, self.task]

    @property
    def paradigm(self) -> Paradigm:
        return self.sessions[0].paradigm

    @property
    def trials(self) -> pd.DataFrame:
        return self.arm.tasks[self.task]

    def mean(self, measure: Measure) -> float:
        return self.scores.means.get(self.arm, self.task, measure).value

    def line(self, x: Floats, y: Floats, *, faint: bool = False) -> Series:
        return Series(self.arm.name, self.arm.colour, x.tolist(), y.tolist(), "faint" if faint else "line")

    def points(self, x: Floats, y: Floats, limits: tuple[float, float] = ANY, where: Mask | bool = True) -> Series:
        """The mean of y at each x or, if those are many, in bins of about equally many trials."""
        sample, known, means = self.arm.sample(self.trials), np.isfinite(x + y) & where, []
        groups = _groups(x, known)
        for rows in groups:
            if limits == UNIT and not sample.by_unit:
                means.append(share(y[rows].sum(), int(rows.sum())))
            else:
                means.append(sample.estimate(sample.mean(y, rows), limits))
        return Series(self.arm.name, self.arm.colour, [float(x[rows].mean()) for rows in groups], means, "points")


def _groups(x: Floats, known: Mask) -> list[Mask]:
    edges = np.unique(x[known].round(9))
    if len(edges) > _MOST_POINTS:
        edges = np.unique(np.quantile(x[known].round(9), np.arange(8) / 8, method="lower"))
    place = np.searchsorted(edges, x.round(9), side="right") - 1
    return [known & (place == index) for index in range(len(edges))]


def _cells(scores: Scores, measure: Measure) -> dict[str, list[_Cell]]:
    """By task, the arms to which this measure applies."""
    found: dict[str, list[_Cell]] = {}
    for arm, task in scores.cells:
        if scores.of(arm, task, measure):
            found.setdefault(task, []).append(_Cell(scores, arm, task))
    return found


def _panels(scores: Scores, measure: Measure, blank: Panel, draw: Callable[[_Cell], Iterator[Series]]) -> list[Panel]:
    return [
        replace(blank, title=task, series=[series for cell in cells for series in draw(cell)])
        for task, cells in _cells(scores, measure).items()
    ]


def _close(scores: Scores, out: Section, name: str, measures: Sequence[Measure], method: str) -> Section:
    """Each participant's values, the table of means, and how they were made."""
    if means := scores.means.only(measures):
        out.chart(name, strips_caption(scores), strips(scores, measures[:4]))
        means.report(out, "Means with 95% intervals")
        out.method(method)
    return out


def _warn_of_pooling(scores: Scores, out: Section, measure: Measure) -> None:
    """One curve through the trials of several conditions may describe none of them."""
    for task, cells in _cells(scores, measure).items():
        trials, set_size = cells[0].trials, cells[0].paradigm.set_size
        factors = tasks_of(cells[0].arm.protocol).get(trials["task"].iloc[0], {}).get("factors", {})
        varied = [name for name, factor in factors.items() if factor.get("values") and trials[name].nunique() > 1]
        if pooled := [name for name in varied if not set_size or trials.groupby(set_size)[name].nunique().max() > 1]:
            text = (
                f"In {task}, the {measure.phrase} pools over {listed(pooled)}. For each, add: --set split={pooled[0]}"
            )
            out.caution(text)


def sections(scores: Scores) -> list[Section]:
    """Each is empty unless the data allow it."""
    return [each(scores) for each in (_comparison, _opinion, _detection, _search, _capacity, _estimates, _angles)]


def _comparison(scores: Scores) -> Section:
    def draw(cell: _Cell) -> Iterator[Series]:
        counts = np.sort([floats(cell.trials[column]) for column in cell.paradigm.counts], axis=0)
        ratios = counts[1] / np.where(counts[0] > 0, counts[0], np.nan)
        yield cell.points(ratios, floats(cell.trials["correct"]), UNIT)
        x = np.linspace(1, np.nanmax(ratios, initial=1), 60)
        yield cell.line(x, ndtr((x - 1) / (cell.mean(named.WEBER) * np.hypot(x, 1))))

    out = Section.asking("Comparison of numbers", "How finely are two numbers told apart?")
    measures = (named.WEBER, named.NUMBER_WEIGHT, named.SIZE_WEIGHT, named.SPACING_WEIGHT)
    method = (
        "The Weber fraction w is fitted by maximum likelihood to P(correct) = Φ(|n₁ − n₂| / (w √(n₁² + n₂²))), after "
        "Halberda and others (2008). Lower is finer. It takes no account of other cues, or of lapses."
    )
    if scores.means.only(measures[1:]):
        method += (
            " The weights are those of DeWind and others (2015), from a probit regression of the choice on log₂ of the "
            "ratios of number, Size and Spacing. One who judges by number alone has 0 for the last two."
        )
    elif not any(named.WEBER in scores.asked(cell) for cell in scores.cells):  # the protocol asks something else
        out.place = Place.FOLDED
        scores.means.only(measures).report(out, "Means with 95% intervals")
        if out.parts:
            out.method(method)
        return out
    blank = Panel("", "larger count over smaller", "accuracy", (), 0.5)
    caption = "Accuracy by the ratio of the counts. The curve is that of the arm's mean Weber fraction."
    out.chart("weber", caption, _panels(scores, named.WEBER, blank, draw))
    return _close(scores, out, "weber-participants", measures, method)


def _opinion(scores: Scores) -> Section:
    def draw(cell: _Cell) -> Iterator[Series]:
        levels = floats(cell.trials["level"])
        x = np.linspace(np.nanmin(levels), np.nanmax(levels), 120)
        curves = [score.equality for score in cell.sessions if score.equality and score.equality.pse]
        yield from (cell.line(x, curve(x), faint=len(cell.sessions) > 3) for curve in curves[:MOST_LINES])
        yield cell.points(levels, cell.paradigm.said_second(cell.trials), UNIT)

    out, panels = (
        Section.asking("Judgements with no right answer", "At which level are the two responses equally likely?"),
        [],
    )
    for task, cells in _cells(scores, named.PSE).items():
        series = [series for cell in cells for series in draw(cell)]
        standard = cells[0].sessions[0].facts.get("standard")
        upright = standard if isinstance(standard, float) else None
        panels.append(Panel(task, "level", f"share “{cells[0].paradigm.options[1]}”", series, 0.5, upright=upright))
    caption = (
        f"The response by level. The curves are fits to single sessions, up to {MOST_LINES} of an arm, and cross ½ at "
        "the PSE. The points pool an arm's trials, and so lie flatter where participants differ."
    )
    if any(panel.upright is not None for panel in panels):
        caption += " The upright line is the standard."
    out.chart("subjective-equality", caption, panels)
    _warn_of_pooling(scores, out, named.PSE)
    method = (
        "The point of subjective equality (PSE) is the level at which both responses are as likely. The just "
        "noticeable difference (JND) is half the distance from 25% to 75%. Both come from a cumulative normal, fitted "
        f"by maximum likelihood with a lapse rate of {LAPSE:.0%}."
    )
    if not panels:
        method = "The table of participants names each task's second option."
    return _close(scores, out, "pse-participants", (named.PSE, named.PSE_SHIFT, named.JND, named.SECOND_OPTION), method)


def _detection(scores: Scores) -> Section:
    def draw(cell: _Cell) -> Iterator[Series]:
        arm, paradigm, trials = cell.arm, cell.paradigm, cell.trials
        own = [[one.estimates[rate].value for one in cell.sessions] for rate in (named.FALSE_ALARMS, named.HITS)]
        yield Series(arm.name, arm.colour, own[0], own[1], "cloud")
        said, present, sure = paradigm.said_second(trials), floats(trials[paradigm.present]), sureness(trials)
        rated = np.isfinite(said + present + sure)
        if len(set(present[rated])) == 2 and not arm.rated_choice(trials["task"].iloc[0]):
            rank = probability_bins((sure[rated] - sure[rated].min()) / (np.ptp(sure[rated]) or 1))
            evidence = (2 * said[rated] - 1) * (rank + 1)
            passed = evidence >= np.append(np.unique(evidence), np.inf)[:, None]
            rates = (passed[:, present[rated] == signal].mean(1).tolist() for signal in (0, 1))
            yield Series(arm.name, arm.colour, next(rates), next(rates), "joined")

    out = Section.asking("Detection", "How well is a signal told from its absence?")
    if any(score.paradigm.present and not score.paradigm.set_size for cell in scores.cells.values() for score in cell):
        blank = Panel("", "false alarms", "hits", (), "diagonal")
        caption = (
            "Hits against false alarms. Each pale dot is one session. The joined points are the ROC curve of an arm's "
            "pooled ratings, if it gave any, from a sure no to a sure yes."
        )
        out.chart("roc", caption, _panels(scores, named.HITS, blank, draw))
    if not scores.means.only([named.HITS]):
        return out
    method = (
        "A hit is a yes on a trial with the signal, and a false alarm a yes on one without. d′ = z(H) − z(F) takes "
        "equal variances. A criterion above zero is a leaning towards no."
    )
    measures = (named.HITS, named.FALSE_ALARMS, named.D_PRIME, named.CRITERION)
    return _close(scores, out, "detection-participants", measures, method)


def _search(scores: Scores) -> Section:
    def by_presence(cell: _Cell, y: Floats, limits: tuple[float, float]) -> Iterator[Series]:
        sizes, present = (floats(cell.trials[name]) for name in (cell.paradigm.set_size, cell.paradigm.present))
        for signal in (1, 0):
            yield replace(cell.points(sizes, y, limits, present == signal), style="joined", hollow=not signal)

    def times(cell: _Cell) -> Iterator[Series]:
        right = floats(cell.trials["correct"]) == 1
        return by_presence(cell, np.where(right, cell.sessions[0].times(cell.trials), np.nan), ANY)

    def accuracy(cell: _Cell) -> Iterator[Series]:
        return by_presence(cell, floats(cell.trials["correct"]), UNIT)

    out = Section.asking("Search", "How does search depend on the number of items?")
    panels = _panels(scores, named.SEARCH_SLOPE, Panel("", "set size", "mean RT of right answers (ms)", ()), times)
    panels += _panels(scores, named.ACCURACY_SLOPE, Panel("", "set size", "accuracy", ()), accuracy)
    out.chart("search", "Search by set size. Filled markers have a target, and hollow ones have none.", panels)
    _warn_of_pooling(scores, out, named.ACCURACY_SLOPE)
    measures = (named.SEARCH_SLOPE, named.ABSENT_SLOPE, named.SEARCH_INTERCEPT, named.ACCURACY_SLOPE)
    method = (
        "A slope is the least-squares line through one session's trials. That of response time uses the right answers. "
        "A model's latency is no response time, so a model has only the slope of its accuracy."
    )
    return _close(scores, out, "search-participants", measures, method)


def _capacity(scores: Scores) -> Section:
    def draw(cell: _Cell) -> Iterator[Series]:
        paradigm, trials, sample = cell.paradigm, cell.trials, cell.arm.sample(cell.trials)
        sizes, changed = floats(trials[paradigm.set_size]), floats(trials[paradigm.present])
        said, x, y = paradigm.said_second(trials), list[float](), list[Estimate]()
        for rows in _groups(sizes, np.isfinite(sizes + said)):
            hits, false_alarms = (sample.mean(said, rows & (changed == signal)) for signal in (1, 0))
            held = hits - false_alarms
            if paradigm.whole_display:
                held /= np.where(false_alarms < 1, 1 - false_alarms, np.nan)
            x.append(float(sizes[rows].mean()))
            y.append(sample.estimate(x[-1] * held))
        yield Series(cell.arm.name, cell.arm.colour, x, y)

    out = Section.asking("Change detection", "How many items are held in memory?")
    caption = "K at each set size, from an arm's pooled trials. On the diagonal, every item is held."
    out.chart("capacity", caption, _panels(scores, named.CAPACITY, Panel("", "set size", "K", (), "diagonal"), draw))
    method = (
        "K = N (H − F) for a set size N where one item is tested (Cowan), and N (H − F) / (1 − F) where the whole "
        f"display is (Pashler). A session's K is the mean over set sizes of {MIN_SET_SIZE} or more, if it has any."
    )
    return _close(scores, out, "capacity-participants", [named.CAPACITY], method)


def _estimates(scores: Scores) -> Section:
    def logs(cell: _Cell) -> tuple[Floats, Floats]:
        targets, said = (numeric(cell.trials[name]) for name in ("correct_response", "response"))
        return np.log(np.where(targets > 0, targets, np.nan)), np.log(np.where(said > 0, said, np.nan))

    def medians(cell: _Cell) -> Iterator[Series]:
        found = cell.points(*logs(cell))
        y = [rescaled(mean, np.exp) for mean in found.y if isinstance(mean, Estimate)]
        yield replace(found, x=np.exp(np.array(found.x)).tolist(), y=y, style="joined")

    def scatter(cell: _Cell) -> Iterator[Series]:
        x, y = logs(cell)
        groups = _groups(x, np.isfinite(x + y))
        errors, sessions = pd.Series(y - x), cell.trials["session"].to_numpy()
        spreads = [errors[rows].groupby(sessions[rows]).var().mean() ** 0.5 for rows in groups]
        yield Series(cell.arm.name, cell.arm.colour, [float(np.exp(x[rows].mean())) for rows in groups], spreads)

    def errors(cell: _Cell) -> Iterator[Series]:
        yield cell.points(numeric(cell.trials["correct_response"]), cell.paradigm.errors(cell.trials))

    out = Section.asking("Estimates of a number", "How do estimates relate to the right answer?")
    panels = _panels(scores, named.EXPONENT, Panel("", "right answer", "estimate", (), "diagonal", log="xy"), medians)
    panels += _panels(scores, named.EXPONENT, Panel("", "right answer", "scatter", (), 0, log="x"), scatter)
    caption = (
        "The geometric mean of the estimates, on log axes, where a power law is a straight line. And their scatter "
        "within sessions, which is level under Weber's law."
    )
    out.chart("estimation", caption, panels)
    if not panels:
        blank = Panel("", "right answer", "mean error", (), 0)
        out.chart(
            "estimation", "The response minus the right answer.", _panels(scores, named.SIGNED_ERROR, blank, errors)
        )
    measures = (named.EXPONENT, named.SCATTER, named.SIGNED_ERROR, named.ABSOLUTE_ERROR, named.GAIN, named.RESPONSE)
    method = (
        "The power law, estimate = gain × right answer ^ exponent, is fitted to each session by least squares on logs. "
        "The scatter is the SD of the natural log of the estimates around it, and about their coefficient of variation."
    )
    if not scores.means.only([named.SCATTER]):
        method = "An error is the response minus the right answer, where there is one."
    return _close(scores, out, "estimation-participants", measures, method)


def _angles(scores: Scores) -> Section:
    def draw(cell: _Cell) -> Iterator[Series]:
        errors, periods = cell.paradigm.errors(cell.trials), {one.facts.get("period_deg") for one in cell.sessions}
        if len(periods) > 1 or not isinstance(period := periods.pop(), int) or np.isnan(errors).all():
            return
        width = period / _ERROR_BINS
        place = np.floor(errors[np.isfinite(errors)] / width + 0.5).astype(int) % _ERROR_BINS
        bins = np.arange(-_ERROR_BINS // 2, _ERROR_BINS // 2 + 1)
        density = np.bincount(place, minlength=_ERROR_BINS)[bins] / len(place) / width
        yield Series(cell.arm.name, cell.arm.colour, (bins * width).tolist(), density.tolist(), "points")
        x, parts = np.linspace(-period / 2, period / 2, 241), (named.CIRCULAR_BIAS, named.GUESS_RATE, named.MIXTURE_SD)
        fits = ([one.estimates[part].value for part in parts] for one in cell.sessions)
        if curves := [mixture_density(x - bias, rate, sd, period) for bias, rate, sd in fits if sd > 0]:
            yield cell.line(x, np.mean(curves, axis=0))

    out = Section.asking("Reports of an angle", "How precisely is an angle reported?")
    caption = "The distribution of an arm's errors. The curve is the mean of its sessions' fitted mixtures."
    blank = Panel("", "error (degrees clockwise)", "share of trials a degree", (), 0)
    out.chart("circular-error", caption, _panels(scores, named.CIRCULAR_ERROR, blank, draw))
    measures = (named.CIRCULAR_ERROR, named.MIXTURE_SD, named.GUESS_RATE, named.CIRCULAR_BIAS, named.CIRCULAR_SD)
    method = (
        "Guessing gives a mean absolute error of a quarter of the dial's period. The guess rate and the SD without "
        "guesses are those of a von Mises mixed with a uniform distribution (Zhang and Luck 2008), fitted to each "
        "session by maximum likelihood. A report of another item of the display counts as a guess."
    )
    return _close(scores, out, "circular-participants", measures, method)
