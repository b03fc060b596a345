"""One arm against another, paired where they share people or stimuli."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from yoked.analysis.arms import Arm, Data
from yoked.analysis.report.parts import Section
from yoked.analysis.report.results import Measure, cell
from yoked.analysis.scores import ACCURACY, D_PRIME, MEASURES, TOKEN, VERBAL, Scores, by_unit
from yoked.analysis.stats.estimates import MIN_UNITS, Estimate, as_row, difference, noted
from yoked.analysis.wording import listed
from yoked.stimuli.errors import no_such, quote

_MAIN = (
    ACCURACY, D_PRIME, VERBAL.mean, VERBAL.auroc2, VERBAL.m_ratio, VERBAL.hierarchical_m_ratio, VERBAL.overconfidence,
    VERBAL.brier, TOKEN.auroc2,
)  # fmt: skip
ALONE = "the interval is about these few participants alone"


def pairs(data: Data) -> Iterator[tuple[Arm, Arm, Sequence[Measure]]]:
    """The plan's contrasts, or else each arm against the people, or the first arm, of its protocol."""
    if data.plan.contrasts is None:
        for arm in data.arms:
            others = [other for other in data.arms if other.traits["protocol"] == arm.traits["protocol"]]
            bases = [other for other in others if other.human and not arm.human] or others[:1]
            alike = [other for other in bases if other.traits["condition"] == arm.traits["condition"]]
            yield from ((arm, base, _MAIN) for base in alike or bases if base is not arm)
        return
    known = {measure.name: measure for measure in MEASURES}
    for index, contrast in enumerate(data.plan.contrasts):
        for name in contrast.measures:
            if name not in known:
                raise data.planned.refusal(no_such("measure", name, known), "contrasts", index, "measures")
        of, against = (_arm(data, getattr(contrast, key), index, key) for key in ("of", "against"))
        if of is against or not of.tasks.keys() & against.tasks.keys():
            fault = "both sides are the same arm" if of is against else "the two arms have no task of the same name"
            raise data.planned.refusal(fault, "contrasts", index)
        yield of, against, [known[name] for name in contrast.measures] or _MAIN


def _arm(data: Data, words: Sequence[str], *place: str | int) -> Arm:
    if len(found := data.arms_named(words, "contrasts", *place)) > 1:
        names = listed((quote(arm.name, 200) for arm in found), 20)
        raise data.planned.refusal(f"{quote(', '.join(words))} fits several arms: {names}", "contrasts", *place)
    return found[0]


def partners(data: Data, arm: Arm) -> dict[str, str]:
    """For each session, the person or session whose stimuli it saw: its own unit, unless it was yoked."""
    units = {id: unit for other in data.arms for id, unit in other.unit.items()}
    sources = {id: data.identity[id]["yoked_to"] for id in arm.unit}
    return {id: units.get(str(source), str(source)) if source else arm.unit[id] for id, source in sources.items()}


def _contrast(scores: Scores, of: Arm, against: Arm, task: str, measure: Measure) -> tuple[Estimate, bool]:
    data = scores.data
    apart = difference(scores.means.get(of, task, measure), scores.means.get(against, task, measure))
    for units in (
        (of.unit, against.unit),
        (partners(data, of), partners(data, against)),
        (partners(data, of), against.unit),
    ):
        one, two = (
            by_unit(scores.of(arm, task, measure), unit) for arm, unit in zip((of, against), units, strict=True)
        )
        if apart and len(shared := one.keys() & two.keys()) >= MIN_UNITS:
            return data.plan.bootstrap.mean(np.array([one[key] - two[key] for key in shared])), True
    few = any(len(set(arm.unit.values())) < MIN_UNITS for arm in (of, against))
    return noted(apart, ALONE) if few and apart.bounded else apart, False


def section(scores: Scores) -> Section:
    out, table, shown = Section("Contrasts"), [], []
    for of, against, measures in pairs(scores.data):
        clear, tested, few = [], 0, False
        for task in (task for task in of.tasks if task in against.tasks):
            for measure in measures:
                if any((arm, task, measure) not in scores.means.found for arm in (of, against)):
                    continue
                found, paired = _contrast(scores, of, against, task, measure)
                head = {"of": of.name, "against": against.name, "task": task, "measure": measure.name}
                table.append({**head, "paired": paired, **as_row(found)})
                spec, pairing = "+" + measure.spec.lstrip("+"), f"{found.n} pairs" if paired else "no"
                shown.append([f"{of.name} − {against.name}", task, measure.label, cell(found, spec), pairing])
                tested += found.bounded or bool(found.sign)
                few = few or ALONE in found.note
                if found.sign:
                    where = f" in {task}" if len(of.tasks) > 1 else ""
                    clear.append(f"{measure.label}{where} {found:{spec}}")
        if tested:
            differences = listed(clear, 6) if clear else f"none of {tested} measures differs clearly"
            text = f"{of.name}, against {against.name}: {differences}."
            if few:
                text += " An arm has under three participants or sets of stimuli, so this speaks of those alone."
            out.findings.append(text)
    if table:
        out.show("Differences with 95% intervals", ["contrast", "task", "measure", "difference", "paired"], shown)
        out.method(
            "A contrast is paired when three or more people are in both arms, or sessions of one were yoked to those "
            "of the other. It then uses those pairs alone. Intervals are not corrected for the number of contrasts."
        )
        if scores.data.plan.contrasts is None:
            out.method("These contrasts were not named in a plan, so take them as exploratory.")
        out.tables["contrasts"] = pd.DataFrame(table)
    return out
