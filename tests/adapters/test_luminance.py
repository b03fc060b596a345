"""Linear luminance, by PsychoPy's own model of a monitor, and Windows' scaling."""

import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

import yoked
from support import CHOICE, document, saved, wait_until
from yoked.adapters.window.luminance import drives
from yoked.adapters.window.options import WindowOptions
from yoked.adapters.window.scaling import check_scaling
from yoked.runner.participants import window_options

CALIBRATE = """
import json
import numpy as np
from psychopy import monitors
from yoked.runner.participants import window_options

grid = np.array([[2, 120, 2.2, 0, 0, 0], [2, 30, 2.0, 0, 1.1, 0], [2, 80, 2.3, 0, 0.9, 0], [2, 14, 2.6, 0, 0.5, 0]])
saved = {}
for equation in (1, 2, 4):
    monitor = monitors.Monitor(f"booth{equation}", width=40, distance=57)
    monitor.setGammaGrid(grid)
    monitor.setLineariseMethod(equation)
    monitor.save()
    light = []
    for darkest, brightest, gamma, _, b, _ in grid[1:]:
        a = darkest - b**gamma
        light.append(monitors.gammaFun(range(256), darkest, brightest, gamma, equation, a=a, b=b).tolist())
    saved[equation] = window_options({"monitor": f"booth{equation}"}).model_dump(), light
json.dump(saved, open("monitors.json", "w"))
"""


def assert_linear(light_by_drive, driven):
    for light, gun in zip(np.array(light_by_drive), driven, strict=True):
        share = (light[gun] - light[0]) / (light[-1] - light[0])
        assert share == pytest.approx(np.linspace(0, 1, 256), abs=0.0052)


@pytest.mark.slow
def test_a_monitor_that_psychopy_calibrated_gives_linear_light_on_the_screen(desktop, tmp_path, no_journal_figures):
    subprocess.run([sys.executable, "-c", CALIBRATE], env=desktop.env, capture_output=True, check=True)
    monitors = json.loads((tmp_path / "monitors.json").read_text())
    for options, light in monitors.values():
        assert_linear(light, np.reshape(drives(options["gamma"], options["gamma_offset"] or [0]), (3, 256)))

    Image.fromarray(np.tile(np.arange(256, dtype=np.uint8), (200, 1))).save("ramp.png")
    timeline = [{"block": {"tasks": "dots", "trials_per_task": 1}}]
    study = saved(tmp_path, document(1, [{"show": {"image": "ramp.png"}}, CHOICE], background=128, timeline=timeline))
    options = ["--option", "monitor=booth4", "--option", "key_check=no"]
    desktop.start("run", study, "--participant", "psychopy", *options)

    def ramp():
        row = np.asarray(desktop.shot().convert("RGB"))[384]
        return row if row[384].max() == 0 and row[639].min() == 255 else None

    wait_until(lambda: ramp() is not None, "the ramp")
    row = ramp()
    assert_linear(monitors["4"][1], row[384:640].T)
    assert row[0].tolist() == row[384 + 128].tolist()  # the background is that grey of the image

    def press_on():
        desktop.press("f", "space")
        return desktop.process.poll() is not None

    wait_until(press_on, "the end")
    assert desktop.finish()[0] == 0
    report = yoked.analyze("sessions", out="report").report.read_text("utf-8")
    assert "Luminance was linearised in 8 bits, for a gamma of 2 to 2.6." in report
    assert yoked.verify("sessions").differences == ()


def test_a_gamma_is_one_number_or_three_and_without_one_no_pixel_changes():
    assert drives([1], [0]) == list(range(256)) * 3
    assert drives(window_options({"gamma": "2"}).gamma, [0])[64::256] == [128] * 3  # √(64 / 255) is half
    assert window_options({"gamma": "2.1, 2.2, 2.4"}).gamma == (2.1, 2.2, 2.4)
    with pytest.raises(yoked.InputError, match="found 2 values; expected one"):
        window_options({"gamma": "2,2"})


def test_a_stored_session_needs_no_monitor_file():
    stored = WindowOptions(gamma=2.2).model_dump(mode="json") | {"monitor": "one that is gone"}
    assert WindowOptions.model_validate(stored).gamma == (2.2,)


def test_a_screen_that_windows_still_scales_is_refused(monkeypatch):
    """At 125%, Windows tells a program that has not asked for real pixels that 1920 of them are 1536."""
    mode = SimpleNamespace(width=1920)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        check_scaling(SimpleNamespace(width=1920, get_mode=lambda: mode))
        with pytest.raises(yoked.YokedError, match="stretch the window to 125%"):
            check_scaling(SimpleNamespace(width=1536, get_mode=lambda: mode))
