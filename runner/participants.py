"""From a participant's name and options to an adapter."""

import os
from collections.abc import Callable, Mapping, Sequence

from pydantic import ValidationError

from yoked.adapters import adapter_class
from yoked.adapters.base import Adapter, Setup
from yoked.adapters.cascade import MEMBERS, Cascade
from yoked.adapters.function import name_of
from yoked.adapters.hosted.adapter import HostedAdapter
from yoked.adapters.waiting import WaitingAdapter
from yoked.adapters.window.options import WindowOptions
from yoked.core.arguments import argument
from yoked.core.errors import InputError, Problem, no_such, quote
from yoked.core.spec import Spec, problems
from yoked.core.streams import SEED_LIMIT, Stream
from yoked.storage.folder import Info, Participant
from yoked.storage.withheld import lacking_secrets, secrets_in, withheld

_OF_MEMBERS = tuple(f"{member}." for member in MEMBERS)


def _options(participant: str, given: Mapping[str, object]) -> Spec:
    model = adapter_class(participant).Options
    if model is Cascade.Options:
        given = {key: value for key, value in given.items() if not key.startswith(_OF_MEMBERS)}
    for key in given:
        if key not in model.model_fields:
            hint = " A member's own option is written cheap.KEY or strong.KEY." if model is Cascade.Options else ""
            raise InputError(
                f"{argument('options')} for {participant}: {no_such('option', key, model.model_fields)}{hint}"
            )
    try:
        return model.model_validate(given)
    except ValidationError as error:
        found = (
            Problem(message, *path).at(f"{argument('options')} for {participant}") for path, message in problems(error)
        )
        raise InputError("\n".join(found)) from None


def addressed(options: Mapping[str, object], participant: str) -> dict[str, object]:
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
        raise InputError(
            f"{argument('participant')}: name at least one, and each once. "
            f"{argument('sessions', 'N')} runs one several times."
        )
    # A cascade's member may be a function.
    options = {key: name_of(value) if callable(value) else value for key, value in options.items()}
    for name in names:
        adapter_class(name)
    providers = [name.partition("/")[0] for name in names]
    for key in options:
        if (who := key.rpartition(":")[0]) and who not in (*names, *providers):
            raise InputError(f"{argument('options')} {quote(key)}: {no_such('participant', who, [*names, *providers])}")
    named = []
    for name in names:
        try:
            named.append(_participant(name, addressed(options, name), base_url, participant_id or name))
        except InputError as error:
            hint = (
                f"\nTo give an option to one participant, write {argument('options', 'PARTICIPANT:KEY=VALUE')}."
                if len(names) > 1
                else ""
            )
            raise InputError(f"{error}{hint}") from None
    if base_url and not any(is_hosted(member) for who in named for member in members(who)):
        raise InputError(f"{argument('base_url')} is for hosted models, such as openai/…, anthropic/… and google/…")
    return named


def _participant(name: str, given: Mapping[str, object], base_url: str | None, id: str) -> Participant:
    cls = adapter_class(name)
    if issubclass(cls, HostedAdapter) and (url := base_url or os.environ.get(cls.service.url_name)):
        given = {"base_url": url, **given}
    if cls is Cascade and (absent := [key for key in (*MEMBERS, "threshold") if key not in given]):
        _options(name, {"cheap": name, "strong": name, "threshold": 0, **given})  # a misspelling comes first
        raise InputError(
            f"cascade lacks {' and '.join(absent)}. "
            f"It needs {argument('options', 'cheap=PARTICIPANT')} {argument('options', 'strong=PARTICIPANT')} "
            f"{argument('options', 'threshold=P')}, with P from 0 to 1."
        )
    options = _options(name, given).model_dump(mode="json")
    if cls is not Cascade:
        return Participant(
            id=id, kind=cls.kind, adapter=name, model=cls.resolve(name.partition("/")[2]), options=options
        )
    kinds = set()
    for role in MEMBERS:
        try:
            if (inner := adapter_class(options[role])) is Cascade or inner.kind == "human":
                raise InputError(f"found {quote(options[role])}; allowed is a model or a simulated observer")
            member = _participant(options[role], _under(role, given), base_url, id)
        except InputError as error:
            fault = str(error).removeprefix(f"{argument('participant')}: ")
            raise InputError(f"The cascade's {role} member: {fault}") from None
        options[role] = f"{member.adapter.partition('/')[0]}/{member.model}"
        options |= {f"{role}.{key}": value for key, value in member.options.items()}
        kinds.add(member.kind)
    return Participant(
        id=id, kind="model" if kinds == {"model"} else "simulated", adapter=name, model="", options=options
    )


def _under(role: str, options: Mapping[str, object]) -> dict[str, object]:
    return {key.partition(".")[2]: value for key, value in options.items() if key.startswith(f"{role}.")}


def members(who: Participant) -> list[Participant]:
    """Those that are really asked: a cascade's two, or else the participant itself."""
    if adapter_class(who.adapter) is not Cascade:
        return [who]
    found = []
    for role in MEMBERS:
        name = str(who.options.get(role))
        if (cls := adapter_class(name)) is Cascade or cls.kind == "human":
            raise InputError(
                f"The cascade's {role} member is {quote(name)}; allowed is a model or a simulated observer"
            )
        # An id of its own keeps two simulated members from sharing their noise.
        id, model = f"{who.id}/{role}", name.partition("/")[2]
        found.append(Participant(id=id, kind=cls.kind, adapter=name, model=model, options=_under(role, who.options)))
    return found


def deciding_options(who: Participant) -> dict[str, object]:
    """The options that can change what a participant answers. Another server may hold another model."""
    found: dict[str, object] = {}
    for prefix, one in {"": who, **_by_prefix(who)}.items():
        reaching = set(adapter_class(one.adapter).adjustable) - {"base_url"}
        options = _options(one.adapter, one.options).model_dump(mode="json", exclude=reaching)
        found |= {prefix + key: value for key, value in options.items()}
    return withheld(found, variables_too=True)


def is_hosted(who: Participant) -> bool:
    return issubclass(adapter_class(who.adapter), HostedAdapter)


def is_waiting(who: Participant) -> bool:
    """Whether its sessions wait for their replies together."""
    return issubclass(adapter_class(who.adapter), WaitingAdapter)


def window_options(options: Mapping[str, object]) -> WindowOptions:
    """The window's options, read as `run` reads them."""
    return WindowOptions.model_validate(participants(["psychopy"], options, None, None)[0].options)


def _by_prefix(who: Participant) -> dict[str, Participant]:
    """Those that are really asked, by what stands before their options."""
    asked = members(who)
    return dict(zip(_OF_MEMBERS if len(asked) > 1 else ("",), asked, strict=True))


def with_all_options(who: Participant) -> Participant:
    """With its options checked, and with defaults for those that it lacks."""
    options = dict(who.options)
    for prefix, one in _by_prefix(who).items():
        checked = _options(one.adapter, one.options).model_dump(mode="json")
        options |= {prefix + key: value for key, value in checked.items()}
    return who.model_copy(update={"options": options})


def with_todays_defaults(info: Info) -> Participant:
    """The participant that the command which made this session would make now."""
    who, options = info.participant, dict(info.participant.options)
    for prefix, one in _by_prefix(who).items() if info.revision == 1 else ():
        for key, former in adapter_class(one.adapter).former_defaults.items():
            if options.get(prefix + key) in former:
                options[prefix + key] = None
    return who.model_copy(update={"options": options})


def _adjustable(who: Participant) -> list[str]:
    """The options that only say how it is reached, and those whose secrets must be given again."""
    reaching = [
        prefix + key for prefix, one in _by_prefix(who).items() for key in adapter_class(one.adapter).adjustable
    ]
    return list(dict.fromkeys([*reaching, *(option for option, _ in secrets_in(who.options))]))


def secrets_to_give(who: Participant) -> list[str]:
    """The keys under which `resume` must be given the options whose secrets no file holds."""
    return [f"{who.adapter}:{option}" for option in lacking_secrets(who.options)]


def server_of(who: Participant, key: str) -> tuple[str, object]:
    """The provider and the address to which the option `key` goes. In a cascade, that is one member's."""
    option = key.rpartition(":")[2]
    member = next((one for prefix, one in _by_prefix(who).items() if option.startswith(prefix)), who)
    return member.adapter.partition("/")[0], member.options.get("base_url")


def adjusted(who: Participant, options: Mapping[str, object], base_url: str | None) -> Participant:
    """With the options that `resume` was given."""
    allowed = _adjustable(who)
    given: dict[str, object] = {key: base_url for key in allowed if base_url and key.endswith("base_url")}
    given |= addressed(options, who.adapter)
    place = f"{argument('options')} for {who.adapter}"
    for key in given:
        if key not in allowed:
            raise InputError(f"{place}: {no_such('option that may change on resume called', key, allowed)}")
    changed = with_all_options(who.model_copy(update={"options": who.options | given}))
    before, after = deciding_options(who), deciding_options(changed)
    for key in before:
        if before[key] != after[key] and not key.endswith("base_url"):
            raise InputError(f"{place}: {key} is not what the session began with. Only a key in it may change.")
    return changed


def reached_as(info: Info, who: Participant) -> Info:
    """A session's record with the server, prices, time limits and secrets of `who`, and a note of what has changed."""
    stored = info.participant
    if stored.options == who.options:
        return info
    own, given = with_all_options(stored).options, with_all_options(who).options
    changes = {key: given[key] for key in _adjustable(stored) if own[key] != given[key]}
    before, after = withheld(own), withheld(changes)
    notes = [
        f"On resuming, {key} went from {_told(before[key])} to {_told(after[key])}."
        for key in after
        if before[key] != after[key]
    ]
    reached = stored.model_copy(update={"options": stored.options | changes})
    return info.model_copy(update={"participant": reached, "caveats": (*info.caveats, *notes)})


def _told(option: object) -> object:
    return "its default" if option is None else option


def visit_seed(seed: int, visit: int) -> int:
    """A later visit with the same seed must not show the first one's stimuli again."""
    return seed if visit == 1 else Stream(seed, "visit", visit).below(SEED_LIMIT)


def make_adapter(info: Info, words: Mapping[str, str], notify: Callable[[str], None]) -> Adapter:
    return adapter_of(info.participant, visit_seed(info.seed, info.visit), words, notify)


def adapter_of(who: Participant, seed: int, words: Mapping[str, str], notify: Callable[[str], None]) -> Adapter:
    setup = Setup(who.adapter, who.model, _options(who.adapter, who.options), who.id, seed, words, notify)
    if (cls := adapter_class(who.adapter)) is Cascade:
        return Cascade(setup, *(adapter_of(member, seed, words, notify) for member in members(who)))
    return cls(setup)
