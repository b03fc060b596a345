"""Waiting for a person's presses, up to a deadline or to Escape."""

import math
from collections.abc import Iterator

from yoked.adapters.window.display import Display
from yoked.adapters.window.inputs import Inputs
from yoked.adapters.window.view import Press

_POLL_S = 0.001
_ARRIVAL_S = 0.005
"""A press can take this long to arrive."""


class Paused(Exception):
    pass


def heed_escape(inputs: Inputs) -> None:
    if inputs.escaped:
        raise Paused


def presses(display: Display, inputs: Inputs, onset: float, due: float = math.inf) -> Iterator[Press | None]:
    """Those from `onset` to `due`, by their own times. None marks each moment at which no more are waiting."""
    while True:
        now = display.now()
        if press := inputs.take(onset, due):
            yield press
            continue
        heed_escape(inputs)
        if now > due + _ARRIVAL_S:
            return
        yield None
        display.sleep(_POLL_S)
