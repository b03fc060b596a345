"""A real PsychoPy window under Xvfb, with real key presses and clicks."""

import contextlib
import json
import os
import sys
import time

import numpy as np
import pytest
import yaml
from PIL import Image

import yoked
from support import (
    CHOICE,
    CONFIDENCE,
    ESTIMATE,
    ROOT,
    column,
    document,
    folders,
    journal,
    need_modules,
    protocol,
    saved,
    table,
    wait_until,
)
from support.desktop import find
from support.lab import Terminal
from yoked.runner.participants import make_adapter
from yoked.runner.plan.sessions import Request, plan_sessions

pytestmark = pytest.mark.slow

QUESTION, SURE, SHARE = "Which box holds more dots?", "How sure?", "What share was right?"
PAUSED = "Paused, because Escape was pressed. Stop the session?"


def start(desktop, folder, study, *more, intro="Pick the fuller box.", **program):
    arguments = [
        "run",
        saved(folder, study),
        "--participant",
        "psychopy",
        "--seed",
        1,
        "--option",
        "key_check=no",
        *more,
    ]
    desktop.start(*arguments, **program)
    if intro:
        desktop.answer(intro, "space")


def numbered(count, **choice):
    """One task a trial, so that each question can be told from the last."""
    study = document(steps=[CHOICE])
    steps = {
        n: [{"fixation": {"ms": 600}}, {"choice": {"question": f"Trial {n}", **choice}}] for n in range(1, count + 1)
    }
    study["tasks"] |= {f"t{n}": {"like": "dots", "steps": steps[n]} for n in steps}
    study["timeline"][1:] = [{"block": {"tasks": [f"t{n}"], "trials_per_task": 1}} for n in steps]
    return study


def test_taps_held_keys_early_keys_and_deadlines(desktop, tmp_path):
    start(desktop, tmp_path, numbered(5, ms=1500, deadline_ms=3000))
    desktop.answer("There is a time limit. Where it applies, you have 3 seconds to answer.", "space")
    desktop.see("Trial 1")
    desktop.do("key", "--delay", 0, "j")  # down and up at once, while the stimulus is still there

    desktop.see("Trial 2")
    desktop.do("keydown", "f")
    desktop.see("Trial 3")  # the key is still down, and the X server repeats it
    time.sleep(0.7)
    desktop.do("keyup", "f", "key", "j")

    earliest = time.monotonic()
    while not desktop.locate(desktop.shot(), "Trial 4"):
        earliest = time.monotonic() - 0.2
    latest = time.monotonic()
    time.sleep(0.5)
    before = time.monotonic()
    desktop.press("x", "f")
    after = time.monotonic()

    desktop.see("Trial 5")
    folder, output = desktop.complete()
    rows = table(folder)
    assert [(row["response"], row["status"]) for row in rows] == [
        ("right", "ok"),
        ("left", "ok"),
        ("right", "ok"),
        ("left", "ok"),
        ("", "timeout"),
    ]
    assert float(rows[2]["rt_ms"]) > 700
    assert before - latest < float(rows[3]["rt_ms"]) / 1000 < after - earliest
    assert float(rows[3]["rt_ms"]) < 1470 < float(rows[3]["duration_ms"])
    assert (rows[4]["correct"], rows[4]["rt_ms"], rows[4]["dropped_frames"]) == ("", "", "")
    assert np.diff([float(row["onset_ms"]) for row in rows]).min() > 2090
    assert "timed by the clock" in output
    assert "1 choice ran out of time" in output


def test_mouse_and_keyboard_both_work_on_each_scale(desktop, tmp_path):
    fine = {"confidence": {"name": "fine", "question": "How likely?", "min": 50, "max": 100}}
    choice = {"choice": {"question": QUESTION, "outline_ms": 1000}}
    start(desktop, tmp_path, document(3, [choice, CONFIDENCE, fine], block={"after": [ESTIMATE]}))

    desktop.see(QUESTION)
    desktop.click(560, 384)
    wait_until(lambda: find(desktop.shot(), Image.new("L", (92, 3), 255)) == (511, 338), "the right box's outline")
    desktop.click(*desktop.locate(desktop.see(SURE), "5"))
    screen = desktop.see("How likely?")
    desktop.press("Return")  # nothing is preset, so there is nothing to confirm
    x, y = desktop.locate(screen, "75", 18)
    desktop.click(x, y - 30)
    desktop.click(*desktop.locate(desktop.see("Confirm"), "Confirm"))

    desktop.answer(QUESTION, "f")
    desktop.answer(SURE, "9", "KP_Down")  # 9 is off the scale; the other is the keypad's 2
    desktop.answer("How likely?", "4", "9", "Return", "BackSpace", "BackSpace", "8", "1", "BackSpace", "3", "KP_Enter")

    desktop.click(*desktop.locate(desktop.see(QUESTION), "F:  left"))
    desktop.answer(SURE, "1")
    desktop.answer("How likely?", "Right", "Right", "Up", "Left", "Left", "Return")
    desktop.answer(SHARE, "0", "Return")
    folder, _ = desktop.complete()
    assert [(row["response"], row["confidence"], row["fine_confidence"]) for row in table(folder)] == [
        ("right", "5", "75"),
        ("left", "2", "83"),
        ("left", "1", "79"),
    ]
    assert column(folder, "estimate", "blocks") == ["0"]


def test_escape_and_resume_lose_nothing(desktop, tmp_path):
    start(
        desktop,
        tmp_path,
        document(5, [CHOICE, CONFIDENCE, {"feedback": {"ms": 700, "incorrect": "Seen", "correct": "Seen"}}]),
        "--id",
        "P1",
    )

    def trial(key, rating):
        desktop.answer(QUESTION, key)
        desktop.answer(SURE, rating)

    def stop():
        desktop.answer(PAUSED, "y")
        code, output = desktop.finish()
        (folder,) = folders("sessions")
        assert (code, f"yoked resume {folder}" in output) == (130, True)
        return folder

    trial("f", "1")
    desktop.answer(QUESTION, "Escape")
    desktop.answer(PAUSED, "n")
    trial("j", "2")
    desktop.answer("Seen", "Escape")  # during feedback: the trial is kept, and the next was never shown
    folder = stop()
    assert len(table(folder)) == 2
    with pytest.raises(yoked.InputError, match=r'(?s)"p1" already has a session.*To finish it: yoked resume'):
        yoked.run(folder, "psychopy", id="p1")

    desktop.start("resume", folder)
    desktop.answer("The session goes on where it stopped.", "space")
    trial("f", "3")
    desktop.answer(QUESTION, "f")
    desktop.answer(SURE, "Escape")
    stop()

    desktop.start("resume", folder)
    desktop.answer("The session goes on where it stopped.", "space")
    desktop.answer(SURE, "4")  # the choice is on disk, so its image does not come again
    desktop.see(QUESTION)
    desktop.process.kill()
    desktop.finish()

    desktop.start("resume", folder)
    desktop.answer("The session goes on where it stopped.", "space")
    trial("f", "5")
    desktop.complete()
    assert [(row["response"], row["confidence"], row["repeated"]) for row in table(folder)] == [
        ("left", "1", "0"),
        ("right", "2", "1"),
        ("left", "3", "0"),
        ("left", "4", "1"),
        ("left", "5", "1"),
    ]
    assert [entry["reply"]["value"] for entry in journal(folder) if entry.get("place") == "trial 4/0"] == [
        "left",
    ]


WATCHED = """
import json, os, sys
from yoked import cli
from yoked.adapters.window import display, pacing
from yoked.stimuli.kinds.dot_grid import DotGrid

timed, during, calls = [False], [], set()
show = pacing.Pacer.show

def showing(self, frame, ms=None, **more):
    shown = show(self, frame, ms, **more)
    timed[0] = any(sprite.is_stimulus for sprite in frame) and more.get("onset") is not None
    return shown

def watch(owner, name):
    real = getattr(owner, name)
    def watched(*args, **kwargs):
        calls.add(name)
        during.extend([name] * timed[0])
        return real(*args, **kwargs)
    setattr(owner, name, watched)

pacing.Pacer.show = showing
from yoked.storage.writer import Writer
for owner, name in ((os, "fsync"), (Writer, "flush"), (DotGrid, "render"), (display.Display, "prepare")):
    watch(owner, name)
try:
    cli.main()
finally:
    json.dump([sorted(calls), during], open("watched.json", "w"))
"""


def test_own_images_pages_and_translations_with_no_work_while_a_stimulus_is_up(desktop, tmp_path):
    rgba = np.random.default_rng(1).integers(0, 256, (31, 45, 4), np.uint8)
    rgba[..., 3] = np.where(rgba[..., 3] < 100, 0, 255)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(rgba).save(tmp_path / "own.png", exif=exif)
    settled = np.rot90(rgba[..., :3] * (rgba[..., 3:] // 255), -1)
    (tmp_path / "items.csv").write_text("image;options;answer\nown.png;rot|grün|blau;grün\n", encoding="cp1252")
    study = document(
        1,
        ["fixation", CHOICE, "feedback"],
        words={"go_on": "Weiter mit *Leertaste*", "progress": "{percent} % geschafft"},
    )
    own = {"choice": {"question": "[color=red]Welche Farbe?", "size_deg": 4}}
    study["tasks"]["own"] = {"stimulus": {"kind": "items", "file": "items.csv"}, "steps": [own]}
    pages = [
        "Erste Seite",
        {"text": "Links sind mehr.", "example": {"task": "dots", "level": 40, "correct_response": "left"}},
    ]
    study["timeline"] = [
        {"say": pages},
        study["timeline"][1],
        "rest",
        {"block": {"tasks": "own", "trials_per_task": 1}},
    ]
    monitor = ["--option", "monitor_width_cm=40", "--option", "distance_cm=57"]
    start(
        desktop,
        tmp_path,
        study,
        *monitor,
        intro="Erste Seite",
        program=[sys.executable, saved(tmp_path, WATCHED, "watched.py")],
    )
    example = yoked.load("study.yaml").example("dots", 40, "left")
    assert example.properties == {"n_left": 60, "n_right": 20}
    assert find(desktop.answer("Links sind mehr.", "Left"), example.parts["image"].image())
    desktop.answer("Erste Seite", "space")
    desktop.answer("Links sind mehr.", "space")
    desktop.answer(QUESTION, "f")
    rest = desktop.answer("Take a short break.", "space")
    assert desktop.locate(rest, "50 % geschafft", 18, dim=True)
    assert desktop.locate(rest, "Weiter mit *Leertaste*", 18, dim=True)
    screen = desktop.answer("[color=red]Welche Farbe?", "2")
    folder, _ = desktop.complete()
    # 4° at 57 cm is 3.98 cm, or 102 of 1,024 px on 40 cm. That is nearest to 3 × 31 px, which is 3.65°.
    assert find(screen, Image.fromarray(settled.repeat(3, axis=0).repeat(3, axis=1)))
    last = table(folder)[-1]
    assert (float(last["size_deg"]), last["response"], last["correct"]) == (pytest.approx(3.65, abs=0.005), "grün", "1")
    assert np.array_equal(Image.open(folder / "stimuli" / f"{last['stimulus_sha256']}.png"), settled)
    assert json.loads((tmp_path / "watched.json").read_text()) == [["flush", "fsync", "prepare", "render"], []]


def test_a_pulse_a_serial_box_markers_and_the_patch(desktop, tmp_path):
    with contextlib.closing(Terminal()) as port:
        choice = {"choice": {**CHOICE["choice"], "marker": 11, "response_marker": {"left": 21, "right": 22}}}
        clock = {"every_ms": 1000, "first_ms": 300, "start_key": "f", "marker": 100}
        choice["choice"]["keys"] = ["1", "2"]
        options = [f"markers={port.address}", f"button_box={port.address}", "buttons=b:2", "photodiode=top-left"]
        start(desktop, tmp_path, document(1, [choice], block={"clock": clock}), *(f"--option={one}" for one in options))
        assert desktop.answer("Waiting for the scanner", "f").getpixel((39, 39))[:3] == (0, 0, 0)
        screen = desktop.answer(QUESTION, "f")
        assert [screen.getpixel((at, at))[:3] for at in (39, 40)] == [(255, 255, 255), (0, 0, 0)]
        os.write(port.end, b"b")
        folder, _ = desktop.complete()
        assert (port.received(), column(folder, "response")) == ([100, 0, 11, 0, 22, 0], ["right"])


BLURRED = """
from psychopy import visual
from yoked import cli

real = visual.ImageStim
visual.ImageStim = lambda *args, **kwargs: real(*args, **{**kwargs, "interpolate": True})
cli.main()
"""


def test_a_display_that_alters_pixels_is_refused_and_leaves_no_folder(desktop, tmp_path):
    start(desktop, tmp_path, document(), intro=None, program=[sys.executable, saved(tmp_path, BLURRED, "blurred.py")])
    code, output = desktop.finish()
    assert (code, "This display alters images" in output, folders("sessions")) == (1, True, [])


def test_doctor_checks_a_window_of_odd_size_and_names_keys_without_showing_them(desktop):
    desktop.env["ANTHROPIC_API_KEY"] = "sk-secret-value"
    desktop.start("doctor", "--option", "size_px=801x599", "--option", "background=128")
    code, output = desktop.finish()
    found = {line[9:25].strip(): line[:8].strip() for line in output.splitlines()}
    expected = {
        "display": "ok",
        "pixels": "ok",
        "refresh rate": "warning",
        "keyboard": "ok",
        "key anthropic": "ok",
        "key openai": "absent",
    }
    assert (code, {subject: found[subject] for subject in expected}) == (0, expected)
    assert "801 × 599" in output
    assert "secret" not in output


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"tasks.dots.steps.feedback.missed": "没有回答"},
            r"DejaVuSans.ttf lacks 4 character\(s\): \"回\" \(U\+56DE\)",
        ),
        ({"words.closing": "終"}, r"lacks 1 character"),
        ({"tasks.dots.steps.choice.size_deg": 5}, "needs .*monitor_width_cm"),
        ({"groups": ["a", "b"]}, "Give .?number"),
        ({"fields.age": {"type": "int"}}, "needs the field age"),
    ],
)
def test_what_would_spoil_a_session_is_reported_before_the_window_opens(monkeypatch, tmp_path, changes, message):
    need_modules("psychopy")
    monkeypatch.setenv("DISPLAY", "not opened")
    with pytest.raises(yoked.InputError, match=message):
        yoked.run(protocol(steps=[CHOICE, "feedback"]), "psychopy", set=changes)
    assert list(tmp_path.iterdir()) == []


def test_the_windows_font_need_not_have_the_words_that_only_a_model_gets():
    text = (ROOT / "engine/words.yaml").read_text("utf-8").partition("# To a model")[2]
    words = dict.fromkeys(yaml.safe_load(text), "終")
    assert {"restate", "no_answer", "cascade_confidence"} < words.keys()
    (session,) = plan_sessions(protocol(words=words), ["psychopy"], Request())
    make_adapter(session.info, session.protocol.words, print).check_protocol(session.rehearsal)


def test_a_missing_field_is_asked_for_until_it_is_valid(monkeypatch):
    study = protocol(
        fields={"age": {"type": "int", "min": 18}, "hand": {"options": ["left", "right"]}, "score": {"type": "float"}}
    )
    typed = iter(["", "twenty", "17", "23", "RIGHT"])
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    (session,) = plan_sessions(study, ["psychopy"], Request(fields={"score": "3,5"}))
    assert session.info.participant.fields == {"age": 23, "hand": "right", "score": 3.5}


def test_an_item_that_only_errors_would_reach_is_checked_to_fit_before_the_session(desktop, tmp_path):
    for name, size in (("small", (50, 50)), ("huge", (1500, 1200))):
        Image.new("L", size).save(tmp_path / f"{name}.png")
    rows = "".join(f"{'huge' if level == 9 else 'small'}.png,a|b,a,{level}\n" for level in range(1, 10))
    (tmp_path / "items.csv").write_text("image,options,answer,level\n" + rows)
    staircases = {"main": {"kind": "up-down", "start": 5, "step_sizes": 1}}
    study = document(8, [CHOICE], task={"stimulus": {"kind": "items", "file": "items.csv"}}, staircases=staircases)
    start(desktop, tmp_path, study, intro=None)
    code, output = desktop.finish()
    assert (code, "an image of 1500 × 1200 px" in output, folders("sessions")) == (2, True, [])
