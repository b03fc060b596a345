"""The CPU time of `yoked analyze` on 20 arms of 5 simulated sessions, against that of release 0.1.0.

    python benchmarks/analysis_cost.py [--arms 20] [--sessions 5] [--rounds 5] [--keep DIR]

It needs a clone with its history. The release makes the sessions, so that both can read them.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

RELEASE = "7e7965d063505963064e7daedf3af17e5da383ff"
ROOT = Path(__file__).resolve().parent.parent
SESSIONS = """
import sys, yoked
arms, sessions = map(int, sys.argv[1:])
more = {"out": "sessions", "progress": False}
sources = yoked.run_many("local-global", "sim/pixel", seed=1, sessions=sessions, **more)
for arm in range(1, arms):
    options = {"confidence_bias": arm / 20, "meta_noise": arm % 3 / 2, "sensitivity": 0.02 + arm % 4 / 100}
    for source in sources:
        yoked.run("local-global", "sim/sdt", yoke=source, label=f"arm {arm}", options=options, **more)
"""


def install_release(work):
    """The environment in which Python imports the release."""
    if not (work / "release").exists():
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, work / "clone"], check=True)
        subprocess.run(["git", "checkout", "--quiet", RELEASE], cwd=work / "clone", check=True)
        install = ["pip", "install", "--quiet", "--no-deps", "--target", work / "release", work / "clone"]
        subprocess.run([sys.executable, "-m", *install], check=True)
    return {**os.environ, "PYTHONPATH": str(work / "release")}


def cpu_seconds(arguments, work, environment):
    before = os.times()
    subprocess.run([sys.executable, *arguments], cwd=work, env=environment, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for flag, default in (("--arms", 20), ("--sessions", 5), ("--rounds", 5)):
        parser.add_argument(flag, type=int, default=default)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the release and the sessions for another run")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (asked.keep or Path(temporary)).resolve()
        work.mkdir(exist_ok=True)
        release = install_release(work)
        if not (work / "sessions").exists():
            cpu_seconds(["-c", SESSIONS, str(asked.arms), str(asked.sessions)], work, release)
        command = ["-m", "yoked", "analyze", "sessions", "--out"]
        tables = ["-c", "import yoked; yoked.analyze('sessions')"]
        runs = {
            "0.1.0": ([*command, "old"], release),
            "now": ([*command, "new"], None),
            "now, with no file written": (tables, None),
            "importing the analysis alone": (["-c", "import yoked; yoked.analyze"], None),
        }
        times = {name: [] for name in runs}
        for _ in range(asked.rounds):
            for name, (arguments, environment) in runs.items():
                times[name].append(cpu_seconds(arguments, work, environment))
    for name, found in times.items():
        print(f"{name}: {min(found):.1f} s, {min(found) / min(times['0.1.0']):.2f} of 0.1.0")


if __name__ == "__main__":
    main()
