"""How often does a report find an effect on response time that is not there, and one that is?

    python benchmarks/effects.py [--studies 100] [--people 1 12] [WORD OF AN EFFECT]

The observers are written without Yoked. Their times are ex-Gaussian, and a fifth of their 200 trials are invalid. Those
who drift start 150 ms slower and less accurate, and their speed and accuracy then wander together. Each study asks for
one effect. This prints how often it is found, how often a plain test would find it, and how often the interval covers
the truth.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from yoked.analysis.topics.effects.topic import Effects
from yoked.analysis.topics.performance import Performance

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import studies

DERIVE = {"last": {"previous": "correct"}, "last_cue": {"previous": "stim_cue"}}
CUE = {"by": "stim_cue", "where": {"stim_cue": ["valid", "invalid"]}}
AFTER_ERROR = {"by": "last", "where": {"last": ["true", "false"]}}
CASES = (
    ("validity, with drift", CUE, {"drift": 150}, 0),
    ("validity on the median, 5% invalid", {**CUE, "of": "median_rt_ms"}, {"rare": 0.05}, 0),
    ("validity on d′", {**CUE, "of": "d_prime"}, {"rare": 0.15}, 0),
    ("a slope, with drift", {"per": "size"}, {"drift": 150}, 0),
    ("validity × the last trial's, with drift", {"by": ["stim_cue", "last_cue"]}, {"drift": 150, "effect": 40}, 0),
    ("slowing after errors, with drift", AFTER_ERROR, {"drift": 150}, 0),
    ("validity of 100 ms, with drift", CUE, {"drift": 150, "effect": 100}, 100),
    ("slowing after errors of 60 ms", AFTER_ERROR, {"after_error": 60}, 60),
)


def study(rng, people, effect, observers, truth):
    data = studies.organised(studies.timed(rng, people, **observers), derive=DERIVE, effects=[effect], primary=[])
    findings = studies.judged(data, [Performance(), Effects()]).primary
    if not findings:
        return False, False, np.nan
    estimate = findings[0].claim.estimate
    return bool(findings[0].sign), bool(estimate.sign), estimate.low <= truth <= estimate.high


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--studies", type=int, default=100)
    parser.add_argument("--people", type=int, nargs="+", default=[1, 12])
    parser.add_argument("word", nargs="?", default="")
    arguments = parser.parse_args()
    print("| effect | truth | people | found | by its interval alone | covered |\n|" + " --- |" * 6)
    for number, (name, *case) in enumerate(CASES):
        for people in arguments.people if arguments.word in name else ():
            rng = np.random.default_rng([number, people])
            rates = np.nanmean([study(rng, people, *case) for _ in range(arguments.studies)], axis=0)
            print(f"| {name} | {case[-1]} | {people} |", " | ".join(f"{rate:.1%}" for rate in rates), "|", flush=True)


if __name__ == "__main__":
    main()
