"""Who is in progress, done or gone, and what they are owed."""

import math
from collections import Counter
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import TYPE_CHECKING

from yoked.adapters.browser.adapter import BROWSER
from yoked.core.arguments import PathLike, argument
from yoked.core.columns import Column, Value, number_text
from yoked.core.errors import InputError, YokedError, no_such, printable
from yoked.core.progress import aligned
from yoked.runner.messages import Printed, log, money, not_allowed
from yoked.runner.session.pay import Earner, earners
from yoked.runner.session.standing import Stage, Standing, standing_of
from yoked.runner.session.tickets import issue_token, read_ticket
from yoked.storage import tables
from yoked.storage.folder import find_sessions

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = (
    *(Column(name, "text") for name in ("participant", "state", "group")),
    Column("pilot", "bool"),
    *(Column(name, "int") for name in ("trials", "planned_trials")),
    *(Column(name, "float") for name in ("minutes", "accuracy", "points", "bonus", "cost_usd")),
    *(Column(name, "text") for name in ("flags", "session")),
)


class Status(Printed):
    """The sessions under a folder, as they stood when it was read. Printing it gives a table."""

    def __init__(self, standings: Sequence[Standing], bonus: float | None, damaged: Sequence[str]) -> None:
        self._standings, self._per_point, self._damaged = standings, bonus, damaged

    @property
    def table(self) -> "pd.DataFrame":
        """A row for each session, in the order of arrival.

        `state` is `in progress`, `done`, `ended early`, `screened out`, `gone`, `declined`, `waiting` or `failed`. The
        other columns are `participant`, `group`, `pilot`, `trials`, `planned_trials`, `minutes`, `accuracy`, `points`,
        `bonus`, `cost_usd`, `flags` and `session`.
        """
        return tables.frame(map(self._row, self._standings), _COLUMNS)

    def _bonus(self, one: Standing) -> Decimal | None:
        if self._per_point is None or one.points is None:
            return None
        amount = Decimal(number_text(max(one.points, 0))) * Decimal(number_text(self._per_point))
        return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)

    def _row(self, one: Standing) -> dict[str, Value]:
        info, bonus = one.info, self._bonus(one)
        return {
            **info.identity(),
            "state": str(one.stage),
            "trials": one.trials,
            "planned_trials": info.totals.planned_trials,
            "minutes": round(one.minutes, 2),
            "accuracy": one.accuracy,
            "points": one.points,
            "bonus": None if bonus is None else float(bonus),
            "cost_usd": one.cost_usd,
            "flags": ", ".join(one.flags),
        }

    def prolific(self, wave: int | None = None) -> str:
        """List the people online who are to be paid, each once, for Prolific's bulk actions.

        They are those who did every trial or were screened out, pilots aside. A list of bonuses has only those who
        were on no earlier one, and each session notes which list it was on.

        Parameters
        ----------
        wave
            The number of an earlier list of bonuses, from 1, to give it again.

        Returns
        -------
        str
            With `bonus`, a line `ID,AMOUNT` for each who earned any. Without it, an id on each line, to approve.
        """
        if self._damaged:
            raise YokedError("\n".join([*self._damaged, "The list would miss whoever that is, so none is given."]))
        people = earners(self._standings)
        if self._per_point is None:
            if wave is not None:
                raise InputError(f"{argument('wave')} names a list of bonuses, so it needs {argument('bonus')}")
            return "\n".join({one.id.casefold(): one.id for one in people if one.needs_approval}.values())
        amounts: dict[str, tuple[str, Decimal]] = {}
        for one in self._new_wave(people) if wave is None else self._earlier_wave(people, wave):
            id, amount = amounts.get(one.id.casefold(), (one.id, Decimal(0)))
            amounts[one.id.casefold()] = id, amount + (self._bonus(one.standing) or 0)
        return "\n".join(f"{id},{amount}" for id, amount in amounts.values() if amount)

    def _new_wave(self, people: list[Earner]) -> list[Earner]:
        earlier = Counter(wave for one in people if (wave := one.wave))
        new = [one for one in people if one.wave is None and self._bonus(one.standing)]
        for one in new:
            one.put_on_list(max(earlier, default=0) + 1)
        for wave, count in sorted(earlier.items()):
            again = argument("wave", wave)
            log.warning("Left out: %d on list %d. If that was never paid, %s gives it again.", count, wave, again)
        return new

    def _earlier_wave(self, people: list[Earner], wave: int) -> list[Earner]:
        if not (listed := [one for one in people if one.wave == wave]):
            waves = sorted({str(one.wave) for one in people if one.wave})
            raise InputError(f"{argument('wave')}: {no_such('list of bonuses', str(wave), waves)}")
        return listed

    def new_link(self, id: str) -> str:
        """Let someone go on in another browser. Once the link is used, the old browser is refused.

        Parameters
        ----------
        id
            Of a session online.

        Returns
        -------
        str
            What to add to the study's address. It is a secret, for that person alone.
        """
        online = [one for one in self._standings if one.info.participant.adapter == BROWSER]
        online = [one for one in online if one.stage != Stage.DECLINED]
        own = [one for one in online if one.info.participant.id.casefold() == id.casefold()]
        if not own:
            ids = [one.info.participant.id for one in online]
            raise InputError(f"{argument('new_link')}: {no_such('participant online', id, ids)}")
        ticket = read_ticket(own[-1].folder)
        query = f"?{ticket.id_param if ticket else 'id'}={own[-1].info.participant.id}"
        return f"{query}#token={issue_token(own[-1].folder)}"  # a browser sends no fragment, so no proxy logs it

    def _cells(self, one: Standing) -> dict[str, str]:
        info, bonus = one.info, self._bonus(one)
        return {
            "participant": printable(info.participant.id) + (" (pilot)" if info.design.pilot else ""),
            "state": one.stage,
            "condition": printable(info.condition or ""),
            "group": printable(info.design.group or ""),
            "trials": f"{one.trials}/{info.totals.planned_trials}",
            "minutes": f"{one.minutes:.1f}",
            "accuracy": "" if one.accuracy is None else f"{one.accuracy:.0%}",
            "points": "" if one.points is None else number_text(one.points),
            "bonus": "" if bonus is None else str(bonus),
            "cost": "" if one.cost_usd is None else money(one.cost_usd),
            "flags": ", ".join(one.flags),
        }

    def __str__(self) -> str:
        if not self._standings:
            return "No session yet."
        rows = [self._cells(one) for one in self._standings]
        names = [name for name in rows[0] if any(row[name] for row in rows)]
        table = aligned([names, *([row[name] for name in names] for row in rows)])
        originals = {one.info.session: one for one in sorted(self._standings, key=lambda one: one.trials)}
        counts = Counter(one.stage for one in originals.values())
        total = ", ".join(f"{counts[stage]} {stage}" for stage in Stage if counts[stage])
        copies = len(self._standings) - len(originals)
        return f"{table}\n\n{total}." + f" {copies} folder(s) are copies, and are not counted." * bool(copies)


def status(path: PathLike, *, bonus: float | None = None) -> Status:
    """See how the sessions under a folder stand, of people or of models, also while they run.

    Parameters
    ----------
    path
        A folder of sessions, or one session.
    bonus
        The money for each point. A bonus is rounded to hundredths, and is never below 0.

    Returns
    -------
    Status
        The table, the list for Prolific, and new links.

    Examples
    --------
    >>> session = yoked.run("first", "sim/sdt", pilot=True)
    >>> yoked.status(session).table["state"].tolist()
    ['done']
    """
    if bonus is not None and not (math.isfinite(bonus) and 0 < bonus <= 10**6):
        raise not_allowed("bonus", bonus, "an amount above 0, for each point")
    if not Path(path).is_dir():
        raise InputError(f"{path}: there is no such folder")
    standings, damaged = [], []
    for folder in find_sessions(Path(path)):
        try:
            standings.append(standing_of(folder))
        except YokedError as error:  # one must not hide the others
            log.warning("Left out: %s", error)
            damaged.append(str(error))
    if bonus is not None and any(one.trials for one in standings) and all(one.points is None for one in standings):
        raise InputError(f"{argument('bonus')}: these sessions have no points. A `points` step awards them.")
    return Status(sorted(standings, key=lambda one: one.info.created), bonus, damaged)
