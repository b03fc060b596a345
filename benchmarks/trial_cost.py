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
        start = time.process_time()
        done = yoked.run("first", participant, seed=1, set=longer, out=out, progress=False)
        cpu = time.process_time() - start
        return cpu, (done.path / "journal.jsonl").stat().st_size, done.trials.to_dict("records")


def floor(rows, journal_bytes, *, drawing):
    """What no engine could avoid: encoding, hashing and saving each image, and one synced line a trial.

    Without `drawing`, the images are ready before the clock starts.
    """
    kind = yoked.load("first").tasks["dots"].stimulus
    pictures = (kind.render(row["level"], row["stimulus_seed"]).parts["image"] for row in rows)
    if not drawing:
        pictures = list(pictures)
    line = b"x" * (journal_bytes // len(rows))
    with tempfile.TemporaryDirectory() as out, (Path(out) / "journal").open("wb", buffering=0) as journal:
        start = time.process_time()
        for picture in pictures:
            (Path(out) / f"{picture.sha256}.png").write_bytes(picture.png)
            journal.write(line)
            os.fsync(journal.fileno())
        return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500, help="a multiple of 20")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    for participant in ("sim/sdt", "sim/pixel"):
        rounds = []
        for _ in range(args.rounds):
            cpu, size, rows = session(participant, args.trials)
            rounds.append((cpu, floor(rows, size, drawing=False), floor(rows, size, drawing=True)))
        whole, least, drawn = (min(times) / len(rows) * 1000 for times in zip(*rounds, strict=True))
        print(f"{participant}: {whole:.2f} ms a trial")
        print(f"  the floor: {least:.2f} ms, ratio {whole / least:.2f}")
        print(f"  the floor with the drawing: {drawn:.2f} ms, ratio {whole / drawn:.2f}", flush=True)
    cpu, longer_size = min(session(participant, 10 * args.trials)[:2] for _ in range(args.rounds))
    print(
        f"ten times the trials: {cpu / min(rounds)[0]:.1f} times the CPU time, "
        f"{longer_size / size:.1f} times the journal"
    )


if __name__ == "__main__":
    main()
