"""Each session's fits of the models that a plan asks for. An arm's sessions are fitted at once, and only once."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from yoked.analysis.data.frames import Mask
from yoked.analysis.data.keeping import kept
from yoked.analysis.data.paradigms import Answer
from yoked.analysis.data.plan import Plan
from yoked.analysis.inference.design import Design
from yoked.analysis.stats.confidence.fit import Fitted, fit_all
from yoked.analysis.stats.confidence.model import ConfidenceModel
from yoked.analysis.stats.confidence.models import known_models, usual_models
from yoked.analysis.stats.confidence.table import Table, tabulate
from yoked.analysis.stats.reasons import Note, Reason
from yoked.analysis.topics.confidence.signals import SIGNALS, Signal, rated

Models = tuple[ConfidenceModel, ...]


@dataclass(frozen=True, eq=False)
class Session:
    id: str
    trials: pd.DataFrame
    rows: Mask
    """Those of its trials that were fitted."""
    table: Table | Note
    fits: Mapping[str, Fitted]
    """By model. Empty if there is no table."""


def models_in(plan: Plan) -> Models:
    if isinstance(plan.confidence_models, bool):
        return tuple(usual_models()) if plan.confidence_models else ()
    return tuple(model for name, model in known_models().items() if name in plan.confidence_models)


def distinct(models: Models) -> list[ConfidenceModel]:
    """Without those that predict the same as another of them."""
    return [model for model in models if model.same_as not in {other.name for other in models}]


def signals_in(design: Design) -> list[Signal]:
    return [signal for signal in SIGNALS if design.paradigm.scored and design.has(signal.column)]


@kept
def sessions_of(design: Design, signal: Signal, models: Models, *, lapses: bool) -> dict[str, Session]:
    """All of the whole arm's."""
    return _fitted(design, signal, models, design.trials, lapses)


def session_of(design: Design, signal: Signal, models: Models, trials: pd.DataFrame) -> Session:
    """The one that has these trials. It is fitted again if it was cut to the trials that its partner took."""
    whole = sessions_of(design, signal, models, lapses=False)[trials["session"].iloc[0]]
    return whole if len(whole.trials) == len(trials) else _fitted(design, signal, models, trials, False)[whole.id]


def _fitted(design: Design, signal: Signal, models: Models, trials: pd.DataFrame, lapses: bool) -> dict[str, Session]:
    groups = {str(id): own for id, own in trials.groupby("session", sort=False)}
    tabulated = {id: _tabulated(design, signal, own) for id, own in groups.items()}
    tables = {id: table for id, (_, table) in tabulated.items() if isinstance(table, Table)}
    by_model = fit_all(models, list(tables.values()), lapses)
    fits = {id: {name: each[place] for name, each in by_model.items()} for place, id in enumerate(tables)}
    return {id: Session(id, own, *tabulated[id], fits.get(id, {})) for id, own in groups.items()}


def _tabulated(design: Design, signal: Signal, trials: pd.DataFrame) -> tuple[Mask, Table | Note]:
    given, plan = rated(design.arm, trials, signal), design.plan
    known = pd.notna(given.stimulus) & pd.notna(given.response)
    rows = np.asarray(given.placed(known) == 1)
    if design.paradigm.answer is not Answer.CHOICE or (design.chance or 1) < 0.5:
        return rows, Reason.MANY_OPTIONS()
    if not known.any():
        return rows, Reason.NOT_RECORDED() if given.kept.any() else Reason.NO_RATINGS()
    columns = given.stimulus[known], given.response[known], given.confidence[known], design.levels(trials)[rows]
    return rows, tabulate(
        *columns, bins=plan.bins, binning=plan.binning, padding=plan.padding or 0, min_trials=plan.min_trials
    )
