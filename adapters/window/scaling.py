"""Keeping Windows from stretching the window, which it does unless a program asks for real pixels.

The frame buffer is right all the same, so the pixel check cannot see it.
"""

import ctypes
import sys
from typing import Any

from yoked.core.errors import YokedError

_PER_MONITOR_DPI_AWARE = 2


def ask_for_real_pixels() -> None:
    """It must come before the first window. Windows ignores it if the process has chosen already."""
    if sys.platform == "win32":
        ctypes.windll.shcore.SetProcessDpiAwareness(_PER_MONITOR_DPI_AWARE)


def check_scaling(screen: Any) -> None:
    """Refuse a pyglet screen that Windows still scales. Its video mode is always told in real pixels."""
    if sys.platform == "win32" and (real_px := screen.get_mode().width) not in (0, screen.width):
        raise YokedError(
            f"Windows would stretch the window to {real_px / screen.width:.0%}, and so blur the stimuli. "
            "Start Yoked from a terminal of its own, or set the scale to 100% under Settings, System, Display."
        )
