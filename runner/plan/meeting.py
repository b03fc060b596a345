"""How an imported person's trials meet a protocol: each as an item of its table, or as a level and a side.

The import's practice is passed over, and the protocol's own is played. A trial whose level cannot be drawn, or whose
item the table lacks, is left out and named. Anything that would make every trial wrong is refused.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, zip_longest

from yoked.analysis.data.stored_protocol import spellings
from yoked.analysis.data.table_files import ITEM
from yoked.analysis.wording import as_typed, counted, listed, quoted
from yoked.core.arguments import argument
from yoked.core.columns import number_text
from yoked.core.errors import Problem, no_such, printable, quote
from yoked.engine.play.given import Given, GivenBlock, GivenTrial, Match
from yoked.engine.play.schedule import BlockRun, make_schedule
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.task import Task
from yoked.engine.steps.base import Row
from yoked.engine.steps.sample import Sample
from yoked.runner.plan.imported import ImportedSession
from yoked.stimuli.kinds.items.pool import ItemPool
from yoked.stimuli.kinds.nothing import Nothing

MATCHES: dict[Match, str] = {
    "item": "shows the very items that the person saw, in their order",
    "level": "shows stimuli that are drawn anew at the person's levels and sides, so the pixels are not theirs",
}
_MOST_VARIANTS = 64


class _NotShown(Exception):
    """One trial cannot be shown."""


class Meeting:
    """Of one protocol with any imported people. `names` gives the protocol's word for a task or an option of theirs."""

    def __init__(self, protocol: Protocol, names: Mapping[str, str]) -> None:
        self._protocol, self._names = protocol, {str(theirs): str(ours) for theirs, ours in names.items()}
        blocks = [block for _, block in protocol.blocks() if not block.practice]
        self._tasks = list(dict.fromkeys(task for block in blocks for task in block.tasks))
        self._sides: dict[tuple[int, float | None], dict[str | None, int]] = {}
        self._variants: dict[tuple[str, tuple[str, ...]], dict[tuple[str, ...], int]] = {}
        self._items: dict[int, dict[str, int | None]] = {}
        tasks = [protocol.tasks[name] for name in self._tasks]
        chooses_level = any(step.kind == "difficulty" for task in tasks for step in task.steps)
        if chooses_level or any(block.test or block.until for block in blocks):
            raise Problem(
                "in this protocol a participant's answers decide what comes next (by `test`, `until` or "
                "`difficulty`), which an import cannot tell"
            )
        if any(isinstance(step, Sample) and step.answer == "new" for task in tasks for step in task.steps):
            raise Problem("a trial of this protocol holds two decisions, and one of an import holds only one")
        if any(factor.range for task in tasks for factor in task.factors.values()):
            raise Problem("a factor of this protocol is drawn from a range, which cannot follow an import")
        if any(task.draws for task in tasks):
            raise Problem("this protocol's `draws` are made at random, so they cannot follow an import")

    def given(self, source: ImportedSession) -> Given:
        rows = [row for row in source.trials if not row.get("practice")]
        design = source.design(self._protocol)
        if self._protocol.groups and design.group is None:
            raise Problem(f"its `group` is none of the protocol's, {quoted(self._protocol.groups)}. Map that column.")
        tasks = self._tasks_of(rows)
        shown: list[tuple[object, GivenTrial]] = []
        left_out = {}
        for row in rows:
            try:
                shown.append((row.get("block"), self._trial(row, tasks[str(row["task"])])))
            except _NotShown as reason:
                left_out[_number(row)] = str(reason)
        if not shown:
            raise Problem(f"none of its trials can be shown: {next(iter(left_out.values()), 'all are practice')}")
        blocks = [[trial for _, trial in own] for _, own in groupby(shown, lambda pair: pair[0])]
        schedule = enumerate(make_schedule(self._protocol, design))
        runs = {place: run for place, run in schedule if isinstance(run, BlockRun) and not run.block.practice}
        if len(blocks) > 1 and len(runs) > 1:
            laid_out = _block_by_block(blocks, runs)
        else:
            laid_out = _in_turn([trial for _, trial in shown], runs)
        return Given(blocks=tuple(laid_out), left_out=left_out, names=self._names)

    def _tasks_of(self, rows: Sequence[Row]) -> dict[str, str]:
        """The protocol's name for each task. If both sides have only one, it needs no name."""
        tasks = {name: self._names.get(name, name) for name in dict.fromkeys(str(row["task"]) for row in rows)}
        if len(tasks) == len(self._tasks) == 1:
            return dict.fromkeys(tasks, self._tasks[0])
        for theirs in (theirs for theirs, ours in tasks.items() if ours not in self._tasks):
            raise Problem(
                f"its task {quote(theirs)} is none of the protocol's, {quoted(self._tasks)}. "
                f"Say which it is, with {argument('yoke_as', f'{printable(theirs)}={self._tasks[0]}')} or in the map."
            )
        return tasks

    def _trial(self, row: Row, name: str) -> GivenTrial:
        factors = self._factors(row, name)
        task = self._protocol.tasks[name].variants()[factors].task
        right = None if row.get("correct_response") is None else str(row["correct_response"])
        right = right and self._names.get(right, right)
        match: Match
        if isinstance(pool := task.stimulus, ItemPool):
            match, index = "item", self._item(row, name, pool, right)
            right = pool.items[index].correct_response
            level = None if task.level is None else pool.items[index].level
            level = _level(row, name, task) if task.level_sets else level
            if index not in (places := pool.pool(task.stimulus_level(level))):
                raise _NotShown("the task does not draw on the item")
            variant = places.index(index)
        elif isinstance(task.stimulus, Nothing):  # its row of the conditions is all that it shows
            match, level, variant, right = "item", _level(row, name, task), 0, None
        else:
            match, level = "level", _level(row, name, task)
            variant = self._side(name, task, level, right)
        return GivenTrial(
            trial=_number(row), task=name, match=match, level=level, variant=variant, correct_response=right,
            factors=factors, catch=bool(row.get("catch")),
        )  # fmt: skip

    def _factors(self, row: Row, name: str) -> int:
        """The place of the row's combination among the task's."""
        task = self._protocol.tasks[name]
        for factor in (factor for factor in task.factors if factor not in row):
            raise Problem(f"{quote(name)} varies {quote(factor)}. Keep that column in the map, under that name.")
        columns = tuple(column for column in task.planned_columns() if column in row)
        if (name, columns) not in self._variants:
            self._variants[name, columns] = _variants_by(name, task, columns)
        theirs = (as_typed(row[column]) for column in columns)
        place = self._variants[name, columns].get(tuple(self._names.get(value, value) for value in theirs))
        if place is None:
            raise _NotShown(f"the protocol lacks that {'condition' if task.conditions else 'value of a factor'}")
        return place

    def _item(self, row: Row, task: str, pool: ItemPool, right: str | None) -> int:
        if ITEM.name not in row:
            raise Problem(f"{quote(task)} shows items, but the import names none. Give its map the key `item`.")
        if id(pool) not in self._items:
            self._items[id(pool)] = _names_of_items(pool)
        places, name = self._items[id(pool)], as_typed(row[ITEM.name])
        file = name.replace("\\", "/").rpartition("/")[2]
        if name not in places and (index := places.get(file)) is not None:
            has_no_folder = any(image.file == file for image in pool.items[index].images)
            name = file if has_no_folder else name  # another folder's file of that name is another image
        if name not in places:
            raise _NotShown("no item is named" if row[ITEM.name] is None else f"the table has no item {quote(name)}")
        if (index := places[name]) is None:
            raise Problem(f"several items of {quote(task)} go by {quote(name)}. Map a column that tells them apart.")
        item = pool.items[index]
        if right in item.options and right != item.correct_response:
            ours = quote(item.correct_response)
            raise Problem(f"the right answer to {quote(name)} is {quote(right)} there, but {ours} in the table")
        return index

    def _side(self, name: str, task: Task, level: float | None, right: str | None) -> int:
        """The variant of the stimulus that has this right answer."""
        if (key := (id(task), level)) not in self._sides:
            self._sides[key] = _sides(name, task, level)
        sides = self._sides[key]
        if right in sides:
            return sides[right]
        if right is None:
            raise _NotShown("the import has no `correct_response`")
        if None in sides:
            raise _NotShown(f"level {as_typed(level)} has no right answer here")
        mend = argument("yoke_as", f"{printable(right)}={next(iter(sides))}")
        raise Problem(
            f"{no_such('right answer', right, map(str, sides))} Say which each is, as with {mend}, or in the map."
        )


def _number(row: Row) -> int:
    return int(row.get("trial") or 0)


def _level(row: Row, name: str, task: Task) -> float | None:
    """Rounded as a staircase's is. Where the import has none, a task's one fixed level stands."""
    if task.level is None:
        return None
    if "level" not in row and not isinstance(task.level, float):
        raise Problem(f"the level of {quote(name)} varies, but the import has none. Import it with its level.")
    if not isinstance(level := row.get("level", task.level), int | float):
        raise _NotShown("the import has no level")
    low, high = task.levels.limits()
    is_tie = not task.level_sets and task.stimulus.is_tie(level)
    shown = float(level if is_tie else task.levels.nearest(level))
    if not (low <= shown <= high or is_tie):
        raise _NotShown(f"the level lies outside {number_text(low)} to {number_text(high)}")
    return shown


def _sides(name: str, task: Task, level: float | None) -> dict[str | None, int]:
    """By right answer. Each variant is drawn twice, to see that it alone decides that."""
    count = task.stimulus.variants(task.stimulus_level(level))
    answers = [task.render(level, seed).correct_response for seed in range(2 * min(count, _MOST_VARIANTS))]
    if answers[:count] != answers[count:] or len(set(answers)) < count:
        raise Problem(f"a level and a right answer do not fix a stimulus of {quote(name)}, so it cannot be drawn anew")
    return {answer: variant for variant, answer in enumerate(answers[:count])}


def _names_of_items(pool: ItemPool) -> dict[str, int | None]:
    """An item goes by its image's file, with or without folder and ending, by its text, and by any further cell.

    A name that several items have leads to None.
    """
    places: dict[str, int | None] = {}
    for index in pool.items.held():
        item = pool.items[index]
        files = (name for image in item.images for name in spellings(image.file))
        for name in {*files, item.text, *item.more.values()}:
            places[name] = None if name in places else index
    return places


def _in_turn(trials: Sequence[GivenTrial], runs: Mapping[int, BlockRun]) -> Iterator[GivenBlock]:
    """Each of the protocol's blocks takes as many trials as it would have had, and the last takes the rest."""
    for place, run in runs.items():
        size = len(trials) if place == max(runs) else len(run.slots)
        own, trials = trials[:size], trials[size:]
        for trial in (trial for trial in own if trial.task not in run.block.tasks):
            raise Problem(
                f"its trial {trial.trial}, of {quote(trial.task)}, falls in a block without that task. Map `block`."
            )
        if own:
            yield GivenBlock(entry=place, trials=tuple(own))


def _block_by_block(blocks: Sequence[Sequence[GivenTrial]], runs: Mapping[int, BlockRun]) -> Iterator[GivenBlock]:
    """Each takes a block with its tasks and, if possible, its length. None moves past an instruction."""
    free = dict(runs)
    for trials in blocks:
        tasks, adjacent = {trial.task for trial in trials}, _before_next_step(free, runs)
        if not (fitting := [place for place in adjacent if tasks <= set(free[place].block.tasks)]):
            raise Problem(
                f"the protocol has no block of {quoted(sorted(tasks))} left for its trials from {trials[0].trial} on. "
                f"It has {counted(len(blocks), 'block')}, and the protocol {len(runs)}."
            )
        _, _, place = min((len(free[at].block.tasks), abs(len(free[at].slots) - len(trials)), at) for at in fitting)
        del free[place]
        yield GivenBlock(entry=place, trials=tuple(trials))


def _before_next_step(free: Mapping[int, BlockRun], runs: Mapping[int, BlockRun]) -> list[int]:
    end = min(free, default=0)
    while end in runs:
        end += 1
    return [place for place in free if place < end]


def first_difference(given: Given, source: ImportedSession, protocol: Protocol) -> str:
    """Between what a session was given and what the import holds now. Empty if there is none."""
    try:
        now = Meeting(protocol, given.names).given(source)
    except Problem as problem:
        return f"it does not fit {quote(source.id)}: {problem}"
    for ours, theirs in zip_longest(given.trials(), now.trials()):
        if ours != theirs:
            return f"it first differs from {quote(source.id)} at trial {(theirs or ours).trial} of the import"
    return ""


def caveats(given: Given) -> Iterator[str]:
    """For session.json, `verify` and the report."""
    yield from (f"Yoked to an import, it {MATCHES[match]}." for match in given.matches)
    by_reason = defaultdict(list)
    for number, reason in given.left_out.items():
        by_reason[reason].append(number)
    for reason, numbers in by_reason.items():
        yield f"Left out of the import, since {reason}: trial {listed(numbers, 30)}."


def left_out_in_all(given: Mapping[str, Given]) -> str:
    """A sentence on the trials that cannot be shown, from what is given of each source. Empty if there is none."""
    reasons = Counter(reason for one in given.values() for reason in one.left_out.values())
    if not reasons:
        return ""
    why = listed((f"{reason} ({count:,})" for reason, count in reasons.most_common()), 4)
    whose = (f"{printable(id)} (trial {listed(one.left_out, 6)})" for id, one in given.items() if one.left_out)
    return (
        f"{counted(reasons.total(), 'trial')} of the import cannot be shown, and no other takes their place: {why}. "
        f"They are of {listed(whose)}. Each session.json lists its own."
    )


def _variants_by(name: str, task: Task, columns: Sequence[str]) -> dict[tuple[str, ...], int]:
    """The places of a task's variants, by their values in the columns that an import has."""
    places: dict[tuple[str, ...], int] = {}
    variants = task.variants()
    for place, variant in enumerate(variants):
        first = places.setdefault(tuple(as_typed(variant.factors[column]) for column in columns), place)
        for column in (column for column, value in variant.factors.items() if value != variants[first].factors[column]):
            raise Problem(f"{quote(name)} varies {quote(column)}. Keep that column in the map, under that name.")
    return places
