"""The line on stderr that shows how far long work has come."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

_WIDTH = 78


@dataclass
class Count:
    """What is done of one piece of work. Its owner sets both numbers as it goes."""

    done: int = 0
    total: int = 0

    def set(self, done: int, total: int) -> None:
        self.done, self.total = done, total

    def add(self, amount: int = 1) -> None:
        self.done = min(self.done + amount, self.total)

    def progress(self) -> tuple[int, int, str]:
        return self.done, self.total, ""


@contextmanager
def showing(
    progress: Callable[[], tuple[int, int, str]],
    unit: str,
    *,
    shown: bool = True,
    table: Callable[[], str] | None = None,
) -> Iterator[None]:
    """Keep the line up to date, once the work has taken a second. A log file gets one now and then.

    `progress` gives what is done, the total and a remark. On a terminal, `table` stands above the line.
    """
    if not shown or sys.stderr is None:
        yield
        return
    finished = threading.Event()
    live = sys.stderr.isatty() or "ipykernel" in sys.modules

    def watch() -> None:
        start, first, wait_s, written = time.monotonic(), progress()[0], 1.0, ""
        while not finished.wait(wait_s):
            done, total, remark = progress()
            left = _left((time.monotonic() - start) / (done - first) * (total - done)) if first < done < total else ""
            text = ", ".join(filter(None, [f"{done:,} of {total:,} {unit}", remark, left]))
            if table and _moves_cursor():
                text = f"{table()}\n{text}"
                print(_erasing(written) + _fitted(text), end="", file=sys.stderr, flush=True)
            elif text != written:
                print(text.ljust(_WIDTH) if live else text, end="\r" if live else "\n", file=sys.stderr, flush=True)
            wait_s, written = 0.5 if live else min(wait_s * 2, 60), text
        if table and _moves_cursor():
            print(_erasing(written), end="", file=sys.stderr, flush=True)
        elif written and live:
            print(" " * _WIDTH, end="\r", file=sys.stderr, flush=True)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _moves_cursor() -> bool:
    return sys.stderr.isatty() and sys.platform != "win32" and os.environ.get("TERM") != "dumb"


def _fitted(text: str) -> str:
    """A line that wrapped or scrolled away could not be erased."""
    width, height = shutil.get_terminal_size()
    return "\n".join(line[: width - 1] for line in text.splitlines()[-max(height - 1, 1) :])


def _erasing(text: str) -> str:
    lines = _fitted(text).count("\n")
    return "\r" + "\x1b[A" * lines + "\x1b[J"


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Rows of cells as a plain table."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _left(seconds: float) -> str:
    if seconds > 5400:
        return f"about {seconds / 3600:.1f} h left"
    return f"about {seconds / 60:.0f} min left" if seconds > 90 else f"about {seconds:.0f} s left"
