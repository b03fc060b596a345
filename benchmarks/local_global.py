"""How often is the verdict on global estimates right, and are Katyal's asymmetries recovered? All is simulated."""

import argparse
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import yoked
from support.simulation import covers, simulated
from yoked.analysis.sections import learning

CASES = [
    *(("local-global", rule, 0) for rule in ("confidence", "accuracy", "both", "neither")),
    *(("local-global-levels", rule, 0) for rule in ("confidence", "both", "level")),
    *(("local-global", rule, 0.1) for rule in ("confidence", "both")),
    *(("local-global", rule, 0.3) for rule in ("confidence", "both")),
    ("local-global-levels", "level", 0.1),
]


def verdicts(cases, sessions, studies):
    for name, rule, noise in cases:
        options = {"rule": rule, "rating_noise": noise}
        found = yoked.power(name, options=options, sessions=[sessions], studies=studies, progress=False)
        (row,) = found.table.itertuples()
        otherwise = f"; otherwise mostly {row.otherwise}" if row.otherwise else ""
        print(f"{name}, rule {rule}, rating noise {noise}: {found.effect} in {row.power:.0%}{otherwise}", flush=True)


def asymmetries(sessions, studies, pool_size):
    """Of a learner, and of an observer whose estimate is its mean rating less 5 points."""
    learner = {"rule": "katyal", "delta_confidence_sd": 1, "delta_feedback": -0.5}
    rng = np.random.default_rng(0)
    for title, options in (("a learner", learner), ("its mean rating", {"estimate_bias": -0.05})):
        pool, traits = simulated("katyal-2025", pool_size, **options)
        deltas = np.array([trait.get("delta_confidence", 0) for trait in traits])
        truths = {"delta_confidence": deltas.mean(), "delta_feedback": options.get("delta_feedback", 0)}
        rows, correlations = [], []
        for _ in range(studies):
            drawn = np.concatenate(
                [rng.choice(group, sessions // 8, False) for group in np.arange(pool_size).reshape(-1, 8).T]
            )
            found = learning.fit(pool.only([str(number) for number in drawn]), compare=False)
            each = [(found.parameters[name], truth) for name, truth in truths.items()]
            rows.append([(one.value, covers(one, truth) or not one.bounded, one.high - one.low) for one, truth in each])
            if deltas.any():
                own = [found.participants[str(number)].value for number in drawn]
                correlations.append(np.corrcoef(own, deltas[drawn])[0, 1])
        print(f"{studies} studies of {sessions}, of {title}:")
        for (name, truth), (value, covered, width) in zip(truths.items(), np.nanmean(rows, axis=0), strict=True):
            print(f"  {name}: true {truth:.2f}, mean {value:.2f}, not excluded in {covered:.0%}, width {width:.2f}")
        if correlations:
            print(f"  each person's Δ confidence has r {np.mean(correlations):.2f} (least {min(correlations):.2f})")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--sessions", type=int, default=100)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--cases", type=int, default=len(CASES))
    parser.add_argument("--katyal-studies", type=int, default=40)
    parser.add_argument("--pool", type=int, default=320, help="sessions of katyal-2025, a multiple of 8")
    arguments = parser.parse_args()
    verdicts(CASES[: arguments.cases], arguments.sessions, arguments.studies)
    asymmetries(24, arguments.katyal_studies, arguments.pool)
