"""How well each cue alone, and one array alone, predicts a set's answers."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from yoked.core.columns import Column, Value

_Z = 1.959964
ALL = "all"
_CUE = "{cue} {auc:.2f} ({ci_low:.2f} to {ci_high:.2f})"
COLUMNS = (
    Column("condition", "text", "The set's condition, or `all`."),
    Column("level", "text", "The ratio, pair or level, or `all`."),
    Column("cue", "text", "The measured property."),
    Column("seen", "text", "`both`: the first array's value against the second's. `one`: the first array's alone."),
    Column("images", "int", "How many the row rests on."),
    Column("auc", "float", "0.5 is chance. Above it a larger value marks the answer, and below it a smaller one."),
    Column("ci_low", "float", "The lower end of its 95% interval."),
    Column("ci_high", "float", "The upper end."),
    Column("predicts", "bool", "Whether the interval leaves out 0.5."),
)


@dataclass(frozen=True)
class Auc:
    auc: float
    ci_low: float
    ci_high: float


def auc(positives: NDArray[np.float64], negatives: NDArray[np.float64]) -> Auc | None:
    """P(positive > negative), with ties as a half, and its 95% score interval (Newcombe 2006, method 5).

    The variance at θ is θ(1 − θ)(1 + k(1 − θ)/(2 − θ) + kθ/(1 + θ)) / mn, with k = (m + n)/2 − 1.
    Unlike a Wald interval, it has a width when the separation is perfect.
    """
    m, n = len(positives), len(negatives)
    if not m or not n:
        return None
    ranked = np.sort(negatives)
    if ranked[0] == ranked[-1] == positives.min() == positives.max():
        return Auc(0.5, 0.5, 0.5)
    found = float(
        (np.searchsorted(ranked, positives) + np.searchsorted(ranked, positives, "right")).sum() / (2 * m * n)
    )
    k = (m + n) / 2 - 1

    def bound(outer: float) -> float:
        inner = found
        for _ in range(50):
            t = (inner + outer) / 2
            variance = t * (1 - t) * (1 + k * (1 - t) / (2 - t) + k * t / (1 + t)) / (m * n)
            inner, outer = (t, outer) if abs(t - found) <= _Z * math.sqrt(variance) else (inner, t)
        return inner

    return Auc(found, bound(0), bound(1))


class Audit:
    """Takes in a set's rows one by one. A cue is a property that is measured for both options."""

    def __init__(self) -> None:
        self._cues: dict[str, list[str]] = {}
        self._values: dict[str, dict[str, array[float]]] = defaultdict(dict)

    def add(
        self, condition: str, level: str, options: Sequence[str], correct: str | None, properties: Mapping[str, Value]
    ) -> None:
        if len(options) != 2 or correct is None:
            return
        if condition not in self._cues:
            names = (name.removesuffix(f"_{options[0]}") for name in properties if name.endswith(f"_{options[0]}"))
            self._cues[condition] = [n for n in names if isinstance(properties.get(f"{n}_{options[1]}"), int | float)]
        values = self._values[condition].setdefault(level, array("d"))
        values.append(correct == options[0])
        values.extend(float(properties[f"{cue}_{option}"] or 0) for cue in self._cues[condition] for option in options)

    def rows(self) -> Iterator[dict[str, Value]]:
        together: dict[str, list[NDArray[np.float64]]] = defaultdict(list)
        for condition, levels in self._values.items():
            cues = self._cues[condition]
            tables = {level: [np.frombuffer(values).reshape(-1, 1 + 2 * len(cues))] for level, values in levels.items()}
            yield from _by_level(condition, cues, tables)
            for level, own in tables.items():
                together[level] += own
        if len(self._cues) > 1 and all(own == cues for own in self._cues.values()):
            yield from _by_level(ALL, cues, together)


def _by_level(
    condition: str, cues: Sequence[str], tables: Mapping[str, Sequence[NDArray[np.float64]]]
) -> Iterator[dict[str, Value]]:
    every = [table for of_level in tables.values() for table in of_level]
    for level, own in {**tables, ALL: every}.items():
        yield from _rows(condition, level, cues, own)


def _rows(
    condition: str, level: str, cues: Sequence[str], tables: Sequence[NDArray[np.float64]]
) -> Iterator[dict[str, Value]]:
    """Each table has a row an image: whether the first option is correct, then each cue's two values."""
    is_first = np.concatenate([table[:, 0] for table in tables]) == 1
    for index, cue in enumerate(cues):
        first, second = (np.concatenate([table[:, 2 * index + side] for table in tables]) for side in (1, 2))
        contrast = (first - second) / np.maximum(abs(first) + abs(second), 1e-300)
        for seen, values in (("both", contrast), ("one", first)):
            row: dict[str, Value] = {"condition": condition, "level": level, "cue": cue, "seen": seen}
            row["images"] = len(values)
            if found := auc(values[is_first], values[~is_first]):
                row |= {name: round(value, 4) for name, value in vars(found).items()}
                row["predicts"] = not found.ci_low <= 0.5 <= found.ci_high
            yield row


def in_words(rows: Sequence[Mapping[str, Value]]) -> str:
    """For each condition, and for all together, the cues that predict the answer."""
    if not rows:
        return "This kind has no cue that is measured for both options, so there is no audit."
    lines = ["AUC with its 95% interval. 0.5 is chance; at 1 or 0 the cue gives the answer away."]
    conditions = list(dict.fromkeys(row["condition"] for row in rows))
    for condition in conditions:
        title = "all conditions together" if condition == ALL and len(conditions) > 1 else condition
        own = [row for row in rows if row["condition"] == condition and "auc" in row]
        overall = [row for row in own if row["level"] == ALL]
        if not overall:
            lines.append(f"{title}: too few images to tell")
            continue
        predicting, at_chance = [], []
        for row in (row for row in overall if row["seen"] == "both" and row["cue"] != "n"):
            same = (one for one in own if (one["cue"], one["seen"]) == (row["cue"], "both") and one is not row)
            levels = [one for one in same if one["predicts"]]
            # Opposite effects at different levels cancel, so the figure over all levels would hide them.
            if levels and (not row["predicts"] or len({float(one["auc"] or 0) > 0.5 for one in (row, *levels)}) > 1):
                predicting += [{**one, "cue": f"{one['cue']} at {one['level']}"} for one in levels]
            elif row["predicts"]:
                predicting.append(dict(row))
            else:
                at_chance.append(row)
        alone = [row for row in overall if row["seen"] == "one" and row["predicts"]]
        lines.append(f"{title}:")
        for label, found in (
            ("predict the answer", predicting),
            ("at chance", at_chance),
            ("from one array alone", alone),
        ):
            lines.append(f"  {label}: {', '.join(_CUE.format(**row) for row in found) or 'none'}")
    return "\n".join(lines)
