"""Likeness: the table, the figure and the sentences that say where each model stands among people."""

from collections.abc import Iterator, Sequence

import pandas as pd

from yoked.analysis.inference.measure import Measure
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.tables import cell
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report import parts
from yoked.analysis.report.charts import MOST_OVERLAID, Among, Placed
from yoked.analysis.report.parts import Chart, Section
from yoked.analysis.stats.estimates import Estimate, number
from yoked.analysis.stats.standing import Verdict
from yoked.analysis.topics.confidence.signals import VERBAL
from yoked.analysis.topics.likeness.placing import Likeness, Place, likenesses
from yoked.analysis.topics.likeness.ratings import CARRY_OVER, RATINGS_USED
from yoked.analysis.topics.likeness.sessions import ALL_TASKS
from yoked.analysis.topics.performance import CRITERION, THRESHOLD
from yoked.analysis.wording import listed
from yoked.engine.steps.base import Row

_MOST_LEADING, _MOST_ROWS = 3, 24
_UNITS = {
    CRITERION: "criterion",
    VERBAL.mean: "rescaled to 0–1",
    RATINGS_USED: "points",
    VERBAL.m_ratio: "M-ratio",
    CARRY_OVER: "r",
}
_VERDICTS: dict[Verdict, str] = {
    "above": "above their range",
    "below": "below their range",
    "edge": "perhaps outside their range",
    "within": "within their range",
}
_METHOD = (
    "Each session was placed among the people's sessions of the same length, by its rank. The mean normal score of "
    "several sessions was placed among the means that people would have over as many, as their split-half reliability "
    "implies. The people's range is their central 95% or, for under 39 people, from the lowest to the highest. A model "
    "was called above or below it only if its whole 95% interval was. These are descriptions, and not corrected tests."
)


class AmongPeople(Topic):
    title = "Likeness to people"
    place = parts.Place.FOLDED
    unit = "arm"

    def applies(self, design: object) -> bool:
        return False  # it reads what the other topics have observed

    def is_shown(self, results: Results) -> bool:
        return any(likenesses(results.observed))

    def methods(self, results: Results) -> Iterator[str]:
        if found := likenesses(results.observed)[0]:
            yield _METHOD
            yield from dict.fromkeys(f"The norms were those of {one.credit}" for one in found if one.credit)

    def describe(self, out: Section, results: Results) -> None:
        found, lacking = likenesses(results.observed)
        for text in lacking:
            out.say(text)
        if lacking:
            out.caution(lacking[0] + f" “{self.title}”, below, names {len(lacking) - 1} more." * (len(lacking) > 1))
        if not found:
            return
        names_task = len(results.data.tasks) > 1
        sentences = [" ".join(_sentences(one, names_task)) for one in found]
        out.verdicts += sentences[_MOST_LEADING:]
        out.leading = sentences[:_MOST_LEADING]
        if more := len(found) - len(out.leading):
            out.leading.append(f"“{self.title}”, below, places {more} more.")
        out.lead = _chart(found, names_task)
        out.parts.append(out.lead)
        for text in sentences[_MOST_LEADING:]:
            out.say(text)
        header = ["arm", "task", "measure", "value", "percentile", "people's range", "where", "compared on"]
        lines = (_line(one, place) for one in found for place in one.places)
        out.show("Values and percentiles, with 95% intervals", header, lines, export=True)
        out.tables["likeness"] = pd.DataFrame(_row(one, place) for one in found for place in one.places)
        out.note(_METHOD)
        for credit in dict.fromkeys(one.credit for one in found if one.credit):
            out.note(f"The norms: {credit}")


def _sentences(likeness: Likeness, names_task: bool) -> Iterator[str]:
    by_verdict: dict[Verdict | None, list[Place]] = {}
    for place in likeness.places:
        by_verdict.setdefault(place.verdict, []).append(place)
    clauses = [
        f"{words} in {_named(by_verdict[verdict], likeness.places, names_task)}"
        for verdict, words in _VERDICTS.items()
        if verdict in by_verdict
    ]
    if len(clauses) > 1:
        clauses[-1] = f"and {clauses[-1]}"
    yield f"Among {likeness.people}, {likeness.arm.name} is {'; '.join(clauses) or 'not placed'}."
    if None in by_verdict:
        yield f"It has no value of {_named(by_verdict[None], likeness.places, names_task)}."
        for place in (place for place in by_verdict[None] if place.measure == THRESHOLD):
            right = likeness.arm.trials.loc[likeness.arm.trials["task"] == place.task, "correct"].dropna()
            if len(right):  # a model that never errs and one that guesses both have none
                yield f"It was right on {right.mean():.0%} of trials{f' of {place.task}' * names_task}."
    for task, agreed in likeness.agreed.items():
        if both := [f"{one.way.words} is {one.own:.2f} (their ceiling: {one.ceiling.value:.3f})" for one in agreed]:
            yield f"On the same items{f' of {task}' * names_task}, {listed(both)}."


def _named(places: Sequence[Place], every: Sequence[Place], names_task: bool) -> str:
    """A measure is named with its tasks, unless all that have it are meant."""
    names = []
    for measure in dict.fromkeys(place.measure for place in places):
        own = [place for place in places if place.measure == measure]
        is_partial = names_task and len(own) < sum(place.measure == measure for place in every)
        names.append(own[0].words + f" ({', '.join(place.task for place in own)})" * is_partial)
    return listed(names, 12)


def _ordinal(percentile: float) -> str:
    if not 1 <= percentile <= 99:
        return "under 1st" if percentile < 1 else "over 99th"
    whole = round(percentile)
    return f"{whole}{'th' if 11 <= whole <= 13 else {1: 'st', 2: 'nd', 3: 'rd'}.get(whole % 10, 'th')}"


def _chart(found: Sequence[Likeness], names_task: bool) -> Chart:
    """Arms that have the same people share their rows."""
    drawn = found[:MOST_OVERLAID]
    rows: dict[tuple[str, str, Measure], list[tuple[Likeness, Place]]] = {}
    for one in drawn:
        for place in one.places:
            rows.setdefault((one.people, place.task, place.measure), []).append((one, place))
    groups = list(dict.fromkeys(one.people for one in drawn))
    panels = []
    for (people, task, measure), own in list(rows.items())[:_MOST_ROWS]:
        title = own[0][1].words.removeprefix("the ") + (f" ({_UNITS[measure]})" if measure in _UNITS else "")
        title = f"{task}: {title}" if names_task and task != ALL_TASKS else title
        title += f" [{groups.index(people) + 1}]" * (len(groups) > 1)
        panels.append(Among(title, own[0][1].norm.percentiles, [_placed(*pair) for pair in own], measure.spec))
    whom = groups[0] if len(groups) == 1 else listed(f"{name} [{n}]" for n, name in enumerate(groups, 1))
    caption = (
        f"Among {whom}. Grey dots are the people's percentiles, and the band is their range over as many trials and "
        "sessions as the model had. Markers have 95% intervals."
    )
    if len(found) > len(drawn) or len(rows) > len(panels):
        caption += " Not all is drawn; likeness.csv holds the rest."
    return Chart("likeness", caption, panels, of_findings=True)


def _placed(likeness: Likeness, place: Place) -> Placed:
    arm, standing = likeness.arm, place.standing
    if standing is None:
        return Placed(arm.name, arm.colour, Estimate(), place.norm.usual(1), "no value", False)
    is_outside = standing.verdict in ("above", "below")
    note = _ordinal(standing.percentile.value)
    if not place.norm.percentiles[0] <= place.value.value <= place.norm.percentiles[-1] and place.norm.people < 99:
        note = "below all" if standing.percentile.value < 50 else "above all"
    return Placed(arm.name, arm.colour, place.value, standing.usual, note, is_outside)


def _line(likeness: Likeness, place: Place) -> list[str]:
    standing, spec = place.standing, place.measure.spec
    head = [likeness.arm.name, place.task, place.words]
    if standing is None:
        return [*head, f"–\n{place.note}"]
    value = "\n".join(filter(None, [cell(place.value, spec), place.note]))
    usual = " to ".join(number(end, spec) for end in standing.usual)
    compared = "\n".join(filter(None, [f"{place.norm.people:,} people", place.length]))
    return [*head, value, format(standing.percentile, ".1f"), usual, standing.verdict, compared]


def _row(likeness: Likeness, place: Place) -> Row:
    standing = place.standing
    value, percentile = place.value, standing.percentile if standing else Estimate()
    low, high = standing.usual if standing else place.norm.usual(1)
    return {
        "arm": likeness.arm.name, "task": place.task, "measure": place.measure.name, "value": value.value,
        "percentile": percentile.value, "ci_low": percentile.low, "ci_high": percentile.high,
        "verdict": place.verdict, "value_low": value.low, "value_high": value.high,
        "sessions": percentile.n, "length": place.length or None, "among": likeness.people, "people": place.norm.people,
        "people_median": place.norm.quantile(0.5), "people_low": low, "people_high": high, "note": place.note or None,
    }  # fmt: skip
