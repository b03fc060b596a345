"""A methods paragraph, made from the protocol and the plan."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.forms import form_items
from yoked.analysis.data.frames import equals
from yoked.analysis.data.stored_protocol import StoredStep, blocks_of
from yoked.analysis.measures.catalogue import D_PRIME, OF_PARADIGMS, SIGNALS, THRESHOLD
from yoked.analysis.measures.scores import Scores
from yoked.analysis.report.page import library_versions
from yoked.analysis.report.parts import Section
from yoked.analysis.stats.cases import MIN_CASES
from yoked.analysis.stats.psychometrics import MAX_LAPSE
from yoked.analysis.stats.second_order import BINS, MAX_RATINGS, MIN_D_PRIME
from yoked.analysis.wording import counted, listed, qualified
from yoked.core.columns import number_text

_RATINGS = {"confidence": "a confidence rating", "estimate": "an estimate"}
_RESPONSES = {"choice": "a choice", "number": "a number to give", "angle": "an angle to give", "text": "a text to give"}
_SCREENS = {"fixation": "a fixation cross", "show": "a screen", "feedback": "feedback"}
_HISTORY = {"session": "the whole session", "block": "the current block", "trial": "only the current trial"}
_MOST_TASKS = 8


def section(scores: Scores) -> Section:
    data, out = scores.data, Section("Methods")
    protocols: dict[tuple[str, str], list[Arm]] = {}
    for arm in data.arms:
        protocols.setdefault((arm.traits["protocol"], arm.traits["variant"]), []).append(arm)
    for (name, _), arms in protocols.items():
        who = listed((_who(arm) for arm in arms), 20)
        if protocol := arms[0].protocol:
            sessions = data.dataset.sessions
            infos = [sessions[id] for arm in arms for id in arm.unit if id in sessions]
            ran = listed(sorted({info.versions.get("yoked", "") for info in infos}))
            opening = f"The protocol “{name}” was run in Yoked {ran} with {who}."
            out.say(" ".join([opening, *_procedure(protocol, arms)]))
            if any(info.protocol != protocol for info in infos):
                out.warn("Different protocols were pooled, and that paragraph describes only the first session's.")
        else:
            out.say(
                f"The data of “{name}” come from {who}. They were not run in Yoked, so their source describes the "
                "procedure."
            )
    out.say(" ".join([*_fits(scores), *_analysis(data)]))
    planned = data.planned
    if planned.file:
        out.say(
            f"The analysis followed the plan {planned.file}, whose SHA-256 is {planned.sha256}. {data.plan.description}"
        )
    else:
        out.say("No plan file was given.")
    if planned.changed:
        (out.warn if planned.file else out.say)(
            f"Set outside a plan file: {listed(planned.changed, 20)}. analysis.json holds the values."
        )
    out.method("Analysed with " + listed(f"{name} {version}" for name, version in library_versions().items()) + ".")
    return out


def _who(arm: Arm) -> str:
    sessions = counted(len(arm.unit), "session")
    if arm.traits["yoking"] == "yoked":
        sessions += ", on the stimuli of other sessions"
    if arm.human:
        people = counted(len(set(arm.unit.values())), "person", "people")
        return f"{people} ({sessions})" if arm.name == "people" else f"{people} ({arm.name}; {sessions})"
    what = {"model": "the model ", "simulated": "the simulated observer "}.get(arm.traits["kind"], "")
    return qualified(what + arm.name, [arm.traits["version"], sessions]).replace(") (", "; ")


def _value(value: Any) -> str:
    if isinstance(value, list):
        return "/".join(map(_value, value))
    return number_text(value) if isinstance(value, float) else str(value)


def _settings(spec: Mapping[str, Any]) -> str:
    """The plain parameters of a kind."""
    plain = (
        (key, value) for key, value in spec.items()
        if key != "kind" and value not in (None, [], "") and value is not False
        and not isinstance(value, dict) and len(str(value)) < 60
    )  # fmt: skip
    text = ", ".join(f"{key} {_value(value)}" for key, value in plain)
    return f"{spec.get('kind')} ({text})" if text else str(spec.get("kind"))


def _stimulus(spec: Mapping[str, Any]) -> str:
    """A kind that stores its items is described by them."""
    if spec.get("kind") not in ("items", "stimulus-set"):
        return _settings(spec)
    items, source = spec["items"], ""
    if spec["kind"] == "stimulus-set":
        source = f" from the set “{spec['folder']}”"
    elif spec.get("file"):
        source = f" from the table “{spec['file']}”"
    if where := spec.get("where"):
        source += " with " + listed(f"{key} = {value}" for key, value in where.items())
    shapes = dict.fromkeys(
        listed(filter(None, [item["images"] and counted(len(item["images"]), "image"), item["text"] and "a text"]))
        for item in items
    )
    options = _span([len(item["options"]) for item in items]) + " options"
    if len({frozenset(item["options"]) for item in items}) == 1:
        options = "the options " + listed(f"“{option}”" for option in items[0]["options"])
    text = f"one of {counted(len(items), 'item')}{source}, each of {' or '.join(shapes)}, with {options}"
    text += " in random order" if spec.get("shuffle_options") else ""
    conditions = Counter(filter(None, (item["more"].get("condition") for item in items)))
    counts = listed((f"{name} ({count:,})" for name, count in conditions.items()), 20)
    return f"{text}. By condition, the items were {counts}" if conditions else text


def _step(entry: Mapping[str, Any]) -> str:
    ((kind, step),) = entry.items()
    timed = f" for {step['ms']:g} ms" if isinstance(step.get("ms"), int | float) else ""
    question = f"“{step['question']}”" if step.get("question") else ""
    if StoredStep(kind, step).is_response:
        deadline = f", within {step['deadline_ms']:g} ms" if step.get("deadline_ms") else ""
        return f"the stimulus{timed} with {_RESPONSES[kind]} ({question}{deadline})"
    if "min" in step and "max" in step:
        labels = "".join(f"; {float(point):g} = {text}" for point, text in step.get("labels", {}).items())
        what = _RATINGS.get(kind, f"a rating of the kind {kind}")
        return f"{what} ({question}; {step['min']:g} to {step['max']:g}{labels})"
    if kind == "show" and step.get("parts"):
        return f"the stimulus's {listed(f'“{part}”' for part in step['parts'])}{timed}"
    what = _SCREENS.get(kind, f"a step of the kind {kind}") + timed
    return f"{what} ({question})" if question else what


def _range(bounds: Mapping[str, Any]) -> str:
    steps = f" in steps of {_value(bounds['step'])}" if bounds.get("step") else ""
    scale = " on a log scale" if bounds.get("scale") == "log" else ""
    return f"drawn evenly{scale} from {_value(bounds['min'])} to {_value(bounds['max'])}{steps}"


def _level(level: Any, staircases: Mapping[str, Any]) -> str:
    if isinstance(level, dict) and "min" in level:
        return _range(level)
    if isinstance(level, dict):
        return f"{_value(level['times'])} times the threshold of the staircase {level['threshold']}"
    levels = level if isinstance(level, list) else [level]
    return " or ".join(
        f"set by a staircase of the kind {_settings(staircases[x])}" if x in staircases else _value(x) for x in levels
    )


def _span(counts: Sequence[int]) -> str:
    return f"{min(counts)}" if min(counts) == max(counts) else f"{min(counts)} to {max(counts)}"


def _procedure(protocol: Mapping[str, Any], arms: Sequence[Arm]) -> Iterator[str]:
    names = [name for name in protocol["tasks"] if any(equals(arm.trials["task"], name).any() for arm in arms)]
    for name in names[:_MOST_TASKS]:
        task = protocol["tasks"][name]
        yield f"In the task “{name}”, the stimulus was {_stimulus(task['stimulus'])}."
        if task.get("level") is not None:
            yield f"The level was {_level(task['level'], protocol.get('staircases', {}))}."
        if sets := task.get("level_sets"):
            yield f"It took the place of {listed(sets['set'])}."
        for factor, keys in task.get("factors", {}).items():
            if keys.get("range"):
                yield f"The factor {factor} was {_range(keys['range'])}."
            else:
                yield f"The factor {factor} took the values {listed(map(_value, keys['values']))}."
        yield f"A trial consisted of {listed(map(_step, task['steps']), 20)}."
    if len(names) > _MOST_TASKS:
        yield f"The protocol describes the other tasks: {listed(names[_MOST_TASKS:], 30)}."
    blocks = blocks_of(protocol)
    if sizes := [size for arm in arms for size in arm.blocks.groupby(["session", "block"])["trials"].sum()]:
        runs = [count for arm in arms for count in arm.blocks.groupby("session")["block"].nunique()]
        practice = ", besides practice" if any(block.get("practice") for block in blocks) else ""
        noun = "blocks" if max(runs) > 1 else "block"
        yield f"A session had {_span(runs)} {noun} of {_span(sizes)} trials{practice}."
    for when in ("before", "after"):
        asked = dict.fromkeys(
            _step(step) for block in blocks for step in block.get(when, ()) if "question" in next(iter(step.values()))
        )
        if asked:
            yield f"{when.capitalize()} a block came {listed(asked, 4)}."
    if items := [item["name"] for item in form_items(protocol) if not item["scale"]]:
        yield f"Forms asked for {listed(items, 20)}."
    for scale, count in Counter(item["scale"] for item in form_items(protocol) if item["scale"]).items():
        yield f"The scale {scale} had {counted(count, 'item')}."
    if groups := protocol.get("groups"):
        yield f"Participants were assigned to the groups {listed(groups)}."
    if any(arm.traits["kind"] == "model" for arm in arms):
        kept = _HISTORY.get(protocol.get("history", ""), "its history")
        yield f"A model got the same words and images, one question a turn, and by default kept {kept} in its context."


def _fits(scores: Scores) -> Iterator[str]:
    """Of those measures that the report has."""
    plan, means = scores.data.plan, scores.means
    if fitted := [measure.phrase for measure in OF_PARADIGMS if means.only([measure])]:
        yield f"Each session got its own {listed(fitted, 30)}, as the sections above describe."
    if means.only([D_PRIME]):
        yield (
            "d′ and the criterion were computed with 0.5 added to each count (Hautus 1995). A session with no errors "
            "or one response has none of its own, but counts towards a mean with the value that this correction gives."
        )
    if means.only([THRESHOLD]):
        yield f"Psychometric functions were cumulative normals in the level, with a lapse rate of up to {MAX_LAPSE}."
        yield "Under a staircase, d′ was instead taken as proportional to the level."
    if not means.only([signal.auroc2 for signal in SIGNALS]):
        return
    padding = "1 / (2 × ratings)" if plan.padding is None else f"{plan.padding:g}"
    yield f"meta-d′ was fitted by maximum likelihood (Maniscalco and Lau 2012), with {padding} added to each cell."
    how = "at each session's quantiles, keeping ties together" if plan.binning == "quantile" else "of equal width"
    which = "Confidence" if plan.bins else f"Confidence with more than {MAX_RATINGS} possible values"
    yield f"{which} was first cut into {plan.bins or BINS} bins {how}; AUROC2 used the ratings as given."
    yield (
        f"These measures were left empty with under {plan.min_trials} trials ({2 * plan.min_trials} for meta-d′). "
        f"AUROC2 and meta-d′ also needed {MIN_CASES} errors and {MIN_CASES} ratings other than the commonest, and "
        f"meta-d′ a d′ of at least {MIN_D_PRIME} and 1.96 standard errors."
    )
    yield "The hierarchical M-ratio is a posterior median under the model of Fleming (2017), integrated on a grid."


def _analysis(data: Data) -> Iterator[str]:
    plan = data.plan
    yield (
        "Intervals are 95% intervals. One session's rests on its trials. An arm's is by Student's t, with jackknife "
        "errors over its people or a model's sessions, and over any stimuli that they shared. With under three of "
        "those, an arm's interval rests on stimuli, and speaks of those participants alone."
    )
    if data.dataset.sources:
        yield (
            "The agreement of one yoked pair has a bootstrap interval "
            f"({plan.resamples:,} resamples, seed {plan.seed})."
        )
    which = "performance, confidence, AUROC2 (within levels, where those varied) and the protocol's own question"
    yield (
        f"The primary claims were on {which if plan.primary is None else listed(plan.primary, 20) or 'nothing'}"
        f"{', with the contrasts of the plan' if plan.contrasts else ''}. They were tested two-sided at 0.05, with "
        "Holm's correction over all of them, and again at the worst case of any missing trials. "
        "All else is exploratory."
    )
    if bounds := [f"{name} ±{bound:g}" for name, bound in plan.equivalence.items()]:
        yield f"Equivalence was tested by two one-sided tests, against the bounds {listed(bounds, 20)}."
    if any(arm.traits["kind"] == "model" for arm in data.arms):
        yield "Many sessions of a model are still one model, so its results are about that model alone."
    if plan.pool:
        yield f"Sessions were pooled across {listed(plan.pool)}."
