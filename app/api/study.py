"""Running a whole study from one file."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from yoked.api.analyze import Analysis, analyze
from yoked.api.dry_run import rehearsals
from yoked.core.arguments import PathLike, argument
from yoked.core.errors import InputError, printable
from yoked.core.progress import aligned
from yoked.protocols import loader
from yoked.runner.execute.checks import check_writable, machine_faults, name_servers
from yoked.runner.execute.finishing import finish
from yoked.runner.execute.outcome import Outcome
from yoked.runner.execute.work import CONCURRENCY, RunLimits, Work
from yoked.runner.messages import Printed, log, money
from yoked.runner.plan.lay_out import one_at_a_time
from yoked.runner.plan.sessions import PlannedSession
from yoked.runner.session.reading import Session, progress_of
from yoked.runner.studies.cells import Cell
from yoked.runner.studies.folder import lay_out_study
from yoked.runner.studies.planning import StudyPlan, plan_study, read_study_file
from yoked.storage.folder import find_sessions
from yoked.storage.study_record import PILOT, REPORT, SESSIONS, STUDY

_COUNTS = ("sessions", "complete", "trials", "requests", "cost_usd")


@dataclass(frozen=True)
class Study(Printed):
    """What `study` ran or, after a dry run, would run.

    Attributes
    ----------
    path
        The study's folder. A Study can itself stand for it wherever a path is asked for.
    cells
        A row for each cell: its `model`, a column for each factor, its `sessions`, how many are `complete`, and their
        `trials`, `requests` and `cost_usd`. After a dry run the last two are estimates of what is left. A factor with
        one of those names has a column such as `factor_trials`.
    sessions
        Those of all the cells. A dry run has none.
    analysis
        With the report and `effects`. A dry run has none.
    """

    path: Path
    cells: pd.DataFrame = field(repr=False)
    sessions: tuple[Session, ...] = field(default=(), repr=False)
    analysis: Analysis | None = field(default=None, repr=False)

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        ending = (
            str(self.analysis)
            if self.analysis
            else "Nothing was sent. Hidden thinking and restating would add to this."
        )
        return f"{_as_text(self.cells)}\n\n{ending}"


def study(
    spec: loader.Source,
    out: PathLike,
    *,
    dry_run: bool = False,
    max_cost: float | None = None,
    pilot: bool = False,
    concurrency: int = CONCURRENCY,
    cluster: str | None = None,
    progress: bool = True,
) -> Study:
    """Run several models under several conditions, and write one report on them.

    The call is safe to repeat. It finishes what is unfinished, adds what a new model, level or person needs, and sends
    no request for what the folder holds.

    Parameters
    ----------
    spec
        A study's YAML file, or a mapping of its keys.
    out
        The study's folder: a new one, or the one of an earlier call.
    dry_run
        Only check every cell, and estimate its requests and cost. It needs no key, and writes nothing.
    max_cost
        US dollars for the whole study, with its pilots and earlier calls. It holds until it is given again, and is
        spent evenly over the cells.
    pilot
        Runs one short, unyoked session of each cell, in the folder `pilot`.
    concurrency
        The most requests to one hosted model, or calls of one async function, at once.
    cluster
        The address of a Dask scheduler whose workers share the output folder.
    progress
        Whether to show a table of progress on stderr.

    Returns
    -------
    Study
        The cells, the sessions and the analysis.

    Raises
    ------
    InputError
        For the faults of all cells together, or a cell that has changed. Nothing has been started.
    Unfinished
        If a model failed or the budget is spent. The report then covers what was finished.
    Interrupted
        On Ctrl-C.
    """
    file, root, limits = read_study_file(spec), Path(out), RunLimits(max_cost, concurrency, cluster)
    folder, plan = root / PILOT if pilot else root, file.analysis_plan()
    _check_folder(root)
    planned = plan_study(file, folder, plan, pilot=pilot)
    asking = [(folder, one.info) for one in planned.found.unfinished()]
    if dry_run:
        name_servers(info for _, info in asking)
        for fault in machine_faults(asking, limits):
            log.warning("Before it can run here: %s", fault)
        return Study(root, _estimates(planned))
    outcome = finish(Work(root, asking, partial(lay_out_study, planned, file, folder)), limits, show_progress=progress)
    table, analysis = _totals(planned, outcome), None
    if table["trials"].any() and not outcome.is_interrupted:
        report = (folder if pilot and (root / STUDY).exists() else root) / REPORT
        with one_at_a_time(folder):
            analysis = analyze(folder, out=report, progress=progress)
    below = f"Report on what is finished: {analysis.report}" if analysis else ""
    outcome.raise_if_unfinished(root, again="run the same study again", above=_as_text(table), below=below)
    return Study(root, table, tuple(outcome.sessions), analysis)


def _check_folder(root: Path) -> None:
    check_writable(root)
    if (root / SESSIONS).exists() and not (root / STUDY).exists() and any(find_sessions(root / SESSIONS)):
        raise InputError(
            f"{argument('out', root)}: its folder {SESSIONS} holds sessions of no study. Choose a new one."
        )


def _row_of(cell: Cell) -> dict[str, Any]:
    """The columns that name a cell. A count must not take the place of a factor's levels."""
    levels = {f"factor_{name}" if name in _COUNTS else name: level for name, level in cell.levels.items()}
    return {"model": cell.model, **levels}


def _estimates(plan: StudyPlan) -> pd.DataFrame:
    stored = {id(planned): session for planned, session in (*plan.found.held, *plan.found.outgrown)}
    rows = []
    for cell, planned in plan.cells:
        left = [_share_left(one, stored.get(id(one))) for one in planned]
        row = _row_of(cell) | {"sessions": len(planned), "complete": left.count(0)}
        row["trials"] = sum(one.info.totals.planned_trials for one in planned)
        if each := list(zip(rehearsals(planned), left, strict=False)):
            row["requests"] = round(sum(one.requests * share for one, share in each))
            row["cost_usd"] = sum(
                (math.nan if one.cost_usd is None else one.cost_usd) * share for one, share in each if share
            )
        else:
            unforeseen = planned[0].info.participant.adapter == "cascade"
            row["requests"] = row["cost_usd"] = None if unforeseen else 0
        rows.append(row)
    return pd.DataFrame(rows).astype({"cost_usd": float, "requests": "Int64"})


def _share_left(planned: PlannedSession, session: Session | None) -> float:
    if session is None:
        return 1
    if session.state == "complete" and session.info.totals.trials >= planned.info.totals.planned_trials:
        return 0
    return max(1 - progress_of(session).trials / planned.info.totals.planned_trials, 1e-9)


def _totals(plan: StudyPlan, outcome: Outcome) -> pd.DataFrame:
    by_cell: dict[object, list[Session]] = defaultdict(list)
    for session in outcome.sessions:
        by_cell[session.info.participant.id, session.info.condition].append(session)
    rows = []
    for cell, _ in plan.cells:
        sessions = by_cell[cell.model, cell.label]
        totals = [session.info.totals for session in sessions]
        costs = [total.cost_usd for total in totals if total.requests]
        row = _row_of(cell) | {"sessions": len(sessions)}
        row["complete"] = sum(session.state == "complete" for session in sessions)
        row |= {key: sum(getattr(total, key) for total in totals) for key in ("trials", "requests")}
        row["cost_usd"] = None if None in costs else sum(filter(None, costs))
        rows.append(row)
    return pd.DataFrame(rows).astype({"cost_usd": float})


def _as_text(cells: pd.DataFrame) -> str:
    sums = {key: cells[key].sum(skipna=False) for key in _COUNTS}
    rows: list[dict[Any, Any]] = [*cells.to_dict("records"), {"model": "all", **sums}]
    for row in rows:
        row["cost_usd"] = money(None if pd.isna(row["cost_usd"]) else row["cost_usd"])
    header = [name.removesuffix("_usd") for name in cells.columns]
    return aligned([header, *([_cell_text(row.get(name, "")) for name in cells.columns] for row in rows)])


def _cell_text(value: Any) -> str:
    if isinstance(value, str):
        return printable(value)
    return "unknown" if pd.isna(value) else f"{value:,}"
