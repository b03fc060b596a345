"""Reading items from tables as they are published."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from yoked.core.errors import InputError
from yoked.stimuli.image_files import BACKGROUNDS, BLACK, GREY, WHITE, locate
from yoked.stimuli.kinds.items.inside import ImageInTable
from yoked.stimuli.kinds.items.item import MAX_ITEMS, Item
from yoked.stimuli.kinds.items.table import UNSCORED, BadRow, Settings, Table, WrongCounting
from yoked.tables.cells import MAX_UNPACKED_BYTES
from yoked.tables.sheets import MAX_TABLE_BYTES, tables_in

_MOST_LISTED = 10


class ReadItems(NamedTuple):
    items: list[Item]
    notes: list[str]
    """What was assumed or left out."""
    background: int


def read_items(settings: Settings, folder: Path, name: str) -> ReadItems:
    """The items of the tables that `name` stands for. Their files share a background, so that it gives nothing away."""
    items, notes = _read(settings, folder, name)
    if settings.background is not None:
        return ReadItems(items, notes, settings.background)
    images = [image for item in items for image in item.images]
    hiding = set[int]().union(*(image.hidden_on for image in images))
    if BLACK not in hiding:
        return ReadItems(items, notes, WHITE if any(isinstance(one, ImageInTable) for one in images) else BLACK)
    background = next((grey for grey in BACKGROUNDS if grey not in hiding), GREY)
    items, notes = _read(settings._replace(background=background), folder, name)
    note = f"a transparent drawing would vanish on black, so all are laid on `background: {background}`."
    return ReadItems(items, [*notes, note], background)


def _read(settings: Settings, folder: Path, name: str) -> tuple[list[Item], list[str]]:
    place = locate(folder, name)
    items: list[Item] = []
    bad_rows: list[BadRow] = []
    notes: list[str] = []
    text_bytes = 0
    for path, own_name in _named(_tables(folder, name, place)).items():
        table = Table(settings, path, None if path == place else own_name)
        text_bytes += table.text_bytes
        most_bytes = MAX_UNPACKED_BYTES if path.suffix == ".parquet" else MAX_TABLE_BYTES
        if path != place and text_bytes > most_bytes:
            raise InputError(f"{place}: the tables are larger than the limit of {most_bytes // 10**6} MB in all")
        good, bad = table.items()
        items += good
        bad_rows += bad
        notes += table.notes
        if len(items) + len(bad_rows) > MAX_ITEMS:
            raise InputError(f"{place}: the tables have more than the limit of {MAX_ITEMS:,} rows in all")
    if len(notes) > _MOST_LISTED:
        notes[_MOST_LISTED:] = [f"… and {len(notes) - _MOST_LISTED:,} more notes on these tables."]
    if bad_rows:
        notes.append(_settle(settings, bad_rows, len(items)))
    if not items:
        raise InputError(f"{place}: the table has no items" + (" that match `where`" if settings.where else ""))
    return items, notes


def _tables(folder: Path, name: str, place: Path) -> list[Path]:
    if os.path.isdir(place):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return tables_in(place)[0]
    if not re.search(r"[*?[]", name) or os.path.exists(place):  # noqa: PTH110
        return [place]
    names = glob.glob(name.replace("\\", "/"), root_dir=folder, recursive=True)  # noqa: PTH207 (absolute names)
    paths = [folder / found for found in sorted(found.replace("\\", "/") for found in names)]
    paths = [path for path in paths if path.is_file() and not path.name.startswith("~$")]
    if not paths:
        raise InputError(f"{place}: no file has such a name")
    return paths


def _named(paths: Sequence[Path]) -> dict[Path, str]:
    """By their files' names. Where those repeat, as in Art/test and Math/test, by the parts that differ."""
    if len({path.stem for path in paths}) == len(paths):
        return {path: path.stem for path in paths}
    parts = [path.with_suffix("").parts for path in paths]
    shared = set(parts[0]).intersection(*parts)
    return {
        path: "/".join(part for part in own if part not in shared) or path.stem
        for path, own in zip(paths, parts, strict=True)
    }


def _settle(settings: Settings, bad_rows: Sequence[BadRow], good: int) -> str:
    """Refuse the bad rows together or, if they are few and may be skipped, say which were."""
    counting = [row for row in bad_rows if isinstance(row.problem, WrongCounting)]
    are_few = len(bad_rows) <= good and not counting
    share = f"{len(bad_rows):,} of {len(bad_rows) + good:,} rows"
    lines = [row.problem.at(f"{row.table.path}, row {row.number}") for row in (counting or bad_rows)[:_MOST_LISTED]]
    if len(bad_rows) > len(lines):
        lines.append(f"… and {len(bad_rows) - len(lines):,} more.")
    if are_few and settings.skip_bad_rows:
        return "\n  ".join([f"{share} were left out by `skip_bad_rows`:", *lines])
    table = bad_rows[0].table
    if are_few:
        lines.append(f"That is {share}. Mend them, or leave them out with `skip_bad_rows: true`.")
    else:
        unscored = f" {UNSCORED}" if len(bad_rows) > 1 and table.has_one_answer_throughout else ""
        lines.append(f"That is {share}, so check the keys.{unscored}{table.probable_keys()}")
    raise InputError("\n".join(lines))
