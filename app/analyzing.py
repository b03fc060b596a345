"""Analysing sessions: tables, figures and one report."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from yoked.analysis import overview
from yoked.analysis.arms import organise
from yoked.analysis.plan import load_plan
from yoked.analysis.report import page
from yoked.analysis.sections.methods import LIBRARIES
from yoked.analysis.study import read_study
from yoked.checking import PathLike
from yoked.progress import Count, showing
from yoked.protocols.loader import Overrides
from yoked.stimuli.errors import printable

_MOST_LINES = 4
"""Of one section, in the terminal."""


@dataclass(frozen=True)
class Analysis:
    tables: Mapping[str, pd.DataFrame] = field(repr=False)
    """By the name of their file, such as `participants` or `groups`."""
    findings: tuple[str, ...] = field(repr=False)
    """In plain words, with those on data quality first."""
    report: Path | None
    """report.html, if the analysis was saved."""
    _brief: tuple[str, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        more = len(self.findings) - len(self._brief)
        rest = [f"… and {more} more findings."] * bool(more) + [f"Report: {self.report}"] * bool(self.report)
        return "\n".join(map(printable, [*self._brief, *rest]))


def analyze(
    paths: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    *,
    plan: PathLike | None = None,
    set: Overrides = (),
    progress: bool = True,
) -> Analysis:
    """Analyse the sessions and imported data at or under `paths`. With `out`, save the report, figures and tables.

    `set` changes keys of the plan, such as `{"bins": 6}` or `{"pool": "options"}`.
    """
    planned = load_plan(None if plan is None else Path(plan), set)
    if out is not None:
        page.earlier_files(Path(out))
    data = organise(read_study([paths] if isinstance(paths, str | os.PathLike) else paths), planned)
    count, report = Count(total=int(data.sifted.kept.sum())), None
    with showing(count.progress, "trials", shown=progress):
        built = overview.build(data, count.set)
        if out is not None:
            record = {
                "plan": planned.plan.model_dump(mode="json"),
                "plan_sha256": planned.sha256,
                "versions": {name: version(name) for name in LIBRARIES},
                "arms": {arm.name: list(arm.unit) for arm in data.arms},
            }
            report = page.write(built, Path(out), record)
    tables = {name: table for section in built.sections for name, table in section.tables.items()}
    findings, brief = (
        (*built.banners, *(text for section in built.sections for text in section.findings[:most]))
        for most in (None, _MOST_LINES)
    )
    return Analysis(tables, findings, report, brief)
