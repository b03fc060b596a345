"""Does the analysis of block estimates find nothing false, find what is true, and tell its rival models apart?

All is simulated, by observers that use none of Yoked's models. Only these topics' claims are corrected together, so a
report, which has more, states fewer findings of either kind.
"""

import argparse
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import ndtr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from false_findings import rate

from support import estimators, studies
from support.estimators import (
    REAL_NOISE,
    SELECTIVE,
    Design,
    Observer,
    by_accuracy,
    by_both,
    by_confidence,
    by_feedback,
    by_previous,
    by_recent_confidence,
    learner,
    wandering,
)
from yoked.analysis.topics.local_global.estimates import Estimates
from yoked.analysis.topics.local_global.learning import Learning, named, rivals
from yoked.analysis.topics.local_global.slopes import verdict

SHORT, MANY, WITH_SYMPTOMS = Design(), Design(100), replace(SELECTIVE, people=64)
LONG = Design(30, 10, (estimators.SILENT,) * 40)
SLOPES = ("confidence_beta", "accuracy_beta", "confidence_minus_accuracy")
DELTAS = ("delta_confidence", "delta_feedback", "delta_confidence_slope", "delta_feedback_slope")


def judged(rng, design, *observers, **plan):
    """The verdict on the first arm, and the sign of each primary claim, with “ contrast” after those of two arms."""
    parts = (estimators.study(rng, design, one, name) for name, one in zip("ab", observers, strict=False))
    data = estimators.organised(*parts, **plan)
    findings = studies.judged(data, [Estimates(), Learning()])
    signs = {one.claim.measure.name + " contrast" * bool(one.claim.against): one.sign for one in findings.primary}
    return verdict(findings, data.arms[0]), signs


def finds(names, design, *observers, verdicts=()):
    """Whether any of these claims is clear, or the verdict is one of these. None if none of the claims was tested."""
    plan = {"learning.covariate": "symptom"} if design is WITH_SYMPTOMS else {}

    def happens(rng):
        told, signs = judged(rng, design, *observers, **plan)
        if told in verdicts:
            return True
        return any(signs.get(name) for name in names) if not names or signs.keys() & names else None

    return happens


def drift(block):
    return 0.03 * np.sqrt(block.number)


def own_drift(block):
    return 0.012 * block.style * block.number


def noisy(estimate, **more):
    return Observer(estimate, rating_noise=REAL_NOISE, **more)


def shifting(block):
    return block.rng.normal(0, 0.03, len(block.style))


def after_the_estimate(block):
    return 0.6 * (block.previous - 0.72)


def by_level(block):
    return ndtr(block.d_prime / 2)


def by_own_weight(block):
    return 0.72 + (1 + 0.5 * block.symptom) * (by_confidence(block) - 0.72)


def anchored_on_feedback(block):
    return (by_previous(block) + by_accuracy(block) + by_feedback(block)) / 3


CONTRASTS = ("confidence_slope contrast", "accuracy_slope contrast")
NOT_CONFIDENCE = {"verdicts": ("accuracy", "both", "neither")}
NULL = {
    "ratings and estimates drift alike": finds(SLOPES, SHORT, Observer(lambda b: 0.7 + drift(b), drift)),
    "each person drifts in their own way": finds(SLOPES, MANY, Observer(lambda b: 0.7 + own_drift(b), own_drift)),
    "ratings follow the previous estimate": finds(SLOPES, MANY, Observer(by_previous, after_the_estimate)),
    "the same, in 40 blocks": finds(SLOPES, LONG, Observer(by_previous, after_the_estimate)),
    "two unrelated random walks": finds(SLOPES, LONG, Observer(lambda b: 0.7 + wandering(0)(b), wandering(1))),
    "only the level counts": finds(SLOPES, replace(MANY, levels=(0.4, 0.8, 1.2, 1.8, 2.6)), Observer(by_level)),
    "both count equally, with noisy ratings": finds(
        SLOPES[2:], MANY, noisy(by_both), verdicts=("confidence", "accuracy", "neither")
    ),
    "both count equally, in 40 blocks": finds(
        SLOPES[2:], LONG, noisy(by_both), verdicts=("confidence", "accuracy", "neither")
    ),
    "only confidence counts, with noisy ratings": finds(SLOPES[1:2], LONG, noisy(by_confidence), **NOT_CONFIDENCE),
    "only confidence counts, and ratings shift by block": finds(
        SLOPES[1:2], LONG, Observer(by_confidence, shifting), **NOT_CONFIDENCE
    ),
    "only confidence counts, and a quarter of the trials are rated": finds(
        SLOPES[1:2], replace(LONG, trials=12, rated=3), Observer(by_confidence), **NOT_CONFIDENCE
    ),
    "only accuracy counts, in tens": finds(
        SLOPES[:1], MANY, noisy(by_accuracy, grain=0.1), verdicts=("confidence", "both", "neither")
    ),
    "one rule, and only one arm's ratings are noisy": finds(
        CONTRASTS, MANY, noisy(by_confidence), Observer(by_confidence)
    ),
    "the same in 40 blocks": finds(CONTRASTS, LONG, noisy(by_confidence), Observer(by_confidence)),
    "a steady bias goes with a symptom": finds(DELTAS, WITH_SYMPTOMS, Observer(by_confidence, bias_by_symptom=-0.05)),
    "so it does in a fair learner with noisy ratings": finds(
        DELTAS, WITH_SYMPTOMS, noisy(learner(), bias_by_symptom=-0.05)
    ),
    "the weight of ratings goes with a symptom": finds(DELTAS, WITH_SYMPTOMS, Observer(by_own_weight)),
    "a fair learner starts each block afresh": finds(
        DELTAS, WITH_SYMPTOMS, Observer(learner(forgets=True), noise=0.02)
    ),
    "it never reads its ratings": finds(DELTAS, SELECTIVE, Observer(anchored_on_feedback)),
}
TRUE = {
    "confidence, 20 people": finds((), SHORT, Observer(by_confidence), verdicts=("confidence",)),
    "accuracy, 20 people": finds((), SHORT, Observer(by_accuracy), verdicts=("accuracy",)),
    "both, 100 people with noisy ratings": finds((), MANY, noisy(by_both), verdicts=("both",)),
    "one arm's slope is half the other's": finds(
        CONTRASTS[:1], LONG, noisy(lambda b: 0.36 + by_confidence(b) / 2), Observer(by_confidence)
    ),
    "Δ confidence goes with a symptom": finds(DELTAS[2:3], WITH_SYMPTOMS, noisy(learner(by_symptom=-0.6))),
    "Δ feedback is −1.5": finds(DELTAS[1:2], replace(SELECTIVE, people=96), noisy(learner(feedback=-1.5))),
}
RIVALS = {
    "a constant with drift": lambda block: 0.75 - 0.015 * block.number,
    "the previous estimate": by_previous,
    "the mean of ratings": by_confidence,
    "a mean weighted by recency": by_recent_confidence,
    "accuracy": by_accuracy,
    "ratings and accuracy": by_both,
    "a count of feedback": by_feedback,
    "a learner: no asymmetry": learner(),
    "a learner with asymmetries": learner(-0.5, -1, spread=0.5),
}


def best_rival(rng, estimate, people):
    data = estimators.organised(estimators.study(rng, replace(SELECTIVE, people=people), noisy(estimate, noise=0.03)))
    bics = rivals(data.arms[0])
    best = named(min(bics, key=bics.get))
    return "a learner with asymmetries" if best.startswith("a learner") and best not in RIVALS else best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200, help="of each observer with nothing to find")
    parser.add_argument("--true-studies", type=int, default=50, help="of each true effect, and each rival")
    parser.add_argument("--people", type=int, default=48, help="in a study of rivals")
    parser.add_argument("--only", default="", help="the lines that hold this")
    asked = parser.parse_args()
    for title, cases, count in (("false", NULL, asked.studies), ("found", TRUE, asked.true_studies)):
        for name, happens in cases.items():
            if asked.only in f"{title}: {name}":
                rng = np.random.default_rng(0)
                outcomes = [happens(rng) for _ in range(count)]
                untested = f"; not tested in {outcomes.count(None)}" * (None in outcomes)
                print(f"{title}: {name}: {rate(list(map(bool, outcomes)))}{untested}", flush=True)
    for name, estimate in RIVALS.items():
        if asked.only in f"rival: {name}":
            rng = np.random.default_rng(0)
            picked = Counter(best_rival(rng, estimate, asked.people) for _ in range(asked.true_studies))
            print(
                f"rival: {name}: {', '.join(f'{model} {count}' for model, count in picked.most_common())}", flush=True
            )


if __name__ == "__main__":
    main()
