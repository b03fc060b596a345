"""The benchmarks of serving still run, at a tiny size. No time is asserted."""

import subprocess
import sys

import pytest

from support import ROOT, need_modules


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("browser_load.py --people 4 --pace 0.1 --seconds 1 --alone 5", "journals that lack or repeat one: 0"),
        ("resume_cost.py --protocols first --trials 20 --rounds 1", "first, 20 trials: running"),
    ],
)
def test_a_benchmark_runs(command, printed):
    need_modules("starlette", "uvicorn")
    name, *arguments = command.split()
    result = subprocess.run(
        [sys.executable, ROOT / "benchmarks" / name, *arguments], capture_output=True, encoding="utf-8"
    )
    assert printed in result.stdout, result.stderr
