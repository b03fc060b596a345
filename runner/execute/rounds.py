"""Spending a budget evenly over a study's cells. A round is one session of every cell."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean

from yoked.runner.execute.budget import budgets_over
from yoked.runner.execute.drivers import Failures
from yoked.runner.messages import money
from yoked.runner.plan.lay_out import Job
from yoked.runner.progress import Halted, Progress

_MARGIN = 1.1
"""Several rounds start together only if they could cost this much more than the earlier ones."""


def run_rounds(
    jobs: Sequence[Job], unfinished: Sequence[Job], progress: Progress, drive: Callable[[Sequence[Job]], Failures]
) -> Failures:
    """Under a budget, a round starts only if all of it can be paid for."""
    todo = list(unfinished)
    failures: Failures = {}
    while todo:
        budget = min(budgets_over(todo[0].folder), key=lambda budget: budget.left, default=None)
        now = _affordable(jobs, todo, progress, budget.left if budget else math.inf)
        if budget and not now:
            spent = f"{money(budget.spent)} of the budget of {money(budget.max_cost)} is spent"
            halted = Halted(f"{spent}, and the rest cannot pay for one more of every cell")
            return failures | {job.folder: halted for job in todo}
        failures |= drive(now)
        # A cell that has failed would only fail again, and must not hold up the others.
        failed = {job.cell: failures[job.folder] for job in now if job.folder in failures}
        started = {job.folder for job in now}
        todo = [job for job in todo if job.folder not in started]
        failures |= {job.folder: failed[job.cell] for job in todo if job.cell in failed}
        todo = [job for job in todo if job.cell not in failed]
    return failures


def _affordable(jobs: Sequence[Job], todo: Sequence[Job], progress: Progress, left_usd: float) -> list[Job]:
    """The unfinished sessions of as many rounds as the budget is expected to cover, round by round."""
    rounds: dict[int, list[Job]] = defaultdict(list)
    for job in sorted(todo, key=lambda job: job.round):
        rounds[job.round].append(job)
    if left_usd == math.inf:
        return [job for waiting in rounds.values() for job in waiting]

    def spent(job: Job) -> float:
        return progress.sessions[str(job.folder)].cost_usd

    unfinished = {job.folder for job in todo}
    costs: dict[str | None, list[float]] = defaultdict(list)
    for job in jobs:
        if job.folder not in unfinished:
            costs[job.cell].append(spent(job))
    usual = {cell: fmean(own) for cell, own in costs.items()}
    chosen: list[Job] = []
    expected = 0.0
    for waiting in rounds.values():
        if any(job.cell not in usual for job in waiting):  # one round tells what a round costs
            return chosen or waiting
        expected += sum(max(usual[job.cell] - spent(job), 0) for job in waiting)
        if expected and expected * (_MARGIN if chosen else 1) > left_usd:
            break
        chosen += waiting
    return chosen
