"""Which later trials and blocks can be played before their turn, since they depend on no reply that is still to come.

A fork of the engine walks on from the start of a block's trials, and passes over each trial without playing it. With
`history: trial` it hands out every trial as a part, and with `history: block` every later block. It stops at the first
thing that needs a reply which it has not had, such as a staircase, a criterion or a text that quotes a score. The
session starts a new walk at each block, so one such place holds up only itself.

A part only gathers replies. The session still plays every trial in order, and takes a part's reply only for the very
question that it would have asked.
"""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from yoked.engine.context import History
from yoked.engine.play.schedule import BlockRun, ScheduledTrial
from yoked.engine.play.timeline import AnyEvents, Ask, Events, SessionEnd, Timeline
from yoked.engine.replies import Reply
from yoked.engine.steps.base import BlockStep, Row
from yoked.engine.steps.control import offers_difficulty
from yoked.engine.steps.form import Form
from yoked.engine.steps.tally import NotKnownYet


@dataclass(frozen=True)
class Part:
    """A trial or a block that can be played by itself."""

    position: tuple[int, int]
    """The session has begun it once its counts of blocks and trials have reached these."""
    trials: int
    timeline: Timeline
    events: AnyEvents
    """It raises `NotKnownYet` at a text that quotes a score. The session then asks the rest itself."""


def parts_ahead(timeline: Timeline) -> Iterator[Part]:
    """In order, from a timeline whose block is about to begin its trials. That may play on meanwhile."""
    run = timeline.schedule[timeline.entry]
    assert isinstance(run, BlockRun)
    if timeline.history_of(run.block) == "session":
        return iter(())
    return _walk(timeline.fork(own_seeds=True), run)


def _walk(scout: Timeline, run: BlockRun) -> Iterator[Part]:
    with contextlib.suppress(NotKnownYet, SessionEnd):
        rows: dict[str, Row] = {task: {} for task in run.block.tasks}
        yield from _trials(scout, run, rows)
        _end_block(scout, run, rows)
        for index in range(scout.entry + 1, len(scout.schedule)):
            scout.enter(index)
            if isinstance(entry := scout.schedule[index], BlockRun):
                yield from _block(scout, entry)
            else:
                _pass_steps(scout, [entry], {}, "session" if scout.protocol.history == "session" else None)


def _block(scout: Timeline, run: BlockRun) -> Iterator[Part]:
    history = scout.history_of(run.block)
    if history == "session":
        raise NotKnownYet
    fork = scout.fork()
    rows = scout.begin_block(run)
    _pass_steps(scout, run.block.before, rows, "block" if history == "trial" else None)
    yield from _trials(scout, run, rows)
    if history == "block":
        yield Part((scout.blocks, fork.trials), run.planned, fork, fork.block(run))
    _end_block(scout, run, rows)


def _trials(scout: Timeline, run: BlockRun, tasks: Collection[str]) -> Iterator[Part]:
    """Pass over a block's trials. They are parts only where none is in the next one's context."""
    if run.block.ends_early:
        raise NotKnownYet
    for position in run.positions(tasks):
        if not scout.script and _is_steered(run.slots[position]):
            raise NotKnownYet
        fork = scout.fork() if scout.history_of(run.block) == "trial" else None
        scout.skip_trial(run, position)
        if fork:
            yield Part((scout.blocks, scout.trials), 1, fork, fork.trial(run, position))


def _is_steered(slot: ScheduledTrial) -> bool:
    """Whether a reply in this trial moves a staircase, or decides which items are left for later trials."""
    task = slot.variant.task
    moves_staircase = isinstance(slot.rule, str) and not slot.given
    return moves_staircase or (offers_difficulty(task.steps) and task.stimulus.without_replacement)


def _end_block(scout: Timeline, run: BlockRun, rows: dict[str, Row]) -> None:
    if run.block.until:
        raise NotKnownYet
    scout.tally.add_block(())
    _pass_steps(scout, run.block.after, rows, None)
    scout.context.end_block()
    if test := run.test:
        uses_up_items = any(slot.variant.task.stimulus.without_replacement for slot in test.slots)
        if (uses_up_items or any(map(_is_steered, test.slots))) and not scout.script:
            raise NotKnownYet
        for position in test.positions(scout.begin_block(test, scout.follow(run, rows))):
            scout.skip_trial(test, position)


def _pass_steps(scout: Timeline, steps: Sequence[BlockStep], rows: dict[str, Row], lasts: History | None) -> None:
    """`lasts` is None where no later part has these steps in its context. It has instructions all the same."""
    for step in steps:
        if isinstance(step, Form) and step.asks_consent:
            raise NotKnownYet
        if lasts or step.instruction:
            _show(scout.block_steps("", [step], rows, lasts or "session"))


def _show(events: Events) -> None:
    with contextlib.suppress(StopIteration):
        event = next(events)
        while not (isinstance(event, Ask) and event.turn.question):
            event = events.send(Reply())
        raise NotKnownYet
