"""Ctrl-Break, which only Windows has."""

import subprocess
import sys

import pytest

PRESSED = """
import signal, yoked, yoked.cli
signal.SIGBREAK = getattr(signal, "SIGBREAK", None) or signal.SIGUSR1
yoked.check = lambda *_, **__: signal.raise_signal(signal.SIGBREAK)
yoked.cli.main()
"""


@pytest.mark.slow
def test_ctrl_break_stops_a_command_as_ctrl_c_does():
    assert subprocess.run([sys.executable, "-c", PRESSED, "check", "first"], capture_output=True).returncode == 130
