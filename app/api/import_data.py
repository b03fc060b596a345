"""Importing other programs' tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from yoked.analysis.wording import counted
from yoked.core.arguments import PathLike, argument, several
from yoked.core.errors import InputError, no_such, printable
from yoked.runner.messages import Printed

_IMPORTS = ("confidence-database", "csv")


@dataclass(frozen=True)
class Transfer(Printed):
    """What an import or an export wrote.

    Attributes
    ----------
    path
        The new folder. A Transfer can itself stand for it wherever a path is asked for.
    sessions
        How many sessions it holds.
    trials
        How many trials it holds, with practice.
    notes
        What was inferred, changed or left out.
    """

    path: Path
    """The new folder. A Transfer can itself stand for it wherever a path is asked for."""
    sessions: int
    """How many it holds."""
    trials: int
    """How many it holds, with practice."""
    notes: tuple[str, ...]
    """What was inferred, changed or left out."""

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        notes = (f"  note: {printable(note)}" for note in self.notes)
        return "\n".join(
            [f"{counted(self.trials, 'trial')} of {counted(self.sessions, 'session')}", *notes, str(self.path)]
        )


def import_data(
    format: str,
    path: PathLike,
    out: PathLike,
    *,
    name: str | None = None,
    map: PathLike | None = None,
    rt_unit: str | Sequence[str] = (),
    scale: str | Sequence[str] = (),
    probability: str | Sequence[str] = (),
    level: str | None = None,
    level_log: str | None = None,
    task: str | Sequence[str] = (),
    correct: str | None = None,
    stimulus: str | Sequence[str] = (),
    missing: str | Sequence[str] = (),
) -> Transfer:
    """Bring another program's trials into Yoked's tables, so that `analyze` reads them beside sessions.

    The arguments after `map` are for the Confidence Database alone, and are written as their flags are.

    Parameters
    ----------
    format
        `confidence-database`, or `csv` for any table that a map describes.
    path
        The file or, for `csv`, a folder of them.
    out
        A new or empty folder. Its files appear only once all are written.
    name
        The data set's name. By default the map's, or the file's.
    map
        For `csv`: the YAML file that says what each column holds.
    rt_unit
        `s` or `ms`, or `COLUMN=UNIT` for one column. By default it is inferred from the median.
    scale
        The confidence scale, as `[TASK=]MIN:MAX[:STEP]`. By default the range of the ratings.
    probability
        The probabilities that the scale's ends mean, as `[TASK=]LOW:HIGH`. Without it the scale is ordinal.
    level
        The column that holds the level.
    level_log
        `e`, `2` or `10`, if that column is a logarithm.
    task
        The columns that tell tasks apart.
    correct
        `accuracy` or `stimulus`: which to score by, where the two disagree.
    stimulus
        The right response to each stimulus, as `CODE=RESPONSE`.
    missing
        Codes that mean no value, as `COLUMN=CODE`.

    Returns
    -------
    Transfer
        The folder, its counts, and notes on all that was inferred or left out. Read the notes.

    Raises
    ------
    InputError
        If the file is ambiguous or damaged. The message names the row, and the key that would settle it.

    Examples
    --------
    >>> data = yoked.import_data("confidence-database", "data_Study.csv", "study", scale="1:6")  # doctest: +SKIP
    >>> yoked.analyze(data)  # doctest: +SKIP
    """
    from yoked.analysis.exchange import database_flags, folders, importing

    if format not in _IMPORTS:
        raise InputError(no_such("import format", format, _IMPORTS))
    flags = database_flags.Flags(
        rt_unit=several(rt_unit), scale=several(scale), probability=several(probability), level=level,
        level_log=None if level_log is None else str(level_log), task=several(task), correct=correct,
        stimulus=several(stimulus), missing=several(missing),
    )  # fmt: skip
    folders.check_free(Path(out))
    if format == "csv":
        if given := flags.given():
            raise InputError(f"{given[0]} is for confidence-database. For csv, say it in the map.")
        if map is None:
            raise InputError(
                f"csv needs {argument('map', 'FILE')}, which says what each column holds. See docs/exchange.md."
            )
        data = importing.from_map(Path(path), Path(map), name)
    elif map is not None:
        raise InputError(f"{argument('map')} is for csv. To read this file by a map, use `yoked import csv`.")
    else:
        data = importing.from_database(Path(path), flags, name)
    folders.write_folder(Path(out), data.files())
    sessions = data.tables["trials"]["session"]
    return Transfer(Path(out), len(set(sessions)), len(sessions), data.about.notes)
