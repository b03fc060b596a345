"""A figure for every primary finding, whatever topic it is from: the value that was tested, with its interval.

Claims that ask the same of different arms or cases share a strip, as they share a sentence. The strips stand in the
order of those sentences, and fill one figure after another. So the first figure holds the first findings.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from yoked.analysis.data.arms import Data
from yoked.analysis.inference import headlines
from yoked.analysis.inference.claims import Claim, Finding, Findings, Outcome
from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.strips import each_participant, strips, strips_caption
from yoked.analysis.report.charts import MOST_OVERLAID, Dots, Strip
from yoked.analysis.report.parts import Chart, Section, slug
from yoked.analysis.sections import asked_values
from yoked.analysis.stats.estimates import Estimate, number
from yoked.analysis.topics.performance import ACCURACY
from yoked.storage.study_record import MODEL

_FIRST = "summary"
_MOST_FIRST = 9
"""Strips in the first figure."""
_MOST_ROWS = 32
"""Of one strip."""
_SHORT_NAME = 16
"""A name of more letters takes the room of a strip."""
_AROUND = 3
"""The height in rows of a strip's title and axis."""
_NOTES = {Outcome.WITHHELD: "verdict withheld", Outcome.MIXED: "no pooled verdict"}


class _Drawn(NamedTuple):
    strip: Strip
    measure: Measure
    is_said: bool
    """Whether a sentence of the first screen gives a verdict or a value that it holds."""
    holds: str = ""
    """Such as `interactions`, if its values are not the arms' own."""


class _Room(NamedTuple):
    across: int
    """How many strips with the same rows stand side by side."""
    rows: int
    letters: int
    """Of a name, in one row."""


_FIRST_SCREEN, _ONE_COLUMN = _Room(3, 28, 38), _Room(2, 50, 26)


def effects_lead(findings: Findings) -> bool:
    """Whether a study's effects open the first screen. If not, a section's `leading` sentences and its `lead` do."""
    return any(headline.findings[0].claim.sides.varied for headline in headlines.headlines(findings))


def charts(results: Results, sections: Sequence[Section]) -> tuple[Chart | None, list[Chart]]:
    """The figure of the first screen, and those of the claims that it does not hold."""
    decided = [finding for headline in headlines.headlines(results.findings) for finding in headline.findings]
    measures = list(dict.fromkeys(finding.claim.measure for finding in results.findings.primary))
    rest = sorted(results.findings.primary, key=lambda one: (_kind(one.claim), measures.index(one.claim.measure)))
    tested = list(_strips(results, decided, rest))
    drawn = sorted([*tested, *_untested(results)], key=lambda one: not one.is_said)
    lead = next((section.lead for section in sections if section.lead), None)
    if lead and not effects_lead(results.findings):
        return replace(lead, name=_FIRST), _further(drawn)
    if not tested:
        return _without_claims(results), []
    count = _fitting([one.strip for one in drawn[:_MOST_FIRST]], _FIRST_SCREEN)
    if drawn[0].is_said and count < len(drawn):  # what the data cannot tell does not crowd what they can
        count = sum(one.is_said for one in drawn[:count])
    return _chart(_FIRST, drawn[:count], is_last=count == len(drawn)), _further(drawn[count:])


def _untested(results: Results) -> Iterator[_Drawn]:
    """The first screen also gives values that have nothing to be tested against, such as a Weber fraction."""
    tested = {finding.claim.measure for finding in results.findings.primary if not finding.claim.against}
    for measure in (measure for measure in asked_values.by_measure(results) if measure not in tested):
        for strip in filter(None, strips(results, [measure])):
            rows = [replace(row, hollow=True) for row in strip.rows]
            yield _Drawn(replace(strip, rows=rows, subtitle="not tested"), measure, is_said=True)


def _kind(claim: Claim) -> tuple[bool, ...]:
    """Of claims that no sentence orders, effects come first, and an arm's own values last."""
    return not claim.sides.varied, bool(claim.sides.change), not claim.own, not claim.against


def _without_claims(results: Results) -> Chart | None:
    measures = dict.fromkeys([*asked_values.by_measure(results), *results.asked(*results.observed.cells), ACCURACY])
    panels = [strip for measure in measures for strip in strips(results, [measure]) if strip]
    return Chart(_FIRST, strips_caption(results), panels[: _fitting(panels, _FIRST_SCREEN)]) if panels else None


def _further(left: Sequence[_Drawn]) -> list[Chart]:
    """Each is named for its first measure, and for the kind of comparison if it holds only one."""
    made: list[Chart] = []
    uses: Counter[str] = Counter()
    while left:
        count = _fitting([one.strip for one in left], _ONE_COLUMN)
        first, *others = dict.fromkeys(one.measure.name for one in left[:count])
        kinds = {one.holds for one in left[:count]}
        kind = kinds.pop() if len(kinds) == 1 else ""
        name = slug(f"findings {kind} {first[:60]}" + " and more" * bool(others))
        uses[name] += 1
        made.append(_chart(f"{name}-{uses[name]}" if uses[name] > 1 else name, left[:count], is_last=True))
        left = left[count:]
    return made


def _strips(results: Results, decided: Sequence[Finding], rest: Sequence[Finding]) -> Iterator[_Drawn]:
    """Of more rows than one strip holds, it gets those whose findings come first."""
    alike: dict[object, list[Finding]] = {}
    for finding in dict.fromkeys([*decided, *rest]):
        alike.setdefault((headlines.question(finding.claim), finding.claim.reference), []).append(finding)
    places = {finding: place for place, finding in enumerate(results.findings.primary)}
    cases = list(dict.fromkeys(finding.claim.task for finding in places))
    valued = asked_values.by_measure(results)
    for group in alike.values():
        parts = math.ceil(len(group) / _MOST_ROWS)
        for part in range(parts):
            own = group[part * _MOST_ROWS : (part + 1) * _MOST_ROWS]
            is_said = own[0] in decided or (not own[0].claim.against and own[0].claim.measure in valued)
            own.sort(key=lambda one: (cases.index(one.claim.task), places[one]))
            strip = _strip(results, own, f"part {part + 1} of {parts}" if parts > 1 else "")
            yield _Drawn(strip, own[0].claim.measure, is_said, _holds(own[0].claim))


def _holds(claim: Claim) -> str:
    if claim.sides.change:
        return "interactions"
    if claim.sides.varied:
        return "effects"
    return "differences" if claim.against else ""


def _strip(results: Results, findings: Sequence[Finding], part: str) -> Strip:
    claim, measure = findings[0].claim, findings[0].claim.measure
    labels = [_label(results.data, one.claim) for one in findings]
    if len(set(labels)) < len(labels):
        labels = [one.claim.subject for one in findings]
    return Strip(
        measure.phrase.removeprefix("the "),
        [_row(results, finding, label) for finding, label in zip(findings, labels, strict=True)],
        claim.reference,
        measure.percent,
        subtitle=", ".join(filter(None, [_compared(claim), part])),
        scale=f"difference in {measure.name}" if claim.against else measure.name,
    )


def _compared(claim: Claim) -> str:
    sides = claim.sides
    if sides.first:
        return f"{sides.first} − {sides.second}"
    if sides.change:
        return f"effect of {sides.change}, minus that in {sides.second}"
    if claim.against:
        return f"difference from {sides.second or claim.against}"
    if claim.measure.reference == claim.reference:
        return ""
    value = number(claim.reference, claim.spec)
    return f"chance is {value}" if claim.measure.reference is None else f"against {value}"


def _label(data: Data, claim: Claim) -> str:
    who, case = claim.sides.who or claim.subject, claim.sides.case
    if not case:
        return who
    return f"{case}: {who}" if len(data.arms) > 1 else case


def _row(results: Results, finding: Finding, label: str) -> Dots:
    claim, arms = finding.claim, results.data.arms
    who = claim.sides.who or claim.of
    arm = next((arm for arm in arms if who == (arm.traits.get(MODEL) if claim.sides.varied else arm.name)), arms[0])
    is_alike = len(arms) > MOST_OVERLAID and not arm.human  # as in every figure of so many arms
    row = Dots(label, 0 if is_alike else arm.colour, claim.estimate, group=label, hollow=not finding.sign)
    if not claim.against:
        row = replace(row, each=each_participant(results, arm, claim.task, claim.measure), group=claim.task)
    if claim.bound and finding.negligible:
        row = replace(row, bounds=(claim.reference - claim.bound, claim.reference + claim.bound))
    return replace(row, note=_NOTES.get(finding.outcome, ""))


def _fitting(panels: Sequence[Strip], room: _Room) -> int:
    """How many of the first strips fit into one figure. This is a guess, so that nothing need be drawn to know it."""
    count = 1
    while count < len(panels):
        more = _aligned(panels[: count + 1])
        letters = max(len(label) for strip in more for label in strip.labels)
        heights = [sum(math.ceil(len(name) / room.letters) for name in one.labels) + _AROUND for one in more]
        beside = room.across - (letters > _SHORT_NAME) if all(one.labels == more[0].labels for one in more) else 1
        if sum(heights[::beside]) > max(room.rows, heights[0]):
            break
        count += 1
    return count


def _aligned(panels: Sequence[Strip]) -> Sequence[Strip]:
    """Strips of nearly the same rows get blank ones for the rest, so that their names are printed once."""
    longest = max(panels, key=lambda strip: len(strip.rows))
    labels = list(dict.fromkeys([*longest.labels, *(label for strip in panels for label in strip.labels)]))
    if len(labels) > 2 * min(len(strip.rows) for strip in panels) + 1 or len(set(longest.labels)) < len(longest.rows):
        return panels
    aligned = []
    for strip in panels:
        own = dict(zip(strip.labels, strip.rows, strict=True))
        if len(own) < len(strip.rows):
            return panels
        aligned.append(replace(strip, rows=[own.get(one) or Dots(one, 0, Estimate(), blank=True) for one in labels]))
    return aligned


def _chart(name: str, drawn: Sequence[_Drawn], *, is_last: bool) -> Chart:
    panels = [one.strip for one in drawn]
    rows = [row for strip in panels for row in strip.rows]
    sentences = {
        "Primary claims with 95% intervals, each tested against its dotted line.": True,
        "Filled markers are clear after the correction.": True,
        "Hollow ones are not, even if an interval leaves out the line.": any(row.hollow for row in rows),
        "Small dots are participants or sessions.": any(len(row.each) > 1 for row in rows),
        "Upright strokes are the bounds of equivalence.": any(row.bounds for row in rows),
        "A grey band is the people's interval.": any(strip.bands for strip in panels),
        "“All findings” draws the other claims.": not is_last,
    }
    return Chart(name, " ".join(text for text, holds in sentences.items() if holds), _aligned(panels), of_findings=True)
