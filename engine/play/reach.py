"""Which items of a bank a session can come to show, whatever is answered, so that it need store no others.

The items of one level are a deck, which is shuffled at the first trial that draws on it. Where a staircase, a criterion
or a choice decides which trial that is, each that it could be counts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from yoked.core.spec import find_all
from yoked.engine.play.levels import stimulus_stream
from yoked.engine.play.schedule import BlockRun, Design, make_schedule
from yoked.engine.play.timeline import Script
from yoked.engine.protocol.definition import Protocol
from yoked.engine.steps.block import Example
from yoked.engine.steps.control import offers_difficulty
from yoked.engine.steps.sample import Sample
from yoked.stimuli.kinds.items.pool import ItemPool


@dataclass(frozen=True)
class _Draw:
    """A trial that may take an item from a deck."""

    run: BlockRun
    position: int
    is_certain: bool


def items_in_reach(protocol: Protocol, design: Design, script: Script | None) -> dict[str, set[int]]:
    """The places of the items, for each bank that is stored apart, by its hash."""
    pools = [pool for pool in protocol.item_pools() if pool.is_stored_apart]
    if not pools:
        return {}
    reach = {pool.items.summary.hash: {0} for pool in pools}  # the first stands in for others in a rehearsal
    tasks = (variant.task for task in protocol.tasks.values() for variant in task.variants())
    stimuli = {id(task.stimulus) for task in tasks if not any(isinstance(step, Sample) for step in task.steps)}
    decks: dict[str, list[ItemPool]] = defaultdict(list)
    for pool in pools:
        if id(pool) in stimuli:
            decks[pool.model_dump_json()].append(pool)
        else:  # a part of another stimulus, or a trial's further samples, which draw on it in their own way
            reach[pool.items.summary.hash].update(range(len(pool.items)))
    runs = list(_runs(protocol, design, script))
    for alike in decks.values():
        reach[alike[0].items.summary.hash].update(
            _dealt(alike, runs, design.seed, follows_choices=bool(script and script.difficulty))
        )
    for example in find_all(protocol.timeline, Example):
        task = protocol.tasks[example.task].variants()[0].task
        if isinstance(kind := task.stimulus, ItemPool) and kind.is_stored_apart:
            for index in kind.pool(task.stimulus_level(example.level)):
                reach[kind.items.summary.hash].add(index)
                if example.correct_response in (None, kind.items[index].correct_response):
                    break
    return reach


def _runs(protocol: Protocol, design: Design, script: Script | None) -> Iterator[BlockRun]:
    for entry in make_schedule(protocol, design, script.given if script else None):
        if isinstance(entry, BlockRun):
            yield from filter(None, [entry, entry.test])


def _dealt(alike: Sequence[ItemPool], runs: Sequence[BlockRun], seed: int, *, follows_choices: bool) -> Iterator[int]:
    """`alike` are the stimuli of the tasks that share these decks. A yoked session `follows_choices` of difficulty."""
    pool, ids = alike[0], set(map(id, alike))
    at_level: dict[float | None, list[_Draw]] = defaultdict(list)
    at_any_level: list[_Draw] = []
    for run in runs:
        for position, slot in enumerate(run.slots):
            task = slot.variant.task
            if id(task.stimulus) not in ids:
                continue
            if slot.given:
                yield pool.pool(task.stimulus_level(slot.given.level))[slot.given.variant]
                continue
            is_chosen = (follows_choices or offers_difficulty(task.steps)) and slot.rule is not None
            if task.level_sets or (isinstance(slot.rule, int | float | None) and not is_chosen):
                level = task.stimulus_level(slot.rule if isinstance(slot.rule, int | float) else None)
                is_certain = not (run.extra or run.repeat < 0 or slot.twin or run.block.ends_early)
                at_level[level].append(_Draw(run, position, is_certain))
            else:
                at_any_level.append(_Draw(run, position, is_certain=False))
    for level in {*at_level, *(pool.levels if at_any_level else ())}:
        items, own = pool.pool(level), at_level[level]
        most = len(own) + len(at_any_level)
        end = next((count for count, draw in enumerate(own, 1) if draw.is_certain), len(own))
        if most * (end + len(at_any_level)) >= len(items):
            yield from items
            continue
        sides = pool.sides(level) or [0] * len(items)
        for first in (*own[:end], *at_any_level):
            deck = stimulus_stream(seed, first.run, first.position).permutation(len(items)).tolist()
            yield from (items[card] for card in _top_of_each_side(deck, sides, most))


def _top_of_each_side(deck: Sequence[int], sides: Sequence[int], most: int) -> Iterator[int]:
    """A deck is dealt from its end, and a trial that wants a certain side takes the next card that has it."""
    left = Counter(dict.fromkeys(sides, most))
    for card in reversed(deck):
        if left[sides[card]]:
            left[sides[card]] -= 1
            yield card
        if not left.total():
            return
