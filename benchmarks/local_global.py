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


def asymmetries(sessions, studies):
    rows = []
    for study in range(studies):
        options = {"rule": "katyal", "delta_confidence_sd": 1, "delta_feedback": -0.5}
        arm, traits = simulated("katyal-2025", sessions, first_seed=study * sessions, **options)
        found = learning.fit(arm, compare=False)
        own = [found.participants[str(study * sessions + index)].value for index in range(sessions)]
        feedback = found.parameters["delta_feedback"]
        r = np.corrcoef(own, [trait["delta_confidence"] for trait in traits])[0, 1]
        rows.append((r, feedback.value, covers(feedback, -0.5)))
    r, value, covered = np.array(rows).T
    print(f"{studies} studies of {sessions}: each person's Δ confidence has r {r.mean():.2f} (least {r.min():.2f}).")
    print(f"Δ feedback: true −0.50, mean estimate {value.mean():.2f}, covered in {covered.mean():.0%}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--sessions", type=int, default=100)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--cases", type=int, default=len(CASES))
    parser.add_argument("--katyal-studies", type=int, default=40)
    arguments = parser.parse_args()
    verdicts(CASES[: arguments.cases], arguments.sessions, arguments.studies)
    asymmetries(40, arguments.katyal_studies)
