"""The demo: simulated observers take a built-in protocol, others are yoked to them, and a report compares the two."""

from dataclasses import dataclass
from pathlib import Path

from yoked.api.analyze import Analysis, analyze
from yoked.api.run_many import run_many
from yoked.api.verify import Verification, verify
from yoked.core.arguments import PathLike
from yoked.core.errors import printable
from yoked.runner.messages import Printed
from yoked.runner.session.reading import Session

_SESSIONS = 12


@dataclass(frozen=True)
class Demo(Printed):
    """What `demo` ran and found.

    Attributes
    ----------
    sessions
        The sources, then those that were yoked to them.
    verification
        Of the first pair.
    analysis
        Of all the sessions, with the report.
    """

    sessions: tuple[Session, ...]
    verification: Verification
    analysis: Analysis

    def __str__(self) -> str:
        checked = str(self.verification).splitlines()
        lines = [
            f"{_SESSIONS} simulated observers (sim/pixel) compared dots, and rated their confidence and each block.",
            f"{_SESSIONS} others (sim/sdt) were yoked to them: they saw the same images.",
            *(checked[-1:] if self.verification else checked),
            "",
            self.analysis.findings[0],  # that all is simulated
            *(f"- {text}" for text in self.analysis.summary),
            "",
            f"Report: {self.analysis.report}",
            "Next, start an experiment of your own: yoked init my-study",
        ]
        return "\n".join(map(printable, lines))


def demo(out: PathLike = "yoked-demo") -> Demo:
    """Run simulated observers, yoke others to them, and write a report. It needs no key, display or download.

    Parameters
    ----------
    out
        The folder for the sessions and the report.

    Returns
    -------
    Demo
        The sessions, the check of the first pair, and the analysis.
    """
    folder = Path(out) / "sessions"
    sources = run_many("local-global", "sim/pixel", seed=1, sessions=_SESSIONS, out=folder, progress=False)
    options = {"rule": "accuracy", "confidence_bias": 0.5, "estimate_bias": -0.08, "estimate_noise": 0.01}
    yoked = run_many("local-global", "sim/sdt", yoke=sources, options=options, out=folder, progress=False)
    sessions = (*sources, *yoked)
    return Demo(sessions, verify(sources[0], yoked[0]), analyze(sessions, out=out, progress=False))
