"""Power: how many sessions an effect needs, by simulating studies and analysing each as a report would."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from yoked.adapters.simulated.sdt import SdtOptions
from yoked.analysis.data.arms import Arm, organise
from yoked.analysis.data.frames import has
from yoked.analysis.data.plan import load_plan
from yoked.analysis.measures.results import Probe
from yoked.analysis.sections import estimates
from yoked.analysis.sections.assemble import PROBES
from yoked.analysis.stats.estimates import Estimate, share, side
from yoked.api.load import load
from yoked.core.arguments import PathLike, argument, check_count
from yoked.core.errors import InputError, no_such, quote
from yoked.core.progress import Count, showing
from yoked.core.yaml_document import Document
from yoked.protocols.loader import Overrides, validate
from yoked.runner.messages import Printed
from yoked.runner.protocol_input import ProtocolLike
from yoked.runner.simulate import simulate

SIZES = (6, 10, 16, 24, 40, 64, 100, 160)
MAX_SESSIONS, MAX_TRIALS = 1000, 2_000_000
_POOL, _LEAST_POOL = 5, 400
"""Studies are drawn from a pool of simulated sessions: so many times the largest study, and at least so many."""
_FIRST_LOOK = 24
"""Sessions that tell which effects a protocol has, and how long it is."""
_VERDICTS = {"level": "neither", "ratings": "confidence", "rouault": "confidence", "katyal": "confidence"}
_Test = Callable[[Arm], str]


@dataclass(frozen=True)
class Power(Printed):
    """How often simulated studies of each size found an effect."""

    effect: str
    """What a study had to find, in words."""
    table: pd.DataFrame = field(repr=False)
    """A row for each number of sessions: `sessions`, `power`, `ci_low`, `ci_high` and the commonest `otherwise`."""
    target: float
    """The power that was asked for."""
    sessions: int | None
    """The fewest of those tried that reach the target, or None."""

    def __str__(self) -> str:
        lines = [f"Simulated studies that found {self.effect}:", "  sessions  power"]
        for row in self.table.to_dict("records"):
            found = Estimate(row["power"], row["ci_low"], row["ci_high"])
            otherwise = f"; otherwise mostly {row['otherwise']}" if row["otherwise"] else ""
            lines.append(f"  {row['sessions']:>8}  {found:.0%}{otherwise}")
        enough = f"{self.sessions} sessions reach" if self.sessions else "None of these reaches"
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
    plan: PathLike | None = None,
    progress: bool = True,
) -> Power:
    """Find how many sessions an effect needs, by simulating studies of `sim/sdt` and analysing each as a report would.

    Parameters
    ----------
    protocol
        A built-in's name, a file or a `Protocol`.
    options
        Those of `sim/sdt`, which state the effect.
    effect
        `verdict`, or a measure as the report's tables name it, with `:CASE` if it has several.
    sessions
        The sizes of study to try. Without it, studies grow until one size reaches `target`.
    studies
        How many studies of each size to simulate.
    target
        The power that is wanted.
    seed
        Of the simulation.
    set
        Changes to keys of the protocol.
    plan
        The file of the analysis plan that the real study will have.
    progress
        Whether to show a line of progress on stderr.

    Returns
    -------
    Power
        The share of studies of each size that found the effect.
    """
    loaded, planned = load(protocol, set=set), load_plan(None if plan is None else Path(plan))
    observer = validate(SdtOptions, Document(argument("options"), dict(options or {})), Path())
    sessions = [sessions] if isinstance(sessions, int) else list(sessions)
    for size in sessions:
        check_count("sessions", size, 1, MAX_SESSIONS)
    check_count("studies", studies, 10, 10_000)
    if not (isinstance(target, int | float) and 0.05 <= target <= 0.99):
        raise InputError(f"{argument('target')}: found {quote(target)}; allowed is 0.05 to 0.99")
    check_count("seed", seed, 0, 10**9)
    sizes, work = sorted({*sessions}) or SIZES, Count(total=_FIRST_LOOK)
    rows: list[tuple[int, float, float, float, str]] = []

    def pool(count: int) -> Arm:
        dataset = simulate(loaded, observer, range(seed * 10**5, seed * 10**5 + count), work.add)[0]
        arm, *others = organise(dataset, planned).arms
        if others:
            raise planned.refusal("this parts the sessions into several arms, and power is worked out for one", "split")
        if len(arm.unit) < count / 2:
            fault = f"this leaves out {count - len(arm.unit)} of {count} simulated sessions; the limit is half"
            raise planned.refusal(fault, "exclude", "sessions")
        return replace(arm, protocol=loaded.model_dump(mode="json"))

    arm = pool(_FIRST_LOOK)
    if len(arm.trials) / len(arm.unit) * max(_POOL * sizes[-1], _LEAST_POOL) > MAX_TRIALS:
        raise InputError(
            f"{argument('sessions')}: studies of {sizes[-1]} would need "
            f"over {MAX_TRIALS:,} simulated trials. Give fewer."
        )
    make_test = _choose(arm, effect, _VERDICTS.get(observer.rule, observer.rule))
    with showing(work.progress, "sessions and studies", shown=progress):
        for size in sizes:
            if len(arm.unit) < _POOL * size or not rows:
                count = max(_POOL * (sizes[-1] if sessions or size > 80 else 1), _LEAST_POOL)
                work.total += count
                test, wanted, words = make_test(arm := pool(count))
            work.total += studies
            outcomes = Counter(test(study) for study in _studies(arm, size, studies, seed, work.add))
            found = share(outcomes.pop(wanted, 0), studies)
            rows.append((size, found.value, found.low, found.high, outcomes.most_common(1)[0][0] if outcomes else ""))
            if found.value >= target and not sessions:
                break
    table = pd.DataFrame(rows, columns=["sessions", "power", "ci_low", "ci_high", "otherwise"])
    return Power(words, table, target, next((row[0] for row in rows if row[1] >= target), None))


def _studies(pool: Arm, size: int, count: int, seed: int, tick: Callable[[], None]) -> Iterator[Arm]:
    """Each takes the groups in turn, as a real study would."""
    generator = np.random.default_rng([seed, size])
    places = [table.groupby("session").indices for table in (pool.trials, pool.blocks)]
    by_group = pool.trials.drop_duplicates("session").groupby("group", dropna=False)["session"]
    groups = [ids.to_numpy(object) for _, ids in by_group]
    for _ in range(count):
        shuffled = [generator.permutation(groups[index]) for index in generator.permutation(len(groups))]
        ids = [id for turn in itertools.zip_longest(*shuffled) for id in turn if id is not None][:size]
        trials, blocks = (
            table.iloc[np.concatenate([place[id] for id in ids])].reset_index(drop=True)
            for table, place in zip((pool.trials, pool.blocks), places, strict=True)
        )
        yield replace(pool, unit={id: id for id in ids}, trials=trials, blocks=blocks)
        tick()


def _choose(sample: Arm, effect: str | None, verdict: str) -> Callable[[Arm], tuple[_Test, str, str]]:
    """Gives, for a pool, the test of one study, the outcome that counts, and that in words."""
    has_verdict = has(sample.blocks, "estimate") and has(sample.trials, "confidence")
    if has_verdict and effect in (None, "verdict"):
        return lambda pool: (lambda arm: estimates.fit(arm).verdict, verdict, f"the verdict “{verdict}”")
    known: dict[str, tuple[Probe, str, str]] = {}
    for probe in PROBES:
        found = [(case, measure.name) for case, measure, _ in probe(sample) if measure.reference is not None]
        cases = Counter(name for _, name in found)
        known |= {name if cases[name] == 1 else f"{name}:{case}": (probe, case, name) for case, name in found}
    if effect not in known:
        allowed = ["verdict", *known] if has_verdict else list(known)
        fault = no_such("effect in this protocol", effect, allowed) if effect else f"name one of: {', '.join(allowed)}"
        raise InputError(f"{argument('effect')}: {fault}")
    probe, case, name = known[effect]

    def measured(arm: Arm) -> tuple[Estimate, float]:
        """And the value of no effect."""
        for own_case, measure, found in probe(arm):
            if (own_case, measure.name) == (case, name):
                return found, measure.reference or 0
        return Estimate(), 0

    def for_pool(pool: Arm) -> tuple[_Test, str, str]:
        found, null = measured(pool)
        if not found:
            raise InputError(f"{argument('effect')}: {effect} cannot be estimated for this observer: {found.note}")
        outcomes = {1: f"it above {null:g}", 0: "no clear effect", -1: f"it below {null:g}"}
        wanted, size = outcomes[1 if found.value > null else -1], f"in {len(pool.unit)} sessions it is {found:.3g}"
        if not side(found, null):
            size += ", so there may be no effect to find"
        return lambda arm: outcomes[side(*measured(arm))], wanted, f"{effect} {wanted.removeprefix('it ')} ({size})"

    return for_pool
