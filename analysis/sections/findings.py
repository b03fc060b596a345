"""Gathers every claim, and shows the verdicts. To add an analysis to the table of claims, list it in `SOURCES`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from yoked.analysis.data.arms import Data
from yoked.analysis.measures import primary
from yoked.analysis.measures.catalogue import MEASURES
from yoked.analysis.measures.ceiling import ceilings
from yoked.analysis.measures.claims import Claim, Finding, Findings, Outcome, p_text
from yoked.analysis.measures.headlines import headlines, undecided
from yoked.analysis.measures.primary import Source, of_probe
from yoked.analysis.measures.scores import Scores
from yoked.analysis.report.parts import MOST_ROWS, Section
from yoked.analysis.sections import (
    acting,
    composition,
    contrasts,
    effects,
    estimates,
    intervention,
    learning,
    pairs,
    routing,
    same_stimuli,
    scaffold,
    second_thoughts,
    shift,
    task_choice,
)
from yoked.analysis.stats.estimates import shown
from yoked.analysis.wording import counted, listed
from yoked.core.errors import no_such

PROBES = (
    estimates.biases,
    estimates.weights,
    estimates.between,
    task_choice.preferences,
    task_choice.learning,
    intervention.effects,
    same_stimuli.framings,
    same_stimuli.contexts,
    shift.shifts,
    second_thoughts.changes,
    second_thoughts.rounds,
    acting.channels,
    acting.domains,
    composition.errors,
    scaffold.failures,
)
SOURCES: tuple[Source, ...] = (
    primary.of_means,
    contrasts.claims,
    effects.claims,
    estimates.claims,
    learning.claims,
    *map(of_probe, PROBES),
    pairs.claims,
    lambda scores, exploratory: primary.of_results(scores, scores.once(ceilings)),
    routing.claims,
)
_MOST_ROUTINE, _MOST_UNDECIDED = 4, 8


def claims(scores: Scores, sources: Iterable[Source] = SOURCES, *, exploratory: bool = True) -> list[Claim]:
    """One for each measure, case and pair of sides. Where two analyses have one, the first counts."""
    found: dict[tuple[str, ...], Claim] = {}
    for claim in (claim for source in sources for claim in source(scores, exploratory)):
        first = found.setdefault(key := (claim.measure.name, claim.task, claim.of, claim.against), claim)
        found[key] = replace(first, primary=first.primary or claim.primary)
    aside = {arm.name for arm in scores.data.arms if effects.is_side_cell(arm)}
    return [replace(one, primary=False) if one.of in aside and not one.against else one for one in found.values()]


def check_names(data: Data, found: Sequence[Claim]) -> None:
    """A misspelt measure would leave a plan without its test."""
    known = list(dict.fromkeys([*(measure.name for measure in MEASURES), *(claim.measure.name for claim in found)]))
    for key, names in (("primary", data.plan.primary or ()), ("equivalence", data.plan.equivalence)):
        for name in names:
            if name not in known:
                raise data.planned.refusal(no_such("measure in these data", name, known), key)


def section(findings: Findings, sections: Sequence[Section], named: Sequence[str] = ()) -> Section:
    """`named` are the measures that a plan made primary."""
    out = Section("All findings")
    summed_up = filter(None, [*headlines(findings), undecided(findings)])
    out.tables["findings"] = findings.frame({one: each.text for each in summed_up for one in each.findings})
    out.method(
        f"The plan or the design fixed {counted(len(findings.primary), 'primary claim')}. One is clear if "
        "p is under 0.05 after Holm's correction over all of them. Square brackets hold 95% intervals, which are not "
        "corrected. “No difference” takes a test of equivalence, against a bound in the plan."
    )
    for finding in findings.primary:
        is_open = finding.outcome is Outcome.UNDECIDED and not finding.remark
        (out.routine if is_open else out.verdicts).append(finding.text)
    out.findings = _untested(findings, named)
    for text in out.verdicts:
        out.say(text)
    _list(out, "Primary claims that the data cannot decide", out.routine, _MOST_UNDECIDED)
    for text in (*out.findings, *(text for section in sections for text in section.findings)):
        out.say(text)
    header = ["of", "measure", "value [95% interval]", "adjusted p", "outcome"]
    out.show("The primary claims", header, map(_row, findings.primary), fold_over=0, export=True)
    _list(out, "Each arm in numbers", [text for section in sections for text in section.routine], _MOST_ROUTINE)
    return out


def exploratory_section(findings: Findings) -> Section:
    out = Section("Exploratory results")
    texts = ([finding.text] for finding in findings.all if not finding.claim.primary)
    out.show("These get no verdict, and their intervals are not corrected", ["result"], texts, fold_over=MOST_ROWS)
    return out


def _row(finding: Finding) -> list[str]:
    claim = finding.claim
    p = p_text(finding.p_adjusted).removeprefix("p ").removeprefix("= ")
    value = shown(claim.estimate, claim.spec, claim.reference)
    return [claim.subject, claim.measure.label, value, p, finding.outcome.name.lower()]


def _list(out: Section, title: str, texts: Sequence[str], most: int) -> None:
    if len(texts) > most:
        out.show(title, ["finding"], ([text] for text in texts), fold_over=0)
        return
    for text in texts:
        out.say(text)


def _untested(findings: Findings, named: Sequence[str]) -> list[str]:
    """A primary claim must not vanish in silence."""
    by_subject: dict[tuple[str, str], list[str]] = {}
    for claim in findings.untested:
        why = claim.estimate.note or "it has no interval"
        by_subject.setdefault((claim.subject, why), []).append(claim.measure.phrase)
    texts = [f"{subject}: no test of {listed(labels)} ({why})." for (subject, why), labels in by_subject.items()]
    made = {claim.measure.name for claim in (*findings.untested, *(finding.claim for finding in findings.primary))}
    if idle := [name for name in named if name not in made]:
        texts.append(f"The plan's primary names {listed(idle)}, which these data give nothing to be tested against.")
    return texts
