"""A form: consent, demographics, a questionnaire, attention checks or a debriefing."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from yoked.core.columns import Column
from yoked.core.errors import InputError, Problem, at_key, no_such
from yoked.core.registry import is_recorded
from yoked.core.spec import Name
from yoked.engine.steps.base import BlockState, BlockStep, Play, Row
from yoked.engine.steps.form_filling import Filling, Total
from yoked.engine.steps.form_item import Asked, FormItem
from yoked.engine.steps.form_source import read_items, written_out
from yoked.engine.steps.response import MAX_OPTIONS
from yoked.stimuli.image_files import locate

MAX_ITEMS = 1000
FORM_COLUMNS = (
    Column("form", "text", "The form's name."),
    Column("item", "text", "The item's name or, in the row of a total, the scale's."),
    Column("type", "text", "choice, ticks, rating, number, text, consent or total."),
    Column("scale", "text", "The scale that the item counts towards."),
    Column("response", "text", "The answer as given, with a vertical bar between ticks."),
    Column("score", "float", "The item's score, reversed if it is to be, or the scale's total."),
    Column("passed", "bool", "Whether an attention check got the expected answer."),
    Column(
        "status",
        "text",
        "As in trials.csv, or `blank` if an optional item was left so, `skipped` if it was not asked, and `unanswered` "
        "if the person left first. A total that cannot be given is `invalid`.",
    ),
    Column("rt_ms", "float", "As in trials.csv. For a person, from the page's onset to the item's last change."),
    Column("read_as", "text", "As in trials.csv."),
    Column("cost_usd", "float", "What the question cost."),
    Column("thinking_tokens", "int", "As in trials.csv."),
)
FAILED_CHECKS = "failed_checks"
"""The column in which an analysis counts them."""


class Form(BlockStep):
    """Questions about the participant. The answers and each scale's total go into forms.csv."""

    kind = "form"

    items: tuple[FormItem, ...] = Field(min_length=1, max_length=MAX_ITEMS)
    """In order. With a `file`, Yoked fills them in, so that a session holds its own copy."""
    file: Name | None = None
    """A table with one item a row, named from the protocol's folder."""
    options: tuple[Name, ...] = Field((), max_length=MAX_OPTIONS)
    """The options of each item that needs them and gives none."""
    scores: tuple[float | None, ...] = Field((), max_length=MAX_OPTIONS)
    """The scores of each choice that gives none."""
    total: Total = "sum"
    """How a scale's scores are put together. A `sum` needs a score for each item. A `mean` leaves out those with none,
    up to half of them, and `prorated` is that mean times the number of items."""
    ask: Asked = "everyone"
    """With `people`, a model is spared each item that does not say otherwise."""
    per_page: int = Field(15, ge=1, le=100)
    """The most questions on a person's page."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        if not isinstance(data, dict) or is_recorded():
            return data
        if isinstance(items := data.get("items"), list | tuple):
            return {**data, "items": written_out(items, data)}
        if not isinstance(file := data.get("file"), str):
            return data
        try:
            return {**data, "items": read_items(locate(folder, file), data)}
        except InputError as error:
            raise Problem(str(error), "file") from error

    @model_validator(mode="after")
    def _conditions_can_hold(self) -> Self:
        earlier: dict[str, FormItem] = {}
        for index, item in enumerate(self.items):
            for name, answers in item.when.items():
                with at_key("items", index, "when", name):
                    if name not in earlier:
                        raise Problem(no_such("earlier item in this form", name, earlier))
                    earlier[name].check_answers(answers)
            if item.name and item.type != "info":
                earlier[item.name] = item
        return self

    def names(self) -> list[str]:
        """Of its items and its scales."""
        scales = dict.fromkeys(item.scale for item in self.items)
        return [name for name in (*(item.name for item in self.items), *scales) if name]

    @property
    def asks_consent(self) -> bool:
        return any(item.type == "consent" for item in self.items)

    def play(self, block: BlockState) -> Play:
        """What follows the last question comes once the form is sent, so that a debriefing can change no answer."""
        end = max((index + 1 for index, item in enumerate(self.items) if item.type != "info"), default=0)
        filling = Filling(self.label, self.items, self.total, block)
        if block.rules.is_for_person:
            yield from filling.page_by_page(self.items[:end], self.per_page)
        else:
            yield from filling.item_by_item(self.items[:end])
        if not (block.declined or block.screened_out):
            yield from filling.item_by_item(self.items[end:])
            filling.write()


def is_failed_check(row: Row) -> bool:
    """For a row of forms.csv. A stored one may say that it passed with no answer."""
    return row.get("passed") is not None and not (row["passed"] and row["status"] == "ok")
