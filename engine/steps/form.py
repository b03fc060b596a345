"""A form: consent, demographics, a questionnaire, attention checks or a debriefing."""

import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from yoked.core.columns import Column, number_text
from yoked.core.errors import InputError, Problem, no_repeats, no_such
from yoked.core.sheets import Sheet, read_number, read_sheet
from yoked.core.spec import ColumnName, Name, Spec, Text, first_problem
from yoked.engine.keys import letter_keys
from yoked.engine.replies import Reply
from yoked.engine.scales import Scale
from yoked.engine.screens import Answer, Choose, Enter, Rate, Screen, Show, Write
from yoked.engine.steps.base import BlockState, BlockStep, Play, Row
from yoked.engine.steps.response import MAX_OPTIONS, Bound
from yoked.stimuli.image_files import locate

MAX_ITEMS = 1000
FORM_COLUMNS = (
    Column("form", "text", "The form's name."),
    Column("item", "text", "The item's name or, in the row of a total, the scale's."),
    Column("type", "text", "choice, rating, number, text, consent or total."),
    Column("scale", "text", "The scale that the item counts towards."),
    Column("response", "text", "The answer as given."),
    Column("score", "float", "The item's score, reversed if it is to be, or the scale's total."),
    Column("passed", "bool", "Whether an attention check got the expected answer."),
    Column("status", "text", "As in trials.csv. A total is `invalid` if one of its items has no score."),
    Column("rt_ms", "float", "As in trials.csv."),
    Column("read_as", "text", "As in trials.csv."),
    Column("cost_usd", "float", "What the question cost."),
)
FAILED_CHECKS = "failed_checks"
"""The column in which an analysis counts them."""
_LISTS = ("options", "scores")
_NUMBERS = ("min", "max", "step")


class FormItem(Spec):
    """One screen of a form. In a table these are the columns, and | stands between the entries of a list."""

    question: Text = Field(min_length=1)
    """The words, which every participant gets unchanged."""
    name: ColumnName | None = None
    """Names the answer in forms.csv and in the analysis. Only an `info` needs none."""
    type: Literal["choice", "rating", "number", "text", "consent", "info"] = "choice"
    """A `consent` has two options, of which the first agrees. An `info` is only read."""
    options: tuple[Name, ...] = Field((), max_length=MAX_OPTIONS)
    """By default the form's."""
    scores: tuple[float, ...] = Field((), max_length=MAX_OPTIONS)
    """One for each option. By default the form's, or 1, 2, 3 and so on."""
    min: Bound = 0
    """The lowest answer to a `rating` or a `number`, which is also its score."""
    max: Bound | None = None
    """The highest."""
    step: float = Field(1, ge=1e-4)
    """The distance between such answers."""
    labels: dict[float, Name] = Field(default_factory=dict, max_length=21)
    """Words for some points of a `rating`."""
    scale: ColumnName | None = None
    """The total that its score goes into."""
    reverse: bool = False
    """Turns its score round, so that the lowest becomes the highest."""
    expect: Name | None = None
    """Makes it an attention check, which this answer passes."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.name is None and self.type != "info":
            raise Problem("this key is required for an item that asks something", "name")
        if self.type in ("choice", "consent"):
            self._check_options()
        elif self.options:
            raise Problem(f"an item of type {self.type} has no options", "options")
        if self.type in ("rating", "number") and (self.max is None or self.max < self.min + self.step):
            raise Problem(f"an item of type {self.type} needs a `max` above its `min`", "max")
        if self.type == "rating":
            try:
                self.screen()
            except ValidationError as error:
                raise first_problem(error) from None
        if (self.scale or self.reverse) and self.type not in ("choice", "rating", "number"):
            raise Problem(f"an item of type {self.type} has no score", "scale" if self.scale else "reverse")
        if self.expect is not None and self.expected is None:
            raise Problem(no_such("answer", self.expect, self.options), "expect")
        return self

    def _check_options(self) -> None:
        no_repeats(map(str.casefold, self.options), "options")
        if len(self.options) < 2 or (self.type == "consent" and len(self.options) > 2):
            allowed = "two, of which the first agrees" if self.type == "consent" else "two or more, here or in the form"
            raise Problem(f"found {len(self.options)} option(s); allowed are {allowed}", "options")
        if len(self.scores) not in (0, len(self.options)):
            raise Problem(f"found {len(self.scores)} scores for {len(self.options)} options", "scores")

    @property
    def expected(self) -> Answer | None:
        """The answer that passes an attention check, or that gives consent."""
        if self.type == "consent":
            return self.options[0]
        if self.expect is None or isinstance(screen := self.screen(), Show):
            return None
        answer = read_number(self.expect) if self.type in ("rating", "number") else self.expect
        return answer if answer is not None and screen.accepts(answer) else None

    def screen(self) -> Screen:
        match self.type:
            case "info":
                return Show((self.question,))
            case "text":
                return Write(question=self.question)
            case "number":
                return Enter(question=self.question, min=self.min, max=self.max or 0, step=self.step)
            case "rating":
                return Rate(self.question, Scale(min=self.min, max=self.max or 0, step=self.step, labels=self.labels))
        count = len(self.options)
        keys = tuple(str(place + 1) for place in range(count)) if count <= 9 else letter_keys(count)
        return Choose(self.question, self.options, keys=keys, outline_ms=200)

    def score(self, answer: Answer) -> float | None:
        if self.type == "choice":
            scores = self.scores or range(1, len(self.options) + 1)
            score, ends = scores[self.options.index(str(answer))], min(scores) + max(scores)
        elif isinstance(answer, float):
            score, ends = answer, self.min + (self.max or 0)
        else:
            return None
        return round(float(ends - score if self.reverse else score), 9)

    def row(self, reply: Reply, revision: int) -> Row:
        row: Row = {"item": self.name, "type": self.type, "scale": self.scale, "status": reply.status}
        row |= {"rt_ms": reply.rt_ms, "read_as": reply.read_as, "cost_usd": reply.cost_usd}
        if (answer := reply.value) is not None:
            row["response"] = answer if isinstance(answer, str) else number_text(answer)
            row["score"] = self.score(answer)
        if self.expect is not None:
            is_expected = str(answer).strip().casefold() == str(self.expected).casefold()
            row["passed"] = is_expected and (answer is not None or revision == 1)
        return row


class Form(BlockStep):
    """Questions about the participant, one a screen. The answers and each scale's total go into forms.csv."""

    kind = "form"

    items: tuple[FormItem, ...] = Field(min_length=1, max_length=MAX_ITEMS)
    """The screens, in order. With a `file`, Yoked fills them in, so that a session holds its own copy."""
    file: Name | None = None
    """A table with one item a row, named from the protocol's folder."""
    options: tuple[Name, ...] = Field((), max_length=MAX_OPTIONS)
    """The options of each choice that gives none."""
    scores: tuple[float, ...] = Field((), max_length=MAX_OPTIONS)
    """Their scores."""
    total: Literal["sum", "mean"] = "sum"
    """How a scale's scores are put together. A total is empty unless each of its items has a score."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        if not isinstance(data, dict):
            return data
        shared = {key: data[key] for key in _LISTS if data.get(key)}
        if isinstance(items := data.get("items"), list | tuple):
            return {**data, "items": [_with_shared(item, shared) for item in items]}
        if not isinstance(file := data.get("file"), str):
            return data
        try:
            return {**data, "items": _read(locate(folder, file), shared)}
        except InputError as error:
            raise Problem(str(error), "file") from error

    def names(self) -> list[str]:
        """Of its items and its scales."""
        scales = dict.fromkeys(item.scale for item in self.items)
        return [name for name in (*(item.name for item in self.items), *scales) if name]

    @property
    def asks_consent(self) -> bool:
        return any(item.type == "consent" for item in self.items)

    def play(self, block: BlockState) -> Play:
        rows = []
        for item in self.items:
            expected = item.expected
            block.meanings = {} if expected is None else {expected: True}
            reply = yield item.screen()
            if item.type == "consent" and reply.value != expected:
                block.declined = True
                return
            if item.type != "info":
                rows.append(item.row(reply, block.revision))
        block.forms += ({"form": self.label, **row} for row in (*rows, *self._totals(rows)))

    def _totals(self, rows: list[Row]) -> Iterator[Row]:
        scales = defaultdict(list)
        for row in rows:
            if row["scale"]:
                scales[row["scale"]].append(row.get("score"))
        for name, scores in scales.items():
            known = [score for score in scores if isinstance(score, float)]
            if len(known) < len(scores):
                yield {"item": name, "type": "total", "status": "invalid"}
                continue
            total = math.fsum(known) / (len(known) if self.total == "mean" else 1)
            yield {"item": name, "type": "total", "status": "ok", "score": round(total, 9)}


def is_failed_check(row: Row) -> bool:
    """For a row of forms.csv. A stored one may say that it passed with no answer."""
    return row.get("passed") is not None and not (row["passed"] and row["status"] == "ok")


def _with_shared(item: Any, shared: dict[str, Any]) -> Any:
    if isinstance(item, dict) and item.get("type", "choice") == "choice" and not item.get("options"):
        return {**shared, **{key: value for key, value in item.items() if key not in _LISTS or value}}
    return item


def _read(path: Path, shared: dict[str, Any]) -> list[FormItem]:
    sheet = read_sheet(path, lambda names: {"name", "question"} <= names, "the columns name and question")
    for column in sheet.columns:
        if column not in FormItem.model_fields or column == "labels":
            raise InputError(
                f"{path}: {no_such('column of a form', column, FormItem.model_fields.keys() - {'labels'})}"
            )
    items = []
    for number, cells in sheet.rows:
        keys = {column: _cell(sheet, column, cell) for column, cell in cells.items() if cell}
        try:
            items.append(FormItem.model_validate(_with_shared(keys, shared)))
        except ValidationError as error:
            raise InputError(first_problem(error).at(f"{path}, row {number}")) from None
    return items


def _cell(sheet: Sheet, column: str, cell: str) -> Any:
    if column in _LISTS:
        return [_cell(sheet, "min" if column == "scores" else "", entry.strip()) for entry in cell.split("|")]
    if column in _NUMBERS and (number := sheet.number(cell)) is not None:
        return number
    return cell.casefold() if column == "type" else cell
