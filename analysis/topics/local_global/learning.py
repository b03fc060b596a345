"""Asymmetric learning from confidence and feedback, after Katyal and others (2025)."""

import math
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.block_table import block_table
from yoked.analysis.data.frames import has
from yoked.analysis.data.keeping import kept
from yoked.analysis.inference.contrast import Weights
from yoked.analysis.inference.measure import Measure, Observation
from yoked.analysis.inference.observations import Observations
from yoked.analysis.inference.results import Found, Results
from yoked.analysis.inference.tables import MeasureTable
from yoked.analysis.inference.topic import Probing
from yoked.analysis.report.charts import Dots, Strip
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.asymmetries import (
    MIN_BLOCKS,
    SYMMETRIC,
    Asymmetry,
    asymmetry,
    deltas_of,
    identified,
    symmetric_bic,
)
from yoked.analysis.stats.estimates import Estimate, empty, noted
from yoked.analysis.stats.reasons import Reason
from yoked.analysis.stats.rivals import simple_rules
from yoked.analysis.wording import listed
from yoked.core.errors import quote
from yoked.engine.steps.base import Row


def _delta(name: str, label: str, above: str, below: str) -> Measure:
    return Measure(name, label, reference=0, primary=True, means=(above, below))


_BY_COVARIATE = "The higher the covariate, the more {} counted against {}"
MEASURES = {
    measure.name: measure
    for measure in (
        _delta(
            "delta_confidence",
            "Δ confidence",
            "More was learnt from confidence than from doubt",
            "More was learnt from doubt than from confidence",
        ),
        Measure("delta_confidence_sd", "its SD between participants"),
        _delta(
            "delta_feedback",
            "Δ feedback",
            "More was learnt from good feedback than from bad",
            "More was learnt from bad feedback than from good",
        ),
        Measure("offset", "steady bias of the estimates", "+.1%", reference=0),
        Measure("offset_slope", "that bias, for one SD of the covariate", "+.1%", reference=0),
        Measure("feedback_weight", "weight of feedback, against that of confidence"),
        _delta(
            "delta_confidence_slope",
            "Δ confidence, for one SD of the covariate",
            _BY_COVARIATE.format("confidence", "doubt"),
            _BY_COVARIATE.format("doubt", "confidence"),
        ),
        _delta(
            "delta_feedback_slope",
            "Δ feedback, for one SD of the covariate",
            _BY_COVARIATE.format("good feedback", "bad"),
            _BY_COVARIATE.format("bad feedback", "good"),
        ),
    )
}
DISPERSION = Measure("dispersion", "variance around the model, over that of a draw from its Beta")
MARGIN = 2
"""By so much BIC a model must beat its rivals."""
_HEAD = ["protocol", "adapter", "condition", "arm"]
_MODELS = [*_HEAD, "model", "bic", "delta_bic"]
_PEOPLE = [*_HEAD, "participant", "session", "delta_confidence", "ci_low", "ci_high"]


@kept
def blocks_of(arm: Arm) -> pd.DataFrame:
    """With the plan's covariate. If some sessions have it, the others are left out."""
    table = block_table(arm).usable
    if name := arm.plan.learning.covariate:
        table = table.assign(covariate=table["session"].map(arm.trials.groupby("session")[name].first().astype(float)))
        return table.dropna(subset="covariate") if table["covariate"].count() else table.drop(columns="covariate")
    return table


def _for_learners(arm: Arm) -> pd.DataFrame | None:
    """Only probabilities are fed to the model: on a scale from guessing, a guess would count as an error."""
    if not (has(arm.blocks, "estimate") and has(arm.trials, "confidence")):
        return None
    blocks = block_table(arm)
    if not (arm.plan.learning.rescale_confidence or (blocks.rated_as_probability and blocks.estimated_as_share)):
        return None
    return blocks_of(arm).assign(confidence=lambda own: own["felt"])


@kept
def fit(arm: Arm, *, compare: bool = True) -> Asymmetry | None:
    if (table := _for_learners(arm)) is None:
        return None
    blocks, plan = block_table(arm), arm.plan.learning
    if fault := blocks.fault or blocks.rating_fault:
        return Asymmetry({"delta_confidence": empty(fault)})
    if arm.plan.fit_learning is False:
        return Asymmetry({"delta_confidence": empty(Reason.NOT_ASKED())})
    if not (arm.plan.fit_learning or plan.covariate or plan.rescale_confidence or identified(table)):
        return Asymmetry({"delta_confidence": empty(Reason.NOT_IDENTIFIED())})
    return asymmetry(table, compare=compare)


@kept
def rivals(arm: Arm) -> dict[str, float]:
    """The BIC of each simple rule and each learner that the arm's data allow."""
    if not has(arm.blocks, "estimate") or block_table(arm).fault:
        return {}
    if len(estimated := blocks_of(arm).dropna(subset="estimate")) < MIN_BLOCKS:
        return {}
    learners = dict(fitted.bic) if (fitted := fit(arm)) else {}
    if not learners and arm.plan.fit_learning is not False and (table := _for_learners(arm)) is not None:
        learners = {SYMMETRIC: symmetric_bic(table)}
    return simple_rules(estimated) | learners


def better_rival(arm: Arm, parameter: str) -> str:
    """The best model without this parameter, unless one with it is clearly better."""
    bics = rivals(arm)
    own = min((bic for name, bic in bics.items() if parameter in deltas_of(name)), default=math.inf)
    rival = min((name for name in bics if parameter not in deltas_of(name)), key=bics.__getitem__, default="")
    return rival if rival and bics[rival] < own + MARGIN else ""


def named(model: str) -> str:
    """For the table of all rivals."""
    if model != SYMMETRIC and not deltas_of(model):
        return model
    return f"a learner: {'Δ ' * ('only' in model)}{model}"


def parameters(arm: Arm) -> Found:
    if fitted := fit(arm, compare=False):
        yield from (("", MEASURES[name], estimate) for name, estimate in fitted.parameters.items())
        if fitted.bic:
            yield "", DISPERSION, Estimate(fitted.dispersion)


class Learning(Probing):
    title = "Learning from confidence and feedback"
    question = "Is more learnt from success or from failure?"
    probes = (parameters,)

    def check(self, data: Data) -> None:
        if (name := data.plan.learning.covariate) is None:
            return
        trials = data.dataset.trials
        column = data.planned.column(trials, name, "learning", "covariate")
        if not pd.api.types.is_numeric_dtype(column) or column.groupby(trials["session"]).nunique().max() != 1:
            raise data.planned.refusal(f"{quote(name)} must hold one number for each session", "learning", "covariate")

    def pooled(self, observed: Observations, arm: Arm) -> Iterator[Observation]:
        """A model that could not be fitted is no question of the design."""
        is_fitted = bool((fitted := fit(arm, compare=False)) and fitted.bic)
        return (one if is_fitted else replace(one, asked=False) for one in super().pooled(observed, arm))

    def objection(self, observed: Observations, weights: Weights, measure: Measure) -> str:
        """Between arms, one must have the parameter, and each must be a learner."""
        if not measure.primary:
            return ""
        better = {arm: better_rival(arm, measure.name) for arm, _ in weights}
        for arm, rival in better.items():
            if rival and (all(better.values()) or named(rival) == rival):
                return f"“{named(rival)}” explains the estimates of {arm.name} as well, and has no such parameter"
        return ""

    def describe(self, out: Section, results: Results) -> None:
        values = dict(results.probed(parameters).found)
        for (arm, case, measure), estimate in values.items():
            if estimate and measure.primary and better_rival(arm, measure.name):
                values[arm, case, measure] = noted(estimate, Reason.RIVAL_FITS())
        table = MeasureTable("case", values)
        fits = {arm: fitted for arm in table.arms if (fitted := fit(arm))}
        people: list[Row] = []
        models: list[Row] = []
        for arm, found in fits.items():
            if not found.bic:
                continue
            head = {**arm.head(), "arm": arm.name}
            sessions = {unit: results.data.identity[id] for id, unit in reversed([*arm.unit.items()])}
            for unit, own in found.participants.items():
                who = {name: sessions[unit][name] for name in ("participant", "session")}
                people.append({**head, **who, "delta_confidence": own.value, "ci_low": own.low, "ci_high": own.high})
            least = min(found.bic.values())
            models += ({**head, "model": name, "bic": bic, "delta_bic": bic - least} for name, bic in found.bic.items())
        strips: list[Strip] = []
        for measure in (MEASURES["delta_confidence"], MEASURES["delta_feedback"]):
            rows = []
            for arm, found in fits.items():
                each = [own.value for own in found.participants.values()] if not strips else []
                finding = results.findings.get(measure, "", arm.name)
                is_clear = bool(finding and finding.sign)
                rows.append(Dots(arm.name, arm.colour, table.get(arm, "", measure), each, hollow=not is_clear))
            strips.append(Strip(measure.label, rows, 0))
        caption = "The asymmetries, with 95% intervals. A hollow marker is no finding. Small dots are participants."
        out.chart("learning", caption, strips)
        table.report(out, "The fitted model", "learning")
        out.tables["learning_models"] = pd.DataFrame(models, columns=_MODELS)
        out.tables["learning_participants"] = pd.DataFrame(people, columns=_PEOPLE)
        if not models and not results.data.plan.fit_learning:  # the table says why
            out.parts.clear()
            return
        if rescaled := [arm.name for arm in fits if not block_table(arm).rated_as_probability]:
            out.caution(
                f"The ordinal ratings of {listed(rescaled, 4)} were rescaled to 0–1. A guess then counts as an error, "
                "which inflates Δ confidence."
            )
        out.method(
            "In the model of Katyal, Huys, Dolan and Fleming (2025), each trial adds (1 + Δ/2) c to the evidence of "
            "doing well, and (1 − Δ/2)(1 − c) to that of doing badly, where c is confidence or, with feedback, the "
            "outcome. Below 0, a participant learns more from doubt or errors. A steady bias for each participant, the "
            "noise of estimates and of ratings, the weight of feedback, and how much of a belief lasts to the next "
            "block are fitted too, since each would otherwise pass for a Δ. "
            "Δ feedback is the group's, since one person gets too little feedback. A Δ was claimed only "
            f"if a model with it beat every rival without it by a BIC of {MARGIN}."
        )
