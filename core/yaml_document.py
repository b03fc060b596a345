"""YAML as plain text, lists and mappings, with the line of each key.

No scalar is given a type here. The parameter models do that, so `no` and `007` stay what was typed.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import yaml

from yoked.core.arguments import argument
from yoked.core.errors import InputError, KeyPath, dotted, quote
from yoked.core.key_paths import MAX_DEPTH
from yoked.core.text_files import decode, read_bytes

MAX_BYTES = 1_000_000
MAX_VALUES = 50_000
MAX_CHARACTERS = 5 * MAX_BYTES
_HINTS = {
    "character '`'": "Remove any line of backticks, and put quotes around a text that starts with one.",
    "mapping values are not allowed": "Check the indentation, and put quotes around a text that holds a colon.",
    "cannot start any token": "Indent with spaces, not tabs, and put quotes around a text that starts with a sign.",
    "tab character": "Indent with spaces, not tabs.",
    "unknown escape": "Use single quotes around a text that holds a backslash.",
    "expected key": "Check the indentation and the quotes.",
    "expected <block end>": "Check the indentation and the quotes.",
    "expected ',' or": "Close the bracket, and put quotes around a text that holds , : ? or a bracket.",
}


@dataclass
class Document:
    name: str
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    overrides: dict[KeyPath, str] = field(default_factory=dict)
    origins: dict[KeyPath, str] = field(default_factory=dict)
    """The file and line of each key that was set on top of a built-in."""
    notes: tuple[str, ...] = ()
    """What was assumed in reading the file."""

    def report(self, path: KeyPath, message: str) -> str:
        """`file:line: key: message`, for a path in the validated model."""
        written = self._as_written(path)
        for place, key in reversed(self.overrides.items()):
            # The override is to blame for what it set, and for a mapping that only it brought into being.
            made = next((place[:end] for end in range(1, len(place)) if place[:end] not in self.lines), place)
            made = made if self.lines else place
            if written[: len(made)] == made:
                return f"{self.name}, {argument('set', key)}: {dotted(written)}: {message}"
        for place, origin in reversed(self.origins.items()):
            if written[: len(place)] == place or place[: len(written)] == written != ():
                return f"{origin}: {dotted(written)}: {message}"
        known = (written[:length] for length in range(len(written), -1, -1))
        line = next((self.lines[place] for place in known if place in self.lines), None)
        return ": ".join(filter(None, [f"{self.name}:{line}" if line else self.name, dotted(written), message]))

    def _as_written(self, path: KeyPath) -> KeyPath:
        """Drop the parts that a short form leaves out, such as `pages.0` of a one-line `say`."""
        node, written = self.data, []
        for part in path:
            if (isinstance(node, dict) and part in node) or (
                isinstance(node, list) and isinstance(part, int) and part < len(node)
            ):
                node = cast("Any", node)[part]
            elif part in ("of", "pages", 0) and node not in (None, {}):
                continue
            else:
                node = None
            written.append(part)
        return tuple(written)


def read_document(path: Path, name: str) -> Document:
    decoded = decode(path, read_bytes(path, MAX_BYTES))
    document = parse(decoded.text, name)
    document.notes = decoded.notes
    return document


def parse(text: str, name: str) -> Document:
    document = Document(name)
    try:
        reader: Any = yaml.SafeLoader(text)
        events = iter(reader.get_event, None)
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                first = next(events)
                if document.lines and getattr(first, "value", None) != "":
                    raise InputError(f"{name}:{_line(event)}: a second document starts here; a file holds one")
                if not document.lines:
                    document.lines[()] = _line(first)
                    document.data = _Builder(document, events).build(first, ())
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        hint = next((hint for sign, hint in _HINTS.items() if sign in str(error.problem)), "")
        begun = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        line = mark.line + 1 if mark else 1
        if spaced := re.search(r"[:-]\xa0", text[: mark.index if mark else 0]):
            place = text.count("\n", 0, spaced.start()) + 1
            hint += f" Line {place} has a no-break space, as text from a web page may. Type a plain space there."
        raise InputError(f"{name}:{line}: this is not valid YAML: {error.problem}{begun}. {hint}".strip()) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{name}:{line}: the control character {text[error.position]!a} is not allowed") from error
    except (ValueError, OverflowError) as error:
        hint = "Use single quotes around a text that holds a backslash."
        raise InputError(f"{name}:{reader.line + 1}: an escape here names no character. {hint}") from error
    return document


def _line(event: yaml.Event) -> int:
    return event.start_mark.line + 1 if event.start_mark else 1


class _Builder:
    def __init__(self, document: Document, events: Iterator[yaml.Event]) -> None:
        self._document, self._events = document, events
        self._anchors: dict[str, tuple[Any, int, int, int]] = {}
        self._values = self._characters = self._deepest = 0

    def _refuse(self, event: yaml.Event, path: KeyPath, message: str) -> InputError:
        return InputError(": ".join(filter(None, [f"{self._document.name}:{_line(event)}", dotted(path), message])))

    def _count(self, event: yaml.Event, path: KeyPath, values: int, characters: int, depth: int) -> None:
        """An alias counts as all that it stands for, which stops a bomb before it is expanded."""
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._refuse(event, path[:4], f"this is nested deeper than the limit of {MAX_DEPTH}")
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values and {MAX_CHARACTERS:,} characters"
            raise self._refuse(event, path, f"with its aliases written out, the file is past the limit of {limits}")

    def build(self, event: yaml.Event, path: KeyPath) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refuse(event, path, f"no finished anchor {quote(event.anchor)} comes before this alias")
            value, values, characters, height = self._anchors[event.anchor]
            self._count(event, path, values, characters, len(path) + height)
            return value
        tag = getattr(event, "tag", None)
        if tag not in (None, "tag:yaml.org,2002:str"):
            raise self._refuse(event, path, f"found the tag {quote(tag)}; tags are not allowed")
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        self._count(event, path, 1, len(getattr(event, "value", "")), len(path))
        if isinstance(event, yaml.ScalarEvent):
            value = self._text(event, path)
            if value in ("", "~", "null") and not event.style and tag is None:
                value = None
        else:
            value = self._list(path) if isinstance(event, yaml.SequenceStartEvent) else self._mapping(path)
        if anchor := getattr(event, "anchor", None):
            height = self._deepest - len(path)
            self._anchors[anchor] = (value, self._values - values, self._characters - characters, height)
        self._deepest = max(deepest, self._deepest)
        return value

    def _text(self, event: yaml.ScalarEvent, path: KeyPath) -> str:
        if not re.search("[\ud800-\udfff]", event.value):
            return str(event.value)
        try:  # JSON writes a rare character as two escapes
            return str(event.value).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeDecodeError as error:
            raise self._refuse(event, path, "an escape here is half of a character") from error

    def _list(self, path: KeyPath) -> list[Any]:
        entries: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            self._document.lines[*path, len(entries)] = _line(event)
            entries.append(self.build(event, (*path, len(entries))))
        return entries

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merges = False
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refuse(event, path, "a key must be a plain word. Put quotes around a text with braces.")
            key = self._text(event, path)
            if key in mapping:
                first = self._document.lines[*path, key]
                raise self._refuse(event, (*path, key), f"this key is repeated; it first stands on line {first}")
            merges = merges or (key == "<<" and not event.style)  # in quotes it is an ordinary key
            self._count(event, path, 0, len(key), len(path))
            self._document.lines[*path, key] = _line(event)
            mapping[key] = self.build(next(self._events), (*path, key))
        if not merges:
            return mapping
        bases, inherited = mapping.pop("<<"), {}
        for base in reversed(bases) if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                raise self._refuse(event, (*path, "<<"), f"found {quote(base)}; expected a mapping to merge")
            inherited.update(base)
        return inherited | mapping
