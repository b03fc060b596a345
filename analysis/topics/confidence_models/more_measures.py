"""The rest of Rahnev's (2025) 17 measures, and meta-I, where a plan asks for them."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from yoked.analysis.inference.contrast import Weights
from yoked.analysis.inference.design import Design
from yoked.analysis.inference.measure import Measure, Observation
from yoked.analysis.inference.observations import Observations
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.parts import Place, Section
from yoked.analysis.stats import influence
from yoked.analysis.stats.cases import two_options
from yoked.analysis.stats.confidence.measures import NAMES, confidence_measures
from yoked.analysis.stats.confidence.models import known_models
from yoked.analysis.stats.estimates import Estimate, empty
from yoked.analysis.stats.first_order import corrected_detection
from yoked.analysis.stats.reasons import Note
from yoked.analysis.stats.second_order import meta_d
from yoked.analysis.topics.confidence.objections import accuracy_difference
from yoked.analysis.topics.confidence.signals import SIGNALS, Signal, binning, rated
from yoked.analysis.topics.confidence_models.sessions import session_of, signals_in

_OF_MODELS = {"meta_noise": ("log-normal", "sigma"), "meta_uncertainty": ("casandre", "meta_uncertainty")}
_WORDS = {"auroc2": "AUROC2", "delta_conf": "ΔConf", "meta_i": "meta-I (bits)", "m_diff": "meta-d′ − d′"}
_WORDS |= {"_ratio": " over its expected value", "_diff": " less its expected value", "meta_": "meta-"}


def _label(name: str) -> str:
    for part, words in _WORDS.items():
        name = name.replace(part, words)
    return name


_MEASURES = {
    signal: {name: signal.measure(name, _label(name), spec=".3f") for name in (*NAMES, "m_diff", *_OF_MODELS)}
    for signal in SIGNALS
}


class MoreMeasures(Topic):
    title = "More measures of confidence"
    place = Place.FOLDED
    measures = tuple(measure for own in _MEASURES.values() for measure in own.values())

    def applies(self, design: Design) -> bool:
        return design.plan.confidence_measures or design.plan_names(self.measures)

    def compute(self, trials: pd.DataFrame, design: Design) -> Iterator[Observation]:
        models = tuple(known_models()[model] for model, _ in _OF_MODELS.values())
        for signal in signals_in(design):
            session, measures = session_of(design, signal, models, trials), _MEASURES[signal]
            if isinstance(session.table, Note):
                yield from (Observation(measure, empty(session.table)) for measure in measures.values())
                continue
            found = _of_counts(design, signal, trials[session.rows])
            found |= {name: session.fits[model].estimates[own] for name, (model, own) in _OF_MODELS.items()}
            yield from (Observation(measures[name], value, rows=session.rows) for name, value in found.items())

    def caveats(self, observed: Observations, weights: Weights, measure: Measure) -> tuple[str, str]:
        accuracy = accuracy_difference(observed, weights)
        aside = f"Accuracy differed by {accuracy:+.1%}." if accuracy else ""
        return "This measure also moves with accuracy and with levels that vary.", aside

    def describe(self, out: Section, results: Results) -> None:
        results.of_topic(self).report(out, "Means with 95% intervals")
        out.method(
            "These are the measures of Rahnev (2025), with ratings binned as for meta-d′, and meta-I as Dayan (2023) "
            "defines it. Levels that vary inflate all but meta-d′ − d′ and the two that come from a model. Meta-noise "
            "is σ of the log-normal model, and meta-uncertainty that of CASANDRE."
        )


def _of_counts(design: Design, signal: Signal, trials: pd.DataFrame) -> dict[str, Estimate]:
    given, plan = rated(design.arm, trials, signal), design.plan
    columns, bins = (given.stimulus, given.response, given.confidence), binning(design.data, signal, given)
    found = confidence_measures(*columns, min_trials=plan.min_trials, **bins)
    fit = meta_d(*columns, design.levels(trials), padding=plan.padding, min_trials=plan.min_trials, **bins)
    shown, said, _ = two_options(given.stimulus, given.response)
    own, on_d_prime = fit.meta_d._influence, corrected_detection(shown * 2 + said).d_prime._influence
    if own is None or on_d_prime is None:
        return found | {"m_diff": replace(fit.meta_d, value=fit.meta_d.value - fit.d_prime)}
    return found | {"m_diff": influence.from_influence(fit.meta_d.value - fit.d_prime, own - on_d_prime)}
