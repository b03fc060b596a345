"""What the sessions of one run have done and spent, and whether they may go on."""

import threading
from dataclasses import dataclass

from yoked.core.errors import YokedError
from yoked.runner.messages import log, money


class Halted(YokedError):
    """The run as a whole is stopping, so this session stops too."""


@dataclass(frozen=True)
class SessionProgress:
    """One session's own totals. They are absolute, so reporting twice counts nothing twice."""

    trials: int
    planned: int
    cost_usd: float = 0
    unpriced: bool = False


class Budget:
    def __init__(self, max_cost: float | None) -> None:
        self.max_cost = max_cost
        self.stopping = False
        self.spent = 0.0
        self.sessions: dict[str, SessionProgress] = {}
        self._said: set[str] = set()
        self._lock = threading.Lock()

    def report(self, session: str, progress: SessionProgress) -> None:
        with self._lock:
            self.spent += progress.cost_usd - self.sessions.get(session, SessionProgress(0, 0)).cost_usd
            self.sessions[session] = progress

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
            sessions = list(self.sessions.values())
        spending = f"{money(self.spent)} spent" if self.spent else ""
        spending += f" of {money(self.max_cost)}" if spending and self.max_cost else ""
        if any(progress.unpriced for progress in sessions):
            spending = f"{spending} and some at an unknown price" if spending else "cost unknown"
        return sum(s.trials for s in sessions), sum(s.planned for s in sessions), spending
