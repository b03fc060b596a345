"""Exporting data sets to share."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from yoked.api.import_data import Transfer
from yoked.core.arguments import PathLike, argument, several
from yoked.core.errors import InputError, no_such

_EXPORTS = ("bids", "confidence-database", "parquet")


def export_data(
    format: str,
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    anonymise: bool = False,
    keep: str | Sequence[str] = (),
    replies: bool = False,
) -> Transfer:
    """Write sessions and imports as a data set to share.

    Parameters
    ----------
    format
        `bids`, `confidence-database` or `parquet`.
    paths
        Sessions, imported data sets, or folders of them.
    out
        A new or empty folder. Its files appear only once all are written.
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
    """
    from yoked.analysis.data.dataset import read_dataset
    from yoked.exchange import anonymity, bids, bundle, database_export, folders, parquet
    from yoked.exchange.replies import files as reply_files

    if format not in _EXPORTS:
        raise InputError(no_such("export format", format, _EXPORTS))
    if keep and not anonymise:
        raise InputError(f"{argument('keep')} is for {argument('anonymise')}. Without that, every column is kept.")
    if replies and anonymise:
        raise InputError(
            f"{argument('replies')} cannot go with {argument('anonymise')}, since free text can hold anything. "
            "Export the models' sessions by themselves."
        )
    folders.check_free(Path(out))
    dataset = read_dataset(paths)
    data = bundle.gather(dataset)
    if anonymise:
        data = anonymity.anonymise(data, several(keep))
    writer = {"bids": bids.files, "confidence-database": database_export.files, "parquet": parquet.files}[format]
    added = reply_files(dataset, "sourcedata/" if format == "bids" else "") if replies else ()
    folders.write_folder(Path(out), chain(added, writer(data)))
    return Transfer(Path(out), len(data.sessions), len(data.tables["trials"]["session"]), tuple(data.notes))
