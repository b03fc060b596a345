import signal
from pathlib import Path

import pytest

from support.caps import PAGE, STATED


def test_the_cap_on_memory_stops_a_job_that_passes_it(capped):
    assert capped.python("bytearray(30_000_000)", megabytes=50).code == 0
    assert capped.python("bytearray(70_000_000)", megabytes=50).err.endswith("MemoryError\n")


@pytest.mark.slow
def test_the_cap_on_time_stops_an_endless_job(capped):
    assert capped.python("while True: pass", seconds=1).code == -signal.SIGXCPU


@pytest.mark.slow
def test_every_limit_on_the_page_is_read_by_a_test():
    assert len(STATED) == PAGE.count("\n| ") - 2 * PAGE.count("\n| what |")
    tests = "".join(path.read_text(encoding="utf-8") for path in Path(__file__).parent.glob("test_*.py"))
    assert [what for what in STATED if f'"{what}"' not in tests] == []
