"""Finishing sessions that were stopped."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from yoked.adapters.function import Function, names_of
from yoked.core.arguments import PathLike
from yoked.core.errors import InputError, YokedError, no_such
from yoked.runner.budget import Budget
from yoked.runner.drivers import Failures
from yoked.runner.messages import command, log
from yoked.runner.participants import adjusted, members
from yoked.runner.pending import create_missing
from yoked.runner.session import Session, progress_of
from yoked.runner.supervisor import CONCURRENCY, RunLimits, checked, finish
from yoked.storage.folder import Info, find_sessions, is_neurofeedback, read_info, write_info
from yoked.storage.writer import locked


def resume(
    path: PathLike,
    *,
    participant: Function | Sequence[Function] = (),
    options: Mapping[str, object] | None = None,
    base_url: str | None = None,
    max_cost: float | None = None,
    concurrency: int = CONCURRENCY,
    cluster: str | None = None,
    progress: bool = True,
) -> list[Session]:
    """Finish sessions that were stopped.

    For a session that is complete, this writes its tables and images again from its journal.

    Parameters
    ----------
    path
        A session, or a folder of them. A person's session resumes only by its own path.
    participant
        The function of your own that the sessions ran with, or several, under the same names. No session stores one.
    options
        Options that change how a participant is reached, but not what it is asked.
    base_url
        Another address for a hosted model.
    max_cost
        US dollars, counting what the sessions there have spent already.
    concurrency
        The most sessions of one hosted model that run at once.
    cluster
        The address of a Dask scheduler whose workers share the output folder.
    progress
        Whether to show a line of progress on stderr.

    Returns
    -------
    list of Session
        Those at or under `path`.

    Raises
    ------
    InputError
        If an argument or a file is wrong. Nothing has been started.
    Unfinished
        If a session failed or the budget is spent. `resume` goes on from there.
    Interrupted
        On Ctrl-C, or a stop from the window. `resume` goes on from there.
    """
    path, given = Path(path), names_of(participant)
    create_missing(path)
    folders = list(find_sessions(path))
    if is_neurofeedback(path):
        raise InputError(f"{path}: this is a neurofeedback run, which run_neurofeedback resumes")
    if not folders:
        raise InputError(f"{path}: there is no session here")
    alone, budget = folders == [path], Budget(max_cost)
    infos: dict[Path, Info] = {}
    damaged: Failures = {}
    for folder in list(folders):
        try:
            session = Session(folder)
            info = session.info
            budget.report(str(folder), progress_of(session))
        except YokedError as error:
            if alone:
                raise
            damaged[folder] = error
            continue
        if alone or (session.state != "complete" and info.participant.kind != "human"):
            infos[folder] = info
        elif session.state != "complete":
            log.warning("A person's session resumes only by its own name: %s", command("yoked", "resume", folder))
            folders.remove(folder)
    known = {member.adapter for info in infos.values() for member in members(info.participant)}
    for name in set(given) - known if infos else ():
        raise InputError(f"participant: {no_such('participant to resume called', name, sorted(known))}")
    changed = {folder: adjusted(info, options or {}, base_url) for folder, info in infos.items() if options or base_url}
    infos |= changed
    asking = [info for folder, info in infos.items() if Session(folder).state != "complete"]
    with checked(asking, path, RunLimits(max_cost, concurrency, cluster)) as remote:
        for folder in changed:
            with locked(folder):
                write_info(folder, adjusted(read_info(folder), options or {}, base_url))
        progress = progress and all(info.participant.kind != "human" for info in infos.values())
        return finish(folders, infos, path, budget, concurrency, remote, progress, damaged)


def holds_neurofeedback(path: PathLike) -> bool:
    """Whether it is `run_neurofeedback` that resumes this folder."""
    return is_neurofeedback(Path(path))
