"""A form as its author wrote it, in YAML or in a table, made into items that each hold all their keys.

The defaults are written into the items here, once. A stored session therefore keeps the scores that it ran with.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from yoked.core.errors import InputError, Problem, at_key, no_such, quote
from yoked.core.spec import first_problem
from yoked.engine.steps.form_item import FormItem
from yoked.engine.steps.form_options import numbers_of, opting_out, says_none
from yoked.tables.sheets import Reading, Sheet, read_sheet
from yoked.tables.values import is_missing, read_truth

Keys = dict[str, Any]
_NUMBERS, _SWITCHES = ("min", "max", "step", "max_length"), ("reverse", "optional", "new_page")
_REMARKS = ("note", "notes", "comment", "comments", "remark", "remarks", "source")
"""Columns for the author alone."""
_MARKS = ("x", "r")
"""What people put in a column such as `reverse` for yes."""


def written_out(items: Sequence[Any], form: Mapping[str, Any]) -> list[Any]:
    """With the form's keys and the default scores in each item, and one spelling for each scale."""
    spellings: dict[str, str] = {}
    whole = []
    for index, item in enumerate(items):
        with at_key("items", index):
            whole.append(_completed(item, form, spellings) if isinstance(item, dict) else item)
    return whole


def _completed(given: Keys, form: Mapping[str, Any], spellings: dict[str, str]) -> Keys:
    item = {key: value for key, value in given.items() if key not in ("options", "scores") or value}
    if "ask" in form:
        item.setdefault("ask", form["ask"])
    if isinstance(scale := item.get("scale"), str):
        item["scale"] = spellings.setdefault(scale.casefold(), scale)
    kind = item.get("type", "choice")
    has_own_options = "options" in item
    if kind in ("choice", "ticks") and form.get("options"):
        item.setdefault("options", form["options"])
    if not isinstance(item.get("options"), list | tuple):
        return item
    options = [str(option) for option in item["options"]]
    if kind == "choice" and (scores := _scores(options, item, form.get("scores"), has_own_options=has_own_options)):
        item["scores"] = scores
    if kind == "ticks":
        alone: dict[str, float | None] = {option: 0 for option in options if says_none(option)}
        alone |= dict.fromkeys(opting_out(options))
        item.setdefault("exclusive", list(alone))
        item.setdefault("scores", [alone.get(option, 1) for option in options])
    return item


def _scores(options: Sequence[str], item: Keys, of_form: Any, *, has_own_options: bool) -> Any:
    """None stands for 1, 2, 3 and so on. Scores that fit no options are left for the item to refuse."""
    unscored = opting_out(options)
    counted = [option for option in options if option not in unscored]
    scores = item.get("scores") or of_form
    if scores and not isinstance(scores, list | tuple):
        return scores
    if scores and has_own_options and "scores" not in item:
        scores = _inherited(scores, options, counted, is_needed=bool(item.get("scale")))
    if scores and len(scores) != len(counted):
        return scores
    by_option = dict(zip(counted, scores or numbers_of(counted, is_needed=bool(item.get("scale"))), strict=True))
    whole = [by_option.get(option) for option in options]
    return None if not scores and whole == list(range(1, len(options) + 1)) else whole


def _inherited(scores: Sequence[Any], options: Sequence[str], counted: Sequence[str], *, is_needed: bool) -> Any:
    """The form's scores, for an item with options of its own."""
    numbers = [score for score in scores if score is not None]
    if len(numbers) == len(counted):
        return numbers
    if len(scores) == len(options) == len(counted):
        return scores
    if is_needed:
        found = f"found {len(counted)} options that count, but the form has {len(numbers)} scores"
        raise Problem(f"{found}. Give this item `scores` of its own.", "options")
    return None


def read_items(path: Path, form: Mapping[str, Any]) -> list[FormItem]:
    how = Reading(used=lambda column: column not in _REMARKS)
    sheet = read_sheet(path, lambda names: {"name", "question"} <= names, "the columns name and question", how)
    for note in sheet.notes:
        logging.getLogger("yoked").warning("%s", note)
    allowed = FormItem.model_fields.keys() - {"labels"}
    for column in sheet.columns:
        if column not in allowed and column not in _REMARKS:
            raise InputError(f"{path}: {no_such('column of a form', column, allowed)}")
    codes = _codes_for_empty(sheet)
    spellings: dict[str, str] = {}
    items = []
    for number, cells in sheet.rows:
        try:
            keys = {
                column: _cell(sheet, column, cell)
                for column, cell in cells.items()
                if cell and column in allowed and (cell not in codes or column in ("name", "question", "scale"))
            }
            items.append(FormItem.model_validate(_completed(keys, form, spellings)))
        except ValidationError as error:
            raise InputError(first_problem(error).at(f"{path}, row {number}")) from None
        except Problem as problem:
            raise InputError(problem.at(f"{path}, row {number}")) from None
    return items


def _codes_for_empty(sheet: Sheet) -> set[str]:
    """R writes NA into empty cells. The numbers and switches show whether this file does so."""
    typed = [column for column in sheet.columns if column in (*_NUMBERS, *_SWITCHES)]
    codes = {row[column] for _, row in sheet.rows for column in typed if is_missing(row[column])} - {""}
    scales = {row.get("scale", "") for _, row in sheet.rows}
    if "" not in scales and (doubtful := codes & scales):
        raise InputError(
            f"{sheet.path}: {quote(min(doubtful))} stands for an empty cell in this file, but under `scale` it may be "
            'a name, as for negative affect. Save the table with its empty cells empty, in R with `na = ""`.'
        )
    return codes


def _cell(sheet: Sheet, column: str, cell: str) -> Any:
    entries = [entry.strip() for entry in cell.split("|")]
    match column:
        case "options" | "exclusive":
            return entries
        case "scores":
            return [None if is_missing(entry) or entry == "-" else _number(sheet, entry) for entry in entries]
        case _ if column in _NUMBERS:
            return _number(sheet, cell)
        case _ if column in _SWITCHES:
            truth = cell.casefold() in _MARKS or read_truth(cell)
            return cell if truth is None else truth
        case "type" | "ask":
            return cell.casefold()
        case "eligible":
            return _answers(sheet, cell)
        case "when":
            if not (match := re.fullmatch(r"([\w-]+) *[:=]+(.+)", cell)):
                raise Problem(f"found {quote(cell)}; expected an item and its answers, as in `smokes: yes`", "when")
            return {match[1]: _answers(sheet, match[2].strip())}
    return cell


def _number(sheet: Sheet, cell: str) -> float | str:
    number = sheet.number(cell)
    return cell if number is None else number


def _answers(sheet: Sheet, cell: str) -> Any:
    if match := re.fullmatch(r"([\d+\-−,.]*?) *\.\. *([\d+\-−,.]*)", cell):
        return {key: _number(sheet, end) for key, end in zip(("min", "max"), match.groups(), strict=True) if end}
    return [entry.strip() for entry in cell.split("|")]
