"""From a file or a built-in name, with overrides, to a validated model."""

import os
import re
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from yoked.core.arguments import argument
from yoked.core.errors import InputError, KeyPath, Problem, no_such, printable, quote
from yoked.core.key_paths import set_path
from yoked.core.spec import FORMAT, Spec, UnknownKeys, check_format, problems
from yoked.core.yaml_document import Document, parse, read_document

Overrides = Mapping[str, object] | Iterable[str]
"""`{"key.path": value}`, or `"key.path=value"` as on the command line."""
Source = str | os.PathLike[str] | Mapping[str, Any]
"""A file, a built-in name, or what such a file would hold."""
S = TypeVar("S", bound=Spec)
MAX_CHANGES = 1000
_MOST_ERRORS = 10
LAST_EXPERIMENTS = {
    "katyal-2025-exp2": "katyal-2025",
    "rouault-2018-exp2": "rouault-2018",
    "rouault-2019-exp3": "rouault-2019",
}
"""A paper's bare name runs its last experiment, which can also be named by its number."""


def built_ins(category: str = "") -> dict[str, Path]:
    """The protocols, or what lies in a folder beside them, such as `sets`."""
    found = files("yoked.protocols.builtin").joinpath(category).iterdir()
    paths = [Path(str(entry)) for entry in found if entry.name.endswith(".yaml")]
    return dict(sorted((path.stem, path) for path in paths))


def read(source: Source, category: str = "") -> tuple[Document, Path]:
    """The document, and the folder that its relative files lie in."""
    if isinstance(source, Mapping):
        document, folder = Document(printable(str(source.get("name", "the mapping"))[:200]), dict(source)), Path()
    else:
        path = _locate(os.fspath(source), category)
        document, folder = read_document(path, os.fspath(source)), path.parent
    if not isinstance(document.data, dict):
        raise InputError(document.report((), f"found {quote(document.data)}; expected keys, such as `name: …`"))
    try:
        check_format(document.data.get("format", FORMAT))
    except Problem as problem:
        raise InputError(document.report(problem.path, str(problem))) from None
    return _start_from(document, category) if "like" in document.data else document, folder


def _locate(source: str, category: str) -> Path:
    # Unlike Path's, these tests do not raise on a name that is too long.
    known, name = built_ins(category), LAST_EXPERIMENTS.get(source, source)
    if name in known and not os.path.isfile(source):  # noqa: PTH113
        return known[name]
    if not os.path.exists(source):  # noqa: PTH110
        raise InputError(f"{source}: there is no such file, and {no_such('built-in', source, known)}")
    return Path(source)


def _start_from(document: Document, category: str) -> Document:
    """Resolve a top-level `like`: a built-in, with each other key of the file set as `--set` would."""
    like, known = document.data["like"], built_ins(category)
    like = LAST_EXPERIMENTS.get(like, like) if isinstance(like, str) else like
    if not isinstance(like, str) or like not in known:
        raise InputError(document.report(("like",), no_such("built-in", like, known)))
    if "name" not in document.data:
        raise InputError(document.report((), "a file that starts from a built-in needs a `name` of its own"))
    if len(document.data) > MAX_CHANGES:
        found = f"found {len(document.data):,} keys; the limit for a file that starts from a built-in"
        raise InputError(document.report((), f"{found} is {MAX_CHANGES:,}"))
    base = read(known[like], category)[0]
    base.name = f"{document.name}, from {like}"
    base.notes = document.notes
    for key, value in document.data.items():
        try:
            if key != "like":
                base.data, path = set_path(base.data, str(key), value)
                base.origins[path] = f"{document.name}:{document.lines.get((key,), 1)}"
        except Problem as problem:
            raise InputError(document.report((key,), str(problem))) from None
    return base


def validate(model: type[S], document: Document, folder: Path, overrides: Overrides = ()) -> S:
    for key, value in _pairs(overrides):
        try:
            document.data, path = set_path(document.data, key, value)
        except Problem as problem:
            raise InputError(f"{document.name}, {argument('set')} {quote(key, 200)}: {problem}") from None
        document.overrides[path] = key
    unknown, found = UnknownKeys(), list[tuple[KeyPath, str]]()
    for _ in range(_MOST_ERRORS + 1):  # an unknown key hides all that lies beside and below it, so go again without it
        try:
            with unknown.passed_over():
                valid = model.model_validate(document.data, context=folder)
            if not found:
                return valid
        except ValidationError as error:
            found += problems(error)
        if not unknown.found or len(set(found)) > _MOST_ERRORS:
            break
    found = list(dict.fromkeys(found))
    own = [(path, message) for path, message in found if not _inherited(document.data, path)] or found
    reports = list(dict.fromkeys(document.report(path, message) for path, message in own[:100]))
    count = len(reports) + len(own[100:])
    more = [f"… and {count - _MOST_ERRORS} more"] if count > _MOST_ERRORS else []
    raise InputError("\n".join(reports[:_MOST_ERRORS] + more))


def _inherited(data: Any, path: KeyPath) -> bool:
    """Whether a fault only came with `like`, so that the task it came from reports it."""
    if len(path) < 3 or path[0] != "tasks" or not isinstance(task := data.get("tasks", {}).get(path[1]), dict):
        return False
    return "like" in task and path[2] not in task


def _pairs(overrides: Overrides) -> Iterable[tuple[str, Any]]:
    if isinstance(overrides, Mapping):
        yield from overrides.items()
        return
    for text in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{argument('set')} {quote(text)}: expected KEY.PATH=VALUE")
        if re.search("[\ud800-\udfff]", text):
            raise InputError(f"{argument('set')} {quote(key)}: the value is not in this terminal's encoding")
        # A sentence stays as typed, with its colons and hashes. Only brackets and quotes are YAML.
        structured = value.strip() in ("null", "~") or value.lstrip()[:1] in ("[", "{", '"', "'")
        yield key.strip(), parse(value, argument("set", key)).data if structured else value
