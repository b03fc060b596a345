"""Exporting data sets to share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from yoked.api.import_data import Transfer
from yoked.core.arguments import PathLike, argument, several
from yoked.core.errors import InputError, YokedError, no_such

_EXPORTS = ("bids", "bundle", "confidence-database", "parquet")


def export_data(
    format: str,
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    plan: PathLike | Mapping[str, Any] | None = None,
    anonymise: bool = False,
    keep: str | Sequence[str] = (),
    replies: bool = False,
) -> Transfer:
    """Write sessions and imports as a data set to share.

    Parameters
    ----------
    format
        `bids`, `bundle`, `confidence-database` or `parquet`. A bundle is for a reviewer: it is always anonymised, and
        is checked to give the results that the sessions give.
    paths
        Sessions, imported data sets, or folders of them.
    out
        A new or empty folder. Its files appear only once all are written.
    plan
        The analysis plan, as a file or a mapping. The export holds it, with the columns that it needs and in any new
        names. A study brings its own.
    anonymise
        Give participants and sessions new names, and strip dates, fields, answers to forms, typed texts and kept
        source columns.
    keep
        Columns that stay despite `anonymise`.
    replies
        Add replies.csv, with each raw reply and the thinking of every model.

    Returns
    -------
    Transfer
        The folder, its counts, and notes on what was changed or left out.

    Examples
    --------
    >>> yoked.export_data("bids", "sessions", "to-share", anonymise=True)  # doctest: +SKIP
    >>> yoked.export_data("bundle", "sessions", "for-review", plan="plan.yaml")  # doctest: +SKIP
    """
    from yoked.analysis.data.descriptions import BIDS_DERIVED, PLAN
    from yoked.analysis.data.organising import organise
    from yoked.analysis.data.pseudonyms import pseudonymous
    from yoked.analysis.data.reading import as_places, plan_for, read_planned
    from yoked.exchange import anonymity, bids, bundle, contents, database_export, folders, parquet
    from yoked.exchange.export_description import in_stored_names, plan_file
    from yoked.exchange.replies import files as reply_files
    from yoked.runner.session.upgrade import as_current

    for_review = format == "bundle"
    if format not in _EXPORTS:
        raise InputError(no_such("export format", format, _EXPORTS))
    if keep and not (anonymise or for_review):
        raise InputError(f"{argument('keep')} is for {argument('anonymise')}. Without that, every column is kept.")
    if replies and (anonymise or for_review):
        raise InputError(
            f"{argument('replies')} cannot go with {'a bundle' if for_review else argument('anonymise')}, "
            "since free text can hold anything. "
            "Export the models' sessions by themselves."
        )
    folders.check_free(Path(out))
    places = as_places(paths)
    dataset, planned = read_planned(places, plan_for(places, plan))
    if anonymise or for_review:
        dataset = replace(dataset, sessions=as_current(dataset.sessions, dataset.folders))
        data, own_plan = anonymity.anonymise(dataset, planned, several(keep), for_review=for_review)
    else:
        data, own_plan = contents.gather(dataset), planned.plan if planned.file else None
        if own_plan:
            organise(*pseudonymous(dataset, planned))  # refuses a plan that does not fit
            own_plan = in_stored_names(own_plan, dataset) if dataset.withdrawn else own_plan

    added = list(reply_files(dataset, "sourcedata/" if format == "bids" else "")) if replies else []
    if own_plan:
        added.append((f"{BIDS_DERIVED}/{PLAN}" if format == "bids" else PLAN, plan_file(own_plan)))
    notes = tuple(data.notes)
    if for_review and own_plan:
        notes += (_write_checked(Path(out), chain(added, bundle.files(data, own_plan)), places, plan),)
    else:
        writer = {"bids": bids.files, "confidence-database": database_export.files, "parquet": parquet.files}[format]
        folders.write_folder(Path(out), chain(added, writer(data)))
    return Transfer(Path(out), len(data.sessions), len(data.tables["trials"]["session"]), notes)


def _write_checked(
    out: Path, files: Iterable[tuple[str, bytes]], places: Sequence[Path], plan: PathLike | Mapping[str, Any] | None
) -> str:
    """Write a bundle, and analyse both it and the sessions. The note says that they agree."""
    from yoked.analysis.wording import counted, listed
    from yoked.api.analyze import analyze
    from yoked.exchange import bundle, folders

    theirs = analyze(places, plan=plan).tables
    folders.write_folder(out, files)
    if differing := bundle.differing(theirs, analyze(out).tables):
        raise YokedError(
            f"{out} was written, but it does not give the sessions' numbers in {listed(differing, 8)}. "
            f"If the analysis needs a column that was stripped, name it with {argument('keep', 'COLUMN')}."
        )
    tests = counted(len(theirs.get("findings", ())), "test")
    return f"The bundle was analysed, and gives the same numbers as the sessions do, with {tests}."
