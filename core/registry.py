"""The registry of kinds (stimuli, steps, staircases), and how a protocol spells one."""

import contextlib
import functools
import hashlib
import inspect
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, ClassVar

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler, PrivateAttr, ValidationError
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import core_schema

from yoked.core.errors import InputError, Problem, no_such, quote
from yoked.core.spec import Spec

_Kinds = defaultdict[str, dict[str, type["Kind"]]]
_BUILT_IN: _Kinds = defaultdict(dict)
_OWN: _Kinds = defaultdict(dict)
_RECORDED_OWN: ContextVar[Collection[str] | None] = ContextVar("recorded_own", default=None)


class Kind(Spec):
    """A user's subclass that sets `kind` can be named in protocols from then on."""

    kind: ClassVar[str]
    family: ClassVar[str]
    _written: dict[str, Any] | None = PrivateAttr(None)
    """Its keys that differ between trials, as the protocol has them. Its fields hold those of one trial."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        if is_built_in(cls):
            return
        if "kind" in cls.model_fields:
            raise InputError(f'{cls.__name__}: write kind = "name", with no type annotation')
        base = next(base for base in cls.__mro__ if issubclass(base, Kind) and is_built_in(base))
        for key in cls.model_fields.keys() - base.model_fields.keys():
            if hasattr(base, key) or key in base.__class_vars__:
                raise InputError(f"{cls.__name__}: Yoked uses the name {quote(key)} itself. Give this field another.")
        if "kind" in cls.__dict__:
            register(cls)


def written_keys(kind: Kind) -> dict[str, Any]:
    return kind._written or {}


def keep_written(kind: Kind, keys: dict[str, Any]) -> None:
    kind._written = keys


def register(*kinds: type[Kind]) -> None:
    """Add kinds. Users may define theirs again, as in a notebook."""
    for cls in kinds:
        (_BUILT_IN if is_built_in(cls) else _OWN)[cls.family][cls.kind] = cls


def is_built_in(cls: type[Kind]) -> bool:
    return cls.__module__.startswith("yoked.")


def own_kinds() -> list[type[Kind]]:
    """The kinds that users have defined in this process."""
    return [cls for family in _OWN.values() for cls in family.values()]


def is_current(kind: Kind) -> bool:
    """False once a user's class has been defined again, as when a notebook's cell is run twice."""
    return _OWN[kind.family].get(kind.kind) is type(kind)


@contextlib.contextmanager
def as_recorded(own_names: Collection[str]) -> Iterator[None]:
    """Read a name as a user's kind or as a built-in just as a stored session did, whatever is defined now."""
    token = _RECORDED_OWN.set(own_names)
    try:
        yield
    finally:
        _RECORDED_OWN.reset(token)


def is_recorded() -> bool:
    """Whether it is a stored session's protocol that is being read."""
    return _RECORDED_OWN.get() is not None


def fingerprint(cls: type[Kind]) -> str:
    """A hash of the methods of a user's kind, which stands in for a version."""
    sources = []
    for base in cls.__mro__:
        for member in vars(base).values() if issubclass(base, Kind) and not is_built_in(base) else ():
            if inspect.isfunction(member) and member.__module__ == base.__module__:
                with contextlib.suppress(OSError):  # typed at a prompt, which keeps no source
                    sources.append(inspect.getsource(member))
    return hashlib.sha256("".join(sources).encode()).hexdigest()[:12] if sources else "unknown"


def kinds_of(*families: str) -> dict[str, type[Kind]]:
    """By name. A user's kind wins over a built-in one."""
    built_in = {name: cls for family in families for name, cls in _BUILT_IN[family].items()}
    own = {name: cls for family in families for name, cls in _OWN[family].items()}
    if (recorded := _RECORDED_OWN.get()) is None:
        return built_in | own
    not_the_users = {name: cls for name, cls in built_in.items() if name not in recorded}
    return own | not_the_users | {name: cls for name, cls in own.items() if name in recorded}


@functools.cache
def load_plugins() -> None:
    """Import the installed packages that declare a `yoked.kinds` entry point."""
    for entry in entry_points(group="yoked.kinds"):
        try:
            entry.load()
        except Exception as error:
            raise InputError(f"The plugin {entry.value} could not be loaded: {error}") from error


@dataclass(frozen=True, init=False)
class Spelled:
    """Marks a field that holds any kind of some families, and saves it as its own class.

    Inline, a kind is spelled `{kind: dot-grid, grid: 25}`; keyed, `{fixation: {ms: 500}}`.
    """

    families: tuple[str, ...]
    keyed: bool

    def __init__(self, *families: str, keyed: bool = False) -> None:
        object.__setattr__(self, "families", families)
        object.__setattr__(self, "keyed", keyed)

    def _find(self, name: object, key: str) -> type[Kind]:
        if not isinstance(name, str):
            raise Problem(f"found {quote(name)}; expected the name of a {self.families[0]}", key)
        recorded = _RECORDED_OWN.get()
        if recorded is None or name in recorded or name not in kinds_of(*self.families):
            load_plugins()
        known = kinds_of(*self.families)
        if name in known:
            return known[name]
        message = no_such(self.families[0], name, known)
        if homes := [family for family in list(_BUILT_IN) if name in kinds_of(family)]:
            message = f"{quote(name)} is a {homes[0]}, and cannot stand here. Allowed: {', '.join(known)}."
        elif "Did you mean" not in message:
            message += " A kind of your own must be defined in the script that calls Yoked, or installed as a plugin."
        raise Problem(message, key)

    def _validate(self, data: Any, info: core_schema.ValidationInfo) -> Kind:
        if isinstance(data, Kind) and data.family in self.families:
            return data
        if self.keyed:
            return self._validate_keyed({data: None} if isinstance(data, str) else data, info)
        if not isinstance(data, dict) or "kind" not in data:
            found = "a mapping with no kind" if isinstance(data, dict) else quote(data)
            raise Problem(f"found {found}; expected {{kind: NAME, …}} with one of: {self._names()}")
        parameters = {key: value for key, value in data.items() if key != "kind"}
        return self._find(data["kind"], "kind").model_validate(parameters, context=info.context)

    def _validate_keyed(self, data: Any, info: core_schema.ValidationInfo) -> Kind:
        if not isinstance(data, dict) or len(data) != 1:
            found = f"the keys {quote(', '.join(map(str, data)))}" if isinstance(data, dict) else quote(data)
            raise Problem(f"found {found}; expected one key, with its parameters indented under it: {self._names()}")
        ((name, parameters),) = data.items()
        cls = self._find(name, name)
        try:
            return cls.model_validate({} if parameters is None else parameters, context=info.context)
        except ValidationError as error:
            moved: list[Any] = [{**item, "loc": (name, *item["loc"])} for item in error.errors()]
            raise ValidationError.from_exception_data(error.title, moved) from None

    def _names(self) -> str:
        return ", ".join(kinds_of(*self.families))

    def _dump(self, value: Kind) -> dict[str, Any]:
        parameters = value.model_dump(mode="json") | written_keys(value)
        return {value.kind: parameters} if self.keyed else {"kind": value.kind, **parameters}

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.with_info_plain_validator_function(
            self._validate, serialization=core_schema.plain_serializer_function_ser_schema(self._dump)
        )

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        # Kinds nest (a shuffle holds blocks), so they are only referred to here; `definitions` has them.
        return {
            "anyOf": [
                {"$kind": f"{cls.family}:{name}".replace(" ", "-")} for name, cls in kinds_of(*self.families).items()
            ],
            "$keyed": self.keyed,
        }


def json_schema(root: type[Spec]) -> JsonSchemaValue:
    """The JSON Schema of `root`, with every registered kind, for an editor to complete from."""
    load_plugins()
    kinds = {
        f"{family}:{name}".replace(" ", "-"): cls
        for family in list(_BUILT_IN)
        for name, cls in kinds_of(family).items()
    }
    definitions: JsonSchemaValue = {}

    def schema_of(model: type[Spec]) -> JsonSchemaValue:
        schema = model.model_json_schema()
        if getattr(model, "family", None) in ("step", "stimulus kind"):
            nested = {name: _or_name(own) for name, own in schema.get("$defs", {}).items()}
            schema = {**_or_name(schema), "$defs": nested}
        definitions.update(link(schema.pop("$defs", {})))
        return dict(link(schema))

    def link(node: Any) -> Any:
        if isinstance(node, list):
            return [link(child) for child in node]
        if not isinstance(node, dict):
            return node
        if "$keyed" not in node:
            return {key: link(child) for key, child in node.items()}
        names = [choice["$kind"] for choice in node["anyOf"]]
        for name in names:
            if name not in definitions:
                definitions[name] = {}
                definitions[name] = _spelling(kinds[name], schema_of(kinds[name]), node["$keyed"])
        rest = {key: value for key, value in node.items() if key != "$keyed"}
        return {**rest, "anyOf": [{"$ref": f"#/$defs/{name}"} for name in names]}

    return {**schema_of(root), "$defs": definitions}


def _or_name(schema: JsonSchemaValue) -> JsonSchemaValue:
    """Within a trial, `{name}` can stand for the value of any key."""
    name = {"type": "string", "pattern": r"\{.+\}"}
    keys = {
        key: {"description": own.get("description", ""), "anyOf": [own, name]}
        for key, own in schema.get("properties", {}).items()
    }
    return {**schema, "properties": keys} if keys else schema


def _spelling(cls: type[Kind], own: JsonSchemaValue, keyed: bool) -> JsonSchemaValue:
    if not keyed:
        return {**own, "properties": {"kind": {"const": cls.kind}, **own["properties"]}}
    forms = [own, {"type": "null"}]
    mapping = {
        "type": "object",
        "properties": {cls.kind: {"anyOf": forms}},
        "required": [cls.kind],
        "additionalProperties": False,
    }
    return {"anyOf": [mapping, {"const": cls.kind}]}
