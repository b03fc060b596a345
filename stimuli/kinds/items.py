"""The researcher's own items, from a table, as a kind of stimulus."""

import hashlib
import re
from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, ValidationError, model_validator

from yoked.core.columns import Column, Value, number_text
from yoked.core.errors import InputError, Problem, no_such, quote
from yoked.core.sheets import MAX_ROWS, Sheet, column_name, read_number, read_sheet
from yoked.core.spec import Name, Spec, Text, first_problem
from yoked.core.streams import Stream
from yoked.stimuli.base import OPTIONS_COLUMN, Part, Stimulus, StimulusKind
from yoked.stimuli.image_files import ImageFile, locate

MAX_OPTIONS = 9
_OPTION = re.compile(r"option(_?\d+|_[a-z])")
_IMAGE = re.compile(r"image(_?\d+|_[a-z])?")
_ANSWER = {"correct_response", "answer"}
_PICTURE_FILE = re.compile(r"\.(png|jpe?g|gif|bmp|tiff?|webp)$", re.IGNORECASE)


class Item(Spec):
    """One row of an item table."""

    text: Text = ""
    """Shown under the images."""
    images: tuple[ImageFile, ...] = Field(default=(), max_length=8)
    """Files, named from the protocol's folder."""
    options: tuple[Name, ...] = Field(min_length=2, max_length=MAX_OPTIONS)
    """Two to nine."""
    correct_response: Name
    """One of them."""
    level: float | None = None
    """Higher is easier."""
    more: dict[str, Text] = Field(default_factory=dict)
    """Further columns."""

    @model_validator(mode="after")
    def _answerable(self) -> Self:
        if not self.text and not self.images:
            raise Problem("the item has neither a text nor an image")
        if len(set(self.options)) < len(self.options):
            raise Problem("two options are the same", "options")
        if self.correct_response not in self.options:
            raise Problem(no_such("option", self.correct_response, self.options), "correct_response")
        return self


class ItemPool(StimulusKind):
    """Stimuli that are stored and not drawn."""

    without_replacement = True
    reading_keys: ClassVar[set[str]]

    items: tuple[Item, ...] = Field((), max_length=MAX_ROWS)
    """The rows themselves. Yoked fills them in from the files, so that a session holds its own copy."""

    read_with: str = ""
    """A hash of the keys with which the rows were read. Yoked fills it in, and reads them again if it changes."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        if not isinstance(data, dict) or (data.get("items") and not data.get("read_with")):
            return data
        try:  # the other keys steer the reading, so they are checked first
            stand_in = [Item(text="-", options=("a", "b"), correct_response="a")]
            settings = cls.model_validate({**data, "items": stand_in, "read_with": ""})
        except ValidationError as error:
            raise first_problem(error) from error
        read_with = hashlib.sha256(settings.model_dump_json(include=cls.reading_keys).encode()).hexdigest()[:16]
        if data.get("items") and data["read_with"] == read_with:
            return data
        return {**data, **settings.read(folder), "read_with": read_with}

    @abstractmethod
    def read(self, folder: Path) -> dict[str, Any]:
        """The keys that come from the files, `items` among them."""

    @cached_property
    def _by_level(self) -> dict[float | None, list[int]]:
        pools: defaultdict[float | None, list[int]] = defaultdict(list, {None: list(range(len(self.items)))})
        for index, item in enumerate(self.items):
            if item.level is not None:
                pools[item.level].append(index)
        return dict(pools)

    @cached_property
    def _levels(self) -> list[float]:
        return sorted(level for level in self._by_level if level is not None)

    @cached_property
    def _pools(self) -> dict[float | None, list[Item]]:
        return {level: [self.items[index] for index in indices] for level, indices in self._by_level.items()}

    def pool(self, level: float | None) -> Sequence[Item]:
        return self._pools[level]

    def variants(self, level: float | None) -> int:
        return len(self._by_level[level])

    def limits(self) -> tuple[float, float]:
        if not self._levels:
            raise Problem("the items have no `level` column, so leave the task's level out")
        return self._levels[0], self._levels[-1]

    def nearest(self, level: float) -> float:
        return min(self._levels, key=lambda own: abs(own - level))

    def check_level(self, level: float | None) -> None:
        if level is not None and level not in self._by_level:
            self.limits()
            raise Problem(no_such("item of level", number_text(level), map(number_text, self._levels)))

    def warnings(self, trials: int) -> Sequence[str]:
        if trials <= len(self.items):
            return ()
        return [f"{trials} trials draw on {len(self.items)} items, so some items come again."]


class Items(ItemPool):
    """Items from a CSV or xlsx table. Each comes once, in random order, before any comes again."""

    kind = "items"
    reading_keys: ClassVar[set[str]] = {"file", "sheet", "where", "options", "background"}

    file: Name | None = None
    """The table, named from the protocol's folder."""
    sheet: Name | None = None
    """The sheet of a workbook, if several hold items."""
    where: dict[str, str] = Field(default_factory=dict)
    """Keeps only the rows that have these values in these columns, in any letter case."""
    options: tuple[Name, ...] = ()
    """The options of every row that gives none."""
    shuffle_options: bool = False
    """Shows each item's options in a random order."""
    background: int = Field(0, ge=0, le=255)
    """The grey level that shows through transparent images."""

    def read(self, folder: Path) -> dict[str, Any]:
        if not self.file:
            raise Problem("items needs a `file`: a CSV or xlsx table")
        try:
            return {"items": _read(self, locate(folder, self.file))}
        except InputError as error:
            raise Problem(str(error), "file") from error

    @cached_property
    def _further(self) -> list[str]:
        return list(dict.fromkeys(name for item in self.items for name in item.more))

    def columns(self) -> Sequence[Column]:
        return [
            Column("item", "int", "The item's place among those that were read, from 1."),
            OPTIONS_COLUMN,
            *([Column("level", "float", "The item's level in the table.")] if self._levels else []),
            *(Column(name, "text", "From the item table.") for name in self._further),
        ]

    def warnings(self, trials: int) -> Sequence[str]:
        notes = list(super().warnings(trials))
        for name in self._further:
            if any(_PICTURE_FILE.search(item.more.get(name, "")) for item in self.items):
                notes.append(
                    f"the column {quote(name)} names images, but is only logged. Name it image_2 or so to show them."
                )
        place, count = Counter(item.options.index(item.correct_response) for item in self.items).most_common(1)[0]
        chance = sum(1 / len(item.options) for item in self.items)
        if not self.shuffle_options and count > chance + max(2, 0.1 * len(self.items)):
            notes.append(
                f"option {place + 1} is right in {count} of {len(self.items)} items. "
                "Balance the table, or set `shuffle_options: true`."
            )
        return notes

    def examples(self, level: float | None) -> Sequence[Stimulus]:
        return [
            Stimulus(dict.fromkeys(_part_names(item), ""), item.options, item.correct_response) for item in self.items
        ]

    def render(self, level: float | None, seed: int) -> Stimulus:
        pool = self._by_level[level]
        index = pool[seed % len(pool)]
        item = self.items[index]
        parts: list[Part] = [*(image.picture() for image in item.images), *filter(None, [item.text])]
        options = Stream(seed, "options").shuffled(item.options) if self.shuffle_options else item.options
        properties: dict[str, Value] = {"item": index + 1, "options": "|".join(options), **item.more}
        if self._levels:
            properties["level"] = item.level
        return Stimulus(
            dict(zip(_part_names(item), parts, strict=True)), tuple(options), item.correct_response, properties
        )


def _part_names(item: Item) -> list[str]:
    images = [f"image_{number}" if number > 1 else "image" for number in range(1, len(item.images) + 1)]
    return [*images, "text"] if item.text else images


def rows_where(sheet: Sheet, where: Mapping[str, str]) -> list[tuple[int, dict[str, str]]]:
    """The rows that have these values, in any letter case.

    A level or a measured property goes by its value, and so does a number that no cell spells as it is given.
    """
    rows = list(sheet.rows)
    for key, value in where.items():
        if (name := column_name(key)) not in sheet.columns:
            raise InputError(f"{sheet.path}: {no_such('column', name, sheet.columns)}")
        cells = {row[name] for _, row in sheet.rows}
        spelled = {cell for cell in cells if cell.casefold() == value.casefold()}
        by_value = not spelled or name == "level" or name.startswith("stim_")
        wanted = {cell for cell in cells if _alike(cell, value)} if by_value else spelled
        rows = [(number, row) for number, row in rows if row[name] in wanted]
    return rows


def _alike(one: str, other: str) -> bool:
    number = read_number(one)
    return one.casefold() == other.casefold() or (number is not None and number == read_number(other))


def _read(settings: Items, path: Path) -> list[Item]:
    sheet = read_sheet(
        path,
        lambda names: bool(names & _ANSWER) and any(name == "text" or _IMAGE.fullmatch(name) for name in names),
        "the column `correct_response` or `answer`, and `text` or `image`",
        settings.sheet,
    )
    if "item" in sheet.columns and "id" in sheet.columns:
        raise InputError(f"{path}: `item` is logged as `stim_id`, so the table cannot also have `id`. Rename one.")
    if _ANSWER.issubset(sheet.columns):
        raise InputError(f"{path}: `correct_response` and `answer` both name the correct option. Rename one.")
    images: dict[str, ImageFile] = {}
    items, faults = [], []
    for number, row in rows_where(sheet, settings.where):
        try:
            items.append(_item(settings, sheet, row, images))
        except Problem as problem:
            faults.append(problem.at(f"{path}, row {number}"))
        except ValidationError as error:
            faults.append(first_problem(error).at(f"{path}, row {number}"))
        if len(faults) == 10:
            break
    if faults:
        raise InputError("\n".join(faults))
    if not items:
        raise InputError(f"{path}: the table has no items" + (" that match `where`" if settings.where else ""))
    return items


def _item(settings: Items, sheet: Sheet, row: dict[str, str], images: dict[str, ImageFile]) -> Item:
    def cells(pattern: re.Pattern[str]) -> list[str]:
        names = sorted(filter(pattern.fullmatch, row), key=lambda name: (len(name), name))
        return [row[name] for name in names if row[name]]

    listed = [option.strip() for option in row["options"].split("|")] if row.get("options") else []
    if listed and cells(_OPTION):
        raise Problem("the options are given twice: in `options` and in columns of their own")
    options = listed or cells(_OPTION) or list(settings.options)
    if len(options) < 2:
        raise Problem(
            f"found {len(options)} option(s); two or more are needed. Give them as `a|b` in the column "
            "`options`, in the columns option_1, option_2…, or as `options` in the protocol."
        )
    for name in cells(_IMAGE):
        if name not in images:
            images[name] = ImageFile.model_validate(
                {"file": name, "background": settings.background}, context=sheet.path.parent
            )
    level = sheet.number(row["level"]) if row.get("level") else None
    if level is None and "level" in row:
        raise Problem(f"level: found {quote(row['level'])}; expected a number, with no thousands separator")
    (answer,) = _ANSWER.intersection(row)
    used = ("text", answer, "options", "level")
    more = {
        "id" if name == "item" else name: cell.replace(",", ".")
        if sheet.separator in (";", "\t") and sheet.number(cell) is not None
        else cell
        for name, cell in row.items()
        if name not in used and not _OPTION.fullmatch(name) and not _IMAGE.fullmatch(name)
    }
    return Item(
        text=row.get("text", ""),
        images=tuple(images[name] for name in cells(_IMAGE)),
        options=tuple(options),
        correct_response=_answer(answer, row[answer], options),
        level=level,
        more=more,
    )


def _answer(column: str, cell: str, options: list[str]) -> str:
    """The option that the cell spells. A spreadsheet may have changed its case or its number format."""
    if cell in options:
        return cell
    alike = [option for option in options if _alike(option, cell)]
    if len(alike) != 1:
        raise Problem(
            f"{column}: found {quote(cell)}; expected one of the options, spelled out: {quote('|'.join(options), 200)}"
        )
    return alike[0]
