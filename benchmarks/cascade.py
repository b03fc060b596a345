"""How often a live cascade of simulated observers falls within the interval that the analysis predicted for it."""

import argparse
import time
from functools import cache

import numpy as np

import yoked
from yoked.adapters.cascade import Cascade
from yoked.engine.play.schedule import Design
from yoked.engine.play.timeline import Ask, Timeline
from yoked.runner.participants import adapter_of, participants
from yoked.runner.session.opening import answer, delegate
from yoked.stats import routing
from yoked.storage.replay import Player

CHEAP, STRONG = {"d_prime": 1.2, "meta_noise": 0.5}, {"d_prime": 3}
SCALE = {"min": 50, "max": 100, "step": 5, "probability": [0.5, 1]}
CASES = ((1, 100), (1, 400), (4, 100))
"""Pairs of sessions that are analysed, and trials in each."""


def protocol(trials):
    steps = [{"choice": {"question": "Which box holds more?"}}, {"confidence": {"question": "How sure?", **SCALE}}]
    task = {"stimulus": {"kind": "dot-grid", "grid": 8, "base": 20}, "level": 10, "steps": steps}
    timeline = [{"block": {"name": "main", "tasks": ["dots"], "trials_per_task": trials}}]
    return yoked.Protocol.model_validate({"name": "routing", "tasks": {"dots": task}, "timeline": timeline})


def play(study, seed, name, options, id):
    """A session through the real engine, in memory. These observers look at no pixel, so two stimuli are drawn."""
    adapter = adapter_of(participants([name], options, None, id)[0], seed, study.words, print)
    drawn = cache(study.tasks["dots"].stimulus.render)
    timeline = Timeline(study, Design(seed=seed), render=lambda kind, level, seed: drawn(level, seed % 2))
    player, rows = Player(timeline), []
    while (event := player.event) is not None:
        reply = None
        if isinstance(event, Ask):
            reply = answer(*delegate(adapter, event))
            reply = adapter.judge(event.turn, reply) if isinstance(adapter, Cascade) else reply
        elif event.table == "trials":
            rows += event.rows
        player.advance(reply)
    return rows


def once(study, pairs, seed):
    """The predictions of accuracy and of the share escalated, each with what a new session then did."""
    seeds = range(10 * seed, 10 * seed + pairs)
    cheap, strong = (
        [row for each in seeds for row in play(study, each, "sim/sdt", options, id)]
        for id, options in (("cheap", CHEAP), ("strong", STRONG))
    )
    trials = len(cheap) // pairs
    columns = [
        [row[key] for row in rows]
        for rows, key in ((cheap, "confidence_unit"), (cheap, "correct"), (strong, "correct"))
    ]
    found = routing(*columns, session=np.repeat(seeds, trials), new_trials=trials)
    if found.note:
        return None
    options = {"cheap": "sim/sdt", "strong": "sim/sdt", "threshold": found.threshold, "scale": SCALE}
    options |= {
        f"{role}.{key}": value for role, own in (("cheap", CHEAP), ("strong", STRONG)) for key, value in own.items()
    }
    live = play(study, 10 * seed + 9, "cascade", options, "live")
    accuracy, escalated = np.mean([(row["correct"], row["route"] == "escalated") for row in live], axis=0)
    return (found.new_accuracy, accuracy), (found.new_cost, escalated)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=200, help="seeds for each case")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="stop early after this long")
    arguments, start = parser.parse_args(), time.monotonic()
    studies, results = {case: protocol(case[1]) for case in CASES}, {case: [] for case in CASES}
    for seed in range(arguments.rounds):
        for case in CASES:
            results[case].append(once(studies[case], case[0], seed))
        if time.monotonic() - start > arguments.seconds:
            break
    for (pairs, trials), rounds in results.items():
        found = list(filter(None, rounds))
        print(f"Simulated, {pairs} × {trials} trials: a threshold for {len(found)} of {len(rounds)} seeds")
        for name, each in zip(("accuracy", "share escalated"), zip(*found, strict=True), strict=False):
            covered = np.mean([told.low <= live <= told.high for told, live in each])
            told, live, width = np.mean([(told.value, live, told.high - told.low) for told, live in each], axis=0)
            print(f"  {name}: covered {covered:.1%}, predicted {told:.3f}, live {live:.3f}, width {width:.3f}")


if __name__ == "__main__":
    main()
