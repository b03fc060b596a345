"""A picture of a few images from each cell of a stimulus set."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image

from yoked.adapters.window.typeset import Typesetter, find_font
from yoked.engine.steps.base import Row
from yoked.stimuli.kinds.stored_set import Look, file_columns
from yoked.stimuli.sets.specification import Cell

ACROSS = 4
_MOST_ROWS, _THUMBNAIL_PX = 24, 384


def contact_sheet(
    folder: Path, cells: Sequence[Cell], looks: Mapping[str, Look], samples: Mapping[int, Sequence[Row]]
) -> Image.Image:
    """`samples` has rows of the manifest for each cell. Of many cells, evenly spaced ones are shown."""
    captions, rows = Typesetter(find_font(None), 255), []
    for index in list(samples)[:: math.ceil(len(samples) / _MOST_ROWS)]:
        cell, tiles = cells[index], []
        look = looks[cell.condition]
        for row, column in itertools.product(samples[index], file_columns(look.parts)):
            with Image.open(folder / str(row[column])) as file:
                image = file.convert("RGB")
            image.thumbnail((_THUMBNAIL_PX, _THUMBNAIL_PX), Image.Resampling.LANCZOS)
            caption = f"{cell.condition[:30]}, {cell.name}: {_shows(row, column, look)}"
            tiles.append((image, captions.block(caption, 14, 10_000)))
        rows.append(tiles[:ACROSS])
    width = max(max(image.width, min(caption.width, _THUMBNAIL_PX)) for tiles in rows for image, caption in tiles) + 10
    height = max(image.height for tiles in rows for image, _ in tiles) + 30
    sheet = Image.new("RGB", (width * max(map(len, rows)) + 10, height * len(rows) + 10), "white")
    for down, tiles in enumerate(rows):
        for across, (image, label) in enumerate(tiles):
            sheet.paste(label, (10 + across * width, 8 + down * height))
            sheet.paste(image, (10 + across * width, 30 + down * height))
    return sheet


def _shows(row: Row, column: str, look: Look) -> str:
    if column != "file":
        return column.removeprefix("file_")
    counts = [row.get(f"stim_n_{option}") for option in look.options]
    return " against ".join(map(str, counts)) if all(counts) else str(row["correct_response"])
