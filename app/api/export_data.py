"""Exporting data sets to share."""

from collections.abc import Iterable, Sequence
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
        Give participants and sessions new names, and strip dates, participant fields and kept source columns.
    keep
        Columns that stay despite `anonymise`.

    Returns
    -------
    Transfer
        The folder, its counts, and notes on what was changed or left out.

    Examples
    --------
    >>> yoked.export_data("bids", "sessions", "to-share", anonymise=True)  # doctest: +SKIP
    """
    from yoked.analysis.data.dataset import read_dataset
    from yoked.analysis.exchange import anonymity, bids, bundle, database_export, folders, parquet

    if format not in _EXPORTS:
        raise InputError(no_such("export format", format, _EXPORTS))
    if keep and not anonymise:
        raise InputError(f"{argument('keep')} is for {argument('anonymise')}. Without that, every column is kept.")
    folders.check_free(Path(out))
    data = bundle.gather(read_dataset(paths))
    if anonymise:
        data = anonymity.anonymise(data, several(keep))
    writer = {"bids": bids.files, "confidence-database": database_export.files, "parquet": parquet.files}[format]
    folders.write_folder(Path(out), writer(data))
    return Transfer(Path(out), len(data.sessions), len(data.tables["trials"]["session"]), tuple(data.notes))
