"""How often is the verdict on global estimates right, and are Katyal's asymmetries recovered? All is simulated."""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from recovery import LEARNER, Tally, draw
from shortcuts import blocks_from, pool_of

import yoked
from yoked.adapters.base import Setup
from yoked.adapters.simulated.sdt import SdtObserver, SdtOptions
from yoked.analysis.topics.local_global import learning

OBSERVERS = {"a learner": LEARNER, "its mean rating": {"estimate_bias": -0.05}}
REALISTIC = {
    "rating_noise": 0.1, "estimate_noise": 0.08, "estimate_bias_sd": 0.08, "weight_sd": 0.3, "sensitivity_sd": 0.25,
    "confidence_bias_sd": 0.3,
}  # fmt: skip
RULES = ("confidence", "accuracy", "both")
CASES = [
    *(("global-confidence", 30, "realistic", rule) for rule in RULES),
    *(("local-global", 30, "realistic", rule) for rule in RULES),
    *(("local-global", 20, "clean", rule) for rule in RULES),
]


def verdicts(cases, sessions, studies):
    for name, usual, noise, rule in cases:
        options = {"rule": rule, **(REALISTIC if noise == "realistic" else {})}
        found = yoked.power(name, options=options, sessions=[sessions or usual], studies=studies, progress=False)
        (row,) = found.table.itertuples()
        otherwise = f"; otherwise mostly {row.otherwise}" if row.otherwise else ""
        print(f"{name}, {row.sessions} {noise} people: {found.effect} in {row.power:.0%}{otherwise}", flush=True)


def asymmetries(title, pool, studies):
    """Of a learner, or of an observer whose estimate is its mean rating less 5 points."""
    (arm,), tally, correlations = pool.arms, Tally(), []
    options, protocol = OBSERVERS[title], yoked.load("katyal-2025")
    setups = (
        Setup("sim/sdt", "sdt", SdtOptions(**options), "sim/sdt", int(id), protocol.words, print) for id in arm.unit
    )
    deltas = {
        id: SdtObserver(own).settings().get("delta_confidence", 0) for id, own in zip(arm.unit, setups, strict=True)
    }
    truths = {"delta_confidence": np.mean(list(deltas.values())), "offset": options.get("estimate_bias", 0)}
    if title == "a learner":
        truths |= {"delta_confidence_sd": options["delta_confidence_sd"], "delta_feedback": options["delta_feedback"]}
    truths["feedback_weight"] = int(title == "a learner")
    with blocks_from(arm):
        for ids in draw(np.random.default_rng(0), arm, studies):
            found = learning.fit(arm.only(ids), compare=False)
            for name, truth in truths.items():
                tally.add(name, found.parameters[name], truth)
            own = [(found.participants[arm.unit[id]], deltas[id]) for id in ids]
            tally.add("one person's delta_confidence", *own[0])
            if title == "a learner":
                correlations.append(np.corrcoef([(one.value, truth) for one, truth in own], rowvar=False)[0, 1])
    tally.show(f"{studies} studies of {len(ids)}, of {title}:")
    if correlations:
        print(f"  each person's Δ confidence has r {np.mean(correlations):.2f} (least {min(correlations):.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, help="in place of each case's own")
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--cases", type=int, nargs="*", default=range(len(CASES)), help="their numbers, from 0")
    parser.add_argument("--katyal-studies", type=int, nargs=2, default=[150, 100], help="of each observer")
    parser.add_argument("--pool", type=int, default=240, help="sessions of katyal-2025, a multiple of 8")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the pools from one run to the next")
    arguments = parser.parse_args()
    verdicts([CASES[number] for number in arguments.cases], arguments.sessions, arguments.studies)
    for (who, rule), count in zip(OBSERVERS.items(), arguments.katyal_studies, strict=True):
        if count:
            asymmetries(who, pool_of(arguments.keep, "katyal-2025", arguments.pool, rule), count)
