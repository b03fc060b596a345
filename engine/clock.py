"""What a turn says of time besides its screens: when its trial is due, and what follows it."""

from dataclasses import dataclass
from typing import Literal

Filling = Literal["fixation", "blank"]
"""A screen that is the same on every trial, and so can be shown before its trial is drawn."""


@dataclass(frozen=True)
class Start:
    """When a trial is due, on the clock of its block."""

    block: int
    """Each block has a zero of its own."""
    at_ms: float
    first_ms: float
    """When the block's first trial is due. A trial that needs a new zero comes this long after it."""
    wait: Filling
    key: str | None = None
    """The key that gives the zero."""
    say: str = ""
    marker: int | str | None = None
    """Is sent at the zero."""


@dataclass(frozen=True)
class Lead:
    """What comes once this turn has ended its trial.

    It is shown at once, and the next trial is drawn and the journal synced behind it. So that work leaves no gap.
    """

    shows: Filling
    ms: float | None = None
    """How long it is to stay, if it is the next turn's first screen."""
    until_ms: float | None = None
    """The next trial's time, if it waits for that."""
    marker: int | str | None = None
    after_timeout: bool = True
    """False if a missed deadline brings another screen first."""
