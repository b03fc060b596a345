"""What the two tables of an import share: their further columns, required cells and ratings."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from yoked.analysis.data.table_files import OWN_NAMES
from yoked.analysis.wording import counted, quoted
from yoked.core.arguments import argument
from yoked.core.columns import Column, ColumnType, Value, number_text
from yoked.core.errors import InputError, no_such, quote
from yoked.exchange.cells import Reader
from yoked.exchange.folders import Names
from yoked.exchange.maps import Kept, Rating, Source, describe
from yoked.tables.cells import column_name

T = TypeVar("T")


@dataclass
class Draft:
    """A table by column. A column without cells is empty."""

    columns: list[Column]
    cells: dict[str, Sequence[Value]] = field(default_factory=dict)

    def keep(self, kept: Kept, kind: ColumnType, values: Sequence[Value], notes: list[str]) -> None:
        wanted = kept.name or column_name(kept.names[0])
        taken = [*OWN_NAMES, *(column.name for column in self.columns)]
        name = Names("_", taken).claim(f"source_{wanted}" if wanted.casefold() in taken else wanted)
        if name != wanted:
            notes.append(f"The column {quote(wanted)} is kept as {quote(name)}, since its name has another use.")
        self.add(Column(name, kind, kept.help or f"From the source: {describe(kept)}."), values)

    def add(self, column: Column, values: Sequence[Value]) -> None:
        self.columns.append(column)
        self.cells[column.name] = values


def required(reader: Reader, source: Source, values: Sequence[T | None], what: str) -> list[T]:
    if None in values:
        raise InputError(
            f"{reader.place(source, values.index(None))}: the cell is empty; every trial needs {what}. "
            "Fill it, or leave the row out (in a map, with `rows`)."
        )
    return [value for value in values if value is not None]


def among(reader: Reader, source: Source, values: Sequence[str | None], what: str, allowed: Sequence[str]) -> None:
    for value in dict.fromkeys(values):
        if value is not None and value not in allowed:
            raise InputError(f"{reader.place(source, values.index(value))}: {no_such(what, value, allowed)}")


def _as_seen(name: str) -> str:
    """The same for names that look the same: Unicode has two ways to store an accent, and many spaces."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def folded(name: str) -> str:
    """The same for names that look the same but for their letter case, or the width of their letters."""
    return _as_seen(unicodedata.normalize("NFKC", name)).casefold()


def one_spelling(names: Sequence[str | None], source: Source, notes: list[str]) -> list[str | None]:
    """Names that look the same are one. Two letter cases are one only if the map says so."""
    spellings: dict[str, list[str]] = {}
    for name in filter(None, dict.fromkeys(names)):
        spellings.setdefault(folded(name), []).append(name)
    chosen: dict[str | None, str] = {}
    joined, apart = list[str](), list[str]()
    for alike in (alike for alike in spellings.values() if len(alike) > 1):
        firsts: dict[str, str] = {}
        for name in alike:
            chosen[name] = firsts.setdefault("" if source.ignore_case else _as_seen(name), name)
        joined += dict.fromkeys(chosen[name] for name in alike if chosen[name] != name)
        apart += firsts.values() if len(firsts) > 1 else ()
    if joined:
        how = "letter case, spaces or Unicode form" if source.ignore_case else "spaces or Unicode form"
        notes.append(f"In {describe(source)}, the spellings of {quoted(joined)} differ only in {how}, and are one.")
    if apart:
        notes.append(
            f"In {describe(source)}, {quoted(apart)} differ only in letter case or width, "
            "and were kept apart. To join them, "
            f"use {argument('ignore_case')}."
        )
    return [chosen.get(name, name) for name in names] if joined else list(names)


def rescaled(
    rating: Rating,
    values: Sequence[float | None],
    tasks: Sequence[Value],
    place: Callable[[int], str],
    notes: list[str],
) -> tuple[list[float | None], list[float | None]]:
    """Ratings from 0 to 1, and as probabilities. `place` says where in the source the value at an index stands."""
    known = list(map(str, dict.fromkeys(tasks)))
    if unknown := [name for name in rating.task_scales if name not in known]:
        raise InputError(f"The `task_scales` of {describe(rating)}: {no_such('task', unknown[0], known)}")
    pairs = list(zip(tasks, values, strict=True))
    units: dict[tuple[Value, float | None], float] = {}
    shares: dict[tuple[Value, float | None], float | None] = {}
    between = 0
    for (task, value), count in Counter(pairs).items():
        if value is None:
            continue
        scale = rating.scale_of(task)
        if not scale.min <= value <= scale.max:
            raise InputError(
                f"{place(pairs.index((task, value)))}: found {quote(value)}; the scale runs "
                f"from {number_text(scale.min)} to {number_text(scale.max)}. Widen it, or declare a `missing` code."
            )
        units[task, value], shares[task, value] = scale.unit(value), scale.as_probability(value)
        between += count * (scale.point(value) is None)
    if between:
        notes.append(f"Kept as given: {counted(between, 'rating')} in {describe(rating)} between the scale's points.")
    return list(map(units.get, pairs)), list(map(shares.get, pairs))


def _spelled_as(values: Sequence[Value], reader: Reader, source: Source, notes: list[str]) -> list[str]:
    """A column of a further file. A name that fits only one of the trials' `values`, but for its case, is that one."""
    names, ours = required(reader, source, reader.names(source), "this to be joined on"), set(map(str, values))
    unmatched = defaultdict(list)
    for name in ours.difference(names):
        unmatched[folded(name)].append(name)
    chosen = {name: alike[0] for name in set(names) - ours if len(alike := unmatched[folded(name)]) == 1}
    if chosen:
        notes.append(f"In the second file, {quoted(sorted(chosen))} was joined whatever its letter case.")
    return [chosen.get(name, name) for name in names]


def rows_by_key(
    table: Draft, keys: Mapping[str, Source], reader: Reader, notes: list[str], mend: str
) -> dict[tuple[str, ...], int]:
    """The rows of a further file, by their values of these columns of `table`. `mend` is for two that are alike."""
    columns = [_spelled_as(table.cells[name], reader, source, notes) for name, source in keys.items()]
    index: dict[tuple[str, ...], int] = {}
    for row, key in enumerate(zip(*columns, strict=True)):
        if index.setdefault(key, row) != row:
            twin = reader.place(None, index[key])
            raise InputError(f"{reader.place(None, row)}: {quoted(key)} is also in {twin}. {mend}")
    return index
