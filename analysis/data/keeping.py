"""Keeps what is worked out from an object on that object, so that it lives as long and no longer."""

from collections.abc import Callable, Hashable
from functools import cached_property, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar


class Keeper:
    @cached_property
    def derived(self) -> dict[Hashable, Any]:
        return {}


_Owner = TypeVar("_Owner", bound=Keeper)
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def kept(
    work: Callable[Concatenate[_Owner, _Arguments], _Result],
) -> Callable[Concatenate[_Owner, _Arguments], _Result]:
    """For a function or a method whose first argument is a `Keeper`."""

    @wraps(work)
    def once(owner: _Owner, /, *arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        key = work, arguments, tuple(keywords.items())
        if key not in owner.derived:
            owner.derived[key] = work(owner, *arguments, **keywords)
        result: _Result = owner.derived[key]
        return result

    return once
