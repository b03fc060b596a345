"""Implicit control with cached prefixes against a fresh pass for each condition, and memory against repeats."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import yoked
from yoked.neurofeedback.jobs import Bench, Job
from yoked.neurofeedback.reader import Reader
from yoked.neurofeedback.runner import read_setup


def run(model, folder, examples, repeats):
    control = {"axes": "LR", "layers": "50%", "examples": examples, "repeats": repeats, "modes": "implicit"}
    changes = {
        "sentences": {"fit": 40, "pool": 40},
        "reporting.repeats": 0,
        "control": control,
        "checks.shuffled": False,
    }
    yoked.run_neurofeedback("quick", model=model, out=folder, set=changes, progress=False)


def speed(model, examples, rounds):
    with tempfile.TemporaryDirectory() as folder:
        run(model, folder, examples, 1)
        setup = read_setup(Path(folder))
        bench, results = Bench(setup.spec, setup.corpus, setup.subject(), Path(folder)), {}
        job = Job("control", "own", (int(setup.depth / 2),), "LR", 0)
        for reuse in (True, False):
            bench.subject.reader, times = Reader(bench.subject.reader.model, reuse=reuse), []
            for _ in range(rounds):
                start = time.process_time()
                rows, _ = bench.run(job)
                times.append(time.process_time() - start)
            results[reuse] = min(times), np.array([row["score"] for row in rows])
    (cached, ours), (fresh, theirs) = results.values()
    print(f"cached {cached:.1f} s, fresh {fresh:.1f} s: {fresh / cached:.1f} times as fast")
    print(f"the {len(ours)} scores differ by at most {np.abs(ours - theirs).max():.1e} SD")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--examples", type=int, nargs="+", default=[0, 2, 4, 8, 16, 32])
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--memory", type=int, nargs="+", help="numbers of repeats, each run in a process of its own")
    arguments = parser.parse_args()
    if not arguments.memory:
        speed(arguments.model, arguments.examples, arguments.rounds)
    elif len(arguments.memory) > 1:
        for repeats in arguments.memory:
            more = ["--model", arguments.model, "--examples", *map(str, arguments.examples), "--memory", str(repeats)]
            subprocess.run([sys.executable, __file__, *more], check=True)
    else:
        with tempfile.TemporaryDirectory() as folder:
            run(arguments.model, folder, arguments.examples, arguments.memory[0])
        print(
            f"{arguments.memory[0]} repeats: peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB"
        )
