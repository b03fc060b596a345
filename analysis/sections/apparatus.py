"""For the methods text: the displays that people had, and the versions, settings and prompts of models."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from yoked.analysis.data.arms import Arm, Data
from yoked.analysis.data.frames import has
from yoked.analysis.data.shown import shown_in
from yoked.analysis.data.stored_protocol import steps_of, tasks_of
from yoked.analysis.sections import order, replies, thinking
from yoked.analysis.sections.kind_words import Keys, either, plain, span
from yoked.analysis.wording import as_typed, counted, listed, one_of
from yoked.core.model_names import ignored_options
from yoked.engine.words import fill
from yoked.storage.folder import Info

_HISTORY = {"session": "the whole session", "block": "the current block", "trial": "only the current trial"}
_KEPT = {"all": "with their images", "text": "without their images", "none": "without the stimulus or the response"}
_IMMATERIAL = {
    "input_price", "output_price", "cache_read_price", "cache_write_price", "base_url", "api_key_env", "headers",
    "timeout_s", "fault_retries", "fault_wait_s", "prompt_cache", "cache_mb", "context_tokens", "max_images",
    "check_history", "project", "device", "dtype", "revision", "service_tier", "show_thinking",
}  # fmt: skip
"""Options that change no answer, or that are told as the session found them."""
_OPTIONS = {
    "system": "the system prompt “{}”",
    "temperature": "a temperature of {}",
    "top_p": "nucleus sampling with p = {}",
    "max_tokens": "at most {} output tokens",
    "thinking": "a request for “{}” thinking",
    "thinking_tokens": "a thinking budget of {} tokens",
    "reasoning_effort": "a request for the reasoning effort “{}”",
    "image_detail": "a request for the image detail “{}”",
    "image_scale": "images magnified {} times",
    "attempts": "at most {} requests for a question",
    "logprobs": "the probabilities of the {} likeliest tokens returned",
    "seed": "the sampling seed {}",
    "extra_body": "the further parameters {}",
}
_SWITCHES = {
    ("reason_first", True): "reasoning before each answer",
    ("answer_format", "schema"): "replies asked for as JSON",
    ("constrain", True): "replies held to the valid answers",
    ("thinking", "off"): "a request for no thinking",
    ("split_images", True): "images cut into tiles",
    ("api", "responses"): "the Responses API",
    ("api", "chat"): "the Chat Completions API",
    ("answer_format", "text"): "",
    ("image_scale", 1): "",
    ("logprobs", 0): "",
}
_FEWER_LOGPROBS = 5
_PORTS = {"serial": "serial port", "parallel": "parallel port", "lsl": "Lab Streaming Layer"}
_SPELLED_BY_PROVIDERS = {
    "temperature": ("temperature",),
    "top_p": ("top_p", "topP"),
    "seed": ("seed",),
    "reasoning_effort": ("reasoning_effort",),
    "max_tokens": ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"),
}
"""The keys by which `extra_body` overrides an option."""


def _settings(infos: Sequence[Info], name: str) -> list[object]:
    return [found for info in infos if (found := info.participant.settings.get(name)) is not None]


def for_people(data: Data) -> Iterator[str]:
    people = data.infos(arm for arm in data.arms if arm.human)
    for adapter, where in (("psychopy", "a PsychoPy window (Peirce et al. 2019)"), ("browser", "a web browser")):
        if not (infos := [info for info in people if info.participant.adapter == adapter]):
            continue
        yield " ".join(filter(None, [f"{counted(len(infos), 'session')} of people ran in {where}", _when(infos)])) + "."
        browsers = Counter(str(name).rstrip("0123456789. ") for name in _settings(infos, "browser"))
        if browsers:
            yield f"The browsers were {listed(f'{name} ({count})' for name, count in sorted(browsers.items()))}."
        if widths := _settings(infos, "width_px"):
            yield f"The display was {span(widths)} px wide and {span(_settings(infos, 'height_px'))} px high."
        if rates := _settings(infos, "refresh_hz"):
            yield f"Durations were counted in frames, at {span(rates)} Hz."
        if clocked := _settings(infos, "timing").count("clock"):
            yield f"In {counted(clocked, 'session')}, the display had no steady refresh, and a clock timed the screens."
        distances = _settings(infos, "distance_cm")
        distances += [cm for info in infos if (cm := info.participant.options.get("distance_cm"))]
        if distances:
            yield f"The viewing distance was {span(distances)} cm."
        yield _luminance(infos)
        yield from _recording(infos)
    yield from _as_measured([arm for arm in data.arms if arm.human and arm.protocol])


def _recording(infos: Sequence[Info]) -> Iterator[str]:
    """A protocol's markers count only where they had somewhere to go."""

    def having(option: str) -> list[Info]:
        return [info for info in infos if _port(info.participant.options.get(option)) != "none"]

    def where(some: Sequence[Info]) -> str:
        return f" in {counted(len(some), 'session')}" if len(some) < len(infos) else ""

    if marked := having("markers"):
        ports = {_PORTS[_port(info.participant.options["markers"])] for info in marked}
        events = dict.fromkeys(event for info in marked for event in order.markers(info.protocol))
        yield f"Markers were sent by {one_of(sorted(ports))}{where(marked)}, for {listed(events, 20)}."
    if lit := having("photodiode"):
        yield f"A patch for a photodiode changed with each screen that had a marker{where(lit)}."
    if boxed := having("button_box") or having("buttons"):
        yield f"Responses came from a button box{where(boxed)}."


def _port(address: object) -> str:
    """Its kind, such as `serial`, or `none`."""
    return re.split("[:@]", str(address or "none"))[0].strip().lower()


def _as_measured(people: Sequence[Arm]) -> Iterator[str]:
    def values(column: str) -> list[float]:
        return [value for arm in people if column in arm.trials for value in arm.trials[column].dropna()]

    if sizes := values("size_deg"):
        yield f"The stimulus was {span([round(size, 1) for size in sizes])}° wide."
    if dropped := values("dropped_frames"):
        yield f"A frame was dropped on {sum(count > 0 for count in dropped):,} of {counted(len(dropped), 'trial')}."
    for column, what in (("overrun_ms", "a screen stayed too long"), ("late_ms", "the start was late")):
        if delays := [ms for ms in values(column) if ms]:
            yield f"On {counted(len(delays), 'trial')}, {what}, by up to {max(delays):,.0f} ms."
    steps = (step for arm in people for task in arm.in_order(arm.trials["task"]) for step in arm.steps(task))
    pairs = (pair for step in steps if step.kind == "choice" for pair in _keys(step.keys))
    if named := dict.fromkeys(f"{either(key)} for “{option}”" for option, key in pairs):
        yield f"The protocol set the keys {listed(named, 12)}."


def _keys(choice: Keys) -> Iterable[tuple[str, object]]:
    keys = choice.get("keys") or ()
    if isinstance(keys, dict):
        return keys.items()
    options = [option for option in choice.get("options") or () if option != choice.get("no_response")]
    return zip(options, keys, strict=True) if len(options) == len(keys) else ()


def _luminance(infos: Sequence[Info]) -> str:
    gammas = [gamma for info in infos if isinstance(gamma := info.participant.options.get("gamma"), list)]
    if not gammas:
        return "Luminance was not linearised, so contrasts are those of the pixels' values."
    values = [round(value, 2) for gamma in gammas for value in gamma]
    linearised = f"linearised in 8 bits, for a gamma of {span(values)}"
    if len(gammas) == len(infos):
        return f"Luminance was {linearised}."
    return f"In {counted(len(gammas), 'session')}, luminance was {linearised}, and in the others it was not."


def for_models(data: Data) -> Iterator[Iterable[str]]:
    """Paragraphs."""
    alike: dict[tuple[str, str], list[str]] = {}
    for arm in data.arms:
        if arm.traits["kind"] == "model" and (infos := data.infos([arm])):
            alike.setdefault((arm.traits["adapter"], _set_up(arm, infos)), []).append(arm.name)
    for (adapter, text), names in alike.items():
        if len(names) == 1 and names[0].partition(" (")[0] == adapter:
            yield [f"The model {names[0]} {text}"]
        else:
            yield [f"For {listed(names, 30)}, {adapter} {text}"]
    if models := [arm for arm in data.arms if arm.traits["kind"] == "model" and arm.protocol]:
        yield _prompts(models, _has_images(data, models))
        yield replies.reading(data.dataset, models)
        yield replies.token_confidence(models)
    yield thinking.in_full(data)


def _set_up(arm: Arm, infos: Sequence[Info]) -> str:
    has_probabilities = has(arm.trials, "token_entropy") or has(arm.trials, "token_confidence")
    used: Counter[str] = Counter()
    idle: dict[str, None] = {}
    for info in infos:
        took_effect, without_effect = _sorted_options(info, has_probabilities)
        used.update(dict.fromkeys((_option(key, value) for key, value in took_effect.items()), 1))
        idle |= dict.fromkeys(_option(key, value) for key, value in without_effect.items())
    settings = listed(
        (
            text if uses == len(infos) else f"{text} (in {counted(uses, 'session')})"
            for text, uses in used.items()
            if text
        ),
        60,
    )
    facts = ["was run"]
    if types := dict.fromkeys(map(str, _settings(infos, "dtype"))):
        facts.append(f"locally in {listed(types)}")
    facts.append(_when(infos))
    version = f", and reported the version {arm.traits['version']}" if arm.traits["version"] else ""
    ran = f" It ran with {settings}. All else was left at its default." if settings else ""
    ignored = f" It was also given {listed(idle)}, to no effect." if idle else ""
    return f"{' '.join(filter(None, facts))}{version}.{ran}{ignored}"


def _when(infos: Sequence[Info]) -> str:
    """Empty for an anonymous export, which has no dates."""
    if not (days := sorted({info.created[:10] for info in infos if info.created})):
        return ""
    return f"on {days[0]}" if len(days) == 1 else f"from {days[0]} to {days[-1]}"


def _sorted_options(info: Info, has_probabilities: bool) -> tuple[dict[str, object], dict[str, object]]:
    """A session's options as they took effect, and those that its model ignored. A cascade's have their prefixes."""
    who = info.participant
    took_effect: dict[str, object] = {}
    ignored: dict[str, object] = {}
    for prefix in ("", "cheap.", "strong."):
        options, settings = _under(prefix, who.options), _under(prefix, who.settings)
        names = [str(who.options.get(prefix[:-1]))] if prefix else [who.adapter]
        names += info.model_versions if who.adapter != "cascade" else ()
        options = _as_applied(options, settings, has_probabilities)
        idle = {option for name in names for option in ignored_options(name)}
        if options.get("temperature") == 0 and "dtype" in settings:  # a local model then takes the likeliest token
            idle.add("top_p")
        cap = options.get("max_tokens")
        if not prefix and isinstance(cap, int) and info.totals.output_tokens > cap * info.totals.requests:
            idle.add("max_tokens")
        for key, value in options.items():
            if key not in _IMMATERIAL and value not in (None, "", [], {}) and value is not False:
                (ignored if key in idle else took_effect)[prefix + key] = value
    return took_effect, ignored


def _under(prefix: str, values: Mapping[str, object]) -> dict[str, object]:
    members = ("cheap.", "strong.")
    own = (key for key in values if (key.startswith(prefix) if prefix else not key.startswith(members)))
    return {key.removeprefix(prefix): values[key] for key in own}


def _as_applied(
    options: Mapping[str, object], settings: Mapping[str, object], has_probabilities: bool
) -> dict[str, object]:
    """One model's options, with what Yoked or the server put in their place."""
    applied = dict(options)
    applied["max_tokens"] = options.get("max_tokens") or settings.get("sent.max_tokens")
    if isinstance(extra := options.get("extra_body"), dict):
        overriding = {*extra, *(extra.get("generationConfig") or ())}
        applied |= {key: None for key, names in _SPELLED_BY_PROVIDERS.items() if overriding.intersection(names)}
    sent = " ".join(f"{key} {value}" for key, value in settings.items() if key.startswith("sent."))
    if sent and not re.search("think|reasoning", sent):  # a model that cannot think is not told to leave it
        applied["thinking"] = None
    if budget := settings.get("thinking_budget"):
        applied |= {"thinking": None, "thinking_tokens": budget}
    if settings.get("logprobs_refused") or not has_probabilities:
        applied["logprobs"] = None
    elif settings.get("many_logprobs_refused"):
        applied["logprobs"] = _FEWER_LOGPROBS
    if "constrain" in options:  # a local model, which is never asked for JSON
        is_held = options["constrain"] and not options.get("reason_first")
        applied |= {"constrain": is_held, "answer_format": None}
    if settings.get("can_split_images") is False:
        applied["split_images"] = None
    return applied


def _option(key: str, found: object) -> str:
    member, _, name = key.rpartition(".")
    if member:
        return (text := _option(name, found)) and f"{text} for its {member} member"
    if isinstance(found, str | int) and (key, found) in _SWITCHES:
        return _SWITCHES[key, found]
    return _OPTIONS.get(key, plain(key) + " {}").replace("{}", as_typed(found))


def _has_images(data: Data, models: Sequence[Arm]) -> bool:
    """Unless the first trial of each task is known to have had none."""
    firsts = (trials.iloc[0] for arm in models for trials in arm.tasks.values())
    shown = (shown_in(data.dataset, first["session"], first["trial"]) for first in firsts)
    return any(one is None or one.pictures for one in shown)


def _prompts(models: Sequence[Arm], has_images: bool) -> Iterator[str]:
    what = "words and images" if has_images else "words"
    yield f"A model got the {what} of a person's screens, one question a turn, with no limit on time."
    contexts: dict[str, list[str]] = {}
    for arm in models:
        steps = (step for task in tasks_of(arm.protocol) for step in steps_of(arm.protocol, task) if step.is_response)
        keeps = dict.fromkeys(step.keys.get("keep", "text") for step in steps)
        kept = " or ".join(_KEPT[keep] for keep in keeps) if has_images or "none" in keeps else ""
        history = arm.protocol.get("history", "session")
        earlier = f", with earlier trials {kept}" if kept and history != "trial" else ""
        contexts.setdefault(f"the instructions and {_HISTORY[history]}{earlier}", []).append(arm.name)
    for context, names in contexts.items():
        yield f"{f'For {listed(names, 30)}, its' if len(contexts) > 1 else 'Its'} context held {context}."
    choosing = [arm for arm in models if has(arm.trials, "n_options")]
    quoted = listed(f"“{request}”" for request in dict.fromkeys(map(_request, choosing)))
    yield f"Each question ended with the form of its answer{f', which for a choice was {quoted}' * bool(quoted)}."


def _request(arm: Arm) -> str:
    words, reasons = arm.protocol["words"], arm.traits.get("option reason_first") == "true"
    if arm.traits.get("option answer_format") == "schema":
        return f"{words['reason_json' if reasons else 'answer_json']} {fill(words['answer_option'], options='…')}"
    return fill(words["reason_option" if reasons else "answer_option"], options="…")
