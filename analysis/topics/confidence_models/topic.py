"""Each session's parameters under each model, and the section that compares the models and the arms."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from yoked.analysis.data.arms import Data
from yoked.analysis.inference.contrast import Weights
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import Measure, Observation
from yoked.analysis.inference.observations import Observations
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.tables import cell
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.confidence.fit import as_result
from yoked.analysis.stats.confidence.model import ConfidenceModel
from yoked.analysis.stats.confidence.models import known_models
from yoked.analysis.stats.confidence.table import FEW_LEVELS, Table
from yoked.analysis.stats.estimates import empty, notes_of
from yoked.analysis.stats.reasons import Note, Reason, commonest
from yoked.analysis.topics.confidence.objections import accuracy_difference
from yoked.analysis.topics.confidence.signals import SIGNALS, Signal
from yoked.analysis.topics.confidence_models import figures
from yoked.analysis.topics.confidence_models.best_model import conclusion, trials_text
from yoked.analysis.topics.confidence_models.ranking import LEADS, Ranking, rankings
from yoked.analysis.topics.confidence_models.sessions import distinct, models_in, session_of, signals_in
from yoked.analysis.wording import counted, listed
from yoked.core.errors import no_such
from yoked.engine.steps.base import Row


def parameters_of(model: ConfidenceModel, signal: Signal) -> dict[str, Measure]:
    """By their names in a fit."""
    usual, low, high = (
        model.as_reported({name: getattr(one, end) for name, one in model.parameters.items()})
        for end in ("usual", "low", "high")
    )
    return {
        name: signal.measure(
            f"{model.name}_{name}".replace("-", "_"),
            f"{name.replace('_', '-')} of {model.name}",
            limits=(min(low[name], high[name]), max(low[name], high[name])),
        )
        for name in usual
    }


class ConfidenceModels(Topic):
    title = "Models of confidence"
    question = "Which process made the ratings?"

    @property
    def measures(self) -> Sequence[Measure]:  # type: ignore[override]
        """A user may add a model at any time."""
        if (models := known_models()) != vars(self).get("_models"):
            own = (parameters_of(model, signal) for signal in SIGNALS for model in models.values())
            self._models, self._measures = models, [measure for each in own for measure in each.values()]
        return self._measures

    def check(self, data: Data) -> None:
        names = () if isinstance(data.plan.confidence_models, bool) else data.plan.confidence_models
        for name in (name for name in names if name not in known_models()):
            raise data.planned.refusal(no_such("model of confidence", name, list(known_models())), "confidence_models")

    def applies(self, design: Design) -> bool:
        return bool(design.plan.confidence_models)

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Observation]:
        models = models_in(design.plan)
        for signal in signals_in(design):
            session = session_of(design, signal, models, trials)
            for model in (one for one in models if one in distinct(models) or _is_named(design, one, signal)):
                for name, measure in parameters_of(model, signal).items():
                    table = session.table
                    value = empty(table) if isinstance(table, Note) else session.fits[model.name].estimates[name]
                    yield Observation(measure, value)

    def objection(self, observed: Observations, weights: Weights, measure: Measure) -> str:
        """What a wrong model makes of the ratings depends on accuracy, and so does a fit's bias at an edge."""
        if not accuracy_difference(observed, weights).sign:
            return ""
        every = (one for arm, task in weights for one in rankings(observed, arm).values() if one.task == task)
        leading = [
            one
            for one in every
            if one.fitted and one.leads and measure in parameters_of(known_models()[one.leader], one.signal).values()
        ]
        if len(leading) < len(weights):
            return "accuracy differed too, which moves the parameters of a model that does not lead on every side"
        return next((f"accuracy differed too, and {one.doubt}" for one in leading if one.doubt), "")

    def is_shown(self, results: Results) -> bool:
        return bool(results.data.plan.confidence_models)

    def describe(self, out: Section, results: Results) -> None:
        every = [one for arm in results.data.arms for one in rankings(results.observed, arm).values()]
        if not every:
            out.warn("The plan asks for models of confidence, but no task has ratings of answers that were scored.")
            return
        titles = {one: results.subject(one.arm.name, one.task) + ", token" * bool(one.signal.prefix) for one in every}
        fitted = {one: title for one, title in titles.items() if one.fitted and all(one.leads.values())}
        verdicts = {one: results.findings.get(LEADS[one.signal], one.task, one.arm.name) for one in fitted}
        named = {one for one, finding in verdicts.items() if finding and finding.sign}
        caption = (
            "Mean confidence by level, with 95% intervals. Filled markers are right answers, and hollow ones errors. "
            "The lines are the model with the lowest BIC, dashed for errors. Many levels are put into bands."
        )
        panels = (
            figures.by_level(one, f"{title}: {one.leader}" + " (undecided)" * (one not in named and bool(one.leads)))
            for one, title in fitted.items()
        )
        out.chart("confidence-models", caption, panels)
        for ranking, title in titles.items():
            if lost := [one.table for one in ranking.sessions if isinstance(one.table, Note)]:
                out.warn(f"{title}: no fit in {len(lost)} of {len(ranking.sessions)} sessions ({commonest(lost)}).")
            if ranking in fitted and ranking.leads:
                out.note(f"{title}: {conclusion(ranking, verdicts[ranking])}")
        compared = {one: title for one, title in fitted.items() if one.leads}
        caption = "Each model's BIC above the lowest, as a mean over participants with its 95% interval."
        out.chart("confidence-models-bic", caption, (figures.behind(one, title) for one, title in compared.items()))
        header = ["arm", "model", "BIC above the lowest", "lowest in", "trials to tell it from the lowest"]
        rows = (row for one, title in compared.items() for row in _comparison(one, title))
        out.show("The models within each arm", header, rows, fold_over=32)
        self._parameters(out, results, titles)
        out.tables["confidence_models"] = _table(every)
        out.method(_method(results, [model.name for model in every[0].models]))

    def _parameters(self, out: Section, results: Results, titles: dict[Ranking, str]) -> None:
        results.of_topic(self).report(out, "Parameters: means with 95% intervals")
        edges = ([title, *row] for ranking, title in titles.items() for row in _at_edges(ranking))
        out.show("Fits that the trials did not settle", ["arm", "model", "sessions", "note"], edges, fold_over=0)
        claims = (one.claim for one in results.contrasts if one.claim.measure in self.measures)
        rows = ([one.subject, one.measure.label, cell(one.estimate, one.spec)] for one in claims)
        notes = "A parameter means little if its model fits badly. These get a verdict only if a plan names them."
        out.show("Parameters between arms", ["contrast", "parameter", "difference"], rows, notes=notes)


def _is_named(design: Design, model: ConfidenceModel, signal: Signal) -> bool:
    return design.plan_names(parameters_of(model, signal).values())


def _comparison(ranking: Ranking, title: str) -> Iterator[list[str]]:
    names = [ranking.leader, *sorted(ranking.leads, key=lambda name: ranking.leads[name].value)]
    wins = Counter(min(names, key=lambda name: one.fits[name].bic) for one in ranking.fitted)
    for name in names:
        lead, needed = "0", ""
        if name != ranking.leader:
            lead, needed = cell(ranking.leads[name], ".1f"), "told apart"
        if name in ranking.not_ruled_out:
            trials = ranking.trials_needed(name)
            needed = trials_text(trials) if trials > ranking.trials else "as many, from more participants"
        yield [title, name, lead, f"{wins[name]} of {counted(len(ranking.fitted), 'session')}", needed]


def _at_edges(ranking: Ranking) -> Iterator[list[str]]:
    for model in distinct(ranking.models):
        fits = [session.fits[model.name] for session in ranking.fitted]
        own = (note for fit in fits for name in model.parameters for note in notes_of(fit.estimates[name]))
        notes = Counter([*own, *(Reason.NOT_CONVERGED() for fit in fits if not fit.converged)])
        yield from ([model.name, f"{count} of {len(fits)}", str(note)] for note, count in notes.most_common())


def _table(every: Sequence[Ranking]) -> pd.DataFrame:
    rows: list[Row] = []
    for ranking in every:
        for session, model in ((session, model) for session in ranking.sessions for model in ranking.models):
            table = session.table
            fit = as_result(model, table if isinstance(table, Note) else session.fits[model.name], session.rows.sum())
            row: Row = {"session": session.id, "task": ranking.task, "model": model.name}
            row |= {"log_likelihood": fit.log_likelihood, "bic": fit.bic, "k": fit.k or None, "n": int(fit.n)}
            row |= {"bins": table.shape.ratings if isinstance(table, Table) else None, "signal": ranking.signal.word}
            rows.append(row | {"arm": ranking.arm.name, "note": fit.note or None, **fit.parameters})
    frame = pd.DataFrame(rows).astype({"k": "Int64", "bins": "Int64"})
    shared = [name for name in frame.columns if name.partition("_")[0] in ("d", "exponent", "c", "criterion")]
    return frame[[*frame.columns.drop(shared), *shared]]


def _method(results: Results, names: Sequence[str]) -> str:
    padding = results.data.plan.padding
    return (
        f"Models of confidence ({listed(names, 20)}) were fitted to each session's responses and ratings by maximum "
        f"likelihood, with {f'{padding:g} added to each cell' if padding else 'no padding'}, as defined by Rausch and "
        f"others (2025). Up to {FEW_LEVELS} recurring levels each had their own d′, and otherwise d′ was a function "
        "of the level. A model was named best only if its mean BIC was clearly below every other's, also with a lapse "
        "rate in each, if the design could have shown any rival with more parameters, and if it did not clearly miss "
        "the mean ratings by level and accuracy. The best of these models "
        "need not be the truth."
    )
