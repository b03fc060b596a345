"""Do intervals cover known parameters, and does the hierarchical M-ratio beat single fits? All data are simulated."""

import argparse
import sys
from pathlib import Path

import numpy as np
from scipy.special import expit, ndtr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.observers import count_tables, group_trials, rated_trials, true_auroc2
from yoked import stats


def one_study(rng, trials=400):
    """Each measure's estimate and true value."""
    stimulus, response, rating = rated_trials(rng, trials, 1.4, 0.2, 0.7)
    correct, first = stimulus == response, stats.detection(stimulus, response)
    second = stats.meta_d(stimulus, response, rating, points=[1, 2, 3, 4])
    yield "accuracy", stats.accuracy(correct), (ndtr(0.5) + ndtr(0.9)) / 2
    yield "d′", first.d_prime, 1.4
    yield "criterion", first.criterion, 0.2
    yield "AUROC2", stats.auroc2(correct, rating), true_auroc2(1.4, 0.2, 0.7)
    yield "meta-d′", second.meta_d, 0.98
    yield "M-ratio", second.m_ratio, 0.7
    evidence = rng.normal((stimulus - 0.5) * 1.4)  # an ideal observer, with continuous confidence
    posterior, said = expit(1.4 * np.abs(evidence)), evidence > 0
    yield "M-ratio, continuous confidence", stats.meta_d(stimulus, said * 1, posterior).m_ratio, 1
    yield "overconfidence", stats.calibration(said == stimulus, posterior).overconfidence, 0
    level = np.arange(trials) % 8 * 10 + 5
    right = rng.uniform(size=trials) < 0.5 + 0.48 * ndtr((level - 35) / 15)
    yield "psychometric threshold", stats.psychometric(level, right).threshold, 35


def coverage(studies):
    found = {}
    for seed in range(studies):
        for name, estimate, truth in one_study(np.random.default_rng(seed)):
            found.setdefault((name, truth), []).append((estimate.value, estimate.low <= truth <= estimate.high))
    print(f"{studies} simulated studies of 400 trials. An empty interval counts as a miss.")
    for (name, truth), results in found.items():
        mean, covered = np.nanmean(results, axis=0)
        print(f"  {name}: true {truth:.3f}, mean estimate {mean:.3f}, covered {covered:.1%}")


def hierarchy(studies):
    print(f"{studies} simulated studies of 40 observers with 60 trials: the RMSE of each estimate of the median M.")
    for truth, spread in ((0.5, 0.3), (0.8, 0.3), (0.8, 0)):
        rows = []
        for seed in range(studies):
            person, *trials = group_trials(np.random.default_rng(seed), 40, 60, truth, spread)
            group = stats.hierarchical_m_ratio(person, *trials, points=[1, 2, 3, 4]).m_ratio
            alone = [[column[person == who] for column in trials] for who in range(40)]
            screened = [stats.meta_d(*own, points=[1, 2, 3, 4], resamples=0).m_ratio.value for own in alone]
            plain = stats.fit_meta_d(*count_tables(person, *trials)).m_ratio
            rows.append((group.low <= truth <= group.high, group.value, np.nanmean(plain), np.nanmean(screened)))
        covered, *estimates = np.array(rows).T
        group, plain, screened = np.sqrt(np.nanmean((np.array(estimates) - truth) ** 2, axis=1))
        print(
            f"  M {truth}, SD of log M {spread}: hierarchical {group:.3f} (covered {covered.mean():.1%}); "
            f"mean of single fits {plain:.3f}, and of those that the tables keep {screened:.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--groups", type=int, default=200)
    arguments = parser.parse_args()
    coverage(arguments.studies)
    hierarchy(arguments.groups)
