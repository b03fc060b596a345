"""Helpers that the tests share."""

import csv
import importlib.util
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
YOKED = [sys.executable, "-m", "yoked"]
MEASURED = {"session", "rt_ms", "confidence_rt_ms", "estimate_rt_ms", "onset_ms", "duration_ms"}
CHOICE = {"choice": {"question": "Which box holds more dots?"}}
CONFIDENCE = {"confidence": {"question": "How sure?", "min": 1, "max": 6}}
ESTIMATE = {"estimate": {"question": "What share was right?", "min": 0, "max": 100}}
STAIRCASE = {"kind": "up-down", "start": 20, "step_sizes": 2, "min": 1, "max": 40}
SMALL_DOTS = {"kind": "dot-grid", "grid": 8, "base": 20, "margin_px": 5}


def missing(reason):
    """In CI, something that is missing fails the test. Elsewhere it skips."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def need_modules(*names):
    for name in names:
        if importlib.util.find_spec(name) is None:
            missing(f"{name} is not installed")


def shared(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        missing(f"the reference file ../shared/{name} is not there")
    return path


def document(trials=4, steps=(CHOICE, CONFIDENCE), level="main", block=None, task=None, **top):
    """A small protocol of one task and one block, as data."""
    return {
        "name": "small",
        "staircases": {"main": STAIRCASE},
        "tasks": {"dots": {"stimulus": SMALL_DOTS, "level": level, "steps": list(steps), **(task or {})}},
        "timeline": [
            {"say": "Pick the fuller box."},
            {"block": {"name": "main", "tasks": ["dots"], "trials_per_task": trials, **(block or {})}},
        ],
        **top,
    }


def protocol(*args, **kwargs):
    import yoked

    return yoked.Protocol.model_validate(document(*args, **kwargs))


def saved(folder, content, name="study.yaml"):
    path = folder / name
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=1), encoding="utf-8")
    return path


def cli(*arguments, **kwargs):
    kwargs.setdefault("timeout", 300)
    return subprocess.run([*YOKED, *map(str, arguments)], capture_output=True, encoding="utf-8", **kwargs)


def cli_here(*arguments):
    """As `cli`, but in this process, which has its libraries loaded already. Its notes go to `caplog`."""
    from typer.testing import CliRunner

    from yoked.cli import app

    result = CliRunner().invoke(app, list(map(str, arguments)), prog_name="yoked", catch_exceptions=False)
    return subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)


def table(folder, name="trials", without=()):
    """A CSV as text cells, read without Yoked."""
    with (Path(folder) / f"{name}.csv").open(newline="", encoding="utf-8") as file:
        return [{key: cell for key, cell in row.items() if key not in without} for row in csv.DictReader(file)]


def tables(folder, without=()):
    """Both tables, but for what differs between two runs of the same session."""
    return [table(folder, name, MEASURED | set(without)) for name in ("trials", "blocks")]


def column(folder, name, of="trials"):
    return [row[name] for row in table(folder, of)]


def journal(folder):
    return [json.loads(line) for line in (Path(folder) / "journal.jsonl").read_bytes().splitlines()]


def folders(out):
    return sorted(path.parent for path in Path(out).glob("*/session.json"))


def everything_under(out):
    return {path: path.read_bytes() for path in Path(out).rglob("*") if path.is_file()}


def wait_until(condition, what, seconds=90):
    """It looks for at most a fifth of the time, so as to leave the processor to what it waits for."""
    deadline, start = time.monotonic() + seconds, time.thread_time()
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(min(max(4 * (time.thread_time() - start), 0.005), 0.1))
        start = time.thread_time()
    return result


def lines_in(out):
    """The lines in all journals under a folder."""
    return sum(path.read_bytes().count(b"\n") for path in Path(out).glob("*/journal.jsonl"))
