"""The methods, as text for a paper: who took part, what they did, and how that was analysed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeGuard

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import equals
from yoked.analysis.inference.claims import Findings
from yoked.analysis.inference.results import Results
from yoked.analysis.inference.topic import Topic
from yoked.analysis.report.parts import Section, Text, library_versions
from yoked.analysis.sections import apparatus, cautions, procedure
from yoked.analysis.stats.estimates import MIN_UNITS
from yoked.analysis.wording import counted, listed, qualified
from yoked.storage.study_record import MODEL

_MOST_NAMED = 30

_YOKING = {
    "pixels": "A yoked session showed the stimuli of its source, pixel for pixel and in the same order, whatever its "
    "own answers were.",
    "item": "A session that was yoked to an imported person showed the items that they had seen, in their order.",
    "level": "A session that was yoked to an imported person showed new stimuli at their levels and sides, in their "
    "order. Its pixels were not theirs.",
}


def section(results: Results, topics: Sequence[Topic], questions: Sequence[Section]) -> Section:
    """`questions` are the sections on the design's own questions, whose methods belong in a paper too."""
    data, out = results.data, Section("Methods")
    own = ([part.text for part in each.parts if _is_method(part)] for each in questions)
    _under(out, "Participants", [_participants(data)])
    _under(out, "Stimuli and procedure", _procedures(data))
    _under(out, "Apparatus", [apparatus.for_people(data)])
    _under(out, "Models", apparatus.for_models(data))
    _under(out, "Exclusions", [_exclusions(data)])
    _under(out, "Measures", [*(topic.methods(results) for topic in topics), *own])
    _under(out, "Statistics", [_analysis(data, results.findings), _plan(data)])
    if mixed := [arm.name for arm in data.arms if any(info.protocol != arm.protocol for info in data.infos([arm]))]:
        out.warn(f"Different protocols were pooled in {listed(mixed)}. This text describes only the first session's.")
    if changed := data.planned.changed:
        text = f"Set outside a plan file: {listed(changed, 20)}. analysis.json holds the values."
        (out.warn if data.planned.file else out.note)(text)
    return out


def _is_method(part: object) -> TypeGuard[Text]:
    return isinstance(part, Text) and part.style == "method"


def _under(out: Section, heading: str, paragraphs: Iterable[Iterable[str]]) -> None:
    if texts := list(filter(None, map(" ".join, paragraphs))):
        out.parts += [Text(heading, "heading"), *map(Text, texts)]


def _participants(data: Data) -> Iterator[str]:
    groups: dict[str, list[Arm]] = {}
    for arm in data.arms:
        groups.setdefault(arm.traits.get(MODEL) or arm.name, []).append(arm)
    yield f"The data come from {listed((_who(name, arms) for name, arms in groups.items()), _MOST_NAMED)}."
    if (study := data.dataset.study) and study.factors:
        factors = (f"{factor} ({listed(levels, _MOST_NAMED)})" for factor, levels in study.factors.items())
        yield f"Within each model, the study varied {listed(factors)}. A factor's first level was its baseline."
    matches = {match for arm in data.arms if arm.traits["yoking"] != "adaptive" for match in arm.matches or ["pixels"]}
    yield from (sentence for match, sentence in _YOKING.items() if match in matches)
    if any(arm.simulated for arm in data.arms):
        yield "The results of simulated observers are simulated, and no measurement of a person or a model."
        yield "Their parameters are stored with their sessions."


def _who(name: str, arms: Sequence[Arm]) -> str:
    """Of one arm, or of all that a study has of one model."""
    first, traits = arms[0], arms[0].traits
    noun = "yoked session" if traits["yoking"] == "yoked" else "session"
    sessions = counted(sum(len(arm.unit) for arm in arms), noun)
    if first.human:
        people = counted(len(set(first.unit.values())), "person", "people")
        details = name.removeprefix("people (").removesuffix(")") if name.startswith("people (") else name
        return qualified(people, [details if name != "people" else "", sessions])
    what = {"model": "the model ", "simulated": "the simulated observer "}.get(traits["kind"], "")
    adapter = traits["adapter"] if traits["adapter"] not in name else ""
    cells = f" in {len(arms)} conditions" if len(arms) > 1 else ""
    return qualified(what + name, [adapter, sessions + cells]).replace(") (", "; ")


def _procedures(data: Data) -> Iterator[list[str]]:
    """The first variant of a protocol in full, and of the others only what differs."""
    variants = _variants(data)
    first: dict[str, list[str]] = {}
    for (name, done, told), arms in variants.items():
        who = listed((arm.name for arm in arms), _MOST_NAMED)
        if not arms[0].protocol:
            yield [f"The data of “{name}” were not collected in Yoked, so their source describes the procedure."]
            continue
        if name not in first:
            first[name] = [*done, *told]
            ran = listed(sorted({info.versions.get("yoked", "") for info in data.infos(arms)}))
            yield [f"The protocol “{name}” was run in Yoked {ran}{f' with {who}' * (len(variants) > 1)}.", *done]
            yield list(told)
            continue
        if other := [text for text in (*done, *told) if text not in first[name]]:
            yield [f"For {who}, the procedure differed as follows.", *other]
        replaced = set(map(_opening, other))
        if lacking := [text for text in first[name] if text not in (*done, *told) and _opening(text) not in replaced]:
            yield [f"For {who}, the following did not apply.", *lacking]


def _variants(data: Data) -> dict[tuple[str, tuple[str, ...], tuple[str, ...]], list[Arm]]:
    """The arms, by their protocol's name, what was done and the instructions. Variants that read alike are one."""
    by_design: dict[tuple[str, str], list[Arm]] = {}
    for arm in data.arms:
        by_design.setdefault((arm.traits["protocol"], arm.traits["variant"]), []).append(arm)
    variants: dict[tuple[str, tuple[str, ...], tuple[str, ...]], list[Arm]] = {}
    for (name, _), arms in by_design.items():
        done = procedure.sentences(arms, data.own_kinds(arms[0]), _unfinished(data, arms)) if arms[0].protocol else ()
        variants.setdefault((name, tuple(done), tuple(procedure.instructions(arms[0].protocol))), []).extend(arms)
    return variants


def _opening(sentence: str) -> tuple[str, ...]:
    """Equal for two sentences that tell of the same thing, such as a trial's steps."""
    return tuple(sentence.split()[:3])


def _unfinished(data: Data, arms: Sequence[Arm]) -> set[str]:
    return {info.session for info in data.infos(arms) if info.state != "complete"}


def _exclusions(data: Data) -> Iterator[str]:
    counts, total = data.sifted.counts, len(data.dataset.trials)
    if withdrawn := data.dataset.withdrawn:
        yield f"Consent was withdrawn for {counted(withdrawn, 'session')}, which no number here counts."
    for whole, opening in ((True, "Whole sessions were excluded"), (False, "Single trials were excluded")):
        rules = counts[counts["whole_session"] == whole].groupby("rule", sort=False)["trials"]
        taken = [
            f"{rule} ({counted(len(own), 'session') if whole else counted(int(own.sum()), 'trial')})"
            for rule, own in rules
        ]
        if taken:
            yield f"{opening} under these rules: {'; '.join(taken)}."
    if idle := data.sifted.idle:
        yield f"These rules excluded nothing: {'; '.join(idle)}."
    if counts.empty:
        yield f"All {counted(total, 'trial')} were analysed."
    else:
        yield f"That left {total - int(counts['trials'].sum()):,} of {counted(total, 'trial')}."
    if late := sum(int(equals(arm.trials["status"], "timeout").sum()) for arm in data.arms):
        yield f"On {late:,} of those, the time for a response ran out."
    stopped = {arm: len(_unfinished(data, [arm])) for arm in data.arms}
    if each := [f"{count} of {len(arm.unit)} in {arm.name}" for arm, count in stopped.items() if count]:
        yield f"Sessions that did not run to the end were analysed as far as they went: {listed(each, _MOST_NAMED)}."


def _analysis(data: Data, judged: Findings) -> Iterator[str]:
    plan = data.plan
    yield "Intervals are 95% intervals. One session's rests on its trials."
    small = [arm.name for arm in data.arms if len(set(arm.unit.values())) < MIN_UNITS]
    if len(small) < len(data.arms):
        yield (
            "An arm's is by Student's t, with jackknife errors over its people or a model's sessions, and over any "
            "stimuli that they shared."
        )
    if small:
        yield (
            f"With under three participants, the intervals of {listed(small, _MOST_NAMED)} rest on stimuli, and speak "
            "of those participants alone."
        )
    if any(arm.weights for arm in data.arms):
        yield "A session with under 80% of the usual number of trials counted in proportion to its trials."
    if data.dataset.sources:
        yield "Yoked sessions were compared on the trials that both took."
    if data.dataset.sources and plan.resamples:
        yield f"One pair's agreement has a bootstrap interval ({plan.resamples:,} resamples, seed {plan.seed})."
    phrases = {finding.claim.measure.name: finding.claim.measure.phrase for finding in judged.all}
    if primary := listed(dict.fromkeys(finding.claim.measure.phrase for finding in judged.primary), _MOST_NAMED):
        if len(judged.primary) == 1:
            yield f"There was one primary test, on {primary}, two-sided at 0.05."
        else:
            yield (
                f"There were {len(judged.primary):,} primary tests, on {primary}. They were two-sided at 0.05, with "
                "the correction of Holm (1979) over all of them."
            )
        if any(finding.claim.missing for finding in judged.primary):
            yield "A verdict also had to hold with the missing trials at their worst."
        yield "All else is exploratory."
    if judged.untested:
        yield f"The data allowed no test of {cautions.named(judged.untested)}."
    if bounds := [f"±{bound:g} for {phrases.get(name, name)}" for name, bound in plan.equivalence.items()]:
        yield f"Equivalence was tested by two one-sided tests (Schuirmann 1987), with bounds of {listed(bounds, 20)}."
    if any(arm.traits["kind"] == "model" for arm in data.arms):
        yield "Many sessions of a model are still one model, so its results are about that model alone."
    if plan.pool:
        yield f"Sessions were pooled across {listed(plan.pool)}."


def _plan(data: Data) -> Iterator[str]:
    planned = data.planned
    if planned.file:
        yield f"The analysis followed the plan {planned.file}, whose SHA-256 is {planned.sha256}."
        if data.plan.description:
            yield f"Its description reads: “{data.plan.description.strip()}”"
    else:
        yield "No plan file was given."
    if planned.changed:
        yield f"Settings of the analysis were {'changed from it' if planned.file else 'chosen'} when it was run."
    versions = (f"{name.replace('yoked', 'Yoked')} {version}" for name, version in library_versions().items())
    yield f"The analysis used {listed(versions)}."
