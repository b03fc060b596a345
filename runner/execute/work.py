"""What a command hands over to be finished, and the limits that it sets."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from yoked.core.arguments import check_count
from yoked.runner.messages import not_allowed
from yoked.runner.plan.lay_out import Job
from yoked.storage.folder import Info

CONCURRENCY = 64


@dataclass(frozen=True)
class RunLimits:
    """How much a folder may spend from now on, how many requests to a model go at once, and where."""

    max_cost: float | None = None
    concurrency: int = CONCURRENCY
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.max_cost is not None and not (math.isfinite(self.max_cost) and self.max_cost > 0):
            raise not_allowed("max_cost", self.max_cost, "an amount of US dollars above 0")
        check_count("concurrency", self.concurrency, 1, 1000)


@dataclass(frozen=True)
class Work:
    """What `run`, `resume` or `study` asks for. Nothing of it has been written yet."""

    folder: Path
    """The one whose budget `max_cost` sets."""
    asking: Sequence[tuple[Path, Info]]
    """The sessions whose participant is still to be asked, each with the folder that it lies in or will."""
    lay_out: Callable[[], Sequence[Job]]
    """Makes or extends their folders, once all is checked."""
    is_alone: bool = False
    """One session was named. It is opened even if it is complete, and is left to no other process."""
