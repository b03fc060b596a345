"""What the sessions of one run have done and spent, and whether they may go on."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from yoked.quality import money
from yoked.seating import log
from yoked.stimuli.errors import YokedError


class Halted(YokedError):
    """The run as a whole is stopping, so this session stops too."""


@dataclass(frozen=True)
class Standing:
    """One session's own totals. They are absolute, so reporting twice counts nothing twice."""

    trials: int
    planned: int
    cost_usd: float = 0
    unpriced: bool = False


class Ledger:
    def __init__(self, max_cost: float | None) -> None:
        self.max_cost = max_cost
        self.stopping = False
        self.spent = 0.0
        self.standings: dict[str, Standing] = {}
        self._said: set[str] = set()
        self._lock = threading.Lock()

    def report(self, session: str, standing: Standing) -> None:
        with self._lock:
            self.spent += standing.cost_usd - self.standings.get(session, Standing(0, 0)).cost_usd
            self.standings[session] = standing

    def permit(self, *, paid: bool = False) -> None:
        """Raise `Halted` unless another turn, or another paid request, may start."""
        if self.stopping:
            raise Halted("the run was interrupted")
        if paid and self.max_cost is not None and self.spent >= self.max_cost:
            raise Halted(f"the budget of {money(self.max_cost)} is spent")

    def notify(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            log.warning(text)

    def progress(self) -> tuple[int, int, str]:
        """Trials done and planned, and the spending in words."""
        with self._lock:
            standings = list(self.standings.values())
        spending = f"{money(self.spent)} spent" if self.spent else ""
        spending += f" of {money(self.max_cost)}" if spending and self.max_cost else ""
        if any(standing.unpriced for standing in standings):
            spending = f"{spending} and some at an unknown price" if spending else "cost unknown"
        return sum(s.trials for s in standings), sum(s.planned for s in standings), spending


@contextmanager
def showing_progress(ledger: Ledger, unit: str = "trials") -> Iterator[None]:
    """Keep a line on stderr up to date, once a run has taken a second. A log file gets one now and then."""
    finished = threading.Event()
    live = sys.stderr.isatty() or "ipykernel" in sys.modules

    def watch() -> None:
        start, first, wait_s, shown = time.monotonic(), ledger.progress()[0], 1.0, False
        while not finished.wait(wait_s):
            done, planned, spending = ledger.progress()
            left = ""
            if first < done < planned:
                seconds = (time.monotonic() - start) / (done - first) * (planned - done)
                amount = (
                    f"{seconds / 3600:.1f} h"
                    if seconds > 5400
                    else f"{seconds / 60:.0f} min"
                    if seconds > 90
                    else f"{seconds:.0f} s"
                )
                left = f"about {amount} left"
            text = ", ".join(filter(None, [f"{done:,} of {planned:,} {unit}", spending, left]))
            print(f"{text:<78}" if live else text, end="\r" if live else "\n", file=sys.stderr, flush=True)
            wait_s, shown = 0.5 if live else min(wait_s * 2, 60), True
        if shown and live:
            print(" " * 78, end="\r", file=sys.stderr, flush=True)

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
