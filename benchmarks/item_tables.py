"""The CPU time of `yoked check` on a table the size of MMLU, against pandas reading it, and how that time grows."""

import argparse
import csv
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yoked

KEYS = {"header": False, "columns": {"text": 1, "options": [2, 3, 4, 5], "correct_response": 6}, "answer_is": "letter"}
WORDS = ["which", "of", "the", "following", "is", "most", "likely", "to", "raise", "prices,", "naïve", "“output”"]


def protocol(folder, rows):
    """Made-up items in MMLU's form, with questions of about 270 characters and options of about 45."""
    draw, table = random.Random(0), folder / f"{rows}.csv"
    with table.open("w", encoding="utf-8", newline="") as file:
        for _ in range(rows):
            options = [f"{' '.join(draw.choices(WORDS, k=7))} {number}" for number in range(4)]
            csv.writer(file).writerow([" ".join(draw.choices(WORDS, k=45)), *options, draw.choice("ABCD")])
    task = {"stimulus": {"kind": "items", "file": table.name, **KEYS}, "steps": [{"choice": {"question": "Which?"}}]}
    block = {"tasks": "quiz", "trials_per_task": rows}
    path = folder / f"{rows}.yaml"
    path.write_text(json.dumps({"name": "quiz", "tasks": {"quiz": task}, "timeline": [{"block": block}]}), "utf-8")
    return path


def command_seconds(*arguments):
    before, start = os.times(), time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    if sys.platform == "win32":  # which does not count the CPU time of a child
        return time.perf_counter() - start
    return after.children_user + after.children_system - before.children_user - before.children_system


def call_seconds(path):
    start = time.process_time()
    yoked.check(path)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=14_000)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        whole, tenth = (protocol(Path(folder), rows) for rows in (args.items, args.items // 10))
        peer = f"import pandas; pandas.read_csv({str(whole.with_suffix('.csv'))!r}, header=None)"
        ours = min(command_seconds("-m", "yoked", "check", whole) for _ in range(args.rounds))
        theirs = min(command_seconds("-c", peer) for _ in range(args.rounds))
        print(f"{args.items:,} items: yoked check {ours:.2f} s, pandas {theirs:.2f} s, ratio {ours / theirs:.1f}")
        call_seconds(tenth)  # imports and builds the models
        large, small = (min(call_seconds(path) for _ in range(args.rounds)) for path in (whole, tenth))
        print(f"ten times the rows, without start-up: {small:.3f} s to {large:.2f} s, {large / small:.1f} times")


if __name__ == "__main__":
    main()
