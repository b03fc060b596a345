"""What Yoked tells a user to type works on their system."""

import json
import subprocess
import sys

import pytest

from yoked.core.errors import InputError, require_extra, shell_line

WORDS = [r"C:\plain\path", r"C:\R&D\(2)", "O'Neil", "a,b", 'scale={"min": 1}', "two words\\", ""]


def test_a_command_is_quoted_for_windows(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert shell_line(WORDS) == r'''C:\plain\path "C:\R&D\(2)" "O'Neil" "a,b" "scale={\"min\": 1}" "two words\\" ""'''


def test_this_systems_shell_reads_a_command_back():
    line = shell_line([sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))", *WORDS])
    assert json.loads(subprocess.run(line, shell=True, capture_output=True).stdout) == WORDS


@pytest.mark.parametrize(
    ("system", "version", "message"),
    [
        ("linux", (3, 12, 9), r'^psychopy is not installed.*run: pip install "\.\[lab\]"$'),
        ("win32", (3, 11, 0), r'then: uv pip install "\.\[lab\]"$'),
        ("linux", (3, 13, 0), r"^PsychoPy needs Python 3\.11 or 3\.12, and this is 3\.13\."),
    ],
)
def test_missing_psychopy_gets_advice_that_works_there(monkeypatch, system, version, message):
    monkeypatch.setitem(sys.modules, "psychopy", None)
    with monkeypatch.context() as patch, pytest.raises(InputError, match=message):
        patch.setattr(sys, "platform", system)
        patch.setattr(sys, "version_info", version)
        require_extra("lab")
