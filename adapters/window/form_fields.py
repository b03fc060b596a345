"""What a person has entered for one item of a form's page, and how keys change it."""

from abc import ABC, abstractmethod

from yoked.adapters.controls import Group, Option, text_complaint
from yoked.adapters.window.fields import NumberField, edited
from yoked.adapters.window.page import Page
from yoked.adapters.window.view import Press
from yoked.core.columns import number_text
from yoked.engine.screens import Answer, Enter, Given, PageItem, Rate, Write


class Field(ABC):
    def __init__(self, page: Page, group: Group, item: PageItem) -> None:
        self._words, self.item, self.options = page.words, item, group.options
        self.complaint = ""
        self.changed_at: float | None = None

    @property
    @abstractmethod
    def answer(self) -> Given | None: ...

    @property
    def fault(self) -> str:
        """Of what is entered. That nothing is, is no fault here."""
        return ""

    @abstractmethod
    def type(self, press: Press) -> bool:
        """Take a key, and say whether the item is done with."""


class Picked(Field):
    """One option, or several ticks."""

    def __init__(self, page: Page, group: Group, item: PageItem) -> None:
        super().__init__(page, group, item)
        earlier = item.answer if isinstance(item.answer, tuple) else (item.answer,)
        self.picked: list[Answer] = [option.value for option in self.options if option.value in earlier]
        self.cursor: int | None = None
        """The option that the arrows have reached."""

    @property
    def answer(self) -> Given | None:
        if self.item.several:
            return tuple(str(option.value) for option in self.options if option.value in self.picked) or None
        return self.picked[0] if self.picked else None

    def pick(self, option: Option) -> None:
        """Once more takes back a tick, or the answer to an optional item."""
        self.cursor = self.options.index(option)
        if option.value in self.picked and (self.item.several or self.item.optional):
            self.picked.remove(option.value)
        else:
            goes_with_others = self.item.several and not option.is_exclusive
            kept = [value for value in self.picked if goes_with_others and value not in self.item.exclusive]
            self.picked = [*kept, option.value]

    def type(self, press: Press) -> bool:
        if press.text in ("left", "right"):
            step = 1 if press.text == "right" else -1
            self.cursor = 0 if self.cursor is None else (self.cursor + step) % len(self.options)
            if not self.item.several:
                self.picked = [self.options[self.cursor].value]
        elif press.repeat:
            return False
        elif press.text == " " and self.item.several:
            self.pick(self.options[self.cursor or 0])
        elif option := next((option for option in self.options if option.key and option.key == press.text), None):
            self.pick(option)
            return not self.item.several
        return False


class Numbered(Field):
    """A number that is typed or, on a bar, also pointed at."""

    def __init__(self, page: Page, group: Group, item: PageItem) -> None:
        super().__init__(page, group, item)
        assert isinstance(item.asks, Rate | Enter)
        self.entry = NumberField(page, item.asks, (0, 0, 0, 0))
        if isinstance(item.answer, float):
            self.entry.text, self.entry.typing = number_text(item.answer), not isinstance(item.asks, Rate)

    @property
    def answer(self) -> Given | None:
        return self.entry.value

    @property
    def fault(self) -> str:
        return self.entry.fault if self.entry.text.strip() else ""

    def type(self, press: Press) -> bool:
        self.entry.edit(press)
        return False


class Written(Field):
    def __init__(self, page: Page, group: Group, item: PageItem) -> None:
        super().__init__(page, group, item)
        assert isinstance(item.asks, Write)
        self.question, self.text = item.asks, str(item.answer or "")

    @property
    def answer(self) -> Given | None:
        return self.text.strip() if self.question.accepts(self.text.strip()) else None

    @property
    def fault(self) -> str:
        is_too_long = self.answer is None and self.text.strip()
        return text_complaint(self.question, self.text, self._words) if is_too_long else ""

    def type(self, press: Press) -> bool:
        self.text = edited(self.text, press)
        return False


def field_for(page: Page, group: Group, item: PageItem) -> Field:
    kind = Picked if group.options else Written if group.look == "text" else Numbered
    return kind(page, group, item)
