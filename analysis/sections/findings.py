"""The verdicts, and the exploratory results."""

from collections.abc import Sequence

from yoked.analysis.inference.claims import Finding, Findings, Outcome, p_text
from yoked.analysis.inference.headlines import headlines, undecided
from yoked.analysis.report.parts import MOST_ROWS, Chart, Section
from yoked.analysis.stats.estimates import shown
from yoked.analysis.wording import abridged, counted, listed

_MOST_ROUTINE, _MOST_UNDECIDED = 4, 8


def section(
    findings: Findings, sections: Sequence[Section], charts: Sequence[Chart], named: Sequence[str] = ()
) -> Section:
    """`charts` are of the claims that the first figure lacks, and `named` are the measures that a plan made primary."""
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
    out.parts += charts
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
    texts = [f"{who}: no test of {listed(abridged(labels))} ({why})." for (who, why), labels in by_subject.items()]
    claims = [*findings.untested, *(finding.claim for finding in findings.primary)]
    made = {name for claim in claims for name in (claim.measure.name, claim.measure.about)}
    if idle := [name for name in named if name not in made]:
        texts.append(f"The plan's primary names {listed(idle)}, which these data give nothing to be tested against.")
    return texts
