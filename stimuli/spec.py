"""The base of all parameter models, and how their errors are put into words."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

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

from yoked.stimuli.errors import KeyPath, Problem, no_such, printable, quote

FORMAT = 1
MAX_TEXT = 50_000
T = TypeVar("T")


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

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        """Rewrite a short form as the full mapping. Relative files lie in `folder`."""
        return data

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, cls):
            return data
        data = cls.expand(data, folder_of(info))
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise Problem(no_such("key", key, cls.model_fields), key)
        return data


class Versioned(Spec):
    """The top level of a file that users keep."""

    format: int = Field(default=FORMAT, ge=FORMAT, le=FORMAT)
    """The version of the file format."""

    @classmethod
    def expand(cls, data: Any, folder: Path) -> Any:
        # A newer file is refused by its format, before any key that this version does not know.
        version = str(data.get("format", FORMAT) if isinstance(data, dict) else FORMAT)
        if version.isdecimal() and version.lstrip("0") not in ("", str(FORMAT)):
            raise Problem(
                f"this is format {quote(version)}, and this Yoked reads format {FORMAT}. Upgrade Yoked.", "format"
            )
        return data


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


Text = Annotated[str, StringConstraints(max_length=MAX_TEXT)]
Name = Annotated[str, StringConstraints(max_length=200), AfterValidator(_name)]
ColumnName = Annotated[str, StringConstraints(max_length=40), AfterValidator(_column_name)]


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
        if kind == "too_short" and any(earlier[: len(path)] == path for earlier, _ in found):
            continue  # only short because its bad entries were left out
        if isinstance(cause, Exception):
            path, message = path + getattr(cause, "path", ()), str(cause)
        elif kind == "missing":
            message = "this key is required, but is missing"
        elif kind in ("too_short", "too_long"):
            limits = item["ctx"]
            bound = f"at least {limits['min_length']}" if kind == "too_short" else f"at most {limits['max_length']}"
            message = f"found {limits['actual_length'] or 'too many or no'} entries; allowed is {bound}"
        else:
            expected = "text" if kind == "string_type" else _EXPECTED.get(kind.split("_")[0])
            rule = item["msg"].removeprefix("Input ").removeprefix("String ")
            message = f"found {quote(item['input'])}; " + (f"expected {expected}" if expected else f"it {rule}")
        found.append((path, message))
    return found


def dotted(path: KeyPath) -> str:
    return printable(".".join(str(part)[:60] for part in path))


def find_all(value: object, wanted: type[T]) -> Iterator[T]:
    """Every instance of `wanted` in a tree of parameter models."""
    if isinstance(value, wanted):
        yield value
    if isinstance(value, BaseModel):
        value = value.__dict__
    if isinstance(value, dict | list | tuple):
        for child in value.values() if isinstance(value, dict) else value:
            yield from find_all(child, wanted)
