"""From one turn to the next: set times, and no gap while the next trial is drawn and the journal synced.

A turn in a trial never ends on a blank that nobody asked for. If the engine knows how the next trial begins, that
screen is shown on time, and the next turn takes it over. Otherwise the turn's last screen stays for the rest of its
time, and the work is done behind that. Work that takes longer shows as an overrun, or as a late trial.
"""

from dataclasses import dataclass

from yoked.adapters.window.clips import Still
from yoked.adapters.window.inputs import Inputs
from yoked.adapters.window.layout import Layout
from yoked.adapters.window.notices import Notices
from yoked.adapters.window.pacing import Pacer, Showing
from yoked.adapters.window.presses import heed_escape
from yoked.adapters.window.signals import Code, Onset, Signals
from yoked.adapters.window.sprites import Frame
from yoked.engine.clock import Filling, Lead, Start
from yoked.engine.screens import Show
from yoked.engine.turn import Turn

_AMPLE_S = 0.25
"""Enough for the work between most trials."""


@dataclass(frozen=True)
class _Zero:
    block: int
    time: float
    skipped_s: float
    """How much of the block's schedule was played before a pause."""

    def due(self, at_ms: float) -> float:
        return self.time + at_ms / 1000 - self.skipped_s


@dataclass
class Beginning:
    """How a turn's first screen comes on."""

    onset: Onset
    due: float | None = None
    taken_over: Showing | None = None
    """If it is on view already."""
    wait: Showing | None = None
    """The clock's own screen before it."""


class Transitions:
    def __init__(self, pacer: Pacer, signals: Signals, inputs: Inputs, layout: Layout, notices: Notices) -> None:
        self._pacer, self._signals, self._inputs, self._notices = pacer, signals, inputs, notices
        self.fillings: dict[Filling, Frame] = {"fixation": layout.view(Show(style="fixation")).parts, "blank": ()}
        self._zero: _Zero | None = None
        self._lead: tuple[Lead, Showing] | None = None
        self._ended: float | None = None
        """When the last turn's screens were due to end, if a trial may follow at once."""

    def break_off(self) -> None:
        """After a pause nothing is due, and a clock needs a new zero."""
        self._zero = self._lead = self._ended = None

    def begin(self, turn: Turn, first: Still, marker: Code) -> Beginning:
        """Return when the turn's first screen is to be drawn."""
        (lead, showing), self._lead = self._lead or (None, None), None
        is_awaited = lead and lead.ms and lead.marker == marker and not turn.start
        if is_awaited and showing and first.ms and first.frame == showing.frame:
            self._pacer.hold_for(first.ms)
            return Beginning(Onset(), showing.onset, showing)
        while self._pacer.hold():
            pass
        heed_escape(self._inputs)  # before anything new is seen
        if turn.start:
            return self._wait_for(turn.start, marker, showing if lead and lead.until_ms is not None else None)
        return Beginning(Onset(marker), self._ended if turn.opens_trial else None)

    def zero_of(self, start: Start, onset: float) -> float:
        """With no key and no time before the first trial, that trial's `onset` is the zero."""
        return (self._known_zero(start) or self._set_zero(start, onset)).time

    def _known_zero(self, start: Start) -> _Zero | None:
        return self._zero if self._zero and self._zero.block == start.block else None

    def _set_zero(self, start: Start, time: float) -> _Zero:
        self._zero = _Zero(start.block, time, (start.at_ms - start.first_ms) / 1000)
        return self._zero

    def _wait_for(self, start: Start, marker: Code, wait: Showing | None) -> Beginning:
        pacer, filling, zero = self._pacer, self.fillings[start.wait], self._known_zero(start)
        if zero is None:
            if start.key:
                wait, zero = None, self._set_zero(start, self._notices.wait_for_pulse(start.say, start.key))
                self._signals.send(start.marker, "zero", zero.time)
            elif start.first_ms:
                wait = pacer.show(filling, onset=Onset(zero=start.marker))
                zero = self._set_zero(start, wait.onset)
            else:
                return Beginning(Onset(marker, start.marker))
        due = max(zero.due(start.at_ms), zero.time + pacer.refresh_s)  # no screen can come at the very moment of a key
        if wait is None and due - pacer.next_onset() > pacer.refresh_s / 2:
            wait = pacer.show(filling)
        if wait or due > pacer.next_onset():
            while pacer.hold_until(due):
                heed_escape(self._inputs)
        return Beginning(Onset(marker), due, wait=wait)

    def end(self, turn: Turn, *, timed_out: bool) -> None:
        """Show what follows the turn, or leave its last screen on view."""
        lead = turn.then if turn.in_trial else Lead("blank")
        self._ended = self._pacer.next_onset()
        if lead and (lead.after_timeout or not timed_out) and self._has_room(lead, self._ended):
            showing = self._pacer.show(self.fillings[lead.shows], lead.ms, onset=Onset(lead.marker))
            self._lead, self._ended = (lead, showing), None

    def _has_room(self, lead: Lead, onset: float) -> bool:
        """Whether the work is better done behind the lead than behind the screen that is on view."""
        needed_s = min(onset - self._signals.now(), _AMPLE_S)
        if lead.until_ms is not None and self._zero:
            return self._zero.due(lead.until_ms) - onset > max(needed_s, self._pacer.refresh_s / 2)
        return lead.ms is None or lead.ms / 1000 >= needed_s
