"""The base of all parameter models, and how their errors are put into words."""

import functools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import core_schema

from yoked.core.errors import KeyPath, Problem, nearest, no_such, quote

FORMAT = 1
MAX_TEXT = 50_000
T = TypeVar("T")
_PLAIN = {str, int, float, bool, type(None)}


class Spec(BaseModel):
    """Frozen parameters that refuse unknown keys. A field's docstring is its help."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )
    short_form: ClassVar[dict[str, Any] | None] = None
    """The JSON Schema of what `expand` takes besides the full mapping."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        """Rewrite a short form as the full mapping. Relative files lie in `folder`."""
        return data

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: core_schema.CoreSchema, handler: GetJsonSchemaHandler) -> Any:
        return {"anyOf": [cls.short_form, handler(schema)]} if cls.short_form else handler(schema)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, cls):
            return data
        data = cls.expand(data, folder_of(info))
        if isinstance(data, dict):
            keys = _keys_of(cls)
            for key in [key for key in data if key not in keys]:
                data = _without_unknown(cls, data, key)
        return data


@dataclass
class UnknownKeys:
    """Lets a document be validated again, with the unknown keys that have been reported out of the way."""

    reported: set[tuple[type, object]] = field(default_factory=set)
    found: set[tuple[type, object]] = field(default_factory=set)

    @contextmanager
    def passed_over(self) -> Iterator[None]:
        self.reported, self.found = self.reported | self.found, set()
        token = _UNKNOWN_KEYS.set(self)
        try:
            yield
        finally:
            _UNKNOWN_KEYS.reset(token)


_UNKNOWN_KEYS: ContextVar[UnknownKeys] = ContextVar("unknown_keys")


def _without_unknown(model: type[Spec], data: dict[Any, Any], key: Any) -> dict[Any, Any]:
    """A key that was reported counts as the one that was suggested for it, so that no fault follows from its lack."""
    unknown, keys = _UNKNOWN_KEYS.get(UnknownKeys()), _keys_of(model)
    if (model, key) not in unknown.reported:
        unknown.found.add((model, key))
        raise Problem(no_such("key", key, keys), key)
    others = {name: value for name, value in data.items() if name != key}
    meant = nearest(key, keys)
    return {meant: data[key], **others} if meant else others


@functools.lru_cache(maxsize=1024)
def _keys_of(model: type[Spec]) -> dict[str, None]:
    """As a file spells them. A key that is also the name of a method is a field's alias."""
    return dict.fromkeys(own.alias or name for name, own in model.model_fields.items())


class Versioned(Spec):
    """The top level of a file that users keep."""

    format: int = Field(default=FORMAT, ge=FORMAT, le=FORMAT)
    """The version of the file format."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        if isinstance(data, dict):
            check_format(data.get("format", FORMAT))
        return data


def check_format(found: object) -> None:
    """A file of another format is refused by that, before any key that this version does not know."""
    version = re.fullmatch(r"0*(\d{1,9})(\.0+)?", str(found).strip()[:100])
    if not version or int(version[1]) != FORMAT:
        upgrade = " Upgrade Yoked." if version and int(version[1]) > FORMAT else ""
        raise Problem(f"found {quote(found)}; this Yoked reads format {FORMAT}.{upgrade}", "format")


def folder_of(info: ValidationInfo) -> Path:
    """The folder that relative file names start from: the validation's context, if it has one."""
    return info.context if isinstance(info.context, Path) else Path()


def _name(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise Problem(f"found {quote(text)}; a name is one line of visible text")
    return text


def _column_name(text: str) -> str:
    if not (text.isascii() and text.replace("-", "_").isidentifier()):
        raise Problem(
            f"found {quote(text)}; this names a column, so start with a letter and use only letters, digits, _ and -"
        )
    return text


Byte = Annotated[int, Field(ge=0, le=255)]
Text = Annotated[str, StringConstraints(max_length=MAX_TEXT)]
Name = Annotated[str, StringConstraints(max_length=200), AfterValidator(_name)]
ColumnName = Annotated[str, StringConstraints(max_length=40), AfterValidator(_column_name)]


def unset(value: object) -> bool:
    """For `exclude_if`: a key that a protocol does not use stays out of its sessions."""
    return value is False or value in (None, "", (), {})


def check_rises(low: float, high: float) -> None:
    """For a specification with the keys `min` and `max`."""
    if high < low:
        raise Problem(f"found {high:g}; it must be at least min ({low:g})", "max")


class OneOrMore:
    """Marks a list that may also be written as its single entry."""

    @staticmethod
    def __get_pydantic_core_schema__(source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda value: value if isinstance(value, list | tuple) else [value], handler(source)
        )

    @staticmethod
    def __get_pydantic_json_schema__(schema: core_schema.CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        listed = handler(schema)
        return {"anyOf": [listed, listed["items"]]}


def as_list(text: str) -> list[str]:
    """The entries of `[a, "b c"]`, of `a|b c`, or of `a b c`, as a cell of a table holds a list."""
    text = text.strip()
    if text[:1] + text[-1:] == "[]":
        entries = re.findall(r"""\s*(?:'([^']*)'|"([^"]*)"|([^,]*[^,\s]))""", text[1:-1])
        return ["".join(spellings) for spellings in entries]
    return [entry.strip() for entry in text.split("|")] if "|" in text else text.split()


class Listed:
    """Marks a list that may also be written as one text, which `as_list` parts."""

    @staticmethod
    def __get_pydantic_core_schema__(source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda value: as_list(value) if isinstance(value, str) else value, handler(source)
        )

    __get_pydantic_json_schema__ = staticmethod(OneOrMore.__get_pydantic_json_schema__)


_EXPECTED = {
    "bool": "true or false",
    "dict": "a mapping (key: value)",
    "finite": "a finite number",
    "float": "a number",
    "int": "a whole number",
    "list": "a list",
    "model": "a mapping (key: value)",
    "tuple": "a list",
}


def problems(error: ValidationError) -> list[tuple[KeyPath, str]]:
    """Each fault in `error` as (path, what was found and what is allowed)."""
    found: list[tuple[KeyPath, str]] = []
    for item in error.errors(include_url=False):
        path = tuple(part for part in item["loc"] if part != "[key]")
        kind, cause = item["type"], item.get("ctx", {}).get("error")
        if kind == "too_short" and found and found[-1][0][: len(path)] == path:
            continue  # only short because its bad entries were left out
        if isinstance(cause, Exception):
            path, message = path + getattr(cause, "path", ()), str(cause)
        elif kind == "missing":
            message = "this key is required, but is missing"
        elif kind in ("too_short", "too_long"):
            limits = item["ctx"]
            bound = f"at least {limits['min_length']}" if kind == "too_short" else f"at most {limits['max_length']}"
            count = limits["actual_length"] or ("no" if kind == "too_short" else "too many")
            message = f"found {count} entries; allowed is {bound}"
        else:
            expected = "text" if kind == "string_type" else _EXPECTED.get(kind.split("_")[0])
            rule = item["msg"].removeprefix("Input ").removeprefix("String ")
            message = f"found {quote(item['input'])}; " + (f"expected {expected}" if expected else f"it {rule}")
            if kind == "string_type" and type(item["input"]) in (int, float):
                message = f"found the number {item['input']}; expected text, so put it in quotes"
            if isinstance(item["input"], dict) and list(item["input"].values()) == [None]:
                message += ". A name in braces needs quotes around it."
        found.append((path, message))
    return found


def first_problem(error: ValidationError) -> Problem:
    path, message = problems(error)[0]
    return Problem(message, *path)


def find_all(value: object, wanted: type[T]) -> Iterator[T]:
    """Every instance of `wanted` in a tree of parameter models, lists and mappings."""
    if isinstance(value, wanted):
        yield value
    if isinstance(value, BaseModel):
        value = value.__dict__
    if isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            if type(child) not in _PLAIN or type(child) is wanted:
                yield from find_all(child, wanted)
