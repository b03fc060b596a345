"""The demo: simulated observers take a built-in protocol, others are yoked to them, and a report compares the two."""

from dataclasses import dataclass
from pathlib import Path

from yoked.analyzing import Analysis, analyze
from yoked.checking import PathLike
from yoked.running import run, run_many
from yoked.session import Session
from yoked.verifying import Verification, verify

_SESSIONS = 6


@dataclass(frozen=True)
class Demo:
    sessions: tuple[Session, ...]
    verification: Verification
    """Of the first pair."""
    analysis: Analysis

    def __str__(self) -> str:
        opening = (
            f"{_SESSIONS} simulated observers counted dots, and {_SESSIONS} overconfident ones were yoked to them."
        )
        return "\n\n".join([opening, str(self.verification), str(self.analysis)])


def demo(out: PathLike = "yoked-demo") -> Demo:
    """Run the demo, with no key, display or download."""
    folder, longer = Path(out) / "sessions", {"timeline.main.repeats": 6}
    sources = run_many("first", "sim/pixel", seed=1, sessions=_SESSIONS, set=longer, out=folder)
    options = {"confidence_bias": 0.5, "meta_noise": 0.5}
    yoked = [run("first", "sim/sdt", yoke=source, set=longer, options=options, out=folder) for source in sources]
    return Demo((*sources, *yoked), verify(sources[0], yoked[0]), analyze([*sources, *yoked], out))
