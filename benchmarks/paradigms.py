"""Does the report on each classic paradigm recover what simulated observers were given?

    python benchmarks/paradigms.py [--sessions 200] [BUILT-IN …]

Each built-in is played at its own length. For each measure this prints the mean over sessions, how often one session's
interval covers the truth, and how often that of a study of ten sessions does.
"""

import argparse
import math
import time
import zlib
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

import yoked
from yoked.adapters.simulated.sdt import SdtOptions
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import load_plan
from yoked.analysis.inference.observations import Observations
from yoked.analysis.topics import BUILT_IN
from yoked.runner.simulate import SimulatedArm, simulate

STUDY = 10
PHI = NormalDist().cdf
D_PRIME_AT_THRESHOLD = 2 * NormalDist().inv_cdf(0.75)


@dataclass(frozen=True)
class Case:
    protocol: str
    figure: str
    options: dict
    truth: dict


def by_level(protocol, sensitivity):
    truth = {"psychometric_threshold": D_PRIME_AT_THRESHOLD / sensitivity}
    return Case(protocol, "psychometric", {"sensitivity": sensitivity}, truth)


def yes_no(protocol, d_prime, criterion):
    given = {"d_prime": d_prime, "criterion": criterion}
    rates = {"hit_rate": PHI(d_prime / 2 - criterion), "false_alarm_rate": PHI(-d_prime / 2 - criterion)}
    return Case(protocol, "roc", given, given | rates)


def go_no_go(d_prime, criterion):
    """The observer's own criterion favours its first option, go, and the report's favours withholding."""
    rates = {"commission_rate": PHI(criterion - d_prime / 2), "omission_rate": PHI(-criterion - d_prime / 2)}
    options = {"d_prime": d_prime, "criterion": criterion}
    return Case("go-no-go", "withholding-participants", options, {"d_prime": d_prime, **rates})


def ideal_looks(d_primes, looks, count=400_000):
    """Each look's d′, and the log odds that it gives the right answer."""
    rng = np.random.default_rng(0)
    d_prime = rng.choice(d_primes, (looks, count))
    return d_prime, d_prime * rng.normal(d_prime / 2)


def ideal_picks(sensitivity):
    d_prime, odds = ideal_looks(sensitivity * np.array([0.6, 1.2, 2.4]), 2)
    pick, better = np.sign(np.abs(odds[1]) - np.abs(odds[0])), 1.0 * (odds[1] > 0) - (odds[0] > 0)
    pair = np.unique(100 * d_prime[0] + d_prime[1], return_inverse=True)[1]
    usual_pick = (np.bincount(pair, pick) / np.bincount(pair))[pair]
    truth = {"surer_gain_adjusted": np.mean((pick - usual_pick) * better), "surer_gain": np.mean(pick * better)}
    return Case("confidence-forced-choice", "surer", {"sensitivity": sensitivity}, truth)


def ideal_ratings(sensitivity):
    d_prime, odds = ideal_looks(sensitivity * np.array([0.06, 0.12, 0.24]), 2)
    rating = np.round(5 / (1 + np.exp(-np.sign(odds[0]) * odds.sum(0)))) / 5
    strength, truth = d_prime[1] / np.ptp(d_prime[1]), {}
    for name, rows in (("correct", odds[0] > 0), ("error", odds[0] < 0)):
        truth[f"later_confidence_{name}"] = np.polyfit(strength[rows], rating[rows], 1)[0]
    return Case("post-decision", "later-evidence", {"sensitivity": sensitivity}, truth)


def as_given(protocol, figure, **options):
    return Case(protocol, figure, options, options)


CASES = (
    by_level("two-interval", 30),
    yes_no("detection", 1.2, 0.3),
    by_level("masking", 0.03),
    Case(
        "visual-search",
        "search",
        {"search_slope_ms": 25, "rt_ms": 450},
        {"search_slope_ms": 25, "search_slope_absent_ms": 50, "search_intercept_ms": 450},
    ),
    Case("change-detection", "capacity", {"capacity": 2.5}, {"capacity_k": 2.5}),
    by_level("random-dot-motion", 12),
    Case("muller-lyer", "subjective-equality", {"pse": 230, "jnd": 10, "lapse": 0.01}, {"pse_shift": 30, "jnd": 10}),
    as_given("number-estimation", "estimation", exponent=0.8, gain=1.6, scatter=0.2),
    Case(
        "orientation-report",
        "circular-error",
        {"angle_sd": 12, "lapse": 0.15, "angle_bias": 3},
        {"mixture_sd_deg": 12, "guess_rate": 0.15, "circular_bias_deg": 3},
    ),
    yes_no("old-new", 1.5, -0.2),
    as_given("number-sense", "weber", weber=0.2),
    as_given("number-sense", "weber", number_weight=2.5, size_weight=0.4, spacing_weight=0),
    go_no_go(2.5, 0.6),
    ideal_picks(0.7),
    Case(
        "confidence-forced-choice",
        "surer",
        {"confidence_model": "weighted-evidence", "w": 1, "sigma": 0.3, "criterion": 0.3},
        {"surer_gain_adjusted": 0},
    ),
    ideal_ratings(9),
    Case("post-decision", "later-evidence", {"later_weight": 0}, dict.fromkeys(ideal_ratings(9).truth, 0)),
)


def simulated(case, sessions):
    """The sessions as one arm, ready for the report."""
    protocol, first = yoked.load(case.protocol), zlib.crc32(repr(case.options).encode())
    arm = SimulatedArm(protocol, SdtOptions(**case.options))
    data = organise(simulate([arm], range(first, first + sessions))[0], load_plan(None))
    return replace(data, arms=[replace(data.arms[0], protocol=protocol.model_dump(mode="json"))])


def covered(estimates, truth):
    inside = [found.low <= truth <= found.high for found in estimates if found.bounded]
    return f"{np.mean(inside):.0%} of {len(inside)}" if inside else "none"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("protocols", nargs="*")
    parser.add_argument("--sessions", type=int, default=200)
    arguments = parser.parse_args()
    measures = {measure.name: measure for topic in BUILT_IN for measure in topic.measures}
    print("| built-in | measure | given | mean ± SE | SD | a session covers | a study covers |\n" + "| --- " * 7 + "|")
    for case in (case for case in CASES if case.protocol in (arguments.protocols or [case.protocol])):
        scores = Observations(simulated(case, arguments.sessions), BUILT_IN)
        arm, task = next(cell for cell in scores.cells if scores.of(*cell, measures[next(iter(case.truth))]))
        ids = list(arm.unit)
        studies = [arm.only(ids[start : start + STUDY]) for start in range(0, len(ids) - STUDY + 1, STUDY)]
        for name, truth in case.truth.items():
            own = [score.estimate(measures[name]) for score in scores.cells[arm, task]]
            means = [scores.mean(study, task, measures[name]) for study in studies]
            values = np.array([found.value for found in own if found])
            mean = f"{values.mean():.4g} ± {values.std(ddof=1) / math.sqrt(len(values)):.2g}"
            cells = (case.protocol, f"`{name}`", f"{truth:.4g}", mean, f"{values.std(ddof=1):.2g}")
            print("|", " | ".join([*cells, covered(own, truth), covered(means, truth)]), "|", flush=True)
    print(f"\n{time.process_time():.0f} s of CPU time")


if __name__ == "__main__":
    main()
