"""Whole studies as tables in memory, from observers that are written without Yoked."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit

import yoked
from yoked.adapters.simulated.sdt import SdtOptions
from yoked.analysis.data.dataset import Dataset, join
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import load_plan
from yoked.analysis.inference.judging import Judge
from yoked.analysis.inference.observations import Observations
from yoked.analysis.topics import BUILT_IN
from yoked.runner.simulate import SimulatedArm, simulate

SENSITIVITY = 0.025
"""d′ for each unit of level, which puts the 75% threshold at 54."""


def table(name, side, evidence, probability, kind="human", **columns):
    """From arrays of [session, trial]. Each session is another participant, of the condition `name`."""
    sessions, trials = evidence.shape
    ids = np.repeat([f"{name}-{number}" for number in range(sessions)], trials)
    said = (evidence > 0).astype(int)
    rating = np.round(100 * np.clip(probability, 0.5, 1))
    own = {"correct_response": side, "response": said, "correct": said == side, "confidence": rating}
    own |= {"confidence_unit": (rating - 50) / 50, "confidence_p": rating / 100, "trial": np.arange(1, trials + 1)}
    frame = {key: np.broadcast_to(values, evidence.shape).ravel() for key, values in (own | columns).items()}
    head = {"session": ids, "participant": ids, "participant_kind": kind, "condition": name, "adapter": kind}
    return pd.DataFrame({**head, "protocol": "study", "task": "dots", "status": "ok", "n_options": 2, **frame})


def _looks(rng, side, d_prime):
    return (side - 0.5) * d_prime + rng.normal(size=side.shape)


def people(rng, name, sessions, trials=72, d_prime=1.3, spread=0.2, bias=0.0, meta_noise=0.0, **columns):
    """Observers who differ in d′ and in their bias of confidence, both by `spread`. With none they are calibrated."""
    side = rng.integers(2, size=(sessions, trials)) if "side" not in columns else columns.pop("side")
    own = d_prime * np.exp(rng.normal(0, spread, (sessions, 1)))
    evidence = _looks(rng, side, own)
    felt = np.abs(evidence) + rng.normal(0, meta_noise, side.shape)
    lean = bias + rng.normal(0, spread, (sessions, 1))
    return table(name, side, evidence, expit(own * felt + lean), **columns)


def staircased(rng, name, sessions, trials=72, sensitivity=SENSITIVITY, spread=0.2, **more):
    """Under the 2-down-1-up staircase of the built-ins, whose steps shrink at its first two reversals."""
    k = sensitivity * np.exp(rng.normal(0, spread, sessions))
    side = rng.integers(2, size=(sessions, trials))
    level, evidence = np.zeros((2, sessions, trials))
    log, run, last, turns = np.full(sessions, np.log(70)), *np.zeros((3, sessions), int)
    for trial in range(trials):
        level[:, trial] = np.round(np.exp(log))
        evidence[:, trial] = _looks(rng, side[:, trial], k * level[:, trial])
        run = np.where((evidence[:, trial] > 0) == side[:, trial], run + 1, 0)
        move = np.select([run == 0, run == 2], [1, -1], 0)
        turns, last, run = turns + (move * last < 0), np.where(move, move, last), run % 2
        log = np.clip(log + move * np.array([0.4, 0.2, 0.1])[np.minimum(turns, 2)], 0, np.log(300))
    stimuli = np.char.add(name, np.arange(level.size).astype(str)).reshape(level.shape)
    probability = expit(k[:, None] * level * np.abs(evidence))
    return table(name, side, evidence, probability, level=level, staircase="main", stimulus_sha256=stimuli, **more)


def yoked_to(rng, source, name, sensitivity=SENSITIVITY, spread=0.2):
    """Others, on the same trials."""
    shape = source["session"].nunique(), -1
    names = ("level", "staircase", "stimulus_sha256", "correct_response", "session")
    *kept, side, ids = (source[column].to_numpy().reshape(shape) for column in names)
    d_prime = sensitivity * np.exp(rng.normal(0, spread, (shape[0], 1))) * kept[0]
    evidence = _looks(rng, side, d_prime)
    same = dict(zip(names, kept, strict=False))
    return table(name, side, evidence, expit(d_prime * np.abs(evidence)), "model", yoked_to=ids, **same)


def on_a_bank(rng, name, sessions, common, own=0.5, d_prime=1.3, kind="model"):
    """Each session has every item once, in its own order.

    Half of the noise on an item is `common` to all arms, and the share `own` is this arm's. The rest is new on each
    trial, so that with `own` at 0.5 the participant is deterministic.
    """
    items = len(common)
    fixed = common * 0.5**0.5 + rng.normal(size=items) * own**0.5
    order = np.array([rng.permutation(items) for _ in range(sessions)])
    side = order % 2
    evidence = (side - 0.5) * d_prime + fixed[order] + rng.normal(size=order.shape) * (0.5 - own) ** 0.5
    return table(name, side, evidence, expit(d_prime * np.abs(evidence)), kind, stimulus_sha256=order.astype(str))


def _joined(table, name):
    cells = {column: table[column].astype(object).where(table[column].notna(), None).tolist() for column in table}
    own = [yoked.Column(column, "text", "") for column in cells if column.startswith("stim_")]
    own += [yoked.Column(column, "float") for column in ("symptom", "size") if column in cells]
    return join([(own, cells)] if cells else [], name)


def organised(*tables, blocks=None, **plan):
    trials = pd.concat(tables, ignore_index=True)
    trials[["correct_response", "response"]] = trials[["correct_response", "response"]].astype("string")
    trials, columns = _joined(trials, "trials")
    blocks, block_columns = _joined(pd.DataFrame() if blocks is None else blocks, "blocks")
    dataset = Dataset(trials, blocks, {"trials": columns, "blocks": block_columns})
    return organise(dataset, load_plan(None, plan))


def simulated(study, sessions=1, plan=None, first_seed=0, **options):
    """Sessions of `sim/sdt` as one arm. No stimulus is drawn, and nothing is written."""
    dataset = simulate([SimulatedArm(study, SdtOptions(**options))], range(first_seed, first_seed + sessions))[0]
    data = organise(dataset, load_plan(plan))
    return replace(data, arms=[replace(data.arms[0], protocol=study.model_dump(mode="json"))])


def timed(rng, sessions, trials=200, effect=0.0, after_error=0.0, drift=0.0, rare=0.2, name="a"):
    """People with ex-Gaussian times, who differ in speed. The `cue` is invalid on the share `rare` of their trials.

    With `drift`, they start so many ms slower and less accurate, and both also wander together through the session.
    """
    shape = sessions, trials
    side, invalid, size = rng.integers(2, size=shape), rng.random(shape) < rare, rng.integers(1, 5, shape)
    wander = lfilter([0.28], [1, -0.96], rng.normal(size=shape))
    state = (np.exp(-np.arange(trials) / 40) + 0.3 * wander) * bool(drift)
    evidence = _looks(rng, side, np.maximum(2.4 - 2 * state, 0))
    erred = np.pad((evidence > 0) != side, ((0, 0), (1, 0)))[:, :-1]
    rt = rng.normal(400, 50, (sessions, 1)) + rng.normal(0, 40, shape) + rng.exponential(150, shape)
    rt += effect * invalid + after_error * erred + drift * state
    columns = {"rt_ms": rt, "block": 1 + np.arange(trials) // 50, "stim_cue": np.where(invalid, "invalid", "valid")}
    found = table(name, side, evidence, np.ones(shape), size=size, **columns)
    return found.drop(columns=["confidence", "confidence_unit", "confidence_p"])


def scored(*tables, **plan):
    return Observations(organised(*tables, **plan), BUILT_IN)


def drawn(pool, *groups):
    """A study with an arm for each (arm of the pool, sessions). No session is scored again."""
    arms = [replace(arm.only(ids), name=f"arm {number}", number=number) for number, (arm, ids) in enumerate(groups)]
    return replace(pool, arms=arms)


def judged(data, topics=BUILT_IN):
    """The primary claims, as a report makes and corrects them."""
    return Judge(data, topics).results(exploratory=False).findings


def results(data):
    return Judge(data, BUILT_IN).results()
