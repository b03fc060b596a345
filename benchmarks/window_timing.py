"""RT error, the gap between trials and a clip's frame intervals, in Yoked's window and in a plain PsychoPy loop.

It needs an X display (try `xvfb-run -s "-screen 0 1024x768x24"`). A second process presses a real key through
XTEST a set time after each stimulus flip, and notes when. The RT error is the logged RT minus that interval.
The gap between trials runs from the key, or from the stimulus's end if that is later, to the next fixation's flip.

Clips are measured in one window: after each of Yoked's trials the plain loop plays the same frames, from textures that
it made beforehand. They run at 60 frames a second, and then as fast as they can be drawn, which shows the cost of one.
"""

import argparse
import json
import multiprocessing
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import fmean, median, quantiles

FIXATION_MS, STIMULUS_MS = 100, 150
CLIP_FRAMES = 60
CLIP_PACES = {"at 60 Hz": 1000 / 60, "unpaced": 1}


def press_keys(pipe):
    from Xlib import XK, X, display
    from Xlib.ext import xtest

    screen = display.Display()
    key = screen.keysym_to_keycode(XK.string_to_keysym("f"))
    while (due := pipe.recv()) is not None:
        time.sleep(max(due - time.monotonic(), 0))
        xtest.fake_input(screen, X.KeyPress, key)
        pressed = time.monotonic()
        screen.sync()
        time.sleep(0.02)
        xtest.fake_input(screen, X.KeyRelease, key)
        screen.sync()
        pipe.send(pressed)


def with_yoked(trials, out):
    import yoked

    steps = [{"fixation": {"ms": FIXATION_MS}}, {"choice": {"question": "More?", "ms": STIMULUS_MS, "outline_ms": 0}}]
    changes = {"tasks.dots.steps": steps, "timeline": [{"block": {"tasks": "dots", "trials_per_task": trials}}]}
    session = yoked.run("first", "psychopy", seed=1, set=changes, options={"key_check": False}, out=out)
    return session.trials["rt_ms"].tolist()


def with_psychopy(trials, out):
    from PIL import Image
    from psychopy import core, visual
    from psychopy.hardware import keyboard

    files = sorted(Path(out).glob("*/stimuli/*.png"))[:trials]
    window = visual.Window(fullscr=True, units="pix", color="black", checkTiming=False)
    cross, dots = visual.TextStim(window, "+"), visual.ImageStim(window, interpolate=False)
    keys, times = keyboard.Keyboard(backend="ptb"), []
    for file in files:
        cross.draw()
        window.flip()
        fixation = core.CountdownTimer(FIXATION_MS / 1000)
        dots.image = Image.open(file).convert("RGB")  # behind the cross, where Yoked does its work too
        dots.size = dots.image.size
        core.wait(max(fixation.getTime(), 0), 0.002)
        keys.getKeys()  # the last trial's key has been let go by now, and this drops it
        dots.draw()
        window.callOnFlip(keys.clock.reset)
        window.flip()
        core.wait(STIMULUS_MS / 1000, 0.002)
        window.flip()
        # PsychoPy lists a key that is still down apart from one that was let go. `waitKeys` would wait for the release.
        while not (pressed := keys.getKeys(waitRelease=False, clear=False) or keys.getKeys(clear=False)):
            time.sleep(0.0005)
        times.append(pressed[0].rt * 1000)
    window.close()
    return times


def measure(loop, trials, out):
    """Both loops flip three times a trial: fixation, stimulus, stimulus off."""
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=press_keys, args=(theirs,), daemon=True).start()
    from psychopy import visual

    flip, draw, flips, onsets, armed = visual.Window.flip, visual.ImageStim.draw, [], [], []

    def drawing(self, *args):
        armed.extend([True] * (tuple(self.size) == (580, 290)))
        return draw(self, *args)

    def flipping(self, *args):
        result = flip(self, *args)
        flips.append(time.monotonic())
        if armed:
            armed.clear()
            onsets.append(len(flips) - 1)
            ours.send(flips[-1] + 0.1 + 0.037 * (len(onsets) % 6))  # some during the stimulus, some after
        return result

    visual.Window.flip, visual.ImageStim.draw = flipping, drawing
    logged = {"yoked": with_yoked, "psychopy": with_psychopy}[loop](trials, out)
    pressed = [ours.recv() for _ in onsets]
    errors = [rt - (key - flips[onset]) * 1000 for rt, key, onset in zip(logged, pressed, onsets, strict=True)]
    gaps = [
        (flips[onset + 2] - max(key, flips[onset + 1])) * 1000 for key, onset in zip(pressed, onsets[:-1], strict=False)
    ]
    print(json.dumps([median(map(abs, errors)), max(map(abs, errors)), median(gaps), quantiles(gaps, n=20)[-1]]))


def play_plainly(window, clip):
    from psychopy import visual

    frames = [visual.ImageStim(window, frame.image().convert("RGB"), interpolate=False) for frame in clip.frames]
    for index, frame in enumerate([*frames, None]):
        if frame:
            frame.draw()
        if index == 0:
            start = time.monotonic()
        while (left := start + index * clip.frame_ms / 1000 - time.monotonic()) > 0:
            time.sleep(0.001 if left > 0.002 else 0)
        window.flip()


def measure_clips(rounds, out):
    from psychopy import visual

    import yoked
    from yoked.adapters.window.adapter import Window

    flip, respond, flips, windows, intervals = visual.Window.flip, Window.respond, [], [], {}

    def flipping(self, *args):
        result = flip(self, *args)
        flips.append(time.monotonic())
        windows[:] = [self]
        return result

    def note(loop, clip):
        times, flips[:] = flips[:CLIP_FRAMES], []
        intervals.setdefault((clip.frame_ms, loop), []).append([(b - a) * 1000 for a, b in pairwise(times)])

    def both(self, turn):
        (clip,) = turn.screens[0].parts
        flips.clear()
        reply = respond(self, turn)
        note("yoked", clip)
        play_plainly(windows[0], clip)
        note("psychopy", clip)
        return reply

    visual.Window.flip, Window.respond = flipping, both
    steps = [{"show": {"parts": ["clip"]}}, {"choice": {"question": "Which way?", "parts": [], "deadline_ms": 50}}]
    dots = {"kind": "moving-dots", "size_px": 400, "frames": CLIP_FRAMES}
    tasks = {
        f"pace{index}": {"stimulus": {**dots, "frame_ms": ms}, "level": 0.5, "steps": steps}
        for index, ms in enumerate(CLIP_PACES.values())
    }
    study = {"name": "clips", "tasks": tasks, "timeline": [{"block": {"tasks": [*tasks], "trials_per_task": rounds}}]}
    study["words"] = {"time_limit": "", "too_slow": ""}  # nobody is there to turn a page
    yoked.run(study, "psychopy", seed=1, options={"key_check": False}, out=out)
    for pace, ms in CLIP_PACES.items():
        best = {}
        for loop in ("yoked", "psychopy"):
            clips = intervals[ms, loop]
            best[loop] = min(map(fmean, clips)), min(quantiles(clip, n=20)[-1] for clip in clips)
            print(
                "clip {}, {}: frame interval mean {:.2f} ms, 95th percentile {:.2f} ms".format(pace, loop, *best[loop])
            )
        ratios = (ours / theirs for ours, theirs in zip(*best.values(), strict=True))
        print("clip {}, ratio: mean {:.2f}, 95th percentile {:.2f}".format(pace, *ratios))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--clips", action="store_true", help="measure only the clips")
    parser.add_argument("--loop", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.loop:
        return measure(args.loop[0], args.trials, args.loop[1])
    if not args.clips:
        compare_trials(args)
    with tempfile.TemporaryDirectory() as out:
        return measure_clips(args.rounds, out)


def compare_trials(args):
    results = {"yoked": [], "psychopy": []}
    for _ in range(args.rounds):
        with tempfile.TemporaryDirectory() as out:
            for loop, rounds in results.items():
                command = [sys.executable, __file__, "--trials", str(args.trials), "--loop", loop, out]
                output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
                rounds.append(json.loads(next(line for line in output.splitlines() if line.startswith("["))))
    for loop, rounds in results.items():
        best = [min(values) for values in zip(*rounds, strict=True)]
        print(
            "{}: RT error median {:.2f} ms, largest {:.2f} ms; "
            "between trials median {:.1f} ms, 95th percentile {:.1f} ms".format(loop, *best)
        )


if __name__ == "__main__":
    main()
