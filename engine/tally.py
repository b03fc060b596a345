"""A participant's own results so far, and the fields by which a text can quote them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean, median

from yoked.stimuli.columns import Value, number_text

FIELDS = ("task", "cue", "response", "confidence", "points", "points_total", "accuracy", "accuracies", "weak_tasks")
"""Besides `accuracy.TASK`."""
UNKNOWN = "?"


def as_text(value: Value) -> str:
    return UNKNOWN if value is None else value if isinstance(value, str) else number_text(round(value, 9))


class Tally:
    """Accuracy counts only blocks that have ended, without practice and catch trials. A timeout is an error."""

    def __init__(self) -> None:
        self.points = 0.0
        self._outcomes: dict[str, list[bool]] = defaultdict(list)

    def add_block(self, trials: Iterable[dict[str, Value]]) -> None:
        for row in trials:
            correct = False if row.get("status") == "timeout" else row.get("correct")
            if isinstance(correct, bool) and not row["practice"] and not row["catch"]:
                self._outcomes[str(row["task"])].append(correct)

    def accuracy(self, task: str | None) -> float | None:
        """Of one task or, without one, of all."""
        outcomes = [right for name, own in self._outcomes.items() if task in (None, name) for right in own]
        return fmean(outcomes) if outcomes else None

    def fields(self, task: str | None, tasks: Sequence[str]) -> dict[str, str]:
        def percent(name: str | None) -> str:
            return UNKNOWN if (share := self.accuracy(name)) is None else f"{share:.0%}"

        known = {name: fmean(self._outcomes[name]) for name in tasks if name in self._outcomes}
        return {
            "points_total": as_text(self.points),
            "accuracy": percent(task),
            **{f"accuracy.{name}": percent(name) for name in tasks},
            "accuracies": ", ".join(f"{name} {percent(name)}" for name in known) or UNKNOWN,
            "weak_tasks": ", ".join(name for name, share in known.items() if share < median(known.values())) or "-",
        }
