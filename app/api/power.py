"""Power: how many sessions an effect needs, by simulating studies and analysing each as a report would."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd
from threadpoolctl import threadpool_limits

from yoked.analysis.stats.estimates import Estimate, share
from yoked.core.arguments import PathLike, argument, check_count
from yoked.core.errors import InputError, printable
from yoked.core.progress import Count, showing
from yoked.protocols.loader import Overrides
from yoked.runner.messages import Printed, not_allowed
from yoked.runner.plan.protocol_input import ProtocolLike
from yoked.runner.power import pools
from yoked.runner.power.goals import goal_for, key_of, side_of, words_of

SIZES = (6, 10, 16, 24, 40, 64, 100, 160)
MAX_SESSIONS, MAX_TRIALS = 1000, 2_000_000
_POOL, _LEAST_POOL = 5, 400
"""Studies are drawn from a pool of simulated sessions: so many times the largest study, and at least so many."""
_FIRST_LOOK = 24
"""Sessions that tell which effects a protocol has, and how long it is."""


@dataclass(frozen=True)
class Power(Printed):
    """How often simulated studies of each size found an effect.

    Attributes
    ----------
    effect
        What a study had to find, in words.
    table
        A row for each number of sessions: `sessions`, `power`, `ci_low`, `ci_high` and the commonest
        `otherwise`.
    target
        The power that was asked for.
    sessions
        The fewest of those tried that reach the target, or None.
    claims
        For a study, a row for each size and primary contrast: `sessions`, `claim`, its true `value`, whether it
        `is_real`, and `power`, the share of studies that called it clear.
    """

    effect: str
    table: pd.DataFrame = field(repr=False)
    target: float
    sessions: int | None
    claims: pd.DataFrame = field(repr=False)

    def __str__(self) -> str:
        lines = [f"Simulated studies that found {self.effect}:", "  sessions  power"]
        for row in self.table.to_dict("records"):
            found = Estimate(row["power"], row["ci_low"], row["ci_high"])
            otherwise = f"; otherwise mostly {row['otherwise']}" if row["otherwise"] else ""
            lines.append(f"  {row['sessions']:>8}  {found:.0%}{otherwise}")
        if len(self.claims) and self.claims["is_real"].sum() > len(self.table):
            size = self.table["sessions"].iloc[-1]
            lines.append(f"Each of them, with {size} sessions a cell:")
            for row in self.claims[self.claims["is_real"] & (self.claims["sessions"] == size)].to_dict("records"):
                lines.append(f"  {row['power']:>8.0%}  {printable(row['claim'])} ({row['value']:+.3g})")
        enough = (
            f"{self.sessions} sessions{' of each arm' * bool(len(self.claims))} reach"
            if self.sessions
            else "None of these reaches"
        )
        return "\n".join([*lines, f"{enough} a power of {self.target:.0%}."])


def power(
    protocol: ProtocolLike,
    *,
    options: Mapping[str, object] | None = None,
    effect: str | None = None,
    sessions: int | Sequence[int] = (),
    studies: int = 100,
    target: float = 0.8,
    seed: int = 0,
    set: Overrides = (),
    plan: PathLike | Mapping[str, object] | None = None,
    progress: bool = True,
) -> Power:
    """Find how many sessions an effect needs, by simulating studies of `sim/sdt` and analysing each as a report would.

    Parameters
    ----------
    protocol
        A built-in's name, a file or a `Protocol`. Or a study's file, whose people and models `sim/sdt` stands in for.
    options
        Those of `sim/sdt`, which state the effect. For a study, `when` can name a model or a level.
    effect
        `verdict`, or a measure as the report's tables name it, with `:CASE` if it has several. For a study, the default
        is every primary contrast in which the observers differ.
    sessions
        The sizes to try, in sessions of each arm. Without it, studies grow until one size reaches `target`.
    studies
        How many studies of each size to simulate.
    target
        The power that is wanted.
    seed
        Of the simulation.
    set
        Changes to keys of the protocol.
    plan
        The analysis plan that the real study will have: its file, or its keys. By default a study's own.
    progress
        Whether to show a line of progress on stderr.

    Returns
    -------
    Power
        The share of studies of each size that found the effect.
    """
    setting = pools.setting_of(protocol, options or {}, set, plan)
    sessions = [sessions] if isinstance(sessions, int) else list(sessions)
    for size in sessions:
        check_count("sessions", size, 1, MAX_SESSIONS)
    check_count("studies", studies, 10, 10_000)
    if not (isinstance(target, int | float) and 0.05 <= target <= 0.99):
        raise not_allowed("target", target, "0.05 to 0.99")
    check_count("seed", seed, 0, 10**9)
    sizes, work = sorted({*sessions}) or SIZES, Count(total=_FIRST_LOOK)
    pool, least = setting.pool(_FIRST_LOOK, seed, work.add), _LEAST_POOL // min(len(setting.arms), 4)
    most = MAX_TRIALS / sum(len(arm.trials) / len(arm.unit) for arm in pool.arms)
    if max(_POOL * sizes[-1 if sessions else 0], least) > most:
        fault = (
            f"studies of {sizes[-1 if sessions else 0]} would need over {MAX_TRIALS:,} simulated trials. Give fewer."
        )
        raise InputError(f"{argument('sessions')}: {fault}")
    goal, claims = goal_for(pool, effect), []
    rows: list[tuple[int, float, float, float, str]] = []
    with showing(work.progress, "sessions and studies", shown=progress), threadpool_limits(1):
        for size in (size for size in sizes if _POOL * size <= most):
            if len(pool.arms[0].unit) < _POOL * size or not rows:
                count = max(_POOL * (sizes[-1] if sessions else size), least)
                work.total += count
                pool = setting.pool(count, seed, work.add)
                goal, truths = goal.set_by(pool, setting), goal.judged(pool).primary if setting.study else []
            work.total += studies
            failures, found = Counter[str](), Counter[object]()
            for study in pools.studies(pool, size, studies, seed):
                judged = goal.judged(study)
                failures[goal.failure(study, judged)] += 1
                found.update((key_of(one.claim), one.sign) for one in judged.primary)
                work.add()
            hits = share(failures.pop("", 0), studies)
            rows.append((size, hits.value, hits.low, hits.high, max(failures, key=failures.__getitem__, default="")))
            for truth in (truth for truth in truths if truth.claim.against):
                key, claim = key_of(truth.claim), truth.claim
                clear = found[key, side_of(truth)] if key in goal.effects else found[key, 1] + found[key, -1]
                claims.append((size, words_of(claim), claim.estimate.value, key in goal.effects, clear / studies))
            if hits.value >= target and not sessions:
                break
    table = pd.DataFrame(rows, columns=["sessions", "power", "ci_low", "ci_high", "otherwise"])
    each = pd.DataFrame(claims, columns=["sessions", "claim", "value", "is_real", "power"])
    return Power(goal.words, table, target, next((row[0] for row in rows if row[1] >= target), None), each)
