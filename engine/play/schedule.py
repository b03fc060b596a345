"""The decisions that need no response: the order of blocks and trials, and the correct sides."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from pydantic import Field

from yoked.core.errors import InputError, quote
from yoked.core.records import Record
from yoked.core.streams import Stream
from yoked.engine.play.given import Given, GivenTrial
from yoked.engine.play.ordering import Card, constrained_order, none_is_early
from yoked.engine.protocol.blocks import MAX_TRIALS, Block, ByGroup, Counterbalance, Entry, Shuffle, walk
from yoked.engine.protocol.definition import Protocol
from yoked.engine.protocol.draws import trials_needed
from yoked.engine.protocol.task import LevelRule, Task, Variant
from yoked.engine.steps.base import BlockStep

_Decks = dict[tuple[str, bool, bool], list[int]]
"""The cells that are still to come: by task, by whether it is practice, and by whether the task sets the level."""


class Design(Record):
    """What, with the protocol, fixes the schedule."""

    seed: int
    group: str | None = None
    number: int = 1
    """The participant number, which picks the counterbalanced order."""
    pilot: int | None = None
    """In a pilot, the most trials of each task in a block. A block runs at most twice, to show its break."""
    revision: int = Field(default=1, exclude_if=lambda revision: revision == 1)
    """Of the rules by which stimuli are dealt. A yoked session keeps its source's."""


@dataclass
class ScheduledTrial:
    """One trial to come."""

    task: str
    variant: Variant
    rule: LevelRule
    cell: int
    """Which combination of factors and level it is; −1 for a catch trial."""
    turn: int | None = None
    """Its place in the round of the stimulus's variants, such as sides. None leaves that to chance."""
    twin: tuple[str, int] | None = None
    """Slots with the same one get the same stimulus."""
    given: GivenTrial | None = None
    """The imported trial that it shows again, whose level holds in place of the rule's."""


@dataclass(frozen=True)
class BlockRun:
    """One run of a block."""

    block: Block
    ordinal: int
    """The block's place among those written, which keys its random streams."""
    repeat: int
    slots: list[ScheduledTrial]
    test: "BlockRun | None" = None
    """The block that follows, with the trials of each task that could be chosen. Its `repeat` is negative."""

    def positions(self, tasks: Collection[str]) -> list[int]:
        """Those of the slots that hold one of these tasks."""
        return [position for position, slot in enumerate(self.slots) if slot.task in tasks]

    @property
    def planned(self) -> int:
        """The trials that are sure to come."""
        if self.extra:
            return 0
        return len(self.slots) + (len(self.test.slots) // len(self.block.tasks) if self.test else 0)

    @property
    def extra(self) -> bool:
        """It comes only if an earlier run missed the criterion."""
        return self.block.criterion is not None and self.repeat > 0


def make_schedule(protocol: Protocol, design: Design, given: Given | None = None) -> list[BlockRun | BlockStep]:
    ordinals: dict[int, list[int]] = defaultdict(list)
    by_kind: dict[str, itertools.count[int]] = defaultdict(itertools.count)
    for _, entry in walk(protocol.timeline):
        ordinals[id(entry)].append(next(by_kind[entry.kind]))  # in Python, one object may stand twice

    def flatten(entries: Sequence[Entry | BlockStep]) -> Iterator[tuple[Block | BlockStep, int]]:
        for entry in entries:
            ordinal = ordinals[id(entry)].pop(0)
            if isinstance(entry, Block | BlockStep):
                yield entry, ordinal
            elif isinstance(entry, ByGroup):
                branches = {group: list(flatten(branch)) for group, branch in entry.of.items()}
                yield from branches.get(design.group or "", ())
            elif isinstance(entry, Shuffle | Counterbalance):
                parts = [list(flatten(branch)) for branch in entry.of]
                if isinstance(entry, Counterbalance):
                    order = entry.order((design.number - 1) // max(len(protocol.groups), 1))
                else:
                    order = Stream(design.seed, "block order", ordinal).permutation(len(parts)).tolist()
                yield from itertools.chain.from_iterable(parts[index] for index in order)

    schedule: list[BlockRun | BlockStep] = []
    decks: _Decks = defaultdict(list)
    for entry, ordinal in flatten(protocol.timeline):
        if isinstance(entry, BlockStep):
            schedule.append(entry)
            continue
        for repeat in range(min(entry.repeats, 2) if design.pilot else entry.runs):
            schedule.append(_run(protocol, design, entry, ordinal, repeat, decks))
    runs = [run for run in schedule if isinstance(run, BlockRun)]
    runs += [run.test for run in runs if run.test]
    _balance(protocol, design.seed, runs)
    answers = _Answers(protocol)
    for run in runs:
        _constrain(protocol, design, run, answers)
    return _with_given(protocol, schedule, given) if given else schedule


def _run(protocol: Protocol, design: Design, block: Block, ordinal: int, repeat: int, decks: _Decks) -> BlockRun:
    stream, slots = Stream(design.seed, "trial order", ordinal, repeat), []
    if shared := block.same_stimuli:
        for name in block.tasks:
            slots += _slots(protocol, block, name, design.pilot, [], Stream(design.seed, "same stimuli", shared))
        for index, slot in enumerate(slots):
            slot.twin = (shared, index)
    else:
        for name in block.tasks:
            deck = [] if block.until else decks[name, block.practice, block.level is None]
            slots += _slots(protocol, block, name, design.pilot, deck, stream)
    test = None
    if block.test:
        keys = {"name": "test", "trials_per_task": block.test.trials, "before": (), "after": (), "catch": None}
        further, order = block.model_copy(update=keys), Stream(design.seed, "test order", ordinal, repeat)
        options = [slot for name in block.tasks for slot in _slots(protocol, further, name, design.pilot, [], order)]
        test = BlockRun(further, ordinal, -1 - repeat, _mixed(protocol, options, order))
    return BlockRun(block, ordinal, repeat, _mixed(protocol, slots, stream), test)


def _with_given(protocol: Protocol, schedule: list[BlockRun | BlockStep], given: Given) -> list[BlockRun | BlockStep]:
    """The given blocks take the places that they name, in their own order. Any other block but practice goes."""
    kept = {place: one for place, one in enumerate(schedule) if not isinstance(one, BlockRun) or one.block.practice}
    for place, block in zip(sorted(block.entry for block in given.blocks), given.blocks, strict=True):
        run = schedule[block.entry]
        assert isinstance(run, BlockRun)
        kept[place] = replace(run, slots=[_given_slot(protocol, trial) for trial in block.trials])
    return [kept[place] for place in sorted(kept)]


def _given_slot(protocol: Protocol, trial: GivenTrial) -> ScheduledTrial:
    task = protocol.tasks[trial.task]
    rule = task.level if isinstance(task.level, str) and not trial.catch else trial.level
    return ScheduledTrial(trial.task, task.variants()[trial.factors], rule, -1 if trial.catch else 0, given=trial)


def _slots(
    protocol: Protocol, block: Block, name: str, pilot: int | None, deck: list[int], stream: Stream
) -> list[ScheduledTrial]:
    """Every combination equally often. The remainder comes from `deck`, which evens out over blocks."""
    task = protocol.tasks[name]
    variants, cells = task.variants(), task.cells(one_level=block.level is not None)
    count = min(block.trials_of(task), pilot or MAX_TRIALS)
    rounds = 0 if _keeps_order(task) else count // len(cells)
    chosen = list(range(len(cells))) * rounds
    while len(chosen) < count:
        if not deck:
            deck += _new_deck(task, len(cells), stream)
        chosen.append(deck.pop())
    slots = []
    for variant, rule in (cells[cell] for cell in chosen):
        rules = variants[variant].task.rules() if block.level is None else [block.level]
        slots.append(ScheduledTrial(name, variants[variant], rules[rule], variant * len(rules) + rule))
    if block.catch:
        for _ in range(1 if pilot else block.catch.trials):
            slots.append(ScheduledTrial(name, variants[_any_variant(task, stream)], block.catch.level, -1))
    return slots


def _any_variant(task: Task, stream: Stream) -> int:
    cells = task.cells(one_level=True)
    return cells[stream.below(len(cells))][0]


def _keeps_order(task: Task) -> bool:
    return task.conditions is not None and task.conditions.order != "shuffled"


def _new_deck(task: Task, cells: int, stream: Stream) -> list[int]:
    """It is dealt from its end. Rows that are as written come in turn, each with its factors and levels shuffled."""
    if not task.conditions or task.conditions.order != "as-written":
        return list(stream.permutation(cells).tolist())
    rows = len(task.conditions.round)
    of_each_row = [stream.shuffled(range(row, cells, rows)) for row in range(rows)]
    return [cell for one_pass in zip(*of_each_row, strict=True) for cell in one_pass][::-1]


def _mixed(protocol: Protocol, slots: list[ScheduledTrial], stream: Stream) -> list[ScheduledTrial]:
    """In random order, but for that among the trials of a task which keeps its own."""
    mixed = stream.shuffled(slots)
    for name in (name for name, task in protocol.tasks.items() if _keeps_order(task)):
        own = (slot for slot in slots if slot.task == name and slot.cell >= 0)
        mixed = [next(own) if slot.task == name and slot.cell >= 0 else slot for slot in mixed]
    return mixed


def _balance(protocol: Protocol, seed: int, runs: list[BlockRun]) -> None:
    """Deal the sides round each pool, cell by cell, so that both the pool and each cell are even."""
    pools: dict[tuple[str | int, ...], list[tuple[tuple[bool, int], ScheduledTrial]]] = defaultdict(list)
    for run in runs:
        for slot in run.slots:
            balance = run.block.balance or protocol.tasks[slot.task].balance or protocol.balance
            if balance != "none":
                stands_alone = balance == "block" or run.extra or run.repeat < 0 or slot.twin
                scope = (run.ordinal, run.repeat) if stands_alone else ()
                pools[slot.task, *scope].append(((run.block.practice, slot.cell), slot))
    for key, pool in pools.items():
        stream = Stream(seed, "sides", *key)
        start = stream.below(2**30)
        for turn, (_, slot) in enumerate(sorted(stream.shuffled(pool), key=lambda member: member[0]), start):
            slot.turn = turn


class _Answers:
    """The right answers of trials to come."""

    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._known: dict[tuple[int, object, int], str | None] = {}

    def of(self, slot: ScheduledTrial, stream: Stream) -> str | None:
        """A side that was left to chance is drawn now."""
        task = slot.variant.task
        level = slot.rule if isinstance(slot.rule, float) else self._protocol.some_level(task)
        slot.turn = stream.below(2**30) if slot.turn is None else slot.turn
        side = slot.turn % task.stimulus.variants(task.stimulus_level(level))
        if (key := (id(task), level, side)) not in self._known:
            stimulus = task.sample(level, side)
            self._known[key] = task.response.right_answer(slot.variant.factors, stimulus) if task.response else None
        return self._known[key]


def _constrain(protocol: Protocol, design: Design, run: BlockRun, answers: _Answers) -> None:
    """Order the trials anew if the block has `max_run`, or a draw that looks back."""
    block, stream = run.block, Stream(design.seed, "constrained order", run.ordinal, run.repeat)
    draws = {name: protocol.tasks[name].draws for name in block.tasks}
    limits = {} if run.repeat < 0 and len(block.tasks) > 1 else block.max_run
    if not (limits or any(draws.values())):
        return
    cards = []
    for slot in run.slots:
        row: dict[str, Hashable] = {"task": slot.task, "catch": slot.cell < 0 or None, "level": slot.rule}
        if "correct_response" in limits:
            row["correct_response"] = answers.of(slot, Stream(design.seed, "side", *slot.twin) if slot.twin else stream)
        values = tuple(row.get(name, slot.variant.factors.get(name)) for name in limits)
        cards.append(Card(values, slot.task, trials_needed(draws[slot.task], slot.variant.factors)))
    if not (limits or any(card.after for card in cards)):
        return
    if any(_keeps_order(protocol.tasks[name]) for name in block.tasks):
        order = list(range(len(cards))) if none_is_early(cards) else None
    else:
        order = constrained_order(cards, list(limits.values()), stream)
    if order is not None:
        run.slots[:] = [run.slots[place] for place in order]
    elif design.pilot:  # its few trials may have no such order
        for slot in (slot for slot, card in zip(run.slots, cards, strict=True) if card.after):
            variants = protocol.tasks[slot.task].variants()
            slot.variant = min(variants, key=lambda one: trials_needed(draws[slot.task], one.factors))
    else:
        needs = ["keeps to `max_run`"] * bool(limits)
        needs += ["has enough trials before each match of a draw"] * any(card.after for card in cards)
        raise InputError(
            f"{protocol.name}: the block {quote(block.label)} has no order of its {len(cards):,} trials that "
            f"{' and '.join(needs)}, as far as a search could find. Change that, or the trials."
        )
