"""The adapters' own words, and filling names into them."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import yaml

from yoked.core.errors import Problem, no_such
from yoked.core.registry import is_recorded

_NAME = re.compile(r"\{(\w+(?:\.[^{}]{1,200})?)\}")
_ESCAPED_OR_NAME = re.compile(r"\{(\{[^\W\d][\w.-]*\})\}|" + _NAME.pattern)
_TO_MODELS = ("answer_", "reason_", "cascade_", "restate", "no_answer", "next_screen", "clip_frames", "image_gone")


@cache
def _read(name: str) -> Mapping[str, Any]:
    return dict(yaml.safe_load(files("yoked.engine").joinpath(name).read_text(encoding="utf-8")))


def default_words() -> Mapping[str, str]:
    return _read("words.yaml")


def complete(words: dict[str, str]) -> dict[str, str]:
    """Check a protocol's words and add the rest, so that a session records all that it showed."""
    defaults = default_words()
    for key, text in words.items():
        if key not in defaults:
            raise Problem(no_such("word", key, defaults), key)
        allowed = _NAME.findall(defaults[key])
        for name in _NAME.findall(text):
            if name not in allowed:
                raise Problem(no_such("name to fill in", name, allowed), key)
    former = _read("former_words.yaml") if is_recorded() and len(words) < len(defaults) else {}
    return {**defaults, **{key: text for key, text in words.items() if text not in former.get(key, ())}}


def for_people(words: Mapping[str, str]) -> dict[str, str]:
    """Without those that only a model gets."""
    return {key: text for key, text in words.items() if not key.startswith(_TO_MODELS)}


def names_in(text: str) -> list[str]:
    return _NAME.findall(text)


def fill(text: str, /, **values: object) -> str:
    """Replace each `{name}` once. Nothing is evaluated, and a value's own braces stay."""
    return _NAME.sub(lambda match: str(values.get(match[1], match[0])), text)


def fill_or_escape(text: str, values: Mapping[str, str]) -> str:
    """As `fill`, but `{{name}}` gives `{name}`."""
    return _ESCAPED_OR_NAME.sub(lambda match: match[1] or values.get(match[2], match[0]), text)
