"""Each screen, response and marker of a session, as a row. It comes from the journal alone, so it needs no plugin."""

from collections.abc import Iterator, Sequence

from yoked.core.columns import Column
from yoked.engine.replies import Sent, Timing
from yoked.engine.steps.base import Row
from yoked.storage.journal import Journal, StopEntry, TurnEntry, scan

EVENT_COLUMNS = (
    Column(
        "event",
        "text",
        "screen; response; zero, of a clock; wait, for a set time; or marker, if what it marked was broken off.",
    ),
    Column("step", "text", "For a person, the step's name or else its kind. Empty up to release 0.2.0."),
    Column("screen", "text", "fixation, blank, show, rest, choose, rate, enter, dial, write or formpage."),
    Column("trial", "int", "As in trials.csv. Empty outside a trial."),
    Column("onset_ms", "float", "From the session's start. Empty for a model."),
    Column("duration_ms", "float", "How long it really stayed. For a question with `ms`, how long its stimulus did."),
    Column("asked_ms", "float", "The duration that the protocol asked for."),
    Column("zero_ms", "float", "The zero of the clock that was running, from the session's start."),
    Column("rt_ms", "float", "Of a person's response, on its own row and on its question's."),
    Column("overrun_ms", "float", "As in trials.csv, for this screen."),
    Column("late_ms", "float", "As in trials.csv, on a trial's first screen."),
    Column("dropped_frames", "int", "As in trials.csv, for this screen."),
    Column("marker", "text", "The code that was sent."),
    Column("marker_delay_ms", "float", "From the onset until the port had taken the code."),
    Column("patch", "bool", "Whether the patch for a photodiode was white."),
)
_ON_THE_CLOCK = ("trial ", "end of block ", "after block ")
_OF_TIMING = {"onset_ms", "duration_ms", "overrun_ms", "late_ms", "dropped_frames", "patch"}


def event_rows(journal: Journal) -> list[Row]:
    """In the order in which they happened. What does not apply is left out of a row."""
    turns = [entry for _, entry in journal.entries if isinstance(entry, TurnEntry) and not entry.reply.again]
    rows: list[Row] = []
    zero = None
    for turn, timings in zip(turns, _whole_timings(turns), strict=True):
        first = timings[0] if timings else None
        if not turn.place.startswith(_ON_THE_CLOCK):
            zero = None
        elif first and turn.place.startswith("trial ") and turn.place.endswith("/0") and first.zero_ms != zero:
            zero = first.zero_ms
            rows += [] if zero is None else [{"event": "zero", "onset_ms": zero, "duration_ms": 0, "zero_ms": zero}]
        rows += ({**row, "zero_ms": zero} for row in _rows_of(turn, timings))
    sent = [marker for turn in turns for marker in turn.reply.markers]
    sent += (marker for _, entry, _ in scan(journal.path) if isinstance(entry, StopEntry) for marker in entry.markers)
    rows += _unmatched(rows, sent)
    if all(row.get("onset_ms") is not None for row in rows):
        rows.sort(key=lambda row: float(row["onset_ms"] or 0))
    return rows


def _whole_timings(turns: Sequence[TurnEntry]) -> list[list[Timing]]:
    """A screen that was left on view has its duration in the next reply."""
    timings = [list(turn.reply.timings) for turn in turns]
    for own, following in zip(timings, turns[1:], strict=False):
        if own and (earlier := following.reply.earlier):
            own[-1] = earlier
    return timings


def _rows_of(turn: TurnEntry, timings: Sequence[Timing]) -> Iterator[Row]:
    if timings and (wait_ms := timings[0].wait_ms):
        onset_ms = max(round(timings[0].onset_ms - wait_ms, 2), timings[0].zero_ms or 0)  # each of these is rounded
        yield {"event": "wait", "onset_ms": onset_ms, "duration_ms": wait_ms}
    rt_ms = turn.reply.rt_ms if timings else None
    row: Row = {}
    for index, screen in enumerate(turn.screens):
        kind = screen.get("style", screen["kind"])
        row = {
            "event": "screen",
            "step": turn.steps[index] if turn.steps else None,
            "screen": kind if kind != "plain" else "show" if screen.get("parts") else "blank",
            "trial": turn.trial,
            "asked_ms": screen.get("ms"),
            "rt_ms": rt_ms if index == len(turn.screens) - 1 else None,
        }
        yield row | (timings[index].model_dump(include=_OF_TIMING) if timings else {})
    if rt_ms is not None:
        opening = next((index for index, screen in enumerate(turn.screens) if screen.get("opens_response")), -1)
        onset_ms = round(timings[opening].onset_ms + rt_ms, 2)
        yield row | {"event": "response", "onset_ms": onset_ms, "duration_ms": 0, "asked_ms": None}


def _unmatched(rows: Sequence[Row], sent: Sequence[Sent]) -> list[Row]:
    """Put each marker into the row of its event, and return rows for those that have none."""
    by_time = {(row["event"], round(float(row.get("onset_ms") or 0) * 100)): row for row in rows}
    zeros = [float(row["zero_ms"] or 0) for row in rows if row["event"] == "zero"]
    strays: list[Row] = []
    for marker in sorted(sent, key=lambda marker: (marker.event_ms, marker.marks != "zero")):
        values: Row = {"marker": str(marker.code), "marker_delay_ms": round(marker.sent_ms - marker.event_ms, 2)}
        near = ((marker.marks, round(marker.event_ms * 100) + rounding) for rounding in (0, -1, 1))
        if row := next(filter(None, map(by_time.get, near)), None):
            row.update(values)
            continue
        event = "marker"
        if marker.marks == "zero":  # its first trial was broken off
            event = "zero"
            zeros.append(marker.event_ms)
        zero = max((zero for zero in zeros if zero <= marker.event_ms), default=None)
        strays.append({"event": event, "onset_ms": marker.event_ms, "duration_ms": 0, "zero_ms": zero, **values})
    return strays
