"""blocks.csv of an import: summaries of the trials, and what was asked once a block."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import TypeVar

from yoked.analysis.data.table_files import CHOSEN, PREDICTION
from yoked.analysis.wording import counted, quoted
from yoked.core.columns import Value, number_text
from yoked.core.errors import InputError, quote
from yoked.engine.protocol.log_columns import CORE
from yoked.exchange.cells import Reader
from yoked.exchange.filling import Draft, rescaled, rows_by_key
from yoked.exchange.maps import BlockMap, Chosen, Rating, Source, describe

T = TypeVar("T")
_MEANS = {"accuracy": "correct", "mean_level": "level", "mean_confidence_unit": "confidence_unit"}


def _mean(values: Sequence[Value] | None, rows: Sequence[int]) -> float | None:
    numbers = [value for row in rows if isinstance(value := values[row], int | float)] if values else []
    return round(fmean(numbers), 12) if numbers else None


class BlockRows:
    """One row a block and task. `reader` holds the second file's rows if the map names one, or else the trials."""

    def __init__(self, spec: BlockMap, trials: Draft, reader: Reader, notes: list[str]) -> None:
        self._reader, self._notes = reader, notes
        self.table = Draft(list(CORE["blocks"]))
        self._cells = self.table.cells
        groups: dict[tuple[Value, ...], list[int]] = defaultdict(list)
        for index, key in enumerate(zip(*(trials.cells[name] for name in ("session", "block", "task")), strict=True)):
            groups[key].append(index)
        members = list(groups.values())
        self._summarise(trials, members)
        self._rows = self._join(spec) if spec.file else members
        if spec.estimate:
            self._rate(spec.estimate, "estimate")
            self._cells["estimate_status"] = [None if value is None else "ok" for value in self._cells["estimate"]]
        if spec.prediction:
            self.table.columns += PREDICTION
            self._rate(spec.prediction, "prediction")
        if spec.chosen:
            self.table.add(CHOSEN, self._chosen(spec.chosen))
        for kept in spec.keep:
            kind, values = reader.kept(kept)
            self.table.keep(kept, kind, self._each(kept, values, self._rows), notes)

    def _summarise(self, trials: Draft, members: Sequence[Sequence[int]]) -> None:
        """As the engine sums up a block: catch trials stand apart, and a missed one counts as failed."""
        cells, source = self._cells, trials.cells
        for column in CORE["blocks"]:
            if column in CORE["trials"] and column.name in source:
                cells[column.name] = [source[column.name][rows[0]] for rows in members]
        plain = [[row for row in rows if not source["catch"][row]] for rows in members]
        cells["trials"] = list(map(len, plain))
        cells["trials_ok"] = [sum(source["status"][row] == "ok" for row in rows) for rows in plain]
        for name, of in _MEANS.items():
            cells[name] = [_mean(source.get(of), rows) for rows in plain]
        passed = [score is True for score in source["correct"]]
        cells["catch_accuracy"] = [_mean(passed, [row for row in rows if source["catch"][row]]) for rows in members]

    def _join(self, spec: BlockMap) -> list[list[int]]:
        """For each row of blocks.csv, its row in the second file."""
        reader, cells = self._reader, self._cells
        sources = {"participant": spec.participant, "visit": spec.visit, "block_name": spec.block, "task": spec.task}
        keys = {name: source for name, source in sources.items() if source}
        mend = "Under `blocks`, map the `task`, `block` or `visit` that tells the two apart."
        index = rows_by_key(self.table, keys, reader, self._notes, mend)
        rows: list[list[int]] = []
        owners: dict[int, tuple[Value, Value]] = {}
        unanswered = 0
        for own, block in enumerate(zip(cells["session"], cells["block"], strict=True)):
            practice = cells["practice"][own]
            found = None if practice and not spec.block else index.get(tuple(str(cells[name][own]) for name in keys))
            if found is not None and owners.setdefault(found, block) != block:
                raise InputError(
                    f"{reader.place(None, found)}: this row fits several blocks of participant "
                    f"{quote(cells['participant'][own])}. Under `blocks`, map `task`, `block` or `visit` as well."
                )
            rows.append([] if found is None else [found])
            unanswered += found is None and not practice
        spare = [key for key, row in index.items() if row not in owners]
        if not owners:
            example = quoted(str(cells[name][0]) for name in keys)
            raise InputError(
                f"{reader.place(None, 0)}: no row of this file fits a block. This one has {quoted(next(iter(index)))}; "
                f"the first trial has {example}. Make them agree with `values`."
            )
        if spare:
            self._notes.append(
                f"Left out: {counted(len(spare), 'row')} of {spec.file} that fit no block, such as that of "
                f"{quoted(spare[0])}."
            )
        if unanswered:
            self._notes.append(f"{counted(unanswered, 'row')} of blocks.csv had no row in {spec.file}.")
        return rows

    def _each(self, source: Source, values: Sequence[T | None], groups: Sequence[Sequence[int]]) -> list[T | None]:
        """The one value that each group of rows holds, on all of its rows or on some."""
        found: list[T | None] = []
        for rows in groups:
            filled = [row for row in rows if values[row] is not None]
            for row in filled:
                if values[row] != values[filled[0]]:
                    raise InputError(
                        f"{self._reader.place(source, row)}: found {quote(values[row])} after "
                        f"{quote(values[filled[0]])}; a block has one value of this. Check what is mapped as `block`."
                    )
            found.append(values[filled[0]] if filled else None)
        return found

    def _rate(self, rating: Rating, name: str) -> None:
        numbers = self._reader.numbers(rating)
        values = self._each(rating, numbers, self._rows)

        def place(own: int) -> str:
            return self._reader.place(rating, next(row for row in self._rows[own] if numbers[row] is not None))

        units, shares = rescaled(rating, values, self._cells["task"], place, self._notes)
        self._cells |= {name: values, f"{name}_unit": units, f"{name}_p": shares}
        ends = f"{number_text(rating.scale.min)} to {number_text(rating.scale.max)}"
        if not rating.scale.probability:
            self._notes.append(f"`{name}` is {describe(rating)} on an ordinal scale from {ends}, so it is no share.")

    def _chosen(self, source: Chosen) -> list[bool | None]:
        reader, cells = self._reader, self._cells
        codes = self._each(source.among, reader.names(source.among), self._rows) if source.among else cells["task"]
        blocks: dict[tuple[Value, Value], list[int]] = defaultdict(list)
        for own, block in enumerate(zip(cells["session"], cells["block"], strict=True)):
            blocks[block].append(own)
        rows = [[row for own in members for row in self._rows[own]] for members in blocks.values()]
        chosen: list[bool | None] = [None] * len(codes)
        choices = self._each(source, reader.names(source), rows)
        for members, theirs, choice in zip(blocks.values(), rows, choices, strict=True):
            if choice is None:
                continue
            offered = [codes[own] for own in members]
            if offered.count(choice) != 1:
                raise InputError(
                    f"{reader.place(source, theirs[0])}: the block's choice is {quote(choice)}; expected exactly one "
                    f"of its tasks, {quoted(offered)}. With `among`, name the column that codes tasks in the same way."
                )
            for own in members:
                chosen[own] = codes[own] == choice
        return chosen
