"""Power: how many sessions an effect needs, by simulating studies and analysing each as a report would."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from yoked.adapters.simulated.sdt import SdtOptions
from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import has
from yoked.analysis.data.organising import organise
from yoked.analysis.data.plan import load_plan
from yoked.analysis.inference.claims import Claim, Finding, Findings
from yoked.analysis.inference.judging import Judge
from yoked.analysis.inference.topic import Topic
from yoked.analysis.stats.estimates import Estimate, share
from yoked.analysis.topics import topics
from yoked.analysis.topics.local_global import estimates
from yoked.api.load import load
from yoked.core.arguments import PathLike, argument, check_count
from yoked.core.errors import InputError, no_such, quote
from yoked.core.progress import Count, showing
from yoked.core.yaml_document import Document
from yoked.protocols.loader import Overrides, validate
from yoked.runner.messages import Printed
from yoked.runner.plan.protocol_input import ProtocolLike
from yoked.runner.simulate import simulate

SIZES = (6, 10, 16, 24, 40, 64, 100, 160)
MAX_SESSIONS, MAX_TRIALS = 1000, 2_000_000
_POOL, _LEAST_POOL = 5, 400
"""Studies are drawn from a pool of simulated sessions: so many times the largest study, and at least so many."""
_FIRST_LOOK = 24
"""Sessions that tell which effects a protocol has, and how long it is."""
_VERDICTS = {"level": "neither", "ratings": "confidence", "rouault": "confidence", "katyal": "confidence"}
_SIDES = {1: "it above {:.3g}", 0: "no clear effect", -1: "it below {:.3g}"}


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
    """

    effect: str
    table: pd.DataFrame = field(repr=False)
    target: float
    sessions: int | None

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
    plan: PathLike | Mapping[str, object] | None = None,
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
        The analysis plan that the real study will have: its file, or its keys.
    progress
        Whether to show a line of progress on stderr.

    Returns
    -------
    Power
        The share of studies of each size that found the effect.
    """
    loaded, planned = load(protocol, set=set), load_plan(plan)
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

    def pool(count: int) -> Data:
        dataset = simulate(loaded, observer, range(seed * 10**5, seed * 10**5 + count), work.add)[0]
        data = organise(dataset, planned)
        arm, *others = data.arms
        if others:
            raise planned.refusal("this parts the sessions into several arms, and power is worked out for one", "split")
        if len(arm.unit) < count / 2:
            fault = f"this leaves out {count - len(arm.unit)} of {count} simulated sessions; the limit is half"
            raise planned.refusal(fault, "exclude", "sessions")
        return replace(data, arms=[replace(arm, protocol=loaded.model_dump(mode="json"))])

    data = pool(_FIRST_LOOK)
    (arm,) = data.arms
    if len(arm.trials) / len(arm.unit) * max(_POOL * sizes[-1], _LEAST_POOL) > MAX_TRIALS:
        raise InputError(
            f"{argument('sessions')}: studies of {sizes[-1]} would need "
            f"over {MAX_TRIALS:,} simulated trials. Give fewer."
        )
    test = _Test.of(data, effect)
    with showing(work.progress, "sessions and studies", shown=progress):
        for size in sizes:
            if len(arm.unit) < _POOL * size or not rows:
                count = max(_POOL * (sizes[-1] if sessions or size > 80 else 1), _LEAST_POOL)
                work.total += count
                (arm,) = (data := pool(count)).arms
                wanted, words = test.goal(data, _VERDICTS.get(observer.rule, observer.rule))
            work.total += studies
            drawn = _studies(arm, size, studies, seed, work.add)
            outcomes = Counter(test.outcome(replace(data, arms=[study])) for study in drawn)
            found = share(outcomes.pop(wanted, 0), studies)
            rows.append((size, found.value, found.low, found.high, outcomes.most_common(1)[0][0] if outcomes else ""))
            if found.value >= target and not sessions:
                break
    table = pd.DataFrame(rows, columns=["sessions", "power", "ci_low", "ci_high", "otherwise"])
    return Power(words, table, target, next((row[0] for row in rows if row[1] >= target), None))


def _studies(pool: Arm, size: int, count: int, seed: int, tick: Callable[[], None]) -> Iterator[Arm]:
    """Each takes the groups in turn, as a real study would."""
    generator = np.random.default_rng([seed, size])
    by_group = pool.trials.drop_duplicates("session").groupby("group", dropna=False)["session"]
    groups = [ids.to_numpy(object) for _, ids in by_group]
    for _ in range(count):
        shuffled = [generator.permutation(groups[index]) for index in generator.permutation(len(groups))]
        yield pool.only([id for turn in itertools.zip_longest(*shuffled) for id in turn if id is not None][:size])
        tick()


@dataclass(frozen=True)
class _Test:
    """One claim of a report, or its verdict on the estimates, corrected with the report's other primary claims."""

    topics: Sequence[Topic]
    """Those that make a primary claim or the one in question. The rest would only take time."""
    name: str
    claim: Claim | None
    """None for the verdict."""

    @classmethod
    def of(cls, sample: Data, effect: str | None) -> "_Test":
        judge = Judge(sample, topics())
        judge.check_names()
        every = list(judge.claims_on_arms(exploratory=True))
        cases = Counter(claim.measure.name for claim in every)
        known: dict[str, Claim | None] = {}
        (arm,) = sample.arms
        if has(arm.blocks, "estimate") and has(arm.trials, "confidence"):
            known["verdict"], effect = None, effect or "verdict"
        for claim in every:
            name = claim.measure.name
            known[name if cases[name] == 1 else f"{name}:{claim.task}"] = claim
        if effect is None or effect not in known:
            fault = no_such("effect in this protocol", effect, known) if effect else f"name one of: {', '.join(known)}"
            raise InputError(f"{argument('effect')}: {fault}")
        test = cls((), effect, known[effect])
        return replace(test, topics=judge.topics_of(claim for claim in every if claim.primary or test._is(claim)))

    def _is(self, claim: Claim) -> bool:
        own = self.claim
        return own is not None and (claim.measure, claim.task, claim.against) == (own.measure, own.task, "")

    def _judged(self, study: Data) -> tuple[Findings, Finding | None]:
        """A report calls only a primary claim clear, so the one in question counts as one."""
        judge = Judge(study, self.topics)
        claims = [*judge.claims_on_arms(exploratory=False), *(one.claim for one in judge.contrasts(exploratory=False))]
        entry = self.claim and judge.observed.entry(study.arms[0], self.claim.task, self.claim.measure)
        if entry and not any(map(self._is, claims)):
            claims.append(judge.claim_on(entry, is_primary=True))
        judged = Findings(claims)
        return judged, next((finding for finding in judged.primary if self._is(finding.claim)), None)

    def outcome(self, study: Data) -> str:
        judged, finding = self._judged(study)
        if self.claim is None:
            return estimates.verdict(judged, study.arms[0])
        return _SIDES[finding.sign if finding else 0].format(self.claim.reference)

    def goal(self, pool: Data, verdict: str) -> tuple[str, str]:
        """The outcome that counts, and that in words."""
        if self.claim is None:
            return verdict, f"the verdict “{verdict}”"
        if (finding := self._judged(pool)[1]) is None:
            why = self.claim.estimate.note or "it has no interval"
            raise InputError(f"{argument('effect')}: {self.name} cannot be estimated for this observer: {why}")
        found = finding.claim.estimate
        wanted = _SIDES[1 if found.value > finding.claim.reference else -1].format(self.claim.reference)
        size = f"in {len(pool.arms[0].unit)} sessions it is {found:.3g}"
        if not finding.sign:
            size += ", so there may be no effect to find"
        if not self.claim.primary:
            size += "; counted as one more primary claim, which it is only if a plan names it"
        return wanted, f"{self.name} {wanted.removeprefix('it ')} ({size})"
