"""Bringing a study's folder up to its plan, and running what is unfinished within one budget."""

import contextlib
import math
from collections.abc import Collection, Sequence
from pathlib import Path
from statistics import fmean

from yoked.runner.budget import Budget, Halted
from yoked.runner.cluster import Cluster
from yoked.runner.drivers import Failures, drive_all
from yoked.runner.messages import money
from yoked.runner.participants import reached_as
from yoked.runner.pending import create_all
from yoked.runner.session import Session
from yoked.runner.studies.cells import Cell
from yoked.runner.studies.people import keep_copy
from yoked.runner.studies.planning import StudyPlan
from yoked.runner.yoke import extend
from yoked.storage.folder import Participant, read_info, write_info
from yoked.storage.study_record import PEOPLE, SESSIONS, write_study
from yoked.storage.writer import Busy, locked

_MARGIN = 1.1
"""Several rounds start together only if they could cost this much more than the earlier ones."""
Folders = list[tuple[Cell, list[Path]]]


def lay_out(plan: StudyPlan, out: Path) -> Folders:
    """Record the study, copy its people, and give every session of every cell a folder."""
    for person in plan.people:
        keep_copy(person, out / PEOPLE)
    write_study(out, plan.record)
    found = plan.found
    for planned, session in found.outgrown:
        assert planned.info.yoke
        extend(session.path, planned.info.yoke)
    for planned, session in (*found.held, *found.outgrown):
        with contextlib.suppress(Busy):
            _reach_as_planned(session.path, planned.info.participant)
    folders = {id(planned): session.path for planned, session in (*found.held, *found.outgrown)}
    folders |= zip(map(id, found.missing), create_all(found.missing, out / SESSIONS), strict=True)
    return [(cell, [folders[id(planned)] for planned in sessions]) for cell, sessions in plan.cells]


def _reach_as_planned(folder: Path, planned: Participant) -> None:
    """An unfinished session goes on with the study's present server, prices and time limits."""
    if Session(folder).state != "complete" and read_info(folder).participant.options != planned.options:
        with locked(folder):
            write_info(folder, reached_as(read_info(folder), planned))


def run_rounds(cells: Folders, budget: Budget, concurrency: int, cluster: Cluster | None) -> Failures:
    """A round is one session of every cell. Under a budget, a round starts only if all of it can be paid for."""
    todo = {folder: session for _, folders in cells for folder in folders if not _done(session := Session(folder))}
    failures: Failures = {}
    while todo:
        if not (now := _affordable(cells, todo, budget)):
            spent = f"{money(budget.spent)} of the budget of {money(budget.max_cost)} is spent"
            return failures | dict.fromkeys(
                todo, Halted(f"{spent}, and the rest cannot pay for one more of every cell")
            )
        sessions = {folder: todo.pop(folder).info.participant for folder in now}
        failures |= (
            cluster.drive_all(sessions, budget, concurrency)
            if cluster
            else drive_all(sessions, budget, concurrency, share=True)
        )
        for _, folders in cells:  # a cell that has failed would only fail again, and must not hold up the others
            if error := next((failures[folder] for folder in folders if folder in failures), None):
                failures |= {folder: error for folder in folders if todo.pop(folder, None)}
    return failures


def _done(session: Session) -> bool:
    return session.state == "complete"


def _affordable(cells: Folders, todo: Collection[Path], budget: Budget) -> list[Path]:
    """The unfinished sessions of as many rounds as the budget is expected to cover, round by round."""
    active = [folders for _, folders in cells if any(folder in todo for folder in folders)]
    usual = [_usual_cost(folders, todo, budget) for folders in active]
    left = math.inf if budget.max_cost is None else budget.max_cost - budget.spent
    chosen: list[Path] = []
    expected = 0.0
    for folders in zip(*active, strict=True):
        waiting = [(folder, cost) for folder, cost in zip(folders, usual, strict=True) if folder in todo]
        if left < math.inf and any(cost is None for _, cost in waiting):  # one round tells what a round costs
            return chosen or [folder for folder, _ in waiting]
        expected += sum(max((cost or 0) - budget.sessions[str(folder)].cost_usd, 0) for folder, cost in waiting)
        if expected and expected * (_MARGIN if chosen else 1) > left:
            break
        chosen += (folder for folder, _ in waiting)
    return chosen


def _usual_cost(folders: Sequence[Path], todo: Collection[Path], budget: Budget) -> float | None:
    costs = [budget.sessions[str(folder)].cost_usd for folder in folders if folder not in todo]
    return fmean(costs) if costs else None
