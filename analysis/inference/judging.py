"""From observations to findings. Which claims are primary follows from the plan and the design, never from a result.

A design asks about each arm, and about each comparison, by the protocol's own measures and the usual ones. A study with
factors asks about those factors, and by the usual measures only if its protocol has none of its own.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from yoked.analysis.data.arms import Data
from yoked.analysis.inference.claims import Claim, Findings, Sides
from yoked.analysis.inference.comparisons import Comparison, comparisons
from yoked.analysis.inference.contrast import Weights, contrast, value_of
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.observations import Cell, Entry, Observations
from yoked.analysis.inference.results import Contrast, Results, named_case, subject
from yoked.analysis.inference.topic import Topic, is_own
from yoked.analysis.stats.estimates import Estimate, constant
from yoked.core.errors import InputError, no_such, quote
from yoked.engine.protocol.log_columns import IDENTITY
from yoked.storage.study_record import BASELINE, MODEL


class Judge:
    def __init__(self, data: Data, topics: Sequence[Topic], tick: Callable[[int], None] = lambda _: None) -> None:
        self.data, self.topics = data, [topic._for(data, topics) for topic in topics]
        self.observed = Observations(data, self.topics, tick)

    def results(self, *, exploratory: bool = True) -> Results:
        """Without `exploratory`, the other claims are left out, which saves time."""
        comparisons(self.data)  # a plan's faults come before the long work
        for topic in self.topics:
            topic.check(self.data)
        if exploratory:
            self.check_names()
        contrasts = self.contrasts(exploratory)
        findings = Findings([*self.claims_on_arms(exploratory), *(one.claim for one in contrasts)])
        concluded = [one for topic in self.topics for one in topic.conclude(self.observed, findings)]
        return Results(self.observed, contrasts, findings.reworded(concluded))

    def topics_of(self, claims: Iterable[Claim]) -> list[Topic]:
        """Those that it takes to make these claims again in a like study. A session is scored once for all topics."""
        names = {name for claim in claims for name in (claim.measure.name, claim.measure.about)}
        entries = (entry for arm in self.data.arms for entry in self.observed.entries(arm).values())
        needed = {entry.topic for entry in entries if entry.measure.name in names}
        return [topic for topic in self.topics if topic.unit != "arm" or topic in needed]

    def claims_on_arms(self, exploratory: bool) -> Iterator[Claim]:
        """Each arm's values, against chance or an ideal observer."""
        for arm in self.data.arms:
            usual = {task: self._usual([(arm, task)]) for task in arm.tasks}
            for entry in self.observed.entries(arm).values():
                is_primary = self._is_primary_alone(entry, usual.get(entry.case, ()))
                if math.isfinite(entry.reference) and (is_primary or exploratory):
                    yield self.claim_on(entry, is_primary)

    def claim_on(self, entry: Entry, is_primary: bool) -> Claim:
        cell = entry.arm, entry.case
        mean = self.observed.mean(*cell, entry.measure)
        assert mean is not None
        claim = self._claim(entry, {cell: 1}, mean, is_primary)
        bound = claim.bound or entry.observations[0].smallest_effect
        return replace(claim, reference=entry.reference, bound=bound, own=entry.is_asked("arm"))

    def _is_primary_alone(self, entry: Entry, usual: Sequence[Measure]) -> bool:
        named, study = self.data.plan.primary, self.data.dataset.study
        is_asked = entry.is_asked("arm")
        if named is not None and not entry.measure.is_planned:
            is_asked = not {entry.measure.name, entry.measure.about}.isdisjoint(named)
        if not (study and study.factors):
            return is_asked or (named is None and entry.measure in usual)
        # What a cell shares with its baseline is judged as an effect.
        model, is_baseline = entry.arm.traits.get(MODEL), entry.arm.traits["condition"] == BASELINE
        if not is_asked or is_baseline or not model:
            return is_asked
        baselines = (
            arm for arm in self.data.arms if (arm.traits.get(MODEL), arm.traits["condition"]) == (model, BASELINE)
        )
        return not any(self.observed.entry(arm, entry.case, entry.measure) for arm in baselines)

    def _usual(self, cells: Sequence[Cell]) -> list[Measure]:
        if not all(map(self.observed.design, cells)):
            return []
        return [measure for topic in self.topics for measure in topic.usual(self.observed, cells)]

    def contrasts(self, exploratory: bool) -> list[Contrast]:
        """One for each measure, case and pair of sides. It is primary if any comparison makes it so."""
        found: dict[tuple[object, ...], Contrast] = {}
        for comparison in comparisons(self.data):
            for one in self._contrasts_of(comparison, exploratory) if comparison.is_asked or exploratory else ():
                key = one.claim.measure, one.claim.task, one.claim.of, one.claim.against
                if key not in found or one.claim.primary > found[key].claim.primary:
                    found[key] = one
        return list(found.values())

    def _contrasts_of(self, comparison: Comparison, exploratory: bool) -> Iterator[Contrast]:
        entries = [
            entry
            for entry in self.observed.entries(comparison.sides[0]).values()
            if (not comparison.tasks or entry.case == comparison.tasks[0])
            and all(self.observed.entry(*cell, entry.measure) for cell in comparison.cells(entry.case))
        ]
        for name in (name for name in comparison.named if name not in {one.measure.name for one in entries}):
            sides = " and ".join(quote(arm.name, 200) for arm in comparison.sides)
            raise self.data.planned.refusal(f"{sides} do not both have {quote(name)} in one task", "contrasts")
        main = self._main(comparison, entries) if comparison.is_asked else []
        for entry in entries:
            is_primary = entry in main
            if not is_primary and (comparison.named or not exploratory or not entry.measure.is_compared):
                continue
            weights = comparison.cells(entry.case)
            difference = contrast(self.observed, weights, entry.measure)
            assert difference
            if is_primary or _is_worth_a_row(entry, difference.estimate):
                claim = self._claim(entry, weights, difference.estimate, is_primary)
                yield Contrast(comparison, difference, self._worded(comparison, claim))

    def _main(self, comparison: Comparison, entries: Sequence[Entry]) -> list[Entry]:
        if comparison.named:
            return [entry for entry in entries if entry.measure.name in comparison.named]
        if (named := self.data.plan.primary) is not None:
            return [entry for entry in entries if entry.measure.name in named or entry.measure.is_planned]
        own = [entry for entry in entries if entry.is_asked("contrast") and self._has_values(comparison, entry)]
        if comparison.tasks and not comparison.sides[0].factors:
            own = []  # each task is asked those by itself
        if comparison.is_of_a_factor and not all(is_own(entry.topic) for entry in own):
            return own
        of, against = comparison.sides
        usual = {}
        for case in dict.fromkeys(entry.case for entry in entries):
            cells = list(comparison.cells(case)) if comparison.tasks else [(of, case), (against, case)]
            usual[case] = self._usual(cells)
        return [entry for entry in entries if entry in own or entry.measure in usual[entry.case]]

    def _has_values(self, comparison: Comparison, entry: Entry) -> bool:
        """Where an arm's pooled trials allow no value, its own claim already says so."""
        cells = comparison.cells(entry.case)
        return not entry.is_pooled or all(self.observed.mean(*cell, entry.measure) for cell in cells)

    def _claim(self, entry: Entry, weights: Weights, estimate: Estimate, is_primary: bool) -> Claim:
        data, measure, arm = self.data, entry.measure, entry.arm
        assert isinstance(entry.topic, Topic)
        caveat, aside = entry.topic.caveats(self.observed, weights, measure) if is_primary else ("", "")
        return Claim(
            measure,
            entry.case,
            arm.name,
            "",
            estimate,
            reference=0,
            primary=is_primary,
            subject=subject(data, arm.name, entry.case),
            bound=data.plan.equivalence.get(measure.name),
            missing=max(self.observed.missing(side) for side, _ in weights),
            caveat=caveat,
            aside=aside,
            sides=Sides(arm.name, named_case(data, entry.case)),
            own=entry.is_asked("contrast"),
            in_parts=lambda: {"group": self._by_group(weights, measure), "task": self._by_task(weights, measure)},
            objection=partial(entry.topic.objection, self.observed, weights, measure),
        )

    def _worded(self, comparison: Comparison, claim: Claim) -> Claim:
        """With the names of its two sides."""
        who, other = (arm.name for arm in comparison.sides)
        if comparison.tasks:
            first, second = comparison.tasks
            sides = Sides(who, first=first, second=second)
            return replace(
                claim, against=f"{who}, in {second}", subject=f"{who}, {first} against {second}", sides=sides
            )
        effect = comparison.effect
        if effect is None or not comparison.is_of_a_factor:
            names, about, sides = (who, other), f"{who} against {other}", replace(claim.sides, second=other)
        else:
            change = f"{effect.factor} {effect.level} against {effect.against}"
            level = f"{effect.factor} “{effect.level}”"
            sides = replace(claim.sides, who=effect.model, varied=True)
            if effect.against_model:
                names = f"{effect.model}, {change}", f"{effect.against_model}, {change}"
                about = f"{effect.model} against {effect.against_model}, as the effect of {change}"
                sides = replace(sides, second=effect.against_model, change=level)
            else:
                names = (
                    f"{effect.model}, {effect.factor} {effect.level}",
                    f"{effect.model}, {effect.factor} {effect.against}",
                )
                about, sides = f"{effect.model}, {change}", replace(sides, first=level, second=f"“{effect.against}”")
        return replace(claim, of=names[0], against=names[1], subject=subject(self.data, about, claim.task), sides=sides)

    def _by_group(self, weights: Weights, measure: Measure) -> dict[str, Estimate]:
        found = {}
        groups = [arm.groups for arm, _ in weights if arm.trials["group"].nunique() > 1]
        for name in groups[0] if len(groups) == len(weights) else ():
            if not all(name in own for own in groups):
                continue
            within = {(arm.groups[name], case): weight for (arm, case), weight in weights.items()}
            if estimate := value_of(self.observed, within, measure):
                found[name] = estimate
        return found

    def _by_task(self, weights: Weights, measure: Measure) -> dict[str, Estimate]:
        """For one arm's value over all its tasks, where a topic also gives each task's."""
        (arm, case), *others = weights
        tasks = () if case or others else arm.trials["task"].unique()
        return {task: mean for task in tasks if (mean := self.observed.mean(arm, task, measure))}

    def check_names(self) -> None:
        """A misspelt measure would leave a plan without its test, and two of one name would hide each other."""
        owners: dict[str, set[object]] = defaultdict(set)
        for topic in self.topics:
            for measure in topic.measures:
                owners[measure.name].add(topic)
        for entry in (entry for arm in self.data.arms for entry in self.observed.entries(arm).values()):
            owners[entry.measure.name].add(entry.topic)
        facts = {name for sessions in self.observed.cells.values() for one in sessions for name in one.facts}
        columns = {*facts, *(column.name for column in IDENTITY), "task", "note", "arm"}
        columns |= {f"{name}_{end}" for name in owners for end in ("low", "high")}
        for topic in filter(is_own, self.topics):
            for measure in topic.measures:
                if len(owners[measure.name]) > 1 or measure.name in columns:
                    raise InputError(
                        f"{type(topic).__name__}: the name {quote(measure.name)} is taken. Choose another."
                    )
        plan = self.data.plan
        named: list[tuple[Sequence[str], tuple[str | int, ...]]] = [(plan.primary or (), ("primary",))]
        named.append((list(plan.equivalence), ("equivalence",)))
        named += [(one.measures, ("contrasts", index, "measures")) for index, one in enumerate(plan.contrasts or ())]
        for names, key in named:
            for name in (name for name in names if name not in owners):
                raise self.data.planned.refusal(no_such("measure in these data", name, list(owners)), *key)


def _is_worth_a_row(entry: Entry, difference: Estimate) -> bool:
    """Not for a pooled value with no interval, or for a level that is the same on both sides."""
    if entry.is_pooled:
        return difference.bounded or constant(difference)
    return not (entry.measure.exact and abs(difference.value) < 1e-9)
