"""RT error and durations in Yoked's page and in jsPsych, in turn, in one browser, on the same images.

It needs Xvfb, python-xlib, and `npm install jspsych @jspsych/plugin-image-keyboard-response
@jspsych/plugin-html-keyboard-response @jspsych/plugin-preload`. A second process stands in for a photodiode and a
finger: it watches one pixel of the X server's frame buffer, and presses a real key through XTEST a set time after
each stimulus appears there. The RT error is the logged RT minus that interval.
"""

import argparse
import contextlib
import functools
import http.server
import json
import mmap
import multiprocessing
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import fmean, median, stdev

import yoked

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.browser import chromium, firefox
from support.online import Visitor

WIDTH, HEIGHT = 1024, 768
FIXATION_MS, STIMULUS_MS = 200, 100
PLUGINS = ("preload", "html-keyboard-response", "image-keyboard-response")
JSPSYCH_PAGE = """<!doctype html><link rel="stylesheet" href="jspsych.css">{scripts}<body style="background: #808080">
<script>
const images = {images}, jsPsych = initJsPsych({{on_finish: (data) => window.trials = data.values()}});
jsPsych.run([{{type: jsPsychPreload, images, show_progress_bar: false}}, ...images.flatMap((stimulus) => [
  {{type: jsPsychHtmlKeyboardResponse, stimulus: "+", choices: "NO_KEYS", trial_duration: {fixation}}},
  {{type: jsPsychImageKeyboardResponse, stimulus, choices: ["f", "j"], stimulus_duration: {duration}}},
])]);
</script>"""


def watch_and_press(name, frame_buffer, pipe):
    """For each count that it is sent, it sends back the seen duration and the true RT of so many trials."""
    from Xlib import XK, X, display
    from Xlib.ext import xtest

    server = display.Display(name)
    key = server.keysym_to_keycode(XK.string_to_keysym("f"))
    with frame_buffer.open("rb") as file:
        screen = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    header = struct.unpack(">25I", screen[:100])  # an XWD file: the header's size, and the count of colours after it
    at = header[0] + 12 * header[19] + 4 * (WIDTH * (HEIGHT // 2 - 60) + WIDTH // 2)

    def when(is_there):
        while not is_there(screen[at]):
            time.sleep(0.0003)
        return time.monotonic()

    while trials := pipe.recv():
        for window in server.screen().root.query_tree().children:  # there is no window manager to give the focus
            if window.get_attributes().map_state == X.IsViewable and window.get_geometry().width > WIDTH // 2:
                window.set_input_focus(X.RevertToParent, X.CurrentTime)
        server.sync()
        pipe.send("watching")
        when(lambda grey: grey == 128)
        measured = []
        for trial in range(trials):
            onset = when(lambda grey: grey == 0)  # the black between the two boxes
            offset = when(lambda grey: grey != 0)
            time.sleep(0.06 + 0.0137 * (trial % 7))
            xtest.fake_input(server, X.KeyPress, key)
            pressed = time.monotonic()
            server.sync()
            xtest.fake_input(server, X.KeyRelease, key)
            server.sync()
            measured.append(((offset - onset) * 1000, (pressed - onset) * 1000))
        pipe.send(measured)


def in_yoked(browser, work, trials, watching):
    choice = {"question": "", "ms": STIMULUS_MS, "outline_ms": 0, "show_keys": False}
    changes = {
        "background": 128,
        "tasks.dots.steps": [{"fixation": {"ms": FIXATION_MS}}, {"choice": choice}],
        "timeline": [{"block": {"tasks": "dots", "trials_per_task": trials}}],
    }
    options = {"fullscreen": False, "key_check": False}
    shutil.rmtree(work / "out", ignore_errors=True)
    with yoked.serve("first", work / "out", port=0, seed=1, set=changes, options=options) as server:
        visitor = Visitor(browser)
        browser.get(f"{server.url}?id=finger")
        visitor.see("Welcome")
        measured = watching(lambda: visitor.point("#notice button"))
        visitor.see("That was the end")
    (folder,) = work.glob("out/*/session.json")
    return yoked.Session(folder.parent).trials["rt_ms"].tolist(), measured


def in_jspsych(browser, work, trials, watching):
    images = [path.relative_to(work).as_posix() for path in work.glob("out/*/stimuli/*.png")]
    scripts = "".join(f'<script src="{name}.js"></script>' for name in ("jspsych", *PLUGINS))
    page = JSPSYCH_PAGE.format(scripts=scripts, images=json.dumps(images), fixation=FIXATION_MS, duration=STIMULUS_MS)
    (work / "index.html").write_text(page, "utf-8")

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Quiet, directory=work)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        measured = watching(lambda: browser.get(f"http://127.0.0.1:{server.server_port}/"))
        server.shutdown()
    while not (rows := browser.execute_script("return window.trials")):
        time.sleep(0.05)
    return [row["rt"] for row in rows if row["trial_type"] == "image-keyboard-response"], measured


@contextlib.contextmanager
def virtual_screen(work):
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", f"{WIDTH}x{HEIGHT}x24", "-fbdir", work, "-noreset"]
    with subprocess.Popen([*command, "-nolisten", "tcp"], pass_fds=[write], stderr=subprocess.DEVNULL) as server:
        os.close(write)
        try:
            with os.fdopen(read) as pipe:
                yield ":" + pipe.readline().strip()
        finally:
            server.terminate()


def figures(logged, measured):
    errors = [rt - true for rt, (_, true) in zip(logged, measured, strict=True)]
    misses = [abs(duration - STIMULUS_MS) for duration, _ in measured]
    return median(map(abs, errors)), stdev(errors), fmean(misses), max(misses)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("node_modules", type=Path)
    parser.add_argument("--browser", choices=["chromium", "firefox"], default="chromium")
    parser.add_argument("--trials", type=int, default=21)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    results = {in_yoked: [], in_jspsych: []}
    with tempfile.TemporaryDirectory() as folder, virtual_screen(work := Path(folder)) as display:
        shutil.copy(args.node_modules / "jspsych/css/jspsych.css", work)
        for name, package in {"jspsych": "jspsych", **{name: f"@jspsych/plugin-{name}" for name in PLUGINS}}.items():
            shutil.copy(args.node_modules / package / "dist/index.browser.min.js", work / f"{name}.js")
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.Process(
            target=watch_and_press, args=(display, work / "Xvfb_screen0", theirs), daemon=True
        ).start()

        def watching(start):
            ours.send(args.trials)
            ours.recv()
            start()
            assert ours.poll(30 + 2 * args.trials), "a stimulus or a key was missed"
            return ours.recv()

        with {"chromium": chromium, "firefox": firefox}[args.browser]((WIDTH, HEIGHT), display=display) as browser:
            for _ in range(args.rounds):
                for play, rounds in results.items():
                    rounds.append(figures(*play(browser, work, args.trials, watching)))
        ours.send(0)
    for name, rounds in zip(("yoked", "jspsych"), results.values(), strict=True):
        for which, pick in (("best", min), ("median", median)):
            print(
                "{}, {} round: RT error median {:.1f} ms, SD {:.1f} ms; duration off by {:.1f} ms on average, "
                "{:.1f} ms at most".format(name, which, *map(pick, zip(*rounds, strict=True)))
            )


if __name__ == "__main__":
    main()
