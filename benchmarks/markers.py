"""The delay from a flip to its marker, and the drift of scheduled trials, in Yoked's window and a plain PsychoPy loop.

It needs an X display (try `xvfb-run -s "-screen 0 1024x768x24"`). A pseudo-terminal stands for the serial port, and a
second process notes when each byte arrives. The delay runs from the time that PsychoPy gives for the flip. The drift
is taken from those arrivals too, and not from Yoked's log.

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
    flip, flips = visual.Window.flip, []

    def flipping(self, *args):
        flipped = flip(self, *args)
        flips.append(flipped + offset)
        return flipped

    visual.Window.flip = flipping
    {"yoked": with_yoked, "psychopy": with_psychopy}[loop](trials, os.ttyname(other))
    arrivals = ours.recv()
    delays = [(arrival - flips[bisect.bisect(flips, arrival) - 1]) * 1000 for arrival in arrivals]
    errors = [abs((arrival - arrivals[0]) * 1000 - trial * EVERY_MS) for trial, arrival in enumerate(arrivals)]
    print(json.dumps([delays, errors]))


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
    medians = []
    for loop, rounds in results.items():
        delays = [delay for own, _ in rounds for delay in own]
        medians.append(median(delays))
        print(
            f"{loop}: flip to marker median {median(delays):.3f} ms, "
            f"95th percentile {quantiles(delays, n=20)[-1]:.3f} ms, largest {max(delays):.3f} ms; "
            f"last onset off by up to {max(errors[-1] for _, errors in rounds):.1f} ms, "
            f"any by up to {max(max(errors) for _, errors in rounds):.1f} ms"
        )
    return print(f"ratio of the median delays: {medians[0] / medians[1]:.2f}")


if __name__ == "__main__":
    main()
