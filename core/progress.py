"""The line on stderr that shows how far long work has come."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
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
def showing(progress: Callable[[], tuple[int, int, str]], unit: str, *, shown: bool = True) -> Iterator[None]:
    """Keep the line up to date, once the work has taken a second. A log file gets one now and then.

    `progress` gives what is done, the total and a remark.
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
            if text != written:
                print(text.ljust(_WIDTH) if live else text, end="\r" if live else "\n", file=sys.stderr, flush=True)
            wait_s, written = 0.5 if live else min(wait_s * 2, 60), text
        if written and live:
            print(" " * _WIDTH, end="\r", file=sys.stderr, flush=True)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def _left(seconds: float) -> str:
    if seconds > 5400:
        return f"about {seconds / 3600:.1f} h left"
    return f"about {seconds / 60:.0f} min left" if seconds > 90 else f"about {seconds:.0f} s left"
