"""The time of a trial: when it is due, what follows it, and what is logged of how it was really shown."""

from collections.abc import Sequence
from typing import NamedTuple

from yoked.core.errors import InputError, Problem
from yoked.core.streams import Stream
from yoked.engine.clock import Lead, Start
from yoked.engine.play.schedule import BlockRun
from yoked.engine.protocol.clock import Clock
from yoked.engine.protocol.definition import Protocol
from yoked.engine.replies import Timing
from yoked.engine.screens import Screen, Show
from yoked.engine.steps.base import BlockState, BlockStep, Play, Row
from yoked.engine.steps.trial import Fixation, Present
from yoked.stimuli.base import Stimulus

Shown = list[tuple[Screen, Timing | None]]
_SHOWS_NOTHING = {"ms", "name", "keep", "hide", "marker", "opens_response"}
_COUNTED = ("dropped_frames", "focus_losses", "fullscreen_exits", "resizes")


class Wait(BlockStep):
    """The clock's own screen, after the block's last trial."""

    kind = "wait"

    clock: Clock

    def play(self, block: BlockState) -> Play:
        yield Show(ms=self.clock.after_ms, style="fixation" if self.clock.wait == "fixation" else "plain")


class Times(NamedTuple):
    """Of one trial."""

    start: Start | None = None
    then: Lead | None = None


def times_of(protocol: Protocol, run: BlockRun, positions: Sequence[int], block: int, seed: int) -> dict[int, Times]:
    """For the trials that a run plays, by position. `block` is its number in the session."""
    starts: list[Start | None] = [None] * len(positions)
    end = Lead("blank")
    if clock := run.block.clock:
        stream = Stream(seed, "clock", run.ordinal, run.repeat)
        try:
            onsets = clock.onsets_ms([run.slots[position].variant.factors for position in positions], stream)
        except Problem as problem:
            raise InputError(problem.at(f"{protocol.name}: the clock of block {block}")) from None
        starts = [Start(block, at, onsets[0], clock.wait, clock.start_key, clock.say, clock.marker) for at in onsets]
        end = Lead(clock.wait, clock.after_ms) if clock.after_ms else end
    leads = [_lead(protocol, run, position, start) for position, start in zip(positions, starts, strict=True)]
    return dict(zip(positions, map(Times, starts, [*leads[1:], end]), strict=False))


def _lead(protocol: Protocol, run: BlockRun, position: int, start: Start | None) -> Lead | None:
    """How a trial begins, if that needs no stimulus."""
    if start:
        return Lead(start.wait, until_ms=start.at_ms)
    slot = run.slots[position]
    first = next(iter(run.block.steps_of(slot.variant.task)), None)
    if not isinstance(first, Fixation | Present) or not first.ms or isinstance(first.marker, dict):
        return None
    may_change = protocol.tasks[slot.task].draws or slot.variant.task.quotes("level") or run.block.ends_early
    if first.marker and may_change:
        return None
    if type(first) is Fixation:
        return Lead("fixation", first.ms, marker=first.marker)
    is_blank = type(first) is Present and first.model_dump(exclude_defaults=True).keys() <= _SHOWS_NOTHING
    return Lead("blank", first.ms, marker=first.marker) if is_blank else None


def timing_row(shown: Shown, stimulus: Stimulus) -> Row:
    """The timing of the first screen that held the stimulus, and what went wrong on any."""
    timed = [(screen, timing) for screen, timing in shown if timing]
    if not timed:
        return {}
    timings, parts = [timing for _, timing in timed], list(stimulus.parts.values())
    first = next((timing for screen, timing in timed if any(part in parts for part in screen.parts)), None)
    if not parts:  # the steps hold the stimulus, so it is where the response opens
        opening = (timing for screen, timing in timed if not isinstance(screen, Show) or screen.opens_response)
        first = next(opening, None) or next((timing for screen, timing in timed if screen.parts), None)
    row: Row = {name: getattr(first, name, None) for name in ("onset_ms", "duration_ms", "size_deg")}
    for name in _COUNTED:
        counts = [count for timing in timings if (count := getattr(timing, name)) is not None]
        row[name] = sum(counts) if counts else None
    row["overrun_ms"] = max((timing.overrun_ms for timing in timings if timing.overrun_ms is not None), default=None)
    row["late_ms"] = timings[0].late_ms
    if timings[0].zero_ms is not None:
        row["zero_ms"] = timings[0].zero_ms
    return row
