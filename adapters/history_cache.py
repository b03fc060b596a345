"""Keeping what was made of a history, so that a request costs work only for what is new in it."""

from collections.abc import Callable
from typing import Generic, TypeVar

Item = TypeVar("Item")
Made = TypeVar("Made")
_HISTORIES_KEPT = 4
"""Steps that hide different parts of the history each have one of their own."""


class HistoryCache(Generic[Item, Made]):
    """`extend(made, items)` gives what is made of a history that has grown by `items`, and leaves `made` as it is."""

    def __init__(self, extend: Callable[[Made, list[Item]], Made], empty: Made) -> None:
        self._extend, self._empty = extend, empty
        self._known: list[tuple[list[Item], Made]] = []

    def made_of(self, history: list[Item]) -> Made:
        start: list[Item] = []
        made = self._empty
        for items, result in self._known:
            if len(items) > len(start) and history[: len(items)] == items:  # quick, as they are the very same objects
                start, made = items, result
        if len(history) > len(start):
            made = self._extend(made, history[len(start) :])
            others = [entry for entry in self._known if entry[0] is not start]
            self._known = [(history, made), *others][:_HISTORIES_KEPT]
        return made
