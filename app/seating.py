"""From `--participant`, `--option` and `--base-url` to an adapter."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence

from pydantic import ValidationError

from yoked.adapters import adapter_class
from yoked.adapters.base import Adapter, Seat
from yoked.adapters.hosted.adapter import HostedAdapter
from yoked.engine.folder import Info, Participant
from yoked.stimuli.errors import InputError, no_such, quote
from yoked.stimuli.spec import Spec, dotted, problems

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
    for (name, cls), provider in zip(classes.items(), providers, strict=True):
        given: dict[str, object] = {}
        if issubclass(cls, HostedAdapter) and (url := base_url or os.environ.get(cls.url_name)):
            given["base_url"] = url
        for scope in ("", provider, name):
            given |= {
                key.rpartition(":")[2]: value for key, value in options.items() if key.rpartition(":")[0] == scope
            }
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


def make_adapter(info: Info, words: Mapping[str, str], notify: Callable[[str], None]) -> Adapter:
    who = info.participant
    options = _options(who.adapter, who.options)
    return adapter_class(who.adapter)(Seat(who.adapter, who.model, options, who.id, info.seed, words, notify))
