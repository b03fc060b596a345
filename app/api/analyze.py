"""Analysing sessions: tables, figures and one report."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from yoked.analysis.data.arms import organise
from yoked.analysis.data.dataset import read_dataset
from yoked.analysis.data.plan import load_plan, stored_plan
from yoked.analysis.data.study_folder import find_study, read_study_folder
from yoked.analysis.report import page
from yoked.analysis.sections import assemble
from yoked.analysis.wording import counted
from yoked.core.arguments import PathLike
from yoked.core.errors import printable
from yoked.core.progress import Count, showing
from yoked.protocols.loader import Overrides
from yoked.runner.messages import Printed
from yoked.runner.upgrade import as_current
from yoked.storage.study_record import STUDY

_MOST_LINES = 4
"""Of one kind from one section, in the terminal. Verdicts are never cut."""


@dataclass(frozen=True)
class Analysis(Printed):
    """What `analyze` found. Printing it gives the main findings.

    Attributes
    ----------
    tables
        By the name of their file, such as `findings`, `participants` or `arms`.
    findings
        In plain words, with those on data quality first. Each verdict is the `text` of a row of the table
        `findings`.
    report
        report.html, if the analysis was saved.
    """

    tables: Mapping[str, pd.DataFrame] = field(repr=False)
    findings: tuple[str, ...] = field(repr=False)
    report: Path | None
    _brief: tuple[str, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        lines = list(self._brief)
        if more := len(self.findings) - len(lines):
            lines.append(f"… and {counted(more, 'more finding')}.")
        if self.report:
            lines.append(f"Report: {self.report}")
        return "\n".join(map(printable, lines))


def analyze(
    paths: PathLike | Iterable[PathLike],
    *,
    out: PathLike | None = None,
    plan: PathLike | None = None,
    set: Overrides = (),
    progress: bool = True,
) -> Analysis:
    """Analyse sessions and imported data.

    Parameters
    ----------
    paths
        Sessions, imported data sets, or folders that hold them. A study's folder, named alone, brings its factors
        and its plan.
    out
        A folder for the report, its figures and its tables. Without it nothing is saved.
    plan
        A file of exclusions, contrasts and other choices.
    set
        Changes to keys of the plan, such as `{"bins": 6}` or `{"pool": "options"}`.
    progress
        Whether to show a line of progress on stderr.

    Returns
    -------
    Analysis
        The tables, the findings in words, and the path of the report.
    """
    places = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    study = find_study(places)
    if study and study[1].plan and plan is None:
        planned = stored_plan(study[1].plan, STUDY, set)
    else:
        planned = load_plan(None if plan is None else Path(plan), set)
    if out is not None:
        page.earlier_files(Path(out))
    dataset = read_study_folder(*study) if study else read_dataset(places)
    if len({info.versions.get("yoked") for info in dataset.sessions.values()}) > 1:
        dataset = replace(dataset, sessions=as_current(dataset.sessions, dataset.folders))
    data = organise(dataset, planned)
    count, report = Count(total=int(data.sifted.kept.sum())), None
    with showing(count.progress, "trials", shown=progress):
        built = assemble.build(data, count.set)
        if out is not None:
            report = page.write(built, Path(out))
    tables = {name: table for section in built.sections for name, table in section.tables.items()}
    findings, brief = [], []
    for section in built.sections:
        findings += [*section.verdicts, *section.routine, *section.findings]
        brief += [*section.verdicts, *section.routine[:_MOST_LINES], *section.findings[:_MOST_LINES]]
    return Analysis(tables, (*built.banners, *findings), report, (*built.banners, *brief))
