"""Go or no-go: the responses that should have been withheld, and those that should have been made."""

from collections.abc import Iterator

import pandas as pd

from yoked.analysis.data.frames import texts
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import UNIT, Measure, Observation, Reported
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.yes_no import yes_rates
from yoked.analysis.topics.performance import CRITERION, D_PRIME
from yoked.analysis.topics.plots import close

COMMISSIONS, OMISSIONS = (
    Measure(
        f"{kind}_rate",
        f"{kind} errors",
        ".1%",
        UNIT,
        primary=True,
        primary_for="contrast",
        words=f"rate of {kind} errors",
    )
    for kind in ("commission", "omission")
)


class Withholding(Topic):
    title = "Go and no-go"
    question = "Is a response withheld when it should be, and only then?"
    measures = (COMMISSIONS, OMISSIONS)

    def applies(self, design: Design) -> bool:
        return bool(design.paradigm.withheld)

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
        right, response = texts(trials["correct_response"]), texts(trials["response"])
        rows, withheld = pd.notna(right) & pd.notna(response), design.paradigm.withheld
        is_go, went = right[rows] != withheld, response[rows] != withheld
        yield Observation(COMMISSIONS, yes_rates(~is_go, went).hits, rows=rows)
        yield Observation(OMISSIONS, yes_rates(is_go, ~went).hits, rows=rows)

    def describe(self, out: Section, results: Results) -> None:
        method = (
            "A commission error is a response on a trial that asked for none, and an omission error is none, by the "
            "deadline, on a trial that asked for one. Each rate is of the trials of its kind. For d′ a response counts "
            "as a yes, and a criterion above zero is a leaning towards withholding."
        )
        close(out, results, "withholding-participants", (*self.measures, D_PRIME, CRITERION), method)
