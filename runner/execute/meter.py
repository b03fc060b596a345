"""Keeping one session's requests within every budget that holds for it."""

import asyncio
import itertools
from collections.abc import Callable
from pathlib import Path

from yoked.adapters.waiting import Quote
from yoked.runner.execute.budget import Budget, budgets_over
from yoked.runner.progress import Progress
from yoked.runner.session.opening import OpenSession

_LOOK_AGAIN_S = 0.01
_LOOKS_BETWEEN_SEARCHES = 100


class SessionMeter:
    """`line` is shared by the sessions of one event loop, so that only the first of those that wait keeps looking."""

    def __init__(self, folder: Path, session: OpenSession, progress: Progress, line: asyncio.Lock) -> None:
        self._folder, self._session, self._progress, self._line = folder.resolve(), session, progress, line
        self.budgets = budgets_over(folder)
        self._quote: Callable[[], Quote] = lambda: Quote(0, 0)
        self.paid(None)  # a killed process may have left one on its way

    async def admit(self, quote: Callable[[], Quote]) -> None:
        self._quote = quote
        self._progress.check()
        if not self.budgets:
            return
        quoted = quote()
        async with self._line:
            try:
                for budget in self.budgets:
                    await self._wait_for_room(budget, quoted)
            except BaseException:
                self.paid(0)
                raise

    async def _wait_for_room(self, budget: Budget, quote: Quote) -> None:
        for looks in itertools.count(1):
            if budget.admit(self._folder, quote):
                return
            await asyncio.sleep(_LOOK_AGAIN_S)
            self._progress.check()
            if looks % _LOOKS_BETWEEN_SEARCHES == 0:
                budget.settle_abandoned()

    def paid(self, usd: float | None) -> None:
        for budget in self.budgets:
            budget.settle(self._folder, usd)

    def lost(self, usd: float | None) -> None:
        self.paid(usd)
        self._session.note_lost(self._quote().estimate_usd if usd is None else usd)
