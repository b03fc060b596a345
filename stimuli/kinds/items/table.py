"""The rows of one table, as items."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from yoked.core.errors import InputError, Problem, no_such, quote
from yoked.core.spec import first_problem
from yoked.stimuli.image_files import ImageFile
from yoked.stimuli.kinds.items.columns import AnswerIs, ItemColumns, Roles, place_of
from yoked.stimuli.kinds.items.inside import ImagesInside
from yoked.stimuli.kinds.items.item import TABLE_LIMITS, Item
from yoked.stimuli.kinds.items.options import Options, letters_in_text, options_in_cell, options_in_text
from yoked.stimuli.kinds.items.placing import check_mentions, renumbered
from yoked.stimuli.kinds.items.suggestion import LIKELY_ANSWERS, probable_keys
from yoked.tables.cells import column_name
from yoked.tables.embedded import MARK, without_images
from yoked.tables.objects import entries, field, parent_of
from yoked.tables.sheets import MAX_COLUMNS, NoHeader, Reading, Sheet, Skipped, read_sheet
from yoked.tables.values import NEVER_A_NAME, code, read_number

_TABLE_COLUMN = "table"
_ABOUT_AN_ANSWER = re.compile(r"ans(w|$)|correct|truth|^gt$")
UNSCORED = "If no answer is right, or if they are withheld, put `answer_is: none`."
Row = Mapping[str, str]


class WrongCounting(Problem):
    """An answer that shows that `answer_is` is off by one, in which case the other rows are misread."""


@dataclass(frozen=True)
class BadRow:
    table: "Table"
    number: int
    problem: Problem


class Settings(NamedTuple):
    """The keys of `Items` that say how its tables are read."""

    sheet: str | None
    where: Mapping[str, str]
    options: tuple[str, ...]
    background: int | None
    max_side_px: int | None
    column_map: ItemColumns | None
    header: bool
    answer_is: AnswerIs
    encoding: str | None
    skip_bad_rows: bool
    images_in_text: bool | None


class Table:
    def __init__(self, settings: Settings, path: Path, name: str | None) -> None:
        """`name` tells it from other tables that are read with it."""
        self.path, self._settings, self._files = path, settings, dict[str, ImageFile]()
        columns = settings.column_map or ItemColumns()
        self._inside = ImagesInside(path, settings.background, settings.max_side_px)
        self._how = Reading(
            sheet=settings.sheet,
            encoding=settings.encoding,
            encoding_mend="name its encoding with the key `encoding`",
            header=settings.header,
            positions=columns.wanted().positions,
            margins=True,
            content=without_images(path, self._inside.add, TABLE_LIMITS, MAX_COLUMNS),
        )
        try:
            sheet = self._read(columns).with_fields([*columns.wanted().names, *map(column_name, settings.where)])
            self._roles = Roles.of(sheet, columns, settings.answer_is)
        except NoHeader as error:
            raise InputError(f"{error}{self.probable_keys()}") from None
        self.text_bytes = len(self._how.content) if self._how.content else path.stat().st_size
        if name and _TABLE_COLUMN not in sheet.columns:
            rows = [(number, {**row, _TABLE_COLUMN: name}) for number, row in sheet.rows]
            sheet = replace(sheet, columns=(*sheet.columns, _TABLE_COLUMN), rows=rows)
        self._sheet, self._logged = sheet, self._roles.logged(sheet)
        self.notes = [*sheet.notes, *self._on_no_answers(), *self._on_unshown_images()]
        if not settings.header and sheet.skipped.get(Skipped.ABOVE):
            self.notes.append(f"{path.name} was read from row {sheet.rows[0][0]}. No row above it has two cells.")
        if settings.header and columns.wanted().positions and not columns.wanted().names:
            self._refuse_an_item_as_header()

    def _read(self, columns: ItemColumns) -> Sheet:
        try:
            return read_sheet(self.path, columns.is_header, columns.needs(), self._how, TABLE_LIMITS)
        except NoHeader as error:
            try:
                return read_sheet(self.path, columns.is_header_with_no_answer, "", self._how, TABLE_LIMITS)
            except NoHeader:
                raise error from None

    def probable_keys(self) -> str:
        return probable_keys(self.path, self._how, self._settings.options)

    def _on_no_answers(self) -> Iterator[str]:
        """Answers under another name must not pass for none."""
        if self._roles.answer or self._settings.answer_is == "none":
            return
        may_be_answers = any(name in LIKELY_ANSWERS or _ABOUT_AN_ANSWER.search(name) for name in self._logged)
        if may_be_answers or self._settings.answer_is != "option" or not self._settings.header:
            mend = f"Name it as `correct_response` in `columns`. {UNSCORED}"
            raise InputError(f"{self.path}: no column holds the answer. {mend}{self.probable_keys()}")
        if not self._roles.texts and "question" in self._logged:
            raise InputError(f"{self.path}: the column `question` would not be shown.{self.probable_keys()}")
        yield f"{self.path.name} has no column of right answers, so no response is scored. `answer_is: none` says so."

    def _on_unshown_images(self) -> Iterator[str]:
        """Images inside a column that is not shown cannot be logged either."""
        for name in list(self._logged) if self._how.content else ():
            if not any(MARK.search(row[name]) for _, row in self._sheet.rows):
                continue
            found = f"the column {quote(name)} holds images, which would not be shown"
            if not self._roles.images:
                raise InputError(f"{self.path}: {found}. Name it as `image` in `columns`.{self.probable_keys()}")
            del self._logged[name]
            yield f"In {self.path.name}, {found}. To show them, list it under `image` in `columns`."

    def _refuse_an_item_as_header(self) -> None:
        sheet = self._sheet
        row = dict.fromkeys(sheet.columns, "")
        row |= {sheet.name_at(position): cell for position, cell in enumerate(sheet.header, 1)}
        try:
            item = self._item(row)
        except (Problem, ValidationError):
            return
        if item.correct_response:
            raise InputError(f"{sheet.path}: the first row is an item, and names no columns. Put `header: false`.")

    def items(self) -> tuple[list[Item], list[BadRow]]:
        good, bad = [], []
        for number, row in rows_where(self._sheet, self._settings.where):
            try:
                good.append(self._item(row))
            except Problem as problem:
                bad.append(BadRow(self, number, problem.with_traceback(None)))
            except ValidationError as error:
                bad.append(BadRow(self, number, first_problem(error)))
        return good, bad

    def _item(self, row: Row) -> Item:
        roles, images = self._roles, self._images(row)
        text, options = self._text_and_options(row)
        words = [text, *options.texts]
        if self._how.content:
            words = [self._naming_images(one, images) for one in words]
        is_placing = self._settings.images_in_text is not False
        if is_placing:
            places = {number: place for place, number in enumerate(images)}
            words = [renumbered(one, places) for one in words]
        text, options = words[0], options._replace(texts=words[1:])
        item = Item(
            text=text,
            images=tuple(images.values()),
            options=tuple(options.texts if self._is_listed(row) else filter(None, options.texts)),
            correct_response=self._answer(row[roles.answer], options) if roles.answer else None,
            level=self._level(row[roles.level]) if roles.level else None,
            more={logged: self._further(row[name]) for name, logged in self._logged.items()},
        )
        if is_placing:
            check_mentions(item)
        return item

    def _naming_images(self, words: str, images: dict[int, ImageFile]) -> str:
        """An image within a text, or as an option, joins `images`, and is named in its place."""

        def name(mark: re.Match[str]) -> str:
            number = max(images, default=0) + 1
            images[number] = self._image(mark[0])
            return f"<image {number}>"

        return MARK.sub(name, words)

    def _is_listed(self, row: Row) -> bool:
        return bool(self._roles.listed and row[self._roles.listed])

    def _text_and_options(self, row: Row) -> tuple[str, Options]:
        roles = self._roles
        text = "\n\n".join(row[name] for name in roles.texts if row[name])
        options = Options([row[name] for name in roles.options])
        if self._is_listed(row):
            if any(options.texts):
                raise Problem("the options are given twice: in `options` and in columns of their own")
            options = options_in_cell(row[roles.listed])
            options = options._replace(labels=options.labels or self._labels_beside(row))
        elif not any(options.texts):
            options = Options(self._settings.options)
        if not (options.texts or roles.listed or roles.options):
            if not roles.answer:  # the text stays whole, since the task may ask for no choice at all
                return text, Options(letters_in_text(text))
            if self._settings.answer_is == "letter":
                text, options = options_in_text(text) or (text, options)
        if (count := sum(map(bool, options.texts))) < 2:
            raise Problem(
                f"found {count} option(s); two or more are needed. Give them as `a|b` in the column "
                "`options`, in the columns option_1, option_2…, or as `options` in the protocol."
            )
        return text, options

    def _labels_beside(self, row: Row) -> list[str]:
        """With `choices.text` as the options, their labels are `choices.label`."""
        listed = self._roles.listed
        if not listed.endswith("_text"):
            return []
        name = listed.removesuffix("text") + "label"
        if name in row:
            return entries(row[name]) or []
        parent = parent_of(name, row)
        return (parent and entries(field(row[parent], name.removeprefix(f"{parent}_"), 0))) or []

    @cached_property
    def _has_numbers_among_letters(self) -> bool:
        """Whether a few rows count their options from 1 where most have letters."""
        answers = [row[self._roles.answer] for _, row in self._sheet.rows]
        letters = sum(place_of(answer, "letter") is not None for answer in answers)
        return 2 * letters >= len(answers) and 0 not in map(read_number, answers)

    def _answer(self, cell: str, options: Options) -> str:
        answer_is, texts = self._settings.answer_is, list(options.texts)
        if answer_is == "option" and (cell in texts or options.place_labelled(cell) is None):
            return self._spelled_answer(cell, texts)
        if answer_is in ("option", "letter") and options.labels:
            place = options.place_labelled(cell)
            place = place_of(cell, "letter") if place is None and options.are_numbered else place
        else:
            place = place_of(cell, answer_is)
            if place is None and answer_is == "letter" and self._has_numbers_among_letters:
                place = place_of(cell, "index1")
        if place is not None and 0 <= place < len(texts) and texts[place]:
            return texts[place]
        found = f"{self._roles.answer}: found {quote(cell)}"
        if (answer_is, place) == ("index0", len(texts)):
            raise WrongCounting(f"{found} for {len(texts)} options, which fits `answer_is: index1`")
        if (answer_is, place) == ("index1", -1):
            raise WrongCounting(f"{found}, which fits `answer_is: index0`")
        expected = f"place, from {answer_is[-1]}," if answer_is.startswith("index") else "letter"
        raise Problem(f"{found}; expected the {expected} of one of the {sum(map(bool, texts))} options")

    @property
    def has_one_answer_throughout(self) -> bool:
        """As a benchmark has that withholds them."""
        return bool(self._roles.answer) and len({row[self._roles.answer] for _, row in self._sheet.rows}) == 1

    def _spelled_answer(self, cell: str, options: list[str]) -> str:
        """A spreadsheet may have changed its case or its number format."""
        if cell and cell in options:
            return cell
        alike = [option for option in options if option and _alike(self._sheet, option, cell)]
        if len(alike) != 1:
            expected = f"one of the options, spelled out: {quote('|'.join(filter(None, options)), 200)}"
            raise Problem(f"{self._roles.answer}: found {quote(cell)}; expected {expected}")
        return alike[0]

    def _images(self, row: Row) -> dict[int, ImageFile]:
        """By the number that a text would call each. An empty column keeps its own, and `image_0` starts at 0."""
        images = {}
        number = 0 if self._roles.images and re.search(r"(?<!\d)0$", self._roles.images[0]) else 1
        for column in self._roles.images:
            cell = self._lenders.get((column, code(row[column])), row[column]) if self._lenders else row[column]
            listed = entries(cell) if cell.startswith("[") else None
            for name in [cell] if listed is None else listed:
                if name.casefold() not in NEVER_A_NAME:
                    images[number] = self._image(name)
                number += 1
        return images

    @cached_property
    def _lenders(self) -> dict[tuple[str, str], str]:
        """VLMEvalKit stores an image once, and gives other rows the `index` of the row that has it."""
        if not self._how.content or "index" not in self._sheet.columns:
            return {}
        rows = [row for _, row in self._sheet.rows if row["index"]]
        cells = ((column, code(row["index"]), row[column]) for row in rows for column in self._roles.images)
        return {(column, index): cell for column, index, cell in cells if MARK.search(cell)}

    def _image(self, name: str) -> ImageFile:
        if name not in self._files:
            if mark := MARK.fullmatch(name):
                self._files[name] = self._inside.image(int(mark[1]))
            else:
                settings = self._settings
                keys = {"file": name, "background": settings.background, "max_side_px": settings.max_side_px}
                self._files[name] = ImageFile.model_validate(keys, context=self.path.parent)
        return self._files[name]

    def _level(self, cell: str) -> float:
        if (level := self._sheet.number(cell)) is None:
            raise Problem(f"level: found {quote(cell)}; expected a number, with no thousands separator")
        return level

    def _further(self, cell: str) -> str:
        has_decimal_comma = "," in cell and self._sheet.separator in (";", "\t")
        return cell.replace(",", ".") if has_decimal_comma and self._sheet.number(cell) is not None else cell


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
        wanted = {cell for cell in cells if _alike(sheet, cell, value)} if by_value else spelled
        rows = [(number, row) for number, row in rows if row[name] in wanted]
    return rows


def _alike(sheet: Sheet, one: str, other: str) -> bool:
    if unicodedata.normalize("NFC", one).casefold() == unicodedata.normalize("NFC", other).casefold():
        return True
    first, second = (sheet.shown_numbers.get(cell, read_number(cell)) for cell in (one, other))
    return first is not None and first == second
