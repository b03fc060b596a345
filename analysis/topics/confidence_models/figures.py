"""Confidence by level for right answers and errors, beside what a model predicts, and the models' BICs."""

import numpy as np

from yoked.analysis.data.frames import Mask
from yoked.analysis.report.charts import Dots, Panel, Series, Strip
from yoked.analysis.stats.confidence.fit import Fitted
from yoked.analysis.stats.estimates import Estimate, Floats
from yoked.analysis.stats.sample import Sample
from yoked.analysis.topics.confidence_models.ranking import Ranking
from yoked.analysis.topics.confidence_models.sessions import distinct

_MOST_POINTS, _BANDS, _FEWEST = 10, 6, 5


def behind(ranking: Ranking, title: str) -> Strip:
    leads = {**ranking.leads, ranking.leader: Estimate(0.0)}
    return Strip(title, [Dots(one.name, ranking.arm.colour, leads[one.name]) for one in distinct(ranking.models)], 0)


def by_level(ranking: Ranking, title: str) -> Panel:
    """Each rating counts as the mean of its bin, in the data as in the model."""
    arm, sessions = ranking.arm, ranking.fitted
    level, right, rating, *expected = np.hstack([_trials(one.fits[ranking.leader]) for one in sessions])
    frames = [one.trials[one.rows] for one in sessions]
    sample = Sample(*(np.concatenate([of(frame) for frame in frames]) for of in (arm.units, arm.stimuli)))
    bands, series = _bands(level), []
    for outcome in (1, 0) if len(bands) > 1 else ():
        chance, total = expected[:2] if outcome else expected[2:]
        drawn = [inside for inside in bands if (inside & (right == outcome)).sum() >= _FEWEST]
        x = [float(level[inside].mean()) for inside in drawn]
        seen = [sample.estimate(sample.mean(rating, inside & (right == outcome)), (0, 1)) for inside in drawn]
        curve = [float(total[inside].sum() / chance[inside].sum()) for inside in drawn]
        series.append(Series("", arm.colour, x, seen, "points", hollow=not outcome))
        series.append(Series("", arm.colour, x, curve, "fitted", hollow=not outcome))
    return Panel(title, "level", "rating, rescaled to 0–1", series)


def _bands(level: Floats) -> list[Mask]:
    tops = np.unique(level)
    if len(tops) > _MOST_POINTS:
        tops = np.quantile(level, np.arange(1, _BANDS) / _BANDS)
    band = np.asarray(np.searchsorted(tops, level))
    return [band == number for number in np.unique(band)]


def _trials(fit: Fitted) -> Floats:
    """Each one's level, outcome and rating. Then, for a right answer and for an error: P, and P × the mean rating."""
    table, p = fit.table, fit.probabilities()
    case, side, rating = np.unravel_index(table.cell, table.counts.shape)
    right, wrong = p[case, table.shown[case]], p[case, 1 - table.shown[case]]
    seen = table.level[case], table.shown[case] == side, table.values[rating]
    return np.array([*seen, right.sum(1), right @ table.values, wrong.sum(1), wrong @ table.values])
