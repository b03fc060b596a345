"""A participant's own results so far, and the placeholders by which a text can quote them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from statistics import median

from yoked.core.columns import Value, number_text

_OF_ACCURACY = ("accuracy", "accuracies", "weak_tasks")
OF_A_TRIAL = ("response", "confidence", "points")
PLACEHOLDERS = ("task", "cue", *OF_A_TRIAL, "points_total", *_OF_ACCURACY)
"""Besides `accuracy.TASK`."""
UNKNOWN = "?"


class NotKnownYet(Exception):
    """What comes next depends on replies that a fork of the engine has not had."""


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

    def fork(self) -> "Tally":
        return _ForkedTally(self)

    def require(self, placeholders: Collection[str]) -> None:
        """Raise `NotKnownYet` if one of these cannot be filled in."""

    def add_block(self, trials: Iterable[dict[str, Value]]) -> None:
        for row in trials:
            correct = False if row.get("status") == "timeout" else row.get("correct")
            if isinstance(correct, bool) and not row["practice"] and not row["catch"]:
                for task in (str(row["task"]), None):
                    self._trials[task] += 1
                    self._correct[task] += correct

    def accuracy(self, task: str | None) -> float | None:
        """Of one task or, without one, of all."""
        self.require(["accuracy"])
        return self._share(task)

    def _share(self, task: str | None) -> float | None:
        return self._correct[task] / self._trials[task] if self._trials[task] else None

    def placeholders(self, task: str | None, tasks: Sequence[str]) -> dict[str, str]:
        def percent(name: str | None) -> str:
            return UNKNOWN if (share := self._share(name)) is None else f"{share:.0%}"

        known = {name: share for name in tasks if (share := self._share(name)) is not None}
        middle = median(known.values()) if known else 0
        return {
            "points_total": as_text(self.points),
            "accuracy": percent(task),
            **{f"accuracy.{name}": percent(name) for name in tasks},
            "accuracies": ", ".join(f"{name} {percent(name)}" for name in known) or UNKNOWN,
            "weak_tasks": ", ".join(name for name, share in known.items() if share < middle) or "-",
        }


class _ForkedTally(Tally):
    """It misses the points of the trials that are played elsewhere, and their accuracy once a block has ended."""

    def __init__(self, origin: Tally) -> None:
        super().__init__()
        self._trials, self._correct = origin._trials.copy(), origin._correct.copy()
        self._is_stale: bool = isinstance(origin, _ForkedTally) and origin._is_stale

    def require(self, placeholders: Collection[str]) -> None:
        of_accuracy = any(name.partition(".")[0] in _OF_ACCURACY for name in placeholders)
        if "points_total" in placeholders or (of_accuracy and self._is_stale):
            raise NotKnownYet

    def add_block(self, trials: Iterable[dict[str, Value]]) -> None:
        self._is_stale = True
