"""The CPU time of a simulated trial against its floor, and how time and the journal grow with the trials."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import yoked


def session(participant, trials):
    with tempfile.TemporaryDirectory() as out:
        longer = {"timeline.main.repeats": trials // 20}
        start = time.process_time(), time.perf_counter()
        done = yoked.run("first", participant, seed=1, set=longer, out=out, progress=False)
        cpu, wall = time.process_time() - start[0], time.perf_counter() - start[1]
        return cpu, wall, (done.path / "journal.jsonl").stat().st_size, done.trials.to_dict("records")


def floor(rows, journal_bytes):
    """What no engine could avoid: encoding, hashing and saving each image, and one synced line a trial."""
    kind = yoked.load("first").tasks["dots"].stimulus
    pictures = [kind.render(row["level"], row["stimulus_seed"]).parts["image"] for row in rows]
    line = b"x" * (journal_bytes // len(rows))
    with tempfile.TemporaryDirectory() as out, (Path(out) / "journal").open("wb", buffering=0) as journal:
        start = time.process_time(), time.perf_counter()
        for picture in pictures:
            (Path(out) / f"{picture.sha256}.png").write_bytes(picture.png)
            journal.write(line)
            os.fsync(journal.fileno())
        return time.process_time() - start[0], time.perf_counter() - start[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500, help="a multiple of 20")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    for participant in ("sim/sdt", "sim/pixel"):
        ours, floors = [], []
        for _ in range(args.rounds):
            cpu, wall, size, rows = session(participant, args.trials)
            ours.append((cpu, wall))
            floors.append(floor(rows, size))
        for index, clock in enumerate(("CPU", "wall")):
            whole, least = (min(run[index] for run in runs) / len(rows) * 1000 for runs in (ours, floors))
            print(f"{participant}, {clock}: {whole:.2f} ms a trial, floor {least:.2f} ms, ratio {whole / least:.2f}")
    longer = [session(participant, 10 * args.trials)[:3] for _ in range(args.rounds)]
    print(
        f"ten times the trials: {min(longer)[0] / min(ours)[0]:.1f} times the CPU time, "
        f"{longer[0][2] / size:.1f} times the journal"
    )


if __name__ == "__main__":
    main()
