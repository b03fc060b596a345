"""A block's clock: the set times at which its trials start."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, TypeAdapter, WrapValidator, model_validator

from yoked.core.columns import Column, Value, number_text
from yoked.core.errors import Problem, quote
from yoked.core.spec import OneOrMore, Spec, Text
from yoked.core.streams import Stream
from yoked.engine.clock import Filling
from yoked.engine.keys import Key
from yoked.engine.markers import Code
from yoked.engine.protocol.ranges import Range
from yoked.engine.steps.base import Duration, Milliseconds

CLOCK_COLUMNS = (
    Column("scheduled_ms", "float", "When the trial was due, from the zero of its block's clock."),
    Column("zero_ms", "float", "When that zero was for a person, from the session's start. A pause brings a new one."),
)
_LATEST_S = 86_400
_INTERVALS = TypeAdapter[Any](Annotated[tuple[Milliseconds, ...], OneOrMore(), Field(min_length=1, max_length=1000)])
_ONSETS = TypeAdapter[Any](Annotated[tuple[float, ...], Field(min_length=1)])


def _intervals(value: Any, _: Any) -> Any:
    if not isinstance(value, dict | Range):
        return None if value is None else _INTERVALS.validate_python(value)
    drawn = Range.model_validate(value)
    if drawn.min <= 0:
        raise Problem(f"found {number_text(drawn.min)}; it must be above 0", "min")
    return drawn


def _onsets(value: Any, _: Any) -> Any:
    if not isinstance(value, str):
        return None if value is None else _ONSETS.validate_python(value)
    if not re.fullmatch(r"\{[^{}]+\}", value):
        raise Problem(f'found {quote(value)}; expected a list of seconds, or a column such as "{{onset}}"')
    return value


class Clock(Spec):
    """Starts a block's trials at set times from a zero, so that no drift builds up. A model does not wait."""

    every_ms: Annotated[float | tuple[float, ...] | Range | None, WrapValidator(_intervals)] = None
    """From one trial's start to the next: a number, a list that is used evenly, or a range `{min: …, max: …}`."""
    onsets_s: Annotated[tuple[float, ...] | str | None, WrapValidator(_onsets)] = None
    """In place of `every_ms`, each trial's start in seconds: a list, or a column of the conditions, as `"{onset}"`."""
    first_ms: Duration = 0
    """From the zero to the first trial, with `every_ms`."""
    after_ms: Duration = 0
    """How long the `wait` screen stays after the last trial."""
    start_key: Key | None = None
    """The key that gives the zero, such as a scanner's pulse. It never answers. Without it, the block's start does."""
    say: Text = "Waiting for the scanner"
    """Shown until that key comes."""
    wait: Filling = "fixation"
    """What is shown until a trial is due: `fixation` or `blank`."""
    marker: Code | None = None
    """Is sent at the zero."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (self.every_ms is None) == (self.onsets_s is None):
            raise Problem("give either `every_ms` or `onsets_s`")
        if self.onsets_s and self.first_ms:
            raise Problem("`onsets_s` already says when the first trial starts", "first_ms")
        if self.start_key in ("space", "return", "left", "right", "up", "down"):
            raise Problem("this key is needed to answer. To start by hand, put a `say` under `before`.", "start_key")
        return self

    @property
    def column(self) -> str | None:
        """The one that holds the onsets."""
        return self.onsets_s[1:-1] if isinstance(self.onsets_s, str) else None

    def onsets_ms(self, conditions: Sequence[Mapping[str, Value]], stream: Stream) -> list[float]:
        """For trials with these conditions, in the order that they come in."""
        if self.every_ms is not None:
            gaps = self._intervals_ms(len(conditions) - 1, stream)
            return [round(onset, 6) for onset in itertools.accumulate(gaps, initial=self.first_ms)]
        if isinstance(self.onsets_s, tuple):
            return self.listed_ms(self.onsets_s, len(conditions))
        return self.listed_ms([row.get(self.column or "") for row in conditions], len(conditions))

    def listed_ms(self, given_s: Sequence[Value], trials: int) -> list[float]:
        """Raises `Problem` unless there is an onset for each trial, and they rise."""
        if len(given_s) < trials:
            raise Problem(f"found {len(given_s):,} onsets for {trials:,} trials", "onsets_s")
        onsets: list[float] = []
        for number, onset in enumerate(given_s[:trials], 1):
            if not isinstance(onset, int | float) or not 0 <= onset <= _LATEST_S:
                raise Problem(f"trial {number} has {quote(onset)}; allowed are 0 to {_LATEST_S:,} seconds", "onsets_s")
            if onsets and onset * 1000 <= onsets[-1]:
                advice = " Give the conditions `order: as-written`, and use each row once." if self.column else ""
                raise Problem(f"trial {number} has {quote(onset)}, but onsets must rise.{advice}", "onsets_s")
            onsets.append(round(onset * 1000, 6))
        return onsets

    def _intervals_ms(self, count: int, stream: Stream) -> list[float]:
        if isinstance(self.every_ms, Range):
            return [self.every_ms.draw(stream) for _ in range(count)]
        assert isinstance(self.every_ms, tuple)
        rounds, remainder = divmod(count, len(self.every_ms))
        return stream.shuffled([*self.every_ms * rounds, *stream.shuffled(self.every_ms)[:remainder]])
