"""`yoked doctor`: is this machine ready for a participant or a model?"""

import importlib.util
import os
import platform
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from yoked.adapters import PARTICIPANTS, adapter_class
from yoked.adapters.hosted.adapter import HostedAdapter
from yoked.adapters.window.display import Display, check_display
from yoked.adapters.window.inputs import Inputs
from yoked.adapters.window.keycaps import printed, read_keycaps
from yoked.adapters.window.layout import Layout
from yoked.adapters.window.options import WindowOptions
from yoked.adapters.window.pacing import measure_period
from yoked.core.errors import EXTRAS, InputError, YokedError, require_extra
from yoked.engine.words import default_words
from yoked.runner.messages import Printed
from yoked.runner.participants import window_options


@dataclass(frozen=True)
class Finding(Printed):
    """One thing that `doctor` checked.

    `absent` is something optional that is not set up. `failed` is something that is, and does not work.

    Attributes
    ----------
    subject
        What was checked.
    verdict
        `ok`, `warning`, `absent` or `failed`.
    detail
        What was found.
    """

    subject: str
    verdict: Literal["ok", "warning", "absent", "failed"]
    detail: str

    def __str__(self) -> str:
        return f"{self.verdict:<8} {self.subject:<16} {self.detail}"


def doctor(options: Mapping[str, object] | None = None) -> list[Finding]:
    """Check the extras, the display, the keyboard and the API keys.

    A window opens for a few seconds. No request is sent, so a key is only checked to be there.

    Parameters
    ----------
    options
        The options of the window, as for a person's session.

    Returns
    -------
    list of Finding
        One for each thing that was checked.
    """
    window = window_options(options or {})
    findings = [Finding("python", "ok", f"{platform.python_version()} on {platform.system()}")]
    for extra, modules in EXTRAS.items():
        try:
            require_extra(extra)
            findings.append(Finding(f"extra {extra}", "ok", ", ".join(modules)))
        except InputError as error:
            findings.append(Finding(f"extra {extra}", "absent", str(error)))
    if importlib.util.find_spec("psychopy"):
        findings += _window(window)
    for cls in map(adapter_class, PARTICIPANTS):
        if issubclass(cls, HostedAdapter):
            name = next((name for name in cls.service.key_names if os.environ.get(name, "").strip()), None)
            detail = f"{name} is set" if name else f"{' or '.join(cls.service.key_names)} is not set"
            findings.append(Finding(f"key {cls.service.name}", "ok" if name else "absent", detail))
    return findings


def _window(options: WindowOptions) -> Iterator[Finding]:
    try:
        check_display()
    except InputError as error:
        yield Finding("display", "absent", str(error))
        return
    subject, display = "display", None
    try:
        display = Display(options)
        yield Finding(subject, "ok", "screen {}, {} × {} px".format(options.screen, *display.size))
        subject = "pixels"
        display.check_pixels(Layout(display.size, display.screen_width_px, options, default_words()))
        yield Finding(subject, "ok", "a test pattern read back exactly")
        if period := measure_period(display):
            yield Finding(
                "refresh rate", "ok", f"{1 / period:.2f} Hz; durations are counted in frames of {period * 1000:.2f} ms"
            )
        else:
            yield Finding("refresh rate", "warning", "no vsync was found; durations will be timed by the clock")
        subject = "keyboard"
        Inputs(display).poll()
        yield Finding(subject, "ok", "psychtoolbox gives each key's own press time")
        if marks := read_keycaps(display.window.winHandle).marks:
            moved = ", ".join(f"{key} is marked {printed(mark)}" for key, mark in sorted(marks.items()))
            yield Finding("keyboard layout", "warning", f"keys go by their place on a US keyboard: {moved}")
    except YokedError as error:
        yield Finding(subject, "failed", str(error))
    finally:
        if display:
            display.close()
