"""Which entries of a simulated observer's `when` hold for a question."""

from collections.abc import Iterable, Mapping

from yoked.core.columns import Value, number_text
from yoked.engine.turn import Truth

AFTER_ERROR = "after_error"


def _word(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return number_text(value) if isinstance(value, float) else str(value)


class Cases:
    def __init__(self, names: Iterable[str]) -> None:
        self._parts = {
            name: {"=".join(map(str.strip, part.split("="))) for part in name.split(" and ")} for name in names
        }
        self._row: Mapping[str, Value] = {}
        self._row_before: Mapping[str, Value] = {}

    def holding(self, truth: Truth) -> tuple[str, ...]:
        """It must be given the questions in their order, since it remembers the trial before."""
        if truth.row and truth.row.get("trial") != self._row.get("trial"):
            self._row_before, self._row = self._row, truth.row
        words = set(map(_word, (truth.task, truth.step, truth.row.get("block_name"), *truth.factors.values())))
        words |= {f"{column}={_word(value)}" for column, value in truth.row.items()}
        if self._row_before.get("block") == truth.row.get("block"):
            words |= {f"previous_{column}={_word(value)}" for column, value in self._row_before.items()}
        if "previous_correct=false" in words:
            words.add(AFTER_ERROR)
        return tuple(name for name, parts in self._parts.items() if name in words or parts <= words)
