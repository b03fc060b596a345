"""What evidence that comes after a choice does to the confidence in it, and to a second choice.

The evidence always favours the right answer, and its strength is dealt apart from the choice. So whoever uses it grows
surer with its strength after a right answer, and less sure after an error (Fleming, van der Putten and Daw 2018).
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile, takewhile

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import floats, rising, texts
from yoked.analysis.data.stored_protocol import StoredStep
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import UNIT, Measure, Observation, Reported
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.charts import Panel, Series
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.estimates import Estimate, Floats, empty
from yoked.analysis.stats.influence import from_influence
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.regression import MIN_DF
from yoked.analysis.topics.plots import Drawn, by_task, close, panels_of

_OUTCOMES = {1: ("correct", "a right answer"), 0: ("error", "an error")}
_SUPPORTS = {"confidence": "confidence", "kept": "keeping the choice"}
"""What shows how far a participant still holds to its choice."""
_AXES = {"confidence": "rating, rescaled to 0–1", "kept": "share of choices kept"}
EFFECTS = {
    (support, right): Measure(
        f"later_{support}_{name}",
        f"later evidence on {what}, after {outcome}",
        "+.1%",
        reference=0,
        primary=True,
        words=f"the effect of later evidence on {what} after {outcome}",
        means=(
            f"After {outcome}, {what} rose with the strength of later evidence",
            f"After {outcome}, {what} fell with the strength of later evidence",
        ),
    )
    for support, what in _SUPPORTS.items()
    for right, (name, outcome) in _OUTCOMES.items()
}


def _from_the_sample(design: Design) -> list[StoredStep]:
    """The step that draws more evidence for the first choice, and those after it that are about the same question."""
    steps = takewhile(lambda step: step.sampled_answer != "new", design.arm.steps(design.task))
    return list(dropwhile(lambda step: step.sampled_answer != "same", steps))


def _strength(trials: pd.DataFrame, design: Design) -> "pd.Series[float]":
    """A multiple of the level counts as such, since a staircase may move the level by the choices."""
    prefix = _from_the_sample(design)[0].prefix
    return trials[f"{prefix}sample_{'times' if design.has(f'{prefix}sample_times') else 'level'}"]


def _supports(trials: pd.DataFrame, design: Design) -> dict[str, Floats]:
    """The first rating after the sample, from 0 to 1, and whether the first choice after it stayed the same."""
    found: dict[str, Floats] = {}
    for step in _from_the_sample(design):
        if step.kind == "confidence":
            unit, stated = (floats(trials[f"{step.prefix}confidence_{name}"]) for name in ("unit", "p"))
            found.setdefault("confidence", rising(unit, stated))
        elif step.kind == "choice" and not step.is_unscored:
            second = texts(trials[f"{step.prefix}response"])
            return found | {"kept": np.where(pd.isna(second), np.nan, second == texts(trials["response"]))}
    return found


class LaterEvidence(Topic):
    title = "Evidence after the choice"
    question = "Does evidence that comes after a choice change the confidence in it?"
    measures = tuple(EFFECTS.values())

    def applies(self, design: Design) -> bool:
        if not (_from_the_sample(design) and design.has("correct")):
            return False
        strength = _strength(design.trials, design)
        follows_level = (strength == design.trials["level"]).all()
        return strength.nunique() > 1 and not follows_level

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Reported]:
        every = floats(_strength(design.trials, design))
        strength = floats(_strength(trials, design)) / (np.nanmax(every) - np.nanmin(every))
        for name, support in _supports(trials, design).items():
            is_lacking = np.isfinite(strength) & np.isnan(support)
            bounds = [np.nan] if is_lacking.any() else None  # what is missing could move a slope any way
            for right in _OUTCOMES:
                rows = np.isfinite(strength + support) & (floats(trials["correct"]) == right)
                slope = _slope(support[rows], strength[rows], floats(trials["level"])[rows])
                yield Observation(EFFECTS[name, right], slope, rows=rows, bounds=bounds)

    def describe(self, out: Section, results: Results) -> None:
        def panels(support: str) -> list[Panel]:
            def draw(cell: Drawn) -> Iterator[Series]:
                x, y = floats(_strength(cell.trials, cell.design)), _supports(cell.trials, cell.design)[support]
                for right in _OUTCOMES:
                    rows = floats(cell.trials["correct"]) == right
                    points = cell.points(x, y, UNIT, rows, is_share=support == "kept")
                    yield replace(points, style="joined", hollow=not right)

            blank = Panel("", "strength of the later evidence", _AXES[support], ())
            return panels_of(results, EFFECTS[support, 1], blank, draw)

        caption = "After right answers (filled) and after errors (hollow), with 95% intervals."
        out.chart("later-evidence", caption, [panel for support in _SUPPORTS for panel in panels(support)])
        if by_task(results, EFFECTS["confidence", 1]):
            out.note("A rating that follows more evidence can know more than the choice did, so an M-ratio may pass 1.")
        method = (
            "The effect of later evidence is the least-squares slope on its strength, with the level of the first "
            "stimulus held equal, for right answers and errors apart (after Fleming et al. 2018). It is given as the "
            "change from the weakest evidence to the strongest, as a share of the scale or of the trials."
        )
        present = [measure for measure in self.measures if by_task(results, measure)]
        close(out, results, "later-evidence-participants", present, method)


def _slope(y: Floats, x: Floats, level: Floats) -> Estimate:
    """With each trial's influence from leaving it out, which makes the interval that of HC3."""
    terms = np.column_stack([x, np.ones(len(x)), np.nan_to_num(level)])
    if len(y) - terms.shape[1] < MIN_DF:
        return empty(Reason.TOO_FEW_TRIALS(), len(y))
    if np.linalg.matrix_rank(terms) == np.linalg.matrix_rank(terms[:, 1:]):
        return empty(Reason.COLLINEAR(), len(y))
    inverse = np.linalg.pinv(terms)
    slopes, leverage = inverse @ y, np.einsum("ij,ji->i", terms, inverse)
    left = (y - terms @ slopes).round(12)
    return from_influence(round(float(slopes[0]), 12), inverse[0] * left / np.maximum(1 - leverage, 0.05))
