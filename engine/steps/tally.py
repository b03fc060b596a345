"""A participant's own results so far, and the placeholders by which a text can quote them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median

from yoked.core.columns import Value, number_text

PLACEHOLDERS = (
    *("task", "cue", "response", "confidence", "points", "points_total"),
    *("accuracy", "accuracies", "weak_tasks"),
)
"""Besides `accuracy.TASK`."""
UNKNOWN = "?"


def as_text(value: Value) -> str:
    if value is None:
        return UNKNOWN
    return value if isinstance(value, str) else number_text(round(value, 9))


class Tally:
    """Accuracy counts only blocks that have ended, without practice and catch trials. A timeout is an error."""

    def __init__(self) -> None:
        self.points = 0.0
        self._trials: Counter[str | None] = Counter()
        self._correct: Counter[str | None] = Counter()

    def add_block(self, trials: Iterable[dict[str, Value]]) -> None:
        for row in trials:
            correct = False if row.get("status") == "timeout" else row.get("correct")
            if isinstance(correct, bool) and not row["practice"] and not row["catch"]:
                for task in (str(row["task"]), None):
                    self._trials[task] += 1
                    self._correct[task] += correct

    def accuracy(self, task: str | None) -> float | None:
        """Of one task or, without one, of all."""
        return self._correct[task] / self._trials[task] if self._trials[task] else None

    def placeholders(self, task: str | None, tasks: Sequence[str]) -> dict[str, str]:
        def percent(name: str | None) -> str:
            return UNKNOWN if (share := self.accuracy(name)) is None else f"{share:.0%}"

        known = {name: share for name in tasks if (share := self.accuracy(name)) is not None}
        middle = median(known.values()) if known else 0
        return {
            "points_total": as_text(self.points),
            "accuracy": percent(task),
            **{f"accuracy.{name}": percent(name) for name in tasks},
            "accuracies": ", ".join(f"{name} {percent(name)}" for name in known) or UNKNOWN,
            "weak_tasks": ", ".join(name for name, share in known.items() if share < middle) or "-",
        }
