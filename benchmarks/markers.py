"""The delay from a flip to its marker, and the drift of scheduled trials, in Yoked's window and a plain PsychoPy loop.

It needs an X display (try `xvfb-run -s "-screen 0 1024x768x24"`). A pseudo-terminal stands for the serial port, and a
second process notes when each byte arrives. The delay runs from the time that PsychoPy gives for the flip, until the
system has taken the byte, and until it has arrived. The second also holds the time that the reader needs to wake. The
drift is taken from the arrivals too, and not from Yoked's log.

The plain loop writes with `callOnFlip`, waits for each trial's absolute time, and shows one ready texture.
"""

import argparse
import bisect
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from statistics import median, quantiles

EVERY_MS, STIMULUS_MS, FIRST_MS, PULSE_MS = 150, 50, 500, 10


def note_markers(end, count, pipe):
    arrivals = []
    while len(arrivals) < count:
        data, now = os.read(end, 64), time.monotonic()
        arrivals += [now for byte in data if byte]
    pipe.send(arrivals)


def with_yoked(trials, port):
    import yoked

    steps = [{"show": {"parts": ["image"], "ms": STIMULUS_MS, "marker": 1}}]
    clock = {"every_ms": EVERY_MS, "first_ms": FIRST_MS}
    study = {
        "name": "stream",
        "tasks": {"dots": {"stimulus": {"kind": "dot-grid"}, "level": 30, "steps": steps}},
        "timeline": [{"block": {"tasks": "dots", "trials_per_task": trials, "clock": clock}}],
    }
    with tempfile.TemporaryDirectory() as out:
        yoked.run(study, "psychopy", seed=1, options={"markers": f"serial:{port}", "marker_ms": PULSE_MS}, out=out)


def with_psychopy(trials, port):
    import serial
    from psychopy import core, visual

    import yoked

    image = yoked.load("first").example("dots", 30, None).parts["image"].image().convert("RGB")
    window = visual.Window(fullscr=True, units="pix", color="black", checkTiming=False)
    cross, dots = visual.TextStim(window, "+"), visual.ImageStim(window, image, interpolate=False)
    line, clock = serial.Serial(port, 115_200), core.Clock()
    for trial in range(trials):
        dots.draw()
        window.callOnFlip(line.write, b"\x01")
        core.wait((FIRST_MS + trial * EVERY_MS) / 1000 - clock.getTime(), 0.002)
        window.flip()
        core.wait(PULSE_MS / 1000, 0.002)
        line.write(b"\x00")
        cross.draw()
        core.wait((FIRST_MS + trial * EVERY_MS + STIMULUS_MS) / 1000 - clock.getTime(), 0.002)
        window.flip()
    window.close()


def measure(loop, trials):
    end, other = os.openpty()
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("fork").Process(target=note_markers, args=(end, trials, theirs), daemon=True).start()
    from psychopy import logging, visual

    offset = min(-logging.defaultClock.getTime() + time.monotonic() for _ in range(1000))
    flip, write, flips, writes = visual.Window.flip, os.write, [], []

    def flipping(self, *args):
        flipped = flip(self, *args)
        flips.append(flipped + offset)
        return flipped

    def writing(file, data):
        count = write(file, data)
        if data == b"\x01":
            writes.append(time.monotonic())
        return count

    visual.Window.flip, os.write = flipping, writing
    {"yoked": with_yoked, "psychopy": with_psychopy}[loop](trials, os.ttyname(other))
    arrivals = ours.recv()
    marked = [flips[bisect.bisect(flips, written) - 1] for written in writes]
    delays = [[(end - start) * 1000 for start, end in zip(marked, ends, strict=True)] for ends in (writes, arrivals)]
    errors = [abs((arrival - arrivals[0]) * 1000 - trial * EVERY_MS) for trial, arrival in enumerate(arrivals)]
    print(json.dumps([*delays, errors]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--loop", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.loop:
        return measure(args.loop, args.trials)
    results = {"yoked": [], "psychopy": []}
    for _ in range(args.rounds):
        for loop, rounds in results.items():
            command = [sys.executable, __file__, "--trials", str(args.trials), "--loop", loop]
            output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
            rounds.append(json.loads(next(line for line in output.splitlines() if line.startswith("[["))))
    for index, end in enumerate(("written", "arrived")):
        medians = []
        for loop, rounds in results.items():
            delays = [delay for one in rounds for delay in one[index]]
            medians.append(median(delays))
            high = quantiles(delays, n=20, method="inclusive")[-1]
            print(f"{loop}: flip to marker {end}, median {median(delays):.3f} ms, 95th percentile {high:.3f} ms")
        print(f"ratio of the medians: {medians[0] / medians[1]:.2f}")
    for loop, rounds in results.items():
        last, worst = max(one[2][-1] for one in rounds), max(max(one[2]) for one in rounds)
        print(f"{loop}: the last onset is off by up to {last:.1f} ms, and any by up to {worst:.1f} ms")
    return None


if __name__ == "__main__":
    main()
