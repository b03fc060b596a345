"""Yes or no: hits, false alarms and the ROC curve."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import floats, sureness
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import UNIT, Measure, Observation, Reported
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Place, Section
from yoked.analysis.stats.probability import probability_bins
from yoked.analysis.stats.yes_no import yes_rates
from yoked.analysis.topics.performance import CRITERION, D_PRIME
from yoked.analysis.topics.plots import Drawn, by_task, close, panels_of

HITS = Measure("hit_rate", "hits", ".1%", UNIT, words="rate of hits")
FALSE_ALARMS = Measure("false_alarm_rate", "false alarms", ".1%", UNIT, words="rate of false alarms")


class Detection(Topic):
    title = "Detection"
    question = "How well is a signal told from its absence?"
    measures = (HITS, FALSE_ALARMS)

    def applies(self, design: Design) -> bool:
        paradigm = design.paradigm
        return bool(
            paradigm.present and (paradigm.is_detection or paradigm.set_size or design.plan_names(self.measures))
        )

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
        present, said = floats(trials[design.paradigm.present]), design.paradigm.said_second(trials)
        rows = np.isfinite(present + said)
        rates = yes_rates(present[rows], said[rows])
        yield Observation(HITS, rates.hits, rows=rows)
        yield Observation(FALSE_ALARMS, rates.false_alarms, rows=rows)

    def section(self, results: Results) -> Section:
        """With a set size, hits and false alarms only support another measure."""
        section = super().section(results)
        if not any(cell.paradigm.is_detection for cells in by_task(results, HITS).values() for cell in cells):
            section.place = Place.FOLDED
        return section

    def describe(self, out: Section, results: Results) -> None:
        def draw(cell: Drawn) -> Iterator[Series]:
            arm, paradigm, trials = cell.arm, cell.paradigm, cell.trials
            own = [cell.each(rate) for rate in (FALSE_ALARMS, HITS)]
            yield Series(arm.name, arm.colour, own[0], own[1], "cloud")
            said, present, sure = paradigm.said_second(trials), floats(trials[paradigm.present]), sureness(trials)
            rated = np.isfinite(said + present + sure)
            if len(set(present[rated])) == 2 and not arm.rated_choice(trials["task"].iloc[0]):
                rank = probability_bins((sure[rated] - sure[rated].min()) / (np.ptp(sure[rated]) or 1))
                evidence = (2 * said[rated] - 1) * (rank + 1)
                passed = evidence >= np.append(np.unique(evidence), np.inf)[:, None]
                rates = (passed[:, present[rated] == signal].mean(1).tolist() for signal in (0, 1))
                yield Series(arm.name, arm.colour, next(rates), next(rates), "joined")

        if any(not cells[0].paradigm.set_size for cells in by_task(results, HITS).values()):
            blank = Panel("", "false alarms", "hits", (), "diagonal")
            caption = (
                "Hits against false alarms. Each pale dot is one session. The joined points are the ROC curve of an "
                "arm's pooled ratings, if it gave any, from a sure no to a sure yes."
            )
            out.chart("roc", caption, panels_of(results, HITS, blank, draw))
        method = (
            "A hit is a yes on a trial with the signal, and a false alarm a yes on one without. d′ = z(H) − z(F) takes "
            "equal variances. A criterion above zero is a leaning towards no."
        )
        measures = (HITS, FALSE_ALARMS, D_PRIME, CRITERION)
        close(out, results, "detection-participants", measures, method)
