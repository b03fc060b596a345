"""Trials from signal detection models with known parameters, written without Yoked."""

import numpy as np
from scipy.stats import norm, truncnorm


def rated_trials(rng, trials, d_prime=1.4, criterion=0.0, m_ratio=1.0, cuts=(0.5, 1.0, 1.5)):
    """Stimulus, response and a rating from 1, by the model that defines meta-d′."""
    stimulus = rng.permutation(np.arange(trials) % 2)
    response = (rng.normal((stimulus - 0.5) * d_prime) > criterion).astype(int)
    mean = (2 * response - 1) * m_ratio * ((stimulus - 0.5) * d_prime - criterion)
    distance = mean + norm.isf(rng.uniform(size=trials) * norm.cdf(mean))
    return stimulus, response, np.searchsorted(cuts, distance) + 1


def true_auroc2(d_prime=1.4, criterion=0.0, m_ratio=1.0, cuts=(0.5, 1.0, 1.5)):
    shares = np.zeros((2, len(cuts) + 1))
    for stimulus in (0, 1):
        for response in (0, 1):
            mean = (2 * response - 1) * ((stimulus - 0.5) * d_prime - criterion)
            ratings = np.diff(truncnorm.cdf([0, *cuts, np.inf], -m_ratio * mean, np.inf, loc=m_ratio * mean))
            shares[int(stimulus == response)] += norm.cdf(mean) * ratings
    errors, hits = shares / shares.sum(1, keepdims=True)
    return sum(hits[i] * errors[j] * (1 if i > j else 0.5) for i in range(len(hits)) for j in range(i + 1))


def group_trials(rng, people, trials, m_ratio=0.8, spread=0.3):
    """Person, stimulus, response and rating. People differ in d′, bias, M-ratio and their use of the scale."""
    parts = [
        rated_trials(
            rng,
            trials,
            rng.normal(1.3, 0.2),
            rng.normal(0, 0.15),
            m_ratio * np.exp(rng.normal(0, spread)),
            np.array([0.5, 1, 1.5]) * rng.uniform(0.6, 1.4),
        )
        for _ in range(people)
    ]
    return np.repeat(np.arange(people), trials), *np.concatenate(parts, axis=1)


def count_tables(person, stimulus, response, rating, ratings=4):
    """nR_S1 and nR_S2, with a row for each person."""
    counts = np.zeros((2, person.max() + 1, 2 * ratings))
    np.add.at(counts, (stimulus, person, np.where(response == 1, ratings - 1 + rating, ratings - rating)), 1)
    return counts
