"""A rough estimate of how long a person takes. It rests on usual speeds, and on no measurement of this protocol."""

import math
from collections.abc import Iterable

from yoked.engine.clock import Start
from yoked.engine.screens import Choose, Enter, FormPage, Rate, Screen, Show, Write

_WORDS_PER_S = 4
_ANSWER_S = {Choose: 1.2, Rate: 1.8, Enter: 3.5, Write: 20}
_PAGE_S, _REST_S, _SETTING_UP_S = 1.5, 15, 45


class Length:
    def __init__(self) -> None:
        self._seconds: float = _SETTING_UP_S
        self._read: set[str] = set()
        self._zeros: dict[int, float] = {}

    def wait_for(self, start: Start | None) -> None:
        if start:
            self._seconds = max(self._seconds, self._zeros.setdefault(start.block, self._seconds) + start.at_ms / 1000)

    def add(self, screens: Iterable[Screen]) -> None:
        for screen in screens:
            if isinstance(screen, Show) and screen.ms:
                self._seconds += screen.ms / 1000
                continue
            new = set(screen.texts()) - self._read  # nobody reads the same question on every trial
            self._read |= new
            self._seconds += sum(len(text.split()) for text in new) / _WORDS_PER_S + _answering_s(screen)

    @property
    def minutes(self) -> int:
        """Rounded up, and past a quarter of an hour to a multiple of five."""
        minutes = math.ceil(self._seconds / 60)
        return minutes if minutes <= 15 else 5 * math.ceil(minutes / 5)


def _answering_s(screen: Screen) -> float:
    if isinstance(screen, FormPage):
        return _PAGE_S + sum(_PAGE_S + _answering_s(item.asks) for item in screen.items)
    if isinstance(screen, Show):
        return _REST_S if screen.style == "rest" else _PAGE_S
    if isinstance(screen, Choose) and screen.no_response and screen.deadline_ms:
        return screen.deadline_ms / 1000
    return next(seconds for kind, seconds in _ANSWER_S.items() if isinstance(screen, kind))
