"""The commands that read sessions: analysis, import and export."""

import json
from pathlib import Path
from typing import Annotated

import typer

import yoked
from yoked.cli.flags import NewFolder, arguments, flag


def analyze(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH", help="Sessions, imports, exports, or folders of them.")
    ],
    out: Annotated[Path, flag("DIR", "Default: report. An earlier analysis there is replaced.")] = Path("report"),
    plan: Annotated[Path | None, flag("FILE", "Exclusions, binning and contrasts. The report prints its hash.")] = None,
    set: Annotated[list[str] | None, flag("KEY.PATH=VALUE", "Set one key of the plan. Repeatable.")] = None,
    pool: Annotated[
        list[str] | None, flag("WHAT", "Pool across protocol, condition, options, version or yoking. Repeatable.")
    ] = None,
    arms: Annotated[
        list[str] | None, flag("ARM", "Analyse only this arm. Repeatable, in the order in which to show them.")
    ] = None,
    all_figures: Annotated[
        bool, typer.Option("--all-figures", help="Save every figure as PDF and PNG, and not only those of findings.")
    ] = False,
) -> None:
    """Write tables, figures and one report on people and models."""
    pooling = [f"pool={json.dumps(pool)}"] if pool else []
    changes = [*(set or ()), *pooling]
    print(yoked.analyze(paths, out=out, plan=plan, set=changes, arms=arms or (), all_figures=all_figures))


def import_(
    format: Annotated[str, typer.Argument(metavar="FORMAT", help="confidence-database or csv.")],
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A file or, for csv, a folder of them.")],
    out: Annotated[Path | None, flag("DIR", "A new or empty folder.")] = None,
    name: Annotated[
        str | None, flag("NAME", "The data set's name. Default: the map's, or the file's.", "--name")
    ] = None,
    map: Annotated[Path | None, flag("FILE", "csv: the map of columns. Without it, a draft of one is printed.")] = None,
    rt_unit: Annotated[
        list[str] | None, flag("[COLUMN=]UNIT", "confidence-database: s or ms. Repeatable. Default: inferred.")
    ] = None,
    scale: Annotated[
        list[str] | None,
        flag("[TASK=]MIN:MAX[:STEP]", "confidence-database: the confidence scale. Default: the ratings' range."),
    ] = None,
    probability: Annotated[
        list[str] | None, flag("[TASK=]LOW:HIGH", "confidence-database: the probabilities that its ends mean.")
    ] = None,
    level: Annotated[str | None, flag("COLUMN", "confidence-database: the column that holds the level.")] = None,
    level_log: Annotated[str | None, flag("BASE", "confidence-database: that column is a log, to e, 2 or 10.")] = None,
    task: Annotated[
        list[str] | None, flag("COLUMN", "confidence-database: a column that tells tasks apart. Repeatable.")
    ] = None,
    correct: Annotated[
        str | None, flag("FROM", "confidence-database: score by `accuracy`, or by `stimulus` equal to response.")
    ] = None,
    stimulus: Annotated[
        list[str] | None, flag("CODE=RESPONSE", "confidence-database: a stimulus's right response. Repeatable.")
    ] = None,
    missing: Annotated[
        list[str] | None, flag("COLUMN=CODE", "confidence-database: a code that means no value. Repeatable.")
    ] = None,
    encoding: Annotated[str | None, flag("NAME", "That of a file that is not Unicode, such as windows-1250.")] = None,
    sheet: Annotated[str | None, flag("NAME", "A workbook's sheet, or JSON's key, if several hold trials.")] = None,
    ignore_case: Annotated[
        bool, typer.Option("--ignore-case", help="Join participants, tasks and the like that differ only in case.")
    ] = False,
) -> None:
    """Bring another program's trials into Yoked's tables."""
    given = {"out": Path(), **arguments(locals())}  # a draft of a map needs no folder
    from yoked.api.import_data import MapNeeded

    if out is None and (format != "csv" or map is not None):
        raise yoked.InputError("--out DIR is needed: a new or empty folder")
    try:
        print(yoked.import_data(**given))
    except MapNeeded as error:
        print(error.draft, flush=True)  # alone on standard output, so that it can be sent to a file
        if out is not None:
            raise yoked.InputError(error.advice) from None


def export(
    format: Annotated[str, typer.Argument(metavar="FORMAT", help="bids, bundle, confidence-database or parquet.")],
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Sessions, imports, or folders of them.")],
    out: NewFolder,
    plan: Annotated[Path | None, flag("FILE", "Add this analysis plan, in any new names, and what it needs.")] = None,
    anonymise: Annotated[
        bool, typer.Option("--anonymise", help="Strip ids, dates, fields, typed texts and kept source columns.")
    ] = False,
    keep: Annotated[list[str] | None, flag("COLUMN", "Keep this column despite --anonymise. Repeatable.")] = None,
    replies: Annotated[bool, typer.Option("--replies", help="Add the models' raw replies and thinking.")] = False,
) -> None:
    """Write sessions as a data set to share, or as a bundle for a reviewer."""
    print(yoked.export_data(**arguments(locals())))
