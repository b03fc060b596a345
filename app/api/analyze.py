"""Analysing sessions: tables, figures and one report."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from threadpoolctl import threadpool_limits

from yoked.analysis.data import pooled
from yoked.analysis.data.organising import organise
from yoked.analysis.data.pseudonyms import pseudonymous
from yoked.analysis.data.reading import as_places, plan_for, read_planned
from yoked.analysis.report import drawing, folder, page
from yoked.analysis.report.parts import Page
from yoked.analysis.sections import assemble
from yoked.analysis.sections.summary import banners
from yoked.analysis.wording import counted
from yoked.api.show import trial_page
from yoked.core.arguments import PathLike, several
from yoked.core.errors import InputError, no_such, printable
from yoked.core.progress import Count, showing
from yoked.protocols.loader import Overrides
from yoked.runner.messages import Printed
from yoked.runner.session.upgrade import as_current

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LINES = 4
"""Of one kind from one section, in the terminal. Verdicts are never cut."""
_NARROWEST_MM, _WIDEST_MM = 60, 500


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
    _brief: tuple[str, ...] = field(repr=False)
    _page: Page = field(repr=False)

    @property
    def summary(self) -> tuple[str, ...]:
        """The primary findings in a few sentences, as the report's first screen has them."""
        return tuple(self._page.summary.findings)

    @property
    def figures(self) -> tuple[str, ...]:
        """The names of the report's figures. `summary` is that of the first screen."""
        return tuple(self._page.charts)

    def figure(self, name: str = "summary", *, width_mm: float = 183) -> "Figure":
        """Draw one of the report's figures, to restyle or to save.

        Parameters
        ----------
        name
            One of `figures`.
        width_mm
            Its width. A journal's single column is about 89 mm, and a double one 183. The type is 7 pt.

        Returns
        -------
        matplotlib.figure.Figure
            A new figure, which pyplot does not know of.
        """
        if name not in self.figures:
            raise InputError(f"name: {no_such('figure', name, self.figures)}")
        if not _NARROWEST_MM <= width_mm <= _WIDEST_MM:
            raise InputError(f"width_mm: found {width_mm:g}; expected {_NARROWEST_MM} to {_WIDEST_MM}")
        return drawing.figure(self._page.charts[name].panels, drawing.of_column(width_mm), self._page.mark)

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
    plan: PathLike | Mapping[str, Any] | None = None,
    set: Overrides = (),
    arms: str | Iterable[str] = (),
    all_figures: bool = False,
    progress: bool = True,
) -> Analysis:
    """Analyse sessions and imported data.

    Parameters
    ----------
    paths
        Sessions, imported data sets, or folders that hold them. A study's folder or an export, named alone, brings
        its factors and its plan.
    out
        A folder for the report, its figures and its tables. Without it nothing is saved.
    plan
        A file of exclusions, contrasts and other choices, or the same keys as a mapping.
    set
        Changes to keys of the plan, such as `{"bins": 6}` or `{"pool": "options"}`.
    arms
        The arms to analyse, in the order in which to show them. Name each as the report does, or by its adapter,
        condition or kind, such as `human`. By default all.
    all_figures
        Whether to save every figure as PDF and PNG at a journal's column widths, and not only those of findings.
    progress
        Whether to show a line of progress on stderr.

    Returns
    -------
    Analysis
        The tables, the findings in words, and the path of the report.
    """
    places = as_places(paths)
    planned = plan_for(places, plan, set)
    if picked := several(arms):
        planned = planned.picking(picked)
    if out is not None:
        folder.check(Path(out))
    dataset, planned = read_planned(places, planned)
    dataset = replace(dataset, sessions=as_current(dataset.sessions, dataset.folders))
    data = organise(*pseudonymous(dataset, planned))
    count, report = Count(total=int(data.sifted.kept.sum())), None
    # The matrices are small, so further BLAS threads would only spin.
    with showing(count.progress, "trials", shown=progress), threadpool_limits(1):
        built = assemble.build(data, count.add)
        if out is not None:
            report = page.write(
                built,
                Path(out),
                all_figures=all_figures,
                transcribe=lambda session, trial, back: trial_page(data.dataset.folders[session], trial, back),
                beside=pooled.for_report(data),
            )
    findings = [*banners(data), *(text for section in built.sections for text in section.leading)]
    brief = findings.copy()
    for section in built.sections:
        findings += [*section.verdicts, *section.routine, *section.findings]
        brief += [*section.verdicts, *section.routine[:_MOST_LINES], *section.findings[:_MOST_LINES]]
    return Analysis(built.tables, tuple(findings), report, tuple(brief), built)
