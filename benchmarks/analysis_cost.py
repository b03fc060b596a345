"""The CPU time of `yoked analyze`, and how it grows with the arms.

The floor is a Python that only imports the libraries of an analysis, and reads the same tables with pandas.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FLOOR = """
import pathlib, sys, matplotlib.figure, pandas, scipy.stats, statsmodels.api
tables = [pandas.read_csv(file) for file in pathlib.Path(sys.argv[1]).rglob("*.csv")]
"""
SESSIONS = """
import sys, yoked
arms, sessions = map(int, sys.argv[1:])
sources = yoked.run_many("local-global", "sim/pixel", seed=1, sessions=sessions, out="many/few")
for arm in range(1, 10 * arms):
    options = {"confidence_bias": arm / 60, "meta_noise": arm % 3 / 2, "sensitivity": 0.02 + arm % 4 / 100}
    out = "many/few" if arm < arms else "many/rest"
    yoked.run_many("local-global", "sim/sdt", yoke=sources, label=f"arm {arm}", options=options, out=out)
"""


def cpu_seconds(arguments, work):
    shutil.rmtree(work / "out", ignore_errors=True)
    before = os.times()
    subprocess.run([sys.executable, *arguments], cwd=work, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for flag, default in (("--arms", 6), ("--sessions", 3), ("--rounds", 5)):
        parser.add_argument(flag, type=int, default=default)
    asked = parser.parse_args()
    least = []
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        cpu_seconds(["-c", SESSIONS, str(asked.arms), str(asked.sessions)], work)
        for arms, folder in ((asked.arms, "many/few"), (10 * asked.arms, "many")):
            commands = ["-m", "yoked", "analyze", folder, "--out", "out"], ["-c", FLOOR, folder]
            rounds = [[cpu_seconds(command, work) for command in commands] for _ in range(asked.rounds)]
            ours, floor = map(min, zip(*rounds, strict=True))
            least.append(ours)
            print(f"analyze, {arms} arms: {ours:.1f} s, {ours / floor:.1f} times the floor's {floor:.1f} s", flush=True)
    print(f"ten times the arms: {least[1] / least[0]:.1f} times the time")


if __name__ == "__main__":
    main()
