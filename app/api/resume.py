"""Finishing sessions that were stopped."""

from collections.abc import Mapping
from pathlib import Path

from yoked.batch import CONCURRENCY, checked, finish
from yoked.checking import PathLike
from yoked.engine.folder import JOURNAL, Info, find_sessions, is_neurofeedback, read_info, write_info
from yoked.engine.journal import read_journal
from yoked.engine.writer import locked
from yoked.ledger import Ledger, Standing
from yoked.loops import Failures
from yoked.messages import command, log
from yoked.seating import adjusted
from yoked.session import Session
from yoked.stimuli.errors import InputError, YokedError


def resume(
    path: PathLike,
    *,
    options: Mapping[str, object] | None = None,
    base_url: str | None = None,
    max_cost: float | None = None,
    concurrency: int = CONCURRENCY,
    cluster: str | None = None,
    progress: bool = True,
) -> list[Session]:
    """Finish the session at `path`, or every unfinished one under it but people's.

    `options` and `base_url` may change how a participant is reached, but not what it is asked.
    `max_cost` counts what the sessions there have spent already. For a session that is complete,
    this writes its tables and images again from its journal.
    """
    path = Path(path)
    folders = list(find_sessions(path))
    if is_neurofeedback(path):
        raise InputError(f"{path}: this is a neurofeedback run, which run_neurofeedback resumes")
    if not folders:
        raise InputError(f"{path}: there is no session here")
    alone, ledger = folders == [path], Ledger(max_cost)
    infos: dict[Path, Info] = {}
    damaged: Failures = {}
    for folder in list(folders):
        try:
            session = Session(folder)
            info, totals = session.info, session.info.totals
            if session.state == "complete" and totals.cost_usd is not None:
                ledger.report(str(folder), Standing(totals.trials, totals.trials, totals.cost_usd))
            else:
                journal = read_journal(folder / JOURNAL)
                ledger.report(
                    str(folder), Standing(len(journal.rows("trials")), totals.planned_trials, journal.cost_usd)
                )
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
    changed = {folder: adjusted(info, options or {}, base_url) for folder, info in infos.items() if options or base_url}
    infos |= changed
    asking = [info for folder, info in infos.items() if Session(folder).state != "complete"]
    with checked(asking, path, max_cost, concurrency, cluster) as remote:
        for folder in changed:
            with locked(folder):
                write_info(folder, adjusted(read_info(folder), options or {}, base_url))
        progress = progress and all(info.participant.kind != "human" for info in infos.values())
        return finish(folders, infos, path, ledger, concurrency, remote, progress, damaged)
