"""How far the sessions of one command have come, what they have to say, and whether they are to stop."""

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


class Progress:
    def __init__(self, *, is_remote: bool = False) -> None:
        """One that `is_remote` is in another process than the command's, which is sent the `notes` to say."""
        self.stopping = False
        self.sessions: dict[str, SessionProgress] = {}
        self.notes: list[str] = []
        self._is_remote = is_remote
        self._lock = threading.Lock()

    def report(self, session: str, progress: SessionProgress) -> None:
        with self._lock:
            self.sessions[session] = progress

    def check(self) -> None:
        """Raise `Halted` unless another turn may start."""
        if self.stopping:
            raise Halted("the run was interrupted")

    def notify(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            if not self._is_remote:
                log.warning(text)

    def totals(self) -> tuple[int, int, str]:
        """Trials done and planned, and the spending in words."""
        with self._lock:
            sessions = list(self.sessions.values())
        spent = sum(session.cost_usd for session in sessions)
        spending = f"{money(spent)} spent" if spent else ""
        if any(session.unpriced for session in sessions):
            spending = f"{spending} and some at an unknown price" if spending else "cost unknown"
        return sum(session.trials for session in sessions), sum(session.planned for session in sessions), spending
