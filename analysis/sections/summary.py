"""The first screen: what was asked, who took part, a stimulus, the findings, their figure and the warnings."""

from collections.abc import Iterator, Sequence

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.exclusions import NOT_PICKED
from yoked.analysis.data.frames import equals
from yoked.analysis.data.shown import shown_in
from yoked.analysis.inference import headlines
from yoked.analysis.inference.claims import Findings
from yoked.analysis.inference.results import Results
from yoked.analysis.report.parts import Chart, Example, Place, Section, Summary
from yoked.analysis.sections import asked_values, cautions, thinking
from yoked.analysis.sections.finding_charts import effects_lead
from yoked.analysis.sections.participants import whose
from yoked.analysis.wording import counted, listed
from yoked.storage.study_record import MODEL

_MOST_SENTENCES, _MOST_CAUTIONS, _MOST_ARMS_NAMED = 7, 5, 3
_TERMS = {
    "[": "Square brackets are 95% intervals.",
    "AUROC2": "AUROC2 is how well confidence tells right answers from errors: 0.5 is not at all.",
    "an ideal observer": "That ideal observer is as accurate as the participant, and uses all of its evidence.",
    "within levels": "“Within levels” compares trials that are alike in level, condition and side chosen.",
}
_USUAL_QUESTION = "How well is the task done, and does confidence follow accuracy?"


def banners(data: Data) -> Iterator[str]:
    """What the whole report must be read with."""
    if simulated := [arm.name for arm in data.arms if arm.simulated]:
        which = listed(simulated, 4)
        if len(simulated) > _MOST_ARMS_NAMED and all(arm.simulated or arm.human for arm in data.arms):
            which = "every arm" if len(simulated) == len(data.arms) else "every arm but the people"
        yield f"Simulated, not measured: {which}."
    if pilots := [arm.name for arm in data.arms if equals(arm.trials["pilot"], True).any()]:
        yield f"This includes pilot sessions{f' of {listed(pilots, 4)}' * (len(pilots) < len(data.arms))}."
    if data.left_out:
        total = len(data.arms) + len(data.left_out)
        yield (
            f"Only {len(data.arms)} of {total} arms were picked, and not {listed(data.left_out, 4)}. "
            "The tests are corrected over the picked ones alone."
        )


def summary(results: Results, sections: Sequence[Section], chart: Chart | None) -> Summary:
    data, judged = results.data, results.findings
    found = headlines.headlines(judged)
    sentences = [headline.text for headline in found[:_MOST_SENTENCES]]
    if more := sum(len(headline.findings) for headline in found[_MOST_SENTENCES:]):
        sentences.append(f"“All findings”, below, has {counted(more, 'more verdict')}.")
    sentences += asked_values.sentences(results, headlines.undecided(judged))
    leading = [text for section in sections for text in section.leading]
    warnings = [*(text for section in sections for text in section.cautions), *cautions.of_verdicts(judged)]
    room = _MOST_CAUTIONS if len(warnings) <= _MOST_CAUTIONS else _MOST_CAUTIONS - 1
    in_order = [*sentences, *leading] if effects_lead(judged) else [*leading, *sentences]
    return Summary(
        asked=_asked(results, sections),
        who=" ".join([_who(data), *_left_out(data), *thinking.in_brief(data)]),
        cautions=[*banners(data), *thinking.cautions(data), *warnings[:room]],
        more_cautions=warnings[room:],
        findings=in_order or ["These data give no primary claim anything to be tested against."],
        rule=_rule(judged, " ".join(sentences)) if judged.primary else "",
        stimulus=_stimulus(data),
        chart=chart,
    )


def _rule(judged: Findings, said: str) -> str:
    """With the meaning of any term that the findings use."""
    tests = counted(len(judged.primary), "planned test")
    rule = f"A result counts as found if p < 0.05 after Holm's correction for {tests}."
    return " ".join([rule, *(meaning for term, meaning in _TERMS.items() if term in said)])


def _asked(results: Results, sections: Sequence[Section]) -> str:
    data = results.data
    own = [section.question for section in sections if section.place is Place.QUESTION and section.parts]
    questions = list(filter(None, own))[:2]
    if not questions and any(arm.trials["confidence"].notna().any() for arm in data.arms):
        questions = [_USUAL_QUESTION]
    descriptions = list(dict.fromkeys(str(arm.protocol.get("description") or "") for arm in data.arms))[:2]
    about = " ".join(descriptions).strip()
    asked = " ".join(questions) or "How well is the task done?"
    quotations = {"protocol": about, "plan": data.plan.description}
    return " ".join([asked, *(f"The {source}: “{text}”" for source, text in quotations.items() if text)])


def _who(data: Data) -> str:
    trials = f"{counted(sum(len(arm.trials) for arm in data.arms), 'trial')} in all."
    if len(data.arms) <= _MOST_ARMS_NAMED:
        return "; ".join(_one_arm(data, arm) for arm in data.arms) + f". {trials}"
    people, others = [arm for arm in data.arms if arm.human], [arm for arm in data.arms if not arm.human]
    groups = []
    if people:
        groups.append(counted(len({unit for arm in people for unit in arm.unit.values()}), "person", "people"))
        groups[0] += f" in {len(people)} arms" if len(people) > 1 else ""
    if others:
        names = listed(dict.fromkeys(arm.traits.get(MODEL) or arm.traits["adapter"] for arm in others), 4)
        sessions = counted(sum(len(arm.unit) for arm in others), "session")
        are_yoked = people and all(_source(data, arm) in people for arm in others)
        same = f", on the people's {_shared(others)}" if are_yoked else ""
        kind = "the models " if len({arm.traits.get(MODEL) for arm in others}) > 1 else ""
        groups.append(f"{sessions} of {kind}{names}, in {counted(len(others), 'arm')}{same}")
    return "; ".join(groups) + f". {trials}"


def _left_out(data: Data) -> Iterator[str]:
    """Whole sessions, by the rule that took them."""
    counts = data.sifted.counts
    gone = counts[counts["whole_session"].to_numpy(bool) & (counts["rule"] != NOT_PICKED)]
    rules = []
    for rule, own in gone.groupby("rule", sort=False):
        names = own["participant"].fillna("unnamed").unique()
        rules.append(f"{counted(len(own), 'session')} of {listed(names, _MOST_ARMS_NAMED + 1)} ({rule})")
    if rules:
        yield f"Left out: {'; '.join(rules)}."


def _one_arm(data: Data, arm: Arm) -> str:
    text = f"{counted(len(arm.unit), 'session')} of {'the model ' * (arm.traits['kind'] == 'model')}{arm.name}"
    if arm.human:
        text = counted(len(set(arm.unit.values())), "person", "people")
        text += "" if arm.name == "people" else f", as “{arm.name}”"
    if source := _source(data, arm):
        text += f", on the same {_shared([arm])}" + (f" as {source.name}" if len(data.arms) > 2 else "")
    return text


def _shared(arms: Sequence[Arm]) -> str:
    return "levels and sides" if any("level" in arm.matches for arm in arms) else "stimuli"


def _source(data: Data, arm: Arm) -> Arm | None:
    """The one arm that all its sessions were yoked to."""
    sources = {data.dataset.sources.get(id) for id in arm.unit}
    return next((other for other in data.arms if sources <= other.unit.keys()), None)


def _stimulus(data: Data) -> Example | None:
    arm = next((arm for arm in data.arms if arm.trials["session"].iloc[0] in data.dataset.sessions), None)
    if arm is None:
        return None
    session, trial = arm.trials[["session", "trial"]].iloc[0]
    if not (shown := shown_in(data.dataset, session, trial)):
        return None
    question = f"“{shown.question}”" if shown.question else ""
    return Example(shown, [f"Trial {trial} of {whose(data, arm, session)}. {question}"])
