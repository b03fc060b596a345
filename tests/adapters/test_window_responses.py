"""Typed answers, dials, clips and the faults of a lab's keyboard, in a real window under Xvfb."""

import subprocess
import sys
import time

import pytest
from PIL import Image

import yoked
from support import CHOICE, SMALL_DOTS, document, folders, saved, table, wait_until
from support.desktop import find

pytestmark = pytest.mark.slow


def study_of(*trials, **top):
    """One task for each trial, from its steps."""
    tasks = {f"t{n}": {"stimulus": SMALL_DOTS, "level": 10, "steps": steps} for n, steps in enumerate(trials)}
    blocks = [{"block": {"tasks": [name], "trials_per_task": 1}} for name in tasks]
    return {"name": "responses", "tasks": tasks, "timeline": blocks, **top}


def start(desktop, folder, study, *options):
    flags = [word for option in options for word in ("--option", option)]
    desktop.start("run", saved(folder, study), "--participant", "psychopy", "--seed", 1, *flags)


def finish(desktop):
    folder, output = desktop.complete()
    return folder, "\n".join(note for note in yoked.Session(folder).info.caveats if f"note: {note}" in output)


def test_numbers_angles_clips_masks_and_a_form(desktop, tmp_path):
    for level in (60, 120, 180):
        Image.new("L", (40, 40), level).save(tmp_path / f"{level}.png")
    study = study_of(
        [{"number": {"question": "How many?", "max": 99, "target": "level", "ms": 300, "size_deg": 7.5}}],
        [{"angle": {"question": "By mouse", "parts": []}}],
        [{"angle": {"question": "By keys", "period": 180}}],
        [
            {"show": {"text": "Target", "ms": 1500, "opens_response": True}},
            {"show": {"image": ["60.png", "120.png", "180.png"], "frame_ms": 500}},
            {"choice": {"question": "Masked", "parts": [], "labels": {"left": "links"}, "show_keys": False}},
        ],
    )
    items = [
        {"name": "agree", "type": "consent", "question": "A long page. " * 60, "options": ["I agree", "I do not"]},
        {"name": "why", "type": "text", "question": "Why?"},
    ]
    study["timeline"].insert(0, {"form": {"items": items}})
    start(desktop, tmp_path, study, "key_check=no", "monitor_width_cm=40", "distance_cm=57")

    desktop.see("I agree", 20)
    desktop.press("1", "Return")
    desktop.see("Why?", 20)
    desktop.do("type", "--delay", 3, "It wraps, so: " * 7)
    desktop.press("Escape")
    desktop.answer("Paused, because Escape was pressed. Stop the session?", "space")
    desktop.see("Why?", 20)
    desktop.press("O", "x", "BackSpace", "K", "Tab", "Return")

    desktop.answer("How many?", "1", "0", "0", "Return", "BackSpace", "BackSpace", "2")
    desktop.see("12", 36)
    desktop.press("Return")

    desktop.see("By mouse")
    desktop.do("key", "Return", "mousemove", 512, 300, "mousedown", 1, "mousemove", 412, 484, "mouseup", 1)
    desktop.click(*desktop.locate(desktop.see("Confirm"), "Confirm"))

    desktop.answer("By keys", "1", "7", "5", "Up")
    desktop.do("keydown", "Right", "sleep", 1, "keyup", "Right", "key", "Return")

    desktop.see("Target")
    for level in (60, 120, 180):
        wait_until(lambda level=level: find(desktop.shot(), Image.new("L", (40, 40), level)), f"frame {level}", 10)
        if level == 60:
            desktop.press("f")
    folder, notes = finish(desktop)

    number, mouse, keys, masked = table(folder)
    assert (number["response"], number["signed_error"], mouse["response"]) == ("12", "2", "225")
    assert 7 < float(keys["response"]) < 40  # 175 + 10 wraps to 5, and the held arrow repeats
    assert (masked["response"], 1500 < float(masked["rt_ms"]) < 3000) == ("left", True)
    assert table(folder, "forms")[1]["response"] == "It wraps, so: " * 7 + "OK"
    assert "size_deg is 7.5, but the nearest whole magnification" in notes


def test_a_size_beyond_its_tolerance_is_refused_and_leaves_no_folder(desktop, tmp_path):
    study = document(1, [{"choice": {**CHOICE["choice"], "size_deg": 6}}])
    start(desktop, tmp_path, study, "monitor_width_cm=40", "distance_cm=57")
    code, output = desktop.finish()
    assert (code, "size_tolerance is 0.1" in output, folders("sessions")) == (2, True, [])


OTHER_WINDOW = """
from Xlib import X, display
screen = display.Display()
window = screen.screen().root.create_window(0, 0, 50, 50, 0, X.CopyFromParent, event_mask=X.KeyPressMask)
window.map()
screen.sync()
window.set_input_focus(X.RevertToParent, X.CurrentTime)
screen.sync()
print(flush=True)
while True:
    if screen.next_event().type == X.KeyPress:
        print("key", flush=True)
"""


def test_a_french_keyboard_and_keys_typed_into_another_window(desktop, tmp_path):
    desktop.use_layout("fr")
    study = study_of(
        [{"choice": {"question": "Marked", "keys": ["w", "semicolon"]}}],
        [{"text": {"question": "Un mot ?", "parts": []}}],
        [{"number": {"question": "Combien ?", "max": 9, "step": 0.5}}],
    )
    start(desktop, tmp_path, study)
    # xdotool takes a number as a place: 25 is W in the US and Z here, and 47 is ; there and M here.
    desktop.answer("Keyboard check. Press Z, the key for “left”.", 52)
    desktop.see("That was W.\nTo use the mouse alone, click or press Space.", 18, dim=True)
    desktop.press(25)
    desktop.answer("Keyboard check. Press M, the key for “right”.", 47)
    desktop.see("M:  right")
    with subprocess.Popen([sys.executable, "-c", OTHER_WINDOW], env=desktop.env, stdout=subprocess.PIPE) as other:
        try:
            other.stdout.readline()
            desktop.press(25, "Escape")
            assert [other.stdout.readline(), other.stdout.readline()] == [b"key\n"] * 2
            time.sleep(0.5)
            desktop.click(*desktop.locate(desktop.see("Marked"), "Z:  left"))  # it only brings the keyboard back
            time.sleep(0.5)
            desktop.press(47)
            desktop.answer("Un mot ?", 24, 11, 34, 26, 18, "Return")  # a, é, a dead ^ and e, ç
            desktop.answer("Combien ?", "2", 58, "5", "Return")  # with the comma
        finally:
            other.kill()
    folder, notes = finish(desktop)
    assert [row["response"] for row in table(folder)] == ["right", "aéêç", "2.5"]
    assert "; is the key marked M, and W is the key marked Z" in notes
    assert "keys typed there were ignored" in notes
