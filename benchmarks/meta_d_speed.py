"""meta-d′ for many people against metadpy, and how an analysis grows with its rows.

    pip install metadpy arviz        # GPL, so no dependency of Yoked
    python benchmarks/meta_d_speed.py rouault2018_exp2_trials.csv

Without metadpy, only the growth is measured.
"""

import argparse
import importlib.util
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import yoked
from yoked import stats


def best(work, rounds):
    """The least CPU time, and the result."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def against_metadpy(trials, rounds):
    cell = np.where(trials["response"] == 1, 5 + trials["confidence"], 6 - trials["confidence"])
    counts = pd.crosstab([trials["session"], trials["correct_response"]], cell).reindex(columns=range(12), fill_value=0)
    tables = counts.to_numpy(float).reshape(-1, 2, 12)
    ours, fit = best(lambda: stats.fit_meta_d(tables[:, 0], tables[:, 1]), rounds)
    print(f"Yoked: {len(tables)} fits in {ours * 1000:.1f} ms")
    if importlib.util.find_spec("metadpy"):
        from metadpy.mle import fit_metad

        def peer(table):
            try:
                return fit_metad(*(table + 1 / 12), nRatings=6)["meta_d"]
            except ZeroDivisionError:  # it gives up early, which only shortens its time
                return np.nan

        warnings.simplefilter("ignore")
        theirs, values = best(lambda: np.array([peer(table) for table in tables]), rounds)
        agree = np.sum(np.abs(fit.meta_d - values) < 1e-3)
        print(f"metadpy: {theirs:.1f} s, {theirs / ours:,.0f} times as long. {agree} fits agree to 0.001.")
        print(f"It failed on {np.isnan(values).sum()}.")


def growth(trials, rounds, people):
    ids = trials["session"].unique()
    small = trials[trials["session"].isin(ids[:people])]
    cases = {
        "the base": small,
        "10 times the people": pd.concat(small.assign(session=small["session"] * 10 + copy) for copy in range(10)),
        "10 times the trials a person": pd.concat([small] * 10),
    }
    base = None
    for name, frame in cases.items():
        with tempfile.TemporaryDirectory() as folder:
            frame.to_csv(Path(folder, "trials.csv"), index=False)
            seconds, _ = best(lambda: yoked.analyze(folder, out=Path(folder, "out"), progress=False), rounds)
        base = base or seconds
        print(f"analyze, {name}: {len(frame):,} rows in {seconds:.1f} s, {seconds / base:.1f} times the base")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("trials", type=Path, help="Rouault and others' (2018) trials of experiment 2")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--people", type=int, default=50, help="in the base case of the growth")
    parser.add_argument("--only", choices=["fits", "growth"])
    arguments = parser.parse_args()
    raw = pd.read_csv(arguments.trials)
    trials = raw.rename(columns={"subject": "session", "target_left": "correct_response", "log_dot_diff": "level"})
    trials["response"] = np.where(raw["correct"] == 1, raw["target_left"], 1 - raw["target_left"])
    trials = trials.assign(task="dots", participant_kind="human", confidence_unit=(raw["confidence"] - 1) / 5)
    if arguments.only != "growth":
        against_metadpy(trials, arguments.rounds)
    if arguments.only != "fits":
        growth(trials, arguments.rounds, arguments.people)
