"""Observers who estimate their blocks, written without any of Yoked's models. Each study gives trials and blocks."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import expit

from support import studies

REAL_NOISE = 0.095
"""The SD of noise on a rating that leaves it a reliability of about 0.64."""
SILENT, PRAISING, BLAMING = (0, 0), (0.32, 0.09), (0.04, 0.78)
"""The rates of feedback after a right answer and after an error."""


@dataclass
class Design:
    people: int = 20
    trials: int = 12
    feedback: tuple = (SILENT,) * 6
    """For each block. Every other person gets these with the last four in reverse."""
    levels: tuple = (1.2,)
    """d′, drawn for each block."""
    rated: int | None = None
    """Only so many of a block's trials get a rating."""


SELECTIVE = Design(24, 40, (SILENT, SILENT, PRAISING, SILENT, BLAMING, SILENT))


@dataclass
class Observer:
    estimate: object
    """Takes a block, with arrays over people, and gives their estimates before any bias or noise."""
    rating_shift: object = lambda block: 0
    rating_noise: float = 0
    noise: float = 0.04
    bias_sd: float = 0.05
    bias_by_symptom: float = 0
    grain: float = 0.01


def study(rng, design, observer, name="a", kind="human"):
    people, size, count = design.people, design.trials, len(design.feedback)
    symptom, style = rng.normal(size=(2, people))
    bias = observer.bias_sd * rng.normal(size=people) + observer.bias_by_symptom * symptom
    previous, state, columns, estimates = 0.72 + bias, {}, [], []
    swapped = (*design.feedback[:2], *design.feedback[4:], *design.feedback[2:4])
    for number in range(count):
        d_prime = rng.choice(design.levels, (people, 1)) * np.ones(size)
        side = rng.integers(2, size=(people, size))
        evidence = (side - 0.5) * d_prime + rng.normal(size=side.shape)
        right, felt = (evidence > 0) == side, expit(d_prime * np.abs(evidence))
        rates = np.where(np.arange(people)[:, None] % 2, design.feedback[number], swapped[number])
        told = rng.random(side.shape) < np.where(right, rates[:, :1], rates[:, 1:])
        block = SimpleNamespace(
            number=number, felt=felt, right=right, told=told, d_prime=d_prime[:, 0], previous=previous - bias,
            symptom=symptom, style=style, state=state, rng=rng,
        )  # fmt: skip
        shift = np.reshape(observer.rating_shift(block), (-1, 1))
        rating = felt + shift + rng.normal(0, observer.rating_noise, side.shape)
        rating[:, design.rated or size :] = np.nan
        previous = observer.estimate(block) + bias + rng.normal(0, observer.noise, people)
        estimates.append(np.round(previous.clip(0, 1) / observer.grain) * observer.grain)
        columns.append((side, evidence, rating, d_prime, np.where(told, np.where(right, "correct", "incorrect"), None)))
    side, evidence, rating, level, feedback = (np.hstack(column) for column in zip(*columns, strict=True))
    more = {"level": level, "feedback": feedback, "block": np.repeat(np.arange(count) + 1, size)}
    trials = studies.table(name, side, evidence, rating, kind, **more, symptom=symptom[:, None])
    rows = trials.drop_duplicates(["session", "block"])[["session", "participant", "task", "block"]]
    shares = np.transpose(estimates).ravel()
    return trials, rows.assign(estimate=100 * shares, estimate_unit=shares, estimate_p=shares)


def organised(*parts, **plan):
    trials, blocks = zip(*parts, strict=True)
    return studies.organised(*trials, blocks=pd.concat(blocks, ignore_index=True), **plan)


def by_confidence(block):
    return block.felt.mean(1)


def by_accuracy(block):
    return block.right.mean(1)


def by_both(block):
    return (by_confidence(block) + by_accuracy(block)) / 2


def by_recent_confidence(block):
    return np.average(block.felt, axis=1, weights=0.75 ** np.arange(block.felt.shape[1])[::-1])


def by_feedback(block):
    return 0.7 + 0.01 * (block.told * (2 * block.right - 1)).sum(1)


def by_previous(block):
    return 0.72 + 0.7 * (block.previous - 0.72)


def wandering(key):
    """A random walk of its own."""

    def walk(block):
        block.state[key] = block.state.get(key, 0) + block.rng.normal(0, 0.03, len(block.style))
        return block.state[key]

    return walk


def learner(confidence=0.0, feedback=0.0, by_symptom=0.0, spread=0.0, forgets=False):
    """Each trial moves a running tally of good and bad news, which starts a block as 20 trials at its last mean."""

    def estimate(block):
        tilt = np.clip(confidence + by_symptom * block.symptom + spread * block.style, -1.9, 1.9)[:, None]
        news, tilt = np.where(block.told, block.right, block.felt), np.where(block.told, feedback, tilt)
        good, bad = ((1 + tilt / 2) * news).sum(1), ((1 - tilt / 2) * (1 - news)).sum(1)
        start = 0.72 if forgets else block.state.get("mean", 0.72)
        block.state["mean"] = (20 * start + good) / (20 + good + bad)
        return block.state["mean"]

    return estimate
