"""From `--participant`, `--option` and `--base-url` to an adapter."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence

from pydantic import ValidationError

from yoked.adapters import adapter_class
from yoked.adapters.base import Adapter, Seat
from yoked.adapters.hosted.adapter import HostedAdapter
from yoked.adapters.window.options import WindowOptions
from yoked.engine.folder import Info, Participant
from yoked.stimuli.errors import InputError, no_such, quote
from yoked.stimuli.spec import Spec, dotted, problems
from yoked.stimuli.streams import SEED_LIMIT, Stream

log = logging.getLogger("yoked")


def _options(participant: str, given: Mapping[str, object]) -> Spec:
    model = adapter_class(participant).Options
    for key in given:
        if key not in model.model_fields:
            raise InputError(f"--option for {participant}: {no_such('option', key, model.model_fields)}")
    try:
        return model.model_validate(given)
    except ValidationError as error:
        found = (": ".join(filter(None, [dotted(path), message])) for path, message in problems(error))
        raise InputError("\n".join(f"--option for {participant}: {text}" for text in found)) from None


def _addressed(options: Mapping[str, object], participant: str) -> dict[str, object]:
    """The options for everyone, then for the participant's provider, then for the participant itself."""
    scopes = ("", participant.partition("/")[0], participant)
    return {
        key.rpartition(":")[2]: value
        for scope in scopes
        for key, value in options.items()
        if key.rpartition(":")[0] == scope
    }


def participants(
    names: Sequence[str], options: Mapping[str, object], base_url: str | None, participant_id: str | None
) -> list[Participant]:
    """A key `WHO:KEY` is for one participant, or for all of one provider. A bare key is for everyone."""
    if not names or len(set(names)) < len(names):
        raise InputError("--participant: name at least one, and each once. --sessions N runs one several times.")
    classes = {name: adapter_class(name) for name in names}
    if base_url and not any(issubclass(cls, HostedAdapter) for cls in classes.values()):
        raise InputError("--base-url is for openai/…, anthropic/… and google/… participants")
    providers = [name.partition("/")[0] for name in names]
    for key in options:
        if (who := key.rpartition(":")[0]) and who not in (*names, *providers):
            raise InputError(f"--option {quote(key)}: {no_such('participant', who, [*names, *providers])}")
    seated = []
    for name, cls in classes.items():
        given: dict[str, object] = {}
        if issubclass(cls, HostedAdapter) and (url := base_url or os.environ.get(cls.url_name)):
            given["base_url"] = url
        given |= _addressed(options, name)
        try:
            resolved = _options(name, given).model_dump(mode="json")
        except InputError as error:
            hint = "\nTo give an option to one participant, write --option PARTICIPANT:KEY=VALUE." * (len(names) > 1)
            raise InputError(f"{error}{hint}") from None
        model = cls.resolve(name.partition("/")[2])
        seated.append(
            Participant(id=participant_id or name, kind=cls.kind, adapter=name, model=model, options=resolved)
        )
    return seated


def window_options(options: Mapping[str, object]) -> WindowOptions:
    """The window's options, read as `run` reads them."""
    return WindowOptions.model_validate(participants(["psychopy"], options, None, None)[0].options)


def adjusted(info: Info, options: Mapping[str, object], base_url: str | None) -> Info:
    """A session's record with the options that `resume` was given, and a note of what they changed."""
    who = info.participant
    allowed = adapter_class(who.adapter).adjustable
    given: dict[str, object] = {"base_url": base_url} if base_url and "base_url" in allowed else {}
    given |= _addressed(options, who.adapter)
    for key in given:
        if key not in allowed:
            raise InputError(
                f"--option for {who.adapter}: {no_such('option that may change on resume called', key, allowed)}"
            )
    resolved = _options(who.adapter, {**who.options, **given}).model_dump(mode="json")
    notes = [
        f"On resuming, {key} went from {who.options.get(key)} to {resolved[key]}."
        for key in given
        if resolved[key] != who.options.get(key)
    ]
    return info.model_copy(
        update={"participant": who.model_copy(update={"options": resolved}), "caveats": (*info.caveats, *notes)}
    )


def visit_seed(seed: int, visit: int) -> int:
    """A later visit with the same seed must not show the first one's stimuli again."""
    return seed if visit == 1 else Stream(seed, "visit", visit).below(SEED_LIMIT)


def make_adapter(info: Info, words: Mapping[str, str], notify: Callable[[str], None]) -> Adapter:
    who = info.participant
    options = _options(who.adapter, who.options)
    return adapter_class(who.adapter)(
        Seat(who.adapter, who.model, options, who.id, visit_seed(info.seed, info.visit), words, notify)
    )
